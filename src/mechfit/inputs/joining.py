"""What experiments need to know of each other before they share parameters.

Experiments on binding share the constants of one reaction, unless they name different ones. Beside an
experiment that has several reactions, such as a displacement, each must say which of those it measures.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from mechfit.data.record import BindingRecord, family_of, with_names_of
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.remedies import Question, Remedy

if TYPE_CHECKING:
    from mechfit.inputs.experiments import Experiment


def joined(experiments: Mapping[str, "Experiment"]) -> dict[str, "Experiment"]:
    """Each experiment, as it is to be fitted beside the others."""
    fitted = {name: each for name, each in experiments.items() if not each.control}
    found = dict(experiments)
    for name, each in fitted.items():
        others = {other: own for other, own in fitted.items() if other != name}
        record = family_of(each.record).beside(each.record, [own.record for own in others.values()])
        if record._names:
            record = with_names_of(record, [own.record for own in fitted.values()])
        in_its_group = {other: own for other, own in others.items() if own.group == each.group}
        found[name] = _with_its_reaction(name, replace(each, record=record), in_its_group)
    return found


def _named(experiment: "Experiment") -> str:
    return experiment.record.reaction if isinstance(experiment.record, BindingRecord) else ""


def _with_its_reaction(
    name: str, experiment: "Experiment", others: Mapping[str, "Experiment"]
) -> "Experiment":
    record = experiment.record
    if not isinstance(record, BindingRecord) or not family_of(record).measures_binding(record):
        return experiment
    model = experiment.applied.model
    displacements = {
        other: each.applied.model.reactions
        for other, each in others.items()
        if each.applied.model.reactions
        and not _named(each)
        and each.applied.model.reactions != model.reactions
    }
    if not displacements:
        return _noted(name, experiment, others)
    host, endings = next(iter(displacements.items()))
    reaction = record.reaction or family_of(record).usual_reaction
    if reaction in endings:
        message = f"It is taken to measure the binding of the {reaction} in {host}."
        return replace(
            experiment,
            record=replace(record, _ending=endings[reaction]),
            findings=[*experiment.findings, Finding("info", "reaction", message)],
        )
    if record.reaction and record.reaction in map(_named, others.values()):
        return experiment
    reactions = listed(f"the {each}" for each in endings)
    if record.reaction:
        cause = f"{name} measures the reaction {record.reaction!r}, which no other experiment has."
    else:
        cause = f"{name} does not say which of them it measures."
    raise InputError(
        f"{host} has the binding reactions of {reactions}. {cause}",
        Remedy.of("", Question("reaction", choices=tuple(endings), target=name)),
    )


def _noted(name: str, experiment: "Experiment", others: Mapping[str, "Experiment"]) -> "Experiment":
    """With a note, if it names no reaction and so shares its constants with another kind of experiment."""
    partners = [
        other
        for other, each in others.items()
        if isinstance(each.record, BindingRecord)
        and family_of(each.record).measures_binding(each.record)
        and not _named(each)
        and type(each.record).__name__ != type(experiment.record).__name__
    ]
    if _named(experiment) or not partners:
        return experiment
    note = Finding(
        "info",
        "reaction",
        "The experiments that name no reaction are taken to measure the same one.",
        remedies=(Remedy.of("If one measures another", Question("reaction", "second")),),
    )
    return replace(experiment, findings=[*experiment.findings, note])
