"""Separate answers that all fit the data: the share and the intervals of each, and their likely cause."""

import itertools
from collections.abc import Mapping

import numpy as np

from mechfit.analyses import consequences, estimates
from mechfit.analyses.fit import Fit, Section
from mechfit.data.units import pretty
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.keys import Key, keys
from mechfit.language import angles
from mechfit.language.naming import axes
from mechfit.remedies import Prior, Remedy
from mechfit.results.common import Interval, moments, percent
from mechfit.results.fit import Facts, Mode, Sentence

_DRAWS = 256  # of a mode, at which the likelihood is evaluated
_ALIKE = 0.5  # nats of log-likelihood, which is what one standard deviation costs
_ROUNDED = 0.02  # of a fall in log-likelihood: a phase that is bounded by 3.14 must still count as periodic
_SAME_PLACE = 0.1  # of an interval's width, by which the quantiles of swapped labels may differ
_FELT = 2.0  # nats; what a random turn must cost, which is two standard deviations
_MOST_LISTED = 4


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    problem = fit.problem
    sampled = fit.sampled
    labels = fit.modes.ravel()
    findings = _not_periodic(fit)
    if not labels.any():
        return Section(findings=findings)
    draws = {name: sampled.scalars[name].ravel() for name in sampled.mixing}
    variables = {name: problem.variables[Key(name).name] for name in draws}
    z = np.concatenate(sampled.draws.z)
    modes = []
    levels = []
    for own in (labels == at for at in range(labels.max() + 1)):
        terms = problem.log_terms(rng.choice(z[own], _DRAWS))[0]
        share = own.mean()
        runs = own.reshape(fit.modes.shape).mean(axis=1)
        error = max(share * (1 - share) / sampled.ess, runs.var(ddof=1) / len(runs)) ** 0.5
        intervals = {n: Interval(*moments(each[own], variables[n].unit)[:4]) for n, each in draws.items()}
        modes.append(Mode(share, error, terms.max(), intervals))
        levels.append(np.median(terms))
    order = sorted(draws, key=lambda name: ("param", "derived", "nuisance").index(variables[name].kind))
    split = [name for name in order if estimates.by_mode(draws[name], labels)]
    explained = fit.explained("modes")
    unexplained = consequences.watched(fit, explained) if explained else split
    serious = any(variables[name].kind != "nuisance" and name in unexplained for name in split)
    opening = f"The posterior has {len(modes)} separate modes"
    cut = cut_angles(fit) if split else {}
    if not split:
        rest = 1 - modes[0].share
        message = (
            f"{opening}, but all except the largest hold only {percent(rest)} of it."
            if rest < estimates.NEGLIGIBLE
            else f"{opening}, but no single quantity tells them apart, so every interval stands."
        )
    else:
        unknowns = [name for name in split if variables[name].kind != "derived"]
        alike = problem.has_likelihood and abs(levels[0] - levels[1]) < _ALIKE
        advice = (
            _as_angles(fit, draws, cut)
            or (alike and _as_labels(modes, unknowns))
            or "Quote each with its share, or rule all but one out with a prior or a further measurement."
        )
        places = [f"{_number(each.parameters[split[0]])} ({percent(each.share)})" for each in modes]
        if len(modes) > _MOST_LISTED:
            places[_MOST_LISTED:] = ["elsewhere"]
        message = (
            f"{opening}, which differ in {listed(split, 5)}. A median between them is no answer: {split[0]} "
            f"is near {', '.join(places[:-1])} or {places[-1]}. {advice}"
        )
    circles = [Prior(Key(key).name, f"Circular({lo:.8g}, {hi:.8g})") for key, (lo, hi) in cut.items()]
    remedies = (Remedy.of("To have it reported so", *dict.fromkeys(circles)),) if circles else ()
    return Section(
        findings=[Finding("warn" if serious else "info", "modes", message, remedies=remedies), *findings],
        facts=Facts(modes=modes),
        methods=[Sentence("The draws were divided into separate modes, each of which has its own intervals")],
    )


