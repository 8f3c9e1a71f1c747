"""Melts as the Prometheus and the Chirascan export them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.data import table, units
from mechfit.data.reading import Reading
from mechfit.errors import InputError, listed, unknown
from mechfit.findings import Finding
from mechfit.instruments.stability import policy

DENATURANT = r"urea|G(?:u|dn|dm|nd)[ -]?H?Cl|guanidin(?:e|ium)(?: chloride)?|denaturant"
_MOLAR = r"[(\[]([pnuµμm]?M)[)\]]"
_LIGAND = rf"(ligand|compound).*{_MOLAR}"
_INTENSITIES = r"3[35]0 ?nm(?: \(Unfolding\))?"
_RATIO = r"Ratio(?: \(Unfolding\))?"


def read(path: Path, settings: Mapping[str, str]) -> list[Reading] | None:
    """None if it is no instrument's file."""
    if table.PART in settings:
        return None
    if sheets := table.worksheets(path, f"Overview|{_INTENSITIES}|{_RATIO}"):
        return _prometheus({name.strip(): rows for name, rows in sheets.items()}, settings)
    if path.suffix.lower() in (".csv", ".txt"):
        sheet = table.open_sheet(path, {})
        if any("prodatacsv" in line.lower() for line in sheet.lines[:10]):
            return [_chirascan(sheet, settings)]
    return None


def _chirascan(sheet: table.Sheet, settings: Mapping[str, str]) -> Reading:
    """Each property has a block with a row for each wavelength, and a column for each temperature."""
    usual = f"{policy.USUAL_WAVELENGTH}nm"
    wavelength = units.quantity("wavelength", settings.get("wavelength", usual), "nm")
    delimiter = next(iter(re.findall(r'Wavelength"?([,;\t])"?Temperature', "\n".join(sheet.lines))), ",")
    rows = sheet.rows(delimiter)
    blocks = {
        rows[at - 1][1][0]: at
        for at, (_, cells) in enumerate(rows[:-2])
        if cells[:2] == ["Wavelength", "Temperature"]
    }
    if "CircularDichroism" not in blocks:
        raise InputError(
            "It holds no circular dichroism by wavelength and temperature. Export a melt's spectra."
        )

    def numbers(row: table.Row) -> np.ndarray:
        grid = table.Grid(["value"], [(row[0], [cell]) for cell in row[1][1:] if cell], delimiter)
        return table.numbers(grid, {"value": 0}, settings)["value"]

    def at_wavelength(name: str) -> np.ndarray:
        found = {}
        for row in rows[blocks[name] + 2 :]:
            if not re.fullmatch(r"\d+(\.\d+)?", row[1][0]):
                break
            found[float(row[1][0])] = row
        if not (near := [each for each in found if abs(each - wavelength) < 0.01]):
            raise InputError(
                f"It has no reading at {wavelength:g} nm. Choose one that it has with --set wavelength=."
            )
        return numbers(found[near[0]])

    celsius, signal = numbers(rows[blocks["CircularDichroism"] + 1]), at_wavelength("CircularDichroism")
    said = f"The circular dichroism at {wavelength:g} nm was fitted (wavelength), against the temperatures "
    if "Temperature" in blocks:
        celsius = at_wavelength("Temperature")
    said += "that were measured." if "Temperature" in blocks else "that were set."
    if len(celsius) != len(signal):
        raise InputError("A row is shorter than its temperatures. Export the data again.")
    return Reading(
        {"temperature": celsius + 273.15, "signal": signal, "_unit": "mdeg"}, [Finding("info", "input", said)]
    )


