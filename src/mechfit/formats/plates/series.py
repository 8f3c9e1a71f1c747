"""Tables of wells against time, temperature or wavelength, whether they run down or across.

A lane is a column of a table that runs down, or a row of one that runs across. Each well has a lane. The
others are guides, which give the times, the temperatures and the titles of the reads.
"""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from mechfit.errors import InputError
from mechfit.formats import wells
from mechfit.formats.file import Cell, Line, Page
from mechfit.formats.numbers import is_duration, is_numeric
from mechfit.formats.plates.blocks import TEMPERATURE, Axis, Block, Entry, is_guide

_LEADING = 6  # cells, within which a row names its well and its sample
_GUIDES = 3  # lines that may stand between the wells' names and the first reading
_NAMED_WELL = re.compile(r"(.*?) ?\((\w{2,4})\)")  # as in Un0001 (A01)
_DEGREES = re.compile(r"[\d.,]+ ?\W ?C")
_UNHEADED = "label"

type Lane = list[Cell]


class _Table(NamedTuple):
    """All its lanes are of one length."""

    wells: dict[str, Lane]
    x: Lane
    guides: list[Lane]
    axis: Axis
    heading: str
    start: int  # the place in each lane at which the readings begin


def well_in(heading: str) -> str:
    match = _NAMED_WELL.fullmatch(heading)
    return wells.named(match[2] if match else heading)


def down(page: Page, lines: Sequence[Line]) -> list[Block]:
    """Tables with a column for each well."""
    headers = [at for at, line in enumerate(lines) if _heads_wells(line)]
    found = []
    for at, end in itertools.pairwise([*headers, len(lines)]):
        for columns in _side_by_side(lines[at]):
            found += _table_down(page, lines[at:end], columns)
    return found


def _heads_wells(line: Line) -> bool:
    if is_numeric(line.texts[-1]) and is_numeric(line.text(2)):  # as most lines are, and this is quick
        return False
    named = [well for well in map(well_in, line.texts) if well]
    if named and any(map(Axis.headed, line.texts)):
        return len(named) > 1 or not well_in(line.filled[0])
    return len(set(named)) > 1 and not well_in(line.texts[0])


def _side_by_side(header: Line) -> list[range]:
    """The columns of each table. Another begins where further times follow the wells."""
    times = [at for at, text in enumerate(header.texts) if Axis.headed(text) is Axis.TIME]
    named = [at for at, text in enumerate(header.texts) if well_in(text)]
    starts = [0]
    for before, at in itertools.pairwise(times):
        if any(before < each < at for each in named) and named[-1] > at:
            starts.append(at)
    return [range(start, end) for start, end in itertools.pairwise([*starts, len(header.texts)])]


def _table_down(page: Page, lines: Sequence[Line], columns: range) -> list[Block]:
    header = lines[0]
    named = [at for at in columns if well_in(header.texts[at])]
    others = [at for at in columns if at not in named]
    chosen = _axis_among([line.cell(at) for line in lines[:_GUIDES] for at in others])
    if chosen is None or not named:
        return []
    axis, heading = chosen
    start = next((at for at, line in enumerate(lines) if is_numeric(line.text(heading.column))), 0)
    if not 0 < start <= _GUIDES + 1:
        return []
    body = _body_down(lines, start, heading.column, named)
    _refuse_shifted(header, body, named)

    def lane(column: int) -> Lane:
        return [line.cell(column) for line in (*lines[:start], *body)]

    own: dict[str, Lane] = {}
    guides = []
    for at in columns:
        text = header.texts[at]
        if at in named or (text and not is_guide(text) and is_numeric(body[0].text(at))):
            _add(own, well_in(text) or text, lane(at), header)
        elif at < named[0] or is_guide(text):
            guides.append(lane(at))
    table = _Table(own, lane(heading.column), guides, axis, heading.text, start)
    return _blocks(page, table, header.number, body[-1].number)


def _axis_among(cells: Sequence[Cell]) -> tuple[Axis, Cell] | None:
    """The time if there is one, since a temperature beside it was only noted. Times may lack a heading."""
    for axis in (Axis.TIME, Axis.WAVELENGTH, Axis.TEMPERATURE):
        for cell in cells:
            if Axis.headed(cell.text) is axis or (axis is Axis.TIME and is_duration(cell.text)):
                return axis, cell
    return None


