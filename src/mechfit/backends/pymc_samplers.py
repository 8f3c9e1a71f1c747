"""PyMC: nutpie, or one of PyMC's own samplers."""

import functools
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from mechfit.backends.draws import TOO_DIVERGENT, Draws, Plan, evaluations
from mechfit.dsl.problem import Problem
from mechfit.engine.search import dispersed, search

_NAMES = {
    "nutpie": "nutpie's No-U-Turn sampler",
    "nuts": "PyMC's No-U-Turn sampler",
    "slice": "PyMC's slice sampler",
    "demetropolis": "PyMC's differential-evolution Metropolis",
}
_ACCEPTANCES = (0.9, 0.99)  # the second is tried if the first diverges
_WARM_UP = 1000


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    """Neither library resumes a chain, so each segment warms up again from where the last one ended."""
    targets = plan.targets(problem)
    starts = [dispersed(target, modes, 1)[0] for target, modes in zip(targets, search(targets), strict=True)]
    thin = 5 * problem.dim if plan.variant == "demetropolis" else 1
    length, cost, acceptance = 2.5 * plan.ess / plan.chains, 10.0 * thin, _ACCEPTANCES[0]
    segments: list[tuple[np.ndarray, np.ndarray]] = []
    while True:
        affordable = min(target.affordable(cost * (_WARM_UP + length)) for target in targets) / cost
        tune = max(10, int(min(_WARM_UP, affordable / 2)))
        if segments and tune < _WARM_UP:
            return
        chain = functools.partial(
            _chain,
            problem,
            plan.variant,
            tune,
            max(10, int(affordable) - tune),
            thin,
            acceptance,
            bool(segments),
        )
        values = problem.values(np.array(starts))
        firsts = [{v.name: values[v.name][at] for v in problem.program.free} for at in range(len(targets))]
        chains = list(
            plan.executor.map(chain, firsts, [int(target.rng.integers(2**31)) for target in targets])
        )
        for target, (_, _, calls) in zip(targets, chains, strict=True):
            target.evaluations += calls
        segments.append(
            (np.array([problem.free_coordinates(c[0]) for c in chains]), np.array([c[1] for c in chains]))
        )
        z, diverging = (np.concatenate(each, axis=1) for each in zip(*segments, strict=True))
        starts, cost = list(z[:, -1]), max(c[2] for c in chains) / affordable
        if (
            diverging.mean() > TOO_DIVERGENT
            and acceptance < _ACCEPTANCES[-1]
            and evaluations(targets) < plan.budget / 4
        ):
            segments, acceptance = [], _ACCEPTANCES[-1]
            continue
        fault = "" if tune == _WARM_UP else "the warm-up did not finish"
        yield Draws(
            z, evaluations(targets), f"{_NAMES[plan.variant]}, on a PyMC model.", diverging, fault=fault
        )
        length *= 1.5


def _chain(
    problem: Problem,
    variant: str,
    tune: int,
    draws: int,
    thin: int,
    acceptance: float,
    hard: bool,
    start: dict,
    seed: int,
) -> tuple[dict[str, np.ndarray], np.ndarray, int]:
    """The values, which of them diverged, and the evaluations spent."""
    import nutpie
    import pymc as pm

    from mechfit.backends.pymc_model import to_pymc

    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    model = to_pymc(problem)
    common: dict[str, Any] = {"tune": tune * thin, "draws": draws * thin, "chains": 1, "cores": 1}
    if variant == "nutpie":
        # nutpie would otherwise jitter the start by one unit, which lands on a plateau.
        compiled = nutpie.compile_pymc_model(
            model, backend="jax", gradient_backend="jax", initial_points=start, jitter_rvs=set()
        )
        # By default it leaves most correlations unlearnt, and on a curved ridge it turns back too soon.
        common |= {"mass_matrix_eigval_cutoff": 1.5, "mindepth": 5 if hard else 0}
        trace = nutpie.sample(
            compiled, **common, seed=seed, target_accept=acceptance, adaptation="low_rank", progress_bar=False
        )
    else:
        if variant == "nuts":
            common |= {"nuts_sampler": "pymc", "init": "adapt_full", "target_accept": acceptance}
        else:
            step = pm.Slice if variant == "slice" else pm.DEMetropolisZ
            common["step"] = step(model=model, compile_kwargs={"mode": "JAX"})
        trace = pm.sample(
            **common,
            model=model,
            initvals=start,
            random_seed=seed,
            backend="jax",
            progressbar=False,
            compute_convergence_checks=False,
        )
    stats = trace["sample_stats"]
    each = 4 * stats["n_steps"].mean() if "n_steps" in stats else 6 * problem.dim if variant == "slice" else 1
    diverging = stats["diverging"].values[0] if "diverging" in stats else np.zeros(draws, bool)
    return (
        {name: trace["posterior"][name].values[0, ::thin] for name in start},
        diverging,
        int(each * (tune + draws) * thin),
    )
