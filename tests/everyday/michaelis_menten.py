"""Initial rates. Concentrations are in µM and rates in µM/s.

The designs are 10 single points and 8 points in triplicate, in twofold steps. Each has one more row, without
substrate.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import wrightomega

from . import common
from .common import log_uniform


@dataclass(kw_only=True)
class Rates(common.Series):
    km: float
    vmax: float
    active: bool = True
    background: float = 0.0  # as a share of Vmax
    uncatalysed: float = 0.0  # as a share of Vmax, at the top
    ksi: float = np.inf
    conversion: float = 0.0  # Vmax/Km times the time over which the rate is measured
    absorbance: float = 0.0  # at the top
    activity: np.ndarray | float = 1.0


def plan(rng, large):
    km = log_uniform(rng, 0.5, 5000)
    top = km * log_uniform(rng, 4, 25 if large else 60)
    return Rates(
        stated=common.dilutions(top, 2, 9 if large else 11, zero=True),
        replicates=3 if large else 1,
        noise=log_uniform(rng, 0.01, 0.04),
        km=km,
        vmax=km * log_uniform(rng, 2e-5, 2e-3),
    )


def measure(rates, rng):
    substrate = rates.actual
    share = substrate / (rates.km + substrate + substrate**2 / rates.ksi)
    if rates.conversion:
        start = substrate[1:] / rates.km
        left = wrightomega(np.log(start) + start - rates.conversion)
        share[1:] = (start - left) / rates.conversion
    share *= rates.active * rates.activity * 10 ** (-rates.absorbance / 2 * substrate / rates.top)
    share += rates.background + rates.uncatalysed * substrate / rates.top
    rate = rates.vmax * (share + rates.errors(share, rng))
    table = common.csv({"substrate (uM)": rates.stated} | common.side_by_side("rate", rate, "uM/s"))
    return table, {}, {"Km": rates.km, "Vmax": rates.vmax}


def no_signal(rates, rng):
    """The enzyme is dead."""
    rates.active = False


def background_rate(rates, rng):
    """Every well, the blanks too, has a further rate of 4 to 15% of Vmax."""
    rates.background = rng.uniform(0.04, 0.15)


def uncatalysed_rate(rates, rng):
    """The substrate reacts by itself, at 8 to 30% of Vmax at the top concentration."""
    rates.uncatalysed = rng.uniform(0.08, 0.3)


def substrate_inhibition(rates, rng):
    """A second substrate binds with a constant of 1.5 to 8 times the top concentration."""
    rates.ksi = rates.top * log_uniform(rng, 1.5, 8)


def substrate_used_up(rates, rng):
    """Rates are taken from an end point, by which the dilute wells have used 20 to 45% of their substrate."""
    rates.conversion = -np.log1p(-rng.uniform(0.2, 0.45))


def inner_filter(rates, rng):
    """The substrate absorbs the product's fluorescence, with an absorbance of 0.08 to 0.25 at the top."""
    rates.absorbance = rng.uniform(0.08, 0.25)


def ageing_enzyme(rates, rng):
    """The diluted enzyme loses 10 to 25% of its activity while the cuvettes are run one by one."""
    order = np.arange(rates.actual.size).reshape(rates.replicates, -1).T
    if rng.random() < 0.5:
        order = order[::-1]
    rates.activity = (1 - rng.uniform(0.1, 0.25)) ** (order / order.max())


FAMILY = common.Family(
    "michaelis_menten",
    plan,
    measure,
    no_signal,
    (
        background_rate,
        uncatalysed_rate,
        substrate_inhibition,
        *common.DILUTION_FAULTS,
        common.outliers,
        common.growing_noise,
        substrate_used_up,
        inner_filter,
        ageing_enzyme,
    ),
)
