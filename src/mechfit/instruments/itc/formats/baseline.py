"""A thermogram's baseline under its peaks, and how well that is known, from the stretches between them.

The baseline is a Gaussian process: white noise, wander on two time scales and smooth drift on two more. The
size of each is learnt from the trace, so a restless instrument gets larger errors.
"""

import math
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

_BINS = 16  # in one interval between shots
_BLOCK = 120  # bins; the sizes are learnt from blocks this long, which keeps the cost linear
_DISTURBED = 5.0  # standard deviations from what the other bins predict


class Baseline(NamedTuple):
    power: np.ndarray  # at every sample
    errors: np.ndarray  # of each peak's area
    disturbed: np.ndarray  # times at which the trace was ignored


def estimate(time: np.ndarray, power: np.ndarray, window: np.ndarray, spacing: float) -> Baseline:
    """`window` holds, for each sample, the index of the shot whose peak it is in, or -1."""
    with threadpool_limits(1, "blas"):  # or the last digits would depend on the number of cores
        return _estimate(time, power, window, spacing)


def _estimate(time: np.ndarray, power: np.ndarray, window: np.ndarray, spacing: float) -> Baseline:
    stretches = np.split(np.arange(len(time)), np.flatnonzero(np.diff(window)) + 1)
    counts = (min(len(s), max(round(np.ptp(time[s]) * _BINS / spacing), 2), 2 * _BINS) for s in stretches)
    bins = [part for each, n in zip(stretches, counts, strict=True) for part in np.array_split(each, n)]
    step = np.gradient(time)
    at, level, length = np.array([(time[b].mean(), power[b].mean(), step[b].sum()) for b in bins]).T
    shot = window[[each[0] for each in bins]]
    seen = np.flatnonzero(shot < 0)
    trend = np.polynomial.Polynomial.fit(at[seen], level[seen], 1)
    level = level - trend(at)

    def parts(these: np.ndarray, those: np.ndarray) -> np.ndarray:
        lag = np.abs(at[these, None] - at[those]) / spacing
        same = these[:, None] == those
        widths = length / spacing
        wanders = []
        for scale in (0.1, 1.0):  # each averaged over its bin
            x = widths / scale
            gain = np.sinh(x / 2) / (x / 2)
            apart = np.exp(-lag / scale) * gain[these, None] * gain[those]
            wanders.append(np.where(same, 2 * (x + np.expm1(-x))[those] / x[those] ** 2, apart))
        drifts = [(1 + lag / 2) * np.exp(-lag / 2), np.exp(-((lag / 5) ** 2))]
        return np.array([same / _BINS / widths[those], *wanders, *drifts])

    def covariance(these: np.ndarray, those: np.ndarray) -> np.ndarray:
        return np.tensordot(sizes, parts(these, those), 1)

    quiet = seen
    for _ in range(3):
        blocks = np.array_split(quiet, math.ceil(len(quiet) / _BLOCK))
        sizes = _sizes([(parts(block, block), level[block]) for block in blocks])
        calm = np.concatenate([_calm(covariance(block, block), level[block]) for block in blocks])
        if calm.all():
            break
        quiet = quiet[calm]
    fitted = np.zeros(len(at))
    errors = np.zeros(window.max() + 1)
    # Bins far from a peak add nothing, so each group of peaks is bridged from its own surroundings.
    for own in np.array_split(np.arange(len(at)), math.ceil(len(at) / _BLOCK)):
        own = np.union1d(own, np.flatnonzero(np.isin(shot, shot[own]) & (shot >= 0)))
        first, last = np.searchsorted(quiet, own[[0, -1]])
        near = quiet[max(first - _BLOCK // 3, 0) : last + _BLOCK // 3]
        across = covariance(own, near)
        weights = np.linalg.solve(covariance(near, near), across.T).T
        fitted[own] = weights @ level[near]
        left = covariance(own, own) - weights @ across.T
        for index in np.unique(shot[own][shot[own] >= 0]):
            area = length[own] * (shot[own] == index)
            errors[index] = np.sqrt(max(area @ left @ area, 0))
    return Baseline(np.interp(time, at, fitted) + trend(time), errors, at[np.setdiff1d(seen, quiet)])


def _sizes(blocks: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The variances of greatest likelihood, by the minorise-maximise rule of Zhou et al. (2019)."""
    levels = np.concatenate([level for _, level in blocks])
    rough = np.median(np.diff(levels) ** 2) + 1e-18
    whole = levels.var() + 1e-18
    sizes = np.array([rough, rough, rough, whole / 10, whole])
    for _ in range(60):
        found, expected = np.zeros((2, len(sizes)))
        for parts, level in blocks:
            precision = np.linalg.inv(np.tensordot(sizes, parts, 1))
            pull = precision @ level
            found += parts @ pull @ pull
            expected += np.tensordot(parts, precision, 2)
        sizes = sizes * np.sqrt(np.maximum(found, 0) / expected) + 1e-18
        sizes[0] = max(sizes[0], 1e-10 * sizes.sum())
    return sizes


def _calm(covariance: np.ndarray, level: np.ndarray) -> np.ndarray:
    """A disturbed bin makes its neighbours look odd too, so only the oddest of a few is rejected."""
    precision = np.linalg.inv(covariance)
    odd = np.abs(precision @ level) / np.sqrt(np.diag(precision))
    padded = np.pad(odd, 1)
    return (odd < _DISTURBED) | (odd < np.maximum(padded[2:], padded[:-2]))
