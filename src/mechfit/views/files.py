"""What one file gives with a model and its settings: its conditions, its cells and its plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mechfit.data import table
from mechfit.data.record import Record, family_of
from mechfit.data.sketch import Sketch
from mechfit.data.units import labelled
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.experiments import Experiment, experiment
from mechfit.inputs.sources import Opened, opened
from mechfit.remedies import Drop, Remedy
from mechfit.reporting import text
from mechfit.reporting.panel_figures import colour_of
from mechfit.results.fit import Condition
from mechfit.views import plain_tables, sheets
from mechfit.views.records import Chart, FileView, PartView, Value

_MOST_PARTS_DRAWN = 12


def of_file(
    path: str | Path,
    model: str | None = None,
    *,
    settings: Mapping[str, str] | None = None,
    parts: Mapping[str, Mapping[str, str]] | None = None,
    by: Sequence[str] = (),
) -> FileView:
    """A file as that model would read it, or only its cells if there is no model.

    `settings` and `parts` are those of its table in a study file, and `by` names the columns that divide it.
    A file that is refused raises nothing, but gives a view with an `error`.
    """
    settings = settings or {}
    parts = parts or {}
    if model is None:
        return FileView(sheet=sheets.first_sheet(Path(path), settings, []))
    found = find_model(model)
    with table.remembering():
        try:
            sources = opened(found, path, settings, by)
            uncut = sources
            if settings.get("exclude"):
                others = {name: value for name, value in settings.items() if name != "exclude"}
                uncut = opened(found, path, others, by)
        except InputError as error:
            return FileView(_without_path(error, path), sheet=sheets.first_sheet(Path(path), settings, []))
        tables = [each.reading.part for each in uncut if each.reading.part and each.reading.part.cells]
        sheet = sheets.first_sheet(Path(path), settings, tables)

    errors = _missing_parts(parts, sources)
    findings: list[Finding] = []
    views: list[PartView] = []
    charts: list[Chart] = []
    for source, whole in zip(sources, uncut, strict=False):
        own = {**settings, **parts.get(source.label, {})}
        label = source.label if len(sources) > 1 or source.label in parts else ""
        built = None
        try:
            built = experiment(found, source, own)
        except InputError as error:
            errors.append(_without_path(error, path))
        views.append(PartView(label, _values(found.record, source, built, own)))
        if len(views) <= _MOST_PARTS_DRAWN:
            findings += [each for each in _findings(source, label) if each not in findings]
            charts += _charts(found.record, whole, built, own, label)
    return FileView(errors[0] if errors else None, findings, views, charts, sheet)


def _without_path(error: InputError, path: str | Path) -> InputError:
    message = error.message.removeprefix(f"{path}: ").removeprefix(f"{path}, ")
    return InputError(message, *error.remedies)


def _missing_parts(parts: Mapping[str, Mapping[str, str]], sources: Sequence[Opened]) -> list[InputError]:
    labels = {each.label for each in sources}
    return [
        InputError(
            f"There are settings for {label}, which is not among the experiments that are read now.",
            Remedy.of("To do without them", *(Drop(name, label) for name in own)),
        )
        for label, own in parts.items()
        if label not in labels
    ]


def _values(
    kind: type[Record], source: Opened, built: Experiment | None, settings: Mapping[str, str]
) -> dict[str, Value]:
    """Of an experiment that could not be built, what its file says and no setting overrules."""
    if built:
        fields = vars(built.record)
        origins = built.origins
    else:
        fields = {name: value for name, value in source.reading.fields.items() if name not in settings}
        origins = dict.fromkeys(fields, "file")
    values = {}
    for name, unit in (kind.units("condition") | dict.fromkeys(kind.options(), "")).items():
        if origins.get(name, "default") != "default":
            value = "" if fields[name] is None else np.asarray(fields[name]).tolist()
            values[name] = Value(text.condition(Condition(value, unit, "")), origins[name] == "file")
    return values


def _titled(label: str, words: str) -> str:
    return f"{label}: {words}" if label else words


def _findings(source: Opened, label: str) -> list[Finding]:
    reading = source.reading
    if not reading.part:
        return reading.findings
    account = _titled(label, f"Read as {text.reading(reading.part.account)}.")
    return [Finding("info", "input", account), *reading.findings]


def _charts(
    kind: type[Record], uncut: Opened, built: Experiment | None, settings: Mapping[str, str], label: str
) -> list[Chart]:
    sketches = family_of(kind).sketches(built.record, settings) if built else []
    if sketches:
        is_piece = uncut.reading.piece and not (uncut.reading.part and uncut.reading.part.cells)
        return [_chart(each, label, is_piece=is_piece) for each in sketches]
    plain = plain_tables.sketch(kind, uncut.reading, settings)
    return [_chart(plain, label, is_piece=False)] if plain else []


def _chart(sketch: Sketch, label: str, *, is_piece: bool) -> Chart:
    """A piece's curves are numbered anew when it joins the others, so none can be left out by its number."""
    plot = sketch.plot
    return Chart(
        title=_titled(label, sketch.title),
        hint=sketch.hint,
        plot=plot,
        y_label=labelled(plot.y_label, plot.y_unit),
        colours=[colour_of(layer) for layer in plot.layers],
        picks=() if is_piece else sketch.picks,
        edges=sketch.edges,
        part=label,
        is_piece=is_piece,
    )
