"""What an enzymologist would say of a fit."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import Check, ExperimentFit, Side
from mechfit.data.roles import Role
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.bounds import OnlyBounded, open_sides
from mechfit.instruments.common.wording import with_names
from mechfit.instruments.enzymes import policy
from mechfit.instruments.enzymes.assay import EnzymeAssay
from mechfit.instruments.enzymes.constants import ANY_MODE, COMPETITIVE, UNCOMPETITIVE
from mechfit.remedies import CompareEach, Question, Remedy

if TYPE_CHECKING:
    from mechfit.instruments.enzymes.progress import ProgressCurves
    from mechfit.instruments.enzymes.rates import Rates

_WITHOUT_THE_START = Remedy.of("To leave out a lag or a burst at the start", Question("since", "60s"))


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


def _tightest_inhibition(fit: ExperimentFit[EnzymeAssay]) -> tuple[str, float] | None:
    """The name and the median of the inhibitor's lowest constant."""
    medians = {}
    for mode in (ANY_MODE, COMPETITIVE, UNCOMPETITIVE):
        for name in fit.roles.named(Role.INHIBITION_CONSTANT, of=mode)[:1]:
            medians[name] = float(np.median(fit.draws(Role.INHIBITION_CONSTANT, of=mode, unit="uM")))
    return min(medians.items(), key=lambda pair: pair[1], default=None)


def unknown_enzyme(fit: ExperimentFit[EnzymeAssay]) -> Finding | None:
    tightest = _tightest_inhibition(fit)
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


def _preferred(option: str, message: str, title: str) -> Diagnosis:
    """The fit with that option switched on becomes the result if the evidence prefers it."""
    return Diagnosis(
        "info",
        option,
        message,
        refit={option: "yes"},
        refit_title=title,
        trial="evidence",
        explains=common.SIGNS_OF_MISFIT,
    )


# Of initial rates


def substrate_inhibition(fit: ExperimentFit[Rates]) -> Finding | None:
    """It is tried where the rates at the most substrate fall short of the fit."""
    if fit.options.get("substrate_inhibition", True):
        return None
    data = fit.experiment
    top = data.substrate.max()
    misses = data.rate - np.median(fit.prediction("rate"), axis=0)
    falls_short = np.mean(misses[data.substrate == top]) < 0
    Km = np.median(fit.draws(Role.MICHAELIS_CONSTANT, unit="uM"))
    if not falls_short or top < policy.PAST_THE_PEAK * Km:
        return None
    message = "The rate falls off at the most substrate."
    return _preferred("substrate_inhibition", message, "With substrate inhibition")


# Of progress curves


def tight_binding(fit: ExperimentFit[ProgressCurves]) -> Finding | None:
    tightest = _tightest_inhibition(fit)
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


def product_inhibition(fit: ExperimentFit[ProgressCurves]) -> Finding | None:
    if fit.options.get("product_inhibition", True):
        return None
    if np.median(fit.exposure("converted")) < policy.CONVERTED:
        return None
    message = "The reaction slows as product gathers, by more than the loss of substrate explains."
    return _preferred("product_inhibition", message, "With product inhibition")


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
        explains=("combinations", "product_inhibition", *common.SIGNS_OF_WEAK_DATA),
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
    return replace(found, explains=(*found.explains, "window", "calibration"))


def _miss_together(fit: ExperimentFit[ProgressCurves]) -> bool:
    """Whether the wells gain on their fits at the same times, each in proportion to its own turnover."""
    data = fit.experiment
    curves = np.median(fit.prediction("signal"), axis=0)
    rows = data._rows.astype(int)
    fitted_steps = data._kept[:, 1:] * data._kept[:, :-1] > 0
    wells = fitted_steps.any(axis=1)
    gains = (np.diff((data.signal - curves)[rows]) * fitted_steps)[wells]
    sizes = np.sum(np.diff(curves[rows]) * fitted_steps, axis=1)[wells]
    # The lamp's flicker moves all the wells alike.
    gains -= gains.mean(axis=0)
    sizes -= sizes.mean()
    shared = (len(sizes) - 1) * np.sum((sizes @ gains) ** 2)
    return bool(shared > policy.TOGETHER * np.sum(sizes**2) * np.sum(gains**2))


def _subset(fit: ExperimentFit[ProgressCurves]) -> common.Subset | None:
    data = fit.experiment
    times = np.unique(data.time[data.used])
    if len(times) < policy.FEWEST_TO_HALVE:
        return None
    # Where the substrate is followed, the start shows how much a well got, and a fit without it says little.
    if data.follows == "product" and _miss_together(fit):
        return common.Subset(
            {"since": f"{np.quantile(times, policy.START):.3g}s"},
            "Without the start of each curve",
            "whether the start of each curve is fitted",
            "That looks like a lag or a burst, as when a plate warms up. State the window that you use.",
        )
    return common.Subset(
        {"until": f"{np.median(times):.3g}s"},
        "With the first half of each curve",
        "how much of each curve is fitted",
        "The model lacks something that changes the rate. State the window with the result.",
    )


_OF_BOTH: tuple[Check[EnzymeAssay], ...] = (
    common.NoSignal(
        is_active, "no_activity", "There is no sign of activity beyond the noise.", "Use more enzyme."
    ),
    *common.given(is_active, MICHAELIS_CONSTANT, common.Saturation(_reach), inhibition, unknown_enzyme),
    common.concentration_note,
)
OF_RATES: tuple[Check[Rates], ...] = (*_OF_BOTH, *common.given(is_active, substrate_inhibition))
OF_PROGRESS: tuple[Check[ProgressCurves], ...] = (
    *_OF_BOTH,
    *common.given(is_active, tight_binding, calibration, misfit, product_inhibition, common.Window(_subset)),
)
