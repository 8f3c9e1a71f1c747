"""One column of a table: its heading, its cells, and how it compares with its neighbours."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mechfit.data import units
from mechfit.data.table import addresses, blocks, cells
from mechfit.data.table.headings import Heading
from mechfit.remedies import Remedy, Setting

# Columns that have no name of their own count as replicates if they differ by less than _ALIKE of their sum
# and rise and fall together, or else by less than _SAME. A column of standard deviations differs by 0.8.
_ALIKE = 0.45
_SAME = 0.1
_ROUNDING = 0.1  # of the replicates' scatter. A column that is closer than this to their mean is that mean.
_SAMPLED = 2000  # cells that are looked at to judge a column


@dataclass
class HeadedColumn(cells.Column):
    heading: Heading
    at: int
    unnamed: bool = False  # its heading is that of the column to its left
    statistics: dict[str, "HeadedColumn"] = field(default_factory=dict)
    runs_across: bool = False  # in the file it is a row, and its `lines` count the file's columns
    written_title: str = ""  # of a fitted column, before a synonym was replaced
    sheet: str = ""  # of a fitted column, if several are read
    excluded: Sequence[str] = ()  # the cells that a setting has left out

    def cell(self, row: int) -> tuple[int, int]:
        """The file's column, counted from zero, and its line."""
        return (self.lines[row] - 1, self.at + 1) if self.runs_across else (self.at, self.lines[row])

    def row_of(self, column: int, line: int) -> int | None:
        at, own = (line - 1, column + 1) if self.runs_across else (column, line)
        return self.lines.index(own) if at == self.at and own in self.lines else None

    def address(self, row: int) -> str:
        return addresses.address(self.sheet, *self.cell(row))

    def place(self, row: int) -> str:
        return f"The cell {self.address(row)}" if self.runs_across else super().place(row)

    def remedies(self, row: int) -> list[Remedy]:
        if not self.written_title:
            return []
        named = ",".join([*self.excluded, self.address(row)])
        return [Remedy.of("To leave that cell out", Setting("exclude", named))]

    @property
    def rough(self) -> np.ndarray:
        return blocks.rough(self.cells[:: math.ceil(len(self.cells) / _SAMPLED)])

    @property
    def numeric(self) -> bool:
        return are_numeric(self.cells)

    def resembles(self, other: "HeadedColumn") -> bool:
        a, b = _whole_rows([self, other])
        if not len(a):
            return False
        apart = np.abs(a - b).sum() / (np.abs(a).sum() + np.abs(b).sum() + 1e-300)
        together = len(a) > 2 and np.ptp(a) * np.ptp(b) > 0 and np.corrcoef(a, b)[0, 1] > 0.5
        return bool(apart < (_ALIKE if together else _SAME))

    def averages(self, others: Sequence["HeadedColumn"]) -> bool:
        own, *rest = _whole_rows([self, *others])
        scatter = np.std(rest, axis=0).sum()
        return bool(len(own) > 3 and np.abs(own - np.mean(rest, axis=0)).sum() < _ROUNDING * scatter)

    @property
    def names(self) -> set[str]:
        """By which a setting may call it."""
        return names_of(self.title) | names_of(self.written_title) | ({folded(self.heading.label)} - {""})

    def is_called(self, *names: str) -> bool:
        return any(folded(name) in self.names for name in names)


def _whole_rows(columns: Sequence[HeadedColumn]) -> np.ndarray:
    """The columns' rough numbers, in the rows where all of them have one."""
    table = np.array([each.rough for each in columns])
    return table[:, np.isfinite(table).all(axis=0)]


def are_numeric(texts: Sequence[str]) -> bool:
    filled = [each for each in texts[:_SAMPLED] if not cells.is_missing(each)]
    return 2 * sum(map(cells.is_number, filled)) >= len(filled) > 0


def folded(text: str) -> str:
    return units.plain(text).lower().replace("_", " ")


def names_of(title: str) -> set[str]:
    """The whole heading, and the heading without its unit."""
    bare = re.sub(r" ?[(\[].*", "", title)
    stem, _, ending = bare.rpartition("_")
    names = {title, bare, stem} if stem and units.exists(ending) else {title, bare}
    return {folded(name) for name in names if name}
