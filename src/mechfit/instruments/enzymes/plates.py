"""Plates as readers export them."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mechfit.data import table, units
from mechfit.errors import Ambiguous, InputError, listed

WELL = re.compile(r"(?i)([A-P])0?(\d{1,2})")
_CLOCK = re.compile(r"(?:(?:(\d+)\.)?(\d+):)?(\d+):(\d\d(?:\.\d+)?)")  # days, hours, minutes and seconds
_SPELT = re.compile(r"(?:(\d+)\s*h)?\s*(?:(\d+)\s*min)?\s*(?:(\d+)\s*s)?")
_LEADING = 4  # cells, which may name a row's well and its sample
_FEWEST_TIMES = 3


class Plate(NamedTuple):
    """One entry for each reading."""

    well: np.ndarray
    time: np.ndarray
    signal: np.ndarray


def named(text: str) -> str:
    """A well's name as it is usually written, or nothing."""
    return f"{match[1].upper()}{int(match[2])}" if (match := WELL.fullmatch(text.strip())) else ""


def read(path: Path, settings: Mapping[str, str]) -> Plate | None:
    """None unless it is from SoftMax Pro, or is a table with a column or a row for each well."""
    sheets = table.open_sheets(path, settings.get("sheet"))
    found = []
    for sheet in (
        [sheets[table.chosen(sheets, settings["sheet"])]] if "sheet" in settings else sheets.values()
    ):
        if sheet.lines[:1] and sheet.lines[0].startswith("##BLOCKS"):
            found += _softmax(sheet.rows("\t"), settings)
            continue
        for delimiter in "\t;,"[: 1 if sheet.cells else None]:
            top = sheet.rows(delimiter, 200)
            if reader := _by_columns if any(map(_heads_wells, top)) else _by_rows if _blocks(top) else None:
                found += reader(sheet.rows(delimiter), "" if sheet.cells else delimiter, settings)
                break
    return _chosen(found, settings) if found else None


def _chosen(found: list[tuple[str, Plate]], settings: Mapping[str, str]) -> Plate:
    wanted = re.sub(r" ?nm$", "", settings.get("read", "").strip())
    chosen = [plate for at, (name, plate) in enumerate(found, start=1) if wanted in ("", name, f"#{at}")]
    if len(chosen) != 1:
        names = listed((f"{name} (#{at})" for at, (name, _) in enumerate(found, start=1)), 12)
        message = f"It holds the reads {names}. Choose one, as in --set read={found[0][0]}."
        reads = [name for name, _ in found]
        raise Ambiguous(
            message, "read", (n if reads.count(n) == 1 else f"#{at}" for at, n in enumerate(reads, 1))
        )
    return chosen[0]


def _heads_wells(row: table.Row) -> bool:
    return sum(bool(named(cell)) for cell in row[1]) > 1 and any(
        re.match("(?i)time", cell) for cell in row[1]
    )


def _by_columns(
    rows: list[table.Row], delimiter: str, settings: Mapping[str, str]
) -> list[tuple[str, Plate]]:
    found: list[tuple[str, Plate]] = []
    for at, (_, header) in ((at, row) for at, row in enumerate(rows) if _heads_wells(row)):
        clock = next(place for place, cell in enumerate(header) if re.match("(?i)time", cell))
        readings, ended = list[tuple](), 0
        for line, cells in itertools.takewhile(lambda row: not _heads_wells(row), rows[at + 1 :]):
            timed = "".join(cells[clock : clock + 1])[:1].isdigit()
            if timed and ended and readings and len([*filter(None, cells)]) == len([*filter(None, header)]):
                raise InputError(f"Line {ended} interrupts the readings. Delete it.")
            if (ended := ended or line * (not timed) * bool(readings)) or not timed:
                continue
            if len(cells) > len(header) and any(cells[len(header) :]):
                raise InputError(f"Line {line} has more cells than its header. Export the plate again.")
            seconds = _seconds(cells[clock], header[clock])
            readings += [
                (line, named(n), seconds, v) for n, v in zip(header, cells, strict=False) if named(n)
            ]
        found.append((str(len(found) + 1), _plate(readings, delimiter, settings)))
    return found


def _blocks(rows: list[table.Row]) -> list[tuple[int, int, dict[str, table.Row]]]:
    """For each row of times that has wells below it: its place, its first time's column, and those wells."""
    found = []
    for at, (_, cells) in enumerate(rows):
        first = next((n + 1 for n, cell in enumerate(cells[:_LEADING]) if re.match("(?i)time", cell)), 0)
        if not first or sum(cell[:1].isdigit() for cell in cells[first:]) < _FEWEST_TIMES:
            continue
        wells: dict[str, table.Row] = {}
        for line, own in rows[at + 1 :]:
            if any(re.match("(?i)time", cell) for cell in own[:first]):
                break
            if well := named(own[0]) or named("".join(own[:2]) * (first > 1)):
                if well in wells:
                    raise InputError(f"Line {line} has the well {well} again, with no times of its own.")
                wells[well] = line, own
        found += [(at, first, wells)] * bool(wells)
    return found


