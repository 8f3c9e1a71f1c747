"""What the user has said about a study, and the study file that says the same."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import tomli_w
from msgspec import Struct

from mechfit.app.answers import Declared, Field
from mechfit.errors import InputError

type Models = Mapping[str, Declared]

_HEADER = "# mechfit app writes this file at every change. To repeat the fit: mechfit run study.toml\n"


class Run(Struct):
    """A file or a folder in the project. A setting with a name in brackets is for that part of it."""

    name: str
    path: str  # within the project's folder
    model: str = ""
    suits: list[str] = []
    refusal: str = ""
    ticked: bool = True
    group: str = ""
    settings: dict[str, str] = {}
    simulated: bool = False


class Study(Struct):
    runs: list[Run] = []
    options: dict[str, dict[str, str]] = {}  # by model
    priors: dict[str, str] = {}
    by: str = ""  # a column
    reference: str = ""
    shared: list[str] = []
    pool: list[str] = []
    energy: str = ""
    budget: str = ""

    def run(self, name: str) -> Run:
        if found := next((each for each in self.runs if each.name == name), None):
            return found
        raise InputError(f"The project has no file called {name}.")

    def serving(self, models: Models) -> dict[str, str]:
        """For each file that another run names, such as a blank: the setting that does so."""
        return {
            value: stem(key)
            for run in self.runs
            if run.ticked
            for key, value in run.settings.items()
            if (field := declared(models, run).get(stem(key))) and field.kind == "file"
        }

    def is_control(self, run: Run, models: Models) -> bool:
        return run.model in models and self.serving(models).get(run.path) in models[run.model].controls

    def fitted(self, models: Models) -> list[Run]:
        serving = self.serving(models)
        return [each for each in self.runs if each.ticked and each.model and each.path not in serving]

    def groups(self, models: Models) -> dict[str, str]:
        """By run, if there are several groups. A run without one is then a group by itself."""
        runs = self.fitted(models)
        found = {each.name: each.group or each.name for each in runs}
        return found if any(each.group for each in runs) and len({*found.values()}) > 1 else {}


def stem(key: str) -> str:
    return key.partition("[")[0]


def declared(models: Models, run: Run) -> dict[str, Field]:
    return {**model.fields, **model.options} if (model := models.get(run.model)) else {}


def settings_of(study: Study, run: Run, models: Models, up: str = "") -> dict[str, str]:
    """Those that its present model knows. The others are kept for a change back."""
    fields, found = declared(models, run), {}
    for key, value in run.settings.items():
        if field := fields.get(stem(key)):
            if field.kind == "file" and value not in (each.path for each in study.runs):
                raise InputError(f"The {key} of {run.name} is no file of this project. Choose one that is.")
            found[key] = up * (field.kind == "file") + value
    return found


def tables(study: Study, models: Models, up: str = "") -> dict[str, Any]:
    """The study file's content. `up` leads from its folder to the project's."""
    if not (runs := study.fitted(models)):
        raise InputError("There is nothing to fit. Add a file, and tick it.")
    if lacking := [each.model for each in runs if each.model not in models]:
        raise InputError(f"The model {lacking[0]} is not loaded. Start the app with --model and its file.")
    groups, experiments, general = study.groups(models), {}, dict[str, str]()
    alike = len({each.model for each in runs}) == 1
    for run in runs:
        own, options = settings_of(study, run, models, up), study.options.get(run.model, {})
        general |= {key: value for key, value in own.items() if key != stem(key)} | (options if alike else {})
        experiments[run.name] = (
            {"data": up + run.path, "model": models[run.model].reference}
            | ({"group": groups[run.name]} if groups else {})
            | ({} if alike else options)
            | {key: value for key, value in own.items() if key == stem(key)}
        )
    for run in (each for each in study.runs if study.is_control(each, models)):
        fields = models[run.model].fields
        general |= {
            f"{key}[{PurePosixPath(run.path).stem}]": value  # a control is named after its file
            for key, value in run.settings.items()
            if key in fields and fields[key].kind != "file"
        }
    by = ",".join(filter(None, ["group" * bool(groups), study.by]))
    known = bool(study.by) or study.reference in groups.values()
    top = {
        "by": by,
        "reference": study.reference * known,
        "shared": study.shared * bool(by),
        "pool": study.pool,
        "energy": study.energy,
        "budget": study.budget and float(study.budget),
        "settings": general,
        "priors": study.priors,
        "experiments": experiments,
    }
    return {key: value for key, value in top.items() if value}


def as_toml(content: Mapping[str, Any]) -> str:
    return _HEADER + tomli_w.dumps(content)
