"""Mass balance for any set of complexes: by a closed form where there is one, and otherwise by Newton."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from mechfit.physics import binding

type Counts = tuple[tuple[int, ...], ...]  # the number of each component in each complex
_MOST_STEPS = 200
_BALANCED = 1e-13  # the relative error in a total at which the search stops
_ACCEPTED = 1e4 * _BALANCED  # if rounding keeps it from getting there


class _Search(NamedTuple):
    steps: Array | int
    free: list[Array]
    error: Array


def complexes(counts: np.ndarray, totals: Sequence[Array], constants: Sequence[Any]) -> Sequence[Array]:
    """Their concentrations, from the components' totals and their own overall dissociation constants."""
    # Ordering the components by how they are used lets one closed form serve however a scheme is written.
    order = sorted(range(len(totals)), key=lambda at: (counts[:, at].max(), *-counts[:, at]))
    table = tuple(map(tuple, counts[:, order].tolist()))
    totals = [totals[at] for at in order]
    match table:
        case ((1, 1),):
            return [binding.one_site(totals[0], totals[1], constants[0])]
        case ((2,),):
            return [binding.dimer(totals[0], constants[0])]
        case ((1, 1, 0), (1, 0, 1)):
            return binding.two_ligands(*totals, *constants)
        case ((1, 1), (1, 2)):
            return binding.two_sites(totals[0], totals[1], 2 * constants[0], constants[1] / constants[0] / 2)
    return by_newton(table, totals, constants)


def by_newton(counts: Counts, totals: Sequence[Array], constants: Sequence[Array]) -> list[Array]:
    given = jnp.broadcast_arrays(*(jnp.asarray(each, dtype=float) for each in (*totals, *constants)))
    constants = given[len(totals) :]
    totals = given[: len(totals)]
    return _formed(counts, _free(counts, totals, constants), constants)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _free(counts: Counts, totals: Sequence[Array], constants: Sequence[Array]) -> list[Array]:
    """The free concentrations, or NaN where they were not found.

    In their logarithms the balance is the minimum of a convex function. Scaling each component in turn never
    overshoots and crosses many decades at once; Newton's step, cut short where it would multiply a species
    many times, then follows the narrow valley that tight binding makes.
    """

    def imbalance(free: list[Array]) -> Array:
        held = _held(counts, free, _formed(counts, free, constants))
        return functools.reduce(jnp.maximum, [jnp.abs(h / t - 1) for h, t in zip(held, totals, strict=True)])

    def scaled(free: list[Array]) -> list[Array]:
        free = list(free)
        for at, total in enumerate(totals):
            ratio = total / _held(counts, free, _formed(counts, free, constants))[at]
            most = max(row[at] for row in counts)
            free[at] = free[at] * (ratio if most == 1 else ratio ** (1 / most))
        return free

    def newton_step(free: list[Array]) -> list[Array]:
        formed = _formed(counts, free, constants)
        lacking = [total - held for total, held in zip(totals, _held(counts, free, formed), strict=True)]
        step = _response(counts, free, formed, lacking)
        rise = functools.reduce(jnp.maximum, [*step, *(_dot(row, step) for row in counts)]).clip(1e-300)
        return [each * jnp.exp(move * jnp.log1p(rise) / rise) for each, move in zip(free, step, strict=True)]

    def improved(search: _Search) -> _Search:
        free = newton_step(scaled(search.free))
        return _Search(search.steps + 1, free, imbalance(free))

    def goes_on(search: _Search) -> Array:
        return (search.steps < _MOST_STEPS) & jnp.any(search.error > _BALANCED)

    found = lax.while_loop(goes_on, improved, _Search(0, list(totals), jnp.ones_like(totals[0])))
    return [jnp.where(found.error < _ACCEPTED, each, jnp.nan) for each in found.free]


@_free.defjvp
def _free_jvp(counts: Counts, primals: tuple, tangents: tuple) -> tuple[list[Array], list[Array]]:
    totals, constants = primals
    more, weaker = tangents
    free = _free(counts, totals, constants)
    formed = _formed(counts, free, constants)
    released = [each * change / K for each, change, K in zip(formed, weaker, constants, strict=True)]
    moves = _response(counts, free, formed, _held(counts, more, released))
    return free, [each * move for each, move in zip(free, moves, strict=True)]


def _dot(counts: Sequence[int], values: Sequence[Array]) -> Any:
    return sum(count * value for count, value in zip(counts, values, strict=True) if count)


def _formed(counts: Counts, free: Sequence[Array], constants: Sequence[Array]) -> list[Array]:
    return [
        math.prod(each**count for each, count in zip(free, row, strict=True) if count) / constant
        for row, constant in zip(counts, constants, strict=True)
    ]


def _held(counts: Counts, free: Sequence[Array], formed: Sequence[Array]) -> list[Array]:
    """Each component's total."""
    return [each + _dot([row[at] for row in counts], formed) for at, each in enumerate(free)]


def _response(
    counts: Counts, free: Sequence[Array], formed: Sequence[Array], added: list[Array]
) -> list[Array]:
    """How the free concentrations' logarithms move when the totals gain `added`.

    The elimination is written out: for a few components that is far faster than a batched solver.
    """
    components = range(len(free))
    rows: list[list] = []
    for i in components:
        couplings = [_dot([row[i] * row[j] for row in counts], formed) for j in components]
        rows.append([*couplings, added[i]])
    for i in components:
        rows[i][i] = (rows[i][i] + free[i]) * (1 + 1e-15)  # so that rounding never makes a pivot zero
    for i in components:
        rows[i] = [each / rows[i][i] for each in rows[i]]
        for k in set(components) - {i}:
            rows[k] = [a - rows[k][i] * b for a, b in zip(rows[k], rows[i], strict=True)]
    return [row[-1] for row in rows]
