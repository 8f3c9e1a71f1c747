"""FT-ITC's projects: the archive (.ftxtc) and the older text (.ftitc). Both are in SI units."""

import base64
import functools
import json
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mechfit.data import table
from mechfit.data.reading import Reading
from mechfit.errors import InputError
from mechfit.instruments.itc.formats.integration import Thermogram
from mechfit.instruments.itc.formats.projects import chosen, left_out, number

_MICROCALORIES = 1e6 / 4.184  # in a joule
_CONDITIONS = {"cell": "CellConcentration", "syringe": "SyringeConcentration", "cell_volume": "CellVolume"}
_JOINED = "This run was joined from several, which follow no single rule of dilution. Give their own files."


def read_archive(path: Path, wanted: str | None) -> list[Reading] | None:
    """None if this is not such an archive."""
    if not zipfile.is_zipfile(path):
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            if not {"manifest.json", "project.json"} <= set(archive.namelist()):
                return None
            table.check_size(sum(member.file_size for member in archive.infolist()))
            manifest, project = (json.loads(archive.read(f"{name}.json")) for name in ("manifest", "project"))
            if (manifest["format"], manifest["schemaMajor"]) != ("ftxtc", 1):
                raise InputError("This is no FT-ITC project of version 1. Give the instrument's own files.")
            runs = []
            for each in project["experiments"]:
                run = json.loads(archive.read(each["metadata"]))
                runs.append((run["name"], functools.partial(_archived, archive, run, each.get("thermogram"))))
            return chosen(runs, wanted)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"This archive is damaged ({error!r}). Save it again.") from None


def _archived(archive: zipfile.ZipFile, run: dict[str, Any], trace: str | None) -> Reading:
    if run.get("segments"):
        raise InputError(_JOINED)
    stated = {name: run[f"{name}Concentration"]["value"] for name in ("cell", "syringe")}
    stated["cell_volume"] = run["cellVolume"]
    for each in run.get("attributes") or ():
        if each["key"] == "prebound-ligand-concentration":
            stated["competitor"] = each["parameterValue"]["value"]
    shots = []
    for each in run["injections"]:
        area = each["rawPeakArea"]
        missing = area["isMissing"] or not each.get("isIntegrated", True)
        heat = (np.nan, 0) if missing else (area["value"], area["standardDeviation"])
        shots.append((each["included"], each["volume"], *heat))
    matrix = _matrix(archive.read(trace)) if trace else np.zeros((0, 2))
    return _reading(stated, run["targetTemperature"], shots, matrix)


def _matrix(content: bytes) -> np.ndarray:
    """Behind `FTXB` come a version, a type, two more bytes, and the numbers of rows and columns."""
    kind = {1: "<f4", 2: "<f8"}[content[5]]
    return np.frombuffer(content, kind, offset=16).reshape(np.frombuffer(content, "<i4", 2, 8)).astype(float)


def read_text(sheet: table.Sheet, wanted: str | None) -> list[Reading] | None:
    """None if this is not such a text."""
    lines = [line.strip() for line in sheet.lines if line.strip()]
    if not lines or not lines[0].startswith(("FTITCVersion:", "FILE:Experiment:")):
        return None
    runs: list[list[str]] = []
    depth = 0  # a stored fit is a block too, and may lie inside a run's
    for line in lines:
        if line.startswith("FILE:"):
            depth += 1
            if depth == 1:
                runs.append([])
        if depth == 1:
            runs[-1].append(line)
        if line == "ENDFILE":
            depth -= 1
    if depth:
        raise InputError("The project is cut short. Copy the file again.")
    runs = [each for each in runs if re.match(r"FILE:(Tandem)?Experiment:", each[0])]
    return chosen([(_name(each), functools.partial(_written, each)) for each in runs], wanted)


def _value(run: list[str], key: str) -> str:
    return next((line.partition(":")[2] for line in run if line.startswith(f"{key}:")), "")


def _name(run: list[str]) -> str:
    """Later versions write names in base64."""
    name = _value(run, "Name") or run[0].split(":", 2)[2]
    try:
        decoded = base64.b64decode(name, validate=True).decode()
    except ValueError:
        return name
    return decoded if decoded.isprintable() else name


def _written(run: list[str]) -> Reading:
    def listed(name: str) -> list[list[str]]:
        rest = run[run.index(f"LIST:{name}") + 1 :] if f"LIST:{name}" in run else []
        return [line.split(",") for line in rest[: [*rest, "ENDLIST"].index("ENDLIST")]]

    def numbers(rows: list[list[str]], places: Sequence[int], what: str) -> np.ndarray:
        if any(len(row) != len(rows[0]) or len(row) <= max(places) for row in rows):
            raise InputError(f"Its {what} lacks numbers. Save the project again in a recent FT-ITC.")
        return np.array([[number(row[at], what) for at in places] for row in rows]).reshape(-1, len(places))

    if run[0].startswith("FILE:Tandem") or listed("SegmentList"):
        raise InputError(_JOINED)
    stated = {n: number(re.split("[,;]", _value(run, key))[0], key) for n, key in _CONDITIONS.items()}
    for each in map(",".join, listed("ExpAttributes")):
        found = re.match(r"(?i)PreboundLigandConc.*;FWE:([^,;]+)", each)
        if found:
            stated["competitor"] = number(found[1], "prebound ligand")
    shots = numbers(listed("InjectionList"), (1, 3, 11, 12), "list of shots")
    trace = numbers(listed("DataPointList"), (0, 1), "thermogram")
    return _reading(stated, number(_value(run, "TargetTemperature"), "TargetTemperature"), shots, trace)


def _reading(stated: dict[str, float], celsius: float, shots: ArrayLike, trace: np.ndarray) -> Reading:
    """Each shot has a flag for being fitted, its volume, its heat and that heat's error."""
    fitted, volume, heat, error = np.array(shots, float).reshape(-1, 4).T
    if not np.nan_to_num(heat).any():
        raise InputError("The run has no integrated shots. Give its .itc file instead.")

    def micro(value: float) -> float:
        return float(f"{1e6 * value:.6g}")  # what lies beyond went through single precision

    fields: dict[str, Any] = {name: micro(value) for name, value in stated.items() if value}
    fields |= {"temperature": celsius + 273.15, "volume": np.array([*map(micro, volume)])} | left_out(fitted)
    fields["heat"] = _MICROCALORIES * np.nan_to_num(heat)
    if error.any():
        fields["heat_error"] = _MICROCALORIES * error
    if np.isnan(heat).any():
        fields["unmeasured"] = np.isnan(heat)
    if len(trace):
        fields["thermogram"] = Thermogram(trace[:, 0], _MICROCALORIES * trace[:, 1])
    return Reading(fields)
