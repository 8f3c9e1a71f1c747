"""Tell the user's own code from the libraries', and point at the line of it that failed."""

import contextlib
import functools
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

import jax

from mechfit.errors import InputError

_LIBRARIES = [
    Path(folder).resolve()
    for folder in (sysconfig.get_path("stdlib"), site.getusersitepackages(), Path(__file__).parents[1])
]
_NO_COUNT = "A parameter or the data cannot count a loop or index a list. Use an option, or jax.lax.scan."
_ADVICE = {  # by words in an error's name or text
    "TracerBoolConversionError": "Python's `if`, `and`, `or`, `max` and `min` cannot test a parameter or "
    "the data. Use jax.numpy.where, `&`, `|` or jax.numpy.maximum instead.",
    "Only integer scalar arrays": _NO_COUNT,
    "TracerIntegerConversionError": _NO_COUNT,
    "for *: 'list'": "A list cannot be multiplied by a parameter. Make it an array with jax.numpy.array.",
    "'Recorder' object has no": "Declare an unknown with m.param or m.nuisance, a result with m.derive, and "
    "measurements with m.observe. docs/reference/model-language.md lists the rest.",
    "got an unexpected keyword argument 'shape'": 'A vector is declared by name, as in dims={"site": 4}.',
    "NonConcreteBooleanIndexError": "A mask cannot select from the data. Use jax.numpy.where, or `use=` in "
    "m.observe.",
    "JAX arrays are immutable": "An array cannot be changed in place. Write `y = y.at[i].set(value)`.",
    "Error: xor ": "`^` is not a power in Python. Write `**`.",
    "Error: bitwise_xor ": "`^` is not a power in Python. Write `**`.",
}


@functools.cache
def is_own_file(file: str) -> bool:
    path = Path(file).resolve()
    installed = {"site-packages", "dist-packages"} & set(path.parts) or file.startswith("<frozen")
    return not installed and not any(path.is_relative_to(folder) for folder in _LIBRARIES)


def is_own_module(name: str | None) -> bool:
    module = sys.modules.get(name or "")
    if name == "__main__" or module is None:
        return True
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    if file is None:
        return str(name).partition(".")[0] not in sys.stdlib_module_names and is_own_parent(str(name))
    # Bindings to compiled code cannot be copied.
    bound = (type(each).__module__ == "ctypes" for each in list(vars(module).values()))
    return is_own_file(file) and not file.endswith((".so", ".pyd")) and not any(bound)


def is_own_parent(name: str) -> bool:
    return "." not in name or is_own_module(name.rpartition(".")[0])


def place(error: BaseException) -> str:
    """The last line of the user's that ran, or nothing."""
    if isinstance(error, SyntaxError) and error.filename and is_own_file(error.filename):
        return f"{error.filename}, line {error.lineno} ({(error.text or '').strip()})"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_own_file(frame.filename)]
    own = [frame for frame in own if frame.line] or own  # generated code has no text
    if not own:
        return ""
    last = own[-1]
    place = f"{last.filename}, line {last.lineno}"
    return f"{place} ({last.line})" if last.line else place


@contextlib.contextmanager
def blamed(what: str) -> Iterator[None]:
    """For our code that calls the user's. An error in which theirs had no part is left as it is."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) or not place(error):
            raise
        raise explained(error, what) from error


def explained(error: Exception, what: str) -> InputError:
    """`what` failed, such as "The model"."""
    where = place(error)
    if isinstance(error, InputError):
        said = str(error).startswith("In ") or " failed in " in str(error)
        return InputError(f"In {where}: {error}" if where and not said else str(error))
    first = error.msg if isinstance(error, SyntaxError) else str(error).strip().partition("\n")[0]
    text = f"{type(error).__name__}: {first.removesuffix('.')}"
    cause = next((advice for words, advice in _ADVICE.items() if words in text), None)
    if cause is None and isinstance(
        error, jax.errors.TracerArrayConversionError | jax.errors.ConcretizationTypeError
    ):
        cause = "NumPy and math cannot act on a parameter or the data. Use jax.numpy instead."
    text = text.replace("DynamicJaxprTracer", "array").replace("BatchTracer", "array")
    cause = cause or f"{text.replace('.__init__()', '()')}. Correct that line."
    return InputError(f"{what} failed{f' in {where}' if where else ''}: {cause}")
