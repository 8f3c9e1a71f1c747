"""Adaptive steps through a protocol, for many problems at once. One that fails gives NaN.

All that Numba compiles is in this file, because its cache watches only the file of the outermost function.
"""

import functools
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from mechfit.physics.ode import machine
from mechfit.physics.ode.formula import Equations
from mechfit.physics.ode.lanes import LANES
from mechfit.physics.ode.machine import Rows
from mechfit.physics.ode.rosenbrock import POWERS

_MOST_STEPS = 20_000  # between two stops
_MOST_STOPS = 20_000  # in one solve; also events at one instant
_MOST_WAITING = 64  # delayed events, beyond one of each
_SHORTEST = 1e-100  # a step that changes nothing, for a reading between two stops at one instant
_WIDEST_RANGE = 1e-15  # of starting values; one that is smaller still does not set the scale of errors
_DECADES = 20  # of time, in which to come to rest
_AT_REST = 1e-6  # the greatest relative change in a decade
_STILL = 1e-15  # the same, if that change is growing
_FIRST_STEP = 1e-3  # after a stop, as a share of the time to the next reading

# The columns of a slot in the queue of events. The values are as they were when it was triggered.
_DUE, _EVENT, _VALUES = range(3)
# The columns of the table of events.
_TRUE_BEFORE, _PERSISTENT, _EARLY_VALUES = range(3)
# The columns of the table of assignments.
_OF_EVENT, _TO_STATE = range(2)
# The rows of a problem's history: its states a decade ago, and how far they had moved in the decade before.
_STATES, _MOVES = range(2)

_inner = register_jitable(error_model="numpy", _nrt=False)  # these allocate nothing, so need count nothing
_inlined = register_jitable(error_model="numpy", _nrt=False, forceinline=True)


def solve(
    equations: Equations,
    start: np.ndarray,
    constants: np.ndarray,
    ends: np.ndarray,
    time: np.ndarray,
    tolerance: np.ndarray,
) -> np.ndarray:
    """The readings by (time, reading), given `constants` by (stage, constant). Further axes come first."""
    batch = np.shape(tolerance)
    given = start, constants, ends, time, tolerance
    # Copies, since Numba would compile the driver again for arrays that are strided or read-only.
    flat = (np.array(each.reshape(tolerance.size, *each.shape[len(batch) :]), order="C") for each in given)
    *problems, times, tolerances = flat
    order = None if np.all(times[:, 1:] >= times[:, :-1]) else np.argsort(times)
    if order is not None:
        times = np.take_along_axis(times, order, axis=1)
    readings = np.empty((*times.shape, len(equations.read)))
    _driver()(*machine.built(equations), equations.settles, *problems, times, tolerances, readings)
    if order is not None:
        readings = np.take_along_axis(readings, np.argsort(order)[..., None], axis=1)
    return readings.reshape(batch + readings.shape[1:])


@functools.cache
def _driver() -> Any:
    jit = functools.partial(numba.njit, _drive, nogil=True, error_model="numpy")
    try:
        return jit(cache=True)
    except RuntimeError:  # there is no folder that it can write in
        return jit()


