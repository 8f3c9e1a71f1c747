"""What an experienced calorimetrist would say on seeing a fit."""

import re
from typing import Any

import numpy as np

from mechfit.data.panels import ExperimentFit
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common.findings import OF_IGNORANCE, OF_MISFIT, limit_of, reached
from mechfit.instruments.common.wording import molar
from mechfit.instruments.itc import dilution, least_squares, policy
from mechfit.physics.binding import R

# What a run has beside its chemistry.
_APPARATUS = re.compile(
    r"cell|syringe|competitor|offset|drift|bend|mismatch|sigma|relative_noise|concentration_error|(blank|stock_).*"
)
_OF_THE_CURVE = "saturation", "c_value", "bound", "bias", "blank", "background"


def _constants(fit: ExperimentFit) -> list[str]:
    return [name for name in fit.posterior if name.startswith("Kd")]


def _reported(fit: ExperimentFit) -> dict[str, np.ndarray]:
    """The logarithm of each Kd, and each enthalpy, where they were fitted."""
    found = {name: np.log(fit.posterior[name]) for name in _constants(fit)}
    found |= {name.replace("dH", "ΔH"): each for name, each in fit.posterior.items() if name.startswith("dH")}
    return {name: each for name, each in found.items() if each.ndim == 1 and np.ptp(each)}


def _background(fit: ExperimentFit) -> np.ndarray:
    return np.median(fit.exposed["background"], axis=0)[: fit.experiment.rows]


def _against_dilution(fit: ExperimentFit) -> tuple[dilution.Dilution, float]:
    run = fit.experiment
    return dilution.weighed(run, tuple(_background(fit) if run.blank and fit.sound else np.zeros(run.rows)))


def shows_binding(fit: ExperimentFit) -> bool:
    return fit.experiment.syringe is None or _against_dilution(fit)[1] >= policy.BINDS


def no_binding(fit: ExperimentFit) -> Finding | None:
    if shows_binding(fit):
        return None
    run, (weighed, factor), limits = fit.experiment, _against_dilution(fit), dict[str, Any]()
    odds = f"{float(f'{np.exp(abs(factor)):.1g}'):,.0f} to 1"
    verdict = f"favour that over binding by {odds}" if factor < -1 else "cannot tell that from binding"
    outcome = "They measure neither Kd nor ΔH."
    if _constants(fit) == ["Kd"] and "sites" in fit.exposed and run.cell is not None:
        for enthalpy in policy.LEAST_ENTHALPIES:
            if Kd := weighed.least_Kd(float(np.median(fit.exposed["sites"])), enthalpy):
                limits = {"Kd": (">", Kd)}
                limits |= (
                    {"dG": (">", R * run.temperature * np.log(1e-6 * Kd))} if "dG" in fit.posterior else {}
                )
                outcome = f"Kd is above {molar(Kd)}, unless ΔH lies within {enthalpy:g} kcal/mol of zero."
                break
    remedy = "If this is a blank, give it beside its titration with --set blank=FILE. If not, raise"
    return Diagnosis(
        "warn",
        "no_binding",
        "There is no sign of binding: the heats are like "
        f"{'the blank' if run.blank else 'heats of dilution'}, and the data {verdict}.",
        advice=f"{outcome} {'Raise' if run.blank else remedy} the concentrations, or change the temperature "
        "in case ΔH is near zero.",
        limits=limits,
        withheld=tuple(name for name in fit.posterior if not _APPARATUS.fullmatch(name)),
        explains=(*_OF_THE_CURVE, "combinations", "common_error", *OF_MISFIT, *OF_IGNORANCE),
    )


def _with_N_free(fit: ExperimentFit) -> Any:
    """By least squares, if the model is one of identical sites whose number is held."""
    run, held = fit.experiment, fit.options.get("sites", "free") != "free"
    simple = held and _constants(fit) == ["Kd"] and run.cell is not None and run.syringe is not None
    return least_squares.fit(run) if simple else None


