"""What someone who has seen many sensorgrams would say of a fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mechfit.data.panels import ExperimentFit
from mechfit.data.units import written
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.curves import members
from mechfit.instruments.common.wording import molar
from mechfit.instruments.sensorgrams import policy
from mechfit.instruments.sensorgrams.traces import Trace


class Recorded(NamedTuple):
    traces: Sequence[Trace]  # referenced, and before they were averaged
    blanks: int


def _binds(fit: ExperimentFit) -> bool:
    """Without binding, the fitted height may be as small as the priors allow."""
    least, median = np.quantile(fit.exposed["height"], [0.025, 0.5])
    return bool(fit.sound and least > policy.BINDS * median)


def _is_plain(fit: ExperimentFit) -> bool:
    return fit.options.get("mechanism") == "one_to_one"


def _dissociation(fit: ExperimentFit) -> float:
    """The seconds of it that are fitted."""
    run = fit.experiment
    return float(np.max((run.time - run._switches[run.curve.astype(int) - 1, -1])[run._used()]))


def referencing(fit: ExperimentFit) -> Finding | None:
    run = fit.experiment
    if not run._raw:
        return None
    blanks = {0: "No blank was found, so none", 1: "One blank"}.get(run._raw.blanks, "The mean of the blanks")
    levels = ", ".join(" then ".join(molar(c, 3) for c in each.analyte) for each in run._raw.traces[:24])
    message = (
        f"The curves are, in order, at {levels}. {blanks} was subtracted. The {int(run._count.sum()):,} "
        f"readings were averaged into {run.rows:,} points."
    )
    return Finding("info", "referencing", message)


def no_binding(fit: ExperimentFit) -> Finding | None:
    if not fit.sound or _binds(fit):
        return None
    advice = "Raise the concentrations or load more ligand. If the curves go down, check the reference."
    message = "There is no sign of binding: drift and steps explain the curves as well."
    return common.no_signal(
        fit, "no_binding", message, advice, ("K", "k", "dG", "Rmax", "minor", "transport")
    )


def bounds(fit: ExperimentFit) -> list[Finding]:
    if not _binds(fit):
        return []
    slow = "Too little dissociates to fix kd. Follow the dissociation for longer."
    found = [
        common.bound(fit, "Kd", "uM", {"<": slow, ">": "Raise the concentrations."}, followers=["kd", "ka"]),
        common.bound(
            fit,
            "ka",
            "1/M/s",
            {">": "The curves are too steep to time, or transport limits them. Kd rests on their plateaus."},
            followers=["kd", "transport"],
        ),
        common.bound(
            fit, "Kd_minor", "uM", {"<": "Those sites hardly let go."}, followers=["kd_minor", "ka_minor"]
        ),
        common.bound(fit, "ka_minor", "1/M/s", {}, followers=["kd_minor"]),
    ]
    return [each for each in found if each]


def little_dissociation(fit: ExperimentFit) -> Finding | None:
    if not _binds(fit) or not _is_plain(fit) or common.reached(fit, "Kd"):
        return None
    kd, seconds = np.median(fit.posterior["kd"]), max(_dissociation(fit), 0)
    rising = np.median(fit.posterior["Kd"]) > fit.experiment.analyte.min()  # where the plateaus give Kd
    if (lost := -np.expm1(-kd * seconds)) >= policy.LEAST_DECAY or (rising and not seconds):
        return None
    message = (
        f"Too little dissociates to trust kd: {lost:.1%} in {seconds:.0f} s, which a drift in proportion to "
        f"the response would also give. Follow it for at least {written(2 * policy.LEAST_DECAY / kd, 's')}."
    )
    return Diagnosis("warn", "dissociation", message, explains=common.OF_IGNORANCE)


def concentrations(fit: ExperimentFit) -> Finding | None:
    """Kinetics need no saturation, so long as the curves bend."""
    if not _binds(fit) or common.reached(fit, "Kd") == ">":
        return None
    run, Kd = fit.experiment, np.median(fit.posterior["Kd"])
    if (least := run._levels[run._levels > 0].min()) > policy.TOO_HIGH * Kd:
        message = (
            f"Even the least analyte, {molar(least)}, is far above Kd, which so rests on the rates alone."
        )
        return Finding("info", "saturation", message)
    if (filled := np.median(fit.exposed["filled"])) >= 0.5:
        return None
    far = run.analyte.max() < Kd
    message = f"At most {filled:.0%} of the sites are filled, so ka and Rmax rest on a slight curvature. " + (
        f"The analyte stays below Kd: go on to at least {molar(5 * Kd)}." if far else "Inject for longer."
    )
    return Diagnosis(
        "warn" if far else "info", "saturation", message, explains=common.OF_IGNORANCE * bool(far)
    )


def transport(fit: ExperimentFit) -> Finding | None:
    if not _binds(fit) or not _is_plain(fit) or np.median(fit.posterior["ka"]) < policy.TRANSPORT_MATTERS:
        return None
    return Diagnosis(
        "info",
        "transport",
        "Transport to the surface seems to limit the rates.",
        advice="Load less ligand, or raise the flow or the shaking.",
        refit={"mechanism": "transport"},
        refit_title="With mass transport",
        trial="evidence",
        replaces=False,  # a mixed surface can look like it
        explains=("window", *common.OF_MISFIT),
    )


def misfit(fit: ExperimentFit) -> Finding | None:
    """A drift can stand in for a slow second phase, so a large one counts as misfit too."""
    if not _binds(fit):
        return None
    height, limits = np.median(fit.exposed["height"]), {"wander": policy.MISFIT, "slope": policy.LARGE_DRIFT}
    sizes = {name: common.excess(fit, name, limit, height) for name, limit in limits.items()}
    verbs = {"wander": "stray from the fit", "slope": "drift"}
    said = [f"{verbs[name]} by about {size:.0%}" for name, size in sizes.items() if size]
    if not said:
        return None
    message = (
        f"{'One-to-one binding' if _is_plain(fit) else 'This mechanism'} does not fit, or the baselines are "
        f"unsteady: the curves {' and '.join(said)} of their height. The rates may then be only apparent "
        "ones. To weigh other mechanisms, use mechfit compare with --each mechanism."
    )
    return common.misfit(message)


def _slows(fit: ExperimentFit, seconds: float) -> bool:
    """Whether the dissociation begins faster than it goes on, by more than the curves' wander explains."""
    run, seconds = fit.experiment, min(seconds, 1 / np.median(fit.posterior["kd"]))
    since, times = run.time - run._switches[run.curve.astype(int) - 1, -1], seconds * np.array([0, 1 / 3, 1])
    own = [rows for each in members(run.curve) if len(rows := each[(run._used() & (since > 0))[each]]) > 2]
    if not own or not _is_plain(fit):
        return False
    times[0] = max(since[rows[1]] for rows in own)  # the first point may hold a spike
    left = np.sum([np.interp(times, since[rows], run.response[rows]) for rows in own], axis=0)
    if left.min() <= 0 or times[0] > times[1] / 2:
        return False
    early, late = -np.diff(np.log(left)) / np.diff(times)
    variance = len(own) * np.sum(1 / np.diff(times)) / np.ptp(run.time)
    error = np.median(fit.posterior["wander"]) * variance**0.5 / left[1]
    return bool(early > policy.SLOWS * late and early - late > policy.SURELY * error)


def window(fit: ExperimentFit) -> Finding | None:
    if not _binds(fit) or (seconds := _dissociation(fit)) <= 0 or fit.experiment.noise != "correlated":
        return None
    return Diagnosis(
        "info",
        "window",
        "The result depends on how much of the dissociation is fitted.",
        advice="The complex does not fall apart at one rate. State the window with the result.",
        refit={"dissociation": f"{float(f'{seconds / 3:.2g}'):g}s"},
        refit_title="With a third of the dissociation",
        trial="consequence" if _slows(fit, seconds) else "subset",
    )


CHECKS = (
    referencing,
    no_binding,
    bounds,
    little_dissociation,
    concentrations,
    transport,
    misfit,
    window,
    common.concentration_note,
)
