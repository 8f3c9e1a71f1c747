"""What goes wrong in any series of dilutions, whatever is measured in it."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from mechfit.language.continuous import Beta, LogNormal, Normal
from mechfit.language.dilutions import Diluted
from mechfit.language.distribution import Distribution, Number
from mechfit.language.recorder import Recorder

# A tube's error is largest where the curve is steep. Its other ingredients err too, so a plateau has this
# share of the largest.
_ON_A_PLATEAU = 0.4
_BIAS = 0.5  # of a pipette, which every step shares, over the random error of one step
# A failed well misses by about this share of the whole signal, and by at least so many times the noise.
_WILD_SHARE = 0.25
_WILD_NOISES = 6


class _Layout(NamedTuple):
    order: Array  # of the readings, from the most concentrated
    step: Array  # for each in that order, the twofold dilutions since the one before


def series_noise(
    m: Recorder,
    mean: Array,
    sd: Number,
    concentration: Number,
    *,
    curve: Number = None,
    use: Number = None,
    grows: bool = True,
) -> Distribution:
    """Normal noise about `mean`, with the artefacts of pipetting and reading a series of dilutions.

    Readings at one `concentration` may come from one tube. `curve` tells apart those that differ in anything
    else, such as an inhibitor. `use` is as for `m.observe`. Say `grows=False` if `sd` grows with the signal.
    """
    if grows:
        sd = sd * _growth(m, mean)
    allowed = [m.allows(name) for name in ("pipetting", "dilutions", "outliers")]
    if not any(allowed):
        return Normal(mean, sd)

    # Pipetting a few microlitres errs by 2 to 10%, which is often more than the reader's own noise.
    pipetting = m.artefact(
        "pipetting",
        LogNormal(1.8, 0.7),
        probability=0.15,
        label="Errors that replicates share",
        about="the readings at one concentration come from one tube, and share its error",
        size="a tube's error over the noise of one reading",
        control="Make each replicate from a dilution series of its own.",
    )
    # Poor mixing, or liquid on the outside of a tip, costs a few per cent at each transfer.
    dilutions = m.artefact(
        "dilutions",
        LogNormal(0.03, 0.6),
        label="Errors that compound",
        about="each dilution passes its error on to all that are made from it",
        size="relative error of one twofold dilution",
        control="Make every concentration from the stock, or dilute a dye in the same way and read it.",
    )
    # A bubble or a missed addition spoils a well or two in one plate of several.
    wild = m.artefact(
        "outliers",
        Beta(2, 28),
        probability=0.15,
        label="Failed readings",
        about="a few readings are simply wrong, as with a bubble or a missed addition",
        size="share of the readings that fail",
        control="Repeat the readings that lie far from the curve.",
    )
    height = jnp.ptp(mean)
    slope = _slopes(mean, jnp.asarray(concentration), curve)
    of_tube = jnp.sqrt(slope**2 / (jnp.max(slope**2) + 1e-200) + _ON_A_PLATEAU**2) * (concentration > 0)
    return Diluted(
        mean,
        sd,
        *_laid_out(jnp.asarray(concentration)),
        of_tube=pipetting * jnp.mean(sd) * of_tube / jnp.sqrt(jnp.mean(of_tube**2)),
        of_step=dilutions * slope,
        bias=_BIAS,
        wild=wild,
        reach=jnp.hypot(_WILD_SHARE * height, _WILD_NOISES * jnp.mean(sd)),
        use=use,
    )


def _growth(m: Recorder, mean: Array) -> Number:
    """Each reading's noise, over that half way up the curve."""
    if not m.allows("growing_noise"):
        return 1.0
    # Lamps and pipettes err in proportion, so the top of a curve is often a few times noisier than its foot.
    growth = m.artefact(
        "growing_noise",
        LogNormal(4, 0.7),
        probability=0.2,
        label="Noise that grows",
        about="larger signals are noisier",
        size="about how many times noisier the largest signal is than the least",
        control="Read several replicates at both ends of the curve.",
    )
    sizes = jnp.abs(mean)
    along = (sizes - sizes.min()) / (jnp.ptp(sizes) + 1e-300)
    return jnp.sqrt((1 + (growth * along) ** 2) / (1 + (growth / 2) ** 2))


def _logs(concentration: Array) -> Array:
    """A blank is put one twofold dilution below the rest."""
    least = jnp.min(jnp.where(concentration > 0, concentration, jnp.inf))
    return jnp.log(jnp.maximum(concentration, least / 2))


def _laid_out(concentration: Array) -> _Layout:
    order = jnp.argsort(-concentration)
    logs = _logs(concentration)[order]
    return _Layout(order, -jnp.diff(logs, prepend=logs[0]) / np.log(2))


def _slopes(mean: Array, concentration: Array, curve: Number) -> Array:
    """Of the prediction along the logarithm of the concentration, from each reading's two neighbours."""
    curve = jnp.zeros(len(mean)) if curve is None else jnp.asarray(curve)
    order = jnp.lexsort((concentration, curve))
    levels = concentration[order]
    curves = curve[order]
    at = jnp.arange(len(order))
    differs = (jnp.diff(levels) != 0) | (jnp.diff(curves) != 0)
    first = lax.cummax(jnp.where(jnp.append(True, differs), at, 0))
    last = lax.cummin(jnp.where(jnp.append(differs, True), at, at[-1]), reverse=True)

    def neighbour(places: Array) -> Array:
        """Each reading's own place stands in for one that is a blank, or of another curve."""
        places = places.clip(0, at[-1])
        is_usable = (curves[places] == curves) & (levels[places] > 0) & (levels > 0)
        return order[jnp.where(is_usable, places, at)][jnp.argsort(order)]

    lower = neighbour(first - 1)
    higher = neighbour(last + 1)
    logs = _logs(concentration)
    apart = logs[higher] - logs[lower]
    return (mean[higher] - mean[lower]) / jnp.where(apart > 0, apart, jnp.inf)
