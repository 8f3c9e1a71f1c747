"""What an experienced titrator would say of a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mechfit.data.checks import Check, ExperimentFit, Side
from mechfit.data.roles import Role
from mechfit.errors import listed
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import findings as common
from mechfit.instruments.common.bounds import OnlyBounded, open_sides
from mechfit.instruments.common.curves import members
from mechfit.instruments.common.wording import molar, with_names
from mechfit.instruments.titrations import policy
from mechfit.remedies import Question, Remedy, Setting

if TYPE_CHECKING:
    from mechfit.instruments.titrations.anisotropy import Displacement, Polarised, ProbeTitration
    from mechfit.instruments.titrations.spectra import Spectra

# What a quantity may be `of`, and the names of a displacement's two reactions.
PROBE = "probe"
COMPETITOR = "competitor"

_MORE = "Raise the concentrations."


def changes(fit: ExperimentFit[Polarised]) -> bool:
    return fit.sound and common.is_clear(fit.exposure("change"))


def _no_change(titrant: str, of: str | None = None) -> common.NoSignal[Polarised]:
    return common.NoSignal(
        changes,
        "no_binding",
        f"The anisotropy does not change with the {titrant}.",
        f"Raise the {titrant}'s concentration, or move the dye so that binding slows its tumbling.",
        of,
    )


def _reach(fit: ExperimentFit[object], titrant: str) -> common.Reach:
    Kd = fit.draws(Role.AFFINITY, unit="uM")
    return common.reach_of_series(fit.exposure("filled"), fit.roles.first(Role.AFFINITY), Kd, titrant)


def _regime(fit: ExperimentFit[object], what: str, concentration: float) -> Finding | None:
    name = fit.roles.first(Role.AFFINITY)
    Kd = np.median(fit.draws(Role.AFFINITY, unit="uM"))
    if concentration < policy.TITRATION_REGIME * Kd or open_sides(fit, name):
        return None
    message = (
        f"This is the titration regime: the {what}, at {molar(concentration)}, is {concentration / Kd:.0f} "
        f"times {name}. The curve mostly counts the sites, and {name} rests on the few points at its "
        f"corner. Repeat it with {molar(Kd)} or less."
    )
    return Diagnosis("warn", "regime", message, explains=common.SIGNS_OF_WEAK_DATA)


def _probe(fit: ExperimentFit[Polarised]) -> float | None:
    """Its concentration, as it was fitted or stated."""
    if fit.roles.named(Role.CONCENTRATION, of=PROBE):
        return float(np.median(fit.draws(Role.CONCENTRATION, of=PROBE, unit="uM")))
    return None if fit.experiment.probe is None else float(fit.experiment.probe)


def assumed(fit: ExperimentFit[Polarised]) -> Finding | None:
    if "change" not in fit.exposed:  # the model observes the plate in a way of its own
        return None
    taken = []
    if _probe(fit) is None and "depletion" not in fit.artefacts:
        taken.append(with_names("to be far more dilute than {affinity} (probe)", fit.roles))
    is_fitted = fit.roles.named(Role.BRIGHTNESS) or "brightness" in fit.artefacts
    if fit.experiment.brightness is None and not is_fitted:
        taken.append(
            "to be as bright when bound (brightness). Any change biases the constant by about that factor"
        )
    return Finding("info", "assumed", f"The probe is taken {', and '.join(taken)}.") if taken else None


# Of a probe with its ligand

_DIRECT = OnlyBounded(
    Role.AFFINITY,
    {Side.BELOW: "The probe binds all the ligand that it meets. Use less probe.", Side.ABOVE: _MORE},
)


def _reach_of_the_ligand(fit: ExperimentFit[ProbeTitration]) -> common.Reach:
    return _reach(fit, "ligand")


def depletion(fit: ExperimentFit[ProbeTitration]) -> Finding | None:
    probe = _probe(fit)
    return None if probe is None else _regime(fit, "probe", probe)


OF_A_PROBE: tuple[Check[ProbeTitration], ...] = (
    _no_change("ligand"),
    *common.given(changes, _DIRECT, common.Saturation(_reach_of_the_ligand), depletion),
    assumed,
    common.concentration_note,
)

# Of a displacement

_DISPLACING = OnlyBounded(
    Role.AFFINITY,
    {
        Side.BELOW: "The competitor binds all the receptor that it meets. Use less receptor, and a tighter "
        "probe.",
        Side.ABOVE: _MORE,
    },
)


def competitor_bound(fit: ExperimentFit[Displacement]) -> Finding | None:
    return _DISPLACING.of(fit, fit.roles.first(Role.AFFINITY, of=COMPETITOR))


def _reach_of_the_competitor(fit: ExperimentFit[Displacement]) -> common.Reach:
    constant = fit.roles.first(Role.AFFINITY, of=COMPETITOR)
    half = fit.draws(Role.MIDPOINT, unit="uM")
    return common.reach_of_series(fit.exposure("displaced"), constant, half, "competitor")


def probe_known(fit: ExperimentFit[Displacement]) -> Finding | None:
    Ki = fit.roles.first(Role.AFFINITY, of=COMPETITOR)
    unknown = [name for name in fit.roles.named(Role.AFFINITY) if name != Ki and open_sides(fit, name)]
    if not unknown or fit.experiment.probe_Kd is not None:
        return None
    return common.not_measured(
        fit,
        "probe",
        f"A displacement shows only the ratio of {Ki} to the probe's {unknown[0]}, which is not known.",
        "Fit a direct titration in the same study.",
        remedies=(Remedy.of("If you know that constant", Question("probe_Kd", "2.5uM")),),
        withheld=fit.roles.named(Role.AFFINITY, Role.FREE_ENERGY),
    )


OF_A_DISPLACEMENT: tuple[Check[Displacement], ...] = (
    _no_change("competitor", of=COMPETITOR),
    *common.given(changes, probe_known, competitor_bound, common.Saturation(_reach_of_the_competitor)),
    assumed,
    common.concentration_note,
)

# Of a host with its guest

_HOST = OnlyBounded(
    Role.AFFINITY,
    {Side.BELOW: "The host binds all the guest that it meets. Dilute both.", Side.ABOVE: "Add more guest."},
)


def has_one_step(fit: ExperimentFit[Spectra]) -> bool:
    """Whose constant is measured."""
    constants = fit.roles.named(Role.AFFINITY)
    return fit.sound and len(constants) == 1 and not open_sides(fit, constants[0])


def _reach_of_the_guest(fit: ExperimentFit[Spectra]) -> common.Reach:
    return _reach(fit, "guest")


def host_regime(fit: ExperimentFit[Spectra]) -> Finding | None:
    return _regime(fit, "host", fit.experiment.host.max())


def moves(fit: ExperimentFit[Spectra]) -> bool:
    """Whether any of the fitted signals clearly changes between two additions."""
    if not fit.sound:
        return False
    fitted = fit.prediction("signal")
    for rows in members(fit.experiment.curve):
        usual = np.median(fitted[:, rows], axis=0)
        if common.is_clear(fitted[:, rows[usual.argmax()]] - fitted[:, rows[usual.argmin()]]):
            return True
    return False


_NO_BINDING = common.NoSignal(
    moves,
    "no_binding",
    "No signal changes with the guest by more than its noise.",
    "Add more guest, or follow a signal that lies nearer to the binding site.",
)


def screened(fit: ExperimentFit[Spectra]) -> list[Finding]:
    """The signals that were not fitted."""
    measured = fit.experiment._raw
    found = []
    if measured and measured.copies:
        message = f"Signals that are identical were counted once, which leaves out {listed(measured.copies)}."
        found.append(Finding("info", "input", message))
    if measured and measured.strays:
        message = (
            f"The result leaves out what follows neither the other signals nor any binding curve: "
            f"{listed(measured.strays, 12)}. Check whether a peak was lost, or taken for its neighbour."
        )
        remedy = Remedy.of("To fit every signal", Setting("stray_signals", "kept"))
        found.append(Finding("warn", "stray_signal", message, remedies=(remedy,)))
    return found


OF_A_HOST: tuple[Check[Spectra], ...] = (
    screened,
    _NO_BINDING,
    _HOST,
    *common.given(has_one_step, common.Saturation(_reach_of_the_guest), host_regime),
    common.concentration_note,
)
