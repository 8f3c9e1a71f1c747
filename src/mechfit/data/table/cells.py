"""What one cell says: a number, a limit, or that nothing was measured."""

import enum
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mechfit.data import units
from mechfit.data.table import clocks
from mechfit.data.table.sheets import Flattened, Stored
from mechfit.errors import InputError, unknown
from mechfit.remedies import Remedy, Setting


class Kind(enum.IntEnum):
    """Those from MISSING on are left out."""

    NUMBER = 0
    BELOW = enum.auto()
    ABOVE = enum.auto()
    MISSING = enum.auto()
    EXCLUDED = enum.auto()
    CODE = enum.auto()  # a number that stands for a missing value
    MARKED = enum.auto()  # an instrument's mark stands in place of the number
    UNREADABLE = enum.auto()  # only in a batch, where that refuses one sample


STRUCK = "(excluded)"  # stands for a cell that a setting has left out
_MISSING = re.compile(
    r"(?i)|\(excluded\)|n/?a|n\.a\.?|nan|<na>|null|none|missing|[-–—.?*]|-{2,4}|#(n/[ad]|nv|div/0!|¡?[^\W\d]+[!?])"
)
_MARK = re.compile(r"(?i)#low|(path|range|limits?)\?|masked|invalid|#err(or)?|no ?data|[?*#]{3,}")
_OVER = re.compile(r"(?i)#?(ovrflw|over(flow|range)?|ovf|sat(urated)?)|> ?(max|uloq)")
_UNDER = re.compile(r"(?i)< ?(min|l?lo[dq]|dl)|b[dq]l|blo?[dq]")
_DIGITS = r"[-+]?(?:\d{1,3}(?:[ '’]\d{3})+|\d)[\d.,]*(?<![.,]{2})|[-+]?[.,]\d+"
_CELL = re.compile(
    rf"(?P<star>\* ?)?(?P<limit>[<>≤≥]=? ?)?(?P<digits>{_DIGITS})"
    r"(?:[eE](?P<exponent>[-+]?\d+)| ?[x×*·] ?10\^(?P<power>[-+]?\d+)|\^(?P<raised>[-+]?\d+))?"
    r"(?P<error> ?(?:±|\+/?-) ?[\d.,]+)?(?P<mark> ?[†‡§])?"
    r"(?: ?(?P<unit>[^\d\W_][\w/^.-]{0,15}|%|°C))?(?P<starred> ?\*)?",
    re.ASCII,
)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_BOTH_MARKS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+\.\d+", re.ASCII)  # as a qPCR machine writes its readings
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,.]\d{3})+")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_LONGEST_NUMBER = 60  # characters
_HOUR = 3600


@dataclass
class Column:
    """Cells as they are written, each with its line."""

    title: str
    lines: Sequence[int]
    cells: Sequence[str]

    def place(self, row: int) -> str:
        """Where that cell is, as the subject of a sentence."""
        return f"Line {self.lines[row]}"

    def remedies(self, row: int) -> list[Remedy]:
        """For a cell that cannot be read."""
        return []


@dataclass
class Parsed:
    values: np.ndarray  # NaN where there is no number, or a limit that the cell does not state
    kinds: np.ndarray
    units: dict[int, str] = field(default_factory=dict)  # by row, for cells that have their own
    remarks: list[str] = field(default_factory=list)
    faults: dict[int, InputError] = field(default_factory=dict)  # by row, for those that are UNREADABLE

    def refuse(self, row: int, error: InputError, *, spare: bool) -> None:
        """Raise the error or, to `spare` the other cells, keep it in this one's place."""
        if not spare:
            raise error from None
        self.values[row] = np.nan
        self.kinds[row] = Kind.UNREADABLE
        self.units.pop(row, None)
        self.faults[row] = error


class _UnreadableError(Exception):
    """Its text ends a sentence that names the cell."""


def is_number(text: str) -> bool:
    """A measurement of any kind, in any spelling."""
    if _PLAIN.fullmatch(text.replace(",", ".")) or _OVER.fullmatch(text) or _UNDER.fullmatch(text):
        return True
    if _BOTH_MARKS.fullmatch(text) or clocks.is_clock(text.removesuffix("*")):
        return True
    match = _matched(text)
    return bool(match and (not match["unit"] or units.exists(match["unit"])))


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text) or _MARK.fullmatch(text))


def _matched(text: str) -> re.Match[str] | None:
    if len(text) >= _LONGEST_NUMBER:
        return None
    # Raised letters and circled or lowered digits are footnote marks, which normalising would disguise.
    marked = "".join("†" if _is_footnote_mark(each) else each for each in text)
    return _CELL.fullmatch(re.sub("†+", "†", units.plain(marked)).replace("–", "-"))


