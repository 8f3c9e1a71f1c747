"""Lengthen a table to one of a few sizes, so that data of unlike lengths share their compiled code.

The added rows repeat the last one. They are not fitted, and are cut from all that is predicted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from mechfit.data.record import Record, family_of
from mechfit.language.model import SEALED, Model
from mechfit.language.program import Inputs, Program
from mechfit.language.trace import Trace

# A longer table takes more time to sample than to compile, and is left as it is.
_SIZES = 16, 24, 32, 48, 64, 80, 96, 128, 160, 192, 256, 320, 384, 512


class Padded(NamedTuple):
    record: Record
    is_real: np.ndarray | None = None  # for each row, unless the record itself says which are fitted


def size_for(rows: int, longest: int) -> int:
    """That of the `longest` experiment of the fit, unless that would more than double the work."""
    rows = longest if longest <= 2 * rows else rows
    return next((size for size in _SIZES if size >= rows), rows)


def padded(model: Model, record: Record, longest: int) -> Padded:
    record = family_of(record).padded(record, longest)
    if not record.rows or model.stamp != SEALED or not record._takes_padding:
        return Padded(record)
    size = size_for(record.rows, longest)
    return Padded(record._repeating_last_row(size), np.arange(size) < record.rows)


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
