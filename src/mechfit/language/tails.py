"""Logarithms of tail areas that keep their digits, and their slopes in every argument, far from the middle.

A pair is the area below a point and the area above it.
"""

import math

import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import betaln, gammainc, gammaincc, log_ndtr

type Tails = tuple[Array, Array]

_STUDENT_TERMS = 120  # enough for twelve digits at any df
_BETA_TERMS = 600  # enough for ten digits while a + b is under a million


def log(area: Array) -> Array:
    """An area of zero has no slope, where `jnp.log` would spread NaN through a gradient."""
    return jnp.where(area <= 0, -jnp.inf, jnp.log(jnp.where(area <= 0, 1.0, area)))


def rest(log_area: Array) -> Array:
    """log(1 - area)."""
    small = log_area < -1
    return jnp.where(small, jnp.log1p(-jnp.exp(jnp.where(small, log_area, -1.0))), log(-jnp.expm1(log_area)))


def between(lower: Tails, upper: Tails) -> Array:
    """The area between two points, from whichever end loses no digits."""
    below_lower, above_lower = lower
    below_upper, above_upper = upper
    high = above_lower < below_lower
    larger = jnp.where(high, above_lower, below_upper)
    smaller = jnp.where(high, above_upper, below_lower)
    return larger + rest(smaller - jnp.where(larger > -jnp.inf, larger, 0.0))


def _sided(is_below: Array, log_area: Array) -> Tails:
    other = rest(log_area)
    return jnp.where(is_below, log_area, other), jnp.where(is_below, other, log_area)


def normal_cdf(x: Array) -> Array:
    """Unlike JAX's own, it can be unrolled."""
    return lax.erfc(-x / 2**0.5) / 2


def normal(z: Array) -> Tails:
    return log_ndtr(z, 6), log_ndtr(-z, 6)


def laplace(z: Array) -> Tails:
    return _sided(z < 0, jnp.where(z < 0, z, -z) - math.log(2))


def cauchy(z: Array) -> Tails:
    return _sided(z < 0, jnp.log(jnp.arctan2(1.0, jnp.where(z < 0, -z, z)) / jnp.pi))


def student(df: Array, z: Array) -> Tails:
    """JAX's incomplete beta function underflows, and has no slope in `df`."""
    a = df / 2
    far = z**2 * (df + 2) > 3 * df
    x = df / (df + z**2)
    y = z**2 / (df + z**2)
    fraction = _fraction(jnp.where(far, a, 0.5), jnp.where(far, 0.5, a), jnp.where(far, x, y), _STUDENT_TERMS)
    common = -a * jnp.log1p(z**2 / df) - betaln(a, 0.5) + jnp.log(fraction)
    size = jnp.where(z < 0, -z, z) / jnp.sqrt(df + z**2)
    outer = common + jnp.log(jnp.where(far, size, 1.0) / df)
    return _sided(z < 0, jnp.where(far, outer, jnp.log(0.5 - jnp.where(far, 0.0, size * jnp.exp(common)))))


def beta(a: Array, b: Array, x: Array) -> Tails:
    low = x < (a + 1) / (a + b + 2)
    first = jnp.where(low, a, b)
    second = jnp.where(low, b, a)
    fraction = _fraction(first, second, jnp.where(low, x, 1 - x), _BETA_TERMS)
    return _sided(low, a * jnp.log(x) + b * jnp.log1p(-x) - betaln(a, b) + jnp.log(fraction / first))


def gamma(alpha: Array, x: Array) -> Tails:
    return log(gammainc(alpha, x)), log(gammaincc(alpha, x))


def folded(tails: Tails) -> Tails:
    """Those of the magnitude of a quantity that is symmetric about zero."""
    above = tails[1] + math.log(2)
    return rest(above), above


def _fraction(a: Array, b: Array, x: Array, terms: int) -> Array:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), summed from its far end."""

    def step(below: Array, m: Array) -> tuple[Array, None]:
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        return 1 + odd / (1 + even / below), None

    start = jnp.ones(jnp.broadcast_shapes(*map(jnp.shape, (a, b, x))))
    return 1 / lax.scan(step, start, jnp.arange(terms / 2), reverse=True)[0]
