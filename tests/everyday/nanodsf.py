"""Capillaries of nanoDSF: the ratio of a protein's own fluorescence at 350 and 330 nm, against °C.

The designs run from 20 to 95 °C, by halves and by tenths of a degree. A ratio weights each state by its
brightness, which it cannot reveal. So the truth is the midpoint of the ratio, as the field reports it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from . import common, names
from .common import log_uniform, sign
from .thermal_shift import second_transition, spikes
from .thermal_unfolding import unfolded_share


@dataclass
class Capillary:
    """The baselines are ratios. The noise and the blunders are in heights of the transition."""

    celsius: np.ndarray
    tm: float
    dh: float
    height: float
    folded: np.ndarray
    unfolded: np.ndarray
    noise: np.ndarray | float
    minor: float = 0.0
    minor_tm: float = 50.0
    minor_dh: float = 80.0
    blunders: np.ndarray | float = 0.0


def plan(rng, large):
    celsius = np.linspace(20, 95, 751 if large else 151)
    tm = rng.uniform(42, 78)
    start = rng.uniform(0.6, 0.95)
    # Buried tryptophans mostly shift to the red as they meet water.
    height = sign(rng, positive=0.85) * log_uniform(rng, 0.05, 0.3)
    return Capillary(
        celsius=celsius,
        tm=tm,
        dh=log_uniform(rng, 60, 200),
        height=height,
        folded=start + rng.uniform(0, 8e-4) * (celsius - tm),
        unfolded=start + height + rng.uniform(-2e-4, 1e-3) * (celsius - tm),
        noise=log_uniform(rng, 3e-4, 2e-3) / abs(height),
    )


def measure(capillary, rng):
    celsius = capillary.celsius
    share = (1 - capillary.minor) * unfolded_share(celsius, capillary.tm, capillary.dh, 0)
    share += capillary.minor * unfolded_share(celsius, capillary.minor_tm, capillary.minor_dh, 0)
    # Both channels dim as they warm, so their ratio grows noisier.
    noise = capillary.noise * np.exp(0.008 * (celsius - celsius[0]))
    errors = (
        rng.normal(0, noise) + np.cumsum(rng.normal(0, noise / np.sqrt(len(celsius)))) + capillary.blunders
    )
    ratio = (1 - share) * capillary.folded + share * capillary.unfolded + capillary.height * errors
    table = common.csv({names.TEMPERATURE: celsius, names.RATIO: ratio})
    return table, dict(names.NANODSF_SETTINGS), {names.TM: capillary.tm}


def no_signal(capillary, rng):
    """The protein is already unfolded."""
    capillary.folded = capillary.unfolded


def aggregation(capillary, rng):
    """Precipitate forms 3 to 12 degrees above Tm. It adds noise, and an offset of 10 to 40% of the step."""
    turbid = expit((capillary.celsius - capillary.tm - rng.uniform(3, 12)) / rng.uniform(1, 3))
    capillary.blunders = sign(rng, positive=0.3) * rng.uniform(0.1, 0.4) * turbid
    capillary.noise *= 1 + rng.uniform(2, 6) * turbid


def curved_baselines(capillary, rng):
    """Both baselines bend away from their tangents by 5 to 20% of the step within 30 degrees of Tm."""
    capillary.blunders = sign(rng) * rng.uniform(0.05, 0.2) * ((capillary.celsius - capillary.tm) / 30) ** 2


def weak(capillary, rng):
    """The protein is dilute or poor in tryptophan, so the step is only 6 to 20 times the noise."""
    capillary.noise = 1 / rng.uniform(6, 20)


FAMILY = common.Family(
    names.MELT_MODEL,
    plan,
    measure,
    no_signal,
    (aggregation, second_transition, curved_baselines, spikes, weak),
    name="nanodsf",
)
