"""Numbers as a paper would print them: in a handy unit, to the digits that their uncertainty supports."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mechfit.data import units
from mechfit.results.common import Cell, Interval, Part, percent
from mechfit.results.fit import Contrast, Energy

_MOST_MODES = 3  # in one cell


@dataclass(frozen=True)
class Scale:
    """How one quantity is shown."""

    factor: float
    unit: str
    resolution: float  # in the shown unit; zero for a quantity that does not vary
    signed: bool  # the whole interval has one sign
    centre: float

    @classmethod
    def of(cls, each: Interval, energy: Energy = None, like: "Scale | None" = None) -> "Scale":
        """In the unit of `like`, if that is given."""
        lo = each.low
        median = each.median
        hi = each.high
        typical = each.limit.value if each.limit else median if lo * hi > 0 else max(abs(lo), abs(hi))
        converted, unit = units.in_energy(each.unit, energy)
        factor, unit = (1.0, unit) if converted != 1 else units.readable(typical, unit)
        factor *= converted
        factor, unit = (like.factor, like.unit) if like else (factor, unit)
        # Two figures of the interval's shorter side, so that a skewed interval keeps its near end.
        side = min(hi - median, median - lo) or hi - lo
        resolution = factor * side if side > 1e-12 * abs(median) else 0.0
        return cls(factor, units.pretty(unit), resolution, lo * hi > 0, factor * median)

    @classmethod
    def common(cls, cells: Sequence[Interval], energy: Energy) -> "Scale":
        """That which suits the middle one of a column's measured numbers."""
        measured = [each for each in cells if not each.disowned]
        shown = sorted(measured or cells, key=lambda each: abs(each.median))
        return cls.of(shown[(len(shown) - 1) // 2], energy)

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return "undefined"
        value *= self.factor
        if not self.resolution:
            return minus(f"{value:.6g}")
        # The far end of a skewed interval is known far less exactly than the near one.
        last = math.floor(math.log10(max(self.resolution, abs(value - self.centre) / 3))) - 1
        first = math.floor(math.log10(abs(value))) if value else last
        if self.signed:
            last = min(last, first - 1)  # the low end of 0.002 to 900 must not print as 0
        value = round(value, -last) + 0.0
        if value and not -5 < first < 6:
            return minus(f"{value:.{min(max(first - last, 1), 6)}e}")
        return minus(f"{value:.{max(-last, 0)}f}")

    def interval(self, lo: float, hi: float) -> str:
        return f"{self.number(lo)} to {self.number(hi)}" if self.resolution else ""

    def axis(self, label: str) -> str:
        return f"{label} ({self.unit})" if self.unit else label


def estimate(each: Interval, energy: Energy = None, like: Scale | None = None) -> tuple[str, str]:
    """The median and the interval, or in their place a bound, the separate modes or the rival answers."""
    scale = Scale.of(each, energy, like)
    if each.withheld:
        return "–", "not measured"
    if each.limit:
        bound = float(f"{scale.factor * each.limit.value:.{3 if 'mol' in scale.unit else 2}g}")
        return minus(f"{each.limit.side} {bound:g}"), "a bound only"
    if each.conflict:
        own = {name: f"{float(f'{scale.factor * value:.3g}'):g}" for name, value in each.conflict.items()}
        return "conflict", "alone: " + ", ".join(f"{minus(text)} by {name}" for name, text in own.items())
    if each.modes:
        places = [
            f"{within(each, part, scale)[0]} ({percent(part.share)})" for part in each.modes[:_MOST_MODES]
        ]
        if len(each.modes) > _MOST_MODES:
            places.append("others")
        return f"{len(each.modes)} modes", " or ".join(places)
    return scale.number(each.median), scale.interval(each.low, each.high) or "fixed"


def in_one_cell(each: Interval, like: Scale) -> str:
    median, interval = estimate(each, like=like)
    return median if each.withheld or each.limit else f"{median} ({interval})"


def within(whole: Interval, part: Part | Interval, like: Scale) -> tuple[str, str]:
    """The median and the interval within one mode."""
    return estimate(Interval(whole.unit, part.low, part.median, part.high), like=like)


def rounded(cell: Cell, energy: Energy) -> str:
    """A number that has no interval, with its unit."""
    if not math.isfinite(cell.value):
        return "undefined"
    converted, unit = units.in_energy(cell.unit, energy)
    factor, unit = units.readable(converted * cell.value, unit)
    return minus(f"{float(f'{factor * converted * cell.value:.3g}'):g} {units.pretty(unit)}".strip())


def minus(text: str) -> str:
    return text.replace("-", "−")


def with_error(value: float, error: float) -> str:
    digits = min(3, max(1 - math.floor(math.log10(error)), 0)) if error > 0 else 3
    return minus(f"{value:.{digits}f} ± {max(error, 10.0**-digits):.{digits}f}")


def chance(probability: float) -> str:
    if probability > 0.999:
        return "> 99.9%"
    if probability < 0.001:
        return "< 0.1%"
    return f"{probability:.1%}"


def direction(contrast: Contrast) -> str:
    """The chance that a contrast has the direction in which it is shown."""
    if contrast.withheld:
        return ""
    if not contrast.limit:
        return chance(max(contrast.p_greater, 1 - contrast.p_greater))
    no_change = 1 if contrast.kind == "ratio" else 0
    if contrast.limit.side == ">":
        return chance(contrast.p_greater) if contrast.limit.value > no_change else ""
    return chance(1 - contrast.p_greater) if contrast.limit.value <= no_change else ""
