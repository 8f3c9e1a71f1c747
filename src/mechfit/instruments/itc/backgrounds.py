"""The checks on a titration's heats of dilution, and on its blank."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.roles import Role
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common.findings import SIGNS_OF_MISFIT
from mechfit.instruments.itc import policy
from mechfit.remedies import Prior, Question, Remedy

if TYPE_CHECKING:
    from mechfit.instruments.itc.titration import Titration


WITH_A_BLANK = Remedy.of("If you have a blank", Question("blank", "blank.itc"))


def fitted_background(fit: ExperimentFit[Titration]) -> np.ndarray:
    """Each shot's heat that is not of binding."""
    return np.median(fit.exposure("background"), axis=0)[: fit.experiment.rows]


def reported(fit: ExperimentFit[Titration]) -> dict[str, np.ndarray]:
    """By its label, the logarithm of each constant and each enthalpy, where they were fitted."""
    found = {fit.roles[name].label: np.log(fit.posterior[name]) for name in fit.roles.named(Role.AFFINITY)}
    found |= {fit.roles[name].label: fit.posterior[name] for name in fit.roles.named(Role.ENTHALPY)}
    return {label: draws for label, draws in found.items() if np.ptp(draws)}


def _significance(fit: ExperimentFit[Titration], power: int) -> float:
    """The t-value of that power of the titrant in the residuals, in what the fit could not have taken up."""
    run = fit.experiment
    noise = np.median(fit.exposure("noise"), axis=0)[: run.rows][run.used]
    curves = fit.prediction("heat")[:, run.used]
    misses = (run.heat[run.used] - np.median(curves, axis=0)) / noise
    weights = np.sqrt(5 / (4 + misses**2)) if run.noise == "robust" else np.ones(len(misses))
    variances, patterns = np.linalg.eigh(np.cov((curves * weights / noise).T))
    rigid = patterns[:, variances < policy.ABSORBS]
    term = run.shares[1][run.used] ** power * weights / noise @ rigid
    misses = misses * weights @ rigid
    if len(term) < 4:
        return 0.0
    explained = (term @ misses) ** 2 / (term @ term + 1e-300)
    unexplained = max(misses @ misses - explained, 1e-300)
    return float(np.sqrt(explained * (len(term) - 1) / unexplained))


def _size(fit: ExperimentFit[Titration]) -> float:
    """Of the heats of dilution that are taken on trust, over the largest heat of binding."""
    run = fit.experiment
    diluting = np.broadcast_to(fitted_background(fit), run.used.shape)[run.used]
    binding = np.median(fit.prediction("heat")[:, run.used], axis=0) - diluting
    # Beside a blank the level is fitted, and only the change during the run is taken on trust.
    trusted = np.ptp(diluting) if run.blank else np.abs(diluting).max()
    return float(trusted / np.abs(binding).max())


def shape(fit: ExperimentFit[Titration]) -> Finding | None:
    """The residuals are searched for the background's next term."""
    run = fit.experiment
    if run.background == "curved":
        return None
    if run.background == "held" and run.held_baseline is not None:
        cause = "The heats of dilution are held where the analyst set them by hand."
        return _trial("warn", cause, "Run a blank to settle them.", "constant", "With baselines free")
    sloping = run.background == "sloping"
    size = _size(fit)
    large = size > policy.LARGE_DILUTION and not sloping
    needed = policy.SLOPES_IF_LARGE if large else policy.SLOPES
    if _significance(fit, power=2 if sloping else 1) <= needed:
        return None
    seem = f"seem to {'curve' if sloping else 'drift'} during the run"
    if run.blank:
        cause = f"The heats of dilution {seem}, in a way that the blank does not."
    elif large:
        cause = f"The heats of dilution are large, {size:.0%} of the largest heat of binding, and {seem}."
    else:
        cause = f"The heats of dilution {seem}."
    advice = "" if run.blank else "A blank would show their true course."
    freer = "curved" if sloping else "sloping"
    remedies = () if run.blank else (WITH_A_BLANK,)
    return _trial("info", cause, advice, freer, f"With a {freer} background", *remedies)


def _trial(
    level: Literal["info", "warn"], cause: str, advice: str, background: str, title: str, *remedies: Remedy
) -> Diagnosis:
    return Diagnosis(
        level,
        "background",
        cause,
        advice=advice,
        remedies=remedies,
        refit={"background": background},
        refit_title=title,
        trial="consequence",
        explains=SIGNS_OF_MISFIT,
    )


def blank_match(fit: ExperimentFit[Titration]) -> Finding | None:
    name = fit.roles.first(Role.MISMATCH)
    mismatch = fit.posterior[name]
    if not np.ptp(mismatch):
        return None
    median = np.median(mismatch)
    errors = median / mismatch.std()
    if abs(errors) < policy.MISMATCH:
        return None
    cause = (
        f"The blank does not match: the titration needs a further {median:.2g} µcal in each shot, which was "
        "fitted."
    )
    # In standard deviations, by how much each quantity would move if the mismatch were held at zero.
    moves = {label: abs(errors * np.corrcoef(each, mismatch)[0, 1]) for label, each in reported(fit).items()}
    label, move = max(moves.items(), key=lambda pair: pair[1], default=("", 0.0))
    usual = abs(median) < np.quantile(np.abs(fit.prior[name]), policy.USUAL_MISMATCH)
    if usual or move < 1:
        return Diagnosis("info", "blank", f"{cause} The intervals allow for that.", explains=(name,))
    return Diagnosis(
        "warn",
        "blank",
        f"{cause} Trusting the blank would move {label} by {move / 4:.1f} times its interval's width. Check "
        "that both used the same titrant and buffer.",
        remedies=(Remedy.of("To trust it", Prior(name, "Fixed(0)")),),
        explains=("prior_sensitivity", name),
    )
