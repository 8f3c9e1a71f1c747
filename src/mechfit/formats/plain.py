"""List a table of no instrument's format, without a model to say which columns are wanted.

Columns of text are labels. So are numbers that count, or that say when and under what conditions something
was measured. Every other column of numbers is a read.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mechfit.data import units
from mechfit.data.table import amounts, cells, clocks, headings
from mechfit.errors import InputError, listed
from mechfit.formats import wells
from mechfit.formats.file import Cell, File, Line, Page
from mechfit.formats.listing import TEMPERATURE, TIME, Listing, Piece, Value, own_name
from mechfit.formats.numbers import Numbers
from mechfit.formats.plates import Axis

_SUBSTANCES = "conc(entration)?|dose|ligand|substrate|inhibitor|enzyme|analyte|receptor|competitor|host|guest"
_CONDITIONS = "denaturant|urea|volume|pH|wavelength"
_COUNTS = f"{headings.REPLICATE}|trace|curve|cycle|plate|point|index|row ?names?"
_CONDITION = re.compile(
    rf"(?i)\[\w+\]|({_SUBSTANCES}|{_CONDITIONS}|{_COUNTS})(?![a-z])|(id|n|no\.|#|x)(?![a-z0-9])"
)
_SAMPLE = re.compile(r"(?i)(sample|compound|drug)([ _]?(name|id))?|name")
_UNIT = re.compile(r".*[(\[]([^()\[\]]+)[)\]]")


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: list[Cell]

    @property
    def holds_numbers(self) -> bool:
        filled = [cell.text for cell in self.cells if not cells.is_missing(cell.text)]
        return bool(filled) and 2 * sum(map(cells.is_number, filled[:200])) > len(filled[:200])

    @property
    def is_condition(self) -> bool:
        """A heading such as `5 uM inhibitor` names a read, and states its condition."""
        if amounts.without_concentrations(self.heading) != self.heading:
            return False
        return Axis.headed(self.heading) is not None or bool(_CONDITION.match(self.heading))


@dataclass(frozen=True)
class _Table:
    title: str
    columns: list[_Column]
    lines: set[int]  # all that it takes


def listing(file: File) -> Listing:
    pieces: list[Piece] = []
    unused = []
    for page in file.pages:
        tables = list(_tables(page))
        for table in tables:
            labels: dict[str, Value] = {}
            if len(file.pages) > 1:
                labels["sheet"] = page.name
            if len(tables) > 1:
                labels["table"] = table.title or f"line {min(table.lines)}"
            pieces += [{**labels, **piece} for piece in _pieces(page, table)]
        taken = {number for table in tables for number in table.lines}
        idle = [line.number for line in page.lines if line.number not in taken]
        if idle:
            lines = f"line {idle[0]}" if len(idle) == 1 else f"lines {listed(idle, 6)}"
            unused.append(f"the text on {lines} of {page.name}" if page.name else f"the text on {lines}")
    if not pieces:
        raise InputError(
            "It holds no table of numbers, and is from no instrument that is known. Check the file."
        )
    notes = ["It was read as a plain table."]
    if unused:
        notes.append(f"Not listed: {listed(unused)}.")
    return Listing.of_pieces(pieces, notes)


def _is_data(line: Line) -> bool:
    return not line.texts[0].startswith("# ") and any(map(cells.is_number, line.filled))


def _tables(page: Page) -> Iterator[_Table]:
    """Each run of lines with numbers is one, unless only a remark has interrupted it."""
    above: list[Line] = []
    runs: list[tuple[list[Line], list[Line]]] = []
    for is_data, group in itertools.groupby(page.lines, _is_data):
        lines = list(group)
        if not is_data:
            above = lines
        elif runs and above[-1].texts[0].startswith("#") and len(above[-1].filled) == 1:
            runs[-1][1].extend(lines)
        else:
            runs.append((above, lines))
    header: list[Line] = []
    for above, body in runs:
        if len(body) == 1 and len(runs) > 1 and not (above and _heads(above[-1], body)):
            continue  # a line of the preamble, such as `Gain, 80`
        own = _header(above, body)
        header = own or header
        titles = above[: len(above) - len(own)][-1:]
        yield _table(
            page, " ".join(titles[0].filled) if titles else "", header, body, titles if len(runs) > 1 else []
        )


def _heads(line: Line, body: Sequence[Line]) -> bool:
    return len(line.filled) > 1 or len(body[0].filled) == 1


def _header(above: list[Line], body: Sequence[Line]) -> list[Line]:
    """The line above the numbers, and the one above that if this gives only the units."""
    if not above or not _heads(above[-1], body):
        return []
    is_units = all(units.exists(units.plain(text).strip("()[]")) for text in above[-1].filled if text != "-")
    return above[-2:] if is_units and len(above) > 1 and _heads(above[-2], body) else above[-1:]


def _table(page: Page, title: str, header: list[Line], body: list[Line], titles: list[Line]) -> _Table:
    taken = {line.number for line in (*titles, *header, *body)}
    width = max(len(line.texts) for line in body)
    if "columns" in page.settings:
        names = [each.strip() for each in page.settings["columns"].split(",")]
        names += names[-1:] * (width - len(names))
    elif header:
        names = [_heading([line.text(at) for line in header]) for at in range(width)]
    elif _runs_across(body):
        across = [_Column(line.texts[0], [line.cell(at) for at in range(1, width)]) for line in body]
        return _Table(title, across, taken)
    elif len(body) > 1 and _has_numbers_as_headings(body):
        names = [body[0].text(at) for at in range(width)]
        body = body[1:]
    else:
        names = [""] * width
    columns = [
        _Column(name or f"column {at + 1}", [line.cell(at) for line in body]) for at, name in enumerate(names)
    ]
    return _Table(title, [column for column in columns if any(cell.text for cell in column.cells)], taken)


def _heading(texts: list[str]) -> str:
    name = texts[0].removeprefix("# ")
    return f"{name} ({texts[1].strip('()[]')})".strip() if texts[1:] not in ([], [""], ["-"]) else name


def _runs_across(body: Sequence[Line]) -> bool:
    """Its first line is a condition's, and each line begins with its name and goes on with numbers."""
    first = body[0]
    is_named = not any(cells.is_number(line.texts[0]) for line in body)
    return (
        is_named and _Column(first.texts[0], []).is_condition and all(map(cells.is_number, first.filled[1:]))
    )


