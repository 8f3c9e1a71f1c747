"""What an experienced titrator would say of a fit."""

import numpy as np

from mechfit.data.panels import ExperimentFit
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.wording import molar
from mechfit.instruments.titrations import policy

_MORE = "Raise the concentrations."


def _changes(fit: ExperimentFit) -> bool:
    return fit.sound and common.is_clear(fit.exposed["change"])


def no_change(fit: ExperimentFit) -> Finding | None:
    if not fit.sound or _changes(fit):
        return None
    series = fit.experiment._series
    names = ("Kd", "dG") if series == "ligand" else ("Ki", "IC50", "dG_competitor")
    advice = f"Raise the {series}'s concentration, or move the dye so that binding slows its tumbling."
    return common.no_signal(
        fit, "no_binding", f"The anisotropy does not change with the {series}.", advice, names
    )


def direct(fit: ExperimentFit) -> Finding | None:
    if not _changes(fit):
        return None
    less = "The probe binds all the ligand that it meets. Use less probe."
    return common.bound(fit, "Kd", "uM", {"<": less, ">": _MORE}) or common.saturation(
        fit.exposed["filled"], "Kd", fit.posterior["Kd"], "ligand"
    )


def _regime(fit: ExperimentFit, what: str, concentration: float, constant: str) -> Finding | None:
    Kd = np.median(fit.posterior[constant])
    if concentration < policy.TITRATION_REGIME * Kd or common.reached(fit, constant):
        return None
    message = (
        f"This is the titration regime: the {what}, at {molar(concentration)}, is {concentration / Kd:.0f} "
        f"times {constant}. The curve mostly counts the sites, and {constant} rests on the few points at its "
        f"corner. Repeat it with {molar(Kd)} or less."
    )
    return Diagnosis("warn", "regime", message, explains=common.OF_IGNORANCE)


def depletion(fit: ExperimentFit) -> Finding | None:
    if not _changes(fit):
        return None
    if fit.experiment.probe is not None or "probe_fitted" in fit.posterior:
        probe = np.median(fit.posterior.get("probe_fitted", fit.experiment.probe))
        return _regime(fit, "probe", float(probe), "Kd")
    return Diagnosis(
        "info",
        "depletion",
        "The curve is too steep for a trace of probe, as if the probe used up much of the ligand.",
        advice="Give its concentration with --set probe=.",
        refit={"depletion": "fitted"} if "depletion" in fit.options else {},
        refit_title="With the probe's concentration fitted",
        trial="evidence",
        replaces=False,
        explains=common.OF_MISFIT,
    )


def assumed(fit: ExperimentFit) -> Finding | None:
    said = []
    if fit.experiment.probe is None and "probe_fitted" not in fit.posterior:
        said.append("to be far more dilute than Kd (probe)")
    if fit.experiment.brightness is None and "Q" not in fit.posterior:
        said.append(
            "to be as bright when bound (brightness). Any change biases the constant by about that factor"
        )
    return Finding("info", "assumed", f"The probe is taken {', and '.join(said)}.") if said else None


def displacement(fit: ExperimentFit) -> Finding | None:
    if not _changes(fit):
        return None
    tighter = "The competitor binds all the receptor that it meets. Use less receptor, and a tighter probe."
    return common.bound(fit, "Ki", "uM", {"<": tighter, ">": _MORE}, followers=["IC50"]) or common.saturation(
        fit.exposed["displaced"], "Ki", fit.posterior["IC50"], "competitor"
    )


def probe_known(fit: ExperimentFit) -> Finding | None:
    if not _changes(fit) or "Kd" not in fit.posterior or not common.reached(fit, "Kd"):
        return None
    advice = "Give it with --set probe_Kd=, or fit a direct titration in the same study."
    message = "A displacement shows only the ratio of Ki to the probe's Kd, and that Kd is not known."
    return common.no_signal(fit, "probe", message, advice, ("K", "dG"))


def of_a_host(fit: ExperimentFit) -> list[Finding]:
    if not fit.sound:
        return []
    constants = [name for name in fit.posterior if name.startswith("Kd")]
    remedies = {"<": "The host binds all the guest that it meets. Dilute both.", ">": "Add more guest."}
    found: list[Finding | None] = [common.bound(fit, name, "uM", remedies) for name in constants]
    if constants == ["Kd"] and not any(found):
        found.append(common.saturation(fit.exposed["filled"], "Kd", fit.posterior["Kd"], "guest"))
        found.append(_regime(fit, "host", fit.experiment.host.max(), "Kd"))
    return [each for each in found if each]


def second_guest(fit: ExperimentFit) -> Finding | None:
    """A second, weaker step bends a curve by too little to see, and yet biases the first constant."""
    if not fit.sound or fit.options.get("scheme") != "1:1" or common.reached(fit, "Kd"):
        return None
    return Diagnosis(
        "info",
        "stoichiometry",
        "One complex does not explain the signals.",
        advice="To weigh other schemes, use mechfit compare with --each scheme.",
        refit={"scheme": "1:2"},
        refit_title="With a second guest",
        trial="evidence",
        replaces=False,
        explains=common.OF_MISFIT,
    )


OF_A_PROBE = no_change, direct, depletion, assumed, common.concentration_note
OF_A_DISPLACEMENT = no_change, probe_known, displacement, assumed, common.concentration_note
OF_A_HOST = of_a_host, second_guest, common.concentration_note
