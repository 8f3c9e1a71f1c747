"""Put a block's operations in order, and join those on arrays of one size into one loop over the elements."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mechfit.language.looped.cells import Block, Cells
from mechfit.physics.ode.tape import Node


@dataclass
class Kernel:
    """Operations that are carried out for each row of a table of cells."""

    reads: list[Node]
    operations: list[Node]
    writes: list[Node]
    table: Cells  # with a column for each node that is read, and then for each that is written
    sources: dict[Node, Cells] = field(default_factory=dict)

    @property
    def form(self) -> tuple:
        """Kernels that agree in this share their code."""
        numbers = {each: at for at, each in enumerate([*self.reads, *self.sources, *self.operations])}

        def described(node: Node) -> tuple:
            args = [numbers[each] if isinstance(each, Node) else repr(each) for each in node.args]
            return node.op, *args, node.op == "gather" and node.args[0].tags

        writes = tuple(numbers[each] for each in self.writes)
        return len(self.reads), len(self.sources), writes, *map(described, self.operations)

    @property
    def read(self) -> Cells:
        return np.concatenate([self.table[:, : len(self.reads)].ravel(), *self.sources.values()])

    @property
    def written(self) -> Cells:
        return self.table[:, len(self.reads) :].ravel()


@dataclass
class Copy:
    """Both are flat, but one of them may have a row for each turn of the loop around it."""

    read: Cells
    written: Cells


@dataclass
class Repeat:
    """So many turns. With an `Until` among its steps it may end sooner."""

    steps: list["Step"]
    turns: int


@dataclass
class Until:
    """It ends the loop around it when this cell is false for all the points."""

    read: Cells
    written: Cells = field(default_factory=lambda: np.empty(0, np.int32))


type Step = Kernel | Copy | Repeat | Until


def flattened(steps: Sequence[Step]) -> Iterator[Kernel | Copy | Until]:
    for step in steps:
        if isinstance(step, Repeat):
            yield from flattened(step.steps)
        else:
            yield step


def scheduled(block: Block, results: Sequence[Cells]) -> dict[int, list[Step]]:
    """The steps that fill these cells, by their tags. Those with fewer tags need none of the others.

    Each operation comes as late as it can, so that its result is mostly used within its own kernel.
    """
    sizes = _sizes(block)
    stored = {maker for cells in results for maker in block.makers(cells)}
    distances = dict.fromkeys(stored, 0)  # how many steps must follow each
    groups: dict[tuple[int, int, int], list[Node]] = defaultdict(list)
    for node in reversed(block.tape.made.values()):
        if node not in distances:
            continue
        distance = distances[node]
        for arg in node.args:
            if isinstance(arg, Node):
                distances[arg] = max(distances.get(arg, 0), distance)
        if not node.args:
            for maker in block.makers(_read_by(block, node)):
                if maker is not node:
                    distances[maker] = max(distances.get(maker, 0), distance + 1)
                    stored.add(maker)
        if node.args or node in block.loops:
            groups[node.tags, -distance, sizes.get(node, -node.at)].append(node)
    for group in groups.values():
        stored.update(arg for arg in _outside(group) if arg.args)

    steps: dict[int, list[Step]] = defaultdict(list)
    for (tags, _, size), group in sorted(groups.items()):
        steps[tags] += _kernel(block, group[::-1], stored, size) if size > 0 else block.loops[group[0]].steps
    return steps


def in_order(block: Block, results: Sequence[Cells]) -> list[Step]:
    return list(itertools.chain(*scheduled(block, results).values()))


def _sizes(block: Block) -> dict[Node, int]:
    sizes: dict[Node, int] = {}
    for node in block.tape.made.values():
        if node.args:
            sizes[node] = next(sizes[arg] for arg in node.args if arg in sizes)
        elif node in block.cells:
            sizes[node] = len(block.cells[node])
    return sizes


def _read_by(block: Block, node: Node) -> Cells:
    if node in block.loops:
        return block.loops[node].cells
    return block.sources[node] if node in block.sources else block.cells[node]


def _outside(group: Sequence[Node]) -> list[Node]:
    """What these operations need of others."""
    own = set(group)
    needed = (arg for node in group for arg in node.args if isinstance(arg, Node) and arg not in own)
    return list(dict.fromkeys(needed))


def _kernel(block: Block, operations: list[Node], stored: set[Node], size: int) -> list[Step]:
    needed = _outside(operations)
    reads = [each for each in needed if each not in block.sources]
    writes = [each for each in operations if each in stored]
    table = np.column_stack([block.cells_of(each, size) for each in (*reads, *writes)])
    sources = {each: block.sources[each] for each in needed if each in block.sources}
    return [Kernel(reads, operations, writes, table, sources)]


def places(steps: Sequence[Step], given: Cells, results: Cells, count: int) -> np.ndarray:
    """For each of so many cells, a place in memory that no other cell needs at the same time.

    The `given` ones are filled beforehand. A place that has just come free is used first, since it is still
    in the processor's cache.
    """
    first = np.full(count, -1)
    last = np.full(count, -1)
    first[given] = 0
    end = _lifetimes(steps, first, last, 1)
    last[given] = last[results] = end - 1
    used = np.flatnonzero(first >= 0)
    found = np.zeros(count, np.int32)
    free = np.arange(len(used), dtype=np.int32)[::-1].copy()
    top = len(free)
    for born, dead in zip(_by_time(used, first, end), _by_time(used, last, end), strict=True):
        found[born] = free[top - len(born) : top][::-1]
        top -= len(born)
        free[top : top + len(dead)] = found[dead][::-1]
        top += len(dead)
    return found


def _lifetimes(steps: Sequence[Step], first: np.ndarray, last: np.ndarray, time: int) -> int:
    """Fill in when each cell is first and last needed. It returns the time after these steps."""
    for step in steps:
        if not isinstance(step, Repeat):
            written = step.written.ravel()
            first[written[first[written] < 0]] = time
            last[written] = last[step.read] = time
            time += 1
            continue
        began = time
        time = _lifetimes(step.steps, first, last, time)
        for each in step.steps:
            if isinstance(each, Copy) and each.written.ndim > 1:
                first[each.written] = began  # what the turns have left so far
        # What is there before a turn must still be there for the next.
        for each in flattened(step.steps):
            read = each.read.ravel()
            last[read[first[read] < began]] = time - 1
    return time


def _by_time(cells: Cells, times: np.ndarray, end: int) -> list[Cells]:
    ordered = cells[np.argsort(times[cells], kind="stable")]
    return np.split(ordered, np.searchsorted(times[ordered], range(1, end)))
