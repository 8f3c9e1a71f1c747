"""Single dose-response curves, relative to their control. Doses are in µM.

The designs are 10 single points in threefold steps, and the vehicle and 8 doses in fourfold steps in
triplicate. A curve is a viability that falls from the control, an inhibition that rises from zero, or an
activation that rises from the control. Each is a fraction or a percentage. The truth is the dose that is
halfway between the plateaus.
"""

from dataclasses import dataclass

import numpy as np

from . import common, names
from .common import log_uniform, sign


@dataclass(kw_only=True)
class Curve(common.Series):
    """Effects are shares of the assay's window, which runs from `start` to `start + window` controls."""

    ic50: float
    hill: float
    efficacy: float
    start: float
    window: float
    scale: float
    control: float  # the control's mean, as measured, over its true level
    asymmetry: float = 1.0
    other_effects: np.ndarray | float = 0.0


def plan(rng, large):
    top = rng.choice([1, 10, 20, 30, 50, 100])
    stated = common.dilutions(top, 4, 9, zero=True) if large else common.dilutions(top, 3, 10)
    readout = rng.choice(["viability", "inhibition", "activation"], p=[0.6, 0.25, 0.15])
    start, window = {"viability": (1, -1), "inhibition": (0, 1), "activation": (1, rng.uniform(1, 5))}[
        readout
    ]
    noise = log_uniform(rng, 0.02, 0.07)
    return Curve(
        stated=stated,
        replicates=3 if large else 1,
        noise=noise,
        ic50=top / log_uniform(rng, 15, 1000),
        hill=log_uniform(rng, 0.7, 2.5),
        efficacy=rng.uniform(0.9, 1) if rng.random() < 0.7 else rng.uniform(0.5, 0.9),
        start=start,
        window=window,
        scale=rng.choice([1, 100]),
        control=rng.normal(1, noise / np.sqrt(8)),
    )


def occupancy(dose, ic50, hill, asymmetry=1.0):
    """The share of the greatest effect, which is a half at `ic50` whatever the asymmetry."""
    return 1 - (1 + (2 ** (1 / asymmetry) - 1) * (dose / ic50) ** hill) ** -asymmetry


def measure(curve, rng):
    effect = curve.efficacy * occupancy(curve.actual, curve.ic50, curve.hill, curve.asymmetry)
    effect = effect + curve.other_effects
    # An inhibition is what is missing from a signal that falls.
    falls = curve.start == 0 or curve.window < 0
    effect = effect + curve.errors(1 - effect if falls else effect, rng)
    if curve.start == 0:
        response = 1 - (1 - effect) / curve.control
    else:
        response = (curve.start + curve.window * effect) / curve.control
    table = common.csv({names.DOSE: curve.stated[:, None], names.RESPONSE: curve.scale * response})
    return table, dict(names.DOSE_SETTINGS), {names.IC50: curve.ic50}


def no_signal(curve, rng):
    """The compound is inactive."""
    curve.efficacy = 0.0


def incomplete(curve, rng):
    """The top dose is only 0.5 to 3 times the IC50."""
    curve.ic50 = curve.top / log_uniform(rng, 0.5, 3)


def too_potent(curve, rng):
    """The lowest dose is already 0.3 to 2 times the IC50."""
    curve.ic50 = curve.stated[curve.stated > 0][0] / log_uniform(rng, 0.3, 2)


def steep(curve, rng):
    """The slope is 3 to 8, as for an aggregator or a poison, so that at most one dose lies on it."""
    curve.hill = log_uniform(rng, 3, 8)


def asymmetric(curve, rng):
    """The curve has five parameters, with an exponent that is 1.5 to 3 times above or below 1."""
    curve.asymmetry = log_uniform(rng, 1.5, 3) ** sign(rng)


def precipitation(curve, rng):
    """The compound comes out of solution at the top dose or two, and loses 15 to 40% of its effect there."""
    highest = curve.stated >= curve.stated[-rng.integers(1, 3)]
    effect = curve.efficacy * occupancy(curve.actual, curve.ic50, curve.hill)
    curve.other_effects = -rng.uniform(0.15, 0.4) * highest[:, None] * effect


def toxic_at_the_top(curve, rng):
    """The effect levels off at 50 to 75%, and cells die near the top dose. The truth is the first step."""
    curve.efficacy = rng.uniform(0.5, 0.75)
    curve.ic50 = curve.top / log_uniform(rng, 60, 1000)
    dead = occupancy(curve.actual, curve.top * log_uniform(rng, 0.5, 1.2), rng.uniform(2, 4))
    activation = curve.start == 1 and curve.window > 0
    curve.other_effects = dead * (-curve.efficacy if activation else 1 - curve.efficacy)


def hormesis(curve, rng):
    """Doses below the IC50 have the opposite effect, of 10 to 25% of the window."""
    stimulated = occupancy(curve.actual, curve.ic50 / log_uniform(rng, 5, 30), 1.5)
    spared = 1 - occupancy(curve.actual, curve.ic50, curve.hill)
    curve.other_effects = -rng.uniform(0.1, 0.25) * stimulated * spared


def wrong_control(curve, rng):
    """The control's wells, by which everything is divided, are off by 10 to 25%."""
    curve.control = common.either_way(rng, 0.1, 0.25)


def carry_over(curve, rng):
    """One tip makes the whole series, and each transfer carries 3 to 10% more than it should."""
    transfers = np.arange(len(curve.stated))[::-1, None]
    curve.actual *= (1 + rng.uniform(0.03, 0.1)) ** transfers


def drift_along_the_row(curve, rng):
    """The readings tilt by 6 to 15% of the window from the first dose to the last."""
    along = np.linspace(0, 1, len(curve.stated))[:, None]
    curve.blunders += sign(rng) * rng.uniform(0.06, 0.15) * along


def missed_dose(curve, rng):
    """One well above the IC50 gets no compound, and reads as the control does."""
    row = rng.choice(np.flatnonzero(curve.stated > curve.ic50))
    curve.actual[row, rng.integers(curve.replicates)] = 0.0


FAMILY = common.Family(
    names.DOSE_MODEL,
    plan,
    measure,
    no_signal,
    (
        incomplete,
        too_potent,
        steep,
        asymmetric,
        precipitation,
        toxic_at_the_top,
        hormesis,
        wrong_control,
        carry_over,
        *common.DILUTION_FAULTS,
        drift_along_the_row,
        missed_dose,
        common.outliers,
        common.growing_noise,
    ),
)
