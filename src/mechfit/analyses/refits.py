"""Fit again with the settings that a model's finding suggests, and judge the finding by that second fit."""

import dataclasses
from collections.abc import Mapping

import jax
import numpy as np

from mechfit.analyses import consequences, heterogeneity, misfit, policy, second_fits
from mechfit.analyses.fit import Fit, Section, Successor
from mechfit.analyses.second_fits import Shown
from mechfit.data.options import typed
from mechfit.data.record import Record
from mechfit.findings import Diagnosis, Finding
from mechfit.inputs.setup import by_experiment, parsed, with_settings
from mechfit.keys import Key
from mechfit.results.fit import Facts
from mechfit.runtime.progress import announce

type Explained = list[tuple[str, str]]  # each check, with an experiment in which it has nothing to add


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    earlier = [each.section(fit) for each in fit.replaced]
    found = [finding for each in earlier for finding in each.findings]
    shown: list[Shown] = [(refit, dict(each.groups)) for each in earlier for refit in each.facts.refits]
    explained: Explained = []
    checked = fit.section("model_checks")
    for raised in (*checked.trials, *checked.findings) if fit.checkable else ():
        finding = _still_open(raised, explained)
        if (
            finding is None
            or not finding.refit
            or any(finding.refit_title == each.title for each, _ in shown)
        ):
            continue
        announce(f"Fitting again: {finding.refit_title}", 0.5)
        settings = _scoped(fit, finding)
        again = second_fits.of(fit, with_settings(fit.setup, settings), rng)
        if isinstance(finding, Diagnosis):
            if _replaces(fit, again, finding):
                return Section(successor=_successor(fit, again, finding, settings))
            judged, causes = _tried(fit, again, finding, settings, rng)
            explained += causes
            if judged is not None:
                found.append(judged)
            if judged is None or judged.level != "warn":
                continue
        shown.append(second_fits.shown(again, finding.refit_title, settings))
    return Section(
        findings=found,
        explained=explained,
        facts=Facts(refits=[refit for refit, _ in shown]),
        groups={
            f"refits/{at}/{path}": group for at, (_, own) in enumerate(shown) for path, group in own.items()
        },
        methods=[sentence for each in earlier for sentence in each.methods],
    )


def _still_open(finding: Finding, explained: Explained) -> Finding | None:
    """For only those experiments in which no earlier trial has explained it."""
    if not isinstance(finding, Diagnosis):
        return finding
    open_in = tuple(name for name in finding.experiments if (finding.check, name) not in explained)
    return dataclasses.replace(finding, experiments=open_in) if open_in else None


def _scoped(fit: Fit, finding: Finding) -> dict[str, str]:
    """A record's setting is for the experiments that need it, and a model's for all that share with those."""
    experiments = {name: each for name, each in fit.setup.experiments.items() if not each.control}
    raised = finding.experiments if isinstance(finding, Diagnosis) else list(experiments)
    found: dict[str, str] = {}
    for setting, value in finding.refit.items():
        is_option = setting in experiments[raised[0]].applied.model.options
        targets = {
            name: each.group if is_option else fit.setup.target(name) for name, each in experiments.items()
        }
        chosen = dict.fromkeys(targets[name] for name in raised)
        # An experiment that would not notice the setting need not be spared it.
        must_spare = any(
            target not in chosen and (is_option or _notices(experiments[name].record, setting, value))
            for name, target in targets.items()
        )
        if must_spare:
            found |= {Key.of(setting, target): value for target in chosen}
        else:
            found[setting] = value
    return found


def _notices(record: Record, setting: str, value: str) -> bool:
    if setting in record.units("condition"):
        return True
    changed = dataclasses.replace(record, **record.parse({setting: value}))
    structures = {jax.tree.structure(each.padded()) for each in (changed, record)}
    return len(structures) > 1


def _lead(fit: Fit, again: Fit) -> float:
    """The second fit's log Bayes factor."""
    if fit.sampled.evidence is None or again.sampled.evidence is None:
        return -np.inf
    return again.sampled.evidence.value - fit.sampled.evidence.value


def _odds(lead: float) -> str:
    if lead > np.log(1e6):
        return "over a million to 1"
    rounded = float(f"{np.exp(lead):.1g}")
    return f"{rounded:,.0f} to 1"


def _tried(
    fit: Fit, again: Fit, finding: Diagnosis, settings: Mapping[str, str], rng: np.random.Generator
) -> tuple[Finding | None, Explained]:
    """What is left of a suspicion after its second fit, and what else that explains."""
    judged = _judged(fit, again, finding, settings)
    if judged is None:
        return None, []
    apart = _still_apart(fit, again, finding, rng)
    if finding.level == "info" and finding.trial == "consequence" and apart.issuperset(finding.experiments):
        return None, []  # a misfit from their disagreement raised the suspicion
    if judged.level != "warn" and finding.trial != "consequence":
        return judged, []
    causes = _explained(again, finding, warned=judged.level == "warn")
    return judged, [(check, name) for check, name in causes if check != "heterogeneity" or name not in apart]