def _drive(
    step: Any,
    look: Any,
    rows: Rows,
    moving: np.ndarray,
    events: np.ndarray,
    assignments: np.ndarray,
    settles: bool,
    starts: np.ndarray,
    constants: np.ndarray,
    ends: np.ndarray,
    times: np.ndarray,
    tolerances: np.ndarray,
    readings: np.ndarray,
) -> None:
    """Each lane takes the next problem when it has finished one. Numba leaves out what a look needs where
    there is none."""
    count = starts.shape[1]
    points = times.shape[1]
    last = ends.shape[1] - 1
    work = _aligned(rows.total)
    problem = np.full(LANES, -1)  # that each lane is solving, if any
    stage = np.zeros(LANES, np.int64)
    point = np.zeros(LANES, np.int64)  # the next to be read
    steps = np.zeros(LANES, np.int64)
    stops = np.zeros(LANES, np.int64)
    end = np.zeros(LANES)  # of the stage
    until = np.zeros(LANES)  # the last time before the next stop
    resume = np.zeros(LANES)  # the first time after it
    if look is not None:
        probes = np.ones((LANES, rows.total, LANES))
        slots = len(events) + _MOST_WAITING if len(events) else 0
        queues = np.zeros((LANES, slots, _VALUES + len(assignments)))
        triggered = np.zeros((LANES, len(events)))
        history = np.zeros((LANES, 2, count))
        rested = np.zeros(LANES, np.int64)
    waiting = 0  # the next problem to be taken
    busy = True
    while busy:
        busy = False
        for lane in range(LANES):
            own = problem[lane]
            begins = False  # afresh, after a stop
            # Accept or reject the step that was just taken.
            if own >= 0:
                t = work[rows.time, lane]
                h = work[rows.size, lane]
                steps[lane] += 1
                failed = steps[lane] > _MOST_STEPS or stops[lane] > _MOST_STOPS
                if work[rows.error, lane] <= 1:
                    if h >= until[lane] - t:
                        reached = until[lane]
                        after = resume[lane]
                    else:
                        reached = after = t + h
                    begins = reached == until[lane]
                    crossed = False
                    if look is not None and rows.timed < rows.triggers:
                        before, crossing = _next_switch(look, rows, probes[lane], work, lane, reached, True)
                        if crossing <= reached:
                            reached = before
                            after = crossing
                            begins = True
                            crossed = True
                    n = point[lane]
                    while n < points and times[own, np.uint64(n)] <= reached:
                        _read(rows, work, lane, (times[own, np.uint64(n)] - t) / h, readings, own, n)
                        n += 1
                    point[lane] = n
                    for i in range(count):
                        work[i, lane] = work[np.uint64(rows.new + i), lane]
                    if look is not None and crossed:
                        for i in range(count):
                            work[i, lane] = _between(work, rows.course + POWERS * i, lane, (after - t) / h)
                    work[rows.time, lane] = after
                    if reached == end[lane]:
                        stage[lane] += 1
                        failed |= stage[lane] > (last + _DECADES if settles else last)
                        if look is not None and settles:
                            still = _rest(look, rows, probes[lane], work, lane, history[lane], queues[lane])
                            rested[lane] = rested[lane] + still if still else 0
                            if rested[lane] > 1 and n < points and times[own, n] == np.inf:
                                for n in range(point[lane], points):
                                    _read(rows, work, lane, (reached - t) / h, readings, own, n)
                                point[lane] = points
                else:
                    failed |= not h > _SHORTEST
                left = until[lane] - work[rows.time, lane]
                work[rows.size, lane] = max(min(h * work[rows.factor, lane], left), _SHORTEST)
                if point[lane] == points or failed:
                    if point[lane] < points:
                        readings[own] = np.nan
                    own = problem[lane] = -1
            # Take the next problem.
            if own < 0 and waiting < len(starts):
                own = problem[lane] = waiting
                waiting += 1
                begins = True
                stage[lane] = point[lane] = stops[lane] = 0
                for i in range(count):
                    work[i, lane] = starts[own, i]
                work[rows.time, lane] = 0.0
                work[rows.tolerance, lane] = tolerances[own]
                work[rows.negligible, lane] = _negligible(starts, own, moving)
                if look is not None:
                    rested[lane] = 0
                    _reset(events, queues[lane], triggered[lane], history[lane], work, lane)
            # Carry out any events, and find the next stop.
            if own >= 0 and begins:
                t = work[rows.time, lane]
                at = min(stage[lane], last)
                for i in range(constants.shape[2]):
                    work[rows.constants + i, lane] = constants[own, at, i]
                if stage[lane] == at:
                    end[lane] = ends[own, at]
                else:  # beyond the protocol, each stage is a decade on the way to a steady state
                    end[lane] = max(ends[own, at], 1) * 10.0 ** (stage[lane] - at)
                until[lane] = resume[lane] = end[lane]
                if look is not None:
                    stops[lane] += 1
                    probe = probes[lane]
                    queue = queues[lane]
                    if not _fire(look, rows, probe, work, lane, events, assignments, queue, triggered[lane]):
                        for i in range(count):
                            work[i, lane] = np.nan
                    before, after = _next_switch(look, rows, probe, work, lane, end[lane], False)
                    due = _next_due(queue)
                    if due < after:
                        before = np.nextafter(due, 0.0)
                        after = due
                    if after <= end[lane]:
                        until[lane] = before
                        resume[lane] = after
                # A transient that is stepped over spoils the polynomial, so it must be over before a reading.
                soonest = min(until[lane], times[own, point[lane]]) - t
                size = min(_FIRST_STEP * max(soonest, 1e-12 * until[lane]), until[lane] - t)
                work[rows.size, lane] = max(size, _SHORTEST)
                steps[lane] = 0
            busy |= own >= 0
        step(work.ctypes.data)


