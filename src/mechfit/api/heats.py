"""A titration's heats, without a fit, and so without waiting for what only a fit needs."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mechfit import arrangement
from mechfit.data.reading import Reading
from mechfit.errors import InputError, listed, unknown
from mechfit.inputs import registry
from mechfit.instruments.itc import formats
from mechfit.instruments.itc.intake import WANTED, TitrationIntake
from mechfit.remedies import Question, Remedy, spelled_out


def heats(path: str | Path, *, settings: Mapping[str, object] | None = None) -> dict[str, np.ndarray]:
    """Each shot's `volume` in uL, `heat` in ucal and, where known, `heat_error`, from any ITC file.

    What a fit would report about the file is issued as warnings.
    """
    given = {name: str(value) for name, value in (settings or {}).items()}
    try:
        reading, *others = _read(Path(path), given)
    except InputError as error:
        raise error.within(path) from None
    if others:
        names = tuple(each.name or (each.part.name if each.part else "") for each in (reading, *others))
        choice = [Remedy.of("To choose one", Question("run", choices=names))] if reading.name else []
        raise InputError(f"{path}: It holds the runs {listed(names, 12)}. Give one at a time.", *choice)
    for finding in reading.findings:
        warnings.warn(spelled_out(finding.message, finding.remedies), stacklevel=2)
    columns = {name: reading.fields[name] for name in WANTED.columns if name in reading.fields}
    return columns | {"heat": np.where(reading.fields.get("unmeasured", False), np.nan, columns["heat"])}


def _read(path: Path, settings: Mapping[str, str]) -> list[Reading]:
    """The record, and so JAX, is loaded only if another package's reader or a rare setting needs it."""
    if settings.keys() <= {*formats.CONDITIONS, *formats.SETTINGS} and not registry.readers_of(path):
        return arrangement.read(path, TitrationIntake(), WANTED, settings)
    from mechfit.instruments.itc.titration import Titration

    known = [*Titration.units("condition"), *formats.SETTINGS]
    for name in settings:
        if name not in known:
            raise unknown("setting", name, known)
    return registry.read(Titration, path, settings)
