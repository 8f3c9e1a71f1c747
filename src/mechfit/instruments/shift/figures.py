"""A well's melt with its fit, and its derivative."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Layer, Panel, Plot
from mechfit.data.sketch import Sketch
from mechfit.instruments.common import figures
from mechfit.instruments.shift import findings, policy
from mechfit.instruments.shift.derivative import Derivative
from mechfit.instruments.shift.readings import Melt

if TYPE_CHECKING:
    from mechfit.instruments.shift.melt import WellMelt

_X_LABEL = "temperature (°C)"


def _axes(well: WellMelt) -> figures.AxisLabels:
    return figures.AxisLabels(_X_LABEL, "signal", well._unit)


def _read(well: WellMelt) -> Melt:
    return well._prepared.read if well._prepared else Melt(well.temperature, well.signal)


def melt(fit: ExperimentFit[WellMelt]) -> Panel:
    well = fit.experiment
    points = figures.observed(fit, "signal", well.temperature)
    upper, lower = figures.fitted(points, [figures.Plotted(np.arange(len(well.signal)))], _axes(well))
    readings = Layer("line", *_read(well), label="as read", tone="faint")
    caption = (
        "The points are means of the readings, and lie closest across a transition. The fit includes its "
        "baseline, and the residuals are below."
    )
    return Panel(
        "The melt", caption, [Plot([readings, *upper.layers], role="fit", **_axes(well)._asdict()), lower]
    )


def derivative(fit: ExperimentFit[WellMelt]) -> Panel:
    well = fit.experiment
    mended = well._prepared.mended if well._prepared else _read(well)
    slopes = Derivative.of(mended, policy.SMOOTHINGS[1])
    layers = [Layer("line", slopes.temperature, slopes.slope)]
    real = [each for each in findings.judged(fit) if each.is_real and not each.limit] if fit.sound else []
    if real:
        low, high = np.transpose([np.quantile(each.Tm, [0.025, 0.975]) for each in real])
        tops = np.array([each.found.steepest for each in real])
        heights = np.interp(tops, slopes.temperature, slopes.slope)
        layers.insert(0, Layer("spans", lo=low, hi=high, label="the model's Tm", tone="fit"))
        layers.append(Layer("points", tops, heights, label="the derivative's Tm"))
    caption = "The slope of the smoothed readings. Its peak is the Tm that an instrument's software reports."
    return Panel(
        "The derivative", caption, [Plot(layers, x_label=_X_LABEL, y_label="slope, for each degree")]
    )


def sketch(well: WellMelt) -> Sketch:
    T, signal = _read(well)
    edges = figures.window(well.since, well.until, T, "degC")
    return figures.sketched(
        T, signal, [figures.Plotted(np.arange(len(T)), "curve 1")], (), edges, _axes(well)
    )
