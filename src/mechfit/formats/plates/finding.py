"""Find a page's blocks, and give each the title and the time that stand above it."""

import re
from collections.abc import Callable, Sequence

from mechfit.errors import InputError
from mechfit.formats import wells
from mechfit.formats.file import Cell, File, Line, Page
from mechfit.formats.numbers import is_duration, is_numeric
from mechfit.formats.plates import grids, lists, series
from mechfit.formats.plates.blocks import Axis, Block
from mechfit.formats.plates.reads import assembled
from mechfit.formats.readings import Readings

type Shape = Callable[[Page, Sequence[Line]], list[Block]]

USUAL_SHAPES: tuple[Shape, ...] = (series.down, series.across, grids.lettered, lists.down, lists.across)

_TIMED_TITLE = re.compile(
    r"(?i)(.*?)[ -]*\b(?:cycle|interval|time|read ?#) ?\d+ ?\((\d[^()-]*?) *(?:-[^()]*)?\)(.*)"
)
_TIME_LINE = re.compile(r"(?i)((?:time|zeit) ?[(\[]\w+[)\]]):? *([\d.,]+)")
_TEMPERATURE_LINE = re.compile(
    r"(?i)(?:actual )?(?:temp\w*\.?|T) ?(?:[(\[].*[)\]])?:? *(\d+(?:[.,]\d+)?)(?: ?\W?C)?"
)
_CYCLE_LINE = re.compile(r"(?i)(cycle|zyklus)( nr\.)?:? *\d+")
_NO_TITLE = re.compile(r"sep=.?|\W+")
_LAYOUT = re.compile(r"(?i)layout|platemap|^sample$|standard concentrations|dilutions|sample ids")
_OF_A_PLATE = re.compile(r"(?i)plate[ _#-]*(\d+|[A-Z])")
_TITLE_WITHIN = 3  # lines above a block
_LONGEST_TITLE = 100
_WIDEST_REMARK = 3  # cells
_FEWEST_COLUMNS = 6  # of a grid that no vendor vouches for; narrower ones may be samples in replicate


def blocks_of(page: Page, shapes: Sequence[Shape] = USUAL_SHAPES) -> list[Block]:
    """In the page's order. Each shape is sought in the lines that the ones before it have left."""
    found: list[Block] = []
    lines = page.lines
    for shape in shapes:
        own = shape(page, lines)
        taken = {number for block in own for number in range(block.first_line, block.last_line + 1)}
        lines = [line for line in lines if line.number not in taken]
        found += own
    found.sort(key=lambda block: block.first_line)
    previous = None
    for block in found:
        if previous and previous.first_line == block.first_line:
            block.above = previous.above
        else:
            since = previous.last_line if previous else 0
            block.above = [line for line in lines if since < line.number < block.first_line]
        previous = block
    _title_and_time(found)
    return found


def _title_and_time(blocks: list[Block]) -> None:
    """A cycle's time, on a line of its own, holds for every grid until the next."""
    cycle: tuple[Cell, str] | None = None
    for block in blocks:
        caption, stated, temperature = _heading_lines(block)
        block.title = block.title or caption
        if block.axis is not None:
            continue
        block.is_layout = _names_wells(block)
        if stated or len(block.above) > 1:
            cycle = stated
        time = cycle
        timed = _TIMED_TITLE.fullmatch(block.title) or _TIMED_TITLE.fullmatch(caption)
        if timed and is_duration(timed[2]):
            time = Cell(timed[2], block.first_line, 0), ""
            if timed[0] == block.title:
                block.title = (timed[1] + timed[3]).strip()
        if time:
            block.axis = Axis.TIME
            block.heading = time[1]
        x = time[0] if time else None
        block.entries = [
            entry._replace(x=x, temperature=entry.temperature or temperature) for entry in block.entries
        ]


def _names_wells(block: Block) -> bool:
    """A grid whose every reading is a mark, such as OVRFLW, is no layout, and has no title of one."""
    if _LAYOUT.search(block.title):
        return True
    texts = {entry.value.text for entry in block.entries}
    return not any(map(is_numeric, texts)) and (len(texts) > 1 or not any(map(str.isalpha, texts.pop())))


