"""In a plain table of melts, tell a heating from a cooling."""

import numpy as np

from mechfit.arrangement.long import Label, Long, Standing, codes, filled, members
from mechfit.formats import Ramp

_TURN = 0.25  # of the range of temperatures; a smaller step back is jitter
_FEWEST_READINGS = 5  # of a ramp; in fewer, the table has only gone back to the start of the next curve


def label(long: Long, column: str) -> None:
    """Add the label ramp, if any curve goes up and also down."""
    temperature = long.columns[column].numbers
    others = [
        each.numbers.tolist() for name, each in long.columns.items() if name not in (column, long.measured)
    ]
    texts = filled(len(long), "")
    has_both = False
    for rows in members(codes(long.repeat, *others)):
        rows = rows[np.isfinite(temperature[rows])]
        texts[rows] = _directions(temperature[rows])
        has_both |= len(set(texts[rows])) > 1
    if has_both:
        texts[texts == ""] = Ramp.HEATING.value
        long.labels.append(Label(title="ramp", texts=texts, standing=Standing.NAMED))


def _directions(temperature: np.ndarray) -> np.ndarray:
    """The reading at which it turns goes with the earlier ramp."""
    found = filled(len(temperature), Ramp.HEATING.value)
    if len(temperature) < _FEWEST_READINGS:
        return found
    least = _TURN * np.ptp(temperature)
    jumps = np.flatnonzero(np.abs(np.diff(temperature)) > least) + 1
    direction = ""
    for rows in np.split(np.arange(len(temperature)), jumps):
        start = 0
        while start < len(rows) - 1:
            rising, end = _first_ramp(temperature[rows[start:]], least)
            if end >= _FEWEST_READINGS - 1 and rising is not None:
                own = Ramp.HEATING if rising else Ramp.COOLING
                found[rows[start + bool(start)] if direction else 0 :] = own.value
                direction = own.value
            start += end
    return found


def _first_ramp(temperature: np.ndarray, least: float) -> tuple[bool | None, int]:
    """Whether it rises, if it moves at all, and the place of its last reading."""
    last = len(temperature) - 1
    moved = np.flatnonzero(np.abs(temperature - temperature[0]) > least)
    if not len(moved):
        return None, last
    rising = bool(temperature[moved[0]] > temperature[0])
    forward = temperature if rising else -temperature
    turned = np.flatnonzero(np.maximum.accumulate(forward[moved[0] :]) - forward[moved[0] :] > least)
    return rising, int(np.argmax(forward[: moved[0] + turned[0]])) if len(turned) else last
