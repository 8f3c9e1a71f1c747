"""Concentrations as they are written in a sentence."""

from mechfit.data import units


def molar(micromolar: float, digits: int = 2) -> str:
    return units.written(micromolar, "uM", digits)
