"""Compile a function as loops over its arrays' elements, for eight points at once.

XLA takes some 25 ms to compile every few operations, and its loops run along a model's short axes. These run
across the points. Unlike unrolled code, they do not grow with the data. Whatever they lack is left to XLA.

A function that calls code outside JAX, such as the ODE solver, has one more stage for each call. That stage
gives the call's arguments, and the later ones take its result as a part of the point.
"""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from mechfit.language import jaxprs
from mechfit.language.looped import elements, primitives
from mechfit.language.looped.cells import Block, Memory, Origin, flat
from mechfit.language.looped.stage import Built, Stage
from mechfit.language.unrolled.code import OF_THE_POINT
from mechfit.language.unrolled.primitives import Unsupported
from mechfit.language.unrolled.traced import Traced
from mechfit.physics import outside
from mechfit.runtime.kept_code import kept

_POINTS_OF_A_CALL = 256  # of outside code, which may be slow and cannot be cancelled


class Looped:
    """It raises `Unsupported`."""

    def __init__(self, traced: Traced) -> None:
        if not all(elements.is_held(each.dtype) for each in (*traced.data, *traced.point, *traced.results)):
            raise Unsupported
        self._results = traced.results
        self._tree = traced.tree
        is_float = np.array([elements.is_float(each.dtype) for each in traced.data], bool)
        self._is_float = np.repeat(is_float, np.array([each.size for each in traced.data], int))
        stored = kept(f"{traced.key}-looped", lambda: _built(traced))
        if not stored:
            raise Unsupported
        stages, places = pickle.loads(stored)
        *self._before_calls, self._last = map(Stage, stages)
        equations = list(jaxprs.equations(traced.jaxpr))
        self._calls = [equations[at] for at in places]

    def __call__(self, data: np.ndarray, points: Any) -> Any:
        """For data as `unrolled.flattened` gives them, and for points along the first axis of each array."""
        bits = self._bits_of(data)
        rows = _as_rows(jax.tree.leaves(points))
        if self._calls:
            parts = np.split(rows, range(_POINTS_OF_A_CALL, len(rows), _POINTS_OF_A_CALL))
            results = np.concatenate([self._with_calls(bits, each) for each in parts])
        else:
            results = self._last(bits, rows)
        return self._tree.unflatten(_as_arrays(results, self._results))

    def _with_calls(self, bits: np.ndarray, rows: np.ndarray) -> np.ndarray:
        for stage, call in zip(self._before_calls, self._calls, strict=True):
            arguments = _as_arrays(stage(bits, rows), [each.aval for each in call.invars])
            result = np.empty((len(rows), *call.outvars[0].aval.shape))
            call.params["callback"](None, result, *arguments)
            outside.raise_faults()
            rows = _as_rows([rows, result])
        return self._last(bits, rows)

    def for_one_block(self, data: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """As `Stage.for_one_block`, for a function that calls no outside code."""
        assert not self._calls
        return self._last.for_one_block(self._bits_of(data))

    def _bits_of(self, data: np.ndarray) -> np.ndarray:
        whole_numbers = np.where(self._is_float, 0, data).astype(np.int64)
        return np.where(self._is_float, data.view(np.int64), whole_numbers)


def _built(traced: Traced) -> bytes:
    """Its stages, and the places of its calls among its equations.

    It is empty if there are none, for finding that out takes time.
    """
    memory = Memory()
    block = Block(memory, calls=[])
    try:
        data = [memory.fresh(each.shape, Origin(0)) for each in traced.data]
        point = [memory.fresh(each.shape, Origin(OF_THE_POINT)) for each in traced.point]
        results = primitives.evaluated(block, traced.jaxpr, [*data, *point])
        calls = block.calls or []
        stages = []
        for call in calls:
            stages.append(Built.of(block, flat(data), flat(point), call.arguments))
            point.append(call.result)
        stages.append(Built.of(block, flat(data), flat(point), results))
    except Unsupported:
        return b""
    places = {id(each): at for at, each in enumerate(jaxprs.equations(traced.jaxpr))}
    return pickle.dumps((stages, [places[id(call.equation)] for call in calls]))


def _as_rows(arrays: Sequence[Any]) -> np.ndarray:
    def bits(array: np.ndarray) -> np.ndarray:
        if elements.is_float(array.dtype):
            return array.astype(float, copy=False).view(np.int64)
        return array.astype(np.int64, copy=False)

    return np.concatenate([bits(np.asarray(each)).reshape(len(each), -1) for each in arrays], axis=1)


def _as_arrays(rows: np.ndarray, forms: Sequence[Any]) -> list[np.ndarray]:
    """Each has the shape and the type of its form, after an axis over the points."""
    found = []
    start = 0
    for form in forms:
        bits = rows[:, start : start + form.size]
        numbers = bits.view(float) if elements.is_float(form.dtype) else bits
        found.append(numbers.astype(form.dtype, copy=False).reshape(len(rows), *form.shape))
        start += form.size
    return found
