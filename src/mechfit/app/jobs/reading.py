"""What one file gives with a run's settings: its conditions, its cells and its plots."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mechfit.app.answers import Cell, Chart, Grid, Read, Said
from mechfit.app.jobs import charts
from mechfit.data import table
from mechfit.data.layout import items
from mechfit.data.panels import Layer, Plot
from mechfit.data.record import Record, family_of
from mechfit.data.sketch import Pick, Sketch
from mechfit.data.table.addresses import address, letters
from mechfit.data.table.sheets import DELIMITERS
from mechfit.data.units import labelled
from mechfit.errors import Ambiguous, InputError
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.experiments import Experiment, experiment
from mechfit.inputs.settings import reaching
from mechfit.inputs.sources import Opened, opened
from mechfit.reporting import text
from mechfit.results.fit import Condition

_MOST_PARTS, _MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 12, 100, 16, 60  # that are shown
_MOST_PICKS = 2000  # points; among more, none can be singled out
_DECADES = 100  # an axis that spans this ratio is logarithmic


def read(
    name: str, path: str, reference: str, settings: Mapping[str, str], by: str, *unchanged: object
) -> Read:
    model, keys = find_model(reference), items(by)
    plain = {key: str(value) for key, value in reaching([name], model, settings).items()}
    with table.remembering():
        try:
            parts = opened(model.record, path, plain, keys)
            others = {key: value for key, value in plain.items() if key != "exclude"}
            whole = opened(model.record, path, others, keys) if plain.get("exclude") else parts
        except InputError as error:
            return _refused(error, path)._replace(grid=_grid(path, plain, []))
        grid = _grid(path, plain, [each.reading.part for each in whole if each.reading.part])
    found, notes, drawn = Read(grid=grid, parts=len(parts)), list[Said](), list[Chart]()
    for part, uncut in zip(parts[:_MOST_PARTS], whole, strict=False):
        target = (part.reading.name or f"{name} {part.part}") if len(parts) > 1 else ""
        built, title = None, f"{part.reading.name or part.part}: " * bool(target)
        try:
            built = experiment(model, part, reaching([name, target], model, settings))
        except InputError as error:
            found = found._replace(error=found.error or _refused(error, path).error)
        account = part.reading.part and part.reading.part.account
        notes += [Said("info", f"{title}Read as {text.reading(account)}.")] if account else []
        notes += [Said(each.level, each.message) for each in part.reading.findings]
        found = found._replace(conditions=found.conditions or _conditions(model.record, part, built))
        if built and (sketches := family_of(built.record).sketches(built.record, plain)):
            # One sensor's file is numbered anew when it joins the others, and must keep their window.
            piece = part.reading.piece and not part.reading.part
            drawn += [charts.chart(each, name, target, title, piece=piece) for each in sketches]
        elif sketch := _of_a_table(model.record, uncut, plain.get("exclude", "")):
            drawn.append(charts.chart(sketch, name, "", title))
    return found._replace(notes=list(dict.fromkeys(notes)), charts=drawn)


def cells(path: str, *unchanged: object) -> Grid | None:
    """Of a file that no model reads."""
    return _grid(path, {}, [])


def _refused(error: InputError, path: str) -> Read:
    cause: BaseException | None = error
    while cause and not isinstance(cause, Ambiguous):
        cause = cause.__context__
    question = (cause.setting, cause.choices) if isinstance(cause, Ambiguous) else None
    return Read(str(error).removeprefix(f"{path}: "), question)


def _conditions(kind: type[Record], part: Opened, built: Experiment | None) -> dict[str, tuple[str, str]]:
    values = vars(built.record) if built else part.reading.fields
    origins = built.origins if built else dict.fromkeys(values, "file")
    return {
        name: (text.condition(Condition(np.asarray(values[name]).tolist(), unit, "")), origins[name])
        for name, unit in (kind.units("condition") | dict.fromkeys(kind.options(), "")).items()
        if values.get(name) is not None and origins[name] != "default"
    }


def _addresses(part: table.Part, name: str) -> list[str]:
    return [*map(address, part.sheets, part.places[name].tolist(), part.lines.tolist())]


def _of_a_table(kind: type[Record], source: Opened, excluded: str) -> Sketch | None:
    """The measurements against the column that the experiment varies."""
    part, fields, units = source.reading.part, source.reading.fields, kind.units("column")
    columns = {name: fields[name] for name in units if np.ndim(fields.get(name, 0)) == 1}
    order = [*(name for name in (part.columns if part else ()) if name in columns), *columns]
    if not (names := [name for name in dict.fromkeys(order) if name not in (kind._piece, "curve")]):
        return None
    across = varied if (varied := getattr(kind, "_series", "")) in names else names[0]
    last = [*part.columns][-1] if part else names[-1]
    up = last if last in names and last != across else next((n for n in names if n != across), across)
    y = np.asarray(columns[up], float)
    x, across = (
        (np.asarray(columns[across], float), across) if across != up else (np.arange(len(y)) + 1.0, "row")
    )
    layers, picks = [Layer("points" if len(y) <= _MOST_PICKS else "line", x, y)], list[Pick]()
    positive = x[x > 0]
    log_x = bool(
        x.min() >= 0
        and len(positive)
        and np.median(positive) < x.max() / 8
        and x.max() > _DECADES * positive.min()
    )
    if log_x:  # zero is drawn a little below the least that is not
        x = np.log10(np.where(x > 0, x, positive.min() / 4))
        layers = [Layer(layers[0].kind, x, y)]
    if part and len(part.lines) == len(y) <= _MOST_PICKS:
        places, typed = (
            np.array(_addresses(part, last)),
            {each.strip().upper() for each in excluded.split(",")},
        )
        out = np.array([bool({each.upper(), each.rpartition("!")[2]} & typed) for each in places])
        layers = [
            Layer("points", x[~out], y[~out]),
            Layer("points", x[out], y[out], tone="faint", label="left out"),
        ]
        picks = [Pick(at, "exclude", places[own].tolist(), excluded) for at, own in enumerate([~out, out])]
    x_label = labelled(across, units.get(across, ""))
    plot = Plot(layers, x_label=x_label, y_label=up, y_unit=units[up], log_x=log_x)
    return Sketch(
        "The measurements", "Click a point to leave it out, or to take it back." * bool(picks), plot, picks
    )


def _grid(path: str, settings: Mapping[str, str], parts: Sequence[table.Part]) -> Grid | None:
    """The first sheet that is used, with its used cells marked. A file that is refused is shown too."""
    with contextlib.suppress(InputError):
        sheets = table.open_sheets(Path(path), settings.get("sheet"))
        title = parts[0].sheets[0] if parts else settings.get("sheet", "")
        sheet = sheets.get(title) or next(iter(sheets.values()))
        head = "".join(sheet.lines[:_MOST_ROWS])
        delimiter = parts[0].delimiter if parts else next((each for each in DELIMITERS if each in head), ",")
        rows = sheet.rows(delimiter, _MOST_ROWS + 1)
        used = {each for part in parts for name in part.places for each in _addresses(part, name)}
        measured = {each for part in parts for each in _addresses(part, [*part.places][-1])}
        widest = max((len(row) for _, row in rows), default=0)

        def cell(line: int, column: int, content: str) -> Cell:
            own = address(title, column, line)
            return Cell(content[:_LONGEST_CELL], own * (own in measured), own in used)

        shown = [
            (n, [cell(n, *each) for each in enumerate(row[:_MOST_COLUMNS])])
            for n, row in rows
            if n <= _MOST_ROWS
        ]
        whole = len(shown) == len(rows) and widest <= _MOST_COLUMNS
        return Grid([*map(letters, range(min(widest, _MOST_COLUMNS)))], shown, whole)
    return None
