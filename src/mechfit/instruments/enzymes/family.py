"""The families of initial rates and of progress curves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from mechfit.data.record import Record
from mechfit.data.roles import Meaning, Role
from mechfit.data.sketch import Sketch
from mechfit.instruments.common.family import SeriesFamily
from mechfit.instruments.enzymes import constants, figures, findings, policy, progress_findings
from mechfit.instruments.enzymes.assay import EnzymeAssay
from mechfit.instruments.enzymes.intake import ProgressIntake, RatesIntake

if TYPE_CHECKING:
    from mechfit.instruments.enzymes.progress import ProgressCurves
    from mechfit.instruments.enzymes.rates import Rates


class _EnzymeFamily[R: EnzymeAssay](SeriesFamily[R]):
    series = "substrate"
    spans = Role.MICHAELIS_CONSTANT
    headline = Role.MICHAELIS_CONSTANT, Role.LIMITING_RATE, Role.TURNOVER, Role.INHIBITION_CONSTANT
    usual_names: ClassVar = {
        "Km": Role.MICHAELIS_CONSTANT,
        "Vmax": Role.LIMITING_RATE,
        "kcat": Role.TURNOVER,
        "specificity": Role.SPECIFICITY,
        "Ki": Meaning(Role.INHIBITION_CONSTANT, constants.ANY_MODE),
        "Kic": Meaning(Role.INHIBITION_CONSTANT, constants.COMPETITIVE),
        "Kiu": Meaning(Role.INHIBITION_CONSTANT, constants.UNCOMPETITIVE),
        "Ks": Meaning(Role.INHIBITION_CONSTANT, "substrate"),
        "Kp": Meaning(Role.INHIBITION_CONSTANT, "product"),
        "decay": Role.DECAY,
    }

    def beside(self, record: R, others: Sequence[Record]) -> R:
        runs: list[EnzymeAssay] = [record, *(each for each in others if isinstance(each, EnzymeAssay))]
        if any(each.enzyme is None for each in runs):
            return record
        if np.ptp([np.max(each.enzyme) for each in runs]) <= policy.SAME_ENZYME:
            return record
        return replace(record, amounts_differ=True)


class RatesFamily(_EnzymeFamily["Rates"]):
    intake = RatesIntake()
    checks = findings.OF_RATES
    panels = (figures.rates,)

    def remedy(self, record: "Rates", check: str, observation: str, points: Sequence[int]) -> dict[str, str]:
        if check == "growing_noise" and record.noise == "constant":
            return {"noise": "growing"}
        return {}


class ProgressFamily(_EnzymeFamily["ProgressCurves"]):
    intake = ProgressIntake()
    checks = progress_findings.OF_PROGRESS
    panels = (figures.progress,)
    repeated = Role.NOISE, Role.WANDER, Role.VARIATION, Role.PIPETTING, Role.GAIN, Role.BASELINE, Role.DECAY

    def sketches(self, record: "ProgressCurves", settings: Mapping[str, str]) -> list[Sketch]:
        return [figures.sketch(record)]
