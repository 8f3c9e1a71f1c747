"""A file's lines or a worksheet's cells, as rows of text."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mechfit.errors import InputError

LARGEST_FILE = 50_000_000  # bytes; for a workbook, unpacked
MOST_ROWS = 1_000_000
MOST_CELLS = 25_000_000  # as many as the largest text file can hold
DELIMITERS = ("\t", ";", ",", "|", " ")
DITTO = frozenset(['"', "''", "〃", "”", "“"])

_WORD = re.compile(r"(?:[<>≤≥]=? ?)?\S+(?: [(\[][^()\[\]]*[)\]])?")  # with its unit, as in Time (s)

type Row = tuple[int, list[str]]  # the line's number, and its cells


class Stored(str):
    """A number that a workbook holds as one, so that its point can only mark decimals."""

    __slots__ = ()


class Flattened(str):
    """Text whose formatting is lost, so that a raised footnote mark looks like any other digit."""

    __slots__ = ()


@dataclass(frozen=True)
class Sheet:
    lines: list[str]
    cells: list[list[str]] | None = None
    renamed: Callable[[list[Row]], list[Row]] = list

    def rows(self, delimiter: str, most: int | None = None) -> list[Row]:
        """The rows that are not blank."""
        return self.renamed(self._rows(delimiter, most))

    def _rows(self, delimiter: str, most: int | None) -> list[Row]:
        lines = self.lines[:most]
        if self.cells is not None:
            cells = iter(self.cells[:most])
        elif delimiter == " ":
            cells = ([*_WORD.findall(line)] for line in lines)
        elif any('"' in line for line in lines):
            return [(number, cells) for number, cells in _quoted(lines, delimiter) if any(cells)]
        else:
            cells = ([*map(str.strip, line.split(delimiter))] for line in lines)
        return [(number, each) for number, each in enumerate(cells, start=1) if any(each)]

    def spans(self, line: int) -> list[tuple[int, int]]:
        """Where each cell of a line that is divided by spaces begins and ends."""
        return [match.span() for match in _WORD.finditer(self.lines[line - 1])]


def _quoted(lines: list[str], delimiter: str) -> Iterator[Row]:
    """A quotation mark that stands alone is a ditto mark, and opens no quotation."""
    at, row = 0, re.compile(rf"(^|[{delimiter}]) *[-+]?\d[\d.eE+-]* *[{delimiter}]")
    while at < len(lines):
        cells, taken = [each.strip() for each in lines[at].split(delimiter)], 1
        if any('"' in cell and cell != '"' and ('"' not in cells or cell.count('"') % 2) for cell in cells):
            reader = csv.reader(
                (lines[each] + "\n" for each in range(at, len(lines))),
                delimiter=delimiter,
                skipinitialspace=True,
            )
            try:
                cells, taken = [" ".join(each.split()) for each in next(reader)], reader.line_num
            except csv.Error:
                taken = 0
            if (
                not taken
                or any(row.search(line) for line in lines[at + 1 : at + taken - 1])
                or (taken > 1 and row.match(lines[at + taken - 1]))
            ):
                raise InputError(
                    f"Line {at + 1} opens a quotation mark that it does not close, which would swallow the "
                    "rows below. Remove that mark."
                )
        elif '"' in cells:
            cells = [cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells]
        yield at + 1, cells
        at += taken


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(
            f"It holds over {LARGEST_FILE // 10**6} MB, the limit. Keep only the data to be fitted."
        )


def check_extent(rows: int, cells: int = 0) -> None:
    for count, most, kind in [(rows, MOST_ROWS, "rows"), (cells, MOST_CELLS, "cells")]:
        if count > most:
            raise InputError(f"It has over {most:,} {kind}, the limit. Keep only the data to be fitted.")
