"""What one cell says: a number, a limit, or that nothing was measured."""

import enum
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mechfit.data import units
from mechfit.data.table.sheets import Flattened, Stored
from mechfit.errors import InputError, unknown


class Kind(enum.IntEnum):
    NUMBER = 0
    BELOW = enum.auto()
    ABOVE = enum.auto()
    MISSING = enum.auto()
    EXCLUDED = enum.auto()
    CODE = enum.auto()  # a number that stands for a missing value


STRUCK = "(excluded)"  # stands for a cell that a setting has left out
_MISSING = re.compile(
    r"(?i)|\(excluded\)|n/?a|n\.a\.?|nan|<na>|null|none|missing|[-–—.?*]|-{2,4}|#(n/[ad]|nv|div/0!|¡?[^\W\d]+[!?])"
)
_OVER = re.compile(r"(?i)#?(ovrflw|over(flow|range)?|ovf|sat(urated)?)|> ?(max|uloq)")
_UNDER = re.compile(r"(?i)< ?(min|l?lo[dq]|dl)|b[dq]l|blo?[dq]")
_DIGITS = r"[-+]?(?:\d{1,3}(?:[ '’]\d{3})+|\d)[\d.,]*(?<![.,]{2})|[-+]?[.,]\d+"
_CELL = re.compile(
    rf"(?P<star>\* ?)?(?P<limit>[<>≤≥]=? ?)?(?P<digits>{_DIGITS})"
    r"(?:[eE](?P<exponent>[-+]?\d+)| ?[x×*·] ?10\^(?P<power>[-+]?\d+)|\^(?P<raised>[-+]?\d+)"
    r"|:(?P<clock>[0-5]\d:\d\d+(?:[.,]\d+)?))?"
    r"(?P<error> ?(?:±|\+/?-) ?[\d.,]+)?(?P<mark> ?[†‡§])?"
    r"(?: ?(?P<unit>[^\d\W_][\w/^.-]{0,15}|%|°C))?(?P<starred> ?\*)?",
    re.ASCII,
)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([,.]\d{3})+")
_HOUR = 3600
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


@dataclass
class Column:
    """Cells as they are written, each with its line."""

    title: str
    lines: Sequence[int]
    cells: Sequence[str]


@dataclass
class Parsed:
    values: np.ndarray  # NaN where there is no number, or a limit that the cell does not state
    kinds: np.ndarray
    units: dict[int, str] = field(default_factory=dict)  # by row, for cells that have their own
    remarks: list[str] = field(default_factory=list)


def _matched(text: str) -> re.Match | None:
    # Raised letters and circled or lowered digits are footnote marks, which normalising would disguise.
    marked = (
        "†" if unicodedata.category(each) in ("Lm", "No", "Lo") and each not in units.RAISED else each
        for each in text
    )
    return (
        _CELL.fullmatch(re.sub("†+", "†", units.plain("".join(marked))).replace("–", "-"))
        if len(text) < 60
        else None
    )


def is_number(text: str) -> bool:
    """A measurement of any kind, in any spelling."""
    if _PLAIN.fullmatch(text.replace(",", ".")) or _OVER.fullmatch(text) or _UNDER.fullmatch(text):
        return True
    match = _matched(text)
    return bool(match and (not match["unit"] or units.exists(match["unit"])))


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text))


def decimal_mark(columns: Sequence[Column], delimiter: str, settings: Mapping[str, str]) -> str:
    """ "point" or "comma". A table has one, and it is asked for where thousands could be meant."""
    if "decimal" in settings:
        if settings["decimal"] not in ("point", "comma"):
            raise unknown("decimal mark", settings["decimal"], ("point", "comma"))
        return settings["decimal"]
    doubtful: dict[str, tuple[int, str]] = {}
    certain = set[str]()
    commas, points = (any(mark in "".join(column.cells) for column in columns) for mark in ",.")
    for column in columns:
        # Where the point is usual, only 500 beside 1.000 is suspect: no program writes decimals like that.
        suspect = delimiter == ";" or (
            delimiter != "," and any(each.isdigit() and len(each) < 4 for each in column.cells)
        )
        hundreds = suspect and any(each.isdigit() and len(each) == 3 for each in column.cells)
        for line, text in zip(column.lines, column.cells, strict=True):
            match = None if isinstance(text, Stored) or not ("." in text or "," in text) else _matched(text)
            if not match or not (marks := re.findall("[.,]", match["digits"])):
                continue
            if not _THOUSANDS.fullmatch(match["digits"]) or match["exponent"]:
                certain.add(marks[-1])
            elif marks[-1] == "," or delimiter == ";" or hundreds or (suspect and match["digits"][-1] == "0"):
                doubtful.setdefault(marks[-1], (line, text))
            if "." in certain and not commas:
                return "point"
            if "," in certain and not points:
                return "comma"
    for mark, (line, text) in doubtful.items():
        if mark not in certain:
            name, other = ("comma", "point")[:: 1 if mark == "," else -1]
            raise InputError(
                f"On line {line}, the {name} in {text} could mark decimals or thousands. Add --set "
                f"decimal={name} if it marks decimals, and --set decimal={other} if it marks thousands."
            )
    return "comma" if "," in certain else "point"


