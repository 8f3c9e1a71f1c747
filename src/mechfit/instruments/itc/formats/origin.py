"""Integrated heats as MicroCal's Origin writes them: .DH files, and tables (.DAT, .TXT, .aff)."""

import re
from collections.abc import Mapping

import numpy as np

from mechfit.data import table, units
from mechfit.data.reading import Reading
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.remedies import Question, Remedy

_DH_WIDTHS = [1, 5, 5, 1, 1]  # cells on each line before the shots
_WHICH_UNIT = Remedy.of("", Question("heat_unit", choices=("J", "uJ", "cal", "ucal")))


def read_dh(sheet: table.Sheet, settings: Mapping[str, str]) -> Reading | None:
    """None if this is not a .DH file."""
    for delimiter in ",;\t":
        head = [list(filter(None, cells)) for _, cells in sheet.rows(delimiter, 20)[:5]]
        if [len(cells) for cells in head] == _DH_WIDTHS and head[0][0].isdigit():
            break
    else:
        return None
    rows = sheet.rows(delimiter)

    def cells(names: list[str], rows: list[table.Row]) -> dict[str, np.ndarray]:
        places = {name: at for at, name in enumerate(names) if name}
        return table.numbers(table.Grid(names, rows, delimiter), places, settings)

    planned = cells(["", "the number of shots", "", "", ""], rows[1:2])["the number of shots"][0]
    if len(rows) - 5 != planned:
        raise InputError(
            f"Line {rows[1][0]} announces {planned:g} shots but {len(rows) - 5} follow, so the file was cut "
            "or edited. Export it again. To leave shots out, keep them in the file, and name them with the "
            "setting leave_out."
        )
    stated = cells(["temperature", "cell", "syringe", "cell_volume", ""], rows[2:3])
    fields = {name: 1000 * value[0] for name, value in stated.items() if name != "temperature" and value[0]}
    fields["temperature"] = stated["temperature"][0] + 273.15
    return Reading(fields | cells(["volume", "heat"], rows[5:]))


def read_table(sheet: table.Sheet, settings: Mapping[str, str]) -> Reading | None:
    """None if this is not an Origin table."""
    # NITPIC spells the second column INVJ.
    grids = (table.find_grid(sheet, ("DH", volume)) for volume in ("INJV", "INVJ"))
    grid = None if "columns" in settings else next(filter(None, grids), None)
    if grid is None:
        return None
    grid = table.Grid(
        [re.sub("(?i)^INVJ", "INJV", units.plain(cell)) for cell in grid.header], grid.rows, grid.delimiter
    )
    names = [name.upper() for name in grid.header]
    rows = list(grid.rows)
    # Origin closes the table with a row that has the final concentrations and no shot.
    closed = bool(rows) and ("--" in rows[-1][1][:2] or not any(rows[-1][1][:2]))
    shots = table.Grid(grid.header, rows[:-1] if closed else rows, grid.delimiter)
    if not closed and {"XT", "MT"} <= set(names):
        raise InputError("The table lacks Origin's closing row, so it was cut short. Export it again.")
    places = {name: table.place(grid.header, name) for name in ("DH", "INJV")}
    volume = grid.header[places["INJV"]]
    if not re.fullmatch(r"(?i)INJV[ _(\[]*(ul)?[)\]]?", volume):
        raise InputError(
            f"The column {volume} must be in uL. Convert it, or use the header volume_uL,heat_ucal."
        )
    found = table.numbers(shots, places | {n: names.index(n) for n in ("XT", "MT") if n in names}, settings)
    fine = "XT" in found and "MT" in found and found["MT"][0] > 0
    conditions = _conditions(found["INJV"], 1000 * found["XT"], 1000 * found["MT"]) if fine else {}
    reading = Reading({"volume": found["INJV"]} | conditions)
    if fine and "syringe" not in conditions and _has_three_digits(shots, names):
        _add_rough_conditions(reading, 1000 * found["XT"], 1000 * found["MT"])
    # PEAQ's tables, whose NDH is in another unit, also have its fit.
    affinimeter = grid.delimiter == ";" and "heat_unit" not in settings and not {"DY", "FIT"} & set(names)
    per_mole = _per_mole(shots, names, settings) if affinimeter else None
    reading.fields["heat"] = _in_microcalories(
        found["DH"], grid, settings, _implied(found["DH"], per_mole, reading)
    )
    if "NDH" in names:
        at = names.index("NDH")
        dropped = tuple(
            shot for shot, (_, cells) in enumerate(shots.rows, start=1) if cells[at : at + 1] == ["--"]
        )
        if dropped:
            reading.fields["leave_out"] = dropped
    return reading


