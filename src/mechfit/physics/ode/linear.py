"""Linear equations, solved exactly."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

_HALVINGS = 48  # of a stage, which sets the finest step in time
_HALVINGS_OF_AN_INTERVAL = 28
_SMALL = 0.01  # the largest entry for which four terms of the exponential's series are enough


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
    first = jnp.where(jnp.abs(small).max(axis=(-2, -1), keepdims=True) < _SMALL, first, jnp.nan)
    _, each = lax.scan(lambda x, _: (2 * x + _product(x, x), x), first, length=halvings + 1)
    return each


def exponential(exponent: Array) -> Array:
    return jnp.eye(exponent.shape[-1]) + _doublings(exponent, _HALVINGS_OF_AN_INTERVAL)[-1]


def in_stages(matrices: Array, start: Array, ends: Array, time: Array) -> tuple[Array, Array]:
    """The solution of y' = matrices[stage] y at each time, and its stage. A time is reached by its binary
    digits, so a matrix may have any eigenvalues."""
    durations = jnp.diff(ends, prepend=0)
    changes = _doublings(matrices * durations[:, None, None], _HALVINGS)
    _, firsts = lax.scan(lambda y, change: (y + _times(change, y), y), start, changes[-1])
    stage = jnp.minimum(jnp.sum(time[:, None] > ends, axis=1), len(ends) - 1)
    elapsed = time - (ends - durations)[stage]
    tick = durations[stage] / 2.0**_HALVINGS
    ticks = jnp.round(elapsed / tick)

    def digit(carried: tuple[Array, Array], change: Array) -> tuple[tuple[Array, Array], None]:
        y, left = carried
        return (y + (left % 2)[:, None] * _times(change[stage], y), left // 2), None

    (y, _), _ = lax.scan(digit, (firsts[stage], ticks.astype(int)), changes)
    y += (elapsed - ticks * tick)[:, None] * _times(matrices[stage], y)
    return jnp.where(((time < 0) | (time > ends[-1]))[:, None], jnp.nan, y), stage


def steady(matrix: Array) -> Array:
    """The shares that y' = matrix y leaves as they are."""
    return jnp.linalg.solve(matrix.at[0].set(1.0), jnp.eye(len(matrix))[0])


def sample_by_sample(matrices: list[list[Array]], intervals: Array) -> list[Array]:
    """Shares from a steady start, when each entry of the matrix changes with each interval."""
    if len(matrices) == 2:
        total = matrices[0][1] + matrices[1][0]
        goal = matrices[1][0] / total
        lost = -jnp.expm1(-total * intervals)
        second = recurrence(1 - lost, goal * lost, goal[0])
        return [1 - second, second]
    stacked = jnp.moveaxis(jnp.array(matrices), -1, 0)
    steps = exponential(stacked * intervals[:, None, None])
    _, shares = lax.scan(lambda y, step: (_times(step, y), y), steady(stacked[0]), steps)
    return list(shares.T)


class _Step(NamedTuple):
    kept: Array
    added: Array


def recurrence(kept: Array, added: Array, first: Array | float) -> Array:
    """y[i + 1] = kept[i] y[i] + added[i], from `first`. Blocks run side by side, and are then joined."""
    count = len(added)
    length = math.isqrt(count) + 1

    def in_blocks(values: Array) -> Array:
        return jnp.pad(values, (0, -count % length)).reshape(-1, length).T

    def compose(earlier: _Step, step: _Step) -> tuple[_Step, None]:
        return _Step(step.kept * earlier.kept, step.kept * earlier.added + step.added), None

    def advance(y: Array, step: _Step) -> tuple[Array, Array]:
        return step.kept * y + step.added, y

    steps = _Step(in_blocks(kept), in_blocks(added))
    blocks = steps.kept.shape[1]
    across_each_block, _ = lax.scan(compose, _Step(jnp.ones(blocks), jnp.zeros(blocks)), steps)
    _, firsts = lax.scan(advance, jnp.asarray(first, dtype=float), across_each_block)
    _, values = lax.scan(advance, firsts, steps)
    return values.T.ravel()[:count]
