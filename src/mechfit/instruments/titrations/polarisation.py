"""From what a reader gives of polarised light to the anisotropy, which averages over species."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mechfit.errors import InputError
from mechfit.instruments.titrations import policy
from mechfit.language.distribution import Number


class WorkedOut(NamedTuple):
    columns: dict[str, np.ndarray]  # the anisotropy, and the total intensity if it is known
    notes: list[str]
    from_intensities: bool


def worked_out(given: Mapping[str, np.ndarray], G: float | None) -> WorkedOut | None:
    """`given` has some of parallel, perpendicular, intensity, polarization and anisotropy.

    A `G` that is stated is applied to the two intensities. Without one, the reader's own figure stands.
    """
    columns = {"intensity": given["intensity"]} if "intensity" in given else {}
    by_reader, notes = _by_the_reader(given)
    if "parallel" not in given or "perpendicular" not in given:
        return None if by_reader is None else WorkedOut(columns | {"anisotropy": by_reader}, notes, False)
    along = given["parallel"]
    if G is None and by_reader is not None:
        # The intensity must have the G that the reader used for its own figure.
        across = along * (1 - by_reader) / (1 + 2 * by_reader)
        implied = np.sum(across) / np.sum(given["perpendicular"])
        intensity = _total(along, implied * given["perpendicular"])
        return WorkedOut({"anisotropy": by_reader, "intensity": intensity}, notes, False)
    G = 1.0 if G is None else G
    across = G * given["perpendicular"]
    intensity = _total(along, across)
    notes = [f"The anisotropy was worked out from the two intensities, with G={G:g}."]
    if by_reader is not None:
        notes.append("The reader's own polarization or anisotropy was not used.")
    return WorkedOut({"anisotropy": (along - across) / intensity, "intensity": intensity}, notes, True)


def _total(along: np.ndarray, across: np.ndarray) -> np.ndarray:
    total = along + 2 * across
    if np.any(total <= 0):
        raise InputError("A well's total intensity is zero or less. Write NA there, or check the blank.")
    return total


def _by_the_reader(given: Mapping[str, np.ndarray]) -> tuple[np.ndarray | None, list[str]]:
    """The anisotropy from a column of that or of the polarization, and how it was read."""
    name = "anisotropy" if "anisotropy" in given else "polarization"
    if name not in given:
        return None, []
    values = given[name]
    notes = []
    if np.abs(values).max() > policy.MOST_ANISOTROPY:
        values = values / 1000
        notes.append(f"The {name} was read as thousandths.")
    if name == "polarization":
        values = 2 * values / (3 - values)
        notes.append("Polarization does not average over species, so anisotropy was worked out from it.")
    return values, notes


def uncorrected(anisotropy: Number, intensity: Number, G: Number) -> tuple[Number, Number]:
    """The anisotropy and the intensity that a reader reports if it leaves its factor G out."""
    along = intensity * (1 + 2 * anisotropy) / 3
    across = intensity * (1 - anisotropy) / 3 / G
    return (along - across) / (along + 2 * across), along + 2 * across
