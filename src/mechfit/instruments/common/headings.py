"""Tables whose columns of measurements are headed with concentrations, such as 5 µM."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from mechfit.data import table
from mechfit.data.table import amounts
from mechfit.errors import Ambiguous, listed, unknown
from mechfit.findings import Finding


def amount(heading: str, settings: Mapping[str, str], unit: str = "uM") -> float | None:
    """The one concentration that it states, if it does. A bare number needs the setting `unit`."""
    found = amounts.stated(heading)
    if found is None or (not found.unit and len(found.rest) > (0 if found.value else 1)):
        return None
    return found.converted(unit, settings)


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
