"""Fit again with the settings that a model's finding suggests, and judge the finding by that second fit."""

import dataclasses
from collections.abc import Mapping

import jax
import numpy as np

from mechfit.analyses import consequences, heterogeneity, misfit, second_fits
from mechfit.analyses.fit import Fit, Section
from mechfit.analyses.second_fits import Shown
from mechfit.data.record import Record
from mechfit.findings import Diagnosis, Finding
from mechfit.inputs.setup import with_settings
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
            found.append(_judged(fit, again, finding, settings))
            warned = found[-1].level == "warn"
            explained += _explained(fit, again, finding, rng, warned=warned)
            if not warned:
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


def _judged(fit: Fit, again: Fit, finding: Diagnosis, settings: Mapping[str, str]) -> Finding:
    action = f"Fitting with {consequences.stated(settings)}"
    remedies = (consequences.remedy("To make that fit the result", settings), *finding.remedies)
    effect = consequences.of_refit(fit, again.sampled)
    return consequences.judged(finding.check, finding.message, effect, action, finding.advice, remedies)


def _explained(
    fit: Fit, again: Fit, finding: Diagnosis, rng: np.random.Generator, *, warned: bool
) -> Explained:
    """A misfit or a disagreement that the second fit still has must have another cause."""
    names = list(again.problem.experiments)
    left = set()
    for each in again.forecast.observables.values() if again.sampled.sound else ():
        left |= {("residuals", names[at]) for at in misfit.found(each, again.rng("misfit"))}
    if "heterogeneity" in finding.explains:
        apart = heterogeneity.discordant(again, consequences.watched(fit), rng)
        left |= {
            ("heterogeneity", name) for own, each in apart.items() if each.level == "warn" for name in own
        }
    checks = [check for check in finding.explains if warned or check == "residuals"]
    return [(check, name) for check in checks for name in finding.experiments if (check, name) not in left]
