"""The family of dose-response curves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Plot
from mechfit.data.record import Record
from mechfit.data.roles import Meaning, Role
from mechfit.data.screening import Ranking
from mechfit.instruments.common.family import SeriesFamily
from mechfit.instruments.dose_response import figures, findings, policy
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
    methods = (
        "Responses were fitted by a sigmoid in the logarithm of the dose, as percentages of each plate's "
        "controls where there were any",
        f"A sample was called active if, with a probability of {policy.SURE:.0%}, its highest dose had the "
        f"least effect that was asked for and {policy.MOST_OF_THE_WAY:.0%} of its whole effect, and its "
        "midpoint lay among the doses",
        "It was called inactive if it more probably lacked that effect, and otherwise incomplete",
    )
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
