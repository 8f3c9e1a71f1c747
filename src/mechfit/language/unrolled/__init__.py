"""Compile a model of short data as straight-line arithmetic, for eight points at once.

On a dozen measurements XLA spends far longer between its operations than in them, and is slow to compile
them. Unrolled onto the tape of the ODE compiler, the same function is ready sooner, and is several times as
fast. Whatever cannot be unrolled is left to XLA.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.interpreters import partial_eval

from mechfit.language.unrolled import code, primitives
from mechfit.physics.ode.lanes import LANES
from mechfit.physics.ode.tape import Tape


class Unrolled:
    """`function(data, point)`, where both are trees of arrays shaped like these. It raises `Unsupported`."""

    def __init__(self, function: Callable[[Any, Any], Any], data: Any, point: Any) -> None:
        closed, results = jax.make_jaxpr(function, return_shape=True)(data, point)
        self._shapes, self._tree = jax.tree.flatten(results)
        jaxpr, _ = partial_eval.dce_jaxpr(closed.jaxpr, [True] * len(self._shapes), instantiate=True)
        tape = Tape()
        fixed = [primitives.given(tape, np.shape(each), 0) for each in jax.tree.leaves(data)]
        varying = [
            primitives.given(tape, np.shape(each), code.OF_THE_POINT) for each in jax.tree.leaves(point)
        ]
        found = primitives.evaluated(tape, jaxpr, closed.consts, [*fixed, *varying])
        self._run = code.compiled(*(_flat(each).tolist() for each in (fixed, varying, found)))

    def __call__(self, data: np.ndarray, points: Any) -> Any:
        """For `flattened` data, and for points along the first axis of each array."""
        given = jax.tree.leaves(points)
        count = len(given[0])
        width = -(-count // LANES) * LANES
        rows = np.zeros((sum(each[0].size for each in given), width))
        np.concatenate([each.reshape(count, -1).T for each in given], out=rows[:, :count])
        sizes = [math.prod(each.shape) for each in self._shapes]
        results = np.empty((sum(sizes), width))
        self._run(data.ctypes.data, rows.ctypes.data, results.ctypes.data, width // LANES)
        parts = np.split(results[:, :count], np.cumsum(sizes)[:-1])
        return jax.tree.unflatten(
            self._tree,
            [
                part.T.reshape(count, *like.shape).astype(like.dtype, copy=False)
                for part, like in zip(parts, self._shapes, strict=False)
            ],
        )


def flattened(data: Any) -> np.ndarray:
    return _flat(jax.tree.leaves(data)).astype(float)


def _flat(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *map(np.ravel, arrays)])
