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
_KD_POINTS = 100  # of the grid
_DH_POINTS = 40
_SCATTERS = np.geomspace(0.03, 10, 20)  # K
_NEGLIGIBLE = 1e-6  # of the highest density; the second grid spans only what has more


class Series(NamedTuple):
    """One entry for each well, with those that have no ligand."""

    ligand: np.ndarray  # µM
    protein: np.ndarray
    midpoints: Sequence[Midpoint]
    excesses: np.ndarray  # the variance that each has beyond the scatter between wells

    @property
    def Tm(self) -> np.ndarray:
        return np.array([each.value for each in self.midpoints])

    @property
    def steepness(self) -> float:
        """The apparent ΔH of its melts."""
        return float(np.median([each.dH for each in self.midpoints if each.dH] or policy.USUAL_ENTHALPY))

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


class _Grid(NamedTuple):
    """The axes of `density` and `T0` run over Kd, ΔH and the scatter between wells."""

    log_Kd: np.ndarray
    log_dH: np.ndarray
    density: np.ndarray
    T0: np.ndarray  # the best, which is integrated out
    precision: np.ndarray  # of that, for each scatter

    @classmethod
    def of(cls, series: Series, log_Kd: np.ndarray, log_dH: np.ndarray) -> "_Grid":
        Kd = np.exp(log_Kd)[:, None, None]
        implied = series.Tm - series.rises(series.ligand, series.protein, Kd, np.exp(log_dH)[:, None])
        weights = 1 / (_SCATTERS**2 + series.excesses[:, None])
        precision = weights.sum(axis=0)
        T0 = implied @ weights / precision
        squares = implied**2 @ weights - T0**2 * precision
        log_density = (np.log(weights).sum(axis=0) - np.log(precision) - squares) / 2
        log_density -= ((log_dH[:, None] - np.log(series.steepness)) / policy.ENTHALPY_DOUBT) ** 2 / 2
        log_density -= policy.WORTH_OF_THE_SCATTER * (
            np.log(_SCATTERS) + (policy.SCATTER / _SCATTERS) ** 2 / 2
        )
        return cls(log_Kd, log_dH, np.exp(log_density - log_density.max()), T0, precision)


def _closer(axis: np.ndarray, density: np.ndarray) -> np.ndarray:
    first, last = np.flatnonzero(density > _NEGLIGIBLE)[[0, -1]]
    return np.linspace(axis[max(first - 1, 0)], axis[min(last + 1, len(axis) - 1)], len(axis))


def _within_a_cell(axis: np.ndarray, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return axis[places] + (axis[1] - axis[0]) * rng.uniform(-0.5, 0.5, len(places))


def posterior(series: Series, rng: np.random.Generator) -> Posterior:
    given = series.ligand[series.ligand > 0]
    log_Kd = np.linspace(np.log(given.min() / policy.BELOW), np.log(given.max() * policy.ABOVE), _KD_POINTS)
    log_dH = np.log(series.steepness) + policy.ENTHALPY_DOUBT * np.linspace(-4, 4, _DH_POINTS)
    rough = _Grid.of(series, log_Kd, log_dH).density
    grid = _Grid.of(series, _closer(log_Kd, rough.max(axis=(1, 2))), _closer(log_dH, rough.max(axis=(0, 2))))
    density = grid.density
    cells = np.unravel_index(
        rng.choice(density.size, DRAWS, p=density.ravel() / density.sum()), density.shape
    )
    of_Kd, of_dH, of_scatter = cells
    by_Kd = density.sum(axis=(1, 2))
    return Posterior(
        np.exp(_within_a_cell(grid.log_Kd, of_Kd, rng)),
        np.exp(_within_a_cell(grid.log_dH, of_dH, rng)),
        grid.T0[cells] + rng.standard_normal(DRAWS) / np.sqrt(grid.precision[of_scatter]),
        _SCATTERS[of_scatter],
        float(np.exp(grid.log_Kd[np.argmax(by_Kd > policy.NEARLY_AS_WELL * by_Kd.max())])),
    )
