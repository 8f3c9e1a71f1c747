"""The families of unfolding by heat and by a denaturant."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from mechfit.data.roles import Meaning, Role, Roles
from mechfit.data.sketch import Sketch
from mechfit.instruments.common.family import SeriesFamily
from mechfit.instruments.stability import figures, findings, policy
from mechfit.instruments.stability.intake import DenaturationIntake, MeltIntake

if TYPE_CHECKING:
    from mechfit.instruments.stability.denaturation import Denaturation
    from mechfit.instruments.stability.melts import Melts


class MeltsFamily(SeriesFamily["Melts"]):
    intake = MeltIntake()
    series = "ligand"
    checks = findings.OF_MELTS
    panels = (figures.melts,)
    headline = Role.MIDPOINT, Role.UNFOLDING_ENTHALPY, Role.M_VALUE, Role.AFFINITY
    repeated = Role.NOISE, Role.WANDER, Role.VARIATION
    usual_names: ClassVar = {
        "Tm": Role.MIDPOINT,
        "Tm_celsius": Role.MIDPOINT,
        "dH_unfolding": Role.UNFOLDING_ENTHALPY,
        "dCp_unfolding": Role.UNFOLDING_HEAT_CAPACITY,
        "dG_unfolding_25C": Role.STABILITY,
        "m_value": Role.M_VALUE,
        "Kd_at_Tm": Role.AFFINITY,
        "dH": Role.ENTHALPY,
    }

    def measures_binding(self, record: "Melts") -> bool:
        return record.ligand is not None

    def remedy(self, record: "Melts", check: str, observation: str, points: Sequence[int]) -> dict[str, str]:
        return {"noise": "growing"} if check == "growing_noise" and record.noise == "correlated" else {}

    def sketches(self, record: "Melts", settings: Mapping[str, str]) -> list[Sketch]:
        return [figures.sketch(record)]


class DenaturationFamily(SeriesFamily["Denaturation"]):
    intake = DenaturationIntake()
    series = "denaturant"
    checks = findings.OF_DENATURATION
    panels = (figures.denaturation,)
    headline = Role.STABILITY, Role.M_VALUE, Role.MIDPOINT
    usual_names: ClassVar = {
        "dG_unfolding": Role.STABILITY,
        "m_value": Role.M_VALUE,
        "midpoint": Role.MIDPOINT,
        "dG1_unfolding": Meaning(Role.STABILITY, "first step"),
        "m1": Meaning(Role.M_VALUE, "first step"),
        "midpoint1": Meaning(Role.MIDPOINT, "first step"),
        "first_share": Meaning(Role.SHARE, "first step"),
        "dG2_unfolding": Meaning(Role.STABILITY, "second step"),
        "m2": Meaning(Role.M_VALUE, "second step"),
    }

    def protocols(
        self, record: "Denaturation", known: Mapping[str, np.ndarray], roles: Roles
    ) -> list[dict[str, str]]:
        return [{"highest": f"{top}M"} for top in policy.HIGHEST_DENATURANT]
