"""Plates that are drawn as they lie: a line for each row, and a cell for each well."""

from collections import Counter
from collections.abc import Sequence

from mechfit.formats import wells
from mechfit.formats.file import Line, Page
from mechfit.formats.numbers import is_numeric
from mechfit.formats.plates.blocks import Block, Entry

# The columns of a plate, by its rows. Smaller plates are not told from any other table of numbers.
_COLUMNS = {8: 12, 16: 24, 32: 48}
_NUMERIC_SHARE = 0.75  # of a bare row's cells; the others may be marks


def lettered(page: Page, lines: Sequence[Line]) -> list[Block]:
    """Grids with the columns' numbers above them and the rows' letters to their left.

    A block's title is the text after its rows, or else the text in its corner.
    """
    found: list[Block] = []
    last_line = 0
    for at, line in enumerate(lines[:-1]):
        letters = [text for text in lines[at + 1].texts if len(text) in (1, 2) and _row(text) is not None]
        if letters and line.number > last_line:
            found += [
                block for places in _numbered(line) for block in _layers(page, line, places, lines, at + 1)
            ]
            last_line = max((block.last_line for block in found), default=0)
    return found


def _numbered(line: Line) -> list[range]:
    """The places of each run of column numbers, if the line has no other numbers."""
    runs: list[range] = []
    for at, text in enumerate(line.texts):
        if not is_numeric(text) or at == 0:
            continue
        if not text.isdecimal() or not 1 <= int(text) <= wells.MOST_COLUMNS:
            return []
        if runs and runs[-1].stop == at:
            if int(text) != int(line.texts[at - 1]) + 1:
                return []
            runs[-1] = range(runs[-1].start, at + 1)
        else:
            runs.append(range(at, at + 1))
    return runs


def _row(text: str, before: int = -1) -> int | None:
    """Its place. On a plate of 1,536 wells, the rows after Z are AA to AF, or else a to f."""
    if len(text) == 1 and text.islower() and before >= wells.ROWS.index("Z"):
        text = "A" + text
    return wells.ROWS.index(text.upper()) if text.upper() in wells.ROWS else None


def _layers(page: Page, header: Line, places: range, lines: Sequence[Line], start: int) -> list[Block]:
    """Gen5 gives each row a line for every read, and names the read after it."""
    layers: dict[tuple[str, int], Block] = {}
    seen = Counter[str]()
    row = -1
    for at in range(start, len(lines)):
        line = lines[at]
        letter = line.text(places.start - 1)
        title = line.text(places.stop)
        if _row(title) is not None:  # the letter of a grid that stands beside this one
            title = ""
        place = _row(letter, row)
        if place is not None and place > row:
            row = place
            seen.clear()
        elif letter or row < 0 or not title or line.number > lines[at - 1].number + 1:
            break
        seen[title] += 1
        corner = header.text(places.start - 1).strip("<>")
        block = layers.setdefault(
            (title, seen[title]), Block(page, [], header.number, line.number, title or corner)
        )
        block.last_line = line.number
        for column in places:
            if line.text(column):
                well = wells.name(row, int(header.texts[column]) - 1)
                block.entries.append(Entry(well, line.cell(column)))
    return [block for block in layers.values() if block.entries]


def bare(page: Page, lines: Sequence[Line]) -> list[Block]:
    """Runs of numbers that have a whole plate's shape, and neither letters nor column numbers."""
    found = []
    for run in _runs(lines):
        first = min(next(at for at, text in enumerate(line.texts) if text) for line in run)
        last = max(at for line in run for at, text in enumerate(line.texts) if text)
        if _COLUMNS.get(len(run)) != last - first + 1:
            continue
        entries = [
            Entry(wells.name(row, column - first), line.cell(column))
            for row, line in enumerate(run)
            for column in range(first, last + 1)
            if line.text(column)
        ]
        found.append(Block(page, entries, run[0].number, run[-1].number))
    return found


def _runs(lines: Sequence[Line]) -> list[list[Line]]:
    """Of lines that hold numbers, with nothing between them."""
    runs: list[list[Line]] = []
    for line in lines:
        filled = line.filled
        if len(filled) < 2 or sum(map(is_numeric, filled)) < _NUMERIC_SHARE * len(filled):
            continue
        if runs and runs[-1][-1].number == line.number - 1:
            runs[-1].append(line)
        else:
            runs.append([line])
    return runs
