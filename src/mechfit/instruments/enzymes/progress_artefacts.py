"""What goes wrong while a reaction is followed, and what each of those things does to the curves."""

import jax.numpy as jnp
from jax import Array

from mechfit.language.continuous import Beta, LogNormal, LogUniform, Normal
from mechfit.language.recorder import Recorder

LAG = 0.1  # of the run: the time constant with which the enzyme gets to its full rate


def substrate_inhibition(m: Recorder) -> Array:
    """Km over Ks."""
    return m.artefact(
        "substrate_inhibition",
        LogNormal(0.03, 1.4),  # Ks is seldom under twice Km, and over 500 times it does nothing
        probability=0.15,  # about one enzyme in five shows it
        label="Substrate inhibition",
        about="a second molecule of substrate slows the enzyme",
        size="Km over the substrate's inhibition constant",
        control="Add wells with three and ten times the most substrate.",
    )


def product_inhibition(m: Recorder) -> Array:
    """Km over Kp."""
    return m.artefact(
        "product_inhibition",
        LogNormal(0.3, 1.2),  # a product resembles its substrate, and mostly binds somewhat less well
        probability=0.2,
        label="Product inhibition",
        about="the product competes with the substrate as it gathers",
        size="Km over the product's inhibition constant",
        control="Start some wells with as much product as the reaction makes, and compare their rates.",
    )


def uncatalysed(m: Recorder) -> Array:
    """What it would add to the signal at the most substrate by the end, over the range of the curves."""
    return m.artefact(
        "uncatalysed",
        LogUniform(0.01, 0.3),  # an assay is chosen to keep it small; a larger one could pass for the enzyme
        probability=0.1,
        label="An uncatalysed rate",
        about="the substrate also reacts without the enzyme",
        size="its signal at the most substrate, roughly as a share of the tallest curve",
        control="Add wells without enzyme, at the most substrate.",
    )


def background_rate(m: Recorder) -> Array:
    """Its usual size by the end, in either direction, over the range of the curves."""
    return m.artefact(
        "background_rate",
        LogNormal(0.05, 1.2),  # it is usually small, but with a dead enzyme it is everything
        probability=0.15,
        label="A background rate",
        about="the signal of every well drifts alike, with or without substrate",
        size="its usual size, roughly as a share of the tallest curve",
        control="Add wells without substrate.",
    )


def evaporation(m: Recorder, time: Array) -> Array:
    """The factor by which the signal has grown by each `time`, which is a share of the run."""
    growth = m.artefact(
        "evaporation",
        Normal(0.03, 0.08),  # an open well loses some per cent in an hour, and a dye bleaches as much
        label="Evaporation or bleaching",
        about="the same amount gives more signal as a well dries, or less as a dye fades",
        size="ln of the factor by which the signal has grown by the end",
        control="Seal the plate, and follow a well of the product alone.",
    )
    return jnp.exp(growth * time)


def saturating_detector(m: Recorder, signal: Array) -> tuple[Array, Array]:
    """The signal as it is read, and the slope of that against the true one."""
    size = m.artefact(
        "saturating_detector",
        LogNormal(0.12, 0.9),  # a fluorescence loses a tenth to the inner filter at an absorbance of 0.1
        probability=0.15,
        label="A saturating detector",
        about="the signal grows less than the concentration, from stray light or an inner filter",
        size="the true signal over the one that is read, less 1, at the top",
        control="Read standards up to the highest concentration that the wells reach.",
    )
    kept = 1 / (1 + size * jnp.abs(signal) / (jnp.abs(signal).max() + 1e-30))
    return kept * signal, kept**2


def dead_time(m: Recorder) -> Array:
    """As a share of the run."""
    return m.artefact(
        "dead_time",
        LogNormal(0.025, 0.8),  # from 5 s to 2 min, in a run of a quarter of an hour
        probability=0.2,
        label="A dead time",
        about="the reaction began before the clock did, while the plate was filled and shaken",
        size="that time, as a share of the run",
        control="Time the delay from mixing to the first reading, and add it to the times.",
    )


def time_lost_to_a_lag(m: Recorder, time: Array) -> Array:
    """By each `time`, which is a share of the run, as the result is."""
    lacking = m.artefact(
        "lag",
        Beta(1.2, 2.4),  # a plate that is 4 K too cold lacks a quarter, and a coupled assay nearly all
        probability=0.1,
        label="A lag",
        about="the reaction takes a while to reach its rate, as when a plate warms up or an assay is coupled",
        size="share of the rate that is lacking at first",
        control="Warm the plate and its solutions first, and double any coupling enzyme.",
    )
    return -lacking * LAG * jnp.expm1(-time / LAG)
