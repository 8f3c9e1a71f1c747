"""Binding equilibria, from total concentrations to complexes."""

import jax
import jax.numpy as jnp
from jax import Array

R = 0.0019872041
"""The gas constant, in kcal/mol/K."""


def dissociation_constant(dG: Array, temperature: Array, order: int = 2) -> Array:
    """Kd in uM of a step that joins `order` molecules, from dG in kcal/mol at the 1 M standard state."""
    return 1e6 ** (order - 1) * jnp.exp(dG / (R * temperature))


def at_temperature(dG: Array, dH: Array, dCp: Array, reference: Array, T: Array) -> tuple[Array, Array]:
    """dG and dH at T, from those at `reference` and a constant heat capacity."""
    ratio = T / reference
    at_T = dG * ratio + dH * (1 - ratio) + dCp * (T - reference - T * jnp.log(ratio))
    return at_T, dH + dCp * (T - reference)


def dimer(monomers: Array, Kd: Array) -> Array:
    """The concentration of dimers, from the total counted in monomers."""
    return (2 * monomers / (1 + jnp.sqrt(1 + 8 * monomers / Kd))) ** 2 / Kd


def one_site(sites: Array, ligand: Array, Kd: Array) -> Array:
    """The concentration of occupied sites, in a form that never subtracts nearly equal numbers."""
    square = (sites - ligand) ** 2 + Kd * (Kd + 2 * (sites + ligand))
    root = square.__array_namespace__().sqrt(square)
    return 2 * sites * ligand / (sites + ligand + Kd + root)


def two_sites(receptor: Array, ligand: Array, K1: Array, K2: Array) -> tuple[Array, Array]:
    """Singly and doubly bound receptor. K1 and K2 are microscopic, for the first and second ligand."""
    free = _positive_root(
        2 * K2 + (2 * receptor - ligand), K2 * (K1 + 2 * (receptor - ligand)), ligand * K1 * K2
    )
    singly = 2 * free * K2
    doubly = free**2
    scale = receptor / (K1 * K2 + singly + doubly)
    return singly * scale, doubly * scale


def two_ligands(sites: Array, first: Array, second: Array, K1: Array, K2: Array) -> tuple[Array, Array]:
    """The bound concentration of each of two ligands that compete for the same sites."""
    a = K1 + K2 + (first + second - sites)
    b = K2 * (first - sites) + K1 * (second - sites) + K1 * K2
    free = _positive_root(a, b, K1 * K2 * sites)
    return first * free / (K1 + free), second * free / (K2 + free)


@jax.custom_jvp
def _positive_root(a: Array, b: Array, c: Array) -> Array:
    """The root of x^3 + a x^2 + b x = c for c > 0, which mass balance makes unique.

    The trigonometric formula loses a small root beside a large one. Instead, dropping the cubic term or
    the constant gives two upper bounds, the lesser within a small factor of the root, and Halley's method
    descends from there with every digit.
    """
    above = jnp.maximum(a, 0)
    root = jnp.sqrt(b**2 + 4 * above * c)
    without_cube = jnp.where(b > 0, 2 * c, root - b) / jnp.where(b > 0, root + b, 2 * above)
    below = jnp.maximum(-b, 0)
    root = jnp.sqrt(a**2 + 4 * below)
    without_constant = jnp.where(a > 0, 2 * below, root - a) / jnp.where(a > 0, root + a, 2.0)
    x = jnp.fmin(without_cube, without_constant + jnp.exp(jnp.log(c) / 3))
    for _ in range(4):
        value = ((x + a) * x + b) * x - c
        slope = (3 * x + 2 * a) * x + b
        x = x - value * slope / (slope**2 - value * (3 * x + a))
    return x


@_positive_root.defjvp
def _positive_root_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    a, b, c = primals
    da, db, dc = tangents
    x = _positive_root(a, b, c)
    return x, (dc - (da * x + db) * x) / ((3 * x + 2 * a) * x + b)
