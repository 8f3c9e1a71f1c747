"""The figure that journals expect: each series with its fit, and the residuals below."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mechfit.data.panels import ExperimentFit, Layer, Plot
from mechfit.data.sketch import Edge, Pick, Sketch

_MOST_LABELS, _MOST_BANDS, _MOST_DRAWN = 4, 3, 48
_UNDER, _OVER = 1.6, 0.5  # the weights of a trace and of its fit, which must not hide its colour
_SMOOTH, _DENSE = 120, 250  # points along a fitted line, and along a trace


class Series(NamedTuple):
    rows: np.ndarray
    label: str = ""
    rank: float = 0.0  # series of one rank have one colour
    trace: tuple[np.ndarray, np.ndarray] | None = None  # dense readings, drawn in place of their averages


def fitted(
    fit: ExperimentFit,
    name: str,
    x: np.ndarray,
    series: Sequence[Series],
    *,
    used: Any = True,
    values: tuple[np.ndarray, np.ndarray] | None = None,
    bands: bool = True,
    **axes: Any,
) -> list[Plot]:
    """`values` are the measurements and the draws of their fit, if not those of the observation `name`."""
    y, draws = values or (getattr(fit.experiment, name), fit.predicted[name])
    outlier = np.zeros(len(y), bool) if values else fit.outliers[name]
    band, used = np.quantile(draws, [0.025, 0.5, 0.975], axis=0), np.broadcast_to(used, y.shape)
    ranks, named = sorted({each.rank for each in series}), set[float]()
    labelled = ranks if len(ranks) <= _MOST_LABELS else [ranks[0], ranks[-1]]
    data, fits, residuals = list[Layer](), list[Layer](), list[Layer]()
    for each in sorted(series[:: -(-len(series) // _MOST_DRAWN)], key=lambda each: -each.rank):
        rows, idle = each.rows[used[each.rows]], each.rows[~used[each.rows]]
        shade = ranks.index(each.rank) / (len(ranks) - 1) if len(ranks) > 1 else None
        label = each.label * (each.rank in labelled and each.rank not in named and len(ranks) > 1)
        named.add(each.rank)
        if each.trace:
            data.append(
                Layer("line", *_thinned(*each.trace), label=label, shade=shade, tone="faint", weight=_UNDER)
            )
        else:
            data.append(Layer("points", x[rows], y[rows], label=label, shade=shade))
            data.append(Layer("points", x[idle], y[idle], tone="faint"))
        if not len(rows):
            continue
        along, (lo, middle, hi) = _line(x[rows], band[:, rows], not each.trace)
        if bands and not each.trace and len(series) <= _MOST_BANDS:
            fits.append(Layer("band", along, lo=lo, hi=hi, tone="fit", shade=shade))
        tone: Any = {"tone": "data", "weight": _OVER} if each.trace else {"tone": "fit", "shade": shade}
        fits.append(Layer("line", along, middle, **tone))
        residuals.append(Layer("line" if each.trace else "points", x[rows], (y - band[1])[rows], shade=shade))
    data.append(Layer("points", x[outlier], y[outlier], tone="alert", label="outlier"))
    layers = [*data, *fits] if any(each.trace for each in series) else [*fits, *data]
    upper = Plot(layers, role="fit", **axes)
    return [upper, replace(upper, layers=residuals, role="residuals", y_label="residual")]


def sketched(
    data: Any, x: np.ndarray, y: np.ndarray, series: Sequence[Series], edges: Sequence[Edge], **axes: Any
) -> Sketch:
    """`series` has one for each curve, in order."""
    ranks, layers = sorted({each.rank for each in series}), []
    for number, each in enumerate(series, start=1):
        out, line = number in data.leave_out, _thinned(*each.trace or (x[each.rows], y[each.rows]))
        shade = None if out or len(ranks) == 1 else ranks.index(each.rank) / (len(ranks) - 1)
        label = f"{number}: {each.label}".removesuffix(f": curve {number}") + ", left out" * out
        layers.append(
            Layer(
                "line", *line, label=label * (len(series) > 1), tone="faint" if out else "data", shade=shade
            )
        )
    stated = ",".join(map(str, data.leave_out))
    picks = [Pick(at, "leave_out", [str(at + 1)], stated) for at in range(len(series) * (len(series) > 1))]
    hint = (
        "Drag a dashed line to change the range that is fitted."
        + " Click a curve to leave it out, or to take it back." * bool(picks)
    )
    return Sketch("The curves", hint, Plot(layers, **axes), picks, edges)


def window(data: Any, x: np.ndarray, unit: str, zero: float = 0.0) -> list[Edge]:
    """The edges `since` and `until`, on an axis that shows x less `zero`."""
    ends = x.min() - zero, x.max() - zero
    return [
        Edge(name, end if (stated := getattr(data, name)) is None else stated - zero, ends, f"{{}}{unit}")
        for name, end in zip(("since", "until"), ends, strict=True)
    ]


def logarithms(concentrations: np.ndarray) -> np.ndarray:
    """Zero is drawn a little below the least that is not."""
    least = concentrations[concentrations > 0].min()
    return np.log10(np.where(concentrations > 0, concentrations, least / 4))


def _line(x: np.ndarray, band: np.ndarray, smooth: bool) -> tuple[np.ndarray, np.ndarray]:
    along, first = np.unique(x, return_index=True)
    if not smooth or not 2 < len(along) < _SMOOTH:
        return along, band[:, first]
    from scipy.interpolate import PchipInterpolator

    fine = np.union1d(along, np.linspace(along[0], along[-1], _SMOOTH))
    return fine, PchipInterpolator(along, band[:, first], axis=1)(fine)


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Readings are picked, not averaged, so that the noise is drawn at its true size."""
    step = -(-len(x) // (2 * _DENSE))
    return x[::step], y[::step]
