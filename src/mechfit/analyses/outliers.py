"""Points that lie far from the fit, and what the fit would be without them.

What leaving a point out would do is never estimated from the first fit's slopes. One wild reading can carry
a fit anywhere, and inflate its noise until that reading looks ordinary.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from mechfit.analyses import consequences, policy, residuals, second_fits
from mechfit.analyses.consequences import Effect
from mechfit.analyses.fit import Fit, Points, Section, Successor
from mechfit.data.quantiles import by_point
from mechfit.data.record import family_of
from mechfit.data.units import pretty
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.inference.engine import weights
from mechfit.inference.policy import ROUGH_ESS
from mechfit.inputs.setup import Setup
from mechfit.keys import Key
from mechfit.language.dilutions import Diluted
from mechfit.language.predict import Predicted
from mechfit.remedies import Remedy, Setting
from mechfit.results.fit import Facts, Sentence
from mechfit.runtime.progress import announce

_CHECK_THE_DATA = "Check the data, and write NA for a value that is wrong."


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    if not fit.checkable:
        return Section()
    gross = _gross(fit, rng)
    if gross is None:
        return Section()
    points, without = gross
    effect = consequences.of_refit(fit, without.sampled)
    cause = " ".join(_described(fit, name, flags, without) for name, flags in points.items())
    runs = [run for name in points for run in _numbered(fit, name, points[name])]
    may_be_set_aside = all(_may_fail(fit, run) for run in runs)
    changes_status = _disowned(fit) != _disowned(without)
    if changes_status and effect and not effect.matters:
        effect = None
    if (effect is None or effect.matters) and may_be_set_aside and len(fit.replaced) < policy.MOST_ROUNDS:
        return Section(successor=_successor(fit, without.setup, points, cause))
    finding = _judged(fit, points, cause, effect)
    return Section(findings=[finding], explained=[("outlier", name) for name in fit.problem.experiments])


def finding(fit: Fit, name: str, flags: np.ndarray) -> Finding:
    """On the points of one observable that lie further from this fit than any of so many should."""
    predicted = fit.forecast.observables[name]
    cause = _described(fit, name, flags, fit)
    for own in _by_experiment(predicted):
        if flags[own].sum() > max(policy.MANY_OUTLIERS * predicted.measured[own].sum(), policy.FEW_OUTLIERS):
            return Finding("warn", "outlier", f"{cause} So many are a signal that the model lacks.")
    noises = (each.noise for each in fit.problem.prototype.observations if each.observable.name == name)
    if all(isinstance(each, Diluted) and each.robust for each in noises):
        message = (
            f"{cause} The result allows for failed readings, and so hardly counts {_them({name: flags})}."
        )
        return Finding("info", "outlier", f"{message} {_CHECK_THE_DATA}")
    effect = _reweighted(fit, predicted, flags)
    if effect is None:
        without = _refitted(fit, {name: flags}, fit.rng("outliers"))
        effect = consequences.of_refit(fit, without.sampled)
    return _judged(fit, {name: flags}, cause, effect)


def _may_fail(fit: Fit, experiment: str) -> bool:
    """Whether its instrument's readings do, and the user has not asked for the model as written."""
    each = fit.setup.experiments[experiment]
    return family_of(each.record).gross_errors and each.applied.artefacts.allows("outliers")


def _disowned(fit: Fit) -> set[str]:
    variables = fit.problem.variables
    return {key for key in fit.section("bounds").remarks if variables[Key(key).name].kind != "nuisance"}


def _gross(fit: Fit, rng: np.random.Generator) -> tuple[Points, Fit] | None:
    """The points that a fit without them misses beyond any doubt, and that fit."""
    suspects = {name: _suspects(fit, each) for name, each in fit.forecast.observables.items()}
    while any(flags.any() for flags in suspects.values()):
        suspects = {name: flags for name, flags in suspects.items() if flags.any()}
        without = _refitted(fit, suspects, rng)
        if not without.sampled.sound:
            return None
        missed = without.forecast.observables
        confirmed = {name: flags & _is_gross(missed[name]) for name, flags in suspects.items()}
        if all(np.array_equal(confirmed[name], suspects[name]) for name in suspects):
            return confirmed, without
        suspects = confirmed
    return None


