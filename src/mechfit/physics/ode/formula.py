"""Formulas: read from text without running it, and evaluated on any kind of number."""

import ast
import functools
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy
from sympy import Expr

from mechfit.errors import InputError
from mechfit.physics.ode.functions import FUNCTIONS, SMALL_POWERS, Call, log, number

TIME = sympy.Symbol("time", real=True)


def symbol(name: str) -> sympy.Symbol:
    return sympy.Symbol(name, real=True)


class Event(NamedTuple):
    """As in SBML: `delay` after the trigger turns true, each of the `targets` takes one of the `values`."""

    trigger: Expr
    priority: Expr
    delay: Expr
    targets: tuple[Expr, ...]
    values: tuple[Expr, ...]
    true_before: bool  # the trigger counts as true before time 0, so it cannot fire then
    persistent: bool  # it still happens if the trigger has turned false again
    early_values: bool  # the values are worked out when it is triggered


@dataclass(frozen=True)
class Equations:
    """Each state's slope, and what is read: a state, or a flux, which is any formula that is a rate."""

    states: tuple[Expr, ...]
    slopes: tuple[Expr, ...]
    read: tuple[Expr, ...]
    events: tuple[Event, ...] = ()
    settles: bool = False  # a reading at an infinite time is one of the steady state

    @functools.cached_property
    def constants(self) -> tuple[str, ...]:
        of_events = [
            part for each in self.events for part in (each.trigger, each.priority, each.delay, *each.values)
        ]
        found = sympy.Tuple(*self.slopes, *self.read, *of_events).free_symbols - {*self.states, TIME}
        return tuple(sorted(map(str, found)))

    @functools.cached_property
    def linear(self) -> bool:
        formulas = sympy.Tuple(*self.slopes, *self.read)
        if self.events or formulas.has(TIME) or any(f.has(*self.states) for f in formulas.atoms(Call)):
            return False
        return not any(each.diff(state).has(*self.states) for each in formulas for state in self.states)


def _mod(x: Expr, period: Expr) -> Expr:
    return x - period * FUNCTIONS["floor"](x / period)


def _pulse(start: Expr, duration: Expr, period: Expr | None = None) -> Expr:
    elapsed = TIME - start if period is None else _mod(TIME - start, period)
    return FUNCTIONS["geq"](TIME, start) * FUNCTIONS["lt"](elapsed, duration)


_WRITTEN: dict[str, Callable[..., Expr]] = {
    name: FUNCTIONS[name]
    for name in ("exp", "ln", "log10", "sqrt", "sin", "cos", "tan", "tanh", "abs", "min", "max", "floor")
} | {"log": log, "mod": _mod, "step": lambda x: FUNCTIONS["geq"](x, 0), "pulse": _pulse}
_OPERATORS: dict[type, str] = {
    ast.Add: "plus",
    ast.UAdd: "plus",
    ast.Sub: "minus",
    ast.USub: "minus",
    ast.Mult: "times",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.Lt: "lt",
    ast.LtE: "leq",
    ast.Gt: "gt",
    ast.GtE: "geq",
}


def parse(text: str) -> Expr:
    def applied(op: ast.AST, *operands: ast.expr) -> Expr:
        return FUNCTIONS[_OPERATORS[type(op)]](*map(built, operands))

    def built(node: ast.expr) -> Expr:
        match node:
            case ast.Name(name):
                return symbol(name)
            case ast.Constant(int() | float() as value):
                return number(value)
            case ast.BinOp(left, op, right):
                return applied(op, left, right)
            case ast.UnaryOp(op, operand):
                return applied(op, operand)
            case ast.Compare(left, signs, others):
                return sympy.Mul(*map(applied, signs, [left, *others], others))
            case ast.Call(ast.Name(name), arguments, []):
                return _WRITTEN[name](*map(built, arguments))
        raise KeyError(node)

    try:
        return built(ast.parse(text.strip().replace("^", "**"), mode="eval").body)
    except (SyntaxError, KeyError, TypeError):
        raise InputError(
            f"Cannot read the formula {text.strip()!r}. Use names, numbers, + - * / ^ < <= > >= and "
            f"{', '.join(_WRITTEN)}."
        ) from None


def evaluate(formula: Expr, values: Mapping[str, Any], xp: Any) -> Any:
    """`xp` has the functions for this kind of number, by NumPy's names."""

    @functools.cache
    def value(node: Expr) -> Any:
        if node.is_Symbol:
            return values[node.name]
        if node.is_Atom:
            return float(node) if node.is_extended_real else float("nan")
        if node.func is Call:
            return 1.0 * getattr(xp, node.args[0].name)(*map(value, node.args[1:]))
        parts = [value(each) for each in node.args]
        if not node.is_Pow:
            return functools.reduce(operator.add if node.is_Add else operator.mul, parts)
        base, exponent = parts
        if exponent not in SMALL_POWERS:
            return xp.pow(base, int(exponent))
        whole = functools.reduce(operator.mul, [base] * abs(int(exponent)))
        return whole if exponent > 0 else xp.divide(1.0, whole)

    return value(sympy.sympify(formula, strict=True))
