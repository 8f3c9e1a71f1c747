"""What a record wants of a file. Every table and every instrument's format is arranged to suit it."""

import enum
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self


class Blanks(enum.Enum):
    """What is done with readings of a blank."""

    SUBTRACTED = enum.auto()
    UNKNOWN = enum.auto()  # a blank may or may not add to the signal, so a column of them is asked about
    DRIFT = enum.auto()  # each curve has a level of its own, so only a blank's change is subtracted
    NOT_ADDITIVE = enum.auto()  # the signal is a ratio
    KEPT = enum.auto()  # the record deals with them itself
    CONTROLS = enum.auto()  # so it does with the vehicles and other controls, and gets the `whole` file
    FITTED = enum.auto()  # every well is a sample, whatever its role, which the `whole` file then gives


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """The columns and conditions that a record takes from a file, and how it needs them arranged."""

    columns: Mapping[str, str | tuple[str, ...]]
    """Each column's unit, or several of which any will do. The measurement comes last."""

    optional: Collection[str] = ()
    """The columns that a file may lack."""

    either: Sequence[Sequence[str]] = ()
    """Sets of optional columns that each give the measurement. A file must have one of the sets."""

    conditions: Mapping[str, str] = field(default_factory=dict)
    """The unit of each condition that a file may give."""

    synonyms: Mapping[str, str] = field(default_factory=dict)
    """For a column, a regular expression of its other headings."""

    telling_units: Mapping[str, str] = field(default_factory=dict)
    """For a unit that says what was measured, as mP does, the column of `either` that it stands for."""

    texts: Collection[str] = ()
    """The columns that may hold names, which are then numbered."""

    names: Mapping[str, str] = field(default_factory=dict)
    """The columns of text, each with a regular expression of its other headings. They are not in `columns`.

    If `role` is among them, a plate's blanks, standards and controls are rows like any other.
    """

    every_label: bool = False
    """Every other column is handed over as text too, and the intake says whether it divides the rows."""

    sparse: Collection[str] = ()
    """The columns in which a row may have a gap and yet be kept. That is NaN, or an empty text."""

    headed: Collection[str] = ()
    """The columns that a table may give as its headings, as in 5 µM."""

    channel: str = ""
    """A column that numbers the reads, if several are fitted together."""

    ramp: str = ""
    """A column of temperatures, in which a heating must be told from a cooling."""

    techniques: Collection[str] | None = None
    """The kinds of instruments' files that suit it, such as "melt". By default any may."""

    role: str = "sample"
    """Where a layout gives this role to any wells, those are the ones that are fitted."""

    blanks: Blanks = Blanks.UNKNOWN

    any_heading: bool = False
    """The measurement may have any heading, if no other column could be it."""

    wide: bool = False
    """Columns with different headings are signals of one sample, and no samples."""

    consecutive: bool = False
    """Each row follows on the last. So each replicate is an experiment, and a gap stays in place as NaN."""

    limits: bool = True
    """A value may be known only to lie beyond a limit."""

    need_units: bool = False
    """A column that states no unit is refused."""

    usual_unit: str = ""
    """Of a column that it suits and that states none, unless the setting `unit` gives another."""

    logarithms: Collection[str] = ()
    """The concentrations that a file may give as their common logarithms, if the heading says so."""

    plain_units: Collection[str] = ()
    """Units that are only a label on plain numbers, as ppm is on a chemical shift."""

    @property
    def units(self) -> dict[str, tuple[str, ...]]:
        return {name: (unit,) if isinstance(unit, str) else unit for name, unit in self.columns.items()}

    @property
    def needed(self) -> list[str]:
        return [name for name in self.columns if name not in self.optional]

    def needing(self, names: Collection[str]) -> Self:
        return replace(self, optional=[name for name in self.optional if name not in names])

    def sparing(self, names: Collection[str]) -> Self:
        return replace(self, optional=[*self.optional, *names])
