"""What a file holds, as one long table. No model is loaded, and so no JAX."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mechfit import formats
from mechfit.arrangement import layouts, plates
from mechfit.data import table
from mechfit.data.reading import Reading
from mechfit.errors import InputError, unknown
from mechfit.formats import plain
from mechfit.formats.listing import Listing, Value, own_name
from mechfit.instruments.itc import formats as calorimeters
from mechfit.remedies import Drop, Remedy, spelled_out

_OF_A_FORMAT = ("read", "layout", "decimal", "sheet", "hidden")
_OF_A_TABLE = ("columns", "layout", "decimal", "sheet", "hidden")


def listing(path: Path, settings: Mapping[str, str]) -> Listing:
    known = dict.fromkeys([*_OF_A_FORMAT, *_OF_A_TABLE, *calorimeters.SETTINGS, *calorimeters.CONDITIONS])
    for name in settings:
        if name not in known:
            raise unknown("setting", name, known)
    try:
        with table.remembering():
            found = _listing(path, settings)
        return _with_layout(found, settings, path) if "layout" in settings else found
    except InputError as error:
        raise error.within(path) from None


def _listing(path: Path, settings: Mapping[str, str]) -> Listing:
    whole = {"hidden": "fit", **settings}  # a listing shows all that the file holds
    readings = formats.read(path, whole, by_shape=False)
    if readings is None:
        runs = calorimeters.runs(path, settings, every=True)
        if runs is not None:
            return _heats(runs)
        readings = formats.read(path, whole)
    if readings is not None:
        _refuse_idle(settings, _OF_A_FORMAT)
        return Listing.of_readings(readings.of_read(settings["read"]) if "read" in settings else readings)
    _refuse_idle(settings, _OF_A_TABLE)
    return plain.listing(formats.File(path, whole))


def _with_layout(found: Listing, settings: Mapping[str, str], path: Path) -> Listing:
    """What the layout says of each well stands beside its name, and in the place of the file's own label."""
    if "well" not in found.columns:
        raise InputError("It names no wells, so a layout does not apply.", Remedy.of("", Drop("layout")))
    names = (list(map(str, own)) for title, own in found.columns.items() if layouts.PLATE.fullmatch(title))
    whole = layouts.read(Path(settings["layout"]), settings, path)
    layout, keys = plates.matched(whole, list(map(str, found.columns["well"])), next(names, None))
    described: dict[str, list[Value]] = {}
    for title, texts in layout.columns.items():
        by_well: dict[Value, str] = dict(zip(layout.wells, texts, strict=True))
        name = "sample" if title.lower() == "sample" else own_name(title, ())
        described[name] = [by_well.get(well) for well in keys]
    leading = {name: found.columns[name] for name in ("read", "well")}
    others = {name: own for name, own in found.columns.items() if name not in described}
    return Listing(leading | described | others, found.notes)


def _refuse_idle(settings: Mapping[str, str], used: tuple[str, ...]) -> None:
    for name in settings:
        if name not in used:
            raise InputError(f"The setting {name} does not apply to this file.", Remedy.of("", Drop(name)))


def _heats(runs: list[Reading]) -> Listing:
    """A calorimeter's readings are its shots' heats."""
    pieces = []
    notes = []
    for run in runs:
        fields = run.fields
        heats = np.where(fields.get("unmeasured", False), np.nan, fields["heat"])
        piece = {
            "read": "heat",
            "sample": run.name,
            "shot": list(range(1, len(heats) + 1)),
            "volume (uL)": np.asarray(fields["volume"]).tolist(),
            "value": heats.tolist(),
            "unit": "ucal",
        }
        if fields.get("heat_error") is not None:
            piece["error"] = np.asarray(fields["heat_error"]).tolist()
        for name, unit in calorimeters.CONDITIONS.items():
            if name == "temperature" and name in fields:
                piece["temperature (degC)"] = float(fields[name]) - 273.15
            elif name in fields:
                piece[f"{name} ({unit})"] = float(fields[name])
        pieces.append(piece)
        notes += [spelled_out(finding.message, finding.remedies) for finding in run.findings]
    return Listing.of_pieces(pieces, dict.fromkeys(notes))
