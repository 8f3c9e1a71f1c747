"""The record of one well's melt, and its baseline."""

import copy
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import column, condition, internal
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common import assay, curves
from mechfit.instruments.shift import derivative, policy, readings
from mechfit.instruments.shift.derivative import Peak
from mechfit.instruments.shift.family import ShiftFamily
from mechfit.instruments.shift.readings import Faults, Melt
from mechfit.language.baselines import FreeBaseline
from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.remedies import Remedy, Setting

Probe = Annotated[
    Literal["dye", "intrinsic", "unstated"], "a dye's signal rises with unfolding; a protein's own may fall"
]
Transitions = Annotated[Literal["auto", "1", "2"], "auto fits a second if the derivative has a second peak"]

_IDLE = 1e6  # times the span; a row that only pads has this noise, and so says nothing


class Transition(NamedTuple):
    """What the derivative shows of one, before any fit."""

    since: Number  # °C; its midpoint is sought from here
    until: Number
    steepest: Number
    height: Number  # negative if the signal falls
    fading: Number  # the share of that which is lost for each degree afterwards, against the baseline before
    skew: Number  # of its peak, beyond what noise and fading give
    is_plain: Number  # it is most of the curve, and no fit is needed to see it

    def lead(self, width: Array, displacement: Array) -> Array:
        """How far the signal's midpoint lies below Tm, for a transition whose `width` is RT²/ΔH.

        A signal that fades from the start leads by twice the fading times that squared. If it fades only
        later, it leads by less. A skewed transition is not of two states, and its Tm may lie to either side.
        """
        by_fading = 2 * self.fading * width
        doubt = jnp.sqrt((policy.ONSET * by_fading) ** 2 + (policy.LOPSIDED * self.skew) ** 2 + 1e-12)
        return width * (by_fading + doubt * displacement)


class Prepared(NamedTuple):
    """What was done to the readings, for the checks and figures."""

    read: Melt  # as it was in the file
    mended: Melt
    faults: Faults
    further: np.ndarray  # the temperatures of the derivative's peaks that are not fitted


class WellMelt(assay.Assay, family=ShiftFamily()):
    """The signal of one well or capillary against the temperature."""

    temperature: Number = column("degC")
    signal: Number = column()
    since: Number = condition("degC", default=None, about="the lowest temperature that is fitted")
    until: Number = condition("degC", default=None, about="the highest temperature that is fitted")
    probe: Probe = "unstated"
    transitions: Transitions = "auto"
    _noise: Number = internal("numbers")  # in one reading
    _sd: Number = internal("numbers")  # of each row, which may be a mean of several
    _span: Number = internal("numbers")  # of the signal
    _start: Number = internal("numbers")  # its first value
    _bends: Number = internal("numbers")  # by row, how freely the baseline does
    _found: Number = internal("numbers")  # a `Transition` in each row, from the lowest
    _unit: str = internal("attachment", "")
    _plate_span: float | None = internal("attachment")  # that of its plate's brighter wells
    _is_blank: bool = internal("attachment", False)  # its layout says that it has no protein
    _prepared: Prepared | None = internal("attachment")

    _takes_padding = True

    def __post_init__(self) -> None:
        super().__post_init__()
        lowest, highest = policy.LIQUID
        if self.temperature.min() < lowest or self.temperature.max() > highest:
            raise InputError(
                f"The temperatures run from {self.temperature.min():g} to {self.temperature.max():g} °C, "
                "where no solution is liquid.",
                Remedy.of("If they are in kelvin", Setting("unit", "K")),
            )

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        given = super().build(fields)
        if given._sd is not None:
            return given
        read = given._in_order()
        chosen = read.taken(read.temperature.clip(given.since, given.until) == read.temperature)
        if len(chosen.signal) < policy.FEWEST_READINGS or np.ptp(chosen.temperature) < policy.LEAST_RANGE:
            raise InputError(
                f"A melt needs at least {policy.FEWEST_READINGS} temperatures over "
                f"{policy.LEAST_RANGE:g} °C. Check the file, since and until."
            )
        mended, faults = readings.mended(chosen)
        melt = mended.coarse()
        probe = "intrinsic" if given.probe == "unstated" and _is_no_dyes(melt.signal) else given.probe
        peaks, further = _peaks(melt, probe, given.transitions)
        points, sd = readings.thinned(melt, [(each.place, each.width) for each in peaks])
        span = max(np.ptp(melt.signal), melt.noise())
        brightness = 0.5 if probe == "intrinsic" else (points.signal - melt.signal.min()) / span
        prepared = {
            **points._asdict(),
            "probe": probe,
            "_sd": sd,
            "_noise": melt.noise(),
            "_span": span,
            "_start": points.signal[0],
            "_bends": np.interp(brightness, [0, 1], [policy.DIMMEST_BEND, 1]) * np.ones(len(sd)),
            "_found": _transitions(melt, peaks, probe),
            "_prepared": Prepared(read, melt, faults, np.array([each.place for each in further])),
        }
        return super().build({**fields, **prepared})

    def _in_order(self) -> Melt:
        if curves.curve_of_each_row(self.temperature).any():
            raise InputError(
                "It holds several melts. Each well has its own Tm, so give each a column of its own, or "
                "name the wells in a column called well."
            )
        return Melt(self.temperature, self.signal).averaged(self.temperature)[0].distinct()

    def padded(self) -> Self:
        """Without what the model does not use, so that all of a plate's wells share their compiled code."""
        plain = copy.copy(self)
        plain._set(since=None, until=None, transitions="auto")
        plain._set(probe="dye" if self.has_dye else "intrinsic")
        return plain

    def _lengthened(self, longest: int) -> Self:
        longer = self._repeating_last_row(policy.POINTS)
        more = (0, policy.POINTS - len(self._sd))
        sd = np.pad(self._sd, more, constant_values=_IDLE * self._span)
        longer._set(_sd=sd, _bends=np.pad(self._bends, more))
        return longer

    @property
    def has_dye(self) -> bool:
        return self.probe != "intrinsic"

    @property
    def span(self) -> Number:
        """The range of the signal."""
        return self._span

    @property
    def found(self) -> list[Transition]:
        """The one or two transitions that are to be fitted, from the lowest."""
        return [Transition(*each) for each in self._found]

    def observe(self, m: Recorder, change: Array, unfolded: Sequence[Array]) -> None:
        """Fit the signal as this `change` from its first value, on a baseline that may bend.

        `unfolded` is the share of each transition that is `found`. Across those the baseline may also take
        another slope, and make up for a shape that is not quite that of two states.
        """
        bend = m.nuisance(
            "bend",
            LogNormal(policy.BEND * self._span, policy.BEND_DOUBT),
            about="how fast the baseline's slope changes",
            role=Role.VARIATION,
        )
        ripple = m.nuisance(
            "ripple",
            LogNormal(self._noise, 1),
            about="noise that neighbouring readings share",
            role=Role.WANDER,
        )
        T = self.temperature
        is_first = np.arange(len(T)) == 0
        steps = is_first * self._span**2
        turns = is_first * (policy.FIRST_SLOPE * self._span) ** 2
        turns += (bend * self._bends) ** 2 * jnp.diff(T, prepend=T[:1])
        for transition, share in zip(self.found, unfolded, strict=True):
            progress = jnp.diff(share, prepend=share[:1])
            steps += (policy.SHAPE_ERROR * transition.height) ** 2 * progress
            turn = (policy.TURN * transition.fading) ** 2 + policy.LEAST_TURN**2
            turns += turn * transition.height**2 * progress
        m.expose("first", jnp.stack([each[0] for each in unfolded]))
        m.expose("last", jnp.stack([each[-1] for each in unfolded]))
        noise = FreeBaseline(self._start + change, T, steps, turns, self._sd, ripple, policy.MEMORY)
        m.observe("signal", noise, self.signal, x=T, x_label="temperature (°C)")


