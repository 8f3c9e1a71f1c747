"""Readings as one long table, with a row for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mechfit.data import units
from mechfit.errors import listed
from mechfit.formats.readings import Concentration, Curve, Readings

TIME = "time (s)"
TEMPERATURE = "temperature (degC)"
_FIRST = ("read", "well", "sample")
_LAST = (TIME, TEMPERATURE, "value", "unit", "mark")

type Value = str | float | None
type Piece = Mapping[str, Value | Sequence[Value]]  # by column, one value for all its rows or a list of them


@dataclass(frozen=True)
class Listing:
    columns: dict[str, list[Value]]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_pieces(cls, pieces: Sequence[Piece], notes: Iterable[str] = ()) -> "Listing":
        """Each piece has a list for `value`. A column in which nothing stands is left out."""
        used = dict.fromkeys(name for piece in pieces for name, own in piece.items() if _is_filled(own))
        names = [name for name in _FIRST if name in used]
        names += [name for name in used if name not in (*_FIRST, *_LAST)]
        names += [name for name in _LAST if name in used or name == "value"]
        columns: dict[str, list[Value]] = {name: [] for name in names}
        for piece in pieces:
            values = piece["value"]
            assert isinstance(values, list)
            for name, column in columns.items():
                own = piece.get(name)
                column += _spread(own, len(values))
        return cls(columns, list(notes))

    @classmethod
    def of_readings(cls, readings: Readings) -> "Listing":
        notes = [f"It was read as {readings.format}.", *readings.notes]
        doubts = [each.concentration.doubt for curve in readings.curves for each in curve.injections]
        notes += [doubt for doubt in doubts if doubt][:1]
        if readings.unused:
            notes.append(f"Not listed: {listed(readings.unused)}.")
        return cls.of_pieces([_piece(curve) for curve in readings.curves], notes)


def own_name(heading: str, taken: Iterable[str]) -> str:
    """A file's heading, changed if it would be mistaken for another column."""
    names = {*taken, *_FIRST, *_LAST}
    while heading in names:
        heading += " (in the file)"
    return heading


def _spread(own: Value | Sequence[Value], rows: int) -> Sequence[Value]:
    if own is None or isinstance(own, str | float | int):
        return [own] * rows
    return own


def _is_filled(own: Value | Sequence[Value]) -> bool:
    return any(each not in (None, "") for each in _spread(own, 1))


def _piece(curve: Curve) -> Piece:
    marks: list[Value] = [None] * len(curve.value)
    for each in curve.marks:
        marks[each.index] = each.text
    piece: dict[str, Value | Sequence[Value]] = {
        "read": curve.read.title,
        "well": curve.well,
        "sample": curve.sample,
        "position": curve.position,
        "ligand": curve.ligand,
        "species": curve.species,
        "role": curve.role,
        "cycle": curve.cycle,
        "repeat": curve.repeat,
        "ramp": curve.ramp,
        "wavelength (nm)": curve.wavelength,
        TIME: _numbers(curve.time),
        TEMPERATURE: _numbers(curve.temperature),
        "value": curve.value.tolist(),
        "unit": curve.read.unit,
        "mark": marks,
    }
    if curve.set_temperature is not None:
        piece[f"measured {TEMPERATURE}"] = piece[TEMPERATURE]
        piece[TEMPERATURE] = _numbers(curve.set_temperature)
    for name, concentration in curve.concentrations.items():
        piece |= _stated(name, concentration)
    for number, injection in enumerate(curve.injections, start=1):
        which = f" {number}" if len(curve.injections) > 1 else ""
        piece |= _stated(f"analyte{which}", injection.concentration)
        piece[f"injection{which} start (s)"] = injection.start
        piece[f"injection{which} end (s)"] = injection.end
    for heading, text in curve.labels.items():
        piece[own_name(heading, piece)] = text
    return piece


def _numbers(values: np.ndarray | None) -> list[Value] | None:
    return None if values is None else values.tolist()


def _stated(name: str, concentration: Concentration) -> Piece:
    value = concentration.value
    return {
        name: value.tolist() if isinstance(value, np.ndarray) else value,
        f"{name} unit": units.plain(concentration.unit),
    }
