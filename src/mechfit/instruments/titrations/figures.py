"""The binding curves, and the spectra."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Layer, Panel, Plot
from mechfit.data.record import family_of
from mechfit.instruments.common import figures
from mechfit.instruments.common.curves import members

if TYPE_CHECKING:
    from mechfit.instruments.titrations.anisotropy import Polarised
    from mechfit.instruments.titrations.spectra import Spectra

_MOST_SIGNALS = 5
_DRAWS = 200


def anisotropy(fit: ExperimentFit[Polarised]) -> Panel:
    titrant = family_of(fit.experiment).series
    x = figures.logarithms(getattr(fit.experiment, titrant))
    axes = figures.AxisLabels(f"{titrant} (µM)", "anisotropy", log_x=True)
    plots = figures.fitted(figures.observed(fit, "anisotropy", x), [figures.Plotted(np.arange(len(x)))], axes)
    caption = (
        "The band holds the true curve with 95% probability, and the residuals are drawn below. Wells "
        f"without {titrant} are drawn at the far left."
    )
    return Panel("The titration", caption, plots)


def _telling(values: np.ndarray) -> np.ndarray:
    """A few signals, spread evenly over the third that changes most."""
    by_change = np.argsort(-np.ptp(values, axis=0))
    third = len(by_change) // 3
    candidates = by_change[: max(third, _MOST_SIGNALS)]
    step = max(third // _MOST_SIGNALS, 1)
    return np.sort(candidates[::step][:_MOST_SIGNALS])


def signals(fit: ExperimentFit[Spectra]) -> Panel:
    """The measured signals, each with the multiples of the fitted shapes that suit it best."""
    data = fit.experiment
    additions = members(data.curve)[0]
    count = len(additions)
    if data._raw:
        values = data._raw.values
        names = data._raw.names
    else:
        values = data.signal.reshape(-1, count).T
        names = [f"signal {at + 1}" for at in range(values.shape[1])]
    shown = _telling(values)
    start = values[0, shown]
    shapes = fit.exposure("shapes")[..., : len(values)]  # without any padding
    shapes = shapes[:: math.ceil(len(shapes) / _DRAWS)].mT
    draws = shapes @ np.linalg.pinv(np.nan_to_num(shapes)) @ values[:, shown] - start
    x = np.tile(data.guest[additions] / data.host[additions], len(shown))
    points = figures.FittedPoints(
        x,
        (values[:, shown] - start).T.ravel(),
        draws.mT.reshape(len(draws), -1),
        used=np.ones(len(x), bool),
        outlier=np.zeros(len(x), bool),
    )
    curves = [figures.Plotted(at * count + np.arange(count), names[own], at) for at, own in enumerate(shown)]
    axes = figures.AxisLabels("guest over host", f"change in {data.technique}")
    caption = "Some of the signals that change most, with their fits. The residuals are drawn below."
    return Panel("The titration", caption, figures.fitted(points, curves, axes, bands=False))


def spectra(fit: ExperimentFit[Spectra]) -> Panel | None:
    """If there are many signals, and each is named after its wavelength."""
    measured = fit.experiment._raw
    if measured is None:
        return None
    numbers = [re.search(r"\d{3}(\.\d+)?", name) for name in measured.names]
    if len(numbers) <= 2 * _MOST_SIGNALS or not all(numbers):
        return None
    wavelengths = [float(each[0]) for each in numbers if each]
    last = len(measured.values) - 1
    layers = [Layer("line", wavelengths, own, shade=at / last) for at, own in enumerate(measured.values)]
    plot = Plot(layers, x_label="wavelength (nm)", y_label=fit.experiment.technique)
    return Panel("The spectra", "One for each addition, from light to dark.", [plot])
