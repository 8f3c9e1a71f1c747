"""The text export of SoftMax Pro, from SpectraMax readers, as plates or as columns."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mechfit.errors import InputError
from mechfit.formats import plates, wells
from mechfit.formats.file import File, Line, Page
from mechfit.formats.plates import Axis, Block, Entry
from mechfit.formats.readings import Readings

_AXES = {"Endpoint": None, "Kinetic": Axis.TIME, "Spectrum": Axis.WAVELENGTH}
_UNITS = {"Absorbance": "OD", "Luminescence": "RLU"}
_CLOCK = "Time (mm:ss)"  # it leaves out the hours until there are any
_FIRST_WELL = 2  # the column, after those of the time and the temperature
# By mode, how many fields after the kind of data the first row that was read stands, and then their number.
_ROWS_AFTER = {"Absorbance": 13, "Fluorescence": 22, "Luminescence": 22}


@dataclass(frozen=True)
class _Plate:
    """What the line that opens a plate's section says."""

    name: str
    as_grids: bool
    axis: Axis | None
    unit: str
    is_reduced: bool  # only what the software calculated was exported
    wavelengths: list[str]
    rows: range | None  # that were read, from zero; older versions do not say


def read(file: File) -> Readings | None:
    if not file.opens_with("##BLOCKS|Plate:.*(Plate|Time)Format"):
        return None
    blocks = []
    for page in file.pages:
        sections = list(_sections(page.lines))
        own = [block for lines in sections if lines[0].texts[0] == "Plate:" for block in _blocks(page, lines)]
        for lines in sections:
            if lines[0].texts[0].startswith("Group:"):
                _describe(own, lines)
        blocks += own
    return plates.assembled("SoftMax Pro", file, blocks)


def _sections(lines: Sequence[Line]) -> Iterator[list[Line]]:
    section: list[Line] = []
    for line in lines:
        if re.match("Plate:|Group:|~End", line.texts[0]):
            if len(section) > 2:
                yield section
            section = []
        section.append(line)
    if len(section) > 2:
        yield section


def _plate(line: Line) -> _Plate:
    # Fluorescence has a field more before the kind of data, and more after the wavelengths.
    kind = next((at for at in (6, 7) if line.text(at) in ("Raw", "Reduced", "Both")), None)
    if kind is None or line.text(3) not in ("PlateFormat", "TimeFormat") or line.text(4) not in _AXES:
        raise InputError(
            f"The plate on line {line.number} is not an end point, a kinetic read or a spectrum. Export "
            "one of those from SoftMax Pro, as a plate or as columns."
        )
    rows = None
    if line.text(5) in _ROWS_AFTER:
        first, count = (line.text(kind + _ROWS_AFTER[line.text(5)] + at) for at in (0, 1))
        if first.isdecimal() and count.isdecimal():
            rows = range(len(wells.ROWS))[int(first) - 1 :][: int(count)]
    return _Plate(
        name=line.text(1),
        as_grids=line.text(3) == "PlateFormat",
        axis=_AXES[line.text(4)],
        unit=_UNITS.get(line.text(5), "RFU"),
        is_reduced=line.text(kind) == "Reduced",
        wavelengths=line.text(kind + 9).split(),
        rows=rows,
    )


def _blocks(page: Page, lines: Sequence[Line]) -> list[Block]:
    """The readings end where the header comes again, above the reduced values."""
    plate = _plate(lines[0])
    header = lines[1]
    names = header.texts[_FIRST_WELL : _FIRST_WELL + 3]
    body = list(itertools.takewhile(lambda line: not _is_header(line, header, names), lines[2:]))
    if not body:
        return []
    if plate.is_reduced:
        plate = replace(plate, axis=None, unit="", wavelengths=["Reduced"])
    reads = _from_grids(plate, header, body) if plate.as_grids else _from_columns(plate, header, body)
    titles = ["Spectrum"] if plate.axis is Axis.WAVELENGTH else plate.wavelengths or [""]
    if len(reads) < len(titles):
        raise InputError(
            f"The plate on line {lines[0].number} names {len(titles)} wavelengths, and has readings for "
            f"{len(reads)}. Export it again from SoftMax Pro."
        )
    if any(reads[len(titles) :]):
        raise InputError(
            f"The plate on line {lines[0].number} has more reads than it names. Export it again."
        )
    return [
        Block(
            page,
            entries,
            lines[0].number,
            body[-1].number,
            title,
            plate.axis,
            _CLOCK,
            plate=plate.name,
            unit=plate.unit,
            wavelength=float(title) if title.isdecimal() and int(title) else None,
        )
        for title, entries in zip(titles, reads, strict=False)
        if entries
    ]


