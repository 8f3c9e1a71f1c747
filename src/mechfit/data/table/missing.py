"""Numbers that stand for a missing value, such as -999, told from readings that happen to be the same."""

import re

import numpy as np

# Rows of nines, the -8888 and -7777 of surveys, the -999.25 of loggers, and what a 16-bit integer bottoms at.
_CODE = re.compile(r"-?(9{2,}(\.9+)?|8{4,}|7{4,}|9{3,}8)|-999\.25|-3276[78]")
_VAST = 1e20  # instruments write 9.9e37 or the largest float, which no laboratory's unit reaches
_FAR = 3  # times the largest reading. The top of a rising curve is nearer than that to the points below it.
_FAR_FOR_99 = 20  # a percentage may truly be 99 or 99.9 beside much smaller ones
_NEXT_STEP = 1.5  # a dilution series goes on if its next ratio is below the last one to this power
_FEWEST_OTHERS = 3  # distinct readings; fewer do not show what is usual


def are_codes(values: np.ndarray, peers: np.ndarray | None = None) -> np.ndarray:
    """Which values are codes that stand far from the other readings.

    `peers` are further readings of the same kind. They decide where `values` has too few of its own.
    """
    suspects = _suspects(values)
    if not suspects:
        return np.zeros(len(values), bool)
    others = _without(values, suspects)
    if len(others) < _FEWEST_OTHERS and peers is not None:
        others = _without(peers, _suspects(peers))
    if len(others) < _FEWEST_OTHERS:
        return np.zeros(len(values), bool)
    return np.isin(values, [code for code in suspects if _stands_far(code, others)])


def _suspects(values: np.ndarray) -> list[float]:
    sizes = np.abs(values)
    short = np.unique(values[(sizes >= 99) & (sizes < _VAST) & (np.round(values, 4) == values)])
    vast = np.unique(values[np.isfinite(values) & (sizes >= _VAST)])
    return [value for value in short.tolist() if _CODE.fullmatch(f"{value:.15g}")] + vast.tolist()


def _without(values: np.ndarray, suspects: list[float]) -> np.ndarray:
    """The distinct readings, in rising order."""
    return np.unique(values[np.isfinite(values) & ~np.isin(values, suspects)])


def _stands_far(code: float, others: np.ndarray) -> bool:
    lowest = others[0]
    highest = others[-1]
    largest = max(abs(lowest), abs(highest))
    if abs(code) >= _VAST:
        return bool(abs(code) > largest * _VAST**0.5)
    if code < 0:
        return bool(code < _FAR * min(lowest, 0))
    if code < lowest:
        return bool(_FAR * code < lowest and lowest - code > highest - lowest)
    if others[-2] > 0 and code / highest <= (highest / others[-2]) ** _NEXT_STEP:
        return False
    return bool(code > largest * (_FAR_FOR_99 if code < 100 else _FAR))
