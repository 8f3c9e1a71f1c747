"""NMR titrations of a host in fast exchange, at a constant concentration of host. Concentrations are in µM.

The designs are one proton in 11 spectra, and three protons in 18 spectra.
"""

from dataclasses import dataclass

import numpy as np

from . import common
from .common import log_uniform, sign


@dataclass
class Titration:
    kd: float
    stated_host: float
    stated_guest: np.ndarray  # a column
    host: np.ndarray | float
    guest: np.ndarray
    free_shifts: np.ndarray  # ppm
    changes: np.ndarray  # from H to HG
    noise: float
    errors: np.ndarray  # ppm, for each spectrum and proton
    active: bool = True
    kd2: float = np.inf
    second_changes: np.ndarray | float = 0.0  # from HG to HG2
    dimer_kd: float = np.inf
    dimer_changes: np.ndarray | float = 0.0
    impurity: float = 0.0
    impurity_kd: float = np.inf


def plan(rng, large):
    spectra, protons = (18, 3) if large else (11, 1)
    kd = log_uniform(rng, 50, 2e4)
    host = common.rounded(min(log_uniform(rng, 300, 3000), 15 * kd))
    top = common.rounded(host * rng.uniform(2, 4) + min(kd * log_uniform(rng, 5, 50), 3e5))
    # The additions start small, and grow.
    scale = (kd + host) / 2
    guest = scale * np.expm1(np.linspace(0, np.log1p(top / scale), spectra))
    guest = np.array([[common.rounded(value, 3)] for value in guest])
    changes = sign(rng, protons) * log_uniform(rng, 0.08, 1.2)
    changes[1:] *= rng.uniform(0.15, 0.8, protons - 1)
    return Titration(
        kd=kd,
        stated_host=host,
        stated_guest=guest,
        host=host,
        guest=guest.copy(),
        free_shifts=rng.uniform(3, 9, protons),
        changes=changes,
        noise=log_uniform(rng, 5e-4, 3e-3),
        errors=np.zeros((spectra, protons)),
    )


def species(titration):
    """The shares of the host that are in HG, HG2 and H2."""

    def at(free_guest):
        first = titration.active * free_guest / titration.kd
        second = first * free_guest / titration.kd2
        linear = 1 + first + second
        free = 2 / (linear + np.sqrt(linear**2 + 8 * titration.host / titration.dimer_kd))
        return free * first, free * second, 1 - free * linear

    def excess(free_guest):
        one, two, _ = at(free_guest)
        held = titration.impurity * free_guest / (titration.impurity_kd + free_guest)
        return free_guest + titration.host * (one + 2 * two) + held - titration.guest

    return at(common.bisect(excess, titration.guest))


def measure(titration, rng):
    one, two, dimer = species(titration)
    shifts = titration.free_shifts + (one + two) * titration.changes
    shifts += two * titration.second_changes + dimer * titration.dimer_changes
    shifts += titration.errors + rng.normal(0, titration.noise, shifts.shape)
    columns = {"host (mM)": titration.stated_host / 1000, "guest (mM)": titration.stated_guest[:, 0] / 1000}
    for name, column in zip(("NH", "ArH", "CH"), shifts.T, strict=False):
        columns[f"{name} (ppm)"] = column.round(4)
    return common.csv(columns), {}, {"Kd": titration.kd}


def no_signal(titration, rng):
    """The guest does not bind."""
    titration.active = False


def weak_second_step(titration, rng):
    """A second guest binds 20 to 100 times more weakly, and moves each proton 30 to 100% as far again."""
    protons = len(titration.changes)
    titration.kd2 = titration.kd * log_uniform(rng, 20, 100)
    titration.second_changes = titration.changes * sign(rng, protons, 0.7) * rng.uniform(0.3, 1, protons)


def impurity(titration, rng):
    """An impurity, at 8 to 25% of the host, binds the guest 3 to 30 times more tightly than the host does."""
    titration.impurity = titration.host * rng.uniform(0.08, 0.25)
    titration.impurity_kd = titration.kd / log_uniform(rng, 3, 30)


def host_dimer(titration, rng):
    """Without guest, 10 to 30% of the host is in dimers, whose shifts differ by up to half of HG's change."""
    share = rng.uniform(0.1, 0.3)
    titration.dimer_kd = 2 * titration.host * (1 - share) ** 2 / share
    titration.dimer_changes = titration.changes * rng.uniform(-0.5, 0.5, len(titration.changes))


def nonspecific_shift(titration, rng):
    """The guest changes the medium, which moves each proton by 4 to 15% of the largest change at the end."""
    protons = len(titration.changes)
    drift = titration.changes[0] * sign(rng, protons) * rng.uniform(0.04, 0.15, protons)
    titration.errors += drift * titration.guest / titration.guest[-1]


def stock_error(titration, rng):
    """The stocks of host and guest are each off by 3 to 8%."""
    titration.host *= common.either_way(rng, 0.03, 0.08)
    titration.guest *= common.either_way(rng, 0.03, 0.08)


def compounding_additions(titration, rng):
    """Each addition is off by an SD of 5 to 12%, and stays in the tube."""
    additions = np.diff(titration.guest, axis=0, prepend=0)
    errors = rng.normal(0, rng.uniform(0.05, 0.12), additions.shape)
    titration.guest = np.cumsum(additions * np.exp(errors), axis=0)


def evaporation(titration, rng):
    """The solvent evaporates, so that everything is 5 to 15% more concentrated by the last spectrum."""
    factor = np.linspace(1, 1 + rng.uniform(0.05, 0.15), len(titration.guest))[:, None]
    titration.host *= factor
    titration.guest *= factor


def referencing_errors(titration, rng):
    """All the shifts of a spectrum are off together, by an SD of 2 to 5 times the noise."""
    titration.errors += rng.normal(0, titration.noise * rng.uniform(2, 5), titration.guest.shape)


def outliers(titration, rng):
    """One or two peaks are picked wrongly, by 8 to 25% of the largest change."""
    count = rng.integers(1, 3)
    places = rng.choice(titration.errors.size, count, replace=False)
    titration.errors.flat[places] = titration.changes[0] * sign(rng, count) * rng.uniform(0.08, 0.25, count)


FAMILY = common.Family(
    "host_guest",
    plan,
    measure,
    no_signal,
    (
        weak_second_step,
        impurity,
        host_dimer,
        nonspecific_shift,
        stock_error,
        compounding_additions,
        evaporation,
        referencing_errors,
        outliers,
    ),
)
