"""How much narrower than its prior one quantity's posterior is, from draws of each."""

from typing import Literal

import numpy as np
from scipy import special, stats

type Identified = Literal["identified", "bounded above", "bounded below", "not identified"]

_KNOTS = np.linspace(-2.8, 2.8, 15)
_STEEP = 0.45  # a tail's length, from 16% to 1%, in the prior's standard deviations; the prior's own is 1.33


def scores(draws: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """`draws` on the scale on which the prior is a standard normal. Information is the same on any scale."""
    prior = prior[np.isfinite(prior)]
    if prior.min() > 0 and draws.min() > 0:
        draws, prior = np.log(draws), np.log(prior)
    knots = np.quantile(prior, special.ndtr(_KNOTS))
    knots = knots + (1e-12 * np.ptp(knots) + 1e-300) * np.arange(len(knots))
    at = np.clip(np.searchsorted(knots, draws) - 1, 0, len(knots) - 2)
    return _KNOTS[at] + (draws - knots[at]) * np.diff(_KNOTS)[at] / np.diff(knots)[at]


def entropy(draws: np.ndarray) -> float:
    # Resampled draws repeat, so the spacings must be wide enough to step over ties.
    spread = 1e-9 * np.ptp(draws) * np.linspace(0, 1, draws.size)
    return float(stats.differential_entropy(np.sort(draws.ravel()) + spread, method="ebrahimi"))


def gain(scored: np.ndarray) -> float:
    """The Kullback-Leibler divergence from the prior, in nats."""
    return max(float(-entropy(scored) - stats.norm.logpdf(scored).mean()), 0.0)


def identified(scored: np.ndarray) -> Identified:
    """The data bound a side if the posterior falls off there three times as fast as the prior does."""
    lowest, low, high, highest = np.quantile(scored, [0.01, 0.16, 0.84, 0.99])
    below, above = low - lowest < _STEEP, highest - high < _STEEP
    if below:
        return "identified" if above else "bounded below"
    return "bounded above" if above else "not identified"
