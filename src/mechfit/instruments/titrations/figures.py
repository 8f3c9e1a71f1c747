"""The binding curves, and the spectra."""

import re

import numpy as np

from mechfit.data.panels import ExperimentFit, Layer, Panel, Plot
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import members

_MOST_SIGNALS, _DRAWS = 5, 200
_BAND = "The band holds the true curve with 95% probability, and the residuals are drawn below."


def anisotropy(fit: ExperimentFit) -> Panel:
    data = fit.experiment
    x, series = figures.logarithms(getattr(data, data._series)), [figures.Series(np.arange(data.rows))]
    plots = figures.fitted(
        fit, "anisotropy", x, series, x_label=f"{data._series} (µM)", y_label="anisotropy", log_x=True
    )
    return Panel("The titration", f"{_BAND} Wells without {data._series} are drawn at the far left.", plots)


def signals(fit: ExperimentFit) -> Panel:
    """The measured signals, each with the multiples of the fitted shapes that suit it best."""
    data, first = fit.experiment, members(fit.experiment.curve)[0]
    values, names = data._raw or (
        data.signal.reshape(-1, len(first)).T,
        [f"signal {n}" for n in range(1, 400)],
    )
    ranked = np.argsort(-np.ptp(values, axis=0))
    shown = np.sort(
        ranked[: max(len(ranked) // 3, _MOST_SIGNALS)][:: max(len(ranked) // 3 // _MOST_SIGNALS, 1)][
            :_MOST_SIGNALS
        ]
    )
    shapes = fit.exposed["shapes"][:: -(-len(fit.exposed["shapes"]) // _DRAWS)].mT
    changes = values[:, shown] - values[0, shown]
    draws = shapes @ np.linalg.pinv(np.nan_to_num(shapes)) @ values[:, shown] - values[0, shown]
    series = [
        figures.Series(at * len(first) + np.arange(len(first)), names[own], at)
        for at, own in enumerate(shown)
    ]
    plots = figures.fitted(
        fit,
        "signal",
        np.tile(data.guest[first] / data.host[first], len(shown)),
        series,
        values=(changes.T.ravel(), draws.mT.reshape(len(draws), -1)),
        bands=False,
        x_label="guest over host",
        y_label=f"change in {data.technique}",
    )
    caption = "Some of the signals that change most, with their fits. The residuals are drawn below."
    return Panel("The titration", caption, plots)


def spectra(fit: ExperimentFit) -> Panel | None:
    measured = fit.experiment._raw
    numbers = [re.search(r"\d{3}(\.\d+)?", name) for name in measured.names] if measured else []
    if len(numbers) <= 2 * _MOST_SIGNALS or not all(numbers):
        return None
    x, last = [float(each[0]) for each in numbers if each], len(measured.values) - 1
    layers = [Layer("line", x, own, shade=at / last) for at, own in enumerate(measured.values)]
    plot = Plot(layers, x_label="wavelength (nm)", y_label=fit.experiment.technique)
    return Panel("The spectra", "One for each addition, from light to dark.", [plot])
