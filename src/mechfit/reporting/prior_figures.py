"""Figures of the priors alone, for choosing them before a fit."""

import numpy as np

from mechfit.data.units import labelled
from mechfit.reporting.axes import Axes, Axis, box
from mechfit.reporting.canvas import Picture, picture, shortened
from mechfit.reporting.quantities import spans_decades
from mechfit.reporting.shapes import BLUE, INK

_BINS = 24
_MOST_LINES = 25
_MOST_POINTS = 400
_VIEW = 2  # times the data's range, on either side


def _labelled(label: str, unit: str) -> str:
    return labelled(shortened(label), unit)


def shape(draws: np.ndarray, label: str, unit: str) -> Picture:
    wide = spans_decades(draws)
    values = np.log10(draws) if wide else draws
    lo, hi = np.quantile(values, [0.001, 0.999])
    heights, edges = np.histogram(values, _BINS, (lo, hi))
    x = np.concatenate([[lo], (edges[1:] + edges[:-1]) / 2, [hi]])
    y = np.pad(heights, 1, "edge")
    across = Axis(_labelled(label, unit), steps=4, scale="log10" if wide else "linear")
    axes = Axes(box(0.175, 0.03, 2.15, 0.42), across, Axis(steps=0, line=False))
    axes.band(x, 0 * x, y / y.max(), BLUE, alpha=0.35)
    axes.x.limits = (lo - (hi - lo) / 15, hi + (hi - lo) / 15)
    axes.y.limits = (0, 1.05)
    return picture((2.5, 0.92), [axes], f"The prior of {label}")


def simulations(
    x: np.ndarray,
    measured: np.ndarray,
    simulated: np.ndarray,
    x_label: str,
    name: str,
    unit: str,
    experiment: str,
) -> Picture:
    """The view is of the data's own size, which broad priors leave far behind."""
    step = -(-len(x) // _MOST_POINTS)
    x = x[::step]
    measured = measured[::step]
    simulated = simulated[:_MOST_LINES, ::step]
    axes = Axes(box(0.73, 0.1, 3.1, 2.1), Axis(x_label), Axis(_labelled(name, unit)))
    reach = _VIEW * (np.ptp(measured) or 1)
    lo = measured.min() - reach
    hi = measured.max() + reach
    breaks = np.flatnonzero(np.diff(x) < 0) + 1
    for each in simulated.clip(lo - 10 * reach, hi + 10 * reach):
        axes.line(np.insert(x * 1.0, breaks, np.nan), np.insert(each * 1.0, breaks, np.nan), BLUE, 0.4)
    axes.dots(x, measured, INK, 4 if len(x) < 150 else 2)
    axes.y.limits = lo, hi
    return picture(
        (4, 2.75), [axes], f"{experiment}: the measured {name}, among data simulated from the priors"
    )
