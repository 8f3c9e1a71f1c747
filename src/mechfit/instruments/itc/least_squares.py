"""The fit that an instrument's software makes: identical sites, at exactly the stated concentrations."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import optimize

from mechfit.instruments.itc.perfusion import shot_heats
from mechfit.physics.binding import one_site

if TYPE_CHECKING:
    from mechfit.instruments.itc.titration import Titration

_LARGEST_ENTHALPY = 1000  # kcal/mol


class LeastSquares(NamedTuple):
    N: float
    Kd: float
    dH: float
    c: float  # the sites' concentration over Kd


def heat_matrix(run: Titration) -> np.ndarray:
    """From the complex's concentration after each shot to the fitted shots' heats, for a dH of 1."""
    each = [shot_heats(e, run.volume, run.cell_volume, run.heat_rule) for e in np.eye(len(run.volume))]
    return np.array(each)[:, run.used]


@functools.lru_cache(4)
def fit(run: Titration) -> LeastSquares | None:
    """dH and the offset enter linearly, so only N and Kd are searched: on a grid, and on from its best.

    None if N runs off to the end of its range, or dH beyond anything chemical.
    """
    kept, added = run.shares
    assert run.cell is not None and run.syringe is not None
    stated = float(run.cell)
    cell = stated * kept
    syringe = run.syringe * added
    heat = np.asarray(run.heat)[run.used]
    macromolecule, ligand = (syringe, cell) if run.reverse else (cell, syringe)
    to_heats = heat_matrix(run)

    def solved(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        N, Kd = np.exp(logs[..., None])
        shape = one_site(N * macromolecule, ligand, Kd) @ to_heats
        centred = shape - shape.mean(axis=-1, keepdims=True)
        dH = centred @ heat / (np.sum(centred**2, axis=-1) + 1e-300)
        return heat - heat.mean() - dH[..., None] * centred, dH

    lo, hi = np.log([[0.02, 1e-7 * stated], [50, 1e4 * stated]])
    grid = np.array(np.meshgrid(*np.linspace(lo, hi, 82)[1:-1].T)).reshape(2, -1)
    start = grid[:, np.argmin(np.sum(solved(grid)[0] ** 2, axis=1))]
    best = optimize.least_squares(lambda logs: solved(logs)[0], start, bounds=(lo, hi)).x
    if not lo[0] + 0.01 < best[0] < hi[0] - 0.01 or abs(solved(best)[1]) > _LARGEST_ENTHALPY:
        return None
    N, Kd = np.exp(best)
    return LeastSquares(float(N), float(Kd), float(solved(best)[1]), float(N * stated / Kd))
