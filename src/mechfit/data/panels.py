"""The plain data that a model's panel returns for the report."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Layer:
    """A line, points, a band, or spans that shade the plot from each `lo` to each `hi` along x.

    For points and a band, `lo` and `hi` are the ends of the error bars and the band's edges. `shade` colours
    a layer by its place in a series, such as one of concentrations, from 0 to 1. `weight` is a line's width
    in points, if not the usual one.
    """

    kind: Literal["line", "points", "band", "spans"]
    x: ArrayLike = ()
    y: ArrayLike = ()
    lo: ArrayLike = field(default=(), kw_only=True)
    hi: ArrayLike = field(default=(), kw_only=True)
    label: str = field(default="", kw_only=True)
    tone: Literal["data", "fit", "faint", "alert"] = field(default="data", kw_only=True)
    shade: float | None = field(default=None, kw_only=True)
    weight: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Plot:
    """Layers that are drawn on one pair of axes.

    A panel with a plot whose `role` is "fit" is a figure for a paper. It is drawn one column wide, and that
    plot is also overlaid with those of the other experiments. "residuals" shares the x axis of the one above.
    With `log_x`, each x is given as its logarithm to base 10.
    """

    layers: Sequence[Layer]
    x_label: str = field(default="", kw_only=True)
    y_label: str = field(default="", kw_only=True)
    y_unit: str = field(default="", kw_only=True)
    role: Literal["", "fit", "residuals"] = field(default="", kw_only=True)
    log_x: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Panel:
    """Plots, one above the other. `caption` says how to read them."""

    title: str
    caption: str
    plots: Sequence[Plot]


@dataclass(frozen=True)
class Table:
    """One row for an experiment: a (value, unit) by column. Rows with one title make one table."""

    title: str
    caption: str
    row: Mapping[str, tuple[float, str]]


_ARRAYS = ("x", "y", "lo", "hi")


def packed(panel: Panel) -> tuple[np.ndarray, dict[str, Any]]:
    """All a panel's numbers end to end, and the rest of it, with each array's length in its place."""
    layout = dataclasses.asdict(panel)
    arrays = [np.zeros(0)]
    for layer in (layer for plot in layout["plots"] for layer in plot["layers"]):
        for name in _ARRAYS:
            arrays.append(np.ravel(np.asarray(layer[name], dtype=float)))
            layer[name] = len(arrays[-1])
    return np.concatenate(arrays), layout


def unpacked(numbers: np.ndarray, layout: Mapping[str, Any]) -> Panel:
    lengths = [layer[name] for plot in layout["plots"] for layer in plot["layers"] for name in _ARRAYS]
    arrays = iter(np.split(numbers, np.cumsum(lengths, dtype=int)))
    plots = [
        Plot(
            **plot
            | {"layers": [Layer(**each | {n: next(arrays) for n in _ARRAYS}) for each in plot["layers"]]}
        )
        for plot in layout["plots"]
    ]
    return Panel(layout["title"], layout["caption"], plots)
