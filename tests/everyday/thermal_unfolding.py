"""Melts of a two-state protein. Temperatures are in °C and energies in kcal/mol.

The designs are one scan of circular dichroism from 20 to 95 °C by whole degrees, and three wells of
fluorescence from 25 to 95 °C by half degrees.
"""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.special import expit

from . import common
from .common import GAS_CONSTANT, ZERO_CELSIUS, log_uniform, sign


@dataclass
class Melt:
    """Baselines and errors are in heights of the transition, and the curves are columns."""

    tm: float
    dh: float
    dcp: float
    celsius: np.ndarray
    fluorescence: bool
    height: float
    folded: np.ndarray
    unfolded: np.ndarray
    noise: float
    blunders: np.ndarray
    active: bool = True
    lag: float = 0.0
    minor: float = 0.0
    minor_tm: float = 50.0
    minor_dh: float = 50.0
    trapping: float = 0.0  # per degree, at Tm
    fading: float = 0.0  # per degree
    proportional_noise: float = 0.0


def plan(rng, large):
    celsius = (np.linspace(25, 95, 141) if large else np.linspace(20, 95, 76))[:, None]
    tm = rng.uniform(42, 75)
    dh = log_uniform(rng, 55, 160)
    away = celsius - tm
    if large:
        # Fluorescence falls with temperature in either state.
        rises = rng.random() < 0.7
        start = log_uniform(rng, 0.2, 1.5) if rises else rng.uniform(1.5, 3)
        height = log_uniform(rng, 300, 1e5)
        folded = start * (1 - rng.uniform(0.001, 0.007) * away)
        unfolded = (start + (1 if rises else -1)) * (1 - rng.uniform(0.001, 0.007) * away)
    else:
        start = -rng.uniform(1.2, 1.8)
        height = log_uniform(rng, 5, 40)
        folded = start + rng.uniform(0, 0.005) * away
        unfolded = start + 1 + rng.uniform(-0.003, 0.001) * away
    return Melt(
        tm=tm,
        dh=dh,
        dcp=dh * rng.uniform(0.008, 0.018),
        celsius=celsius,
        fluorescence=large,
        height=height,
        folded=folded,
        unfolded=unfolded,
        noise=log_uniform(rng, 0.002, 0.015) if large else log_uniform(rng, 0.006, 0.03),
        blunders=np.zeros((len(celsius), 3 if large else 1)),
    )


def unfolded_share(celsius, tm, dh, dcp):
    kelvin = celsius + ZERO_CELSIUS
    midpoint = tm + ZERO_CELSIUS
    dg = dh * (1 - kelvin / midpoint) + dcp * (kelvin - midpoint - kelvin * np.log(kelvin / midpoint))
    return expit(-dg / (GAS_CONSTANT * kelvin))


def so_far(rate, celsius):
    return cumulative_trapezoid(rate, celsius, axis=0, initial=0)


def measure(melt, rng):
    celsius = melt.celsius - melt.lag
    share = melt.active * unfolded_share(celsius, melt.tm, melt.dh, melt.dcp)
    trapping = melt.trapping * np.exp((celsius - melt.tm) / 10)
    share = 1 - (1 - share) * np.exp(-so_far(trapping * share, celsius))
    share += melt.minor * (unfolded_share(celsius, melt.minor_tm, melt.minor_dh, 0) - share)
    visible = np.exp(-melt.fading * so_far(share, celsius))
    floor = 0.3 * melt.folded if melt.fluorescence else 0.0
    signal = (1 - share) * melt.folded + share * (floor + visible * (melt.unfolded - floor))

    curves = melt.blunders.shape[1]
    noise = np.hypot(melt.noise, melt.proportional_noise * signal / abs(signal).max())
    wander = np.cumsum(rng.normal(0, melt.noise / np.sqrt(len(celsius)), melt.blunders.shape), axis=0)
    signal = signal + rng.normal(0, noise, melt.blunders.shape) + wander + melt.blunders
    signal *= melt.height * rng.normal(1, 0.04, curves)
    table = common.csv({"temperature (degC)": melt.celsius[:, 0]} | common.side_by_side("signal", signal))
    return table, {}, {"Tm_celsius": melt.tm, "dH_unfolding": melt.dh}


def no_signal(melt, rng):
    """Nothing unfolds."""
    melt.active = False


def fading_after_peak(melt, rng):
    """Unfolded protein aggregates, and loses 1.5 to 6% of its signal for each degree."""
    melt.fading = log_uniform(rng, 0.015, 0.06)
    if melt.unfolded.mean() < melt.folded.mean():
        # A dye's signal rises on unfolding.
        melt.folded, melt.unfolded = melt.unfolded, melt.folded


def two_steps(melt, rng):
    """A second domain with 15 to 35% of the signal melts 4 to 10 degrees away. The truth is the main step."""
    melt.minor = rng.uniform(0.15, 0.35)
    melt.minor_tm = melt.tm + sign(rng) * rng.uniform(4, 10)
    melt.minor_dh = melt.dh * rng.uniform(0.6, 1.1)


def irreversible(melt, rng):
    """Unfolded protein is trapped at 0.1 to 0.6 per degree at Tm. The truth is the reversible step."""
    melt.trapping = log_uniform(rng, 0.1, 0.6)


def curved_baselines(melt, rng):
    """Each baseline bends away from its tangent by 5 to 20% of the transition within 30 degrees of Tm."""
    bend = ((melt.celsius - melt.tm) / 30) ** 2
    melt.folded += sign(rng) * rng.uniform(0.05, 0.2) * bend
    melt.unfolded += sign(rng) * rng.uniform(0.05, 0.2) * bend


def high_start(melt, rng):
    """Dye on aggregates, or settling, adds 15 to 60% of the transition, which decays over 6 to 15 degrees."""
    decay = np.exp(-(melt.celsius - melt.celsius[0]) / rng.uniform(6, 15))
    melt.blunders += rng.uniform(0.15, 0.6) * decay


def thermal_lag(melt, rng):
    """The sample is 0.3 to 1.2 degrees cooler than the holder's sensor says."""
    melt.lag = rng.uniform(0.3, 1.2)


def outliers(melt, rng):
    """One or two readings within 10 degrees of Tm are off by 15 to 40% of the transition."""
    near = np.flatnonzero(abs(melt.celsius - melt.tm) < 10)
    for row in rng.choice(near, rng.integers(1, 3), replace=False):
        melt.blunders[row, rng.integers(melt.blunders.shape[1])] = sign(rng) * rng.uniform(0.15, 0.4)


def bubble(melt, rng):
    """A bubble forms between 50 and 85 °C, and moves the rest of one curve by 4 to 12% of the transition."""
    later = melt.celsius[:, 0] > rng.uniform(50, 85)
    melt.blunders[later, rng.integers(melt.blunders.shape[1])] = sign(rng) * rng.uniform(0.04, 0.12)


def growing_noise(melt, rng):
    """The noise follows the signal, up to 2 to 5% of the transition, over a third of the usual floor."""
    melt.proportional_noise = rng.uniform(0.02, 0.05)
    melt.noise /= 3


FAMILY = common.Family(
    "thermal_unfolding",
    plan,
    measure,
    no_signal,
    (
        fading_after_peak,
        two_steps,
        irreversible,
        curved_baselines,
        high_start,
        thermal_lag,
        outliers,
        bubble,
        growing_noise,
    ),
)