def _prometheus(sheets: Mapping[str, list[list[str]]], settings: Mapping[str, str]) -> list[Reading] | None:
    signals = [name for name in sheets if re.fullmatch(_INTENSITIES, name, re.IGNORECASE)]
    signals = signals or [name for name in sheets if name != "Overview"]
    if not (capillaries := _overview(sheets.get("Overview", []))) or not signals:
        return None
    if "wavelength" in settings:
        wanted = f"{units.quantity('wavelength', settings['wavelength'], 'nm'):g}"
        if not (signals := [name for name in signals if name.startswith(wanted)]):
            raise unknown("wavelength", wanted, [name for name in sheets if name[0].isdigit()])
    chosen = settings.get("capillaries", "").strip("[]()").replace(",", " ").split() or list(capillaries)
    if stray := [each for each in chosen if each not in capillaries]:
        raise unknown("capillary", stray[0], capillaries)
    levels, said = _series({each: capillaries[each] for each in chosen}, settings)
    title = _title(capillaries, "^Sample ID$")
    samples = {each: "" if levels else capillaries[each].get(title) or f"capillary {each}" for each in chosen}
    if (by := settings.get(table.BY, "")) not in ("", "sample"):
        raise unknown("key for --by", by, ["sample", "file", "group"])
    if len({*samples.values()}) > 1 and not by:
        raise InputError(
            f"Its capillaries hold the samples {listed(dict.fromkeys(samples.values()), 6)}. Compare them "
            "with --by sample, choose some with --set capillaries=1,2,3, or give a series its concentrations "
            "with --set denaturant= or --set ligand=."
        )
    found = []
    for sample in dict.fromkeys(samples.values()):
        own = [each for each in chosen if samples[each] == sample]
        parts: list[dict[str, Any]] = [
            _trace(sheets[name], each)
            | {"channel": at + 1}
            | {n: v[chosen.index(each)] for n, v in levels.items()}
            for at, name in enumerate(signals)
            for each in own
        ]
        fields = {
            name: np.concatenate([np.broadcast_to(part[name], part["signal"].shape) for part in parts])
            for name in parts[0]
        }
        fields["curve"] = np.repeat(np.arange(len(parts)) + 1, [len(part["signal"]) for part in parts])
        order = f"The curves are the capillaries {listed(own, 24)}, at {' and then at '.join(signals)}."
        notes = [
            Finding("info", "input", f"{said} {order}".strip()),
            *[RATIO] * signals[0].startswith("Ratio"),
        ]
        found.append(Reading(fields | {"_unit": "counts"}, notes, name=sample, group=sample * bool(by)))
    return found


RATIO = Finding(
    "warn",
    "input",
    "A ratio of intensities is not in proportion to the unfolded share, so its midpoint is not Tm. Fit the "
    "intensities themselves.",
)


def _overview(rows: list[list[str]]) -> dict[str, dict[str, str]]:
    """Each capillary's cells, by their headings."""
    for at, header in enumerate(rows):
        if "capillary" in (lowered := [cell.lower() for cell in header]):
            column = lowered.index("capillary")
            own = (row for row in rows[at + 1 :] if row[column].isdecimal())
            return {row[column]: dict(zip(header, row, strict=True)) for row in own}
    return {}


def _title(capillaries: Mapping[str, Mapping[str, str]], pattern: str) -> str:
    return next((each for each in next(iter(capillaries.values())) if re.search(f"(?i){pattern}", each)), "")


def _series(
    capillaries: Mapping[str, Mapping[str, str]], settings: Mapping[str, str]
) -> tuple[dict[str, list[float]], str]:
    """The denaturant and the ligand in each capillary, if the user or the overview gives them."""
    found, said, mass = {}, [], settings.get("molar_mass")
    for name, unit, pattern in ("denaturant", "M", DENATURANT), ("ligand", "uM", _LIGAND):
        if name in settings:
            found[name] = units.quantities(name, settings[name], unit, mass)
            if len(found[name]) != len(capillaries):
                raise InputError(
                    f"Give one concentration for each of the {len(capillaries)} capillaries, in their order."
                )
        elif title := _title(capillaries, pattern):
            written = (re.findall(_MOLAR, title) or ["M"])[0]
            cells = {each: row[title] for each, row in capillaries.items()}
            if bad := [each for each, cell in cells.items() if not re.fullmatch(r"\d*\.?\d+(e-\d+)?", cell)]:
                raise InputError(
                    f"The overview has {cells[bad[0]]!r} under {title} for capillary {bad[0]}, where a "
                    f"number is due. Correct it, or list them all with --set {name}=."
                )
            found[name] = [units.quantity(title, f"{cell} {written}", unit) for cell in cells.values()]
            said.append(f"The column {title} of the overview was taken as the {name}, in {written}.")
    return found, " ".join(said)


def _trace(rows: list[list[str]], capillary: str) -> dict[str, Any]:
    if len(rows) < 4 or capillary not in rows[0][2:] or not rows[2][1].startswith("Temperature [°C]"):
        raise InputError(f"A sheet lacks capillary {capillary}, or its temperatures. Export the data again.")
    at = rows[0].index(capillary, 2)
    grid = table.Grid(
        ["", ""], [(n, [row[1], row[at]]) for n, row in enumerate(rows[3:], start=4) if row[at]], ""
    )
    found = table.numbers(grid, {"temperature": 0, "signal": 1}, {})
    rising = slice(int(np.argmax(found["temperature"])) + 1)
    return {"temperature": found["temperature"][rising] + 273.15, "signal": found["signal"][rising]}
