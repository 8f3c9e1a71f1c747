"""From a plain table to labelled rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mechfit.arrangement import blanks, doses, headed, joining, naming, ramps
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.layouts import Layout
from mechfit.arrangement.long import Label, Long, Origin, Standing, Values, distinct, filled
from mechfit.data import units
from mechfit.data.part import Cells
from mechfit.data.table import cells, measures, search
from mechfit.data.table.cells import Kind
from mechfit.data.table.columns import HeadedColumn, folded
from mechfit.data.table.measures import Converter, Measure
from mechfit.data.table.search import Found
from mechfit.data.table.series import NotFound, Series
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError, listed
from mechfit.remedies import Question, Remedy, Setting

# Columns with these words in their names stand beside a measurement without being more of it.
_AUXILIARY = re.compile(
    r"(?i)(?<![a-z])(mean|average|avg|median|fit(ted)?|model|calc(ulated)?|pred(icted)?|theory|smooth(ed)?|"
    r"res(id(ual)?s?)?|blank|background|baseline|sigma|lo(wer)?|hi|upper|ci)(?![a-z])"
)
# The heading of the only readings in a list of wells.
_BESIDE_WELLS = r"(?!well|position|plate|[A-Z]+\d\d?\b)[^(\[,;\t]+?(?=$| ?[(\[])"
_FEWEST_DISTINCT = 4  # among a column's first values, for a second column that has the same to be a copy
_FIRST_VALUES = 9


class Unnamed(NotFound):
    """A table has what the record needs, but only if columns with other headings are its measurements."""


def long(path: Path, asked: Asked, layout: Layout | None) -> Long:
    wanted = asked.wanted
    if layout:
        synonyms = {name: each for name, each in wanted.synonyms.items() if name not in wanted.texts}
        wanted = replace(wanted.sparing(doses.may_come_from_a_layout(layout, wanted)), synonyms=synonyms)
    try:
        found, rows = _with_any_measurement(path, replace(asked, wanted=wanted), has_layout=bool(layout))
    except NotFound:
        if not (layout and wanted.any_heading and len(wanted.needed) == 1):
            raise
        wanted = replace(wanted, synonyms={wanted.needed[0]: _BESIDE_WELLS})
        found, rows = _taken(path, replace(asked, wanted=wanted), has_layout=True)
    _refuse_two_masses(found.series[0], asked)
    if layout:
        rows = joining.with_layout(rows, layout, asked)
        doses.from_labels(rows, asked, [each for each in rows.labels if each.of_layout])
    if wanted.ramp:
        ramps.label(rows, wanted.ramp)
    naming.take(rows, asked)
    return rows


def _with_any_measurement(path: Path, asked: Asked, *, has_layout: bool) -> tuple[Found, Long]:
    """Of the sets of columns that could give the measurement, the first that the table names."""
    wanted = asked.wanted
    if not wanted.either:
        return _taken(path, asked, has_layout=has_layout)
    loosely_named = []
    for names in wanted.either:
        own = replace(asked, wanted=wanted.needing(names))
        try:
            found = _find(path, own.wanted, own, any_name=_any_name(own), strict=True)
        except NotFound:
            continue
        if not found.is_guessed:
            return found, _rows(found, own)
        loosely_named.append(own)
    if loosely_named:
        return _taken(path, loosely_named[0], has_layout=has_layout)
    found, rows = _taken(path, replace(asked, wanted=wanted.needing(wanted.either[0])), has_layout=has_layout)
    values = rows.columns.pop(rows.measured)
    rows.measured = doses.what_was_measured(asked, {each.unit for each in distinct(values.origins)})
    rows.columns[rows.measured] = values
    return found, rows


def _find(path: Path, wanted: Wanted, asked: Asked, *, any_name: bool, strict: bool) -> Found:
    return search.find(
        path, wanted, asked.settings, asked.by, any_name=any_name, strict=strict, of_a_batch=asked.is_a_batch
    )


def _any_name(asked: Asked) -> bool:
    return asked.mentions("column") or "headings" in asked.settings


def _taken(path: Path, asked: Asked, *, has_layout: bool) -> tuple[Found, Long]:
    """Columns that have the wanted names or, failing those, any that could be the measurements."""
    wanted = asked.wanted
    try:
        found = _find(path, wanted, asked, any_name=_any_name(asked), strict=False)
    except NotFound as error:
        if not set(wanted.headed) & set(wanted.needed):
            raise
        refusal = error
    else:
        if not found.is_guessed or found.request.any_name:
            return found, _rows(found, asked)
        refusal = found.request.not_found()
    try:
        spared = wanted.sparing(wanted.headed) if len(wanted.needed) > 2 else wanted
        found = _find(path, spared, asked, any_name=True, strict=False)
        is_whole = set(wanted.needed) <= found.series[0].columns.keys()
    except NotFound:
        raise refusal from None
    if headed.are_doses(found, asked):
        rows = _rows(found, asked)
        if set(wanted.needed) <= rows.columns.keys():
            return found, rows
    if not is_whole:
        raise refusal
    if not has_layout:
        _refuse_a_guess(found, asked)
    return found, _rows(found, asked)


def _refuse_a_guess(found: Found, asked: Asked) -> None:
    """Unless the user, the record or the headings themselves say that these are its measurements."""
    wanted = asked.wanted
    name = wanted.needed[-1]
    first = found.series[0]
    labels = distinct(each.labels["column"] for each in found.series)
    is_told = wanted.wide or asked.mentions("sample", *first.called) or "only" in asked.settings
    is_told |= wanted.blanks == Blanks.FITTED and len(found.series) > 1
    is_told |= asked.is_a_batch and not asked.by and len(labels) > 1 and not first.others
    is_told |= "sample" in wanted.names and "sample" not in wanted.optional
    if is_told or all(each.columns[name].heading.unit in wanted.telling_units for each in found.series):
        return
    are_replicates = len(found.series) > 1 and all(each.columns[name].heading.number for each in found.series)
    if len(labels) == 1 and (wanted.any_heading or are_replicates):
        return
    stating = Remedy.of("To name all its columns in their order", Question("columns", found.request.example))
    if len(labels) > 1:
        raise Unnamed(
            f"No heading is simply {name}, and it has the columns {listed(labels, 4)}.",
            Remedy.of("If they are samples", asked.also_by("column")),
            Remedy.of("If they are replicates", asked.also_ignoring("column")),
            stating,
        )
    doubtful = {name: each.title for name, each in first.columns.items() if each.heading.is_doubtful}
    message = f"Found no table with the columns {listed(wanted.needed)}."
    purpose = "If " + listed(f"{title} is the {name}" for name, title in doubtful.items())
    is_simple = len(found.series) == 1 and not first.columns[name].runs_across
    step = Setting("columns", _header(first)) if is_simple else asked.also_ignoring("column")
    raise Unnamed(message, Remedy.of(purpose, step))


def _header(series: Series) -> str:
    """As the setting `columns` would give it."""
    titles = {each.at: each.title.replace(",", " ") for each in (*series.others, *series.blanks)}
    for name, column in series.columns.items():
        titles[column.at] = f"{name} ({column.heading.unit})" if column.heading.unit else name
    return ",".join(titles.get(at, "") for at in range(max(titles) + 1))


def _rows(found: Found, asked: Asked) -> Long:
    series = found.series
    names = list(series[0].columns)
    if any(list(each.columns) != names for each in series):
        raise InputError("Its tables do not all have the same columns. Give each as a file of its own.")
    numeric = [own for each in series for name, own in each.columns.items() if name not in asked.wanted.texts]
    numeric += [statistic for column in numeric for statistic in measures.statistics(column)]
    mark = cells.decimal_mark(numeric, found.delimiter, asked.settings)
    converter = asked.converter(mark, need_units=asked.wanted.need_units, spares=asked.is_a_batch)
    measured = {name: _measures(name, series, converter, asked.wanted) for name in names}
    # Peaks that overlap are alike, and their record counts them once.
    if not (asked.wanted.wide or found.is_a_screen):
        _refuse_copies(series, measured, apart=asked.is_a_batch)
    lines = [each.columns[names[0]].lines for each in series]
    index = np.repeat(np.arange(len(series)), [len(each) for each in lines])
    fitted = [_fitted_label(name, series) for name in names]
    rows = Long(
        columns={name: _values(name, series, measured[name]) for name in names},
        labels=[*_other_labels(series, index, mark), *fitted, *_titles(series, index, asked)],
        series=index,
        repeat=index,
        roles=filled(len(index), ""),
        lines=np.concatenate(lines),
        wells=filled(len(index), ""),
        blank=np.full(len(index), np.nan),
        measured=asked.wanted.needed[-1],
        runs_across=series[0].columns[names[0]].runs_across,
        delimiter=found.delimiter,
        unused=list(found.unused),
        used={each.key for each in fitted},
    )
    blanks.from_columns(rows, series, converter, asked)
    if found.is_a_screen:
        return headed.by_curve(rows, found, asked)
    headed.take_doses(rows, found, asked)
    is_filled = np.any([each.texts != "" for each in fitted], axis=0)
    if len(names) > 1 and not asked.wanted.consecutive:  # a row of dashes is as good as an empty one
        is_filled &= np.any([rows.columns[name].kinds != Kind.MISSING for name in names], axis=0)
    if not is_filled.any():
        raise InputError("The table has a header but no data. Export the data again.")
    return rows.take(np.flatnonzero(is_filled))


def _measures(name: str, series: Sequence[Series], converter: Converter, wanted: Wanted) -> list[Measure]:
    columns = [each.columns[name] for each in series]
    choices = wanted.units[name]
    if name in wanted.texts:
        return [measures.numbered(each) or converter.measure(name, each, choices) for each in columns]
    return converter.measures(name, columns, choices)


def _values(name: str, series: Sequence[Series], measured: Sequence[Measure]) -> Values:
    origins = []
    odd = []
    places = []
    for each, measure in zip(series, measured, strict=True):
        column = each.columns[name]
        size = len(column.cells)
        heading = column.heading.text if column.unnamed else column.title
        origin = Origin(column.written_title, measure.unit, measure.how, measure.findings, heading)
        origins.append(filled(size, origin))
        odd.append(filled(size, ""))
        is_unstated_limit = (measure.kinds < Kind.MISSING) & np.isnan(measure.values)
        for row in np.flatnonzero((measure.kinds >= Kind.CODE) | is_unstated_limit).tolist():
            odd[-1][row] = f"{column.cells[row]} in {column.address(row)}"
        odd[-1][list(measure.faults)] = list(measure.faults.values())
        lines = np.array(column.lines)
        at = np.full(size, column.at)
        places.append((lines - 1, at + 1) if column.runs_across else (at, lines))
    sheets = [
        filled(len(own.values), each.labels["sheet"]) for each, own in zip(series, measured, strict=True)
    ]
    return Values(
        numbers=np.concatenate([each.values for each in measured]),
        kinds=np.concatenate([each.kinds for each in measured]),
        origins=np.concatenate(origins),
        count=np.concatenate([each.count for each in measured]),
        sd=np.concatenate([each.sd for each in measured]),
        odd=np.concatenate(odd),
        cells=Cells(np.concatenate(sheets), *np.concatenate(places, axis=1)),
    )


def _fitted_label(name: str, series: Sequence[Series]) -> Label:
    """So that the rows can be grouped by a column that is fitted too."""
    first = series[0].columns[name]
    texts = np.array([cell for each in series for cell in each.columns[name].cells], object)
    also = frozenset(first.names - {folded(first.heading.label)} | {folded(name)})
    return Label(title=first.written_title, texts=texts, standing=Standing.REMARK, also=also, is_column=True)


def _other_labels(series: Sequence[Series], index: np.ndarray, mark: str) -> list[Label]:
    averaged = {id(own) for each in series for c in each.columns.values() for own in measures.statistics(c)}
    labels: dict[str, Label] = {}
    for at, each in enumerate(series):
        for column in each.others:
            if id(column) in averaged:
                continue
            if column.title not in labels:
                labels[column.title] = Label(
                    title=column.title,
                    texts=filled(len(index), ""),
                    standing=Standing.BESIDE,
                    also=frozenset(column.names),
                    is_column=True,
                    written=np.zeros(len(index), bool),
                    like=_like(column, each),
                    mark=mark,
                )
            label = labels[column.title]
            assert label.written is not None
            label.texts[index == at] = measures.filled_down(column.cells)
            label.written[index == at] = list(map(bool, column.cells))
    return list(labels.values())


def _like(column: HeadedColumn, beside: Series) -> str:
    """The measured column, if any, that an unused one may be more of."""
    if not column.numeric or column.heading.statistic or _AUXILIARY.search(column.title):
        return ""
    name, last = max(beside.columns.items(), key=lambda item: item[1].at)
    unit = column.heading.unit or units.plain(column.title.rpartition("_")[2])
    alike = column.heading.name == name or (unit and unit == last.heading.unit) or column.resembles(last)
    return name if alike else ""


def _titles(series: Sequence[Series], index: np.ndarray, asked: Asked) -> list[Label]:
    """Each row's table, column and sheet. One that has no title has a number."""
    found = []
    for key in ("table", "column", "sheet"):
        places = [
            (each.labels["sheet"], each.table, at if key == "column" else 0) for at, each in enumerate(series)
        ]
        numbers = {place: str(number) for number, place in enumerate(distinct(places), start=1)}
        titles = np.array([each.labels[key] for each in series], object)
        texts = np.array(
            [title or numbers[place] for title, place in zip(titles, places, strict=True)], object
        )
        also = map(folded, ["sample", *series[0].called]) if key == "column" else ()
        is_of_signals = key == "column" and asked.wanted.wide
        label = Label(
            title=key,
            texts=texts[index],
            standing=Standing.REMARK if is_of_signals else Standing.NAMED,
            also=frozenset(also),
            unnamed=(titles == "")[index],
        )
        found.append(label)
    return found


