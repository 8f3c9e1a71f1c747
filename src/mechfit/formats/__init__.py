"""Turn an instrument's file into labelled readings. No format knows a model."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from mechfit.formats import vendors
from mechfit.formats.file import File
from mechfit.formats.readings import (
    Concentration,
    Curve,
    Injection,
    MarkedCell,
    Ramp,
    Read,
    Readings,
    Role,
    Technique,
)

__all__ = [
    "Concentration",
    "Curve",
    "File",
    "Injection",
    "MarkedCell",
    "Ramp",
    "Read",
    "Readings",
    "Role",
    "Technique",
    "read",
]

type Format = Callable[[File], Readings | None]


def read(path: Path, settings: Mapping[str, str]) -> Readings | None:
    """Every reading of an instrument's file or folder. None if it is of no known format, as a plain table."""
    file = File(path, settings)
    for reader in _formats():
        readings = reader(file)
        if readings is not None:
            return replace(readings, files=readings.files or (path,))
    return None


@functools.cache
def _formats() -> list[Format]:
    names = [module.name for module in pkgutil.iter_modules(vendors.__path__)]
    return [importlib.import_module(f"{vendors.__name__}.{name}").read for name in names]
