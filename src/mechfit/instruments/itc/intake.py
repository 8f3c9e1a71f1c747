"""How files become titrations. Like the formats, it needs no JAX."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mechfit.data import units
from mechfit.data.intake import Intake
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.wanted import Wanted
from mechfit.errors import InputError
from mechfit.instruments.itc import formats
from mechfit.remedies import Question, Remedy

WANTED = Wanted(
    columns=formats.COLUMNS,
    optional=["heat_error"],
    conditions=formats.CONDITIONS,
    techniques=(),
    need_units=True,
    consecutive=True,
)


class TitrationIntake(Intake):
    settings = formats.SETTINGS
    files = ()
    folders = (".sedphat",)

    def wanted(self, declared: Wanted) -> Wanted:
        return WANTED

    def own_format(self, path: Path, settings: Mapping[str, str]) -> list[Reading] | None:
        if path.suffix.lower() == ".gz" and path.is_file():
            raise InputError("This file is compressed. Unpack it first.")
        return formats.runs(path, settings)

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        """A shot without a heat is not fitted, but it still dilutes the cell."""
        part.refuse_gaps("volume")
        reading = Reading.of(part)
        found = reading.fields
        heats = [name for name in part.columns if name != "volume"]
        gaps = np.isnan([found[name] for name in heats]).any(axis=0)
        if gaps.any():
            found |= {name: np.nan_to_num(found[name]) for name in heats} | {"unmeasured": gaps}
        for name in heats:
            if part.units[name] == formats.PER_MOLE:
                found[name] = found[name] * (1e-3 * found["volume"] * _syringe(part, settings))
        return formats.finished(reading, (), settings)


def _syringe(part: Part, settings: Mapping[str, str]) -> float:
    if "syringe" in settings:
        return units.quantity("syringe", settings["syringe"], "uM", settings.get("molar_mass"))
    if "syringe" not in part.conditions:
        raise InputError(
            "The heats are per mole injected, so they need the concentration that they were divided by.",
            Remedy.of("", Question("syringe", "200uM")),
        )
    return part.conditions["syringe"]
