"""What the wells of one file have in common: their picture as a plate, and how bright a full well is."""

import functools
from typing import NamedTuple

import numpy as np

from mechfit.data.part import Whole
from mechfit.data.screening import Plate, Well
from mechfit.formats import wells
from mechfit.instruments.common.curves import codes, members
from mechfit.instruments.shift import policy


class Overview(NamedTuple):
    plate: Plate | None  # unless its melts are not named as wells, or several have one name
    span: float | None  # of the signal of its brighter wells, if it has enough to tell


@functools.lru_cache(1)  # a file's wells are read one after another
def overview(whole: Whole) -> Overview:
    signal = whole.columns["signal"]
    melts = members(codes(whole.wells, whole.samples, whole.replicates))
    spans = [float(np.fmax.reduce(signal[rows]) - np.fmin.reduce(signal[rows])) for rows in melts]
    known = [each for each in spans if np.isfinite(each)]
    span = float(np.quantile(known, policy.BRIGHTER)) if len(known) >= policy.FEWEST_ON_A_PLATE else None
    pairs = zip(melts, spans, strict=True)
    named = [(whole.wells[rows[0]], Well(own, whole.roles[rows[0]])) for rows, own in pairs]
    named = [(name, well) for name, well in named if wells.named(name)]
    if not named or len(dict(named)) < len(named):
        return Overview(None, span)
    return Overview(Plate(wells=dict(named), signal="range of the signal"), span)