def _judged(fit: Fit, again: Fit, finding: Diagnosis, settings: Mapping[str, str]) -> Finding | None:
    stated = consequences.stated(settings)
    action = f"Fitting with {stated}"
    remedies = (consequences.remedy("To make that fit the result", settings), *finding.remedies)
    if finding.trial == "subset":
        effect = consequences.of_subset(fit, again.sampled)
        if effect is None or not effect.matters:
            outcome = _agreement(fit, again) if effect else "It did not converge."
            return Finding(
                "info", finding.check, f"To test the window, the fit was repeated with {stated}. {outcome}"
            )
    else:
        effect = consequences.of_refit(fit, again.sampled)
    if finding.trial != "evidence":
        return consequences.judged(finding.check, finding.message, effect, action, finding.advice, remedies)

    lead = _lead(fit, again)
    if lead >= policy.DECISIVE:
        action += f", which the data prefer by {_odds(lead)},"
    elif finding.level == "info":
        return None
    if not again.sampled.sound:
        outcome = "did not converge"
    elif effect is None:
        outcome = "is shown beside this fit"
    else:
        outcome = effect.words if effect.matters else "changes little"
    message = f"{finding.message} {action} {outcome}. {finding.advice}".strip()
    return Finding("warn", finding.check, message, remedies=remedies)


def _agreement(fit: Fit, subset: Fit) -> str:
    return "It agrees, but says much less." if consequences.says_little(fit, subset.sampled) else "It agrees."


def _replaces(fit: Fit, again: Fit, finding: Diagnosis) -> bool:
    """Whether the data prefer the second fit, and the user has stated nothing that it would overrule."""
    if finding.trial != "evidence" or not finding.replaces:
        return False
    if any(not each.sets_aside for each in fit.replaced):
        return False
    targets = {"", *finding.experiments}
    for name in finding.experiments:
        targets.update(fit.setup.experiments[name].aliases)
    if any(key.name in finding.refit and key.label in targets for key in map(Key, fit.setup.settings)):
        return False
    if any(Key(key).name in finding.rests_on for key in fit.problem.priors):
        return False
    return _lead(fit, again) >= policy.DECISIVE


def _successor(fit: Fit, again: Fit, finding: Diagnosis, settings: Mapping[str, str]) -> Successor:
    options = dict(fit.setup.experiments[finding.experiments[0]].applied.options)
    before = {key: typed(options[Key(key).name]) for key in settings}
    stated = {Key(key).name for key in fit.problem.priors}
    needed = [(name, prior, reason) for name, prior, reason in finding.priors if name not in stated]
    priors = {str(Key.of(name, Key(key).label)): prior for name, prior, _ in needed for key in settings}
    odds = _odds(_lead(fit, again))

    def section(result: Fit) -> Section:
        effect = consequences.of_refit(fit, result.sampled)
        outcome = f", which {effect.words}" if effect and effect.matters else ""
        sentences = [
            finding.message,
            f"The data prefer {consequences.stated(settings)} by {odds}, so that fit is the result{outcome}.",
            *(f"{reason}, so its prior is {prior}." for _, prior, reason in needed),
            f"The fit with {consequences.stated(before)} is shown beside it.",
            finding.advice,
        ]
        title = "With " + ", ".join(f"{name}={typed(options[name])}" for name in finding.refit)
        refit, groups = second_fits.shown(fit, title, before)
        refit.replaced = True
        refit.replaced_by = dict(settings)
        remedies = (consequences.remedy("To state this choice yourself", settings), *finding.remedies)
        found = Finding("warn", finding.check, " ".join(sentences).strip(), remedies=remedies)
        return Section(findings=[found], facts=Facts(refits=[refit]), groups=groups)

    problem = again.problem.changed(
        priors=again.problem.priors | by_experiment(parsed(priors), fit.setup.experiments)
    )
    explained = [(finding.check, name) for name in finding.experiments] + _explained(again, finding)
    return Successor(dataclasses.replace(again.setup, problem=problem), explained, section)


def _still_apart(fit: Fit, again: Fit, finding: Diagnosis, rng: np.random.Generator) -> set[str]:
    """The experiments that disagree with their replicates in the second fit too."""
    if "heterogeneity" not in finding.explains:
        return set()
    found = heterogeneity.discordant(again, consequences.watched(fit), rng)
    return {name for names, each in found.items() if each.level == "warn" for name in names}


def _explained(again: Fit, finding: Diagnosis, *, warned: bool = True) -> Explained:
    """Waves that the second fit leaves have another cause."""
    names = list(again.problem.experiments)
    left = set()
    if again.sampled.sound:
        for each in again.forecast.observables.values():
            left |= {("residuals", names[at]) for at in misfit.found(each, again.rng("misfit"))}
    checks = [check for check in finding.explains if warned or check == "residuals"]
    return [(check, name) for check in checks for name in finding.experiments if (check, name) not in left]
