"""Sensorgrams as Biacore, Octet and Gator instruments write them."""

import base64
import binascii
import configparser
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from mechfit.data import table, units
from mechfit.errors import InputError, listed
from mechfit.instruments.common.assay import refuse_idle
from mechfit.instruments.sensorgrams.traces import Trace, injected
from mechfit.runtime.shell import by_number

_GATOR = re.compile(r"(?i)Assay_(\d+)_Channel(\d+)\.csv(\.gz)?")
_GATOR_UNITS = {"PM": "pM", "NM": "nM", "UM": "uM", "MM": "mM", "M": "M"}
_GATOR_ASSOCIATION, _GATOR_DISSOCIATION = 2, 3
_AMOUNT = re.compile(r"(?:^|\s)(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?) ?([^\s\d]\S*)?\s*$")
_FLOW_CELL = re.compile(r"(?i)Fc ?[=:]? ?(\d(?: ?- ?\d)?)")


class Read(NamedTuple):
    traces: list[Trace]
    unit: str  # of the response
    files: list[Path]
    temperature: float | None = None
    one_sensor: bool = True


def read(path: Path, settings: Mapping[str, str]) -> Read | None:
    """None if it is no instrument's file. A folder holds a file for each sensor."""
    if not path.is_dir():
        return _file(path, settings)
    names = re.compile(rf"(?i).*\.frd|.*Results\.txt|{_GATOR.pattern[4:]}")
    files = sorted(
        (each for each in path.iterdir() if names.fullmatch(each.name)), key=lambda each: by_number(each.name)
    )
    found = []
    for file in [each for each in files if each.suffix.lower() == ".frd"] or files:
        try:
            found.append(_file(file, settings))
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
    if not (sensors := [each for each in found if each]) or len(sensors) < len(found):
        raise InputError("A folder must hold an Octet's .frd or Results.txt files, or a Gator's channels.")
    return sensors[0]._replace(
        traces=[trace for each in sensors for trace in each.traces],
        files=list(dict.fromkeys(file for each in sensors for file in each.files)),
        one_sensor=False,
    )


def _file(path: Path, settings: Mapping[str, str]) -> Read | None:
    if table.PART in settings or (path.suffix.lower() in (".xlsx", ".xls", ".ods", ".npz", ".pzfx")):
        return None
    sheet = table.open_sheet(path, settings)
    first = next(filter(str.strip, sheet.lines), "").lstrip(' "')
    if first.startswith(("<", "FinalValue")):
        refuse_idle(settings, ["injection"], "is for a file that lacks those times")
    if first.startswith("<"):
        return _octet_frd(path, "\n".join(sheet.lines), settings)
    if first.startswith("FinalValue"):
        return _gator(path, sheet, settings)
    if first.startswith("Conc1"):
        return _octet_text(path, sheet, settings)
    if re.search(r'_X[ "]*[\t;,].*_Y', first):
        return _biacore(path, sheet, settings)
    return None


def injection_of(settings: Mapping[str, str]) -> list[float]:
    return (
        units.quantities("injection", settings["injection"].strip("[]()"), "s")
        if "injection" in settings
        else []
    )


def with_stated_analyte(found: Sequence[Trace], settings: Mapping[str, str]) -> list[Trace]:
    """The setting takes the place of every concentration that the files give."""
    if "analyte" not in settings:
        return list(found)
    given = units.quantities("analyte", settings["analyte"], "uM", settings.get("molar_mass"))
    if len(given) != (count := sum(len(each.analyte) for each in found)) or min(given) < 0:
        raise InputError(
            f"analyte lists {len(given)} concentrations, and there are {count} injections. Give one for "
            "each, in the order of the files and their curves, with 0 for a blank."
        )
    return [replace(each, analyte=tuple(given.pop(0) for _ in each.analyte)) for each in found]


