"""Blanks, from a table's columns or a plate's wells, and their subtraction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mechfit.arrangement.asked import Asked
from mechfit.arrangement.long import Long, codes, distinct, members
from mechfit.data.table import headings
from mechfit.data.table.cells import Kind
from mechfit.data.table.columns import HeadedColumn
from mechfit.data.table.measures import Converter
from mechfit.data.table.series import CORRECTED, Series, without_blank
from mechfit.data.wanted import Blanks
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.remedies import Remedy, Setting

_SUBTRACT = Setting("blanks", "subtract")
_IGNORE = Setting("blanks", "ignore")
_NOT_ADDITIVE = "a blank cannot be subtracted from a ratio. Correct the intensities for it first."


def from_columns(long: Long, series: Sequence[Series], converter: Converter, asked: Asked) -> None:
    """Enter each row's blank, if they are to be subtracted, and say what is done with them."""
    titles = distinct(column.title for each in series for column in each.blanks)
    if not titles:
        return
    choice = asked.choice("blanks", "subtract", "ignore")
    columns = f"{'columns' if len(titles) > 1 else 'column'} {listed(titles)}"
    is_corrected = all(CORRECTED.search(each.columns[long.measured].heading.text) for each in series)
    if choice == "ignore" or (is_corrected and not choice):
        long.unused.append(f"the {columns}")
        return
    if not choice and asked.wanted.blanks in (Blanks.UNKNOWN, Blanks.NOT_ADDITIVE):
        long.findings.append(_not_subtracted(f"The {columns} seems to hold blanks", asked))
        return
    for at, each in enumerate(series):
        long.blank[long.series == at] = _of_series(each, long.measured, converter, asked)
    remedies = () if choice else (Remedy.of("If that was already done", _IGNORE),)
    long.findings.append(Finding("info", "blanks", _subtracted(f"the {columns}", asked), remedies=remedies))


def _not_subtracted(opening: str, asked: Asked) -> Finding:
    done = Remedy.of("If that was already done", _IGNORE)
    if asked.wanted.blanks == Blanks.NOT_ADDITIVE:
        return Finding("warn", "blanks", f"{opening}, but {_NOT_ADDITIVE}", remedies=(done,))
    remedies = Remedy.of("To subtract them", _SUBTRACT), done
    return Finding("warn", "blanks", f"{opening}, which were not subtracted.", remedies=remedies)


def _subtracted(source: str, asked: Asked) -> str:
    what = "The blank's change with time" if asked.wanted.blanks == Blanks.DRIFT else "The blank"
    return f"{what} was subtracted, from {source}."


def _of_series(series: Series, name: str, converter: Converter, asked: Asked) -> np.ndarray:
    """The mean of its own blanks, or else of all. A gap is filled from the neighbouring rows."""
    measured = series.columns[name]
    label = measured.heading.label
    own = [each for each in series.blanks if label and _owner(each, name, asked) == label]
    chosen = own or [each for each in series.blanks if not _owner(each, name, asked)] or series.blanks
    if not chosen:
        raise InputError(
            f"Only some of its tables have blanks. That from line {measured.lines[0]} has none.",
            Remedy.of("To fit them all without blanks", _IGNORE),
        )
    choices = asked.wanted.units[name]
    columns = [_in_the_unit_of(measured, each, name, asked) for each in chosen]
    values = np.array(
        [np.where(m.kinds, np.nan, m.values) for m in converter.measures(name, columns, choices)]
    )
    known = np.isfinite(values).any(axis=0)
    if not known.any():
        raise InputError(
            f"The column {chosen[0].title} has no number.", Remedy.of("To go on without it", _IGNORE)
        )
    rows = np.arange(len(known))
    blank = np.interp(rows, rows[known], np.nanmean(values[:, known], axis=0))
    return blank - blank[0] if asked.wanted.blanks == Blanks.DRIFT else blank


def _owner(blank: HeadedColumn, name: str, asked: Asked) -> str:
    """The sample that its heading names, as in WT blank."""
    return headings.parse([without_blank(blank.heading.text)], asked.wanted.units, name).label


