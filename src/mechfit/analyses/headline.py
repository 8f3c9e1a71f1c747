"""The numbers that a paper's table gives: a row for each group, and a column for each chief quantity."""

from collections.abc import Mapping

import numpy as np

from mechfit.analyses import estimates, policy
from mechfit.analyses.fit import Fit, Section
from mechfit.keys import Key
from mechfit.results.common import Remarks, overlaid
from mechfit.results.fit import Facts, Headline, Reported

_MOST_COLUMNS = 12


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    return Section(facts=Facts(headline=table(fit, fit.section("bounds").remarks)))


def table(fit: Fit, remarks: Mapping[str, Remarks]) -> list[Headline]:
    """Where the runs of a group differ in more than their preparation, each has its own row."""
    names = _chief(fit)
    if not names:
        return []
    groups: dict[str, list[str]] = {}
    for run, each in fit.setup.experiments.items():
        if not each.control:
            groups.setdefault(each.group, []).append(run)

    def row(title: str, group: str, runs: list[str]) -> Headline:
        keys = {name: _keys(fit, name, runs) for name in names}
        cells = {name: _reported(fit, name, own, remarks) for name, own in keys.items() if own}
        return Headline(title, group, runs, cells)

    rows = []
    for group, runs in groups.items():
        if any(_divides(fit, name, runs) for name in names):
            rows += [row(run, group, [run]) for run in runs]
        else:
            rows.append(row(group or (runs[0] if len(runs) == 1 else "all runs"), group, runs))
    return rows


def _chief(fit: Fit) -> list[str]:
    """Those that the models' families name or, if the first names none, all but the nuisances."""
    problem = fit.problem
    names = problem.structure.headline or [
        name
        for name, each in problem.variables.items()
        if (each.kind != "nuisance" or name in problem.program.pooled) and not (each.group or each.artefact)
    ]
    variables = [problem.variables[name] for name in names]
    return [
        each.name
        for each in variables
        if not each.shape and (each.kind != "nuisance" or each.name in problem.program.pooled)
    ][:_MOST_COLUMNS]


def _keys(fit: Fit, name: str, runs: list[str]) -> list[Key]:
    structure = fit.problem.structure
    return list(dict.fromkeys(structure.key(name, run) for run in runs if run in structure.owners(name)))


def _divides(fit: Fit, name: str, runs: list[str]) -> bool:
    """Whether the runs have different values of it by their nature, and not only by their nuisances."""
    problem = fit.problem
    keys = _keys(fit, name, runs)
    if len(keys) < 2:
        return False
    sources = {name, *problem.structure.depends_on[name]}
    if sources & set(problem.program.pooled):
        return True
    return all(problem.variables[each].kind != "nuisance" for each in sources) and _differ(fit, keys)


def _differ(fit: Fit, keys: list[Key]) -> bool:
    levels = np.array([fit.levels(key) for key in keys])
    return bool(np.any(np.ptp(levels, axis=0) > policy.SLIGHT * np.ptp(levels[0])))


def _reported(fit: Fit, name: str, keys: list[Key], remarks: Mapping[str, Remarks]) -> Reported:
    """Runs that have values of their own are never averaged: the mean's interval might hold none of them."""
    variable = fit.problem.variables[name]
    measured = [key for key in keys if key not in remarks]
    first = (measured or keys)[0]
    low, median, high = fit.levels(first)
    modes = estimates.by_mode(fit.sampled.scalars[first], fit.modes)
    found = Reported(variable.unit, low, median, high, variable.label, modes=modes)
    if not measured:
        return overlaid(found, remarks[keys[0]])
    if len(measured) > 1 and _differ(fit, measured):
        lows, medians, highs = np.transpose([fit.levels(key) for key in measured])
        found.low = lows.min()
        found.median = np.median(medians)
        found.high = highs.max()
        found.over_runs = True
    return found
