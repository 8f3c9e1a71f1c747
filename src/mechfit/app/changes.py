"""Every change that the page can ask for."""

import copy
import math
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct, json

from mechfit import InputError
from mechfit.app.plan import ARTEFACTS, Entry, Models, Plan, Role, fields_of, work_out
from mechfit.app.study import Reference, Run, Study, items
from mechfit.views import Allowed

type Text = Annotated[str, Meta(max_length=20_000)]
type Verb = Literal[
    "set",
    "toggle",
    "unset",
    "model",
    "tick",
    "group",
    "remove",
    "option",
    "artefact",
    "prior",
    "shared",
    "pool",
    "by",
    "reference",
    "energy",
    "budget",
]


class Change(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An empty value takes a setting back."""

    do: Verb
    run: Text = ""  # its path
    name: Text = ""
    value: Text = ""
    part: Text = ""  # the label of one of the run's experiments, unless the change is for them all
    model: Text = ""  # whose option is changed
    stated: Text = ""  # the list that is toggled, if no setting gives it yet
    everywhere: bool = False  # in every ticked file that has the same model, if this one is ticked


def as_json(changes: Iterable[Change]) -> str:
    """As a control on the page carries them."""
    return json.encode(list(changes)).decode()


def changed(study: Study, changes: Iterable[Change], models: Models) -> Study:
    """The changes are made together, to the study as the page showed it."""
    shown = work_out(study, models)
    edited = copy.deepcopy(study)
    for change in changes:
        _apply(edited, change, shown)
    _keep_serving_files_out(edited, shown)
    if edited.reference == study.reference:
        _keep_reference(edited, shown)
    return edited


def _apply(study: Study, change: Change, shown: Plan) -> None:
    value = change.value.strip()
    match change.do:
        case "set" | "toggle":
            for entry in _reached(change, shown):
                _set(study.run(entry.path), entry, change, shown)
        case "unset":
            _unset(study.run(change.run), change.name, change.part)
        case "model":
            for entry in _reached(change, shown):
                _choose_model(study.run(entry.path), value, shown.models)
        case "tick":
            study.run(change.run).ticked = bool(value)
        case "group":
            study.run(change.run).group = " ".join(value.split())
        case "remove":
            _remove(study, study.run(change.run))
        case "option":
            _set_option(study, change, shown)
        case "artefact":
            _tick_artefact(study, change, shown)
        case "prior":
            _put(study.priors, change.name, value)
        case "shared":
            study.shared = _ticked(study.shared, change.name, bool(value))
        case "pool":
            study.pool = _ticked(study.pool, change.name, bool(value))
        case "by":
            _divide(study, items(value), shown)
        case "reference":
            study.reference = Reference(study.run(change.run).path, value) if change.run else None
        case "energy":
            study.energy = value
        case "budget":
            study.budget = _checked_budget(value)


def _reached(change: Change, shown: Plan) -> list[Entry]:
    entry = shown.entries.get(change.run)
    if entry is None:
        raise InputError(f"The project has no file {change.run}.")
    if change.everywhere and entry.is_fitted and not change.part:
        return [each for each in shown.experiments if each.model == entry.model]
    return [entry]


def _put(settings: dict[str, str], name: str, value: str) -> None:
    if value:
        settings[name] = value
    else:
        settings.pop(name, None)


def _ticked(names: list[str], name: str, is_ticked: bool) -> list[str]:
    others = [each for each in names if each != name]
    return [*others, name] if is_ticked else others


def _set(run: Run, entry: Entry, change: Change, shown: Plan) -> None:
    name = change.name
    value = change.value.strip()
    field = fields_of(shown.models, entry.model).get(name)
    if field is None:
        raise InputError(f"The model of {run.name} has no setting {name}.")
    if field.kind == "file" and value:
        _check_link(entry, change, shown)
        if value == run.path:  # which a change that is made everywhere comes to
            value = ""
    # How a file is read, and what goes with it, can only be said of the whole file.
    if change.part and field.kind in ("condition", "option") and entry.role is Role.EXPERIMENT:
        settings = run.parts.setdefault(change.part, {})
    else:
        settings = run.settings
        _forget_in_parts(run, name)
    if change.do == "toggle":
        # An empty list is kept, for it overrules the file's own.
        settings[name] = _toggled(settings.get(name, change.stated), value)
    else:
        _put(settings, name, value)
    run.parts = {label: own for label, own in run.parts.items() if own}


def _unset(run: Run, name: str, part: str) -> None:
    """Take back one setting, and leave what is said of other parts or of the whole."""
    settings = run.parts.get(part, {}) if part else run.settings
    settings.pop(name, None)
    run.parts = {label: own for label, own in run.parts.items() if own}


def _forget_in_parts(run: Run, name: str) -> None:
    for settings in run.parts.values():
        settings.pop(name, None)


def _check_link(entry: Entry, change: Change, shown: Plan) -> None:
    if change.do != "set" or change.value.strip() not in shown.entries:
        raise InputError(f"The {change.name} must be one of the project's files. Add it first.")
    if entry.role is not Role.EXPERIMENT:
        raise InputError(f"{entry.name} is itself a {entry.serves_as}, so it can have no {change.name}.")


def _toggled(text: str, item: str) -> str:
    """An item such as 3:120s takes the place of any other for shot 3."""

    def subject(each: str) -> str:
        return each.partition(":")[0]

    listed = items(text)
    kept = [each for each in listed if subject(each) != subject(item)]
    if item not in listed or item != subject(item):
        kept.append(item)
    return ",".join(sorted(kept, key=lambda each: (len(subject(each)), each)))


def _choose_model(run: Run, model: str, models: Models) -> None:
    if model and model not in models:
        raise InputError(f"There is no model {model}. Name a model of your own when you start the app.")
    if not run.model:
        run.ticked = True
    run.model = model


def _remove(study: Study, run: Run) -> None:
    study.runs.remove(run)
    for other in study.runs:
        other.settings = {name: value for name, value in other.settings.items() if value != run.path}


def _set_option(study: Study, change: Change, shown: Plan) -> None:
    if change.model not in shown.models or change.name not in shown.models[change.model].options:
        raise InputError(f"The model {change.model} has no option {change.name}.")
    _put(study.options.setdefault(change.model, {}), change.name, change.value.strip())
    for run in study.runs:
        if run.model == change.model and shown.entries[run.path].is_fitted:
            run.settings.pop(change.name, None)
            _forget_in_parts(run, change.name)


def _tick_artefact(study: Study, change: Change, shown: Plan) -> None:
    allowed = Allowed.of(study.options.get(change.model, {}).get(ARTEFACTS, ""))
    allowed = allowed.including(change.name) if change.value else allowed.without(change.name)
    value = "" if allowed == Allowed() else str(allowed)
    _set_option(study, Change("option", name=ARTEFACTS, value=value, model=change.model), shown)


def _divide(study: Study, keys: list[str], shown: Plan) -> None:
    """The key `file` is no column, but gives each file a group."""
    if "file" in keys:
        for entry in shown.experiments:
            study.run(entry.path).group = entry.name
    columns = [key for key in keys if key != "file"]
    if columns != shown.columns:
        study.by = ",".join(columns)
        study.reference = None


def _checked_budget(text: str) -> str:
    try:
        allowed = not text or 1 <= float(text) < math.inf
    except ValueError:
        allowed = False
    if not allowed:
        raise InputError(f"The budget cannot be {text}. Give a number of evaluations, such as 1e9.")
    return text


def _keep_serving_files_out(study: Study, shown: Plan) -> None:
    """A file that has served as a blank or a layout is no experiment until it is ticked anew."""
    now = work_out(study, shown.models)
    for run in study.runs:
        serves = now.entries[run.path].role is not Role.EXPERIMENT
        if serves or shown.entries[run.path].role is not Role.EXPERIMENT:
            run.ticked = False
        if serves:
            run.settings = {name: value for name, value in run.settings.items() if value not in now.entries}


def _keep_reference(study: Study, shown: Plan) -> None:
    """The reference stays with those of its files that stay. If all move to another name, it follows them."""
    if study.reference is None:
        return
    names = {run.path: run.group or run.name for run in study.runs}
    anchor = shown.entries.get(study.reference.path)
    if anchor and anchor.group and not (study.reference.sample and anchor.path in names):
        now = work_out(study, shown.models)
        members = [
            each.path
            for each in now.experiments
            if shown.entries[each.path].is_fitted and shown.entries[each.path].group == anchor.group
        ]
        staying = [path for path in members if names[path] == anchor.group]
        if members:
            study.reference = Reference((staying or members)[0], study.reference.sample)
    has_groups = any(run.group for run in study.runs)
    if not study.reference.sample and (study.reference.path not in names or not has_groups):
        study.reference = None