def _is_header(line: Line, header: Line, names: list[str]) -> bool:
    is_headed = not line.text(1) or line.text(1) == header.text(1)
    return is_headed and line.texts[_FIRST_WELL : _FIRST_WELL + 3] == names


def _from_columns(plate: _Plate, header: Line, body: Sequence[Line]) -> list[list[Entry]]:
    """A line for each time. The wavelengths stand one below the other, with a blank line between."""
    columns = [(at, wells.named(text)) for at, text in enumerate(header.texts) if wells.named(text)]
    reads: list[list[Entry]] = []
    for line in body:
        starts_again = plate.axis is None or (plate.axis is Axis.TIME and line.text(0) == body[0].text(0))
        if starts_again or not reads:
            reads.append([])
        x = line.cell(0) if plate.axis else None
        reads[-1] += [Entry(well, line.cell(at), x, line.text(1)) for at, well in columns if line.text(at)]
    return reads


def _from_grids(plate: _Plate, header: Line, body: Sequence[Line]) -> list[list[Entry]]:
    """A grid for each time, with the wavelengths side by side."""
    columns = _columns(header)
    if not columns:
        return []
    reads: list[list[Entry]] = [[] for _ in range(columns[-1][1] + 1)]
    first_row = _first_row(plate, header, body[0])
    rows = plate.rows or range(len(wells.ROWS))
    opening = body[0]
    for line in body:
        if line.text(0) or line.text(1):
            opening = line
        row = first_row + line.number - opening.number
        x = opening.cell(0) if plate.axis else None
        for at, read, column in columns:
            if not line.text(at):
                continue
            if row not in rows or (x is not None and not x.text):
                raise InputError(
                    f"Line {line.number} has readings in a row that was not read. If lines were added or "
                    "deleted, export the plate again."
                )
            reads[read].append(Entry(wells.name(row, column), line.cell(at), x, opening.text(1)))
    return reads


def _columns(header: Line) -> list[tuple[int, int, int]]:
    """For each column of readings: its place, its wavelength's place and its column on the plate."""
    found = []
    read = -1
    before = wells.MOST_COLUMNS
    for at, text in enumerate(header.texts):
        if at >= _FIRST_WELL and text.isdecimal():
            if int(text) <= before:
                read += 1
            before = int(text)
            found.append((at, read, before - 1))
    return found


def _first_row(plate: _Plate, header: Line, first: Line) -> int:
    """The row on which the time and the temperature stand.

    Rows that were not read are written as empty lines, and the time stands on the first that was read. Older
    versions put it on row A. The plate's own line decides only if the empty lines have been taken out.
    """
    skipped = first.number - header.number - 1
    if skipped or not plate.rows or not any(first.texts[_FIRST_WELL:]):
        return skipped
    return plate.rows[0]


def _describe(blocks: Sequence[Block], group: Sequence[Line]) -> None:
    """A group's table names the samples in its wells. A name stands only beside its first well."""
    name = group[0].texts[0].removeprefix("Group:").strip() or group[0].text(1)
    headings = group[1].texts
    column = next((at for at, text in enumerate(headings) if text in ("Wells", "Well")), None)
    if column is None or "Sample" not in headings:
        return
    sample = ""
    for line in group[2:]:
        sample = line.text(headings.index("Sample")) or sample
        plate = line.text(headings.index("WellPlateName")) if "WellPlateName" in headings else ""
        well = wells.named(line.text(column))
        for block in blocks:
            if well and (
                block.plate == plate or (not plate and block.plate == blocks[0].plate == blocks[-1].plate)
            ):
                block.describe(well, "sample", f"{name} {sample}".strip())
