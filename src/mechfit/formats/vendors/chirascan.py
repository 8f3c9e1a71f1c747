"""The ProData CSV of an Applied Photophysics Chirascan: melts, spectra and kinetics of up to four dimensions.

Each property has blocks of one or two dimensions, and lines such as `Cell:,1` above them fix the others.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mechfit.errors import InputError, listed
from mechfit.formats import ramps
from mechfit.formats.file import Cell, File, Line, Page
from mechfit.formats.numbers import Numbers, is_numeric
from mechfit.formats.readings import Curve, Read, Readings, Technique

_SIGNALS = {
    "CircularDichroism": "mdeg",
    "Fluorescence": "",
    "Absorbance": "OD",
}  # the first that it has is read
_SAMPLE = re.compile(r"#Sample(\d+): *(.*)")

type Place = dict[str, Cell]  # along each dimension


class _Point(NamedTuple):
    property: str
    place: Place
    value: Cell


def read(file: File) -> Readings | None:
    if not file.opens_with("ProDataCSV"):
        return None
    page = file.pages[0]
    start = next((at for at, line in enumerate(page.lines) if line.texts[0].lower() == "data:"), 0)
    points = list(_points(page.lines[start:]))
    properties = list(dict.fromkeys(point.property for point in points))
    signal = next((name for name in _SIGNALS if name in properties), None)
    if signal is None:
        raise InputError("It holds no circular dichroism, fluorescence or absorbance. Export the data again.")
    own = [point for point in points if point.property == signal]
    axis = next((name for name in ("Temperature", "Time") if name in own[0].place), "")
    measured = _by_curve([point for point in points if point.property == "Temperature"], axis)
    numbers = Numbers(page, [point.value for point in own])
    samples = _samples(page)
    curves = []
    for key, series in _by_curve(own, axis).items():
        curve = _curve(series, signal, axis, numbers, samples)
        if axis == "Temperature":
            curves += ramps.divided(_as_measured(curve, measured.get(key, []), numbers))
        else:
            curves.append(curve)
    used = (signal, "Temperature") if axis == "Temperature" else (signal,)
    others = [name for name in properties if name not in used]
    return Readings(
        format="Chirascan",
        technique={"Temperature": Technique.MELT, "Time": Technique.OTHER, "": Technique.SPECTRUM}[axis],
        curves=tuple(curves),
        unused=(f"the properties {listed(others)}",) if others else (),
    )


def _points(lines: Sequence[Line]) -> Iterator[_Point]:
    name = ""
    fixed: Place = {}
    above: list[Line] = []
    for is_body, run in itertools.groupby(lines, lambda line: is_numeric(line.texts[0])):
        if not is_body:
            above = list(run)
            continue
        if len(above) < 2:
            raise InputError(
                f"Line {(above or lines)[0].number} interrupts the readings. Export the data again."
            )
        *leading, dimensions, last = above
        for line in leading:
            if line.texts[0].endswith(":") and line.text(1):
                fixed[line.texts[0].removesuffix(":")] = line.cell(1)
            else:
                name = line.texts[0]
        for line in run:
            place = fixed | {dimensions.texts[0]: line.cell(0)}
            if last.texts[0]:  # with one dimension, the property is named last
                yield _Point(last.texts[0], place, line.cell(1))
                continue
            if len(line.filled) > len(last.filled) + 1:
                raise InputError(f"Line {line.number} has more cells than its header. Export the data again.")
            for at in range(1, len(last.texts)):
                if last.texts[at]:
                    yield _Point(name, place | {dimensions.text(1): last.cell(at)}, line.cell(at))


def _by_curve(points: list[_Point], axis: str) -> dict[tuple[str, ...], list[_Point]]:
    found: dict[tuple[str, ...], list[_Point]] = {}
    for point in points:
        key = tuple(cell.text for dimension, cell in point.place.items() if dimension != axis)
        found.setdefault(key, []).append(point)
    return found


def _samples(page: Page) -> dict[str, str]:
    """By the numbers of their cells."""
    matches = (_SAMPLE.fullmatch(", ".join(line.filled)) for line in page.top)
    return {match[1]: match[2] for match in matches if match}


def _curve(points: list[_Point], signal: str, axis: str, numbers: Numbers, samples: dict[str, str]) -> Curve:
    value, marks = numbers.readings([point.value for point in points])
    x = numbers.exactly([point.place[axis] for point in points], axis.lower()) if axis else None
    place = {dimension: cell for dimension, cell in points[0].place.items() if dimension != axis}
    wavelength = place.pop("Wavelength", None)
    labels = {dimension: cell.text for dimension, cell in place.items()}
    cell = labels.pop("Cell", "")
    repeat = labels.pop("Repeat", "")
    only = next(iter(samples.values())) if len(samples) == 1 else ""
    return Curve(
        read=Read(title=signal, unit=_SIGNALS[signal]),
        value=value,
        marks=marks,
        time=x if axis == "Time" else None,
        temperature=x if axis == "Temperature" else None,
        wavelength=numbers.exactly([wavelength], "the wavelength").item() if wavelength else None,
        position=f"cell {cell}" if cell else "",
        sample=samples.get(cell, only),
        repeat=repeat,
        labels=labels,
    )


def _as_measured(curve: Curve, temperatures: list[_Point], numbers: Numbers) -> Curve:
    """With the temperatures that the probe measured, where the file has them."""
    if len(temperatures) != len(curve.value):
        return curve
    measured, _ = numbers.readings([point.value for point in temperatures])
    assert curve.temperature is not None
    filled = np.where(np.isnan(measured), curve.temperature, measured)
    return replace(curve, temperature=filled, set_temperature=curve.temperature)
