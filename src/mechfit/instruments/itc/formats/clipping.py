"""Peaks whose tops are cut off, because the calorimeter's power reached the end of its range."""

from collections.abc import Sequence

import numpy as np

_TALL = 100  # times the noise; the top of a lower peak can look flat by chance
# A sample lies at the limit if it is within so many times the noise of it, and within this share of its
# peak's height. A round top stays within that share for under a tenth of the peak's width.
_NOISES = 4
_LEVEL = 0.003
_FLAT = 0.25  # of the width at half height, which an exponential peak gives if it overshoots by a quarter
_FEWEST_SAMPLES = 3  # two may straddle a round top
_CORNER = 10  # times that distance, by which the rise ends below a cut; a top that levels off has no corner


def clipped(power: np.ndarray, baseline: np.ndarray, shots: Sequence[np.ndarray], noise: float) -> np.ndarray:
    """Whether each shot's peak is cut off, in either direction. `shots` has the samples of each."""
    return _cut_above(power, baseline, shots, noise) | _cut_above(-power, -baseline, shots, noise)


def _cut_above(
    power: np.ndarray, baseline: np.ndarray, shots: Sequence[np.ndarray], noise: float
) -> np.ndarray:
    """One flat top shows that the greatest power is a limit. Every peak that reaches it is then suspect."""
    tops = np.array([power[own].max() for own in shots])
    limit = tops.max()
    for own in shots:
        heights = power[own] - baseline[own]
        near = min(_NOISES * noise, _LEVEL * heights.max())
        flat = own[power[own] >= limit - near]
        width = np.sum(heights > heights.max() / 2)
        is_flat = heights.max() > _TALL * noise and len(flat) >= max(_FEWEST_SAMPLES, _FLAT * width)
        if is_flat and limit - power[max(flat[0] - 2, 0)] > _CORNER * near:
            return tops >= limit - near
    return np.zeros(len(shots), bool)