def _has_three_digits(shots: table.Grid, names: list[str]) -> bool:
    """As AFFINImeter's tables do."""
    cells = (cells[names.index(name)] for _, cells in shots.rows for name in ("XT", "MT"))
    return all(re.fullmatch(r"(?i)\d[.,]\d\dE[-+]\d+", cell) for cell in cells)


def _add_rough_conditions(reading: Reading, titrant: np.ndarray, cell: np.ndarray) -> None:
    rough = _conditions(reading.fields["volume"], titrant, cell, rounding=0.006)
    if "syringe" in rough:
        reading.fields |= {name: float(f"{value:.3g}") for name, value in rough.items()}
        note = (
            "syringe and cell_volume were worked out from Xt and Mt, to about 1%. Set them if you know them."
        )
        reading.findings.append(Finding("info", "input", note))


def _per_mole(shots: table.Grid, names: list[str], settings: Mapping[str, str]) -> np.ndarray | None:
    try:
        return table.numbers(shots, {"NDH": names.index("NDH")}, settings)["NDH"]
    except ValueError:
        return None


def _implied(heat: np.ndarray, per_mole: np.ndarray | None, reading: Reading) -> str:
    """AFFINImeter keeps NDH in cal/mol, which shows whether its DH is in cal or in ucal."""
    if per_mole is None or not per_mole.any() or "syringe" not in reading.fields:
        return ""
    expected = 1e-6 * per_mole * reading.fields["volume"] * reading.fields["syringe"]
    for unit, factor in [("ucal", 1), ("cal", 1e6)]:
        if np.linalg.norm(factor * heat - expected) < 0.05 * np.linalg.norm(expected):
            note = f"DH was taken to be in {unit}, which agrees with NDH in cal/mol. If not, set heat_unit."
            reading.findings.append(Finding("info", "input", note))
            return unit
    return ""


def _in_microcalories(
    heat: np.ndarray, grid: table.Grid, settings: Mapping[str, str], implied: str
) -> np.ndarray:
    # Origin writes tabs or spaces, and ucal. PEAQ writes the same columns with commas, in a unit of the
    # user's choice that the file does not state.
    in_header = re.sub(r"(?i)^DH|[ _()\[\]]", "", grid.header[table.place(grid.header, "DH")])
    unit = units.plain(settings.get("heat_unit", in_header or implied))
    if not unit and (grid.delimiter in ",;" or np.max(np.abs(heat)) < 0.01):
        raise InputError(
            "The table does not state the unit of its DH column, and is not as Origin writes it in ucal.",
            _WHICH_UNIT,
        )
    if unit and not units.convertible(unit, "ucal"):
        raise InputError(f"{unit!r} is not a unit of heat.", _WHICH_UNIT)
    return units.convert(heat, unit or "ucal", "ucal")


def _conditions(
    volume: np.ndarray, titrant: np.ndarray, cell: np.ndarray, rounding: float = 2e-4
) -> dict[str, float]:
    """What the concentrations before each shot imply, where they follow MicroCal's dilution rule."""
    if titrant[0] > 0:
        raise InputError(
            "The first row already has titrant in the cell, so earlier shots were deleted, and they still "
            "dilute the cell. Export the table with every shot, and leave the first out with the setting "
            "skip_first."
        )
    conditions = {"cell": cell[0]}
    injected = np.cumsum(volume)[:-1]
    kept = cell[1:] / cell[0]
    if len(injected) < 5 or not 0 < kept[-1] < 0.98:
        return conditions
    u = 2 * (1 - kept) / (1 + kept)
    cell_volume = injected @ injected / (injected @ u)
    added = injected / cell_volume * (1 - injected / cell_volume / 2)
    syringe = added @ titrant[1:] / (added @ added)
    # The columns are rounded to 0.01 uM.
    misfit = max(
        np.max(np.abs(u - injected / cell_volume)) * cell[0], np.max(np.abs(titrant[1:] - syringe * added))
    )
    if misfit < 0.02 + rounding * titrant[-1]:
        conditions |= {"cell_volume": float(f"{cell_volume:.4g}"), "syringe": float(f"{syringe:.4g}")}
    return conditions
