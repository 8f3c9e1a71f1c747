"""Every measurement, fitted or not, with the bands that the report draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from mechfit.analyses import residuals
from mechfit.analyses.fit import Fit
from mechfit.analyses.reweighting import LEVELS
from mechfit.data.quantiles import by_point
from mechfit.language.predict import Predicted


def groups(fit: Fit, prior: Mapping[str, Predicted]) -> dict[str, xr.Dataset]:
    return {
        f"fitted/{name}": _curve(each, prior.get(name), fit.set_aside(name))
        for name, each in fit.forecast.observables.items()
        if each.value is not None
    }


def _curve(predicted: Predicted, foreseen: Predicted | None, set_aside: np.ndarray) -> xr.Dataset:
    points = {
        "experiment": predicted.experiment,
        "number": predicted.number,
        "used": predicted.used,
        "value": predicted.value,
        "x": predicted.x,
        "censored": predicted.side if np.any(predicted.side) else None,
        "outlier": residuals.outliers(predicted) | set_aside,
    }
    bands = {
        "fit": predicted.fitted,
        "predictive": predicted.replica,
        "prior_predictive": foreseen.replica if foreseen else None,
    }
    variables: dict[str, Any] = {name: ("point", each) for name, each in points.items() if each is not None}
    for name, draws in bands.items():
        if draws is not None:
            variables[name] = ("quantile", "point"), by_point(np.nan_to_num(draws), LEVELS)
    observable = predicted.observable
    attributes = {name: getattr(observable, name) for name in ("name", "unit", "x_label", "point")}
    return xr.Dataset(variables, {"quantile": list(LEVELS)}, attributes)
