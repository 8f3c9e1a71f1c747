"""The curve on a logarithmic axis of doses, for the report and for a batch's page."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Layer, Panel, Plot
from mechfit.data.quantiles import by_point
from mechfit.instruments.common.curves import codes, members

if TYPE_CHECKING:
    from mechfit.instruments.dose_response.doses import Doses

_DRAWS = 256  # for the band
_MOST_LABELS = 4
_ZERO_STRIP = 0.25  # half its width, in decades


def plot(fit: ExperimentFit[Doses]) -> Plot:
    data = fit.experiment
    curves = fit.exposure("curve")
    low, middle, high = by_point(curves[:: max(len(curves) // _DRAWS, 1)], [0.025, 0.5, 0.975])
    along = np.log10(np.geomspace(data._tested[0], data._tested[1], len(middle)))
    layers = [Layer("band", along, lo=low, hi=high, tone="fit"), Layer("line", along, middle, tone="fit")]
    x = data._log10_doses()
    is_zero = data.dose == 0
    if is_zero.any():
        at = x[is_zero][0]
        layers.append(
            Layer("spans", lo=[at - _ZERO_STRIP], hi=[at + _ZERO_STRIP], tone="faint", label="no dose")
        )
    layers += _points(fit, x, data.response)
    return Plot(layers, x_label="dose (µM)", y_label=_y_label(data), y_unit=data.response_unit, log_x=True)


def curve(fit: ExperimentFit[Doses]) -> Panel:
    data = fit.experiment
    upper = replace(plot(fit), role="fit")
    misses = data.response - np.median(fit.prediction("response"), axis=0)
    points = [replace(each, label="") for each in _points(fit, data._log10_doses(), misses)]
    caption = "The band holds the true curve with 95% probability, and the residuals are drawn below."
    if data.run is not None:
        caption += f" The curve is that of a typical {data._run_level or 'run'}, and each has its colour."
    if np.any(data.dose == 0):
        caption += " Readings without a dose lie off the axis, in the grey strip."
    lower = replace(upper, layers=points, role="residuals", y_label="residual")
    return Panel("The dose-response curve", caption, [upper, lower])


def _points(fit: ExperimentFit[Doses], x: np.ndarray, y: np.ndarray) -> list[Layer]:
    data = fit.experiment
    if data.run is None:
        layers = [Layer("points", x, y)]
    else:
        runs = members(codes(data.run))
        layers = []
        for at, rows in enumerate(runs):
            label = f"{data._run_level or 'run'} {at + 1}" if len(runs) <= _MOST_LABELS else ""
            layers.append(Layer("points", x[rows], y[rows], label=label, shade=at / (len(runs) - 1)))
    failed = fit.outliers["response"]
    if failed.any():
        layers.append(Layer("points", x[failed], y[failed], tone="alert", label="outlier"))
    return layers


def _y_label(data: Doses) -> str:
    if data.scale == "raw":
        return "response"
    return "effect" if data._from_zero else "response, of control"
