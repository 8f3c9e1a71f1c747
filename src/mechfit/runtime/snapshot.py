"""Copy the user's code by value, with every constant, array, class and module of theirs that it reaches.

cloudpickle would only name whatever can be imported, and would give back the very same classes.
"""

import abc
import builtins
import contextlib
import dis
import functools
import hashlib
import importlib.util
import io
import pickle
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

import cloudpickle

from mechfit.runtime.authorship import explained, is_own_file, is_own_module

_FUNCTION_PARTS = "__defaults__ __kwdefaults__ __dict__ __annotations__ __doc__ __module__ __qualname__"
_MADE_ANEW = "__builtins__ __loader__ __spec__ __path__ __dict__ __weakref__ __slotnames__ _abc_impl"
_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_PROMPTS = ("In", "Out", "exit", "quit", "get_ipython")  # a notebook's own globals
_IMMUTABLE = 1 << 8  # the flag of a class that is written in C
_loading = threading.local()
_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_CACHED = type(functools.cache(len))


class Snapshot:
    """Objects that cannot be copied, such as an open file, are shared with the original."""

    def __init__(self, original: Any) -> None:
        self._shared: dict[int, Any] = {}
        self._pickled = dumps(original, self._shared)
        file = io.BytesIO()
        _Canonical(file, {}).dump(original)
        self.digest = hashlib.sha256(file.getbuffer()).hexdigest()

    def copy(self) -> Any:
        _loading.shared = self._shared
        return pickle.loads(self._pickled)


def dumps(original: Any, shared: dict[int, Any] | None = None) -> bytes:
    """Without `shared` it is for another process, which then needs none of the user's modules."""
    modules = len(sys.modules)
    file = io.BytesIO()
    _ByValue(file, shared).dump(original)
    if len(sys.modules) > modules:  # an import may have added to a package that was already copied
        (shared or {}).clear()
        file = io.BytesIO()
        _ByValue(file, shared).dump(original)
    return file.getvalue()


class _Module(types.ModuleType):
    """A module's copy. The `import` statements of its functions find copies too."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        imported: dict[tuple, Any] = {}

        def find(name: str, scope: Any = None, _: Any = None, names: Any = (), level: int = 0) -> Any:
            key = name, tuple(names or ()), level
            if isinstance(imported.get(key), Exception):
                raise imported[key].with_traceback(None)
            return imported[key] if key in imported else __import__(name, scope, None, names, level)

        self.__builtins__ = vars(builtins) | {"__import__": find, "__imported__": imported}

    def __reduce__(self) -> tuple:
        return _Module, (self.__name__,), _contents(self)


class _Scope:
    """Stands for the globals that a module and its functions share."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> tuple:
        return _Module, (self.name,)


class _Shared:
    def __init__(self, key: int) -> None:
        self.key = key

    def __reduce__(self) -> tuple:
        return _shared, (self.key,)


class _Unsent:
    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __reduce__(self) -> tuple:
        return _Unsent, (self.kind,)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"A {self.kind} cannot be sent to a worker. Make it inside the function")


class _ByValue(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, shared: dict[int, Any] | None) -> None:
        super().__init__(file, protocol=5)
        self.shared = shared
        self.scopes: dict[int, _Scope] = {}

    def reducer_override(self, each: Any) -> Any:
        if isinstance(each, types.ModuleType):
            if _library_of(vars(each)) is each:
                return importlib.import_module, (each.__name__,)
            return _same, (self._scope(vars(each)),), _contents(each), None, None, _fill_module
        if not isinstance(each, types.FunctionType | type):
            return self._instance(each)
        own = is_own_module(each.__module__)
        local = "<" in each.__qualname__
        if isinstance(each, types.FunctionType):
            return self._function(each) if own or local else super().reducer_override(each)
        if own and type(each) in (type, abc.ABCMeta) and not each.__flags__ & _IMMUTABLE:
            return _class(each)
        # An enum, say, whose members are compared by identity.
        return (
            self._kept(each) if (own or local) and self.shared is not None else super().reducer_override(each)
        )

    def _instance(self, each: Any) -> Any:
        kind = type(each)
        if kind in _LOCKS:
            return _LOCKS[kind], ()
        if kind is _CACHED and is_own_module(each.__module__):
            return _cached, (each.__wrapped__, each.cache_parameters())
        if kind is functools.cached_property:
            return kind, (each.func,), {"attrname": each.attrname}
        name = _library_name(each) if callable(each) else None
        if name:
            return name
        sentinel = _sentinel(each)
        if sentinel:
            return getattr, sentinel
        # A copy of a marker would not be recognised, and one of Numba's functions would compile again.
        better_shared = kind is object or kind.__module__.startswith("numba.")
        if isinstance(each, io.IOBase) or (better_shared and self.shared is not None):
            return self._kept(each)
        if kind in self.dispatch_table or kind is pickle.PickleBuffer:
            return NotImplemented
        try:
            return each.__reduce_ex__(5)
        except Exception:
            return self._kept(each)

    def _kept(self, each: Any) -> tuple:
        if self.shared is None:
            return _Unsent, (type(each).__name__,)
        self.shared[id(each)] = each
        return _shared, (id(each),)

    def _scope(self, scope: dict[str, Any]) -> _Scope:
        return self.scopes.setdefault(id(scope), _Scope(str(scope.get("__name__"))))

    def _function(self, function: Any) -> tuple:
        scope = function.__globals__
        library = _library_of(function.__globals__)
        codes = [] if library else list(_codes(function.__code__))  # a library's wrapper keeps its globals
        names = [s.argval for code in codes for s in dis.get_instructions(code) if s.opname in _READS]
        if {"eval", "exec", "globals"} & set(names):  # it may read any of them
            names = [name for name in scope if not name.startswith("_") and name not in _PROMPTS]
        used = {name: scope[name] for name in (*names, "__package__") if name in scope}
        cells = {}
        for at, cell in enumerate(function.__closure__ or ()):
            with contextlib.suppress(ValueError):  # an empty one
                cells[at] = cell.cell_contents
        parts = {name: getattr(function, name) for name in _FUNCTION_PARTS.split()}
        state = used, cells, parts, dict(_imports(function, codes))
        file: Any = function.__code__.co_filename
        if self.shared is not None:  # a cell that is run again may get another name, and is the same code
            key = -len(self.shared) - 1
            self.shared[key] = file
            file = _Shared(key)
        made = function.__code__, file, library or self._scope(scope), function.__name__
        return _blank_function, made, state, None, None, _fill_function


