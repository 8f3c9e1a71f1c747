"""Write into a results folder without ever leaving it half overwritten."""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import filelock

from mechfit.errors import InputError
from mechfit.runtime import caches, shell

_TABLES = ("results_table.csv", "results_table.xlsx", "results_table.tex")
OF_A_FIT = ("posterior.nc", "summary.json", "curve.csv", "report.html", *_TABLES)
OF_AN_ASSESSMENT = ("assessment.nc", "summary.json", "report.html")
OF_A_COMPARISON = ("summary.json", "report.html")
CHECKPOINTS = ".checkpoints"  # in a results folder, until its work is finished
_NOT_ON_WINDOWS = re.compile(r'(?i)[<>:"|?*]|^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)')


def reserved(name: str) -> bool:
    """Whether this system keeps the name for a device, or forbids one of its characters."""
    return shell.WINDOWS and bool(_NOT_ON_WINDOWS.search(name))


def check(folder: Path, names: Sequence[str]) -> None:
    """Refuse a folder that cannot take these files. Cheap, so it is also called before a long fit."""
    if forbidden := [part for part in folder.parts[bool(folder.anchor) :] if reserved(part)]:
        raise InputError(f"Windows allows no folder to be named {forbidden[0]}. Choose another with --out.")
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
    for path in (folder / name for name in names if os.access(folder / name, os.W_OK)):
        try:
            path.open("r+b").close()
        except PermissionError:  # Windows lets nobody write a file that Excel has open
            raise _in_use(path) from None
        except OSError:
            continue


def _in_use(path: Path) -> InputError:
    return InputError(
        f"Cannot replace {path}: it is open in another program, such as Excel, or is protected. Nothing in "
        "its folder was changed. Close it and run the same command, which carries on from its checkpoints."
    )


def write(folder: Path, names: Sequence[str], contents: Mapping[str, bytes]) -> None:
    """The `contents` replace the files `names` only once all are written, and all of them or none.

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
            _replace(folder, names, Path(staging))
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror or error}. Make room, or choose another with --out."
        ) from None


def _replace(folder: Path, names: Sequence[str], staging: Path) -> None:
    (old := staging / "old").mkdir()
    with contextlib.ExitStack() as undo:
        for name in names:
            path, new = folder / name, staging / name
            try:
                copy = path.exists() and Path(shutil.copy2(path, old / name))
                if new.exists():
                    new.replace(path)
                else:
                    path.unlink(missing_ok=True)
            except PermissionError:
                raise _in_use(path) from None
            if copy:
                undo.callback(copy.replace, path)
            else:
                undo.callback(path.unlink, missing_ok=True)
        undo.pop_all()


def _lock(folder: Path) -> filelock.BaseFileLock:
    """One command at a time replaces a folder's files. The lock lies elsewhere, to keep the folder clean."""
    name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:2]
    return filelock.FileLock(caches.folder() / f"{name}.lock")
