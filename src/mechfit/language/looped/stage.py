"""Machine code that turns a row of numbers for each point into a row of results. All are held as 64 bits."""

import functools
import math
import queue
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mechfit.language.looped import code, steps
from mechfit.language.looped.cells import Block, Cells, flat
from mechfit.language.unrolled.code import OF_THE_POINT
from mechfit.physics.ode.lanes import LANES
from mechfit.runtime.progress import check_cancelled

_WORK_OF_A_CALL = 1e8  # entries of the tables that are read, which take some tens of milliseconds


class Built(NamedTuple):
    machine_code: bytes
    tables: np.ndarray
    size: int  # of the memory, in cells
    given: np.ndarray  # the places of the data, and then of the constants
    constants: np.ndarray
    read: int  # numbers for each point
    written: int

    @classmethod
    def of(cls, block: Block, data: Cells, point: Cells, results: Sequence[Cells]) -> "Built":
        by_tags = steps.scheduled(block, results)
        once = by_tags[0]
        for_each = by_tags[OF_THE_POINT]
        memory = block.memory
        given = flat([data, np.array(list(memory.constants), np.int32)])
        written = flat(results)
        places = steps.places([*once, steps.Repeat(for_each, 1)], flat([given, point]), written, memory.count)
        machine_code, tables = code.compiled(once, for_each, point, written, places)
        constants = np.array(list(memory.constants.values()), np.int64)
        size = int(places.max()) + 1
        return cls(machine_code, tables, size, places[given], constants, len(point), len(written))


class Stage:
    def __init__(self, built: Built) -> None:
        self._built = built
        self._run = code.loaded(built.machine_code)
        self._spare: queue.SimpleQueue[np.ndarray] = queue.SimpleQueue()  # memory that no thread is using

    def __call__(self, data: np.ndarray, rows: np.ndarray) -> np.ndarray:
        built = self._built
        count = len(rows)
        # Lanes that are left over repeat a point, so that they end a loop as soon as it does.
        rows = np.ascontiguousarray(np.concatenate([rows, np.repeat(rows[:1], -count % LANES, axis=0)]))
        results = np.empty((len(rows), built.written), np.int64)
        memory = self._memory(data)
        batch = LANES * math.ceil(_WORK_OF_A_CALL / max(len(built.tables), 1))
        for start in range(0, len(rows), batch):
            check_cancelled()
            own = rows[start : start + batch]
            arrays = memory, built.tables, own, results[start:]
            self._run(*(each.ctypes.data for each in arrays), len(own) // LANES)
        self._spare.put(memory)
        return results[:count]

    def for_one_block(self, data: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The same with the least overhead, for LANES points, for one thread, and where all are floats.

        Each call overwrites what the last one returned.
        """
        built = self._built
        rows = np.empty((LANES, built.read))
        results = np.empty((LANES, built.written))
        arrays = self._memory(data), built.tables, rows, results
        addresses = [each.ctypes.data for each in arrays]

        def of_block(_kept_alive: tuple, points: np.ndarray) -> np.ndarray:
            rows[:] = points
            self._run(*addresses, 1)
            return results

        return functools.partial(of_block, arrays)

    def _memory(self, data: np.ndarray) -> np.ndarray:
        try:
            memory = self._spare.get_nowait()
        except queue.Empty:
            memory = _aligned(self._built.size)
        memory[self._built.given] = np.concatenate([data, self._built.constants])[:, None]
        return memory


def _aligned(cells: int) -> np.ndarray:
    """Each cell is one line of the processor's cache."""
    spare = np.zeros((cells + 1) * LANES, np.int64)
    first = -spare.ctypes.data % (LANES * spare.itemsize) // spare.itemsize
    return spare[first : first + cells * LANES].reshape(cells, LANES)
