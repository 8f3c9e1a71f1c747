"""How a variable's axes and single numbers are named: dG, Kd[run], mu[run,open]."""

import math
from collections.abc import Mapping

import numpy as np

from mechfit.keys import keys
from mechfit.language.problem import Problem
from mechfit.language.trace import Variable


def axes(problem: Problem, variable: Variable) -> dict[str, list]:
    """The labels along each of a variable's axes."""
    own = {dim: list(labels) for dim, labels in variable.dims}
    axis = problem.structure.axis(variable.name)
    if not axis:
        return own
    every = problem.experiments if axis.kind == "experiment" else set(problem.arrangement.groups.values())
    taken = any(axis.kind == each.name or axis.kind in dict(each.dims) for each in problem.variables.values())
    # Variables can share an axis only if it has the same labels for all of them.
    shareable = len(axis.labels) == len(every) and not taken
    name = axis.kind if shareable else f"{axis.kind} of {variable.name}"
    return {name: axis.labels} | own


def scalars(problem: Problem, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each element of each variable, keeping whatever axes run over draws."""
    found: dict[str, np.ndarray] = {}
    for name, draws in values.items():
        labels = axes(problem, problem.variables[name]).values()
        flat = draws.reshape(*draws.shape[: draws.ndim - len(labels)], -1)
        found |= dict(zip(keys(name, labels), np.moveaxis(flat, -1, 0), strict=True))
    return found


def columns(problem: Problem) -> dict[str, int]:
    """The free coordinate of each number that has one to itself."""
    found: dict[str, int] = {}
    start = 0
    for variable in problem.program.free:
        size = math.prod(problem.program.free_shape(variable))
        names = keys(variable.name, axes(problem, variable).values())
        prior = problem.prototype.sites[variable.name].prior
        if prior is not None and not prior.event_ndim and not variable.artefact:
            found |= dict(zip(names, range(start, start + size), strict=True))
        start += size
    return found
