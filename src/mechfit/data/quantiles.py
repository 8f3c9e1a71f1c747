"""Quantiles of draws. A fit's checks take hundreds, and sorting gives them in a fifth of NumPy's time."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def quantiles(draws: np.ndarray, levels: ArrayLike) -> Any:
    """As `np.quantile(draws, levels)`."""
    return of_sorted(np.sort(draws, axis=None), levels)


def by_point(draws: np.ndarray, levels: ArrayLike) -> np.ndarray:
    """As `np.quantile(draws, levels, axis=0)`, for draws by draw and point."""
    rows = draws.T.copy()
    rows.sort()
    return of_sorted(rows.T, levels)


def of_sorted(ordered: np.ndarray, levels: ArrayLike) -> Any:
    """Along the first axis, for one level or a list of them."""
    if isinstance(levels, list | tuple | np.ndarray):
        return np.array([of_sorted(ordered, level) for level in levels])
    last = len(ordered) - 1
    below, share = divmod(last * float(levels), 1)  # type: ignore[arg-type]
    lower = ordered[int(below)] * 1.0
    found = lower + share * (ordered[min(int(below) + 1, last)] * 1.0 - lower)
    # A NaN is sorted last, and leaves every quantile undefined.
    is_undefined = ordered[last] != ordered[last]
    return np.where(is_undefined, np.nan, found)[()] if is_undefined.any() else found