def _has_numbers_as_headings(body: Sequence[Line]) -> bool:
    """Such as doses or wavelengths. A word that begins the line heads the first column."""
    return (
        not cells.is_number(body[0].texts[0])
        and body[0].texts[0] != body[1].texts[0]
        and not wells.named(body[0].texts[0])
    )


def _pieces(page: Page, table: _Table) -> list[Piece]:
    """One for each read. It has the labels of its own table, where several stand side by side."""
    numeric = [column for column in table.columns if column.holds_numbers]
    reads = [column for column in numeric if not column.is_condition] or numeric[-1:]
    if len(reads) == len(numeric) == len(table.columns) > 1:
        reads = reads[1:]  # the first column is what was varied
    numbers = Numbers(page, [cell for column in numeric for cell in column.cells])
    names = []
    labels: list[dict[str, Sequence[Value]]] = [{}]
    belongs: list[tuple[_Column, int]] = []
    for column in table.columns:
        if any(column is each for each in reads):
            belongs.append((column, len(labels) - 1))
            continue
        if column.heading in names:
            labels.append(dict(labels[-1]))
        name, values = _label(column, numbers, is_numeric=any(column is each for each in numeric))
        if name in labels[-1] and column.heading not in names:
            name = own_name(column.heading, labels[-1])
        names.append(column.heading)
        labels[-1][name] = values
    titles = [column.heading for column, _ in belongs]
    return [
        _piece(column, _distinct(titles, at), labels[own], numbers)
        for at, (column, own) in enumerate(belongs)
    ]


def _distinct(titles: list[str], at: int) -> str:
    return (
        titles[at]
        if titles.count(titles[at]) == 1
        else f"{titles[at]} (#{titles[: at + 1].count(titles[at])})"
    )


def _label(column: _Column, numbers: Numbers, *, is_numeric: bool) -> tuple[str, list[Value]]:
    """Its name in the listing, and its values."""
    texts: list[Value] = [str(cell.text) for cell in column.cells]
    if column.heading.lower() in ("well", "wells"):
        return "well", [wells.named(cell.text) or str(cell.text) for cell in column.cells]
    if _SAMPLE.fullmatch(column.heading):
        return "sample", texts
    if not is_numeric:
        return own_name(column.heading, ()), texts
    filled = [cell for cell in column.cells if not cells.is_missing(cell.text)]
    axis = Axis.headed(column.heading)
    has_a_unit = bool(re.search(r"[(\[_/°]", column.heading)) or clocks.is_clock(filled[0].text)
    if axis is Axis.TIME and has_a_unit:
        name = TIME
        values = numbers.seconds(filled, column.heading)
    elif axis is Axis.TEMPERATURE and has_a_unit:
        name = TEMPERATURE
        values = numbers.celsius(filled, column.heading)
    else:
        name = own_name(column.heading, ())
        values = numbers.readings(filled)[0]
    by_cell = dict(zip(filled, values.tolist(), strict=True))
    return name, [by_cell.get(cell) for cell in column.cells]


def _piece(column: _Column, title: str, labels: dict[str, Sequence[Value]], numbers: Numbers) -> Piece:
    rows = [at for at, cell in enumerate(column.cells) if cell.text]
    values, marked = numbers.readings([column.cells[at] for at in rows])
    marks: list[Value] = [None] * len(rows)
    for each in marked:
        marks[each.index] = each.text
    bracketed = _UNIT.fullmatch(column.heading)
    unit = bracketed[1] if bracketed and units.exists(units.plain(bracketed[1])) else ""
    own = {name: [each[at] for at in rows] for name, each in labels.items()}
    return {"read": title, **own, "value": values.tolist(), "unit": unit, "mark": marks}
