"""A calibration curve, from a table or a plate of known concentrations."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec import structs

from mechfit import arrangement
from mechfit.data.intake import Intake
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.instruments.enzymes import policy
from mechfit.remedies import Drop, Question, Remedy, Setting

_WANTED = Wanted(
    columns={"concentration": "uM", "signal": ""},
    synonyms={
        "concentration": r"conc\.?|product|substrate|standard",
        "signal": "abs(orbance)?|fluorescence|RFU|OD",
    },
    role="standard",
    blanks=Blanks.SUBTRACTED,
    limits=False,
    need_units=True,
)
_FEWEST_LEVELS = 4
_LARGEST_ERROR = 0.2  # of the gain
# The settings that reach the standards too, each under the name that it has for them.
_PASSED_ON = {"standards_layout": "layout"} | {
    name: name for name in ("decimal", "read", "unit", "molar_mass", "hidden")
}


def read(settings: Mapping[str, str]) -> tuple[dict[str, float], Finding]:
    """The conditions `gain` and `bend`, from a quadratic, and the relative error of the gain."""
    path = Path(settings["standards"])
    try:
        concentration, signal, warnings = _points(path, settings)
    except InputError as cause:
        raise InputError(f"The standards {path}: {cause.message}", *_that_apply(cause.remedies)) from None
    # Pipetting errs in proportion. Unweighted, a detector that flattens at the top would bias the gain too.
    weights = 1 / (concentration + policy.FAINT_STANDARD * concentration.max())
    (square, gain, _), covariance = np.polyfit(concentration, signal, 2, w=weights, cov=True)
    error = covariance[1, 1] ** 0.5 / abs(gain)
    if not error < _LARGEST_ERROR:
        raise InputError(f"The standards {path}: The signal hardly follows the concentration. Check them.")
    message = (
        f"The {len(signal)} standards give a gain of {gain:.4g} for each µM, to {error:.1%}. At their top, "
        f"{concentration.max():g} µM, the signal is {1 + square / gain * concentration.max():.0%} of that."
    )
    said = Finding("warn" if warnings else "info", "standards", " ".join([message, *warnings]))
    return {"gain": gain, "bend": -square / gain, "_gain_error": error}, said


def _points(path: Path, settings: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Also any warnings on how they were read."""
    own = {theirs: settings[name] for name, theirs in _PASSED_ON.items() if name in settings}
    if "layout" in own:
        own["ignore"] = "time"  # standards that were read again and again give more of the same
    else:
        own.pop("read", None)
    (reading,) = arrangement.read(path, Intake(), _WANTED, own)
    concentration = reading.fields["concentration"]
    if len(np.unique(concentration)) < _FEWEST_LEVELS:
        raise InputError("A calibration curve needs at least four concentrations.")
    warnings = [each.message for each in reading.findings if each.level == "warn"]
    return concentration, reading.fields["signal"], warnings


def _that_apply(remedies: tuple[Remedy, ...]) -> list[Remedy]:
    """Any other would change how the curves are read, and not the standards."""
    ours = {theirs: name for name, theirs in _PASSED_ON.items()}
    found = []
    for remedy in remedies:
        steps = [
            structs.replace(step, name=ours[step.name])
            for step in remedy.steps
            if isinstance(step, Setting | Question | Drop) and step.name in ours
        ]
        if len(steps) == len(remedy.steps):
            found.append(Remedy.of(remedy.purpose, *steps))
    return found
