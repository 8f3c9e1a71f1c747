"""How files become the fields of one kind of record: the reading side of a family's contract."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mechfit.data import table
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.screening import Label
from mechfit.data.wanted import Wanted
from mechfit.errors import InputError
from mechfit.remedies import Drop, Remedy

if TYPE_CHECKING:
    from mechfit.formats import Readings

SETTINGS = table.SETTINGS | {
    "unit": "the unit of concentrations or temperatures for which the file gives none: nM",
    "headings": "what the concentrations that head a table's columns are of",
    "layout": "a file that says what each well of a plate holds",
    "read": "the title or the wavelength of the read, in a file that has several: 340",
}


class Intake:
    """Subclass it, and override only what you need. By default a record's columns are read by their names.

    `settings` is always the experiment's settings, as text.
    """

    settings: Mapping[str, str] = SETTINGS
    """The settings that say how a file is read, each with its explanation."""

    files: Collection[str] = ("layout",)
    """Those of them that name further files."""

    folders: Collection[str] = ()
    """The endings of folders that are read as one file."""

    piece: str = ""
    """A column that numbers independent pieces, such as molecules. Files that lack it are joined."""

    def wanted(self, declared: Wanted) -> Wanted:
        """What is asked of a file, given what the record's fields declare."""
        return declared

    def samples(self, labels: Sequence[Label]) -> Sequence[str]:
        """The titles of the labels by which a batch tells samples apart, unless the user says.

        They may include "file". Without any, each file is one sample.
        """
        return ()

    def is_one_file(self, folder: Path) -> bool:
        """Whether a batch reads this folder as a whole, and not as a list of files."""
        return folder.suffix.lower() in self.folders

    def own_format(self, path: Path, settings: Mapping[str, str]) -> list[Reading] | None:
        """Each experiment of a file that is no list of readings, such as a thermogram. Otherwise None."""
        return None

    def select(self, readings: "Readings", settings: Mapping[str, str]) -> "Readings":
        """The curves of an instrument's file that are to be arranged."""
        return readings.of_read(settings.get("read", ""))

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        """The record's fields for one experiment."""
        part.refuse_gaps(*part.columns)
        return Reading.of(part)

    def join(self, pieces: Sequence[Reading]) -> dict[str, Any] | Reading:
        """The fields, or the whole reading, of an experiment whose readings each say they are a `piece`."""
        raise NotImplementedError


def refuse_idle(settings: Mapping[str, str], names: Collection[str], why: str) -> None:
    """A setting that does nothing may have been meant for another file, or mistaken for another setting."""
    for name in names:
        if name in settings:
            raise InputError(
                f"The setting {name} {why}, and does not apply to this file.",
                Remedy.of("To go on without it", Drop(name)),
            )
