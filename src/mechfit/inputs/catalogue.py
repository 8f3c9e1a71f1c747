"""Find a model by its name or by the path of its file."""

import contextlib
import dataclasses
import functools
import importlib.util
import linecache
import sys
import types
from pathlib import Path

from mechfit.errors import InputError, listed, unknown
from mechfit.inputs import neighbours, registry
from mechfit.language.model import SEALED, Model
from mechfit.runtime.authorship import explained
from mechfit.runtime.snapshot import Snapshot

# The wheel carries the models inside the package; a checkout has them at its root.
_PACKAGE = Path(__file__).parents[1]
BUILT_IN = next(
    each.resolve() for each in (_PACKAGE / "models", _PACKAGE.parents[1] / "models") if each.is_dir()
)
_latest: dict[Path, tuple[str, dict[str, Model]]] = {}  # so that experiments of one file's model are stacked


def models() -> dict[str, Model]:
    """The models by name: those that are built in, then those of any installed instruments."""
    found = {}
    for name in registry.model_names(_files()):
        try:
            found[name] = find_model(name)
        except registry.Broken as error:
            registry.warn_once(str(error))
    return found


def _files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.py"))}


def find_model(name: Model | str | Path) -> Model:
    """`name` is a model, its name, `file.py`, `file.py:function`, or a file that an instrument loads."""
    if isinstance(name, Model):
        return name
    if callable(name):
        raise InputError(f"{name.__name__} is a plain function. Put @mechfit.model above it.")
    file, found, function = str(name).rpartition(".py:")
    path = Path(file + ".py" if found else name)
    if path.suffix != ".py":
        made = registry.model_in(path)
        if made:
            return made
        built_in = _files()
        known = registry.model_names(built_in)
        if str(name) not in known:
            raise InputError(f"{unknown('model', str(name), known)} Or give the path of a .py file.")
        if str(name) not in built_in:
            return dataclasses.replace(registry.named_model(str(name)), installed=True)
        path = built_in[str(name)]
    try:
        defined = _models_in(path.resolve(), path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot open the model file {path}: {error.strerror}. Check the path.") from None
    if found and function not in defined:
        raise unknown("model", function, defined)
    if not defined:
        raise InputError(f"{path} defines no model. Put @mechfit.model above the model's function.")
    if not found and len(defined) > 1:
        raise InputError(f"{path} defines {listed(defined)}. Choose one, as in {path}:{next(iter(defined))}.")
    return defined[function] if found else next(iter(defined.values()))


def reference(model: Model) -> str | None:
    """What `find_model` finds this model by, if it came from a file or by its name."""
    if model.installed:
        return model.name
    if model.file is None:
        return None
    if model.file.parent == BUILT_IN:
        return model.file.stem
    nearby = model.file.is_relative_to(Path.cwd())
    path = model.file.relative_to(Path.cwd()) if nearby else model.file
    return f"{path}:{model.name}" if path.suffix == ".py" else str(path)


@functools.cache
def _built_in(path: Path, source: bytes) -> dict[str, Model]:
    return {name: dataclasses.replace(each, stamp=SEALED) for name, each in _run(path, source).items()}


def _models_in(path: Path, source: bytes) -> dict[str, Model]:
    """A user's file is run every time, because what it imports or loads may have changed."""
    if path.parent == BUILT_IN:
        return _built_in(path, source)
    with neighbours.importable(path.parent):
        found = _run(path, source)
        with contextlib.suppress(Exception):  # a copy takes along the neighbours that its functions import
            snapshot = Snapshot(found)
            if _latest.get(path, ("",))[0] != snapshot.digest:
                _latest[path] = snapshot.digest, snapshot.copy()
            return _latest[path][1]
        return found


def _run(path: Path, source: bytes) -> dict[str, Model]:
    module = types.ModuleType(f"mechfit_model_{path.stem}")
    module.__file__ = str(path)
    linecache.clearcache()  # or an error would quote a line as it was before an edit
    # Dataclasses look their module up by name. Afterwards it must not be importable, so that worker
    # processes are sent the model itself.
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise explained(error, "The model's file") from error
    finally:
        del sys.modules[module.__name__]
    own = [
        m for m in vars(module).values() if isinstance(m, Model) and m.function.__module__ == module.__name__
    ]
    return {
        model.name: dataclasses.replace(model, file=path, source=importlib.util.decode_source(source))
        for model in own
    }
