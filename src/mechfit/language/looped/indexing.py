"""JAX's primitives that read or write at places which only the data, or a point, decide."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax import lax

from mechfit.language.looped import elements
from mechfit.language.looped.cells import Block, Cells
from mechfit.language.unrolled.primitives import Unsupported

_MOST_WINDOWS = 8  # that one scatter writes; each costs a pass over the whole array


def _whole(block: Block, name: str, *arrays: Cells) -> Cells:
    return elements.applied(block, name, np.int64, *arrays)


def chosen(block: Block, condition: Cells, if_true: Cells, if_false: Cells) -> Cells:
    return block.each(lambda t, *args: t.where(*args), condition, if_true, if_false, of_floats=False)


def _clipped(block: Block, start: Cells, most: int) -> Cells:
    known = block.memory.whole_numbers(start)
    if known is not None:
        return block.memory.constant(np.clip(known, 0, most))
    if not most:
        return block.memory.constant(0)
    return _whole(block, "clamp", block.memory.constant(0), start, block.memory.constant(most))


def _at(block: Block, array: Cells, starts: dict[int, Cells], offsets: Sequence[np.ndarray]) -> Cells:
    """`array[starts + offsets]`, which are given by axis and broadcast together."""
    strides = [math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]
    fixed = sum(stride * offset for stride, offset in zip(strides, offsets, strict=True))
    moving = []
    for axis, start in starts.items():
        known = block.memory.whole_numbers(start)
        if known is not None:
            fixed = fixed + strides[axis] * known
        elif strides[axis] == 1:
            moving.append(start)
        else:
            moving.append(_whole(block, "mul", start, block.memory.constant(strides[axis])))
    if not moving:
        return np.asarray(array.ravel()[fixed])
    places = moving[0]
    for each in moving[1:]:
        places = _whole(block, "add", places, each)
    if np.any(fixed):
        places = _whole(block, "add", places, block.memory.constant(fixed))
    return block.gathered(array, places)


def dynamic_slice(block: Block, array: Cells, *starts: Cells, slice_sizes: Sequence[int]) -> Cells:
    within = {
        axis: _clipped(block, start, array.shape[axis] - slice_sizes[axis])
        for axis, start in enumerate(starts)
    }
    return np.broadcast_to(_at(block, array, within, np.indices(slice_sizes, sparse=True)), slice_sizes)


def gather(block: Block, equation: Any, array: Cells, indices: Cells) -> Cells:
    numbers = equation.params["dimension_numbers"]
    sizes = equation.params["slice_sizes"]
    result = equation.outvars[0].aval
    places = np.indices(result.shape, sparse=True)
    of_indices = [axis for axis in range(result.ndim) if axis not in numbers.offset_dims]
    dropped = *numbers.collapsed_slice_dims, *numbers.operand_batching_dims
    sliced = [axis for axis in range(array.ndim) if axis not in dropped]
    offsets = [np.zeros((), int)] * array.ndim
    for axis, own in zip(sliced, numbers.offset_dims, strict=True):
        offsets[axis] = places[own]
    for axis, own in zip(numbers.operand_batching_dims, numbers.start_indices_batching_dims, strict=True):
        offsets[axis] = places[of_indices[own]]
    starts = {
        axis: np.expand_dims(indices[..., at], tuple(numbers.offset_dims))
        for at, axis in enumerate(numbers.start_index_map)
    }
    within = {axis: _clipped(block, start, array.shape[axis] - sizes[axis]) for axis, start in starts.items()}
    found = _at(block, array, within, offsets)
    if equation.params["mode"] is lax.GatherScatterMode.FILL_OR_DROP:
        filling = block.memory.constant(np.asarray(equation.params["fill_value"], result.dtype))
        for axis, start in starts.items():
            found = chosen(block, _whole(block, "eq", start, within[axis]), found, filling)
    return np.broadcast_to(found, result.shape)


def dynamic_update_slice(block: Block, array: Cells, update: Cells, *starts: Cells) -> Cells:
    room = np.subtract(array.shape, update.shape)
    return _updated(block, array, update, [_clipped(block, *each) for each in zip(starts, room, strict=True)])


def _updated(block: Block, array: Cells, update: Cells, starts: Sequence[Cells]) -> Cells:
    """With the update as a window that lies within the array."""
    known = [block.memory.whole_numbers(each) for each in starts]
    if all(each is not None for each in known):
        found = array.copy()
        found[*(slice(at, at + size) for at, size in zip(known, update.shape, strict=True))] = update
        return found
    places: Sequence[np.ndarray] = np.indices(array.shape, sparse=True)
    shifted = [
        _whole(block, "sub", block.memory.constant(own), start)
        for own, start in zip(places, starts, strict=True)
    ]
    within = [_clipped(block, each, size - 1) for each, size in zip(shifted, update.shape, strict=True)]
    found = _at(block, update, dict(enumerate(within)), [np.zeros((), int)] * array.ndim)
    for own, clipped in zip(shifted, within, strict=True):
        found = chosen(block, _whole(block, "eq", own, clipped), found, array)
    return np.broadcast_to(found, array.shape)


def scatter(block: Block, equation: Any, array: Cells, indices: Cells, updates: Cells) -> Cells:
    """One window after another. It sets, or else adds."""
    numbers = equation.params["dimension_numbers"]
    rows = indices.reshape(-1, indices.shape[-1]) if indices.size else ()
    if numbers.operand_batching_dims or not 0 < len(rows) <= _MOST_WINDOWS:
        raise Unsupported
    of_windows = numbers.update_window_dims
    windows = np.moveaxis(updates, of_windows, range(updates.ndim - len(of_windows), updates.ndim))
    windows = windows.reshape(len(rows), *(updates.shape[axis] for axis in of_windows))
    for row, each in zip(rows, windows, strict=True):
        window = np.expand_dims(each, tuple(numbers.inserted_window_dims))
        stated = dict(zip(numbers.scatter_dims_to_operand_dims, map(np.asarray, row), strict=True))
        starts = [
            _clipped(block, stated.get(axis, block.memory.constant(0)), room)
            for axis, room in enumerate(np.subtract(array.shape, window.shape))
        ]
        old = dynamic_slice(block, array, *starts, slice_sizes=window.shape)
        if equation.primitive.name == "scatter-add":
            window = elements.applied(block, "add", equation.outvars[0].aval.dtype, old, window)
        if equation.params["mode"] is not lax.GatherScatterMode.CLIP:
            for axis, start in stated.items():
                if start != starts[axis]:
                    window = chosen(block, _whole(block, "eq", start, starts[axis]), window, old)
        array = _updated(block, array, window, starts)
    return array
