"""Draws as the records that a summary holds."""

import re

import jax
import numpy as np

from mechfit.data.quantiles import quantiles
from mechfit.inference.diagnose import Mixing
from mechfit.inference.engine import evidence as engine
from mechfit.inference.sampling import Sampled
from mechfit.inputs.setup import Setup
from mechfit.keys import keys
from mechfit.language import angles
from mechfit.language.naming import axes, scalars
from mechfit.language.problem import Problem
from mechfit.language.trace import Variable
from mechfit.results.common import Evidence, Part, moments
from mechfit.results.fit import Parameter

NEGLIGIBLE = 0.02  # a share of the posterior; from 2.5% on it would hold an end of an interval
_BODY = (0.1, 0.9)  # two like normals whose bodies overlap make one broad peak, whose median is an answer

type Statistics = tuple[str, float, float, float, float, float, float | None, float | None, float | None]


def statistics(draws: np.ndarray, unit: str, mixed: Mixing | None) -> Statistics:
    """The fields of the record of that name, with which its subclasses begin."""
    if mixed is None:
        return *moments(draws, unit), None, None, None
    return *moments(draws, unit), mixed.r_hat, mixed.ess_bulk, mixed.ess_tail


def by_mode(draws: np.ndarray, modes: np.ndarray, /) -> list[Part] | None:
    """A quantity in each mode, if enough of the posterior has it clear of where the largest mode does."""
    if not modes.any() or not np.isfinite(draws).all():
        return None
    parts = [draws[modes == at] for at in np.unique(modes)]
    shares = np.array([each.size / draws.size for each in parts])
    lo, hi = np.transpose([quantiles(each, _BODY) for each in parts])
    clear = np.maximum(lo - hi[0], lo[0] - hi) > 1e-12 * np.abs(draws).max()
    if shares[clear].sum() < NEGLIGIBLE:
        return None
    return [Part(share, *moments(each, "")[1:4]) for share, each in zip(shares, parts, strict=True)]


def parameters(setup: Setup, sampled: Sampled, modes: np.ndarray) -> dict[str, Parameter]:
    problem = setup.problem
    found: dict[str, Parameter] = {}
    truth = setup.truth
    if truth and sampled.centres:
        turned = angles.around(problem, {n: np.array([each]) for n, each in truth.items()}, sampled.centres)
        truth = {name: turned[name][0] for name in truth}
    truth = scalars(problem, truth)
    for variable in problem.variables.values():
        if variable.artefact:
            continue
        labels = axes(problem, variable).values()
        names = keys(variable.name, labels)
        texts = priors_in_words(problem, variable)
        priors = np.repeat(texts, len(names) // len(texts))
        for name, label, prior in zip(names, keys(variable.label, labels), priors.tolist(), strict=True):
            numbers = statistics(sampled.scalars[name], variable.unit, sampled.mixing.get(name))
            held = re.fullmatch(r"Fixed\(([^][]+)\)", prior)
            if held and name in sampled.mixing:
                numbers = statistics(np.array([float(held[1])]), variable.unit, None)  # see particular.py
            found[name] = Parameter(
                *numbers,
                label,
                variable.kind,
                variable.about,
                prior,
                float(truth[name]) if name in truth else None,
                modes=by_mode(sampled.scalars[name], modes),
            )
    return found


def priors_in_words(problem: Problem, variable: Variable) -> list[str]:
    """One for each experiment or group that has its own."""
    prior = problem.prototype.sites[variable.name].prior
    if prior is None:
        return [""]
    parents = problem.structure.parents.get(variable.name)
    if parents:
        named = dict.fromkeys("artefacts" if problem.variables[each].artefact else each for each in parents)
        return [f"{prior.family}, given {', '.join(named)}"]
    if problem.program.experiments == 1:
        return [repr(prior)]
    axis = problem.structure.axis(variable.name)
    rows = range(len(axis.labels) if axis else 1)
    return [repr(jax.tree.map(lambda leaf, row=row: leaf[row], prior)) for row in rows]


def evidence(found: engine.Evidence | None) -> Evidence | None:
    if found is None:
        return None
    return Evidence(found.value, found.error, found.method, [*found.runs], [*found.citations])
