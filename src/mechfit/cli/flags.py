"""Remedies as they are typed on the command line."""

from collections.abc import Sequence

from mechfit.keys import Key
from mechfit.remedies import (
    Argument,
    CompareEach,
    Drop,
    DropArgument,
    InBatch,
    Prior,
    Question,
    Setting,
    Step,
)
from mechfit.runtime import shell

_RENAMED = {"protocols": "try", "targets": "target"}
# What stands after a flag whose value the user must choose.
_PLACEHOLDERS = {
    "after": "RESULT",
    "backend": "NAME",
    "budget": "N",
    "by": "KEY",
    "chains": "N",
    "confirm": "N",
    "ess": "N",
    "out": "DIR",
    "pool": "NAME",
    "protocols": "SETTINGS",
    "reference": "GROUP",
    "shared": "NAME",
    "sweep": "NAME=SPEC",
    "targets": "NAME",
}


def as_flags(steps: Sequence[Step]) -> str:
    actions: list[str] = []
    added: list[str] = []
    hints: list[str] = []
    for step in steps:
        match step:
            case Setting(name, value, target):
                added.append(_set(name, value, target))
            case Question(name, example, choices, target):
                if choices:
                    added.append(" or ".join(_set(name, choice, target) for choice in choices))
                elif example:
                    added.append(_set(name, example, target))
                    hints.append(name)
                else:
                    added.append(_set(name, "VALUE", target))
            case Prior(name, value):
                added.append(shell.joined(["--prior", f"{name}={value or 'SPEC'}"]))
            case Argument(name, value):
                words = [_flag(name), value or _PLACEHOLDERS.get(name, "")]
                added.append(shell.joined(filter(None, words)))
            case Drop(name, target):
                actions.append(f"leave out {shell.joined(['--set', Key.of(name, target)])}")
            case DropArgument(name):
                actions.append(f"leave out {_flag(name)}")
            case CompareEach(option):
                actions.append(f"use mechfit compare with --each {option}")
            case InBatch(by):
                actions.append("use mechfit batch in place of mechfit fit")
                if by:
                    added.append(shell.joined(["--by", by]))
    if added:
        actions.append(f"add {' '.join(added)}")
    said = " and ".join(actions)
    if hints:
        said += " (with your own value)" if len(hints) == 1 else " (with your own values)"
    return said


def _set(name: str, value: str, target: str) -> str:
    return shell.joined(["--set", f"{Key.of(name, target)}={value}"])


def _flag(argument: str) -> str:
    return f"--{_RENAMED.get(argument, argument)}"
