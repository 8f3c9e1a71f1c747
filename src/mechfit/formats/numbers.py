"""The numbers in an export's cells. A mark in place of a reading costs that reading alone."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from mechfit.data import units
from mechfit.data.table import cells, clocks
from mechfit.data.table.sheets import Flattened, Stored
from mechfit.errors import InputError, unknown
from mechfit.formats.file import Cell, Page
from mechfit.formats.readings import MarkedCell
from mechfit.remedies import Remedy, Setting

_NUMERIC = re.compile(r"[*<>≤≥( ]*[-+−–]?[.,]?\d")
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,\d\d?)")  # which cannot be grouping thousands
_SPELT = re.compile(r"(?:(\d+) ?d)? ?(?:(\d+) ?h)? ?(?:(\d+) ?m(?:in)?)? ?(?:(\d+(?:[.,]\d+)?) ?s(?:ec)?)?")
_SECONDS_IN = (86400, 3600, 60, 1)
_IN_BRACKETS = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
_DEGREES = re.compile(r" ?\W? ?C$")  # whatever an encoding has made of the degree sign
_HOTTEST = 150  # °C; a liquid sample that seems hotter was measured in kelvin


def is_numeric(text: str) -> bool:
    """It begins as a number does. Any other text in a reading's place is a mark."""
    return bool(_NUMERIC.match(text))


def is_duration(text: str) -> bool:
    """It is a time whatever its heading, as 0:01:30 and 1 min 30 s are."""
    return bool(text and (clocks.is_clock(text) or _SPELT.fullmatch(text)))


class Numbers:
    """Reads the cells of one table, which has one decimal mark."""

    def __init__(self, page: Page, every: Iterable[Cell]) -> None:
        self._page = page
        marked = [cell for cell in every if "." in cell.text or "," in cell.text]
        with_a_point = sum("." in cell.text for cell in marked)
        self._stray_commas = 2 * with_a_point > len(marked)
        self._mark = cells.decimal_mark([self._column(marked, "a reading")], page.delimiter, page.settings)

    def readings(self, own: Sequence[Cell]) -> tuple[np.ndarray, tuple[MarkedCell, ...]]:
        """The values, with NaN where a cell holds a mark or a limit."""
        own = self._shown(own)
        numeric = [
            cell if is_numeric(cell.text) or cell.text.startswith("=") else cell._replace(text="")
            for cell in own
        ]
        parsed = self._parsed(numeric, "a reading")
        if len(set(parsed.units.values())) > 1 or 0 < len(parsed.units) < np.sum(parsed.kinds == 0):
            raise _no_number(own[min(parsed.units)], "a reading")
        places = np.flatnonzero(parsed.kinds != cells.Kind.NUMBER).tolist()
        parsed.values[places] = np.nan
        return parsed.values, tuple(
            MarkedCell(at, own[at].text, self._page.address(own[at])) for at in places
        )

    def exactly(self, own: Sequence[Cell], what: str) -> np.ndarray:
        """For cells of which each must be a plain number."""
        parsed = self._parsed(own, what)
        faulty = [*np.flatnonzero(parsed.kinds != cells.Kind.NUMBER), *parsed.units]
        if faulty:
            raise _no_number(own[faulty[0]], what)
        return parsed.values

    def seconds(self, own: Sequence[Cell], heading: str) -> np.ndarray:
        if all(is_duration(cell.text) for cell in own):
            # A clock that gains a third part at the hour, or that has decimals, ends in seconds.
            if not clocks.form(heading) and any(re.search(r":.*[:.,]", cell.text) for cell in own):
                heading = "mm:ss"
            return np.array([_duration(cell, heading) for cell in own])
        parsed = self._parsed(own, "the time")
        if parsed.kinds.any():
            raise _no_number(own[int(np.argmax(parsed.kinds != 0))], "the time")
        usual = _time_unit(heading)
        written = [parsed.units.get(at, usual) for at in range(len(own))]
        factors = {unit: _seconds_in(unit, heading) for unit in set(written)}
        return parsed.values * [factors[unit] for unit in written]

    def celsius(self, own: Sequence[Cell], heading: str) -> np.ndarray:
        """Of a melt, where every temperature is needed."""
        values = self.exactly(
            [cell._replace(text=_without_degrees(cell.text)) for cell in own], "the temperature"
        )
        if re.search(r"[(\[_/]\W?(deg ?)?F\b", heading):
            return (values - 32) / 1.8
        if re.search(r"[(\[_/] ?K\b|(?i:kelvin)", heading) or values.min() > _HOTTEST:
            return values - 273.15
        return values

    def _shown(self, own: Sequence[Cell]) -> Sequence[Cell]:
        """A workbook's hidden cells count as marked, or as readings, as the setting `hidden` says."""
        sheet = self._page.sheet
        choice = self._page.settings.get("hidden")
        if choice not in (None, "skip", "fit"):
            raise unknown("choice for hidden", str(choice), ("skip", "fit"))
        if choice == "fit" or not (sheet.hidden_lines or sheet.hidden_columns):
            return own
        hidden = {
            cell for cell in own if cell.line in sheet.hidden_lines or cell.column in sheet.hidden_columns
        }
        if hidden and choice is None:
            raise InputError(
                f"It has readings in hidden cells, such as {self._page.address(min(hidden))}.",
                Remedy.of("To fit only what is shown", Setting("hidden", "skip")),
                Remedy.of("To fit them too", Setting("hidden", "fit")),
            )
        return [cell._replace(text="hidden") if cell in hidden else cell for cell in own]

    def _parsed(self, own: Sequence[Cell], what: str) -> cells.Parsed:
        return cells.parse(self._column(own, what), self._mark, thousands="decimal" in self._page.settings)

    def _column(self, own: Sequence[Cell], what: str) -> cells.Column:
        texts = [self._tidied(cell.text) for cell in own]
        return cells.Column(what, [cell.line for cell in own], texts)

    def _tidied(self, text: str) -> str:
        if isinstance(text, Flattened):  # no instrument adds a footnote
            text = str(text)
        if self._stray_commas and "," in text and _DECIMAL_COMMA.fullmatch(text):
            return text.replace(",", ".")
        return text


