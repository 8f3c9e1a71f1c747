"""Tables of a fixed format, as instruments write them: every cell of a wanted column is a number."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from mechfit.data.table import blocks, cells, headings
from mechfit.data.table.sheets import DELIMITERS, Row, Sheet, trimmed
from mechfit.errors import InputError, listed


@dataclass(frozen=True)
class Grid:
    """A table from its header down."""

    header: list[str]
    rows: list[Row]
    delimiter: str


def find_grid(sheet: Sheet, names: Collection[str]) -> Grid | None:
    """The table whose header has all of `names`."""
    for delimiter in DELIMITERS:
        try:
            rows = sheet.rows(delimiter, blocks.HEADER_WITHIN)
        except InputError:
            continue
        for at, (_, header) in enumerate(rows):
            if all(_places(header, name) for name in names) and blocks.divides_cleanly(rows, at, delimiter):
                return Grid(header, sheet.rows(delimiter)[at + 1 :], delimiter)
    return None


def place(header: list[str], name: str) -> int:
    places = _places(header, name)
    if len(places) > 1:
        raise InputError(f"The columns {listed(header[at] for at in places)} could each be {name}. Keep one.")
    return places[0]


def numbers(grid: Grid, places: Mapping[str, int], settings: Mapping[str, str]) -> dict[str, np.ndarray]:
    if not grid.rows:
        raise InputError("The table has a header but no data. Export the data again.")
    for line, own in grid.rows:
        if len(trimmed(own)) > len(grid.header):
            raise InputError(
                f"Line {line} has {len(trimmed(own))} cells under a header of {len(grid.header)}. If commas "
                "mark both decimals and columns, save the table with decimal points or with semicolons."
            )
    blocks.refuse_summaries(grid.rows, len(grid.header))
    lines = [line for line, _ in grid.rows]
    columns = {
        name: cells.Column(name, lines, [own[at] if at < len(own) else "" for _, own in grid.rows])
        for name, at in places.items()
    }
    return cells.numbers(columns, grid.delimiter, settings)


def _places(header: list[str], name: str) -> list[int]:
    wanted = {name: ("",)}
    starting = (at for at, text in enumerate(header) if text.lstrip("# ").lower().startswith(name.lower()))
    parsed = {at: headings.parse([header[at]], wanted) for at in starting}
    return [at for at, heading in parsed.items() if heading.name and not heading.label]
