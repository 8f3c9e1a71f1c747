"""What goes wrong when a binding curve is measured. A size is zero if all is well."""

import jax
import jax.numpy as jnp
from jax import Array

from mechfit.language.continuous import LogNormal, LogUniform, Normal
from mechfit.language.recorder import Recorder


def depletion(m: Recorder, receptor: str = "receptor") -> Array:
    """The artefact of a receptor that uses up the ligand. Its size is that one's concentration over Kd."""
    # It needs enough receptor for a signal, which for a tight binder is often around Kd or above.
    return m.artefact(
        "depletion",
        LogNormal(2, 1.2),
        probability=0.05,
        label="Depletion",
        about=f"the {receptor} binds so much of the ligand that less is free than was added",
        size=f"the {receptor}'s concentration over Kd",
        control=f"State the {receptor}'s concentration, or repeat the series with a third as much.",
    )


def cooperative(m: Recorder, filled: Array) -> Array:
    """The share of one kind of site that is `filled`, with the artefact of a steeper or flatter curve.

    Without it, a steep curve could only be put down to depletion, which would make Kd far too low.
    """
    if not m.allows("slope"):
        return filled
    # Most Hill coefficients that are met lie between a half and two.
    log_slope = m.artefact(
        "slope",
        Normal(0, 0.4),
        probability=0.05,
        label="A steeper or flatter curve",
        about="the sites are cooperative or unlike each other, so that Kd is only the curve's midpoint",
        size="logarithm of the Hill coefficient",
        control="Repeat the series with a third as much receptor. Unlike depletion, this stays the same.",
    )
    within = filled.clip(1e-15, 1 - 1e-15)
    return jax.nn.sigmoid(jnp.exp(log_slope) * jnp.log(within / (1 - within)))


def nonspecific(m: Recorder) -> Array:
    """The artefact of a signal in proportion to the ligand. Its size is a share of the specific signal."""
    # Under 5% at the top it hardly matters, and over 100% nobody would take the curve for saturation.
    return m.artefact(
        "nonspecific",
        LogNormal(0.2, 0.8),
        probability=0.08,
        label="Non-specific binding",
        about="a signal that never saturates grows with the ligand",
        size="its share of the specific signal, at the most ligand",
        control="Repeat the series with the site blocked by a competitor, or without the receptor.",
    )


def hook(m: Recorder) -> Array:
    """The artefact of a signal that falls again. At the most ligand it is divided by one plus the size."""
    # The same range as for non-specific binding, and for the same reasons.
    return m.artefact(
        "hook",
        LogNormal(0.25, 0.8),
        probability=0.08,
        label="A hook",
        about="the signal falls again at the top, as when the ligand aggregates, quenches or absorbs",
        size="signal that is lost at the most ligand, over what is left",
        control="Spin the most concentrated samples, and read their absorbance or total intensity.",
    )


def brightness(m: Recorder) -> Array:
    """The logarithm of the bound probe's brightness over the free one's, where nothing has measured that."""
    # Most probes change by under a fifth, but fluorescein is often quenched to a half.
    return m.artefact(
        "brightness",
        Normal(0, 0.45),
        probability=0.08,
        label="A change of brightness",
        about="the probe is brighter or dimmer when bound, so that the anisotropy is not the share bound",
        size="logarithm of the bound probe's brightness over the free one's",
        control="Give the total intensities with the anisotropies, or state the brightness.",
    )


def dissolved(m: Recorder, competitor: Array) -> Array:
    """The concentrations in solution, which level off at the solubility over about one twofold step."""
    if not m.allows("solubility"):
        return competitor
    # A series usually ends near 100 µM, and about one compound in eight dissolves to only 3 to 100 µM.
    excess = m.artefact(
        "solubility",
        LogUniform(1, 30),
        probability=0.12,
        label="A poorly soluble competitor",
        about="the highest concentrations do not dissolve, so the curve levels off with probe still bound",
        size="the most competitor over its solubility",
        control="Read the probe without the receptor, which is where the curve should end.",
    )
    return competitor / (1 + (excess * competitor / competitor.max()) ** 4) ** 0.25


def interference(m: Recorder) -> Array:
    """What the most competitor adds to the anisotropy by itself, as a share of the probe's whole change."""
    # Fluorescent compounds lower it, and aggregates raise it. Each is met in a few per cent of a library.
    return m.artefact(
        "interference",
        Normal(0, 0.25),
        probability=0.15,
        label="Interference by the competitor",
        about="the competitor fluoresces, scatters or binds the probe, in proportion to its concentration",
        size="its effect at the most competitor, as a share of the probe's whole change",
        control="Repeat the series without the receptor.",
    )
