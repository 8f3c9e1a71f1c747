"""What each instrument says by itself, what it adds to the joint answer, and whether they conflict."""

import itertools
from collections.abc import Mapping

import numpy as np
from msgspec import UNSET, structs
from scipy.special import ndtr, ndtri

from mechfit.analyses import consequences, headline, policy
from mechfit.analyses.fit import Fit, Section
from mechfit.analyses.reweighting import LEVELS
from mechfit.data import units
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.inference.policy import LEAST_ESS
from mechfit.inputs.setup import problem_of
from mechfit.keys import Key
from mechfit.language.marginal import Marginal
from mechfit.language.particular import split_key
from mechfit.language.problem import Problem
from mechfit.results.common import Interval, Remarks, moments
from mechfit.results.fit import Alone, Facts, Sentence, Share
from mechfit.runtime.progress import announce

_MOST_SOURCES = 6


def sources(fit: Fit) -> dict[str, list[str]]:
    """The experiments of each model or, where noise wanders and no linear test holds, each by itself."""
    own = {name: each.applied.model.name for name, each in fit.setup.experiments.items() if not each.control}
    found = {model: [name for name in own if own[name] == model] for model in own.values()}
    noises = (each.noise for each in fit.problem.prototype.observations)
    if len(found) == 1 and any(isinstance(each, Marginal) and each.wander is not None for each in noises):
        return {name: [name] for name in own}
    return {names[0] if len(names) == 1 else model: names for model, names in found.items()}


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    parts = sources(fit)
    structure = fit.problem.structure
    if len(parts) < 2 or not fit.checkable or fit.problem.program.pooled or fit.setup.earlier:
        return Section()
    shared = {}
    for key in consequences.watched(fit):
        having = [source for source, runs in parts.items() if set(runs) & set(structure.sharing(key))]
        if len(having) > 1 and fit.problem.variables[key.name].kind == "param":
            shared[key] = having
    wanted = dict.fromkeys(itertools.chain(*shared.values()))
    if len(wanted) > _MOST_SOURCES:
        return Section.unavailable("Fitting each experiment alone", f"there are more than {_MOST_SOURCES}")
    draws: dict[str, Mapping[str, np.ndarray]] = {}
    for at, source in enumerate(wanted):
        announce(f"Fitting {source} alone", at / len(wanted))
        problem = _problem(fit, parts[source])
        own = fit.refit(problem, LEAST_ESS, rng) if problem else None
        if own and own.sound:
            draws[source] = own.scalars
    found: list[Finding] = []
    shown: dict[str, dict[str, Share]] = {}
    disputed: set[str] = set()
    failed = [each for each in wanted if each not in draws]
    if failed:
        message = f"{listed(failed)} could not be fitted alone, so a conflict with the rest would go unseen."
        found.append(Finding("warn", "conflict", message))
    for key in shared:
        own_draws = _each_alone(fit, key, parts, draws)
        if len(own_draws) > 1:
            levels = {each: _levels(fit, key, values) for each, values in own_draws.items()}
            weights = {each: np.ptp(ends) ** -2.0 for each, ends in levels.items()}
            for name in (name for name in _following(fit, key) if name not in shown):
                unit = fit.problem.variables[Key(name).name].unit
                shown[name] = {
                    each: Share(_interval(values, unit), weights[each] / sum(weights.values()))
                    for each, values in _each_alone(fit, name, parts, draws, like=key).items()
                }
            found.append(_conflict(fit, key, levels, shown, len(shared)))
            if found[-1].level == "warn":
                disputed.add(key)
    if not shown:
        return Section(findings=found)
    worst = [each for each in found if each.level == "warn"][:2] or found[:1]
    sentence = Sentence("Each instrument's data were also fitted alone, to test that they agree")
    remarks = _compromises(fit, disputed, parts, draws)
    return Section(
        findings=worst, data=Alone(shown), methods=[sentence], remarks=remarks, facts=_tables(fit, remarks)
    )


def _compromises(
    fit: Fit,
    disputed: set[str],
    parts: Mapping[str, list[str]],
    draws: Mapping[str, Mapping[str, np.ndarray]],
) -> dict[str, Remarks]:
    """What follows from a disputed parameter, and whatever else the dispute has pulled out of place."""
    structure = fit.problem.structure
    found: dict[str, Remarks] = {}
    for key in consequences.watched(fit):
        name = Key(key).name
        runs = {*structure.sharing(key)}
        near = {Key(each).name for each in disputed if runs & {*structure.sharing(each)}}
        own = _each_alone(fit, key, parts, draws) if near else {}
        if own:
            levels = {each: np.quantile(values, LEVELS) for each, values in own.items()}
            joint = np.median(fit.sampled.scalars[key])
            pulled = not any(low <= joint <= high for low, _, high in levels.values())
            if pulled or near & {name, *structure.depends_on[name]}:
                found[key] = Remarks(conflict={each: ends[1] for each, ends in levels.items()})
    return found


