"""A file's lines or a worksheet's cells, as rows of text."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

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
    lines: list[str]  # of a text file
    cells: list[list[str]] | None = None  # of a worksheet
    renamed: Callable[[list[Row]], list[Row]] = list
    first_line: int = 1
    hidden_lines: frozenset[int] = frozenset()
    hidden_columns: frozenset[int] = frozenset()  # counted from zero
    merged: tuple[tuple[range, range], ...] = ()  # the lines and the columns of each merged cell

    def rows(self, delimiter: str, most: int | None = None) -> list[Row]:
        """The rows that are not blank."""
        return self.renamed(self.unchanged_rows(delimiter, most))

    def unchanged_rows(self, delimiter: str, most: int | None = None) -> list[Row]:
        lines = self.lines[:most]
        if self.cells is not None:
            cells = iter(self.cells[:most])
        elif delimiter == " ":
            cells = ([*_WORD.findall(line)] for line in lines)
        elif any('"' in line for line in lines):
            return [(number, cells) for number, cells in _quoted(lines, delimiter) if any(cells)]
        else:
            cells = ([*map(str.strip, line.split(delimiter))] for line in lines)
        return [(number, each) for number, each in enumerate(cells, start=self.first_line) if any(each)]

    def visible(self) -> "Sheet":
        """With its hidden cells emptied."""
        cells = [
            [] if line in self.hidden_lines else self._visible(row)
            for line, row in enumerate(self.cells or [], start=1)
        ]
        return Sheet([], cells, self.renamed)

    def _visible(self, row: list[str]) -> list[str]:
        return ["" if at in self.hidden_columns else text for at, text in enumerate(row)]

    def unmerged(self) -> "Sheet":
        """With the text of each merged cell in all the cells that it covers."""
        if self.cells is None:
            return self
        cells = [list(row) for row in self.cells]
        for lines, columns in self.merged:
            for line, column in itertools.product(lines, columns):
                cells[line - 1][column] = cells[lines[0] - 1][columns[0]]
        return replace(self, cells=cells)

    def spans(self, line: int) -> list[tuple[int, int]]:
        """Where each cell of a line that is divided by spaces begins and ends."""
        return [match.span() for match in _WORD.finditer(self.lines[line - 1])]


def _quoted(lines: list[str], delimiter: str) -> Iterator[Row]:
    """A quotation mark that stands alone is a ditto mark, and opens no quotation."""
    at = 0
    while at < len(lines):
        cells = [each.strip() for each in lines[at].split(delimiter)]
        taken = 1
        has_dittos = '"' in cells
        if any('"' in cell and cell != '"' and (not has_dittos or cell.count('"') % 2) for cell in cells):
            cells, taken = _quoted_row(lines, at, delimiter)
        elif has_dittos:
            cells = [cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell for cell in cells]
        yield at + 1, cells
        at += taken


def _quoted_row(lines: list[str], at: int, delimiter: str) -> tuple[list[str], int]:
    """Its cells, and the number of lines that they take."""
    unclosed = InputError(
        f"Line {at + 1} opens a quotation mark that it does not close, which would swallow the rows below. "
        "Remove that mark."
    )
    following = (lines[each] + "\n" for each in range(at, len(lines)))
    reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True)
    try:
        cells = [" ".join(each.split()) for each in next(reader)]
    except csv.Error:
        raise unclosed from None
    further = lines[at + 1 : at + reader.line_num]
    data = re.compile(rf"(^|[{delimiter}]) *[-+]?\d[\d.eE+-]* *[{delimiter}]")
    if further and (any(map(data.search, further[:-1])) or data.match(further[-1])):
        raise unclosed
    return cells, reader.line_num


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
