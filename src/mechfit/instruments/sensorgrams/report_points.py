"""How files become responses at steady state: as they stand, or from the ends of sensorgrams' injections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mechfit.data.intake import refuse_idle
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.screening import Label
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.formats import Concentration, Curve, Readings, Technique
from mechfit.instruments.common import intake
from mechfit.instruments.common.wording import molar
from mechfit.instruments.sensorgrams import policy, traces
from mechfit.instruments.sensorgrams.intake import SensorgramIntake, switches_of, trace_of
from mechfit.instruments.sensorgrams.traces import SensorTrace

_OF_SENSORGRAMS = ("injection", "analyte", "cycle")
_SENSORGRAMS = SensorgramIntake()
_TAKEN = (
    f"Each response is the mean over the last {policy.REPORTED:.0%} of its injection, after any blanks and "
    "references were subtracted."
)


class _Point(NamedTuple):
    analyte: float
    response: float
    rise: float  # over the last quarter of the injection


@dataclass(frozen=True, kw_only=True, eq=False)
class _ReportPoint(Curve):
    point: _Point


class SteadyStateIntake(intake.AssayIntake):
    settings = {name: about for name, about in intake.SETTINGS.items() if name != "layout"} | {
        "injection": "for sensorgrams, the start and the end of each, if the file lacks them: 0,60s",
        **{name: _SENSORGRAMS.settings[name] for name in ("analyte", "cycle")},
    }
    files = ()

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            columns={"time": "s", **declared.columns},
            optional=["time"],
            synonyms={
                "analyte": r"ligand|dose|conc(entration)?\.?",
                "response": r"RU|Req|signal|shift|binding|rel(ative)?\.? ?resp(onse)?",
            },
            headed=["analyte"],
            blanks=Blanks.SUBTRACTED,
            techniques=[Technique.STEADY_STATE, Technique.SENSORGRAM],
        )

    def is_one_file(self, folder: Path) -> bool:
        return _SENSORGRAMS.is_one_file(folder)

    def samples(self, labels: Sequence[Label]) -> Sequence[str]:
        headings = [each.title for each in labels if each.title == "column" and each.divides]
        return _SENSORGRAMS.samples(labels) or headings

    def select(self, readings: Readings, settings: Mapping[str, str]) -> Readings:
        if readings.technique != Technique.SENSORGRAM:
            refuse_idle(settings, _OF_SENSORGRAMS, "is for sensorgrams")
            return super().select(readings, settings)
        if readings.is_one_sensor:
            raise InputError("It is one sensor of a run. Give the folder that holds them all.")
        chosen = _SENSORGRAMS.select(readings, settings)
        every = [trace_of(curve, settings) for curve in chosen.curves]
        points = []
        for ligand in dict.fromkeys(
            each.ligand for each in every if not (each.is_blank or each.is_reference)
        ):
            own = [each for each in every if each.ligand in (ligand, "") or each.is_reference]
            for trace in traces.referenced(own)[0]:
                points += [_as_a_curve(each, trace, chosen) for each in _points(trace)]
        if not points:
            raise InputError("No curve has any analyte. Check the concentrations.")
        return replace(chosen, technique=Technique.STEADY_STATE, curves=tuple(points))

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        reading = super().convert(part, settings)
        reading.fields["_unit"] = part.units["response"]
        points = [each.point for each in part.curves if isinstance(each, _ReportPoint)]
        time = reading.fields.pop("time", None)
        levels = len(np.unique(part.columns["analyte"]))
        if time is not None and len(np.unique(time)) > max(
            policy.FEWEST_READINGS, levels * policy.MOST_REPEATS
        ):
            found, _ = traces.referenced(
                traces.of_columns(part.columns, switches_of(settings), part.replicate)
            )
            points = [point for each in found for point in _points(each)]
            reading.fields["analyte"], reading.fields["response"], _ = np.transpose(points)
            reading.part = replace(part, replicate=np.zeros(1), has_gaps=False, qualifiers={})
        elif not part.readings:
            refuse_idle(settings, _OF_SENSORGRAMS, "is for sensorgrams")
        if points:
            reading.fields["_is_zeroed"] = True
            reading.fields["_rising"] = _still_rising(points)
            reading.findings.append(Finding("info", "referencing", _TAKEN))
        return reading


def _points(trace: SensorTrace) -> list[_Point]:
    """One for each injection."""
    found = []
    for analyte, (start, end) in zip(trace.analyte, np.reshape(trace.switches, (-1, 2)), strict=True):
        end -= min(policy.SETTLING, policy.SETTLING_SHARE * (end - start))
        before = (end - trace.time) / (end - start)
        last, earlier = ((before >= at) & (before <= at + policy.REPORTED) for at in (0, 0.25))
        if not last.any() or not earlier.any():
            raise InputError("A curve has no readings near the end of its injection. Check injection.")
        response = float(trace.response[last].mean())
        found.append(_Point(analyte, response, response - float(trace.response[earlier].mean())))
    return found


def _as_a_curve(point: _Point, trace: SensorTrace, readings: Readings) -> Curve:
    return _ReportPoint(
        read=readings.curves[0].read,
        value=np.array([point.response]),
        sample=trace.sample,
        ligand=trace.ligand,
        concentrations={"analyte": Concentration(point.analyte, "uM")},
        point=point,
    )


def _still_rising(points: Sequence[_Point]) -> str:
    """The concentrations whose injections ended too soon, in words."""
    least = policy.RISE_THAT_MATTERS * max(each.response for each in points)
    levels = {each.analyte for each in points if each.rise > max(least, policy.STILL_RISING * each.response)}
    return listed((molar(level, 3) for level in sorted(levels)), 6) if levels else ""
