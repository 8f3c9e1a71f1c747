"""A titration's heats, without a fit, and so without waiting for what only a fit needs."""

import functools
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mechfit.errors import InputError, unknown
from mechfit.inputs import registry
from mechfit.instruments.itc import formats
from mechfit.remedies import spelled_out


def heats(path: str | Path, *, settings: Mapping[str, object] | None = None) -> dict[str, np.ndarray]:
    """Each shot's `volume` in uL, `heat` in ucal and, where known, `heat_error`, from any ITC file.

    What a fit would report about the file is issued as warnings.
    """
    given = {name: str(value) for name, value in (settings or {}).items()}
    read = formats.read
    if given.keys() - {*formats.CONDITIONS, *formats.SETTINGS} or registry.readers_of(Path(path)):
        from mechfit.instruments.itc.titration import Titration

        known = [*Titration.units("condition"), *Titration.reader_settings]
        stray = [name for name in given if name not in known]
        if stray:
            raise unknown("setting", stray[0], known)
        read = functools.partial(registry.read, Titration)
    try:
        reading = read(Path(path), given)
    except InputError as error:
        raise error.within(path) from None
    for finding in reading.findings:
        warnings.warn(spelled_out(finding.message, finding.remedies), stacklevel=2)
    columns = {name: reading.fields[name] for name in formats.COLUMNS if name in reading.fields}
    return columns | {"heat": np.where(reading.fields.get("unmeasured", False), np.nan, columns["heat"])}
