"""What a file holds: its readings, with every label that the file gives them.

Nothing here is fitted, averaged, subtracted or chosen. Times are in seconds and temperatures in °C, and
everything else is in the file's own units.
"""

import enum
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from mechfit.errors import InputError, listed
from mechfit.remedies import Question, Remedy


class Technique(enum.StrEnum):
    """What kind of experiment a file is from, which decides the models that can use it.

    It is `PLATE`, `MELT`, `SENSORGRAM`, `STEADY_STATE`, `SPECTRUM`, `REACTION`, `TITRATION` or `OTHER`.
    """

    PLATE = "plate"  # wells, read once or over time
    MELT = "melt"  # a signal against temperature
    SENSORGRAM = "sensorgram"  # a biosensor's response against time
    STEADY_STATE = "steady state"  # a biosensor's response against concentration
    SPECTRUM = "spectrum"  # a signal against wavelength alone
    REACTION = "reaction"  # a species against time, with what was there at the start
    TITRATION = "titration"  # signals against the concentrations after each addition
    OTHER = "other"


class Purpose(enum.StrEnum):
    """What the file says that a curve is for: `SAMPLE`, `BLANK`, `REFERENCE`, `STANDARD` or `CONTROL`."""

    SAMPLE = "sample"
    BLANK = "blank"  # no analyte, or no sample
    REFERENCE = "reference"  # a sensor or a flow cell without ligand
    STANDARD = "standard"
    CONTROL = "control"


class Ramp(enum.StrEnum):
    """Which way a melt's temperature went: `HEATING` or `COOLING`."""

    HEATING = "heating"
    COOLING = "cooling"


@dataclass(frozen=True, kw_only=True)
class Read:
    """One way in which the samples were measured, such as the absorbance at 340 nm."""

    title: str  # as the file has it; no two reads of a file have the same
    unit: str = ""  # of the values, if the file says
    also: tuple[str, ...] = ()  # other names by which a user may ask for it, such as 340
    ratio: bool = False  # of two intensities, which is not in proportion to any species
    auxiliary: bool = False  # used only if asked for, as what the vendor's software calculated is


@dataclass(frozen=True)
class Concentration:
    """As the file states it. `value` is None where the file leaves it open, and `unit` may be empty."""

    value: float | np.ndarray | None  # an array has one for each reading
    unit: str = ""
    molar_mass: float | None = None  # in kDa
    doubt: str = ""  # a sentence that says why there is no value


@dataclass(frozen=True)
class Injection:
    """A time during which the analyte flowed, on the curve's own clock. Some files give no times."""

    concentration: Concentration
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class MarkedCell:
    """A cell that holds something in place of its number, such as OVRFLW."""

    index: int  # of the reading, in its curve
    text: str
    cell: str  # as a spreadsheet names it, such as C17


@dataclass(frozen=True, kw_only=True, eq=False)
class Curve:
    """The readings of one well, capillary or sensor in one read. An end point is a curve of one reading.

    Each array has an entry for each reading, in the file's order. Times are in seconds, temperatures in °C
    and wavelengths in nm. A label that the file lacks is empty.
    """

    read: Read
    value: np.ndarray  # NaN only where a cell is marked
    time: np.ndarray | None = None
    temperature: np.ndarray | None = None  # as measured; beside times, NaN where none was noted
    set_temperature: np.ndarray | None = None  # where the file gives that as well
    marks: tuple[MarkedCell, ...] = ()

    well: str = ""  # written like A1
    position: str = ""  # the capillary, cell, sensor or flow cell
    sample: str = ""  # on a biosensor, the analyte
    ligand: str = ""  # what is on the biosensor's surface
    species: str = ""  # what the values follow, such as the product
    cycle: int | None = None
    repeat: str = ""
    ramp: Ramp | None = None
    role: Purpose | None = None
    wavelength: float | None = None  # in nm
    concentrations: Mapping[str, Concentration] = field(default_factory=dict)  # by substance
    injections: tuple[Injection, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)  # all others, by the file's own headings

    def measured(self) -> Self:
        """Without the readings whose cells are marked."""
        return self.taken(np.flatnonzero(~np.isnan(self.value))) if self.marks else self

    def taken(self, places: np.ndarray) -> Self:
        """Only the readings in those places."""

        def own(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[places]

        moved = {old: new for new, old in enumerate(places.tolist())} if self.marks else {}
        concentrations = {
            name: replace(each, value=each.value[places]) if isinstance(each.value, np.ndarray) else each
            for name, each in self.concentrations.items()
        }
        return replace(
            self,
            value=self.value[places],
            time=own(self.time),
            temperature=own(self.temperature),
            set_temperature=own(self.set_temperature),
            concentrations=concentrations,
            marks=tuple(replace(each, index=moved[each.index]) for each in self.marks if each.index in moved),
        )


@dataclass(frozen=True, kw_only=True)
class Readings:
    """All that one file holds, or one folder of a run's files."""

    format: str  # as its users call it, such as SoftMax Pro
    technique: Technique
    curves: tuple[Curve, ...]
    files: tuple[Path, ...] = ()  # all that were read
    notes: tuple[str, ...] = ()  # sentences on how the file was understood
    unused: tuple[str, ...] = ()  # its parts that hold numbers and are no readings: "the derivatives"
    is_one_sensor: bool = False  # of a run whose other sensors have files of their own

    @property
    def reads(self) -> list[Read]:
        return list(dict.fromkeys(curve.read for curve in self.curves))

    def of_read(self, wanted: str = "") -> Self:
        """Only the read with that title or other name, or with that place in the file, as in #2.

        If none is named, the file must have only one that is not auxiliary.
        """
        matching = self._called(wanted.strip())
        if len(matching) == 1:
            return replace(self, curves=tuple(curve for curve in self.curves if curve.read == matching[0]))
        choices = [read.title for read in matching or self.reads]
        if not wanted:
            cause = f"It holds the reads {listed(choices, 12)}."
        elif matching:
            cause = f"The reads {listed(choices, 12)} could each be {wanted}."
        else:
            cause = f"It has no read {wanted}, but only {listed(choices, 12)}."
        raise InputError(cause, Remedy.of("To choose one", Question("read", choices=tuple(choices))))

    def _called(self, wanted: str) -> list[Read]:
        reads = sorted(self.reads, key=lambda read: read.auxiliary)
        if not wanted:
            return [read for read in reads if not read.auxiliary] or reads
        key = _key(wanted)
        titled = [read for read in reads if _key(read.title) == key]
        named = [read for read in reads if key in map(_key, read.also)]
        placed = [read for place, read in enumerate(reads, start=1) if key == f"#{place}"]
        return titled or named or placed


def _key(name: str) -> str:
    """So that 340, 340nm and 340 NM are one name."""
    return re.sub(r"(?<=\d)\s*nm\b|\s", "", name.lower())
