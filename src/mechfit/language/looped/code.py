"""Machine code for a function's steps. All that depends on the arrays' shapes is in tables beside it."""

import contextlib
import ctypes
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from mechfit.language.looped.cells import Cells
from mechfit.language.looped.steps import Copy, Kernel, Repeat, Step, Until
from mechfit.language.unrolled.code import BITS, COUNT, Writer, loop
from mechfit.language.unrolled.primitives import Unsupported
from mechfit.physics.ode import lanes
from mechfit.physics.ode.lanes import LANES, VECTOR
from mechfit.physics.ode.tape import Node

_MOST_ENTRIES = 2_500_000  # in the tables, which are kept in memory and in the cache
_ENTRY = ir.IntType(32)
_NUMBER = ir.DoubleType()
_WORDS = ir.VectorType(_ENTRY, LANES)
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = 0x1BD11BDA


def compiled(
    once: Sequence[Step], for_each: Sequence[Step], point: Cells, results: Cells, places: np.ndarray
) -> tuple[bytes, np.ndarray]:
    """A C function of the memory, the tables, the points, the results and a count of blocks; and its tables.

    The points and the results have a row for each point, and there are LANES points in a block.
    """
    program = _Program(places)
    builder = program.builder
    points, found, blocks = builder.function.args[2:]
    program.write(once)
    with loop(builder, blocks) as block:
        program.transposed(point, points, block, inward=True)
        program.write(for_each)
        program.transposed(results, found, block, inward=False)
    builder.ret_void()
    return lanes.machine_code(builder.module), np.concatenate([np.zeros(0, np.int32), *program.tables])


def loaded(code: bytes) -> Any:
    return lanes.callable_of(code, *[ctypes.c_size_t] * 5)


class _Program:
    def __init__(self, places: np.ndarray) -> None:
        self._module = ir.Module()
        numbers = _NUMBER.as_pointer()
        function = self._function("run", numbers, _ENTRY.as_pointer(), numbers, numbers, COUNT)
        self.builder = ir.IRBuilder(function.append_basic_block())
        self._memory, self._tables = function.args[:2]
        self._offsets = places * LANES
        self.tables: list[np.ndarray] = []
        self._entries = 0
        self._functions: dict[object, ir.Function] = {}

    def _function(self, name: str, *arguments: ir.Type) -> ir.Function:
        return ir.Function(self._module, ir.FunctionType(ir.VoidType(), arguments), name)

    def _table(self, cells: Cells) -> ir.Value:
        start = self._entries
        self._entries += cells.size
        if self._entries > _MOST_ENTRIES:
            raise Unsupported
        self.tables.append(self._offsets[cells.ravel()])
        return self.builder.gep(self._tables, [COUNT(start)])

    @contextlib.contextmanager
    def _over_rows(self, key: object, *more: ir.Type) -> Iterator[tuple["_Writer", ir.Value]]:
        """A new function of the memory, a table and its count of rows. It gives each row's number."""
        arguments = _NUMBER.as_pointer(), _ENTRY.as_pointer(), COUNT, *more
        function = self._functions[key] = self._function(f"step{len(self._functions)}", *arguments)
        writer = _Writer(function)
        with loop(writer.builder, function.args[2]) as row:
            yield writer, row
        writer.builder.ret_void()

    def write(self, steps: Sequence[Step], turn: ir.Value | None = None, end: ir.Block | None = None) -> None:
        """Within a loop, they are given the number of its `turn`, and the block at its `end`."""
        for step in steps:
            match step:
                case Kernel():
                    self._kernel(step)
                case Copy():
                    self._copy(step, turn)
                case Repeat():
                    after = self.builder.append_basic_block()
                    with loop(self.builder, COUNT(step.turns)) as own:
                        self.write(step.steps, own, after)
                    self.builder.branch(after)
                    self.builder.position_at_end(after)
                case Until():
                    self._until(step, end)

    def _kernel(self, kernel: Kernel) -> None:
        key = kernel.form
        if key not in self._functions:
            with self._over_rows(key, *[_ENTRY.as_pointer()] * len(kernel.sources)) as (writer, row):
                writer.kernel(kernel, row)
        sources = map(self._table, kernel.sources.values())
        arguments = self._memory, self._table(kernel.table), COUNT(len(kernel.table)), *sources
        self.builder.call(self._functions[key], arguments)

    def _copy(self, copy: Copy, turn: ir.Value | None) -> None:
        count = copy.read.shape[-1]
        if not count:
            return
        if Copy not in self._functions:
            with self._over_rows(Copy, _ENTRY.as_pointer()) as (writer, row):
                _, read, _, written = writer.builder.function.args
                writer.builder.store(writer.builder.load(writer.cell(read, row)), writer.cell(written, row))

        def table(cells: Cells) -> ir.Value:
            if cells.ndim == 1:
                return self._table(cells)
            return self.builder.gep(self._table(cells), [self.builder.mul(turn, COUNT(count))])

        self.builder.call(
            self._functions[Copy], [self._memory, table(copy.read), COUNT(count), table(copy.written)]
        )

    def _until(self, until: Until, end: ir.Block | None) -> None:
        builder = self.builder
        cell = builder.gep(self._memory, [COUNT(int(self._offsets[until.read[0]]))])
        truths = builder.fcmp_unordered("!=", builder.load(_as_cell(builder, cell)), lanes.constant(0))
        mask = builder.bitcast(truths, ir.IntType(LANES))
        following = builder.append_basic_block()
        builder.cbranch(builder.icmp_unsigned("==", mask, mask.type(0)), end, following)
        builder.position_at_end(following)

    def transposed(self, cells: Cells, rows: ir.Value, block: ir.Value, *, inward: bool) -> None:
        """Between these cells and the rows of one block's points."""
        if not len(cells):
            return
        with self._over_rows(inward, _NUMBER.as_pointer()) as (writer, at):
            builder = writer.builder
            memory, table, count, numbers = builder.function.args
            cell = builder.gep(memory, [builder.load(builder.gep(table, [at]))])
            for lane in map(COUNT, range(LANES)):
                inside = builder.gep(cell, [lane])
                outside = builder.gep(numbers, [builder.add(at, builder.mul(count, lane))])
                source, target = (outside, inside) if inward else (inside, outside)
                builder.store(builder.load(source), target)
        own = self.builder.gep(rows, [self.builder.mul(block, COUNT(LANES * len(cells)))])
        self.builder.call(self._functions[inward], [self._memory, self._table(cells), COUNT(len(cells)), own])


