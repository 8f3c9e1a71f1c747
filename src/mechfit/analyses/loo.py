"""Predict each measurement from the others, by Pareto-smoothed importance sampling."""

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from mechfit.analyses.fit import Fit, Section
from mechfit.inference.engine.weights import log_mean
from mechfit.inference.policy import MOST_PARETO_K
from mechfit.inference.statistics import pareto_smoothed
from mechfit.results.common import Loo
from mechfit.results.fit import Facts, Sentence

_LEAST_DRAWS = 400  # with fewer, the weights' tail cannot be fitted


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    if any(each.noise and each.noise.sequential for each in fit.problem.prototype.observations):
        return Section.unavailable("Leave-one-out", "neighbouring points are not independent")
    terms = [row for each in fit.forecast.observables.values() for row in each.log_likelihood[:, each.use].T]
    if not fit.checkable or len(terms) < 2 or len(terms[0]) < _LEAST_DRAWS:
        return Section()
    elpd, pareto_k = np.array([_left_out(row) for row in terms]).T
    within = logsumexp(terms, axis=1) - np.log(len(terms[0]))
    unreliable = ~(pareto_k < MOST_PARETO_K)
    error = np.sqrt(len(elpd) * elpd.var())
    return Section(
        facts=Facts(loo=Loo(elpd.sum(), error, np.sum(within - elpd), len(elpd), int(unreliable.sum()))),
        groups={"loo": xr.Dataset({"elpd": ("term", elpd), "pareto_k": ("term", pareto_k)})},
        methods=[Sentence("Prediction was assessed by leave-one-out cross-validation", ["loo"])],
    )


def _left_out(log_likelihood: np.ndarray) -> tuple[float, float]:
    if np.ptp(log_likelihood) < 1e-9:
        return log_likelihood[0], 0.0
    log_weights, pareto_k = pareto_smoothed(-log_likelihood)
    if pareto_k == np.inf:  # the tail is all one draw, as from a chain that is stuck
        return log_likelihood.min(), np.inf
    return log_mean(log_weights + log_likelihood) + np.log(len(log_weights)), pareto_k
