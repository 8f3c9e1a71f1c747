"""Turn an instrument's file into labelled readings. No format knows a model."""

import contextlib
import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

from mechfit.formats import outside, plates, vendors, wells
from mechfit.formats.file import File
from mechfit.formats.numbers import Numbers
from mechfit.formats.readings import (
    Concentration,
    Curve,
    Injection,
    MarkedCell,
    Purpose,
    Ramp,
    Read,
    Readings,
    Technique,
)

__all__ = [
    "Concentration",
    "Curve",
    "File",
    "Injection",
    "MarkedCell",
    "Numbers",
    "Purpose",
    "Ramp",
    "Read",
    "Readings",
    "Technique",
    "read",
    "wells",
]

type Format = Callable[[File], Readings | None]
type _Reader = Callable[[Path, tuple[tuple[str, str], ...], bool], Readings | None]

_reader = ContextVar[_Reader | None]("reader", default=None)


@contextlib.contextmanager
def keeping_the_last() -> Iterator[None]:
    """Meanwhile a file that is asked for twice in a row is read once. A large plate takes seconds."""
    token = _reader.set(functools.lru_cache(1)(_read))
    try:
        yield
    finally:
        _reader.reset(token)


def read(path: Path, settings: Mapping[str, str], *, by_shape: bool = True) -> Readings | None:
    """Every reading of an instrument's file or folder. None if it is of no known format, as a plain table.

    With `by_shape`, a file that names no vendor is a plate if it has a plate's shape: a grid, or a table
    whose columns or rows are wells.
    """
    return (_reader.get() or _read)(path, tuple(sorted(settings.items())), by_shape)


def _read(path: Path, stated: tuple[tuple[str, str], ...], by_shape: bool) -> Readings | None:
    settings = dict(stated)
    if "columns" in settings and not path.is_dir():  # with which the user calls it a plain table
        return None
    file = File(path, settings)
    readers = [*_built_in(), outside.read]
    if by_shape:
        readers.append(plates.by_shape)
    for reader in readers:
        readings = reader(file)
        # An export's header may also have been left above a table of the user's own.
        if readings is not None and readings.curves:
            return replace(readings, files=readings.files or (path,))
    return None


@functools.cache
def _built_in() -> list[Format]:
    names = [module.name for module in pkgutil.iter_modules(vendors.__path__)]
    return [importlib.import_module(f"{vendors.__name__}.{name}").read for name in names]
