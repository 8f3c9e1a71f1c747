"""The unfolding curves with their fits."""

import numpy as np

from mechfit.data.panels import ExperimentFit, Panel
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import members
from mechfit.instruments.common.wording import molar

_DENSE = 100  # readings, beyond which a curve is drawn as a line


def melts(fit: ExperimentFit) -> list[Panel]:
    """One for each channel."""
    data, channels = fit.experiment, dict[float, list[figures.Series]]()
    for at, rows in enumerate(members(data.curve)):
        label, rank = f"curve {at + 1}", float(at)
        if data.denaturant is not None:
            label = f"{(rank := data.denaturant[rows[0]]):.3g} M"
        elif data.ligand is not None:
            label = molar(rank := data.ligand[rows[0]], 3)
        T, signal = data._raw[at] if data._raw else ((), ())
        trace = (np.subtract(T, 273.15), np.asarray(signal)) if len(T) > _DENSE else None
        channel = 0 if data.channel is None else data.channel[rows[0]]
        channels.setdefault(channel, []).append(figures.Series(rows, label, rank, trace))
    axes = {
        "x_label": "temperature (°C)",
        "y_label": "signal",
        "y_unit": data._unit * (data.normalise_at is None),
    }
    caption = "Each curve with its fit, which includes its baselines, and the residuals below."
    return [
        Panel(
            "The melts",
            caption,
            figures.fitted(fit, "signal", data.temperature - 273.15, own, used=data._used(), **axes),
        )
        for own in list(channels.values())[:4]
    ]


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
