"""Tables whose columns of measurements are headed with concentrations, such as 5 µM."""

import dataclasses
import re
from collections.abc import Mapping

import numpy as np

from mechfit.data import table, units
from mechfit.errors import Ambiguous, listed, unknown
from mechfit.findings import Finding

_AMOUNT = re.compile(r"(?<![\w.,-])(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?) ?([^\s\d]\S*)?")
_NONE = re.compile(r"(?i)(no|without) \w+|none|control|apo|DMSO|vehicle|(\w +)?0")


def amount(heading: str, settings: Mapping[str, str], unit: str = "uM") -> float | None:
    """The one concentration that it states, if it does. A bare number needs the setting `unit`."""
    text = re.sub(r"[()\[\]=:_]", " ", units.plain(heading)).strip()
    if _NONE.fullmatch(text):
        return 0.0
    found = [
        f"{number.replace(',', '.')} {written}"
        for number, own in _AMOUNT.findall(text)
        if (written := own or settings.get("unit", "") * (number == text))
        and (units.convertible(written, unit) or units.by_mass(written, unit))
    ]
    return units.quantity(heading, found[0], unit, settings.get("molar_mass")) if len(found) == 1 else None


def as_column(part: table.Part, choices: Mapping[str, str], settings: Mapping[str, str]) -> table.Part | None:
    """With its headings as one of the columns in `choices`, which gives their units. None if they are not."""
    titles, absent = list(dict.fromkeys(part.titles)), [name for name in choices if name not in part.columns]
    if len(titles) < 2 or not absent or any(amount(each, settings) is None for each in titles):
        return None
    named = [name for name in absent if any(name in each.lower() for each in titles)]
    if not (name := settings.get("headings") or "".join(named * (len(named) == 1))):
        raise Ambiguous(
            f"Its columns are headed {listed(titles, 4)}. Say what these are concentrations of, with --set "
            f"headings={' or '.join(absent)}. If they are different samples, add --by column.",
            "headings",
            absent,
        )
    if name not in absent:
        raise unknown("choice for headings", name, absent)
    levels = {each: amount(each, settings, choices[name]) for each in titles}
    said = Finding("info", "input", f"The headings {listed(titles, 4)} were read as the {name}.")
    columns = {name: np.array([levels[each] for each in part.titles])} | part.columns
    return dataclasses.replace(part, columns=columns, findings=[*part.findings, said])
