"""Read the files of a fit. One may hold several experiments, and several may be pieces of one."""

import functools
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from mechfit import arrangement
from mechfit.data import intake
from mechfit.data.part import Account
from mechfit.data.reading import Reading
from mechfit.data.record import Record, declared, family_of
from mechfit.errors import InputError
from mechfit.inputs import registry
from mechfit.language.model import Model

type Source = str | Path | Record

_SAME_CONDITION = 3  # significant figures
_MOST_FINDINGS = 8


@dataclass(frozen=True)
class Opened:
    """One experiment as it was read."""

    reading: Reading
    files: tuple[str, ...]
    sha256: str

    @property
    def part(self) -> str:
        return self.reading.part.name if self.reading.part else ""

    @property
    def label(self) -> str:
        """What tells it from the other experiments of its file."""
        return self.reading.name or self.part

    @property
    def group(self) -> str:
        return self.reading.part.group if self.reading.part else ""


def opened(
    model: Model,
    path: str | Path,
    settings: Mapping[str, object],
    by: Sequence[str] = (),
    refused: dict[str, InputError] | None = None,
) -> list[Opened]:
    """Each experiment in a file. `by` names the labels that divide it into groups. See `arrangement.read`."""
    try:
        readings = registry.read(model.record, Path(path), _for_reading(model, settings), by, refused)
    except InputError as error:
        raise error.within(path) from error
    digest = functools.cache(lambda *files: hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest())
    return [Opened(each, (str(path),), digest(*each.files or [Path(path)])) for each in readings]


def sample_labels(model: Model, path: Path, settings: Mapping[str, object]) -> list[str]:
    """By which the model's family would have a batch tell this file's samples apart."""
    kind = model.record
    given = _for_reading(model, settings)
    return arrangement.sample_labels(path, family_of(kind).intake, declared(kind), given)


def _for_reading(model: Model, settings: Mapping[str, object]) -> dict[str, str]:
    """A user's model may have a setting of its own that is called layout or unit."""
    kind = model.record
    own = {*model.options, *kind.options(), *kind.units("condition")} & intake.SETTINGS.keys()
    return {name: str(value) for name, value in settings.items() if name not in own}


def is_piece(kind: type[Record], source: Opened) -> bool:
    """It is one sensor, or one molecule or trajectory with no column to number it."""
    reading = source.reading
    numbering = family_of(kind).intake.piece
    return reading.piece or bool(numbering and reading.part and numbering not in reading.part.columns)


def conditions(kind: type[Record], source: Opened) -> str:
    fields = source.reading.fields
    return repr({n: f"{fields[n]:.{_SAME_CONDITION}g}" for n in declared(kind).conditions if n in fields})


def joined(kind: type[Record], pieces: Sequence[Opened]) -> Opened:
    files = tuple(dict.fromkeys(file for each in pieces for file in each.files))
    sha256 = hashlib.sha256("".join(each.sha256 for each in pieces).encode()).hexdigest()
    readings = [each.reading for each in pieces]
    if not readings[0].piece:
        return Opened(_end_to_end(kind, pieces), files, sha256)
    refuse_copies((each, []) for each in pieces)
    fields = family_of(kind).intake.join(readings)
    if isinstance(fields, Reading):
        return Opened(fields, files, sha256)
    said = {finding.message: finding for each in readings for finding in each.findings}
    return Opened(Reading(fields, list(said.values())[:_MOST_FINDINGS]), files, sha256)


def _end_to_end(kind: type[Record], pieces: Sequence[Opened]) -> Reading:
    """With a column that numbers them."""
    readings = [each.reading for each in pieces]
    numbering = family_of(kind).intake.piece
    names = [name for name in kind.units("column") if name != numbering and name in readings[0].fields]
    refuse_copies((each, [each.reading.fields[name] for name in names]) for each in pieces)
    columns = {name: np.concatenate([each.fields[name] for each in readings]) for name in names}
    lengths = [len(each.fields[names[0]]) for each in readings]
    columns[numbering] = np.repeat(np.arange(len(pieces)) + 1, lengths)
    parts = [each.part for each in readings if each.part]
    account = Account.of_pieces([each.account for each in parts])
    # Every piece's notes would fill the page, and the account has their sums.
    findings = [
        replace(each, message=f"In piece {number} of {len(pieces)} ({piece.files[0]}): {each.message}")
        for number, piece in enumerate(pieces, start=1)
        for each in piece.reading.findings
        if each.level != "info" or number == 1
    ]
    part = replace(parts[0], account=account, replicate=np.zeros(1))
    return Reading(readings[0].fields | columns, findings[:_MOST_FINDINGS], part=part)


class _FromFiles(Protocol):
    @property
    def files(self) -> tuple[str, ...]: ...

    @property
    def sha256(self) -> str: ...


def refuse_copies(experiments: Iterable[tuple[_FromFiles, Sequence[np.ndarray]]]) -> None:
    """Each comes with its columns, since one workbook can hold several."""
    seen: dict[tuple[object, ...], _FromFiles] = {}
    for each, columns in experiments:
        first = seen.setdefault((each.sha256, *(column.tobytes() for column in columns)), each)
        if each.sha256 and first is not each:
            raise InputError(
                f"{first.files[0]} and {each.files[0]} hold the same data, which would be counted twice. "
                "Give each experiment once."
            )
