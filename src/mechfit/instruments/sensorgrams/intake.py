"""How files become sensorgrams: each curve with its injections, and with its blanks and references."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mechfit import arrangement, formats
from mechfit.data import units
from mechfit.data.intake import refuse_idle
from mechfit.data.layout import items
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.screening import Label
from mechfit.data.table import amounts
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.formats import Concentration, Curve, Injection, Purpose, Readings, Technique
from mechfit.instruments.common import intake
from mechfit.instruments.common.curves import curve_of_each_row, members
from mechfit.instruments.sensorgrams import traces
from mechfit.instruments.sensorgrams.traces import SensorTrace
from mechfit.remedies import Argument, Question, Remedy

_LIST_THEM = Remedy.of("To list the concentrations in the file's order", Question("analyte", "0,5,10,20nM"))
_OF_A_SAMPLE = re.compile(
    r"(?i)(sample|analyte|compound|fragment|antibody|clone|variant|ligand|target|protein)([ _]?(name|id))?"
)
_COLUMNS = Wanted(
    columns={"time": "s", "analyte": "uM", "curve": "", "surface": "", "response": ""},
    optional=["analyte", "curve", "surface"],
)


class SensorgramIntake(intake.CurvesIntake):
    settings = {
        name: about for name, about in intake.SETTINGS.items() if name not in ("layout", "blanks")
    } | {
        "analyte": "each curve's concentration, in place of the file's: 0,5,10,20nM",
        "cycle": "the cycles of an instrument's run that are fitted: 7",
        "surface": "a file of the same cycles over a surface without ligand, which is subtracted",
        "stretch": "for a simulation, a factor on every time",
    }
    files = ("surface",)

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(
            super().wanted(declared),
            columns=_COLUMNS.columns,
            optional=_COLUMNS.optional,
            synonyms={
                "time": "t|x",
                "response": "RU|signal|shift|binding|y",
                "analyte": r"conc(entration)?\.?",
                "curve": "cycle|sensor|tip|channel",
                "surface": "reference|ref",
            },
            headed=["analyte"],
            wide=True,
            blanks=Blanks.KEPT,
            techniques=[Technique.SENSORGRAM],
        )

    def is_one_file(self, folder: Path) -> bool:
        try:
            return formats.read(folder, {}) is not None
        except InputError:  # a damaged run, which its row will name
            return True

    def samples(self, labels: Sequence[Label]) -> Sequence[str]:
        return [each.title for each in labels if each.divides and _OF_A_SAMPLE.fullmatch(each.title)]

    def select(self, readings: Readings, settings: Mapping[str, str]) -> Readings:
        """The chosen cycles, each with the times of its injections and their concentrations in uM."""
        if any(each.start is not None for curve in readings.curves for each in curve.injections):
            refuse_idle(settings, ["injection"], "is for a file that lacks those times")
        chosen = _in_cycles(super().select(readings, settings).curves, settings)
        injections = [_timed(curve, settings) for curve in chosen]
        levels = _stated_levels([len(each) for each in injections], settings) or [
            [_micromolar(each.concentration, settings) for each in own] for own in injections
        ]
        return replace(readings, curves=tuple(map(_with_levels, chosen, injections, levels)))

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        reading = super().convert(part, settings)
        if part.readings:
            everything = [trace_of(curve, settings) for curve in part.readings.curves]
            piece = part.readings.is_one_sensor
        else:
            everything = _of_a_table(part, settings)
            piece = len(everything) == 1 and not part.group
        if "surface" in settings:
            everything, reading.files = self._less_the_surface(everything, settings)
        own = everything
        if part.readings:
            taken = {*part.curves, *part.controls}
            own = [
                each for each, curve in zip(everything, part.readings.curves, strict=True) if curve in taken
            ]
        fields = part.conditions | {"_unit": part.units["response"], "_raw": own}
        return replace(
            reading, fields=fields, findings=[*reading.findings, *_on_references(own)], piece=piece
        )

    def _less_the_surface(
        self, own: list[SensorTrace], settings: Mapping[str, str]
    ) -> tuple[list[SensorTrace], list[Path]]:
        """Also the files that the surface was read from."""
        path = Path(settings["surface"])
        others = {name: each for name, each in settings.items() if name not in ("surface", "exclude", "only")}
        try:
            readings = formats.read(path, others, by_shape=False)
            if readings:
                theirs = [trace_of(curve, others) for curve in self.select(readings, others).curves]
            else:
                tables = arrangement.read(path, self, _COLUMNS, others)
                theirs = [trace for each in tables for trace in each.fields["_raw"]]
        except InputError as error:
            raise error.within(f"The surface {path}") from None
        if len(theirs) != len(own):
            raise InputError(f"It has {len(own)} curves, and its surface has {len(theirs)}.")
        less = [trace.less([other]) for trace, other in zip(own, theirs, strict=True)]
        return less, list(readings.files) if readings else [path]

    def join(self, pieces: Sequence[Reading]) -> dict[str, Any]:
        found = [trace for each in pieces for trace in each.fields["_raw"]]
        _refuse_mixed(found)
        return pieces[0].fields | {"_raw": found}


def _listed_in(setting: str, settings: Mapping[str, str]) -> list[str]:
    return settings.get(setting, "").strip("[]()").replace(",", " ").split()


def _in_cycles(curves: Sequence[Curve], settings: Mapping[str, str]) -> list[Curve]:
    given = _listed_in("cycle", settings)
    cycles = list(dict.fromkeys(str(each.cycle) for each in curves if each.cycle))
    if not cycles:
        refuse_idle(settings, ["cycle"], "is for a file that numbers its cycles")
    if not set(given) <= set(cycles):
        raise InputError(
            f"cycle must name some of the cycles {listed(cycles, 12)}.",
            Remedy.of("To choose", Question("cycle", cycles[0])),
        )
    return [each for each in curves if not given or str(each.cycle) in given]


def switches_of(settings: Mapping[str, str]) -> list[float]:
    """The start and the end of each injection, as the user gave them."""
    if "injection" not in settings:
        return []
    return units.quantities("injection", settings["injection"].strip("[]()"), "s")


def _timed(curve: Curve, settings: Mapping[str, str]) -> tuple[Injection, ...]:
    """A file that has no times has one concentration, unless the user lists one for each injection."""
    if curve.injections[0].start is not None or "analyte" not in settings:
        return curve.injections
    return curve.injections[:1] * max(len(switches_of(settings)) // 2, 1)


def _stated_levels(counts: Sequence[int], settings: Mapping[str, str]) -> list[list[float]]:
    """For curves with so many injections each. The setting takes the place of all that the files give."""
    if "analyte" not in settings:
        return []
    given = units.quantities("analyte", settings["analyte"], "uM", settings.get("molar_mass"))
    if len(given) != sum(counts) or min(given) < 0:
        raise InputError(
            f"analyte lists {len(given)} concentrations, and there are {sum(counts)} injections. Give one "
            "for each, in the order of the files and their curves, with 0 for a blank."
        )
    return [each.tolist() for each in np.split(np.array(given), np.cumsum(counts)[:-1])]


def _micromolar(stated: Concentration, settings: Mapping[str, str]) -> float:
    """The setting `unit` overrides the file's, which is often only the software's default."""
    if stated.value is None:
        raise InputError(stated.doubt, _LIST_THEM)
    value = float(stated.value)
    unit = units.plain(settings.get("unit") or stated.unit)
    mass = settings.get("molar_mass") or (f"{stated.molar_mass}kDa" if stated.molar_mass else None)
    if not value:
        return 0.0
    if not unit:
        raise InputError(
            f"A concentration is given as {value:g}, with no unit.",
            Remedy.of("To give the unit alone", Question("unit", "nM")),
            _LIST_THEM,
        )
    if units.by_mass(unit, "uM") and mass is None:
        raise InputError(
            f"The analyte is given as {value:g} {units.pretty(unit)}, with no molar mass.",
            Remedy.of("To add one", Question("molar_mass", "50kDa")),
            Remedy.of("If that unit is only the software's default", Question("unit", "nM")),
        )
    return units.quantity("analyte", f"{value!r} {unit}", "uM", mass)


def _with_levels(curve: Curve, injections: Sequence[Injection], levels: Sequence[float]) -> Curve:
    pairs = zip(injections, levels, strict=True)
    role = None if any(levels) else Purpose.BLANK
    return replace(
        curve,
        injections=tuple(replace(each, concentration=Concentration(level, "uM")) for each, level in pairs),
        concentrations={"analyte": Concentration(max(levels), "uM")},
        role=Purpose.REFERENCE if curve.role == Purpose.REFERENCE else role,
    )


def trace_of(curve: Curve, settings: Mapping[str, str]) -> SensorTrace:
    """Of a curve that `select` has given."""
    assert curve.time is not None
    measured = ~np.isnan(curve.value)
    analyte = [float(each.concentration.value or 0) for each in curve.injections]
    switches = [time for each in curve.injections for time in (each.start, each.end) if time is not None]
    if switches:
        trace = SensorTrace(curve.time[measured], curve.value[measured], analyte, switches)
    else:
        trace = traces.injected(curve.time[measured], curve.value[measured], analyte, switches_of(settings))
    ignored = items(settings.get("ignore", ""))
    return replace(
        trace,
        # Sensors that time their own injections run side by side, and each cycle has its blank. A Biacore's
        # cycles follow one another, and share the blanks of their channel.
        cycle=(curve.cycle or 0) if switches else _channel(curve),
        sample="" if "sample" in ignored else curve.sample,
        ligand="" if "ligand" in ignored else curve.ligand,
        is_reference=curve.role == Purpose.REFERENCE,
    )


def _channel(curve: Curve) -> int:
    number = curve.position.rpartition(" ")[2]
    return int(number) if number.isdecimal() else 0


def _of_a_table(part: Part, settings: Mapping[str, str]) -> list[SensorTrace]:
    refuse_idle(settings, ["cycle"], "is for an instrument's own files")
    columns = dict(part.columns)
    columns["response"] = columns["response"] - columns.get("surface", 0)
    switches = switches_of(settings)
    if "analyte" in columns:
        refuse_idle(settings, ["analyte"], "is for a file that lacks the concentrations")
        return traces.of_columns(columns, switches, part.replicate)
    curve = curve_of_each_row(columns["time"], part.replicate, columns.get("curve"))
    rows = [own[np.argsort(columns["time"][own])] for own in members(curve)]
    levels = _stated_levels([max(len(switches) // 2, 1)] * len(rows), settings) or [
        [_micromolar(_in_the_heading(part.titles[own[0]]), settings)] for own in rows
    ]
    return [
        traces.injected(columns["time"][own], columns["response"][own], analyte, switches)
        for own, analyte in zip(rows, levels, strict=True)
    ]


def _in_the_heading(heading: str) -> Concentration:
    amount = amounts.stated(heading)
    if amount is None:
        return Concentration(None, doubt=f"The heading {heading!r} gives no concentration.")
    return Concentration(amount.value, amount.unit)


def _on_references(found: Sequence[SensorTrace]) -> list[Finding]:
    if not any(each.is_reference for each in found):
        return []
    message = (
        "A sensor without ligand is a reference, and is not fitted. References are subtracted if every "
        "curve has one that met the same analyte in the same cycle."
    )
    return [Finding("info", "input", message)]


def _refuse_mixed(found: Sequence[SensorTrace]) -> None:
    """Among several sensors' files. Wells may be named after their concentrations, each with its own."""
    bound = [each for each in found if not (each.is_blank or each.is_reference)]
    samples = dict.fromkeys(each.sample for each in bound)
    ligands = dict.fromkeys(each.ligand for each in bound)
    levels = {max(each.analyte) for each in bound}
    named_once = len({(each.sample, max(each.analyte)) for each in bound}) == len(levels) == len(samples)
    mixed = {"sample": samples} if len(samples) > 1 and not named_once else {}
    mixed |= {"ligand": ligands} if len(ligands) > 1 else {}
    if mixed:
        held = " and ".join(f"the {kind}s {listed(names)}" for kind, names in mixed.items())
        raise InputError(
            f"These files hold {held}.",
            Remedy.of("To give each its own parameters", Argument("by", ",".join(mixed))),
        )
