"""Compile a function as loops over its arrays' elements, for eight points at once.

XLA takes some 25 ms to compile every few operations, and its loops run along a model's short axes. These run
across the points. Unlike unrolled code, they do not grow with the data. Whatever they lack is left to XLA.
"""

import functools
import math
import pickle
import queue
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from mechfit.language.looped import code, elements, primitives, steps
from mechfit.language.looped.cells import Block, Memory, Origin, flat
from mechfit.language.unrolled.code import OF_THE_POINT
from mechfit.language.unrolled.primitives import Unsupported
from mechfit.language.unrolled.traced import Traced
from mechfit.physics.ode.lanes import LANES
from mechfit.runtime.kept_code import kept
from mechfit.runtime.progress import check_cancelled

_WORK_OF_A_CALL = 1e8  # entries of the tables that are read, which take some tens of milliseconds


class _Built(NamedTuple):
    machine_code: bytes
    tables: np.ndarray
    size: int  # of the memory, in cells
    given: np.ndarray  # the places of the data, and then of the constants
    constants: np.ndarray


class Looped:
    """It raises `Unsupported`."""

    def __init__(self, traced: Traced) -> None:
        if not all(elements.is_held(each.dtype) for each in (*traced.data, *traced.point, *traced.results)):
            raise Unsupported
        self._shapes = traced.results
        self._tree = traced.tree
        self._width = sum(each.size for each in traced.point)
        is_float = np.array([elements.is_float(each.dtype) for each in traced.data], bool)
        self._is_float = np.repeat(is_float, np.array([each.size for each in traced.data], int))
        built = kept(f"{traced.key}-looped", lambda: _built(traced))
        if not built:
            raise Unsupported
        self._built = _Built(*pickle.loads(built))
        self._run = code.loaded(self._built.machine_code)
        self._spare: queue.SimpleQueue[np.ndarray] = queue.SimpleQueue()  # memory that no thread is using

    def __call__(self, data: np.ndarray, points: Any) -> Any:
        """For data as `unrolled.flattened` gives them, and for points along the first axis of each array."""
        given = jax.tree.leaves(points)
        count = len(given[0])
        rows = np.concatenate([_bits(each).reshape(count, -1) for each in given], axis=1)
        # Lanes that are left over repeat a point, so that they end a loop as soon as it does.
        rows = np.ascontiguousarray(np.concatenate([rows, np.repeat(rows[:1], -count % LANES, axis=0)]))
        sizes = [math.prod(each.shape) for each in self._shapes]
        results = np.empty((len(rows), sum(sizes)), np.int64)
        self._fill(results, data, rows)
        parts = np.split(results[:count], np.cumsum(sizes)[:-1], axis=1)
        return self._tree.unflatten(
            _of_bits(part, like.dtype).reshape(count, *like.shape)
            for part, like in zip(parts, self._shapes, strict=False)
        )

    def for_one_block(self, data: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The same with the least overhead, for one thread, and where all is floats.

        It takes a row for each of LANES points, and returns rows that its next call overwrites.
        """
        memory = self._with_data(_aligned(self._built.size), data)
        results = np.empty((LANES, sum(each.size for each in self._shapes)))
        rows = np.empty((LANES, self._width))
        arrays = memory, self._built.tables, rows, results
        run = functools.partial(self._run, *(each.ctypes.data for each in arrays), 1)

        def of_block(points: np.ndarray, _kept_alive: tuple = arrays) -> np.ndarray:
            rows[:] = points
            run()
            return results

        return of_block

    def _with_data(self, memory: np.ndarray, data: np.ndarray) -> np.ndarray:
        whole_numbers = np.where(self._is_float, 0, data).astype(np.int64)
        bits = np.where(self._is_float, _bits(data), whole_numbers)
        memory[self._built.given] = np.concatenate([bits, self._built.constants])[:, None]
        return memory

    def _fill(self, results: np.ndarray, data: np.ndarray, rows: np.ndarray) -> None:
        built = self._built
        try:
            memory = self._with_data(self._spare.get_nowait(), data)
        except queue.Empty:
            memory = self._with_data(_aligned(built.size), data)
        batch = LANES * math.ceil(_WORK_OF_A_CALL / max(len(built.tables), 1))
        for start in range(0, len(rows), batch):
            check_cancelled()
            own = rows[start : start + batch]
            arrays = memory, built.tables, own, results[start:]
            self._run(*(each.ctypes.data for each in arrays), len(own) // LANES)
        self._spare.put(memory)


def _built(traced: Traced) -> bytes:
    """It is empty if there is none, for finding that out takes time."""
    memory = Memory()
    block = Block(memory)
    try:
        fixed = [memory.fresh(each.shape, Origin(0)) for each in traced.data]
        varying = [memory.fresh(each.shape, Origin(OF_THE_POINT)) for each in traced.point]
        results = primitives.evaluated(block, traced.jaxpr, [*fixed, *varying])
        by_tags = steps.scheduled(block, results)
        once = by_tags[0]
        for_each = by_tags[OF_THE_POINT]
        given = flat([*fixed, np.array(list(memory.constants), np.int32)])
        whole = [*once, steps.Repeat(for_each, 1)]
        places = steps.places(whole, flat([given, *varying]), flat(results), memory.count)
        machine_code, tables = code.compiled(once, for_each, flat(varying), flat(results), places)
    except Unsupported:
        return b""
    constants = np.array(list(memory.constants.values()), np.int64)
    return pickle.dumps(tuple(_Built(machine_code, tables, int(places.max()) + 1, places[given], constants)))


def _aligned(cells: int) -> np.ndarray:
    """Each cell is one line of the processor's cache."""
    spare = np.zeros((cells + 1) * LANES, np.int64)
    first = -spare.ctypes.data % (LANES * spare.itemsize) // spare.itemsize
    return spare[first : first + cells * LANES].reshape(cells, LANES)


def _bits(array: Any) -> np.ndarray:
    array = np.asarray(array)
    if elements.is_float(array.dtype):
        return array.astype(float, copy=False).view(np.int64)
    return array.astype(np.int64, copy=False)


def _of_bits(bits: np.ndarray, dtype: Any) -> np.ndarray:
    return (bits.view(float) if elements.is_float(dtype) else bits).astype(dtype, copy=False)
