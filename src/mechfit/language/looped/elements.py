"""JAX's primitives that work element by element, and on whole numbers, which are held as their 64 bits."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mechfit.language.looped.cells import Block, Cells
from mechfit.language.unrolled import primitives
from mechfit.language.unrolled.primitives import Unsupported
from mechfit.physics.ode.tape import Tape

_FLOATS = np.float64, np.bool_
_WHOLE = np.int64, np.uint64, np.int32, np.uint32


def is_float(dtype: Any) -> bool:
    return dtype in _FLOATS


def is_held(dtype: Any) -> bool:
    """A narrower float would have to be rounded."""
    return dtype in (*_FLOATS, *_WHOLE)


def is_elementwise(name: str) -> bool:
    return name in _OF_FLOATS or name in _OF_WHOLE_NUMBERS


def applied(block: Block, name: str, dtype: Any, *arrays: Cells) -> Cells:
    """To arrays of this type."""
    functions = _OF_FLOATS if is_float(dtype) else _OF_WHOLE_NUMBERS
    if name not in functions or (dtype == np.uint64 and name in _NEEDING_A_SIGN):
        raise Unsupported
    if is_float(dtype):
        return block.each(functions[name], *arrays)
    if (name, dtype) in _NEEDING_THE_WIDTH:
        raise Unsupported
    found = block.each(functions[name], *arrays, of_floats=False)
    return _narrowed(block, found, dtype) if name in _OVERFLOWING else found


def combining(name: str, dtype: Any) -> Callable[[Tape, Any, Any], Any]:
    """The operation of a reduction."""
    if dtype in (np.uint64, np.uint32):
        raise Unsupported
    return (_OF_FLOATS if is_float(dtype) else _OF_WHOLE_NUMBERS)[name]


def converted(block: Block, cells: Cells, old: Any, new: Any) -> Cells:
    if old == new or (old == np.bool_ and new == np.float64):
        return cells
    if new == np.bool_:
        return applied(block, "ne", old, cells, block.memory.constant(np.zeros((), old)))
    if is_float(new):
        if old == np.uint64:
            raise Unsupported
        return block.each(lambda t, x: t.to_float(x), cells, of_floats=False)
    if is_float(old):
        if new in (np.uint64, np.uint32):
            raise Unsupported
        limits = np.iinfo(new)
        within = block.each(lambda t, x: _clamped(t, float(limits.min), x, float(limits.max)), cells)
        return block.each(lambda t, x: t.to_whole(x), within, of_floats=False)
    return _narrowed(block, cells, new)


def _narrowed(block: Block, cells: Cells, dtype: Any) -> Cells:
    """As 32 bits would wrap around."""
    if np.dtype(dtype).itemsize == 8:
        return cells
    back = "whole_ashr" if dtype == np.int32 else "whole_lshr"
    by = block.memory.constant(32)
    return block.each(lambda t, x, n: t.apply(back, t.whole_shl(x, n), n), cells, by, of_floats=False)


def _clamped(t: Tape, low: Any, x: Any, high: Any) -> Any:
    return _OF_FLOATS["min"](t, _OF_FLOATS["max"](t, x, low), high)


def _polynomial(t: Tape, x: Any, *coefficients: Any) -> Any:
    return functools.reduce(lambda total, each: total * x + each, coefficients[::-1])


def _sinpi(t: Tape, x: Any) -> Any:
    turns = t.rint(x)
    return t.sin(math.pi * (x - turns)) * (1.0 - 2.0 * t.abs(turns - 2.0 * t.rint(0.5 * turns)))


def _sign(t: Tape, x: Any) -> Any:
    return t.to_whole(_OF_FLOATS["sign"](t, t.to_float(x)))


def _same(op: str) -> Callable[..., Any]:
    return lambda t, *args: t.apply(op, *args)


def _whole(op: str) -> Callable[..., Any]:
    return _same(f"whole_{op}")


_OF_FLOATS: dict[str, Callable[..., Any]] = primitives.ELEMENTWISE | {
    **{name: _same(name) for name in ("acos", "asin", "atan", "sinh", "tan")},
    "ceil": lambda t, x: 0.0 - t.floor(0.0 - x),
    "clamp": _clamped,
    "polynomial": _polynomial,
    "round": lambda t, x: t.rint(x),
    "sinpi": _sinpi,
}
_OF_WHOLE_NUMBERS: dict[str, Callable[..., Any]] = {
    **{name: _whole(name) for name in ("add", "sub", "mul", "div", "rem", "xor", "neg")},
    **{name: _whole(name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "and": _whole("and_"),
    "or": _whole("or_"),
    "not": _whole("not_"),
    "sign": _sign,
    "shift_left": _whole("shl"),
    "shift_right_logical": _whole("lshr"),
    "shift_right_arithmetic": _whole("ashr"),
    "max": lambda t, a, b: t.where(t.whole_lt(a, b), b, a),
    "min": lambda t, a, b: t.where(t.whole_lt(a, b), a, b),
    "clamp": lambda t, low, x, high: t.where(t.whole_lt(x, low), low, t.where(t.whole_lt(high, x), high, x)),
    "copy": lambda t, x: x,
    "stop_gradient": lambda t, x: x,
}
_NEEDING_A_SIGN = (
    "lt",
    "le",
    "gt",
    "ge",
    "max",
    "min",
    "clamp",
    "sign",
    "div",
    "rem",
    "shift_right_arithmetic",
)
_NEEDING_THE_WIDTH = ("shift_right_logical", np.int32), ("shift_right_arithmetic", np.uint32)
_OVERFLOWING = "add", "sub", "mul", "div", "not", "neg", "shift_left"
