"""Read the files of a fit. One may hold several experiments, and several may be pieces of one."""

import functools
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.data import table
from mechfit.data.reading import Reading, Several
from mechfit.data.record import Record
from mechfit.data.table.account import Account
from mechfit.errors import InputError
from mechfit.inputs import registry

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
        return self.reading.part.name if self.reading.part else self.reading.group

    @property
    def label(self) -> str:
        """What tells it from the other experiments of its file."""
        return self.reading.name or self.part

    @property
    def group(self) -> str:
        return self.reading.part.group if self.reading.part else self.reading.group


def opened(
    kind: type[Record], path: str | Path, settings: Mapping[str, object], by: Sequence[str] = ()
) -> list[Opened]:
    """Each experiment in a file. `by` names the columns that divide it into groups."""
    given: dict[str, Any] = {name: str(value) for name, value in settings.items()}
    given |= {table.BY: ",".join(by)} if by else {}
    try:
        try:
            readings = [registry.read(kind, Path(path), given)]
        except Several as several:
            readings = several.readings
        except table.Divided as divided:
            readings = [kind.read(Path(path), dict(given, **{table.PART: each})) for each in divided.parts]
            readings = [
                replace(own, part=own.part or each) for own, each in zip(readings, divided.parts, strict=True)
            ]
        if given.get("exclude") and not readings[0].part:
            raise InputError("exclude names cells of a plain table. For an instrument's file, use leave_out.")
        if by and not (readings[0].group or (readings[0].part and readings[0].part.group)):
            raise InputError(
                f"It is no table with a column {by[0]}. To make each file a group, use --by file."
            )
    except InputError as error:
        raise error.within(path) from None
    digest = functools.cache(lambda *files: hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest())
    return [Opened(each, (str(path),), digest(*each.files or [Path(path)])) for each in readings]


def is_piece(kind: type[Record], source: Opened) -> bool:
    """It is one sensor, or one molecule or trajectory with no column to number it."""
    reading = source.reading
    return reading.piece or bool(kind._piece and reading.part and kind._piece not in reading.part.columns)


def conditions(kind: type[Record], source: Opened) -> str:
    fields = source.reading.fields
    return repr({n: f"{fields[n]:.{_SAME_CONDITION}g}" for n in kind._single_conditions() if n in fields})


def joined(kind: type[Record], pieces: Sequence[Opened]) -> Opened:
    readings = [each.reading for each in pieces]
    files = tuple(dict.fromkeys(file for each in pieces for file in each.files))
    sha256 = hashlib.sha256("".join(each.sha256 for each in pieces).encode()).hexdigest()
    if readings[0].piece:
        refuse_copies((each, []) for each in pieces)
        said = {finding.message: finding for each in readings for finding in each.findings}
        return Opened(Reading(kind._joined(readings), [*said.values()][:_MOST_FINDINGS]), files, sha256)
    names = [name for name in kind.units("column") if name != kind._piece and name in readings[0].fields]
    refuse_copies((each, [each.reading.fields[name] for name in names]) for each in pieces)
    columns = {name: np.concatenate([each.fields[name] for each in readings]) for name in names}
    columns[kind._piece] = np.repeat(
        np.arange(len(pieces)) + 1, [len(each.fields[names[0]]) for each in readings]
    )
    parts = [each.part for each in readings if each.part]
    account = Account.of_pieces([each.account for each in parts])
    # Every piece's notes would fill the page, and the account has their sums.
    findings = [
        replace(each, message=f"In piece {number} of {len(pieces)} ({piece.files[0]}): {each.message}")
        for number, piece in enumerate(pieces, start=1)
        for each in piece.reading.findings
        if each.level != "info" or number == 1
    ]
    return Opened(
        Reading(
            readings[0].fields | columns,
            findings[:_MOST_FINDINGS],
            part=replace(parts[0], account=account, replicate=np.zeros(1)),
        ),
        files,
        sha256,
    )


def refuse_copies(experiments: Iterable[tuple[Any, Sequence[np.ndarray]]]) -> None:
    """Each has `files` and a `sha256`, and comes with its columns: one workbook can hold several."""
    seen: dict[tuple, Any] = {}
    for each, columns in experiments:
        first = seen.setdefault((each.sha256, *(column.tobytes() for column in columns)), each)
        if each.sha256 and first is not each:
            raise InputError(
                f"{first.files[0]} and {each.files[0]} hold the same data, which would be counted twice. "
                "Give each experiment once."
            )
