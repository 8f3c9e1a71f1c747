"""The XML that TA's NanoAnalyze exports. Its heats are used as the software integrated them."""

import functools
import re
from collections import defaultdict
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from mechfit.data import units
from mechfit.data.reading import Reading
from mechfit.errors import InputError
from mechfit.instruments.itc.formats.integration import Thermogram
from mechfit.instruments.itc.formats.projects import chosen, number, uncorrected

type Rows = list[dict[str, str]]

# With the factor from mM or uL. The last key is so spelt.
_CONDITIONS = {
    "cell": ("Titrate", 1000),
    "syringe": ("Titrant", 1000),
    "cell_volume": ("InitalTitrateVolume", 1),
}
_UNSUPPORTED = {"ContinousTitration": "a continuous titration", "PartiallyFilledCell": "a partly filled cell"}


@functools.cache
def _decoded(tag: str) -> str:
    return re.sub(r"_x([0-9A-F]{4})_", lambda code: chr(int(code[1], 16)), tag)


def read(root: Element, wanted: str | None) -> list[Reading]:
    """Each child of the root is one row of the table that its tag names."""
    tables = defaultdict[str, Rows](list)
    for row in root:
        tables[_decoded(row.tag)].append({_decoded(cell.tag): cell.text or "" for cell in row})
    names = {row.get("Value"): row.get("Name", "").removesuffix(".nitc") for row in tables["treeItemsx"]}
    runs = []
    for trace in [name.removesuffix("KVP") for name in tables if name.endswith("KVP")]:
        stated = {row.get("Key", ""): row.get("Value", "") for row in tables[f"{trace}KVP"]}
        if "areaTable" in stated:
            own = stated, tables[stated["areaTable"]], tables[trace]
            runs.append((names.get(trace, trace), functools.partial(_run, *own)))
    return chosen(runs, wanted)


def _run(stated: dict[str, str], shots: Rows, trace: Rows) -> Reading:
    for key, kind in _UNSUPPORTED.items():
        if stated.get(key) == "true":
            raise InputError(f"This is {kind}. mechfit takes separate shots into a full cell.")
    if not shots:
        raise InputError(
            "The run has no integrated shots. Set its baseline in NanoAnalyze, and export again."
        )
    conditions = {name: factor * number(stated.get(key), key) for name, (key, factor) in _CONDITIONS.items()}
    fields: dict[str, Any] = {name: value for name, value in conditions.items() if value}
    fields["temperature"] = number(stated.get("Temperature"), "Temperature") + 273.15
    fields |= {"volume": _column(shots, "inj volume", "uL"), "heat": _column(shots, "Q", "ucal")}
    if trace:
        sign = -1 if stated.get("ExothermUp") == "true" else 1  # the heats' signs do not depend on it
        power = sign * _column(trace, "Raw Heat Rate", "ucal/s")
        fields["thermogram"] = Thermogram(_column(trace, "Time", "s"), power)
    reading = Reading(fields)
    if any(name.startswith("Corrected Q") for name in shots[0]) and np.any(
        _column(shots, "Corrected Q", "ucal") != fields["heat"]
    ):
        reading.findings.append(uncorrected("NanoAnalyze subtracted a blank"))
    return reading


def _column(rows: Rows, name: str, unit: str) -> np.ndarray:
    """Its heading states its unit."""
    for heading in rows[0]:
        found = re.fullmatch(rf"{name} \((.*)\)", heading)
        if found:
            values = np.array([number(row.get(heading), heading) for row in rows])
            return units.convert(values, units.plain(found[1].replace(" ", "")), unit)
    raise InputError(f"It lacks the column {name}. Export it again from NanoAnalyze.")
