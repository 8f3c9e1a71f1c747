"""A chart as Plotly draws it, with the change that each point and each edge stands for."""

import html
import math

import msgspec
import numpy as np

from mechfit import Layer
from mechfit.app.answers import DrawnChart
from mechfit.app.changes import Change, Verb
from mechfit.views import Chart

type Json = dict[str, object]

_MOST_DRAWN = 5000  # points of one layer
_MOST_IN_A_KEY = 12
_MOST_DASHED = 2  # edges; many are drawn more lightly
_MOST_LARGE_MARKERS = 150
_TEXT_COLOUR = "#1d2733"
_AXIS_COLOUR = "#8a939e"
_EDGE_COLOUR = "#c8500f"


def drawn(chart: Chart, run: str) -> DrawnChart:
    """`run` is the path of its file."""
    traces = _traces(chart, run)
    edges = [
        {
            "change": _change(chart, run, each.setting, each.stated),
            "within": each.within,
            "template": each.template,
            "origin": each.origin,
            "scale": each.scale,
        }
        for each in chart.edges
    ]
    in_key = sum(bool(each["showlegend"]) for each in traces)
    layout = _layout(chart) | {"showlegend": 0 < in_key <= _MOST_IN_A_KEY, "uirevision": run}
    content = {"data": traces, "layout": layout, "edges": edges}
    encoded = msgspec.json.encode(content, enc_hook=lambda array: array.tolist())
    return DrawnChart(chart.title, chart.hint, encoded.decode())


def _change(chart: Chart, run: str, setting: str, stated: str | None) -> Change:
    """The page fills in its value."""
    verb: Verb = "set" if stated is None else "toggle"
    return Change(verb, run, setting, part=chart.part, stated=stated or "", everywhere=chart.is_piece)


def _traces(chart: Chart, run: str) -> list[Json]:
    picks = {each.layer: each for each in chart.picks}
    traces = []
    spans: list[np.ndarray] = []
    for index, layer in enumerate(chart.plot.layers):
        if layer.kind == "spans":
            spans.extend(np.transpose([layer.lo, layer.hi]))
        if layer.kind not in ("points", "line") or not np.size(layer.x):
            continue
        trace = _trace(layer, chart.colours[index], chart.plot.log_x)
        if index in picks:
            pick = picks[index]
            trace["meta"] = {"change": _change(chart, run, pick.setting, pick.stated), "items": pick.items}
            trace["hovertext"] = [_text(each) for each in pick.items] if len(pick.items) > 1 else ""
        traces.append(trace)
    if spans:
        traces.append(_shading(spans))
    return traces


def _layout(chart: Chart) -> Json:
    plot = chart.plot
    if len(chart.edges) <= _MOST_DASHED:
        edge = {"color": _EDGE_COLOUR, "width": 2.5, "dash": "dash"}
    else:
        edge = {"color": _EDGE_COLOUR, "width": 1.5, "dash": "solid"}
    axis = {
        "showgrid": False,
        "zeroline": False,
        "linecolor": _AXIS_COLOUR,
        "ticks": "outside",
        "automargin": True,
    }
    return {
        "xaxis": axis | {"title": {"text": _text(plot.x_label)}, "type": "log" if plot.log_x else "linear"},
        "yaxis": axis | {"title": {"text": _text(chart.y_label)}, "exponentformat": "power"},
        "shapes": [
            {"type": "line", "x0": each.x, "x1": each.x, "y0": 0, "y1": 1, "yref": "paper", "line": edge}
            for each in chart.edges
        ],
        "yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": _TEXT_COLOUR},
        "margin": {"l": 55, "r": 10, "t": 25, "b": 40},
        "legend": {
            "itemclick": False,
            "itemdoubleclick": False,
            "bordercolor": _AXIS_COLOUR,
            "borderwidth": 0.5,
        },
        "hovermode": "closest",
    }


def _text(words: str) -> str:
    """Plotly reads some tags in any text."""
    return html.escape(words, quote=False)


def _trace(layer: Layer, colour: str, log_x: bool) -> Json:
    step = math.ceil(np.size(layer.x) / _MOST_DRAWN)
    x = np.asarray(layer.x, float)[::step]
    y = np.asarray(layer.y, float)[::step]
    faint = layer.tone == "faint"
    return {
        "x": _short(10**x if log_x else x),
        "y": _short(y),
        "name": _text(layer.label),
        "showlegend": bool(layer.label),
        "mode": "markers" if layer.kind == "points" else "lines",
        "marker": {
            "color": colour,
            "size": 9 if len(x) < _MOST_LARGE_MARKERS else 5,
            "symbol": "circle-open" if faint else "circle",
        },
        "line": {"color": colour, "width": 1.3, "dash": "dot" if faint else "solid"},
        "hoverinfo": "x+y+text+name",
    }


def _shading(spans: list[np.ndarray]) -> Json:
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
