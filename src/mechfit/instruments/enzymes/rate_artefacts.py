"""What goes wrong when initial rates are measured. Most functions give a size, zero if all is well."""

import jax.numpy as jnp
from jax import Array

from mechfit.language.continuous import LogNormal, Normal, StudentT
from mechfit.language.recorder import Recorder


def background(m: Recorder) -> Array:
    # It is usually a few per cent, of either sign once a blank is subtracted. With a dead enzyme it is all.
    return m.artefact(
        "background",
        StudentT(3, 0.03, 0.08),
        probability=0.12,
        label="A background rate",
        about="the signal changes even without substrate, as with a drifting reader or a coupled assay",
        size="its share of the fastest rate",
        control="Add several wells without substrate to the table, as they were measured.",
    )


def uncatalysed(m: Recorder) -> Array:
    # Activated esters hydrolyse by themselves. Under 3% at the top it hardly matters.
    return m.artefact(
        "uncatalysed",
        LogNormal(0.15, 0.8),
        label="An uncatalysed rate",
        about="the substrate also reacts by itself, in proportion to its concentration",
        size="its share of the fastest rate, at the most substrate",
        control="Repeat the series without the enzyme, and subtract those rates.",
    )


def ageing(m: Recorder, substrate: Array) -> Array | float:
    """Each rate's share of the enzyme's first activity, if the concentrations are measured in turn."""
    if not m.allows("ageing"):
        return 1.0
    # A dilute enzyme can lose a quarter of its activity in the hour that a series takes. Most go upwards.
    loss = m.artefact(
        "ageing",
        Normal(0.08, 0.18),
        label="An ageing enzyme",
        about="the enzyme loses activity while the concentrations are measured one after another",
        size="logarithm of the first activity over the last, or minus that if the series runs downwards",
        control="Measure the first concentration again at the end, or measure them in a random order.",
    )
    most = jnp.max(substrate)
    least = jnp.min(jnp.where(substrate > 0, substrate, most / 2))
    along = jnp.log(substrate.clip(least) / least) / jnp.log(most / least)
    return jnp.exp(-loss * jnp.where(loss > 0, along, along - 1))


def excess_substrate(m: Recorder) -> Array:
    """The artefact of inhibition by the substrate. Its size is the most substrate over that constant."""
    # About a fifth of enzymes show it somewhere, and an absorbing substrate does the same to a fluorescence.
    return m.artefact(
        "substrate_inhibition",
        LogNormal(0.3, 1),
        probability=0.12,
        label="Substrate inhibition",
        about="much substrate slows the enzyme, or absorbs the light that is measured",
        size="the most substrate over its inhibition constant",
        control="Go on to more substrate, and read the product's standard with as much of it.",
    )
