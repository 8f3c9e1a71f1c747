"""Annealed importance sampling with resampling: carry prior draws to the posterior."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.kernels import Kernels, Tuning
from mechfit.inference.engine.mixture import Mixture, fit_mixture
from mechfit.inference.engine.search import possible_draws
from mechfit.inference.engine.target import Points, Target


@dataclass(frozen=True)
class Annealed:
    points: Points
    log_evidence: float
    power: float  # below 1 if the budget ran out on the way
    stages: int


def anneal(target: Target, count: int, move: str, *, repeats: int, keep: float = 0.5) -> Annealed:
    """Each stage keeps the share `keep` of the effective size, then makes up to `repeats` moves."""
    points = target.from_prior(count)
    possible = np.isfinite(points.log_density())
    log_evidence = float(np.log(max(possible.mean(), 1 / count)))
    points = points.take(possible) if possible.any() else possible_draws(target, count)
    standard = Mixture(np.ones(1), np.zeros((1, target.dim)), np.eye(target.dim)[None])
    kernels = Kernels(target, Tuning.first(standard))
    power = 0.0
    stages = 0
    while power < 1 and not target.spent:
        rise = _rise(points.log_likelihood, 1 - power, keep)
        log_evidence += iw.log_mean(rise * points.log_likelihood)
        points = points.take(iw.resample(target.rng, iw.normalised(rise * points.log_likelihood), count))
        power = 1.0 if rise == 1 - power else power + rise
        stages = stages + 1
        some = target.rng.permutation(points.z)[: max(2000, 20 * target.dim)]
        kernels.power = power
        kernels.mixture = fit_mixture(target.rng, some, 4)
        points = _decorrelated(kernels, points, move, repeats, 0.1 if power == 1 else 0.4)
    return Annealed(points, log_evidence, power, stages)


def _rise(log_likelihood: np.ndarray, most: float, keep: float) -> float:
    """Solved on a log scale, because a prior's log-likelihoods can span hundreds of orders."""

    def excess(log_rise: float) -> float:
        return iw.effective_size(np.exp(log_rise) * log_likelihood) - keep * len(log_likelihood)

    if excess(np.log(most)) >= 0:
        return most
    return float(np.exp(optimize.bisect(excess, -745, np.log(most), xtol=0.02)))


def _decorrelated(kernels: Kernels, points: Points, move: str, repeats: int, enough: float) -> Points:
    def standardised(z: np.ndarray) -> np.ndarray:
        return (z - z.mean(axis=0)) / (z.std(axis=0) + 1e-300)

    before = standardised(points.z)
    for _ in range(repeats):
        points = getattr(kernels, move)(points)
        if np.max(np.mean(before * standardised(points.z), axis=0)) < enough or kernels.target.spent:
            break
    return points
