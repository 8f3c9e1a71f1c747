"""The draws and the data, in the groups that ArviZ expects."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from mechfit.analyses import pointwise
from mechfit.analyses.fit import Fit, Section
from mechfit.data.record import as_tabulated
from mechfit.inference.sampling import Sampled
from mechfit.language.naming import axes
from mechfit.language.problem import Problem
from mechfit.results.fit import Facts


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    problem = fit.problem
    sampled = fit.sampled
    groups = {"posterior": variables(problem, sampled.values)}
    groups["prior"] = variables(problem, {name: each[None] for name, each in fit.prior.items()})
    groups |= pointwise.groups(fit, rng)
    groups |= _densities(problem, sampled, groups.get("log_likelihood", xr.Dataset())) | _measured(fit)
    if sampled.draws.diverging is not None:
        groups["sample_stats"]["diverging"] = ("chain", "draw"), sampled.draws.diverging
    if fit.modes.any():
        groups["sample_stats"]["mode"] = ("chain", "draw"), fit.modes + 1
    for at, record in enumerate(problem.experiments.values()):
        groups[f"experiments/{at}"] = xr.Dataset(
            {
                name: ([f"{name}_axis_{k}" for k in range(v.ndim)], v, {"units": record.units()[name]})
                for name, v in as_tabulated(record).items()
            }
        )
    return Section(facts=Facts(pointwise_draws=pointwise.draws(fit)), groups=groups)


def _sampled(variables: Mapping[str, Any], coords: Mapping[str, Any]) -> xr.Dataset:
    data = xr.Dataset(variables, coords)
    if not variables:
        return data
    return data.assign_coords(chain=np.arange(data.sizes["chain"]), draw=np.arange(data.sizes["draw"]))


def variables(problem: Problem, values: Mapping[str, np.ndarray]) -> xr.Dataset:
    labels = {name: axes(problem, problem.variables[name]) for name in values}
    found = {
        n: (["chain", "draw", *labels[n]], v, {"units": problem.variables[n].unit}) for n, v in values.items()
    }
    return _sampled(found, {dim: each for own in labels.values() for dim, each in own.items()})


def _densities(problem: Problem, sampled: Sampled, terms: xr.Dataset) -> dict[str, xr.Dataset]:
    z = sampled.draws.z
    both = ("chain", "draw")
    _, log_priors, _ = problem.at_values(
        {v.name: np.concatenate(sampled.values[v.name]) for v in problem.program.free}
    )
    log_priors = {name: each.reshape(*z.shape[:2], -1).sum(axis=2) for name, each in log_priors.items()}
    log_likelihood = sum((each.values.sum(axis=2) for each in terms.values()), np.zeros(z.shape[:2]))
    statistics = {
        "lp": (both, log_likelihood + sum(log_priors.values())),
        "total_log_likelihood": (both, log_likelihood),
    }
    return {
        "log_prior": _sampled({name: (both, each) for name, each in log_priors.items()}, {}),
        "sample_stats": _sampled(statistics, {}),
    }


def _measured(fit: Fit) -> dict[str, xr.Dataset]:
    """Only the measurements that were fitted."""
    observed = {}
    prior = {}
    for name, each in fit.forecast.observables.items():
        foreseen = fit.prior_predictive[name].replica
        if each.value is not None and foreseen is not None:
            observed[name] = f"{name}_point", each.value[each.used], {"units": each.observable.unit}
            prior[name] = ("chain", "draw", f"{name}_point"), foreseen[None, :, each.used]
    groups = {"observed_data": xr.Dataset(observed), "prior_predictive": _sampled(prior, {})}
    return {name: group for name, group in groups.items() if group.data_vars}
