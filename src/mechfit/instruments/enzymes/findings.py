"""What an enzymologist would say of a fit."""

from dataclasses import replace

import numpy as np

from mechfit.data.panels import ExperimentFit
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.enzymes import policy

_CONSTANTS = "K", "Vmax", "kcat", "specificity"
_EACH = "To weigh the modes against each other, use mechfit compare with --each inhibition."


def _is_active(fit: ExperimentFit) -> bool:
    return fit.sound and common.is_clear(fit.exposed["fastest" if "fastest" in fit.exposed else "change"])


def no_activity(fit: ExperimentFit) -> Finding | None:
    if not fit.sound or _is_active(fit):
        return None
    message = "There is no sign of activity beyond the noise."
    return common.no_signal(fit, "no_activity", message, "Use more enzyme.", _CONSTANTS)


def michaelis_constant(fit: ExperimentFit) -> Finding | None:
    if not _is_active(fit):
        return None
    remedies = {"<": "Use less substrate.", ">": "Only Vmax over Km is measured. Use more substrate."}
    top, Km = fit.experiment.substrate.max(), fit.posterior["Km"]
    followers = ["Vmax", "kcat", "specificity", "Kic"]
    return common.bound(fit, "Km", "uM", remedies, followers=followers) or common.saturation(
        top / (top + Km), "Km", Km, "substrate"
    )


def inhibition(fit: ExperimentFit) -> list[Finding]:
    """In the mixed mode, a constant that is only bounded says which the mode is, and is no fault."""
    if not _is_active(fit):
        return []
    weak = {name: common.reached(fit, name) == ">" for name in ("Kic", "Kiu") if name in fit.posterior}
    modes = {"Kic": "uncompetitive", "Kiu": "competitive"} if sum(weak.values()) == 1 else {}
    found = []
    for name in ("Ki", "Kic", "Kiu", "Ks", "Kp"):
        mode = modes.get(name) if weak.get(name) else ""
        remedies = {">": f"The inhibition looks {mode}. {_EACH}" if mode else "", "<": "Use less enzyme."}
        found.append(common.bound(fit, name, "uM", remedies, level="info" if mode else "warn"))
    return [each for each in found if each]


def tight_binding(fit: ExperimentFit) -> Finding | None:
    constants = [np.median(each) for name, each in fit.posterior.items() if name.startswith("Ki")]
    if not constants or not _is_active(fit):
        return None
    if "fastest" in fit.exposed and fit.experiment.enzyme is not None:
        return None
    if fit.experiment.enzyme is None:
        message = (
            "The inhibitor is taken to be in large excess over the enzyme. If the enzyme is over a tenth of "
            "Ki, then Ki is too high. Give its concentration with --set enzyme=."
        )
        return Finding("warn" if min(constants) < policy.NANOMOLAR else "info", "tight_binding", message)
    if min(constants) > policy.TIGHT * fit.experiment.enzyme.max():
        return None
    message = (
        "The enzyme binds much of the inhibitor, which this model takes to be in excess, so Ki is too high. "
        "Use less enzyme, or fit the initial rates with michaelis_menten."
    )
    return Finding("warn", "tight_binding", message)


def _preferred(check: str, message: str, title: str) -> Diagnosis:
    return Diagnosis(
        "info",
        check,
        message,
        refit={check: "yes"},
        refit_title=title,
        trial="evidence",
        explains=common.OF_MISFIT,
    )


def substrate_inhibition(fit: ExperimentFit) -> Finding | None:
    """It is tried where the rates at the most substrate fall short of the fit."""
    data = fit.experiment
    if not _is_active(fit) or fit.options.get("substrate_inhibition", True):
        return None
    top = data.substrate == data.substrate.max()
    short = np.mean((data.rate - np.median(fit.predicted["rate"], axis=0))[top]) < 0
    if not short or data.substrate.max() < policy.PAST_THE_PEAK * np.median(fit.posterior["Km"]):
        return None
    return _preferred(
        "substrate_inhibition", "The rate falls off at the most substrate.", "With substrate inhibition"
    )


