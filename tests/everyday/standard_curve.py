"""Plates of standards and unknowns, as a long table in the order of pipetting.

Both assays have seven standards and a blank, in duplicate. The designs add 12 unknowns in duplicate, and 20
unknowns in duplicate at two dilutions, which fills 96 wells. An ELISA's standards are a serial dilution, and
one ELISA in five is competitive, so that its signal falls. A Bradford assay's standards are each made from
the stock, and its line bends a little. The truth is the concentration of each unknown before it was diluted.
"""

from dataclasses import dataclass

import numpy as np

from . import common, names
from .common import Plate, Sample, log_uniform, sign
from .dose_response import occupancy

REPLICATES = 2
DARKEST = 4.0  # the highest absorbance that a reader gives


@dataclass(kw_only=True)
class Assay:
    """Signals are absorbances. The unknowns' arrays have a row for each, and a column for each dilution."""

    heading: str
    stated: np.ndarray
    blank: float
    span: float
    midpoint: float
    hill: float
    noise: float
    proportional_noise: float
    dilutions: np.ndarray
    unknowns: np.ndarray
    asymmetry: float = 1.0
    drift: float = 0.0

    def __post_init__(self):
        self.actual = self.stated.copy()
        self.natures = ["in range"] * len(self.unknowns)
        self.recovery = np.ones(self.dilutions.shape)
        self.standard_gains = np.ones((len(self.stated), REPLICATES))
        self.unknown_gains = np.ones((*self.dilutions.shape, REPLICATES))


def draw_unknowns(rng, large, factors, low, high):
    """Unknowns whose first dilution lies between `low` and `high`. Any second is two to four times weaker."""
    first = rng.choice(factors, (20 if large else 12, 1)).astype(float)
    dilutions = first * [1, rng.integers(2, 5)] if large else first
    return {"dilutions": dilutions, "unknowns": first * log_uniform(rng, low, high, first.shape)}


def plan_elisa(rng, large):
    stated = common.dilutions(rng.choice([250, 500, 1000, 2000, 4000]), rng.choice([2, 2.5, 3]), 8, zero=True)
    if rng.random() < 0.2:
        blank = rng.uniform(1.2, 2.5)
        span = rng.uniform(0.05, 0.15) - blank
        midpoint = stated[4] * log_uniform(rng, 0.6, 1.7)
        hill = rng.uniform(0.8, 1.2)
    else:
        blank = log_uniform(rng, 0.04, 0.25)
        midpoint = stated[-1] * log_uniform(rng, 0.25, 2)
        hill = rng.uniform(0.9, 1.3)
        span = rng.uniform(1.8, 3) / occupancy(stated[-1], midpoint, hill)
    return Assay(
        heading=names.ELISA_CONCENTRATION,
        stated=stated,
        blank=blank,
        span=span,
        midpoint=midpoint,
        hill=hill,
        noise=log_uniform(rng, 0.003, 0.012),
        proportional_noise=log_uniform(rng, 0.015, 0.05),
        **draw_unknowns(rng, large, [1, 2, 5, 10, 100], stated[2], 0.8 * stated[-1]),
    )


def plan_bradford(rng, large):
    stated = np.array([0, 125, 250, 500, 750, 1000, 1500, 2000.0]) * rng.choice([0.01, 0.25, 0.5, 1])
    midpoint = stated[-1] * log_uniform(rng, 1.5, 15)
    return Assay(
        heading=names.BRADFORD_CONCENTRATION,
        stated=stated,
        blank=rng.uniform(0.25, 0.5),
        span=rng.uniform(0.5, 1.1) / occupancy(stated[-1], midpoint, 1),
        midpoint=midpoint,
        hill=1.0,
        noise=log_uniform(rng, 0.003, 0.012),
        proportional_noise=log_uniform(rng, 0.005, 0.02),
        **draw_unknowns(rng, large, [1, 5, 10, 20], stated[2], 0.9 * stated[-1]),
    )


