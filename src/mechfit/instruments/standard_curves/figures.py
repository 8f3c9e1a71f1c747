"""The standard curve with its samples, and how precisely it can be read."""

from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Layer, Panel, Plot
from mechfit.data.units import labelled
from mechfit.instruments.standard_curves import policy
from mechfit.instruments.standard_curves.reading_off import read_off

if TYPE_CHECKING:
    from mechfit.instruments.standard_curves.standards import Standards

_MARGIN = 1.3  # the factor by which the curve is drawn beyond the greatest standard
_SMALL = 4  # a small picture takes one point of the grid in so many


def _places(standards: "Standards") -> np.ndarray:
    """Zero is drawn where the grid begins."""
    levels = standards.concentration
    return np.log10(np.maximum(levels, levels[levels > 0].min() / policy.BEYOND))


def _curve(fit: "ExperimentFit[Standards]", step: int = 1) -> list[Layer]:
    standards = fit.experiment
    grid = fit.exposure("grid")[0]
    shown = np.flatnonzero(grid <= _MARGIN * standards.concentration.max())[::-step][::-1]
    low, middle, high = np.quantile(fit.exposure("curve")[:, shown], [0.025, 0.5, 0.975], axis=0)
    along = np.log10(grid[shown])
    x = _places(standards)
    wild = fit.outliers["signal"]
    return [
        Layer("band", along, lo=low, hi=high, tone="fit"),
        Layer("line", along, middle, tone="fit"),
        Layer("points", x[~wild], standards.signal[~wild]),
        Layer("points", x[wild], standards.signal[wild], tone="alert", label="outlier"),
    ]


def thumbnail(fit: "ExperimentFit[Standards]") -> Plot:
    x_label = labelled("concentration", fit.experiment.unit)
    return Plot(_curve(fit, _SMALL), x_label=x_label, y_label="signal", log_x=True)


def standard_curve(fit: "ExperimentFit[Standards]") -> Panel:
    standards = fit.experiment
    results = read_off(fit)
    x = _places(standards)
    layers = _curve(fit)
    controls = [
        (np.log10(sample.known / well.dilution), well.signal)
        for sample in standards._samples
        for well in sample.wells
        if sample.known and np.isfinite(well.signal)
    ]
    if controls:
        layers.insert(2, Layer("points", *np.transpose(controls), tone="faint", label="control"))
    if results.range:
        lo = [x.min(), np.log10(results.range.high)]
        hi = [np.log10(results.range.low), x.max() + np.log10(_MARGIN)]
        layers.insert(0, Layer("spans", lo=lo, hi=hi, tone="faint"))
    x_label = labelled("concentration", standards.unit)
    unit = standards._signal_unit
    misses = Layer("points", x, standards.signal - np.median(fit.prediction("signal"), axis=0))
    caption = (
        "The standards, with the fitted curve and its 95% band. A zero is drawn at the left edge. What is "
        "shaded lies outside the limits of quantification. Controls stand at their known concentrations, "
        "and were not fitted."
    )
    return Panel(
        "The standard curve",
        caption,
        [
            Plot(layers, x_label=x_label, y_label="signal", y_unit=unit, role="fit", log_x=True),
            Plot([misses], x_label=x_label, y_label="residual", y_unit=unit, role="residuals", log_x=True),
        ],
    )
