"""Patterns in one observable's residuals: outliers, noise that grows, and scatter."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from mechfit.analyses import policy
from mechfit.data.quantiles import by_point
from mechfit.language.predict import Predicted

WILD = 3.1  # standard deviations, which one point in 500 exceeds; no residual counts for more in a pattern


def outliers(predicted: Predicted) -> np.ndarray:
    """Which numbers lie further out than any of so many should."""
    assert predicted.used is not None
    if predicted.below is None:
        return np.zeros(len(predicted.used), bool)
    below = predicted.below.mean(axis=0)
    chance = 2 * np.minimum(below, 1 - below)
    return predicted.used & (chance < policy.FALSE_OUTLIER / max(predicted.used.sum(), 1))


def scores(predicted: Predicted) -> np.ndarray:
    """The residuals, as they would be under standard normal noise."""
    assert predicted.below is not None
    return np.clip(ndtri(predicted.below.mean(axis=0).clip(0, 1)), -WILD, WILD)


def series(predicted: Predicted, fewest: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each experiment's place in the fit, and its points in order, unless it has too few."""
    # The numbers of one multinomial or multivariate measurement are meant to be correlated.
    if predicted.below is None or len(predicted.use) != len(predicted.below[0]):
        return
    for index in np.unique(np.asarray(predicted.experiment)):
        at = np.flatnonzero((predicted.experiment == index) & predicted.measured)
        if len(at) < fewest:
            continue
        if predicted.x is not None:
            at = at[np.argsort(predicted.x[at], kind="stable")]
        yield int(index), at


def has_random_walk(predicted: Predicted, at: np.ndarray) -> bool:
    """In most of the draws, since the walk may be an artefact."""
    if predicted.curve is None or predicted.centre is None:
        return False
    return bool(np.any(predicted.curve[:, at] != predicted.centre[:, at], axis=1).mean() > 0.5)


def growth(predicted: Predicted, among: np.ndarray) -> np.ndarray | None:
    """If larger predictions have larger residuals: each point's variance, over what the model says."""
    if predicted.centre is None or predicted.below is None:
        return None
    misses = np.abs(scores(predicted))
    sizes = np.abs(by_point(predicted.centre, 0.5))
    parts = [
        at for _, at in series(predicted, policy.FEWEST_FOR_A_TREND) if among[at].all() and np.ptp(sizes[at])
    ]
    trends = [_rank_correlation(sizes[at], misses[at]) * len(at) ** 0.5 for at in parts]
    if sum(trends) <= policy.TREND * len(trends) ** 0.5:
        return None
    variances = np.ones(len(sizes))
    for at in parts:
        for quarter in np.array_split(at[np.argsort(sizes[at])], 4):
            variances[quarter] = np.mean(misses[quarter] ** 2)
    return variances


def _rank_correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Spearman's, or zero where it is not defined."""
    if not (np.ptp(x) > 0 and np.ptp(y) > 0):
        return 0.0
    ranks = [np.sort(v).searchsorted(v) + np.sort(v).searchsorted(v, "right") for v in (x, y)]
    return float(np.corrcoef(ranks)[0, 1])


def scatter_p_value(predicted: Predicted) -> float | None:
    """How often data simulated from the fit are less likely than the real ones."""
    if predicted.replica_log_likelihood is None:
        return None
    use = predicted.measured if np.any(predicted.side) else predicted.use
    if predicted.robust:  # its outliers are named, and do not widen the rest
        use = use & ~outliers(predicted)
    excess = (predicted.replica_log_likelihood - predicted.log_likelihood)[:, use].sum(axis=1)
    return float(np.mean(excess < 0) + np.mean(excess == 0) / 2)
