"""Which of a plate's controls set 0 and 100%, and a sample's responses on that scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mechfit.arrangement import roles
from mechfit.data.part import Whole
from mechfit.instruments.dose_response import levels, policy
from mechfit.instruments.dose_response.levels import Level, Pattern

_MOST = 0.9  # of the samples' wells; the rest may have failed


class Control(NamedTuple):
    """The wells of one kind."""

    name: str
    role: str
    wells: np.ndarray
    level: Level


class Scaled(NamedTuple):
    """Some readings in per cent, with what the controls leave uncertain."""

    response: np.ndarray
    gain: np.ndarray  # per cent for each unit of the signal
    errors: np.ndarray  # the standard errors of 0% and of 100%
    gradient: np.ndarray  # the shapes of the patterns that may be left
    edge: np.ndarray


@dataclass(frozen=True, eq=False)
class Controls:
    """Those of one plate. `far` is a full effect or else the blank, and without it a signal of zero is 0%."""

    every: Sequence[Control]
    read: Sequence[str]  # the plate's wells
    untreated: Control | None = None
    far: Control | None = None
    reach: float = 0.0  # how far the samples' signals go from the untreated wells'
    idle: Control | None = None  # one that should show a full effect, and reads like the untreated wells

    @property
    def window(self) -> float:
        """From the far control to the untreated one."""
        assert self.untreated
        return self.untreated.level.mean - (self.far.level.mean if self.far else 0)

    @property
    def has_a_full_effect(self) -> bool:
        return self.far is not None and self.far.role != roles.BLANK

    @property
    def set_a_scale(self) -> bool:
        """A blank does not, if the untreated wells hardly stand above it, as in an assay for agonists."""
        if self.untreated is None:
            return False
        if self.has_a_full_effect:
            return True
        least = max(policy.NOISES * self.untreated.level.noise, self.reach / policy.OFF_THE_SCALE)
        return abs(self.window) > least

    @property
    def from_zero(self) -> bool:
        """A full effect that raises the signal is 100%. Otherwise the untreated wells are."""
        return self.has_a_full_effect and self.window < 0

    @property
    def blank(self) -> Control | None:
        return next((each for each in self.every if each.role == roles.BLANK), None)

    @property
    def brightest(self) -> Control:
        """That in which a pattern shows best."""
        return max(filter(None, [self.untreated, self.far]), key=lambda each: abs(each.level.mean))

    def z_prime(self, *, corrected: bool = False) -> float:
        """Of Zhang et al. (1999). It is NaN unless two controls have enough wells."""
        if not (self.untreated and self.far) or not self.window:
            return np.nan
        both = self.untreated.level, self.far.level
        if any(each.count < policy.FEWEST_CONTROLS for each in both):
            return np.nan
        scatter = sum(each.noise if corrected else np.nan_to_num(each.scatter) for each in both)
        return float(1 - 3 * scatter / abs(self.window))

    def scaled(self, signal: np.ndarray, wells: Sequence[str]) -> Scaled:
        where = levels.places(wells, self.read)
        ends = (self.untreated, self.far) if self.from_zero else (self.far, self.untreated)
        zero, hundred = (each.level.at(where) if each else np.zeros(len(signal)) for each in ends)
        gain = 100 / (hundred - zero)
        errors = np.array([each.level.error(where, self.window) if each else 0.0 for each in ends])
        errors = np.maximum(100 * errors / abs(self.window), policy.LEAST_CONTROL_ERROR)
        left = (where - where.mean(axis=0)) * self.brightest.level.unresolved
        slopes = left[:, [Pattern.DOWN, Pattern.ACROSS]]
        gradient = slopes @ np.linalg.svd(slopes, full_matrices=False).Vh[0]
        return Scaled(gain * (signal - zero), gain, errors, gradient, left[:, Pattern.RIM])


def of(whole: Whole, rows: np.ndarray, samples: np.ndarray, read: Sequence[str]) -> Controls:
    """From the `rows` of one plate's controls. The rows of its `samples` help to tell which is which."""
    signal = whole.columns["response"]
    dose = whole.columns["dose"]

    def control(name: str, role: str, own: np.ndarray) -> Control:
        named = whole.wells[own]
        return Control(name, role, named, levels.level(signal[own], levels.places(named.tolist(), read)))

    rows = rows[np.isfinite(signal[rows])]
    samples = samples[np.isfinite(signal[samples] + dose[samples])]
    kinds: dict[tuple[str, str], list[int]] = {}
    for row in rows.tolist():
        role = whole.roles[row]
        if role in (roles.VEHICLE, roles.BLANK, roles.CONTROL):
            kinds.setdefault((whole.role_names[row].lower() or role, role), []).append(row)
    every = [control(name, role, np.array(own)) for (name, role), own in kinds.items()]
    if not every or not len(samples):
        return Controls(every, read)
    usual = float(
        np.median(signal[samples[dose[samples] <= np.quantile(dose[samples], policy.LOWEST_DOSES)]])
    )
    untreated = _untreated(every, usual)
    if untreated is None and np.any(dose[samples] == 0):
        untreated = control("zero-dose", roles.VEHICLE, samples[dose[samples] == 0])
        every.append(untreated)
    if untreated is None:
        return Controls(every, read)
    reach = float(np.quantile(np.abs(signal[samples] - untreated.level.mean), _MOST))
    return _with_the_far_end(Controls(every, read, untreated, reach=reach))


def _untreated(every: Sequence[Control], usual: float) -> Control | None:
    """Labs differ in which control they call positive, so it is the one that the lowest doses resemble."""
    vehicles = [each for each in every if each.role == roles.VEHICLE]
    others = [each for each in every if each.role == roles.CONTROL]
    nearest = min(vehicles or others, key=lambda each: abs(each.level.mean - usual), default=None)
    if nearest is None or vehicles or len(others) > 1:
        return nearest
    return nearest if _are_alike(nearest.level.mean, usual) else None


def _are_alike(first: float, second: float) -> bool:
    return abs(first - second) < policy.ALIKE * max(abs(first), abs(second))


def _with_the_far_end(known: Controls) -> Controls:
    untreated = known.untreated
    assert untreated is not None
    level = untreated.level.mean

    def may_be_full(each: Control) -> bool:
        is_neutral = roles.may_be_neutral(each.name) and _are_alike(each.level.mean, level)
        return each.role == roles.CONTROL and each is not untreated and not is_neutral

    full = max(filter(may_be_full, known.every), key=lambda each: abs(each.level.mean - level), default=None)
    if full is not None:
        error = np.hypot(*(each.level.noise / np.sqrt(each.level.count) for each in (untreated, full)))
        if abs(full.level.mean - level) > policy.CLEAR_WINDOW * error:
            return replace(known, far=full)
    return replace(known, far=known.blank, idle=full)
