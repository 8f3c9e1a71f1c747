"""Compile a model of short data as straight-line arithmetic, for eight points at once.

On a dozen measurements XLA spends far longer between its operations than in them, and is slow to compile
them. Unrolled onto the tape of the ODE compiler, the same function is ready sooner, and is several times as
fast. Whatever cannot be unrolled is left to XLA.
"""

import functools
import hashlib
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.interpreters import partial_eval

from mechfit.language import jaxprs
from mechfit.language.unrolled import code, primitives
from mechfit.physics.ode import lanes
from mechfit.physics.ode.lanes import LANES
from mechfit.physics.ode.tape import Tape
from mechfit.runtime.kept_code import kept


class Unrolled:
    """`function(data, point)`, where both are trees of arrays shaped like these. It raises `Unsupported`."""

    def __init__(self, function: Callable[[Any, Any], Any], data: Any, point: Any) -> None:
        closed, results = jax.make_jaxpr(function, return_shape=True)(data, point)
        self._shapes, self._tree = jax.tree.flatten(results)
        jaxpr, _ = partial_eval.dce_jaxpr(closed.jaxpr, [True] * len(self._shapes), instantiate=True)
        of_data = len(jax.tree.leaves(data))
        key = hashlib.sha256(f"{_compiler()} {of_data} {jaxprs.fingerprint(jaxpr)}".encode()).hexdigest()
        machine_code = kept(key, lambda: _machine_code(jaxpr, of_data))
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


def _machine_code(jaxpr: Any, of_data: int) -> bytes:
    """The first so many arguments are data. It is empty if there is none, for finding that out takes time."""
    tape = Tape(sparse=False)
    shapes = [each.shape for each in jaxpr.in_avals]
    fixed = [primitives.given(tape, shape, 0) for shape in shapes[:of_data]]
    varying = [primitives.given(tape, shape, code.OF_THE_POINT) for shape in shapes[of_data:]]
    try:
        found = primitives.evaluated(tape, jaxpr, jaxpr.consts, [*fixed, *varying])
    except primitives.Unsupported:
        return b""
    return code.compiled(*(_flat(each).tolist() for each in (fixed, varying, found)))


@functools.cache
def _compiler() -> str:
    """Code that was kept is of no use once any of this has changed."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), *sorted(Path(lanes.__file__).parent.glob("*.py"))]
    source = hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()
    return f"{source} {jax.__version__} {lanes.target()}"


def flattened(data: Any) -> np.ndarray:
    return _flat(jax.tree.leaves(data)).astype(float)


def _flat(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *map(np.ravel, arrays)])
