"""The checks on a titration's heats of dilution, and on its blank."""

from __future__ import annotations

from typing import TYPE_CHECKING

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
    return np.median(fit.exposure("background"), axis=0)


def reported(fit: ExperimentFit[Titration]) -> dict[str, np.ndarray]:
    """By its label, the logarithm of each constant and each enthalpy, where they were fitted."""
    found = {fit.roles[name].label: np.log(fit.posterior[name]) for name in fit.roles.named(Role.AFFINITY)}
    found |= {fit.roles[name].label: fit.posterior[name] for name in fit.roles.named(Role.ENTHALPY)}
    return {label: draws for label, draws in found.items() if np.ptp(draws)}


def held(fit: ExperimentFit[Titration]) -> Finding | None:
    """The user's choice is obeyed, and a second fit shows what rests on it."""
    run = fit.experiment
    if run.background != "held" or run.held_baseline is None:
        return None
    return Diagnosis(
        "warn",
        "background",
        "The heats of dilution are held where the analyst set them by hand.",
        advice="Run a blank to settle them.",
        refit={"background": "constant"},
        refit_title="With baselines free",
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
