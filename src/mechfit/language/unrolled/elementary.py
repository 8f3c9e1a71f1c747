"""Elementary functions in terms of a tape's operations. The system's own take one number at a time.

Truth is a number, as everywhere on a tape: a comparison gives 1 or 0.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from mechfit.physics.ode.tape import Node, Tape

# In two parts, of which the first has so few bits that its multiples are exact.
_LN2 = 0.693147180369123816490, 1.90821492927058770002e-10
_STIRLING = 1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360
_LARGE = 12  # from which that series is good to the last digit


def _polynomial(x: Any, coefficients: Sequence[Any]) -> Any:
    """By Estrin's scheme, whose operations need not wait for each other as Horner's do."""
    if len(coefficients) == 1:
        return coefficients[0]
    pairs = itertools.zip_longest(coefficients[::2], coefficients[1::2], fillvalue=0.0)
    return _polynomial(x * x, [even if odd == 0 else even + odd * x for even, odd in pairs])


def exp(t: Tape, x: Node) -> Any:
    x = minimum(t, maximum(t, x, -750.0), 710.0)
    twos = t.floor(x * (1 / math.log(2)) + 0.5)
    rest = x - twos * _LN2[0] - twos * _LN2[1]
    half = t.floor(twos * 0.5)  # the whole power may be no float
    return _polynomial(rest, [1 / math.factorial(n) for n in range(14)]) * t.exp2(half) * t.exp2(twos - half)


def log(t: Tape, x: Node) -> Any:
    shift = t.where(t.less(x, 1.0), 64.0, -64.0)  # away from either end of the floats
    shifted = x * t.exp2(shift)
    twos = t.logb(shifted * math.sqrt(2))
    mantissa = shifted * t.exp2(0.0 - twos)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    twos = twos - shift
    of_mantissa = ratio * _polynomial(ratio * ratio, [2 / (2 * n + 1) for n in range(11)])
    found = of_mantissa + twos * _LN2[1] + twos * _LN2[0]
    if_not_positive = t.where(t.less_equal(0.0, x), -math.inf, math.nan)
    return t.where(t.less(0.0, x), t.where(t.less(x, math.inf), found, x), if_not_positive)


def equal(t: Tape, a: Any, b: Any) -> Any:
    return t.apply("equal", a, b)


def maximum(t: Tape, a: Any, b: Any) -> Any:
    """Unlike the tape's own, it is NaN if either is."""
    if type(b) is Node and type(a) is not Node:
        a, b = b, a
    return t.where(t.less(a, b), b, t.where(equal(t, b, b), a, b))


def minimum(t: Tape, a: Any, b: Any) -> Any:
    if type(b) is Node and type(a) is not Node:
        a, b = b, a
    return t.where(t.less(b, a), b, t.where(equal(t, b, b), a, b))


def log1p(t: Tape, x: Any) -> Any:
    """The logarithm of the rounded sum, less what the rounding added."""
    whole = t.add(x, 1.0)
    added = t.divide(whole - 1.0 - x, whole)
    return t.log(whole) - t.where(t.less(t.abs(added), 1.0), added, 0.0)


def expm1(t: Tape, x: Any) -> Any:
    series = x * _polynomial(x, [1 / math.factorial(n) for n in range(1, 11)])
    return t.where(t.less(t.abs(x), 0.1), series, t.exp(x) - 1.0)


def tanh(t: Tape, x: Any) -> Any:
    rise = expm1(t, 2.0 * minimum(t, x, 20.0))
    return t.divide(rise, rise + 2.0)


def erfc(t: Tape, x: Any) -> Any:
    size = t.abs(x)
    u = t.divide(2.0, 2.0 + size)
    beyond = u * t.exp(_polynomial(2.0 * u - 1.0, _rest_of_erfc()) - size * size)
    return t.where(t.less(x, 0.0), 2.0 - beyond, beyond)


@functools.cache
def _rest_of_erfc() -> list[float]:
    """It is smooth in 2 / (2 + x), so that a short series is good to the last digits (Press et al., 2007)."""
    series = np.polynomial.Chebyshev.interpolate(
        lambda v: np.log(special.erfcx(4 / (v + 1) - 2) * 2 / (v + 1)), 24
    )
    return np.polynomial.chebyshev.cheb2poly(series.coef).tolist()


def power(t: Tape, base: Any, exponent: Any) -> Any:
    if type(exponent) is not Node and exponent in range(-8, 9):
        return whole_power(t, base, int(exponent))
    parity = exponent - 2.0 * t.floor(0.5 * exponent)
    sign_if_negative = t.where(equal(t, parity, 0.0), 1.0, t.where(equal(t, parity, 1.0), -1.0, math.nan))
    size = t.where(equal(t, exponent, 0.0), 1.0, t.exp(t.multiply(exponent, t.log(t.abs(base)))))
    return size * t.where(t.less(base, 0.0), sign_if_negative, 1.0)


def whole_power(t: Tape, base: Any, exponent: int) -> Any:
    if exponent < 0:
        return t.divide(1.0, whole_power(t, base, -exponent))
    if exponent == 0:
        return 1.0
    root = whole_power(t, base, exponent // 2)
    return root * root * (base if exponent % 2 else 1.0)


def lgamma(t: Tape, x: Any) -> Any:
    """Below zero, by Euler's reflection."""
    is_negative = t.less(x, 0.0)
    found = _lgamma_above_zero(t, t.where(is_negative, 1.0 - x, x))
    reflected = math.log(math.pi) - t.log(t.sin(math.pi * (x - t.floor(x)))) - found
    return t.where(is_negative, reflected, found)


def _lgamma_above_zero(t: Tape, x: Any) -> Any:
    """By Stirling's series, after the recurrence has made a small argument large."""
    is_small = t.less(x, float(_LARGE))
    product = math.prod(x + float(step) for step in range(_LARGE))
    large = t.where(is_small, x + float(_LARGE), x)
    inverse = t.divide(1.0, large)
    series = (large - 0.5) * t.log(large) - large + math.log(2 * math.pi) / 2
    series = series + inverse * _polynomial(inverse * inverse, _STIRLING)
    return series - t.log(t.where(is_small, product, 1.0))