def product_inhibition(fit: ExperimentFit) -> Finding | None:
    if not _is_active(fit) or fit.options.get("product_inhibition", True):
        return None
    if np.median(fit.exposed["converted"]) < policy.CONVERTED:
        return None
    message = "The reaction slows as product gathers, by more than the loss of substrate explains."
    return _preferred("product_inhibition", message, "With product inhibition")


def calibration(fit: ExperimentFit) -> Finding | None:
    if not _is_active(fit) or "gain_fitted" not in fit.posterior:
        return None
    lo, hi = np.quantile(fit.posterior["gain_fitted"], [0.025, 0.975])
    if hi / lo < policy.UNCALIBRATED:
        return Finding(
            "info", "calibration", "The signal's size for each µM comes from the curves themselves."
        )
    return Diagnosis(
        "warn",
        "calibration",
        "Too little substrate is used up to show the signal's size for each µM, so Vmax is not measured.",
        advice="Give standards with --set standards=FILE, or that size with --set gain=.",
        withheld=tuple(name for name in ("Vmax", "kcat", "specificity") if name in fit.posterior),
        explains=("combinations", "product_inhibition", *common.OF_IGNORANCE),
    )


def misfit(fit: ExperimentFit) -> Finding | None:
    """Errors of filling are fitted to first order, so large ones can make the constants anything."""
    if not _is_active(fit):
        return None
    advice = "Check the layout, and leave out any lag or burst at the start with --set since=."
    if size := common.excess(fit, "pipetting", policy.MOST_PIPETTING):
        message = f"This rate law does not fit: the wells would need errors of {size:.0%} in their filling."
        found = common.no_signal(fit, "misfit", message, advice, _CONSTANTS)
        return replace(found, explains=(*found.explains, "window", "calibration"))
    if size := common.excess(fit, "wander", policy.MISFIT, fit.experiment._height(fit.experiment.signal)):
        return common.misfit(
            f"This rate law does not fit: the curves stray from it by about {size:.0%} of their height. The "
            f"constants are then only apparent ones. {advice}"
        )
    return None


def _miss_together(fit: ExperimentFit) -> bool:
    """Whether the wells gain on their fits at the same times, each in proportion to its own turnover."""
    data, curves = fit.experiment, np.median(fit.predicted["signal"], axis=0)
    rows, kept = data._rows.astype(int), (data._kept[:, 1:] * data._kept[:, :-1] > 0)
    gains, sizes = np.diff((data.signal - curves)[rows]) * kept, np.sum(np.diff(curves[rows]) * kept, axis=1)
    gains, sizes = gains[wells := kept.any(axis=1)], sizes[wells]
    gains, sizes = gains - gains.mean(axis=0), sizes - sizes.mean()  # the lamp's flicker moves all alike
    shared = (len(sizes) - 1) * np.sum((sizes @ gains) ** 2)
    return bool(shared > policy.TOGETHER * np.sum(sizes**2) * np.sum(gains**2))


def window(fit: ExperimentFit) -> Finding | None:
    data = fit.experiment
    times = np.unique(data.time[data._used()])
    if not _is_active(fit) or len(times) < 8 or data.noise != "correlated":
        return None
    middle, early = (f"{np.quantile(times, share):.3g}s" for share in (0.5, policy.START))
    shorter = Diagnosis(
        "info",
        "window",
        "The result depends on how much of each curve is fitted.",
        advice="The model lacks something that changes the rate. State the window with the result.",
        refit={"until": middle},
        refit_title="With the first half of each curve",
        trial="subset",
    )
    later = replace(
        shorter,
        message="The result depends on whether the start of each curve is fitted.",
        advice="That looks like a lag or a burst, as when a plate warms up. State the window that you use.",
        refit={"since": early},
        refit_title="Without the start of each curve",
    )
    # Where the substrate is followed, the start shows how much a well got, and a fit without it says little.
    return later if data.follows == "product" and _miss_together(fit) else shorter


_OF_BOTH = no_activity, michaelis_constant, inhibition, tight_binding, common.concentration_note
OF_RATES = *_OF_BOTH, substrate_inhibition
OF_PROGRESS = *_OF_BOTH, calibration, misfit, product_inhibition, window
