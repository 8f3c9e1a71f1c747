"""Find the tables in a sheet, from top to bottom: each one's title, header and rows."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from mechfit.data.table import cells as cell
from mechfit.data.table import headings
from mechfit.data.table.headings import Units
from mechfit.data.table.sheets import DELIMITERS, DITTO, Row, Sheet, trimmed
from mechfit.errors import InputError, listed

HEADER_WITHIN = 100  # rows
_MOST_SUBHEADERS = 2  # units, and what each column under a spanning name holds
_SHORTEST = 3  # rows; fewer between blank lines are spacing, not a table
_ROUGH = re.compile(r"[<>]? ?([-+]?\d*\.?\d+([eE][-+]?\d+)?)[^*]*")
_SPOILT = re.compile(r"(?i)-?inf(inity)?|[a-z.]+ -?\d[\d.,]*")  # a first measurement, and no second header
_SUMMARY = re.compile(r"(?i)(grand |sub)?totals?:?|sum:?|mean:?|average:?")


@dataclass
class Block:
    header: list[list[str]]  # its rows
    anchors: list[int]  # the columns that have a wanted name
    above: list[Row]  # the lines of text before it
    over: list[str] = field(default_factory=list)  # titles that stand over some of its columns
    rows: list[Row] = field(default_factory=list)
    title: str = ""

    @property
    def is_wide(self) -> bool:
        """It has several columns, so that a line of one cell can be a title."""
        return len(self.anchors) > 1 or any(len(trimmed(each)) > 1 for each in self.header)


@dataclass(frozen=True)
class Contents:
    blocks: list[Block]
    delimiter: str  # empty for a workbook
    text: list[Row]  # the lines that are neither a header nor data


def is_comment(cells: list[str]) -> bool:
    return cells[0][:1] == "#" and not cell.is_missing(cells[0]) and not cell.is_number(cells[0])


def divides_cleanly(rows: list[Row], at: int, delimiter: str) -> bool:
    """A header that is one cell at this delimiter may be several at a mark that the data have too."""
    cells = rows[at][1]
    marks = {"\t", ";", *(rows[-1][1][0] if len(cells) == 1 else "")} & set(DELIMITERS) - {delimiter}
    return not any(mark in each for each in cells for mark in marks)


def refuse_summaries(rows: Sequence[Row], last: int) -> None:
    """Such a word may also name a sample, row after row, or be a remark beyond the `last` fitted column."""
    for n, (line, cells) in enumerate(rows):
        for at, text in enumerate(cells if n == len(rows) - 1 else cells[: last + 1]):
            if text[:1].isalpha() and _SUMMARY.fullmatch(text):
                near = [_at(each, [at])[0] for _, each in rows[max(0, n - _SHORTEST) : n + _SHORTEST + 1]]
                if near.count(text) < _SHORTEST:
                    raise InputError(
                        f"Line {line} is a total or an average, not a measurement. Delete that line."
                    )


def lines_in_words(lines: Sequence[int]) -> str:
    """They are distinct, and in order."""
    if len(lines) == 1:
        return f"line {lines[0]}"
    if len(lines) > _SHORTEST and lines[-1] - lines[0] == len(lines) - 1:
        return f"lines {lines[0]} to {lines[-1]}"
    return f"lines {listed(lines)}"


def find(
    sheet: Sheet, wanted: Units, needed: Collection[str], stated: list[str] | None, *, strict: bool
) -> Contents | None:
    """The header reveals the delimiter. Unless `strict`, one that lacks a single name is better than none."""
    delimiters = DELIMITERS if sheet.cells is None else ("",)
    leniencies = (False,) if strict and not stated else (False, True)
    for lenient, delimiter in itertools.product(leniencies, delimiters):
        finder = _Finder(wanted, needed, stated, lenient)
        try:
            rows = _rows(sheet, delimiter, HEADER_WITHIN + _MOST_SUBHEADERS)
        except InputError:
            continue
        at = finder.first(rows, delimiter)
        if at is not None:
            contents = finder.contents(_rows(sheet, delimiter), at, delimiter)
            if delimiter == " ":
                for block in contents.blocks:
                    _align(sheet, block)
            return contents
    for delimiter in ",;\t":
        sheet.rows(delimiter, HEADER_WITHIN)  # a quotation mark may be the cause
    return None


def _rows(sheet: Sheet, delimiter: str, most: int | None = None) -> list[Row]:
    rows = sheet.rows(delimiter, most)
    if delimiter == " ":  # a header that is a comment, as NumPy writes it
        rows = [(n, [f"# {own[1]}", *own[2:]] if own[0] == "#" and own[1:] else own) for n, own in rows]
    return rows


def _at(cells: list[str], places: Sequence[int]) -> list[str]:
    return [cells[at] if at < len(cells) else "" for at in places]


def _is_text(text: str) -> bool:
    return not (cell.is_number(text) or cell.is_missing(text) or text in DITTO or text[0] == "=")


def _is_title(cells: list[str]) -> bool:
    return cells[0][:1].isalpha() and not any(cells[1:]) and _is_text(cells[0])


@dataclass(frozen=True)
class _Finder:
    wanted: Units
    needed: Collection[str]
    stated: list[str] | None
    lenient: bool

    def first(self, rows: list[Row], delimiter: str) -> int | None:
        """Where the first table's header is or, if its columns are stated, its first row of data."""
        if self.stated is None:
            found = (at for at in range(len(rows)) if self._opens(rows, at))
            return next((at for at in found if not delimiter or divides_cleanly(rows, at, delimiter)), None)
        anchors = self._places(self.stated)
        for at, (_, cells) in enumerate(rows):
            own = _at(cells, anchors)
            width = max(len(trimmed(each)) for _, each in rows[at : at + 5])
            words = [each for each in own if _is_text(each) and not re.search(r"\d", each)]
            fitting = width > len(self.stated) if self.lenient else width == len(self.stated)
            if fitting and any(map(cell.is_number, own)) and not words and not is_comment(cells):
                return at
        return None

    def _places(self, cells: list[str]) -> list[int]:
        return [at for at, text in enumerate(cells) if headings.named(text, self.wanted)]

    def _names(self, *rows: list[str]) -> set[str]:
        found = {at: headings.named(cells[at], self.wanted) for cells in rows for at in self._places(cells)}
        return set(found.values())

    def _opens(self, rows: list[Row], at: int) -> Block | None:
        """The block whose header is this row, or this and the one above."""
        line, cells = rows[at]
        needed = set(self.needed)
        if not self._places(cells) or (at + 1 < len(rows) and needed <= self._names(rows[at + 1][1])):
            return None
        adjoins = at > 0 and rows[at - 1][0] == line - 1 and not is_comment(rows[at - 1][1])
        above = rows[at - 1][1] if adjoins else []
        if needed <= self._names(cells):
            header = [cells]
        elif needed <= self._names(above, cells):
            header = [above, cells]
            above = []
        elif self.lenient and len(needed - self._names(cells)) == 1 and len(trimmed(cells)) >= len(needed):
            header = [cells]
        else:
            return None
        anchors = sorted({place for each in header for place in self._places(each)})
        following = (each for _, each in rows[at + 1 :][: _MOST_SUBHEADERS + 3])
        if self.lenient and not any(cell.is_number(_at(each, anchors)[0]) for each in following):
            return None
        return Block(header, anchors, [], above if any(above[1:]) else [])

    def contents(self, rows: list[Row], at: int, delimiter: str) -> Contents:
        blocks: list[Block] = []
        text: list[Row] = []
        if self.stated:
            block: Block | None = self._stated_block(rows, at)
            start = at
        else:
            block = self._opens(rows, at)
            start = at + 1
        before = rows[: start - len(block.header)] if block else []
        if block and not self.stated:
            start = self._subheaders(block, rows, start)
        while block:
            following, end = self._next(block, rows, start)
            stop = end - len(following.header) + 1 if following and not self.stated else end
            _refuse_numbered_comments(rows[start:stop], block.anchors)
            block.above = before
            body = _body(rows[start:stop], block.anchors)
            if following and _ends_in_title(body, block):
                body.pop()
            before = rows[start + len(body) : stop]
            text += block.above + _cut(block, body, blocks)
            block = following
            if block:
                start = self._subheaders(block, rows, end + 1)
        if not blocks:
            raise InputError("The table has a header but no data. Export the data again.")
        for each in blocks:
            refuse_summaries(each.rows, each.anchors[-1])
        return Contents(_titled(blocks), delimiter, text + before)

    def _stated_block(self, rows: list[Row], at: int) -> Block:
        """Its header is the file's own, if it has one."""
        anchors = self._places(self.stated or [])
        start = at
        while start and at - start <= _MOST_SUBHEADERS:
            if sum(map(bool, rows[start - 1][1])) < min(2, len(self.stated or [])):
                break
            start -= 1
        return Block([cells for _, cells in rows[start:at]], anchors, [])

    def _subheaders(self, block: Block, rows: list[Row], at: int) -> int:
        """Add them to the header, and say where the data begin."""
        for _, cells in rows[at : at + _MOST_SUBHEADERS]:
            own = _at(cells, block.anchors)
            filled = [each for each in cells if each]
            numbers = [each for each in filled if not _is_text(each)]
            counted = not own[0] and filled[:2] == ["1", "2"] and all(map(str.isdecimal, numbers))
            words = not any(map(cell.is_number, cells if not any(own) else own)) and any(map(_is_text, cells))
            unit = any(headings.fits(cells[0].strip("()[]"), each) for each in self.wanted.values())
            titled = len(trimmed(cells)) == 1 and not unit
            spoilt = any(map(_SPOILT.fullmatch, own)) and any(map(cell.is_number, cells))
            if is_comment(cells) or titled or spoilt or not (counted or words):
                break
            if not self.stated:
                block.header.append(cells)
            at += 1
        return at

    def _next(self, block: Block, rows: list[Row], start: int) -> tuple[Block | None, int]:
        first = block.anchors[0]
        for at in range(start, len(rows)):
            cells = rows[at][1]
            if first < len(cells) and cell.is_number(cells[first]):
                continue
            if self.stated and block.header[:1] == [cells]:
                return Block(block.header, block.anchors, []), at
            found = None if self.stated else self._opens(rows, at)
            if found:
                return found, at
        return None, len(rows)


