"""Write into a folder without leaving it half overwritten, and without touching a file of the user's."""

import contextlib
import hashlib
import itertools
import logging
import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import filelock
import msgspec

from mechfit.errors import InputError, listed
from mechfit.remedies import Argument, Remedy
from mechfit.runtime import caches, ledger, scratch, shell
from mechfit.runtime.ledger import Ledger, Origin

_TABLES = ("results_table.csv", "results_table.xlsx", "results_table.tex", "specimens.csv")
OF_A_FIT = ("posterior.nc", "summary.json", "curve.csv", "report.html", *_TABLES)
OF_AN_ASSESSMENT = ("assessment.nc", "summary.json", "report.html")
OF_A_COMPARISON = ("summary.json", "report.html")
CHECKPOINTS = ".checkpoints"  # in a results folder, until its work is finished
ELSEWHERE = Remedy.of("To write into another folder", Argument("out"))
_OLD = "old"  # where the files that are being replaced wait, in case they must be put back
_NOT_ON_WINDOWS = re.compile(r'(?i)[<>:"|?*]|^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)')


def reserved(name: str) -> bool:
    """Whether this system keeps the name for a device, or forbids one of its characters."""
    return shell.WINDOWS and bool(_NOT_ON_WINDOWS.search(name))


def check(folder: Path, names: Sequence[str], *, vouched: Collection[str] = ()) -> None:
    """Refuse a folder that cannot take these files. It is cheap, so it is also called before a long fit.

    The caller knows that the files `vouched` are mechfit's, whatever the folder's ledger says.
    """
    _check_folder(folder)
    for kind, file in [("a fit", "posterior.nc"), ("another analysis", "assessment.nc")]:
        if "summary.json" in names and file not in names and (folder / file).exists():
            raise InputError(f"{folder} holds {kind}, whose report would be overwritten.", ELSEWHERE)
    recorded = ledger.read(folder)
    for name in names:
        path = folder / name
        if path.is_dir():
            raise InputError(f"Cannot write {path}: a folder has that name.", ELSEWHERE)
        if os.path.lexists(path):
            _check_not_in_use(path)
            if name not in vouched:
                _check_ours(path, recorded)


def _check_folder(folder: Path) -> None:
    parts = folder.parts[1:] if folder.anchor else folder.parts
    for part in filter(reserved, parts):
        raise InputError(f"Windows allows no folder to be named {part}.", ELSEWHERE)
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    try:
        scratch.probe(existing)
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {existing} is not a writable folder ({error.strerror}).", ELSEWHERE
        ) from None


def _check_not_in_use(path: Path) -> None:
    try:
        path.open("r+b").close()
    except PermissionError:  # Windows lets nobody write a file that Excel has open
        raise _in_use(path) from None
    except OSError:  # writing will say what is wrong
        return


def _check_ours(path: Path, recorded: Ledger) -> None:
    causes = {
        Origin.EDITED: "has been changed since mechfit wrote it",
        Origin.FOREIGN: "is not a file as mechfit wrote it",
    }
    cause = causes.get(ledger.origin(path, recorded))
    if cause:
        raise InputError(
            f"{path} {cause}, and would be lost. Nothing was changed. Move or rename that file.", ELSEWHERE
        )


def _in_use(path: Path) -> InputError:
    return InputError(
        f"Cannot replace {path}: it is open in another program, such as Excel, or is protected. Nothing in "
        "its folder was changed. Close it and run the same command, which carries on from its checkpoints."
    )


def write(
    folder: Path,
    names: Sequence[str],
    contents: Mapping[str, bytes],
    *,
    result: str = "",
    in_batch: bool = False,
    vouched: Collection[str] = (),
) -> None:
    """The `contents` replace the files `names` only once all are written, and all of them or none.

    One of `names` that has no content is removed: it would describe an earlier fit. `result` and `in_batch`
    go into the folder's ledger.
    """
    _check_folder(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _lock(folder):
            check(folder, names, vouched=vouched)
            _keep_unrecorded(folder, [name for name in names if name not in vouched])
            recorded = _updated(folder, names, contents)
            recorded.result = result or recorded.result
            recorded.in_batch = in_batch or (recorded.in_batch and "summary.json" not in names)
            with scratch.folder(folder) as staging:
                (staging / _OLD).mkdir()
                (staging / ledger.NAME).write_bytes(msgspec.json.encode(recorded))
                for name, content in contents.items():
                    (staging / name).write_bytes(content)
                _replace(folder, [ledger.NAME, *names], staging)
            # Any that still has old files was left by a command that was killed.
            for left in [*folder.glob(f"{scratch.PREFIX}*/{_OLD}")]:
                shutil.rmtree(left.parent, ignore_errors=True)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror or error}.", ELSEWHERE) from None


def adopt(folder: Path, names: Sequence[str]) -> None:
    """Enter these files in the ledger as they are, with a copy of any that it did not know."""
    recorded = ledger.read(folder)
    unknown = [name for name in names if (folder / name).exists() and name not in recorded.files]
    if unknown:
        write(folder, unknown, {name: (folder / name).read_bytes() for name in unknown})


def remove(folder: Path, names: Sequence[str]) -> None:
    """Remove these files of mechfit's, and the folder too if it holds nothing else."""
    write(folder, names, {})
    if [each.name for each in folder.iterdir()] == [ledger.NAME]:
        with contextlib.suppress(OSError):  # someone is looking at it
            (folder / ledger.NAME).unlink()
            folder.rmdir()


def _updated(folder: Path, names: Sequence[str], contents: Mapping[str, bytes]) -> Ledger:
    recorded = ledger.read(folder)
    for name in names:
        recorded.files[name] = [ledger.digest(contents[name])] if name in contents else []
        if (folder / name).exists():
            recorded.files[name].append(ledger.digest_of(folder / name))
    recorded.files = {name: digests for name, digests in recorded.files.items() if digests}
    return recorded


def _keep_unrecorded(folder: Path, names: Sequence[str]) -> None:
    """Copy aside the files that are probably mechfit's own, and might have been edited."""
    recorded = ledger.read(folder)
    paths = [folder / name for name in names if (folder / name).exists()]
    doubtful = [path for path in paths if ledger.origin(path, recorded) is Origin.UNRECORDED]
    if not doubtful:
        return
    places = (folder / f"earlier-{number}" for number in itertools.count(1))
    place = next(each for each in places if not os.path.lexists(each))
    place.mkdir()
    for path in doubtful:
        shutil.copy2(path, place)
    logging.getLogger("mechfit").warning(
        f"There is no record of whether {listed((path.name for path in doubtful), 3)} had been edited, so "
        f"copies are kept in {place}."
    )


def _replace(folder: Path, names: Sequence[str], staging: Path) -> None:
    old = staging / _OLD
    with contextlib.ExitStack() as undo:
        for name in names:
            path = folder / name
            existed = path.exists()
            try:
                if existed:
                    shutil.copy2(path, old / name)
                if (staging / name).exists():
                    (staging / name).replace(path)
                else:
                    path.unlink(missing_ok=True)
            except PermissionError:
                raise _in_use(path) from None
            if existed:
                undo.callback((old / name).replace, path)
            else:
                undo.callback(path.unlink, missing_ok=True)
        undo.pop_all()


def _lock(folder: Path) -> filelock.BaseFileLock:
    """One command at a time replaces a folder's files. The lock lies elsewhere, to keep the folder clean."""
    name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:2]
    return filelock.FileLock(caches.folder() / f"{name}.lock")
