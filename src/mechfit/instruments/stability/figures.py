"""The unfolding curves with their fits."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Panel
from mechfit.data.sketch import Sketch
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import members
from mechfit.instruments.common.wording import molar

if TYPE_CHECKING:
    from mechfit.instruments.stability.denaturation import Denaturation
    from mechfit.instruments.stability.melts import Melts

_ICE = 273.15  # K
_DENSE = 100  # readings, beyond which a curve is drawn as a line
_MOST_CHANNELS = 4


def _curves(data: Melts) -> list[figures.Plotted]:
    found = []
    for at, rows in enumerate(members(data.curve)):
        if data.denaturant is not None:
            rank = data.denaturant[rows[0]]
            label = f"{rank:.3g} M"
        elif data.ligand is not None:
            rank = data.ligand[rows[0]]
            label = molar(rank, 3)
        else:
            rank = at
            label = f"curve {at + 1}"
        trace = None
        if data._raw:
            T, signal = data._raw[at]
            trace = (T - _ICE, signal) if len(T) > _DENSE else None
        found.append(figures.Plotted(rows, label, rank, trace))
    return found


def _axes(data: Melts) -> figures.AxisLabels:
    return figures.AxisLabels("temperature (°C)", "signal", data._unit if data.normalise_at is None else "")


def melts(fit: ExperimentFit[Melts]) -> list[Panel]:
    """One for each channel."""
    data = fit.experiment
    channels: dict[float, list[figures.Plotted]] = {}
    for curve in _curves(data):
        channel = 0 if data.channel is None else data.channel[curve.rows[0]]
        channels.setdefault(channel, []).append(curve)
    points = figures.observed(fit, "signal", data.temperature - _ICE, data.used)
    caption = (
        "Each curve with its fit, which includes its baselines, and the residuals below. A band is wider "
        "than the scatter where the curve may have drifted."
    )
    shown = list(channels.values())[:_MOST_CHANNELS]
    return [Panel("The melts", caption, figures.fitted(points, curves, _axes(data))) for curves in shown]


def sketch(data: Melts) -> Sketch:
    edges = figures.window(data.since, data.until, data.temperature, "degC", _ICE)
    celsius = data.temperature - _ICE
    return figures.sketched(celsius, data.signal, _curves(data), data.leave_out, edges, _axes(data))


def denaturation(fit: ExperimentFit[Denaturation]) -> Panel:
    data = fit.experiment
    curves = [figures.Plotted(rows, f"curve {at + 1}", at) for at, rows in enumerate(members(data.curve))]
    points = figures.observed(fit, "signal", data.denaturant, data.used)
    plots = figures.fitted(points, curves, figures.AxisLabels("denaturant (M)", "signal"))
    caption = "The band holds the true curve with 95% probability, and the residuals are below."
    return Panel("The unfolding", caption, plots)