def recorded_celsius(text: str) -> float:
    """A temperature that was only noted beside the readings. NaN if there is none, as 0 also means."""
    try:
        return float(_without_degrees(text).replace(",", ".")) or np.nan
    except ValueError:
        return np.nan


def _without_degrees(text: str) -> str:
    return text if isinstance(text, Stored) else _DEGREES.sub("", text)


def _no_number(cell: Cell, what: str) -> InputError:
    has = f"has {cell.text[:40]!r}" if cell.text else "has no value"
    return InputError(f"Line {cell.line} {has} for {what}, where a number is due. Correct it.")


def _duration(cell: Cell, heading: str) -> float:
    spelt = _SPELT.fullmatch(cell.text)
    if spelt:
        parts = [float((each or "0").replace(",", ".")) for each in spelt.groups()]
        return float(np.dot(parts, _SECONDS_IN))
    seconds = clocks.seconds(cell.text, heading)
    if seconds is None:
        raise InputError(
            f"The time {cell.text} on line {cell.line} could be hours and minutes, or minutes and seconds. "
            "Head the times Time (hh:mm) or Time (mm:ss)."
        )
    return seconds


def _time_unit(heading: str) -> str:
    bracketed = _IN_BRACKETS.search(heading)
    unit = bracketed[1] if bracketed else re.sub(r"(?i).*(time|zeit)( in\b)?", "", heading)
    return units.plain(unit).strip(" _/,.:").lower()


def _seconds_in(unit: str, heading: str) -> float:
    unit = {"secs": "s", "mins": "min", "hrs": "h"}.get(unit, unit)
    if not unit or not units.convertible(unit, "s"):
        raise InputError(f"The times under {heading!r} have no unit. Head them like Time (s) or Time (min).")
    return float(units.convert(1.0, unit, "s"))
