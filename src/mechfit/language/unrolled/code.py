"""Machine code that runs a tape over many points. What depends on the data alone is worked out once."""

import contextlib
import ctypes
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir

from mechfit.language.unrolled import elementary
from mechfit.physics.ode import lanes
from mechfit.physics.ode.lanes import LANES, VECTOR
from mechfit.physics.ode.tape import Node, Tape, ancestors

OF_THE_POINT = 1  # the tag of whatever differs between points
COUNT = ir.IntType(64)
BITS = ir.VectorType(COUNT, LANES)
_FIRST_LANE = ir.Constant(ir.VectorType(ir.IntType(32), LANES), [0] * LANES)
_MANTISSA = ir.Constant(BITS, [52] * LANES)
_WHOLE = 2.0**52  # added to a whole number, it leaves that in the lowest bits
_BIAS = 1023
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
CALLED: dict[str, Callable[[Tape, Node], Any]] = {"exp": elementary.exp, "log": elementary.log}


def compiled(data: Sequence[Node], point: Sequence[Node], results: Sequence[Any]) -> bytes:
    """A C function of the data, the points, the results and a count of blocks.

    The points and the results have a row for each number, which is that many blocks of LANES columns long.
    """
    module = ir.Module()
    arguments = ir.DoubleType().as_pointer(), VECTOR.as_pointer(), VECTOR.as_pointer(), COUNT
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), arguments), "run")
    of_data, of_points, of_results, blocks = function.args
    writer = Writer(function)
    builder = writer.builder
    operations = [each for each in ancestors(results) if each.args]
    writer.numbers = {each: (of_data, at) for at, each in enumerate(data)}
    writer.write([each for each in operations if not each.tags])
    in_the_loop = [each for each in operations if each.tags]
    read = dict.fromkeys([*(arg for each in in_the_loop for arg in each.args), *results])
    writer.put_aside([each for each in read if each in writer.values])

    with loop(builder, blocks) as block:

        def place(rows: ir.Value, row: int) -> ir.Value:
            return builder.gep(rows, [builder.add(block, builder.mul(blocks, COUNT(row)))])

        for row, each in enumerate(point):
            writer.values[each] = builder.load(place(of_points, row), align=8)
        writer.write(in_the_loop)
        for row, each in enumerate(results):
            builder.store(writer.value(each), place(of_results, row), align=8)
    builder.ret_void()
    return lanes.machine_code(module)


def loaded(code: bytes) -> Any:
    """What was `compiled`, to be called."""
    return lanes.callable_of(code, *[ctypes.c_size_t] * 4)


