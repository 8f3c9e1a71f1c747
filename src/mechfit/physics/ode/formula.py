"""Formulas: read from text without running it, and evaluated on any kind of number."""

import ast
import functools
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy

from mechfit.errors import InputError

TIME = sympy.Symbol("time", real=True)
_FUNCTIONS: dict[Any, str] = {
    getattr(sympy, name): name for name in ("exp", "log", "sin", "cos", "tan", "tanh")
} | {sympy.Abs: "abs", sympy.Min: "minimum", sympy.Max: "maximum"}
_WRITTEN = {name.removesuffix("imum"): f for f, name in _FUNCTIONS.items()} | {"sqrt": sympy.sqrt}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
}
_FOLDED: dict[Any, Callable[..., Any]] = {
    sympy.Add: operator.add,
    sympy.Mul: operator.mul,
    sympy.And: operator.and_,
    sympy.Or: operator.or_,
    sympy.StrictLessThan: operator.lt,
    sympy.LessThan: operator.le,
    sympy.StrictGreaterThan: operator.gt,
    sympy.GreaterThan: operator.ge,
}


def symbol(name: str) -> Any:
    return sympy.Symbol(name, real=True)


@dataclass(frozen=True)
class Equations:
    """Each state's slope, and what is read: a state, or a flux, which is any formula that is a rate."""

    states: tuple[Any, ...]
    slopes: tuple[Any, ...]
    read: tuple[Any, ...]

    @functools.cached_property
    def constants(self) -> tuple[str, ...]:
        found = sympy.Tuple(*self.slopes, *self.read).free_symbols - {*self.states, TIME}
        return tuple(sorted(map(str, found)))

    @functools.cached_property
    def linear(self) -> bool:
        formulas = [*self.slopes, *self.read]
        slopes = (each.diff(state) for each in formulas for state in self.states)
        return not any(f.has(TIME, sympy.Piecewise) for f in formulas) and not any(
            s.has(*self.states) for s in slopes
        )


def parse(text: str) -> Any:
    def built(node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return symbol(name)
            case ast.Constant(int() | float() as value):
                return sympy.Integer(int(value)) if value in range(9) else sympy.Float(value, 17)
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](built(left), built(right))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](built(operand))
            case ast.Call(ast.Name(name), arguments, []):
                return _WRITTEN[name](*map(built, arguments))
        raise KeyError(node)

    try:
        return built(ast.parse(text.strip().replace("^", "**"), mode="eval").body)
    except (SyntaxError, KeyError, TypeError):
        raise InputError(
            f"Cannot read the formula {text.strip()!r}. Use names, numbers, + - * / ^ and "
            f"{', '.join(_WRITTEN)}."
        ) from None


def evaluate(formula: Any, values: Mapping[str, Any], xp: Any) -> Any:
    """`xp` has the functions for this kind of number, by NumPy's names."""

    @functools.cache
    def value(node: Any) -> Any:
        if node.is_Symbol:
            return values[node.name]
        if node in (sympy.true, sympy.false):
            return bool(node)
        if node.is_number:
            return float(node) if node.is_extended_real else float("nan")
        if node.func is sympy.Piecewise:
            result = float("nan")
            for chosen, condition in reversed(node.args):
                result = (
                    value(chosen)
                    if condition is sympy.true
                    else xp.where(value(condition), value(chosen), result)
                )
            return result
        parts = [value(each) for each in node.args]
        if node.func is sympy.Pow:
            if node.exp.is_number and float(node.exp) in range(-8, 9):
                whole = functools.reduce(operator.mul, [parts[0]] * abs(int(node.exp)))
                return whole if node.exp > 0 else 1 / whole
            return xp.pow(*parts)
        if node.func in (sympy.Heaviside, sympy.sign):
            return xp.where(parts[0] > 0, 1.0, 0.0 if node.func is sympy.Heaviside else -1.0)
        if node.func in (sympy.Eq, sympy.Ne):
            return (
                xp.abs(parts[0] - parts[1]) <= 0 if node.func is sympy.Eq else xp.abs(parts[0] - parts[1]) > 0
            )
        if node.func not in _FOLDED | _FUNCTIONS:
            raise InputError(f"The function {node.func} is not supported. Write the formula without it.")
        function = _FOLDED.get(node.func) or getattr(xp, _FUNCTIONS[node.func])
        return functools.reduce(function, parts) if len(parts) > 1 else function(*parts)

    return value(sympy.sympify(formula, strict=True))
