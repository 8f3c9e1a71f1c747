"""Referenced sensorgrams, with a cycle for each concentration. Concentrations are in µM and times in s.

The designs are 4 concentrations of 121 points with an injection of 120 s, and 5 concentrations of 161 points
with one of 180 s. Each begins with a blank cycle, and goes up in threefold steps.
"""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp

from . import common
from .common import log_uniform, sign


@dataclass
class Cycles:
    ka: float  # per µM and s
    kd: float
    rmax: float
    stated: np.ndarray
    actual: np.ndarray  # a row for each cycle, like the curves
    times: np.ndarray
    contact: float
    noise: float  # RU
    artefacts: np.ndarray  # as shares of Rmax
    active: bool = True
    transport: float = 0.0  # ka Rmax / kt
    carried: float = 0.0
    loss: float = 0.0
    minor: float = 0.0
    minor_ka: float = 0.0
    minor_kd: float = 0.0

    @property
    def relative(self):
        """Each cycle's concentration as a share of the top one."""
        return self.actual / self.actual[-1]


def plan(rng, large):
    times = np.linspace(-40, 600, 161) if large else np.linspace(-30, 330, 121)
    contact = 180.0 if large else 120.0
    ka = log_uniform(rng, 0.01, 1)
    kd = log_uniform(rng, 4e-4, 3e-2)
    # The top curve has to bend during the injection, and must not be square.
    fastest = np.clip(kd * log_uniform(rng, 5, 100), rng.uniform(2, 4) / contact, 0.25)
    stated = common.dilutions(fastest / ka, 3, 6 if large else 5, zero=True)
    stated = np.array([common.rounded(value, 4) for value in stated])
    rmax = log_uniform(rng, 15, 200)
    return Cycles(
        ka=ka,
        kd=kd,
        rmax=rmax,
        stated=stated,
        actual=stated[:, None].copy(),
        times=times,
        contact=contact,
        noise=rmax * log_uniform(rng, 0.002, 0.015),
        artefacts=np.zeros((len(stated), len(times))),
    )


def filled(cycles, analyte, ka, kd, start):
    """The share of the sites that is filled during one cycle."""

    def slope(time, share, flowing):
        return (ka * flowing * (1 - share) - kd * share) / (1 + cycles.transport * (1 - share))

    times = cycles.times
    shares = np.empty_like(times)
    state = [start]
    phases = ((times[0], 0, 0), (0, cycles.contact, analyte), (cycles.contact, times[-1], 0))
    for begin, end, flowing in phases:
        solution = solve_ivp(
            slope, (begin, end), state, args=(flowing,), dense_output=True, rtol=1e-7, atol=1e-9
        )
        within = (begin <= times) & (times <= end)
        shares[within] = solution.sol(times[within])[0]
        state = solution.y[:, -1]
    return shares


def series(cycles, ka, kd):
    curves = []
    start = 0.0
    for number, analyte in enumerate(cycles.actual[:, 0]):
        shares = filled(cycles, analyte, ka, kd, start)
        start = cycles.carried * shares[-1]
        curves.append(shares * (1 - cycles.loss) ** number)
    return np.array(curves)


def measure(cycles, rng):
    times = cycles.times
    shares = cycles.active * series(cycles, cycles.ka, cycles.kd)
    if cycles.minor:
        shares += cycles.minor * (series(cycles, cycles.minor_ka, cycles.minor_kd) - shares)
    # Referencing leaves a little drift and wander, and a small step while the sample flows.
    flowing = (times > 0) & (times <= cycles.contact)
    errors = rng.normal(0, 1, shares.shape)
    errors += np.cumsum(rng.normal(0, 0.7 / np.sqrt(len(times)), shares.shape), axis=1)
    errors += rng.normal(0, 1, cycles.actual.shape) * times / times[-1]
    errors += rng.normal(0, 0.7, cycles.actual.shape) * flowing
    response = cycles.rmax * (shares + cycles.artefacts) + cycles.noise * errors
    response -= response[:, times < 0][:, -4:].mean(axis=1, keepdims=True)

    columns = {"time (s)": times}
    for analyte, curve in zip(cycles.stated, response, strict=True):
        columns[f"{1000 * analyte:g} nM"] = curve.round(3)
    truth = {"ka": 1e6 * cycles.ka, "kd": cycles.kd, "Kd": cycles.kd / cycles.ka}
    return common.csv(columns), {"injection": f"0,{cycles.contact:g}s"}, truth


