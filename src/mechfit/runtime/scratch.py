"""Temporary files beside a user's own.

`tempfile` will not do there on Windows. Files that are moved out of its folders stay readable by their owner
alone (CPython 134587). And where an access list denies writing, which `os.access` does not see, it tries
again without end (CPython 66305).
"""

import contextlib
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

PREFIX = ".mechfit-writing-"


@contextlib.contextmanager
def folder(parent: Path) -> Iterator[Path]:
    """A new folder that has the permissions of its parent, and is removed afterwards."""
    path = parent / f"{PREFIX}{secrets.token_hex(8)}"
    path.mkdir()
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def probe(parent: Path) -> None:
    """Raise OSError unless a file can be written there. A quota shows only when it is given content."""
    with folder(parent) as own:
        (own / "probe").write_bytes(b"0")
