"""Findings that hold for any instrument: a bound in place of a value, no signal, and no saturation."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mechfit.data.panels import ExperimentFit
from mechfit.data.units import written
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import policy
from mechfit.instruments.common.wording import molar

OF_MISFIT = "residuals", "scatter", "outlier", "growing_noise", "heterogeneity"
# Steadier data than their priors expect bias nothing, and unsteadier ones have findings of their own.
SIZES_OF_NOISE = "slope", "jump", "wander", "curvature", "displacement", "offsets", "pipetting", "Rmax_spread"
OF_IGNORANCE = "prior_sensitivity", "identifiability", "modes"


def reached(fit: ExperimentFit, name: str) -> str:
    """The ends of its prior that a positive quantity's posterior runs on to: "<", ">", both or neither."""
    draws = fit.posterior[name]
    if np.ptp(np.log10(np.quantile(draws, [0.025, 0.975]))) < 1:
        return ""
    # Most priors reach far beyond what any experiment can tell apart.
    least, most = np.quantile(fit.prior[name], [policy.AT_THE_EDGE, 1 - policy.AT_THE_EDGE])
    beyond = {"<": draws < least, ">": draws > most}
    return "".join(side for side, each in beyond.items() if each.mean() > policy.REACHES_THE_EDGE)


def limit_of(draws: np.ndarray, side: str) -> float:
    """The prior's reach would set a plain quantile, so the limit comes from the last decade alone."""
    logs = (sign := 1 if side == "<" else -1) * np.log10(draws)
    limit = np.quantile(logs, 0.975)
    furthest = 1 + np.quantile(logs, 1 - policy.LAST_DECADE * np.mean(logs > limit - 1))
    for _ in range(5):
        limit = min(np.quantile(logs[logs > limit - 1], 0.975), furthest)
    return 10 ** (sign * limit)


def bound(
    fit: ExperimentFit,
    name: str,
    unit: str,
    remedies: Mapping[str, str],
    *,
    followers: Iterable[str] = (),
    level: Any = "warn",
) -> Diagnosis | None:
    """`remedies` are by side. `followers` are positive quantities that may run off along with this one."""
    if not fit.sound or name not in fit.posterior or not (sides := reached(fit, name)):
        return None
    energy = name.replace("Kd", "dG").replace("Ki", "dG_competitor")
    energies = [energy] * (energy != name and energy in fit.posterior)
    logs = {each: np.log10(fit.posterior[each]) for each in (name, *followers) if each in fit.posterior}
    loose = [n for n, each in logs.items() if np.ptp(np.quantile(each, [0.025, 0.975])) >= 1]
    explains = "saturation", "combinations", *OF_IGNORANCE
    if len(sides) == 2:
        message = f"The data do not measure {name}: any value that the prior allows fits them."
        return Diagnosis(level, "bound", message, withheld=(*loose, *energies), explains=explains)
    along = {each: np.corrcoef(logs[name], logs[each])[0, 1] for each in loose}
    limits: Any = {
        each: (side := sides if r > 0 else "<>".replace(sides, ""), limit_of(fit.posterior[each], side))
        for each, r in along.items()
        if abs(r) > policy.FOLLOWS
    }
    nearest = np.argmin(np.abs(logs[name] - np.log10(limits[name][1])))
    limits |= {each: (sides, fit.posterior[each][nearest]) for each in energies}
    message = (
        f"The data only bound {name}: it is {'below' if sides == '<' else 'above'} "
        f"{written(limits[name][1], unit)}. Report the bound. {remedies.get(sides, '')}"
    )
    return Diagnosis(level, "bound", message.strip(), limits=limits, explains=explains)


def is_clear(size: np.ndarray) -> bool:
    """Whether the draws of a signal's size stand apart from zero."""
    lo, median, hi = np.quantile(size, [0.025, 0.5, 0.975])
    return bool(abs(median) > policy.CLEAR * (hi - lo) / 3.92)


def no_signal(fit: ExperimentFit, check: str, message: str, advice: str, names: tuple[str, ...]) -> Diagnosis:
    """The quantities whose `names` begin so get no number."""
    return Diagnosis(
        "warn",
        check,
        message,
        advice=advice,
        withheld=tuple(name for name in fit.posterior if name.startswith(names)),
        explains=("bound", "saturation", "combinations", "bias", "regime", *OF_MISFIT, *OF_IGNORANCE),
    )


def saturation(filled: np.ndarray, constant: str, half: np.ndarray, what: str) -> Finding | None:
    """`filled` is the share that is reached, and `half` the concentration that fills half, at each draw."""
    if (share := np.median(filled)) >= policy.UNSATURATED:
        return None
    cause = f"The series stops short of saturation: the most {what} reaches {share:.0%} of the way."
    if share >= policy.FAR_FROM_SATURATED:
        return Finding("info", "saturation", f"{cause} The intervals allow for that.")
    message = (
        f"{cause} So {constant} rests on a slight curvature, which a small fault in the data would move. Go "
        f"on to at least {molar(5 * np.median(half))}."
    )
    return Diagnosis("warn", "saturation", message, explains=OF_IGNORANCE)


def excess(fit: ExperimentFit, name: str, limit: float, scale: float = 1.0) -> float | None:
    """A nuisance's median as a share of `scale`, if its whole interval lies above `limit`."""
    least, median = np.quantile(fit.posterior.get(name, 0), [0.025, 0.5]) / scale
    return float(median) if least > limit else None


def misfit(message: str) -> Diagnosis:
    return Diagnosis("warn", "misfit", message, explains=("bias", *OF_MISFIT))


def concentration_note(fit: ExperimentFit) -> Finding:
    data = fit.experiment
    allowed = (
        "They are taken as exact."
        if data.concentration_errors == "none"
        else f"The intervals allow for {data.concentration_error:g}% (concentration_error)."
    )
    message = f"An error in the stated concentrations passes straight into the constants. {allowed}"
    return Diagnosis("info", "common_error", message, explains=SIZES_OF_NOISE)
