"""The fitted curve, read backwards: from a signal to a concentration, at each of the posterior's draws."""

import functools
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.instruments.standard_curves import policy

_ONE_SD = (0.1587, 0.8413)


class Range(NamedTuple):
    """The limits of quantification in a well, and the relative standard errors between and at them."""

    low: float
    high: float
    best: float
    worst: float


@dataclass(frozen=True)
class Inverse:
    """A falling curve is turned over by its `sign`. The arrays' axes run over the draws and the grid."""

    logs: np.ndarray  # of the grid's concentrations
    sign: float
    signal: np.ndarray  # which never falls, for a hook is cut off at its peak
    noise: np.ndarray

    @classmethod
    def of(cls, fit: ExperimentFit[object]) -> Self:
        curve = fit.exposure("curve")
        middle = np.median(curve, axis=0)
        sign = 1.0 if np.sum(middle[: policy.GRID * 3 // 4] - middle[0]) >= 0 else -1.0
        rising = np.maximum.accumulate(sign * curve, axis=1)
        return cls(np.log(fit.exposure("grid")[0]), sign, rising, fit.exposure("noise"))

    def __len__(self) -> int:
        return len(self.signal)

    def _above(self, signal: np.ndarray | float) -> np.ndarray:
        """At each draw, the first place of the grid at which the curve has passed this signal."""
        passed = np.count_nonzero(self.signal < np.reshape(self.sign * signal, (-1, 1)), axis=1)
        return passed.clip(1, len(self.logs) - 1)

    def log_concentration(self, signal: np.ndarray) -> np.ndarray:
        """A signal that the curve does not reach gives the end of the grid."""
        draws = np.arange(len(self))
        above = self._above(signal)
        start = self.signal[draws, above - 1]
        rise = self.signal[draws, above] - start
        with np.errstate(over="ignore"):
            share = ((self.sign * signal - start) / np.maximum(rise, 1e-300)).clip(0, 1)
        return self.logs[above - 1] + share * (self.logs[1] - self.logs[0])

    def noise_at(self, signal: float) -> np.ndarray:
        """Of one reading. Beyond a plateau it is that of the plateau."""
        draws = np.arange(len(self))
        above = self._above(signal)
        start = self.signal[draws, above - 1]
        with np.errstate(over="ignore"):
            share = (self.sign * signal - start) / np.maximum(self.signal[draws, above] - start, 1e-300)
        before = self.noise[draws, above - 1]
        return before + share.clip(0, 1) * (self.noise[draws, above] - before)

    def height(self, signal: float) -> float:
        """Above the least signal of the curve."""
        return abs(signal - float(np.min(self.sign * self.signal[0, [0, -1]])))

    def leverage(self, log: float) -> float:
        """The relative change of a concentration for each relative change of its signal."""
        signal, slope = (np.interp(log, self.logs, each) for each in (self._middle, self._slope))
        return float(signal / slope)

    @functools.cached_property
    def _middle(self) -> np.ndarray:
        return np.median(self.signal, axis=0)

    @functools.cached_property
    def _slope(self) -> np.ndarray:
        return np.gradient(self._middle, self.logs)

    def precision(self, replicates: float, factor: np.ndarray) -> np.ndarray:
        """The relative standard error of a concentration along the grid, with the noise times `factor`."""
        low, high = np.quantile(self.signal, _ONE_SD, axis=0)
        noise = np.median(self.noise * factor[:, None], axis=0) / np.sqrt(replicates)
        with np.errstate(divide="ignore"):
            return np.hypot((high - low) / 2, noise) / self._slope

    def quantifiable(self, precision: np.ndarray, lowest: float, highest: float) -> Range | None:
        """The stretch within the standards that is precise enough. None if they show no usable response."""
        logs = np.linspace(np.log(lowest), np.log(highest), 8 * policy.GRID)
        errors = np.interp(logs, self.logs, np.minimum(precision, 1e6))
        best = int(np.argmin(errors))
        if not errors[best] < policy.HOPELESS:
            return None
        worst = max(policy.PRECISION, min(policy.NEAR_THE_BEST * errors[best], policy.HOPELESS))
        poor = np.flatnonzero(errors > worst)
        first = poor[poor < best].max(initial=-1) + 1
        last = poor[poor > best].min(initial=len(logs)) - 1
        return Range(float(np.exp(logs[first])), float(np.exp(logs[last])), float(errors[best]), worst)