def _is_footnote_mark(character: str) -> bool:
    return unicodedata.category(character) in ("Lm", "No", "Lo") and character not in units.RAISED


def decimal_mark(columns: Sequence[Column], delimiter: str, settings: Mapping[str, str]) -> str:
    """ "point" or "comma". A table has one, and it is asked for where thousands could be meant."""
    if "decimal" in settings:
        if settings["decimal"] not in ("point", "comma"):
            raise unknown("decimal mark", settings["decimal"], ("point", "comma"))
        return settings["decimal"]
    doubtful: dict[str, tuple[Column, int]] = {}
    certain: set[str] = set()
    has_commas = any("," in "".join(column.cells) for column in columns)
    has_points = any("." in "".join(column.cells) for column in columns)
    for column in columns:
        # Where the point is usual, only 500 beside 1.000 is suspect: no program writes decimals like that.
        lengths = {len(text) for text in column.cells if text.isdigit()} if delimiter != "," else set()
        suspect = delimiter == ";" or any(length < 4 for length in lengths)
        for row, text in enumerate(column.cells):
            if isinstance(text, Stored) or not ("." in text or "," in text):
                continue
            if _BOTH_MARKS.fullmatch(text) or ("." in certain and "," not in text):
                certain.add(".")
                continue
            match = _matched(text)
            marks = re.findall("[.,]", match["digits"]) if match else []
            if not match or not marks:
                continue
            last = marks[-1]
            if not _THOUSANDS.fullmatch(match["digits"]) or match["exponent"]:
                certain.add(last)
            elif last == "," or delimiter == ";" or 3 in lengths or (suspect and match["digits"][-1] == "0"):
                doubtful.setdefault(last, (column, row))
            if "." in certain and not has_commas:
                return "point"
            if "," in certain and not has_points:
                return "comma"
    for mark, (column, row) in doubtful.items():
        if mark not in certain:
            raise _decimals_or_thousands(mark, column, row)
    return "comma" if "," in certain else "point"


def _decimals_or_thousands(mark: str, column: Column, row: int) -> InputError:
    name = "comma" if mark == "," else "point"
    other = "point" if mark == "," else "comma"
    return InputError(
        f"{column.place(row)} has {column.cells[row]}, in which the {name} could mark decimals or thousands.",
        Remedy.of("If it marks decimals", Setting("decimal", name)),
        Remedy.of("If it marks thousands", Setting("decimal", other)),
    )


def parse(column: Column, mark: str, *, thousands: bool, spare: bool = False) -> Parsed:
    """With `thousands`, the other mark may group digits even in a number that has no decimals."""
    texts = column.cells
    found = Parsed(_plain_values(texts, mark), np.zeros(len(texts), np.int8))
    for row in np.flatnonzero(~np.isfinite(found.values)).tolist():
        text = texts[row]
        try:
            if isinstance(text, Flattened) and _PLAIN.fullmatch(text) and Stored in map(type, texts):
                raise _UnreadableError("is text among numbers, and may end in a footnote mark. Type it again")
            if np.isnan(found.values[row]):
                _unusual(found, row, column, mark == "point" or isinstance(text, Stored), thousands)
            if np.isinf(found.values[row]):
                raise _UnreadableError("is not a finite number. Correct it")
        except _UnreadableError as error:
            message = f"{column.place(row)} has {text[:40]!r} for {column.title}, which {error}."
            found.refuse(row, InputError(message, *column.remedies(row)), spare=spare)
    _refuse_doubtful_clocks(column, found)
    return found


def _plain_values(texts: Sequence[str], mark: str) -> np.ndarray:
    """Most cells are plain numbers, and are read at speed. NaN stands for the others."""
    if Stored in map(type, texts):
        texts = [text if isinstance(text, Stored) else "" for text in texts]
    elif mark == "comma":
        texts = ["" if "." in text else text.replace(",", ".") for text in texts]
    elif "," in "".join(texts):
        texts = [text.replace(",", "") if _BOTH_MARKS.fullmatch(text) else text for text in texts]
    return np.array([float(text) if _PLAIN.fullmatch(text) else np.nan for text in texts])


def _refuse_doubtful_clocks(column: Column, parsed: Parsed) -> None:
    rows = [row for row in parsed.units if ":" in column.cells[row]]
    if not rows:
        return
    times = parsed.values[rows]
    # A stopwatch starts near zero. A clock on the wall does not, and says nothing of when the run began.
    if times[0] > max(_HOUR, times[-1] / 2):
        raise InputError(
            f"{column.place(rows[0])} has {column.cells[rows[0]]!r} for {column.title}, which could be the "
            "time of day. Give the time since the start, as a plain number with its unit."
        )
    has_hours = column.cells[rows[-1]].count(":") > 1 and times.max() >= _HOUR
    if clocks.form(column.title) == "ms" and has_hours and not np.any(times % 60):
        raise InputError(
            f"The cells under {column.title} hold hours and whole minutes, as they do when a spreadsheet "
            "mistakes a typed 1:30. Give the times as plain numbers with their unit."
        )