def _as_cell(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    return builder.bitcast(number, VECTOR.as_pointer())


class _Writer(Writer):
    """Of a function whose first arguments are the memory and a table."""

    _sources: dict[Node, ir.Value]

    def cell(self, table: ir.Value, at: ir.Value) -> ir.Value:
        builder = self.builder
        offset = builder.load(builder.gep(table, [at]))
        return _as_cell(builder, builder.gep(builder.function.args[0], [offset]))

    def kernel(self, kernel: Kernel, row: ir.Value) -> None:
        builder = self.builder
        _, table, _, *sources = builder.function.args
        self._sources = dict(zip(kernel.sources, sources, strict=True))
        self._entries = builder.gep(table, [builder.mul(row, COUNT(kernel.table.shape[1]))])
        self._columns = {each: at for at, each in enumerate([*kernel.reads, *kernel.writes])}
        self.write(kernel.operations)
        for each in kernel.writes:
            builder.store(self.values[each], self.cell(self._entries, COUNT(self._columns[each])))

    def value(self, each: Node | float) -> ir.Value:
        """It is read when it is first needed."""
        if isinstance(each, Node) and each not in self.values:
            self.values[each] = self.builder.load(self.cell(self._entries, COUNT(self._columns[each])))
        return super().value(each)

    def _bits(self, each: Node) -> ir.Value:
        return self.builder.bitcast(self.value(each), BITS)

    def written(self, node: Node) -> ir.Value:
        builder = self.builder
        if node.op == "gather":
            return self._gathered(*node.args)
        if node.op == "to_float":
            return builder.sitofp(self._bits(*node.args), VECTOR)
        if node.op == "to_whole":
            name = f"llvm.fptosi.sat.v{LANES}i64.v{LANES}f64"
            kind = ir.FunctionType(BITS, [VECTOR])
            saturating = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
            return builder.bitcast(builder.call(saturating, [self.value(*node.args)]), VECTOR)
        if node.op == "threefry":
            return builder.bitcast(_threefry(builder, *map(self._bits, node.args)), VECTOR)
        if not node.op.startswith("whole_"):
            return super().written(node)
        op = node.op.removeprefix("whole_")
        args = [self._bits(each) for each in node.args]
        if op in _COMPARISONS:
            return builder.uitofp(builder.icmp_signed(_COMPARISONS[op], *args), VECTOR)
        if op in ("shl", "lshr", "ashr"):
            return builder.bitcast(_shifted(builder, op, *args), VECTOR)
        if op in ("div", "rem"):
            return builder.bitcast(_divided(builder, op, *args), VECTOR)
        if op in ("neg", "not_"):
            args.insert(0, _in_each_lane(BITS, 0 if op == "neg" else -1))
        return builder.bitcast(getattr(builder, {"neg": "sub", "not_": "xor"}.get(op, op))(*args), VECTOR)

    def _gathered(self, place: Node, source: Node) -> ir.Value:
        builder = self.builder
        places = self._bits(place)
        found = VECTOR(ir.Undefined)
        for lane in map(COUNT, range(LANES)):
            cell = builder.load(self.cell(self._sources[source], builder.extract_element(places, lane)))
            if not place.tags:  # it is the same for every point
                return cell
            found = builder.insert_element(found, builder.extract_element(cell, lane), lane)
        return found


def _in_each_lane(kind: ir.VectorType, number: int) -> ir.Constant:
    return ir.Constant(kind, [number] * LANES)


def _shifted(builder: ir.IRBuilder, op: str, bits: ir.Value, by: ir.Value) -> ir.Value:
    """LLVM leaves a shift by the whole width undefined."""
    most = _in_each_lane(BITS, 63)
    beyond = builder.ashr(bits, most) if op == "ashr" else _in_each_lane(BITS, 0)
    return builder.select(builder.icmp_unsigned(">", by, most), beyond, getattr(builder, op)(bits, by))


def _divided(builder: ir.IRBuilder, op: str, a: ir.Value, b: ir.Value) -> ir.Value:
    """The quotient or the remainder. The processor would stop at a divisor of 0, and at -1 it might."""
    zero, one, minus_one = (_in_each_lane(BITS, each) for each in (0, 1, -1))
    is_zero = builder.icmp_signed("==", b, zero)
    is_minus_one = builder.icmp_signed("==", b, minus_one)
    safe = builder.select(builder.or_(is_zero, is_minus_one), one, b)
    if op == "rem":
        return builder.select(is_zero, a, builder.srem(a, safe))
    quotient = builder.select(is_minus_one, builder.sub(zero, a), builder.sdiv(a, safe))
    return builder.select(is_zero, minus_one, quotient)


def _threefry(builder: ir.IRBuilder, key: ir.Value, counter: ir.Value) -> ir.Value:
    """Threefry-2x32 with twenty rounds (Salmon et al., 2011), which gives JAX's own random numbers."""
    half = _in_each_lane(BITS, 32)

    def words(bits: ir.Value) -> list[ir.Value]:
        return [builder.trunc(builder.lshr(bits, half), _WORDS), builder.trunc(bits, _WORDS)]

    keys = words(key)
    keys.append(builder.xor(builder.xor(*keys), _in_each_lane(_WORDS, _PARITY)))
    high, low = map(builder.add, words(counter), keys)
    for done in range(1, 6):
        for by in _ROTATIONS[(done - 1) % 2]:
            high = builder.add(high, low)
            left = builder.shl(low, _in_each_lane(_WORDS, by))
            low = builder.xor(high, builder.or_(left, builder.lshr(low, _in_each_lane(_WORDS, 32 - by))))
        high = builder.add(high, keys[done % 3])
        low = builder.add(low, builder.add(keys[(done + 1) % 3], _in_each_lane(_WORDS, done)))
    return builder.or_(builder.shl(builder.zext(high, BITS), half), builder.zext(low, BITS))
