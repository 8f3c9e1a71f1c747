"""The family of thermal shift assays."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.family import Family
from mechfit.data.roles import Meaning, Role
from mechfit.data.screening import AgainstControls, Fitted, Ranking, Specimen
from mechfit.data.sketch import Sketch
from mechfit.instruments.shift import figures, findings, pooling, shifts
from mechfit.instruments.shift.intake import ShiftIntake

if TYPE_CHECKING:
    from mechfit.instruments.shift.melt import WellMelt

_TM = Meaning(Role.MIDPOINT, "")


class ShiftFamily(Family["WellMelt"]):
    intake = ShiftIntake()
    checks = findings.CHECKS
    panels = (figures.melt, figures.derivative)
    headline = _TM, Meaning(Role.MIDPOINT, findings.DERIVATIVE), Role.MIDPOINT
    ranking = Ranking(_TM, "highest")
    against_controls = AgainstControls(_TM, pooling.SHIFT, compare=shifts.against_controls)
    repeated = Role.WANDER, Role.VARIATION

    def sketches(self, record: "WellMelt", settings: Mapping[str, str]) -> list[Sketch]:
        return [figures.sketch(record)]

    def across_samples(
        self, samples: Sequence[Fitted], rng: np.random.Generator
    ) -> Mapping[str, Sequence[Specimen]]:
        return pooling.tables(samples, rng)

    def designed(self, record: "WellMelt", settings: Mapping[str, object]) -> "WellMelt":
        """Its readings are to be replaced, so those of the file are dropped."""
        return record.build(vars(record.build(vars(record))) | {"_prepared": None})
