"""Linear equations, solved exactly."""

import math

import jax.numpy as jnp
from jax import Array, lax

_HALVINGS = 48


def _times(matrix: Array, vector: Array) -> Array:
    return jnp.sum(matrix * vector[..., None, :], axis=-1)


def _product(a: Array, b: Array) -> Array:
    """XLA fuses this, and calls a library for each small matrix product."""
    return jnp.sum(a[..., :, :, None] * b[..., None, :, :], axis=-2)


def _doublings(exponent: Array, halvings: int) -> Array:
    """exp(exponent / 2^k) less the identity, which keeps its digits, for k from `halvings` down to 0."""
    small = exponent / 2.0**halvings
    square = _product(small, small)
    first = small + square / 2 + _product(square, small / 6 + square / 24)
    first = jnp.where(jnp.abs(small).max(axis=(-2, -1), keepdims=True) < 0.01, first, jnp.nan)
    return lax.scan(lambda x, _: (2 * x + _product(x, x), x), first, length=halvings + 1)[1]


def exponential(exponent: Array) -> Array:
    return jnp.eye(exponent.shape[-1]) + _doublings(exponent, 28)[-1]


def in_stages(matrices: Array, start: Array, ends: Array, time: Array) -> tuple[Array, Array]:
    """The solution of y' = matrices[stage] y at each time, and its stage. A time is reached by its binary
    digits, so a matrix may have any eigenvalues."""
    durations = jnp.diff(ends, prepend=0)
    changes = _doublings(matrices * durations[:, None, None], _HALVINGS)
    firsts = lax.scan(lambda y, change: (y + _times(change, y), y), start, changes[-1])[1]
    stage = jnp.minimum(jnp.sum(time[:, None] > ends, axis=1), len(ends) - 1)
    elapsed, tick = time - (ends - durations)[stage], durations[stage] / 2.0**_HALVINGS
    ticks = jnp.round(elapsed / tick)

    def digit(carried: tuple[Array, Array], change: Array) -> tuple[tuple[Array, Array], None]:
        y, left = carried
        return (y + (left % 2)[:, None] * _times(change[stage], y), left // 2), None

    y = lax.scan(digit, (firsts[stage], ticks.astype(int)), changes)[0][0]
    y += (elapsed - ticks * tick)[:, None] * _times(matrices[stage], y)
    return jnp.where(((time < 0) | (time > ends[-1]))[:, None], jnp.nan, y), stage


def steady(matrix: Array) -> Array:
    """The shares that y' = matrix y leaves as they are."""
    return jnp.linalg.solve(matrix.at[0].set(1.0), jnp.eye(len(matrix))[0])


def sample_by_sample(matrices: list[list[Array]], intervals: Array) -> list[Array]:
    """Shares from a steady start, when each entry of the matrix changes with each interval."""
    if len(matrices) == 2:
        total = matrices[0][1] + matrices[1][0]
        goal, lost = matrices[1][0] / total, -jnp.expm1(-total * intervals)
        second = recurrence(1 - lost, goal * lost, goal[0])
        return [1 - second, second]
    stacked = jnp.moveaxis(jnp.array(matrices), -1, 0)
    steps = exponential(stacked * intervals[:, None, None])
    return list(lax.scan(lambda y, step: (_times(step, y), y), steady(stacked[0]), steps)[1].T)


def recurrence(kept: Array, added: Array, first: Array | float) -> Array:
    """y[i + 1] = kept[i] y[i] + added[i], from `first`. Blocks run side by side, and are then joined."""
    count, length = len(added), math.isqrt(len(added)) + 1
    pair = tuple(jnp.pad(x, (0, -count % length)).reshape(-1, length).T for x in (kept, added))
    nothing = jnp.ones(pair[0].shape[1]), jnp.zeros(pair[0].shape[1])
    whole = lax.scan(lambda c, x: ((x[0] * c[0], x[0] * c[1] + x[1]), None), nothing, pair)[0]

    def advance(y: Array, x: tuple[Array, ...]) -> tuple[Array, Array]:
        return x[0] * y + x[1], y

    firsts = lax.scan(advance, jnp.asarray(first, dtype=float), whole)[1]
    return lax.scan(advance, firsts, pair)[1].T.ravel()[:count]
