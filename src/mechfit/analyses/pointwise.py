"""The groups that ArviZ pairs with the posterior, draw for draw."""

import functools
from collections import defaultdict
from dataclasses import replace
from types import NoneType
from typing import Any

import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array

from mechfit.analyses.fit import Fit
from mechfit.language.compiling import compiled
from mechfit.language.continuous import Normal
from mechfit.language.dilutions import Diluted
from mechfit.language.marginal import Marginal
from mechfit.language.predict import Predicted, predict
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program

_MOST_NUMBERS = 10_000_000  # in one group: 80 MB
_FEW_NUMBERS = 1_000_000  # a whole forecast of so many normal ones costs less than compiling a brief one
_MOST_FOLDS = 199  # leaving out so small a share is all but leave-one-out; a prime does not echo a design


def groups(fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
    """`log_likelihood` always has every draw. For large data its terms are summed into folds."""
    z = fit.sampled.draws.z
    problem = fit.problem
    if _fits(fit):
        return _by_point(_predicted(problem, np.concatenate(z), rng), len(z), np.arange(z.shape[1]))
    thinned = _by_point(fit.forecast.observables, len(z), fit.kept)
    return thinned | {"thinned_log_likelihood": thinned["log_likelihood"], "log_likelihood": _by_fold(fit)}


def _predicted(problem: Problem, z: np.ndarray, rng: np.random.Generator) -> dict[str, Predicted]:
    """Each observable's log-likelihoods and replicas, at least."""
    kinds = {type(each.noise) for each in problem.prototype.observations}
    count = problem.size * len(z)
    if Marginal not in kinds:  # which is slow to compile, and no faster if it is brief
        brief = not kinds <= {Normal, Diluted, NoneType} or count > _FEW_NUMBERS
        return predict(problem, z, rng, brief=brief).observables
    found = {}
    kept = defaultdict[str, list](list)
    for some in np.array_split(z, 1 + count // _FEW_NUMBERS):
        found = predict(problem, some, rng).observables
        for name, each in found.items():
            kept[name].append((each.log_likelihood, each.replica))
    for name, parts in kept.items():
        terms, replicas = zip(*parts, strict=True)
        replica = None if replicas[0] is None else np.concatenate(replicas)
        found[name] = replace(found[name], log_likelihood=np.concatenate(terms), replica=replica)
    return found


def draws(fit: Fit) -> int:
    """At how many draws each point's log-likelihood and prediction are stored."""
    chains, length = fit.sampled.draws.z.shape[:2]
    return chains * (length if _fits(fit) else len(fit.kept))


def _fits(fit: Fit) -> bool:
    points = sum(
        (each.use if each.used is None else each.used).sum() for each in fit.forecast.observables.values()
    )
    return bool(points * fit.sampled.draws.z[..., 0].size <= _MOST_NUMBERS)


def _by_point(predictions: dict[str, Predicted], chains: int, kept: np.ndarray) -> dict[str, xr.Dataset]:
    """Only the measurements that were fitted, so that ArviZ's functions see what the likelihood saw."""
    found: dict[str, dict[str, Any]] = {"log_likelihood": {}, "posterior_predictive": {}}
    for name, each in predictions.items():
        points = f"{name}_point"
        terms = points if each.used is None or len(each.used) == len(each.use) else f"{name}_term"
        for group, dim, values, fitted in [
            ("log_likelihood", terms, each.log_likelihood, each.use),
            ("posterior_predictive", points, each.replica, each.used),
        ]:
            if values is not None:
                found[group][name] = ("chain", "draw", dim), values[:, fitted].reshape(chains, len(kept), -1)
    labels = {"chain": np.arange(chains), "draw": kept}
    return {group: xr.Dataset(variables, labels) for group, variables in found.items() if variables}


def _by_fold(fit: Fit) -> xr.Dataset:
    problem = fit.problem
    z = fit.sampled.draws.z
    folds = int(np.clip(_MOST_NUMBERS // z[..., 0].size, 1, _MOST_FOLDS))
    counts: dict[str, Any] = {}
    for each in problem.prototype.observations:
        counts[each.observable.name] = counts.get(each.observable.name, 0) + _folded(each.use, folds)
    variables = {
        name: (("chain", "draw", f"{name}_fold"), sums[:, counts[name] > 0].reshape(*z.shape[:2], -1))
        for name, sums in problem.map(_fold_sums(folds), np.concatenate(z)).items()
    }
    return xr.Dataset(variables, {"chain": np.arange(z.shape[0]), "draw": np.arange(z.shape[1])})


def _folded(terms: Any, folds: int, xp: Any = np) -> Any:
    """The terms are dealt out like cards, so that each fold spans the whole experiment."""
    return xp.pad(xp.ravel(terms), (0, -terms.size % folds)).reshape(-1, folds).sum(axis=0)


@functools.cache
def _fold_sums(folds: int) -> Any:
    @compiled
    def sums(program: Program, inputs: Inputs, z: Array) -> dict[str, Array]:
        found: dict[str, Any] = {}
        for each in (each for trace in program.traces(inputs, "free", z) for each in trace.observations):
            name = each.observable.name
            found[name] = found.get(name, 0) + _folded(each.log_likelihood, folds, jnp)
        return found

    return sums
