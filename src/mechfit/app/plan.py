"""The one description of what would be fitted.

The page, the study file, the results' digest and the archive are all made from a `Plan`, and none of them
looks at the `Study` behind it.
"""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mechfit.app.study import Reference, Run, Study, items
from mechfit.views import FormField, ModelForm, StudyView

type Models = Mapping[str, ModelForm]

ARTEFACTS = "artefacts"  # the option that every model has


class Role(enum.StrEnum):
    EXPERIMENT = enum.auto()
    CONTROL = enum.auto()  # it is fitted beside the experiments that name it, as a blank is
    ATTACHMENT = enum.auto()  # it is only read for them, as a plate's layout is


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One of the project's files. It keeps its role while it is not used."""

    path: str
    name: str
    role: Role
    used: bool
    model: str  # by which it is read
    suits: list[str]
    refusal: str
    serves_as: str = ""  # the setting by which an experiment names it
    group: str = ""  # in which it would be fitted
    typed_group: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    parts: dict[str, dict[str, str]] = field(default_factory=dict)
    inherited: dict[str, str] = field(default_factory=dict)  # by a control, from the experiment `follows`
    follows: str = ""
    has_other_users: bool = False

    @property
    def is_fitted(self) -> bool:
        """As an experiment."""
        return self.used and self.role is Role.EXPERIMENT

    @property
    def all_settings(self) -> dict[str, str]:
        return self.inherited | self.settings


@dataclass(frozen=True, kw_only=True)
class Plan:
    models: Models
    entries: dict[str, Entry]  # by path
    options: dict[str, dict[str, str]]  # of each model in use
    priors: dict[str, str]
    columns: list[str]  # that divide the files into groups
    reference: str  # empty for the first group
    absent_reference: str  # a group that was chosen, and now has no ticked file
    shared: list[str]
    pool: list[str]
    energy: str
    budget: str

    @cached_property
    def experiments(self) -> list[Entry]:
        return [each for each in self.entries.values() if each.is_fitted]

    @cached_property
    def controls(self) -> list[Entry]:
        return [each for each in self.entries.values() if each.used and each.role is Role.CONTROL]

    @property
    def files(self) -> list[str]:
        """The paths of all that a fit reads."""
        return [each.path for each in self.entries.values() if each.used]

    @property
    def has_file_groups(self) -> bool:
        return any(each.group for each in self.experiments)

    @property
    def obstacle(self) -> str:
        """Why there is no study file, if there is none."""
        if not self.experiments:
            return "There is nothing to fit. Add a file, and tick it."
        for each in self.experiments:
            if each.model not in self.models:
                return f"The model {each.model} is not loaded. Start the app with that model's file."
        if self.has_file_groups and "group" in self.columns:
            return "Files with groups cannot also be divided by a column called group. Use one or the other."
        return ""

    def groups(self, survey: StudyView | None) -> dict[str, Reference]:
        """By name. Those within files are known only from a `survey`, which has read them."""
        found: dict[str, Reference] = {}
        if not self.columns:
            for entry in self.experiments:
                if entry.group:
                    found.setdefault(entry.group, Reference(entry.path))
        elif survey:
            by_name = {each.name: each for each in self.experiments}
            for experiment in survey.experiments.values():
                source = by_name.get(experiment.origins[0].table) if experiment.origins else None
                if source and experiment.group:
                    sample = experiment.group.removeprefix(source.group).strip()
                    found.setdefault(_full_name(source.group, sample), Reference(source.path, sample))
        return found


def fields_of(models: Models, model: str) -> dict[str, FormField]:
    """All that can be set for one experiment."""
    if model not in models:
        return {}
    return {**models[model].fields, **models[model].options}


class _Link(NamedTuple):
    user: Run
    setting: str


