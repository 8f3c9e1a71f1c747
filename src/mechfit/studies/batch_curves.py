"""A sample's small picture: its data, and its fit with a band. A page may hold thousands."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mechfit.analyses import residuals
from mechfit.analyses.assembly import Checked
from mechfit.analyses.fit import Fit
from mechfit.analyses.reweighting import LEVELS
from mechfit.data.panels import Plot
from mechfit.data.quantiles import by_point
from mechfit.data.units import pretty
from mechfit.language.predict import Predicted
from mechfit.reporting.data_figures import strands
from mechfit.results.batch import DRAWS, Curve, Layer

_MOST_POINTS = 200  # of a fit's data; a dense trace is thinned
_MOST_EXPERIMENTS = 8
_DIGITS = 4  # of the range of the numbers
_LEAST_SPAN = 20  # from the lowest dose to the highest, for a logarithmic axis


def of_fit(checked: Checked) -> Curve | None:
    own = checked.sections["model_checks"].thumbnail
    if own:
        return of_plot(own)
    for name, each in checked.fit.forecast.observables.items():
        if each.value is not None and each.used is not None and each.used.any():
            return _of_observable(checked.fit, name, each)
    return None


def of_plot(plot: Plot) -> Curve:
    layers = [
        Layer(
            each.kind,
            _rounded(each.x),
            _rounded(each.y),
            _rounded(each.lo),
            _rounded(each.hi),
            each.tone,
            each.shade,
        )
        for each in plot.layers
    ]
    return Curve(layers, plot.x_label, _with_unit(plot.y_label, plot.y_unit), plot.log_x)


def marks(points: Sequence[tuple[float, float]], curve: Curve) -> list[Layer]:
    """A specimen's readings, on the axes of its fit's curve."""
    if not len(points):
        return []
    x, y = np.transpose(points)
    return [Layer("points", _rounded(_logarithm(x) if curve.log_x else x), _rounded(y), tone="mark")]


def _of_observable(fit: Fit, name: str, predicted: Predicted) -> Curve:
    assert predicted.value is not None and predicted.used is not None
    assert predicted.number is not None and predicted.experiment is not None
    outliers = residuals.outliers(predicted) | fit.set_aside(name)
    shown = np.flatnonzero(predicted.used | outliers)
    runs = [at for at, each in enumerate(fit.setup.experiments.values()) if not each.control]
    of_runs = shown[np.isin(predicted.experiment[shown], runs[:_MOST_EXPERIMENTS])]
    shown = of_runs if len(of_runs) else shown
    if len(shown) > _MOST_POINTS:
        step = math.ceil(len(shown) / _MOST_POINTS)
        shown = np.union1d(shown[::step], shown[outliers[shown]][:_MOST_POINTS])
    along = predicted.number if predicted.x is None else predicted.x
    shown = shown[np.argsort(along[shown], kind="stable")]
    x = along[shown].astype(float)
    centres = np.asarray(predicted.replica if predicted.fitted is None else predicted.fitted)
    low, line, high = by_point(np.nan_to_num(centres[:: max(len(centres) // DRAWS, 1), shown]), LEVELS)
    is_log = predicted.x is not None and _is_geometric(x)
    across = _logarithm(x) if is_log else x

    layers = []
    experiment = predicted.experiment[shown]
    for run in np.unique(experiment):
        for on in strands(np.flatnonzero(experiment == run), predicted.number[shown], x, line):
            layers.append(
                Layer("band", _rounded(across[on]), [], _rounded(low[on]), _rounded(high[on]), "fit")
            )
            layers.append(Layer("line", layers[-1].x, _rounded(line[on]), tone="fit"))
    for tone, on in [("data", ~outliers[shown]), ("alert", outliers[shown])]:
        if on.any():
            layers.append(
                Layer("points", _rounded(across[on]), _rounded(predicted.value[shown][on]), tone=tone)
            )
    observable = predicted.observable
    x_label = observable.x_label or (observable.point if predicted.x is None else "")
    return Curve(layers, x_label, _with_unit(name, observable.unit), is_log)


def _is_geometric(x: np.ndarray) -> bool:
    """Whether these places, which are in order, lie more evenly on a logarithmic axis."""
    levels = np.unique(x[x > 0])
    if x[0] < 0 or len(levels) < 3 or levels[-1] < _LEAST_SPAN * levels[0]:
        return False
    logs = np.log(levels)
    return bool(np.diff(logs).max() / np.ptp(logs) < np.diff(levels).max() / np.ptp(levels))


def _logarithm(x: np.ndarray) -> np.ndarray:
    return np.log10(np.where(x > 0, x, np.nan))


def _with_unit(label: str, unit: str) -> str:
    return f"{label} ({pretty(unit)})" if unit else label


def _rounded(given: ArrayLike) -> list[float]:
    values = np.ravel(np.asarray(given, float))
    finite = values[np.isfinite(values)]
    if not len(finite):
        return values.tolist()
    span = finite.max() - finite.min() or abs(finite[0]) or 1.0
    return np.round(values, min(_DIGITS - 1 - math.floor(math.log10(span)), 300)).tolist()
