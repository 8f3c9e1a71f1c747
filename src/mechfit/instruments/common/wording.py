"""Quantities as they are written in a sentence."""

from mechfit.data import units


def written(value: float, unit: str, digits: int = 2) -> str:
    factor, unit = units.readable(value, unit)
    return f"{float(f'{factor * value:.{digits}g}'):g} {units.pretty(unit)}".strip()


def molar(micromolar: float, digits: int = 2) -> str:
    return written(micromolar, "uM", digits)
