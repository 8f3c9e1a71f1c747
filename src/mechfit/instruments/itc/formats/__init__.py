"""What calorimeters and their software write, recognised by content."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mechfit.data import table
from mechfit.data.reading import Reading
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.instruments.itc.formats import ftitc, itcsimlib, nanoanalyze, nitpic, origin, peaq, projects, raw
from mechfit.remedies import Drop, Remedy

SETTINGS = table.SETTINGS | {
    "heat_unit": "the unit of DH in a table from PEAQ",
    "power_unit": "the unit of power in a .ta file: ucal/s or uW",
    "windows": "seconds over which to integrate chosen shots of a thermogram: 3:120s,7:200s",
    "delay": "time of the first shot, for a trace without markers",
    "spacing": "time between shots, for a trace without markers",
    "shots": "their volumes, for a trace without markers or for a simulation: 2uL,22x12uL",
    "run": "the run in a project that has several: its name, its number, 1,2 or all",
    "exothermic": "the file's sign for heat that is given off: negative (the default) or positive",
}
_FROM_ORIGIN = (
    "This is Origin's own project, a closed format. Give the .itc file, or the heats as .DH or .DAT."
)
_FROM_TA = "This is one of TA's closed formats. Open it in NanoAnalyze, and export it as XML."
_CLOSED = {".opj": _FROM_ORIGIN, ".opju": _FROM_ORIGIN, ".nitc": _FROM_TA, ".csc": _FROM_TA}
PER_MOLE = "kcal/mol"
COLUMNS = {"volume": ("uL",), "heat": ("ucal", PER_MOLE), "heat_error": ("ucal", PER_MOLE)}
CONDITIONS = {"cell": "uM", "syringe": "uM", "competitor": "uM", "cell_volume": "uL", "temperature": "K"}


class _Recognised(NamedTuple):
    runs: list[Reading]
    settings: tuple[str, ...] = ()  # that this kind of file can use


def runs(path: Path, settings: Mapping[str, str], *, every: bool = False) -> list[Reading] | None:
    """None if it is no calorimeter's file. With `every`, a project gives all its runs by default."""
    found = _recognised(path, settings, settings.get("run", "all" if every else None))
    if found is None:
        return None
    return [finished(each, found.settings, settings) for each in found.runs]


def finished(reading: Reading, usable: tuple[str, ...], settings: Mapping[str, str]) -> Reading:
    for name in settings:
        if name in SETTINGS and name not in {*usable, "exothermic", *table.SETTINGS}:
            raise InputError(
                f"{name} is {SETTINGS[name].partition(':')[0]}, and does not apply to this file. It can be "
                f"given for one experiment alone, as {name}[NAME].",
                Remedy.of("If no file needs it", Drop(name)),
            )
    fields = reading.fields
    notes = []
    sign = settings.get("exothermic", "negative")
    if sign not in ("negative", "positive"):
        raise InputError(f"exothermic={sign} is not understood. It is negative, or positive.")
    if sign == "positive":
        fields |= {name: -fields[name] for name in ("heat", "held_baseline", "thermogram") if name in fields}
        notes.append("The file's signs were reversed, so that heat which is given off is negative.")
    if fields["heat"][0] == 0 and not fields.get("unmeasured", [False])[0]:
        notes.append("The first heat is exactly 0, which is a placeholder, so it is not fitted.")
    dropped = fields.get("leave_out")
    if dropped and "leave_out" not in settings:
        shots = "shots" if len(dropped) > 1 else "shot"
        notes.append(
            f"The analyst left out {shots} {listed(dropped, 20)}, and so does this fit "
            f"(leave_out={','.join(map(str, dropped))})."
        )
    reading.findings += [Finding("info", "input", note) for note in notes]
    return reading


def _recognised(path: Path, settings: Mapping[str, str], run: str | None) -> _Recognised | None:
    project = nitpic.read(path, run) or ftitc.read_archive(path, run)
    if project:
        return _Recognised(project, ("run",))
    if path.suffix.lower() in _CLOSED and path.is_file():
        raise InputError(_CLOSED[path.suffix.lower()])
    sheets = table.open_sheets(path, settings.get("sheet"))
    if len(sheets) > 1 and "sheet" not in settings:
        return None
    sheet = sheets[table.chosen(sheets, settings.get("sheet"))]
    found = _project(sheet, run) or _single_run(sheet, settings)
    if found is None:
        _refuse_unusable(path, sheet, settings)
    return found


def _project(sheet: table.Sheet, run: str | None) -> _Recognised | None:
    root = projects.xml(sheet.lines)
    if root is None:
        found = ftitc.read_text(sheet, run)
    elif root.tag == "NanoAnalyze":
        found = nanoanalyze.read(root, run)
    else:
        found = peaq.read(root, run)
    return _Recognised(found, ("run",)) if found else None


def _single_run(sheet: table.Sheet, settings: Mapping[str, str]) -> _Recognised | None:
    for reader, usable in [
        (raw.read_marked, ("windows", "power_unit")),
        (itcsimlib.read, ()),
        (raw.read_unmarked, ("windows", "power_unit", "delay", "spacing", "shots")),
        (origin.read_table, ("heat_unit",)),
        (origin.read_dh, ()),
    ]:
        reading = reader(sheet, settings)
        if reading is not None:
            return _Recognised([reading], usable)
    return None


def _refuse_unusable(path: Path, sheet: table.Sheet, settings: Mapping[str, str]) -> None:
    is_named_dh = path.suffix.lower() == ".dh" and "columns" not in settings
    if is_named_dh and not table.find_grid(sheet, ("volume", "heat")):
        raise InputError("It lacks the five lines of numbers that begin a .DH file. Export it again.")
    if table.find_grid(sheet, ("NDH_X", "NDH_Y")):
        raise InputError(
            "This is the table behind PEAQ's figure, which lacks the shots' volumes. Give the .itc file or "
            "the .apj project."
        )
