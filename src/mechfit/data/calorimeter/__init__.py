"""What calorimeters and their software write, recognised by content."""

from collections.abc import Mapping
from pathlib import Path

from mechfit import units
from mechfit.data import table
from mechfit.data.calorimeter import nitpic, origin, peaq, raw
from mechfit.data.record import Reading
from mechfit.errors import InputError
from mechfit.findings import Finding

SETTINGS = table.SETTINGS | {
    "heat_unit": "the unit of DH in a table from PEAQ",
    "power_unit": "the unit of power in a .ta file: ucal/s or uW",
    "windows": "seconds over which to integrate chosen shots of a thermogram: 3:120s,7:200s",
    "delay": "time of the first shot, for a trace without markers",
    "spacing": "time between shots, for a trace without markers",
    "shots": "their volumes, for a trace without markers or for a simulation: 2uL,22x12uL",
    "run": "the experiment, in a PEAQ project that has several",
}
_PER_SHOT, _PER_MOLE = "ucal", "kcal/mol"
_COLUMNS = {"volume": ("uL",), "heat": (_PER_SHOT, _PER_MOLE), "heat_error": (_PER_SHOT, _PER_MOLE)}


def read(path: Path, settings: Mapping[str, str]) -> Reading:
    reading, needs = _recognised(path, settings)
    if idle := [name for name in settings if name in SETTINGS and name not in {*needs, *table.SETTINGS}]:
        raise InputError(
            f"{idle[0]} is {SETTINGS[idle[0]].partition(':')[0]}, and does not apply to this file. Drop it, "
            f"or give it for one experiment, as in --set '{idle[0]}[NAME]={settings[idle[0]]}'."
        )
    if reading.fields["heat"][0] == 0:
        note = "The first heat is exactly 0, which is a placeholder, so it is not fitted."
        reading.findings.append(Finding("info", "input", note))
    return reading


def _recognised(path: Path, settings: Mapping[str, str]) -> tuple[Reading, tuple[str, ...]]:
    """Also the settings that this kind of file can use."""
    if reading := nitpic.read(path):
        return reading, ()
    sheet = table.open_sheet(path, settings)
    if reading := raw.read_marked(sheet, settings):
        return reading, ("windows", "power_unit")
    if reading := peaq.read(sheet, settings):
        return reading, ("run",)
    if reading := raw.read_unmarked(sheet, settings):
        return reading, ("windows", "power_unit", "delay", "spacing", "shots")
    if reading := origin.read_table(sheet, settings):
        return reading, ("heat_unit",)
    if reading := origin.read_dh(sheet, settings):
        return reading, ()
    if path.suffix.lower() == ".dh" and not table.find_grid(sheet, ("volume", "heat"), settings):
        raise InputError("It lacks the five lines of numbers that begin a .DH file. Export it again.")
    if table.find_grid(sheet, ("NDH_X", "NDH_Y"), {}):
        raise InputError(
            "This is the table behind PEAQ's figure, which lacks the shots' volumes. Give the .itc file or "
            "the .apj project."
        )
    return _plain_table(sheet, settings), ()


def _plain_table(sheet: table.Sheet, settings: Mapping[str, str]) -> Reading:
    found, in_unit, _ = table.read_columns(
        sheet, _COLUMNS, settings, optional=["heat_error"], need_units=True
    )
    for name in [name for name, unit in in_unit.items() if unit == _PER_MOLE]:
        if "syringe" not in settings:
            raise InputError(
                "The heats are per mole injected, so they need the concentration that they were divided by. "
                "Add --set syringe=<number>uM."
            )
        found[name] *= 1e-3 * found["volume"] * units.quantity("syringe", settings["syringe"], "uM")
    return Reading(found)
