"""Lengthen a table to one of a few sizes, so that data of unlike lengths share their compiled code.

The added rows repeat the last one. They are not fitted, and are cut from all that is predicted. The tests
show that they change no built-in model whose record takes them. For any other model that has to be proved.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from mechfit.data.record import Record, family_of
from mechfit.language import jaxprs
from mechfit.language.model import SEALED
from mechfit.language.program import Applied, Inputs, Program
from mechfit.language.rowwise import Proof
from mechfit.language.trace import Trace


class Padded(NamedTuple):
    record: Record
    is_real: np.ndarray | None = None  # for each row; None if this table cannot be padded


def padded(applied: Applied, record: Record, longest: int) -> Padded:
    """`longest` is the most rows that any experiment of the fit has."""
    measured = record.rows or 0
    record = family_of(record).padded(record, longest)
    rows = record.rows or 0
    columns = [values for name, values in record.numbers().items() if name in record.units("column")]
    if rows < 2 or any(np.shape(each)[:1] != (rows,) for each in columns):
        return Padded(record)
    longer = record._lengthened(longest)
    size = longer.rows or 0
    if applied.model.stamp == SEALED and record._takes_padding:
        return Padded(longer, np.arange(size) < measured)
    if size == rows or _is_unchanged(applied, _Form.of(record), _Form.of(longer), rows, size):
        return Padded(longer, np.arange(size) < rows)
    return Padded(record)


class _Form(NamedTuple):
    """A record without its numbers."""

    tree: Any
    shapes: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, record: Record) -> "_Form":
        leaves, tree = jax.tree.flatten(record)
        return cls(tree, tuple(map(np.shape, leaves)))

    def traced(self, applied: Applied) -> tuple[Any, Trace]:
        def run(record: Record, centre: jax.Array) -> Trace:
            inputs = Inputs((record,), {}, None, is_real=(None,))
            return Program((applied,), ((0,),)).traces(inputs, "centre", centre)[0]

        record = jax.tree.unflatten(self.tree, [jax.ShapeDtypeStruct(each, float) for each in self.shapes])
        return jax.make_jaxpr(run, return_shape=True)(record, np.float64(0))


@functools.lru_cache(256)
def _is_unchanged(applied: Applied, short: _Form, long: _Form, rows: int, size: int) -> bool:
    """Whether the model provably takes each row by itself."""
    proof = Proof(rows, size)
    try:
        short_code, short_trace = short.traced(applied)
        if jaxprs.calls_back(short_code):
            return False
        long_code, long_trace = long.traced(applied)
        if not proof.holds(short_code, long_code):
            return False
    except Exception:  # a fault of the model is met again, and reported, with the table as it is
        return False
    if short_trace.simulations or len({jax.tree.structure(each) for each in (short_trace, long_trace)}) > 1:
        return False

    def results(trace: Trace) -> list:
        measured = [(each.use, each.value, each.x) for each in trace.observations]
        return jax.tree.leaves([measured, trace.exposed])

    def others(trace: Trace) -> list:
        return jax.tree.leaves([trace.sites, trace.conditions, trace.tolerances])

    # Padding is found again as a first axis of its length, so no other axis may pass for it.
    return all(
        proof.row_axes(a, b) == ({0} if b.shape[:1] == (size,) else set())
        for a, b in zip(results(short_trace), results(long_trace), strict=True)
    ) and not any(map(proof.row_axes, others(short_trace), others(long_trace)))


def forget_proofs() -> None:
    _is_unchanged.cache_clear()


def lengths(program: Program, inputs: Inputs) -> list[int | None]:
    """The rows of each stack's experiments, with their padding."""
    if program.experiments == 1:
        return [inputs.groups[0].rows]
    return [jax.tree.map(lambda leaf: leaf[0], stack).rows for stack in inputs.groups]


def measurements(inputs: Inputs, traces: Sequence[Trace]) -> int:
    """How many numbers are observed, without those in rows that are not real."""
    count = 0
    for trace, is_real in zip(traces, inputs.is_real, strict=True):
        for each in trace.observations:
            values = each.use if each.value is None else each.value
            has_rows = is_real is not None and values.shape[: is_real.ndim] == is_real.shape
            count += np.size(values[is_real] if has_rows else values)
    return count
