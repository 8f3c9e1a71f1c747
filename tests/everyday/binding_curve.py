"""Saturation curves, as from ELISA, flow cytometry or a fluorescence titration. Concentrations are in µM.

The designs are 12 single points in twofold steps, and 10 points in threefold steps in triplicate.
"""

from dataclasses import dataclass

import numpy as np

from . import common
from .common import log_uniform


@dataclass(kw_only=True)
class Curve(common.Series):
    kd: float
    baseline: float
    span: float
    active: bool = True
    receptor: float = 0.0
    nonspecific: float = 0.0  # as a share of the span, at the top
    hook: float = np.inf  # the concentration that halves the signal
    incubation: float = np.inf  # in lifetimes of the complex
    gains: np.ndarray | float = 1.0


def plan(rng, large):
    kd = log_uniform(rng, 1e-3, 100)
    if large:
        stated = common.dilutions(kd * log_uniform(rng, 10, 150), 3, 10)
    else:
        stated = common.dilutions(kd * log_uniform(rng, 5, 100), 2, 12)
    size = log_uniform(rng, 0.3, 3e4)
    rises = rng.random() < 0.75
    return Curve(
        stated=stated,
        replicates=3 if large else 1,
        noise=log_uniform(rng, 0.01, 0.05),
        kd=kd,
        baseline=size * (log_uniform(rng, 0.03, 1) if rises else rng.uniform(1.3, 4)),
        span=size if rises else -size,
    )


def measure(curve, rng):
    free = curve.actual - common.complex_of(curve.actual, curve.receptor, curve.kd)
    filled = free / (free + curve.kd) * -np.expm1(-curve.incubation * (1 + free / curve.kd))
    share = curve.active * filled / (1 + free / curve.hook) + curve.nonspecific * free / curve.top
    signal = curve.gains * (curve.baseline + curve.span * (share + curve.errors(share, rng)))
    table = common.csv({"ligand (uM)": curve.stated} | common.side_by_side("signal", signal))
    return table, {}, {"Kd": curve.kd}


def no_signal(curve, rng):
    """The ligand does not bind."""
    curve.active = False


def unstated_depletion(curve, rng):
    """The receptor is at 0.5 to 4 times Kd, up to a third of the top concentration, and is not stated."""
    curve.receptor = min(curve.kd * log_uniform(rng, 0.5, 4), curve.top / 3)


def nonspecific_binding(curve, rng):
    """A signal in proportion to the ligand reaches 10 to 40% of the specific one."""
    curve.nonspecific = rng.uniform(0.1, 0.4)


def hook(curve, rng):
    """Excess ligand takes away 10 to 30% of the signal at the top concentration."""
    loss = rng.uniform(0.1, 0.3)
    curve.hook = curve.top * (1 - loss) / loss


def short_incubation(curve, rng):
    """The plate is read after 0.7 to 2 lifetimes of the complex, so the dilute wells lag behind."""
    curve.incubation = log_uniform(rng, 0.7, 2)


def plate_gradient(curve, rng):
    """The gain bows by 5 to 12% of the span from the middle of a row to its ends, as at a plate's edges."""
    edge = np.linspace(-1, 1, len(curve.stated))[:, None] ** 2
    largest = max(curve.baseline, curve.baseline + curve.span)
    curve.gains = 1 + common.sign(rng) * rng.uniform(0.05, 0.12) * abs(curve.span) / largest * edge


FAMILY = common.Family(
    "binding_curve",
    plan,
    measure,
    no_signal,
    (
        unstated_depletion,
        nonspecific_binding,
        hook,
        *common.DILUTION_FAULTS,
        common.outliers,
        common.growing_noise,
        short_incubation,
        plate_gradient,
    ),
)
