"""Draw the panels that a model declared."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mechfit.panels import Layer, Panel
from mechfit.reporting.canvas import BLUE, GREY, INK, ORANGE, Picture, picture
from mechfit.units import in_energy, pretty

_COLOURS = {"data": INK, "fit": BLUE, "faint": GREY, "alert": ORANGE}


def panel(shown: Panel, experiment: str, energy: str | None) -> Picture:
    height = 2.5 * len(shown.plots) + 0.5
    figure = Figure(figsize=(5.6, height))
    figure.subplots_adjust(left=0.13, right=0.98, bottom=0.5 / height, top=1 - 0.08 / height, hspace=0.27)
    for axes, plot in zip(figure.subplots(len(shown.plots), squeeze=False)[:, 0], shown.plots, strict=True):
        factor, unit = in_energy(plot.y_unit, energy)
        for layer in plot.layers:
            if np.size(layer.x) or np.size(layer.lo):
                _draw(axes, layer, factor)
        axes.set(xlabel=plot.x_label, ylabel=f"{plot.y_label} ({pretty(unit)})" if unit else plot.y_label)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(fontsize=8)
    return picture(figure, shown.title, experiment)


def _draw(axes: Any, layer: Layer, factor: float) -> None:
    style = {"color": _COLOURS[layer.tone], "label": layer.label or None}
    x, y, lo, hi = (np.asarray(each) for each in (layer.x, layer.y, layer.lo, layer.hi))
    if layer.kind == "line":
        axes.plot(x, factor * y, linewidth=0.6 if len(x) > 300 else 1.1, **style)
    elif layer.kind == "band":
        axes.fill_between(x, factor * lo, factor * hi, alpha=0.3, linewidth=0, **style)
    elif layer.kind == "spans":
        spans = np.column_stack([lo, hi - lo])
        axes.broken_barh(
            spans, (0, 1), transform=axes.get_xaxis_transform(), alpha=0.14, linewidth=0, **style
        )
    else:
        if len(lo):
            axes.vlines(x, factor * lo, factor * hi, color=style["color"], linewidth=0.8)
        face = "white" if layer.tone == "faint" else style["color"]
        axes.plot(x, factor * y, "o", markersize=3.5, markerfacecolor=face, **style)
