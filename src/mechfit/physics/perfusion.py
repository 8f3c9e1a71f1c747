"""A calorimeter's cell: each shot pushes its own volume of the contents out."""

from typing import Literal

import jax.numpy as jnp
from jax import Array, lax

Dilution = Literal["discrete", "microcal", "rational", "continuous"]
HeatRule = Literal["instant", "midpoint"]


def dilution(volumes: Array, cell_volume: Array, convention: Dilution) -> tuple[Array, Array]:
    """After each shot, the cell's concentrations as shares of the starting one and of the syringe's."""
    if convention == "discrete":
        kept = jnp.cumprod(1 - volumes / cell_volume)
        return kept, 1 - kept
    u = jnp.cumsum(volumes) / cell_volume
    if convention == "continuous":
        return jnp.exp(-u), -jnp.expm1(-u)
    return (1 - u / 2) / (1 + u / 2), u * (1 - u / 2) if convention == "microcal" else u / (1 + u / 2)


def shot_heats(enthalpy: Array, volumes: Array, cell_volume: Array, rule: HeatRule) -> Array:
    """Each shot's heat in ucal, from the sum of concentration x enthalpy over the complexes after it."""
    after = 1e-3 * cell_volume * enthalpy  # uL x uM x kcal/mol is 1e-3 ucal
    after = lax.optimization_barrier(after)  # or XLA solves each equilibrium twice, as after and as before
    before = jnp.concatenate([jnp.zeros(1), after[:-1]])
    expelled = before if rule == "instant" else (before + after) / 2
    return after - before + expelled * volumes / cell_volume
