"""The operators and functions of formulas, by their names in MathML, each in terms of a few of NumPy's.

SymPy keeps the sums and products. It is not shown the rest, which it would rewrite for complex numbers.
Truth is a number: a comparison gives 1 or 0, and a condition holds unless it is 0.
"""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np
import sympy
from sympy import Expr
from sympy.core.symbol import Str

from mechfit.errors import InputError

SMALL_POWERS = range(-8, 9)  # which are multiplied out


class Call(Expr):
    """The name of one of NumPy's functions, and then its arguments."""

    is_commutative = True


def number(value: float) -> Expr:
    return sympy.Integer(int(value)) if value in SMALL_POWERS else sympy.Float(float(value))


def _numpy(name: str, count: int = 1) -> Callable[..., Expr]:
    @np.errstate(all="ignore")
    def call(*given: Expr) -> Expr:
        parts = sympy.Tuple(*given)
        if len(parts) != count:
            raise TypeError(name)
        if all(each.is_Number for each in parts):
            return number(float(getattr(np, name)(*map(float, parts))))
        return Call(Str(name), *parts)

    return call


_where = _numpy("where", 3)
_less = _numpy("less", 2)
_at_most = _numpy("less_equal", 2)
_abs, _floor, _ln = map(_numpy, ("abs", "floor", "log"))


def _power(base: Expr, exponent: Expr) -> Expr:
    whole = exponent.is_Number and float(exponent) in SMALL_POWERS and not base.is_number
    return base ** int(exponent) if whole else _numpy("pow", 2)(base, exponent)


def _root(x: Expr) -> Expr:
    return _power(x, sympy.S.Half)


def _sign(x: Expr) -> Expr:
    return _less(0, x) - _less(x, 0)


def _quotient(a: Expr, b: Expr) -> Expr:
    return _where(_less(a / b, 0), -_floor(-a / b), _floor(a / b))


def _factorial(x: Expr) -> Expr:
    if not (x.is_Number and float(x) in range(171)):
        raise InputError("factorial is supported only for a whole number up to 170. Write its value instead.")
    return number(math.factorial(int(x)))


def _all(*conditions: Expr) -> Expr:
    return functools.reduce(lambda rest, each: _where(each, rest, 0), conditions, sympy.S.One)


def _not(condition: Expr) -> Expr:
    return _where(condition, 0, 1)


def _equal(a: Expr, b: Expr) -> Expr:
    return _all(_at_most(a, b), _at_most(b, a))


def _chained(compare: Callable[[Expr, Expr], Expr]) -> Callable[..., Expr]:
    return lambda a, b, *more: _all(*itertools.starmap(compare, itertools.pairwise((a, b, *more))))


def _piecewise(*parts: Expr) -> Expr:
    """Values and their conditions in turn. Where none holds, and no last value is given, it is undefined."""
    if len(parts) < 2:
        return parts[0] if parts else sympy.nan
    return _where(parts[1], parts[0], _piecewise(*parts[2:]))


FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "plus": sympy.Add,
    "minus": lambda a, b=None: -a if b is None else a - b,
    "times": sympy.Mul,
    "divide": lambda a, b: a / b,
    "power": _power,
    "root": lambda degree, x: _power(x, 1 / degree),
    "sqrt": _root,
    "ln": _ln,
    "log": lambda base, x: _ln(x) / _ln(base),
    "log10": lambda x: _ln(x) / _ln(10),
    "log2": lambda x: _ln(x) / _ln(2),
    "sign": _sign,
    "ceiling": lambda x: -_floor(-x),
    "quotient": _quotient,
    "rem": lambda a, b: a - b * _quotient(a, b),
    "factorial": _factorial,
    "min": lambda *parts: functools.reduce(_numpy("minimum", 2), parts),
    "max": lambda *parts: functools.reduce(_numpy("maximum", 2), parts),
    "lt": _chained(_less),
    "leq": _chained(_at_most),
    "gt": _chained(lambda a, b: _less(b, a)),
    "geq": _chained(lambda a, b: _at_most(b, a)),
    "eq": _chained(_equal),
    "neq": lambda a, b: _not(_equal(a, b)),
    "and": _all,
    "or": lambda *parts: _not(_all(*map(_not, parts))),
    "xor": lambda *parts: functools.reduce(lambda a, b: _where(b, _not(a), a), parts, sympy.S.Zero),
    "not": _not,
    "implies": lambda a, b: _not(_all(a, _not(b))),
    "piecewise": _piecewise,
    "arcsinh": lambda x: _sign(x) * _ln(_abs(x) + _root(x * x + 1)),
    "arccosh": lambda x: _ln(x + _root(x * x - 1)),
    "arctanh": lambda x: _ln((1 + x) / (1 - x)) / 2,
}
FUNCTIONS |= {
    name: _numpy(name) for name in ("abs", "floor", "exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")
}
FUNCTIONS |= {f"arc{name}": _numpy(f"a{name}") for name in ("sin", "cos", "tan")}


def _reciprocals(name: str, of: str) -> dict[str, Callable[..., Expr]]:
    return {name: lambda x: 1 / FUNCTIONS[of](x), f"arc{name}": lambda x: FUNCTIONS[f"arc{of}"](1 / x)}


for _name, _of in [("sec", "cos"), ("csc", "sin"), ("cot", "tan")]:
    FUNCTIONS |= _reciprocals(_name, _of) | _reciprocals(f"{_name}h", f"{_of}h")


def log(x: Expr, base: Expr | None = None) -> Expr:
    """As it is written in text: natural, unless a base comes second."""
    return _ln(x) if base is None else FUNCTIONS["log"](base, x)
