"""A table that says what each well of a plate holds."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mechfit.data import table, units
from mechfit.data.reading import Reading
from mechfit.errors import InputError, listed, unknown
from mechfit.findings import Finding
from mechfit.instruments.common import curves
from mechfit.instruments.enzymes.plates import WELL, Plate

_HELD = re.compile(r"(?i)\[?(substrate|inhibitor|enzyme|product)\]?[ _]*[(\[]?([^()\[\]]*)[)\]]?")
_REMARKS = re.compile(r"(?i)(note|comment|remark)s?")


class Well(NamedTuple):
    held: dict[str, float]  # in uM
    group: str


def read(path: Path, settings: Mapping[str, str], by: str = "") -> dict[str, Well]:
    """A row may name a block of wells, such as A1:C1. `by` is the column that names their groups."""
    try:
        return _wells(table.open_sheet(path, {}), settings, by)
    except InputError as error:
        raise InputError(f"The layout {path}: {error}") from None


def applied(plate: Plate, settings: Mapping[str, str]) -> list[Reading]:
    """The curves of each group of wells."""
    if "layout" not in settings:
        raise InputError(
            "It is a plate, so say what each well holds with --set layout=FILE. That is a table with the "
            "columns well and substrate (uM), and perhaps inhibitor (uM) and enzyme (nM)."
        )
    wells = read(Path(settings["layout"]), settings, settings.get(table.BY, ""))
    if absent := [well for well in wells if well not in plate.well]:
        raise InputError(
            f"The layout names {listed(absent)}, which the plate has no readings for. Correct it."
        )
    if "substrate" not in (names := next(iter(wells.values())).held) or "product" in names:
        raise InputError("The layout needs a column substrate (uM), and can have no product at the start.")
    said, found = [], []
    if idle := [well for well in dict.fromkeys(plate.well.tolist()) if well not in wells]:
        said.append(f"The wells {listed(idle, 12)} are not in the layout, and were not used.")
    if lost := len(wells) * len(np.unique(plate.time)) - np.isin(plate.well, list(wells)).sum():
        said.append(f"{lost} readings are missing or beyond the detector's range, and were left out.")
    for group in dict.fromkeys(each.group for each in wells.values()):
        own = [well for well, each in wells.items() if each.group == group]
        rows = np.concatenate([np.flatnonzero(plate.well == well) for well in own])
        fields = {name: np.array([wells[well].held[name] for well in plate.well[rows]]) for name in names}
        fields |= {
            "time": plate.time[rows],
            "signal": plate.signal[rows],
            "curve": curves.codes(plate.well[rows]) + 1,
        }
        note = Finding(
            "info", "input", " ".join([f"The curves are the wells {listed(own, 6)}, in order.", *said])
        )
        found.append(Reading(fields, [note], name=group, group=group))
    return found


def _wells(sheet: table.Sheet, settings: Mapping[str, str], by: str) -> dict[str, Well]:
    if not (grid := table.find_grid(sheet, ["well"]) or table.find_grid(sheet, ["wells"])):
        raise InputError("It needs a column called well, beside one such as substrate (uM).")
    header = [units.plain(each) for each in grid.header]
    wells = next(at for at, text in enumerate(header) if text.lower().startswith("well"))
    held = {at: match for at, text in enumerate(header) if (match := _HELD.fullmatch(text))}
    others = {t.lower(): at for at, t in enumerate(header) if t and at not in (wells, *held)}
    if by and by.lower() not in others:
        raise unknown("column for --by", by, others)
    rows = [(line, cells + [""] * len(header)) for line, cells in grid.rows]
    ignored = [each.strip().lower() for each in f"{settings.get('ignore', '')},{by}".split(",")]
    for name, at in others.items():
        if len({cells[at] for _, cells in rows}) > 1 and name not in ignored and not _REMARKS.fullmatch(name):
            raise InputError(
                f'Its column {header[at]} tells wells apart. Compare them with --by "{header[at]}", or pool '
                f'them with --set "ignore={header[at]}".'
            )
    amounts = table.numbers(grid, {match[1].lower(): at for at, match in held.items()}, settings)
    if len(amounts) < len(held):
        raise InputError("Two of its columns give the same substance. Keep one.")
    for match in held.values():
        unit = match[2].strip() or settings.get("unit", "")
        if not unit:
            raise InputError(f"The column {match[1]} has no unit. Write it like {match[1]} (uM).")
        amounts[match[1].lower()] *= units.quantity(match[1], f"1 {unit}", "uM", settings.get("molar_mass"))
    found: dict[str, Well] = {}
    for row, (_, cells) in enumerate(rows):
        for well in _block(cells[wells]):
            if well in found:
                raise InputError(f"The well {well} is named twice. Keep one.")
            found[well] = Well(
                {n: each[row] for n, each in amounts.items()}, cells[others[by.lower()]] if by else ""
            )
            if by and not found[well].group:
                raise InputError(f"The well {well} has no {by}, so it is in no group. Fill it in.")
    return found


def _block(text: str) -> list[str]:
    ends = [WELL.fullmatch(each.strip()) for each in re.split("[:–-]", text)]
    if len(ends) > 2 or not (corners := [(ord(e[1].upper()), int(e[2])) for e in ends if e]) or not all(ends):
        raise InputError(f"{text!r} is no well. Write one like A1, or a block like A1:C1.")
    rows, columns = (range(min(each), max(each) + 1) for each in zip(*corners, strict=True))
    return [f"{chr(row)}{column}" for row in rows for column in columns]
