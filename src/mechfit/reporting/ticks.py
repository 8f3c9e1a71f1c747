"""Round values along an axis, and how they are written."""

import math

import numpy as np

from mechfit.reporting.rounding import minus

_PLAIN = range(-4, 6)  # powers of ten at which a number is written without an exponent


def linear(lo: float, hi: float, most: int, *, whole: bool = False) -> dict[float, str]:
    """At least two, with at most `most` steps in the range unless that leaves fewer."""
    power = math.floor(math.log10((hi - lo) / most))
    steps = [(digit, each) for each in (power - 1, power, power + 1) for digit in (1, 2, 2.5, 5)]
    steps = [(digit, each) for digit, each in steps if not whole or digit * 10.0**each % 1 == 0] or [(1, 0)]

    def values(digit: float, power: int) -> np.ndarray:
        step = digit * 10.0**power
        return step * np.arange(math.ceil(lo / step - 1e-9), math.floor(hi / step + 1e-9) + 1)

    wide = next((at for at, (d, p) in enumerate(steps) if d * 10.0**p * most >= hi - lo), len(steps) - 1)
    digit, power = next((each for each in steps[wide::-1] if len(values(*each)) > 1), steps[0])
    found = values(digit, power)
    last = power - (digit == 2.5)
    size = math.floor(math.log10(np.abs(found).max(initial=10.0**power)) + 1e-9)
    if size in _PLAIN:
        return {value: minus(f"{value:.{max(-last, 0)}f}") for value in found}
    return {v: minus(f"{v / 10.0**size:.{max(size - last, 0)}f}e{size}") if v else "0" for v in found}


def logarithmic(lo: float, hi: float, most: int) -> dict[float, str]:
    """Along an axis of base-ten logarithms. They are written as the values themselves."""
    powers = list(linear(lo, hi, most, whole=True))
    if len(powers) < 2:
        plain = linear(10**lo, 10**hi, most)
        return {math.log10(value): text for value, text in plain.items() if value > 0}
    return {p: f"{10.0**p:g}" if round(p) in _PLAIN else minus(f"1e{p:.0f}") for p in powers}
