"""The exception for bad input, and help with its wording."""

import difflib
import importlib.util
from collections.abc import Iterable

from mechfit.remedies import Remedy, spelled_out

_MOST_CHOICES = 60  # that a message lists; a batch has thousands of samples


class InputError(ValueError):
    """Something the user gave cannot be used.

    `message` names the cause. `remedies` are the changes to settings or arguments that would mend it.
    """

    def __init__(self, message: str = "", *remedies: Remedy) -> None:
        super().__init__(message, *remedies)
        self.message = message
        self.remedies = remedies

    def __str__(self) -> str:
        return spelled_out(str(self.message), self.remedies)

    def within(self, place: object) -> "InputError":
        """The same error, with the file or other place where it arose put first."""
        return InputError(f"{place}: {self.message}", *self.remedies)


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest match suggested."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    names = list(by_lower_case.values())
    if len(names) > _MOST_CHOICES:
        names[_MOST_CHOICES:] = [f"and {len(names) - _MOST_CHOICES:,} more"]
    choices = f"Choose from: {', '.join(names)}." if names else "There are none."
    return InputError(f"Unknown {kind} {name!r}.{hint} {choices}")


def require_extra(extra: str, needed_by: str, module: str = "") -> None:
    if importlib.util.find_spec(module or extra) is None:
        raise InputError(
            f"{needed_by} needs a package that is not installed by default. Run `pip install '.[{extra}]'` "
            f"in mechfit's folder, or `make setup EXTRAS={extra}`."
        )


def within(name: str, value: float, least: int, most: int) -> None:
    if not least <= value <= most or value % 1:
        raise InputError(f"{name}={value} is not allowed. Use a whole number from {least:,} to {most:,}.")


def listed(items: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut short after `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