def _in_the_unit_of(measured: HeadedColumn, blank: HeadedColumn, name: str, asked: Asked) -> HeadedColumn:
    text = f"{name} {without_blank(blank.heading.text)}"
    unit = blank.heading.unit or headings.parse([text], asked.wanted.units).unit or measured.heading.unit
    if not any(asked.wanted.units[name]) and measured.heading.unit not in ("", unit):
        raise InputError(
            f"The column {blank.title} is not in the unit of {measured.title}. Give both in one unit.",
            Remedy.of("To go on without the blanks", _IGNORE),
        )
    return replace(blank, heading=replace(blank.heading, unit=unit), statistics={})


def less_blanks(part: Long, wells: Long, asked: Asked) -> tuple[Long, list[Finding]]:
    """Without the blanks of its table's columns, or those of the blank `wells` that go with it."""
    kind = asked.wanted.blanks
    choice = asked.choice("blanks", "subtract", "ignore")
    if np.isfinite(part.blank).any():
        return _less(part, {part.measured: part.blank}), []
    if not len(wells) or kind == Blanks.KEPT:
        return part, []
    source = f"the wells {listed(distinct(wells.wells), 6)}" if any(wells.wells) else "the blank curves"
    # The intensities that give a ratio each have a blank of their own.
    together = next(
        (own for own in asked.wanted.either if len(own) > 1 and set(own) <= part.columns.keys()), []
    )
    if choice == "ignore":
        return part, [Finding("info", "blanks", f"The blanks in {source} were not used.")]
    if kind == Blanks.NOT_ADDITIVE and not together and not choice:
        return part, [
            Finding("info", "blanks", f"The blanks in {source} were not used, since {_NOT_ADDITIVE}")
        ]
    blanks = {name: _of_wells(part, wells, name, together, asked) for name in together or [part.measured]}
    return _less(part, blanks), [Finding("info", "blanks", _subtracted(source, asked))]


def _less(part: Long, blanks: dict[str, np.ndarray]) -> Long:
    columns = dict(part.columns)
    for name, blank in blanks.items():
        columns[name] = replace(columns[name], numbers=columns[name].numbers - blank)
    return replace(part, columns=columns)


def _of_wells(part: Long, wells: Long, name: str, measured: Sequence[str], asked: Asked) -> np.ndarray:
    """For each row, the mean of the blanks that are most like it in concentration, at its time."""
    wells = wells.take(np.flatnonzero(wells.columns[name].kinds == Kind.NUMBER))
    if not len(wells):
        raise InputError("No blank well has a reading.", Remedy.of("To go on without them", _IGNORE))
    along = part.along or (asked.wanted.needed[0] if len(set(wells.wells)) < len(wells) else "")
    keys = [
        key
        for key, values in wells.columns.items()
        if key not in (name, along, *measured, *asked.wanted.texts) and np.isfinite(values.numbers).all()
    ]
    theirs = np.array([wells.columns[key].numbers for key in keys]).reshape(len(keys), len(wells)).T
    ours = np.array([part.columns[key].numbers for key in keys]).reshape(len(keys), len(part)).T
    scale = np.maximum(np.ptp(theirs, axis=0), np.finfo(float).tiny)
    varies = np.ptp(theirs, axis=0) > 0
    blank = np.zeros(len(part))
    for rows in members(codes(np.zeros(len(part)), *ours.T.tolist())):
        distance = (np.abs(theirs - ours[rows[0]])[:, varies] / scale[varies]).sum(axis=1)
        nearest = wells.take(np.flatnonzero(~(distance > distance.min())))
        blank[rows] = _mean(nearest, name, along, part.columns[along].numbers[rows] if along else None, asked)
    return blank


def _mean(wells: Long, name: str, along: str, at: np.ndarray | None, asked: Asked) -> np.ndarray:
    readings = wells.columns[name].numbers
    if at is None:
        return np.mean(readings)
    courses = []
    for rows in members(codes(wells.series, wells.wells)):
        rows = rows[np.argsort(wells.columns[along].numbers[rows], kind="stable")]
        start = readings[rows[0]] if asked.wanted.blanks == Blanks.DRIFT else 0.0
        courses.append(np.interp(at, wells.columns[along].numbers[rows], readings[rows]) - start)
    return np.mean(courses, axis=0)
