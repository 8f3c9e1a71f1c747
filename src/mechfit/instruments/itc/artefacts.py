"""What goes wrong in a titration and still leaves a good-looking curve."""

from __future__ import annotations

from typing import TYPE_CHECKING

import jax.numpy as jnp
from jax import Array

from mechfit.language.continuous import LogNormal, Normal, StudentT
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder

if TYPE_CHECKING:
    from mechfit.instruments.itc.titration import Titration

STOICHIOMETRY = "stoichiometry"
_BLANK = "Titrate the same syringe into the very buffer of the cell, and fit that as the blank."
_FADES_OVER = 0.3  # of the run; a slower decay is a drift, and a faster one is a bad shot or two
_USUAL_C = 100  # the middle of the range that titrations are designed for
_INSTANT = 1e-3  # of a window; a peak so quick loses nothing
_NO_HEAT = 1e-12  # ucal, which keeps a division finite


def _applies(m: Recorder, run: Titration, name: str) -> bool:
    """Without a sign of binding there is no constant to protect, and artefacts would only fit the noise."""
    return m.allows(name) and not run.is_featureless


def stoichiometry(m: Recorder, run: Titration) -> Number:
    """The factor by which the sites that bind differ from those stated."""
    if not _applies(m, run, STOICHIOMETRY):
        return 1.0
    # About one preparation in five is far off, more often low, and from a fifth to four times what is stated.
    size = m.artefact(
        STOICHIOMETRY,
        Normal(-0.2, 0.8),
        probability=0.2,
        label="A wrong N",
        about="part of the macromolecule is inactive, or it has another number of sites than was stated",
        size="natural logarithm of the sites that bind over those stated",
        control="Titrate the same preparation with a well-known tight ligand.",
    )
    return jnp.exp(size)


def drift(m: Recorder, run: Titration, along: Array) -> Number:
    """In kcal/mol of titrant, at shots that lie `along` the run from 0 to 1."""
    if not _applies(m, run, "drift"):
        return 0.0
    # A blank that slopes usually does so by under 1 kcal/mol, and by far more if the buffers do not match.
    size = m.artefact(
        "drift",
        StudentT(2, 0, 1),
        probability=0.2,
        unit="kcal/mol",
        label="A drifting heat of dilution",
        about="the heat of dilution changes steadily as titrant gathers in the cell",
        size="its change from the start to the end, for each mole injected",
        control=_BLANK,
    )
    return size * (along - 0.5)


def fading_heat(m: Recorder, run: Titration, along: Array) -> Number:
    """Like `drift`."""
    if not _applies(m, run, "fading_heat"):
        return 0.0
    # This is rarer: it takes a titrant that associates, or a mismatch that the first shots use up.
    # The tails are light, since one as large as a heat of binding would stand in for the isotherm itself.
    size = m.artefact(
        "fading_heat",
        Normal(0, 1),
        probability=0.05,
        unit="kcal/mol",
        label="A fading heat of dilution",
        about="the first shots have a heat that dies away, as when the titrant's aggregates fall apart",
        size="that heat at the start, for each mole injected",
        control=_BLANK,
    )
    return size * jnp.exp(-along / _FADES_OVER)


def share_integrated(m: Recorder, run: Titration, Kd: Array, first: Array, second: Array) -> Number:
    """Of each shot's heat of binding, given both partners' totals after it.

    One step relaxes at a rate in proportion to Kd and both free concentrations together, which is least at
    the equivalence point. The shape is that of a usual c-value. With the run's own, that of a shallow curve
    would be so broad as to pass for a change of Kd, and widen its interval severalfold.
    """
    if not _applies(m, run, "lost_tails") or run.is_integrated_here:
        return 1.0
    # Vendors' software gives every peak one window. The slowest peak then loses 3 to 30% of its heat; a
    # smaller loss does no harm, and a larger one is hard to overlook.
    slowness = m.artefact(
        "lost_tails",
        LogNormal(0.5, 0.3),
        probability=0.1,
        label="Peaks that lost their tails",
        about="the peaks near the equivalence point are the slowest, and were cut off before they had ended",
        size="relaxation time of the slowest peak, over the time for which it was integrated",
        control="Fit the raw thermogram, or leave longer between the shots.",
    )
    rates = jnp.sqrt(1 + _USUAL_C * ((first - second) / (first + second)) ** 2)  # over the least
    # Where Kd exceeds the concentrations it sets one pace for all the shots, and none stands out. A dip there
    # would let very weak binding with a huge ΔH pass for a wrong N.
    slowness *= (first + second) / (first + second + 2 * Kd)
    return -jnp.expm1(-rates / jnp.maximum(slowness, _INSTANT))


def growing_noise(m: Recorder, run: Titration, heat: Array) -> Number:
    """Each shot's noise, over that of a shot with half the largest heat."""
    if not _applies(m, run, "growing_noise"):
        return 1.0
    # A syringe delivers a shot to about 1%, which for large heats is often a few times the baseline's noise.
    # As a share of the heat it could take the place of that noise, and make the posterior a funnel.
    growth = m.artefact(
        "growing_noise",
        LogNormal(3, 0.7),
        probability=0.3,
        label="Noise that grows with the heat",
        about="large heats scatter more than small ones, as when the shots' volumes vary",
        size="about how many times noisier the largest heat is than a shot with none",
        control="Repeat the titration with a clean syringe, and compare the largest heats.",
    )
    shares = heat / (jnp.max(jnp.abs(heat) * run.used) + _NO_HEAT)
    return jnp.sqrt((1 + (growth * shares) ** 2) / (1 + (growth / 2) ** 2))
