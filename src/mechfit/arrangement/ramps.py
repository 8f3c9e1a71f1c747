"""In a plain table of melts, tell a heating from a cooling."""

import numpy as np

from mechfit.arrangement.long import Label, Long, Standing, codes, filled, members
from mechfit.formats import Curve, Ramp, Read, ramps

_JUMP = 0.25  # of the range of temperatures; a larger step between two rows starts another curve
_FEWEST_READINGS = 5  # of a ramp; fewer may rise or fall by chance, in a table that is in no order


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
    """A few readings between two jumps go with the ramp before them."""
    found = filled(len(temperature), Ramp.HEATING.value)
    if len(temperature) < _FEWEST_READINGS:
        return found
    least = _JUMP * np.ptp(temperature)
    jumps = np.flatnonzero(np.abs(np.diff(temperature)) > least) + 1
    is_first = True
    for rows in np.split(np.arange(len(temperature)), jumps):
        # The curve's values are its rows, so that each ramp says where it begins.
        for ramp in ramps.divided(Curve(read=Read(title=""), value=rows, temperature=temperature[rows])):
            if len(ramp.value) >= _FEWEST_READINGS and np.ptp(temperature[ramp.value]) > least:
                found[0 if is_first else ramp.value[0] :] = str(ramp.ramp)
                is_first = False
    return found
