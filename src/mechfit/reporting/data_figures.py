"""Figures of the measurements: against the fit, and against the priors."""

import itertools
from collections.abc import Mapping

import numpy as np
import xarray as xr

from mechfit.data.units import pretty
from mechfit.reporting.axes import DASHED, Axes, Axis, box
from mechfit.reporting.canvas import Picture, picture, shortened
from mechfit.reporting.shapes import BLUE, GREY, INK, ORANGE, RUNS
from mechfit.results.studies import Curves


def fit(curve: xr.Dataset, name: str, experiment: str, refits: Mapping[str, xr.Dataset]) -> Picture:
    top = Axes(box(0.73, 0.2, 4.76, 2.22), Axis(numbered=False), Axis(_axis(name, curve), room=26), key=True)
    bottom = Axes(box(0.73, 2.63, 4.76, 0.89), Axis(_x_label(curve)), Axis("residual", room=26))
    curve, x = _in_order(curve)
    centre = curve.get("fit", curve["predictive"]).values
    # A line through a shot that was not fitted, often a small one, would only show a false kink.
    value = curve["value"].values
    limited = curve.get("censored", 0 * curve["value"]).values != 0
    repeats = np.where(limited, np.nan, curve["predictive"].values)
    plots = [(top, 0 * value), (bottom, centre[1])]
    for (axes, base), (at, on) in itertools.product(plots, enumerate(_strands(curve, x, centre[1]))):
        _band(axes, x[on], (repeats - base)[:, on], 0.15, "" if at else "95% of repeats")
        _band(axes, x[on], (centre - base)[:, on], 0.35, "" if at else "95% for the curve")
        if _is_curve(x[on]):
            across, line = _broken(x[on], (centre[1] - base)[on])
            axes.line(across, line, BLUE, 1)
        for colour, (title, other) in zip(RUNS[2:], refits.items(), strict=False):
            if "fit" in other and other.sizes["point"] == len(x) and _is_curve(x[on]):
                across, line = _broken(x[on], (_in_order(other)[0]["fit"].values[1] - base)[on])
                axes.line(across, line, colour, dashes=DASHED, label=title * (not at))
    _points(top, curve, x, value)
    _residuals(bottom, curve, x, np.where(limited, np.nan, value - centre[1]))
    free = -np.inf  # where the last label ends
    for at in np.flatnonzero(curve["outlier"].values):
        if x[at] >= free:
            label = f"{curve.attrs['point']} {curve['number'].values[at]}"
            top.note(x[at], value[at], label, ORANGE)
            free = x[at] + 0.015 * (len(label) + 2) * np.ptp(x)
    bottom.x.limits = top.limits("x")
    return picture((5.6, 4), [top, bottom], f"Measured {name} with the fit and its residuals", experiment)


def compared(curves: Curves, models: list[str]) -> Picture:
    top = Axes(box(0.73, 0.2, 4.76, 2.22), Axis(numbered=False), Axis(curves.y_label, room=26), key=True)
    bottom = Axes(box(0.73, 2.63, 4.76, 0.89), Axis(curves.x_label), Axis("residual", room=26))
    size = 4 if len(curves.x) < 150 else 2
    top.dots(curves.x, curves.measured, INK, size)
    bottom.horizontal(0, GREY, 0.5)
    for at, (colour, model) in enumerate(zip(RUNS, models, strict=False)):
        line = curves.fits.get(model)
        if line:
            top.line(curves.x, line, colour, dashes=DASHED if at else (), label=shortened(model))
            bottom.dots(curves.x, np.subtract(curves.measured, line), colour, size, hollow=bool(at))
    return picture((5.6, 4), [top, bottom], "Each model's fit, and its residuals", curves.experiment)


def prior_predictive(curve: xr.Dataset, name: str, experiment: str) -> Picture:
    axes = Axes(box(0.73, 0.21, 4.76, 1.92), Axis(_x_label(curve)), Axis(_axis(name, curve)))
    curve, x = _in_order(curve)
    for on in _strands(curve, x, curve.get("fit", curve["predictive"]).values[1]):
        _band(axes, x[on], curve["prior_predictive"].values[:, on], 0.2, "", GREY)
    _points(axes, curve, x, curve["value"].values)
    return picture((5.6, 2.6), [axes], f"Measured {name} against data simulated from the priors", experiment)


