"""emcee: independent ensembles of walkers."""

import functools
from collections.abc import Iterator

import emcee
import numpy as np

from mechfit.inference.backends import walkers
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine.search import search
from mechfit.inference.engine.target import advance
from mechfit.inference.engine.warp import Warp, mapped
from mechfit.language.problem import Problem


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    count = max(2 * walkers.walkers(plan), 4 * problem.dim)
    maps = advance(mapped, targets, search(targets))
    warps = [each.warp for each in maps]
    starts = [np.resize(each.starts, (count, problem.dim)) for each in maps]
    method = (
        f"emcee ran {len(targets)} ensembles of {count} walkers on Warp-U coordinates, with "
        "differential-evolution and stretch moves."
    )
    cost = count * max(warp.branches for warp in warps)
    for stage, (rows, thin) in enumerate(walkers.stages(targets, cost, first=4)):
        seeds = [target.rng.integers(2**32) for target in targets]
        ensemble = functools.partial(_ensemble, problem, rows, thin)
        paths = list(plan.executor.map(ensemble, warps, starts, seeds))
        starts = [path[-1] for path in paths]
        for target, warp in zip(targets, warps, strict=True):
            target.evaluations += count * rows * thin * warp.branches
        z = walkers.end_to_end(list(map(Warp.free, warps, targets, paths)))
        fault = "the warm-up did not finish" if stage == 0 else ""
        yield Draws(z, evaluations(targets), method, ("emcee", "warp"), fault=fault, walkers=count)


def _ensemble(problem: Problem, rows: int, thin: int, warp: Warp, start: np.ndarray, seed: int) -> np.ndarray:
    # Not DESnookerMove: in emcee 3.1.6 it samples the wrong distribution. The short steps suit narrow places.
    short = emcee.moves.DEMove(gamma0=0.4 / problem.dim**0.5)
    moves = [(emcee.moves.DEMove(), 0.7), (short, 0.15), (emcee.moves.StretchMove(), 0.15)]
    log_density = functools.partial(warp.log_density, problem)
    sampler = emcee.EnsembleSampler(len(start), problem.dim, log_density, moves=moves, vectorize=True)
    state = emcee.State(start, random_state=np.random.RandomState(seed).get_state())
    sampler.run_mcmc(state, rows, thin_by=thin, skip_initial_state_check=True)
    return sampler.get_chain()
