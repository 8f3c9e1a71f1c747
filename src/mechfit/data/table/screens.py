"""A screen's table: a curve in each row, under headings such as 5 µM, with its labels to the left.

Each label is a column like that of a long table, so a name is taken as it is written. Read as a heading,
SEM_1 would be a standard error, and A-1 and A-2 two replicates.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mechfit.data import units
from mechfit.data.table import amounts, blocks, headings
from mechfit.data.table.addresses import letters
from mechfit.data.table.columns import HeadedColumn
from mechfit.data.table.headings import Heading
from mechfit.data.table.series import Request, Series, without_blank
from mechfit.data.table.sheets import DELIMITERS, Row, Sheet, trimmed
from mechfit.errors import InputError

_FEWEST_DOSES = 3
_HEADER_WITHIN = 20  # lines
_NO_DOSE = re.compile(r"(?i)0|DMSO|vehicle")
_OF_SAMPLES = re.compile(
    r"(?i)$|(sample|compound|cpd|drug|inhibitor|name|id|cell|treatment|antibody|ligand|analyte)s?\b(?! ?\d)"
)


@dataclass(frozen=True)
class Screen:
    series: list[Series]  # one for each dose
    delimiter: str
    text: list[int]  # the lines above the header


def found(sheet: Sheet, request: Request) -> Screen | None:
    """None unless the sheet holds one such table, and the record wants only a dose and a measurement."""
    if request.stated or len(request.needed) != 2:
        return None
    if not units.convertible(request.wanted[request.needed[0]][0], "uM"):
        return None
    for delimiter in [""] if sheet.cells is not None else DELIMITERS[:-1]:
        opening = sheet.unchanged_rows(delimiter, _HEADER_WITHIN)
        start, first = _with_units(opening, request) or _without_units(opening, request) or (0, 0)
        if not first:
            continue
        rows = sheet.unchanged_rows(delimiter)
        header = trimmed(rows[start][1])
        body = rows[start + 1 :]
        has_another_header = any(trimmed(cells)[first:] == header[first:] for _, cells in body)
        if not body or has_another_header or any(any(cells[len(header) :]) for _, cells in body):
            return None
        above = [text for _, cells in rows[:start] for text in cells]
        header = _given_their_unit(header, first, above)
        return Screen(_series(header, first, body, request), delimiter, [line for line, _ in rows[:start]])
    return None


def _with_units(opening: Sequence[Row], request: Request) -> tuple[int, int] | None:
    """The places of the header and of its first dose. A single fit reads such a table as any other."""
    firsts = ((at, _first_dose(cells, request)) for at, (_, cells) in enumerate(opening))
    return next((each for each in firsts if each[1]), None) if request.of_a_batch else None


def _without_units(opening: Sequence[Row], request: Request) -> tuple[int, int] | None:
    """Bare numbers are doses if they top the table, in order, beside a heading such as compound."""
    start = next((at for at, (_, cells) in enumerate(opening) if sum(map(bool, cells)) > 2), None)
    if start is None or not request.has_a_usual_unit:
        return None
    header = trimmed(opening[start][1])
    numbers = blocks.rough(["0" if _NO_DOSE.fullmatch(text) else text for text in header])
    first = int(np.argmax(np.isfinite(numbers)))
    if not first or not np.all(numbers[first:] >= 0) or not any(map(_OF_SAMPLES.match, header[:first])):
        return None
    if any(amounts.units_in(text) or amounts.is_concentration(text) for text in header[first:]):
        return None
    steps = np.diff([each for each in dict.fromkeys(numbers[first:].tolist()) if each])
    is_a_series = len(steps) >= _FEWEST_DOSES - 1 and (all(steps > 0) or all(steps < 0))
    return (start, first) if is_a_series and not all(steps == 1) else None  # as a plate's columns count


def _given_their_unit(header: list[str], first: int, above: Sequence[str]) -> list[str]:
    """Bare doses have the one that stands beside them or above them, as in Compound / dose (nM)."""
    said = " ; ".join([*header[:first], *above])
    if any(map(amounts.is_concentration, header[first:])):
        return header
    if headings.says_common_logarithm(said):
        raise InputError("Its headings seem to be logarithms of the doses. Write the doses, as in 10 nM.")
    unit = amounts.units_in(said)
    if len(unit) > 1:
        raise InputError(f"Its doses could be in {' or '.join(unit)}. Write each with its unit, as in 10 nM.")
    doses = [text if _NO_DOSE.fullmatch(text) else " ".join([text, *unit]) for text in header[first:]]
    return [*header[:first], *doses]


def _first_dose(cells: Sequence[str], request: Request) -> int:
    """Its place, if these cells are such a header. Otherwise zero."""
    header = trimmed(list(cells))
    are_doses = [bool(_NO_DOSE.fullmatch(text)) or amounts.is_concentration(text) for text in header]
    first = are_doses.index(True) if any(are_doses) else 0
    if not all(are_doses[first:]) or len(header) - first < _FEWEST_DOSES:
        return 0
    names = {headings.named(text, request.wanted) for text in header[:first]}
    return first if names <= {"", request.needed[0]} else 0


def _series(header: list[str], first: int, body: list[Row], request: Request) -> list[Series]:
    blanks = [row for row in body if request.finds_blanks and first == 1 and _is_blank(row[1][0])]
    lines, rows = zip(*([row for row in body if row not in blanks] or body), strict=True)
    below = list(itertools.zip_longest(header, *rows, fillvalue=""))
    labels = []
    for at, (title, *cells) in enumerate(below[:first]):
        heading = Heading(title, label="sample" if first == 1 else "")
        labels.append(HeadedColumn(title or f"column {letters(at)}", lines, cells, heading, at))
    name = request.needed[-1]
    series = []
    for at, (title, *cells) in enumerate(below[first : len(header)], start=first):
        measured = HeadedColumn(title, lines, cells, Heading(title, name), at)
        own = [_for_every_row(row, at, len(lines)) for row in blanks]
        series.append(Series({name: measured}, labels, own, {"table": "", "column": title}, guessed=False))
    return series


def _for_every_row(blank: Row, at: int, count: int) -> HeadedColumn:
    """A blank's reading at one dose, as a column."""
    line, cells = blank
    reading = cells[at] if at < len(cells) else ""
    return HeadedColumn(cells[0], [line] * count, [reading] * count, Heading(cells[0]), at)


def _is_blank(name: str) -> bool:
    return bool(name) and not without_blank(name)