def is_overflow(text: str) -> bool:
    """Whether it is a reader's mark for a signal that was too large to measure."""
    return bool(_OVER.fullmatch(text))


def _unusual(found: Parsed, row: int, column: Column, point: bool, thousands: bool) -> None:
    """Enter in `found` what a cell says that is no plain number."""
    text = column.cells[row]
    words = {_MISSING: Kind.MISSING, _MARK: Kind.MARKED, _OVER: Kind.ABOVE, _UNDER: Kind.BELOW}
    for pattern, kind in words.items():
        if pattern.fullmatch(text):
            found.kinds[row] = Kind.EXCLUDED if text == STRUCK else kind
            return
    if text.startswith("="):
        raise _UnreadableError("is a formula without a stored value. Open it in a spreadsheet and save it")
    if re.fullmatch(r"(?i)n\.? ?d\.?", text):
        raise _UnreadableError("could mean not determined or not detected. Write NA, or a limit such as <20")
    if clocks.is_clock(text.removesuffix("*")):
        _clock(found, row, column)
        return
    match = _matched(text)
    if not match or not is_number(text):
        raise _UnreadableError("is not a number. Correct it")
    found.values[row], has_footnote = _value(match, column, text, point, thousands)
    if match["unit"]:
        found.units[row] = match["unit"]
    if match["star"] or match["starred"]:
        found.kinds[row] = Kind.EXCLUDED
    elif match["limit"]:
        found.kinds[row] = Kind.BELOW if match["limit"][0] in "<≤" else Kind.ABOVE
    if has_footnote:
        found.remarks.append(f"{column.place(row)} has {text}, whose footnote mark is no part of the number.")
    if match["error"]:
        found.remarks.append(f"The errors after ± in {column.title} were not used: the noise is fitted.")


def _clock(found: Parsed, row: int, column: Column) -> None:
    text = column.cells[row]
    seconds = clocks.seconds(text.removesuffix("*"), column.title)
    if seconds is None:
        raise _UnreadableError(
            "could be hours and minutes, or minutes and seconds. Put (hh:mm) or (mm:ss) in the heading"
        )
    found.values[row] = seconds
    found.units[row] = "s"
    if text.endswith("*"):
        found.kinds[row] = Kind.EXCLUDED


def _value(
    match: re.Match[str], column: Column, text: str, point: bool, thousands: bool
) -> tuple[float, bool]:
    """The number, and whether it has a footnote mark."""
    digits = re.sub("[ '’]", "", match["digits"])
    if not point:
        digits = digits.translate(str.maketrans(",.", ".,"))
    if _GROUPED.fullmatch(digits) and (thousands or "." in digits):
        digits = digits.replace(",", "")
    if not _PLAIN.fullmatch(digits):
        raise _UnreadableError(
            "is not a number. Use one decimal mark throughout, and no thousands separators"
        )
    value = float(f"{digits}e{match['exponent'] or match['power'] or 0}")
    raised = match["raised"]
    if not raised:
        return value, bool(match["mark"])
    if value == 10 and _are_powers(column, raised):
        return float(f"1e{raised}"), bool(match["mark"])
    if value == 10 or "^" in text or raised[0] in "-+":
        raise _UnreadableError("could be a power or have a footnote mark. Write the number out")
    return value, True


def _are_powers(column: Column, raised: str) -> bool:
    """A footnote has no sign, and a column of powers has several."""
    powers = {units.plain(each) for each in column.cells if re.search(f"10[{units.RAISED}^]", each)}
    return raised[0] in "-+" or len(powers) > 2 or any("^" in each for each in column.cells)


def numbers(
    columns: Mapping[str, Column], delimiter: str, settings: Mapping[str, str]
) -> dict[str, np.ndarray]:
    """For a format in which every cell must be a plain number."""
    mark = decimal_mark(list(columns.values()), delimiter, settings)
    found = {}
    for name, column in columns.items():
        parsed = parse(column, mark, thousands="decimal" in settings)
        unusual = [*np.flatnonzero(parsed.kinds).tolist(), *parsed.units]
        if unusual:
            text = column.cells[unusual[0]]
            has = f"has {text!r}" if text else "has no value"
            raise InputError(
                f"{column.place(unusual[0])} {has} for {name}, where a number is due. Correct it."
            )
        found[name] = parsed.values
    return found
