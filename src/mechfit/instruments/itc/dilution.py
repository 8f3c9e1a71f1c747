"""The evidence for binding in one run, against a model of dilution alone.

Both models are linear but for the shape of the isotherm, which is summed over a grid. Under Student-t noise
their evidences are variational bounds (Tipping and Lawrence, 2005), so a wild shot decides nothing.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from mechfit.instruments.itc import policy
from mechfit.instruments.itc.least_squares import heat_matrix
from mechfit.physics.binding import one_site

if TYPE_CHECKING:
    from mechfit.instruments.itc.titration import Titration

_FREEDOM = 4
_STEPS = 20


class Dilution:
    """`blank` holds each shot's heat of dilution as a blank gave it, or zero."""

    def __init__(self, run: Titration, blank: np.ndarray) -> None:
        assert run.syringe is not None
        self.run = run
        self.syringe = float(run.syringe)
        self.to_heats = heat_matrix(run)
        self.heat = np.asarray(run.heat - blank)[run.used]
        along = (run.shares[1] / run.shares[1][-1])[run.used]
        errors = np.zeros(len(along)) if run.heat_error is None else run.heat_error[run.used]
        self.scales = np.hypot(1, errors / (errors.mean() or 1))
        volume = run.volume[run.used]
        moles = 1e-3 * self.syringe * volume
        # Each column is scaled by its prior's standard deviation.
        self.steady = np.column_stack([10 + 0 * moles, 10 * moles])
        size = policy.WANDERS_BY_VOLUME * volume + policy.WANDERS_BY_AMOUNT * moles
        self.wandering = size[:, None] * np.column_stack([along, np.exp(-along / 0.1), np.exp(-along / 0.3)])

    def _columns(self, wandering: float = 1) -> np.ndarray:
        return np.hstack([self.steady, wandering * self.wandering])

    def log_bayes_factor(self) -> float:
        kept, added = self.run.shares
        syringe = self.syringe
        ends, c = np.reshape(np.meshgrid(np.geomspace(0.08, 2, 16), np.geomspace(0.1, 1000, 9)), (2, -1, 1))
        sites: Any = ends * syringe * added[-1] / kept[-1]  # which are filled that far along the titration
        shapes = policy.ENTHALPY * one_site(sites * kept, syringe * added, sites / c) @ self.to_heats
        columns = np.dstack([np.tile(self._columns(), (len(shapes), 1, 1)), shapes])
        binding = special.logsumexp(self._log_evidence(columns, self.heat), b=1 / len(shapes))
        alone = self._log_evidence(np.array([*map(self._columns, policy.WANDERING)]), self.heat)
        return float(binding - special.logsumexp(alone, b=[*policy.WANDERING.values()]))

    def least_Kd(self, sites: float, enthalpy: float) -> float | None:
        """Below it, binding with at least this enthalpy of either sign would have shown."""
        run = self.run
        assert run.cell is not None
        kept, added = run.shares
        Kd: Any = sites * np.geomspace(1e-3, 1e4, 57)
        cell, syringe = (float(run.cell), sites) if run.reverse else (sites, self.syringe)
        shapes = one_site(cell * kept, syringe * added, Kd[:, None]) @ self.to_heats
        rest = self.heat - np.multiply.outer(enthalpy * np.array([-2, -1, 1, 2]), shapes)
        columns = self._columns()
        factors = self._log_evidence(columns, rest).max(axis=0) - self._log_evidence(columns, self.heat)
        excluded = np.logical_and.accumulate(factors < -policy.BINDS)
        return float(Kd[excluded][-1]) if excluded.any() else None

    def _log_evidence(self, columns: np.ndarray, heat: np.ndarray) -> np.ndarray:
        """But for a constant. The coefficients are standard normal, and the noise level is optimised."""
        columns = columns / self.scales[:, None]
        heat = heat / self.scales
        floor = 1e-8 * np.max(columns[..., 0]) ** 2 / 100  # of the variance: nothing measures 0.1 ncal
        weights = np.ones(np.broadcast_shapes(columns.shape[:-1], heat.shape))
        variance = np.var(self.heat) / 10 + floor
        for _ in range(_STEPS):
            weighted = (columns * (weights / variance)[..., None]).mT
            covariance = np.linalg.inv(weighted @ columns + np.eye(columns.shape[-1]))
            mean = covariance @ (weighted @ heat[..., None])
            squares = (heat - (columns @ mean)[..., 0]) ** 2 + np.sum(columns @ covariance * columns, axis=-1)
            variance = np.mean(weights * squares, axis=-1, keepdims=True) + floor
            weights = (_FREEDOM + 1) / (_FREEDOM + squares / variance)
        fit = np.sum((_FREEDOM + 1) * np.log(weights) - np.log(variance), axis=-1)
        spread = np.trace(covariance, axis1=-2, axis2=-1) - np.linalg.slogdet(covariance)[1]
        return (fit - np.sum(mean**2, axis=(-2, -1)) - spread + columns.shape[-1]) / 2


@functools.lru_cache(4)
def weighed(run: Titration, blank: tuple[float, ...]) -> tuple[Dilution, float]:
    """A check and a table both ask for this."""
    dilution = Dilution(run, np.array(blank))
    return dilution, dilution.log_bayes_factor()


def explains(run: Titration) -> bool:
    """Whether dilution alone explains the heats. Those of a planned run are all alike, and say nothing."""
    if run.syringe is None or not np.ptp(run.heat):
        return False
    return weighed(run, (0.0,) * len(run.volume))[1] < policy.BINDS
