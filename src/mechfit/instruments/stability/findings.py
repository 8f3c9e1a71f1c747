"""What someone who has unfolded many proteins would say of a fit."""

import numpy as np

from mechfit.data.panels import ExperimentFit
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.stability import policy


def _axis(fit: ExperimentFit) -> tuple[str, np.ndarray]:
    """The midpoint's name, and where the curves were measured."""
    data = fit.experiment
    name, x = ("Tm", data.temperature) if np.ndim(data.temperature) else ("midpoint", data.denaturant)
    return name, x[data._used()]


def _unfolds(fit: ExperimentFit) -> bool:
    name, x = _axis(fit)
    spread = np.ptp(np.quantile(fit.posterior[name], [0.025, 0.975])) if name in fit.posterior else 0
    seen = np.median(fit.exposed["most"] - fit.exposed["least"])
    return bool(fit.sound and spread < policy.UNSEEN * np.ptp(x) and seen > policy.UNSEEN)


def no_transition(fit: ExperimentFit) -> Finding | None:
    if not fit.sound or _unfolds(fit):
        return None
    message = "The curves show no single transition that baselines alone would not explain."
    return common.no_signal(
        fit, "no_transition", message, "Widen the range, or follow another signal.", ("T", "d", "m", "K")
    )


def baselines(fit: ExperimentFit) -> Finding | None:
    if not _unfolds(fit):
        return None
    least, most = np.median(fit.exposed["least"]), np.median(fit.exposed["most"])
    said = [f"{least:.0%} has already unfolded at the start"] * bool(least > policy.BASELINE)
    said += [f"only {most:.0%} has unfolded at the end"] * bool(most < 1 - policy.BASELINE)
    if not said:
        return None
    message = (
        f"A baseline is not reached: {', and '.join(said)}. The result then rests on the shape that is "
        "assumed for it. Widen the range."
    )
    return Diagnosis("warn", "baseline", message, explains=common.OF_IGNORANCE)


def intermediate(fit: ExperimentFit) -> Finding | None:
    if "midpoint1" not in fit.posterior or not _unfolds(fit):
        return None
    if np.quantile(fit.exposed["between"], 0.025) > policy.BASELINE:
        return None
    message = "The curves do not need an intermediate, so only ΔG and m of the whole unfolding are measured."
    steps = "dG1", "dG2", "m1", "m2", "midpoint1", "first_share"
    return Diagnosis(
        "warn",
        "intermediate",
        message,
        withheld=tuple(name for name in fit.posterior if name.startswith(steps)),
        explains=("combinations", *common.OF_IGNORANCE),
    )


def misfit(fit: ExperimentFit) -> Finding | None:
    height = fit.experiment._height(fit.experiment.signal)
    if not _unfolds(fit) or not (size := common.excess(fit, "wander", policy.MISFIT, height)):
        return None
    return common.misfit(
        f"One reversible step does not fit: the curves stray from it by about {size:.0%} of their height. A "
        "second domain, an intermediate or aggregation would do that. Tm and ΔH are then only apparent. Look "
        "at the figure, and choose one transition with --set since= and --set until=."
    )


def window(fit: ExperimentFit) -> Finding | None:
    if not _unfolds(fit) or fit.experiment.noise != "correlated":
        return None
    T, Tm = _axis(fit)[1], np.median(fit.posterior["Tm"])
    ends = {"since": T.min(), "until": T.max()}
    if fit.experiment.denaturant is not None:  # whose transitions lie lower
        del ends["since"]
    if fit.experiment.ligand is not None:  # and these higher
        del ends["until"]
    if not ends or not T.min() < Tm < T.max() or len(np.unique(T)) < 24:
        return None
    return Diagnosis(
        "info",
        "window",
        "The result depends on the range of temperatures that is fitted.",
        advice="Something else happens there, such as aggregation. State the range with the result.",
        refit={name: f"{end + policy.TRIMMED * (Tm - end) - 273.15:.0f}degC" for name, end in ends.items()},
        refit_title="With shorter baselines",
        trial="subset",
    )


def ligand(fit: ExperimentFit) -> Finding | None:
    if not _unfolds(fit) or "Kd_at_Tm" not in fit.posterior:
        return None
    remedies = {"<": "Use less protein.", ">": "The ligand does not raise Tm at these concentrations."}
    return common.bound(fit, "Kd_at_Tm", "uM", remedies)


def assumed(fit: ExperimentFit) -> Finding:
    message = (
        "The model takes the unfolding to be reversible, which one heating cannot show. If it is not, Tm "
        "depends on the rate of heating and ΔH has no meaning. The thermometer's own error is not in "
        "Tm's interval."
    )
    return Diagnosis("info", "assumed", message, explains=common.SIZES_OF_NOISE)


OF_MELTS = no_transition, baselines, misfit, window, ligand, assumed
OF_DENATURATION = no_transition, baselines, intermediate
