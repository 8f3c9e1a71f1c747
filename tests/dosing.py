"""Plates of dose-response curves whose truth is known."""

import numpy as np
from arranging import written

ROWS = "ABCDEFGHIJKLMNOP"
DOSES = 10 / 3.0 ** np.arange(10)


def left(dose, IC50, hill=1.0, bottom=0.0):
    """The share of the control's signal."""
    return bottom + (1 - bottom) / (1 + (dose / IC50) ** hill)


def plate(name, potencies, *, high=1000.0, low=100.0, noise=0.0, pattern=None, seed=0, roles=None):
    """96 wells: a series in each row, between a column of each control. Writes a grid and its layout."""
    rng = np.random.default_rng(seed)
    untreated, full = roles or ("vehicle", "positive control")
    shares = np.array([[1, *left(DOSES, IC50), 0] for IC50 in potencies.values()] * (8 // len(potencies)))
    signal = (low + (high - low) * shares) * (1 if pattern is None else pattern)
    signal += noise * abs(high - low) * rng.normal(size=signal.shape)
    written(
        f"{name}.csv", [["", *range(1, 13)], *([ROWS[at], *row] for at, row in enumerate(signal.round(3)))]
    )
    lines = [["well", "sample", "dose (uM)", "role"]]
    for row, sample in zip(ROWS, [*potencies] * (8 // len(potencies)), strict=False):
        lines += [[f"{row}1", "", "", untreated], [f"{row}12", "", "", full]]
        lines += [[f"{row}{at}", sample, dose, ""] for at, dose in enumerate(DOSES, start=2)]
    written(f"{name}_layout.csv", lines)
    return signal
