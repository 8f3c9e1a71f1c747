"""Each back end's diagnostics, and its answer against the others'. Chains that all miss a mode pass R-hat."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mechfit.analyses import estimates
from mechfit.analyses.draws import variables
from mechfit.analyses.fit import Fit, Section
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.inference.backends import DEFAULT
from mechfit.inference.diagnose import SECOND_OPINION
from mechfit.inference.engine.evidence import Evidence
from mechfit.inference.sampling import Sampled
from mechfit.keys import Key
from mechfit.language.problem import Problem
from mechfit.remedies import Argument, Remedy
from mechfit.results.fit import Backend, Facts, Sentence, Statistics

_LEVELS = np.array([0.025, 0.5, 0.975])
_TOLERANCES = np.array([0.06, 0.025, 0.06])  # shares of the 95% interval's width
_ERRORS = 3.5  # Monte Carlo errors
_DWARFED = 4.0  # nats of evidence; what the lower back end found is then under 2% of the posterior
_LUCK = 5.0  # nats; with those, one run's unbiased evidence is so much too high once in 8,000 times at most


def differing(first: Sampled, second: Sampled) -> list[str]:
    """What differs by enough to matter, and by more than chance."""
    names = []
    for name in first.mixing.keys() & second.mixing.keys():
        # Each quantile's own interval of error, which stays honest in a gap between modes.
        (low, middle, high), (other_low, other, other_high) = (
            _quantiles(each, name) for each in (first, second)
        )
        gap = np.abs(middle - other)
        chance = np.where(
            middle < other,
            np.hypot(high - middle, other - other_low),
            np.hypot(middle - low, other_high - other),
        )
        if np.any((gap > _TOLERANCES * (other[2] - other[0])) & (gap > chance)):
            names.append(name)
    ordered = [name for name in first.mixing if name in names]
    if first.evidence and second.evidence and _apart(first.evidence, second.evidence, 0.06):
        ordered.append("the evidence")
    return ordered


def _quantiles(sampled: Sampled, name: str) -> np.ndarray:
    error = _ERRORS * np.sqrt(_LEVELS * (1 - _LEVELS) / sampled.mixing[name].ess)
    return np.quantile(sampled.scalars[name], np.clip([_LEVELS - error, _LEVELS, _LEVELS + error], 0, 1))


def _apart(first: Evidence, second: Evidence, least: float) -> bool:
    return not abs(first.value - second.value) <= max(least, 4 * np.hypot(first.error, second.error))


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    problem = fit.problem
    main = fit.sampled
    found = [_untried(each, fit) for each in (*main.findings, *findings(main, fit.others))]
    if fit.brief:
        return Section(findings=found)
    backends = [_backend(problem, each) for each in (main, *fit.others)]
    nested = f"Each run had {main.draws.walkers} walkers, so R-hat was computed in its nested form"
    return Section(
        findings=found,
        facts=Facts(backends=backends, log_evidence=backends[0].log_evidence),
        groups={
            f"backends/{at}": variables(problem, each.values) for at, each in enumerate(fit.others, start=1)
        },
        methods=[Sentence(nested, ["nested_r_hat"])] if main.draws.walkers > 1 else [],
    )


def _untried(finding: Finding, fit: Fit) -> Finding:
    """Without the advice to ask for a second opinion, if that has been asked for."""
    if "nested" not in fit.request.backends:
        return finding
    return replace(finding, remedies=tuple(each for each in finding.remedies if each != SECOND_OPINION))


def _backend(problem: Problem, sampled: Sampled) -> Backend:
    draws = sampled.draws
    units = {name: each.unit for name, each in problem.variables.items()}
    return Backend(
        name=sampled.backend,
        sound=sampled.sound,
        approximate=draws.approximate,
        method=draws.method,
        chains=draws.z.shape[0],
        draws=draws.z.shape[1],
        evaluations=int(draws.evaluations),
        budget=sampled.plan.budget,
        r_hat=max(each.r_hat for each in sampled.mixing.values()),
        ess=sampled.ess,
        divergences=None if draws.diverging is None else int(draws.diverging.sum()),
        pareto_k=draws.pareto_k,
        log_evidence=estimates.evidence(sampled.evidence),
        own_log_evidence=estimates.evidence(draws.own_evidence),
        parameters={
            name: Statistics(*estimates.statistics(each, units[Key(name).name], sampled.mixing.get(name)))
            for name, each in sampled.scalars.items()
            if not problem.variables[Key(name).name].artefact
        },
        citations=list(draws.citations),
        walkers=draws.walkers,
    )


def findings(main: Sampled, others: Sequence[Sampled]) -> list[Finding]:
    found = []
    for sampled in [main, *others]:
        own = sampled.draws.own_evidence
        if sampled.evidence and own and _apart(sampled.evidence, own, 0.1):
            message = (
                f"{sampled.backend}'s own log-evidence, {own.value:.2f} ± {own.error:.2f} by {own.method}, "
                f"disagrees with {sampled.evidence.value:.2f} ± {sampled.evidence.error:.2f} by "
                f"{sampled.evidence.method}. The second is the one reported: the first goes wrong where a "
                "fit changes abruptly from noise to signal."
            )
            found.append(Finding("warn", "evidence", message))
    if main.draws.approximate:
        how = (
            "Importance weights have corrected it where it reaches"
            if main.draws.evidence
            else "It rests on simulations alone"
        )
        message = f"{main.backend} is an approximate method. {how}."
        found.append(Finding("warn", "approximate", message))
    if not main.sound:
        return found
    if main.evidence is None and main.draws.evidence:
        found.append(
            Finding("info", "evidence", "The runs gave no consistent evidence, so none is reported.")
        )
    # Most back ends start from the referee's kind of search, so a doubt about that is a doubt about them.
    doubts = (each for other in others for each in other.findings if each.check == "search")
    found += [
        Finding("warn", each.check, each.message, remedies=each.remedies)
        for each in doubts
        if main.backend != "nested"
    ]
    agreeing = []
    for other in others:
        doubt = _doubt(main, other)
        if doubt:
            found.append(doubt)
        else:
            agreeing.append(other.backend)
    if agreeing:
        found.append(
            Finding("info", "backends", f"The back ends {listed([main.backend, *agreeing], 12)} agree.")
        )
    return found


def _doubt(main: Sampled, other: Sampled) -> Finding | None:
    """What is missed lowers the evidence, so a far higher one says which back end is wrong."""
    lead = other.evidence.value - main.evidence.value if main.evidence and other.evidence else 0.0
    if other.backend == "nested" and not other.sound and main.evidence and other.draws.own_evidence:
        lead = max(other.draws.own_evidence.runs) - main.evidence.value - _LUCK
    if lead > _DWARFED:
        message = (
            f"{other.backend} found a part of the posterior that {main.backend} missed, which holds "
            f"nearly all of it: the log-evidence is at least {lead:.0f} higher."
        )
        steps = [Argument("backend", other.backend)]
        if not other.sound:
            steps.append(Argument("budget"))
        remedy = Remedy.of(f"To take the result from {other.backend}", *steps)
        return Finding("fail", "backends", message, remedies=(remedy,))
    if not other.sound or lead < -_DWARFED:
        why = (
            f"missed the main mode (its log-evidence is {-lead:.0f} lower)"
            if other.sound
            else "did not converge"
        )
        return Finding(
            "warn", "backends", f"{other.backend} {why}, so it cannot confirm {main.backend}'s answer."
        )
    names = differing(main, other)
    if names:
        message = (
            f"{main.backend} and {other.backend} disagree on {listed(names, 5)}, so one of them has missed "
            "part of the posterior."
        )
        if "nested" in (main.backend, other.backend):
            remedies = [Remedy.of("To draw more from each", Argument("ess"))]
        elif main.backend == DEFAULT:
            remedies = [SECOND_OPINION]
        else:
            default = Remedy.of("To use the default back end", Argument("backend", DEFAULT))
            remedies = [default, SECOND_OPINION]
        return Finding("fail", "backends", message, remedies=tuple(remedies))
    return None
