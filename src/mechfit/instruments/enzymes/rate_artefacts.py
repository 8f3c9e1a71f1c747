"""What goes wrong when initial rates are measured. Each function gives a size, zero if all is well."""

from jax import Array

from mechfit.language.continuous import LogNormal, StudentT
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