def no_signal(cycles, rng):
    """The analyte does not bind."""
    cycles.active = False


def mass_transport(cycles, rng):
    """Transport slows binding and causes rebinding, with ka Rmax / kt of 0.2 to 1.5."""
    cycles.transport = log_uniform(rng, 0.2, 1.5)


def carry_over(cycles, rng):
    """Regeneration leaves 15 to 50% of what was still bound, and the next curve is zeroed on top of that."""
    cycles.carried = rng.uniform(0.15, 0.5)
    # Only a slow complex needs regenerating.
    cycles.kd = min(cycles.kd, log_uniform(rng, 1e-3, 3e-3))


def nonspecific_binding(cycles, rng):
    """Sticking in proportion to the analyte reaches 6 to 25% of Rmax, and lasts 100 to 2,000 s."""
    lifetime = log_uniform(rng, 100, 2000)
    gathered = np.expm1(-np.clip(cycles.times, 0, cycles.contact) / lifetime)
    remaining = np.exp(-np.maximum(cycles.times - cycles.contact, 0) / lifetime)
    cycles.artefacts += rng.uniform(0.06, 0.25) * cycles.relative * gathered / gathered[-1] * remaining


def decaying_surface(cycles, rng):
    """Each regeneration destroys 2 to 7% of the sites."""
    cycles.loss = rng.uniform(0.02, 0.07)


def mixed_surface(cycles, rng):
    """Coupling makes 10 to 25% of the sites 2 to 8 times slower to fill and quicker to empty."""
    cycles.minor = rng.uniform(0.1, 0.25)
    cycles.minor_ka = cycles.ka / log_uniform(rng, 2, 8)
    cycles.minor_kd = cycles.kd * log_uniform(rng, 2, 8)


def bulk_shift(cycles, rng):
    """A mismatch of buffers adds a step in proportion to the analyte, of 5 to 20% of Rmax at the top."""
    flowing = (cycles.times > 0) & (cycles.times <= cycles.contact)
    cycles.artefacts += sign(rng, positive=0.7) * rng.uniform(0.05, 0.2) * cycles.relative * flowing


def settling_drift(cycles, rng):
    """The first cycle drifts by 3 to 10% of Rmax, and each later one by 50 to 85% of the one before."""
    sizes = sign(rng) * rng.uniform(0.03, 0.1) * rng.uniform(0.5, 0.85) ** np.arange(len(cycles.stated))
    cycles.artefacts += sizes[:, None] * cycles.times / cycles.times[-1]


def air_spikes(cycles, rng):
    """Once or twice, air moves 1 to 3 readings in a row by 10 to 40% of Rmax."""
    curves, readings = cycles.artefacts.shape
    for _ in range(rng.integers(1, 3)):
        first = rng.integers(np.searchsorted(cycles.times, 0), readings)
        size = sign(rng) * rng.uniform(0.1, 0.4)
        cycles.artefacts[rng.integers(curves), first : first + rng.integers(1, 4)] = size


FAMILY = common.Family(
    "sensorgram",
    plan,
    measure,
    no_signal,
    (
        mass_transport,
        carry_over,
        nonspecific_binding,
        decaying_surface,
        mixed_surface,
        bulk_shift,
        settling_drift,
        air_spikes,
        common.compounding_dilution,
        common.stock_error,
    ),
)
