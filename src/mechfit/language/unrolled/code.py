"""Machine code that runs a tape over many points. What depends on the data alone is worked out once."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from mechfit.language.unrolled import elementary
from mechfit.physics.ode import lanes
from mechfit.physics.ode.lanes import LANES, VECTOR
from mechfit.physics.ode.tape import Node, Tape, ancestors

OF_THE_POINT = 1  # the tag of whatever differs between points
_COUNT = ir.IntType(64)
_BITS = ir.VectorType(_COUNT, LANES)
_FIRST_LANE = ir.Constant(ir.VectorType(ir.IntType(32), LANES), [0] * LANES)
_MANTISSA = ir.Constant(_BITS, [52] * LANES)
_WHOLE = 2.0**52  # added to a whole number, it leaves that in the lowest bits
_BIAS = 1023
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_CALLED: dict[str, Callable[[Tape, Node], Any]] = {"exp": elementary.exp, "log": elementary.log}


def compiled(data: Sequence[Node], point: Sequence[Node], results: Sequence[Any]) -> bytes:
    """A C function of the data, the points, the results and a count of blocks.

    The points and the results have a row for each number, which is that many blocks of LANES columns long.
    """
    module = ir.Module()
    arguments = ir.DoubleType().as_pointer(), VECTOR.as_pointer(), VECTOR.as_pointer(), _COUNT
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), arguments), "run")
    of_data, of_points, of_results, blocks = function.args
    writer = _Writer(function)
    builder = writer.builder
    needed = ancestors(results)
    places = {each: at for at, each in enumerate(data)}
    for each in needed:
        if each in places:
            number = builder.load(builder.gep(of_data, [_COUNT(places[each])]))
            first = builder.insert_element(VECTOR(ir.Undefined), number, _COUNT(0))
            writer.values[each] = builder.shuffle_vector(first, first, _FIRST_LANE)
    writer.write([each for each in needed if not each.tags])

    before = builder.block
    loop = builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    block = builder.phi(_COUNT)
    block.add_incoming(_COUNT(0), before)

    def place(rows: ir.Value, row: int) -> ir.Value:
        return builder.gep(rows, [builder.add(block, builder.mul(blocks, _COUNT(row)))])

    for row, each in enumerate(point):
        writer.values[each] = builder.load(place(of_points, row), align=8)
    writer.write([each for each in needed if each.tags])
    for row, each in enumerate(results):
        builder.store(writer.value(each), place(of_results, row), align=8)
    following = builder.add(block, _COUNT(1))
    block.add_incoming(following, loop)
    after = builder.append_basic_block()
    builder.cbranch(builder.icmp_signed("<", following, blocks), loop, after)
    builder.position_at_end(after)
    builder.ret_void()
    return lanes.machine_code(module)


def loaded(code: bytes) -> Any:
    """What was `compiled`, to be called."""
    return lanes.callable_of(code, *[ctypes.c_size_t] * 4)


class _Writer:
    """Of one function's operations."""

    def __init__(self, function: ir.Function) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.values: dict[Node, ir.Value] = {}
        self._truths: dict[Node, ir.Value] = {}  # the comparisons, as masks
        self._tables: dict[tuple, ir.Value] = {}

    def value(self, each: Node | float) -> ir.Value:
        return self.values[each] if isinstance(each, Node) else lanes.constant(each)

    def write(self, nodes: Sequence[Node]) -> None:
        for each in nodes:
            if each.args:
                self.values[each] = self._written(each)

    def _written(self, node: Node) -> ir.Value:
        builder = self.builder
        if node.op == "take":
            index = builder.fptosi(builder.extract_element(self.value(node.args[0]), _COUNT(0)), _COUNT)
            return builder.load(builder.gep(self._table(node.args[1:]), [index]), align=8)
        args = [self.value(each) for each in node.args]
        if node.op in _COMPARISONS:
            self._truths[node] = builder.fcmp_ordered(_COMPARISONS[node.op], *args)
            return builder.uitofp(self._truths[node], VECTOR)
        if node.op == "where" and node.args[0] in self._truths:
            return builder.select(self._truths[node.args[0]], *args[1:])
        if node.op in _CALLED:
            return builder.call(_called(builder.module, node.op), args)
        if node.op == "exp2":  # of a whole number
            biased = builder.bitcast(builder.fadd(args[0], lanes.constant(_WHOLE + _BIAS)), _BITS)
            return builder.bitcast(builder.shl(biased, _MANTISSA), VECTOR)
        if node.op == "logb":  # the exponent of a positive float
            biased = builder.lshr(builder.bitcast(args[0], _BITS), _MANTISSA)
            whole = builder.or_(biased, builder.bitcast(lanes.constant(_WHOLE), _BITS))
            return builder.fsub(builder.bitcast(whole, VECTOR), lanes.constant(_WHOLE + _BIAS))
        return lanes.operation(builder, node.op, args)

    def _table(self, entries: tuple) -> ir.Value:
        """These values in memory, from which the data pick one."""
        if entries not in self._tables:
            with self.builder.goto_entry_block():
                self._tables[entries] = self.builder.alloca(VECTOR, len(entries))
            for at, each in enumerate(entries):
                self.builder.store(
                    self.value(each), self.builder.gep(self._tables[entries], [_COUNT(at)]), align=8
                )
        return self._tables[entries]


def _called(module: ir.Module, op: str) -> ir.Function:
    """Written out at each use, these would double the time of compiling."""
    name = f"{op}_of_lanes"
    if name not in module.globals:
        function = ir.Function(module, ir.FunctionType(VECTOR, [VECTOR]), name)
        tape = Tape()
        argument = tape.given()
        result = _CALLED[op](tape, argument)
        writer = _Writer(function)
        writer.values[argument] = function.args[0]
        writer.write(ancestors([result]))
        writer.builder.ret(writer.value(result))
    return module.globals[name]
