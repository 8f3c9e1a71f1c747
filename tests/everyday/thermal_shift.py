"""Single wells of a melt with a dye, on a qPCR machine. Temperatures are in °C and energies in kcal/mol.

The designs run from 25 to 95 °C, by whole degrees and by quarters. Even a sound well fades after its peak,
since heat quenches the dye and the unfolded protein aggregates. The truth is where half of the protein has
unfolded, which is neither the steepest point nor halfway up to the peak.
"""

from dataclasses import dataclass

import numpy as np

from . import common, names
from .common import log_uniform, sign
from .thermal_unfolding import so_far, unfolded_share


@dataclass
class Well:
    """Signals are in units of what the unfolded protein would give at Tm, if none of it were lost."""

    celsius: np.ndarray
    tm: float
    dh: float
    brightness: float
    background: float  # of the plate and the free dye
    folded: float  # of dye on the folded protein, at the start
    quenching: float  # per degree
    aggregation: float  # per degree, at Tm
    residue: float  # the share of its signal that aggregated protein keeps
    noise: float
    proportional_noise: float
    protein: float = 1.0
    minor: float = 0.0
    minor_tm: float = 50.0
    minor_dh: float = 80.0
    ceiling: float = np.inf  # of the detector, as a share of the way from the lowest reading to the highest
    gains: np.ndarray | float = 1.0
    blunders: np.ndarray | float = 0.0


def plan(rng, large):
    return Well(
        celsius=np.linspace(25, 95, 281 if large else 71),
        tm=rng.uniform(42, 75),
        dh=log_uniform(rng, 70, 200),
        brightness=log_uniform(rng, 5, 5e5),
        background=log_uniform(rng, 0.03, 0.5),
        folded=log_uniform(rng, 0.01, 0.15),
        quenching=rng.uniform(0.005, 0.02),
        aggregation=log_uniform(rng, 0.005, 0.04),
        residue=rng.uniform(0.05, 0.4),
        noise=log_uniform(rng, 0.001, 0.008),
        proportional_noise=log_uniform(rng, 0.001, 0.006),
    )


def bound_dye(well, tm, dh):
    share = unfolded_share(well.celsius, tm, dh, 0)
    rate = well.aggregation * np.exp((well.celsius - tm) / 25)
    soluble = np.exp(-so_far(rate * share, well.celsius))
    return share * (well.residue + (1 - well.residue) * soluble)


def fluorescence(well, rng):
    warmed = well.celsius - well.celsius[0]
    unfolded = (1 - well.minor) * bound_dye(well, well.tm, well.dh)
    unfolded += well.minor * bound_dye(well, well.minor_tm, well.minor_dh)
    unfolded *= np.exp(-well.quenching * (well.celsius - well.tm))
    folded = (1 - unfolded_share(well.celsius, well.tm, well.dh, 0)) * np.exp(-well.quenching * warmed)
    signal = well.background * (1 - 0.2 * well.quenching * warmed)
    signal += well.protein * (well.folded * folded + unfolded)
    signal = well.gains * signal + well.blunders
    signal += rng.normal(0, np.hypot(well.noise, well.proportional_noise * signal))
    signal += np.cumsum(rng.normal(0, well.noise / np.sqrt(len(signal)), len(signal)))
    return well.brightness * np.minimum(signal, signal.min() + well.ceiling * np.ptp(signal))


def measure(well, rng):
    table = common.csv({names.TEMPERATURE: well.celsius, names.FLUORESCENCE: fluorescence(well, rng)})
    return table, dict(names.DYE_SETTINGS), {names.TM: well.tm}


def decay(well, degrees):
    return np.exp(-(well.celsius - well.celsius[0]) / degrees)


def no_signal(well, rng):
    """The well has no protein, or as often protein that is already unfolded, whose signal only falls."""
    well.protein = 0.0
    if rng.random() < 0.5:
        well.blunders = rng.uniform(0.5, 1.5) * decay(well, rng.uniform(15, 45))


def high_start(well, rng):
    """Dye on aggregates or on a greasy patch adds 0.3 to 1.5 transitions, and decays over 8 to 25 degrees."""
    well.blunders = log_uniform(rng, 0.3, 1.5) * decay(well, rng.uniform(8, 25))


def fast_aggregation(well, rng):
    """Unfolded protein loses its dye at 6 to 20% a degree, so the peak is sharp and comes early."""
    well.aggregation = log_uniform(rng, 0.06, 0.2)


def second_transition(well, rng):
    """A domain with 15 to 35% of the signal melts 6 to 18 degrees away. The truth is the larger step."""
    well.minor = rng.uniform(0.15, 0.35)
    well.minor_tm = np.clip(well.tm + sign(rng) * rng.uniform(6, 18), 34, 86)
    well.minor_dh = well.dh * rng.uniform(0.6, 1.2)


def spikes(well, rng):
    """One to three readings within 12 degrees of Tm are off by 10 to 40% of the transition."""
    count = rng.integers(1, 4)
    places = rng.choice(np.flatnonzero(abs(well.celsius - well.tm) < 12), count, replace=False)
    well.blunders = np.zeros_like(well.celsius)
    well.blunders[places] = sign(rng, count, positive=0.7) * rng.uniform(0.1, 0.4, count)


def bubble(well, rng):
    """A bubble bursts or the seal lifts between 45 and 85 °C, and the signal steps by 4 to 12%."""
    well.gains = np.where(well.celsius > rng.uniform(45, 85), common.either_way(rng, 0.04, 0.12), 1.0)


def drift(well, rng):
    """Evaporation or misting changes the gain by 10 to 30%, and ever faster as the well warms."""
    well.gains = 1 + sign(rng) * rng.uniform(0.1, 0.3) * np.linspace(0, 1, len(well.celsius)) ** 2


def weak(well, rng):
    """There is so little protein that the transition is only 8 to 25 times the noise."""
    well.protein = np.hypot(well.noise, well.proportional_noise * well.background) * rng.uniform(8, 25)


def saturated_detector(well, rng):
    """The top 5 to 25% of the peak is cut off."""
    well.ceiling = rng.uniform(0.75, 0.95)


def near_the_end(well, rng):
    """Tm is only 4 to 8 degrees from the start or the end of the ramp."""
    margin = rng.uniform(4, 8)
    well.tm = rng.choice([well.celsius[0] + margin, well.celsius[-1] - margin])


FAMILY = common.Family(
    names.MELT_MODEL,
    plan,
    measure,
    no_signal,
    (
        high_start,
        fast_aggregation,
        second_transition,
        spikes,
        bubble,
        drift,
        weak,
        saturated_detector,
        near_the_end,
    ),
)