def _suspects(fit: Fit, predicted: Predicted) -> np.ndarray:
    """Points that miss by far more than the others scatter, or that the fit bends to pass through."""
    if predicted.centre is None or predicted.below is None or len(predicted.use) != len(predicted.measured):
        return np.zeros(0, bool)
    found = np.zeros(len(predicted.use), bool)
    if predicted.robust:
        return found
    scale = consequences.noise_scale(predicted)
    misses, leverage = consequences.misses_and_leverage(predicted, scale)
    for own in _by_experiment(predicted):
        at = np.flatnonzero(own & predicted.measured)
        if len(at) < policy.FEWEST_FOR_AN_OUTLIER:
            continue
        spike = np.clip(len(at) / 2, *policy.SPIKE)
        has_walk = residuals.has_random_walk(predicted, at)
        if has_walk:  # which can pass through any point, so the misses are taken from the curve without it
            curve = np.median(np.asarray(predicted.curve), axis=0)[at]
            off = np.asarray(predicted.value)[at] - curve
            is_large = np.abs(off) > policy.LEAST_SPIKE * np.ptp(curve)
            scores = np.where(is_large, _spikes(off / scale[at]) / spike, 0.0)
        else:
            at = at if predicted.x is None else at[np.argsort(predicted.x[at], kind="stable")]
            studentised = _studentised(misses[at], leverage[at])
            scores = np.maximum(studentised / policy.SUSPECT, _spikes(misses[at]) / spike)
        order = np.argsort(-scores)[: max(int(policy.MANY_OUTLIERS * len(at)), 1)]
        chosen = order[scores[order] > 1]
        decisive = np.flatnonzero(leverage[at] >= policy.MOST_LEVERAGE)
        if not len(chosen) and len(decisive) == 1 and not (has_walk or fit.problem.costly):
            chosen = decisive
        found[at[chosen]] = True
    return found


