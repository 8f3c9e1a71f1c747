"""Where a solver must stop.

A switch is a whole number that depends on time or the states: a comparison, or a floor. The solver holds each
at its value through a step, so that the slopes are smooth, and starts afresh where one changes. Landmarks are
further switches that nothing uses. Between two stops they leave each part of an input only rising or only
falling, so neither a narrow pulse nor a condition that is briefly true can hide there.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mechfit.physics.ode.tape import STEPWISE, Node, Tape, ancestors, gradients, tags_of

# The tags of what a value depends on.
OF_TIME = 1
OF_STATES = 2
_TIE = 1e-12  # a relative difference that rounding could make flicker
_LEVEL = 1e-9  # the same for a slope
_WAVES = ("sin", "cos", "tan")


class RateTape(Tape):
    """A corner in time is written as a switch. A fractional power of a species that rounding has taken below
    zero is that of zero."""

    def apply(self, op: str, *args: Any) -> Any:
        if op in ("abs", "minimum", "maximum") and tags_of(args) == OF_TIME:
            a = args[0]
            b = 0 - a if op == "abs" else args[1]
            if op == "minimum":
                return self.where(self.less(a, b), a, b)
            return self.where(self.less(a, b), b, a)
        if op == "pow" and _proportional(args[0]):
            base, exponent = args
            is_fractional = self.less(self.floor(exponent), exponent)
            return super().apply(op, self.maximum(base, self.where(is_fractional, 0.0, base)), exponent)
        return super().apply(op, *args)


def _proportional(x: Any) -> bool:
    """Whether it has a state as a factor."""
    if tags_of([x]) & OF_STATES == 0:
        return False
    return x.op == "given" or (x.op == "multiply" and any(map(_proportional, x.args)))


class Switches(NamedTuple):
    """Those that depend on time alone come first, and of those the ones that a steady state must outlast."""

    all: list[Node]
    timed: int
    awaited: int


def find(results: Sequence[Any], time: Node) -> Switches:
    parts = ancestors(results)
    used = [each for each in parts if each.tags and each.op in STEPWISE]
    inputs = [each for each in parts if each.tags == OF_TIME]
    awaited = [each for each in used if each.tags == OF_TIME]
    periodic: list[Node] = []  # which never end, so no steady state can outlast them
    for part, gradient in zip(inputs, gradients(inputs, [time]), strict=True):
        if not gradient:
            continue
        landmarks = list(_landmarks(part, gradient[0], time))
        if landmarks and any(each.op in _WAVES for each in ancestors([part])):
            periodic += landmarks
        else:
            awaited += landmarks
    timed = list(dict.fromkeys(awaited + periodic))
    return Switches(list(dict.fromkeys(timed + used)), len(timed), len(set(awaited)))


def _landmarks(part: Node, slope: Any, time: Node) -> Iterator[Node]:
    tape = part.tape
    size = tape.abs(part)
    if part.op in ("add", "subtract", "multiply", "divide", "pow"):
        a, b = part.args
        if part.op in ("add", "subtract"):  # where one term overtakes the other, as at a zero
            size = tape.abs(a) + tape.abs(b)
            yield tape.less(tape.abs(a), (1 + _TIE) * tape.abs(b))
        if a is not b and tags_of([a]) and tags_of([b]):  # where it turns
            yield tape.less(_LEVEL * size, time * slope)
    elif part.op == "log":
        yield tape.less(part.args[0], 1.0)
    elif part.op in _WAVES:  # at each quarter turn
        yield tape.floor(part.args[0] * (2 / math.pi))
