"""The folder that NITPIC writes for SEDPHAT, with the analyst's choices. Its pickle is never opened."""

import functools
import re
from pathlib import Path

import numpy as np

from mechfit.data import table
from mechfit.data.reading import Reading
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.instruments.itc.formats import origin
from mechfit.instruments.itc.formats.integration import Thermogram
from mechfit.instruments.itc.formats.projects import chosen, left_out

_PARTS = (".nitpic", ".error-dat", ".xp", ".sedphat", ".sedphat_par")
_LABELS = {"cell": "ITCInicellconc", "syringe": "ITCsyringconc", "cell_volume": "ITCcellvolume"}


def read(path: Path, wanted: str | None) -> list[Reading] | None:
    """`path` is the folder or any file in it. None if it is neither."""
    if path.suffix.lower() in (".nitpkl", ".pkl", ".pickle"):
        raise InputError("This is a Python pickle, which can run code when opened. Give the .sedphat folder.")
    if not path.is_dir() and not (path.suffix.lower() in _PARTS and path.is_file()):
        return None
    files, together = _heats_files(path)
    runs = [(file.stem, functools.partial(_run, file)) for file in files]
    return chosen(runs, wanted or ("all" if together else None))


def _heats_files(path: Path) -> tuple[list[Path], bool]:
    """Also whether one project lists them, so that they belong together."""
    if path.suffix.lower() == ".nitpic" and path.is_file():
        return [path], False
    folder = path if path.is_dir() else path.parent
    stem = "" if path.is_dir() else path.stem.removeprefix("~")
    found = [file for depth in ("", "*/", "*/*/") for file in sorted(folder.glob(f"{depth}*.nitpic"))]
    if not found:
        raise InputError(
            "Found no .nitpic file here. Give a data file, or the whole folder that NITPIC wrote."
        )
    projects = [f for f in folder.glob("*.sedphat") if f.is_file() and not f.name.startswith(("~", "."))]
    projects = [file for file in projects if file.stem == stem] or projects
    own = [file for file in found if file.stem == stem]
    if len(projects) != 1 or (own and not path.suffix.lower().startswith(".sedphat")):
        return own or found, False
    text = "\n".join(table.open_sheet(projects[0], {}).lines)
    by_name = {file.stem: file for file in found}
    # Each line has a run's number, whether it is switched on, and its file, perhaps with a Windows path.
    names = re.findall(r"(?im)^\d+ [1-9] (?:.*[\\/])?(.+)\.xp\s*$", text)
    if not names and len(found) == 1:
        return found, False
    lacking = [name for name in names if name not in by_name]
    if lacking:
        raise InputError(
            f"The project lists {lacking[0]}, whose .nitpic file is missing. Copy the whole folder."
        )
    return [by_name[name] for name in names], True


def _run(heats: Path) -> Reading:
    lines = table.open_sheet(heats, {}).lines
    end = next((at for at, line in enumerate(lines) if line.startswith("BEGIN")), len(lines))
    sheet = table.Sheet(lines[:end])
    reading = origin.read_table(sheet, {"heat_unit": "ucal"})
    if reading is None:
        raise InputError(f"{heats.name} lacks its table of DH and INVJ. Export it again from NITPIC.")
    reading.files.append(heats)
    # Its concentration columns follow another rule than Origin's, so only the first of them is of use.
    fields = reading.fields = {n: v for n, v in reading.fields.items() if n not in ("syringe", "cell_volume")}
    trace = [line.split() for line in lines[end:] if re.fullmatch(r"[\d.]+\s+-?[\d.]+(e-?\d+)?\s*", line)]
    if trace:
        fields["thermogram"] = Thermogram(*np.array(trace, dtype=float).T)
    for file in (folder / f"{heats.stem}.xp" for folder in (heats.resolve().parent.parent, heats.parent)):
        text = "\n".join(table.open_sheet(file, {}).lines) if file.is_file() else ""
        pairs = re.findall(r"(?m)^(-?\d+\.?\d*(?:e[-+]?\d+)?) \((.+)\)", text)
        stated = {label: float(value) for value, label in pairs}
        if {"Temperature", *_LABELS.values()} <= set(stated):
            fields |= {name: stated[label] for name, label in _LABELS.items() if stated[label]}
            fields["temperature"] = stated["Temperature"] + 273.15
            reading.files.append(file)
            _obey(reading, stated, sheet)
            break
    errors = heats.with_suffix(".error-dat")
    if errors.is_file():
        fields["heat_error"] = _errors(errors, fields["heat"])
        reading.files.append(errors)
    else:
        note = f"{errors.name} is missing, so the shots have no errors of their own."
        reading.findings.append(Finding("warn", "input", note))
    return reading


def _obey(reading: Reading, stated: dict[str, float], sheet: table.Sheet) -> None:
    """The analyst's fit limits, which are molar ratios, excluded points, and any baseline that was held."""
    fields = reading.fields
    shots = np.arange(len(fields["heat"])) + 1
    excluded = [shot for label, shot in stated.items() if label.startswith("excluded point")]
    fitted = ~np.isin(shots, [*excluded, *fields.get("leave_out", ())])
    grid = table.find_grid(sheet, ("DH", "XMt"))
    if grid and {"FitLeftLim", "FitRightLim"} <= set(stated):
        rows = table.Grid(grid.header, list(grid.rows)[: len(shots)], grid.delimiter)
        ratio = table.numbers(rows, {"XMt": table.place(grid.header, "XMt")}, {})["XMt"]
        fitted &= (stated["FitLeftLim"] <= ratio) & (ratio <= stated["FitRightLim"])
    fields |= left_out(fitted)
    if stated.get("VaryITCBaseline") == 0 and "ITCBaseline" in stated:
        fields["held_baseline"] = stated["ITCBaseline"] / 1000


def _errors(path: Path, heat: np.ndarray) -> np.ndarray:
    """The file holds the two ends of each error bar, per mole injected, and their middle is the heat."""
    rows = table.open_sheet(path, {}).rows(" ")
    if len(rows) != len(heat):
        raise InputError(f"{path.name} has {len(rows)} rows for {len(heat)} shots. Export the folder again.")
    ends = table.numbers(table.Grid(["upper", "lower"], rows, " "), {"upper": 0, "lower": 1}, {})
    return np.abs(heat * (ends["upper"] - ends["lower"]) / (ends["upper"] + ends["lower"]))
