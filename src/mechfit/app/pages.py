"""The page, drawn whole from the plan and from what the workers have answered so far."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

import jinja2

from mechfit import InputError, views
from mechfit.app import conditions, study_file
from mechfit.app.answers import ShownFile
from mechfit.app.changes import Change, Verb, as_json
from mechfit.app.offers import Offers, link
from mechfit.app.plan import ARTEFACTS, Entry, Plan, Role
from mechfit.app.project import COMPARED, RESULTS
from mechfit.app.questions import Answer
from mechfit.app.workbench import Workbench
from mechfit.app.workers import Job

TABS = {"data": "Data", "model": "Model", "arrange": "Arrange", "results": "Results", "compare": "Compare"}

# The order in which a worker answers.
_THIS_FILE, _THE_STUDY, _OTHER_FILES = range(3)


class Outcome(NamedTuple):
    shown: views.ResultView | None
    state: str  # the verdict, or pending, or stale

    @property
    def final(self) -> bool:
        return self.shown is not None and self.state == self.shown.verdict


def _change(do: Verb, *arguments: Any, **keywords: Any) -> str:
    return as_json([Change(do, *arguments, **keywords)])


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("mechfit.app"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.globals.update(change=_change, link=link, TABS=TABS, Role=Role)
    templates.globals.update(ARTEFACTS=ARTEFACTS, Allowed=views.Allowed)
    return templates


def frame(**values: object) -> str:
    return _templates().get_template("frame.html").render(values, stylesheet=views.stylesheet())


def view(bench: Workbench, place: Mapping[str, str], token: str) -> str:
    plan = bench.plan
    digest = bench.digest(plan)
    tab = place["tab"] if place.get("tab") in TABS else "data"
    entry = plan.entries.get(place.get("run", "")) or next(iter(plan.entries.values()), None)
    fit = _outcome(bench, RESULTS, digest)
    files = {path: _file(bench, plan, each, is_open=each is entry) for path, each in plan.entries.items()}
    survey = _survey(bench, plan, digest, pictures=False)
    priors = Answer[views.StudyView]()
    if tab == "model" and survey.current and survey.value:
        priors = _survey(bench, plan, digest, pictures=True)
    values = {
        "bench": bench,
        "plan": plan,
        "models": plan.models,
        "tab": tab,
        "entry": entry,
        "files": files,
        "conditions": _conditions(plan, entry, files[entry.path].value) if entry else None,
        "in_use": _first_of_each_model(plan),
        "groups": plan.groups(survey.value),
        "survey": survey,
        "priors": priors,
        "fit": fit,
        "compared": _outcome(bench, COMPARED, digest) if tab == "compare" else None,
        "offers": functools.partial(Offers, plan, survey.value if survey.current else None),
        "examples": _examples(plan),
        "saved": lambda name: f"/save/{name}?{urlencode({'token': token})}",
        "parameters": _parameters(plan, survey.value),
        "for_all": _changes_to_all(plan),
    }
    return _templates().get_template("view.html").render(values)


def _file(bench: Workbench, plan: Plan, entry: Entry, *, is_open: bool) -> Answer[ShownFile]:
    """Its value holds any error."""
    form = plan.models.get(entry.model)
    if form is None:
        return _unread(bench, entry, is_open=is_open)
    columns = plan.columns if entry.is_fitted else []
    arguments = entry.path, form.reference, entry.all_settings, entry.parts, columns
    named = [value for value in entry.settings.values() if value in plan.entries]
    digest = bench.project.digest("", [entry.path, *named, *filter(None, [form.file])])
    turn = _THIS_FILE if is_open else _OTHER_FILES
    answer = bench.questions.ask(("file", entry.path), Job("reading:file", arguments, digest), turn=turn)
    if answer.error:
        return Answer(ShownFile(views.FileView(answer.error)), current=answer.current)
    return answer


def _unread(bench: Workbench, entry: Entry, *, is_open: bool) -> Answer[ShownFile]:
    """Of a file that no model reads, only the cells are shown."""
    cause = f"The model {entry.model} is not loaded." if entry.model else entry.refusal
    error = InputError(cause) if cause else None
    cells = Answer[ShownFile](current=True)
    if is_open:
        job = Job("reading:cells", (entry.path,), bench.project.digest("", [entry.path]))
        cells = bench.questions.ask(("cells", entry.path), job, turn=_THIS_FILE)
    sheet = cells.value.view.sheet if cells.value else None
    return Answer(ShownFile(views.FileView(error, sheet=sheet)), current=cells.current)


def _conditions(plan: Plan, entry: Entry, shown: ShownFile | None) -> conditions.Conditions | None:
    if entry.model not in plan.models:
        return None
    return conditions.of(entry, plan.models[entry.model], shown.view if shown else None)


def _survey(bench: Workbench, plan: Plan, digest: str, *, pictures: bool) -> Answer[views.StudyView]:
    if plan.obstacle:
        return Answer(error=InputError(plan.obstacle) if plan.experiments else None, current=True)
    job = Job("reading:study", (study_file.text(plan), pictures), digest)
    return bench.questions.ask(("study", pictures), job, turn=_THE_STUDY)


def _outcome(bench: Workbench, folder: str, digest: str) -> Outcome:
    work = bench.work
    if work and work.folder == folder and work.early:
        return Outcome(work.early, "pending")
    stored = bench.result(folder)
    if not stored.value:
        return Outcome(None, "")
    is_fresh = stored.current and bench.project.fitted(folder) == digest
    return Outcome(stored.value, stored.value.verdict if is_fresh else "stale")


def _first_of_each_model(plan: Plan) -> dict[str, Entry]:
    first: dict[str, Entry] = {}
    for entry in plan.experiments:
        if entry.model in plan.models:
            first.setdefault(entry.model, entry)
    return first


def _examples(plan: Plan) -> list[views.ModelForm]:
    """One for each kind of data, the user's own first."""
    first: dict[str, views.ModelForm] = {}
    for form in plan.models.values():
        if form.has_example:
            first.setdefault(form.record, form)
    return sorted(first.values(), key=lambda form: (not form.file, -len(form.fields)))


def _parameters(plan: Plan, survey: views.StudyView | None) -> list[str]:
    """Those that can be shared or pooled. Pooling adds two of its own, which cannot."""
    added = [f"{name}_{part}" for name in plan.pool for part in ("mean", "spread")]
    unknowns = survey.unknowns if survey else {}
    return [name for name, each in unknowns.items() if each.is_parameter and name not in added]


def _changes_to_all(plan: Plan) -> dict[str, str]:
    tickable = [each for each in plan.entries.values() if each.model and each.role is Role.EXPERIMENT]
    return {
        "ticked": as_json(Change("tick", each.path, value="yes") for each in tickable),
        "unticked": as_json(Change("tick", each.path) for each in tickable),
        "apart": as_json(Change("group", each.path, value=each.name) for each in plan.experiments),
        "together": as_json(Change("group", each.path) for each in plan.experiments),
    }
