"""The names of a plate's wells, up to the 32 rows and 48 columns of a plate of 1,536."""

import re
import string

ROWS = (*string.ascii_uppercase, "AA", "AB", "AC", "AD", "AE", "AF")
MOST_COLUMNS = 48

_WELL = re.compile(r"([A-Z]|A[A-F]) ?0{0,2}([1-9]\d?)", re.IGNORECASE | re.ASCII)


def name(row: int, column: int) -> str:
    """Both are counted from zero."""
    return f"{ROWS[row]}{column + 1}"


def place(text: str) -> tuple[int, int] | None:
    """A well's row and column, counted from zero. None if the text names no well."""
    match = _WELL.fullmatch(text.strip())
    if not match or int(match[2]) > MOST_COLUMNS:
        return None
    return ROWS.index(match[1].upper()), int(match[2]) - 1


def named(text: str) -> str:
    """A well's name as it is usually written, so that a01 is A1. Empty if the text names no well."""
    found = place(text)
    return name(*found) if found else ""
