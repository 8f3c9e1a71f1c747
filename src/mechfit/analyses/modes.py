"""Separate answers that all fit the data: the share and the intervals of each, and their likely cause."""

import itertools
from collections.abc import Mapping

import numpy as np

from mechfit.analyses import consequences, estimates, periods
from mechfit.analyses.fit import Fit, Section
from mechfit.data.units import pretty
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.keys import Key
from mechfit.language import angles
from mechfit.remedies import Prior, Remedy
from mechfit.results.common import Interval, moments, percent
from mechfit.results.fit import Facts, Mode, Sentence

_SAME_PLACE = 0.1  # of an interval's width, by which the quantiles of swapped labels may differ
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
        terms = problem.log_terms(rng.choice(z[own], periods.DRAWS))[0]
        share = own.mean()
        runs = own.reshape(fit.modes.shape).mean(axis=1)
        error = max(share * (1 - share) / sampled.ess, runs.var(ddof=1) / len(runs)) ** 0.5
        intervals = {n: Interval(*moments(each[own], variables[n].unit)[:4]) for n, each in draws.items()}
        modes.append(Mode(share, error, terms.max(), intervals))
        levels.append(np.median(terms))
    order = sorted(draws, key=lambda name: ("param", "derived", "nuisance").index(variables[name].kind))
    split = [name for name in order if estimates.by_mode(draws[name], labels)]
    disowned = fit.section("bounds").remarks
    results = [name for name in split if variables[name].kind != "nuisance"]
    if results and all(name in disowned for name in results):  # these are only the ends of their priors
        return Section(findings=findings, facts=Facts(modes=modes))
    split = [name for name in split if name not in disowned]
    explained = fit.explained("modes")
    unexplained = consequences.watched(fit, explained) if explained else split
    serious = any(variables[name].kind != "nuisance" and name in unexplained for name in split)
    opening = f"The posterior has {len(modes)} separate modes"
    cut = fit.cut_angles if split else {}
    if not split:
        rest = 1 - modes[0].share
        message = (
            f"{opening}, but all except the largest hold only {percent(rest)} of it."
            if rest < estimates.NEGLIGIBLE
            else f"{opening}, but no single quantity tells them apart, so every interval stands."
        )
    else:
        unknowns = [name for name in split if variables[name].kind != "derived"]
        alike = problem.has_likelihood and abs(levels[0] - levels[1]) < periods.ALIKE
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
        beyond = np.flatnonzero(np.any((stated != values[name]).reshape(len(stated), -1), axis=1))[
            : periods.DRAWS
        ]
        some = {other: each[beyond] for other, each in values.items()}
        if len(beyond) and not periods.fits_alike(problem, some, some | {name: stated[beyond]}):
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
