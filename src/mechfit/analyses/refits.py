"""Fit again with the settings that a model's finding suggests, and judge the finding by that second fit."""

import dataclasses
from collections.abc import Mapping

import jax
import numpy as np
import xarray as xr

from mechfit.analyses import (
    compiling,
    consequences,
    draws,
    estimates,
    heterogeneity,
    policy,
    predictive,
    residuals,
)
from mechfit.analyses.fit import Fit, Section, Successor
from mechfit.data.options import typed
from mechfit.data.record import Record
from mechfit.findings import Diagnosis, Finding
from mechfit.inference.policy import LEAST_ESS, ROUGH_ESS
from mechfit.inputs.setup import by_experiment, parsed, with_settings
from mechfit.language.particular import split_key
from mechfit.results.common import overlaid
from mechfit.results.fit import Facts, Refit
from mechfit.runtime.progress import announce

type Shown = tuple[Refit, dict[str, xr.Dataset]]


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    checked, first = fit.section("model_checks"), fit.successor.section(fit) if fit.successor else Section()
    found, explained = [*first.findings], list[tuple[str, str]]()
    shown: list[Shown] = [(each, dict(first.groups)) for each in first.facts.refits]
    for finding in (*checked.trials, *checked.findings) if fit.checkable else ():
        if not finding.refit or finding.refit_title in (each.title for each, _ in shown):
            continue
        if isinstance(finding, Diagnosis):
            if not (
                open_in := [name for name in finding.experiments if (finding.check, name) not in explained]
            ):
                continue
            finding = dataclasses.replace(finding, experiments=tuple(open_in))
        announce(f"Fitting again: {finding.refit_title}", 0.5)
        settings = _scoped(fit, finding)
        setup, ess = with_settings(fit.setup, settings), ROUGH_ESS if fit.problem.expensive else 2 * LEAST_ESS
        with compiling.ahead(setup.problem):
            again = dataclasses.replace(fit, setup=setup, sampled=fit.refit(setup.problem, ess, rng))
        if isinstance(finding, Diagnosis):
            if successor := _successor(fit, again, finding, settings):
                return Section(successor=successor)
            if not (judged := _judged(fit, again, finding, settings)):
                continue
            apart = _still_apart(fit, again, finding, rng)
            if finding.level == "info" and finding.trial == "consequence" and apart >= {*finding.experiments}:
                continue  # a misfit from their disagreement raised the suspicion
            found.append(judged)
            if judged.level == "warn" or finding.trial == "consequence":
                causes = _explained(again, finding, warned=judged.level == "warn")
                explained += [(c, name) for c, name in causes if c != "heterogeneity" or name not in apart]
            if judged.level != "warn":
                continue
        shown.append(_shown(again, finding.refit_title, settings))
    groups = {
        f"refits/{at}/{path}": group for at, (_, own) in enumerate(shown) for path, group in own.items()
    }
    return Section(
        findings=found, explained=explained, facts=Facts(refits=[r for r, _ in shown]), groups=groups
    )


def _scoped(fit: Fit, finding: Finding) -> dict[str, str]:
    """A record's setting is for the experiments that need it, and a model's for all that share with those."""
    experiments = {name: each for name, each in fit.setup.experiments.items() if not each.control}
    raised = finding.experiments if isinstance(finding, Diagnosis) else list(experiments)
    found: dict[str, str] = {}
    for setting, value in finding.refit.items():
        own = setting in experiments[raised[0]].applied.model.options
        targets = {name: each.group if own else name for name, each in experiments.items()}
        chosen = dict.fromkeys(targets[name] for name in raised)
        # An experiment that would not notice the setting need not be spared it.
        others = {
            target
            for name, target in targets.items()
            if target not in chosen and (own or _notices(experiments[name].record, setting, value))
        }
        found |= {f"{setting}[{n}]": value for n in chosen} if others else {setting: value}
    return found


def _notices(record: Record, setting: str, value: str) -> bool:
    changed = dataclasses.replace(record, **record.parse({setting: value}))
    return len({jax.tree.structure(each.padded()) for each in (changed, record)}) > 1 or (
        setting in record.units("condition")
    )


def _lead(fit: Fit, again: Fit) -> float:
    """The second fit's log Bayes factor."""
    first, second = fit.sampled.evidence, again.sampled.evidence
    return second.value - first.value if first and second else -np.inf


def _odds(lead: float) -> str:
    return "over a million to 1" if lead > np.log(1e6) else f"{float(f'{np.exp(lead):.1g}'):,.0f} to 1"


