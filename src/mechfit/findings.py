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
    """A finding of a built-in model that names a cause, and so stands for that cause's other symptoms.

    Its `refit` is a `trial`. By "consequence" it is a warning only if that fit moves a reported quantity. A
    "subset" fits a part of the data, and is mentioned only if it moves one by more than chance would. By
    "evidence" it is a warning if the data prefer that fit, which then becomes the result unless the user has
    stated one of the settings or a prior in `rests_on`.
    """

    explains: tuple[str, ...] = ()  # the checks that need not say it again, and nuisances that it speaks for
    withheld: tuple[str, ...] = ()  # quantities that get no number, unless they have a limit
    advice: str = ""  # which follows the message if this is a warning in the end
    trial: Literal["", "consequence", "subset", "evidence"] = ""
    rests_on: tuple[str, ...] = ()
    replaces: bool = True  # if not, such a fit is one guess among several, and only stands beside the result
    priors: tuple[tuple[str, str, str], ...] = ()  # that such a result needs: each name, prior and reason
    experiments: tuple[str, ...] = ()  # in which it was found


def verdict(of: Iterable[str]) -> Verdict:
    """From the findings' levels."""
    levels = set(of)
    return "fail" if "fail" in levels else "warn" if "warn" in levels else "pass"
