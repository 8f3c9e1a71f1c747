"""Write into a results folder without ever leaving it half overwritten."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import filelock
import platformdirs

from mechfit.errors import InputError

FORMAT = 1  # of all that is stored
OF_A_FIT = ("posterior.nc", "summary.json", "curve.csv", "report.html")
OF_AN_ASSESSMENT = ("assessment.nc", "summary.json", "report.html")
OF_A_COMPARISON = ("summary.json", "report.html")


def check(folder: Path, names: Sequence[str]) -> None:
    """Refuse a folder that cannot take these files. Cheap, so it is also called before a long fit."""
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write into {folder}: {existing} is not a writable folder. Choose another with --out."
        )
    if taken := [name for name in names if (folder / name).is_dir()]:
        raise InputError(
            f"Cannot write {folder / taken[0]}: a folder has that name. Choose another with --out."
        )
    for kind, file in [("a fit", "posterior.nc"), ("another analysis", "assessment.nc")]:
        if "summary.json" in names and file not in names and (folder / file).exists():
            raise InputError(
                f"{folder} holds {kind}, whose report would be overwritten. Choose another with --out."
            )


def write(folder: Path, names: Sequence[str], contents: Mapping[str, bytes]) -> None:
    """The `contents` replace the files `names` only once all are written.

    One of `names` that has no content is removed: it would describe an earlier fit.
    """
    check(folder, names)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _lock(folder), tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as staging:
            # Any other was left by a command that was killed.
            for left in set(folder.glob(".writing-*")) - {folder / Path(staging).name}:
                shutil.rmtree(left, ignore_errors=True)
            for name, content in contents.items():
                Path(staging, name).write_bytes(content)
            for name in names:
                if (new := Path(staging, name)).exists():
                    new.replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror or error}. Make room, or choose another with --out."
        ) from None


def _lock(folder: Path) -> filelock.BaseFileLock:
    """One command at a time replaces a folder's files. The lock lies elsewhere, to keep the folder clean."""
    name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:2]
    return filelock.FileLock(platformdirs.user_cache_path("mechfit", ensure_exists=True) / f"{name}.lock")