def _in_order(curve: xr.Dataset) -> tuple[xr.Dataset, np.ndarray]:
    x = curve.get("x", curve["number"]).values
    order = np.argsort(x, kind="stable")
    return curve.isel(point=order), x[order]


def _strands(curve: xr.Dataset, x: np.ndarray, line: np.ndarray) -> list[np.ndarray]:
    return strands(np.flatnonzero(curve["used"].values), curve["number"].values, x, line)


def strands(at: np.ndarray, number: np.ndarray, x: np.ndarray, line: np.ndarray) -> list[np.ndarray]:
    """The points `at`, less any replicates. Several curves that stood end to end are parted."""
    once = at[np.append(True, (np.diff(x[at]) != 0) | ~np.isclose(line[at][1:], line[at][:-1], 1e-9, 0))]
    given = at[np.argsort(number[at])]
    parted = np.split(given, np.flatnonzero(np.diff(x[given]) <= 0) + 1)
    return parted if not _is_curve(x[once]) and all(_is_curve(x[each]) for each in parted) else [once]


def _is_curve(x: np.ndarray) -> bool:
    return len(x) > 2 and bool(np.all(np.diff(x) > 0))


def _broken(x: np.ndarray, *lines: np.ndarray) -> list[np.ndarray]:
    """With a break at each pause in the measurements, across which the fit is not known."""
    gaps = np.diff(x)
    pauses = np.flatnonzero(gaps[1:-1] > 8 * np.maximum(gaps[:-2], gaps[2:])) + 2
    return [np.insert(each.astype(float), pauses, np.nan) for each in (x, *lines)]


def _band(axes: Axes, x: np.ndarray, band: np.ndarray, alpha: float, label: str, colour: str = BLUE) -> None:
    if _is_curve(x):
        x, lo, hi = _broken(x, band[0], band[2])
        axes.band(x, lo, hi, colour, alpha=alpha, label=label)
    else:
        axes.bars(x, band[0], band[2], colour, 5, alpha=alpha, label=label)


def _points(axes: Axes, curve: xr.Dataset, x: np.ndarray, y: np.ndarray) -> None:
    used = curve["used"].values
    outlier = curve["outlier"].values
    size = 4.5 if len(x) < 150 else 2.5
    side = used * ~outlier * curve.get("censored", 0 * curve["value"]).values
    for which, marker, colour, hollow, label in [
        (used & ~outlier & (side == 0), "o", INK, False, "measured"),
        (side < 0, "v", INK, True, "below this limit"),
        (side > 0, "^", INK, True, "above this limit"),
        (outlier, "o", ORANGE, False, "outlier"),
        (~used, "o", GREY, True, "not fitted"),
    ]:
        if which.any():
            axes.dots(x[which], y[which], colour, size, marker=marker, hollow=hollow, label=label)


def _residuals(axes: Axes, curve: xr.Dataset, x: np.ndarray, residuals: np.ndarray) -> None:
    """Scaled to the ordinary points. One beyond that scale becomes an arrowhead at the edge."""
    ordinary = curve["used"].values & ~curve["outlier"].values
    reach = 1.15 * max(*np.abs(axes.limits("y")), np.nanmax(np.abs(residuals[ordinary]), initial=0))
    beyond = np.abs(residuals) > reach
    _points(axes, curve, x, np.where(beyond, np.nan, residuals))
    for at in np.flatnonzero(beyond)[:50]:
        colour = ORANGE if curve["used"].values[at] else GREY
        side = np.sign(residuals[at])
        axes.dots(x[at], side * reach, colour, 5.5, marker="^" if side > 0 else "v")
    axes.y.limits = -1.12 * reach, 1.12 * reach


def _axis(name: str, curve: xr.Dataset) -> str:
    return f"{name} ({pretty(curve.attrs['unit'])})" if curve.attrs["unit"] else name


def _x_label(curve: xr.Dataset) -> str:
    return curve.attrs["x_label"] or ("x" if "x" in curve else curve.attrs["point"])