def _forced_shallow(fit: ExperimentFit) -> bool:
    """The heats make a whole step, and only a wrong N keeps the curve from following it."""
    run, best = fit.experiment, _with_N_free(fit)
    if not best or np.median(fit.posterior["N"]) < best.N * policy.N_FAR_FROM_HELD:
        return False
    return best.N * run.cell > policy.LOW_C * best.Kd and run.progress[0][-1] > policy.LEAST_RATIO * best.N


def saturation(fit: ExperimentFit) -> Finding | None:
    run = fit.experiment
    if not fit.sound or "sites" not in fit.exposed:
        return None
    binding = np.abs(np.median(fit.predicted["heat"], axis=0) - _background(fit))
    binding = (binding / run.volume)[run.used]
    if (left := binding[-1] / binding.max()) <= policy.UNSATURATED or _forced_shallow(fit):
        return None
    cause = (
        f"The titration does not reach saturation: the last shot still gives {left:.0%} of the largest "
        "heat of binding."
    )
    offset, gains = fit.posterior.get("offset", np.zeros(1)), {"": 1.0}
    if np.ptp(offset):
        gains |= {n: (1 - np.corrcoef(x, offset)[0, 1] ** 2) ** -0.5 for n, x in _reported(fit).items()}
    rests = gains[name := max(gains, key=gains.__getitem__)] > policy.RESTS_ON_BACKGROUND
    if not rests and left < policy.FAR_FROM_SATURATED:
        return Finding("info", "saturation", f"{cause} The intervals allow for that.")
    blank = (
        f" A blank (--set blank=FILE) would make the interval of {name} up to {gains[name]:.1f} times "
        "narrower."
    )
    return Diagnosis(
        "warn",
        "saturation",
        f"{cause} The heats cannot confirm N, so ΔH and Kd rest on the stated concentrations and site count."
        f"{blank * bool(rests)} Next time use at least {molar(2 * run.syringe)} in the syringe.",
        explains=("c_value", "background", *OF_IGNORANCE),
    )


def c_value(fit: ExperimentFit) -> Finding | None:
    run = fit.experiment
    if not fit.sound or "sites" not in fit.exposed or len(_constants(fit)) != 1 or run.reverse:
        return None
    lo, Kd, hi = np.quantile(fit.posterior[_constants(fit)[0]], [0.025, 0.5, 0.975])
    if policy.LOW_C <= (c := np.median(fit.exposed["sites"]) / Kd) <= policy.HIGH_C:
        return None
    if _forced_shallow(fit):
        return None
    side = "low" if c < policy.LOW_C else "high"
    cause = f"The c-value, sites over Kd, is {side} at about {float(f'{c:.2g}'):,.6g}"
    if c < policy.LOW_C:
        held = fit.options.get("sites") != "free" and run.active_fraction == "none"
        rests = "rests on the stated concentrations and site count" if held else "trades against it"
        cause += f", so the curve hardly shows N, and ΔH {rests}."
        advice = (
            f"About {molar(run.cell * policy.ENOUGH_C / c)} in the cell would give c = {policy.ENOUGH_C}."
        )
    else:
        cause += ", so few shots fall in the transition."
        advice = (
            "Lower both concentrations, use smaller shots, or displace a weaker ligand (itc_competition)."
        )
    if hi / lo < policy.UNDETERMINED:
        return Finding(
            "info", "c_value", f"{cause} Kd is still determined, to a factor of {(hi / lo) ** 0.5:.1f}."
        )
    message = f"{cause} Kd is poorly determined: anything from {molar(lo)} to {molar(hi)} fits. {advice}"
    return Diagnosis("warn", "c_value", message, explains=OF_IGNORANCE)


