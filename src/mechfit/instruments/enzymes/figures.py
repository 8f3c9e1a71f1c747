"""The rates against the substrate, and the progress curves."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Panel
from mechfit.data.sketch import Sketch
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import codes, members
from mechfit.instruments.common.wording import molar

if TYPE_CHECKING:
    from mechfit.instruments.enzymes.progress import ProgressCurves
    from mechfit.instruments.enzymes.rates import Rates


def _by_concentration(groups: list[np.ndarray], concentration: np.ndarray) -> list[figures.Plotted]:
    return [
        figures.Plotted(rows, molar(concentration[rows[0]], 3), concentration[rows[0]]) for rows in groups
    ]


def rates(fit: ExperimentFit[Rates]) -> Panel:
    data = fit.experiment
    inhibitor = np.zeros(len(data.rate)) if data.inhibitor is None else data.inhibitor
    curves = _by_concentration(members(codes(inhibitor)), inhibitor)
    axes = figures.AxisLabels("substrate (µM)", "rate", data.rate_unit)
    plots = figures.fitted(figures.observed(fit, "rate", data.substrate, data.substrate > 0), curves, axes)
    caption = "The initial rates with their fit, and the residuals below."
    if len(curves) > 1:
        caption += " Each colour is one concentration of the inhibitor."
    return Panel("The rates", caption, plots)


def _wells(data: ProgressCurves) -> list[figures.Plotted]:
    return _by_concentration(members(data.curve), data.substrate)


def _axes(data: ProgressCurves) -> figures.AxisLabels:
    return figures.AxisLabels("time (s)", "signal", data._unit)


def sketch(data: ProgressCurves) -> Sketch:
    edges = figures.window(data.since, data.until, data.time, "s")
    return figures.sketched(data.time, data.signal, _wells(data), data.leave_out, edges, _axes(data))


def progress(fit: ExperimentFit[ProgressCurves]) -> Panel:
    data = fit.experiment
    plots = figures.fitted(figures.observed(fit, "signal", data.time, data.used), _wells(data), _axes(data))
    caption = "Each well is coloured by its substrate. Its fit includes its own offset and filling."
    return Panel("The progress curves", caption, plots)
