"""Adaptive steps through a protocol, for many problems at once. One that fails gives NaN."""

import functools
from typing import Any

import numba
import numpy as np

from mechfit.physics.ode import rosenbrock
from mechfit.physics.ode.formula import Equations
from mechfit.physics.ode.lanes import LANES
from mechfit.physics.ode.rosenbrock import POWERS

_MOST_STEPS = 20_000  # in one stage


def solve(
    equations: Equations, start: Any, constants: Any, ends: Any, time: Any, tolerance: Any
) -> np.ndarray:
    """The readings by (time, reading), given `constants` by (stage, constant). Further axes come first."""
    batch = np.shape(tolerance)
    given = start, constants, ends, time, tolerance
    flat = [each.reshape(tolerance.size, *each.shape[len(batch) :]) for each in given]
    readings = np.empty((*flat[3].shape, len(equations.read)))
    _driver()(rosenbrock.step(equations), *flat, readings)
    return readings.reshape(batch + readings.shape[1:])


@functools.cache
def _driver() -> Any:
    return numba.njit(_drive, nogil=True, cache=True, error_model="numpy")


def _drive(
    step: Any, starts: Any, constants: Any, ends: Any, times: Any, tolerances: Any, readings: Any
) -> None:
    """Each lane takes the next problem when it has finished one. See rosenbrock.step for the rows."""
    count, points, read = starts.shape[1], times.shape[1], readings.shape[2]
    now, size, tolerance, negligible, first_constant = count, count + 1, count + 2, count + 3, count + 4
    new = first_constant + constants.shape[2]
    error, factor, polynomials = new + count, new + count + 1, new + count + 2
    work = np.ones((polynomials + POWERS * read, LANES))
    problem, stage = np.full(LANES, -1), np.zeros(LANES, np.int64)
    point, steps, waiting, busy = stage.copy(), stage.copy(), 0, True
    while busy:
        busy = False
        for lane in range(LANES):
            own, begins = problem[lane], False
            if own >= 0:
                t, h, end = work[now, lane], work[size, lane], ends[own, stage[lane]]
                steps[lane] += 1
                if work[error, lane] <= 1:
                    reached = end if h >= end - t else t + h
                    while point[lane] < points and times[own, point[lane]] <= reached:
                        share = (times[own, point[lane]] - t) / h
                        for each in range(read):
                            value = 0.0
                            for power in range(POWERS - 1, -1, -1):
                                value = value * share + work[polynomials + POWERS * each + power, lane]
                            readings[own, point[lane], each] = value
                        point[lane] += 1
                    for i in range(count):
                        work[i, lane] = work[new + i, lane]
                    work[now, lane] = t = reached
                    begins = reached == end
                    stage[lane] += begins
                work[size, lane] = min(h * work[factor, lane], end - t)
                if point[lane] == points or stage[lane] == ends.shape[1] or steps[lane] > _MOST_STEPS:
                    if point[lane] < points:
                        readings[own] = np.nan
                    own = problem[lane] = -1
            if own < 0 and waiting < len(starts):
                own = problem[lane] = waiting
                waiting, begins, least = waiting + 1, True, np.inf
                stage[lane] = point[lane] = 0
                for i in range(count):
                    work[i, lane] = starts[own, i]
                    if starts[own, i] != 0:
                        least = min(least, abs(starts[own, i]))
                work[now, lane], work[tolerance, lane] = 0.0, tolerances[own]
                work[negligible, lane] = least if least < np.inf else 1e-9
            if own >= 0 and begins:
                for i in range(constants.shape[2]):
                    work[first_constant + i, lane] = constants[own, stage[lane], i]
                # A transient that is stepped over spoils the polynomial, so it must be over before a reading.
                soonest = min(ends[own, stage[lane]], times[own, point[lane]]) - work[now, lane]
                work[size, lane], steps[lane] = 1e-3 * max(soonest, 1e-12 * ends[own, stage[lane]]), 0
            busy |= own >= 0
        step(work.ctypes.data)