def cut_angles(fit: Fit) -> dict[str, tuple[float, float]]:
    """The unknowns of which one mode leaves at one end of a prior's range and comes back at the other.

    That is so if the draws reach both ends, and the likelihood repeats itself with the range as its period.
    A likelihood that does not depend on the unknown at all repeats itself too, and makes it no angle.
    """
    problem = fit.problem
    labels = fit.modes.ravel()
    found: dict[str, tuple[float, float]] = {}
    values = {v.name: np.concatenate(fit.sampled.values[v.name]) for v in problem.program.free}
    for name, draws in values.items() if labels.any() and problem.has_likelihood else ():
        prior = problem.prototype.sites[name].prior
        if not prior or prior.event_ndim or not prior.bounds() or problem.structure.parents[name]:
            continue
        los, his = (np.broadcast_to(each, draws.shape[1:]) for each in angles.ends(problem, name))
        own = keys(name, axes(problem, problem.variables[name]).values())
        for key, at in zip(own, np.ndindex(draws.shape[1:]), strict=True):
            x = draws[:, *at]
            lo = float(los[at])
            hi = float(his[at])
            first = labels == labels[x.argmin()]
            last = labels == labels[x.argmax()]
            if np.any(first & last) or x.min() - lo + hi - x.max() > max(x[first].std(), x[last].std()):
                continue
            some = {other: each[:_DRAWS].copy() for other, each in values.items()}
            before = angles.evaluated(problem, some)[1]
            some[name][:, *at] = np.linspace(lo, hi, len(some[name]))
            moved = some[name].copy()
            moved[:, *at] += hi - lo
            is_felt = np.median(before - angles.evaluated(problem, some)[1]) > _FELT
            if is_felt and _fits_alike(fit, some, some | {name: moved}):
                found[key] = lo, hi
    return found


def _fits_alike(fit: Fit, first: angles.Values, second: angles.Values) -> bool:
    before, after = (angles.evaluated(fit.problem, each)[1] for each in (first, second))
    return bool(np.mean(np.abs(after - before) < _ALIKE + _ROUNDED * (before.max() - before)) > 0.9)


def _as_angles(fit: Fit, draws: Mapping[str, np.ndarray], cut: Mapping[str, tuple[float, float]]) -> str:
    advice = []
    for name, (lo, hi) in list(cut.items())[:_MOST_LISTED]:
        turned = angles.turned(draws[name], angles.centre(draws[name], np.array(lo), np.array(hi)), hi - lo)
        whole = Interval(*moments(turned, fit.problem.variables[Key(name).name].unit)[:4])
        advice.append(
            f"The ends of its prior cut {name} in two, although they are the same angle. Round the circle it "
            f"is {_number(whole)} ({_number(whole, whole.low)} to {_number(whole, whole.high)})."
        )
    return " ".join(advice)


def _as_labels(modes: list[Mode], unknowns: list[str]) -> str:
    """Label switching: the second mode is the first with some unknowns in one another's places."""

    def moved(source: str, target: str) -> bool:
        a = modes[0].parameters[source]
        b = modes[1].parameters[target]
        gaps = np.subtract([a.low, a.median, a.high], [b.low, b.median, b.high])
        return a.unit == b.unit and bool(
            np.all(abs(gaps) < np.array([3, 1, 3]) * _SAME_PLACE * (a.high - a.low))
        )

    def distinct(pair: tuple[str, str]) -> float:
        a, b = (modes[0].parameters[name] for name in pair)
        return abs(a.median - b.median) / (a.high - a.low + b.high - b.low)

    pairs = [(a, b) for a, b in itertools.combinations(unknowns, 2) if moved(a, b) or moved(b, a)]
    if not pairs:
        return ""
    first, second = max(pairs, key=distinct)
    remedy = (
        f"give {Key(first).name} an Ordered prior"
        if Key(first).name == Key(second).name
        else f'add m.require({first} < {second}, "...") to the model'
    )
    swapped = "; ".join(f"{a} and {b}" for a, b in pairs[:_MOST_LISTED])
    return f"They are one answer with its labels swapped ({swapped}). To fix the labels, {remedy}."


def _not_periodic(fit: Fit) -> list[Finding]:
    """An angle is reported beyond its prior's ends, which is right only if the model repeats itself there."""
    problem = fit.problem
    sampled = fit.sampled
    found = []
    for name, (lo, hi) in angles.circles(problem).items() if fit.checkable else ():
        values = {v.name: np.concatenate(sampled.values[v.name]) for v in problem.program.free}
        stated = angles.turned(values[name], (lo + hi) / 2, hi - lo)
        beyond = np.flatnonzero(np.any((stated != values[name]).reshape(len(stated), -1), axis=1))[:_DRAWS]
        some = {other: each[beyond] for other, each in values.items()}
        if len(beyond) and not _fits_alike(fit, some, some | {name: stated[beyond]}):
            message = (
                f"{name} has a Circular prior, but the model does not repeat itself from one of its ends to "
                "the other. Make the range exactly one period, in the model's unit, or use Uniform."
            )
            found.append(Finding("fail", "circular", message))
    return found


def _number(of: Interval, value: float | None = None) -> str:
    """The median with its unit, or another value without, to the digits that the interval supports."""
    shown = of.median if value is None else value
    digits = np.log10(max(abs(shown), 1e-300)) // 1 - np.log10(max(of.high - of.low, 1e-300) / 2) // 1 + 2
    text = f"{shown:#.{int(np.clip(digits, 2, 12))}g}".removesuffix(".").replace("-", "−")
    return f"{text} {pretty(of.unit)}".strip() if value is None else text
