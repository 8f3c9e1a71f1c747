"""The sensorgrams with their fit."""

from mechfit.data.panels import ExperimentFit, Panel
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import members
from mechfit.instruments.common.wording import molar
from mechfit.instruments.sensorgrams import policy

_CAPTION = (
    "The referenced curves, with the fit in black. The fit includes each curve's own drift, steps and "
    "capacity. The residuals below are averages, and show what the mechanism does not explain."
)


def sensorgrams(fit: ExperimentFit) -> Panel:
    run, series = fit.experiment, []
    for at, rows in enumerate(members(run.curve)):
        time, response = run.time[rows], run.response[rows]
        if run._raw:
            time, response = run._raw.traces[at].time, run._raw.traces[at].response
        shown, level = time >= -policy.BASELINE, run.analyte[rows[0]]
        series.append(figures.Series(rows, molar(level, 3), level, (time[shown], response[shown])))
    axes = {"x_label": "time (s)", "y_label": "response", "y_unit": run._unit}
    return Panel(
        "The sensorgrams",
        _CAPTION,
        figures.fitted(fit, "response", run.time, series, used=run._used(), **axes),
    )
