"""Cells by the names that a spreadsheet gives them, such as B7, or Tuesday!B7 among several sheets."""

import re


def letters(at: int) -> str:
    """Of the column in that place, counted from zero."""
    first = letters(at // 26 - 1) if at >= 26 else ""
    return first + chr(ord("A") + at % 26)


def address(sheet: str, column: int, line: int) -> str:
    cell = f"{letters(column)}{line}"
    return f"{sheet}!{cell}" if sheet else cell


def located(cell: str) -> tuple[int, int] | None:
    """The column, counted from zero, and the line of something like B7."""
    match = re.fullmatch(r"([A-Z]{1,3})(\d{1,9})", cell.upper())
    if not match:
        return None
    column = 0
    for letter in match[1]:
        column = 26 * column + ord(letter) - ord("A") + 1
    return column - 1, int(match[2])
