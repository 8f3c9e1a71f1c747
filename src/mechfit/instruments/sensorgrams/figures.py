"""The sensorgrams with their fit."""

from typing import Any

from mechfit.data.panels import ExperimentFit, Panel
from mechfit.data.sketch import Edge, Sketch
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import members
from mechfit.instruments.common.wording import molar
from mechfit.instruments.sensorgrams import policy

_CAPTION = (
    "The referenced curves, with the fit in black. The fit includes each curve's own drift, steps and "
    "capacity. The residuals below are averages, and show what the mechanism does not explain."
)


def _drawn(run: Any) -> tuple[list[figures.Series], dict[str, Any]]:
    series = []
    for at, rows in enumerate(members(run.curve)):
        time, response = run.time[rows], run.response[rows]
        if run._raw:
            time, response = run._raw.traces[at].time, run._raw.traces[at].response
        shown, level = time >= -policy.BASELINE, run.analyte[rows[0]]
        series.append(figures.Series(rows, molar(level, 3), level, (time[shown], response[shown])))
    return series, {"x_label": "time (s)", "y_label": "response", "y_unit": run._unit}


def sensorgrams(fit: ExperimentFit) -> Panel:
    series, axes = _drawn(run := fit.experiment)
    plots = figures.fitted(fit, "response", run.time, series, used=run._used(), **axes)
    return Panel("The sensorgrams", _CAPTION, plots)


def sketch(run: Any) -> Sketch:
    series, axes = _drawn(run)
    start, end = run._switches[0, -1], max(each.trace[0].max() for each in series if each.trace)
    edge = Edge(
        "dissociation",
        end if run.dissociation is None else start + run.dissociation,
        (start, end),
        "{}s",
        start,
    )
    return figures.sketched(run, run.time, run.response, series, [edge], **axes)
