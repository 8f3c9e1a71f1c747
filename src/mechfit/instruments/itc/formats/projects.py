"""What the projects of several programs have in common: a choice among their runs, and XML."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from mechfit.data.reading import Reading
from mechfit.errors import InputError, unknown
from mechfit.findings import Finding
from mechfit.remedies import Question, Remedy, Setting

# NanoAnalyze stores binary settings as references to control characters, which XML forbids.
_CONTROL_CHARACTER = re.compile(r"(?i)&#x0*1?[0-9a-f];")


def chosen(runs: Sequence[tuple[str, Callable[[], Reading]]], wanted: str | None) -> list[Reading]:
    """`runs` are names, each with a function that reads that run. `wanted` is the setting `run`."""
    if not runs:
        raise InputError("The project holds no titration. Give the instrument's own file.")
    given = [name.strip() for name, _ in runs]
    names = [n if n and given.count(n) == 1 else f"{n} ({at})".strip() for at, n in enumerate(given, start=1)]
    if wanted is None and len(runs) > 1:
        shown = "; ".join(f"{number}: {name}" for number, name in enumerate(names[:20], start=1))
        raise InputError(
            f"The project has several runs ({shown}). They can also be named by number, as in run=1,2.",
            Remedy.of("To choose one", Question("run", choices=tuple(names))),
            Remedy.of("To fit them together", Setting("run", "all")),
        )
    return [replace(runs[at][1](), name=names[at]) for at in _places(names, wanted or "all")]


def _places(names: list[str], wanted: str) -> list[int]:
    if wanted in names:
        return [names.index(wanted)]
    if wanted == "all":
        return list(range(len(names)))
    asked = re.findall(r"[^\s,[\]()]+", wanted)
    if not asked or not set(asked) <= {str(at + 1) for at in range(len(names))}:
        raise unknown("run", wanted, names)
    return [int(each) - 1 for each in dict.fromkeys(asked)]


def xml(lines: list[str]) -> Element | None:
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


def uncorrected(what_was_done: str) -> Finding:
    remedy = Remedy.of("To use a blank", Question("blank", "FILE"))
    return Finding("info", "input", f"These are the heats before {what_was_done}.", remedies=(remedy,))
