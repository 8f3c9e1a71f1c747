"""The family of dose-response curves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Plot
from mechfit.data.record import Record
from mechfit.data.roles import Meaning, Role
from mechfit.data.screening import Ranking
from mechfit.instruments.common.family import SeriesFamily
from mechfit.instruments.dose_response import figures, findings
from mechfit.instruments.dose_response.findings import RELATIVE
from mechfit.instruments.dose_response.intake import DosesIntake

if TYPE_CHECKING:
    from mechfit.instruments.dose_response.doses import Doses


class DosesFamily(SeriesFamily["Doses"]):
    intake = DosesIntake()
    series = "dose"
    spans = Role.MIDPOINT
    checks = findings.OF_DOSES
    panels = (figures.curve,)
    headline = Meaning(Role.MIDPOINT, RELATIVE), Role.POTENCY, Role.HILL_COEFFICIENT, Role.PLATEAU
    ranking = Ranking(Meaning(Role.MIDPOINT, RELATIVE), "lowest", log=True)
    usual_names: ClassVar = {
        "IC50": Meaning(Role.MIDPOINT, RELATIVE),
        "EC50": Meaning(Role.MIDPOINT, RELATIVE),
        "pIC50": Meaning(Role.POTENCY, RELATIVE),
        "hill": Role.HILL_COEFFICIENT,
    }

    def beside(self, record: "Doses", others: Sequence[Record]) -> "Doses":
        alike = [each for each in others if isinstance(each, type(record))]
        return record._beside(alike) if alike else record

    def thumbnail(self, fit: ExperimentFit["Doses"]) -> Plot | None:
        return figures.plot(fit) if "curve" in fit.exposed else None
