"""From a well's readings to the few dozen points that are fitted."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from mechfit.errors import InputError
from mechfit.instruments.shift import policy

_NEIGHBOURS = 7  # differences, whose median is the slope that a jump is judged against
_FOR_THE_NOISE = 31  # readings, which give it to a quarter, and of which a transition holds under half
_SD = 1.48  # of normal noise, over the median of its size
_CLOSE = 0.5  # of the mean gap between readings
_DENSER = 4.0  # how much closer the points lie across a transition than elsewhere


class Melt(NamedTuple):
    """In the order of its temperatures, which are in °C."""

    temperature: np.ndarray
    signal: np.ndarray

    def taken(self, kept: np.ndarray) -> "Melt":
        return Melt(self.temperature[kept], self.signal[kept])

    def averaged(self, bins: np.ndarray) -> tuple["Melt", np.ndarray]:
        """Also returns the number of readings in each mean."""
        _, place, count = np.unique(bins, return_inverse=True, return_counts=True)
        return Melt(*(np.bincount(place, each) / count for each in self)), count

    def coarse(self) -> "Melt":
        return self.averaged(np.floor((self.temperature - self.temperature[0]) / policy.FINEST + 0.5))[0]

    def distinct(self) -> "Melt":
        """With readings averaged that are far closer than the rest, as the two passes of a scanner are."""
        gaps = np.diff(self.temperature, prepend=self.temperature[0])
        return self.averaged(np.cumsum(gaps > _CLOSE * gaps.mean()))[0]

    def _misses(self, lag: int) -> np.ndarray:
        """Of the line through the readings so many places to either side (Gasser et al., 1986)."""
        T, y = self
        before = slice(None, -2 * lag)
        middle = slice(lag, -lag)
        after = slice(2 * lag, None)
        share = (T[after] - T[middle]) / (T[after] - T[before])
        misses = y[middle] - share * y[before] - (1 - share) * y[after]
        misses /= np.sqrt(2 * (1 - share + share**2))
        return np.abs(misses - np.median(misses))

    def noise(self, apart: float = 0.0) -> float:
        """That of most readings, as it shows between neighbours, or between some so many degrees `apart`."""
        lag = np.clip(round(apart / np.diff(self.temperature).mean()), 1, len(self.signal) // 4)
        misses = self._misses(int(lag))
        # Coarsely rounded readings mostly miss by nothing, and so do simulated ones without noise.
        return float(max(_SD * np.median(misses), misses.mean() / 4, 1e-5 * np.ptp(self.signal))) or 1e-9

    def noises(self) -> np.ndarray:
        """That of each reading. It grows with a dye's signal, and when aggregates scatter the light."""
        nearby = median_filter(self._misses(1), _FOR_THE_NOISE, mode="mirror")
        return np.maximum(_SD * np.pad(nearby, 1, "edge"), self.noise())


class Faults(NamedTuple):
    """The temperatures at which the readings were mended."""

    clipped: np.ndarray
    spikes: np.ndarray
    jumps: np.ndarray


def mended(melt: Melt) -> tuple[Melt, Faults]:
    """Without what the detector cut off, and without the spikes and jumps that bubbles make."""
    is_clipped = _clipped(melt)
    if (~is_clipped).sum() < policy.FEWEST_READINGS:
        raise InputError(
            "The detector is saturated for nearly all of the melt. Lower the gain, or use less dye."
        )
    clipped = melt.temperature[is_clipped]
    melt = melt.taken(~is_clipped)
    is_spike = _spikes(melt)
    spikes = melt.temperature[is_spike]
    melt = melt.taken(~is_spike)
    jumps = _jumps(melt)
    level = melt._replace(signal=melt.signal - np.cumsum(jumps))
    return level, Faults(clipped, spikes, melt.temperature[jumps != 0])


def _clipped(melt: Melt) -> np.ndarray:
    """Coarsely rounded readings may also have a flat top, but come up to that gently."""
    at_top = melt.signal == melt.signal.max()
    places = np.flatnonzero(at_top)
    if np.sum(np.diff(places) == 1) < policy.CLIPPED - 1 or at_top.all():
        return np.zeros_like(at_top)
    beside = melt.signal[max(places[0] - 2, 0) : places[-1] + 3]
    gaps = np.diff(np.unique(melt.signal))
    is_rounded = np.allclose(gaps / gaps.min(), np.round(gaps / gaps.min()), atol=0.01)
    return at_top & (not is_rounded or np.ptp(beside) > policy.JUMP * gaps.min())


class _Rises(NamedTuple):
    """From each reading to the next."""

    excess: np.ndarray  # over the usual one around it
    is_wild: np.ndarray
    is_abrupt: np.ndarray  # it is wild, and those beside it are not

    @classmethod
    def of(cls, melt: Melt, neighbours: int) -> "_Rises":
        gaps = np.diff(melt.temperature)
        rises = np.diff(melt.signal)
        excess = rises - gaps * median_filter(rises / gaps, neighbours, mode="mirror")
        sizes = np.abs(excess)
        noise = 2**0.5 * melt.noises()[1:]
        is_wild = sizes > np.maximum(policy.JUMP * noise, policy.LEAST_JUMP * np.ptp(melt.signal))
        padded = np.pad(sizes, 1)
        is_alone = np.maximum(padded[:-2], padded[2:]) < policy.ABRUPT * sizes + policy.CHANCE * noise
        return cls(excess, is_wild, is_wild & is_alone & (gaps <= policy.COARSEST_FOR_A_JUMP))


def _spikes(melt: Melt) -> np.ndarray:
    """The signal goes there, and is back within a few readings. At either end it need only lie apart."""
    rises = _Rises.of(melt, _NEIGHBOURS - 2)
    found = np.zeros(len(melt.signal), bool)
    found[[0, -1]] = rises.is_abrupt[[0, -1]]
    wild = np.flatnonzero(rises.is_wild).tolist()
    for there, back in itertools.pairwise(wild):
        is_undone = rises.excess[there] * rises.excess[back] < 0
        if is_undone and back - there <= policy.LONGEST_SPIKE and not found[there]:
            found[there + 1 : back + 1] = True
    return found


def _jumps(melt: Melt) -> np.ndarray:
    """The size of the jump up to each reading, or zero."""
    rises = _Rises.of(melt, _NEIGHBOURS)
    return np.append(0, rises.excess * rises.is_abrupt)


def thinned(melt: Melt, around: Sequence[tuple[float, float]]) -> tuple[Melt, np.ndarray]:
    """The means that are fitted, with their noise. They lie closest `around` some places and widths."""
    T = melt.temperature
    if len(T) <= policy.POINTS:
        return melt, melt.noises()
    nearness = sum(np.exp(-(((T - place) / width) ** 2) / 2) for place, width in around)
    shares = (1 + _DENSER * nearness) * np.gradient(T)
    # No reading can fill more than one bin, so what the others are worth is found by iteration.
    for _ in range(10):
        shares = np.minimum(shares * policy.POINTS / shares.sum(), 1)
    means, count = melt.averaged(np.floor(np.cumsum(shares) - shares / 2))
    return means, np.interp(means.temperature, T, melt.noises()) / np.sqrt(count)
