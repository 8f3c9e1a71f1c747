"""What a check has to say about a fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from mechfit.remedies import Remedy

Verdict = Literal["pass", "warn", "fail"]


@dataclass(frozen=True)
class Finding:
    """One statement about a fit, in the scientist's words.

    `refit` holds settings under which the fit is repeated and shown beside the main one, and
    `refit_title` is the heading of that second fit. `limits` names quantities that the data bound on one
    side only, each with "<" or ">" and the bound, which is then reported in place of an interval.
    `remedies` are the changes to settings or arguments that would act on it.
    """

    level: Literal["info", "warn", "fail"]
    check: str
    message: str
    refit: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    refit_title: str = field(default="", kw_only=True)
    limits: Mapping[str, tuple[Literal["<", ">"], float]] = field(default_factory=dict, kw_only=True)
    remedies: tuple[Remedy, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True, kw_only=True)
class Diagnosis(Finding):
    """A finding that names a cause, and so stands for that cause's other symptoms.

    If it has a `refit`, it is a warning only where that fit moves a reported quantity.
    """

    explains: tuple[str, ...] = ()  # the checks that need not say it again, and nuisances that it speaks for
    withheld: tuple[str, ...] = ()  # quantities that get no number, unless they have a limit
    advice: str = ""  # which follows the message if this is a warning in the end
    experiments: tuple[str, ...] = ()  # in which it was found


def verdict(of: Iterable[str]) -> Verdict:
    """From the findings' levels."""
    levels = set(of)
    return "fail" if "fail" in levels else "warn" if "warn" in levels else "pass"