def _body_down(lines: Sequence[Line], start: int, clock: int, named: list[int]) -> list[Line]:
    """The lines of readings, which nothing may interrupt."""
    body = list(itertools.takewhile(lambda line: is_numeric(line.text(clock)), lines[start:]))
    while len(body) > 1 and len(body[-1].filled) == 1 and not is_duration(body[-1].filled[0]):
        body.pop()  # the next table's title, such as 420
    later = lines[start + len(body) :]
    read = [at for at in named if body[0].text(at)]
    width = len(body[0].filled)
    for line in later:
        if len(line.filled) == width and all(line.text(at) for at in read) and is_numeric(line.text(clock)):
            raise InputError(f"Line {later[0].number} interrupts the readings. Correct it, or delete it.")
    return body


def _refuse_shifted(header: Line, body: Sequence[Line], named: list[int]) -> None:
    """A number under no heading, among the wells or next to them, shows that a row has slipped."""
    unheaded = [at for at in range(named[0], named[-1] + 2) if not header.text(at)]
    for line in body:
        beyond = line.texts[len(header.texts) :]
        if any(is_numeric(text) for text in (*map(line.text, unheaded), *beyond)):
            raise InputError(f"Line {line.number} has a number under no heading. Export the plate again.")


def _add(lanes: dict[str, Lane], well: str, lane: Lane, line: Line) -> None:
    if well in lanes:
        raise InputError(f"Line {line.number} has the well {well} again, with no times of its own.")
    lanes[well] = lane


class _AxisRow(NamedTuple):
    axis: Axis
    heading: str
    start: int  # the column of its first number


def across(page: Page, lines: Sequence[Line]) -> list[Block]:
    """Tables with a row for each well."""
    rows = {at: _axis_row(line) for at, line in enumerate(lines)}
    axes = {at: row for at, row in rows.items() if row is not None}
    timed = [at for at, row in axes.items() if row.axis is not Axis.TEMPERATURE]
    starts = [at for at in axes if at in timed or not {at - 1, at + 1} & set(timed)]
    found = []
    for at, end in itertools.pairwise([*starts, len(lines)]):
        found += _table_across(page, lines[max(at - 2, 0) : at], lines[at:end], axes[at])
    return found


def _axis_row(line: Line) -> _AxisRow | None:
    leading = line.texts[:_LEADING]
    start = next((at for at, text in enumerate(leading) if is_numeric(text)), 0)
    if not start:
        return None
    for text in leading[:start]:
        axis = Axis.headed(text)
        if axis is not None and _are_places(line.texts[start:]):
            return _AxisRow(axis, text, start)
    is_spelt = leading[start][-1].isalpha() and is_duration(leading[start])  # as Magellan's 0s
    if is_spelt and all(is_duration(text) for text in line.texts[start:] if text):
        return _AxisRow(Axis.TIME, "", start)
    return None


def _are_places(texts: Sequence[str]) -> bool:
    """Of an axis. One number alone is more likely the time of day at which the file was written."""
    numbers = [text for text in texts if is_numeric(text)]
    return len(numbers) > 1 or numbers == ["0"]


def _table_across(page: Page, before: Sequence[Line], lines: Sequence[Line], row: _AxisRow) -> list[Block]:
    named = [(line, _well_of(line, row.start)) for line in lines[1:]]
    first = next((at for at, (_, well) in enumerate(named) if well), _GUIDES + 1)
    if first > _GUIDES:
        return []
    body = []
    for at in range(first, len(named)):
        line, well = named[at]
        if well:
            body.append((line, well))
        elif not _goes_on(named[at + 1 : at + 1 + _GUIDES], body):
            break
    width = max(len(line.texts) for line in (lines[0], *(line for line, _ in body)))

    def lane(line: Line) -> Lane:
        return [line.cell(at) for at in range(width)]

    own: dict[str, Lane] = {}
    for line, well in body:
        _add(own, well, lane(line), line)
    beside = [*itertools.takewhile(lambda line: _is_guide_row(line, lines[0], row.start), before[::-1])]
    guides = [lane(line) for line in (*beside, *lines[1 : first + 1])]
    table = _Table(own, lane(lines[0]), guides, row.axis, row.heading, row.start)
    first_line = min(line.number for line in (*beside, lines[0]))
    return _blocks(page, table, first_line, body[-1][0].number)


