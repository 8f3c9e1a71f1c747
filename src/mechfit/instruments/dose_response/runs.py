"""Which readings are of one run: a plate, a day or an experiment, whose potency may differ from another's."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mechfit.arrangement import layouts
from mechfit.data.part import Whole
from mechfit.instruments.common.curves import codes
from mechfit.instruments.dose_response import policy

DAY = "day"
FILE = "file"
PLATE = "plate"
REPLICATE = "replicate"
_NUMBER = r"([ _]?(no\.?|number|id|name|#))?"
# Each with its headings, from the widest to the narrowest.
LEVELS = {
    DAY: rf"day{_NUMBER}",
    "date": r"((assay|run|experiment)[ _])?date",
    "biological replicate": rf"bio(logical)?[ _]?rep(licate|eat)?\.?{_NUMBER}",
    "experiment": rf"exp(eriment|t)?\.?{_NUMBER}",
    "run": rf"run{_NUMBER}",
    PLATE: layouts.PLATE.pattern.removeprefix("(?i)"),
}
_FROM_THE_WIDEST = *(each for each in LEVELS if each != PLATE), FILE, PLATE, REPLICATE
_OF_ANY_FILE = DAY, "date"  # whereas each file may have an experiment 1 of its own


class Runs(NamedTuple):
    level: str  # what each of them is
    numbers: np.ndarray  # by row


def widest(names: Mapping[str, Sequence[str]]) -> Runs | None:
    """The plates of one day share its cells and its stocks, so only days are independent if there are any."""
    for level in _FROM_THE_WIDEST:
        if len(set(names.get(level, ()))) > 1:
            texts = np.array(names[level], object)
            files = np.array(names.get(FILE, [""] * len(texts)), object)
            if level == FILE and PLATE in names:
                return Runs(PLATE, codes(files, names[PLATE]))
            is_within_files = level not in _OF_ANY_FILE and codes(files, texts).max() > codes(files).max()
            return Runs(level, codes(files, texts) if is_within_files else codes(texts))
    return None


@functools.lru_cache(4)
def replicates_differ(whole: Whole) -> bool:
    """Whether what sets a numbered replicate apart from its sample's others at one dose does so at the next.

    Wells of one plate do not behave so, and separate runs do. A screen's samples are judged together.
    """
    dose = whole.columns["dose"]
    response = whole.columns["response"]
    rows = np.flatnonzero((whole.roles == "") & np.isfinite(dose + response))
    sample = whole.samples[rows]
    replicate = whole.replicates[rows]
    if not replicate.any():
        return False
    tube = codes(sample, dose[rows])
    counts = np.bincount(tube)[tube]
    # Signs, so that a failed well or one noisy sample counts for no more than the rest.
    apart = np.sign(np.round(response[rows] - np.bincount(tube, response[rows])[tube] / counts, 12))
    order = np.lexsort((dose[rows], replicate, sample))
    is_next = (np.diff(sample[order]) == 0) & (np.diff(replicate[order]) == 0) & (np.diff(tube[order]) != 0)
    products = (apart[order][1:] * apart[order][:-1])[is_next]
    # Of two replicates, each says what the other does.
    copies = (counts / np.maximum(counts - 1, 1))[order][1:][is_next]
    return bool(products.sum() > policy.RUNS_DIFFER * np.sqrt(np.sum(copies * products**2)))
