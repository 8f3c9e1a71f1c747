"""PyMC's samplers that take no gradient. They move one point at a time, so each step must count."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import jax
import numpy as np

from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine.search import search
from mechfit.inference.engine.target import advance
from mechfit.inference.engine.warp import Warp, mapped
from mechfit.language.problem import Problem
from mechfit.runtime.progress import check_cancelled

if TYPE_CHECKING:
    from pymc.step_methods.compound import BlockedStep, StepMethodState

_METHODS = {
    "slice": ("PyMC's slice sampler", "slice"),
    "demetropolis": ("PyMC's differential-evolution Metropolis", "differential_evolution"),
}
_WARM_UP = 150  # kept draws' worth of steps; the start is already a draw, and only one width is tuned
_STEPS = 3  # of Metropolis between kept draws, for each unknown; that is about its autocorrelation time
_LEAST_DRAWS = 8  # however little of the budget is left


class _Chain(NamedTuple):
    warp: Warp
    y: np.ndarray
    state: "StepMethodState | None" = None  # the sampler's own, once it is tuned


class _Segment(NamedTuple):
    chain: _Chain  # as it stands at the end
    y: np.ndarray
    evaluations: int


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    chains = [_Chain(each.warp, each.starts[0]) for each in advance(mapped, targets, search(targets))]
    z = np.empty((len(targets), 0, problem.dim))
    length = int(2 * plan.ess / plan.chains)
    name, citation = _METHODS[plan.variant]
    method = f"{name} ran on Warp-U coordinates."
    while True:
        seeds = [int(target.rng.integers(2**63)) for target in targets]
        allowed = [target.affordable(np.inf) for target in targets]
        task = functools.partial(_segment, problem, plan.variant, length)
        segments = list(plan.executor.map(task, chains, seeds, allowed))
        chains = [each.chain for each in segments]
        shortest = min(len(each.y) for each in segments)
        paths = []
        for target, segment in zip(targets, segments, strict=True):
            target.evaluations += segment.evaluations
            paths.append(segment.chain.warp.free(target, segment.y[:shortest]))
        z = np.concatenate([z, paths], axis=1)
        fault = "" if all(chain.state for chain in chains) else "the warm-up did not finish"
        yield Draws(z, evaluations(targets), method, ("pymc", citation, "warp"), fault=fault)
        if fault or shortest < length:
            return
        length = z.shape[1] // 2


def _segment(problem: Problem, variant: str, length: int, chain: _Chain, seed: int, allowed: int) -> _Segment:
    """The sampler is stepped here, since `pm.sample` cannot resume a chain, and records every step."""
    density = jax.jit(lambda y: chain.warp.traced_log_density(problem.program, problem.inputs, y))

    @functools.lru_cache(4)  # both samplers ask again where they stand
    def at(y: bytes) -> float:
        return float(density(np.frombuffer(y)))

    def spent() -> int:
        return at.cache_info().misses * chain.warp.branches

    sampler = _sampler(lambda y: at(y.tobytes()), variant, chain.y, seed)
    point = {"y": chain.y}

    def draws(count: int) -> np.ndarray:
        found: list[np.ndarray] = []
        while len(found) < count and (spent() < allowed or len(found) < _LEAST_DRAWS):
            check_cancelled()
            for _ in range(1 if variant == "slice" else _STEPS * problem.dim):
                point.update(sampler.step(point)[0])
            found.append(point["y"])
        return np.array(found)

    if chain.state is None:
        tuned = len(draws(_WARM_UP)) == _WARM_UP
        sampler.stop_tuning()
    else:
        tuned = True
        sampler.sampling_state = chain.state
    path = draws(length)
    state = sampler.sampling_state if tuned else None
    return _Segment(_Chain(chain.warp, point["y"], state), path, spent())


def _sampler(
    log_density: Callable[[np.ndarray], float], variant: str, start: np.ndarray, seed: int
) -> "BlockedStep":
    """It is handed the density itself: through a PyTensor graph, each call takes five times as long."""
    import pymc as pm

    with pm.Model():
        pm.Flat("y", shape=len(start))
        common = {"initial_point": {"y": start}, "compile_kwargs": {"mode": "FAST_COMPILE"}, "rng": seed}
        if variant == "slice":
            sampler = pm.Slice(w=3.0, blocked=True, **common)
            sampler.logp = log_density
        else:
            sampler = pm.DEMetropolisZ(scaling=0.1, tune="lambda", tune_drop_fraction=0.5, **common)
            sampler.delta_logp = lambda new, old: log_density(new) - log_density(old)
    return sampler
