"""The level of one kind of control well across a plate, with any gradient or edge effect that it shows.

Each pattern is probably absent, and otherwise has a normal prior. The level is the average over all their
combinations, weighted by their evidence. A pattern along which the controls do not vary keeps its prior, and
so adds its uncertainty to wells that lie elsewhere.
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtri, stdtrit

from mechfit.formats import wells
from mechfit.instruments.dose_response import policy

_SIZES = (2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24), (32, 48)  # of plates, in rows and columns
_NOISES = np.geomspace(0.02, 3, 40)  # times the controls' scatter; their noise is integrated over these
_OF_A_RING = {0: (1, 0), 1: (0.3, 0.3)}  # the last two patterns; an edge effect fades within two wells
_FEWEST_TO_JUDGE = 6  # wells, among which a failed one can be told


class Pattern(enum.IntEnum):
    """Its value is its column among `places`."""

    DOWN = 0  # from the first row to the last
    ACROSS = 1  # from the first column to the last
    RIM = 2
    REACH = 3  # how much more or less of that than usual the wells beside the rim get


def places(named: Sequence[str], read: Sequence[str]) -> np.ndarray:
    """For each well, how much of each pattern it gets, on the smallest plate that has all that were `read`.

    What is no well gets none.
    """
    last = np.max([wells.place(each) or (0, 0) for each in (*named, *read)], axis=0)
    rows, columns = next(size for size in _SIZES if np.all(last < size))
    found = np.zeros((len(named), len(Pattern)))
    for at, name in enumerate(named):
        place = wells.place(name)
        if place:
            row, column = place
            ring = min(row, column, rows - 1 - row, columns - 1 - column)
            rim, reach = _OF_A_RING.get(ring, (0, 0))
            found[at] = row / (rows - 1), column / (columns - 1), rim, reach
    return found


@dataclass(frozen=True, eq=False)
class Level:
    """The patterns' sizes are in the signal's unit, and so are `mean`, `scatter` and `noise`."""

    mean: float
    scatter: float  # the wells' standard deviation, or NaN if they are too few
    noise: float  # about the patterns
    failed: np.ndarray  # which wells were left out
    centre: np.ndarray  # the mean place of the others
    sizes: np.ndarray
    covariance: np.ndarray  # of those
    probabilities: np.ndarray  # that each pattern is present
    unresolved: np.ndarray  # each one's standard error if it is present, over that of its prior

    @property
    def count(self) -> int:
        return int(np.sum(~self.failed))

    def at(self, where: np.ndarray) -> np.ndarray:
        return self.mean + (where - self.centre) @ self.sizes

    def error(self, where: np.ndarray, window: float) -> float:
        """The standard error of its mean over these places, widened as Student's t widens an interval."""
        if self.count < policy.FEWEST_CONTROLS:
            noise = max(self.noise, policy.USUAL_WELL_NOISE * abs(window))
        else:
            noise = self.noise * stdtrit(self.count - 1, 0.975) / ndtri(0.975)
        away = where.mean(axis=0) - self.centre
        return float(np.sqrt(noise**2 / self.count + away @ self.covariance @ away))


def level(values: np.ndarray, where: np.ndarray) -> Level:
    """Wells are first judged without the patterns, and then again against those that the rest show."""
    fitted = _fitted(values, where, _failed(values - np.median(values)))
    # A rim that reads low looks like failed wells at first, so the patterns are also sought among all.
    of_all = _fitted(values, where, np.zeros(len(values), bool))
    misses = min((values - each.at(where) for each in (fitted, of_all)), key=lambda own: np.abs(own).sum())
    return _fitted(values, where, _failed(misses - np.median(misses)))


def _failed(misses: np.ndarray) -> np.ndarray:
    scatter = np.median(np.abs(misses)) / ndtri(0.75)
    if len(misses) < _FEWEST_TO_JUDGE or not scatter:
        return np.zeros(len(misses), bool)
    # The median of a few misses is itself uncertain.
    return np.abs(misses) > policy.FAILED_CONTROL * scatter * (1 + _FEWEST_TO_JUDGE / len(misses))


def _fitted(values: np.ndarray, where: np.ndarray, failed: np.ndarray) -> Level:
    values = values[~failed]
    mean = float(values.mean())
    centre = where[~failed].mean(axis=0)
    design = where[~failed] - centre
    spread = float(values.std(ddof=1)) if len(values) > 1 else 0.0
    prior_sd = policy.PATTERN_SIZE * abs(mean)
    if len(values) < policy.FEWEST_CONTROLS or not spread or not prior_sd:
        none = np.zeros(len(Pattern))
        covariance = np.diag(policy.PATTERN * prior_sd**2 + none)
        return Level(mean, np.nan, spread, failed, centre, none, covariance, policy.PATTERN + none, 1 + none)

    # The axes are combinations of patterns, noise levels, and patterns. Sizes are in units of their prior.
    present = np.array([(down, across, rim, rim) for down, across, rim in np.ndindex(2, 2, 2)])
    shapes = prior_sd * design * present[:, None]
    variances = (spread * _NOISES) ** 2
    grams = (shapes.mT @ shapes)[:, None] / variances[:, None, None]
    pulls = ((values - mean) @ shapes)[:, None] / variances[:, None]
    covariances = np.linalg.inv(grams + np.eye(len(Pattern)))
    sizes = (covariances @ pulls[..., None])[..., 0]
    misfit = np.sum((values - mean) ** 2) / variances - np.sum(sizes * pulls, axis=-1)
    log_evidence = (np.linalg.slogdet(covariances)[1] - misfit - (len(values) - 1) * np.log(variances)) / 2
    log_prior = np.log(np.where(present[:, : Pattern.REACH], policy.PATTERN, 1 - policy.PATTERN)).sum(axis=1)
    log_weights = log_evidence + log_prior[:, None]
    weights = np.exp(log_weights - logsumexp(log_weights))

    average = np.einsum("cn,cnp->p", weights, sizes)
    own = covariances * (present[:, :, None] * present[:, None])[:, None]
    squares = np.einsum("cn,cnpq->pq", weights, own + sizes[..., None] * sizes[..., None, :])
    by_noise = weights.sum(axis=0)
    return Level(
        mean,
        spread,
        float(np.sqrt(np.exp(by_noise @ np.log(variances)))),
        failed,
        centre,
        prior_sd * average,
        prior_sd**2 * (squares - np.outer(average, average)),
        weights.sum(axis=1) @ present,
        np.sqrt(by_noise @ np.diagonal(covariances[-1], axis1=1, axis2=2)),
    )
