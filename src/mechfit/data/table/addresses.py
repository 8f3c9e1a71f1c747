"""Cells by the names that a spreadsheet gives them, such as B7, or Tuesday!B7 among several sheets."""

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from mechfit.data.table.cells import STRUCK
from mechfit.errors import InputError

if TYPE_CHECKING:
    from mechfit.data.table.series import Series


def letters(at: int) -> str:
    """Of the column in that place, counted from zero."""
    return (letters(at // 26 - 1) if at >= 26 else "") + chr(ord("A") + at % 26)


def address(sheet: str, column: int, line: int) -> str:
    return f"{sheet}!" * bool(sheet) + f"{letters(column)}{line}"


def exclude(series: Sequence["Series"], named: Collection[str]) -> None:
    """Mark those cells as if the file had struck them through."""
    sheets = list(dict.fromkeys(each.labels["sheet"] for each in series))
    for text in named:
        sheet, _, cell = text.rpartition("!")
        if not sheet and len(sheets) > 1:
            raise InputError(f"exclude={text} could be on any sheet. Write it like {sheets[0]}!{text}.")
        match, found = re.fullmatch(r"([A-Z]+)(\d{1,9})", cell.upper()), False
        for each in (each for each in series if sheet in ("", each.labels["sheet"])):
            for column in each.columns.values():
                if match and letters(column.at) == match[1] and int(match[2]) in column.lines:
                    column.cells, found = [*column.cells], True
                    column.cells[column.lines.index(int(match[2]))] = STRUCK
        if not found:
            raise InputError(
                f"exclude={text} names no cell that is fitted. Write its column and line, as in B7."
            )