def _body(rows: list[Row], anchors: list[int]) -> list[Row]:
    """Without the text below. A damaged row that adjoins the data stays, to be refused."""

    def sound(cells: list[str]) -> bool:
        own = _at(cells, anchors)
        return not is_comment(cells) and any(own) and not _is_text(next(filter(None, own)))

    end = next((at + 1 for at in reversed(range(len(rows))) if sound(rows[at][1])), 0)
    while end < len(rows) and (not end or rows[end][0] == rows[end - 1][0] + 1):
        cells = rows[end][1]
        is_remark = len(trimmed(cells)) == 1 and (len(cells) > 1 or len(anchors) > 1)
        if is_comment(cells) or is_remark:
            break
        end += 1
    return rows[:end]


def _refuse_numbered_comments(rows: list[Row], anchors: list[int]) -> None:
    if not anchors[0]:
        return
    for line, cells in rows:
        if cells[0][:1] == "#" and cells[0][1:2].isdigit() and all(map(cell.is_number, _at(cells, anchors))):
            raise InputError(
                f"Line {line} begins with {cells[0]!r}, which could be a name or mark a comment. Remove the "
                "#, or delete the line."
            )


def _ends_in_title(body: list[Row], block: Block) -> bool:
    """One that begins with a number, as 37 °C does, above the next table's header."""
    if len(body) < 2 or not block.is_wide or any(body[-1][1][1:]):
        return False
    before, last = (bool(re.search(r"\d ?[^\d\s.,:eE+*-]", cells[0])) for _, cells in body[-2:])
    return last and not before


