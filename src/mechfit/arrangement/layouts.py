"""A file that says what each well of a plate holds: with a row for each well, or drawn as grids."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mechfit.arrangement import roles
from mechfit.data import table
from mechfit.data.table import amounts, blocks, cells
from mechfit.data.table.columns import are_numeric, folded
from mechfit.data.table.series import UNITS
from mechfit.data.table.sheets import DELIMITERS, DITTO, Row, Sheet, trimmed
from mechfit.errors import InputError, listed
from mechfit.formats import wells

WELLS = re.compile(r"(?i)wells?([ _](id|position|name|no\.?))?|position")
PLATE = re.compile(r"(?i)plate([ _]?(no\.?|number|id|name|#))?|barcode")
ROLE = "role"
_CAPILLARY = re.compile(r"(?i)cap(illary|illaries|\.)?( (no\.?|number))?")
_ROW = re.compile(r"(?i)(well[ _])?row")
_COLUMN = re.compile(r"(?i)(well[ _])?col(umn)?\.?")
MAY_BE_ROLES = re.compile(r"(?i)(well[ _]|sample[ _])?(role|type|kind|content)s?")
_OF_NAMES = re.compile(r"(?i)(sample|compound|cpd)s?([ _](name|id))?|name|id")  # though they be numbers
_OF_DOSES = re.compile(r"(?i)dose|conc|amount")
_ANY_PLATE = re.compile(r"(?i)|<>|(plate[ _]?)?(layout|map)|plate|sheet ?\d*|wells?|rows?")


@dataclass(frozen=True)
class Layout:
    wells: list[str]  # in the file's order
    columns: dict[str, list[str]]  # by its heading or its grid's title, a text for each well
    mark: str  # of decimals
    unused: list[str]
    plates: list[str]  # that of each well, if wells of one name are on several; otherwise the list is empty
    file: str = ""  # the name of the one that it is given for


type _Columns = dict[str, dict[str, str]]  # by title and well, which a space and its plate may follow


def read(path: Path, settings: Mapping[str, str], file: Path) -> Layout:
    """As it is given for that `file` of readings."""
    try:
        return replace(_read(table.open_sheets(path), settings), file=file.stem)
    except InputError as error:
        raise error.within(f"The layout {path}") from None


def _read(sheets: Mapping[str, Sheet], settings: Mapping[str, str]) -> Layout:
    found: _Columns = {}
    unused = []
    delimiter = ""
    for name, sheet in sheets.items():
        own, delimiter = _of_sheet(sheet.unmerged(), name)
        if not own:
            unused.append(f"the layout's sheet {name}")
        for title, texts in own:
            _add(found, title, texts)
    if not found:
        raise InputError(
            "It needs a column called well, beside others such as sample and dose (uM). Or draw it as grids, "
            "each under a title such as dose (uM), with the columns' numbers above and the rows' letters to "
            "the left."
        )
    _gather_roles(found)
    _attach_units(found)
    named = dict.fromkeys(well for texts in found.values() for well, text in texts.items() if text)
    columns = {title: [texts.get(well, "") for well in named] for title, texts in found.items()}
    if not named:
        raise InputError("It says nothing of any well. Fill it in.")
    numeric = [
        _Wells(title, [], texts, list(named)) for title, texts in columns.items() if are_numeric(texts)
    ]
    for column in numeric:
        column.lines = range(len(named))
    own_wells, _, plates = zip(*(each.partition(" ") for each in named), strict=True)
    mark = cells.decimal_mark(numeric, delimiter, settings)
    return Layout(list(own_wells), columns, mark, unused, list(plates) if any(plates) else [])


@dataclass
class _Wells(cells.Column):
    wells: Sequence[str]

    def place(self, row: int) -> str:
        return f"The well {self.wells[row]}"


def _add(found: _Columns, title: str, texts: Mapping[str, str]) -> None:
    if any(folded(title) == folded(other) for other in found):
        raise InputError(
            f"Two of its columns or grids are called {title}. Keep one, or give each its own name."
        )
    found[title] = dict(texts)


def _of_sheet(sheet: Sheet, name: str) -> tuple[list[tuple[str, dict[str, str]]], str]:
    """Each column or grid with its title, and the delimiter."""
    for delimiter in DELIMITERS if sheet.cells is None else ("",):
        try:
            rows = [row for row in sheet.rows(delimiter) if not blocks.is_comment(row[1])]
        except InputError:
            continue
        found = _grids(rows, name) or _by_rows(rows)
        if found:
            return found, delimiter
    return [], ""


def _cell(row: Sequence[str], at: int) -> str:
    return row[at] if 0 <= at < len(row) else ""


def _by_rows(rows: Sequence[Row]) -> list[tuple[str, dict[str, str]]]:
    start = next((at for at, (_, own) in enumerate(rows) if naming(own) and len(trimmed(own)) > 1), None)
    if start is None:
        return []
    header = trimmed(rows[start][1])
    places = naming(header)
    found: dict[int, dict[str, str]] = {at: {} for at in range(len(header)) if at not in places}
    named_in = _capillaries_in if _CAPILLARY.fullmatch(header[places[0]]) else _wells_in
    above: list[str] = []
    of_plates = next((at for at, text in enumerate(header) if PLATE.fullmatch(text)), -1)
    seen: dict[tuple[str, str], list[str]] = {}  # by well and plate, the cells of its line
    for line, own in rows[start + 1 :]:
        if len(trimmed(own)) > len(header):
            raise InputError(
                f"Line {line} has {len(trimmed(own))} cells under a header of {len(header)}. Give every "
                "column a name. If commas mark decimals too, save it with decimal points or with semicolons."
            )
        own = [_cell(above, at) if text in DITTO else text for at, text in enumerate(own)]
        above = own
        name = "".join(_cell(own, at) for at in places)
        if not seen and not name and all(not text or not cells.is_number(text) for text in own):
            header = [
                f"{title} ({_cell(own, at).strip('()[]')})".removesuffix(" ()")
                for at, title in enumerate(header)
            ]
            continue
        if own == rows[start][1] or (seen and len(trimmed(own)) == 1 and not re.search(r"[A-Za-z]\d", name)):
            continue  # the header again, or a remark below
        for well in named_in(name, line):
            if (well, _cell(own, of_plates)) in seen:
                raise InputError(f"The well {well} is named twice. Keep one.")
            seen[well, _cell(own, of_plates)] = own
    has_several = len({well for well, _ in seen}) < len(seen)
    if has_several:
        del found[of_plates]
    for (well, plate), own in seen.items():
        if has_several and not plate:
            raise InputError(f"A line for the well {well} names no plate. Fill it in.")
        for at, texts in found.items():
            texts[f"{well} {plate}" if has_several else well] = _cell(own, at)
    unnamed = [at for at, texts in found.items() if not header[at] and at and any(texts.values())]
    if unnamed:
        raise InputError(f"Its column number {unnamed[0] + 1} has no heading. Give it one.")
    return [(header[at], texts) for at, texts in found.items() if header[at]]


def naming(header: Sequence[str]) -> list[int]:
    """The place of the column that names the wells, or the places of their rows and columns."""
    for patterns in [WELLS], [_ROW, _COLUMN], [_CAPILLARY]:
        places = [[at for at, text in enumerate(header) if each.fullmatch(text)] for each in patterns]
        if all(places):
            return [own[0] for own in places]
    return []


def _wells_in(text: str, line: int) -> Iterator[str]:
    """Of a well, a block such as A1:C1, or a list of those."""
    for block in re.split(r"[,;]|(?<=\d) +(?=[A-Za-z])", text):
        corners = [wells.place(each) for each in re.split("[:–-]", block)]
        known = [each for each in corners if each]
        if len(corners) > 2 or len(known) < len(corners):
            raise InputError(
                f"Line {line} has {text!r}, which is no well. Write one like A1, or a block like A1:C1."
            )
        rows, columns = (range(min(each), max(each) + 1) for each in zip(*known, strict=True))
        yield from (wells.name(row, column) for row in rows for column in columns)


def _capillaries_in(text: str, line: int) -> Iterator[str]:
    """Of a number, a run such as 1:4, or a list of those."""
    for run in re.split(r"[,; ]+", text):
        ends = re.fullmatch(r"(\d{1,3})(?:[:–-](\d{1,3}))?", run)
        if not ends:
            raise InputError(f"Line {line} has {text!r}, which is no capillary. Write one like 3, or 1:4.")
        first, last = sorted([int(ends[1]), int(ends[2] or ends[1])])
        yield from map(str, range(first, last + 1))


def _grids(rows: Sequence[Row], sheet: str) -> list[tuple[str, dict[str, str]]]:
    found = []
    for at, (line, header) in enumerate(rows[:-1]):
        for places in _column_numbers(header):
            texts = _grid(rows[at + 1 :], header, places)
            if not texts:
                continue
            title = _cell(header, places.start - 1)
            if _ANY_PLATE.fullmatch(title) and at and line - rows[at - 1][0] <= 2:
                above = rows[at - 1][1][places.start - 1 : places.stop]
                is_of_a_grid = _row_place(_cell(above, 0)) is not None
                title = "" if is_of_a_grid else next(filter(None, above), "").rstrip(":")
            found += _titled(texts, sheet if _ANY_PLATE.fullmatch(title) else title)
    return found


def _column_numbers(header: Sequence[str]) -> Iterator[range]:
    """The places of each run of two or more numbers that count up."""
    numbers = [int(text) if text.isdecimal() and len(text) < 3 else 0 for text in header]
    start = 1
    while start < len(numbers):
        end = start + 1
        while numbers[start] and end < len(numbers) and numbers[end] == numbers[end - 1] + 1:
            end += 1
        is_a_row = _row_place(header[start - 1]) is not None or wells.named(header[start - 1])
        if end - start > 1 and numbers[end - 1] <= wells.MOST_COLUMNS and not is_a_row:
            yield range(start, end)
        start = end


def _row_place(text: str) -> int | None:
    return wells.ROWS.index(text.upper()) if text.upper() in wells.ROWS else None


def _grid(rows: Sequence[Row], header: Sequence[str], places: range) -> dict[str, str]:
    texts: dict[str, str] = {}
    last = -1
    for line, own in rows:
        row = _row_place(_cell(own, places.start - 1))
        if row is None:
            if texts and any(own[places.start :][: len(places)]) and not _cell(own, places.start - 1):
                _refuse_a_second_line(own, places, line)
            break
        if row <= last:
            raise InputError(f"Line {line} has the row {wells.ROWS[row]} again, or out of order. Correct it.")
        beyond = _cell(own, places.stop)
        if beyond and _row_place(beyond) is None:
            raise InputError(
                f"Line {line} has {beyond!r} beyond the grid's last column. If commas mark decimals too, "
                "save it with decimal points or with semicolons."
            )
        last = row
        texts |= {wells.name(row, int(header[at]) - 1): _cell(own, at) for at in places}
    return texts


def _refuse_a_second_line(own: Sequence[str], places: range, line: int) -> None:
    filled = [text for text in own[places.start : places.stop] if text]
    if len(set(filled)) > 1 and not any(_column_numbers(own)):
        raise InputError(
            f"Line {line} goes on with a grid, but has no row's letter. Give each kind of entry a grid of "
            "its own."
        )


def _titled(texts: dict[str, str], title: str) -> list[tuple[str, dict[str, str]]]:
    """A grid that has no title is known by its cells. Cells such as WT 5 µM make two columns."""
    named = {well: text for well, text in texts.items() if text and not roles.named(text)}
    stated = {well: amounts.stated(text) for well, text in named.items()}
    whole = {well: each for well, each in stated.items() if each and each.unit}
    if whole and len(whole) == len(named) and any(each.rest for each in whole.values()):
        samples = texts | {well: each.rest for well, each in whole.items()}
        concentrations = {well: f"{each.value!r} {each.unit}" for well, each in whole.items()}
        return [("sample", samples), ("concentration", concentrations)]
    if not _ANY_PLATE.fullmatch(title):
        return [(title, texts)]
    return [("concentration" if are_numeric(list(named.values())) else "sample", texts)]


def _gather_roles(found: _Columns) -> None:
    """Into one column. A word such as blank may also stand in place of a well's concentration."""
    titles = [title for title in found if MAY_BE_ROLES.fullmatch(title)]
    titles = [
        title for title in titles if ROLE in title.lower() or any(map(roles.named, found[title].values()))
    ]
    if len(titles) > 1:
        raise InputError(f"The columns {listed(titles)} could each give the wells' roles. Keep one.")
    own = found.pop(titles[0]) if titles else {}
    for title, texts in found.items():
        words = {
            well: text for well, text in texts.items() if roles.named(text) and not cells.is_missing(text)
        }
        if words and are_numeric([text for well, text in texts.items() if well not in words]):
            own |= {well: text for well, text in words.items() if not own.get(well)}
            if not _OF_NAMES.fullmatch(title):
                texts.update(dict.fromkeys(words, ""))
    if own:
        found[ROLE] = own


def _attach_units(found: _Columns) -> None:
    """A column such as unit gives those of the doses, or else of the numbers that it follows."""
    titles = list(found)
    numeric = [title for title in titles if are_numeric(list(found[title].values()))]
    doses = [title for title in numeric if _OF_DOSES.search(title) and not amounts.units_in(title)]
    for before, title in itertools.pairwise(["", *titles]):
        if not UNITS.fullmatch(title) or title in numeric:
            continue
        are_of_doses = len(doses) == 1 and any(map(amounts.units_in, set(found[title].values())))
        follows_numbers = before in numeric and not _OF_NAMES.fullmatch(before)
        if not (are_of_doses or follows_numbers):
            continue
        owner = found[doses[0] if are_of_doses else before]
        for well, unit in found.pop(title).items():
            if re.search(r"\d$", owner.get(well, "")):
                owner[well] = f"{owner[well]} {unit}".strip()
