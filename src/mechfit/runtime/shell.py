"""What POSIX shells and terminals do for a program, and those of Windows do not."""

import codecs
import glob
import io
import os
import re
import shlex
import subprocess
import sys
import unicodedata
from collections.abc import Iterable

from mechfit.errors import InputError, listed

WINDOWS = os.name == "nt"
_SPELLED = dict(zip("−–—×·µμΔ′‘’“”", "---x*uud'''\"\"", strict=True))
_SPELLED |= {"±": "+/-", "°": "deg", "≤": "<=", "≥": ">=", "≈": "~", "√": "sqrt", "∞": "inf", "→": "->"}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺"


def joined(words: Iterable[str]) -> str:
    """A command as it is typed on this system."""
    return " ".join(map(_for_windows, words)) if WINDOWS else shlex.join(words)


def _for_windows(word: str) -> str:
    """cmd knows only double quotes. PowerShell expands $ and ` inside those, so there it is served alone."""
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    if re.search(r"`|\$[\w{($?^:]", word):
        return "'" + word.replace("'", "''") + "'"
    return '"' + subprocess.list2cmdline([" " + word])[2:]  # the space has it quoted


def by_number(name: str) -> str:
    """A key that sorts run9 before run10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def matches(pattern: str) -> list[str]:
    """The paths that a pattern stands for, run9 before run10. What is no pattern stands for itself."""
    if os.path.lexists(pattern):
        return [pattern]
    path = os.path.expanduser(pattern)  # noqa: PTH111
    if os.path.lexists(path) or not re.search(r"[*?]|\[.+\]", path):
        return [path]
    for reading in (path.replace("[", "[[]"), path):  # brackets are first taken as part of a name
        found = glob.glob(reading, recursive=True)  # noqa: PTH207
        # Excel keeps a ~$ file beside each workbook that is open.
        found = [each for each in found if not re.search(r"(^|[/\\])~\$", each)]
        if found:
            return sorted(found, key=lambda each: (by_number(each), each))
    raise InputError(f"No file matches {pattern}. Check the path, and the folder that you are in.")


def match(pattern: str) -> str:
    """The one path that a pattern stands for."""
    first, *others = matches(pattern)
    if others:
        raise InputError(
            f"{pattern} matches {listed([first, *others], 4)}, where one is needed. Name that one."
        )
    return first


def spell_out_symbols() -> None:
    """Redirected output may have an encoding without µ or Δ, or even the minus sign."""
    codecs.register_error("mechfit", _spelled)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="mechfit")


def _spelled(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    rest = error.object[error.start :]
    raised = re.match(f"[{_RAISED}]+", rest)
    if raised:
        digits = unicodedata.normalize("NFKC", raised[0]).replace("−", "-")
        return f"^{digits}", error.start + raised.end()
    greek = re.fullmatch(r"GREEK (\w+) LETTER (\w+)", unicodedata.name(rest[0], ""))
    if greek:
        other = greek[2].lower() if greek[1] == "SMALL" else greek[2].capitalize()
    else:
        other = rest[0].encode("ascii", "backslashreplace").decode()
    return _SPELLED.get(rest[0], other), error.start + 1


def print_table(table: str) -> None:
    """A table is a data file, so it is UTF-8 whatever the encoding of messages is."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    print(table, end="")
