"""Every change that the page can ask for."""

import math
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct, json

from mechfit.app.study import Models, Run, Study, declared, stem
from mechfit.data.layout import items
from mechfit.errors import InputError

type Text = Annotated[str, Meta(max_length=20_000)]
type Verb = Literal[
    "set", "toggle", "model", "tick", "group", "remove", "option", "prior", "shared", "pool", "study"
]


class Change(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An empty value takes a setting back."""

    do: Verb
    run: Text = ""  # for an option, its model
    name: Text = ""
    value: Text = ""
    stated: Text = ""  # the list that is toggled, if no setting gives it yet
    everywhere: bool = False  # for every run that has the same model


def as_json(changes: Iterable[Change]) -> str:
    """As a control on the page carries them."""
    return json.encode([*changes]).decode()


def apply(study: Study, change: Change, models: Models) -> None:
    name, value = change.name, change.value.strip()
    match change.do:
        case "option":
            if change.run not in models or name not in models[change.run].options:
                raise InputError(f"The model {change.run} has no option {name}.")
            _put(study.options.setdefault(change.run, {}), name, value)
            for run in (each for each in study.runs if each.model == change.run):
                run.settings = {key: own for key, own in run.settings.items() if stem(key) != name}
        case "prior":
            _put(study.priors, name, value)
        case "shared" | "pool":
            others = [each for each in getattr(study, change.do) if each != name]
            setattr(study, change.do, others + [name] * bool(value))
        case "study":
            _of_the_study(study, name, value)
        case "remove":
            study.runs.remove(run := study.run(change.run))
            for other in study.runs:
                other.settings = {key: own for key, own in other.settings.items() if own != run.path}
        case _:
            run = study.run(change.run)
            for each in [r for r in study.runs if r.model == run.model] if change.everywhere else [run]:
                _of_a_run(study, each, change, models)


def _put(settings: dict[str, str], name: str, value: str) -> None:
    if value:
        settings[name] = value
    else:
        settings.pop(name, None)


def _of_the_study(study: Study, name: str, value: str) -> None:
    if name not in ("by", "reference", "energy", "budget"):
        raise InputError(f"A study has no setting {name}.")
    if name == "budget" and value and not 1 <= _number(value) < math.inf:
        raise InputError(f"The budget cannot be {value}. Give a number of evaluations, such as 1e9.")
    if name == "by":
        study.reference = ""
    setattr(study, name, value)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _of_a_run(study: Study, run: Run, change: Change, models: Models) -> None:
    name, value = change.name, change.value.strip()
    if change.do == "tick":
        run.ticked = bool(value)
    elif change.do == "group":
        run.group = " ".join(value.split())
    elif change.do == "model":
        if value and value not in models:
            raise InputError(f"There is no model {value}. Name a model of your own when you start the app.")
        run.model, run.ticked = value, run.ticked or not run.model
    elif (field := declared(models, run).get(stem(name))) is None and value:
        raise InputError(f"The model of {run.name} has no setting {name}.")
    elif field and field.kind == "file" and value:
        if change.do != "set" or value not in (each.path for each in study.runs):
            raise InputError(f"The {name} must be one of the project's files. Add it first.")
        _put(run.settings, name, value * (value != run.path))
    elif change.do == "set":
        _put(run.settings, name, value)
    else:
        # An empty list is kept, for it overrules the file's own.
        run.settings[name] = _toggled(run.settings.get(name, change.stated), value)


def _toggled(text: str, item: str) -> str:
    """An item such as 3:120s takes the place of any other for shot 3."""
    listed = items(text)
    others = [each for each in listed if each.partition(":")[0] != item.partition(":")[0]]
    kept = others + [item] * (item not in listed or ":" in item)
    return ",".join(sorted(kept, key=lambda each: (len(each.partition(":")[0]), each)))
