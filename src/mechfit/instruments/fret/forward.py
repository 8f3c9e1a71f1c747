"""The forward and backward algorithms, for many draws at once: frames wait their turn, and draws do not."""

import functools
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

STRAY = 1e-6  # the density of a frame that no state explains
_GRID = 512  # efficiencies from -0.5 to 1.5
_LANES = 32
_NARROW = 0.02  # a state with less noise than this is too sharp for the grid
_EXACT_EVERY = 32  # points of the grid, before rounding can add up
_RESCALE_EVERY = 32  # frames, over which even stray ones cannot underflow
_LEAST_EXPONENT = -300  # below this a density counts as zero


def log_likelihoods(
    count: int, slopes: bool, efficiency: np.ndarray, firsts: np.ndarray, numbers: np.ndarray
) -> np.ndarray:
    """A row for each trace: its log-likelihood and, if asked for, that term's `slopes` by the `numbers`.

    Those are each state's level, its steepness -1 / (2 width^2), the transition matrix, and the first frame's
    chances. Any further axes come first, and have length one in an argument that does not vary along them.
    """
    data = np.broadcast_shapes(efficiency.shape[:-1], firsts.shape[:-1])
    batch = np.broadcast_shapes(data, numbers.shape[:-1])
    draws = np.broadcast_to(numbers, (*batch, numbers.shape[-1])).reshape(-1, numbers.shape[-1])
    rows = np.hstack([np.zeros((len(draws), 2 * count)), draws])
    owners = np.broadcast_to(np.arange(np.prod(data, dtype=int)).reshape(data), batch).ravel()
    terms = np.empty((len(rows), firsts.shape[-1], 1 + draws.shape[1] if slopes else 1))
    for owner, place in enumerate(np.ndindex(data)):
        frames, starts = (
            np.broadcast_to(x, (*data, x.shape[-1]))[place].copy() for x in (efficiency, firsts)
        )
        edges = np.append(starts, len(frames)).astype(int)
        own = np.flatnonzero(owners == owner)
        for at in range(0, len(own), _LANES):
            lanes = np.resize(own[at : at + _LANES], _LANES)
            # A tuple's length is part of its type, so the loops over states are unrolled.
            found = _compiled()((0,) * count, frames, edges, rows[lanes].T.ravel(), slopes)
            terms[lanes] = found.reshape(*terms.shape[1:], _LANES).transpose(2, 0, 1)
    return terms.reshape(*batch, *terms.shape[1:])


@functools.cache
def _compiled() -> Any:
    return numba.njit(_each_trace, nogil=True, cache=True, error_model="numpy", fastmath={"contract"})


@register_jitable(error_model="numpy")
def _bells(levels: np.ndarray, steepness: np.ndarray) -> np.ndarray:
    """Each normal density at each point of the grid. Most follow from the point before by two products."""
    size = len(levels)
    step = 2 / _GRID
    table = np.empty((_GRID + 1, size))
    ratio = np.empty(size)
    curve = np.exp(2 * steepness * step**2)
    for at in range(_GRID + 1):
        if at % _EXACT_EVERY:
            for k in range(size):
                table[at, k] = table[at - 1, k] * ratio[k]
                ratio[k] *= curve[k]
            continue
        for k in range(size):
            offset = at * step - 0.5 - levels[k]
            exponent = steepness[k] * offset**2
            table[at, k] = (
                np.exp(exponent) * np.sqrt(-steepness[k] / np.pi) if exponent > _LEAST_EXPONENT else 0
            )
            ratio[k] = np.exp(steepness[k] * step * (2 * offset + step)) if exponent > _LEAST_EXPONENT else 0
    return table.ravel()


def _each_trace(
    states: tuple[int, ...], frames: np.ndarray, edges: np.ndarray, work: np.ndarray, slopes: bool
) -> np.ndarray:
    """`work` is flat, with offsets that the compiler knows, or it would not use vector instructions.

    Exponentials would be most of the work, so each is expanded about the nearest point of a grid.
    """
    count = len(states)
    size = count * _LANES
    # It begins with each state's chance before a frame, and then has these.
    joint = size  # that chance, times the frame's density
    level = 2 * size
    steepness = 3 * size
    transition = 4 * size
    narrow: Any = np.flatnonzero(work[steepness:transition] < -0.5 / _NARROW**2)
    totals = np.zeros((len(edges) - 1, _LANES + len(work) - level if slopes else _LANES))
    history = np.empty((np.diff(edges).max() if slopes else 0, level))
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
            if slopes:
                for k in range(level):
                    history[row - edges[trace], k] = work[k]
            for j in range(count):
                for lane in range(_LANES):
                    chance = 0.0
                    for i in range(count):
                        chance += (
                            work[joint + i * _LANES + lane] * work[transition + i * size + j * _LANES + lane]
                        )
                    work[j * _LANES + lane] = chance
            if row % _RESCALE_EVERY == 0 or row == edges[trace + 1] - 1:
                for lane in range(_LANES):
                    scale = 0.0
                    for i in range(count):
                        scale += work[i * _LANES + lane]
                    totals[trace, lane] += np.log(scale)
                    for i in range(count):
                        work[i * _LANES + lane] /= scale
        if slopes:
            totals[trace, _LANES:] = _backward(states, frames[edges[trace] : edges[trace + 1]], history, work)
    return totals


@register_jitable(error_model="numpy", fastmath={"contract"})
def _backward(
    states: tuple[int, ...], frames: np.ndarray, history: np.ndarray, given: np.ndarray
) -> np.ndarray:
    """The slopes of one trace's log-likelihood. `history` has each frame's chances before and after it."""
    count = len(states)
    size = count * _LANES
    joint = size
    level = 2 * size
    steepness = 3 * size
    transition = 4 * size
    # A number's slope lies this far behind it. The first two are the likelihoods of the frames from this one
    # on, and of those after it.
    slope = (count + 5) * size
    onward = slope
    later = slope + joint
    spread = 2 * slope
    scale = 2 * slope + size
    work = np.zeros(scale + _LANES)
    work[:slope] = given
    work[later : later + size] = 1
    work[spread:scale] = 0.5 / given[steepness:transition]
    for row in range(len(frames) - 1, -1, -1):
        for k in range(level):
            work[k] = history[row, k]
        for lane in range(_LANES):
            total = 0.0
            for i in range(count):
                total += work[joint + i * _LANES + lane] * work[later + i * _LANES + lane]
            work[scale + lane] = 1 / total
        for i in range(count):
            for lane in range(_LANES):
                work[later + i * _LANES + lane] *= work[scale + lane]
                for j in range(count):
                    step = (
                        work[joint + i * _LANES + lane]
                        * work[scale + lane]
                        * work[onward + j * _LANES + lane]
                    )
                    work[slope + transition + i * size + j * _LANES + lane] += step
        frame = frames[row]
        for k in range(size):
            share = (work[joint + k] - STRAY * work[k]) * work[later + k]
            miss = frame - work[level + k]
            work[slope + level + k] -= 2 * share * miss * work[steepness + k]
            work[slope + steepness + k] += share * (miss * miss + work[spread + k])
            work[onward + k] = work[joint + k] * work[later + k] / (work[k] + 1e-300)
        for i in range(count):
            for lane in range(_LANES):
                total = 0.0
                for j in range(count):
                    total += (
                        work[transition + i * size + j * _LANES + lane] * work[onward + j * _LANES + lane]
                    )
                work[later + i * _LANES + lane] = total
    work[spread - size : spread] = work[onward:later]
    return work[slope + level : spread]
