"""A sketch as Plotly draws it, with the change that each point and each edge stands for."""

import html
import math
from typing import Any

import msgspec
import numpy as np

from mechfit.app.answers import Chart
from mechfit.app.changes import Change
from mechfit.data.panels import Layer
from mechfit.data.sketch import Edge, Pick, Sketch
from mechfit.data.units import labelled
from mechfit.reporting.panel_figures import colour_of
from mechfit.reporting.shapes import GREY, INK, ORANGE

_MOST_DRAWN, _MOST_IN_A_KEY = 5000, 12
_MOST_DASHED = 2  # edges; many are drawn more lightly


def chart(sketch: Sketch, run: str, part: str, title: str, *, piece: bool = False) -> Chart:
    def change(handle: Pick | Edge) -> Change:
        name = f"{handle.setting}[{part}]" if part else handle.setting
        return Change(
            "set" if handle.stated is None else "toggle",
            run,
            name,
            stated=handle.stated or "",
            everywhere=piece,
        )

    plot, picks = sketch.plot, {each.layer: each for each in sketch.picks if not piece}
    traces = []
    for at, layer in enumerate(plot.layers):
        if layer.kind in ("points", "line") and np.size(layer.x):
            traces.append(trace := _trace(layer, plot.log_x))
            if pick := picks.get(at):
                trace["meta"] = {"change": change(pick), "items": pick.items}
                trace["hovertext"] = [*map(_text, pick.items)] if len(pick.items) > 1 else ""
    spans = [
        each for layer in plot.layers if layer.kind == "spans" for each in np.transpose([layer.lo, layer.hi])
    ]
    few = len(sketch.edges) <= _MOST_DASHED
    edge = {"color": ORANGE, "width": 2.5 if few else 1.5, "dash": "dash" if few else "solid"}
    axis = {"showgrid": False, "zeroline": False, "linecolor": GREY, "ticks": "outside", "automargin": True}
    y_label = labelled(plot.y_label, plot.y_unit)
    layout = {
        "xaxis": axis | {"title": {"text": _text(plot.x_label)}, "type": "log" if plot.log_x else "linear"},
        "yaxis": axis | {"title": {"text": _text(y_label)}, "exponentformat": "power"},
        "shapes": [
            {"type": "line", "x0": e.x, "x1": e.x, "y0": 0, "y1": 1, "yref": "paper", "line": edge}
            for e in sketch.edges
        ],
        "yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "margin": {"l": 55, "r": 10, "t": 25, "b": 40},
        "showlegend": 0 < sum(each["showlegend"] for each in traces) <= _MOST_IN_A_KEY,
        "legend": {"itemclick": False, "itemdoubleclick": False, "bordercolor": GREY, "borderwidth": 0.5},
        "hovermode": "closest",
        "uirevision": run,
    }
    edges = [
        {
            "change": change(e),
            "within": e.within,
            "template": e.template,
            "origin": e.origin,
            "scale": e.scale,
        }
        for e in sketch.edges
    ]
    content = {"data": traces + [_shading(spans)] * bool(spans), "layout": layout, "edges": edges}
    return Chart(
        title + sketch.title,
        sketch.hint,
        msgspec.json.encode(content, enc_hook=lambda each: each.tolist()).decode(),
    )


def _text(words: str) -> str:
    """Plotly reads some tags in any text."""
    return html.escape(words, quote=False)


def _trace(layer: Layer, log_x: bool) -> dict[str, Any]:
    x, y = (
        np.asarray(each, float)[:: math.ceil(np.size(layer.x) / _MOST_DRAWN)] for each in (layer.x, layer.y)
    )
    colour, faint = colour_of(layer), layer.tone == "faint"
    return {
        "x": _short(10**x if log_x else x),
        "y": _short(y),
        "name": _text(layer.label),
        "showlegend": bool(layer.label),
        "mode": "markers" if layer.kind == "points" else "lines",
        "marker": {
            "color": colour,
            "size": 9 if len(x) < 150 else 5,
            "symbol": "circle-open" if faint else "circle",
        },
        "line": {"color": colour, "width": 1.3, "dash": "dot" if faint else "solid"},
        "hoverinfo": "x+y+text+name",
    }


def _shading(spans: list[np.ndarray]) -> dict[str, Any]:
    """As a trace, because every shape can be dragged."""
    return {
        "x": [each for lo, hi in spans for each in (lo, lo, hi, hi, None)],
        "y": [0, 1, 1, 0, None] * len(spans),
        "yaxis": "y2",
        "mode": "none",
        "fill": "toself",
        "fillcolor": "rgba(138, 147, 158, 0.16)",
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _short(values: np.ndarray) -> list[float]:
    return [float(f"{each:.7g}") for each in values]
