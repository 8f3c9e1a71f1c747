"""A prior as a distribution of its free coordinates.

For the commonest families that is a standard distribution, whatever their arguments. Saying so leaves far
less to compile and compute than going through the values does. A subclass may be another family, so the
types must match exactly.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random

from mechfit.language import transforms
from mechfit.language.artefacts import Possible
from mechfit.language.continuous import LogNormal, LogUniform, Normal, StudentT, Uniform
from mechfit.language.distribution import Distribution, Shape

UNIFORMS = 3  # for one coordinate's draw: two for its value, and one for whether an artefact is present


def log_density(prior: Distribution, z: Array) -> Array:
    """That of the value, with the Jacobian."""
    if type(prior) in (Normal, LogNormal):
        return jnp.sum(_log_normal(z))
    if type(prior) is Possible:
        present = transforms.is_present(z)
        if_present = log_density(prior.size, jnp.where(present, z - transforms.PRESENT, 0.0))
        chance = jnp.where(present, prior.probability, 1 - prior.probability)
        return jnp.log(chance) + jnp.where(present, if_present, _log_normal(z))
    prior = _on_its_own_scale(prior)
    value, log_jacobian = transforms.constrain(prior.transform(), z)
    return jnp.sum(prior.log_density(value)) + log_jacobian


def draw(prior: Distribution, shape: Shape, uniforms: Array) -> Array:
    """Each use of a random key takes a quarter of a second to compile, so the common families need none."""
    first, second, level = jnp.moveaxis(uniforms, -1, 0)
    normal = jnp.sqrt(-2 * jnp.log1p(-first)) * jnp.cos(2 * np.pi * second)  # Box and Muller (1958)
    if type(prior) in (Normal, LogNormal):
        return normal
    if type(prior) is StudentT:
        return prior._standard_from(first, second)
    if type(prior) is Possible:
        if_present = transforms.PRESENT + draw(prior.size, shape, uniforms)
        return jnp.where(level < prior.probability, if_present, normal)
    prior = _on_its_own_scale(prior)
    if type(prior) is Uniform:
        return coordinates(prior, prior.lo + (prior.hi - prior.lo) * first)
    key = random.key(lax.bitcast_convert_type(first.ravel()[0], np.int64))
    return coordinates(prior, prior.draw(key, shape))


def coordinates(prior: Distribution, value: Array) -> Array:
    # A value can round onto its bound, whose free coordinate is infinite.
    return jnp.nan_to_num(prior.transform().inv(value), nan=jnp.nan, posinf=36.0, neginf=-36.0)


def _on_its_own_scale(prior: Distribution) -> Distribution:
    """A prior with the same free coordinates."""
    return Uniform(jnp.log(prior.lo), jnp.log(prior.hi)) if type(prior) is LogUniform else prior


def _log_normal(z: Array) -> Array:
    return -(z**2 + np.log(2 * np.pi)) / 2