def _well_of(line: Line, start: int) -> str:
    """Its row and its column may stand apart."""
    leading = line.texts[:start]
    if len(leading) > 1 and leading[0].isalpha() and leading[1].isdecimal():
        return wells.named(leading[0] + leading[1])
    return next((well for well in map(well_in, leading) if well), "")


def _goes_on(following: Sequence[tuple[Line, str]], body: Sequence[tuple[Line, str]]) -> bool:
    """After a line that is no well's, whether further wells of the same table follow."""
    seen = {well for _, well in body}
    return any(well and well not in seen for _, well in following)


def _is_guide_row(line: Line, axis: Line, start: int) -> bool:
    """It has a cell above each time, and is not a well of the table before."""
    timed = [at for at in range(start, len(axis.texts)) if axis.texts[at]]
    return all(line.text(at) for at in timed) and not _well_of(line, start)


def _blocks(page: Page, table: _Table, first_line: int, last_line: int) -> list[Block]:
    """One for each title that the readings have."""
    places = range(table.start, len(table.x))
    read = [at for at in places if any(lane[at].text for lane in table.wells.values())]
    titles = next((lane for lane in table.guides if _holds_titles(lane, read)), None)
    temperatures = next((lane for lane in table.guides if _holds_temperatures(lane, table, read)), None)
    found: dict[str, Block] = {}
    for at in read:
        own = [(well, lane[at]) for well, lane in table.wells.items() if lane[at].text]
        if not table.x[at].text and any(is_numeric(cell.text) for _, cell in own):
            raise _untimed(own[0][1])
        if not is_numeric(table.x[at].text):
            continue
        title = titles[at].text if titles else ""
        if title not in found:
            found[title] = Block(page, [], first_line, last_line, title, table.axis, table.heading)
            _describe(found[title], table)
        temperature = temperatures[at].text if temperatures else ""
        found[title].entries += [Entry(well, cell, table.x[at], temperature) for well, cell in own]
    return list(found.values())


def _untimed(cell: Cell) -> InputError:
    return InputError(f"Line {cell.line} has a reading with no time. Export the plate again.")


def _holds_titles(lane: Lane, read: Sequence[int]) -> bool:
    is_a_quantity = any(is_guide(cell.text) for cell in lane[:1])
    return not is_a_quantity and all(lane[at].text and not is_numeric(lane[at].text) for at in read)


def _holds_temperatures(lane: Lane, table: _Table, read: Sequence[int]) -> bool:
    if table.axis is Axis.TEMPERATURE:
        return False
    is_headed = any(TEMPERATURE.match(cell.text) for cell in lane[: table.start])
    return is_headed or all(_DEGREES.fullmatch(lane[at].text) for at in read)


def _describe(block: Block, table: _Table) -> None:
    """From what stands before each well's readings, such as its content and its group."""
    for at in range(table.start):
        texts = [lane[at].text for lane in table.guides]
        heading = next((text for text in texts if text[:1].isalpha() and not is_guide(text)), _UNHEADED)
        if re.fullmatch(r"(?i)(well ?)?(row|col(umn)?)", heading):
            continue
        for well, lane in table.wells.items():
            text = lane[at].text
            is_named_whole = any(well_in(cell.text) == well for cell in lane[: table.start])
            is_a_part = not is_named_whole and text in _parts(well)
            named = _NAMED_WELL.fullmatch(text)
            if named and well_in(text) == well:
                block.describe(well, "sample", named[1])
            elif well not in (text, well_in(text)) and (heading != _UNHEADED or not is_a_part):
                if heading == _UNHEADED and re.fullmatch(r"-?[\d.,]+", text):
                    raise _untimed(lane[at])
                block.describe(well, heading, text)


def _parts(well: str) -> list[str]:
    """Its row's letter and its column's number."""
    return re.findall(r"\D+|\d+", well)
