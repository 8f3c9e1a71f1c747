"""A paper's figures of several runs: their curves overlaid, and their energies side by side."""

import itertools

import numpy as np
import xarray as xr

from mechfit.data.panels import Plot
from mechfit.reporting import panel_figures, results_table
from mechfit.reporting.axes import Axes, Axis, box
from mechfit.reporting.canvas import Picture, picture, shortened
from mechfit.reporting.panel_figures import COLUMN
from mechfit.reporting.shapes import GREY, INK, RUNS
from mechfit.results.fit import Summary

_MOST_ROWS = 16
_MOST_BARS = len(RUNS)
_FARTHEST = 2.0  # times the usual end of a curve; one long run would squeeze the others into a corner


def overlays(summary: Summary, tree: xr.DataTree) -> list[Picture]:
    """Each row of the results table has a colour or, if there is one row, each run. Six go in a figure."""
    rows = summary.headline
    kinds: dict[tuple, dict[str, list[Plot]]] = {}
    titles = {run: row.title if len(rows) > 1 else run for row in rows for run in row.experiments}
    for run, panel in panel_figures.read(tree):
        for plot in (each for each in panel.plots if each.role == "fit" and run in titles):
            kinds.setdefault((plot.x_label, plot.y_label, plot.y_unit), {}).setdefault(
                titles[run], []
            ).append(plot)
    return [
        _overlay(dict(some), summary.request.energy)
        for plots in kinds.values()
        if len(plots) > 1
        for some in itertools.batched([*plots.items()][: 4 * len(RUNS)], len(RUNS))
    ]


def _overlay(plots: dict[str, list[Plot]], energy: str | None) -> Picture:
    axes, factor = panel_figures.framed(next(iter(plots.values()))[0], energy, 0.08, COLUMN, 2.4)
    for colour, (title, own) in zip(RUNS, plots.items(), strict=False):
        layers = [layer for plot in own for layer in plot.layers if layer.tone != "faint"]
        for layer in (each for each in layers if each.kind == "line"):
            axes.line(layer.x, factor * np.asarray(layer.y), colour, 0.8)
        points = [np.array([each.x, each.y]) for each in layers if each.kind == "points"]
        x, y = np.hstack([np.zeros((2, 0)), *points])
        axes.dots(x, factor * y, colour, 3, label=shortened(title, 22))
    ends = [
        max(np.asarray(each.x).max(initial=0) for each in plot.layers)
        for own in plots.values()
        for plot in own
    ]
    usual = _FARTHEST * np.median(ends)
    if max(ends) > usual > 0:
        axes.x.limits = axes.limits("x")[0] * usual / max(ends), usual
    return picture((COLUMN, 2.95), [axes], "The curves overlaid")


def signature(summary: Summary) -> list[Picture]:
    """The energies of the results table. A bound is an arrowhead, and what is not measured is left out."""
    # A population's mean and spread belong to no one row.
    of_populations = {f"{name}_{part}" for name in summary.request.pool for part in ("mean", "spread")}
    shown = [
        each
        for each in results_table.columns(summary)
        if each.scale.unit in ("kcal/mol", "kJ/mol") and not each.contrast and each.name not in of_populations
    ]
    shown = [each for each in shown if each.scale.unit == shown[0].scale.unit][:_MOST_BARS]
    if (
        not summary.model.headline
        or len(shown) < 2
        or all(not e or e.disowned for c in shown for e in c.cells)
    ):
        return []
    names = [shortened(row.title, 16) for row in summary.headline[:_MOST_ROWS]]
    across = Axis(limits=(-0.5, len(names) - 0.5), names=names, slanted=len(names) > 2)
    axes = Axes(
        box(0.66, 0.08, COLUMN - 0.76, 2.2), across, Axis(f"energy ({shown[0].scale.unit})", room=25), True
    )
    breadth = 0.8 / len(shown)
    for place, (colour, column) in enumerate(zip(RUNS, shown, strict=False)):
        label = column.label
        factor = column.scale.factor
        for row, each in enumerate(column.cells[:_MOST_ROWS]):
            x = row - 0.4 + (place + 0.5) * breadth
            if each and each.limit:
                marker = "^" if each.limit.side == ">" else "v"
                axes.dots(x, factor * each.limit.value, colour, 5, marker=marker, hollow=True)
            elif each and not each.disowned:
                axes.band(x + breadth * np.array([-0.45, 0.45]), 0, factor * each.median, colour, label=label)
                axes.bars(x, factor * each.low, factor * each.high, INK, 0.8)
                label = ""
    axes.horizontal(0, GREY)
    lo, hi = axes.limits("y")
    axes.y.limits = lo, hi + 0.16 * len(shown) * (hi - lo)  # which leaves room for the key
    return [picture((COLUMN, 2.6), [axes], "The thermodynamic signature")]
