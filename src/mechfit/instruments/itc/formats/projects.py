"""What the projects of several programs have in common: a choice among their runs, and XML."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from defusedxml import DefusedXmlException, ElementTree

from mechfit.data.reading import Reading, Several
from mechfit.errors import Ambiguous, InputError, unknown

# NanoAnalyze stores binary settings as references to control characters, which XML forbids.
_CONTROL_CHARACTER = re.compile(r"(?i)&#x0*1?[0-9a-f];")


def chosen(runs: Sequence[tuple[str, Callable[[], Reading]]], wanted: str | None) -> Reading:
    """`runs` are names, each with a function that reads that run. `wanted` is the setting `run`."""
    given = [name.strip() for name, _ in runs]
    names = [n if n and given.count(n) == 1 else f"{n} ({at})".strip() for at, n in enumerate(given, start=1)]
    numbers = [str(at + 1) for at in range(len(runs))]
    if not runs:
        raise InputError("The project holds no titration. Give the instrument's own file.")
    if wanted is None and len(runs) > 1:
        shown = "; ".join(f"{number}: {name}" for number, name in zip(numbers[:20], names, strict=False))
        raise Ambiguous(
            f"The project has several runs ({shown}). Choose one with --set run=NAME, or by its number. To "
            "fit several together, write run=1,2 or run=all.",
            "run",
            [*names, "all"],
        )
    if wanted in names:
        places = [names.index(wanted)]
    elif wanted in (None, "all"):
        places = list(range(len(runs)))
    elif set(asked := re.findall(r"[^\s,[\]()]+", wanted or "")) <= set(numbers) and asked:
        places = [int(each) - 1 for each in dict.fromkeys(asked)]
    else:
        raise unknown("run", str(wanted), names)
    readings = [replace(runs[at][1](), name=names[at]) for at in places]
    if len(readings) > 1:
        raise Several(readings, "Choose one with --set run=NAME.")
    return readings[0]


def xml(lines: list[str]) -> Any:
    """The root, or None if this is not XML."""
    text = "\n".join(lines).lstrip()
    if not text.startswith(("<?xml", "<!DOCTYPE", "<Analysis", "<NanoAnalyze")):
        return None
    try:
        return ElementTree.fromstring(_CONTROL_CHARACTER.sub("", text), forbid_dtd=True)
    except DefusedXmlException:
        raise InputError("This XML declares a DTD or entities, which is refused. Save it again.") from None
    except ElementTree.ParseError as error:
        raise InputError(f"This XML is cut short or damaged ({error}). Copy the file again.") from None


def number(text: object, what: str) -> float:
    try:
        return float(str(text))
    except ValueError:
        raise InputError(
            f"Its {what} is {text or 'missing'}, not a number. Save the project again."
        ) from None


def left_out(fitted: Iterable[object]) -> dict[str, tuple[int, ...]]:
    """The field for the shots that the analyst did not fit."""
    dropped = tuple(shot for shot, own in enumerate(fitted, start=1) if not own)
    return {"leave_out": dropped} if dropped else {}
