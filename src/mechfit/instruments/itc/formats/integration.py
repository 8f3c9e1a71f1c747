"""From power over time to each shot's heat and its error."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mechfit.data.reading import Reading
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.instruments.itc.formats import baseline, clipping

MOST_SHOTS = 500
_LEAD = 3.0  # s; some instruments mark a shot a little late
_LONGEST = 0.8  # of an interval; the rest is kept for the baseline
_LEAST_SAMPLES = 10
_FEWEST_SHOTS = 3
_SD_PER_MAD = 1.48  # of normal noise
_TAIL_DOUBT = 0.25  # the error given to an extrapolated area, since real tails are not one exponential


@dataclass(frozen=True)
class Thermogram:
    """In s and ucal/s. Heats that other software integrated come with no baseline or windows."""

    time: np.ndarray
    power: np.ndarray
    baseline: np.ndarray | None = None
    windows: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    spikes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # indices of samples

    def __neg__(self) -> "Thermogram":
        return replace(self, power=-self.power, baseline=None if self.baseline is None else -self.baseline)


def reading(
    time: np.ndarray, power: np.ndarray, starts: np.ndarray, volumes: np.ndarray, by_hand: Mapping[int, float]
) -> Reading:
    """`starts` are the shots' times, and `by_hand` holds the length of any window, by its shot's number."""
    found = []
    back = np.flatnonzero(np.diff(time) <= 0)
    if len(back):
        raise InputError(
            f"Time does not advance after {time[back[0]]:g} s, so rows were moved or two runs were joined. "
            "Give each run as the instrument wrote it."
        )
    if not _FEWEST_SHOTS <= len(starts) <= MOST_SHOTS:
        raise InputError(
            f"It has {len(starts)} shots, and mechfit integrates from {_FEWEST_SHOTS} to {MOST_SHOTS}."
        )
    ends = np.append(starts[1:], time[-1])
    whole = len(time)
    if ends[-1] - starts[-1] < 0.6 * (ends[-2] - starts[-2]):
        note = f"The trace ends {ends[-1] - starts[-1]:.0f} s into shot {len(starts)}, which was dropped."
        found.append(Finding("warn", "aborted", note))
        whole = int(np.searchsorted(time, ends[-2]))
        starts = starts[:-1]
        ends = ends[:-1]
        volumes = volumes[:-1]
    spacing = float(np.median(ends - starts))
    kept = slice(int(np.searchsorted(time, starts[0] - spacing)), whole)
    shots = _Shots(time[kept], power[kept], starts, ends)
    lengths, unreturned = shots.windows(by_hand)
    tails, beyond, doubt = shots.tails(lengths, unreturned)
    window = shots.owners(lengths)
    under = baseline.estimate(shots.time, shots.power - tails, window, spacing)
    areas = (shots.power - tails - under.power) * np.gradient(shots.time)
    heat = np.bincount(window + 1, areas)[1:] + beyond
    if len(shots.spikes) or len(under.disturbed):
        minutes = dict.fromkeys(
            f"{t / 60:.1f}" for t in np.sort([*shots.time[shots.spikes], *under.disturbed])
        )
        note = f"Spikes or bumps in the power were ignored at {listed(minutes, 6)} min."
        found.append(Finding("info", "spikes", note))
    slow = np.flatnonzero(np.abs(beyond) > np.maximum(0.01 * np.abs(heat), under.errors))
    if len(slow):
        peaks = "The peaks of shots" if len(slow) > 1 else "The peak of shot"
        note = (
            f"{peaks} {listed(slow + 1, 6)} had not "
            "returned to the baseline in time. The rest was extrapolated, and the errors include that. "
            "Next time leave longer between shots."
        )
        found.append(Finding("warn", "slow_peaks", note))
    if by_hand:
        each = listed((f"shot {shot} over {length:g} s" for shot, length in sorted(by_hand.items())), 20)
        found.append(Finding("info", "windows", f"Some windows were set by hand: {each}."))
    level = np.full(len(time), np.nan)
    level[kept] = under.power
    trace = Thermogram(
        time, power, level, np.column_stack([starts, starts + lengths]), shots.spikes + kept.start
    )
    fields = {"volume": volumes, "heat": heat, "heat_error": np.hypot(under.errors, doubt)}
    cut = clipping.clipped(shots.power, under.power, shots.own, shots.noise)
    if cut.any():
        found.append(_clipped(cut))
        fields["unmeasured"] = cut
    return Reading(fields | {"thermogram": trace, "is_integrated_here": True}, found)


def _clipped(cut: np.ndarray) -> Finding:
    """A peak without its top has lost an unknown part of its heat."""
    advice = "Repeat the run with a higher reference power, or with smaller shots."
    if np.sum(~cut) < _FEWEST_SHOTS:
        raise InputError(f"Nearly every peak is cut off at the end of the calorimeter's range. {advice}")
    which = "shots" if cut.sum() > 1 else "shot"
    note = (
        f"The power reached the end of the calorimeter's range in {which} "
        f"{listed(np.flatnonzero(cut) + 1, 20)}. Such a heat is too small, and is not fitted. {advice}"
    )
    return Finding("warn", "clipped_peaks", note)


class _Shots:
    """A trace without its spikes, cut into the intervals between shots."""

    def __init__(self, time: np.ndarray, power: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
        self.time = time
        self.starts = starts
        self.spans = ends - starts
        self.shot = np.searchsorted(starts - _LEAD, time, side="right") - 1
        self.since = time - starts[np.maximum(self.shot, 0)]
        self.own = [np.flatnonzero(self.shot == at) for at in range(len(starts))]
        if self.shot[0] >= 0 or min(map(len, self.own)) < _LEAST_SAMPLES:
            raise InputError(
                f"The trace needs some baseline before the first shot, and {_LEAST_SAMPLES} samples after "
                "each, to be integrated. Give the heats from the instrument's software instead."
            )
        self.late = [np.flatnonzero(self.shot < 0), *(own[int(_LONGEST * len(own)) :] for own in self.own)]
        self.power, self.spikes = self._without_spikes(power)
        steps = np.concatenate([np.diff(self.power[late]) for late in self.late])
        self.noise = _SD_PER_MAD * float(np.median(np.abs(steps))) / np.sqrt(2)  # of one sample

    def _without_spikes(self, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A spike is one or two samples far outside the range of those on both sides. A peak's top is not."""
        around = sliding_window_view(np.pad(power, 3, mode="reflect"), 7)[:, [0, 1, 5, 6]]
        excess = np.abs(power - np.median(around, axis=1))
        noise = _SD_PER_MAD * np.median(excess[np.concatenate(self.late)])
        top = (self.shot >= 0) & (self.since < max(30, 4 * np.median(np.diff(self.time))))
        spike = (excess > 7 * noise + 2 * np.ptp(around, axis=1)) & ~top
        return np.interp(self.time, self.time[~spike], power[~spike]), np.flatnonzero(spike)

    def above_rough_baseline(self, power: np.ndarray) -> np.ndarray:
        at, level = ([np.median(each[late]) for late in self.late] for each in (self.time, power))
        return power - np.interp(self.time, at, level)

    def windows(self, by_hand: Mapping[int, float]) -> tuple[np.ndarray, np.ndarray]:
        """Each window's length, and whether its peak outlasts the longest allowed.

        A small peak sinks into the noise before it is over, so none is shorter than the typical large one.
        """
        width = max(int(np.median([len(own) for own in self.own])) // 30, 1)
        excess = np.abs(_moving_mean(self.above_rough_baseline(self.power), width))
        noise = _SD_PER_MAD * np.median(excess[np.concatenate(self.late)])
        tops = [own[np.argmax(excess[own[: len(own) // 2]])] for own in self.own]
        heights = excess[tops]
        smooth = _moving_mean(excess, 2 * width + 1)

        def lasting(level: float) -> np.ndarray:
            calm = (
                own[(own >= top) & (smooth[own] < level)] for own, top in zip(self.own, tops, strict=True)
            )
            return self.since[
                [each[0] if len(each) else own[-1] for each, own in zip(calm, self.own, strict=True)]
            ]

        # One window is lengthened only on firm evidence, or it would follow the baseline's wander.
        typical = np.median(lasting(3 * noise)[heights >= np.median(heights)])
        lasts = lasting(6 * noise)
        wanted = 1.3 * np.maximum(lasts, max(typical, 0.2 * np.median(self.spans)))
        longest = _LONGEST * self.spans
        lengths = np.minimum(wanted, longest)
        unreturned = (wanted > longest) & (heights > 20 * noise)
        for number, length in by_hand.items():
            if not 1 <= number <= len(lengths):
                raise InputError(f"windows must name shots from 1 to {len(lengths)}, not {number}.")
            most = self.since[self.own[number - 1][-3]]
            if not 0 < length <= most:
                raise InputError(
                    f"The window of shot {number} must be above 0 and at most {most:g} s, to leave some "
                    "baseline."
                )
            lengths[number - 1] = length
            unreturned[number - 1] = False
        return lengths, unreturned

    def owners(self, lengths: np.ndarray) -> np.ndarray:
        return np.where(self.since <= lengths[self.shot], self.shot, -1)

    def tails(self, lengths: np.ndarray, unreturned: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The power that peaks still give after their windows; and each shot's area of that, with its error.

        The second half of each such interval is fitted with a constant and an exponential of one shared rate.
        """
        tails = np.zeros(len(self.time))
        areas = np.zeros(len(lengths))
        errors = np.zeros(len(lengths))
        slow = np.flatnonzero(unreturned)
        halves = [self.own[at][len(self.own[at]) * 2 // 5 :] for at in slow]
        candidates = np.median(self.spans) * np.geomspace(0.05, 0.6, 30)
        for _ in range(4 if len(slow) else 0):
            excess = tails + self.above_rough_baseline(self.power - tails)
            fits = np.array(
                [
                    [
                        _decay(self.since[own] - lengths[at], excess[own], tau)
                        for at, own in zip(slow, halves, strict=True)
                    ]
                    for tau in candidates
                ]
            )
            best = np.argmin(fits[:, :, 2].sum(axis=1))
            tau = candidates[best]
            fitted, doubt, left = fits[best].T
            sizes = np.array([excess[own].sum() for own in self.own])
            # A tail has its peak's sign and a clean shape. Anything else is the baseline's own wander.
            clean = left < 0.2 * np.array([len(own) * excess[own].var() for own in halves])
            heights = np.zeros(len(lengths))
            heights[slow] = fitted * (clean & (sizes[slow] * fitted > 0) & (best < len(candidates) - 1))
            # If most large peaks have tails, so do the small ones, in whose noise they are hidden.
            large = np.abs(sizes) >= np.median(np.abs(sizes))
            hidden = (heights == 0) & (lengths == _LONGEST * self.spans)
            heights[hidden] = np.median(heights[large] / sizes[large]) * sizes[hidden]
            after = self.time - (self.starts + lengths)[:, None]
            tails = heights @ np.where(after > 0, np.exp(-np.maximum(after, 0) / tau), 0)
            areas = heights * tau
            errors = _TAIL_DOUBT * np.abs(heights) * tau
            errors[slow] = np.hypot(errors[slow], doubt * tau)
        return tails, areas, errors


def _moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, (width // 2, (width - 1) // 2), "symmetric"), width).mean(
        axis=1
    )


def _decay(time: np.ndarray, power: np.ndarray, tau: float) -> tuple[float, float, float]:
    """The height at time zero, its error, and the sum of squares that is left."""
    power = power - power.mean()
    shape = np.exp(-time / tau)
    shape -= shape.mean()
    height = shape @ power / (shape @ shape)
    left = np.sum((power - height * shape) ** 2)
    return height, np.sqrt(left / len(time) / (shape @ shape)), left
