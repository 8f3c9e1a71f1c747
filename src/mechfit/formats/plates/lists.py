"""Lists with a line for each well, or for each reading of a well, and a column for each read."""

import re
from collections.abc import Sequence

from mechfit.formats import wells
from mechfit.formats.file import Cell, Line, Page
from mechfit.formats.numbers import is_numeric
from mechfit.formats.plates.blocks import COUNTER, Axis, Block, Entry

_WELL = re.compile(r"(?i)wells?( ?(positions?|name|row))?|position|<>")
_NO_READING = re.compile(r"(?i)wells?\b.*|row|col(umn)?|st\.? ?dev|\d+;\d+")  # 1;2 is a spot in a well
_LABEL = re.compile(
    r"(?i)content|sample.*|name|group|plate.*|layout|conc/dil|target.*|dilution.*|replicate.*"
)
_GAP = 2  # lines, such as one of temperatures, which may stand between the header and the first well

type Record = tuple[str, list[Cell]]  # a well, and a cell for each heading


def down(page: Page, lines: Sequence[Line]) -> list[Block]:
    found = []
    for at, line in enumerate(lines):
        if is_numeric(line.texts[0]):
            continue
        for column in (column for column, text in enumerate(line.texts) if _WELL.fullmatch(text)):
            records = _records(line, column, lines[at + 1 :])
            if records:
                found += _blocks(page, line.texts, records, line.number, column)
                break
    return found


def across(page: Page, lines: Sequence[Line]) -> list[Block]:
    """The same turned about, with the wells in one line and each read in a line below."""
    found = []
    for at, line in enumerate(lines):
        names = line.filled[1:]
        if not (_WELL.fullmatch(line.texts[0]) and names and all(map(wells.named, names))):
            continue
        below = [line]
        for other in lines[at + 1 :]:
            if other.number > below[-1].number + 1 or len(other.filled) < 2:
                break
            below.append(other)
        records = [
            (wells.named(text), [each.cell(column) for each in below])
            for column, text in enumerate(line.texts)
            if wells.named(text)
        ]
        found += _blocks(page, [each.texts[0] for each in below], records, line.number, 0)
    return found


def _records(header: Line, column: int, lines: Sequence[Line]) -> list[Record]:
    apart = header.texts[column].lower().endswith("row")
    records: list[Record] = []
    for skipped, line in enumerate(lines):
        well = wells.named(line.text(column) + line.text(column + 1) if apart else line.text(column))
        if well:
            records.append((well, [line.cell(at) for at in range(len(header.texts))]))
        elif records or skipped >= _GAP:
            break
    return records


def _blocks(page: Page, headings: list[str], records: list[Record], line: int, named_in: int) -> list[Block]:
    axes = {Axis.headed(text): at for at, text in reversed(list(enumerate(headings)))}
    values = [
        at for at, text in enumerate(headings) if _holds_readings(text, [own[at] for _, own in records])
    ]
    labels = [
        at
        for at, text in enumerate(headings)
        if text and at not in (named_in, *values) and (_LABEL.fullmatch(text) or not _is_numbers(records, at))
    ]
    # Whatever differs between the lines of one well, and is not its axis, tells its reads apart.
    axis = next((each for each in Axis if each in axes and _varies_in_a_well(records, axes[each])), None)
    dividing = [at for at in labels if _varies_in_a_well(records, at)]
    if Axis.WAVELENGTH in axes and axis is not Axis.WAVELENGTH:
        dividing.append(axes[Axis.WAVELENGTH])
    noted = axes.get(Axis.TEMPERATURE) if axis is not Axis.TEMPERATURE else None
    last_line = max(cell.line for cell in records[-1][1])
    found: dict[str, Block] = {}
    for column in values:
        for well, own in records:
            if not own[column].text:
                continue
            title = " ".join(filter(None, [headings[column], *(own[at].text for at in dividing)]))
            if title not in found:
                heading = headings[axes[axis]] if axis else ""
                found[title] = Block(page, [], line, last_line, title, axis, heading)
            block = found[title]
            x = own[axes[axis]] if axis else None
            block.entries.append(Entry(well, own[column], x, "" if noted is None else own[noted].text))
            if well not in block.wells:
                for at in labels:
                    block.describe(well, headings[at], own[at].text)
    return list(found.values())


def _holds_readings(heading: str, cells: list[Cell]) -> bool:
    if (
        not heading
        or Axis.headed(heading)
        or any(kind.fullmatch(heading) for kind in (COUNTER, _NO_READING, _LABEL))
    ):
        return False
    return any(is_numeric(cell.text) for cell in cells)


def _is_numbers(records: list[Record], column: int) -> bool:
    return all(is_numeric(own[column].text) for _, own in records if own[column].text)


def _varies_in_a_well(records: list[Record], column: int) -> bool:
    first: dict[str, str] = {}
    return any(first.setdefault(well, own[column].text) != own[column].text for well, own in records)
