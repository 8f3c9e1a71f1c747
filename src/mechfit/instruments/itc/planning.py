"""Titrations that are worth planning, and what each takes at the bench."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from mechfit.data import units
from mechfit.data.record import Bench
from mechfit.instruments.common.wording import molar
from mechfit.instruments.itc import policy


def protocols(run: Any, expected: Mapping[str, float]) -> list[dict[str, str]]:
    """Each ends at the molar ratio that Tellinghuisen (2005) found best for its c-value."""
    constants = [value for name, value in expected.items() if name.startswith("Kd")]
    if not constants or run.cell is None or run.syringe is None:
        return []
    kept, added = (float(each[-1]) for each in run.shares)
    found, N, total = [], expected.get("N", 1.0), run.volume.sum()
    first = float(f"{run.cell_volume * policy.FIRST_SHOT:.1g}")
    c_values = {cell: N * cell / max(constants) for cell in policy.CELLS}
    usual = {cell: c for cell, c in c_values.items() if 1 <= c <= policy.HIGH_C}
    for (cell, c), shots in itertools.product((usual or c_values).items(), policy.SHOTS):
        ratio = min(max(6.4 / c**0.2 + 13 / c, policy.LEAST_RATIO), policy.MOST_RATIO)
        syringe = float(f"{ratio * N * cell * kept / added:.2g}")
        schedule = f"{first:g}uL,{shots}x{float(f'{(total - first) / shots:.2g}'):g}uL"
        found.append({"cell": f"{cell}uM", "syringe": f"{syringe:g}uM", "shots": schedule})
    return found


def bench(run: Any, settings: Mapping[str, object]) -> Bench | None:
    if run.cell is None or run.syringe is None:
        return None
    cell, syringe = float(run.cell), float(run.syringe)
    loaded = syringe * run.volume.sum() if run.reverse else cell * run.cell_volume
    nanomoles = 1e-3 * policy.OVERFILL * float(loaded)
    row = {"cell": (cell, "uM"), "syringe": (syringe, "uM"), "shots": (len(run.volume), "")}
    row["macromolecule"], amount = (nanomoles, "nmol"), f"{float(f'{nanomoles:.2g}'):g} nmol"
    if molar_mass := settings.get("molar_mass"):
        milligrams = float(units.convert_by_mass("the macromolecule", nanomoles, "nmol", "mg", molar_mass))
        row["its mass"], amount = (milligrams, "mg"), f"{amount} ({milligrams:.2g} mg)"
    shots = [(len([*own]), volume) for volume, own in itertools.groupby(np.round(run.volume, 2))]
    schedule = " and ".join(f"{count} × {volume:g} µL" for count, volume in shots)
    words = (
        f"Put {molar(cell)} in the cell and {molar(syringe)} in the syringe, and inject {schedule}. "
        f"With what is lost in filling, that takes about {amount} of the macromolecule."
    )
    return Bench(row, words, nanomoles)
