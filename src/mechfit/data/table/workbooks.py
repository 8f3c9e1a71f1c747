"""Worksheets as text that means what the cells show."""

import contextlib
import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from mechfit.data import units
from mechfit.data.table.sheets import Flattened, Sheet, Stored, check_extent
from mechfit.errors import InputError

_RAISE = str.maketrans("+−0123456789-", units.RAISED + "⁻")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# A time of over 24 hours that is formatted as a time of day comes back as a date early in 1900.
_DAY_ZERO = datetime.datetime(1899, 12, 31)
_LONGEST_DURATION = datetime.datetime(1900, 2, 28)


def xlsx(path: Path) -> dict[str, Sheet]:
    """By openpyxl, which alone shows raised text, hidden rows and formulas that were never calculated."""
    import openpyxl

    with _readable(), path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        values, formulas = (
            openpyxl.load_workbook(stream, data_only=calculated, rich_text=True, keep_links=False)
            for calculated in (True, False)
        )
        sheets = {}
        for sheet, typed in zip(values.worksheets, formulas.worksheets, strict=True):
            check_extent(sheet.max_row, sheet.max_row * sheet.max_column)
            rows = zip(sheet.iter_rows(), typed.iter_rows(values_only=True), strict=True)
            sheets[sheet.title] = _sheet(sheet, [list(map(_shown, row, entered)) for row, entered in rows])
    return sheets


def _sheet(sheet: Any, cells: list[list[str]]) -> Sheet:
    lines = [range(line, line + 1) for line, row in sheet.row_dimensions.items() if row.hidden]
    columns = [range(each.min - 1, each.max) for each in sheet.column_dimensions.values() if each.hidden]
    merged = tuple(
        (range(each.min_row, each.max_row + 1), range(each.min_col - 1, each.max_col))
        for each in sheet.merged_cells.ranges
    )
    return replace(_with_hidden(cells, lines, columns), merged=merged)


def _with_hidden(cells: list[list[str]], lines: list[range], columns: list[range]) -> Sheet:
    """Only rows and columns that hold something count as hidden."""
    hidden_lines = {
        line for span in lines for line in span[: len(cells)] if any(map(any, cells[line - 1 : line]))
    }
    width = max(map(len, cells), default=0)
    hidden_columns = {
        at for span in columns for at in span[:width] if at < width and any(row[at] for row in cells)
    }
    return Sheet([], cells, hidden_lines=frozenset(hidden_lines), hidden_columns=frozenset(hidden_columns))


def ods(path: Path) -> dict[str, Sheet]:
    cells = other(path)
    with _readable(), zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
        tables = ElementTree.fromstring(content).iter(f"{_ODS}table") if b"visibility" in content else ()
        hidden = {
            table.get(f"{_ODS}name"): (_hidden_in_ods(table, "row", 1), _hidden_in_ods(table, "column", 0))
            for table in tables
        }
    return {name: _with_hidden(rows, *hidden.get(name, ([], []))) for name, rows in cells.items()}


def _hidden_in_ods(table: Element, kind: str, start: int) -> list[range]:
    """Of its rows or its columns, counted from `start`."""
    found = []
    for each in table.iter(f"{_ODS}table-{kind}"):
        end = start + int(each.get(f"{_ODS}number-{kind}s-repeated", 1))
        if each.get(f"{_ODS}visibility", "visible") != "visible":
            found.append(range(start, end))
        start = end
    return found


def other(path: Path, only: re.Pattern | None = None) -> dict[str, list[list[str]]]:
    """xls, xlsb and ods."""
    from python_calamine import CalamineWorkbook

    with _readable(), path.open("rb") as stream:
        book = CalamineWorkbook.from_filelike(stream)
        sheets = {}
        for name in (each for each in book.sheet_names if not only or only.fullmatch(each.strip())):
            sheet = book.get_sheet_by_name(name)
            rows, columns = sheet.end or (0, 0)
            check_extent(rows, rows * columns)
            sheets[name] = [
                [Flattened(cell.strip()) if isinstance(cell, str) else _written(cell) for cell in row]
                for row in sheet.to_python(skip_empty_area=False)
            ]
    return sheets


@contextlib.contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zip, XML and the readers each have errors of their own
        raise InputError(f"This is not a readable workbook ({error}). Save it again, or as CSV.") from None


def _shown(cell: Any, entered: Any) -> str:
    value = cell.value
    if value is None:  # a formula whose value is the empty text is stored as text
        return "" if entered is None or cell.data_type in ("s", "str") else "=" + str(entered).lstrip("=")
    if isinstance(value, list):
        return "".join(map(_run, value)).strip()
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, int | float) and "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return Stored(f"{100 * value:.15g}%")
    # A number that is struck through is left out, like one that is starred.
    return Stored(_written(value) + "*") if cell.font.strike else _written(value)


def _run(part: Any) -> str:
    if isinstance(part, str) or part.font.vertAlign != "superscript":
        return str(part)
    return re.sub(f"[^{units.RAISED} ]+", "†", part.text.translate(_RAISE))


def _written(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value < _LONGEST_DURATION:
        value -= _DAY_ZERO
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        sign = "-" if value.total_seconds() < 0 else ""
        return Stored(f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Stored(repr(value).removesuffix(".0"))
    return str(value)