def _is_no_dyes(signal: np.ndarray) -> bool:
    """It has the values of a ratio of wavelengths."""
    least, most = policy.RATIOS
    is_steady = signal.max() < policy.MOST_RATIO_CHANGE * signal.min()
    return bool(least < signal.min() and signal.max() < most and is_steady)


def _peaks(melt: Melt, probe: str, transitions: str) -> tuple[list[Peak], list[Peak]]:
    """Those that are fitted, from the lowest, and any others that would count as transitions."""
    signs = derivative.EITHER if probe == "intrinsic" else derivative.RISING
    largest, *others = derivative.peaks(melt, signs)
    real = [each for each in others if derivative.is_real(each, melt)]
    seconds = [each for each in real if derivative.is_second(each, largest)]
    if transitions == "1" or (transitions == "auto" and not seconds):
        return [largest], seconds
    if real:
        return sorted([largest, (seconds or real)[0]]), seconds[1:]
    # Two that overlap so far make one broad peak.
    half = largest._replace(width=largest.width / 2)
    return [half._replace(place=half.place + side * half.width / 2) for side in (-1, 1)], []


def _transitions(melt: Melt, peaks: Sequence[Peak], probe: str) -> list[Transition]:
    """Two share out the range between them, so that neither can take the other's place."""
    found = []
    whole_turn = derivative.turn(melt, peaks[0], peaks[-1])
    for peak in peaks:
        reach = max(1.2 * peak.width, policy.LEAST_WINDOW)
        if peak.is_at_an_end:
            reach = max(reach, policy.BEYOND_THE_END)
        top, skew = derivative.outline(melt, peak)
        height = peak.sign * peak.area
        fading = np.clip(-whole_turn / len(peaks) / height, -policy.MOST_FADING, policy.MOST_FADING)
        skew = max(abs(skew + policy.SKEW_BY_FADING * fading * peak.width) - policy.USUAL_SKEW, 0)
        if len(peaks) > 1:  # each has the other in one of its flanks
            skew = 0
        if probe != "intrinsic":  # a dye's slope has itself faded by the time that it can be measured
            fading *= 1 + max(fading * peak.width, 0)
        is_plain = derivative.is_plain(peak, melt)
        found.append(Transition(peak.place - reach, peak.place + reach, top, height, fading, skew, is_plain))
    if len(found) == 1:
        return found
    first, second = found
    between = (peaks[0].place + peaks[1].place) / 2
    return [
        first._replace(until=min(first.until, between)),
        second._replace(since=max(second.since, between)),
    ]
