"""The numbers that a paper's table gives: a row for each group, and a column for each chief quantity."""

from collections.abc import Mapping

import numpy as np

from mechfit.analyses import estimates, policy
from mechfit.analyses.fit import Fit, Section
from mechfit.data.layout import by_headline
from mechfit.results.common import Remarks, moments, overlaid
from mechfit.results.fit import Facts, Headline, Reported

_MOST_COLUMNS = 12


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    return Section(facts=Facts(headline=table(fit, fit.section("model_checks").remarks)))


def table(fit: Fit, remarks: Mapping[str, Remarks]) -> list[Headline]:
    """Where the runs of a group differ in more than a nuisance, each has its own row."""
    names, groups = _chief(fit), dict[str, list[str]]()
    for run, each in fit.setup.experiments.items():
        if not each.control:
            groups.setdefault(each.group, []).append(run)
    rows = []
    for group, runs in groups.items():
        for own in [runs] if all(_agree(fit, name, runs) for name in names) else [[run] for run in runs]:
            title = own[0] if own != runs else group or (runs[0] if len(runs) == 1 else "all runs")
            cells = {
                name: _reported(fit, name, keys, remarks) for name in names if (keys := _keys(fit, name, own))
            }
            rows.append(Headline(title, group, own, cells))
    return rows if names else []


def beginnings(fit: Fit) -> tuple[str, ...]:
    """Of the names of the chief quantities."""
    return tuple(fit.problem.structure.headline)


def _chief(fit: Fit) -> list[str]:
    """Those that the models name or, if the first names none, all but the nuisances."""
    starts = beginnings(fit)
    names = [
        name
        for name, each in fit.problem.variables.items()
        if each.kind != "nuisance"
        and not each.shape
        and (name.startswith(starts) if starts else not each.group)
    ]
    return by_headline(names, starts)[:_MOST_COLUMNS]


def _keys(fit: Fit, name: str, runs: list[str]) -> list[str]:
    axis, owners = fit.problem.structure.axis(name), fit.problem.structure.owners(name)
    return list(
        {f"{name}[{axis.labels[axis.rows[run]]}]" if axis else name: 0 for run in runs if run in owners}
    )


def _agree(fit: Fit, name: str, runs: list[str]) -> bool:
    problem, keys = fit.problem, _keys(fit, name, runs)
    if len(keys) < 2 or any(
        problem.variables[n].kind == "nuisance" for n in problem.structure.depends_on[name]
    ):
        return name not in problem.program.pooled or len(keys) < 2
    levels = np.array([moments(fit.sampled.scalars[key], "")[1:4] for key in keys])
    return bool(np.all(np.ptp(levels, axis=0) <= policy.SLIGHT * np.ptp(levels[0])))


def _reported(fit: Fit, name: str, keys: list[str], remarks: Mapping[str, Remarks]) -> Reported:
    """The mean over the runs that measure it."""
    variable = fit.problem.variables[name]
    measured = [key for key in keys if key not in remarks]
    draws = np.mean([fit.sampled.scalars[key] for key in measured or keys], axis=0)
    found = Reported(
        *moments(draws, variable.unit)[:4], variable.label, modes=estimates.by_mode(draws, fit.modes)
    )
    return overlaid(found, Remarks() if measured else remarks[keys[0]])
