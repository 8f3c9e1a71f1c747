"""The concentration that a heading states, as in `mAb 5 µM` or `[I] = 2,5 mM`. It is parsed only here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from mechfit.data import units

_NUMBER = r"(?<![\w.,^+-])(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?|\.\d+)"
_WITH_A_UNIT = re.compile(rf"{_NUMBER} ?([A-Za-z]+(?: ?/ ?[A-Za-z]+)?)(?![\w/^])")
_AT_THE_END = re.compile(rf"{_NUMBER}$")
_GROUPED = re.compile(r"[1-9]\d{0,2},000")  # nobody writes three zeros after a decimal comma
_NOTHING_ADDED = re.compile(r"(?i)(no|without) \w+|none|control|apo|DMSO|vehicle")
_MOLAR = re.compile(r"[fpnum]?M")
_PER_VOLUME = re.compile(r"(?i)[fpnum]?(g|mol)/[umd]?l")


@dataclass(frozen=True)
class Amount:
    value: float
    unit: str  # empty if the heading gives none
    rest: str  # what else the heading says, such as a sample's name

    def converted(self, to: str, settings: Mapping[str, str]) -> float | None:
        """None if it has no unit, and the setting `unit` gives none."""
        if self.value == 0:
            return 0.0
        unit = self.unit or settings.get("unit", "")
        if not unit:
            return None
        return units.quantity("A heading", f"{self.value!r} {unit}", to, settings.get("molar_mass"))


def stated(heading: str) -> Amount | None:
    """The heading's one concentration or, failing that, the bare number with which it ends."""
    text = _words(heading)
    if _NOTHING_ADDED.fullmatch(text):
        return Amount(0.0, "", "")
    matches = _concentrations(text)
    if len(matches) > 1:
        return None
    match = matches[0] if matches else _AT_THE_END.search(text)
    if match is None:
        return None
    digits = match[1].replace(",", "" if _GROUPED.fullmatch(match[1]) else ".")
    unit = match[2].replace(" ", "") if matches else ""
    rest = f"{text[: match.start()]} {text[match.end() :]}"
    return Amount(float(digits), unit, " ".join(rest.split()).strip(" ,;-"))


def is_concentration(text: str) -> bool:
    """It is a number with a unit of concentration, and nothing else."""
    amount = stated(text)
    return amount is not None and bool(amount.unit) and not amount.rest


def units_in(text: str) -> list[str]:
    """The units of concentration that it names without a number, as `log dose, nM` does."""
    words = re.findall(r"[\w/]+", without_concentrations(_words(text)))
    return list(dict.fromkeys(filter(_is_unit, words)))


def without_concentrations(text: str) -> str:
    for match in reversed(_concentrations(text)):
        text = text[: match.start()] + text[match.end() :]
    return text


def _words(heading: str) -> str:
    return " ".join(re.sub(r"[()\[\]=:_]", " ", units.plain(heading)).split())


def _concentrations(text: str) -> list[re.Match[str]]:
    return [match for match in _WITH_A_UNIT.finditer(text) if _is_unit(match[2].replace(" ", ""))]


def _is_unit(text: str) -> bool:
    """Case matters, because nm is a wavelength."""
    return bool(_MOLAR.fullmatch(text) or _PER_VOLUME.fullmatch(text))
