"""Which files in a folder are mechfit's own to replace: those that it wrote, and that nobody has changed."""

import enum
import hashlib
from pathlib import Path

import msgspec

NAME = ".mechfit.json"
_TOGETHER = 0.2  # seconds; one command's files are written within this, and an edit by hand comes later


class Ledger(msgspec.Struct, omit_defaults=True):
    """What mechfit has written into one folder.

    A file has the digest of its last content and of the one before, because the ledger is replaced first,
    and a command can be killed just after that.
    """

    files: dict[str, list[str]] = {}
    result: str = ""  # the digest of the result that the files show
    in_batch: bool = False  # the folder is one of a batch's, and goes when the batch no longer has its file


class _Summary(msgspec.Struct):
    """What the summary of every kind of result begins with."""

    format: int
    verdict: str
    findings: list


class Origin(enum.Enum):
    OURS = enum.auto()
    EDITED = enum.auto()  # since mechfit wrote it
    FOREIGN = enum.auto()
    UNRECORDED = enum.auto()  # it looks like ours, but has no entry, so an edit cannot be ruled out


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of(path: Path) -> str:
    """Without reading it whole, since a batch's store may be large."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read(folder: Path) -> Ledger:
    """Without a readable ledger, nothing in the folder is ours."""
    try:
        return msgspec.json.decode((folder / NAME).read_bytes(), type=Ledger)
    except (OSError, msgspec.DecodeError):
        return Ledger()


def origin(path: Path, ledger: Ledger) -> Origin:
    """Of a file that exists. `ledger` is that of its folder."""
    if path.is_symlink() or not path.is_file():
        return Origin.FOREIGN
    if path.name in ledger.files:
        return Origin.OURS if digest_of(path) in ledger.files[path.name] else Origin.EDITED
    if _is_among_unrecorded_results(path.parent) and _was_written_with_others(path):
        return Origin.UNRECORDED
    return Origin.FOREIGN


def _is_among_unrecorded_results(folder: Path) -> bool:
    """Results have no ledger if an earlier release wrote them, or if they were copied without it."""
    places = [folder, *folder.glob("001-*")]  # a batch's summaries are in its fits' folders
    if folder.name == "figures":
        places.append(folder.parent)
    return any(_has_unrecorded_summary(place) for place in places)


def _has_unrecorded_summary(folder: Path) -> bool:
    try:
        msgspec.json.decode((folder / "summary.json").read_bytes(), type=_Summary)
    except (OSError, msgspec.DecodeError):
        return False
    return "summary.json" not in read(folder).files


def _was_written_with_others(path: Path) -> bool:
    written = path.stat().st_mtime
    others = (each for each in path.parent.iterdir() if each != path and each.is_file())
    return any(abs(each.stat().st_mtime - written) < _TOGETHER for each in others)
