"""The EnzymeML spreadsheet: for each reaction a row of times, and then a row for each species."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.data import table, units
from mechfit.errors import InputError

_FIRST_READING = 9


def read(path: Path, settings: Mapping[str, str]) -> dict[str, Any] | None:
    """The record's fields, or None if it is another kind of file."""
    sheets = table.worksheets(path, "Data|Reactions")
    if len(sheets) < 2 or not any(row[:2] == ["Experiment ID", "Type"] for row in sheets.get("Data", [])[:5]):
        return None
    header, reaction = next(
        ((a, b) for a, b in zip(sheets["Reactions"], sheets["Reactions"][1:], strict=False) if "Educts" in a),
        ([], []),
    )
    named = dict(zip(header, reaction, strict=True))
    roles = {
        name.strip(): role
        for role, heading in [("substrate", "Educts"), ("product", "Products"), ("inhibitor", "Modifiers")]
        for name in re.split(r", |;", named.get(heading, ""))
    }
    experiments: dict[str, list[tuple[int, list[str]]]] = {}
    for line, row in enumerate(sheets["Data"], start=1):
        if re.fullmatch(r"\d+", row[0]) and len(row) > _FIRST_READING:
            experiments.setdefault(row[0], []).append((line, row))
    found = [curve for rows in experiments.values() for curve in _curves(rows, roles, settings)]
    if not found or len({(each["follows"], each["_unit"]) for each in found}) > 1:
        raise InputError("Its sheet Data must follow one species, the substrate or the product, in one way.")
    columns = {
        name: np.concatenate([np.broadcast_to(each.get(name, 0.0), each["time"].shape) for each in found])
        for name in ("time", "signal", "substrate", "inhibitor", "enzyme")
    }
    curve = np.repeat(np.arange(len(found)) + 1, [len(each["time"]) for each in found])
    return columns | {"curve": curve} | {name: found[0][name] for name in ("follows", "_unit")}


def _curves(
    rows: list[tuple[int, list[str]]], roles: Mapping[str, str], settings: Mapping[str, str]
) -> list[dict]:
    def numbers(line: int, cells: list[str]) -> np.ndarray:
        grid = table.Grid(["value"], [(line, [cell]) for cell in cells], "")
        return table.numbers(grid, {"value": 0}, settings)["value"]

    def factor(unit: str) -> float:
        return units.quantity("A concentration", "1 " + re.sub(r"mole? ?/ ?[lL]", "M", unit), "uM")

    (line, clock), *species = rows
    if not (timed := re.fullmatch(r"Time \[(.+)\]", clock[1])):
        raise InputError(f"Line {line} of the sheet Data must hold the times of its experiment.")
    held, found = dict[str, float](), []
    for line, row in species:
        amount, role = numbers(line, [row[7] or "0"])[0] * factor(row[8]), roles.get(row[6], "")
        if amount and (role not in ("substrate", "inhibitor") or held.setdefault(role, amount) != amount):
            raise InputError(f"Line {line}: only one substrate and one inhibitor can be there at the start.")
        held["enzyme"] = numbers(line, [row[4]])[0] * factor(row[5])
        if places := [at for at in range(_FIRST_READING, len(row)) if row[at]]:
            if role not in ("substrate", "product"):
                raise InputError(f"Line {line} follows {row[6]}, which is neither the educt nor the product.")
            molar = row[1] == "Concentration"
            time = numbers(rows[0][0], [clock[at] for at in places]) * units.quantity(
                "time", f"1 {timed[1]}", "s"
            )
            signal = numbers(line, [row[at] for at in places]) * (factor(row[8]) if molar else 1)
            found.append({"time": time, "signal": signal, "follows": role, "_unit": "uM" * molar})
    return [each | held for each in found]
