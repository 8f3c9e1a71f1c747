"""The exports of Tecan's Magellan."""

import re
from collections.abc import Sequence

from mechfit.errors import InputError
from mechfit.formats import plates, wells
from mechfit.formats.file import Cell, File, Line, Page
from mechfit.formats.plates import Axis, Block, Entry
from mechfit.formats.readings import Readings

# A cycle's date, its time since the start and its temperature: Monday, May 6, 2024: 14:00:00 / 60 s / 25 °C
_STAMP = r"[^\n]*\d:\d\d[^/\n]*/[ (\[]*(\d+(?:[.,]\d+)? ?(?:s|sec|min|h))[ )\]]*/ *(\d+(?:[.,]\d+)?) ?\W ?C"


def read(file: File) -> Readings | None:
    if file.opens_with(_STAMP):
        blocks = [block for page in file.pages for block in _stamped(page, page.lines)]
    elif file.opens_with(r".*\bWell positions\b|Date of measurement:"):
        blocks = [block for page in file.pages for block in plates.blocks_of(page)]
    else:
        return None
    return plates.assembled("Magellan", file, blocks)


def _stamped(page: Page, lines: Sequence[Line]) -> list[Block]:
    """Each cycle has a stamp, and each well's readings follow its name, in the order of the cycles."""
    stamps: list[tuple[Cell, str]] = []
    readings: dict[str, list[Cell]] = {}
    for line in lines:
        stamp = re.match(_STAMP, " ".join(line.filled))
        if stamp:
            stamps.append((Cell(stamp[1], line.number, 0), stamp[2]))
        elif wells.named(line.filled[0]):
            _add_readings(line, readings)
    if not stamps or not readings:
        return []
    for well, own in readings.items():
        if own and len(own) != len(stamps):
            raise InputError(
                f"It dates {len(stamps)} cycles, and has {len(own)} readings of {well}. Export it again."
            )
    entries = [
        Entry(well, cell, time, temperature)
        for well, own in readings.items()
        for cell, (time, temperature) in zip(own, stamps, strict=False)
    ]
    last_line = max((entry.value.line for entry in entries), default=0)
    return [Block(page, entries, stamps[0][0].line, last_line, axis=Axis.TIME)] if entries else []


def _add_readings(line: Line, readings: dict[str, list[Cell]]) -> None:
    well = ""
    for at, text in enumerate(line.texts):
        if wells.named(text):
            well = wells.named(text)
        elif text:
            readings.setdefault(well, []).append(line.cell(at))
