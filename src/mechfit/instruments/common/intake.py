"""What the assays share in how they read a file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mechfit.data import intake
from mechfit.data.part import Part
from mechfit.data.reading import Reading
from mechfit.data.wanted import Blanks, Wanted
from mechfit.instruments.common.curves import codes

SETTINGS = intake.SETTINGS | {"highest": "for a simulation, the top of the series"}


class AssayIntake(intake.Intake):
    settings: Mapping[str, str] = SETTINGS

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(declared, headed=(), any_heading=True, blanks=Blanks.SUBTRACTED, plain_units=["ppm"])

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        intake.refuse_idle(settings, ["highest", "stretch"], "is for a simulation")
        return Reading.of(part)


class CurvesIntake(AssayIntake):
    """For a record whose replicates are curves, which its column `curve` numbers."""

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(super().wanted(declared), texts=["curve"], limits=False)

    def convert(self, part: Part, settings: Mapping[str, str]) -> Reading:
        """A gap leaves the other readings in their places, so their order needs no checking."""
        reading = super().convert(part, settings)
        fields: dict[str, Any] = {"curve": codes(part.replicate, part.columns.get("curve")) + 1}
        plain = replace(part, replicate=np.zeros(1), has_gaps=False, qualifiers={})
        return replace(reading, fields=reading.fields | fields, part=plain)
