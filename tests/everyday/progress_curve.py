"""An enzyme's progress curves, by absorbance with a known gain. Concentrations are in µM and times in s.

The designs are 5 wells of 61 readings in steps of 2.5, and 6 wells of 121 readings in twofold steps.
"""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp

from . import common
from .common import log_uniform, sign


@dataclass
class Plate:
    km: float
    vmax: float
    stated: np.ndarray
    actual: np.ndarray  # a row for each well, like the curves
    times: np.ndarray
    gain: float
    rises: bool
    height: float  # the tallest curve's change of absorbance, roughly
    noise: float  # as a share of the height
    blunders: np.ndarray  # as shares of the height
    enzyme: np.ndarray | float = 1.0
    ksi: float = np.inf
    kp: float = np.inf
    decay: float = 0.0
    uncatalysed: float = 0.0
    lag: float = 0.0
    dead_time: float = 0.0
    evaporated: float = 0.0
    compression: float = 0.0
    proportional_noise: float = 0.0

    @property
    def duration(self):
        return self.times[-1]


def plan(rng, large):
    km = log_uniform(rng, 2, 1000)
    factor, wells, readings = (2, 6, 121) if large else (2.5, 5, 61)
    stated = common.dilutions(km * log_uniform(rng, 4, 20), factor, wells)
    times = np.arange(readings) * rng.choice([5.0, 10.0, 15.0, 30.0])
    # With this much enzyme, the fullest well uses from a fifth to nearly all of its substrate.
    turnover = stated[-1] * log_uniform(rng, 0.25, 1.5)
    rises = rng.random() < 0.7
    made = min(0.8 * turnover, stated[-1])
    gain = common.rounded(log_uniform(rng, 0.4, 1.5) / (made if rises else stated[-1]), 3)
    return Plate(
        km=km,
        vmax=turnover / times[-1],
        stated=stated,
        actual=stated[:, None].copy(),
        times=times,
        gain=gain,
        rises=rises,
        height=gain * made,
        noise=log_uniform(rng, 0.001, 0.008),
        blunders=np.zeros((wells, readings)),
    )


def substrate_left(plate):
    """The substrate in each well at each reading, for the volume at the start."""
    start = plate.actual[:, 0]

    def slope(time, left):
        volume = 1 - plate.evaporated * time / plate.duration
        substrate = left / volume
        product = (start - left) / volume
        share = substrate / (plate.km * (1 + product / plate.kp) + substrate + substrate**2 / plate.ksi)
        ready = -np.expm1(-time / plate.lag) if plate.lag else 1.0
        rate = plate.vmax * plate.enzyme * np.exp(-plate.decay * time) * ready * share
        return -rate - plate.uncatalysed * left

    times = plate.times + plate.dead_time
    return solve_ivp(slope, (0, times[-1]), start, t_eval=times, rtol=1e-8, atol=1e-9 * plate.km).y


def measure(plate, rng):
    left = substrate_left(plate)
    elapsed = plate.times / plate.duration
    absorbance = plate.gain * (plate.actual - left if plate.rises else left)
    if plate.compression:
        absorbance *= 1 - plate.compression * absorbance / absorbance.max()
    # A smaller volume is more concentrated, and is read as such.
    absorbance /= 1 - plate.evaporated * elapsed
    absorbance *= rng.normal(1, plate.proportional_noise, left.shape)
    background = rng.uniform(0.04, 0.15) + rng.normal(0, 0.004, plate.actual.shape)
    errors = rng.normal(0, 1, left.shape) + rng.normal(0, 1, plate.actual.shape) * elapsed
    signal = absorbance + background + plate.height * (plate.noise * errors + plate.blunders)
    columns = {"substrate (uM)": plate.stated[:, None], "time (s)": plate.times, "signal": signal.round(4)}
    return common.csv(columns), {"gain": f"{plate.gain:g}"}, {"Km": plate.km, "Vmax": plate.vmax}


def no_signal(plate, rng):
    """The enzyme is dead."""
    plate.enzyme = 0.0


def substrate_inhibition(plate, rng):
    """A second substrate binds with a constant of 1.5 to 8 times the top concentration."""
    plate.ksi = plate.stated[-1] * log_uniform(rng, 1.5, 8)


def product_inhibition(plate, rng):
    """The product competes, with a constant of 1 to 8 times Km."""
    plate.kp = plate.km * log_uniform(rng, 1, 8)


def unstable_enzyme(plate, rng):
    """The enzyme loses 15 to 50% of its activity during the run."""
    plate.decay = -np.log1p(-rng.uniform(0.15, 0.5)) / plate.duration


def nonlinear_detector(plate, rng):
    """The response bends, and is 5 to 15% low at the largest signal."""
    plate.compression = rng.uniform(0.05, 0.15)


def evaporation(plate, rng):
    """The wells lose 3 to 10% of their volume during the run."""
    plate.evaporated = rng.uniform(0.03, 0.1)


def uncatalysed_rate(plate, rng):
    """The substrate reacts by itself, at 5 to 20% of Vmax at the top concentration."""
    plate.uncatalysed = rng.uniform(0.05, 0.2) * plate.vmax / plate.stated[-1]


def lag(plate, rng):
    """Warming or a coupling enzyme delays the full rate, with a time constant of 1.5 to 5% of the run."""
    plate.lag = plate.duration * rng.uniform(0.015, 0.05)


def dead_time(plate, rng):
    """The reaction starts before the reader's clock, by 2 to 6% of the run."""
    plate.dead_time = plate.duration * rng.uniform(0.02, 0.06)


def uneven_enzyme(plate, rng):
    """The enzyme in each well is off by an SD of 4 to 10%."""
    plate.enzyme = np.exp(rng.normal(0, rng.uniform(0.04, 0.1), len(plate.stated)))


def growing_noise(plate, rng):
    """Each reading has a further error with an SD of 1 to 3% of its absorbance."""
    plate.proportional_noise = rng.uniform(0.01, 0.03)


def bubbles(plate, rng):
    """Once or twice, a bubble adds 5 to 20% of the tallest curve to 1 to 6 readings in a row."""
    wells, readings = plate.blunders.shape
    for _ in range(rng.integers(1, 3)):
        first = rng.integers(readings)
        plate.blunders[rng.integers(wells), first : first + rng.integers(1, 7)] = rng.uniform(0.05, 0.2)


def background_rate(plate, rng):
    """Every well's signal drifts by the same 2 to 6% of the tallest curve."""
    plate.blunders += sign(rng) * rng.uniform(0.02, 0.06) * plate.times / plate.duration


FAMILY = common.Family(
    "progress_curve",
    plan,
    measure,
    no_signal,
    (
        substrate_inhibition,
        product_inhibition,
        unstable_enzyme,
        nonlinear_detector,
        evaporation,
        background_rate,
        uncatalysed_rate,
        lag,
        dead_time,
        uneven_enzyme,
        common.compounding_dilution,
        common.stock_error,
        growing_noise,
        bubbles,
    ),
)
