"""A fit of the same experiments under other settings, made to test the first and to stand beside it."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import xarray as xr

from mechfit.analyses import compiling, curves, draws, estimates
from mechfit.analyses.fit import Fit
from mechfit.inference.policy import LEAST_ESS, ROUGH_ESS
from mechfit.inference.sampling import is_slow_to_repeat
from mechfit.inputs.setup import Setup
from mechfit.results.common import Remarks, overlaid
from mechfit.results.fit import Refit

type Shown = tuple[Refit, dict[str, xr.Dataset]]  # for the summary, and the groups for posterior.nc


def of(fit: Fit, setup: Setup, rng: np.random.Generator) -> Fit:
    """It is rough if the first fit is slow to repeat, or was itself asked for the fewest draws."""
    is_hurried = fit.request.ess is not None and fit.request.ess <= LEAST_ESS
    ess = ROUGH_ESS if is_slow_to_repeat(fit.problem, fit.sampled) or is_hurried else 2 * LEAST_ESS
    with compiling.ahead(setup.problem):
        return dataclasses.replace(fit, setup=setup, sampled=fit.refit(setup.problem, ess, rng))


def shown(fit: Fit, title: str, settings: Mapping[str, str]) -> Shown:
    groups = {}
    if not fit.brief:
        groups = curves.groups(fit, {}) | {"posterior": draws.variables(fit.problem, fit.sampled.values)}
    return record(fit, title, settings, fit.section("bounds").remarks), groups


def record(fit: Fit, title: str, settings: Mapping[str, str], remarks: Mapping[str, Remarks]) -> Refit:
    parameters = estimates.parameters(fit.setup, fit.sampled, fit.modes)
    for name, each in remarks.items():
        parameters[name] = overlaid(parameters[name], each)
    evidence = estimates.evidence(fit.sampled.evidence)
    return Refit(title, dict(settings), fit.sampled.sound, parameters, evidence)
