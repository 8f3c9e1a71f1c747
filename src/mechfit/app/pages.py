"""The page, drawn whole from the project and from what the workers have answered so far."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

import jinja2

from mechfit.app import study as studies
from mechfit.app.answers import Read, Shown
from mechfit.app.changes import Change, as_json
from mechfit.app.project import COMPARED, RESULTS
from mechfit.app.questions import Answer
from mechfit.app.remedies import Remedies
from mechfit.app.study import Run
from mechfit.app.workbench import Workbench
from mechfit.errors import InputError

TABS = {"data": "Data", "model": "Model", "arrange": "Arrange", "results": "Results", "compare": "Compare"}


class Outcome(NamedTuple):
    shown: Shown | None
    state: str  # the verdict, or pending, or stale

    @property
    def final(self) -> bool:
        return self.shown is not None and self.state == self.shown.verdict


def _change(do: Any, run: str = "", name: str = "", value: str = "", **more: Any) -> str:
    return as_json([Change(do, run, name, value, **more)])


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(f"mechfit.{each}") for each in ("app", "reporting")])
    found = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    found.globals.update(change=_change, link=lambda **place: f"#{urlencode(place)}", TABS=TABS)
    return found


def frame(**values: Any) -> str:
    return _templates().get_template("frame.html").render(values)


def _read(bench: Workbench, run: Run, wait: int, *, fitted: bool) -> Answer:
    """Its value is a Read, once there is one."""
    study, models, unchanged = bench.study, bench.models, bench.project.digest("", [run.path])
    auxiliary = not fitted and run.path in study.serving(models) and not study.is_control(run, models)
    if auxiliary or run.model not in models:
        said = f"The model {run.model} is not loaded." if run.model else run.refusal
        cells = (
            Answer(current=True)
            if wait
            else bench.questions.ask(("cells", run.name), "reading:cells", run.path, unchanged)
        )
        return Answer(Read(said * (not auxiliary), grid=cells.value), current=cells.current)
    try:
        settings = studies.settings_of(bench.study, run, bench.models)
    except InputError as error:
        return Answer(Read(str(error)), current=True)
    model = bench.models[run.model]
    own = {key: value for key, value in settings.items() if studies.stem(key) in model.fields}
    stated = run.name, run.path, model.reference, own, study.by * fitted, unchanged
    answer = bench.questions.ask(("read", run.name), "reading:read", *stated, wait=wait)
    return answer._replace(value=Read(answer.error)) if answer.error else answer


def _outcome(bench: Workbench, folder: str, digest: str) -> Outcome:
    if bench.work and bench.work.folder == folder and bench.work.early:
        return Outcome(bench.work.early, "pending")
    shown, _, current = bench.result(folder)
    if not shown:
        return Outcome(None, "")
    return Outcome(shown, shown.verdict if current and bench.project.fitted(folder) == digest else "stale")


def view(bench: Workbench, place: Mapping[str, str], token: str) -> str:
    study, models, digest, text = bench.study, bench.models, bench.digest, bench.text(bench.study)
    tab = place["tab"] if place.get("tab") in TABS else "data"
    run = next((each for each in study.runs if each.name == place.get("run")), next(iter(study.runs), None))
    fit = _outcome(bench, RESULTS, digest)
    fitted = study.fitted(models)
    reads = {e.name: _read(bench, e, 0 if e is run else 2, fitted=e in fitted) for e in study.runs}
    survey = priors = Answer(current=True)
    if text:
        survey = bench.questions.ask("survey", "surveying:survey", text, digest, wait=1)
    if text and tab == "model" and survey.current and not survey.error:
        priors = bench.questions.ask("priors", "surveying:priors", text, digest, wait=1)
    compared = _outcome(bench, COMPARED, digest) if tab == "compare" else None
    said = functools.partial(Remedies, study, models, files=survey.value.files if survey.value else {})
    examples = {each.record: each for each in reversed(models.values()) if each.has_example}
    return (
        _templates()
        .get_template("view.html")
        .render(
            bench=bench,
            study=study,
            models=models,
            tab=tab,
            run=run,
            reads=reads,
            fitted=fitted,
            in_use={each.model: each for each in reversed(fitted) if each.model in models},
            serving=study.serving(models),
            groups=study.groups(models),
            survey=survey,
            priors=priors if priors.value or tab != "model" else priors._replace(current=False),
            fit=fit,
            compared=compared,
            said=said,
            examples=sorted(examples.values(), key=lambda each: (not each.own, -len(each.fields))),
            saved=lambda name: f"/save/{name}?{urlencode({'token': token})}",
            ready=bool(text),
            pooled=[f"{name}_{part}" for name in study.pool for part in ("mean", "spread")],
            for_all={
                "ticked": as_json(Change("tick", e.name, value="yes") for e in study.runs if e.model),
                "unticked": as_json(Change("tick", each.name) for each in study.runs),
                "apart": as_json(Change("group", each.name, value=each.name) for each in fitted),
                "together": as_json(Change("group", each.name) for each in fitted),
            },
        )
    )