def _by_rows(rows: list[table.Row], delimiter: str, settings: Mapping[str, str]) -> list[tuple[str, Plate]]:
    """As Tecan and BMG readers write it. Where the times start again, another read stands beside."""
    found: list[tuple[str, Plate]] = []
    for at, first, wells in _blocks(rows):
        header = rows[at][1]
        places = [place for place in range(first, len(header)) if header[place]]
        for line, cells in wells.values():
            if any(cell for place, cell in enumerate(cells) if place >= first and place not in places):
                raise InputError(f"Line {line} has a reading with no time above it. Export the plate again.")
        try:
            seconds = np.array([_seconds(header[place], header[first - 1]) for place in places])
        except InputError as error:
            raise InputError(f"Line {rows[at][0]} must hold the times: {error}") from None
        for own in np.split(np.arange(len(places)), np.flatnonzero(np.diff(seconds) <= 0) + 1):
            readings = [
                (line, well, seconds[n], "".join(cells[places[n] : places[n] + 1]))
                for well, (line, cells) in wells.items()
                for n in own
            ]
            found.append((str(len(found) + 1), _plate(readings, delimiter, settings)))
    return found


def _seconds(text: str, heading: str = "") -> float:
    if match := _CLOCK.fullmatch(text):
        return float(np.dot([float(each or 0) for each in match.groups()], (86400, 3600, 60, 1)))
    if (match := _SPELT.fullmatch(text)) and any(match.groups()):
        return float(np.dot([float(each or 0) for each in match.groups()], (3600, 60, 1)))
    unit = re.sub(r"(?i)time|[\[\]()_]", "", heading).strip() * (not units.unit_of(text))
    return units.quantity("time", f"{text.replace(',', '.')} {unit}", "s")


def _softmax(rows: list[table.Row], settings: Mapping[str, str]) -> list[tuple[str, Plate]]:
    """Each read is a grid of the plate, with its wavelengths side by side. Reduced values follow."""
    found = []
    for at in (at for at, (_, cells) in enumerate(rows[:-2]) if cells[0] == "Plate:"):
        facts, header = rows[at][1], rows[at + 1][1]
        if (
            len(facts) < 17
            or facts[4] not in ("Kinetic", "Endpoint")
            or facts[3] not in ("PlateFormat", "TimeFormat")
        ):
            raise InputError("Export a kinetic or endpoint read from SoftMax Pro, as a plate or as columns.")
        count_at = 14 + (facts[5] == "Fluorescence")  # which has a field more
        names, readings = facts[count_at + 1].split(), dict[int, list[tuple]]()
        starts = [place for place, cell in enumerate(header) if cell in ("1", "A1")]
        first, seconds = 0, 0.0
        for line, cells in rows[at + 2 :]:
            if cells[0].startswith("~End") or (not any(cells[:2]) and cells[2:5] == header[2:5]):
                break
            if any(cells[:2]):
                first, seconds = line, _seconds(cells[0]) if cells[0] else 0.0
            for place, cell in enumerate(cells[: len(header)]):
                if place >= 2 and header[place] and cell:
                    well = named(header[place]) or named(f"{chr(ord('A') + line - first)}{header[place]}")
                    block = int(np.searchsorted(starts, place, "right"))
                    readings.setdefault(block, []).append((line, well, seconds, cell))
        if len(readings) != len(names):
            raise InputError(
                "Its wavelengths do not stand side by side. Export it from SoftMax Pro as a plate."
            )
        found += [
            (name, _plate(own, "\t", settings)) for name, own in zip(names, readings.values(), strict=True)
        ]
    return found


def _plate(readings: list[tuple], delimiter: str, settings: Mapping[str, str]) -> Plate:
    """Wells that were not read are left out, and so are readings beyond the detector's range."""
    kept = [
        each
        for each in readings
        if each[3] and not re.fullmatch(r"(?i)#Sat|OVRFLW|OVER|N/?AN?|Range\?", each[3])
    ]
    grid = table.Grid(["signal"], [(line, [text]) for line, _, _, text in kept], delimiter)
    signal = table.numbers(grid, {"signal": 0}, settings)["signal"]
    return Plate(np.array([each[1] for each in kept]), np.array([each[2] for each in kept]), signal)
