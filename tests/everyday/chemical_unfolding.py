"""Unfolding by a denaturant at 25 °C. Concentrations are in M and energies in kcal/mol.

The designs are 24 single tubes up to 9.2 M of urea, and 32 tubes in duplicate up to 6.2 M of guanidinium.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from . import common
from .common import log_uniform, sign

RT = common.GAS_CONSTANT * (common.ZERO_CELSIUS + 25)


@dataclass(kw_only=True)
class Tubes(common.Series):
    midpoint: float
    m_value: float
    low: float  # the lower baseline, in heights of the transition
    rises: bool
    height: float
    slopes: np.ndarray  # of both baselines, in heights over the whole range
    bends: tuple = (0.0, 0.0)
    active: bool = True
    first_part: float = 0.5  # the first step's share of the m-value
    intermediate_cost: float = np.inf  # its free energy at the midpoint
    intermediate_signal: float = 0.5
    incubation: float = np.inf  # in relaxation times at the midpoint


def plan(rng, large):
    stated = np.linspace(0, 6.2, 32) if large else np.linspace(0, 9.2, 24)
    midpoint = stated[-1] * rng.uniform(0.28, 0.65)
    m_value = log_uniform(rng, 1.6, 4) if large else log_uniform(rng, 0.9, 2.2)
    return Tubes(
        stated=stated,
        replicates=2 if large else 1,
        noise=log_uniform(rng, 0.006, 0.03),
        midpoint=midpoint,
        m_value=max(m_value, 3 / midpoint),
        low=log_uniform(rng, 0.3, 1.5),
        rises=rng.random() < 0.5,
        height=log_uniform(rng, 5, 1e5),
        slopes=rng.uniform(-0.25, 0.25, 2),
    )


def measure(tubes, rng):
    drive = tubes.m_value * (tubes.actual - tubes.midpoint) / RT
    logits = [np.zeros_like(drive), tubes.first_part * drive - tubes.intermediate_cost / RT, drive]
    _, intermediate, unfolded = softmax(logits, axis=0)
    share = tubes.active * (unfolded + tubes.intermediate_signal * intermediate)
    # The rate is slowest near the midpoint, at the bottom of the chevron.
    share *= -np.expm1(-tubes.incubation * (np.exp(0.3 * drive) + np.exp(-0.7 * drive)) / 2)

    away = (tubes.actual - tubes.midpoint) / tubes.top
    before = (not tubes.rises) + tubes.slopes[0] * away + tubes.bends[0] * (away / away.min()) ** 2
    after = tubes.rises + tubes.slopes[1] * away + tubes.bends[1] * (away / away.max()) ** 2
    level = tubes.low + (1 - share) * before + share * after
    signal = tubes.height * (level + tubes.errors(level / (tubes.low + 1), rng))
    table = common.csv({"denaturant (M)": tubes.stated} | common.side_by_side("signal", signal))
    return table, {}, {"dG_unfolding": tubes.m_value * tubes.midpoint, "m_value": tubes.m_value}


def no_signal(tubes, rng):
    """Nothing unfolds."""
    tubes.active = False


def intermediate(tubes, rng):
    """An intermediate holds 15 to 50% of the protein at the midpoint. The truth is the total ΔG and m."""
    share = rng.uniform(0.15, 0.5)
    tubes.intermediate_cost = -RT * np.log(2 * share / (1 - share))
    tubes.first_part = rng.uniform(0.35, 0.65)
    tubes.intermediate_signal = rng.uniform(0.25, 0.75)


def curved_baselines(tubes, rng):
    """Each baseline bends away from its tangent at the midpoint, by 6 to 20% of the transition at its end."""
    tubes.bends = tuple(sign(rng, 2) * rng.uniform(0.06, 0.2, 2))


def short_incubation(tubes, rng):
    """The tubes are read after 0.7 to 2 relaxation times at the midpoint, so unfolding lags there."""
    tubes.incubation = log_uniform(rng, 0.7, 2)


def shared_mixing_errors(tubes, rng):
    """Each tube's denaturant is off by an SD of 1.5 to 4%, and replicates are read from the same tube."""
    tubes.actual *= rng.normal(1, rng.uniform(0.015, 0.04), (len(tubes.stated), 1))


def stock_error(tubes, rng):
    """The denaturant's stock, made by weight with no refractometer, is off by 2 to 5%."""
    tubes.actual *= common.either_way(rng, 0.02, 0.05)


def growing_noise(tubes, rng):
    """Uneven protein gives noise that follows the signal, up to 3 to 7% of the transition."""
    tubes.proportional_noise = rng.uniform(0.03, 0.07)
    tubes.noise /= 3


def lamp_step(tubes, rng):
    """Partway through the series, the readings jump by 4 to 10% of the transition."""
    tubes.blunders[tubes.stated > tubes.top * rng.uniform(0.15, 0.85)] = sign(rng) * rng.uniform(0.04, 0.1)


FAMILY = common.Family(
    "chemical_unfolding",
    plan,
    measure,
    no_signal,
    (
        intermediate,
        curved_baselines,
        short_incubation,
        shared_mixing_errors,
        stock_error,
        common.outliers,
        growing_noise,
        lamp_step,
    ),
)
