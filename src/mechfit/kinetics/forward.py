"""The forward algorithm, compiled for many draws at once: each frame waits for the last, but draws do not."""

import functools
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

STRAY = 1e-6  # the density of a frame that no state explains
_GRID = 512  # efficiencies from -0.5 to 1.5
_LANES = 32
_NARROW = 0.02  # a state with less noise than this is too sharp for the grid


def log_likelihoods(
    efficiency: np.ndarray, firsts: np.ndarray, levels: np.ndarray, widths: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """One for each trace. `chances` is the transition matrix, with the first frame's chances as a last row.

    Any further axes come first, and have length one in an argument that does not vary along them.
    """
    axes, count = efficiency.ndim - 1, levels.shape[-1]
    numbers = [levels, widths, chances.reshape(*chances.shape[:axes], -1)]
    data = np.broadcast_shapes(efficiency.shape[:axes], firsts.shape[:axes])
    batch = np.broadcast_shapes(data, *(each.shape[:axes] for each in numbers))
    draws = np.concatenate([np.broadcast_to(each, (*batch, each.shape[-1])) for each in numbers], axis=-1)
    level, width, chance = np.split(draws.reshape(-1, draws.shape[-1]), [count, 2 * count], axis=1)
    rows = np.hstack([0 * level, 0 * level, level, -0.5 / width**2, chance])
    owners = np.broadcast_to(np.arange(np.prod(data, dtype=int)).reshape(data), batch).ravel()
    terms = np.empty((len(rows), firsts.shape[-1]))
    for owner, place in enumerate(np.ndindex(data)):
        frames, starts = (
            np.broadcast_to(x, (*data, x.shape[-1]))[place].copy() for x in (efficiency, firsts)
        )
        edges, own = np.append(starts, len(frames)).astype(int), np.flatnonzero(owners == owner)
        for at in range(0, len(own), _LANES):
            lanes = np.resize(own[at : at + _LANES], _LANES)
            # A tuple's length is part of its type, so the loops over states are unrolled.
            terms[lanes] = _compiled()((0,) * count, frames, edges, rows[lanes].T.ravel()).T
    return terms.reshape(*batch, -1)


@functools.cache
def _compiled() -> Any:
    return numba.njit(_each_trace, nogil=True, cache=True, error_model="numpy", fastmath={"contract"})


@register_jitable
def _bells(levels: Any, steepness: Any) -> Any:
    """Each normal density at each point of the grid. Most follow from the point before by two products."""
    size, step = len(levels), 2 / _GRID
    table, ratio, curve = np.empty((_GRID + 1, size)), np.empty(size), np.exp(2 * steepness * step**2)
    for at in range(_GRID + 1):
        if at % 32:
            for k in range(size):
                table[at, k] = table[at - 1, k] * ratio[k]
                ratio[k] *= curve[k]
            continue
        for k in range(size):
            offset = at * step - 0.5 - levels[k]
            exponent = steepness[k] * offset**2
            table[at, k] = np.exp(exponent) * np.sqrt(-steepness[k] / np.pi) if exponent > -300 else 0
            ratio[k] = np.exp(steepness[k] * step * (2 * offset + step)) if exponent > -300 else 0
    return table.ravel()


def _each_trace(states: Any, frames: Any, edges: Any, work: Any) -> Any:
    """`work` is flat, with offsets that the compiler knows, or it would not use vector instructions.

    Exponentials would be most of the work, so each is expanded about the nearest point of a grid.
    """
    count, totals = len(states), np.zeros((len(edges) - 1, _LANES))
    size = count * _LANES
    joint, level, steepness, transition = size, 2 * size, 3 * size, 4 * size
    narrow: Any = np.flatnonzero(work[steepness:transition] < -0.5 / _NARROW**2)
    table = _bells(work[level:steepness], work[steepness:transition])
    for trace in range(len(totals)):
        work[:size] = work[-size:]
        for row in range(edges[trace], edges[trace + 1]):
            at = min(max(int((frames[row] + 0.5) * (_GRID / 2) + 0.5), 0), _GRID)
            near = at * (2 / _GRID) - 0.5
            rest = frames[row] - near
            for k in range(size):
                u = work[steepness + k] * rest * (2 * (near - work[level + k]) + rest)
                work[joint + k] = work[k] * (table[at * size + k] * (1 + u + u * u / 2) + STRAY)
            for k in narrow:
                bell = np.exp(max(work[steepness + k] * (frames[row] - work[level + k]) ** 2, -100))
                work[joint + k] = work[k] * (bell * np.sqrt(-work[steepness + k] / np.pi) + STRAY)
            for j in range(count):
                for lane in range(_LANES):
                    chance = 0.0
                    for i in range(count):
                        chance += (
                            work[joint + i * _LANES + lane] * work[transition + i * size + j * _LANES + lane]
                        )
                    work[j * _LANES + lane] = chance
            if row % 32 == 0 or row == edges[trace + 1] - 1:
                for lane in range(_LANES):
                    scale = 0.0
                    for i in range(count):
                        scale += work[i * _LANES + lane]
                    totals[trace, lane] += np.log(scale)
                    for i in range(count):
                        work[i * _LANES + lane] /= scale
    return totals
