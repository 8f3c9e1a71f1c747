"""A calibration curve, from a table or a plate of known concentrations."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mechfit.data import table
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.instruments.enzymes import layouts, plates, policy


def read(settings: Mapping[str, str]) -> tuple[dict[str, float], Finding]:
    """The conditions `gain` and `bend`, from a quadratic, and the relative error of the gain."""
    path = Path(settings["standards"])
    try:
        concentration, signal = _points(path, settings)
        if len(np.unique(concentration)) < 4:
            raise InputError("A calibration curve needs at least four concentrations.")
    except InputError as cause:
        raise InputError(f"The standards {path}: {cause}") from None
    # Pipetting errs in proportion. Unweighted, a detector that flattens at the top would bias the gain too.
    weights = 1 / (concentration + policy.FAINT_STANDARD * concentration.max())
    (square, gain, _), covariance = np.polyfit(concentration, signal, 2, w=weights, cov=True)
    if not (error := covariance[1, 1] ** 0.5 / abs(gain)) < 0.2:
        raise InputError(f"The standards {path}: The signal hardly follows the concentration. Check them.")
    message = (
        f"The {len(signal)} standards give a gain of {gain:.4g} for each µM, to {error:.1%}. At their top, "
        f"{concentration.max():g} µM, the signal is {1 + square / gain * concentration.max():.0%} of that."
    )
    return {"gain": gain, "bend": -square / gain, "_gain_error": error}, Finding("info", "standards", message)


def _points(path: Path, settings: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    own = {name: settings[name] for name in ("decimal", "read") if name in settings}
    if plate := plates.read(path, own):
        if "standards_layout" not in settings:
            raise InputError("It is a plate, so say what each well holds with --set standards_layout=FILE.")
        held = layouts.read(Path(settings["standards_layout"]), settings)
        known = np.isin(plate.well, list(held))
        amounts = [[*held[well].held.values()] for well in plate.well[known]]
        if {*map(len, amounts)} != {1}:
            raise InputError("Its layout must give one concentration, for some of the wells that were read.")
        return np.ravel(amounts), plate.signal[known]
    synonyms = {
        "concentration": r"conc\.?|product|substrate|standard",
        "signal": "abs(orbance)?|fluorescence|RFU|OD",
    }
    part = table.read(path, {"concentration": "uM", "signal": ""}, own, need_units=True, synonyms=synonyms)
    return part.columns["concentration"], part.columns["signal"]
