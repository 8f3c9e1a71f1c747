"""How much narrower than its prior one quantity's posterior is, from draws of each."""

import numpy as np
from scipy import special

from mechfit.data.quantiles import quantiles

_KNOTS = np.linspace(-2.8, 2.8, 15)


def scores(draws: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """`draws` on the scale on which the prior is a standard normal. Information is the same on any scale."""
    return _scored(draws, prior)[0]


def _scored(draws: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Also the slope of that scale at each draw."""
    prior = prior[np.isfinite(prior)]
    stretch = np.ones(1)
    if prior.min() > 0 and draws.min() > 0:
        stretch = 1 / draws
        draws = np.log(draws)
        prior = np.log(prior)
    knots = quantiles(prior, special.ndtr(_KNOTS))
    knots = knots + (1e-12 * np.ptp(knots) + 1e-300) * np.arange(len(knots))
    at = np.clip(np.searchsorted(knots, draws) - 1, 0, len(knots) - 2)
    slopes = np.diff(_KNOTS)[at] / np.diff(knots)[at]
    return _KNOTS[at] + (draws - knots[at]) * slopes, slopes * stretch


def entropy(draws: np.ndarray) -> float:
    # Resampled draws repeat, so the spacings must be wide enough to step over ties.
    ordered = np.sort(draws.ravel()) + 1e-9 * np.ptp(draws) * np.linspace(0, 1, draws.size)
    at = np.arange(draws.size)
    reach = int(draws.size**0.5 + 0.5)  # Ebrahimi et al. (1994)
    lo = np.maximum(at - reach, 0)
    hi = np.minimum(at + reach, draws.size - 1)
    return float(np.log(draws.size * (ordered[hi] - ordered[lo]) / (hi - lo)).mean())


def gain(draws: np.ndarray, prior: np.ndarray, *, logistic: bool = False) -> float:
    """The Kullback-Leibler divergence from the prior, in nats.

    A flat prior is `logistic` in free coordinates. That holds far beyond its draws, where the answer may lie.
    """
    if logistic:
        far = np.abs(draws - np.median(prior))
        return max(float(-entropy(draws) + np.mean(far + 2 * np.log1p(np.exp(-far)))), 0.0)
    scored, slopes = _scored(draws, prior)
    # Under a vast prior, the scores differ only by rounding.
    spread = entropy(scored) if np.ptp(scored) > 1e-9 else entropy(draws) + np.log(slopes).mean()
    return max(float(-spread + np.mean(scored**2 + np.log(2 * np.pi)) / 2), 0.0)
