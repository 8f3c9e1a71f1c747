"""The figure that journals expect: each curve with its fit, and the residuals below."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Layer, Plot
from mechfit.data.sketch import Edge, Pick, Sketch

_MOST_LABELS = 4
_MOST_BANDS = 3
_MOST_DRAWN = 48
_TRACE_WEIGHT = 1.6
_FIT_WEIGHT = 0.5  # over a trace, whose colour it must not hide
_POINTS_IN_A_FIT = 120
_POINTS_IN_A_TRACE = 500


class Plotted(NamedTuple):
    rows: np.ndarray
    label: str = ""
    rank: float = 0.0  # curves of one rank have one colour
    trace: tuple[np.ndarray, np.ndarray] | None = None  # dense readings, drawn in place of their averages


class AxisLabels(NamedTuple):
    x_label: str
    y_label: str
    y_unit: str = ""
    log_x: bool = False


class FittedPoints(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    draws: np.ndarray  # of the fit at each
    used: np.ndarray
    outlier: np.ndarray


def observed(
    fit: ExperimentFit[object], name: str, x: np.ndarray, used: np.ndarray | None = None
) -> FittedPoints:
    """Those of the observation `name`, which is also the record's column."""
    draws = fit.prediction(name)
    used = np.ones(len(x), bool) if used is None else used
    return FittedPoints(x, getattr(fit.experiment, name), draws, used, fit.outliers[name])


def fitted(
    points: FittedPoints, curves: Sequence[Plotted], axes: AxisLabels, *, bands: bool = True
) -> list[Plot]:
    x = points.x
    y = points.y
    band = np.quantile(points.draws, [0.025, 0.5, 0.975], axis=0)
    ranks = sorted({each.rank for each in curves})
    to_label = _ranks_to_label(ranks)
    drawn = curves[:: math.ceil(len(curves) / _MOST_DRAWN)]
    data: list[Layer] = []
    fits: list[Layer] = []
    residuals: list[Layer] = []
    for curve in sorted(drawn, key=lambda each: -each.rank):
        rows = curve.rows[points.used[curve.rows]]
        idle = curve.rows[~points.used[curve.rows]]
        shade = _shade(curve, ranks)
        label = curve.label if curve.rank in to_label else ""
        to_label.discard(curve.rank)
        if curve.trace:
            trace = _thinned(*curve.trace)
            data.append(Layer("line", *trace, label=label, shade=shade, tone="faint", weight=_TRACE_WEIGHT))
        else:
            data.append(Layer("points", x[rows], y[rows], label=label, shade=shade))
            data.append(Layer("points", x[idle], y[idle], tone="faint"))
        if not len(rows):
            continue
        along, (lo, middle, hi) = _line(x[rows], band[:, rows], smooth=not curve.trace)
        misses = (y - band[1])[rows]
        if curve.trace:
            fits.append(Layer("line", along, middle, tone="data", weight=_FIT_WEIGHT))
            residuals.append(Layer("line", x[rows], misses, shade=shade))
            continue
        if bands and len(curves) <= _MOST_BANDS:
            fits.append(Layer("band", along, lo=lo, hi=hi, tone="fit", shade=shade))
        fits.append(Layer("line", along, middle, tone="fit", shade=shade))
        residuals.append(Layer("points", x[rows], misses, shade=shade))
    data.append(Layer("points", x[points.outlier], y[points.outlier], tone="alert", label="outlier"))
    layers = [*data, *fits] if any(each.trace for each in curves) else [*fits, *data]
    upper = Plot(layers, role="fit", **axes._asdict())
    return [upper, replace(upper, layers=residuals, role="residuals", y_label="residual")]


def _ranks_to_label(ranks: Sequence[float]) -> set[float]:
    if len(ranks) == 1:
        return set()
    return set(ranks) if len(ranks) <= _MOST_LABELS else {ranks[0], ranks[-1]}


def _shade(curve: Plotted, ranks: Sequence[float]) -> float | None:
    return ranks.index(curve.rank) / (len(ranks) - 1) if len(ranks) > 1 else None


def sketched(
    x: np.ndarray,
    y: np.ndarray,
    curves: Sequence[Plotted],
    left_out: Sequence[int],
    edges: Sequence[Edge],
    axes: AxisLabels,
) -> Sketch:
    """`curves` are in the order by which they are `left_out`, counted from 1."""
    ranks = sorted({each.rank for each in curves})
    several = len(curves) > 1
    layers = []
    for number, curve in enumerate(curves, start=1):
        line = _thinned(*(curve.trace or (x[curve.rows], y[curve.rows])))
        label = str(number) if curve.label == f"curve {number}" else f"{number}: {curve.label}"
        if number in left_out:
            layers.append(Layer("line", *line, label=f"{label}, left out", tone="faint"))
        else:
            layers.append(Layer("line", *line, label=label if several else "", shade=_shade(curve, ranks)))
    hint = "Drag a dashed line to change the range that is fitted."
    picks = []
    if several:
        stated = ",".join(map(str, left_out))
        picks = [Pick(at, "leave_out", [str(at + 1)], stated) for at in range(len(curves))]
        hint += " Click a curve to leave it out, or to take it back."
    return Sketch("The curves", hint, Plot(layers, **axes._asdict()), picks, edges)


def window(since: float | None, until: float | None, x: np.ndarray, unit: str, zero: float = 0) -> list[Edge]:
    """The edges of the fitted range, on an axis that shows x less `zero`."""
    first = x.min() - zero
    last = x.max() - zero
    ends = first, last
    template = f"{{}}{unit}"
    return [
        Edge("since", first if since is None else since - zero, ends, template),
        Edge("until", last if until is None else until - zero, ends, template),
    ]


def logarithms(concentrations: np.ndarray) -> np.ndarray:
    """Zero is drawn a little below the least that is not."""
    least = concentrations[concentrations > 0].min()
    return np.log10(np.where(concentrations > 0, concentrations, least / 4))


def _line(x: np.ndarray, band: np.ndarray, *, smooth: bool) -> tuple[np.ndarray, np.ndarray]:
    along, first = np.unique(x, return_index=True)
    if not smooth or not 2 < len(along) < _POINTS_IN_A_FIT:
        return along, band[:, first]
    from scipy.interpolate import PchipInterpolator

    fine = np.union1d(along, np.linspace(along[0], along[-1], _POINTS_IN_A_FIT))
    return fine, PchipInterpolator(along, band[:, first], axis=1)(fine)


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Readings are picked, not averaged, so that the noise is drawn at its true size."""
    step = math.ceil(len(x) / _POINTS_IN_A_TRACE)
    return x[::step], y[::step]
