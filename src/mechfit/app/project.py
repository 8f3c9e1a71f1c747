"""A project's folder. docs/reference/formats.md describes what it holds."""

import functools
import hashlib
import itertools
import os
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path

import filelock
import msgspec
from msgspec import structs

from mechfit import InputError, __version__
from mechfit.app.migration import Format1Study, from_format_1
from mechfit.app.study import Study

DATA = "data"
RESULTS = "results"
COMPARED = "compare"
WAITING = ".dropped"  # files that are still coming
STUDY = "study.toml"
_STATE = "project.json"
_FITTED = "study.sha256"
_LOCK = ".lock"
_FORMAT = 2
_MOST_STEPS = 100  # that can be undone


class _Versioned(msgspec.Struct):
    format: int


class _Format1(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    history: list[Format1Study]
    revision: int = 0
    at: int = 0
    written: str = ""


class _State(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    history: list[Study]
    revision: int = 0  # rises at every change, so that a tab can tell that it is behind
    at: int = 0
    written: dict[str, str] = {}  # the digest of each study file as the app last wrote it


class Project:
    def __init__(self, folder: Path) -> None:
        """Only one app at a time has it open. A folder that is refused is left as it was."""
        self.folder = folder.resolve()
        self.set_aside: list[str] = []  # what the user has yet to be told
        try:
            self._read()
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock = filelock.FileLock(self.folder / _LOCK)
            self._lock.acquire(blocking=False)
            self._state = self._read()  # another app may have changed it before it let go
            if not (self.folder / _STATE).exists():
                self._save(self._state, {})
        except filelock.Timeout:
            raise InputError(f"{folder} is open in another mechfit app. Use that, or stop it.") from None
        except OSError as error:
            raise InputError(f"Cannot keep a project in {folder}: {error.strerror}. Name another.") from None

    def _read(self) -> _State:
        path = self.folder / _STATE
        if not path.exists():
            self._check_empty()
            return _State(_FORMAT, [Study()])
        try:
            state = _decoded(path.read_bytes())
        except msgspec.DecodeError as error:
            raise InputError(
                f"{path} is damaged, or is not mechfit's ({error}). Name a new folder, and drop your data "
                "into that project."
            ) from None
        if state is None:
            raise InputError(f"{path} is from a later mechfit. Upgrade mechfit to open it.")
        for name in {run.path for study in state.history for run in study.runs}:
            if not (self.folder / name).resolve().is_relative_to(self.folder / DATA):
                raise InputError(f"{path} names {name}, which is outside its folder {DATA}. Copy it there.")
        return state

    def _check_empty(self) -> None:
        """But for what a system, or an app that was stopped at once, leaves in a folder."""
        for each in self.folder.iterdir() if self.folder.is_dir() else ():
            is_in_the_way = each.name == WAITING or (each.name == _LOCK and each.stat().st_size > 0)
            if is_in_the_way or not each.name.startswith("."):
                raise InputError(
                    f"{self.folder} holds other files, and is no project. Name a new or an empty folder."
                )

    @property
    def study(self) -> Study:
        return self._state.history[self._state.at]

    @property
    def revision(self) -> int:
        return self._state.revision

    def beside(self, steps: int) -> Study | None:
        """The study as it was, or as it would be again."""
        at = self._state.at + steps
        return self._state.history[at] if 0 <= at < len(self._state.history) else None

    def record(self, study: Study, text: str) -> None:
        """`text` is its study file, or empty if it cannot be fitted."""
        history = [*self._state.history[: self._state.at + 1], study][-_MOST_STEPS - 1 :]
        state = structs.replace(self._state, revision=self.revision + 1, history=history, at=len(history) - 1)
        self._save(state, {STUDY: text})

    def step(self, steps: int, text: str) -> None:
        state = structs.replace(self._state, revision=self.revision + 1, at=self._state.at + steps)
        self._save(state, {STUDY: text})

    def write_studies(self, texts: Mapping[str, str]) -> None:
        """By their paths in the project, just before they are fitted."""
        self._save(self._state, texts)

    def _save(self, state: _State, texts: Mapping[str, str]) -> None:
        written = dict(state.written)
        for name, text in texts.items():
            self._write_study(name, text.encode())
            written[name] = _digest_of(text.encode())
        state = structs.replace(state, written=written)
        _replace(self.folder / _STATE, msgspec.json.encode(state))
        self._state = state

    def _write_study(self, name: str, content: bytes) -> None:
        """One that the user wrote or edited is never replaced. It gets another name, and the page says so."""
        path = self.folder / name
        found = path.read_bytes() if path.is_file() and not path.is_symlink() else None
        if found == content:
            return
        is_ours = found is not None and _digest_of(found) == self._state.written.get(name)
        if os.path.lexists(path) and not is_ours:
            others = (path.with_stem(f"{path.stem}, edited {number}") for number in itertools.count(1))
            kept = path.rename(next(each for each in others if not os.path.lexists(each)))
            self.set_aside.append(
                f"{name} had been edited outside the app, which does not read it. Your version is kept as "
                f"“{kept.name}”."
            )
        if content:
            _replace(path, content)
        else:
            path.unlink(missing_ok=True)

    def digest(self, text: str, paths: Iterable[str]) -> str:
        """Of all that a fit's numbers depend on: its study file, the files that it names, and the release."""
        files = [file for path in paths for file in files_in(self.folder / path)]
        return _digest_of(repr((__version__, text, *map(_digest_of_file, files))).encode())

    def fitted(self, results: str) -> str:
        """The digest of the study that those results belong to. Without one they are not shown."""
        marker = self.folder / results / _FITTED
        summary = self.folder / results / "summary.json"
        if not marker.is_file() or not summary.is_file():
            return ""
        study, _, of_summary = marker.read_text("ascii", "replace").partition("\n")
        if not of_summary:  # format 1 could mean another fit by the same study file, so these are stale
            return f"format 1: {study}"
        # A command may have written another result there since.
        return study if of_summary == _digest_of_file(summary) else ""


def mark_fitted(results: Path, digest: str) -> None:
    """Say which study the results in that folder belong to."""
    _replace(results / _FITTED, f"{digest}\n{_digest_of_file(results / 'summary.json')}".encode())


def files_in(path: Path) -> list[Path]:
    """The file itself, or all that the folder holds."""
    return [each for each in sorted([path, *path.rglob("*")]) if each.is_file()]


def _decoded(content: bytes) -> _State | None:
    """None if its format is a later one."""
    version = msgspec.json.decode(content, type=_Versioned).format
    if version > _FORMAT:
        return None
    if version == 1:
        old = msgspec.json.decode(content, type=_Format1)
        history = [from_format_1(each) for each in old.history]
        state = _State(_FORMAT, history, old.revision, old.at, {STUDY: _digest_of(old.written.encode())})
    else:
        state = msgspec.json.decode(content, type=_State)
    if not 0 <= state.at < len(state.history):
        raise msgspec.DecodeError(f"it has no step {state.at}")
    return state


def _replace(path: Path, content: bytes) -> None:
    """At once, so that a crash leaves the old content or the new."""
    path.parent.mkdir(exist_ok=True)
    new = path.with_name(f".writing-{secrets.token_hex(8)}")
    try:
        new.write_bytes(content)
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)


def _digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digest_of_file(file: Path) -> str:
    status = file.stat()
    return _remembered_digest(file.absolute(), status.st_mtime_ns, status.st_size)


@functools.lru_cache(4096)
def _remembered_digest(file: Path, modified: int, size: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