def _heading_lines(block: Block) -> tuple[str, tuple[Cell, str] | None, str]:
    """From the lines just above a block: its title, its time with a heading, and its temperature."""
    caption = ""
    temperature = ""
    time = None
    below = block.first_line
    for line in reversed(block.above):
        text = " ".join(line.filled)
        timed = _TIME_LINE.fullmatch(text)
        cycle = _TIMED_TITLE.fullmatch(text)
        noted = _TEMPERATURE_LINE.fullmatch(text)
        if below - line.number > _TITLE_WITHIN:
            break
        if timed:
            time = Cell(timed[2], line.number, 0), timed[1]
        elif cycle and not cycle[1] and is_duration(cycle[2]):
            time = Cell(cycle[2], line.number, 0), ""
        elif noted:
            temperature = noted[1]
        elif not caption and len(line.filled) == 1 and len(text) < _LONGEST_TITLE:
            caption = "" if _CYCLE_LINE.fullmatch(text) or _NO_TITLE.fullmatch(text) else text
        elif not _CYCLE_LINE.fullmatch(text):
            break
        below = line.number
    return caption, time, temperature


def by_shape(file: File) -> Readings | None:
    """A plate whose file names no vendor. Unless it is given a layout, it must look like no other table."""
    found = []
    for page in file.pages:
        if any(_may_begin_a_plate(line) for line in page.top):
            blocks = blocks_of(page, (series.down, series.across, grids.lettered))
            found += [block for block in blocks if "layout" in file.settings or _is_a_plate(block)]
        elif _is_one_bare_grid(page):
            found += blocks_of(page, (grids.bare,))
    for block in found:
        _refuse_times_of_day(block)
    _name_plates(found)
    return assembled("a table of wells", file, found) if any(not block.is_layout for block in found) else None


def _name_plates(blocks: Sequence[Block]) -> None:
    """Grids that are each titled like Plate 2, or stand on such a sheet, are no reads of one plate."""
    names = [
        next(filter(_OF_A_PLATE.fullmatch, [block.title.rstrip(":"), block.page.name]), "")
        for block in blocks
    ]
    if all(names) and len(set(names)) > 1 and not any(block.is_layout for block in blocks):
        for block, name in zip(blocks, names, strict=True):
            block.plate = name
            block.title = "" if block.title.rstrip(":") == name else block.title


def _may_begin_a_plate(line: Line) -> bool:
    return any(series.well_in(text) or text in wells.ROWS for text in line.texts[:50] if text[:1].isalpha())


def _is_one_bare_grid(page: Page) -> bool:
    """It may have titles and remarks, but no header and no further rows of numbers."""
    blocks = grids.bare(page, page.top)
    if len(blocks) != 1:
        return False
    others = [line for line in page.lines if not blocks[0].first_line <= line.number <= blocks[0].last_line]
    return all(len(line.filled) <= _WIDEST_REMARK for line in others)


def _is_a_plate(block: Block) -> bool:
    names = {entry.well for entry in block.entries}
    places = [place for place in map(wells.place, names) if place]
    rows = {wells.ROWS[row] for row, _ in places}
    if block.axis is None:
        return len({column for _, column in places}) >= _FEWEST_COLUMNS
    # R1 and R2, S1 and S2, or Y1 and Y2 head replicates and samples far more often than wells.
    is_numbering = len(rows) == 1 and all(len(row) == 1 and row > "P" for row in rows)
    return len(places) > 1 and 2 * len(places) > len(names) and not is_numbering


def _refuse_times_of_day(block: Block) -> None:
    """A stopwatch starts near zero. A clock on the wall does not, and says nothing of when the run began."""
    first = block.entries[0].x
    last = block.entries[-1].x
    if block.axis is not Axis.TIME or not first or not last or first.text.count(":") != 2:
        return
    hours = [
        int(cell.text.partition(":")[0]) for cell in (first, last) if cell.text.partition(":")[0].isdecimal()
    ]
    if len(hours) == 2 and hours[0] > max(1, hours[1] / 2):
        raise InputError(
            f"Line {first.line} has the time {first.text}, which could be the time of day. Give the time "
            "since the start, as a plain number with its unit in the heading."
        )
