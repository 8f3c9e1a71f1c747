"""The rates against the substrate, and the progress curves."""

from typing import Any

import numpy as np

from mechfit.data.panels import ExperimentFit, Panel
from mechfit.data.sketch import Sketch
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import codes, members
from mechfit.instruments.common.wording import molar


def rates(fit: ExperimentFit) -> Panel:
    data = fit.experiment
    inhibitor = np.zeros(data.rows) if data.inhibitor is None else data.inhibitor
    series = [
        figures.Series(rows, molar(inhibitor[rows[0]], 3), inhibitor[rows[0]])
        for rows in members(codes(inhibitor))
    ]
    plots = figures.fitted(
        fit,
        "rate",
        data.substrate,
        series,
        used=data.substrate > 0,
        x_label="substrate (µM)",
        y_label="rate",
        y_unit=data.rate_unit,
    )
    caption = "The initial rates with their fit, and the residuals below."
    return Panel(
        "The rates",
        caption + " Each colour is one concentration of the inhibitor." * (len(series) > 1),
        plots,
    )


def _wells(data: Any) -> tuple[list[figures.Series], dict[str, Any]]:
    levels = [(rows, data.substrate[rows[0]]) for rows in members(data.curve)]
    series = [figures.Series(rows, molar(level, 3), level) for rows, level in levels]
    return series, {"x_label": "time (s)", "y_label": "signal", "y_unit": data._unit}


def sketch(data: Any) -> Sketch:
    series, axes = _wells(data)
    return figures.sketched(
        data, data.time, data.signal, series, figures.window(data, data.time, "s"), **axes
    )


def progress(fit: ExperimentFit) -> Panel:
    series, axes = _wells(data := fit.experiment)
    plots = figures.fitted(fit, "signal", data.time, series, used=data._used(), **axes)
    caption = "Each well is coloured by its substrate. Its fit includes its own offset and filling."
    return Panel("The progress curves", caption, plots)