def bounds(fit: ExperimentFit) -> list[Finding]:
    """Where the posterior of a Kd runs on to the end of its prior, the data give a limit and no interval."""
    found: list[Finding] = []
    for name in _constants(fit) if fit.sound else ():
        if len(sides := reached(fit, name)) != 1:
            continue
        sign = 1 if (below := sides == "<") else -1
        logs = sign * np.log10(fit.posterior[name])
        limit = sign * np.log10(limit_of(fit.posterior[name], sides))
        nearest = np.argsort(np.abs(logs - limit))[:200]
        limits: Any = {name: ("<" if below else ">", 10 ** (sign * limit))}
        for energy in (f"{stem}{name[2:]}" for stem in ("dG", "minus_TdS")):
            if energy in fit.posterior:
                values = fit.posterior[energy][nearest]
                # dG follows from Kd. The entropy also carries the error of dH.
                at_limit = (
                    np.median(values[:3]) if energy[0] == "d" else np.quantile(values, 0.5 + 0.475 * sign)
                )
                limits[energy] = limits[name][0], at_limit
        remedy = (
            "Displace a weaker ligand (the model itc_competition) to measure it."
            if below
            else "Raise both concentrations to measure it."
        )
        message = (
            f"The data only bound {name}: it is {'below' if below else 'above'} "
            f"{molar(limits[name][1])}, and binding as {'tight' if below else 'weak'} as the prior "
            f"allows fits too. Report the bound. {remedy}"
        )
        found.append(Diagnosis("warn", "bound", message, limits=limits, explains=("c_value", *OF_IGNORANCE)))
    return found


def stoichiometry(fit: ExperimentFit) -> Finding | None:
    """A shallow curve can be forced to the stated N, so the N that least squares finds is looked at too."""
    run, level = fit.experiment, "warn"
    if "N" not in fit.posterior or not fit.sound:
        return None
    shares = np.array([policy.N_CONFLICTS, policy.N_SUSPECT])
    fitted, (lo, low), (hi, high) = (
        np.median(fit.posterior["N"]),
        *np.quantile(fit.prior["N"], [shares, 1 - shares]),
    )
    can_be_freed, best = fit.options.get("sites", "free") != "free", _with_N_free(fit)
    allowed = f"the site count and the concentrations' errors allow {lo:.2f} to {hi:.2f}"
    if exact := np.isclose(lo, hi):
        allowed, low, high = f"it is held at {lo:g}", lo / policy.N_FAR_FROM_HELD, hi * policy.N_FAR_FROM_HELD
    if (within := exact or lo <= fitted <= hi) and (not best or low <= best.N <= high):
        return None
    if best and within:
        fitted, level = best.N, "info"
    # A flat prior has most of its weight on absurd enthalpies, which a shallow curve with a small N allows.
    shallow = best and best.N * run.cell / best.Kd < policy.LOW_C and abs(best.dH) < 2 * policy.USUAL_ENTHALPY
    reason = "So shallow a curve fixes little but N × ΔH, and ΔH is taken to be of a usual size"
    usual = (
        (("dH", f"Normal(0, {policy.USUAL_ENTHALPY:g})", reason),)
        if shallow and "dH" in fit.posterior
        else ()
    )
    inactive = (
        f" If part of it is inactive, add --set active_fraction={'syringe' if run.reverse else 'cell'}."
    )
    return Diagnosis(
        level,  # type: ignore[arg-type]
        "bias",
        f"N conflicts with the stated ratio of the concentrations: the heats put it near {fitted:.2f}, while "
        f"{allowed}.",
        advice="Check the number of sites, and measure the macromolecule's concentration again."
        + inactive * bool(fitted < low and run.active_fraction == "none"),
        refit={"sites": "free"} if can_be_freed else {},
        refit_title="With N free",
        trial="evidence" if can_be_freed else "",
        rests_on=("cell", "syringe"),
        priors=usual,
        explains=("background", "prior_sensitivity", "residuals", *["c_value"] * bool(usual)),
    )


