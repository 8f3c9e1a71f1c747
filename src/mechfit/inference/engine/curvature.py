"""The gradient and curvature of a log-density, by differences whose lengths suit the posterior's width.

With a noise model the curvature is Fisher's information, as in the Gauss-Newton method. It needs only first
derivatives, and stays right beside a curved ridge. Without one it is the Hessian.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.inference import policy
from mechfit.inference.engine.optimise import definite
from mechfit.inference.engine.target import Target
from mechfit.language.compiling import compiled
from mechfit.language.density import Density
from mechfit.language.marginal import Marginal
from mechfit.language.program import Inputs, Program
from mechfit.language.trace import Observation
from mechfit.language.transforms import is_present

_NUMBERS_IN_A_PASS = 200_000  # keeps the work in the processor's cache


def has_noise_model(density: Density) -> bool:
    noises = [each.noise for each in density.prototype.observations]
    return bool(noises) and all(each and not each.event_ndim for each in noises)


def expansion(target: Target, z: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the curvature at each point. `last` are curvatures from nearby."""
    if has_noise_model(target.density):
        return _by_fisher(target, z, _steps(z, last, longest=3e-7, share=1e-3))
    # Gradients have fewer good digits than predictions.
    return _by_hessian(target, z, _steps(z, last, longest=1e-3, share=0.05))


def _steps(z: np.ndarray, curvatures: np.ndarray, longest: float, share: float) -> np.ndarray:
    """For differences: this share of a standard deviation, and of a length that floats hold exactly."""
    steps = np.minimum(longest, share * np.einsum("nii->ni", curvatures) ** -0.5)
    steps = np.maximum(steps, 8 * np.spacing(abs(z)))
    return (z + steps) - z