def work_out(study: Study, models: Models) -> Plan:
    paths = {run.path for run in study.runs}
    settings = {run.path: _known_settings(run, models, paths) for run in study.runs}
    links: dict[str, list[_Link]] = {}
    for run in study.runs:
        fields = fields_of(models, run.model)
        for name, value in settings[run.path].items():
            if fields[name].kind == "file":
                links.setdefault(value, []).append(_Link(run, name))
    fitted = {run.path for run in study.runs if run.ticked and run.model and run.path not in links}
    groups = _groups(study, fitted)

    entries = {}
    for run in study.runs:
        if run.path in links:
            entries[run.path] = _serving(run, links[run.path], fitted, settings, models)
        else:
            entries[run.path] = _experiment(run, run.path in fitted, groups, settings[run.path], models)
    columns = items(study.by)
    in_use = dict.fromkeys(each.model for each in entries.values() if each.is_fitted and each.model in models)
    reference, absent_reference = _reference(study, groups, fitted)
    return Plan(
        models=models,
        entries=entries,
        options={name: _among(study.options.get(name, {}), models[name].options) for name in in_use},
        priors=dict(study.priors),
        columns=columns,
        reference=reference,
        absent_reference=absent_reference,
        shared=list(study.shared) if groups or columns else [],
        pool=list(study.pool),
        energy=study.energy,
        budget=study.budget,
    )


def _among(settings: Mapping[str, str], fields: Mapping[str, FormField]) -> dict[str, str]:
    return {name: value for name, value in settings.items() if name in fields}


def _without_files(fields: Mapping[str, FormField]) -> dict[str, FormField]:
    return {name: each for name, each in fields.items() if each.kind != "file"}


def _known_settings(run: Run, models: Models, paths: set[str]) -> dict[str, str]:
    """Those that its model has. A setting can name no file but one of the project's."""
    fields = fields_of(models, run.model)
    known = _among(run.settings, fields)
    return {name: value for name, value in known.items() if fields[name].kind != "file" or value in paths}


def _groups(study: Study, fitted: set[str]) -> dict[str, str]:
    """By path, if the fitted files form several groups. A file without one is then a group by itself."""
    groups = {run.path: run.group or run.name for run in study.runs}
    any_named = any(run.group for run in study.runs if run.path in fitted)
    return groups if any_named and len({groups[path] for path in fitted}) > 1 else {}


def _experiment(
    run: Run, used: bool, groups: Mapping[str, str], settings: dict[str, str], models: Models
) -> Entry:
    fields = _without_files(fields_of(models, run.model))
    parts = {label: _among(own, fields) for label, own in run.parts.items()}
    return Entry(
        path=run.path,
        name=run.name,
        role=Role.EXPERIMENT,
        used=used,
        model=run.model,
        suits=run.suits,
        refusal=run.refusal,
        group=groups.get(run.path, ""),
        typed_group=run.group,
        settings=settings,
        parts={label: own for label, own in parts.items() if own},
    )


def _serving(
    run: Run, links: list[_Link], fitted: set[str], settings: Mapping[str, dict[str, str]], models: Models
) -> Entry:
    """A control is read by the model of the first experiment that names it, and under its conditions."""
    user, setting = next((each for each in links if each.user.path in fitted), links[0])
    form = models[user.model]
    is_control = setting in form.controls
    shared = form.controls.get(setting, ())
    return Entry(
        path=run.path,
        name=run.name,
        role=Role.CONTROL if is_control else Role.ATTACHMENT,
        used=user.path in fitted,
        model=user.model if is_control else "",
        suits=run.suits,
        refusal="",
        serves_as=setting,
        settings=_among(run.settings, _without_files(form.fields)) if is_control else {},
        inherited={name: value for name, value in settings[user.path].items() if name in shared},
        follows=user.name,
        has_other_users=len(links) > 1,
    )


def _full_name(group: str, sample: str) -> str:
    """As a fit names the sample of a file that is in a group."""
    return f"{group} {sample}".strip()


def _reference(study: Study, groups: Mapping[str, str], fitted: set[str]) -> tuple[str, str]:
    """The name of the chosen group: first if it is fitted, and second if it is not."""
    chosen = study.reference
    if chosen is None or bool(chosen.sample) != bool(items(study.by)):
        return "", ""
    if not groups:
        return chosen.sample, ""
    if chosen.path not in groups:
        return "", ""
    name = _full_name(groups[chosen.path], chosen.sample)
    if any(groups[path] == groups[chosen.path] for path in fitted):
        return name, ""
    return "", name
