"""Is a numerical solver's error small beside the noise?"""

import numpy as np

from mechfit.analyses.fit import Fit, Section
from mechfit.findings import Finding
from mechfit.language.predict import predict
from mechfit.language.problem import Problem
from mechfit.results.fit import Facts, Solver

_DRAWS = 512
_TIGHTER = np.float64(1e-3)
_MOST_ERROR = 0.05
_MOST_SHIFT = 0.1  # in standard deviations of the noise, and of the log-likelihood's error
_MOST_FAILING = 0.002


def solver_error(problem: Problem, z: np.ndarray) -> tuple[float, float, float]:
    """What changes when `z` is solved a thousand times more tightly, as the first fields of a `Solver`."""
    tight = problem.rebound(tightening=_TIGHTER)
    usual, better = (predict(each, z, np.random.default_rng(0)).observables for each in (problem, tight))
    errors = [0.0]
    shifts = np.zeros(len(z))
    for name, each in usual.items():
        shifts += (better[name].log_likelihood - each.log_likelihood)[:, each.use].sum(axis=1)
        if each.centre is not None and each.replica is not None:
            noise = np.std(each.replica - each.centre, axis=0)
            errors.append(
                np.nanmax((np.abs(better[name].centre - each.centre) / noise)[:, each.used], initial=0)
            )
    return max(errors), np.nanstd(shifts), np.mean(np.isnan(shifts))


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    problem = fit.problem
    sampled = fit.sampled
    if not problem.has_solver or not sampled.sound:
        return Section()
    z = rng.permutation(np.concatenate(sampled.draws.z))[:_DRAWS]
    facts = Solver(*solver_error(problem, z), int(sampled.draws.evaluations), sampled.failed)
    found = []
    nearby = problem.counted_terms(z + 0.1 * z.std(axis=0) * rng.standard_normal(z.shape))[1]
    if facts.worst_error > _MOST_ERROR or facts.log_likelihood_error > _MOST_SHIFT:
        message = (
            f"Solved more tightly, the predictions move by up to {facts.worst_error:.2g} of the noise, "
            f"and the log-likelihood by {facts.log_likelihood_error:.2g}. Lower the model's tolerance, "
            "and fit again."
        )
        grave = facts.log_likelihood_error > 5 * _MOST_SHIFT
        found.append(Finding("fail" if grave else "warn", "solver_error", message))
    failing = max(nearby / len(z), facts.unsolved)
    if failing > _MOST_FAILING:
        message = (
            f"The solver fails at {failing:.1%} of the points next to the draws, so part of the posterior "
            "may be cut off."
        )
        found.append(Finding("warn", "solver_failures", message))
    elif facts.failed:
        message = (
            f"{facts.failed:,} of {facts.solves:,} solves failed and were rejected. None was near the "
            "posterior."
        )
        found.append(Finding("info", "solver_failures", message))
    return Section(findings=found, facts=Facts(solver=facts))
