"""A screen's table: a curve in each row, under headings such as 5 µM, with its labels beside it.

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
from mechfit.data.table.columns import HeadedColumn, are_numeric
from mechfit.data.table.headings import Heading
from mechfit.data.table.series import UNITS, Request, Series, without_blank
from mechfit.data.table.sheets import DELIMITERS, Row, Sheet, trimmed
from mechfit.errors import InputError

_FEWEST_DOSES = 3
_HEADER_WITHIN = 20  # lines
_NO_DOSE = re.compile(r"(?i)0|DMSO|vehicle")
_LEAST_DILUTION = 1.4
_SPOILT = re.compile(r"(?i)^$|^#|^(n/?a|nan|inf\w*)$|(?<![a-z\d])\d")
_OF_DOSES = re.compile(r"(?i:dose|conc|unit)|\[|(?<![a-z])[pnum]M\b|\(M\)|/m[lL]")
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
        start, doses = _with_units(opening, request) or _without_units(opening, request) or (0, slice(0))
        if not doses.stop:
            continue
        rows = sheet.unchanged_rows(delimiter)
        header = trimmed(rows[start][1])
        body = rows[start + 1 :]
        has_another_header = any(cells[doses] == header[doses] for _, cells in body)
        if not body or has_another_header or any(any(cells[len(header) :]) for _, cells in body):
            return None
        doubt = _doubtful_column(header, doses, body)
        if doubt and request.has_a_usual_unit:
            raise InputError(
                f"The column {doubt} holds numbers, but is headed by no dose. Correct or delete it."
            )
        if doubt:
            return None
        header[doses] = _given_their_unit(header, doses, rows[:start], body)
        return Screen(_series(header, doses, body, request), delimiter, [line for line, _ in rows[:start]])
    return None


def _with_units(opening: Sequence[Row], request: Request) -> tuple[int, slice] | None:
    """The places of the header and of its doses. A single fit reads such a table as any other."""
    for at, (_, cells) in enumerate(opening if request.of_a_batch else ()):
        doses = _run([bool(_NO_DOSE.fullmatch(text)) or amounts.is_concentration(text) for text in cells])
        names = {headings.named(text, request.wanted) for text in _beside(cells, doses)}
        if any(map(amounts.is_concentration, cells[doses])) and names <= {"", request.needed[0]}:
            return at, doses
    return None


def _without_units(opening: Sequence[Row], request: Request) -> tuple[int, slice] | None:
    """Bare numbers are doses if they top the table in order, as dilutions or beside a word like compound."""
    start = next((at for at, (_, cells) in enumerate(opening) if sum(map(bool, cells)) > 2), None)
    if start is None or not request.has_a_usual_unit:
        return None
    header = opening[start][1]
    numbers = blocks.rough(["0" if _NO_DOSE.fullmatch(text) else text for text in header])
    doses = _run((numbers >= 0).tolist())
    if not doses.stop or any(map(amounts.is_concentration, header)):
        return None
    levels = np.array([each for each in dict.fromkeys(numbers[doses].tolist()) if each])
    steps = np.diff(levels)
    is_in_order = len(levels) >= _FEWEST_DOSES and (all(steps > 0) or all(steps < 0))
    if not is_in_order or all(steps == 1):  # as a plate's columns count
        return None
    labels = header[: doses.start]
    are_dilutions = np.abs(np.diff(np.log(levels))).min() > np.log(_LEAST_DILUTION)
    # A table that is merely turned on its side begins with the dose's name, and has no " / " in its corner.
    is_turned = any(headings.named(text, request.wanted) and " / " not in text for text in labels)
    is_a_screen = not is_turned and (are_dilutions or any(map(_OF_SAMPLES.match, labels)))
    return (start, doses) if is_a_screen else None


def _run(are_doses: Sequence[bool]) -> slice:
    """Their places, if they stand together and to the right of a label. Otherwise it is empty."""
    places = np.flatnonzero(are_doses)
    if len(places) < _FEWEST_DOSES or not places[0] or np.ptp(places) >= len(places):
        return slice(0)
    return slice(int(places[0]), int(places[-1]) + 1)


def _beside[T](cells: Sequence[T], doses: slice) -> list[T]:
    return [*cells[: doses.start], *cells[doses.stop :]]


def _cells(body: Sequence[Row], at: int) -> list[str]:
    return [cells[at] for _, cells in body if at < len(cells)]


def _doubtful_column(header: Sequence[str], doses: slice, body: Sequence[Row]) -> str:
    """One of numbers that follows the doses, or that may be the first of them with its heading spoilt."""
    before = doses.start - 1
    places = list(range(doses.stop, len(header)))
    if before and _SPOILT.search(header[before]) and not "".join(_cells(body, before)).isdecimal():
        places.append(before)
    return next((letters(at) for at in places if are_numeric(_cells(body, at))), "")


def _given_their_unit(
    header: list[str], doses: slice, above: Sequence[Row], body: Sequence[Row]
) -> list[str]:
    """Bare doses have the one that stands beside them, above them or in a column of units."""
    if any(map(amounts.is_concentration, header[doses])):
        return header[doses]
    texts = [*_beside(header, doses), *(text for _, cells in above for text in cells)]
    said = [text for text in texts if _OF_DOSES.search(units.plain(text))]
    said += [text for at, title in enumerate(header) if UNITS.fullmatch(title) for text in _cells(body, at)]
    if any(map(headings.says_common_logarithm, said)):
        raise InputError("Its headings seem to be logarithms of the doses. Write the doses, as in 10 nM.")
    unit = list(dict.fromkeys(each for text in set(said) for each in amounts.units_in(text)))
    if len(unit) > 1:
        raise InputError(
            f"Its doses could be in {' or '.join(sorted(unit))}. Give them all in one unit, as in 10 nM."
        )
    return [text if _NO_DOSE.fullmatch(text) else " ".join([text, *unit]) for text in header[doses]]


def _series(header: list[str], doses: slice, body: list[Row], request: Request) -> list[Series]:
    first = doses.start
    blanks = [row for row in body if request.finds_blanks and first == 1 and _is_blank(row[1][0])]
    lines, rows = zip(*([row for row in body if row not in blanks] or body), strict=True)
    below = list(itertools.zip_longest(header, *rows, fillvalue=""))
    labels = []
    for at, (title, *cells) in _beside(list(enumerate(below[: len(header)])), doses):
        if UNITS.fullmatch(title) and any(map(amounts.units_in, set(cells))):
            continue
        heading = Heading(title, label="sample" if first == 1 and not at else "")
        labels.append(HeadedColumn(title or f"column {letters(at)}", lines, cells, heading, at))
    name = request.needed[-1]
    series = []
    for at, (title, *cells) in enumerate(below[doses], start=first):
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
