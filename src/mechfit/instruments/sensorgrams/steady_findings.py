"""The call that a series at steady state gets, and what else is said of it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import Check, ExperimentFit, Side
from mechfit.data.roles import OF_APPARATUS, Role
from mechfit.data.screening import Call
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import binders
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.bounds import Limits, open_sides
from mechfit.instruments.sensorgrams import policy
from mechfit.physics.binding import R

if TYPE_CHECKING:
    from mechfit.instruments.sensorgrams.steady_state import SteadyState

_EXPLAINED = ("bound", "combinations", "saturation", *common.SIGNS_OF_WEAK_DATA)


def responds(fit: ExperimentFit[SteadyState]) -> bool:
    change = fit.exposure("height")
    return bool(fit.sound and np.median(change) > 0 and common.is_clear(change))


def _bends_upwards(series: SteadyState) -> bool:
    """Over its last two steps, the response grows faster than the concentration."""
    levels, level = np.unique(series.analyte, return_inverse=True)
    if len(levels) < 5:
        return False
    means = np.bincount(level, series.response) / np.bincount(level)
    gained = means[-3:] - means[0]
    chords = gained / (levels[-3:] - levels[0])
    return bool(gained[0] > 2 * np.ptp(means[:2]) and np.all(chords[1:] > policy.UPWARDS * chords[:-1]))


def _is_straight(fit: ExperimentFit[SteadyState]) -> bool:
    Kd = fit.draws(Role.AFFINITY, unit="uM")
    is_open = Side.ABOVE in open_sides(fit, fit.roles.first(Role.AFFINITY))
    is_beyond = np.median(Kd) > policy.OUT_OF_REACH * fit.experiment.analyte.max()
    return bool(is_open or is_beyond or _bends_upwards(fit.experiment))


def call(fit: ExperimentFit[SteadyState]) -> Call | None:
    found = binders.BindingCall(responds, _is_straight)(fit)
    if found is None:
        return None
    results = [name for name, each in fit.roles.items() if each.role not in OF_APPARATUS]
    if found.outcome in (binders.NON_BINDER, binders.UNDETERMINED):
        return replace(found, withheld=results, explains=_EXPLAINED)
    Kd = fit.draws(Role.AFFINITY, unit="uM")
    top = float(fit.experiment.analyte.max())
    if found.outcome == binders.WEAK:
        return replace(
            found,
            probability=float(np.mean(Kd > top)),
            limits=_above(fit, min(top, float(np.quantile(Kd, 0.025)))),
            withheld=fit.roles.named(Role.AMPLITUDE),
            explains=_EXPLAINED,
        )
    if found.outcome == binders.TIGHT:
        return replace(found, reason=f"{found.reason} Go on to lower concentrations.", explains=_EXPLAINED)
    return replace(found, probability=float(np.mean(Kd < policy.OUT_OF_REACH * top)))


def _above(fit: ExperimentFit[SteadyState], least: float) -> Limits:
    """For the affinity, given in µM, and for its free energy."""
    name = fit.roles.first(Role.AFFINITY)
    Kd = fit.draws(Role.AFFINITY, unit="uM")[0]
    limits: Limits = {name: (">", least * fit.posterior[name][0] / Kd)}
    for energy in fit.roles.beside(name, Role.FREE_ENERGY):
        if fit.roles[energy].unit == "kcal/mol":
            limits[energy] = ">", float(R * fit.experiment.temperature * np.log(1e-6 * least))
    return limits


def aggregation(fit: ExperimentFit[SteadyState]) -> Finding | None:
    if not _bends_upwards(fit.experiment):
        return None
    message = (
        "The response grows faster than the concentration, which no binding site does. The analyte probably "
        "aggregates or clings to the surface. Repeat the series with detergent, or with less analyte."
    )
    explains = (*common.SIGNS_OF_MISFIT, "slope", "outliers", "nonspecific", "pipetting", "dilutions")
    return Diagnosis("warn", "aggregation", message, explains=explains)


def falling(fit: ExperimentFit[SteadyState]) -> Finding | None:
    change = fit.exposure("height")
    if not fit.sound or np.median(change) > 0 or not common.is_clear(change):
        return None
    message = (
        "The response falls as the analyte rises, which would hide any binding. The analyte may bind to the "
        "reference surface, or its solvent may not be matched."
    )
    return Finding("warn", "referencing", message)


def not_steady(fit: ExperimentFit[SteadyState]) -> Finding | None:
    if not fit.experiment._rising:
        return None
    message = (
        f"The response was still rising when the injections of {fit.experiment._rising} ended, which makes "
        f"{fit.roles.first(Role.AFFINITY)} too large. Fit the kinetics with the model sensorgram, or inject "
        "for longer."
    )
    return Finding("warn", "not_steady", message)


def _reach(fit: ExperimentFit[SteadyState]) -> common.Reach | None:
    if _is_straight(fit):
        return None
    Kd = fit.draws(Role.AFFINITY, unit="uM")
    top = fit.experiment.analyte.max()
    return common.reach_of_series(top / (top + Kd), fit.roles.first(Role.AFFINITY), Kd, "analyte")


CHECKS: tuple[Check[SteadyState], ...] = (
    call,
    falling,
    aggregation,
    *common.given(responds, not_steady, common.Saturation(_reach)),
)
