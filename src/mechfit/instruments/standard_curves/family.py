"""The family of standard curves."""

from typing import TYPE_CHECKING

from mechfit.data.checks import ExperimentFit
from mechfit.data.family import Family
from mechfit.data.panels import Plot
from mechfit.data.roles import Meaning, Role
from mechfit.data.screening import Ranking
from mechfit.instruments.standard_curves import figures, findings, policy
from mechfit.instruments.standard_curves.intake import StandardsIntake

if TYPE_CHECKING:
    from mechfit.instruments.standard_curves.standards import Standards


class StandardCurves(Family["Standards"]):
    intake = StandardsIntake()
    checks = (findings.of_the_plate,)
    panels = (figures.standard_curve,)
    headline = tuple(Meaning(Role.AMPLITUDE, of) for of in ("middle", "low", "high"))
    ranking = Ranking(Role.AMOUNT, "highest", log=True)
    methods = (
        "Only the standards were fitted, with noise that may grow with the signal, and each sample was read "
        "off every posterior draw of that curve with the noise of its own replicates",
        "The limits of quantification enclose the range of the standards in which the relative standard "
        f"error is under {policy.PRECISION:.0%}, and a sample beyond them is given as a bound",
    )
    series = "concentration"
    gross_errors = True

    def thumbnail(self, fit: "ExperimentFit[Standards]") -> Plot:
        return figures.thumbnail(fit)
