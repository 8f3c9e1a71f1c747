"""The sensorgrams with their fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Panel
from mechfit.data.sketch import Edge, Sketch
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import members
from mechfit.instruments.common.wording import molar
from mechfit.instruments.sensorgrams import policy

if TYPE_CHECKING:
    from mechfit.instruments.sensorgrams.sensorgram import Sensorgram

_CAPTION = (
    "The referenced curves, with the fit in black. The fit includes each curve's own drift, steps and "
    "capacity. The residuals below are averages, and show what the mechanism does not explain."
)


def _curves(run: Sensorgram) -> list[figures.Plotted]:
    found = []
    for at, rows in enumerate(members(run.curve)):
        time = run._raw.traces[at].time if run._raw else run.time[rows]
        response = run._raw.traces[at].response if run._raw else run.response[rows]
        shown = time >= -policy.BASELINE
        level = run.analyte[rows[0]]
        found.append(figures.Plotted(rows, molar(level, 3), level, (time[shown], response[shown])))
    return found


def _axes(run: Sensorgram) -> figures.AxisLabels:
    return figures.AxisLabels("time (s)", "response", run._unit)


def sensorgrams(fit: ExperimentFit[Sensorgram]) -> Panel:
    run = fit.experiment
    plots = figures.fitted(figures.observed(fit, "response", run.time, run.used), _curves(run), _axes(run))
    return Panel("The sensorgrams", _CAPTION, plots)


def sketch(run: Sensorgram) -> Sketch:
    curves = _curves(run)
    start = run._switches[0, -1]
    end = max(each.trace[0].max() for each in curves if each.trace)
    place = end if run.dissociation is None else start + run.dissociation
    edge = Edge("dissociation", place, (start, end), "{}s", start)
    return figures.sketched(run.time, run.response, curves, run.leave_out, [edge], _axes(run))
