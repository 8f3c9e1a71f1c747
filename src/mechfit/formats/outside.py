"""Formats that other packages offer, as entry points in the group `mechfit.formats`."""

import functools
import importlib.metadata
import logging
from collections.abc import Callable

from mechfit.errors import InputError, listed
from mechfit.formats.file import File
from mechfit.formats.readings import Readings

log = logging.getLogger("mechfit")


def read(file: File) -> Readings | None:
    """By the one format that recognises the file."""
    answers = {name: _called(name, reader, file) for name, reader in _offered().items()}
    claims = {name: readings for name, readings in answers.items() if readings is not None}
    if len(claims) > 1:
        raise InputError(f"The formats {listed(claims)} each claim this file. Uninstall all but one.")
    return next(iter(claims.values()), None)


@functools.cache
def _offered() -> dict[str, Callable[[File], object]]:
    found = {}
    for entry in importlib.metadata.entry_points(group="mechfit.formats"):
        name = f"{entry.name!r} (from {entry.dist.name})" if entry.dist else repr(entry.name)
        try:
            found[name] = entry.load()
        except Exception as error:
            log.warning("The format %s cannot be loaded (%r). Update or uninstall its package.", name, error)
    return found


def _called(name: str, reader: Callable[[File], object], file: File) -> Readings | None:
    try:
        readings = reader(file)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The format {name} failed on it ({error!r}). Check the file, or tell that package's author."
        ) from error
    if readings is not None and not isinstance(readings, Readings):
        raise InputError(f"The format {name} must return Readings or None. Update or uninstall its package.")
    return readings