def headed(time: np.ndarray, response: np.ndarray, heading: str, settings: Mapping[str, str]) -> Trace:
    """The user has timed it, and its heading ends with its concentration unless that is stated too."""
    injection = injection_of(settings)
    stated = [0.0] * max(len(injection) // 2, 1)
    return injected(
        time, response, stated if "analyte" in settings else [_amount_in(heading, settings)], injection
    )


def _amount_in(heading: str, settings: Mapping[str, str]) -> float:
    """The concentration in uM with which a heading ends."""
    match = _AMOUNT.search(units.plain(heading).replace("(", " ").replace(")", " "))
    unit = settings.get("unit") or (match[2] if match else "") or ""
    if match and not float(number := match[1].replace(",", ".")):
        return 0.0
    if not match or not unit or not (units.convertible(unit, "uM") or units.by_mass(unit, "uM")):
        raise InputError(
            f"The heading {heading!r} does not end in a concentration and its unit. List them all in the "
            "file's order, as in --set analyte=0,5,10,20nM, or give the unit alone with --set unit=nM."
        )
    return units.quantity("analyte", f"{number} {unit}", "uM", settings.get("molar_mass"))


def _pair(
    rows: Sequence[table.Row],
    at: int,
    width: int,
    delimiter: str,
    settings: Mapping[str, str],
    names: tuple[str, str] = ("time", "response"),
) -> tuple[np.ndarray, np.ndarray]:
    """The time and the response from two neighbouring columns, in the rows where both are filled."""
    own = [
        (line, cells[at : at + 2]) for line, cells in rows if len(cells) > at + 1 and all(cells[at : at + 2])
    ]
    if any(any(cells[width:]) for _, cells in rows):
        raise InputError("Some rows have more cells than the header. Export the data again.")
    found = table.numbers(table.Grid([*names], own, delimiter), {n: names.index(n) for n in names}, settings)
    return _in_order(found["time"]), found["response"]


def _in_order(time: np.ndarray) -> np.ndarray:
    if np.any(np.diff(time) < 0):
        raise InputError(
            f"The time runs backwards after {time[np.argmax(np.diff(time) < 0)]:g} s. Export it again."
        )
    return time


def _divided(sheet: table.Sheet) -> tuple[list[table.Row], str]:
    delimiter = next((each for each in "\t;" if each in next(filter(str.strip, sheet.lines))), ",")
    return sheet.rows(delimiter), delimiter


def _biacore(path: Path, sheet: table.Sheet, settings: Mapping[str, str]) -> Read:
    """A pair of columns for each cycle. Those of the vendor's own fit are left."""
    ((_, header), *rows), delimiter = _divided(sheet)
    places = [
        at for at, text in enumerate(header) if text.endswith("_X") and not re.search("(?i)fitted", text)
    ]
    if any(header[at + 1 : at + 2] != [header[at][:-1] + "Y"] for at in places):
        raise InputError("Each _X column must be followed by its _Y column. Export the data again.")
    cells = {match[1].replace(" ", "") for at in places if (match := _FLOW_CELL.search(header[at]))}
    if len(cells) > 1:
        raise InputError(
            f"It holds the flow cells {listed(sorted(cells))}. Export one, and give the reference cell's "
            "export with --set surface=FILE."
        )
    traces = [
        headed(*_pair(rows, at, len(header), delimiter, settings), header[at][:-2], settings) for at in places
    ]
    return Read(traces, "RU", [path], one_sensor=False)


def _octet_text(path: Path, sheet: table.Sheet, settings: Mapping[str, str]) -> Read:
    rows, delimiter = _divided(sheet)
    at = next((at for at, (_, cells) in enumerate(rows) if cells[:2] == ["Time1", "Data1"]), None)
    if at is None or any(cell == "Conc2" for _, cells in rows[:at] for cell in cells):
        raise InputError(
            "An Octet's Results.txt must hold one curve, under Time1 and Data1. Give the .frd files."
        )
    time, response = _pair(rows[at + 1 :], 0, len(rows[at][1]), delimiter, settings)
    heading = f"Conc1 {''.join(rows[0][1][1:2])} M"
    return Read([headed(time, response, heading, {**settings, "unit": "M"})], "nm", [path])


def _octet_frd(path: Path, text: str, settings: Mapping[str, str]) -> Read:
    """Associations with nothing but dissociations or baselines between them are a single cycle."""
    try:
        steps = ElementTree.fromstring(text.lstrip()).findall("KineticsData/Step")
        kinds, cycles = [each.findtext("StepType") for each in steps], list[list[int]]()
        for at in (at for at, kind in enumerate(kinds) if kind == "ASSOC"):
            between = kinds[cycles[-1][-1] + 1 : at] if cycles else [""]
            if not {*between} <= {"DISASSOC", "BASELINE"}:
                cycles.append([])
            cycles[-1].append(at)
        chosen = chosen_cycles(settings, len(cycles))
        traces = [
            _octet_cycle(steps, own, settings, n) for n, own in enumerate(cycles, start=1) if n in chosen
        ]
        celsius = float(steps[cycles[0][0]].findtext("CommonData/Temperature") or "nan")
    except InputError:
        raise
    except (DefusedXmlException, ElementTree.ParseError, binascii.Error, ValueError, IndexError) as error:
        raise InputError(
            f"This is not a whole .frd file of a kinetics run ({error}). Copy it again."
        ) from None
    return Read(traces, "nm", [path], celsius + 273.15 if celsius > 0 else None)


def chosen_cycles(settings: Mapping[str, str], count: int) -> list[int]:
    given = settings.get("cycle", "").strip("[]()").replace(",", " ").split()
    if not all(each.isdecimal() and 1 <= int(each) <= count for each in given):
        raise InputError(f"cycle must name cycles from 1 to {count}.")
    return [*map(int, given)] or [*range(1, count + 1)]


def _octet_cycle(
    steps: Sequence[Any], associations: list[int], settings: Mapping[str, str], number: int
) -> Trace:
    def readings(at: int) -> np.ndarray:
        encoded = (steps[at].findtext(name) or "" for name in ("AssayXData", "AssayYData"))
        return np.array([np.frombuffer(base64.b64decode(each), "<f4") for each in encoded], float)

    def is_a(at: int, kind: str) -> bool:
        return 0 <= at < len(steps) and steps[at].findtext("StepType") == kind

    first, last = associations[0] - is_a(associations[0] - 1, "BASELINE"), associations[-1]
    time, response = np.hstack([readings(at) for at in range(first, last + 1 + is_a(last + 1, "DISASSOC"))])
    switches, analyte = list[float](), []
    for at in associations:
        own, common = readings(at)[0], {each.tag: each.text or "" for each in steps[at].find("CommonData")}
        half = (own[1] - own[0]) / 2
        switches += [own[0] - half, own[-1] + half]
        molar = float(common.get("MolarConcentration", -1)) >= 0
        amount, unit = (
            ("MolarConcentration", "MolarConcUnits") if molar else ("Concentration", "ConcentrationUnits")
        )
        buffer = float(common.get(amount, -1)) < 0 and common.get("WellType") in (
            "BUFFER",
            "KREFERENCE",
            "REFERENCE",
        )
        weight = float(common.get("MolecularWeight", -1))
        known = {"molar_mass": f"{weight}kDa"} if weight > 0 else {}
        analyte.append(
            0.0 if buffer else _entered(common.get(amount, ""), common.get(unit, ""), known | {**settings})
        )
    return Trace(
        _in_order(time),
        response,
        analyte,
        np.maximum.accumulate(switches).tolist(),
        number,
        common.get("SampleID", ""),
    )


def _entered(amount: str, unit: str, settings: Mapping[str, str]) -> float:
    if "analyte" in settings:
        return 0.0
    if float(amount or -1) < 0:
        raise InputError(
            "The analyte's concentration was not entered. List them all, as in --set analyte=0,5,10,20nM."
        )
    if (
        float(amount)
        and units.by_mass(units.plain(unit), "uM")
        and not {"unit", "molar_mass"} & settings.keys()
    ):
        raise InputError(
            f"The analyte is given as {amount} {unit}, with no molar mass. Add one, as in --set "
            "molar_mass=50kDa. If that unit is only the software's default, correct it with --set unit=nM."
        )
    return _amount_in(f"{amount} {unit}", settings)


def _gator(path: Path, sheet: table.Sheet, settings: Mapping[str, str]) -> Read:
    """The steps and the wells are in two files beside the channel's own."""
    beside = [path.with_name(name) for name in ("ExperimentStep.ini", "Setting.ini")]
    if not (named := _GATOR.fullmatch(path.name)) or not all(each.is_file() for each in beside):
        raise InputError(
            "A Gator's channel must keep its name, such as Assay_1_Channel1.csv, and have ExperimentStep.ini "
            "and Setting.ini beside it."
        )
    (_, *rows), delimiter = _divided(sheet)
    width = max((len(cells) for _, cells in rows), default=0)
    time, response = _pair(rows, 0, width, delimiter, settings, ("response", "time"))
    run, assay, channel = (
        configparser.ConfigParser(interpolation=None, strict=False),
        int(named[1]),
        int(named[2]),
    )
    try:
        for each in beside:
            run.read_string("\n".join(table.open_sheet(each, {}).lines))
        own, wells = run[f"Experiment{assay}"], run["SampleKinetics"]
        steps = np.array([own[f"Step{n + 1}"].split(",")[:4] for n in range(int(own["Num"]))], float)
        flowing = steps[steps[:, 3] == _GATOR_ASSOCIATION]
        held = [wells[f"Well{int(column) * 8 + channel}"].split(",") for column in flowing[:, 0]]
        unit = _GATOR_UNITS[wells["MolarConcentrationUnit"].upper()]
        loaded = [
            wells[f"Well{int(column) * 8 + channel}"].split(",")[-1] for column in steps[steps[:, 3] == 1, 0]
        ]
        analyte, sample = (
            [_entered(each[3], unit, settings) for each in held],
            " over ".join([held[0][-1], *loaded[-1:]]),
        )
        end = steps[np.isin(steps[:, 3], (_GATOR_ASSOCIATION, _GATOR_DISSOCIATION)), 2].max()
        celsius = re.search(
            r'"AssayShakerATemperature":([\d.]+)', run["BasicInformation"].get("PreExperiment", "")
        )
    except InputError:
        raise
    except (configparser.Error, LookupError, ValueError) as error:
        raise InputError(
            f"The Gator's .ini files do not describe this channel ({error}). Copy them again."
        ) from None
    trace = injected(time[time <= end], response[time <= end], analyte, flowing[:, 1:3].ravel().tolist())
    temperature = float(celsius[1]) + 273.15 if celsius else None
    return Read([replace(trace, cycle=assay, sample=sample)], "nm", [path, *beside], temperature)
