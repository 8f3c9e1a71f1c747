"""PEtab's priors and noise models."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as nd
import petab.v1 as petab
from jax import Array

from mechfit.errors import InputError
from mechfit.instruments.petab.files import Row
from mechfit.language.continuous import (
    Fixed,
    Laplace,
    LogNormal,
    LogUniform,
    Normal,
    TruncatedNormal,
    Uniform,
)
from mechfit.language.distribution import Distribution, Number
from mechfit.language.recorder import Recorder
from mechfit.language.truncated import Truncated

# What turns a logarithm on each scale into a natural one.
_BASES = {"log": 1.0, "log10": math.log(10)}
_FAR = 1e6  # a flat prior that has no bound is given one, this many times beyond the values in its row


class LogLaplace(Distribution):
    """Noise whose logarithm is Laplace."""

    median: Number
    scale_of_log: Number
    positive = ("median", "scale_of_log")
    robust = True

    def numpyro(self) -> Any:
        of_log = nd.Laplace(jnp.log(self.median), self.scale_of_log, validate_args=False)
        return nd.TransformedDistribution(of_log, nd.transforms.ExpTransform(), validate_args=False)

    def centre(self) -> Array:
        return jnp.broadcast_to(self.median, self.shape)


def noise(observable: Row, centre: Array, scale: Array) -> Distribution:
    base = _BASES.get(observable.get("observableTransformation", "lin"))
    laplace = observable.get("noiseDistribution") == "laplace"
    if base:
        return (LogLaplace if laplace else LogNormal)(centre, base * scale)
    return (Laplace if laplace else Normal)(centre, scale)


class StatedPrior(NamedTuple):
    distribution: Distribution
    is_of_log: bool = False
    lacked_a_bound: bool = False


def parameter(m: Recorder, row: Row) -> Number:
    name = row["parameterId"]
    prior = stated(row)
    if isinstance(prior.distribution, Fixed):
        return m.param(name, prior.distribution)
    if prior.is_of_log:
        return m.derive(name, jnp.exp(m.param(f"log_{name}", prior.distribution, group="parameters")))
    return m.param(name, prior.distribution, group="parameters")


def stated(row: Row) -> StatedPrior:
    """Without an objective prior it is flat on the parameter's scale. Every prior is cut at the bounds."""
    if not int(row["estimate"]):
        return StatedPrior(Fixed(float(row["nominalValue"])))
    kind = row.get("objectivePriorType", "parameterScaleUniform")
    if kind.startswith("parameterScale"):
        base = _BASES.get(row["parameterScale"])
    else:
        base = _BASES["log"] if kind.startswith("log") else None
    cells = petab.split_parameter_replacement_list(row.get("objectivePriorParameters"))
    given = [float(each) * (base or 1) for each in cells]
    lo = float(row["lowerBound"])
    hi = float(row["upperBound"])
    if lo == hi:
        return StatedPrior(Fixed(lo))
    is_of_log = base is not None
    if kind.lower().endswith("uniform"):
        if given:
            first, last = np.exp(given) if is_of_log else given
            lo = max(first, lo)
            hi = min(last, hi)
        return _flat(lo, hi, float(row.get("nominalValue", 0)), is_of_log)
    if len(given) != 2:
        raise InputError(f"The {kind} prior of {row['parameterId']} needs two numbers. Give them.")
    if is_of_log:
        lo = math.log(lo) if lo > 0 else -math.inf
        hi = math.log(hi)
    return StatedPrior(_peaked(given, lo, hi, is_laplace=kind.lower().endswith("laplace")), is_of_log)


def _flat(lo: float, hi: float, nominal: float, in_log: bool) -> StatedPrior:
    sizes = [abs(each) for each in (lo, hi, nominal) if 0 < abs(each) < math.inf] or [1.0]
    highest = max(sizes) * _FAR
    lowest = min(sizes) / _FAR if in_log else -highest
    ends = max(lo, lowest), min(hi, highest)
    family = LogUniform if in_log else Uniform
    return StatedPrior(family(*ends), lacked_a_bound=ends != (lo, hi))


def _peaked(given: list[float], lo: float, hi: float, *, is_laplace: bool) -> Distribution:
    """`given` are its centre and its scale."""
    bounds = [each if math.isfinite(each) else None for each in (lo, hi)]
    whole = Laplace(*given) if is_laplace else Normal(*given)
    if bounds == [None, None]:
        return whole
    return Truncated(whole, *bounds) if is_laplace else TruncatedNormal(*given, *bounds)
