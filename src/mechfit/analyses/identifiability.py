"""What the data taught: about each quantity, about combinations of them, and about what to measure next."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from mechfit.analyses import dependence, estimates, information, limits
from mechfit.analyses.fit import Fit, Section
from mechfit.data.quantiles import quantiles
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.keys import Key
from mechfit.language import angles
from mechfit.language.naming import columns, scalars
from mechfit.language.problem import Problem
from mechfit.language.trace import Variable
from mechfit.results.common import Measure, Remarks, moments
from mechfit.results.fit import Combination, Facts, Identifiability

_MOST_PAIRED = 12
_EDGE = 0.005  # of a prior, on either side
_WORTH_MEASURING = 0.25


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    problem = fit.problem
    sampled = fit.sampled
    prior_z = fit.prior_z
    if not sampled.sound:
        return Section()
    z = np.concatenate(sampled.draws.z)[fit.judged]
    draws = {name: sampled.scalars[name].ravel()[fit.judged] for name in sampled.mixing}
    prior = scalars(problem, fit.prior)
    variables = {n: problem.variables[Key(n).name] for n in draws}
    # An angle has no ends to be pressed against, so it is taken on the turn that is centred on its draws.
    parts = fit.modes.ravel()[fit.judged]
    cut = fit.cut_angles
    for name, (lo, hi) in cut.items():
        middle = angles.centre(draws[name], np.array(lo), np.array(hi))
        draws[name], prior[name] = (angles.turned(each[name], middle, hi - lo) for each in (draws, prior))
    # In free coordinates a bound is infinitely far away, so a posterior that is pressed against one shows.
    own = {
        name: at
        for name, at in columns(problem).items()
        if name not in cut and variables[name].name not in sampled.centres
    }
    independent = {
        name: at for name, at in own.items() if not problem.structure.parents[variables[name].name]
    }
    flat = {name for name, at in independent.items() if problem.boxed[at] and not problem.program.constraints}
    compared = {
        name: (z[:, independent[name]], prior_z[:, independent[name]])
        if name in independent
        else (each, prior[name])
        for name, each in draws.items()
        if np.ptp(each) > 0 and np.isfinite(prior[name]).mean() > 0.9
    }
    vouched = fit.section("model_checks").remarks.keys() - fit.section("bounds").remarks.keys()
    bounds = {key: each for key, each in fit.limits.bounds.items() if key not in vouched}
    quantities = {
        name: Remarks(identified=limits.identified(bounds[Key(name)].sides if name in bounds else ()))
        for name in compared
    }
    if fit.brief and fit.explained("combinations") and fit.explained("bias"):
        return Section(remarks=quantities)
    first = next(iter(problem.experiments))
    unknowns = [
        name
        for name in sorted(compared, key=lambda name: variables[name].kind == "nuisance")
        if variables[name].kind != "derived"
        and (
            variables[name].kind == "param"
            or not problem.structure.axis(variables[name].name)
            or Key(name).lies_in(first)
        )
    ][:_MOST_PAIRED]
    paired = {name: draws[name] for name in unknowns}
    # Some combination is constant between any two modes, and means nothing.
    largest = {name: each if cut else each[parts == 0] for name, each in paired.items()}
    combinations = dependence.combinations(largest, {name: variables[name].unit for name in unknowns})
    nuisances = {
        name: information.scores(quantiles(z[:, at], [0.5]), prior_z[:, at])[0]
        for name, at in own.items()
        if variables[name].kind == "nuisance" and not fit.explained(variables[name].name)
    }
    found = [_determined(problem, combinations, draws), _bias(problem, combinations, draws, prior, nuisances)]
    # A model that reports a bias itself has the better words for it.
    said = {each.check for name in ("model_checks", "refits") for each in fit.section(name).findings}
    findings = [each for each in found if each and each.check not in said and not fit.explained(each.check)]
    if fit.brief:
        return Section(findings=findings, remarks=quantities)

    for name, pair in compared.items():
        quantities[name].information_gain = information.gain(*pair, logistic=name in flat)
    loose = [name for name in unknowns if quantities[name].identified != "identified"]
    headline = [name for name in unknowns if variables[name].kind == "param"]
    headline = [name for name in headline if not (variables[name].common and variables[name].group)]
    # A quantity that spans decades is compared by its logarithm.
    paired = {n: np.log(x) if x.min() > 0 and x.mean() > 1.5 * np.median(x) else x for n, x in paired.items()}
    for name in headline:
        helps = {other: dependence.narrowing(paired[name], paired[other]) for other in loose if other != name}
        best = max(helps, key=helps.__getitem__, default="")
        if best and helps[best] > _WORTH_MEASURING:
            quantities[name].measure = Measure(best, helps[best])
    described = [_described(fit, each, draws, variables, parts) for each in combinations]
    gained = float(fit.log_terms[0].mean() - sampled.evidence.value) if sampled.evidence else None
    return Section(
        findings=findings,
        facts=Facts(
            information_gain=gained, identifiability=Identifiability(dependence.pairs(paired), described)
        ),
        remarks=quantities,
    )


def _described(
    fit: Fit,
    combination: dependence.Combination,
    draws: Mapping[str, np.ndarray],
    variables: Mapping[str, Variable],
    parts: np.ndarray,
) -> Combination:
    values = combination.of(draws)
    first, second = (variables[n].unit for n in (combination.first, combination.second))
    unit = first
    if combination.logarithmic:
        power = "" if abs(combination.weight) == 1 else f"^{abs(combination.weight):.2g}"
        joined = (
            f"{second or 1} {'×' if combination.weight > 0 else '/'} ({first}){power}" if first else second
        )
        unit = "" if first == second and combination.weight == -1 else joined
    return Combination(
        *moments(values, unit)[:4],
        combination.name,
        (combination.first, combination.second),
        combination.narrowing,
        identified=limits.identified(fit.limits.sides_of(values)),
        modes=estimates.by_mode(values, parts),
    )


def _determined(
    problem: Problem, combinations: list[dependence.Combination], draws: Mapping[str, np.ndarray]
) -> Finding | None:
    # A power of an energy below zero may be tight, but says nothing to a reader.
    combinations = [
        c for c in combinations if not c.logarithmic or abs(c.weight) == 1 or draws[c.first].min() > 0
    ]
    if not combinations:
        return None
    message = f"The data fix {listed(each.name for each in combinations)} far better than they fix the parts."
    for each in combinations:
        parts = {each.first, each.second}
        for name, variable in problem.variables.items():
            if variable.kind != "derived" or name not in draws or problem.structure.depends_on[name] != parts:
                continue
            if all(
                variable.unit == problem.variables[p].unit and draws[name].std() < draws[p].std()
                for p in parts
            ):
                message += (
                    f" {name} ({variable.label}) is narrower than either {each.first} or {each.second}."
                )
    return Finding("info", "combinations", message)


def _bias(
    problem: Problem,
    combinations: list[dependence.Combination],
    draws: Mapping[str, np.ndarray],
    prior: Mapping[str, np.ndarray],
    nuisances: Mapping[str, float],
) -> Finding | None:
    """`nuisances` has each one's median, on the scale on which its prior is a standard normal.

    Where the data fix only a combination of two, that is what is named.
    """
    beyond = -ndtri(_EDGE / max(len(problem.experiments), 1))
    pushed = dict(nuisances)
    for each in combinations:
        if each.first in pushed and each.second in pushed:
            del pushed[each.first], pushed[each.second]
            ratio = "the ratio " if each.logarithmic and each.weight == -1 else ""
            pushed[ratio + each.name] = np.median(information.scores(each.of(draws), each.of(prior)))
    names = [name for name, score in pushed.items() if abs(score) > beyond]
    if not names:
        return None
    return Finding(
        "warn",
        "bias",
        f"The data push {listed(names)} to the edge of what the priors allow. What the priors forbid goes "
        "into the other estimates, which are biased meanwhile. Check what was stated, or widen the prior.",
    )
