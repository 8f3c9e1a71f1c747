"""Coordinates in which a posterior has one round mode, for the samplers of other libraries.

This is the Warp-U transformation (Wang, Jones and Meng, 2022). A mixture is fitted to the posterior, and each
of its components maps a point `y` to a place of its own, which is called a branch here. The density of `y` is
the sum over its branches of the posterior there, times the component's responsibility and its volume. A draw
of `y` becomes a draw of the posterior when one branch is picked by its part in that sum.

That is exact for any mixture, so a poor one slows a sampler and does not change its answer.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.inference import policy
from mechfit.inference.engine import chains, twisted
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import (
    Adapted,
    adapt,
    proposal,
    thinned,
    weighted_draws,
    with_outskirts,
)
from mechfit.inference.engine.mixture import Mixture, student_df, supported
from mechfit.inference.engine.search import Modes
from mechfit.inference.engine.target import Target
from mechfit.language.density import Density
from mechfit.language.program import Inputs, Program

_BATCH = 32  # points `y` in a compiled call


class Warp(NamedTuple):
    """A twisted mixture as JAX can take it. Each array's first axis runs over the components."""

    log_shares: np.ndarray
    log_volumes: np.ndarray
    means: np.ndarray
    roots: np.ndarray
    inverse_roots: np.ndarray
    shifts: np.ndarray  # these three are the parts of a shear, as in `twisted.parts`
    slopes: np.ndarray
    bends: np.ndarray
    inverse_slopes: np.ndarray

    @classmethod
    def of(cls, mixture: Mixture) -> "Warp":
        parts = [twisted.parts(shear, mixture.dim) for shear in mixture.shears]
        shifts, slopes, bends = (np.array(each) for each in zip(*parts, strict=True))
        return cls(
            np.log(mixture.shares),
            mixture.log_volumes,
            mixture.means,
            mixture.roots,
            np.linalg.inv(mixture.roots),
            shifts,
            slopes,
            bends,
            np.linalg.inv(slopes),
        )

    @property
    def branches(self) -> int:
        return len(self.means)

    def log_density(self, density: Density, y: np.ndarray) -> np.ndarray:
        """For a batch of points."""
        return iw.log_sum(self._terms(density, y)[1])

    def traced_log_density(self, program: Program, inputs: Inputs, y: Array) -> Array:
        """For one point, as JAX can differentiate it."""
        z, log_factors = _branches(self, y)
        return jax.nn.logsumexp(jax.vmap(functools.partial(_log_posterior, program, inputs))(z) + log_factors)

    def free(self, target: Target, y: np.ndarray) -> np.ndarray:
        """Draws of the posterior in its free coordinates, from draws of `y` along any leading axes."""
        flat = y.reshape(-1, target.dim)
        found = []
        for some in np.array_split(flat, -(-len(flat) // policy.WARPED_IN_A_PASS)):
            z, terms = self._terms(target.density, some)
            found.append(z[np.arange(len(some)), iw.picked(target.rng, iw.normalised(terms))])
        target.evaluations += len(flat) * self.branches
        return np.concatenate(found).reshape(y.shape)

    def _terms(self, density: Density, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The branches of each point, and the log of what each adds to its density, by branch and point."""
        padded = np.pad(y, ((0, -len(y) % _BATCH), (0, 0)))
        batches = [_batch_of_branches(self, each) for each in np.split(padded, len(padded) // _BATCH)]
        z, log_factors = (np.concatenate(each)[: len(y)] for each in zip(*batches, strict=True))
        log_densities = density.log_density(z.reshape(-1, density.dim), batch=_BATCH * self.branches)
        terms = log_densities.reshape(len(y), -1) + log_factors
        return z, np.where(np.isfinite(terms), terms, -np.inf).T


class Mapped(NamedTuple):
    warp: Warp
    starts: np.ndarray  # distinct points `y` from all over the posterior, in random order


def mapped(target: Target, modes: Modes) -> Mapped:
    """One run's coordinates."""
    z, weights, components = _explored(target, modes)
    mixture = _fitted(target, modes, z, weights, components)
    order = np.argsort(-np.log(weights) - target.rng.gumbel(size=len(z)))
    starts = z[order[: policy.MOST_STARTS]]
    own = mixture.assign(target.rng, starts)
    for k in range(len(mixture)):
        starts[own == k] = mixture.standard(k, starts[own == k].T).T
    return Mapped(Warp.of(mixture), starts)


def _explored(target: Target, modes: Modes) -> tuple[np.ndarray, np.ndarray, int]:
    """Points from all over the posterior, their weights, and how many components it seems to need."""
    if target.dim <= policy.MOST_UNKNOWNS_FOR_A_MIXTURE:
        mixture = adapt(target, Adapted.first(target, modes)).mixture
        count = policy.FITTED_FOR_AN_UNKNOWN * target.dim * min(len(mixture), policy.BRANCHES)
        drawn = weighted_draws(target, proposal(mixture), target.affordable(count + policy.MOST_STARTS))
        if drawn.efficiency > policy.LEAST_EFFICIENCY:
            z, weights = thinned(target, drawn.z, with_outskirts(drawn), count // 2 + policy.MOST_STARTS)
            return z, weights, len(mixture)
    # Markov moves follow a ridge to its ends, however thin it is and however many unknowns there are.
    walkers = chains.warm_up(target, modes.mixture, policy.WALKERS)
    steps = 2 if target.spent else policy.MAPPING_STEPS
    path = chains.walk(target, walkers, steps, thin=1, jumping=False).path
    z = np.unique(np.concatenate(path), axis=0)
    return z, np.full(len(z), policy.WORTH_OF_A_STEP), supported(policy.WORTH_OF_A_STEP * len(z), target.dim)


def _fitted(target: Target, modes: Modes, z: np.ndarray, weights: np.ndarray, components: int) -> Mixture:
    """It is fitted in free coordinates, because a gradient cannot see the wall at a prior's bound."""
    unbounded = np.zeros(target.dim, bool)
    if components == 1:
        return Mixture.around(z).within(unbounded).fitted(z, weights, steps=2)
    important = np.arange(np.clip(modes.important, 1, policy.BRANCHES // 2))
    mixture = modes.mixture.take(important).within(unbounded).fitted(z, weights, steps=3)
    while len(mixture) < policy.BRANCHES:
        # New components go where the mixture draws too seldom.
        log_weights = target.log_density(z) - mixture.log_density(z) if len(mixture) > 1 else np.zeros(len(z))
        chances = np.log(weights) + iw.clipped(log_weights, len(z) // 100)
        added = min(len(mixture), policy.BRANCHES // 4, policy.BRANCHES - len(mixture))
        seeds = z[np.argsort(-chances - target.rng.gumbel(size=len(z)))[:added]]
        mixture = mixture.grown(target.rng, seeds).fitted(z, weights, steps=4)
    return mixture.fitted(z, weights, steps=6)


def _bend(component: Warp, u: Array) -> Array:
    near = jnp.clip(u[: twisted.bending_axes(len(u))], -twisted.REACH, twisted.REACH)
    if not len(near):
        return jnp.asarray(component.shifts)
    # Slices have a cheaper gradient than a look-up has.
    products = jnp.concatenate([near[axis] * near[: axis + 1] for axis in range(len(near))])
    return component.shifts + component.bends @ products


def _placed(component: Warp, y: Array) -> Array:
    """Each coordinate's bend depends on those before it, so each round settles one more."""
    u = component.inverse_slopes @ (y - component.shifts)
    for _ in range(twisted.bending_axes(len(y))):
        u = component.inverse_slopes @ (y - _bend(component, u))
    return component.means + component.roots @ u


def _log_term(component: Warp, z: Array) -> Array:
    """The log-density with which this component draws `z`, less a constant."""
    u = component.inverse_roots @ (z - component.means)
    y = component.slopes @ u + _bend(component, u)
    freedom = student_df(len(z))
    return component.log_shares - component.log_volumes - (freedom + len(z)) / 2 * jnp.log1p(y @ y / freedom)


def _branches(warp: Warp, y: Array) -> tuple[Array, Array]:
    """Where each component puts `y`, and the log of its responsibility there times its volume."""
    z = jax.vmap(_placed, (0, None))(warp, y)
    terms = jax.vmap(jax.vmap(_log_term, (None, 0)), (0, None))(warp, z)
    return z, jnp.diagonal(terms) - jax.nn.logsumexp(terms, axis=0) + warp.log_volumes


_batch_of_branches = jax.jit(jax.vmap(_branches, (None, 0)))


def branch(program: Program, inputs: Inputs, warp: Warp, component: Warp, y: Array) -> Array:
    """The log of what one of its components adds to the density of `y`."""
    z = _placed(component, y)
    responsibility = _log_term(component, z) - jax.nn.logsumexp(jax.vmap(_log_term, (0, None))(warp, z))
    return jnp.add(*program.log_density(inputs, z)) + responsibility + component.log_volumes


def _log_posterior(program: Program, inputs: Inputs, z: Array) -> Array:
    """With a gradient of zero where it is not finite, so that an impossible branch spoils no other."""

    def plain(z: Array) -> Array:
        return jnp.add(*program.log_density(inputs, z))

    def with_tangent(points: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
        value, gradient = jax.value_and_grad(plain)(points[0])
        return value, jnp.where(jnp.isfinite(gradient + value), gradient, 0) @ tangents[0]

    guarded = jax.custom_jvp(plain)
    guarded.defjvp(with_tangent)
    return guarded(z)