def _cut(block: Block, body: list[Row], blocks: list[Block]) -> list[Row]:
    """Add to `blocks` the pieces between titles, comments and blank lines. Returns the lines of text."""
    text: list[Row] = []
    waiting = block.above
    last = -1
    wide = block.is_wide
    for row in body:
        line, cells = row
        if is_comment(cells) or (wide and _is_title(cells)):
            waiting = [*waiting, row]
            text.append(row)
        else:
            if line != last + 1 or last < 0:
                blocks.append(Block(block.header, block.anchors, waiting, block.over))
                waiting = []
            blocks[-1].rows.append(row)
            last = line
    return text


def _titled(pieces: list[Block]) -> list[Block]:
    """Pieces that merely go on are joined. Each of the rest is titled by what sets its text apart."""
    blocks = pieces[:1]
    for before, piece in itertools.pairwise(pieces):
        titled = any(not is_comment(cells) or piece.header is not before.header for _, cells in piece.above)
        if titled or piece.header != before.header or _starts_again(before, piece):
            blocks.append(piece)
        else:
            blocks[-1].rows += piece.rows
    texts = [[" ".join(filter(None, cells)).strip("# :") for _, cells in each.above] for each in blocks]
    common = set.intersection(*map(set, texts)) | {""}
    for block, own in zip(blocks, texts, strict=True):
        block.title = next((each for each in reversed(own) if each not in common), "")
        _fill_dittos(block.rows)
    return blocks


