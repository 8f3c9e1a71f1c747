"""What each reading of a plate is of: a standard, a blank, a control or an unknown."""

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mechfit.data import units
from mechfit.data.table import cells
from mechfit.errors import InputError, listed
from mechfit.findings import Finding


class Content(enum.StrEnum):
    STANDARD = enum.auto()
    BLANK = enum.auto()
    CONTROL = enum.auto()  # of a known concentration, which is not fitted
    UNKNOWN = enum.auto()


# Any other blank, such as a patient's serum from before a dose, may hold analyte and is read as an unknown.
_OF_THE_ASSAY = "assay|buffer|cal(ibrator)?|diluent|medium|plate|reagent|standard|std|substrate|water|zero"
_WORDS = {
    Content.BLANK: rf"(({_OF_THE_ASSAY})\W+)?(blanks?|blk|nsb|background|bkg)(\W.*|\d+)?|buffer( only)?"
    r"|diluent",
    Content.CONTROL: r"(.*\W)?([hml]?qcs?|controls?|ctrl|ctl|spike[ds]?)(\W.*|\d+)?",
    Content.STANDARD: r"(.*\W)?(standards?|stds?|cal|calibrat(ors?|ion))(\W.*|\d+|[a-h])?|zero|b0|vehicle",
}
_ANY_SAMPLE = re.compile(r"(?i)|samples?|unknowns?|unk")
_UNDILUTED = re.compile(r"(?i)neat|undiluted|none")
_DILUTION = re.compile(r"(?i)(?:1 ?(?::|/|in) ?|[x×] ?)?(\d[\d.,]*(?:e[-+]?\d+)?) ?(?:[x×]|-? ?fold)?")
_TIME = re.compile(r"\d+:\d\d:\d\d.*|\d{4}-\d\d-\d\d.*")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")


@dataclass(frozen=True, kw_only=True)
class Well:
    """One reading. `side` is 1 if the signal is only known to lie above this, and -1 if below."""

    name: str
    role: str = ""  # as it is written
    concentration: float = np.nan
    dilution: float = 1.0
    signal: float  # NaN if there is none
    side: int = 0
    place: str = ""  # as a message names it
    well: str = ""
    content: Content = Content.UNKNOWN


class Sample(NamedTuple):
    """An unknown, or a control whose concentration is `known`."""

    name: str
    wells: Sequence[Well]
    known: float | None = None