def _judged(fit: Fit, again: Fit, finding: Diagnosis, settings: Mapping[str, str]) -> Finding | None:
    subset = finding.trial == "subset"
    effect = consequences.of_refit(fit, again.sampled, subset=subset) if again.sampled.sound else None
    action, lead = f"Fitting with {consequences.flags(settings)}", _lead(fit, again)
    if subset and not (effect and effect.matters):
        outcome = "It agrees." if effect else "It did not converge."
        if effect and consequences.says_little(fit, again.sampled):
            outcome = "It agrees, but says much less."
        return Finding(
            "info",
            finding.check,
            f"To test the window, the fit was repeated with {consequences.flags(settings)}. {outcome}",
        )
    if finding.trial != "evidence":
        return consequences.judged(
            finding.check, finding.message, effect, action, finding.advice, finding.remedies
        )
    if lead < policy.DECISIVE and finding.level == "info":
        return None
    preferred = f", which the data prefer by {_odds(lead)}," if lead >= policy.DECISIVE else ""
    moved = effect.words if effect and effect.matters else "changes little" if effect else "did not converge"
    if again.sampled.sound and not effect:
        moved = "is shown beside this fit"
    return Finding(
        "warn",
        finding.check,
        f"{finding.message} {action}{preferred} {moved}. {finding.advice}",
        remedies=finding.remedies,
    )


def _successor(fit: Fit, again: Fit, finding: Diagnosis, settings: Mapping[str, str]) -> Successor | None:
    reached = {
        None,
        *(n for name in finding.experiments for n in (name, *fit.setup.experiments[name].aliases)),
    }
    stated = {name for name, target in map(split_key, fit.setup.settings) if target in reached} & {
        *finding.refit
    }
    replaced = {name for name, _ in map(split_key, fit.problem.priors)}
    if finding.trial != "evidence" or stated or replaced & {*finding.rests_on} or fit.successor:
        return None
    if not finding.replaces or (lead := _lead(fit, again)) < policy.DECISIVE:
        return None
    options = dict(fit.setup.experiments[finding.experiments[0]].applied.options)
    before = {key: typed(options[split_key(key)[0]]) for key in settings}
    needed = [each for each in finding.priors if each[0] not in replaced]
    priors = {n + key.removeprefix(split_key(key)[0]): prior for n, prior, _ in needed for key in settings}

    def section(result: Fit) -> Section:
        effect = consequences.of_refit(fit, result.sampled) if result.sampled.sound else None
        sentences = [
            finding.message,
            f"The data prefer {consequences.flags(settings)} by {_odds(lead)}, so that fit is the result"
            f"{f', which {effect.words}' if effect and effect.matters else ''}.",
            *(f"{reason}, so its prior is {prior}." for _, prior, reason in needed),
            f"The fit with {consequences.flags(before)} is shown beside it.",
            finding.advice,
        ]
        refit, groups = _shown(
            fit, "With " + ", ".join(f"{n}={typed(options[n])}" for n in finding.refit), before
        )
        refit.replaced_by = dict(settings)
        found = Finding("warn", finding.check, " ".join(sentences), remedies=finding.remedies)
        return Section(findings=[found], facts=Facts(refits=[refit]), groups=groups)

    problem = again.problem.changed(
        priors=again.problem.priors | by_experiment(parsed(priors), fit.setup.experiments)
    )
    setup = dataclasses.replace(again.setup, problem=problem)
    return Successor(
        setup, [(finding.check, name) for name in finding.experiments] + _explained(again, finding), section
    )


def _still_apart(fit: Fit, again: Fit, finding: Diagnosis, rng: np.random.Generator) -> set[str]:
    """The experiments that disagree with their replicates in the second fit too."""
    watched = consequences.watched(fit) if "heterogeneity" in finding.explains else []
    found = heterogeneity.discordant(again, watched, rng) if watched else {}
    return {name for names, each in found.items() if each.level == "warn" for name in names}


def _explained(again: Fit, finding: Diagnosis, *, warned: bool = True) -> list[tuple[str, str]]:
    """Waves that the second fit leaves have another cause."""
    names = list(again.problem.experiments)
    waves = [residuals.waves(each) for each in again.forecast.observables.values() if again.sampled.sound]
    left = {("residuals", names[at]) for each in waves for at in each}
    checks = [check for check in finding.explains if warned or check == "residuals"]
    return [(check, name) for check in checks for name in finding.experiments if (check, name) not in left]


def _shown(fit: Fit, title: str, settings: Mapping[str, str]) -> Shown:
    groups = predictive.curves(fit.forecast.observables, {})
    groups["posterior"] = draws.variables(fit.problem, fit.sampled.values)
    parameters = estimates.parameters(fit.setup, fit.sampled, fit.modes)
    for name, remarks in fit.section("model_checks").remarks.items():
        parameters[name] = overlaid(parameters[name], remarks)
    evidence = estimates.evidence(fit.sampled.evidence)
    return Refit(title, dict(settings), fit.sampled.sound, parameters, evidence), groups
