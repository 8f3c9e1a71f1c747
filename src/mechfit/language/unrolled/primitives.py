"""JAX's primitives, carried out on NumPy arrays whose elements are a tape's nodes, or else plain floats.

Whole numbers and truths are floats too. Moving elements about costs nothing, for it only moves the nodes.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.extend.core import Literal

from mechfit.language.unrolled import elementary
from mechfit.language.unrolled.elementary import equal, maximum, minimum
from mechfit.physics.ode.tape import Node, Tape

_MOST_OPERATIONS = 40_000  # beyond which XLA compiles sooner


class Unsupported(Exception):
    """The function needs what a tape lacks, or is too long."""


def given(tape: Tape, shape: tuple[int, ...], tags: int) -> np.ndarray:
    return np.array([tape.given(tags) for _ in range(math.prod(shape))], object).reshape(shape)


def evaluated(
    tape: Tape, jaxpr: Any, constants: Sequence[Any], arguments: Sequence[np.ndarray]
) -> list[np.ndarray]:
    values = dict(
        zip([*jaxpr.constvars, *jaxpr.invars], [*map(_constant, constants), *arguments], strict=True)
    )

    def read(variable: Any) -> np.ndarray:
        return _constant(variable.val) if isinstance(variable, Literal) else values[variable]

    for equation in jaxpr.eqns:
        results = [each.aval for each in equation.outvars]
        size = sum(math.prod(each.shape) for each in results)
        if len(tape.made) + size > _MOST_OPERATIONS or not all(_is_plain(each.dtype) for each in results):
            raise Unsupported
        found = _applied(tape, equation, [read(each) for each in equation.invars])
        values.update(zip(equation.outvars, found, strict=True))
    return [read(each) for each in jaxpr.outvars]


def _is_plain(dtype: Any) -> bool:
    """Unsigned numbers and keys are random ones, and a narrower float would be rounded."""
    return dtype in (np.float64, np.int64, np.int32, np.bool_)


def _constant(value: Any) -> np.ndarray:
    if not _is_plain(jax.typeof(value).dtype):
        raise Unsupported
    return np.asarray(value, float).astype(object)


def _applied(tape: Tape, equation: Any, args: list[np.ndarray]) -> Sequence[np.ndarray]:
    name = equation.primitive.name
    params = equation.params
    if name in CALLS:
        closed = params[CALLS[name]]
        return evaluated(tape, closed.jaxpr, closed.consts, args)
    if name in SEVERAL:
        return SEVERAL[name](tape, *args, **params)
    if equation.primitive.multiple_results:
        raise Unsupported
    result = equation.outvars[0].aval
    if name in _UNLIKE_FOR_INTEGERS and np.issubdtype(result.dtype, np.integer):
        raise Unsupported
    if name in ELEMENTWISE:
        return [_each(functools.partial(ELEMENTWISE[name], tape), *args)]
    if name in _REDUCTIONS:
        combine, empty = _REDUCTIONS[name]
        return [_reduced(functools.partial(combine, tape), args[0], params["axes"], empty)]
    if name in _CUMULATIVE:
        return [_accumulated(functools.partial(_CUMULATIVE[name], tape), args[0], **params)]
    if name == "convert_element_type":
        return [_converted(tape, args[0], equation.invars[0].aval.dtype, result.dtype)]
    if name in OTHERS:
        return [np.asarray(OTHERS[name](tape, *args, **params), object).reshape(result.shape)]
    raise Unsupported


def _each(function: Callable[..., Any], *args: np.ndarray) -> np.ndarray:
    return np.asarray(np.frompyfunc(function, len(args), 1)(*args), object)


def _reduced(combine: Callable[..., Any], array: np.ndarray, axes: Sequence[int], empty: float) -> np.ndarray:
    if not axes:
        return array
    kept = [length for axis, length in enumerate(array.shape) if axis not in axes]
    if not array.size:
        return np.full(kept, empty, object)
    parts = np.moveaxis(array, axes, range(len(axes))).reshape(-1, *kept)
    return np.asarray(np.frompyfunc(combine, 2, 1).reduce(parts), object)


def _accumulated(combine: Callable[..., Any], array: np.ndarray, axis: int, reverse: bool) -> np.ndarray:
    flipped = axis if reverse else ()
    return np.flip(np.frompyfunc(combine, 2, 1).accumulate(np.flip(array, flipped), axis), flipped)


def _converted(t: Tape, array: np.ndarray, old: np.dtype, new: np.dtype) -> np.ndarray:
    if new == np.bool_ and old != new:
        return _each(lambda x: 1.0 - equal(t, x, 0.0), array)
    if old == np.float64 and old != new:
        return _each(lambda x: _sign(t, x) * t.floor(t.abs(x)), array)
    return array


def _sign(t: Tape, x: Any) -> Any:
    return t.where(t.less(0.0, x), 1.0, t.where(t.less(x, 0.0), -1.0, x))


def _exp(t: Tape, x: Any) -> Any:
    """Widths travel as logarithms, and are then divided by. This spares both functions."""
    match x:
        case Node(op="multiply", args=(Node(op="log", args=(width,)), -1.0)):
            return t.where(t.less(width, 0.0), math.nan, t.divide(1.0, t.abs(width)))
    return t.exp(x)


def _selected(t: Tape, which: Any, *cases: Any) -> Any:
    found = cases[0]
    for at, case in enumerate(cases[1:], start=1):
        if case is not found:
            found = t.where(which if len(cases) == 2 else equal(t, which, float(at)), case, found)
    return found


def _taken(t: Tape, index: Any, *entries: Any) -> Any:
    """`index` must lie among them."""
    if type(index) is not Node:
        return entries[int(index)]
    return _selected(t, index, *entries) if index.tags else t.take(index, *entries)


def _dynamic_slice(t: Tape, array: np.ndarray, *starts: Any, slice_sizes: Sequence[int]) -> np.ndarray:
    for axis, (start, size) in enumerate(zip(starts, slice_sizes, strict=True)):
        rows = np.moveaxis(array, axis, 0)
        if size == len(rows):
            continue
        # The tape's own maximum and minimum ignore NaN, so no index can lie outside.
        start = t.minimum(t.maximum(np.asarray(start).item(), 0.0), float(len(rows) - size))
        taken = np.empty((size, *rows.shape[1:]), object)
        for at, *rest in np.ndindex(taken.shape):
            taken[at, *rest] = _taken(t, start + float(at), *rows[:, *rest])
        array = np.moveaxis(taken, 0, axis)
    return array


def _gather(
    t: Tape,
    array: np.ndarray,
    indices: np.ndarray,
    *,
    dimension_numbers: Any,
    slice_sizes: Any,
    mode: Any,
    **_: Any,
) -> np.ndarray:
    """An index that lies outside is clipped, as in JAX's plain indexing."""
    numbers = dimension_numbers
    if numbers.operand_batching_dims or mode is lax.GatherScatterMode.FILL_OR_DROP or not indices.size:
        raise Unsupported
    slices = []
    for index in indices.reshape(-1, indices.shape[-1]):
        starts = np.full(array.ndim, 0.0, object)
        starts[list(numbers.start_index_map)] = index
        slices.append(
            _dynamic_slice(t, array, *starts, slice_sizes=slice_sizes).squeeze(numbers.collapsed_slice_dims)
        )
    found = np.stack(slices).reshape(*indices.shape[:-1], *slices[0].shape)
    return np.moveaxis(found, range(indices.ndim - 1, found.ndim), numbers.offset_dims)