def dilution(text: str, place: str) -> float:
    """Tenfold is written 10, 10x, 1:10, 1/10 or 0.1."""
    if cells.is_missing(text) or _UNDILUTED.fullmatch(text):
        return 1.0
    match = _DILUTION.fullmatch(re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", text))
    digits = match[1] if match else ""
    is_a_ratio = bool(match and match.start(1) > 1)
    if _THOUSANDS.fullmatch(digits) and (is_a_ratio or "." not in digits):
        digits = re.sub("[.,]", "", digits)
    factor = float(digits.replace(",", ".")) if re.fullmatch(r"(?i)\d+([.,]\d*)?(e.+)?", digits) else 0.0
    if _TIME.fullmatch(text) or (not is_a_ratio and _was_a_time(factor, digits)):
        raise InputError(
            f"The dilution in {place} is {text!r}. A spreadsheet makes such a time, date or fraction of a "
            "ratio like 1:100. Write the factor alone, as in 100."
        )
    if not factor:
        raise InputError(f"The dilution in {place} is {text!r}. Write a tenfold one as 10 or as 1:10.")
    return max(factor, 1 / factor)


def _was_a_time(days: float, digits: str) -> bool:
    """Excel takes 1:100 for an hour and 100 minutes, and shows that as 0.111111."""
    minutes = 24 * 60 * days - 60
    is_round = minutes > 50 and abs(minutes - 50 * round(minutes / 50)) < 0.01
    return is_round and bool(re.search(r"[.,]\d{3}", digits))


def with_contents(wells: Sequence[Well]) -> tuple[list[Well], list[Finding]]:
    """A role says what a well holds. Failing that its name does, and then whether it has a concentration."""
    wells = _with_shared_concentrations(wells)
    said = list(map(_stated, wells))
    has_amount = [np.isfinite(each.concentration) for each in wells]
    names_standards = any(a and each is Content.STANDARD for a, each in zip(has_amount, said, strict=True))
    found = []
    for well, content in zip(wells, said, strict=True):
        if content is None and np.isfinite(well.concentration):
            content = Content.CONTROL if names_standards else Content.STANDARD
        if content is Content.CONTROL and not well.concentration > 0:
            content = None
        if content is Content.STANDARD and np.isnan(well.concentration):
            well = _as_a_zero(well)
        found.append(replace(well, content=content or Content.UNKNOWN))
    guessed = [w.name for w, s in zip(found, said, strict=True) if w.content is Content.CONTROL and not s]
    if not guessed:
        return found, []
    message = f"Taken as controls, since they have concentrations: {listed(dict.fromkeys(guessed), 6)}."
    return found, [Finding("info", "input", message)]


def _stated(well: Well) -> Content | None:
    """A sample may be called CAL 27, if its role says that it is one."""
    by_name = _named(well.name)
    is_a_sample = well.role and _ANY_SAMPLE.fullmatch(well.role) and np.isnan(well.concentration)
    return _named(well.role) or (None if is_a_sample and by_name is Content.STANDARD else by_name)


def _named(text: str) -> Content | None:
    words = text.replace("_", " ")
    return next((each for each, pattern in _WORDS.items() if re.fullmatch(f"(?i){pattern}", words)), None)


def _with_shared_concentrations(wells: Sequence[Well]) -> list[Well]:
    """One that is written once for a name, as in a merged cell, holds for its other wells."""
    stated: dict[tuple[str, str], set[float]] = {}
    for each in wells:
        if np.isfinite(each.concentration) and not _ANY_SAMPLE.fullmatch(each.name):
            stated.setdefault((each.role, each.name), set()).add(each.concentration)
    only = {key: min(own) for key, own in stated.items() if len(own) == 1}
    return [
        replace(each, concentration=only.get((each.role, each.name), each.concentration)) for each in wells
    ]


def _as_a_zero(well: Well) -> Well:
    if not any(re.fullmatch(r"(?i).*zero.*|b0|vehicle|\D*0", text) for text in (well.name, well.role)):
        raise InputError(
            f"The standard in {well.place} has no concentration. Fill it in, with 0 for none. If it is no "
            "standard, add a column called role, and write unknown there."
        )
    return replace(well, concentration=0.0)


def standards(wells: Sequence[Well]) -> tuple[dict[int, float], list[Finding]]:
    """The places among the wells of those to which the curve is fitted, each with its concentration."""
    own = {at: each for at, each in enumerate(wells) if each.content is Content.STANDARD}
    own = {at: each for at, each in own.items() if np.isfinite(each.signal)}
    if not any(each.concentration > 0 for each in own.values()):
        raise InputError(
            "It has no standards. Give each its concentration, and leave that cell empty for an unknown."
        )
    levels, found = _in_the_wells(own)
    blanks = {at: w for at, w in enumerate(wells) if w.content is Content.BLANK and np.isfinite(w.signal)}
    if not blanks:
        return levels, found
    if min(levels.values()) == 0:
        why = "the standards have a zero of their own"
    elif _fall_towards(list(blanks.values()), list(own.values()), list(levels.values())):
        why = "in a falling curve they are no standard of zero"
    else:
        return dict(sorted((levels | dict.fromkeys(blanks, 0.0)).items())), found
    message = f"The blanks were not used, since {why}. Subtracting them would change no result."
    return levels, [*found, Finding("info", "blanks", message)]


def _in_the_wells(own: dict[int, Well]) -> tuple[dict[int, float], list[Finding]]:
    """A standard's dilution may say how it was made from the stated stock, or be only a remark."""
    dosed = [each for each in own.values() if each.concentration > 0]
    stated = {at: each.concentration for at, each in own.items()}
    stocks = np.array([each.concentration * each.dilution for each in dosed])
    if all(each.dilution == 1 for each in dosed) or np.allclose(stocks, stocks[0], rtol=0.02, atol=0):
        return stated, []
    if min(len({each.concentration for each in dosed}), len({each.dilution for each in dosed})) > 1:
        raise InputError(
            "Its standards differ both in their concentrations and in their dilutions. Give each the "
            "concentration that is in its well, and the dilution 1."
        )
    note = Finding("info", "input", "Each standard's concentration was divided by its dilution.")
    return {at: each.concentration / each.dilution for at, each in own.items()}, [note]


def _fall_towards(blanks: Sequence[Well], own: Sequence[Well], levels: Sequence[float]) -> bool:
    """The blank of a competitive assay lacks the antibody, and so reads as the greatest standard does."""
    first = own[int(np.argmin(levels))].signal
    last = own[int(np.argmax(levels))].signal
    return bool(last < first and np.median([each.signal for each in blanks]) < (first + last) / 2)


def samples(wells: Sequence[Well]) -> list[Sample]:
    """Wells of one name are one sample, but a word such as "unknown" is no name."""
    controls: dict[str, set[float]] = {}
    for each in wells:
        if each.content is Content.CONTROL:
            controls.setdefault(each.name, set()).add(each.concentration)
    found: dict[tuple[str, float | None], list[Well]] = {}
    for each in wells:
        if each.content is Content.CONTROL:
            is_named = each.name and len(controls[each.name]) == 1
            name = each.name if is_named else f"{each.name or 'control'} {each.concentration:g}"
            found.setdefault((name, each.concentration), []).append(each)
        elif each.content is Content.UNKNOWN:
            name = (each.well or each.place) if _ANY_SAMPLE.fullmatch(each.name) else each.name
            found.setdefault((name, None), []).append(each)
    return [Sample(name, own, known) for (name, known), own in found.items()]


def written(concentration: float, unit: str) -> str:
    """In the standards' own unit, whatever its size."""
    return f"{float(f'{concentration:.3g}'):g} {units.pretty(unit)}".strip()
