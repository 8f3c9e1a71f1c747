"""A file as a format sees it: opened once, however many formats look at it."""

import functools
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mechfit.data import table
from mechfit.data.table.addresses import address
from mechfit.errors import InputError
from mechfit.runtime.shell import by_number

TOP = 300  # lines, within which a file shows its format
_OPENING = 60  # lines, within which a vendor's software names itself
_WIDEST = 1000  # characters of each such line

# In the order of preference, since a comma may also mark decimals and a semicolon stand in a heading.
_DELIMITERS = ("\t", ";", "|", ",")

# Other spaces, and the full-width forms of East Asian keyboards. Raised digits may be footnotes, and stay.
_AS_TYPED = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | dict.fromkeys(
    [0xA0, 0x202F, 0x3000], 32
)


class Cell(NamedTuple):
    text: str
    line: int  # from 1
    column: int  # from 0


class Line(NamedTuple):
    """A row that holds something."""

    number: int
    texts: list[str]

    def text(self, column: int) -> str:
        return self.texts[column] if column < len(self.texts) else ""

    def cell(self, column: int) -> Cell:
        return Cell(self.text(column), self.number, column)

    @property
    def filled(self) -> list[str]:
        return [text for text in self.texts if text]


def _line(number: int, texts: list[str]) -> Line:
    return Line(number, [text if text.isascii() else _as_typed(text) for text in texts])


def _as_typed(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_AS_TYPED)


@dataclass(frozen=True, eq=False)
class Page:
    """A text file or one worksheet."""

    name: str  # empty for a text file
    sheet: table.Sheet
    settings: Mapping[str, str]

    @functools.cached_property
    def delimiter(self) -> str:
        """Empty for a worksheet."""
        if self.sheet.cells is not None:
            return ""
        text = "\n".join(self.sheet.lines[: 10 * TOP])
        counts = {each: text.count(each) for each in _DELIMITERS}
        most = max(counts.values())
        if 4 * most < text.count("\n"):
            return " "
        return next(each for each in _DELIMITERS if 3 * counts[each] >= most)

    @functools.cached_property
    def lines(self) -> list[Line]:
        return [_line(*row) for row in self.sheet.rows(self.delimiter)]

    @functools.cached_property
    def top(self) -> list[Line]:
        """Its first lines, or none if they cannot be divided into cells."""
        try:
            return [_line(*row) for row in self.sheet.rows(self.delimiter, TOP)]
        except InputError:
            return []

    def address(self, cell: Cell) -> str:
        return address(self.name, cell.column, cell.line)


class File:
    """A file as a format is given it. It has the `path`, and opens it only when asked for what it holds.

    Each of its `pages` has `lines`. A line gives the `text` in a column, or the `cell` for `Numbers`.
    """

    def __init__(self, path: Path, settings: Mapping[str, str]) -> None:
        self.path = path
        self.settings = settings

    @functools.cached_property
    def pages(self) -> list[Page]:
        """All of them, or the one that the setting `sheet` names."""
        sheets = self._sheets
        names = (
            [table.chosen(sheets, self.settings["sheet"])]
            if sheets and "sheet" in self.settings
            else list(sheets)
        )
        return [Page(name, sheets[name], self.settings) for name in names]

    @functools.cached_property
    def worksheets(self) -> dict[str, Page]:
        """Of an xlsx file, read quickly and without their formatting. Other files have none."""
        return {
            name.strip(): Page(name, table.Sheet([], rows), self.settings)
            for name, rows in table.worksheets(self.path, "(?s).*").items()
        }

    @functools.cached_property
    def text(self) -> str:
        """Of a text file. Other files have none."""
        if self.worksheets or "" not in self._readable:
            return ""
        return "\n".join(self._readable[""].lines)

    def members(self, pattern: str) -> list["File"]:
        """The files of a folder that have such names, in the order of their numbers."""
        paths = [each for each in self.path.iterdir() if re.fullmatch(pattern, each.name, re.IGNORECASE)]
        return [File(each, self.settings) for each in sorted(paths, key=lambda each: by_number(each.name))]

    def opens_with(self, pattern: str) -> bool:
        """Whether one of the first lines of any of its pages begins so. Case does not matter."""
        return bool(re.search(rf"(?im)^[ \t,;|\"]*(?:{pattern})", self._opening))

    @functools.cached_property
    def _opening(self) -> str:
        sheets = {page.name: page.sheet for page in self.worksheets.values()} or self._readable
        chosen = sheets.get(self.settings.get("sheet", ""))
        lines = []
        for sheet in [chosen] if chosen else sheets.values():
            lines += [line[:_WIDEST] for line in sheet.lines[:_OPENING]]
            lines += ["\t".join(row)[:_WIDEST] for row in (sheet.cells or [])[:_OPENING]]
        return _as_typed("\n".join(lines))

    @functools.cached_property
    def _readable(self) -> dict[str, table.Sheet]:
        """No sheets if it is neither text nor a workbook, since it may be of a binary format."""
        try:
            return self._sheets
        except InputError:
            return {}

    @functools.cached_property
    def _sheets(self) -> dict[str, table.Sheet]:
        if self.path.is_dir():
            return {}
        return table.open_sheets(self.path, self.settings.get("sheet"))
