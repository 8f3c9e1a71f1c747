"""A file's readings end to end, as one long table. Every array has an entry for each reading."""

import enum
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mechfit.data.part import Cells, Whole
from mechfit.data.table.columns import folded, names_of
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.formats import Readings


@dataclass(frozen=True, eq=False)
class Origin:
    """Where some of a column's values came from."""

    title: str  # as the file has it
    unit: str  # of the values, or else the label that they came with
    how: str = ""  # they were converted
    findings: Sequence[Finding] = ()
    heading: str = ""  # with what it inherits from a heading that spans it


@dataclass(frozen=True)
class Values:
    """One of the record's columns, in its unit."""

    numbers: np.ndarray
    kinds: np.ndarray  # of each cell
    origins: np.ndarray
    count: np.ndarray  # of the replicates behind each value, if it is a mean
    sd: np.ndarray  # among them
    odd: np.ndarray  # for a code or a mark, what it is and where it stands; for an unreadable cell, the error
    cells: Cells | None = None

    @classmethod
    def of(cls, numbers: np.ndarray, kinds: np.ndarray, origin: Origin) -> Self:
        size = len(numbers)
        return cls(numbers, kinds, filled(size, origin), np.ones(size), np.zeros(size), filled(size, ""))

    def take(self, rows: np.ndarray) -> "Values":
        arrays = (each[rows] for each in (self.numbers, self.kinds, self.origins, self.count, self.sd))
        numbers, kinds, origins, count, sd = arrays
        cells = self.cells.take(rows) if self.cells else None
        return Values(numbers, kinds, origins, count, sd, self.odd[rows], cells)


class Standing(enum.Enum):
    NAMED = enum.auto()  # the file says that its values are different things, so they are not pooled unasked
    BESIDE = enum.auto()  # it may tell samples apart, or merely remark on the rows
    REMARK = enum.auto()


@dataclass(frozen=True, kw_only=True)
class Label:
    """Something that the file or the layout says of each reading."""

    title: str
    texts: np.ndarray
    standing: Standing
    also: frozenset[str] = frozenset()  # further names by which a setting may call it
    is_column: bool = False  # the user wrote it, in a table or a layout
    of_layout: bool = False
    written: np.ndarray | None = None  # where it stands in the file, rather than being carried down
    unnamed: np.ndarray | None = None  # where the file has no title, and a number stands for one
    like: str = ""  # the measurement that it may be more of
    mark: str = "point"  # of decimals in its texts
    numbers: np.ndarray | None = None  # if an instrument gave it as numbers
    unit: str = ""  # of those
    problem: InputError | None = None  # why they cannot be used
    key: object = field(default_factory=object)  # which the copies for some of the rows share

    def is_called(self, *names: str) -> bool:
        own = names_of(self.title) | names_of(self.title.replace(",", "")) | self.also
        return any(folded(name) in own for name in names)

    @property
    def spoken(self) -> str:
        """In a sentence."""
        if self.of_layout:
            return f"the layout's column {self.title}"
        return f"the column {self.title.removeprefix('column ')}" if self.is_column else f"the {self.title}"

    def take(self, rows: np.ndarray) -> "Label":
        return replace(
            self,
            texts=self.texts[rows],
            written=None if self.written is None else self.written[rows],
            unnamed=None if self.unnamed is None else self.unnamed[rows],
            numbers=None if self.numbers is None else self.numbers[rows],
        )


@dataclass(kw_only=True)
class Long:
    columns: dict[str, Values]
    labels: list[Label]
    series: np.ndarray  # the table's series or the instrument's curve
    repeat: np.ndarray  # the replicate, as far as the file's shape tells
    roles: np.ndarray  # of a well or a curve that is no sample, and otherwise empty
    lines: np.ndarray  # of a table, and otherwise zero
    wells: np.ndarray  # empty where there is none
    blank: np.ndarray  # from a table's column of blanks, and otherwise NaN

    names: dict[str, np.ndarray] = field(default_factory=dict)  # the record's columns of text
    name_titles: dict[str, str] = field(default_factory=dict)  # where each of those came from
    role_names: np.ndarray | None = None  # as they were written, once a layout or a table gives any
    places: np.ndarray | None = None  # in the `whole`, once that is made
    whole: Whole | None = None

    measured: str = ""  # the column that holds the readings
    along: str = ""  # the column of the times or temperatures along which an instrument's curves run
    runs_across: bool = False  # so that `lines` count the file's columns
    delimiter: str = ""
    readings: Readings | None = None
    unused: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    used: set[object] = field(default_factory=set)  # the keys of the labels that are accounted for

    def __len__(self) -> int:
        return len(self.series)

    def take(self, rows: np.ndarray) -> "Long":
        return replace(
            self,
            columns={name: each.take(rows) for name, each in self.columns.items()},
            labels=[each.take(rows) for each in self.labels],
            series=self.series[rows],
            repeat=self.repeat[rows],
            roles=self.roles[rows],
            lines=self.lines[rows],
            wells=self.wells[rows],
            blank=self.blank[rows],
            role_names=None if self.role_names is None else self.role_names[rows],
            places=None if self.places is None else self.places[rows],
            names={name: each[rows] for name, each in self.names.items()},
        )

    def label(self, *names: str) -> Label | None:
        return next((each for each in self.labels if each.is_called(*names)), None)

    def unused_labels(self) -> list[Label]:
        return [each for each in self.labels if each.key not in self.used]

    def settle(self, label: Label) -> None:
        """It is accounted for, and tells no samples apart."""
        self.used.add(label.key)
        self.labels = [
            replace(each, standing=Standing.REMARK) if each.key is label.key else each for each in self.labels
        ]

    def place(self, row: int) -> str:
        """As the subject of a sentence."""
        if self.wells[row]:
            return f"The well {self.wells[row]}"
        if not self.lines[row]:
            return f"Curve {self.series[row] + 1}"
        return f"{'Column' if self.runs_across else 'Line'} {self.lines[row]}"

    def note(self, message: str) -> None:
        self.findings.append(Finding("info", "input", message))


def filled(size: int, value: object) -> np.ndarray:
    return np.full(size, value, object)


def codes(*labels: Iterable[object]) -> np.ndarray:
    """Each row's combination of labels, numbered from zero in order of appearance."""
    seen: dict[tuple[object, ...], int] = {}
    return np.array([seen.setdefault(each, len(seen)) for each in zip(*labels, strict=True)], int)


def members(numbered: np.ndarray) -> list[np.ndarray]:
    """The rows that have each number."""
    order = np.argsort(numbered, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbered[order])) + 1)


def distinct[T](values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))
