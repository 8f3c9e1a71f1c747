"""The figure and the row of numbers that a calorimetrist expects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Layer, Panel, Plot, Table
from mechfit.instruments.itc import findings
from mechfit.instruments.itc.backgrounds import fitted_background
from mechfit.instruments.itc.least_squares import fit as by_least_squares
from mechfit.instruments.itc.sketches import power
from mechfit.physics.binding import R

if TYPE_CHECKING:
    from mechfit.instruments.itc.titration import Titration

_CAPTION = (
    "Each point is a shot's heat for each mole injected, less the fitted heat of dilution, and the band "
    "holds the true curve with 95% probability. Error bars are one standard error of the integration. "
    "A thermogram is drawn above, less its baseline, and the residuals are drawn below."
)
_OF_BASELINE = "The power as it was recorded, with the baseline and the windows that were integrated."


def titration(fit: ExperimentFit[Titration]) -> Panel | None:
    """The figure that journals expect."""
    run = fit.experiment
    plots = [power(run.thermogram, plain=True)] if run.thermogram else []
    if "heat" in fit.predicted and run.syringe is not None:
        plots += _per_mole(fit)
    return Panel("The titration", _CAPTION, plots) if plots else None


def baseline(fit: ExperimentFit[Titration]) -> Panel | None:
    trace = fit.experiment.thermogram
    if not trace or trace.baseline is None:
        return None
    return Panel("The baseline", _OF_BASELINE, [power(trace)])


def _per_mole(fit: ExperimentFit[Titration]) -> list[Plot]:
    run = fit.experiment
    assert run.syringe is not None
    outlier = fit.outliers["heat"]
    used = run.used
    x, x_label = run.progress
    moles = 1e-3 * run.syringe * run.volume
    background = fitted_background(fit)
    y = np.asarray((run.heat - background) / moles)
    errors = None if run.heat_error is None else run.heat_error / moles
    lo, middle, hi = (np.quantile(fit.predicted["heat"], [0.025, 0.5, 0.975], axis=0) - background) / moles

    def points(
        y: np.ndarray, which: np.ndarray, tone: Literal["data", "faint", "alert"], label: str = ""
    ) -> Layer:
        ends = ((), ()) if errors is None else ((y - errors)[which], (y + errors)[which])
        return Layer("points", x[which], y[which], lo=ends[0], hi=ends[1], tone=tone, label=label)

    # A small first shot may lie far off, and would squeeze the rest.
    near = np.abs(y - np.clip(y, y[used].min(), y[used].max())) < 0.3 * np.ptp(y[used])
    curve = [
        Layer("band", x[used], lo=lo[used], hi=hi[used], tone="fit"),
        Layer("line", x[used], middle[used], tone="fit"),
        points(y, used & ~outlier, "data"),
        points(y, outlier, "alert", "outlier"),
        points(y, ~used & near, "faint", "not fitted"),
    ]
    residuals = [
        Layer("band", x[used], lo=(lo - middle)[used], hi=(hi - middle)[used], tone="fit"),
        points(y - middle, used & ~outlier, "data"),
        points(y - middle, outlier, "alert"),
    ]
    return [
        Plot(curve, x_label=x_label, y_label="heat of injectant", y_unit="kcal/mol", role="fit"),
        Plot(residuals, x_label=x_label, y_label="residual", y_unit="kcal/mol", role="residuals"),
    ]


def least_squares(fit: ExperimentFit[Titration]) -> Table | None:
    run = fit.experiment
    if run.cell is None or run.syringe is None or run.used.sum() < 5 or not findings.shows_binding(fit):
        return None
    best = by_least_squares(run)
    if best is None:
        return None
    N, Kd, dH, _ = best
    dG = R * run.temperature * np.log(1e-6 * Kd)
    return Table(
        "Least squares, for comparison",
        "One set of identical sites and a constant offset, with the concentrations taken as exact, as an "
        "instrument's software fits them. Use this to check the data against that software, not to publish.",
        {"N": (N, ""), "Kd": (Kd, "uM"), "ΔH": (dH, "kcal/mol"), "−TΔS": (dG - dH, "kcal/mol")},
    )
