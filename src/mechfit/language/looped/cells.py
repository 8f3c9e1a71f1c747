"""Arrays as the numbers of their cells, and arithmetic on them as a tape's operations.

A cell holds one element of an array, for eight points. Moving elements about costs nothing, for it only moves
those numbers. A node of the tape stands for one operation on a whole array.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mechfit.language.unrolled.primitives import Unsupported
from mechfit.physics.ode.tape import Node, Tape

type Cells = np.ndarray  # of whole numbers, in the shape of the array that they hold

_MOST_CELLS = 3_000_000  # before any is used again; planning for more takes longer than XLA's compiling
_MOST_OPERATIONS = 40_000  # on one tape, likewise


class Origin(NamedTuple):
    """What fills some cells."""

    tags: int
    node: Node | None = None  # None if they are filled before any block runs


class Memory:
    """All the cells of one function. A float or a truth is held as a float, and all else as 64 bits."""

    def __init__(self) -> None:
        self.count = 0
        self.origins = [Origin(0)]  # the first is that of the constants
        self.constants: dict[int, int] = {}  # each one's bits, by its cell
        self._by_bits: dict[int, int] = {}
        self._origin_of = np.zeros(_MOST_CELLS, np.int32)

    def fresh(self, shape: tuple[int, ...], origin: Origin) -> Cells:
        cells = self._next(int(np.prod(shape)))
        self._origin_of[cells] = len(self.origins)
        self.origins.append(origin)
        return cells.reshape(shape)

    def _next(self, count: int) -> Cells:
        if self.count + count > _MOST_CELLS:
            raise Unsupported
        self.count += count
        return np.arange(self.count - count, self.count, dtype=np.int32)

    def constant(self, values: Any) -> Cells:
        values = np.asarray(values)
        bits = values.astype(np.int64) if values.dtype.kind in "iu" else values.astype(float).view(np.int64)
        cells = [self._of_bits(each) for each in bits.ravel().tolist()]
        return np.array(cells, np.int32).reshape(values.shape)

    def _of_bits(self, bits: int) -> int:
        if bits not in self._by_bits:
            cell = int(self._next(1)[0])
            self._by_bits[bits] = cell
            self.constants[cell] = bits
        return self._by_bits[bits]

    def whole_numbers(self, cells: Cells) -> np.ndarray | None:
        """Their values, if all are constants."""
        if self._origin_of[cells].any():
            return None
        return np.array([self.constants[each] for each in cells.ravel().tolist()]).reshape(cells.shape)

    def origins_of(self, cells: Cells) -> list[Origin]:
        return [self.origins[at] for at in np.flatnonzero(np.bincount(self._origin_of[cells.ravel()]))]

    def tags_of(self, *arrays: Cells) -> int:
        tags = 0
        for cells in arrays:
            for origin in self.origins_of(cells):
                tags |= origin.tags
        return tags


@dataclass
class Loop:
    steps: list[Any]
    cells: Cells  # all that they read


class Call(NamedTuple):
    """Of code outside JAX."""

    equation: Any
    arguments: Sequence[Cells]
    result: Cells


class Block:
    """Operations that run one after another: those of a function, or of the body of one of its loops."""

    def __init__(self, memory: Memory, calls: list[Call] | None = None) -> None:
        self.memory = memory
        self.calls = calls  # None in a loop, which can make none
        self.tape = Tape(sparse=False)
        self.cells: dict[Node, Cells] = {}  # flat: those that an input reads, or that an operation fills
        self.sources: dict[Node, Cells] = {}  # those among which a "gather" picks
        self.loops: dict[Node, Loop] = {}
        self._nodes: dict[bytes, Node] = {}

    def each(self, function: Callable[..., Any], *arrays: Cells, of_floats: bool = True) -> Cells:
        """`function(tape, *elements)` for each element of the arrays, which are broadcast together.

        If it is `of_floats`, it is given a constant as a plain number.
        """
        if len(self.tape.made) > _MOST_OPERATIONS:
            raise Unsupported
        shape = np.broadcast_shapes(*(each.shape for each in arrays))
        if 0 in shape:
            return np.empty(shape, np.int32)
        operands = without_repeats(*(np.broadcast_to(each, shape) for each in arrays))
        result = function(self.tape, *(self._operand(each, of_floats) for each in operands))
        if not isinstance(result, Node):
            return np.broadcast_to(self.memory.constant(float(result)), shape)
        least = operands[0].shape
        return np.broadcast_to(self.cells_of(result, operands[0].size).reshape(least), shape)

    def _operand(self, cells: Cells, is_float: bool) -> Node | float:
        cells = cells.ravel()
        first = int(cells[0])
        if is_float and first in self.memory.constants and (cells == first).all():
            return float(np.int64(self.memory.constants[first]).view(float))
        key = cells.tobytes()
        if key not in self._nodes:
            self._nodes[key] = self.tape.given(self.memory.tags_of(cells))
            self.cells[self._nodes[key]] = cells
        return self._nodes[key]

    def cells_of(self, node: Node, size: int) -> Cells:
        if node not in self.cells:
            self.cells[node] = self.memory.fresh((size,), Origin(node.tags, node))
            self._nodes[self.cells[node].tobytes()] = node
        return self.cells[node]

    def gathered(self, source: Cells, places: Cells) -> Cells:
        """The elements at these places in the flattened source, which must lie within it."""
        handle = self.tape.given(self.memory.tags_of(source))
        self.sources[handle] = source.ravel()
        return self.each(lambda t, place: t.gather(place, handle), places, of_floats=False)

    def makers(self, cells: Cells) -> list[Node]:
        """Those operations and loops of this block that fill any of the cells."""
        nodes = (each.node for each in self.memory.origins_of(cells))
        return [each for each in nodes if each and each.tape is self.tape]


def without_repeats(*arrays: Cells) -> list[Cells]:
    """Arrays of one shape, cut to one entry along any axis over which all of them have been broadcast."""
    varies = np.any([each.strides for each in arrays], axis=0)
    index = tuple(slice(None) if each else slice(1) for each in varies)
    return [each[*index, ...] for each in arrays]


def flat(arrays: Sequence[Cells]) -> Cells:
    return np.concatenate([np.empty(0, np.int32), *map(np.ravel, arrays)])
