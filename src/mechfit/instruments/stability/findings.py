"""What someone who has unfolded many proteins would say of a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import Check, ExperimentFit, Side
from mechfit.data.roles import Role
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.bounds import OnlyBounded
from mechfit.instruments.common.wording import with_names
from mechfit.instruments.stability import policy
from mechfit.remedies import Question, Remedy

if TYPE_CHECKING:
    from mechfit.instruments.stability.denaturation import Denaturation
    from mechfit.instruments.stability.melts import Melts


def unfolds(fit: ExperimentFit[Melts | Denaturation]) -> bool:
    """Most of the protein unfolds within the measured range, and at a place that the data fix."""
    seen = np.median(fit.exposure("most") - fit.exposure("least"))
    if not fit.sound or seen <= policy.UNSEEN:
        return False
    if not fit.roles.named(Role.MIDPOINT, of=""):
        return True
    interval = np.quantile(fit.draws(Role.MIDPOINT, of=""), [0.025, 0.975])
    measured = fit.experiment.varied[fit.experiment.used]
    return bool(np.ptp(interval) < policy.UNSEEN * np.ptp(measured))


NO_TRANSITION = common.NoSignal(
    unfolds,
    "no_transition",
    "The curves show no single transition that baselines alone would not explain.",
    "Widen the range, or follow another signal.",
)


def baselines(fit: ExperimentFit[Melts | Denaturation]) -> Finding | None:
    least = np.median(fit.exposure("least"))
    most = np.median(fit.exposure("most"))
    faults = []
    if least > policy.BASELINE:
        faults.append(f"{least:.0%} has already unfolded at the start")
    if most < 1 - policy.BASELINE:
        faults.append(f"only {most:.0%} has unfolded at the end")
    if not faults:
        return None
    message = (
        f"A baseline is not reached: {', and '.join(faults)}. The result then rests on the shape that is "
        "assumed for it. Widen the range."
    )
    return Diagnosis("warn", "baseline", message, explains=common.SIGNS_OF_WEAK_DATA)


def intermediate(fit: ExperimentFit[Denaturation]) -> Finding | None:
    """What is `of` one step, and not of the whole unfolding, needs an intermediate to show."""
    of_any_step = fit.roles.named(Role.STABILITY, Role.M_VALUE, Role.MIDPOINT, Role.SHARE)
    of_one_step = tuple(name for name in of_any_step if fit.roles[name].of)
    if not of_one_step or np.quantile(fit.exposure("between"), 0.025) > policy.BASELINE:
        return None
    return Diagnosis(
        "warn",
        "intermediate",
        "The curves do not need an intermediate, so only ΔG and m of the whole unfolding are measured.",
        withheld=of_one_step,
        explains=("combinations", *common.SIGNS_OF_WEAK_DATA),
    )


def stability(fit: ExperimentFit[Denaturation]) -> Finding | None:
    """A shallow curve may be one weak step, or two strong ones that overlap."""
    name = fit.roles.first(Role.STABILITY, of="")
    dG = fit.draws(Role.STABILITY, of="", unit="kcal/mol")
    low, high = np.quantile(dG, [0.025, 0.975])
    if high < policy.UNDETERMINED * low or name in fit.bounds:
        return None
    label = fit.roles[name].label
    message = f"{label} is poorly determined: anything from {low:.1f} to {high:.1f} kcal/mol fits."
    in_two_steps = fit.artefacts.get("intermediate", np.zeros(len(dG))) > 0
    if in_two_steps[dG >= high].mean() < 0.5:
        message += " Put more concentrations within the transition, and on both baselines."
    else:
        message += (
            f" The curve may hide an intermediate (probability {in_two_steps.mean():.0%}), and {label} of "
            f"both steps is then about {np.median(dG[in_two_steps]):.1f}. Follow the unfolding with a second "
            "probe, or compare m with what the protein's size predicts."
        )
    return Diagnosis("warn", "stability", message, explains=common.SIGNS_OF_WEAK_DATA)


def one_step_assumed(fit: ExperimentFit[Denaturation]) -> Finding | None:
    if "intermediate" not in fit.artefacts:
        return None
    message = (
        "An intermediate that never holds half of the protein leaves the curve of one step, and is not in "
        "the intervals. The true ΔG and m would be up to twice as large. A second probe would show it."
    )
    return Finding("info", "assumed", message)


def _height(fit: ExperimentFit[Melts]) -> float:
    return fit.experiment.height(fit.experiment.signal)


MISFIT = common.Misfit(
    {Role.WANDER: policy.MISFIT},
    _height,
    "One reversible step does not fit: {faults}. A second domain, an intermediate or aggregation would do "
    "that. {midpoint} and ΔH are then only apparent. Look at the figure.",
    (Remedy.of("To choose one transition", Question("since", "30degC"), Question("until", "65degC")),),
)


LIGAND = OnlyBounded(
    Role.AFFINITY,
    {
        Side.BELOW: "Use less protein.",
        Side.ABOVE: "The ligand does not stabilise the protein at these concentrations.",
    },
)


def assumed(fit: ExperimentFit[Melts]) -> Finding:
    message = (
        "One heating cannot show that the unfolding is reversible. If it is far from that, {Tm} depends on "
        "the rate of heating and ΔH has no meaning. The thermometer's own error, and the sample's lag behind "
        "it, are not in {Tm}'s interval. They can reach a degree, but cancel between samples of one run."
    )
    message = with_names(message, fit.roles, Tm=fit.roles.first(Role.MIDPOINT))
    return Diagnosis("info", "assumed", message, explains=common.sizes_of_noise(fit))


OF_MELTS: tuple[Check[Melts], ...] = (
    NO_TRANSITION,
    *common.given(unfolds, baselines, MISFIT, LIGAND),
    assumed,
)
OF_DENATURATION: tuple[Check[Denaturation], ...] = (
    NO_TRANSITION,
    *common.given(unfolds, baselines, intermediate, stability, one_step_assumed),
)