def background(fit: ExperimentFit) -> Finding | None:
    """The residuals are searched for the next term, in what the fit could not have taken up by itself."""
    run, used = fit.experiment, fit.experiment.used
    if not fit.sound or run.background == "curved":
        return None
    if run.background == "held" and run.held_baseline is not None:
        cause = "The heats of dilution are held where the analyst set them by hand."
        advice = "Run a blank to settle them."
        return Diagnosis(
            "warn", "background", cause, advice=advice, **_trial("constant", "With baselines free")
        )
    noise, curves = np.median(fit.exposed["noise"], axis=0)[: run.rows][used], fit.predicted["heat"][:, used]
    misses = (run.heat[used] - np.median(curves, axis=0)) / noise
    weights = np.sqrt(5 / (4 + misses**2)) if run.noise == "robust" else np.ones(len(misses))
    variances, patterns = np.linalg.eigh(np.cov((curves * weights / noise).T))
    rest, sloping = patterns[:, variances < policy.ABSORBS], run.background == "sloping"
    term, misses = run.shares[1][used] ** (1 + sloping) * weights / noise @ rest, misses * weights @ rest
    explained = (term @ misses) ** 2 / (term @ term + 1e-300)
    diluting = np.broadcast_to(_background(fit), used.shape)[used]
    # Beside a blank the level is fitted, and only the change during the run is taken on trust.
    trusted = np.ptp(diluting) if run.blank else np.abs(diluting).max()
    size = trusted / np.abs(np.median(curves, axis=0) - diluting).max()
    large = size > policy.LARGE_DILUTION and not sloping
    needed = policy.SLOPES_IF_LARGE if large else policy.SLOPES
    if explained * (len(term) - 1) <= needed**2 * (misses @ misses - explained) or len(term) < 4:
        return None
    shape, verb = ("curved", "curve") if sloping else ("sloping", "drift")
    beyond = ", in a way that the blank does not" * bool(run.blank)
    are = f"are large, {size:.0%} of the largest heat of binding, and " * bool(large and not run.blank)
    cause = f"The heats of dilution {are}seem to {verb} during the run{beyond}."
    advice = "" if run.blank else "A blank (--set blank=FILE) would show their true course."
    return Diagnosis(
        "info", "background", cause, advice=advice, **_trial(shape, f"With a {shape} background")
    )


def _trial(shape: str, title: str) -> dict[str, Any]:
    return {
        "refit": {"background": shape},
        "refit_title": title,
        "trial": "consequence",
        "explains": OF_MISFIT,
    }


def blank_match(fit: ExperimentFit) -> Finding | None:
    if "mismatch" not in fit.posterior or not fit.sound or not np.ptp(mismatch := fit.posterior["mismatch"]):
        return None
    if abs(errors := np.median(mismatch) / mismatch.std()) < policy.MISMATCH:
        return None
    cause = (
        f"The blank does not match: the titration needs a further {np.median(mismatch):.2g} µcal in each "
        "shot, which was fitted."
    )
    moves = {name: abs(errors * np.corrcoef(each, mismatch)[0, 1]) for name, each in _reported(fit).items()}
    usual = abs(np.median(mismatch)) < np.quantile(np.abs(fit.prior["mismatch"]), policy.USUAL_MISMATCH)
    if usual or not moves or moves[name := max(moves, key=moves.__getitem__)] < 1:
        return Diagnosis("info", "blank", f"{cause} The intervals allow for that.", explains=("mismatch",))
    return Diagnosis(
        "warn",
        "blank",
        f'{cause} Trusting the blank (--prior "mismatch=Fixed(0)") would move {name} by '
        f"{moves[name] / 4:.1f} times its interval's width. Check that both used the same titrant and "
        "buffer.",
        explains=("prior_sensitivity", "mismatch"),
    )


def common_error(fit: ExperimentFit) -> Finding:
    if fit.experiment.concentration_errors == "none":
        message = "The concentrations are taken as exact. Their errors would pass straight into ΔH and Kd."
        return Finding("info", "common_error", message)
    return Finding(
        "info",
        "common_error",
        "An error common to both concentrations cannot be seen in the heats. It passes straight into ΔH "
        "and Kd, whose intervals allow only for the errors that were stated (cell_error, syringe_error). "
        "Those count as independent between runs, unless cell_stock or syringe_stock names a shared "
        "solution.",
    )


CHECKS = (no_binding, saturation, c_value, bounds, stoichiometry, background, blank_match, common_error)
