"""Misfit that neither the model nor any artefact explains, on curves as short as eight points.

A fit takes up the smoothest part of the noise, so on a short curve the usual tables for the residuals do not
hold. Here the directions in which the fit could move the curve are taken out, both of the residuals and of
noise that is simulated from the fit's own noise model. Two statistics of what is left are then set against
those simulations: its roughness (Durbin and Watson, 1950), and its size over the scatter of replicates.
"""

import math
from typing import NamedTuple

import numpy as np

from mechfit.analyses import consequences, policy, residuals
from mechfit.language.predict import Predicted

_FEWEST_SIMULATIONS = 1000
_MOST_LEVELS = 40  # of one curve; a longer one's neighbours are averaged, and then stand in for replicates
_MOST_LEVELS_IN_ALL = 600  # of one experiment, which keeps its matrices small
_FEWEST_LEVELS = 4  # that each curve keeps
_TINY = np.finfo(float).tiny


class Misfit(NamedTuple):
    is_wave: bool  # otherwise the means of replicates miss the curve, in no pattern
    excess: float  # its variance, over what the noise model gives


class _Levels(NamedTuple):
    """An experiment's points, gathered into replicates or neighbours and sorted along each curve."""

    points: np.ndarray  # their places in the observable, level by level
    starts: np.ndarray  # of each level among those
    curve: np.ndarray  # of each level
    x: np.ndarray
    distinct: int  # the conditions that were measured

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.points))

    def means(self, values: np.ndarray) -> np.ndarray:
        """Scaled so that their noise is that of one point."""
        return np.add.reduceat(values, self.starts, axis=-1) / np.sqrt(self.counts)


class _Statistics(NamedTuple):
    """Each has the data's value first, and then those of the simulations. A larger one is worse."""

    smoothness: np.ndarray | None
    lack_of_fit: np.ndarray | None
    powers: np.ndarray  # the squares of the components that are left, from the smoothest
    levels: _Levels


def found(predicted: Predicted, rng: np.random.Generator) -> dict[int, Misfit]:
    """By experiment. The chance of a false alarm is that for all the experiments together."""
    if predicted.centre is None:
        return {}
    scale = consequences.noise_scale(predicted)
    tested = {}
    for index, points in residuals.series(predicted, policy.FEWEST_FOR_A_MISFIT):
        if not residuals.has_random_walk(predicted, points):  # whose size the model's own findings judge
            tested[index] = _statistics(predicted, _levels(predicted, points), scale, rng)
    if not tested:
        return {}
    smoothness = {at: each.smoothness for at, each in tested.items() if each.smoothness is not None}
    lack_of_fit = {at: each.lack_of_fit for at, each in tested.items() if each.lack_of_fit is not None}
    conditions = float(np.median([each.levels.distinct for each in tested.values()]))
    chance = policy.FALSE_MISFIT * min(policy.SHORT_CURVE / conditions, 1) ** 2
    if smoothness and lack_of_fit:
        chance /= 2
    waves = _beyond(smoothness, chance)
    misfits = {}
    for at in sorted(waves | _beyond(lack_of_fit, chance)):
        levels = tested[at].levels
        is_wave = at in waves or len(levels.starts) < levels.distinct
        # What the fit took up is smoother still, so a wave is taken to be as strong there as where it peaks.
        powers = tested[at].powers
        excesses = np.cumsum(powers[0]) / (np.cumsum(powers[1:].mean(axis=0)) + _TINY)
        excess = excesses.max() if is_wave else excesses[-1]
        if excess > 1:
            misfits[at] = Misfit(is_wave, excess)
    return misfits


def _beyond(statistics: dict[int, np.ndarray], chance: float) -> set[int]:
    """The experiments that are worse than the worst of them all is by that chance (Westfall and Young)."""
    if not statistics:
        return set()
    scores = {at: _standardised(each) for at, each in statistics.items()}
    worst = np.max(list(scores.values()), axis=0)[1:]
    limit = np.sort(worst)[-max(int(chance * len(worst)), 1)]
    return {at for at, each in scores.items() if each[0] > limit}


def _standardised(statistic: np.ndarray) -> np.ndarray:
    return (statistic - statistic[1:].mean()) / (statistic[1:].std() + _TINY)


