"""What goes wrong when a protein is unfolded, and how each fault changes the curve.

Every function gives the model as written where its artefact is absent. Shares have a row for each curve, and
a shape is one more of those whose multiples are fitted to each curve, in units of the signal's range.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.language.continuous import LogNormal, Normal
from mechfit.language.recorder import Recorder

_TRACE = 1e-14  # of a state; a smaller share is lost in rounding, and would have no logarithm
_LATE = 8  # this power of the unfolded share reaches a half when over nine tenths have unfolded
_TANFORD = 0.7  # the usual share of m that belongs to folding, the rest belonging to unfolding


def _log_ratio(unfolded: Array) -> Array:
    """Of the unfolded protein to the folded."""
    share = unfolded.clip(_TRACE, 1 - _TRACE)
    return jnp.log(share / (1 - share))


# Of a melt


def _degrees_unfolded(T: Array, unfolded: Array) -> Array:
    """For how many degrees of the ramp the average molecule has been unfolded."""
    count = T.shape[1]
    # It is the running sum less half of its last term. A product compiles much faster than such a sum.
    earlier = np.tri(count).T - np.eye(count) / 2
    return (unfolded * jnp.diff(T, prepend=T[:, :1])) @ earlier


def after_irreversible_loss(m: Recorder, T: Array, unfolded: Array) -> Array:
    """The share that is not folded, if the unfolded protein is lost for good (Lumry and Eyring, 1954)."""
    # At 1 K/min, the unfolded protein lasts from a minute to a quarter of an hour.
    rate = m.artefact(
        "irreversible",
        LogNormal(0.25, 0.7),
        probability=0.1,
        unit="1/K",
        label="Irreversible unfolding",
        about="the unfolded protein is lost for good, which pulls the transition lower and makes it steeper",
        size="rate at which the unfolded protein is lost, for each degree of the ramp",
        control="Heat at a third of the rate, or cool the sample and melt it again.",
    )
    return unfolded - (1 - unfolded) * jnp.expm1(-rate * _degrees_unfolded(T, unfolded))


def fading(m: Recorder, T: Array, unfolded: Array) -> list[Array]:
    if not m.allows("fading"):
        return []
    # A dye's signal halves within 3 to 40 degrees of its peak. About every fifth melt is read with one.
    rate = m.artefact(
        "fading",
        LogNormal(0.06, 0.7),
        probability=0.2,
        unit="1/K",
        label="A fading signal",
        about="the unfolded protein's signal dies away after the transition, as a dye's does",
        size="rate at which that signal is lost, for each degree",
        control="Melt the protein without a dye, or at a lower concentration.",
    )
    # The loss may begin with the unfolding, or only near its end, or anywhere between.
    onsets = jnp.stack([unfolded, unfolded**_LATE])
    return list(unfolded * jnp.expm1(-rate * _degrees_unfolded(T, onsets)))


def high_start(m: Recorder, T: Array, unfolded: Array) -> list[Array]:
    if not m.allows("high_start"):
        return []
    # Dye on aggregates or on exposed patches is quenched over some 5 to 40 degrees.
    rate = m.artefact(
        "high_start",
        LogNormal(0.07, 0.5),
        probability=0.1,
        unit="1/K",
        label="A high start",
        about="the first readings hold a signal that dies away before the transition",
        size="rate at which that signal is lost, for each degree",
        control="Spin or filter the sample, and read the dye in buffer alone.",
    )
    return [(1 - unfolded) * jnp.expm1(-rate * (T - T.min()))]


def second_transition(m: Recorder, T: Array, unfolded: Callable[[Array], Array]) -> list[Array]:
    """A part of the change takes place at another temperature, and is as steep as the rest."""
    if not m.allows("second_step"):
        return []
    # The domains of one protein mostly melt within 20 degrees of each other.
    apart = m.artefact(
        "second_step",
        Normal(0, 10),
        probability=0.1,
        unit="K",
        label="A second transition",
        about="another domain or an intermediate melts nearby, so that Tm and ΔH are those of the main step",
        size="how far it lies above the main one",
        control="Melt the protein with another probe, or in a scanning calorimeter.",
    )
    other, main = jax.vmap(unfolded)(jnp.stack([T - apart, T]))
    return [0.3 * (other - main)]


# Of a series in a denaturant


def stock_factor(m: Recorder) -> Array:
    # Both denaturants take up water, so a stock that was only weighed is off by a few per cent.
    error = m.artefact(
        "stock",
        Normal(0, 0.03),
        probability=0.2,
        label="An error in the denaturant's stock",
        about="every concentration is off by one factor, which moves m and the midpoint but not ΔG",
        size="logarithm of the true concentration over the stated one",
        control="Measure the stock's refractive index.",
    )
    return jnp.exp(error)


def after_short_incubation(m: Recorder, unfolded: Array) -> Array:
    """The share that has unfolded in the time allowed. The approach is slowest near the midpoint."""
    if not m.allows("incubation"):
        return unfolded
    # With a ratio under a fifth nothing would show, and with over three the curve would visibly creep.
    slowness = m.artefact(
        "incubation",
        LogNormal(0.7, 0.6),
        probability=0.05,
        label="Too short an incubation",
        about="the samples near the midpoint were read before they had finished unfolding",
        size="relaxation time at the midpoint, over the time that was allowed",
        control="Read the samples again a day later, or refold the protein from a high concentration.",
    )
    log_K = _log_ratio(unfolded)
    rate = (jnp.exp((1 - _TANFORD) * log_K) + jnp.exp(-_TANFORD * log_K)) / 2
    return unfolded * -jnp.expm1(-rate / jnp.maximum(slowness, _TRACE))


def with_intermediate(m: Recorder, unfolded: Array) -> tuple[Array, Array, list[Array]]:
    """The shares of an intermediate and of the unfolded protein, and the shapes that the first brings.

    The ratio of the unfolded protein to the folded stays as it was, so ΔG and m are those of the whole way.
    The intermediate lies about half way in m and in its signal, and the shapes allow for how far it does not.
    """
    if not m.allows("intermediate"):
        return jnp.zeros(()), unfolded, []
    # At its peak it holds from a half to nine tenths of the protein, as when the steps' midpoints lie one to
    # two molar apart. A scarcer one gives the very curve of one step, so allowing for it would only double
    # the interval of every clean curve.
    ratio = m.artefact(
        "intermediate",
        LogNormal(6, 0.6),
        probability=0.15,
        label="An intermediate",
        about="the protein unfolds in two steps that overlap, and ΔG and m are those of both together",
        size="amount of the intermediate over that of the folded protein, at the midpoint",
        control="Follow the unfolding with a second probe, such as CD beside fluorescence.",
    )
    log_K = _log_ratio(unfolded)
    excess = ratio / (2 * jnp.cosh(log_K / 2))
    between = excess / (1 + excess)
    unfolded = unfolded * (1 - between)
    folded = 1 - between - unfolded
    # The curve's derivatives by its signal and by the first step's share of m, each times the doubt in that.
    return between, unfolded, [0.25 * between, 0.15 * between * (folded - unfolded) * log_K / 2]


def curved_baselines(m: Recorder, along: Array, folded: Array, unfolded: Array) -> list[Array]:
    """`along` runs from 0 to 1 with the denaturant."""
    if not m.allows("curved_baselines"):
        return []
    # Tryptophan's fluorescence is not linear in the denaturant; it bends by up to about its own change.
    bend = m.artefact(
        "curved_baselines",
        LogNormal(0.3, 0.7),
        probability=0.15,
        label="Curved baselines",
        about="the signals of the folded and the unfolded protein do not follow straight lines",
        size="bend over the whole series, as a share of the signal's range",
        control="Read a model compound, such as N-acetyl-tryptophanamide, in the same series.",
    )
    return [bend * along**2 * folded, bend * (1 - along) ** 2 * unfolded]


def mixing_scatter(m: Recorder, shares: list[Array]) -> Array:
    """As a share of the signal's range. A share's slope is in proportion to itself times the rest."""
    # An error of 0.02 to 0.1 M moves a usual curve by this much at its midpoint.
    size = m.artefact(
        "mixing",
        LogNormal(0.025, 0.7),
        probability=0.2,
        label="Errors in mixing",
        about="each tube's denaturant is a little off, which scatters the points within the transition",
        size="scatter at the midpoint, as a share of the signal's range",
        control="Measure each tube's refractive index, or make the series twice.",
    )
    return 2 * size * sum(each * (1 - each) for each in shares)


def noise_factor(m: Recorder, unfolded: Array) -> Array:
    # Noise in proportion to a signal that changes by up to about five times, in either direction.
    log_ratio = m.artefact(
        "uneven_noise",
        Normal(0, 1),
        probability=0.2,
        label="Noise that changes with the signal",
        about="one end of the curve is noisier than the other",
        size="logarithm of the unfolded protein's noise over the folded protein's",
        control="Read a tube from each end several times.",
    )
    return jnp.exp(log_ratio * (unfolded - 0.5))


def drift(m: Recorder) -> Array:
    # A lamp or a cuvette changes the signal by a per cent or a few while a series is read.
    return m.artefact(
        "drift",
        LogNormal(0.04, 0.7),
        probability=0.1,
        label="A drift or a step in the signal",
        about="the signal strays from one tube to the next, as it does if the lamp changes",
        size="how far it strays over the series, as a share of its range",
        control="Read the tubes in a random order, and the first one again at the end.",
    )
