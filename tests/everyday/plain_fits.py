"""A dose-response plate as it is commonly analysed, to set beside mechfit's answers.

The signals are scaled from the vehicle's mean (0) to the positive control's (1). Each compound gets a bounded
fit of four parameters, and an interval of 1.96 standard errors to each side in log IC50.
"""

import csv
import io
import math
import warnings
from collections import defaultdict
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from scipy.optimize import OptimizeWarning, curve_fit
from scipy.special import expit

from . import names

LEAST_EFFECT = 0.3  # screens commonly ask for 30 to 50% of the window before they believe a curve
REACH = math.log(100)  # how far beyond the doses an IC50 may lie
WIDEST = math.log(1e6)  # an interval that reaches further to each side than this says nothing


@dataclass(frozen=True)
class PlainFit:
    """`in_range` makes a hit for whoever sorts by IC50. A `hit` also has a fitted effect of some size."""

    ic50: float = math.nan
    low: float = -math.inf
    high: float = math.inf
    in_range: bool = False
    hit: bool = False


def logistic(log_dose, log_ic50, hill, start, end):
    return start + (end - start) * expit(hill * (log_dose - log_ic50))


def fit_curve(doses, effects):
    logs = np.log(doses)
    lower = [logs.min() - REACH, 0.2, -0.5, -0.5]
    upper = [logs.max() + REACH, 10, 0.5, 1.5]
    first = np.clip(effects[logs.argmin()], -0.4, 0.4)
    last = np.clip(effects[logs.argmax()], -0.4, 1.4)
    start = [logs[np.argmin(abs(effects - (first + last) / 2))], 1, first, last]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", OptimizeWarning)
            best, covariance = curve_fit(logistic, logs, effects, start, bounds=(lower, upper))
    except RuntimeError:
        return PlainFit()
    log_ic50 = best[0]
    in_range = bool(logs.min() <= log_ic50 <= logs.max())
    hit = in_range and bool(best[3] - best[2] >= LEAST_EFFECT)
    reach = 1.96 * math.sqrt(covariance[0, 0])
    if not reach < WIDEST:
        return PlainFit(math.exp(log_ic50), in_range=in_range, hit=hit)
    return PlainFit(math.exp(log_ic50), math.exp(log_ic50 - reach), math.exp(log_ic50 + reach), in_range, hit)


def fit_plate(plate):
    grid = np.loadtxt(io.StringIO(plate.table))
    signals = defaultdict(list)
    doses = defaultdict(list)
    for line in csv.DictReader(io.StringIO(plate.layout)):
        well = line[names.WELL]
        name = line[names.SAMPLE] or line[names.ROLE]
        signals[name].append(grid[ascii_uppercase.index(well[0]), int(well[1:]) - 1])
        if line[names.DOSE]:
            doses[name].append(float(line[names.DOSE]))
    vehicle = np.mean(signals[names.VEHICLE])
    window = np.mean(signals[names.FULL_EFFECT]) - vehicle
    return {name: fit_curve(doses[name], (np.array(signals[name]) - vehicle) / window) for name in doses}
