"""Where each sample of a batch came from: its labels, its plates and its wells."""

import math
from collections.abc import Iterator, Mapping

from mechfit.data.reading import Reading
from mechfit.data.screening import Place, Plate, Well
from mechfit.formats import Purpose, Readings, wells
from mechfit.inputs.samples import Samples
from mechfit.results import batch as record
from mechfit.results.common import judged


def located(samples: Samples, rows: Mapping[str, record.Row]) -> dict[str, record.Plate]:
    """Enter each sample's origin in its row, and return the plates."""
    file_names = {str(path): name for name, path in samples.files.items()}
    plates: dict[str, record.Plate] = {}
    of_files: dict[str, dict[str, None]] = {}
    plain: dict[str, Plate] = {}
    for name, row in rows.items():
        for file, reading in samples.readings(name):
            row.labels = row.labels or samples.labels(file_names[file], reading)
            row.is_reference |= reading.is_reference
            for plate, own in reading.places or _plain_places(file, reading, plain):
                is_alone = len(file_names) == 1 and plate.name
                title = plate.name if is_alone else f"{file_names[file]} {plate.name}".strip()
                if title not in plates:
                    plates[title] = _stored(plate)
                    of_files.setdefault(file, {})[title] = None
                row.wells[title] = list(dict.fromkeys([*row.wells.get(title, ()), *map(_named, own)]))
    for name, row in rows.items():
        titles = list(of_files.get(row.file, ()))
        if row.verdict == "refused" and len(titles) == 1 and name in plates[titles[0]].wells:
            row.wells = {titles[0]: [name]}  # it was not read, but it is named after its well
    return plates


def _named(well: str) -> str:
    return wells.named(well) or well


def _plain_places(file: str, reading: Reading, plain: dict[str, Plate]) -> Iterator[Place]:
    """For a family that describes no plates. `plain` keeps each file's."""
    part = reading.part
    if part is None or part.readings is None:
        return
    own = [each.well for each in part.curves if each.well]
    if own:
        if file not in plain:
            plain[file] = _plain_plate(part.readings)
        yield Place(plain[file], own)


def _plain_plate(readings: Readings) -> Plate:
    found: dict[str, Well] = {}
    for curve in readings.curves:
        role = "" if curve.role in (None, Purpose.SAMPLE) else str(curve.role)
        if curve.well:
            found.setdefault(curve.well, Well(curve.value[-1] if len(curve.value) else math.nan, role))
    is_end_point = all(len(each.value) == 1 for each in readings.curves)
    return Plate(wells=found, signal="signal" if is_end_point else "last reading")


def _stored(plate: Plate) -> record.Plate:
    return record.Plate(
        plate.signal,
        {
            _named(name): record.Well(float(each.value), each.role, each.note)
            for name, each in plate.wells.items()
        },
        {name: float(value) for name, value in plate.figures.items()},
        judged(plate.findings)[2],
    )
