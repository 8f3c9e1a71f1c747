"""One experiment's share of a file, as the arrangement hands it to a record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.table.addresses import address
from mechfit.errors import InputError
from mechfit.findings import Finding

if TYPE_CHECKING:
    from mechfit.formats import Curve, Readings


@dataclass(frozen=True)
class Account:
    """What was taken from a file, and what was left."""

    rows: int  # that were taken, over all the replicates
    columns: dict[str, str] = field(default_factory=dict)  # for each of the record's, where it came from
    replicates: int = 1
    censored: int = 0
    left_out: dict[str, int] = field(default_factory=dict)  # rows, by the reason
    unused: list[str] = field(default_factory=list)  # columns, lines and sheets

    @classmethod
    def of_pieces(cls, pieces: Sequence["Account"]) -> "Account":
        left_out = sum((Counter(each.left_out) for each in pieces), Counter[str]())
        unused = list(dict.fromkeys(name for each in pieces for name in each.unused))
        rows = sum(each.rows for each in pieces)
        return cls(rows, pieces[0].columns, len(pieces), 0, dict(left_out), unused)


@dataclass(frozen=True)
class Qualifiers:
    """What a table says of one column's values beyond the numbers, row by row."""

    side: np.ndarray  # -1 where the truth lies below the value, 1 where it lies above, and otherwise 0
    count: np.ndarray  # of the replicates whose mean the value is
    sd: np.ndarray  # among them

    @classmethod
    def end_to_end(cls, pieces: Sequence["Qualifiers | None"], sizes: Sequence[int]) -> "Qualifiers":
        """A piece that has none holds plain values."""
        filled = [
            each or cls(np.zeros(size), np.ones(size), np.zeros(size))
            for each, size in zip(pieces, sizes, strict=True)
        ]
        return cls(
            np.concatenate([each.side for each in filled]),
            np.concatenate([each.count for each in filled]),
            np.concatenate([each.sd for each in filled]),
        )


@dataclass(frozen=True)
class Cells:
    """Where each value of a column stands in a table."""

    sheets: np.ndarray
    columns: np.ndarray  # counted from zero
    lines: np.ndarray

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.sheets[rows], self.columns[rows], self.lines[rows])

    def addresses(self) -> list[str]:
        return list(map(address, self.sheets.tolist(), self.columns.tolist(), self.lines.tolist()))


@dataclass(frozen=True, eq=False, kw_only=True)
class Whole:
    """Every reading of a file, which all its parts share. Each array has an entry for each reading."""

    columns: dict[str, np.ndarray]  # NaN where there is no plain number
    names: dict[str, np.ndarray]
    wells: np.ndarray
    roles: np.ndarray  # empty for a sample
    role_names: np.ndarray  # as the user wrote them
    samples: np.ndarray  # numbered, as are the replicates
    replicates: np.ndarray
    curves: Sequence["Curve"] = ()  # of an instrument's file, with those that no layout names


@dataclass(frozen=True, kw_only=True)
class Part:
    """Every array has an entry for each row. `name` is empty if the experiment has the whole file."""

    columns: dict[str, np.ndarray]  # in the record's units
    units: dict[str, str]  # of those or, for plain numbers, the label that they came with
    conditions: dict[str, float] = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=dict)  # the columns of text
    wells: Sequence[str] = ()  # each is empty where there is none
    qualifiers: dict[str, Qualifiers]
    replicate: np.ndarray  # numbered from zero; each curve of an instrument's file is one
    titles: Sequence[str]  # the heading of each measurement, or the title of its read
    has_gaps: bool  # rows were taken out
    account: Account
    findings: list[Finding]
    name: str = ""
    group: str = ""
    grouped_by: dict[str, str] = field(default_factory=dict)  # what each label of `by` says of it

    labels: dict[str, str] = field(
        default_factory=dict
    )  # the user's unused columns that are alike in all rows

    # For a record that sets its scale by the controls.
    whole: Whole | None = None
    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # their places in that
    companions: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # likewise, of its controls

    # Of a table.
    lines: np.ndarray
    cells: dict[str, Cells] = field(default_factory=dict)
    delimiter: str = ""

    # Of an instrument's file.
    readings: "Readings | None" = None  # all that was selected from it
    curves: Sequence["Curve"] = ()  # those that gave the rows
    controls: Sequence["Curve"] = ()  # the blanks and references that go with them

    @classmethod
    def end_to_end(cls, parts: Sequence["Part"]) -> "Part":
        """Those of several files as one. It keeps no cell's address, since that would name no one file."""
        sizes = [len(each.replicate) for each in parts]
        names = {
            name: [
                text
                for each, size in zip(parts, sizes, strict=True)
                for text in each.names.get(name, [""] * size)
            ]
            for name in dict.fromkeys(name for each in parts for name in each.names)
        }
        qualifiers = {
            name: Qualifiers.end_to_end([each.qualifiers.get(name) for each in parts], sizes)
            for name in dict.fromkeys(name for each in parts for name in each.qualifiers)
        }
        starts = np.cumsum([0, *(each.replicate.max() + 1 for each in parts)])
        return replace(
            parts[0],
            columns={
                name: np.concatenate([each.columns[name] for each in parts]) for name in parts[0].columns
            },
            names=names,
            wells=[well for each in parts for well in each.wells],
            qualifiers=qualifiers,
            replicate=np.concatenate(
                [each.replicate + start for each, start in zip(parts, starts, strict=False)]
            ),
            titles=[title for each in parts for title in each.titles],
            account=Account.of_pieces([each.account for each in parts]),
            lines=np.concatenate([each.lines for each in parts]),
            cells={},
            whole=None,
        )

    def refuse_gaps(self, *names: str) -> None:
        for name in names:
            gaps = np.isnan(self.columns.get(name, ()))
            if gaps.any():
                raise InputError(
                    f"Line {self.lines[gaps.argmax()]} has no value for {name}, and this model needs every "
                    "row in turn. Fill it in."
                )