class Writer:
    """Of one function's operations."""

    def __init__(self, function: ir.Function) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.values: dict[Node, ir.Value] = {}
        self.numbers: dict[Node, tuple[ir.Value, int]] = {}  # where each lies that is the same in all lanes
        self._truths: dict[Node, ir.Value] = {}  # the comparisons, as masks
        self._tables: dict[tuple, ir.Value] = {}

    def value(self, each: Node | float) -> ir.Value:
        if not isinstance(each, Node):
            return lanes.constant(each)
        if each in self.values:
            return self.values[each]
        first = self.builder.insert_element(VECTOR(ir.Undefined), self._number(each), COUNT(0))
        return self.builder.shuffle_vector(first, first, _FIRST_LANE)

    def _number(self, each: Node) -> ir.Value:
        if each in self.values:
            return self.builder.extract_element(self.values[each], COUNT(0))
        memory, at = self.numbers[each]
        return self.builder.load(self.builder.gep(memory, [COUNT(at)]))

    def put_aside(self, nodes: Sequence[Node]) -> None:
        """Keep these as single numbers and forget all else. In all lanes they would overfill the cache."""
        memory = self._allocated(ir.DoubleType(), len(nodes))
        for at, each in enumerate(nodes):
            self.builder.store(self._number(each), self.builder.gep(memory, [COUNT(at)]))
            self.numbers[each] = memory, at
        self.values.clear()
        self._truths.clear()

    def write(self, nodes: Sequence[Node]) -> None:
        """Those that call one function, and of which none needs another, share the call."""
        depths: dict[Node, int] = {}  # how many calls lead up to each
        for each in nodes:
            depths[each] = max((depths.get(arg, 0) for arg in each.args), default=0) + (each.op in CALLED)

        def turn(node: Node) -> tuple[int, bool, str]:
            return depths[node], node.op not in CALLED, node.op if node.op in CALLED else ""

        for (_, is_plain, op), group in itertools.groupby(sorted(nodes, key=turn), turn):
            if is_plain:
                for each in group:
                    self.values[each] = self.written(each)
            else:
                self._call(op, list(group))

    def _call(self, op: str, nodes: Sequence[Node]) -> None:
        memory = self._stored([each.args[0] for each in nodes])
        self.builder.call(_called(self.builder.module, op), [memory, COUNT(len(nodes))])
        for at, each in enumerate(nodes):
            self.values[each] = self.builder.load(self.builder.gep(memory, [COUNT(at)]))

    def written(self, node: Node) -> ir.Value:
        builder = self.builder
        if node.op == "take":
            index, *entries = node.args
            if tuple(entries) not in self._tables:
                self._tables[*entries] = self._stored(entries)
            place = builder.fptosi(self._number(index), COUNT)
            return builder.load(builder.gep(self._tables[*entries], [place]))
        args = [self.value(each) for each in node.args]
        if node.op in _COMPARISONS:
            self._truths[node] = builder.fcmp_ordered(_COMPARISONS[node.op], *args)
            return builder.uitofp(self._truths[node], VECTOR)
        if node.op == "where" and node.args[0] in self._truths:
            return builder.select(self._truths[node.args[0]], *args[1:])
        if node.op == "exp2":  # of a whole number
            biased = builder.bitcast(builder.fadd(args[0], lanes.constant(_WHOLE + _BIAS)), BITS)
            return builder.bitcast(builder.shl(biased, _MANTISSA), VECTOR)
        if node.op == "logb":  # the exponent of a positive float
            biased = builder.lshr(builder.bitcast(args[0], BITS), _MANTISSA)
            whole = builder.or_(biased, builder.bitcast(lanes.constant(_WHOLE), BITS))
            return builder.fsub(builder.bitcast(whole, VECTOR), lanes.constant(_WHOLE + _BIAS))
        return lanes.operation(builder, node.op, args)

    def _allocated(self, kind: ir.Type, count: int) -> ir.Value:
        with self.builder.goto_entry_block():
            return self.builder.alloca(kind, max(count, 1))

    def _stored(self, entries: Sequence[Node | float]) -> ir.Value:
        memory = self._allocated(VECTOR, len(entries))
        for at, each in enumerate(entries):
            self.builder.store(self.value(each), self.builder.gep(memory, [COUNT(at)]))
        return memory


@contextlib.contextmanager
def loop(builder: ir.IRBuilder, count: ir.Value) -> Iterator[ir.Value]:
    """What is written within it runs for each number below the count, and at least once."""
    before = builder.block
    body = builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    at = builder.phi(COUNT)
    at.add_incoming(COUNT(0), before)
    yield at
    following = builder.add(at, COUNT(1))
    at.add_incoming(following, builder.block)
    after = builder.append_basic_block()
    builder.cbranch(builder.icmp_signed("<", following, count), body, after)
    builder.position_at_end(after)


def _called(module: ir.Module, op: str) -> ir.Function:
    """It replaces each of so many vectors by its function. Written out, these would take long to compile."""
    name = f"{op}_of_lanes"
    if name not in module.globals:
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [VECTOR.as_pointer(), COUNT]), name)
        tape = Tape()
        argument = tape.given()
        result = CALLED[op](tape, argument)
        writer = Writer(function)
        with loop(writer.builder, function.args[1]) as at:
            place = writer.builder.gep(function.args[0], [at])
            writer.values[argument] = writer.builder.load(place)
            writer.write([each for each in ancestors([result]) if each.args])
            writer.builder.store(writer.value(result), place)
        writer.builder.ret_void()
    return module.globals[name]
