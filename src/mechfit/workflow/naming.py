"""How a variable's axes and single numbers are named: dG, Kd[run], mu[run,open]."""

from collections.abc import Mapping

import numpy as np

from mechfit.dsl.problem import Problem
from mechfit.dsl.recorder import Variable
from mechfit.layout import keys


def axes(problem: Problem, variable: Variable) -> dict[str, list]:
    """The labels along each of a variable's axes."""
    owners = problem.owners(variable.name)
    dim = "experiment" if len(owners) == len(problem.experiments) else f"experiment of {variable.name}"
    own = {dim: owners} if problem.per_experiment(variable) else {}
    return own | {dim: list(labels) for dim, labels in variable.dims}


def scalars(problem: Problem, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each element of each variable, keeping whatever axes run over draws."""
    found: dict[str, np.ndarray] = {}
    for name, draws in values.items():
        labels = axes(problem, problem.variables[name]).values()
        flat = draws.reshape(*draws.shape[: draws.ndim - len(labels)], -1)
        found |= dict(zip(keys(name, labels), np.moveaxis(flat, -1, 0), strict=True))
    return found
