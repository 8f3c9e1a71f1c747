"""What an experienced calorimetrist would say on seeing a fit."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import Check, ExperimentFit, Side
from mechfit.data.roles import Role
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.bounds import Limits, OnlyBounded, open_sides
from mechfit.instruments.common.wording import molar, with_names
from mechfit.instruments.itc import artefacts, backgrounds, dilution, least_squares, policy
from mechfit.instruments.itc.backgrounds import fitted_background, reported
from mechfit.physics.binding import R
from mechfit.remedies import Question, Remedy, Setting

if TYPE_CHECKING:
    from mechfit.instruments.itc.titration import Titration

_CHECK_THE_SAMPLE = "Check the number of sites, and measure both concentrations again."


def is_sound(fit: ExperimentFit[Titration]) -> bool:
    return fit.sound


def _has_one_constant(fit: ExperimentFit[Titration]) -> bool:
    return [fit.roles[name].unit for name in fit.roles.named(Role.AFFINITY)] == ["uM"]


def _against_dilution(fit: ExperimentFit[Titration]) -> tuple[dilution.Dilution, float]:
    run = fit.experiment
    background = fitted_background(fit)
    return dilution.weighed(run, tuple(background if run.blank and fit.sound else np.zeros(len(run.volume))))


def shows_binding(fit: ExperimentFit[Titration]) -> bool:
    return fit.experiment.syringe is None or _against_dilution(fit)[1] >= policy.BINDS


def _without_binding(fit: ExperimentFit[Titration], weighed: dilution.Dilution) -> tuple[Limits, str]:
    """What the heats still say of the constant: its limits, and a sentence."""
    run = fit.experiment
    if _has_one_constant(fit) and "sites" in fit.exposed and run.cell is not None:
        name = fit.roles.first(Role.AFFINITY)
        for enthalpy in policy.LEAST_ENTHALPIES:
            Kd = weighed.least_Kd(float(np.median(fit.exposure("sites"))), enthalpy)
            if not Kd:
                continue
            limits: Limits = {name: (">", Kd)}
            for energy in fit.roles.beside(name, Role.FREE_ENERGY)[:1]:
                limits[energy] = ">", float(R * run.temperature * np.log(1e-6 * Kd))
            return (
                limits,
                f"{name} is above {molar(Kd)}, unless ΔH lies within {enthalpy:g} kcal/mol of zero.",
            )
    return {}, with_names("They measure neither {affinity} nor ΔH.", fit.roles)


def no_binding(fit: ExperimentFit[Titration]) -> Finding | None:
    if shows_binding(fit):
        return None
    run = fit.experiment
    weighed, log_factor = _against_dilution(fit)
    if log_factor < -1:
        odds = float(f"{np.exp(-log_factor):.1g}")
        verdict = f"favour that over binding by {odds:,.0f} to 1"
    else:
        verdict = "cannot tell that from binding"
    like = "the blank" if run.blank else "heats of dilution"
    limits, outcome = _without_binding(fit, weighed)
    as_a_blank = Remedy.of("If this is a blank, fit its titration and", Question("blank", "blank.itc"))
    found = common.not_measured(
        fit,
        "no_binding",
        f"There is no sign of binding: the heats are like {like}, and the data {verdict}.",
        f"{outcome} Raise the concentrations, or change the temperature in case ΔH is near zero.",
        remedies=() if run.blank else (as_a_blank,),
    )
    return replace(
        found, limits=limits, explains=(*found.explains, "c_value", "blank", "background", "common_error")
    )


def _gain_from_a_blank(fit: ExperimentFit[Titration]) -> tuple[str, float]:
    """The quantity whose interval a known heat of dilution would narrow most, and by what factor."""
    gains = {"": 1.0}
    for name in fit.roles.named(Role.DILUTION):
        offset = fit.posterior[name]
        if np.ptp(offset):
            gains |= {n: (1 - np.corrcoef(x, offset)[0, 1] ** 2) ** -0.5 for n, x in reported(fit).items()}
    return max(gains.items(), key=lambda pair: pair[1])


def _reach(fit: ExperimentFit[Titration]) -> common.Reach | None:
    run = fit.experiment
    if "sites" not in fit.exposed or run.syringe is None:
        return None
    binding = np.abs(np.median(fit.prediction("heat"), axis=0) - fitted_background(fit))
    per_volume = (binding / run.volume)[run.used]
    left = float(per_volume[-1] / per_volume.max())
    name, gain = _gain_from_a_blank(fit)
    needs_a_blank = gain > policy.RESTS_ON_BACKGROUND
    consequence = "The heats cannot confirm {stoichiometry}, so ΔH and {affinity} rest on the stated "
    consequence = with_names(consequence + "concentrations and site count.", fit.roles)
    if needs_a_blank:
        consequence += f" A blank would make the interval of {name} up to {gain:.1f} times narrower."
    return common.Reach(
        1 - left,
        f"The titration does not reach saturation: the last shot still gives {left:.0%} of the largest heat "
        "of binding.",
        matters=needs_a_blank or left >= policy.FAR_FROM_SATURATED,
        consequence=f"{consequence} Next time use at least {molar(2 * float(run.syringe))} in the syringe.",
        remedies=(backgrounds.WITH_A_BLANK,) if needs_a_blank else (),
    )


SATURATION = common.Saturation(_reach, enough=1 - policy.UNSATURATED, explains=("c_value", "background"))


def c_value(fit: ExperimentFit[Titration]) -> Finding | None:
    run = fit.experiment
    if not _has_one_constant(fit) or run.reverse or run.cell is None:
        return None
    name = fit.roles.first(Role.AFFINITY)
    lo, Kd, hi = np.quantile(fit.posterior[name], [0.025, 0.5, 0.975])
    c = np.median(fit.exposure("sites")) / Kd
    if policy.LOW_C <= c <= policy.HIGH_C:
        return None
    about = f"about {float(f'{c:.2g}'):,.6g}"
    if c < policy.LOW_C:
        held = fit.options.get("sites") != "free" and run.active_fraction == "none"
        rests = "rests on the stated concentrations and site count" if held else "trades against it"
        shown = with_names("{stoichiometry}", fit.roles)
        cause = f"is low at {about}, so the curve hardly shows {shown}, and ΔH {rests}."
        enough = molar(run.cell * policy.ENOUGH_C / c)
        advice = f"About {enough} in the cell would give c = {policy.ENOUGH_C}."
    else:
        cause = f"is high at {about}, so few shots fall in the transition."
        advice = (
            "Lower both concentrations, use smaller shots, or displace a weaker ligand (itc_competition)."
        )
    cause = f"The c-value, sites over {name}, {cause}"
    if hi / lo < policy.UNDETERMINED:
        message = f"{cause} {name} is still determined, to a factor of {(hi / lo) ** 0.5:.1f}."
        return Finding("info", "c_value", message)
    message = f"{cause} {name} is poorly determined: anything from {molar(lo)} to {molar(hi)} fits. {advice}"
    return Diagnosis("warn", "c_value", message, explains=common.SIGNS_OF_WEAK_DATA)


_AFFINITIES = OnlyBounded(
    Role.AFFINITY,
    {
        Side.BELOW: "Displace a weaker ligand (the model itc_competition) to measure it.",
        Side.ABOVE: "Raise both concentrations to measure it.",
    },
    explains=("c_value",),
)


def bounds(fit: ExperimentFit[Titration]) -> list[Finding]:
    """A constant that is open on both sides is left to the sweep, which says what else rests on its prior."""
    one_sided = [name for name in fit.roles.named(Role.AFFINITY) if len(open_sides(fit, name)) == 1]
    found = [_AFFINITIES.of(fit, name) for name in one_sided]
    return [each for each in found if each]


def stoichiometry(fit: ExperimentFit[Titration]) -> Finding | None:
    """An N far from the stated one means that the sample is not as thought, even if the fit allows for it."""
    name = fit.roles.first(Role.STOICHIOMETRY)
    if artefacts.STOICHIOMETRY in fit.artefacts:
        return _wrong_N(fit, name)
    least, most = np.quantile(fit.prior[name], [policy.N_CONFLICTS, 1 - policy.N_CONFLICTS])
    if np.isclose(least, most):
        least /= policy.N_NEAR
        most *= policy.N_NEAR
    can_be_freed = fit.options.get("sites", "free") != "free"
    fitted = float(np.median(fit.posterior[name]))
    if least <= fitted <= most and can_be_freed:
        fitted = _N_of_the_step(fit) or fitted
    if least <= fitted <= most:
        return None
    return Diagnosis(
        "warn",
        "bias",
        f"{name} conflicts with the stated ratio of the concentrations: the heats put it near {fitted:.2f}, "
        f"while the site count and the concentrations' errors allow {least:.2f} to {most:.2f}.",
        advice=_CHECK_THE_SAMPLE,
        remedies=(Remedy.of("To fit the number of sites", Setting("sites", "free")),) if can_be_freed else (),
        explains=("prior_sensitivity",),
    )


def _N_of_the_step(fit: ExperimentFit[Titration]) -> float | None:
    """By least squares, if the heats show a step. A held N may force a shallow curve through that."""
    run = fit.experiment
    if not _has_one_constant(fit) or run.cell is None or run.syringe is None:
        return None
    best = least_squares.fit(run)
    final_ratio = run.progress[0][-1]
    if best is None or best.c < policy.LOW_C or final_ratio < best.N:
        return None
    return best.N


def _wrong_N(fit: ExperimentFit[Titration], name: str) -> Finding | None:
    sizes = fit.artefacts[artefacts.STOICHIOMETRY]
    if np.mean(np.abs(sizes) > np.log(policy.N_NEAR)) < policy.N_WRONG:
        return None
    run = fit.experiment
    lo, fitted, hi = np.quantile(fit.posterior[name], [0.025, 0.5, 0.975])
    stated = float(np.median(fit.exposure("stated_N")))
    if fitted < stated:
        cause = "Part of the macromolecule may be inactive."
        place = "syringe" if run.reverse else "cell"
        remedies = [Remedy.of("To report the share that is active", Setting("active_fraction", place))]
    else:
        cause = "The macromolecule may have more sites."
        remedies = []
    if "sites" in fit.options:
        remedies.append(Remedy.of("To fit the number of sites", Setting("sites", "free")))
    outcome = "The result allows for that, so ΔH and {affinity} rest on the ligand's stated concentration."
    return Diagnosis(
        "warn",
        "bias",
        f"{name} conflicts with the stated ratio of the concentrations: the heats put it near {fitted:.2f} "
        f"({lo:.2f} to {hi:.2f}), where {stated:g} was expected. {cause} {with_names(outcome, fit.roles)}",
        advice=_CHECK_THE_SAMPLE,
        remedies=tuple(remedies),
        explains=(artefacts.STOICHIOMETRY,),
    )


def common_error(fit: ExperimentFit[Titration]) -> Finding:
    if fit.experiment.concentration_errors == "none" or not fit.roles.named(Role.CONCENTRATION):
        message = (
            "The concentrations are taken as exact. Their errors would pass straight into ΔH and {affinity}."
        )
    else:
        message = (
            "An error common to both concentrations cannot be seen in the heats. It passes straight into ΔH "
            "and {affinity}, whose intervals allow only for the errors that were stated (cell_error, "
            "syringe_error). Those count as independent between runs, unless cell_stock or syringe_stock "
            "names a shared solution."
        )
    return Finding("info", "common_error", with_names(message, fit.roles))


CHECKS: tuple[Check[Titration], ...] = (
    no_binding,
    *common.given(
        is_sound, SATURATION, c_value, bounds, stoichiometry, backgrounds.held, backgrounds.blank_match
    ),
    common_error,
)
