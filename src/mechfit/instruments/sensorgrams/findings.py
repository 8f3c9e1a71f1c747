"""What someone who has seen many sensorgrams would say of a fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mechfit.data.checks import Check, ExperimentFit, Side
from mechfit.data.roles import Role
from mechfit.data.units import written
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.binders import BindingCall
from mechfit.instruments.common.bounds import OnlyBounded, open_sides
from mechfit.instruments.common.wording import molar, with_names
from mechfit.instruments.sensorgrams import artefacts, policy
from mechfit.instruments.sensorgrams.traces import SensorTrace
from mechfit.remedies import CompareEach, Remedy, Setting

if TYPE_CHECKING:
    from mechfit.instruments.sensorgrams.sensorgram import Sensorgram


_MOST_LISTED = 24


class Recorded(NamedTuple):
    traces: Sequence[SensorTrace]  # referenced, and before they were averaged
    blanks: int


def binds(fit: ExperimentFit[Sensorgram]) -> bool:
    """Without binding, the fitted height may be as small as the priors allow."""
    least, median = np.quantile(fit.exposure("height"), [0.025, 0.5])
    return bool(fit.sound and least > policy.BINDS * median)


def _is_one_to_one(fit: ExperimentFit[Sensorgram]) -> bool:
    return bool(np.all(fit.exposure("one_to_one")))


def _open_sides(fit: ExperimentFit[Sensorgram]) -> list[Side]:
    """Of the affinity, if the model reports one."""
    names = fit.roles.named(Role.AFFINITY)
    return open_sides(fit, names[0]) if names else []


def _dissociation(run: Sensorgram) -> float:
    """The seconds of it that are fitted."""
    return float(np.max(run.washed[run.used]))


def referencing(fit: ExperimentFit[Sensorgram]) -> Finding | None:
    run = fit.experiment
    if not run._raw:
        return None
    blanks = {0: "No blank was found, so none", 1: "One blank"}.get(run._raw.blanks, "The mean of the blanks")
    traces = run._raw.traces[:_MOST_LISTED]
    levels = ", ".join(" then ".join(molar(level, 3) for level in each.analyte) for each in traces)
    message = (
        f"The curves are, in order, at {levels}. {blanks} was subtracted. The {int(run._count.sum()):,} "
        f"readings were averaged into {run.rows:,} points."
    )
    return Finding("info", "referencing", message)


NO_BINDING = common.NoSignal(
    binds,
    "no_binding",
    "There is no sign of binding: drift and steps explain the curves as well.",
    "Raise the concentrations or load more ligand. If the curves go down, check the reference.",
)
AFFINITIES = OnlyBounded(
    Role.AFFINITY,
    {
        Side.BELOW: "Too little dissociates to fix {off_rate}. Follow the dissociation for longer.",
        Side.ABOVE: "Raise the concentrations.",
    },
)
ON_RATES = OnlyBounded(
    Role.ON_RATE,
    {
        Side.ABOVE: "The curves are too steep to time, or transport limits them. {affinity} rests on their "
        "plateaus."
    },
)


def _may_be_nonspecific(fit: ExperimentFit[Sensorgram]) -> bool:
    is_straight = np.quantile(fit.exposure("filled"), 0.025) < policy.STRAIGHT
    return "nonspecific" in fit.artefacts and bool(is_straight or Side.ABOVE in _open_sides(fit))


def never_saturates(fit: ExperimentFit[Sensorgram]) -> Finding | None:
    """The artefacts are a small share of the response. If all of it is non-specific, the curves are straight.

    The prior of Rmax may then be all that ends the interval of Kd, which so does not count as measured.
    """
    if not _may_be_nonspecific(fit):
        return None
    is_open = bool(_open_sides(fit))
    constants = [] if is_open else fit.roles.named(Role.AFFINITY, Role.FREE_ENERGY, of="")
    return Diagnosis(
        "warn",
        "nonspecific",
        "The response is in proportion to the concentration, as that of non-specific binding is. So no rate "
        "constant is reported, and the affinity is at best bounded.",
        advice=f"Raise the concentrations. {artefacts.UNRELATED_LIGAND}",
        remedies=(Remedy.of("If that gives no response", Setting("artefacts", "-nonspecific")),),
        limits={name: (">", float(np.quantile(fit.posterior[name], 0.025))) for name in constants},
        withheld=tuple(fit.roles.named(Role.ON_RATE, Role.OFF_RATE, Role.AMPLITUDE)),
        explains=("combinations", "saturation", "dissociation", *common.SIGNS_OF_WEAK_DATA),
    )


def little_dissociation(fit: ExperimentFit[Sensorgram]) -> Finding | None:
    if not _is_one_to_one(fit) or _open_sides(fit):
        return None
    kd = np.median(fit.draws(Role.OFF_RATE, unit="1/s"))
    seconds = max(_dissociation(fit.experiment), 0)
    lost = -np.expm1(-kd * seconds)
    if lost >= policy.LEAST_DECAY:
        return None
    if not seconds and np.median(fit.draws(Role.AFFINITY, unit="uM")) > fit.experiment.analyte.min():
        return None  # no dissociation was recorded, and the plateaus give the affinity
    message = (
        f"Too little dissociates to trust {fit.roles.first(Role.OFF_RATE)}: {lost:.1%} in {seconds:.0f} s, "
        "which a drift in proportion to the response would also give. Follow it for at least "
        f"{written(2 * policy.LEAST_DECAY / kd, 's')}."
    )
    return Diagnosis("warn", "dissociation", message, explains=common.SIGNS_OF_WEAK_DATA)


def too_much_analyte(fit: ExperimentFit[Sensorgram]) -> Finding | None:
    levels = fit.experiment._levels
    least = levels[levels > 0].min()
    if least <= policy.TOO_HIGH * np.median(fit.draws(Role.AFFINITY, unit="uM")):
        return None
    message = (
        f"Even the least analyte, {molar(least)}, is far above {fit.roles.first(Role.AFFINITY)}, which so "
        "rests on the rates alone."
    )
    return Finding("info", "saturation", message)


def _reach(fit: ExperimentFit[Sensorgram]) -> common.Reach | None:
    """Kinetics need no saturation, so long as the curves bend."""
    if _open_sides(fit) == [Side.ABOVE] or too_much_analyte(fit):
        return None
    Kd = np.median(fit.draws(Role.AFFINITY, unit="uM"))
    filled = float(np.median(fit.exposure("filled")))
    resting = with_names("{on_rate} and {amplitude}", fit.roles)
    return common.Reach(
        filled,
        f"At most {filled:.0%} of the sites are filled, so {resting} rest on a slight curvature.",
        matters=fit.experiment.analyte.max() < Kd,
        consequence=f"The analyte stays below {fit.roles.first(Role.AFFINITY)}: go on to at least "
        f"{molar(5 * Kd)}.",
        comfort="Inject for longer.",
    )


def _height(fit: ExperimentFit[Sensorgram]) -> float:
    return float(np.median(fit.exposure("height")))


# A drift can stand in for a slow second phase, so a large one counts as misfit too.
_MISFIT = common.Misfit(
    {Role.WANDER: policy.MISFIT, Role.DRIFT: policy.LARGE_DRIFT},
    _height,
    "This mechanism does not fit, or the baselines are unsteady: {faults}. The rates may then be only "
    "apparent ones.",
)


def misfit(fit: ExperimentFit[Sensorgram]) -> Finding | None:
    if "mechanism" not in fit.options:
        return _MISFIT(fit)
    weigh = Remedy.of("To weigh other mechanisms", CompareEach("mechanism"))
    return replace(_MISFIT, remedies=(weigh,))(fit)


CHECKS: tuple[Check[Sensorgram], ...] = (
    referencing,
    BindingCall(binds, _may_be_nonspecific),
    NO_BINDING,
    *common.given(
        binds,
        AFFINITIES,
        never_saturates,
        ON_RATES,
        little_dissociation,
        too_much_analyte,
        common.Saturation(_reach, enough=policy.BENDS),
        misfit,
    ),
    common.concentration_note,
)
