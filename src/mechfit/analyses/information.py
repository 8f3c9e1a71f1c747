"""How much narrower than its prior one quantity's posterior is, from draws of each."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import special

from mechfit.results.common import Identified

_KNOTS = np.linspace(-2.8, 2.8, 15)
_STEEP = 0.45  # a tail's length, from 16% to 1%, in the prior's standard deviations; the prior's own is 1.33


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
    knots = np.quantile(prior, special.ndtr(_KNOTS))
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


def open_ends(parameters: Iterable[tuple[np.ndarray, Identified]]) -> list[np.ndarray]:
    """For each side that the data leave open, which draws are in that parameter's outermost tenth."""
    return [
        sign * draws > np.quantile(sign * draws, 0.9)
        for draws, kind in parameters
        for sign, bounded in [(-1, "bounded below"), (1, "bounded above")]
        if kind not in (bounded, "identified")
    ]


def identified(
    scored: np.ndarray, others: Sequence[np.ndarray] = (), modes: np.ndarray | None = None
) -> Identified:
    """The data bound a side if the posterior falls off there three times as fast as the prior does.

    A ridge also stops short where another parameter's prior does, so the side's outermost draws must not lie
    mostly at one of `others`, which are `open_ends`. Among separate `modes`, the one that holds the
    interval's end decides: the gap between two is no tail.
    """

    def bounded(outwards: np.ndarray) -> bool:
        outermost = outwards >= np.quantile(outwards, 0.975)
        own = outwards if modes is None else outwards[modes == np.bincount(modes[outermost]).argmax()]
        near, far = np.quantile(own, [0.84, 0.99])
        return far - near < _STEEP and not any(end[outermost].mean() > 0.5 for end in others)

    if bounded(-scored):
        return "identified" if bounded(scored) else "bounded below"
    return "bounded above" if bounded(scored) else "not identified"
