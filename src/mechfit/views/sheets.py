"""A file's cells, with those that are used marked."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mechfit.data import table
from mechfit.data.layout import items
from mechfit.data.part import Part
from mechfit.data.table.addresses import address, letters
from mechfit.data.table.sheets import DELIMITERS
from mechfit.errors import InputError
from mechfit.views.records import CellView, SheetView

# No more is shown.
_MOST_ROWS = 100
_MOST_COLUMNS = 16
_LONGEST_CELL = 60


def is_excluded(cell: str, settings: Mapping[str, str]) -> bool:
    """The setting may name a cell with its sheet or without."""
    excluded = {each.upper() for each in items(settings.get("exclude", ""))}
    return cell.upper() in excluded or cell.rpartition("!")[2] in excluded


def first_sheet(path: Path, settings: Mapping[str, str], parts: Sequence[Part]) -> SheetView | None:
    """The first that the `parts` use. Without any parts, the first that the file has."""
    try:
        sheets = table.open_sheets(path, settings.get("sheet"))
        title = next(iter(parts[0].cells.values())).sheets[0] if parts else settings.get("sheet", "")
        sheet = sheets.get(title) or next(iter(sheets.values()))
        delimiter = parts[0].delimiter if parts else _likely_delimiter(sheet)
        rows = sheet.rows(delimiter, _MOST_ROWS + 1)
    except InputError:
        return None

    used: set[str] = set()
    measured: set[str] = set()
    for part in parts:
        for cells in part.cells.values():
            used.update(cells.addresses())
        measured.update(list(part.cells.values())[-1].addresses())

    def cell(line: int, column: int, content: str) -> CellView:
        own = address(title, column, line)
        if own not in measured:
            return CellView(content[:_LONGEST_CELL], "", used=own in used, excluded=False)
        return CellView(content[:_LONGEST_CELL], own, used=True, excluded=is_excluded(own, settings))

    shown = {
        line: [cell(line, column, content) for column, content in enumerate(row[:_MOST_COLUMNS])]
        for line, row in rows
        if line <= _MOST_ROWS
    }
    widest = max((len(row) for _, row in rows), default=0)
    return SheetView(
        letters=[letters(column) for column in range(min(widest, _MOST_COLUMNS))],
        rows=shown,
        is_whole=len(shown) == len(rows) and widest <= _MOST_COLUMNS,
        has_used_cells=any(each.used for row in shown.values() for each in row),
    )


def _likely_delimiter(sheet: table.Sheet) -> str:
    head = "".join(sheet.lines[:_MOST_ROWS])
    return next((each for each in DELIMITERS if each in head), ",")