def _first_extreme(t: Tape, array: np.ndarray, sign: float, axis: int) -> np.ndarray:
    best, *others = np.split(sign * array, array.shape[axis], axis)
    place = np.full(best.shape, 0.0, object)
    for at, other in enumerate(others, start=1):
        is_better = _each(t.less, best, other)
        place = _each(t.where, is_better, np.array(float(at), object), place)
        best = _each(t.where, is_better, other, best)
    return place


def _dot_general(t: Tape, a: np.ndarray, b: np.ndarray, *, dimension_numbers: Any, **_: Any) -> np.ndarray:
    (summed_a, summed_b), (batch_a, batch_b) = dimension_numbers

    def matrices(array: np.ndarray, batch: Sequence[int], summed: Sequence[int]) -> np.ndarray:
        moved = np.moveaxis(array, [*batch, *summed], range(len(batch) + len(summed)))
        return moved.reshape(*(math.prod(array.shape[axis] for axis in own) for own in (batch, summed)), -1)

    left = matrices(a, batch_a, summed_a)[..., None]
    right = matrices(b, batch_b, summed_b)[..., None, :]
    if left.size * right.shape[-1] > _MOST_OPERATIONS:
        raise Unsupported
    return _reduced(t.add, _each(t.multiply, left, right), [1], 0.0)


def _broadcast(t: Tape, array: np.ndarray, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> np.ndarray:
    added = tuple(axis for axis in range(len(shape)) if axis not in broadcast_dimensions)
    return np.broadcast_to(np.expand_dims(array, added), shape)


def _slice(t: Tape, array: np.ndarray, *, start_indices: Any, limit_indices: Any, strides: Any) -> np.ndarray:
    return array[tuple(map(slice, start_indices, limit_indices, strides or [1] * array.ndim))]


def _reshape(t: Tape, array: np.ndarray, *, dimensions: Any, **_: Any) -> np.ndarray:
    return array if dimensions is None else array.transpose(dimensions)


def _scan(t: Tape, *args: np.ndarray, jaxpr: Any, length: int, reverse: bool, ft_in: Any, **_: Any) -> list:
    fixed, carried, scanned = map(list, ft_in.update(args).unpack())
    if not length:
        raise Unsupported
    order = slice(None, None, -1 if reverse else 1)
    made = []
    for at in range(length)[order]:
        found = evaluated(
            t, jaxpr.jaxpr, jaxpr.consts, [*fixed, *carried, *(each[at, ...] for each in scanned)]
        )
        made.append(found[len(carried) :])
        carried = found[: len(carried)]
    return [*carried, *map(np.stack, zip(*made[order], strict=True))]


CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}

