"""The No-U-Turn samplers that PyMC offers: nutpie's, NumPyro's and its own."""

import functools
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine.kernels import autocorrelation
from mechfit.inference.engine.search import overdispersed, search
from mechfit.inference.policy import TOO_DIVERGENT
from mechfit.language.problem import Problem

_NAMES = {
    "nutpie": "nutpie's No-U-Turn sampler",
    "numpyro": "NumPyro's No-U-Turn sampler",
    "nuts": "PyMC's No-U-Turn sampler",
}
_ACCEPTANCES = (0.9, 0.99)  # the second is tried if the first diverges
_WARM_UP = 1000
# Beyond this correlation of neighbouring draws, millions of gradients are needed. Each costs nutpie a call
# through Python, which takes some thirty times as long as the gradient does.
_CREEPING = 0.75


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    """Neither library resumes a chain, so each segment warms up again from where the last one ended."""
    targets = plan.targets(problem)
    starts = [
        overdispersed(target, modes, 1)[0] for target, modes in zip(targets, search(targets), strict=True)
    ]
    # A segment that is shorter than the warm-up would be taken below for a budget that has run out.
    length, cost, acceptance = max(2.5 * plan.ess / plan.chains, 1.1 * _WARM_UP), 10.0, _ACCEPTANCES[0]
    segments: list[tuple[np.ndarray, np.ndarray]] = []
    sampler = plan.variant
    while True:
        affordable = min(target.affordable(cost * (_WARM_UP + length)) for target in targets) / cost
        tune = max(10, int(min(_WARM_UP, affordable / 2)))
        if segments and tune < _WARM_UP:
            return
        draws = max(10, int(affordable) - tune)
        chain = functools.partial(_chain, problem, sampler, tune, draws, acceptance)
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
        if evaluations(targets) < plan.budget / 4:
            if sampler == "nutpie" and autocorrelation(z.swapaxes(0, 1)) > _CREEPING:
                segments, sampler, length = [], "numpyro", 6 * length
                continue
            if diverging.mean() > TOO_DIVERGENT and acceptance < _ACCEPTANCES[-1]:
                segments, acceptance = [], _ACCEPTANCES[-1]
                continue
        fault = "" if tune == _WARM_UP else "the warm-up did not finish"
        instead = sampler * (sampler != plan.variant)
        method = f"{_NAMES[sampler]}, on a PyMC model."
        method += " It took over from nutpie, which crept along a ridge." * bool(instead)
        citations = "pymc", "nuts", *["numpyro"] * (sampler == "numpyro")
        yield Draws(z, evaluations(targets), method, citations, diverging, fault=fault, instead=instead)
        length *= 1.5


def _chain(
    problem: Problem,
    variant: str,
    tune: int,
    draws: int,
    acceptance: float,
    start: dict,
    seed: int,
) -> tuple[dict[str, np.ndarray], np.ndarray, int]:
    """The values, which of them diverged, and the evaluations spent."""
    import nutpie
    import pymc as pm
    from pymc.sampling.jax import sample_numpyro_nuts

    from mechfit.inference.backends.pymc_model import to_pymc

    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    model = to_pymc(problem)
    common: dict[str, Any] = {"tune": tune, "draws": draws, "chains": 1}
    own: dict[str, Any] = {"model": model, "initvals": start, "random_seed": seed, "progressbar": False}
    own["compute_convergence_checks"] = False
    if variant == "nutpie":
        # nutpie would otherwise jitter the start by one unit, which lands on a plateau.
        compiled = nutpie.compile_pymc_model(
            model, backend="jax", gradient_backend="jax", initial_points=start, jitter_rvs=set()
        )
        common |= {"cores": 1, "mass_matrix_eigval_cutoff": 1.5}  # by default most correlations go unlearnt
        trace = nutpie.sample(
            compiled, **common, seed=seed, target_accept=acceptance, adaptation="low_rank", progress_bar=False
        )
    elif variant == "numpyro":
        dense = {"dense_mass": problem.dim <= 100}
        trace = sample_numpyro_nuts(
            **common, **own, target_accept=acceptance, jitter=False, nuts_kwargs=dense
        )
    else:
        common |= {"nuts_sampler": "pymc", "init": "adapt_full", "target_accept": acceptance}
        trace = pm.sample(**common, **own, cores=1, backend="jax")
    stats = trace["sample_stats"]
    return (
        {name: trace["posterior"][name].values[0] for name in start},
        stats["diverging"].values[0],
        int(4 * stats["n_steps"].mean() * (tune + draws)),
    )
