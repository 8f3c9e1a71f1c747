"""Thermograms: MicroCal's .itc, TA's .ta, which is a reduced .itc, and Origin's bare trace."""

import re
from collections.abc import Mapping

import numpy as np

from mechfit.data import table, units
from mechfit.data.reading import Reading
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.instruments.itc.formats import integration
from mechfit.remedies import Drop, Question, Remedy


def read_marked(sheet: table.Sheet, settings: Mapping[str, str]) -> Reading | None:
    """None if this is not an .itc or .ta file."""
    lines = [(number, line.strip()) for number, line in enumerate(sheet.lines, start=1) if line.strip()]
    if not lines or lines[0][1].upper() != "$ITC":
        return None
    begins = next((at for at, (_, line) in enumerate(lines) if re.fullmatch(r"@ ?0\b.*", line)), len(lines))
    header = lines[:begins]
    samples: list[list[float]] = []
    marks: list[tuple[int, float]] = []  # for each shot, the number of samples before it and its volume
    # The last line is left out: a run that was cut off may end in the middle of a number.
    for number, line in lines[begins + 1 : -1]:
        if not line.startswith("@"):
            samples.append(_numbers(number, line, 2))
            continue
        shot, volume = _numbers(number, line[1:], 2)
        if shot != len(marks) + 1:
            raise InputError(
                f"Line {number} begins shot {shot:g} where shot {len(marks) + 1} is due, so the file was "
                "edited. Give it as the instrument wrote it. The setting leave_out leaves a shot out."
            )
        marks.append((len(samples), volume))
    stated = [_numbers(number, line[1:], 1)[0] for number, line in _block(header, "#")[:5]]
    if len(stated) < 5 or not marks or not marks[0][0]:
        raise InputError("The thermogram is cut short, before its first shot. Copy the file again.")
    if len({line.count(",") for _, line in lines[begins + 1 : -1] if line[0] != "@"}) > 1:
        raise InputError("Its rows differ in their number of commas, so it was damaged. Copy the file again.")
    time, power = np.array(samples).T
    # Only MicroCal's own files have the block of constants, and those are always in ucal/s.
    power = _in_microcalories(power, settings, known=any(line[0] == "%" for _, line in header))
    starts = time[[at - 1 for at, _ in marks]]
    shots = np.array([volume for _, volume in marks])
    reading = integration.reading(time, power, starts, shots, _windows(settings))
    conditions = dict(zip(("syringe", "cell", "cell_volume"), 1000 * np.array(stated[1:4]), strict=True))
    reading.fields |= {name: value for name, value in conditions.items() if value}
    reading.fields["temperature"] = stated[4] + 273.15
    planned = _numbers(header[1][0], header[1][1][1:], 1)[0]
    if len(marks) < planned:
        note = f"The run stopped after {len(marks)} of its {planned:g} planned shots."
        reading.findings.insert(0, Finding("warn", "aborted", note))
    return reading


def read_unmarked(sheet: table.Sheet, settings: Mapping[str, str]) -> Reading | None:
    """None if this is not Origin's table of time and power."""
    grid = table.find_grid(sheet, ("time", "cp"))
    if grid is None:
        return None
    examples = {"delay": "60s", "spacing": "180s", "shots": "2uL,18x10uL"}
    missing = [name for name in examples if name not in settings]
    if missing:
        raise InputError(
            f"This trace of power does not mark its shots, so it needs the {listed(missing)}.",
            Remedy.of(
                "If you do not have the .itc file", *(Question(name, examples[name]) for name in missing)
            ),
        )
    if any(cell.lower() not in ("time", "cp") for cell in grid.header if cell):
        raise InputError("Origin's trace has just the columns time and cp, in s and ucal/s. Export it again.")
    found = table.numbers(grid, {name: table.place(grid.header, name) for name in ("time", "cp")}, settings)
    shots = volumes(settings["shots"])
    delay, spacing = (units.quantity(name, settings[name], "s") for name in ("delay", "spacing"))
    starts = delay + spacing * np.arange(len(shots))
    if not len(starts) or not found["time"][0] < starts[0] < starts[-1] < found["time"][-1]:
        raise InputError(
            f"These shots do not lie within the trace, which ends at {found['time'][-1]:g} s. Correct delay, "
            "spacing or shots."
        )
    power = _in_microcalories(found["cp"], settings, known=True)
    return integration.reading(found["time"], power, starts, shots, _windows(settings))


def volumes(text: str) -> np.ndarray:
    found = []
    for part in text.split(","):
        count, _, volume = part.strip().rpartition("x")
        if not re.fullmatch(r"\d{0,3} ?", count):
            raise InputError(f"shots={text} is not a list of volumes. Write it like 2uL,22x12uL.")
        found += [units.quantity("shots", volume, "uL")] * int(count.strip() or 1)
    return np.array(found)


def _block(header: list[tuple[int, str]], prefix: str) -> list[tuple[int, str]]:
    return [(number, line) for number, line in header if line.startswith(prefix)]


def _numbers(number: int, line: str, count: int) -> list[float]:
    try:
        values = [float(cell) for cell in line.split(",")[: count if count > 1 else None]]
    except ValueError:
        values = []
    if len(values) != count or not np.isfinite(sum(values)):
        raise InputError(
            f"Line {number} has {line[:40]!r} where a thermogram has "
            f"{'a number' if count == 1 else 'numbers'} with decimal points. Give the file as the instrument "
            "wrote it."
        )
    return values


def _in_microcalories(power: np.ndarray, settings: Mapping[str, str], *, known: bool) -> np.ndarray:
    unit = units.plain(settings.get("power_unit", "ucal/s" if known else ""))
    if not unit or not units.convertible(unit, "ucal/s"):
        cause = f"{unit!r} is not a unit of power" if unit else "The file does not state its unit of power"
        raise InputError(f"{cause}.", Remedy.of("", Question("power_unit", choices=("ucal/s", "uW"))))
    if known and not np.isclose(units.convert(1.0, unit, "ucal/s"), 1):
        raise InputError(f"MicroCal writes power in ucal/s, not {unit}.", Remedy.of("", Drop("power_unit")))
    return units.convert(power, unit, "ucal/s")


def _windows(settings: Mapping[str, str]) -> dict[int, float]:
    windows = {}
    for part in filter(str.strip, settings.get("windows", "").split(",")):
        shot, _, length = part.partition(":")
        if not shot.strip().isdecimal() or not length:
            raise InputError(f"windows={settings['windows']} is not understood. Write it like 3:120s,7:200s.")
        windows[int(shot)] = units.quantity("windows", length, "s")
    return windows
