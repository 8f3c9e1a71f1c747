"""Compile a model of short data as straight-line arithmetic, for eight points at once.

On a dozen measurements XLA spends far longer between its operations than in them, and is slow to compile
them. Unrolled onto the tape of the ODE compiler, the same function is ready sooner, and is several times as
fast. Whatever cannot be unrolled is compiled as loops.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from mechfit.language.unrolled import code, primitives
from mechfit.language.unrolled.traced import Traced
from mechfit.physics.ode.lanes import LANES
from mechfit.physics.ode.tape import Tape
from mechfit.runtime.kept_code import kept


class Unrolled:
    """It raises `Unsupported`."""

    def __init__(self, traced: Traced) -> None:
        self._shapes = traced.results
        self._tree = traced.tree
        machine_code = kept(f"{traced.key}-unrolled", lambda: _machine_code(traced))
        if not machine_code:
            raise primitives.Unsupported
        self._run = code.loaded(machine_code)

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


def _machine_code(traced: Traced) -> bytes:
    """It is empty if there is none, for finding that out takes time."""
    tape = Tape(sparse=False)
    fixed = [primitives.given(tape, each.shape, 0) for each in traced.data]
    varying = [primitives.given(tape, each.shape, code.OF_THE_POINT) for each in traced.point]
    try:
        found = primitives.evaluated(tape, traced.jaxpr, traced.jaxpr.consts, [*fixed, *varying])
    except primitives.Unsupported:
        return b""
    return code.compiled(*(_flat(each).tolist() for each in (fixed, varying, found)))


def flattened(data: Any) -> np.ndarray:
    return _flat(jax.tree.leaves(data)).astype(float)


def _flat(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *map(np.ravel, arrays)])
