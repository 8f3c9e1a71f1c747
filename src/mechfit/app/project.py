"""A project's folder. docs/reference/formats.md describes what it holds."""

import copy
import functools
import hashlib
import itertools
from collections.abc import Iterable
from pathlib import Path

import filelock
import msgspec

from mechfit import __version__
from mechfit.app.study import Study
from mechfit.errors import InputError
from mechfit.runtime import output

DATA, RESULTS, COMPARED = "data", "results", "compare"
STUDY, STATE, FITTED = "study.toml", "project.json", "study.sha256"
_FORMAT = 1
_MOST_STEPS = 100  # that can be undone


class _State(msgspec.Struct):
    format: int = _FORMAT
    revision: int = 0  # rises at every change, so that a tab can tell that it is behind
    history: list[Study] = msgspec.field(default_factory=lambda: [Study()])
    at: int = 0
    written: str = ""  # the study file, as it was last written


class Project:
    def __init__(self, folder: Path) -> None:
        """Only one app at a time has it open."""
        self.folder, state = folder.resolve(), folder / STATE
        if (
            folder.is_dir()
            and not state.exists()
            and any(not e.name.startswith(".") for e in folder.iterdir())
        ):
            raise InputError(f"{folder} holds other files, and is no project. Name a new or an empty folder.")
        output.check(folder, [STATE])
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(self.folder / ".lock")
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{folder} is open in another mechfit app. Use that, or stop it.") from None
        self._state = self._read(state) if state.exists() else _State()
        if not state.exists():
            self._save(self._state, "")

    def _read(self, path: Path) -> _State:
        try:
            if msgspec.json.decode(content := path.read_bytes(), type=_Versioned).format > _FORMAT:
                raise InputError(f"{path} is from a later mechfit. Upgrade mechfit to open it.")
            state = msgspec.json.decode(content, type=_State)
            state.history[state.at]
        except (msgspec.DecodeError, IndexError) as error:
            raise InputError(
                f"{path} is damaged ({error}). Start a new project with the files in {DATA}."
            ) from None
        for name in {run.path for study in state.history for run in study.runs}:
            if not (self.folder / name).resolve().is_relative_to(self.folder / DATA):
                raise InputError(f"{path} names {name}, which is outside its folder {DATA}. Copy it there.")
        return state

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
        self._save(_State(_FORMAT, self.revision + 1, history, len(history) - 1), text)

    def step(self, steps: int, text: str) -> None:
        self._save(_State(_FORMAT, self.revision + 1, self._state.history, self._state.at + steps), text)

    def _save(self, state: _State, text: str) -> None:
        file, state = self.folder / STUDY, copy.copy(state)
        contents = {STUDY: text.encode()} if text else {}
        if file.is_file() and (found := file.read_bytes()).decode(errors="replace") != self._state.written:
            names = (f"study, edited {number}.toml" for number in itertools.count(1))
            contents[next(name for name in names if not (self.folder / name).exists())] = found
        state.written = text
        contents[STATE] = msgspec.json.encode(state)
        output.write(self.folder, list(dict.fromkeys([*contents, STUDY])), contents)
        self._state = state

    def digest(self, text: str, paths: Iterable[str]) -> str:
        """Of all that a fit's numbers depend on: its study file, the files that it names, and the release."""
        own = (self.folder / each for each in paths)
        files = [file for path in own for file in sorted([path, *path.rglob("*")]) if file.is_file()]
        parts = (_digest(file, (status := file.stat()).st_mtime_ns, status.st_size) for file in files)
        return hashlib.sha256(repr((__version__, text, *parts)).encode()).hexdigest()

    def fitted(self, folder: str) -> str:
        """The digest of the study that the results in that folder belong to."""
        path = self.folder / folder / FITTED
        return path.read_text("ascii", "replace") if path.is_file() else ""


class _Versioned(msgspec.Struct):
    format: int


@functools.lru_cache(4096)
def _digest(file: Path, *unchanged: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