@register_jitable
def _aligned(rows: int) -> np.ndarray:
    """Each row is one line of the processor's cache."""
    spare = np.ones((rows + 1) * LANES)
    first = np.int64(-np.int64(spare.ctypes.data) % (8 * LANES) // 8)
    return spare[first : first + rows * LANES].reshape(rows, LANES)


@_inner
def _negligible(starts: np.ndarray, own: int, moving: np.ndarray) -> float:
    """The smallest starting value."""
    least = np.inf
    most = 0.0
    for i in range(len(moving)):
        if moving[i] and starts[own, i] != 0:
            least = min(least, abs(starts[own, i]))
            most = max(most, abs(starts[own, i]))
    return max(least, _WIDEST_RANGE * most) if most else 1e-9


@_inlined
def _between(work: np.ndarray, first: int, lane: int, share: float) -> float:
    value = 0.0
    for power in range(POWERS - 1, -1, -1):
        value = value * share + work[np.uint64(first + power), lane]  # unsigned, so it cannot wrap
    return value


@_inlined
def _read(
    rows: Rows, work: np.ndarray, lane: int, share: float, readings: np.ndarray, own: int, point: int
) -> None:
    for each in range(readings.shape[2]):
        readings[own, np.uint64(point), each] = _between(work, rows.readings + POWERS * each, lane, share)


@_inner
def _spread(probe: np.ndarray, work: np.ndarray, lane: int, rows: int) -> None:
    """A probe looks at one problem, and has a column for each of several times."""
    for i in range(rows):
        for k in range(LANES):
            probe[i, k] = work[i, lane]


@_inner
def _switched(rows: Rows, probe: np.ndarray, column: int, work: np.ndarray, lane: int, end: int) -> bool:
    changed = False
    for i in range(rows.new, end):
        changed |= probe[i, column] != work[i - rows.new + rows.held, lane]
    return changed


@_inner
def _next_switch(
    look: Any, rows: Rows, probe: np.ndarray, work: np.ndarray, lane: int, hi: float, in_step: bool
) -> tuple[float, float]:
    """The times just before and after the first change of a switch up to `hi`, or infinity. Within the step
    just taken all are watched; ahead of it, those that depend on time alone."""
    lo = t = work[rows.time, lane]
    close = 1e-30 * (hi - lo)
    end = rows.triggers if in_step else rows.timed
    while True:
        for k in range(LANES):
            probe[rows.time, k] = when = hi if k == LANES - 1 else lo + (hi - lo) * (k + 1) / LANES
            for i in range(rows.time if in_step else 0):
                probe[i, k] = _between(
                    work, rows.course + POWERS * i, lane, (when - t) / work[rows.size, lane]
                )
        look(probe.ctypes.data)
        k = 0
        while k < LANES and not _switched(rows, probe, k, work, lane, end):
            k += 1
        if k == LANES:
            return np.inf, np.inf
        before = probe[rows.time, k - 1] if k else lo
        after = probe[rows.time, k]
        if not close < after - before < hi - lo:
            return before, after
        lo = before
        hi = after


@_inner
def _reset(
    events: np.ndarray,
    queue: np.ndarray,
    triggered: np.ndarray,
    history: np.ndarray,
    work: np.ndarray,
    lane: int,
) -> None:
    for slot in range(len(queue)):
        queue[slot, _DUE] = np.inf
    for n in range(len(events)):
        triggered[n] = events[n, _TRUE_BEFORE]
    for i in range(history.shape[1]):
        history[_STATES, i] = work[i, lane]
        history[_MOVES, i] = 0.0


@_inner
def _next_due(queue: np.ndarray) -> float:
    due = np.inf
    for slot in range(len(queue)):
        due = min(due, queue[slot, _DUE])
    return due


@_inner
def _fire(
    look: Any,
    rows: Rows,
    probe: np.ndarray,
    work: np.ndarray,
    lane: int,
    events: np.ndarray,
    assignments: np.ndarray,
    queue: np.ndarray,
    triggered: np.ndarray,
) -> bool:
    """Carry out the events of this instant one by one, and hold the switches as they are then."""
    now = work[rows.time, lane]
    for _ in range(_MOST_STOPS):
        _spread(probe, work, lane, rows.held)
        look(probe.ctypes.data)
        for n in range(len(events)):
            holds = probe[rows.triggers + n, 0] != 0
            unplaced = holds and not triggered[n]
            triggered[n] = holds
            for slot in range(len(queue)):
                if unplaced and queue[slot, _DUE] == np.inf and probe[rows.delays + n, 0] >= 0:
                    queue[slot, _DUE] = now + probe[rows.delays + n, 0]
                    queue[slot, _EVENT] = n
                    unplaced = False
                    for i in range(len(assignments)):
                        queue[slot, _VALUES + i] = probe[rows.values + i, 0]
                elif queue[slot, _EVENT] == n and not holds and not events[n, _PERSISTENT]:
                    queue[slot, _DUE] = np.inf
            if unplaced:
                return False
        first = -1
        highest = -np.inf
        for slot in range(len(queue)):
            priority = probe[rows.priorities + int(queue[slot, _EVENT]), 0]
            if queue[slot, _DUE] <= now and (first < 0 or priority > highest):
                first = slot
                highest = priority
        if first < 0:
            for i in range(rows.new, rows.triggers):
                work[i - rows.new + rows.held, lane] = probe[i, 0]
            return True
        n = int(queue[first, _EVENT])
        queue[first, _DUE] = np.inf
        for i in range(len(assignments)):
            if assignments[i, _OF_EVENT] == n:
                work[assignments[i, _TO_STATE], lane] = (
                    queue[first, _VALUES + i] if events[n, _EARLY_VALUES] else probe[rows.values + i, 0]
                )
    return False


@_inner
def _rest(
    look: Any,
    rows: Rows,
    probe: np.ndarray,
    work: np.ndarray,
    lane: int,
    history: np.ndarray,
    queue: np.ndarray,
) -> int:
    """2 if every slope is zero but for rounding, so that going on would only let the totals drift. 1 if no
    state has moved in the last decade, and no creep has grown since the one before. 0 otherwise, or if a
    switch or an event lies ahead."""
    _spread(probe, work, lane, rows.held)
    probe[rows.time, 1] = 1e30
    look(probe.ctypes.data)
    level = still = not _switched(rows, probe, 1, work, lane, rows.awaited) and _next_due(queue) == np.inf
    for i in range(rows.time):
        moved = abs(work[i, lane] - history[_STATES, i]) / (abs(work[i, lane]) + work[rows.negligible, lane])
        balanced = probe[rows.balanced + i, 0] != 0
        level &= balanced and probe[rows.balanced + i, 1] != 0
        still &= moved <= _AT_REST and (balanced or moved <= max(history[_MOVES, i], _STILL))
        history[_STATES, i] = work[i, lane]
        history[_MOVES, i] = moved
    return 2 if level else int(still)
