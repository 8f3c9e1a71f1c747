"""The rates against the substrate, and the progress curves."""

import numpy as np

from mechfit.data.panels import ExperimentFit, Panel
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


def progress(fit: ExperimentFit) -> Panel:
    data, series = fit.experiment, []
    for rows in members(data.curve):
        level = data.substrate[rows[0]]
        series.append(figures.Series(rows, molar(level, 3), level))
    axes = {"x_label": "time (s)", "y_label": "signal", "y_unit": data._unit}
    plots = figures.fitted(fit, "signal", data.time, series, used=data._used(), **axes)
    caption = "Each well is coloured by its substrate. Its fit includes its own offset and filling."
    return Panel("The progress curves", caption, plots)
