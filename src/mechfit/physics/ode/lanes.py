"""Turn a tape into machine code for eight problems at once.

A stiff solver's step is a few thousand operations on single numbers. XLA spends far longer between such
operations than in them, and Numba takes many seconds to compile them.
"""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir

from mechfit.physics.ode.tape import Node, ancestors

LANES = 8
_MOST_COMPILED = 30_000  # operations; LLVM would take minutes over many more, so those are interpreted
VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(32)
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_INTRINSICS = {"abs": "fabs", "minimum": "minnum", "maximum": "maxnum"}
_WORDS = 5  # in an instruction: its kind, the row to write, and three to read


class _Table(NamedTuple):
    """Operations for the interpreter."""

    kinds: list[tuple[str, int]]  # each operation with the number of rows that it reads
    instructions: np.ndarray
    constants: np.ndarray
    rows: int


def compiled(inputs: Sequence[Node], results: Sequence[Any]) -> Any:
    """A C function of one array with LANES columns. It reads the first rows, and writes the results after
    them. The array needs the function's `rows`."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [VECTOR.as_pointer()]), "run")
    builder = ir.IRBuilder(function.append_basic_block())
    operations = [each for each in ancestors(results) if each.args]
    if len(operations) <= _MOST_COMPILED:
        table = None
        _write_out(builder, inputs, operations, results)
    else:
        table = _tabulated(inputs, operations, results)
        _write_interpreter(builder, table)
    builder.ret_void()
    run = callable_of(machine_code(module), ctypes.c_size_t)
    run.rows = table.rows if table else len(inputs) + len(results)
    run.table = table  # to which the code points
    return run


def machine_code(module: ir.Module) -> bytes:
    return _machine()().emit_object(binding.parse_assembly(str(module)))


def target() -> str:
    """All that machine code depends on, beside its module."""
    return f"{binding.llvm_version_info} {binding.get_default_triple()} {_host()}"


def callable_of(code: bytes, *arguments: Any) -> Any:
    """Its function "run", which takes arguments of these C types and returns nothing."""
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine()())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    run: Any = ctypes.CFUNCTYPE(None, *arguments)(engine.get_function_address("run"))
    run.engine = engine  # which owns the code
    return run


def constant(value: float) -> ir.Constant:
    return ir.Constant(VECTOR, [float(value)] * LANES)


def _row(builder: ir.IRBuilder, at: int | ir.Value) -> ir.Value:
    return builder.gep(builder.function.args[0], [_INDEX(at) if isinstance(at, int) else at])


def operation(builder: ir.IRBuilder, op: str, args: list[ir.Value]) -> ir.Value:
    if op in _ARITHMETIC:
        return getattr(builder, _ARITHMETIC[op])(*args, flags=["contract"])
    if op == "where":
        return builder.select(builder.fcmp_unordered("!=", args[0], constant(0)), *args[1:])
    if op in ("less", "less_equal"):
        holds = builder.fcmp_ordered("<" if op == "less" else "<=", *args)
        return builder.select(holds, constant(1), constant(0))
    name = f"llvm.{_INTRINSICS.get(op, op)}.v{LANES}f64"
    kind = ir.FunctionType(VECTOR, [VECTOR] * len(args))
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, kind, name), args)


def _write_out(
    builder: ir.IRBuilder, inputs: Sequence[Node], operations: list[Node], results: Sequence[Any]
) -> None:
    values = {each: builder.load(_row(builder, at), align=8) for at, each in enumerate(inputs)}

    def value(each: Node | float) -> ir.Value:
        return values[each] if isinstance(each, Node) else constant(each)

    for each in operations:
        values[each] = operation(builder, each.op, [value(arg) for arg in each.args])
    for at, each in enumerate(results, start=len(inputs)):
        builder.store(value(each), _row(builder, at), align=8)


def _tabulated(inputs: Sequence[Node], operations: list[Node], results: Sequence[Any]) -> _Table:
    """A row is used again when its value is needed no more."""
    kinds = {("constant", 1): 0}
    instructions: list[list[int]] = []
    constants: list[float] = []
    rows = len(inputs) + len(results)
    free: list[int] = []
    place: dict[Node | float, int] = {each: at for at, each in enumerate(inputs)}
    last_use: dict[Node | float, Node | None] = {arg: each for each in operations for arg in each.args}
    last_use |= dict.fromkeys([*inputs, *results])  # which keep their rows

    def write(op: str, read: list[int], to: int) -> None:
        kind = kinds.setdefault((op, len(read)), len(kinds))
        instructions.append([kind, to, *read, 0, 0][:_WORDS])

    def row(each: Node | float) -> int:
        nonlocal rows
        if each in place:
            return place[each]
        if not free:
            free.append(rows)
            rows += 1
        place[each] = free.pop()
        if not isinstance(each, Node):
            write("constant", [len(constants)], place[each])
            constants.append(each)
        return place[each]

    for each in operations:
        read = [row(arg) for arg in each.args]
        free += [place.pop(arg) for arg in set(each.args) if last_use[arg] is each]
        write(each.op, read, row(each))
    for at, each in enumerate(results, start=len(inputs)):
        write("copy", [row(each)], at)
    in_each_lane = np.repeat(np.array(constants, float), LANES)
    return _Table(list(kinds), np.array(instructions, np.int32), in_each_lane, rows)


def _write_interpreter(builder: ir.IRBuilder, table: _Table) -> None:
    """A loop over the instructions, with a branch for each kind."""

    def pointer(array: np.ndarray, kind: ir.Type) -> ir.Value:
        return builder.inttoptr(ir.IntType(64)(array.ctypes.data), kind.as_pointer())

    words = pointer(table.instructions, _INDEX)
    constants = pointer(table.constants, VECTOR)
    entry = builder.block
    loop = builder.append_basic_block()
    done = builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    at = builder.phi(_INDEX)
    at.add_incoming(_INDEX(0), entry)
    kind, to, *read = (builder.load(builder.gep(words, [builder.add(at, _INDEX(n))])) for n in range(_WORDS))
    following = builder.add(at, _INDEX(_WORDS))
    choice = builder.switch(kind, done)
    for n, (op, count) in enumerate(table.kinds):
        block = builder.append_basic_block()
        choice.add_case(_INDEX(n), block)
        builder.position_at_end(block)
        if op == "constant":
            places = [builder.gep(constants, [read[0]])]
        else:
            places = [_row(builder, each) for each in read[:count]]
        args = [builder.load(each, align=8) for each in places]
        result = args[0] if op in ("constant", "copy") else operation(builder, op, args)
        builder.store(result, _row(builder, to), align=8)
        at.add_incoming(following, block)
        builder.cbranch(builder.icmp_signed("<", following, _INDEX(table.instructions.size)), loop, done)
    builder.position_at_end(done)


@functools.cache
def _machine() -> Callable[[], binding.TargetMachine]:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return functools.partial(binding.Target.from_default_triple().create_target_machine, **_host(), jit=True)


def _host() -> dict[str, str]:
    return {"cpu": binding.get_host_cpu_name(), "features": binding.get_host_cpu_features().flatten()}