def _refuse_copies(
    series: Sequence[Series], measured: Mapping[str, Sequence[Measure]], *, apart: bool
) -> None:
    """Samples that are fitted `apart` count nothing twice, so there only those of one name are compared."""
    seen: dict[tuple, Series] = {}
    for at, each in enumerate(series):
        columns = [own[at].values for own in measured.values()]
        names = tuple(each.labels.values()) if apart else ()
        first = seen.setdefault((*names, *(np.float32(values).tobytes() for values in columns)), each)
        if first is not each and all(
            len(set(head[np.isfinite(head)])) >= _FEWEST_DISTINCT
            for head in (values[:_FIRST_VALUES] for values in columns)
        ):
            a, b = (list(one.columns.values())[-1] for one in (first, each))
            raise InputError(
                f"{a.title} from line {a.lines[0]} and {b.title} from line {b.lines[0]} hold the same data, "
                "which would be counted twice. Delete one."
            )


def _refuse_two_masses(first: Series, asked: Asked) -> None:
    wanted = asked.wanted
    written = {name: (each.heading.unit, wanted.units[name][0]) for name, each in first.columns.items()}
    for column in first.others:
        heading = doses.as_a_condition(column.title, wanted)
        if heading.name:
            written[heading.name] = heading.unit, wanted.conditions[heading.name]
    for name, unit in wanted.conditions.items():
        if name in asked.settings:
            written[name] = units.unit_of(asked.settings[name]), unit
    units.refuse_two_masses(written)
