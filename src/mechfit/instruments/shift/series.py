"""A ligand's apparent Kd, from how Tm rises with its concentration.

A ligand that binds only the folded protein adds RT ln(1 + L/Kd) to its stability, so that
ΔH/R (1/T0 - 1/Tm) = ln(1 + L/Kd) (Schellman, 1975). The posterior is found on a grid.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mechfit.instruments.shift import policy
from mechfit.instruments.shift.shifts import DRAWS, Midpoint
from mechfit.physics.binding import R

_ICE = 273.15  # K
_PER_DECADE = 25  # of Kd, on the grid
_DEVIATES = np.linspace(-3.5, 3.5, 29)  # of ΔH's prior
_SCATTERS = np.geomspace(0.03, 10, 16)  # K


class Series(NamedTuple):
    """One entry for each well, with those that have no ligand."""

    ligand: np.ndarray  # µM
    protein: np.ndarray
    midpoints: Sequence[Midpoint]
    excesses: np.ndarray  # the variance that each has beyond the scatter between wells

    @property
    def Tm(self) -> np.ndarray:
        return np.array([each.value for each in self.midpoints])

    def rises(self, ligand: np.ndarray, protein: np.ndarray, Kd: np.ndarray, dH: np.ndarray) -> np.ndarray:
        """Of Tm. At the midpoint half of the protein is folded, and uses up some of the ligand."""
        spare = ligand - protein / 2 - Kd
        free = (spare + np.sqrt(spare**2 + 4 * Kd * ligand)) / 2
        T0 = self.Tm[self.ligand == self.ligand.min()].mean() + _ICE
        share = np.minimum(R * T0 / dH * np.log1p(free / Kd), 0.5)  # half would double the temperature
        return T0 * share / (1 - share)


class Posterior(NamedTuple):
    Kd: np.ndarray  # µM
    dH: np.ndarray  # kcal/mol
    T0: np.ndarray  # °C
    scatter: np.ndarray  # K
    least_Kd: float  # that fits nearly as well as any, and so bounds one that the series does not reach


def posterior(series: Series, rng: np.random.Generator) -> Posterior:
    given = series.ligand[series.ligand > 0]
    lowest = np.log10(given.min()) - policy.DECADES_BELOW
    Kd = 10 ** np.arange(lowest, np.log10(given.max()) + policy.DECADES_ABOVE, 1 / _PER_DECADE)
    steepness = np.median([each.dH for each in series.midpoints if each.dH] or policy.USUAL_ENTHALPY)
    dH = steepness * np.exp(policy.ENTHALPY_DOUBT * _DEVIATES)
    # By Kd, ΔH and well, the T0 that it implies. Then the axis of wells gives way to one of scatters.
    implied = series.Tm - series.rises(series.ligand, series.protein, Kd[:, None, None], dH[:, None])
    weights = 1 / (_SCATTERS**2 + series.excesses[:, None])
    total = weights.sum(axis=0)
    T0 = implied @ weights / total
    squares = implied**2 @ weights - T0**2 * total
    log_likelihood = (np.log(weights).sum(axis=0) - np.log(total) - squares) / 2
    of_scatter = np.log(_SCATTERS) + policy.SCATTER**2 / _SCATTERS**2 / 2
    log_density = log_likelihood - _DEVIATES[:, None] ** 2 / 2 - policy.WORTH_OF_THE_SCATTER * of_scatter
    density = np.exp(log_density - log_density.max())

    drawn = np.unravel_index(
        rng.choice(density.size, DRAWS, p=density.ravel() / density.sum()), density.shape
    )
    by_Kd = density.sum(axis=(1, 2))
    return Posterior(
        Kd[drawn[0]] * 10 ** (rng.uniform(-0.5, 0.5, DRAWS) / _PER_DECADE),
        dH[drawn[1]],
        T0[drawn] + rng.standard_normal(DRAWS) / np.sqrt(total[drawn[2]]),
        _SCATTERS[drawn[2]],
        float(Kd[np.argmax(by_Kd > policy.NEARLY_AS_WELL * by_Kd.max())]),
    )