class _Canonical(_ByValue):
    """Not for loading. Equal things give equal bytes in every process, whatever the order of their sets."""

    def persistent_id(self, each: Any) -> Any:
        if type(each) in (set, frozenset):
            return sorted(each, key=repr)
        return sys.intern(each) if type(each) is str else None


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _imports(function: Any, codes: list[types.CodeType]) -> Iterator[tuple[tuple, Any]]:
    """The user's modules that a function imports when it runs, or the errors that it would get."""
    known = function.__builtins__.get("__imported__", {})
    for code in codes:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname != "IMPORT_NAME":
                continue
            key = step.argval, tuple(names.argval or ()), level.argval
            if key in known:
                yield key, known[key]
            elif key[2] or _is_own_import(key[0].partition(".")[0]):
                try:
                    yield key, __import__(key[0], function.__globals__, None, *key[1:])
                except Exception as error:
                    yield key, error if isinstance(error, ImportError) else explained(error, "A module")


def _library_of(scope: dict[str, Any]) -> types.ModuleType | None:
    name = str(scope.get("__name__"))
    module = sys.modules.get(name)
    return module if getattr(module, "__dict__", None) is scope and not is_own_module(name) else None


def _is_own_import(name: str) -> bool:
    if name in sys.modules:
        return is_own_module(name)
    spec = importlib.util.find_spec(name)
    files = [spec.origin] if spec and spec.has_location else spec and spec.submodule_search_locations
    return any(is_own_file(str(file)) for file in files or ())


def _library_name(each: Any) -> str | None:
    """A library's callable object, such as jax.numpy.exp, is sent by name as a function would be."""
    with contextlib.suppress(Exception):
        if getattr(sys.modules[each.__module__], each.__name__) is each and not is_own_module(
            each.__module__
        ):
            return each.__name__
    return None


def _sentinel(each: Any) -> tuple[types.ModuleType, str] | None:
    """Where a library keeps an object that has nothing but its identity, such as dataclasses.MISSING."""
    home = type(each).__module__
    if getattr(each, "__dict__", None) != {} or is_own_module(home):
        return None
    return next(((sys.modules[home], n) for n, v in vars(sys.modules[home]).items() if v is each), None)


def _contents(holder: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if name not in _MADE_ANEW.split()}


def _class(cls: type) -> tuple:
    first = {
        name: vars(cls)[name] for name in ("__module__", "__slots__", "__orig_bases__") if name in vars(cls)
    }
    rest = {n: v for n, v in _contents(cls).items() if not isinstance(v, types.MemberDescriptorType)}
    made = cls.__name__, cls.__bases__, first | {"__qualname__": cls.__qualname__}
    return type(cls), made, rest, None, None, _fill_class


def _fill_class(cls: type, contents: dict[str, Any]) -> None:
    for name, value in contents.items():
        setattr(cls, name, value)


def _fill_module(module: _Module, contents: dict[str, Any]) -> None:
    vars(module).update(contents)


def _blank_function(code: types.CodeType, file: str, module: types.ModuleType, name: str) -> Any:
    cells = tuple(types.CellType() for _ in code.co_freevars)
    return types.FunctionType(_from_file(code, file), vars(module), name, None, cells)


def _from_file(code: types.CodeType, file: str) -> types.CodeType:
    """cloudpickle drops the file's name, which errors need."""
    inner = (_from_file(each, file) if isinstance(each, types.CodeType) else each for each in code.co_consts)
    return code.replace(co_filename=file, co_consts=tuple(inner))


def _fill_function(function: Any, state: tuple) -> None:
    used, cells, parts, imported = state
    function.__globals__.update(used)
    function.__builtins__.get("__imported__", {}).update(imported)
    for at, value in cells.items():
        function.__closure__[at].cell_contents = value
    for name, value in parts.items():
        setattr(function, name, value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _same(each: Any) -> Any:
    return each


def _shared(key: int) -> Any:
    return _loading.shared[key]
