"""itcsimlib's text file: conditions on lines of `# NAME VALUE`, then each shot in uL and ucal."""

import re
from collections.abc import Mapping
from typing import Any

from mechfit.data import table
from mechfit.data.reading import Reading
from mechfit.errors import InputError, listed
from mechfit.instruments.itc.formats.projects import number
from mechfit.remedies import Question, Remedy


def read(sheet: table.Sheet, settings: Mapping[str, str]) -> Reading | None:
    """None if this is not such a file."""
    remarks = [line.strip(" \t#").split() for line in sheet.lines if line.lstrip().startswith("#")]
    stated: dict[str, list[list[str]]] = {}
    for key, *values in filter(None, remarks):
        stated.setdefault(key.lower(), []).append(values or [""])
    if "columns" in settings or not {"t", "v0", "syringe"} <= set(stated):
        return None
    fields: dict[str, Any] = {
        name: number(stated[key.lower()][0][0], key)
        for name, key in [("temperature", "T"), ("cell_volume", "V0")]
    }
    for place in ("cell", "syringe"):
        amounts = {each[0]: number(each[-1], place) for each in stated.get(place, ())}
        held = {name: amount for name, amount in amounts.items() if amount}
        if len(held) > 1 and place not in settings:
            raise InputError(
                f"The {place} holds {listed(held)}. A second ligand in the cell is given as the competitor.",
                Remedy.of("To say which concentration is meant", Question(place, "100uM")),
            )
        if len(held) == 1:
            fields[place] = 1e6 * held.popitem()[1]
    skipped = " ".join(word for each in stated.get("skip", ()) for word in each)  # counted from 0
    if skipped:
        fields["leave_out"] = tuple(int(each) + 1 for each in re.findall(r"\d+", skipped))
    rows = [(at, line.split()) for at, line in enumerate(sheet.lines, 1) if line.strip()[:1] not in "#"]
    names = ["volume", "heat", "heat_error"][: max(len(rows[0][1]) if rows else 0, 2)]
    odd = [at for at, cells in rows if len(cells) != len(names)]
    if odd:
        raise InputError(f"Line {odd[0]} should hold {listed(names)}, and nothing else. Correct it.")
    places = {name: at for at, name in enumerate(names)}
    return Reading(fields | table.numbers(table.Grid(names, rows, " "), places, settings))
