"""Straight-line arithmetic, traced from Python, to be replayed, differentiated and compiled."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

type Gradient = dict[int, Any]  # the derivatives that are not zero, by the place of the variable
STEPWISE = ("less", "less_equal", "floor")  # operations whose result is a whole number


def _operator(op: str) -> Callable[["Node", Any], Any]:
    return lambda self, other: self.tape.apply(op, self, other)


def _reflected(op: str) -> Callable[["Node", Any], Any]:
    return lambda self, other: self.tape.apply(op, other, self)


class Node:
    """The result of one of NumPy's functions, or an input. Its arguments are Nodes or floats."""

    __slots__ = ("args", "at", "op", "tags", "tape")

    def __init__(self, tape: "Tape", op: str, args: tuple[Any, ...], tags: int) -> None:
        self.tape = tape
        self.op = op
        self.args = args
        self.tags = tags
        self.at = len(tape.made)

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("multiply")
    __sub__ = _operator("subtract")
    __rsub__ = _reflected("subtract")
    __truediv__ = _operator("divide")
    __rtruediv__ = _reflected("divide")


class Tape:
    """It has NumPy's `where`, `exp`, `less` and so on. Nothing is worked out twice.

    If it is `sparse`, an exact zero times anything is zero, although that may turn out to be NaN.
    """

    def __init__(self, *, sparse: bool = True) -> None:
        self._sparse = sparse
        self.made: dict[tuple, Node] = {}

    def given(self, tags: int = 0) -> Node:
        """An input. Whatever depends on it bears the bits of `tags` too."""
        node = Node(self, "given", (), tags)
        self.made["given", node.at] = node
        return node

    def apply(self, op: str, *args: Any) -> Any:
        nodes = [each for each in args if type(each) is Node]
        if not nodes:
            with np.errstate(all="ignore"):
                return float(getattr(np, op)(*map(float, args)))
        if self._sparse and ((op == "multiply" and 0 in args) or (op == "divide" and args[0] == 0)):
            return 0.0
        if len(nodes) < len(args):
            simple = _simplified(op, *args)
            if simple is not None:
                return simple
        key = op, *args
        node = self.made.get(key)
        if node is None:
            node = Node(self, op, args, tags_of(nodes))
            self.made[key] = node
        return node

    def __getattr__(self, op: str) -> Callable[..., Any]:
        return functools.partial(self.apply, op)


def _simplified(op: str, a: Any, b: Any, *rest: Any) -> Any:
    """The result, if it needs no operation."""
    match op:
        case "where" if type(a) is not Node:
            return b if a else rest[0]
        case "add" | "subtract" if b == 0:
            return a
        case "multiply" | "divide" if b == 1:
            return a
        case "add" if a == 0:
            return b
        case "multiply" if a == 1:
            return b
    return None


def tags_of(values: Iterable[Any]) -> int:
    tags = 0
    for each in values:
        tags |= getattr(each, "tags", 0)
    return tags


def ancestors(results: Iterable[Any]) -> list[Node]:
    """All that these need, and themselves, in the order of the tape."""
    found: set[Node] = set()
    waiting = list(results)
    while waiting:
        each = waiting.pop()
        if type(each) is Node and each not in found:
            found.add(each)
            waiting += each.args
    return sorted(found, key=lambda each: each.at)


def replayed(results: Sequence[Any], replaced: Mapping[Node, Any]) -> list[Any]:
    """The same results, worked out again from other values of some of their ancestors."""
    now = dict(replaced)
    for each in ancestors(results):
        if each not in now and any(part in now for part in each.args):
            now[each] = each.tape.apply(each.op, *(now.get(part, part) for part in each.args))
    return [now.get(each, each) for each in results]


def gradients(results: Sequence[Any], variables: Sequence[Any]) -> list[Gradient]:
    found: dict[Any, Gradient] = {each: {at: 1.0} for at, each in enumerate(variables)}
    for node in ancestors(results):
        of_args = [found.get(arg, {}) for arg in node.args]
        if node in found or not any(of_args) or node.op in STEPWISE:
            continue
        if node.op in ("where", "minimum", "maximum"):
            found[node] = _of_a_choice(node, of_args)
        else:
            found[node] = _by_the_chain_rule(node, of_args)
    return [{at: slope for at, slope in found.get(each, {}).items() if slope != 0} for each in results]


def _of_a_choice(node: Node, of_args: list[Gradient]) -> Gradient:
    """It is chosen too, and is no weighted sum, because the branch that is not taken may be NaN."""
    tape = node.tape
    condition = node.args[0] if node.op == "where" else tape.less(*node.args)
    if node.op == "maximum":
        otherwise, if_true = of_args
    else:
        if_true, otherwise = of_args[-2:]
    return {
        at: tape.where(condition, if_true.get(at, 0.0), otherwise.get(at, 0.0)) for at in if_true | otherwise
    }


def _by_the_chain_rule(node: Node, of_args: list[Gradient]) -> Gradient:
    total: Gradient = {}
    partials = _PARTIALS[node.op](node.tape, node, *node.args)
    for gradient, partial in zip(of_args, partials, strict=True):
        for at, slope in gradient.items():
            total[at] = total.get(at, 0.0) + partial * slope
    return total


def finite(tape: Tape, x: Any) -> Any:
    """A derivative, or else 0. Roots, logarithms and 1 / x have none at zero, where much begins."""
    return tape.where(tape.less(tape.abs(x), math.inf), x, 0.0)


# The derivative by each argument, given the tape, the result and the arguments.
_PARTIALS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda t, y, a, b: (1.0, 1.0),
    "subtract": lambda t, y, a, b: (1.0, -1.0),
    "multiply": lambda t, y, a, b: (b, a),
    "divide": lambda t, y, a, b: (t.divide(1.0, b), -1.0 * y / b),
    "pow": lambda t, y, a, b: (finite(t, b * t.pow(a, b - 1)), finite(t, y * t.log(a))),
    "abs": lambda t, y, x: (t.where(t.less(x, 0.0), -1.0, 1.0),),
    "exp": lambda t, y, x: (y,),
    "log": lambda t, y, x: (1 / x,),
    "sin": lambda t, y, x: (t.cos(x),),
    "cos": lambda t, y, x: (0 - t.sin(x),),
    "tan": lambda t, y, x: (1 + y * y,),
    "sinh": lambda t, y, x: (t.cosh(x),),
    "cosh": lambda t, y, x: (t.sinh(x),),
    "tanh": lambda t, y, x: (1 - y * y,),
    "asin": lambda t, y, x: (1 / t.cos(y),),
    "acos": lambda t, y, x: (-1 / t.sin(y),),
    "atan": lambda t, y, x: (1 / (1 + x * x),),
}
