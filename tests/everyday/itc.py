"""Integrated heats of a titration of one site. The units are µM, µL, µcal and kcal/mol.

The designs are 19 shots into a cell of 200 µL, and 28 shots into one of 1,430 µL. The first shot is small,
and falls short as it does in practice.
"""

from dataclasses import dataclass

import numpy as np

from . import common
from .common import log_uniform, sign


@dataclass
class Titration:
    kd: float
    dh: float
    cell: float
    syringe: float
    cell_volume: float
    shots: np.ndarray
    delivered: np.ndarray
    full_heat: float  # of a shot whose ligand all binds
    dilution: np.ndarray  # the heat of a full shot, along the titration
    noise: float
    cell_factor: float = 1.0  # the true concentration over the stated one
    syringe_factor: float = 1.0
    captured: np.ndarray | float = 1.0  # the share of each peak that is integrated
    proportional_noise: float = 0.0


def plan(rng, large):
    shots = np.array([2.0] + 27 * [10.0] if large else [0.4] + 18 * [2.0])
    cell = common.rounded(log_uniform(rng, 8, 60) if large else log_uniform(rng, 15, 100))
    syringe = common.rounded(cell * rng.uniform(10, 15))
    dh = sign(rng, positive=0.2) * rng.uniform(3, 16)
    full_heat = 1e-3 * shots[-1] * syringe * abs(dh)
    noise = log_uniform(rng, 0.08, 0.5) if large else log_uniform(rng, 0.03, 0.2)
    delivered = shots.copy()
    delivered[0] *= rng.uniform(0.4, 0.9)
    return Titration(
        kd=cell / log_uniform(rng, 5, 500),
        dh=dh,
        cell=cell,
        syringe=syringe,
        cell_volume=1430.0 if large else 200.0,
        shots=shots,
        delivered=delivered,
        full_heat=full_heat,
        dilution=np.full(len(shots), sign(rng, positive=0.35) * full_heat * log_uniform(rng, 0.01, 0.1)),
        noise=np.clip(noise, 0.002 * full_heat, 0.04 * full_heat),
    )


def measure(titration, rng):
    # The cell is stirred, and overflows while a shot goes in.
    kept = np.exp(-np.cumsum([0, *titration.delivered]) / titration.cell_volume)
    protein = titration.cell * titration.cell_factor * kept
    ligand = titration.syringe * titration.syringe_factor * (1 - kept)
    bound = common.complex_of(protein, ligand, titration.kd)
    formed = titration.cell_volume * np.diff(bound) + titration.delivered * (bound[1:] + bound[:-1]) / 2
    heats = 1e-3 * titration.dh * formed * titration.captured
    heats += titration.dilution * titration.delivered / titration.shots[-1]
    heats += rng.normal(0, np.hypot(titration.noise, titration.proportional_noise * heats))
    settings = {
        "cell": f"{titration.cell:g}uM",
        "syringe": f"{titration.syringe:g}uM",
        "cell_volume": f"{titration.cell_volume:g}uL",
        "temperature": "25degC",
    }
    table = common.csv({"volume_uL": titration.shots, "heat_ucal": heats})
    return table, settings, {"Kd": titration.kd, "dH": titration.dh}


def no_signal(titration, rng):
    """Nothing binds, which leaves the heat of dilution."""
    titration.cell_factor = 0.0


def partly_active_protein(titration, rng):
    """Only 55 to 85% of the protein binds."""
    titration.cell_factor = rng.uniform(0.55, 0.85)


def concentration_errors(titration, rng):
    """The cell and the syringe are each off by 3 to 15%."""
    titration.cell_factor = common.either_way(rng, 0.03, 0.15)
    titration.syringe_factor = common.either_way(rng, 0.03, 0.15)


def bad_injection(titration, rng):
    """A bubble or a bad baseline moves one or two heats by 10 to 35% of a full one."""
    count = rng.integers(1, 3)
    shots = rng.choice(np.arange(1, len(titration.shots)), count, replace=False)
    titration.dilution[shots] += sign(rng, count) * rng.uniform(0.1, 0.35, count) * titration.full_heat


def short_injection(titration, rng):
    """Air in the syringe makes one shot in the first half deliver only 40 to 80% of its volume."""
    titration.delivered[rng.integers(1, len(titration.shots) // 2)] *= rng.uniform(0.4, 0.8)


def sloping_dilution(titration, rng):
    """The heat of dilution changes steadily along the titration, by 4 to 15% of a full heat."""
    change = sign(rng) * rng.uniform(0.04, 0.15) * titration.full_heat
    titration.dilution += change * np.linspace(1, 0, len(titration.shots))


def dissociating_titrant(titration, rng):
    """The titrant's aggregates take up 8 to 25% of a full heat, which decays over 20 to 60% of the run."""
    decay = np.exp(-np.linspace(0, 1, len(titration.shots)) / rng.uniform(0.2, 0.6))
    titration.dilution += rng.uniform(0.08, 0.25) * titration.full_heat * decay


def buffer_mismatch(titration, rng):
    """Unmatched buffers give 20 to 60% of a full heat, which fades as the cell's buffer is replaced."""
    kept = np.exp(-np.cumsum(titration.shots) / titration.cell_volume)
    titration.dilution += sign(rng) * rng.uniform(0.2, 0.6) * titration.full_heat * kept


def clipped_peaks(titration, rng):
    """Peaks are slowest near equivalence, where 8 to 25% of their heat is lost in the baseline."""
    ratio = titration.syringe / titration.cell * np.expm1(np.cumsum(titration.shots) / titration.cell_volume)
    titration.captured = 1 - rng.uniform(0.08, 0.25) * np.exp(-(((ratio - 1) / 0.3) ** 2))


def growing_noise(titration, rng):
    """Each heat has a further error with an SD of 2 to 5% of itself."""
    titration.proportional_noise = rng.uniform(0.02, 0.05)


FAMILY = common.Family(
    "itc",
    plan,
    measure,
    no_signal,
    (
        partly_active_protein,
        concentration_errors,
        bad_injection,
        short_injection,
        sloping_dilution,
        dissociating_titrant,
        buffer_mismatch,
        clipped_peaks,
        growing_noise,
    ),
)
