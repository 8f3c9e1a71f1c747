"""The unfolding curves with their fits."""

from typing import Any

import numpy as np

from mechfit.data.panels import ExperimentFit, Panel
from mechfit.data.sketch import Sketch
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import members
from mechfit.instruments.common.wording import molar

_ICE = 273.15  # K
_DENSE = 100  # readings, beyond which a curve is drawn as a line


def _drawn(data: Any) -> tuple[list[figures.Series], dict[str, Any]]:
    series = []
    for at, rows in enumerate(members(data.curve)):
        label, rank = f"curve {at + 1}", float(at)
        if data.denaturant is not None:
            label = f"{(rank := data.denaturant[rows[0]]):.3g} M"
        elif data.ligand is not None:
            label = molar(rank := data.ligand[rows[0]], 3)
        T, signal = data._raw[at] if data._raw else ((), ())
        trace = (np.subtract(T, _ICE), np.asarray(signal)) if len(T) > _DENSE else None
        series.append(figures.Series(rows, label, rank, trace))
    unit = data._unit * (data.normalise_at is None)
    return series, {"x_label": "temperature (°C)", "y_label": "signal", "y_unit": unit}


def melts(fit: ExperimentFit) -> list[Panel]:
    """One for each channel."""
    data, channels = fit.experiment, dict[float, list[figures.Series]]()
    series, axes = _drawn(data)
    for each in series:
        channels.setdefault(0 if data.channel is None else data.channel[each.rows[0]], []).append(each)
    caption = (
        "Each curve with its fit, which includes its baselines, and the residuals below. A band is wider "
        "than the scatter where the curve may have drifted."
    )
    return [
        Panel(
            "The melts",
            caption,
            figures.fitted(fit, "signal", data.temperature - _ICE, own, used=data._used(), **axes),
        )
        for own in list(channels.values())[:4]
    ]


def sketch(data: Any) -> Sketch:
    (series, axes), edges = _drawn(data), figures.window(data, data.temperature, "degC", _ICE)
    return figures.sketched(data, data.temperature - _ICE, data.signal, series, edges, **axes)


def denaturation(fit: ExperimentFit) -> Panel:
    data = fit.experiment
    series = [figures.Series(rows, f"curve {at + 1}", at) for at, rows in enumerate(members(data.curve))]
    plots = figures.fitted(
        fit, "signal", data.denaturant, series, used=data._used(), x_label="denaturant (M)", y_label="signal"
    )
    return Panel(
        "The unfolding",
        "The band holds the true curve with 95% probability, and the residuals are below.",
        plots,
    )
