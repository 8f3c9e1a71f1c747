"""The EnzymeML spreadsheet: for each experiment a row of times, and then a row for each species."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mechfit.data import units
from mechfit.errors import InputError
from mechfit.formats.file import File, Line, Page
from mechfit.formats.numbers import Numbers
from mechfit.formats.readings import Concentration, Curve, Read, Readings, Technique

# The columns of the sheet Data. A name is followed by its concentration at the start, and that by its unit.
_ID = 0
_TYPE = 1
_REACTION = 2
_PROTEIN = 3
_SPECIES = 6
_FIRST_READING = 9

_PARTS = {"educts": "substrate", "products": "product", "modifiers": "inhibitor"}
_HALF = 50  # per cent

type Parts = Mapping[str, str]  # what each species is to a reaction, by its name in small letters


def read(file: File) -> Readings | None:
    sheets = file.worksheets
    if not {"Data", "Reactions"} <= sheets.keys() or not file.opens_with(r"Experiment ID\W+Type"):
        return None
    page = sheets["Data"]
    reactions = _reactions(sheets["Reactions"].lines)
    curves = []
    for clock, *species in _experiments(page.lines):
        parts = reactions.get(clock.text(_REACTION)) or next(iter(reactions.values()), {})
        curves += _curves(page, clock, species, parts)
    notes = []
    if any(curve.read.title.startswith("Conversion") for curve in curves):
        notes.append("Each conversion was taken as a share of its own curve's substrate at the start.")
    return Readings(
        format="EnzymeML", technique=Technique.REACTION, curves=_curve_of_each_row(curves), notes=tuple(notes)
    )


def _reactions(lines: Sequence[Line]) -> dict[str, Parts]:
    """By their names."""
    header, *rows = list(
        itertools.dropwhile(lambda line: "educts" not in map(str.lower, line.texts), lines)
    ) or [Line(0, [])]
    found: dict[str, Parts] = {}
    for row in rows:
        cells = dict(zip(map(str.lower, header.texts), row.texts, strict=False))
        parts = {
            name.strip().lower(): part
            for heading, part in _PARTS.items()
            for name in (cells.get(heading, ""), *re.split(r", |;", cells.get(heading, "")))
            if name.strip()
        }
        if parts:
            found[cells.get("name", "")] = parts
    return found


def _experiments(lines: Sequence[Line]) -> list[list[Line]]:
    """Each has its row of times first. Its id may be any text."""
    found: list[list[Line]] = []
    latest: dict[str, list[Line]] = {}
    header = next((at for at, line in enumerate(lines) if line.text(_ID).lower() == "experiment id"), 0)
    for line in lines[header + 1 :]:
        if line.text(_TYPE).startswith("Time"):
            found.append([line])
            latest[line.text(_ID)] = latest[""] = found[-1]
        elif line.text(_TYPE) and line.text(_SPECIES):
            if line.text(_ID) not in latest:
                raise InputError(
                    f"Line {line.number} of the sheet Data has no row of times with its id above it."
                )
            latest[line.text(_ID)].append(line)
        elif any(line.texts[_FIRST_READING:]):
            raise InputError(
                f"Line {line.number} of the sheet Data has readings with no type or species. Add them."
            )
    return found


def _curves(page: Page, clock: Line, species: Sequence[Line], parts: Parts) -> list[Curve]:
    numbers = Numbers(
        page, [line.cell(at) for line in (clock, *species) for at in range(_FIRST_READING, len(line.texts))]
    )
    held, names = _at_the_start(species, parts, numbers)
    found = []
    for line in species:
        places = [at for at in range(_FIRST_READING, len(line.texts)) if line.texts[at]]
        if not places:
            continue
        value, marks = numbers.readings([line.cell(at) for at in places])
        followed = parts.get(line.text(_SPECIES).lower(), line.text(_SPECIES))
        unit = ""
        if line.text(_TYPE) == "Concentration":
            value *= _micromolar(line.text(_SPECIES + 2))
            unit = "uM"
        elif line.text(_TYPE).startswith("Conversion"):
            value = _from_conversion(value, followed, held, line)
            unit = "uM"
        found.append(
            Curve(
                read=Read(title=f"{line.text(_TYPE)} of the {followed}", unit=unit, also=(followed,)),
                value=value,
                marks=marks,
                time=numbers.seconds([clock.cell(at) for at in places], clock.text(_TYPE)),
                sample=line.text(_PROTEIN),
                ligand=names.get("inhibitor", ""),
                species=followed,
                concentrations=held,
                labels={"experiment": str(clock.text(_ID)), "reaction": str(clock.text(_REACTION))},
            )
        )
    return found


def _at_the_start(
    species: Sequence[Line], parts: Parts, numbers: Numbers
) -> tuple[dict[str, Concentration], dict[str, str]]:
    """What is there, by its part in the reaction, and its name. A second of one part goes by its name."""
    held: dict[str, Concentration] = {}
    names: dict[str, str] = {}
    for line in species:
        for column, part in ((_PROTEIN, "enzyme"), (_SPECIES, parts.get(line.text(_SPECIES).lower(), ""))):
            if not line.text(column + 1):
                continue
            name = line.text(column)
            amount = numbers.exactly([line.cell(column + 1)], f"the concentration of {name}").item()
            if not amount:
                continue
            key = part if part and names.setdefault(part, name) == name else name
            stated = Concentration(amount * _micromolar(line.text(column + 2)), "uM")
            if held.setdefault(key, stated) != stated:
                raise InputError(
                    f"Line {line.number} gives {name} a second concentration at the start. Keep one."
                )
    return held, names


def _micromolar(unit: str) -> float:
    return units.quantity("A concentration", "1 " + re.sub(r"mole? ?/ ?[lL]", "M", unit), "uM")


def _from_conversion(
    percent: np.ndarray, followed: str, held: Mapping[str, Concentration], line: Line
) -> np.ndarray:
    """The concentration of what is followed. A substrate's row may give what is left, or what has gone."""
    start = held["substrate"].value if "substrate" in held else None
    if start is None:
        raise InputError(
            f"Line {line.number} gives a conversion, and its experiment has no substrate. Add it."
        )
    first = percent[~np.isnan(percent)][:1]
    if followed == "substrate" and np.all(first < _HALF):
        return start * (1 - percent / 100)
    return start * percent / 100


def _curve_of_each_row(curves: list[Curve]) -> tuple[Curve, ...]:
    """Every curve states each substance of the file. One inhibitor is a series, and no mark of a sample."""
    substances = dict.fromkeys(name for curve in curves for name in curve.concentrations)
    absent = {name: Concentration(0.0, "uM") for name in substances}
    inhibitors = {curve.ligand for curve in curves if curve.ligand}
    only = inhibitors.pop() if len(inhibitors) == 1 else ""
    return tuple(
        replace(curve, concentrations=absent | dict(curve.concentrations), ligand=curve.ligand or only)
        for curve in curves
    )
