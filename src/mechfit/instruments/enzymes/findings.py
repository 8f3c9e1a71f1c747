"""What an enzymologist would say of a fit."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import Check, ExperimentFit, Side
from mechfit.data.roles import Role
from mechfit.findings import Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.bounds import OnlyBounded, open_sides
from mechfit.instruments.enzymes import policy
from mechfit.instruments.enzymes.assay import EnzymeAssay
from mechfit.instruments.enzymes.constants import ANY_MODE, COMPETITIVE, UNCOMPETITIVE
from mechfit.remedies import CompareEach, Question, Remedy

if TYPE_CHECKING:
    from mechfit.instruments.enzymes.rates import Rates


def is_active(fit: ExperimentFit[EnzymeAssay]) -> bool:
    return fit.sound and common.is_clear(fit.exposure("activity"))


# Of both kinds of record

MICHAELIS_CONSTANT = OnlyBounded(
    Role.MICHAELIS_CONSTANT,
    {
        Side.BELOW: "Use less substrate.",
        Side.ABOVE: "Only {limiting_rate} over {michaelis_constant} is measured. Use more substrate.",
    },
)
_INHIBITION_CONSTANTS = OnlyBounded(Role.INHIBITION_CONSTANT, {Side.BELOW: "Use less enzyme."})


def _reach(fit: ExperimentFit[EnzymeAssay]) -> common.Reach:
    top = fit.experiment.substrate.max()
    Km = fit.draws(Role.MICHAELIS_CONSTANT, unit="uM")
    return common.reach_of_series(top / (top + Km), fit.roles.first(Role.MICHAELIS_CONSTANT), Km, "substrate")


def inhibition(fit: ExperimentFit[EnzymeAssay]) -> list[Finding]:
    """In the mixed mode, one constant that is only bounded says which the mode is, and is no fault."""
    mode_without = {COMPETITIVE: "uncompetitive", UNCOMPETITIVE: "competitive"}
    names = fit.roles.named(Role.INHIBITION_CONSTANT)
    weak = [
        name for name in names if fit.roles[name].of in mode_without and open_sides(fit, name) == [Side.ABOVE]
    ]
    found: list[Finding] = []
    for name in names:
        bound = _INHIBITION_CONSTANTS.of(fit, name)
        if bound and weak == [name]:
            message = f"{bound.message} The inhibition looks {mode_without[fit.roles[name].of]}."
            weigh = Remedy.of("To weigh the modes against each other", CompareEach("inhibition"))
            remedies = (weigh,) if "inhibition" in fit.options else ()
            bound = replace(bound, level="info", message=message, remedies=remedies)
        if bound:
            found.append(bound)
    return found


def tightest_inhibition(fit: ExperimentFit[EnzymeAssay]) -> tuple[str, float] | None:
    """The name and the median of the inhibitor's lowest constant."""
    medians = {}
    for mode in (ANY_MODE, COMPETITIVE, UNCOMPETITIVE):
        for name in fit.roles.named(Role.INHIBITION_CONSTANT, of=mode)[:1]:
            medians[name] = float(np.median(fit.draws(Role.INHIBITION_CONSTANT, of=mode, unit="uM")))
    return min(medians.items(), key=lambda pair: pair[1], default=None)


def unknown_enzyme(fit: ExperimentFit[EnzymeAssay]) -> Finding | None:
    tightest = tightest_inhibition(fit)
    if tightest is None or fit.experiment.enzyme is not None:
        return None
    name, constant = tightest
    return Finding(
        "warn" if constant < policy.NANOMOLAR else "info",
        "tight_binding",
        "The inhibitor is taken to be in large excess over the enzyme. If the enzyme is over a tenth of "
        f"{name}, then {name} is too high.",
        remedies=(Remedy.of("To give the enzyme's concentration", Question("enzyme", "10nM")),),
    )


OF_BOTH: tuple[Check[EnzymeAssay], ...] = (
    common.NoSignal(
        is_active,
        "no_activity",
        "There is no sign of activity beyond the noise and any background.",
        "Use more enzyme.",
    ),
    *common.given(is_active, MICHAELIS_CONSTANT, common.Saturation(_reach), inhibition, unknown_enzyme),
    common.concentration_note,
)
OF_RATES: tuple[Check[Rates], ...] = OF_BOTH
