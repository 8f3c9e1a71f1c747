"""A plot of any table, for a record that draws none of its own."""

from collections.abc import Mapping

import numpy as np

from mechfit.data.panels import Layer, Plot
from mechfit.data.reading import Reading
from mechfit.data.record import Record, family_of
from mechfit.data.sketch import Pick, Sketch
from mechfit.data.units import labelled
from mechfit.views import sheets

_MOST_PICKS = 2000  # points; among more, none can be singled out
# An axis is logarithmic if its values span this ratio, and half of them lie in its first eighth.
_WIDE_RANGE = 100
_CROWDED_SHARE = 1 / 8


def sketch(kind: type[Record], reading: Reading, settings: Mapping[str, str]) -> Sketch | None:
    """The measurements against the column that the experiment varies. `reading` has excluded nothing."""
    part = reading.part
    units = kind.units("column")
    in_order = dict.fromkeys([*(part.columns if part else ()), *units])
    names = [
        name
        for name in in_order
        if name in units
        and np.ndim(reading.fields.get(name, 0)) == 1
        and name not in (family_of(kind).intake.piece, "curve")
    ]
    if not names:
        return None
    varied = family_of(kind).series
    across = varied if varied in names else names[0]
    measured = list(part.columns)[-1] if part else names[-1]
    others = [name for name in names if name != across]
    if others:
        up = measured if measured in others else others[0]
        x = np.asarray(reading.fields[across], float)
        x_label = labelled(across, units[across])
    else:
        up = across
        x = np.arange(len(reading.fields[up])) + 1.0
        x_label = "row"
    y = np.asarray(reading.fields[up], float)

    log_x = _is_logarithmic(x)
    if log_x:  # zero is drawn a little below the least that is not
        x = np.log10(np.where(x > 0, x, x[x > 0].min() / 4))
    if part and measured in part.cells and len(part.lines) == len(y) <= _MOST_PICKS:
        layers, picks = _clickable(x, y, part.cells[measured].addresses(), settings)
        hint = "Click a point to leave it out, or to take it back."
    else:
        layers = [Layer("points" if len(y) <= _MOST_PICKS else "line", x, y)]
        picks = []
        hint = ""
    plot = Plot(layers, x_label=x_label, y_label=up, y_unit=units[up], log_x=log_x)
    return Sketch("The measurements", hint, plot, picks)


def _is_logarithmic(x: np.ndarray) -> bool:
    positive = x[x > 0]
    if not x.min() >= 0 or not len(positive):
        return False
    return bool(np.median(positive) < _CROWDED_SHARE * x.max() and x.max() > _WIDE_RANGE * positive.min())


def _clickable(
    x: np.ndarray, y: np.ndarray, cells: list[str], settings: Mapping[str, str]
) -> tuple[list[Layer], list[Pick]]:
    out = np.array([sheets.is_excluded(each, settings) for each in cells])
    stated = settings.get("exclude", "")
    layers = [
        Layer("points", x[~out], y[~out]),
        Layer("points", x[out], y[out], tone="faint", label="left out"),
    ]
    picks = [
        Pick(0, "exclude", np.array(cells)[~out].tolist(), stated),
        Pick(1, "exclude", np.array(cells)[out].tolist(), stated),
    ]
    return layers, picks