def _levels(predicted: Predicted, at: np.ndarray) -> _Levels:
    """Replicates have the same x and, whatever the parameters, the same prediction.

    Of the different predictions at one x, the first in the data is taken to belong to the first curve.
    """
    assert predicted.centre is not None
    x = at if predicted.x is None else predicted.x[at]
    some = np.nan_to_num(predicted.centre[[0, len(predicted.centre) // 2, -1]][:, at])
    rounded = np.round(some / (np.ptp(some) or 1), 10)
    conditions = np.column_stack([x, *rounded])
    _, first, condition = np.unique(conditions, axis=0, return_index=True, return_inverse=True)
    order = np.lexsort((at[first], x[first]))
    curve = np.empty(len(first), int)
    curve[order] = np.arange(len(first)) - np.searchsorted(x[first][order], x[first][order])
    if curve.max() >= _MOST_LEVELS_IN_ALL // _FEWEST_LEVELS:  # these are no curves, but a cloud
        curve[:] = 0
    most = min(_MOST_LEVELS, _MOST_LEVELS_IN_ALL // (curve.max() + 1))
    level = np.empty(len(first), int)
    for each in range(curve.max() + 1):
        own = order[curve[order] == each]
        level[own] = each * most + np.arange(len(own)) // math.ceil(len(own) / most)
    by_level = np.argsort(level[condition], kind="stable")
    labels, starts = np.unique(level[condition][by_level], return_index=True)
    return _Levels(at[by_level], starts, labels // most, x[by_level[starts]], len(first))


def _statistics(
    predicted: Predicted, levels: _Levels, scale: np.ndarray, rng: np.random.Generator
) -> _Statistics:
    assert predicted.centre is not None
    curves = np.nan_to_num(predicted.centre[:, levels.points]) / scale[levels.points]
    shapes, roughness = _left_by_the_fit(levels.means(curves - curves.mean(axis=0)), levels.curve)
    means, pure_error = _with_simulations(predicted, levels, scale, rng)
    components = means @ shapes
    powers = components**2
    total = powers.sum(axis=1) + _TINY
    smoothness = None
    if len(roughness) >= policy.FEWEST_LEFT and np.ptp(roughness) > 1e-6:
        along = powers @ roughness
        across = np.sum((components @ _across_curves(shapes, levels).T) ** 2, axis=1)
        # Curves at the same x often miss alike, but need not, so the more telling of the two counts.
        smoothness = np.maximum(_standardised(-along / total), _standardised(-(along + across) / total))
    lack_of_fit = None
    if len(roughness) and len(levels.points) > len(levels.starts):
        lack_of_fit = total / (total + pure_error)  # which rises with the F ratio, and is bounded
    return _Statistics(smoothness, lack_of_fit, powers, levels)


def _left_by_the_fit(deviations: np.ndarray, curve: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shapes that the fit cannot take up, as columns from the smoothest, and the roughness of each.

    The covariance of the fitted curves, in units of the noise, is the fit's hat matrix.
    """
    leverages, directions = np.linalg.eigh(deviations.T @ deviations / len(deviations))
    left = directions[:, leverages < policy.TAKEN_UP]
    steps = np.diff(left, axis=0)[np.diff(curve) == 0]
    roughness, turn = np.linalg.eigh(steps.T @ steps)
    return left @ turn, roughness


def _across_curves(shapes: np.ndarray, levels: _Levels) -> np.ndarray:
    """Each shape's steps from one curve to the next, at the same x."""
    order = np.lexsort((levels.curve, levels.x))
    return np.diff(shapes[order], axis=0)[np.diff(levels.x[order]) == 0]


def _with_simulations(
    predicted: Predicted, levels: _Levels, scale: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The levels' mean misses and the sum of squares within them, for the data and then for noise alone."""
    assert predicted.centre is not None and predicted.replica is not None and predicted.value is not None
    at = levels.points
    is_simulated = len(predicted.centre) >= _FEWEST_SIMULATIONS
    if is_simulated:
        centres = np.nan_to_num(predicted.centre[:, at])
        misses = np.vstack([predicted.value[at] - centres.mean(axis=0), predicted.replica[:, at] - centres])
        misses = np.clip(np.nan_to_num(misses / scale[at]), -residuals.WILD, residuals.WILD)
    else:  # large data have few simulations, but their scores are independent and normal under any noise
        misses = residuals.scores(predicted)[None, at]
    means = levels.means(misses)
    pure_error = np.maximum(np.sum(misses**2, axis=1) - np.sum(means**2, axis=1), 0)
    if is_simulated:
        return means, pure_error
    by_chance = rng.standard_normal((2 * _FEWEST_SIMULATIONS, len(levels.starts)))
    within = 2 * rng.standard_gamma((len(at) - len(levels.starts)) / 2, len(by_chance))
    return np.vstack([means, by_chance]), np.append(pure_error, within)