def _fill_dittos(rows: list[Row]) -> None:
    for (_, above), (_, cells) in itertools.pairwise(rows):
        if not DITTO.isdisjoint(cells):
            cells[:] = [_at(above, [at])[0] if each in DITTO else each for at, each in enumerate(cells)]


def rough(texts: Sequence[str]) -> np.ndarray:
    """Numbers that are good enough to judge a layout by. NaN where there is none."""
    found = (_ROUGH.fullmatch(each.replace(",", ".").replace("−", "-")) for each in texts)
    return np.array([float(match[1]) if match else np.nan for match in found])


def _starts_again(before: Block, after: Block) -> bool:
    """Whether the first column that varies goes over the same ground, and no fitted one tells them apart."""
    if min(len(before.rows), len(after.rows)) < _SHORTEST:
        return False

    def numbers(block: Block, at: int) -> np.ndarray:
        found = rough([_at(cells, [at])[0] for _, cells in block.rows])
        return found[np.isfinite(found)]

    pairs = [(numbers(before, at), numbers(after, at)) for at in before.anchors]
    pairs = [(a, b) for a, b in pairs if len(a) and len(b)]
    varying = [(a, b) for a, b in pairs if np.ptp(a) and np.ptp(b)]
    if not varying or any(np.ptp(a) == np.ptp(b) == 0 != a[0] - b[0] for a, b in pairs):
        return False
    a, b = varying[0]
    overlap = min(a.max(), b.max()) - max(a.min(), b.min())
    if all(len(each) > _SHORTEST + 1 and np.ptp(np.sign(np.diff(each))) < 2 for each in (a, b)):
        return bool(overlap > min(np.ptp(a), np.ptp(b)) / 2)
    if after.header is not before.header:
        return bool(overlap > max(np.ptp(a), np.ptp(b)) / 2)
    return bool(np.isin(b, a).all() and len(set(b)) >= max(_SHORTEST, len(b) / 2))


def _align(sheet: Sheet, block: Block) -> None:
    """Where spaces divide the cells, only their positions can tell which of a short row's is missing."""
    width = max(len(cells) for _, cells in block.rows)
    short = [row for row in block.rows if len(row[1]) < width]
    if not short:
        return
    whole = [row for row in block.rows if len(row[1]) == width][:200]
    spans = np.array([sheet.spans(line) for line, _ in whole])
    starts = spans[..., 0].min(axis=0)
    ends = spans[..., 1].max(axis=0)
    padded = np.all(starts[1:] > ends[:-1]) and np.any(spans[:, 1:, 0] - spans[:, :-1, 1] > 1)
    for line, cells in short:
        if (
            all(_is_text(each) for _, own in whole for each in own[len(cells) :][:1])
            and len(cells) > block.anchors[-1]
        ):
            continue  # it only lacks a remark
        places = [np.flatnonzero((starts < b) & (a < ends)) for a, b in sheet.spans(line)]
        if not padded or any(len(each) != 1 for each in places) or len(np.unique(places)) < len(places):
            raise InputError(
                f"Line {line} has {len(cells)} cells where others have {width}, and the spaces do not show "
                "which is missing. Write NA in the gap."
            )
        placed = dict(zip(np.ravel(places).tolist(), cells, strict=True))
        cells[:] = [placed.get(at, "") for at in range(width)]