def parse(column: Column, mark: str, *, thousands: bool) -> Parsed:
    """With `thousands`, the other mark may group digits even in a number that has no decimals."""
    texts = column.cells
    found = Parsed(_plain_values(texts, mark), np.zeros(len(texts), np.int8))
    for at in np.flatnonzero(~np.isfinite(found.values)).tolist():
        text = texts[at]
        try:
            if isinstance(text, Flattened) and _PLAIN.fullmatch(text) and Stored in map(type, texts):
                raise ValueError("is text among numbers, and may end in a footnote mark. Type it again")
            if np.isnan(found.values[at]):
                _unusual(found, at, column, mark == "point" or isinstance(text, Stored), thousands)
            if np.isinf(found.values[at]):
                raise ValueError("is not a finite number. Correct it")
        except ValueError as error:
            raise InputError(
                f"Line {column.lines[at]} has {text[:40]!r} for {column.title}, which {error}."
            ) from None
    _refuse_times_of_day(column, found)
    return found


def _plain_values(texts: Sequence[str], mark: str) -> np.ndarray:
    """Most cells are plain numbers, and are read at speed. NaN stands for the others."""
    if Stored in map(type, texts):
        texts = [text if isinstance(text, Stored) else "" for text in texts]
    elif mark == "comma":
        texts = ["" if "." in text else text.replace(",", ".") for text in texts]
    return np.array([float(text) if _PLAIN.fullmatch(text) else np.nan for text in texts])


def _refuse_times_of_day(column: Column, parsed: Parsed) -> None:
    """A stopwatch starts near zero. A clock on the wall does not, and says nothing of when the run began."""
    clocked = [at for at in parsed.units if ":" in column.cells[at]]
    if clocked and parsed.values[clocked[0]] > max(_HOUR, parsed.values[clocked[-1]] / 2):
        raise InputError(
            f"Line {column.lines[clocked[0]]} has {column.cells[clocked[0]]!r} for {column.title}, which "
            "could be the time of day. Give the time since the start, as a plain number with its unit."
        )


def _unusual(found: Parsed, at: int, column: Column, point: bool, thousands: bool) -> None:
    text = column.cells[at]
    for pattern, kind in [(_MISSING, Kind.MISSING), (_OVER, Kind.ABOVE), (_UNDER, Kind.BELOW)]:
        if pattern.fullmatch(text):
            found.kinds[at] = Kind.EXCLUDED if text == STRUCK else kind
            return
    if text.startswith("="):
        raise ValueError("is a formula without a stored value. Open the file in a spreadsheet and save it")
    if re.fullmatch(r"(?i)n\.? ?d\.?", text):
        raise ValueError("could mean not determined or not detected. Write NA, or a limit such as <20")
    if re.fullmatch(r"\d+:[0-5]\d([.,]\d+)?", text):
        raise ValueError("could be hours and minutes, or minutes and seconds. Write all three, as in 0:01:30")
    if not is_number(text) or not (match := _matched(text)):
        raise ValueError("is not a number. Correct it")
    digits = re.sub("[ '’]", "", match["digits"])
    digits = digits if point else digits.translate(str.maketrans(",.", ".,"))
    if _GROUPED.fullmatch(digits) and (thousands or "." in digits):
        digits = digits.replace(",", "")
    if not _PLAIN.fullmatch(digits):
        raise ValueError("is not a number. Use one decimal mark throughout, and no thousands separators")
    value, footnote = float(f"{digits}e{match['exponent'] or match['power'] or 0}"), match["mark"]
    if match["raised"] and (value != 10 or not _are_powers(column, match["raised"])):
        if value == 10 or "^" in text or match["raised"][0] in "-+":
            raise ValueError("could be a power or have a footnote mark. Write the number out")
        footnote = match["raised"]
    elif match["raised"]:
        value = float(f"1e{match['raised']}")
    if match["clock"]:
        minutes, seconds = match["clock"].replace(",", ".").split(":")
        value = np.copysign(_HOUR * abs(value) + 60 * int(minutes) + float(seconds), value)
    if unit := "s" if match["clock"] else match["unit"]:
        found.units[at] = unit
    found.values[at] = value
    if match["star"] or match["starred"]:
        found.kinds[at] = Kind.EXCLUDED
    elif match["limit"]:
        found.kinds[at] = Kind.BELOW if match["limit"][0] in "<≤" else Kind.ABOVE
    if footnote:
        found.remarks.append(
            f"The footnote mark in {text} on line {column.lines[at]} is not part of the number."
        )
    if match["error"]:
        found.remarks.append(f"The errors after ± in {column.title} were not used: the noise is fitted.")


def _are_powers(column: Column, raised: str) -> bool:
    """A footnote has no sign, and a column of powers has several."""
    powers = {units.plain(each) for each in column.cells if re.search(f"10[{units.RAISED}^]", each)}
    return raised[0] in "-+" or len(powers) > 2 or any("^" in each for each in column.cells)


def numbers(
    columns: Mapping[str, Column], delimiter: str, settings: Mapping[str, str]
) -> dict[str, np.ndarray]:
    """For a format in which every cell must be a plain number."""
    mark, found = decimal_mark(list(columns.values()), delimiter, settings), {}
    for name, column in columns.items():
        parsed = parse(column, mark, thousands="decimal" in settings)
        for at in [*np.flatnonzero(parsed.kinds), *parsed.units][:1]:
            has = f"has {column.cells[at]!r}" if column.cells[at] else "has no value"
            raise InputError(f"Line {column.lines[at]} {has} for {name}, where a number is due. Correct it.")
        found[name] = parsed.values
    return found
