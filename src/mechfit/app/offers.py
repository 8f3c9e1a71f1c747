"""The remedies of a finding or an error, as buttons that make the change and links to where it is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from mechfit.app.changes import Change, as_json
from mechfit.app.plan import Entry, Plan, Role, fields_of
from mechfit.app.study import items
from mechfit.remedies import (
    Argument,
    CompareEach,
    Drop,
    DropArgument,
    InBatch,
    Prior,
    Question,
    Remedy,
    Setting,
    Step,
)
from mechfit.views import StudyView

_MOST_CHOICES = 60


def link(**place: str) -> str:
    return f"#{urlencode(place)}"


class Action(NamedTuple):
    """A button if it has changes, a link if it has an address, and otherwise only words."""

    words: str
    changes: Sequence[Change] = ()
    address: str = ""

    @property
    def json(self) -> str:
        return as_json(self.changes)


class Offer(NamedTuple):
    purpose: str
    actions: list[Action]
    are_alternatives: bool = False


class _Place(NamedTuple):
    entry: Entry
    part: str = ""


@dataclass(frozen=True)
class Offers:
    plan: Plan
    survey: StudyView | None  # which knows the files behind the experiments that a finding names
    entry: Entry | None = None  # if the messages came from reading this file

    def __call__(self, given: Sequence[Remedy]) -> list[Offer]:
        """The results' folder is fixed, so writing elsewhere is no remedy here."""
        return [self._offer(each) for each in given if Argument("out") not in each.steps]

    def _offer(self, remedy: Remedy) -> Offer:
        actions = {step: self._action(step) for step in remedy.steps}
        settled = [each for each in actions.values() if each.changes]
        unsettled = [step for step, each in actions.items() if not each.changes]
        changes = [change for each in settled for change in each.changes]
        if len(unsettled) == 1 and isinstance(unsettled[0], Question):
            choices = self._choices(unsettled[0], changes)
            if choices:
                return Offer(remedy.purpose, choices, are_alternatives=True)
        button = [Action(", ".join(each.words for each in settled), changes)] if settled else []
        return Offer(remedy.purpose, [*button, *(actions[step] for step in unsettled)])

    def _choices(self, question: Question, also: Sequence[Change]) -> list[Action]:
        found = []
        for choice in question.choices[:_MOST_CHOICES]:
            changes = self._setting(question.name, choice, question.target)
            if changes:
                words = choice if self.entry else f"{question.name} = {choice}"
                found.append(Action(words, [*also, *changes]))
        return found

    def _action(self, step: Step) -> Action:
        match step:
            case Setting(name, value, target):
                changes = self._setting(name, value, target)
                words = f"{name} of {target} = {value}" if target else f"{name} = {value}"
                return Action(words, changes) if changes else self._way_to(name, words, target)
            case Question(name, example, _, target):
                words = f"{name} of {target}" if target else name
                return self._way_to(name, f"{words} (such as {example})" if example else words, target)
            case Drop(name, target):
                return Action(f"take back {name}", self._setting(name, "", target))
            case Prior(name, value) if value:
                return Action(f"{name} = {value}", [Change("prior", name=name, value=value)])
            case Prior(name):
                return Action(f"the prior of {name}", address=link(tab="model", field=f"prior-{name}"))
            case CompareEach(option):
                return Action(f"compare the choices of {option}", address=link(tab="compare"))
            case InBatch():
                return Action("run mechfit batch in a terminal")
            case Argument():
                return self._argument(step)
            case DropArgument():
                return self._dropped_argument(step)

    def _argument(self, step: Argument) -> Action:
        match step.name:
            case "by" if step.value not in ("", "group"):
                keys = items(step.value)
                if self.plan.has_file_groups or len(keys) > 1:
                    keys = [key for key in keys if key != "group"]
                if keys == ["file"]:
                    keys += self.plan.columns
                return Action(f"group by {step.value}", [Change("by", value=",".join(keys))])
            case "pool" if step.value:
                changes = [Change("pool", name=each, value="yes") for each in items(step.value)]
                return Action(f"let {step.value} vary between runs", changes)
            case "shared" if step.value:
                changes = [Change("shared", name=each, value="yes") for each in items(step.value)]
                return Action(f"share {step.value} between groups", changes)
            case "by" | "pool" | "shared" | "reference":
                return Action("Arrange", address=link(tab="arrange", field=step.name))
            case "budget" if step.value:
                return Action(f"budget = {step.value}", [Change("budget", value=step.value)])
            case "budget":
                return Action("budget", address=link(tab="model", field="budget"))
        return _for_the_command_line(step)

    def _dropped_argument(self, step: DropArgument) -> Action:
        plan = self.plan
        match step.name:
            case "by" if plan.columns:
                return Action("do not divide the files", [Change("by")])
            case "by":
                return Action("make them all replicates", [Change("group", e.path) for e in plan.experiments])
            case "pool":
                return Action("let nothing vary", [Change("pool", name=each) for each in plan.pool])
            case "shared":
                return Action("share nothing", [Change("shared", name=each) for each in plan.shared])
            case "reference":
                return Action("take the first group as the reference", [Change("reference")])
            case "budget":
                return Action("take back the budget", [Change("budget")])
        return _for_the_command_line(step)

    def _setting(self, name: str, value: str, target: str) -> list[Change]:
        """Nothing if no file has that setting, or if only the user can choose its file."""
        changes = []
        for entry, part in self._places(name, target):
            form = self.plan.models[entry.model]
            if name in form.options and not target:
                changes.append(Change("option", name=name, value=value, model=entry.model))
            elif not value or fields_of(self.plan.models, entry.model)[name].kind != "file":
                changes.append(Change("set", entry.path, name, value, part=part))
        return [each for index, each in enumerate(changes) if each not in changes[:index]]

    def _way_to(self, name: str, words: str, target: str) -> Action:
        if name == "group":
            return Action(words, address=link(tab="arrange"))
        places = self._places(name, target)
        if not places:
            return Action(words)
        entry = places[0].entry
        if name in self.plan.models[entry.model].options:
            return Action(words, address=link(tab="model", field=f"option-{entry.model}-{name}"))
        if self.plan.models[entry.model].fields[name].kind == "file":
            words = f"add the file, and choose it as the {name}"
        return Action(words, address=link(tab="data", run=entry.path, field=f"set-{name}"))

    def _places(self, name: str, target: str) -> list[_Place]:
        """Where that setting would be made."""
        if self.entry:
            places = [_Place(self.entry, target if target in self.entry.parts else "")]
        elif target:
            places = self._named(target)
        else:
            places = [_Place(each) for each in [*self.plan.experiments, *self.plan.controls]]
        return [each for each in places if self._takes(each.entry, name, alone=bool(target or self.entry))]

    def _takes(self, entry: Entry, name: str, *, alone: bool) -> bool:
        """A control gets some settings through its experiment, unless it is meant `alone`."""
        if entry.role is Role.EXPERIMENT:
            return name in fields_of(self.plan.models, entry.model)
        if entry.role is Role.ATTACHMENT:
            return False
        form = self.plan.models[entry.model]
        if name not in form.fields or form.fields[name].kind == "file":
            return False
        return alone or name not in form.controls[entry.serves_as]

    def _named(self, target: str) -> list[_Place]:
        """The fit's experiment of that name, or else the file, or else the group."""
        files = {each.name: each for each in [*self.plan.experiments, *self.plan.controls]}
        experiments = self.survey.experiments if self.survey else {}
        if target in experiments:
            meant = [experiments[target]]
        elif target in files:
            return [_Place(files[target])]
        elif self.survey:
            meant = [each for each in experiments.values() if each.group == target]
        else:
            return [_Place(each) for each in self.plan.experiments if each.group == target]
        origins = [origin for each in meant for origin in each.origins]
        return [_Place(files[table], part) for table, part in origins if table in files]


def _for_the_command_line(step: Argument | DropArgument) -> Action:
    words = f"{step.name} = {step.value}" if isinstance(step, Argument) and step.value else step.name
    return Action(f"{words}, which can be changed only on the command line")
