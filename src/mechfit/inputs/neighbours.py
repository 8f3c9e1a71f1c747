"""Let a model's file import the modules beside it, as they are now, and leave no trace of them."""

import contextlib
import importlib
import sys
import threading
import types
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

from mechfit.runtime.authorship import is_own_file, is_own_module

_lock = threading.RLock()


class _FromSource(SourceFileLoader):
    """Python's own cache misses an edit that keeps a file's size and comes within a second."""

    def get_code(self, fullname: str) -> types.CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Finder:
    def __init__(self, usual: list[str]) -> None:
        self.usual = usual
        self.found: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if path is not None and name.partition(".")[0] not in self.found:
            return None
        added = [each for each in sys.path if each not in self.usual]
        spec = PathFinder.find_spec(name, path)
        if spec is None or (path is None and PathFinder.find_spec(name, added) is None):
            return None
        if isinstance(spec.loader, SourceFileLoader) and is_own_file(spec.loader.path):
            spec.loader = _FromSource(name, spec.loader.path)
        elif spec.origin is not None or any(
            finder.find_spec(name, path) for finder in sys.meta_path if finder not in (self, PathFinder)
        ):
            return None  # compiled, or installed, rather than a plain folder
        self.found.add(name)
        return spec


@contextlib.contextmanager
def importable(folder: Path) -> Iterator[None]:
    with _lock:
        usual = sys.path[:]
        hidden = _in_the_way(folder)
        finder: Any = _Finder([each for each in usual if each != str(folder)])
        for name in hidden:
            del sys.modules[name]
        sys.path.insert(0, str(folder))
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
        importlib.invalidate_caches()
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
            sys.path[:] = usual
            for name in finder.found:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)


def _in_the_way(folder: Path) -> dict[str, types.ModuleType]:
    """The user's modules that bear a neighbour's name.

    If they are the neighbours themselves and no file has been edited since, they stay: the user may have set
    something in them.
    """
    offered = {path.stem for path in folder.glob("*.py")} | {
        path.parent.name for path in folder.glob("*/*.py")
    }
    tops = {name for name in offered - {"__main__"} if name in sys.modules and is_own_module(name)}
    named = {name: each for name, each in list(sys.modules.items()) if name.partition(".")[0] in tops}
    return {} if all(_is_current(each, folder) for each in named.values()) else named


def _is_current(module: types.ModuleType, folder: Path) -> bool:
    file = getattr(module, "__file__", None)
    if not file:
        return any(Path(each).resolve().is_relative_to(folder) for each in getattr(module, "__path__", ()))
    source = Path(file).resolve()
    expected = folder.joinpath(*module.__name__.split("."))
    if source not in (expected.with_suffix(".py"), expected / "__init__.py"):
        return False
    try:  # its compiled file was written when it was imported
        return (
            source.stat().st_mtime_ns <= Path(getattr(module, "__cached__", None) or "?").stat().st_mtime_ns
        )
    except OSError:
        return False
