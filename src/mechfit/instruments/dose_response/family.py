"""The family of dose-response curves."""

from typing import TYPE_CHECKING, ClassVar

from mechfit.data.roles import Meaning, Role
from mechfit.data.screening import Ranking
from mechfit.instruments.common.family import SeriesFamily
from mechfit.instruments.dose_response import findings
from mechfit.instruments.dose_response.findings import RELATIVE
from mechfit.instruments.dose_response.intake import DosesIntake

if TYPE_CHECKING:
    from mechfit.instruments.dose_response.doses import Doses  # noqa: F401


class DosesFamily(SeriesFamily["Doses"]):
    intake = DosesIntake()
    series = "dose"
    spans = Role.MIDPOINT
    checks = findings.OF_DOSES
    headline = Meaning(Role.MIDPOINT, RELATIVE), Role.POTENCY, Role.HILL_COEFFICIENT, Role.PLATEAU
    ranking = Ranking(Meaning(Role.MIDPOINT, RELATIVE), "lowest", log=True)
    usual_names: ClassVar = {
        "IC50": Meaning(Role.MIDPOINT, RELATIVE),
        "EC50": Meaning(Role.MIDPOINT, RELATIVE),
        "pIC50": Meaning(Role.POTENCY, RELATIVE),
        "hill": Role.HILL_COEFFICIENT,
    }