def _studentised(misses: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """Each miss over the scatter of the others."""
    squares = misses**2 / (1 - leverage)
    freedom = max(len(misses) - leverage.sum() - 1, 1)
    of_the_others = (np.sum(misses**2) - squares) / freedom
    # The others' own misses set a floor, where the model is too far from linear for that difference.
    floor = (np.sum(misses**2) - misses**2) / freedom * (1 - policy.MOST_LEVERAGE)
    return np.sqrt(squares / np.maximum(of_the_others, floor + np.finfo(float).eps))


def _spikes(misses: np.ndarray) -> np.ndarray:
    """How far each miss is from those of its four nearest neighbours, over what is usual (Hampel, 1974).

    This sees a reading so wild that the fit has given up the curve, and takes everything for noise.
    """
    at = np.arange(len(misses))
    windows = np.clip(at - 2, 0, len(at) - 5)[:, None] + np.arange(5)
    neighbours = windows[windows != at[:, None]].reshape(-1, 4)
    jumps = np.abs(misses - np.median(misses[neighbours], axis=1))
    return jumps / (np.median(jumps) / ndtri(0.75) + np.finfo(float).eps)


def _is_gross(predicted: Predicted) -> np.ndarray:
    """For points that were left out of the fit."""
    assert predicted.replica is not None and predicted.below is not None
    low, middle, high = by_point(predicted.replica, [0.16, 0.5, 0.84])
    is_far = np.abs(predicted.value - middle) > policy.GROSS * (high - low) / 2
    below = predicted.below.mean(axis=0)
    chance = 2 * np.minimum(below, 1 - below) * predicted.measured.sum()
    return is_far & (chance < policy.FALSE_GROSS_ERROR)


def _by_experiment(predicted: Predicted) -> Iterator[np.ndarray]:
    for index in np.unique(np.asarray(predicted.experiment)):
        yield predicted.experiment == index


def _numbered(fit: Fit, name: str, flags: np.ndarray) -> dict[str, list[int]]:
    """By experiment, the numbers of these points."""
    predicted = fit.forecast.observables[name]
    assert predicted.number is not None
    found = {}
    for index, experiment in enumerate(fit.problem.experiments):
        numbers = predicted.number[flags & (predicted.experiment == index)]
        if len(numbers):
            found[experiment] = numbers.tolist()
    return found


def _refitted(fit: Fit, points: Points, rng: np.random.Generator) -> Fit:
    announce("Fitting again without the points that lie furthest out", 0.5)
    set_aside = dict(fit.setup.set_aside)
    for name, flags in points.items():
        for experiment, numbers in _numbered(fit, name, flags).items():
            set_aside[experiment, name] = (*set_aside.get((experiment, name), ()), *numbers)
    setup = dataclasses.replace(fit.setup, set_aside=set_aside)
    return second_fits.of(fit, dataclasses.replace(setup, problem=setup.problem.without(set_aside)), rng)


def _reweighted(fit: Fit, predicted: Predicted, flags: np.ndarray) -> Effect | None:
    """The exact posterior without these points, if the draws at hand cover it."""
    if len(predicted.use) != len(flags):
        return None
    log_weights = -predicted.log_likelihood[:, flags].sum(axis=1)
    if (
        weights.effective_size(log_weights) < ROUGH_ESS
        or weights.pareto_k(log_weights) > policy.MOST_PARETO_K
    ):
        return None
    return consequences.of_weights(fit, weights.normalised(log_weights))


def _described(fit: Fit, name: str, flags: np.ndarray, expecting: Fit) -> str:
    predicted = expecting.forecast.observables[name]
    assert predicted.value is not None and predicted.centre is not None
    point = predicted.observable.point
    by_experiment = _numbered(fit, name, flags)
    if len(by_experiment) > 1:
        named = (f"{run} ({point} {listed(numbers, 4)})" for run, numbers in by_experiment.items())
        return f"There are outliers, far from the fit, in {listed(named, 12)}."
    ((experiment, numbers),) = by_experiment.items()
    where = f" of {experiment}" if len(fit.problem.experiments) > 1 else ""
    where += _lines(fit, experiment, predicted, numbers)
    if len(numbers) > 1:
        return f"{point.capitalize()}s {listed(numbers, 12)}{where} are outliers, far from the fit."
    measured = f"{predicted.value[flags][0]:.4g} {pretty(predicted.observable.unit)}".strip()
    who = "the fit expects" if expecting is fit else "the others lead one to expect"
    return (
        f"{point.capitalize()} {numbers[0]}{where} is an outlier: its {name} is {measured}, where {who} "
        f"{np.median(predicted.centre[:, flags]):.4g}."
    )


def _lines(fit: Fit, experiment: str, predicted: Predicted, numbers: list[int]) -> str:
    """Where they stand in the file, if the points are a table's rows as they were read."""
    part = fit.setup.experiments[experiment].part
    values = np.asarray(predicted.value)[
        predicted.experiment == list(fit.problem.experiments).index(experiment)
    ]
    if part is None or not any(np.array_equal(values, column) for column in part.columns.values()):
        return ""
    lines = list(dict.fromkeys(part.lines[np.array(numbers) - 1].tolist()))
    return f" ({'lines' if len(lines) > 1 else 'line'} {listed(lines, 12)} of the file)"


def _them(points: Points) -> str:
    return "it" if sum(flags.sum() for flags in points.values()) == 1 else "them"


def _judged(fit: Fit, points: Points, cause: str, effect: Effect | None) -> Finding:
    steps = []
    for name, flags in points.items():
        for experiment, numbers in _numbered(fit, name, flags).items():
            record = fit.problem.experiments[experiment]
            settings = family_of(record).remedy(record, "outlier", name, numbers)
            target = fit.setup.target(experiment) if len(fit.problem.experiments) > 1 else ""
            steps += [Setting(setting, value, target) for setting, value in settings.items()]
    action = f"Leaving {_them(points)} out"
    if not steps:
        return consequences.judged("outlier", cause, effect, action, _CHECK_THE_DATA)
    remedy = Remedy.of(f"To leave {_them(points)} out", *steps)
    return consequences.judged("outlier", cause, effect, action, remedies=(remedy,))


def _successor(fit: Fit, setup: Setup, points: Points, cause: str) -> Successor:
    def section(result: Fit) -> Section:
        effect = consequences.of_refit(fit, result.sampled)
        outcome = f", which {effect.words}" if effect and effect.matters else ""
        message = (
            f"{cause} No noise explains that, so the result leaves {_them(points)} out{outcome}. "
            f"The fit with {_them(points)} is shown beside it. {_CHECK_THE_DATA}"
        )
        title = "With the outliers" if fit.replaced else "With every point"
        refit, groups = second_fits.shown(fit, title, {})
        refit.replaced = True
        count = sum(flags.sum() for flags in points.values())
        method = (
            f"{count} {'reading that lay' if count == 1 else 'readings that lay'} over {policy.GROSS:g} "
            f"standard deviations from a fit to the others {'was' if count == 1 else 'were'} left out"
        )
        return Section(
            findings=[Finding("warn", "outlier", message)],
            facts=Facts(refits=[refit]),
            groups=groups,
            methods=[Sentence(method)],
        )

    return Successor(setup, section)