def _by_hessian(target: Target, z: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    nearby = z[:, None] + steps[:, None] * np.eye(target.dim + 1, target.dim, -1)
    gradients = target.gradient(np.concatenate(nearby)).reshape(nearby.shape)
    curvatures = definite(_finite((gradients[:, :1] - gradients[:, 1:]) / steps[..., None]))
    return gradients[:, 0], curvatures + policy.LEAST_CURVATURE * np.eye(target.dim)


def _by_fisher(target: Target, z: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    identity = np.eye(target.dim)
    groups, gram = _sparsity(target.density) if target.differentiates else (identity, _gram)
    size = max(1, _NUMBERS_IN_A_PASS // target.density.measurements // len(groups))
    rises = []
    squares = []
    for at in range(0, len(z), size):
        heights, changes = _changes(target, z[at : at + size], steps[at : at + size, None] * groups)
        rises.append(heights[:, 1:] - heights[:, :1])
        squares.append(gram(changes))
    curvatures = _finite(np.concatenate(squares) / steps[:, None] / steps[..., None])
    if target.differentiates:
        gradients = target.gradient(z)
    else:  # less the error of a forward difference
        gradients = _finite(np.concatenate(rises) / steps + np.einsum("nii->ni", curvatures) * steps / 2)
    # An absent artefact's coordinate is standard normal, and a present one's about so.
    of_priors = np.where(target.density.switched, 1, policy.PRIOR_CURVATURE)
    return gradients, curvatures + (of_priors + 1e-14 * curvatures) * identity


def _changes(target: Target, z: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The heights before and after some steps from each point, and each step's effect on the measurements'
    distributions, in units whose squares add up to Fisher's information."""
    moves = np.pad(steps, ((0, 0), (1, 0), (0, 0)))
    nearby = z[:, None] + moves
    # An absent artefact's coordinate is standard normal and has no effect, so a step in it needs no reading.
    is_absent = target.density.switched & ~is_present(z)
    is_read = np.any((moves != 0) & ~is_absent[:, None], axis=2)
    is_read[:, 0] = True
    rows = np.cumsum(is_read).reshape(is_read.shape) - 1
    rows = np.where(is_read, rows, rows[:, :1])
    heights, centres, log_widths, weights = (each[rows] for each in readings(target, nearby[is_read]))
    heights -= np.where(is_read, 0, np.sum(moves * (nearby + z[:, None]), axis=2) / 2)
    # Noise that is far too narrow for the misses is more sharply curved than one would expect.
    deviance = (
        -2 * (heights[:, :1] + log_widths[:, 0].sum(axis=1, keepdims=True)) / target.density.measurements
    )
    shifts = (centres[:, 1:] - centres[:, :1]) * weights[:, :1]
    widenings = (log_widths[:, 1:] - log_widths[:, :1]) * np.sqrt(2 * np.maximum(deviance, 1))[:, None]
    return heights, np.concatenate([shifts, widenings], axis=2)


def _gram(changes: np.ndarray) -> np.ndarray:
    return changes @ changes.mT


@functools.lru_cache(4)
def _sparsity(density: Density) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Groups of unknowns that move different measurements, and so can share a difference, as each
    experiment's own do (Curtis, Powell and Reid, 1974). Also what takes their changes to the curvatures."""
    from scipy import sparse

    probe = Target(density, np.random.default_rng(0))
    identity = np.eye(density.dim)
    # An artefact moves measurements only where it is present.
    with_all = density.given(density.switched[density.switched]) if density.switched.any() else density
    points = with_all.draw_prior(probe.rng, 2)
    points -= 0.75 * density.unswitched(points)
    moves = np.any([_changes(probe, each[None], 0.01 * identity[None])[1][0] != 0 for each in points], axis=0)
    groups = np.zeros_like(identity)
    taken = np.zeros_like(moves)
    for unknown, own in enumerate(moves):
        group = np.argmin(taken[:, own].any(axis=1))
        groups[group, unknown] = 1
        taken[group] = taken[group] | own
    groups = groups[groups.any(axis=1)]
    if 3 * len(groups) > density.dim:  # then the products cost more than the differences that they spare
        return identity, _gram
    # For each group and measurement, the unknown that moves it. If there is none, the change is zero.
    owners = np.array([np.argmax(moves & (each > 0)[:, None], axis=0) for each in groups])
    places = (owners[:, None] * density.dim + owners).ravel()
    adding = sparse.csr_array(
        (np.ones(len(places)), (places, range(len(places)))), (density.dim**2, len(places))
    )

    def gram(changes: np.ndarray) -> np.ndarray:
        changes = changes * (groups @ moves > 0)
        products = (changes[:, :, None] * changes[:, None]).reshape(len(changes), -1)
        return (adding @ products.T).T.reshape(-1, *identity.shape)

    return groups, gram


def _finite(values: np.ndarray) -> np.ndarray:
    """Zero for each point that has overflowed anywhere."""
    finite = np.all(np.abs(values) < 1e200, axis=tuple(range(1, values.ndim)), keepdims=True)
    return np.where(finite, values, 0)


class Predicted(NamedTuple):
    """What the model says at some points. All but the first are by point and measurement."""

    log_densities: np.ndarray
    centres: np.ndarray
    log_widths: np.ndarray  # the width is one over the density at the centre, which any noise can say
    weights: np.ndarray  # one over the standard deviation, or less where robust noise discounts a large miss


def readings(target: Target, z: np.ndarray) -> Predicted:
    target.evaluations += len(z)
    log_densities, rows = target.density.map(_readings, z)
    return Predicted(log_densities, *rows.swapaxes(0, 1))


def predictions(target: Target, z: np.ndarray) -> np.ndarray:
    """The centres alone, and from a loosened solver."""
    target.evaluations += len(z)
    return target.density.rough.map(_predictions, z)


@compiled
def _predictions(program: Program, inputs: Inputs, z: Array) -> Array:
    return _read(program, inputs, z)[1][0]


def _read(program: Program, inputs: Inputs, z: Array) -> tuple[Array, Array]:
    def one(each: Observation) -> Array:
        noise = each.noise
        assert noise is not None and each.value is not None
        if isinstance(noise, Marginal):
            misses, log_widths = noise.innovations_by_place(each.value)
            peaks = np.log(2 * np.pi) / 2 * noise.use.T.ravel()
            return jnp.stack([-misses, log_widths + peaks, jnp.exp(-log_widths)])
        misses, log_widths, trust = noise.innovations(each.value)
        weights = jnp.sqrt(trust) * jnp.exp(-log_widths)
        found = jnp.stack([each.value - misses, log_widths + np.log(2 * np.pi) / 2, weights])
        return jnp.where(each.use & jnp.isfinite(log_widths), found, 0)

    traces = program.traces(inputs, "free", z)
    mapped = jax.vmap(one, out_axes=1) if program.experiments > 1 else one
    found = [mapped(each).reshape(3, -1) for trace in traces for each in trace.observations]
    return jnp.add(*program.log_terms_of(inputs, traces)), jnp.hstack(found)


_readings = compiled(_read)
