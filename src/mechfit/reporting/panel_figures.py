"""Draw the panels that a model declared."""

import json
from collections.abc import Iterator

import numpy as np
import xarray as xr

from mechfit.data.panels import Layer, Panel, Plot, unpacked
from mechfit.data.units import in_energy, pretty
from mechfit.reporting.axes import Axes, Axis, box
from mechfit.reporting.canvas import Picture, picture
from mechfit.reporting.shapes import BLUE, GREY, INK, ORANGE

COLUMN = 3.25  # inches: the narrowest single column of the usual journals

_COLOURS = {"data": INK, "fit": BLUE, "faint": GREY, "alert": ORANGE}
_SHADES = np.array([(230, 159, 0), (60, 170, 110), (31, 111, 178), (68, 20, 100)])  # from light to dark
_HEIGHTS = {"": 1.15, "fit": 1.8, "residuals": 0.55}  # in a figure for a paper


def read(tree: xr.DataTree) -> Iterator[tuple[str, Panel]]:
    """Each with its experiment's name."""
    if "panels" in tree:
        layouts = json.loads(tree["panels"].attrs["layout"])
        ends = np.cumsum([each["numbers"] for each in layouts])
        for own, layout in zip(np.split(np.asarray(tree["panels/numbers"]), ends), layouts, strict=False):
            yield layout["experiment"], unpacked(own, layout)


def stored(
    tree: xr.DataTree, *, only: list[str] | None = None, energy: str | None = None, width: float = 5.6
) -> dict[tuple[str, str], list[Picture]]:
    """By title and caption, for `only` these experiments and for the fit as a whole."""
    found: dict[tuple[str, str], list[Picture]] = {}
    for experiment, panel in read(tree):
        if only is None or experiment in ("", *only):
            note = experiment * (only is None or len(only) > 1)
            found.setdefault((panel.title, panel.caption), []).append(_panel(panel, note, energy, width))
    return found


def _panel(shown: Panel, experiment: str, energy: str | None, width: float) -> Picture:
    paper = any(plot.role for plot in shown.plots)
    top = 0.08
    stack: list[Axes] = []
    width = COLUMN if paper else width
    for plot in shown.plots:
        height = _HEIGHTS[plot.role] if paper else 0.3 * width + 0.45
        joined = plot.role == "residuals" and stack
        top -= 0.43 * bool(joined)
        axes, factor = framed(plot, energy, top, width, height)
        for layer in plot.layers:
            if np.size(layer.x) or np.size(layer.lo):
                _draw(axes, layer, factor, 3.5 if paper else 4.5)
        x = np.concatenate([np.asarray(layer.x, dtype=float) for layer in plot.layers])
        if len(x) and not plot.log_x and np.ptp(x) > 1.1 and np.allclose(x, np.round(x), atol=0.1):
            axes.x.scale = "whole"
        if joined:
            stack[-1].x.label = ""
            stack[-1].x.numbered = False
            reach = 1.1 * max(map(abs, axes.limits("y")))
            axes.x.limits = stack[-1].limits("x")
            axes.y.limits = (-reach, reach)
            axes.horizontal(0, GREY, 0.5)
        stack.append(axes)
        top += height + 0.55
    return picture((width, top - 0.08), stack, shown.title, experiment)


def framed(plot: Plot, energy: str | None, top: float, width: float, height: float) -> tuple[Axes, float]:
    """Empty axes with the plot's labels, and the factor for its heights."""
    factor, unit = in_energy(plot.y_unit, energy)
    label = f"{plot.y_label} ({pretty(unit)})" if unit and plot.role != "residuals" else plot.y_label
    across = Axis(plot.x_label, scale="log10" if plot.log_x else "linear")
    return Axes(box(0.66, top, width - 0.76, height), across, Axis(label, room=25), True), factor


def colour_of(layer: Layer) -> str:
    if layer.shade is None:
        return _COLOURS[layer.tone]
    stops = np.linspace(0, 1, len(_SHADES))
    return "#" + "".join(f"{round(np.interp(layer.shade, stops, each)):02x}" for each in _SHADES.T)


def _draw(axes: Axes, layer: Layer, factor: float, size: float) -> None:
    colour = colour_of(layer)
    label = layer.label
    x, y, lo, hi = (np.asarray(each) for each in (layer.x, layer.y, layer.lo, layer.hi))
    if layer.kind == "line":
        axes.line(x, factor * y, colour, layer.weight or (0.6 if len(x) > 300 else 1.1), label=label)
    elif layer.kind == "band":
        axes.band(x, factor * lo, factor * hi, colour, alpha=0.3, label=label)
    elif layer.kind == "spans":
        axes.spans(lo, hi, colour, alpha=0.14, label=label)
    else:
        if len(lo):
            axes.bars(x, factor * lo, factor * hi, colour, 0.8)
        axes.dots(x, factor * y, colour, size, hollow=layer.tone == "faint", label=label)
