"""Equations as the two compiled functions that the stiff solver calls, and the rows of their arrays."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sympy import Expr

from mechfit.physics.ode import lanes, rosenbrock, switches
from mechfit.physics.ode.formula import Equations, evaluate
from mechfit.physics.ode.switches import OF_STATES, OF_TIME
from mechfit.physics.ode.tape import Node, Tape, gradients, replayed

_ROUNDING = 1e-12  # a slope is zero if a change of this share in the states could make it so


class Rows(NamedTuple):
    """Both functions read the states, and then these."""

    time: int
    size: int  # of the step
    tolerance: int
    negligible: int  # below this, a state's error is no longer relative
    constants: int
    held: int  # the switches, as they were at the last stop
    # The step writes these.
    new: int
    error: int  # squared, over the tolerance
    factor: int  # for the next step's size
    readings: int  # a polynomial in the share of the step for each
    course: int  # the same for each state, if a switch depends on the states
    # The look writes the switches at `new`, and then these.
    timed: int  # the end of the switches that depend on time alone
    awaited: int  # and of those that a steady state must outlast
    triggers: int
    priorities: int
    delays: int
    values: int
    balanced: int  # for each state, if a steady state is read
    total: int


class Machine(NamedTuple):
    step: Any
    look: Any  # None if nothing can stop the solver, and no steady state is read
    rows: Rows
    moving: np.ndarray  # which states have a slope; the others change only at events
    events: np.ndarray  # by event: true_before, persistent, early_values
    assignments: np.ndarray  # by value: the event and the state


@functools.cache
def built(equations: Equations) -> Machine:
    tape = switches.RateTape()
    events = equations.events
    moving = np.array([slope != 0 for slope in equations.slopes], bool)
    y = [tape.given(OF_STATES if moves else 0) for moves in moving]
    time = tape.given(OF_TIME)
    size, tolerance, negligible = (tape.given() for _ in range(3))
    constants = [tape.given() for _ in equations.constants]
    names = [*map(str, equations.states), "time", *equations.constants]
    named = dict(zip(names, [*y, time, *constants], strict=True))

    def traced(formulas: Iterable[Expr]) -> list[Any]:
        return [evaluate(each, named, tape) for each in formulas]

    fluxes = [each for each in equations.read if each not in equations.states]
    slopes = traced([*equations.slopes, *fluxes])
    triggers = traced(each.trigger for each in events)
    found = switches.find(slopes + triggers, time)
    held = [tape.given() for _ in found.all]
    inputs = [*y, time, size, tolerance, negligible, *constants, *held]

    smooth = _smooth(tape, slopes, dict(zip(found.all, held, strict=True)))
    stepped = rosenbrock.step(tape, y, time, smooth, size, tolerance, negligible)
    polynomials = dict(zip([*equations.states, *fluxes], stepped.polynomials, strict=True))
    followed = equations.states if found.timed < len(found.all) else ()
    of_the_step = {
        "new": stepped.states,
        "error": [stepped.error],
        "factor": [stepped.factor],
        "readings": [term for each in equations.read for term in polynomials[each]],
        "course": [term for each in followed for term in polynomials[each]],
    }
    of_the_look = {
        "new": found.all,
        "triggers": triggers,
        "priorities": traced(each.priority for each in events),
        "delays": traced(each.delay for each in events),
        "values": traced(value for each in events for value in each.values),
        "balanced": _balanced(tape, slopes[: len(y)], y) if equations.settles else [],
    }
    step, step_rows = _compiled(inputs, of_the_step)
    look, look_rows = _compiled(inputs, of_the_look)
    rows = Rows(
        time=inputs.index(time),
        size=inputs.index(size),
        tolerance=inputs.index(tolerance),
        negligible=inputs.index(negligible),
        constants=inputs.index(negligible) + 1,
        held=len(inputs) - len(held),
        timed=len(inputs) + found.timed,
        awaited=len(inputs) + found.awaited,
        total=max(step.rows, look.rows),
        **(step_rows | look_rows),
    )
    flags = [(each.true_before, each.persistent, each.early_values) for each in events]
    assignments = [(n, equations.states.index(to)) for n, each in enumerate(events) for to in each.targets]
    return Machine(
        step=step,
        look=look if any(of_the_look.values()) else None,
        rows=rows,
        moving=moving,
        events=np.array(flags, bool).reshape(-1, 3),
        assignments=np.array(assignments, np.int64).reshape(-1, 2),
    )


def _smooth(tape: Tape, slopes: list[Any], held: Mapping[Node, Node]) -> list[Any]:
    """The slopes with each switch held.

    Past its switch a branch may be undefined, and a step must get there to find the switch. So a slope that
    is NaN gives way to the true one.
    """
    return [
        smooth if smooth is true else tape.where(tape.less_equal(smooth, smooth), smooth, true)
        for smooth, true in zip(replayed(slopes, held), slopes, strict=True)
    ]


def _compiled(inputs: Sequence[Node], results: Mapping[str, Sequence[Any]]) -> tuple[Any, dict[str, int]]:
    """The function, and the row at which each kind of result begins."""
    flat: list[Any] = []
    starts = {}
    for name, own in results.items():
        starts[name] = len(inputs) + len(flat)
        flat += own
    return lanes.compiled(inputs, flat), starts


def _balanced(tape: Tape, slopes: list[Any], y: list[Any]) -> list[Any]:
    return [
        tape.less_equal(tape.abs(slope), _ROUNDING * sum(tape.abs(d * y[at]) for at, d in gradient.items()))
        for slope, gradient in zip(slopes, gradients(slopes, y), strict=True)
    ]