SEVERAL: dict[str, Callable[..., Sequence[np.ndarray]]] = {
    "optimization_barrier": lambda t, *args: args,
    "scan": _scan,
    "split": lambda t, array, sizes, axis: np.split(array, np.cumsum(sizes)[:-1], axis),
    "unstack": lambda t, array, axis: [
        each.squeeze(axis) for each in np.split(array, array.shape[axis], axis)
    ],
}

ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "abs": lambda t, x: t.abs(x),
    "add": lambda t, a, b: t.add(a, b),
    "add_any": lambda t, a, b: t.add(a, b),
    "and": lambda t, a, b: t.where(a, b, 0.0),
    "atanh": lambda t, x: 0.5 * (elementary.log1p(t, x) - elementary.log1p(t, 0.0 - x)),
    "copy": lambda t, x: x,
    "cos": lambda t, x: t.cos(x),
    "cosh": lambda t, x: 0.5 * (t.exp(x) + t.exp(0.0 - x)),
    "div": lambda t, a, b: t.divide(a, b),
    "eq": equal,
    "erfc": elementary.erfc,
    "exp": _exp,
    "expm1": elementary.expm1,
    "floor": lambda t, x: t.floor(x),
    "ge": lambda t, a, b: t.less_equal(b, a),
    "gt": lambda t, a, b: t.less(b, a),
    "is_finite": lambda t, x: t.less(t.abs(x), math.inf),
    "le": lambda t, a, b: t.less_equal(a, b),
    "lgamma": elementary.lgamma,
    "log": lambda t, x: t.log(x),
    "log1p": elementary.log1p,
    "logistic": lambda t, x: t.divide(1.0, 1.0 + t.exp(0.0 - x)),
    "lt": lambda t, a, b: t.less(a, b),
    "max": maximum,
    "min": minimum,
    "mul": lambda t, a, b: t.multiply(a, b),
    "ne": lambda t, a, b: 1.0 - equal(t, a, b),
    "neg": lambda t, x: t.multiply(x, -1.0),
    "not": lambda t, x: 1.0 - x,
    "or": lambda t, a, b: t.where(a, 1.0, b),
    "pow": elementary.power,
    "rsqrt": lambda t, x: t.divide(1.0, t.sqrt(x)),
    "select_n": _selected,
    "sign": _sign,
    "sin": lambda t, x: t.sin(x),
    "sqrt": lambda t, x: t.sqrt(x),
    "square": lambda t, x: t.multiply(x, x),
    "stop_gradient": lambda t, x: x,
    "sub": lambda t, a, b: t.subtract(a, b),
    "tanh": elementary.tanh,
}
_UNLIKE_FOR_INTEGERS = (
    "and",
    "or",
    "not",
    "reduce_and",
    "reduce_or",
    "div",
)  # which then work on bits, or round

# Each with its result for no elements.
_REDUCTIONS: dict[str, tuple[Callable[..., Any], float]] = {
    "reduce_sum": (ELEMENTWISE["add"], 0.0),
    "reduce_prod": (ELEMENTWISE["mul"], 1.0),
    "reduce_max": (maximum, -math.inf),
    "reduce_min": (minimum, math.inf),
    "reduce_and": (ELEMENTWISE["and"], 1.0),
    "reduce_or": (ELEMENTWISE["or"], 0.0),
}
_CUMULATIVE = {"cumsum": ELEMENTWISE["add"], "cumprod": ELEMENTWISE["mul"]}

# Their results are given the right shape afterwards.
OTHERS: dict[str, Callable[..., np.ndarray]] = {
    "argmax": lambda t, array, axes, index_dtype: _first_extreme(t, array, 1.0, *axes),
    "argmin": lambda t, array, axes, index_dtype: _first_extreme(t, array, -1.0, *axes),
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda t, *args, dimension: np.concatenate(args, dimension),
    "dot_general": _dot_general,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "integer_pow": lambda t, array, y: _each(lambda x: elementary.whole_power(t, x, y), array),
    "iota": lambda t, *, shape, dimension, **_: np.indices(shape, float)[dimension],
    "reshape": _reshape,
    "rev": lambda t, array, dimensions: np.flip(array, dimensions),
    "slice": _slice,
    "squeeze": lambda t, array, dimensions: array,
    "stack": lambda t, *args, axis: np.stack(args, axis),
    "transpose": lambda t, array, permutation: array.transpose(permutation),
}
