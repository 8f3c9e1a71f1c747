"""Tables that run across: a row for each quantity, or a row for each sample under headings such as 5 µM."""

import itertools
from dataclasses import dataclass

from mechfit.data import units
from mechfit.data.table import amounts, blocks, cells, headings
from mechfit.data.table.series import Request
from mechfit.data.table.sheets import DELIMITERS, Row, Sheet
from mechfit.errors import InputError

_FEWEST_VALUES = 3  # in a row of such a table; a line with fewer cells is a title or a remark


@dataclass(frozen=True)
class Turned:
    """The table with its rows as columns. Line n of `sheet` was the file's column n."""

    sheet: Sheet
    delimiter: str
    text: list[int]  # the file's lines that were left behind
    called: list[str]  # the headings above the names of the rows


def turned(sheet: Sheet, request: Request) -> Turned | None:
    """None unless the sheet holds a table that runs across."""
    delimiters = [""] if sheet.cells is not None else DELIMITERS
    for delimiter in delimiters:
        try:
            rows = sheet.unchanged_rows(delimiter)
        except InputError:
            continue
        table = [(line, list(own)) for line, own in rows if _count(own) > _FEWEST_VALUES - 1]
        called = _name_the_doses(table, request)
        if len(table) > 1 and (called is not None or _has_a_named_row(table, sheet, request)):
            titles = _titles(rows, table)
            kept = {line for line, _ in table} | {line for line, _ in titles.values()}
            text = [line for line, _ in rows if line not in kept]
            new = Sheet([], _transposed(table, titles), renamed=sheet.renamed, first_line=0)
            return Turned(new, delimiter, text, ["row", *(called or ())])
    return None


def _count(row: list[str]) -> int:
    return sum(map(bool, row))


def _has_a_named_row(table: list[Row], sheet: Sheet, request: Request) -> bool:
    """Two rows begin with a name and go on with numbers, and the record wants one of those names."""
    names = []
    for _, own in table[: blocks.HEADER_WITHIN]:
        name, *rest = filter(None, own)
        if not cells.is_number(name) and sum(map(cells.is_number, rest)) >= _FEWEST_VALUES:
            names.append(name)
    if len(names) < 2:
        return False
    ((_, renamed),) = sheet.renamed([(0, names)])
    return any(headings.named(name, request.wanted) for name in renamed)


def _name_the_doses(table: list[Row], request: Request) -> list[str] | None:
    """If the first row is of concentrations, give it the name of the column that the record lacks.

    Returns the headings that stood to their left.
    """
    if not table or len(request.needed) != 2:
        return None
    dose = request.needed[0]
    header = table[0][1]
    doses = [at for at, text in enumerate(header) if text == "0" or amounts.is_concentration(text)]
    if len(doses) < _FEWEST_VALUES or not doses[0] or _count(header[doses[0] :]) != len(doses):
        return None
    corner = header[: doses[0]]
    if not units.convertible(request.wanted[dose][0], "uM") or any(
        headings.named(text, request.wanted) not in ("", dose) for text in corner
    ):
        return None
    if not any(cells.is_number(own[0]) for _, own in table[1:]):
        header[: doses[0]] = [dose, *[""] * (doses[0] - 1)]
        return [text for text in corner if text]
    return None


def _titles(rows: list[Row], table: list[Row]) -> dict[int, tuple[int, str]]:
    """If several tables stand below one another: by the first line of each, its title's line and text."""
    lines = {line for line, _ in table}
    found = {
        below: (line, " ".join(filter(None, own)))
        for (line, own), (below, _) in itertools.pairwise(rows)
        if line not in lines and below in lines
    }
    return found if len(found) > 1 else {}


def _transposed(table: list[Row], titles: dict[int, tuple[int, str]]) -> list[list[str]]:
    """Its first row has the titles."""
    columns: list[list[str]] = [[] for _ in range(table[-1][0])]
    for line, own in table:
        columns[line - 1] = [titles[line][1] if line in titles else "", *own]
    return [list(row) for row in itertools.zip_longest(*columns, fillvalue="")]
