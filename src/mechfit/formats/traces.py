"""What the formats of biosensors share: columns of times and responses, and a file for each sensor."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mechfit.errors import InputError
from mechfit.formats.file import File, Line, Page
from mechfit.formats.numbers import Numbers
from mechfit.formats.readings import Curve, Injection, Purpose, Readings


def filled(curve: Curve, page: Page, lines: Sequence[Line], *, time: int, response: int) -> Curve:
    """With the readings of two columns, from the lines in which both hold something."""
    own = [line for line in lines if line.text(time) and line.text(response)]
    if not own:
        raise InputError("A curve has a heading but no readings. Export the data again.")
    times = [line.cell(time) for line in own]
    responses = [line.cell(response) for line in own]
    numbers = Numbers(page, [*responses, *times])
    value, marks = numbers.readings(responses)
    return replace(curve, time=in_order(numbers.exactly(times, "the time")), value=value, marks=marks)


def in_order(time: np.ndarray) -> np.ndarray:
    backwards = np.diff(time) < 0
    if backwards.any():
        raise InputError(f"The time runs backwards after {time[np.argmax(backwards)]:g} s. Export it again.")
    return time


def refuse_wider(lines: Sequence[Line], width: int) -> None:
    for line in lines:
        if any(line.texts[width:]):
            raise InputError(f"Line {line.number} has more cells than the header. Export the data again.")


def role(injections: Sequence[Injection], *, has_ligand: bool) -> Purpose | None:
    if not has_ligand:
        return Purpose.REFERENCE
    return Purpose.BLANK if all(each.concentration.value == 0 for each in injections) else None


def of_sensors(files: Sequence[File], read: Callable[[File], Readings | None]) -> Readings | None:
    """One run, from the files of its folder."""
    sensors = []
    for file in files:
        try:
            sensor = read(file)
            if sensor is None:
                raise InputError("It does not hold what its name suggests. Copy it again.")
        except InputError as error:
            raise error.within(file.path.name) from None
        sensors.append(replace(sensor, files=sensor.files or (file.path,)))
    if not sensors:
        return None
    return replace(
        sensors[0],
        curves=tuple(curve for sensor in sensors for curve in sensor.curves),
        files=tuple(dict.fromkeys(path for sensor in sensors for path in sensor.files)),
        is_one_sensor=False,
    )
