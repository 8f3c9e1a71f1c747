"""Prove from two traces of a model that repeating the last row of its table changes nothing else.

One trace is for the table as it is, and one for the longer table. They must make the same operations, with
the same numbers. An axis whose lengths differ between them runs over the rows, and no operation may mix
along it. A largest or a least value may be taken, since a repeat changes neither. So each array of the longer
trace is that of the shorter with its last row repeated. Whatever is not known to be safe fails the proof.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax.extend.core import Jaxpr, JaxprEqn, Literal, jaxprs_in_params

from mechfit.language import jaxprs

_VOUCHED = "takes_padding"
_BY_ELEMENT = {
    *("add", "add_any", "sub", "mul", "div", "rem", "neg", "abs", "sign", "max", "min", "clamp", "copy"),
    *("pow", "integer_pow", "square", "sqrt", "rsqrt", "cbrt", "exp", "exp2", "expm1", "log", "log1p"),
    *("logistic", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh"),
    *("acosh", "atanh", "erf", "erfc", "erf_inv", "lgamma", "digamma", "igamma", "igammac", "floor", "ceil"),
    *("round", "eq", "ne", "lt", "le", "gt", "ge", "and", "or", "not", "xor", "is_finite", "select_n"),
    *("convert_element_type", "stop_gradient", "optimization_barrier"),
}
_OF_EXTREMES = {"reduce_max", "reduce_min", "reduce_and", "reduce_or"}
# Along the rows these would give a length that is neither table's, or another number of results.
_REARRANGING = {"transpose", "squeeze", "concatenate", "stack", "unstack", "split"}
_CALLS = {"jit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2", "cond", "while", "scan"}
_LENGTHS = {"broadcast_in_dim": "shape", "reshape": "new_sizes", "slice": "limit_indices"}


@contextlib.contextmanager
def vouched() -> Iterator[None]:
    """For code of our own that mixes rows, but leaves out those that are padding."""
    with jax.named_scope(_VOUCHED):
        yield


class Proof:
    """For a table of `rows` that is padded to `size`, and a model that calls no code outside JAX."""

    def __init__(self, rows: int, size: int) -> None:
        self._lengths = rows, size

    def row_axes(self, short: Any, long: Any) -> set[int]:
        """Of the same array in the two traces."""
        return {
            axis
            for axis, pair in enumerate(zip(short.shape, long.shape, strict=True))
            if pair == self._lengths
        }

    def holds(self, short: Jaxpr, long: Jaxpr) -> bool:
        if (len(short.eqns), len(short.consts)) != (len(long.eqns), len(long.consts)):
            return False
        if not all(map(_is_same_number, short.consts, long.consts)):
            return False
        twins = dict(zip([*short.constvars, *short.invars], [*long.constvars, *long.invars], strict=False))

        def are_twins(ours: list, theirs: list) -> bool:
            return len(ours) == len(theirs) and all(
                isinstance(b, Literal) and _is_same_number(a.val, b.val)
                if isinstance(a, Literal)
                else twins.get(a) is b
                for a, b in zip(ours, theirs, strict=True)
            )

        for a, b in zip(short.eqns, long.eqns, strict=True):
            if a.primitive is not b.primitive or len(a.outvars) != len(b.outvars):
                return False
            is_vouched = _VOUCHED in str(a.source_info.name_stack)
            if not is_vouched and not (are_twins(a.invars, b.invars) and self._keeps_rows_apart(a, b)):
                return False
            twins.update(zip(a.outvars, b.outvars, strict=True))
        return are_twins(short.outvars, long.outvars)

    def _differ_only_in_rows(self, short: Any, long: Any) -> bool:
        if short.ndim != long.ndim:
            return False
        return all(a == b or (a, b) == self._lengths for a, b in zip(short.shape, long.shape, strict=True))

    def _keeps_rows_apart(self, short: JaxprEqn, long: JaxprEqn) -> bool:
        name = short.primitive.name
        arrays: list[tuple[Any, Any]] = [
            (a.aval, b.aval)
            for a, b in zip([*short.invars, *short.outvars], [*long.invars, *long.outvars], strict=True)
        ]
        if not all(self._differ_only_in_rows(*pair) for pair in arrays):
            return False
        inner = [list(jaxprs_in_params(each.params)) for each in (short, long)]
        if len(inner[0]) != len(inner[1]) or not all(map(self.holds, *inner)):
            return False
        if _settings(short) != _settings(long):
            return False
        axes = [self.row_axes(*pair) for pair in arrays]
        if not any(axes) or name in _BY_ELEMENT | _OF_EXTREMES | _REARRANGING | _CALLS:
            return True
        match name:
            case "broadcast_in_dim":
                return True
            case "slice":
                return axes[0] == axes[1]
            case "reshape":
                before, after = ([n for n in pair[1].shape if n != 1] for pair in arrays)
                places = [
                    sorted(_among_long_axes(pair[1], own)) for pair, own in zip(arrays, axes, strict=True)
                ]
                return before == after and places[0] == places[1] and short.params["dimensions"] is None
            case "reduce_sum" | "reduce_prod" | "argmax" | "argmin":
                return axes[0].isdisjoint(short.params["axes"])
            case "cumsum" | "cumprod" | "cumlogsumexp":
                return short.params["axis"] not in axes[0]
            case "dot_general":
                (left, right), _ = short.params["dimension_numbers"]
                return axes[0].isdisjoint(left) and axes[1].isdisjoint(right)
            case "gather":  # each row looks something up in a table that has no rows
                return not axes[0] and arrays[1][1].ndim - 1 not in axes[1]
        return False


def _among_long_axes(array: Any, axes: set[int]) -> list[int]:
    """The places of these axes, if those of length one are not counted."""
    return [sum(length != 1 for length in array.shape[:axis]) for axis in axes]


def _settings(equation: JaxprEqn) -> dict[str, bytes]:
    """But for its inner functions, and for any lengths that its results show."""
    lengths = _LENGTHS.get(equation.primitive.name)
    return {name: jaxprs.plain_setting(value) for name, value in equation.params.items() if name != lengths}


def _is_same_number(a: Any, b: Any) -> bool:
    return np.shape(a) == np.shape(b) and np.asarray(a).tobytes() == np.asarray(b).tobytes()