def measure(assay, rng):
    samples = {}
    tubes = [(names.STANDARD, stated, 1) for stated in assay.stated]
    for index, nature in enumerate(assay.natures):
        name = f"sample {index + 1}"
        samples[name] = Sample(nature, float(assay.unknowns[index, 0]))
        tubes += [(name, "", dilution) for dilution in assay.dilutions[index]]
    wells = [tube for tube in tubes for _ in range(REPLICATES)]

    diluted = assay.recovery * assay.unknowns / assay.dilutions
    actual = np.repeat(np.append(assay.actual, diluted), REPLICATES)
    signals = assay.blank + assay.span * occupancy(actual, assay.midpoint, assay.hill, assay.asymmetry)
    signals *= np.append(assay.standard_gains, assay.unknown_gains)
    signals *= 1 + assay.drift * np.linspace(0, 1, len(signals))
    signals += rng.normal(0, np.hypot(assay.noise, assay.proportional_noise * signals))
    rows = [(*well, round(min(signal, DARKEST), 3)) for well, signal in zip(wells, signals, strict=True)]
    return Plate(common.lines([(names.SAMPLE, assay.heading, names.DILUTION, names.SIGNAL), *rows]), samples)


def no_signal(assay, rng):
    """No unknown holds any of the analyte."""
    assay.unknowns[:] = 0.0
    assay.natures = ["absent"] * len(assay.unknowns)


def compounding_dilution(assay, rng):
    """Each transfer is off by the same 1.5 to 4% and by a random 1 to 3%, which add up down the standards."""
    steps = rng.normal(sign(rng) * rng.uniform(0.015, 0.04), rng.uniform(0.01, 0.03), len(assay.stated) - 1)
    assay.actual[:-1] *= np.exp(np.cumsum(steps)[::-1])


def uneven_standards(assay, rng):
    """Each standard's tube is off by an SD of 3 to 8%, and both of its wells are filled from it."""
    assay.actual *= rng.lognormal(0, rng.uniform(0.03, 0.08), len(assay.actual))


def failed_standard(assay, rng):
    """One standard's tube is off by 30 to 100%."""
    assay.actual[rng.integers(1, len(assay.actual))] *= common.either_way(rng, 0.3, 1)


def failed_wells(assay, rng):
    """Bubbles or poor washing change one well of a standard and two of the unknowns by 20 to 60%."""
    assay.standard_gains.flat[rng.integers(assay.standard_gains.size)] = common.either_way(rng, 0.2, 0.6)
    for place in rng.choice(assay.unknown_gains.size, 2, replace=False):
        assay.unknown_gains.flat[place] = common.either_way(rng, 0.2, 0.6)


def growing_noise(assay, rng):
    """The noise is 6 to 12% of the signal."""
    assay.proportional_noise = rng.uniform(0.06, 0.12)


def asymmetric(assay, rng):
    """The curve has five parameters, with an exponent that is 1.5 to 3 times above or below 1."""
    assay.asymmetry = log_uniform(rng, 1.5, 3) ** sign(rng)


def sigmoid_foot(assay, rng):
    """The response starts slowly and flattens early, as when the reagent is old."""
    highest = assay.span * occupancy(assay.stated[-1], assay.midpoint, assay.hill)
    assay.hill = rng.uniform(1.15, 1.5)
    assay.midpoint = assay.stated[-1] * rng.uniform(0.4, 0.9)
    assay.span = highest / occupancy(assay.stated[-1], assay.midpoint, assay.hill)


def drift(assay, rng):
    """The last well's colour is 4 to 12% off the first's, mostly weaker, since it had less time."""
    assay.drift = sign(rng, positive=0.25) * rng.uniform(0.04, 0.12)


def sample_dilution_errors(assay, rng):
    """Each dilution of an unknown is off by an SD of 3 to 8%, and both of its wells are filled from it."""
    errors = rng.lognormal(0, rng.uniform(0.03, 0.08), assay.dilutions.shape)
    assay.recovery = np.where(assay.dilutions > 1, errors, 1.0)


def out_of_range(assay, rng):
    """A third of the unknowns are 1.3 to 10 times above the standards, and a third 2 to 30 times below."""
    for index, dilutions in enumerate(assay.dilutions):
        if index % 3 == 0:
            assay.natures[index] = "above"
            assay.unknowns[index] = dilutions[-1] * assay.stated[-1] * log_uniform(rng, 1.3, 10)
        elif index % 3 == 1:
            assay.natures[index] = "below"
            assay.unknowns[index] = dilutions[0] * assay.stated[1] / log_uniform(rng, 2, 30)


FAULTS = (failed_standard, failed_wells, growing_noise, drift, sample_dilution_errors, out_of_range)
ELISA = common.PlateFamily(
    "elisa", names.ELISA, plan_elisa, measure, no_signal, (compounding_dilution, asymmetric, *FAULTS)
)
BRADFORD = common.PlateFamily(
    "bradford", names.BRADFORD, plan_bradford, measure, no_signal, (uneven_standards, sigmoid_foot, *FAULTS)
)