def _tables(fit: Fit, remarks: Mapping[str, Remarks]) -> Facts:
    """The paper's table and the contrasts again, without those numbers."""
    if not remarks:
        return Facts()
    contrasts = {
        key: structs.replace(each, withheld=True)
        for key, each in (fit.section("contrasts").facts.contrasts or {}).items()
        if remarks.keys() & {key, Key.of(Key(key).name, each.reference)}
    }
    said = {**fit.section("bounds").remarks, **remarks}
    return Facts(headline=headline.table(fit, said), contrasts=contrasts or UNSET)


def _problem(fit: Fit, names: list[str]) -> Problem | None:
    """With their controls, and the priors that concern them."""
    every = fit.setup.experiments
    owners = fit.problem.structure.owners
    controls = [control for name in names for control in every[name].applied.model.controls.values()]
    own = {
        n: each
        for n, each in every.items()
        if n in names or (each.control and each.applied.model in controls)
    }
    priors = {
        key: prior
        for key, prior in fit.problem.priors.items()
        if own.keys() & {*owners(split_key(key)[0])} and split_key(key)[1] in (None, *own)
    }
    common = [name for name in fit.problem.arrangement.shared if own.keys() & {*owners(name)}]
    try:
        return problem_of(own, priors, (), common).without(fit.setup.set_aside)
    except InputError:
        return None


def _following(fit: Fit, key: str) -> list[str]:
    """The parameter, after any quantity of the paper's table that it alone decides, as dG does Kd."""
    name = Key(key).name
    structure = fit.problem.structure
    chief = [
        each
        for each in structure.leading[:1]
        if each != name
        and structure.depends_on[each] == {name}
        and structure.owners(each) == structure.owners(name)
    ]
    return [*(Key.of(each, Key(key).label) for each in chief), key]


def _each_alone(
    fit: Fit,
    key: str,
    parts: Mapping[str, list[str]],
    draws: Mapping[str, Mapping[str, np.ndarray]],
    like: str = "",
) -> dict[str, np.ndarray]:
    """Its draws from each source that has it for its group. Among fewer runs it may bear another label."""
    name = Key(key).name
    every = fit.setup.experiments
    found = {}
    groups = {every[run].group for run in fit.problem.structure.sharing(like or key)}
    for source, scalars in draws.items():
        runs = [run for run in parts[source] if every[run].group in groups]
        labels = [key, *(Key.of(name, label) for run in runs for label in (every[run].group, run)), name]
        label = next((each for each in labels if each in scalars), "")
        if runs and label:
            found[source] = scalars[label]
    return found


def _levels(fit: Fit, key: str, draws: np.ndarray) -> np.ndarray:
    levels = np.quantile(draws, LEVELS)
    return np.log(levels) if min(levels[0], fit.sampled.scalars[key].min()) > 0 else levels


def _conflict(
    fit: Fit, key: str, levels: Mapping[str, np.ndarray], shown: Mapping[str, Mapping[str, Share]], tests: int
) -> Finding:
    def apart(pair: tuple[str, str]) -> bool:
        """Each interval counts by its half that faces the other."""
        low, high = sorted((levels[each] for each in pair), key=lambda ends: ends[1])
        score = (high[1] - low[1]) / np.hypot(low[2] - low[1], high[1] - high[0]) * ndtri(LEVELS[-1])
        return 2 * ndtr(-score) * len(pairs) * tests < policy.DISCORDANT

    pairs = list(itertools.combinations(levels, 2))
    name = _following(fit, key)[0]
    label = Key.of(fit.problem.variables[Key(name).name].label, Key(name).label)
    clashes = [{*pair} for pair in pairs if apart(pair)]
    if not clashes:
        shares = listed(f"{each} {share.weight:.0%}" for each, share in shown[name].items())
        message = f"Fitted alone, they agree on {label}. Their weights in it are {shares}."
        return Finding("info", "conflict", message)
    said = listed(f"{_written(share.alone, fit)} by {each}" for each, share in shown[name].items())
    odd = set.intersection(*clashes)
    advice = "Find out which is at fault"
    if len(odd) == 1:
        advice = f"The others agree, so suspect {odd.pop()}, and fit the study without it. Check it"
    message = (
        f"The experiments conflict: fitted alone, {label} is {said}, which differ by more than their "
        f"intervals allow. The joint value is a compromise that should not be quoted. {advice}, starting "
        "with the active concentrations, the buffers and any label or surface."
    )
    return Finding("warn", "conflict", message)


def _written(value: Interval, fit: Fit) -> str:
    factor, unit = units.in_energy(value.unit, fit.request.energy)
    return units.written(factor * value.median, unit, 3)


def _interval(draws: np.ndarray, unit: str) -> Interval:
    return Interval(*moments(draws, unit)[:4])
