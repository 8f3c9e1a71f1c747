"""What an enzymologist would say of a fit of progress curves."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import Check, ExperimentFit
from mechfit.data.roles import Role
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.wording import with_names
from mechfit.instruments.enzymes import policy
from mechfit.instruments.enzymes.findings import OF_BOTH, is_active, tightest_inhibition
from mechfit.remedies import Question, Remedy

if TYPE_CHECKING:
    from mechfit.instruments.enzymes.progress import ProgressCurves

_WITHOUT_THE_START = Remedy.of("To leave out a lag or a burst at the start", Question("since", "60s"))


def tight_binding(fit: ExperimentFit[ProgressCurves]) -> Finding | None:
    tightest = tightest_inhibition(fit)
    enzyme = fit.experiment.enzyme
    if tightest is None or enzyme is None:
        return None
    name, constant = tightest
    if constant > policy.TIGHT * enzyme.max():
        return None
    message = (
        f"The enzyme binds much of the inhibitor, which this model takes to be in excess, so {name} is too "
        "high. Use less enzyme, or fit the initial rates with michaelis_menten."
    )
    return Finding("warn", "tight_binding", message)


def calibration(fit: ExperimentFit[ProgressCurves]) -> Finding:
    lo, hi = np.quantile(fit.draws(Role.GAIN), [0.025, 0.975])
    if hi / lo < policy.UNCALIBRATED:
        message = "The signal's size for each µM comes from the curves themselves."
        return Finding("info", "calibration", message)
    message = (
        "Too little substrate is used up to show the signal's size for each µM, so {limiting_rate} is not "
        "measured."
    )
    return Diagnosis(
        "warn",
        "calibration",
        with_names(message, fit.roles),
        remedies=(
            Remedy.of("If you have standards", Question("standards", "standards.csv")),
            Remedy.of("If you know that size", Question("gain", "0.0052")),
        ),
        withheld=tuple(fit.roles.named(Role.LIMITING_RATE, Role.TURNOVER, Role.SPECIFICITY)),
        explains=("combinations", *common.SIGNS_OF_WEAK_DATA),
    )


def _height(fit: ExperimentFit[ProgressCurves]) -> float:
    return fit.experiment.height(fit.experiment.signal)


_STRAYING = common.Misfit(
    {Role.WANDER: policy.MISFIT},
    _height,
    "This rate law does not fit: {faults}. The constants are then only apparent ones. Check the layout.",
    (_WITHOUT_THE_START,),
)


def misfit(fit: ExperimentFit[ProgressCurves]) -> Finding | None:
    """Errors of filling are fitted to first order, so large ones can make the constants anything."""
    size = common.excess(fit, Role.PIPETTING, policy.MOST_PIPETTING)
    if size is None:
        return _STRAYING(fit)
    message = f"This rate law does not fit: the wells would need errors of {size:.0%} in their filling."
    found = common.not_measured(fit, "misfit", message, "Check the layout.", remedies=(_WITHOUT_THE_START,))
    return replace(found, explains=(*found.explains, "calibration"))


OF_PROGRESS: tuple[Check[ProgressCurves], ...] = (
    *OF_BOTH,
    *common.given(is_active, tight_binding, calibration, misfit),
)
