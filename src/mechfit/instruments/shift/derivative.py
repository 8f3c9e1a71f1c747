"""The peaks of a melt's derivative. They give the Tm that instruments report, and say where to fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mechfit.instruments.shift import policy
from mechfit.instruments.shift.readings import Melt

RISING = (1,)
FALLING = (-1,)
EITHER = (1, -1)

_STEP = 0.25  # K
_AREA = 1.13  # of a two-state transition's peak, over its height times its width at half of that
_FOOT = 0.3  # of its height, where its flanks are measured; a shoulder shows there, and little noise
_SMOOTHING = 0.2  # of a peak's width, for finding its top; that broadens it by a tenth


class Derivative(NamedTuple):
    temperature: np.ndarray
    slope: np.ndarray
    error: np.ndarray

    @classmethod
    def of(cls, melt: Melt, smoothing: float) -> "Derivative":
        """By local linear regression, in a normal window with this standard deviation."""
        T = melt.temperature
        grid = np.arange(T[0], T[-1] + _STEP / 2, _STEP)
        distances = T - grid[:, None]
        # Where readings are sparse or missing, the window must still hold a few.
        reach = np.interp(grid, T, np.gradient(T))
        reach = np.maximum(reach, np.abs(distances).min(axis=1))
        weights = np.exp(-((distances / np.maximum(smoothing, 0.75 * reach)[:, None]) ** 2) / 2)
        distances -= np.average(distances, axis=1, weights=weights)[:, None]
        kernel = weights * distances / np.sum(weights * distances**2, axis=1, keepdims=True)
        return cls(grid, kernel @ melt.signal, np.linalg.norm(kernel * melt.noises(), axis=1))


class Peak(NamedTuple):
    """Its heights are counted from the curve's usual slope."""

    place: float  # °C
    width: float  # K, at half of its height
    sign: int
    height: float
    prominence: float
    clarity: float  # the lesser of those two, over the derivative's noise
    smoothing: float
    is_at_an_end: bool

    @property
    def area(self) -> float:
        """The size of its transition."""
        return _AREA * self.height * self.width


def peaks(melt: Melt, signs: Sequence[int]) -> list[Peak]:
    """From the largest, with the least smoothing that shows that one well. There is always one."""
    for smoothing in policy.SMOOTHINGS:
        derivative = Derivative.of(melt, smoothing)
        found = [each for sign in signs for each in _peaks(derivative, sign, smoothing)]
        found.sort(key=lambda each: -each.area)
        if found and found[0].clarity > policy.SMOOTH_ENOUGH:
            break
    middle = float(melt.temperature.mean())
    width = policy.LEAST_WINDOW
    return found or [Peak(middle, width, signs[0], melt.noise() / width, 0, 0, smoothing, is_at_an_end=False)]


def _peaks(derivative: Derivative, sign: int, smoothing: float) -> list[Peak]:
    """A signal that goes ever faster at its end has one there, as has one that rises fastest at first."""
    heights = sign * (derivative.slope - np.median(derivative.slope))
    last = len(heights) - 1
    rises = np.diff(heights) > 0
    levels_off = sign * derivative.slope[-1] <= 0
    has_begun = sign > 0 and derivative.slope[0] > 0  # a fall there is only a high start
    tops = np.flatnonzero(np.append(has_begun, rises) & ~np.append(rises, levels_off))
    found = []
    for top in tops[heights[tops] > 0].tolist():
        height = float(heights[top])
        sides = [heights[top::-1], heights[top:]]
        prominence = height - max(_saddle(side) for side in sides if len(side) > 1)
        width = _STEP * (sum(map(_half_width, sides)) + 1)
        clarity = min(height, prominence) / derivative.error[top]
        place = float(derivative.temperature[top])
        found.append(Peak(place, width, sign, height, prominence, clarity, smoothing, top in (0, last)))
    return found


def _saddle(side: np.ndarray) -> float:
    """The lowest point between a peak, which comes first, and anything higher."""
    return float(side[np.maximum.accumulate(side) <= side[0]].min())


def _half_width(side: np.ndarray) -> int:
    """The steps down to half of the first height, or to a valley."""
    falls = (np.diff(side) <= 0) & (side[1:] > side[0] / 2)
    return int(np.append(falls, False).argmin())


def is_real(peak: Peak, melt: Melt) -> bool:
    """Whether it stands out from the noise, also if the instrument has smoothed that."""
    return min(peak.clarity, peak.area / melt.noise(policy.MEMORY)) > policy.SECOND_PEAK


def is_plain(peak: Peak, melt: Melt) -> bool:
    """Whether the signal makes most of its whole change in this one step, and far above its noise."""
    is_a_step = not peak.is_at_an_end and peak.prominence > policy.PLAIN_PROMINENCE * peak.height
    return is_a_step and peak.area > max(np.ptp(melt.signal) / 2, policy.PLAIN * melt.noise(policy.MEMORY))


def is_second(lesser: Peak, larger: Peak) -> bool:
    """Whether it is large enough, and far enough apart, to be a transition of its own."""
    is_large = lesser.area > policy.SECOND_AREA * larger.area
    return is_large and lesser.prominence > policy.SECOND_PROMINENCE * larger.height


class Outline(NamedTuple):
    """Of a peak, with smoothing that suits its width."""

    top: float  # °C
    skew: float  # the difference between its two flanks' lengths, over their sum


def outline(melt: Melt, peak: Peak) -> Outline:
    derivative = Derivative.of(melt, max(peak.smoothing, _SMOOTHING * peak.width))
    T = derivative.temperature
    heights = peak.sign * (derivative.slope - np.median(derivative.slope))
    near = np.flatnonzero(np.abs(T - peak.place) <= max(peak.width / 2, _STEP))
    top = near[np.argmax(heights[near])]
    if top in (near[0], near[-1]):
        return Outline(round(peak.place, 2), 0.0)
    before, middle, after = heights[top - 1 : top + 2]
    place = round(float(T[top] + _STEP / 2 * (before - after) / (before - 2 * middle + after)), 2)
    is_low = heights < _FOOT * middle
    if not (is_low[:top].any() and is_low[top:].any()):
        return Outline(place, 0.0)
    rising = place - T[:top][is_low[:top]][-1]
    falling = T[top:][is_low[top:]][0] - place
    return Outline(place, float((falling - rising) / (falling + rising)))


def turn(melt: Melt, first: Peak, last: Peak) -> float:
    """By how much the slope after these transitions differs from that before, or zero if either is unseen."""
    derivative = Derivative.of(melt, policy.SMOOTHINGS[-1])
    ahead = (first.place - derivative.temperature) / first.width
    behind = (derivative.temperature - last.place) / last.width
    before, after = (derivative.slope[(each > 1) & (each < 2.5)] for each in (ahead, behind))
    return float(np.median(after) - np.median(before)) if len(before) and len(after) else 0.0
