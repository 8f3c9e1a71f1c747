"""Titrations that are worth planning, and what each takes at the bench."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data import units
from mechfit.data.family import Bench
from mechfit.instruments.common.wording import molar
from mechfit.instruments.itc import policy

if TYPE_CHECKING:
    from mechfit.instruments.itc.titration import Titration


def protocols(run: Titration, *, Kd: float, N: float) -> list[dict[str, str]]:
    """Each ends at the molar ratio that Tellinghuisen (2005) found best for its c-value."""
    if run.cell is None or run.syringe is None:
        return []
    kept, added = (float(each[-1]) for each in run.shares)
    first = float(f"{run.cell_volume * policy.FIRST_SHOT:.1g}")
    c_values = {cell: N * cell / Kd for cell in policy.CELLS}
    usual = {cell: c for cell, c in c_values.items() if 1 <= c <= policy.HIGH_C}
    found = []
    for (cell, c), shots in itertools.product((usual or c_values).items(), policy.SHOTS):
        ratio = min(max(6.4 / c**0.2 + 13 / c, policy.LEAST_RATIO), policy.MOST_RATIO)
        syringe = float(f"{ratio * N * cell * kept / added:.2g}")
        volume = float(f"{(run.volume.sum() - first) / shots:.2g}")
        schedule = f"{first:g}uL,{shots}x{volume:g}uL"
        found.append({"cell": f"{cell}uM", "syringe": f"{syringe:g}uM", "shots": schedule})
    return found


def bench(run: Titration, settings: Mapping[str, object]) -> Bench | None:
    if run.cell is None or run.syringe is None:
        return None
    cell = float(run.cell)
    syringe = float(run.syringe)
    loaded = syringe * run.volume.sum() if run.reverse else cell * run.cell_volume
    nanomoles = 1e-3 * policy.OVERFILL * float(loaded)
    row = {"cell": (cell, "uM"), "syringe": (syringe, "uM"), "shots": (len(run.volume), "")}
    row["macromolecule"] = nanomoles, "nmol"
    amount = f"{float(f'{nanomoles:.2g}'):g} nmol"
    molar_mass = settings.get("molar_mass")
    if molar_mass:
        milligrams = float(units.convert_by_mass("the macromolecule", nanomoles, "nmol", "mg", molar_mass))
        row["its mass"] = milligrams, "mg"
        amount += f" ({milligrams:.2g} mg)"
    shots = [(len([*own]), volume) for volume, own in itertools.groupby(np.round(run.volume, 2))]
    schedule = " and ".join(f"{count} × {volume:g} µL" for count, volume in shots)
    words = (
        f"Put {molar(cell)} in the cell and {molar(syringe)} in the syringe, and inject {schedule}. "
        f"With what is lost in filling, that takes about {amount} of the macromolecule."
    )
    return Bench(row, words, nanomoles)
