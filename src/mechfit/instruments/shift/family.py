"""The family of thermal shift assays."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.family import Family
from mechfit.data.record import Record
from mechfit.data.roles import Meaning, Role
from mechfit.data.screening import AgainstControls, Fitted, Ranking, Specimen
from mechfit.data.sketch import Sketch
from mechfit.errors import InputError
from mechfit.instruments.shift import figures, findings, policy, pooling, shifts
from mechfit.instruments.shift.intake import ShiftIntake
from mechfit.remedies import InBatch, Remedy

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
    methods = (
        "Each melt was fitted as one or two van 't Hoff transitions on a smoothing-spline baseline, which "
        "was integrated out",
        f"A transition was called if, with a probability of {policy.SURE:.0%}, it was "
        f"{policy.LEAST_HEIGHT:g} times as high as the readings' scatter, and {policy.LEAST_OF_A_DYE:.0%} "
        f"of a dye's signal or {policy.LEAST_OF_A_PROTEIN:.1%} of an intrinsic one",
        "The derivative's Tm is the peak of a local linear regression's slope",
    )
    repeated = Role.WANDER, Role.VARIATION

    def beside(self, record: "WellMelt", others: Sequence[Record]) -> "WellMelt":
        if any(isinstance(each, type(record)) for each in others):
            raise InputError(
                "Wells differ in their Tm, even as replicates, so this model fits one melt at a time.",
                Remedy.of("To fit each alone, and then compare and pool them", InBatch()),
            )
        return record

    def sketches(self, record: "WellMelt", settings: Mapping[str, str]) -> list[Sketch]:
        return [figures.sketch(record)]

    def across_samples(
        self, samples: Sequence[Fitted], rng: np.random.Generator
    ) -> Mapping[str, Sequence[Specimen]]:
        return pooling.tables(samples, rng)

    def designed(self, record: "WellMelt", settings: Mapping[str, object]) -> "WellMelt":
        """Its readings are to be replaced, so those of the file are dropped."""
        return record.build(vars(record.build(vars(record))) | {"_prepared": None})
