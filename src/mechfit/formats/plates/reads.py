"""From a file's blocks to its reads and curves."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from mechfit.data.table.sheets import Stored
from mechfit.errors import InputError, listed
from mechfit.formats import ramps, wells
from mechfit.formats.file import Cell, File, Line, Page
from mechfit.formats.numbers import Numbers, is_numeric, recorded_celsius
from mechfit.formats.plates.blocks import Axis, Block, Entry, Well, is_guide
from mechfit.formats.readings import Curve, Read, Readings, Technique

_NUMBERED = re.compile(r"(?i)\b(?:read|label|chromatic):? ?(\d+)\b")
_WAVELENGTH = re.compile(r"(?<!\d)[1-9]\d\d(?!\d)")
_MELTING_RANGE = 30  # °C; no plate warms by as much while a reaction is followed
_FEWEST_NUMBERS = 3  # in a line that is named as unused; a setting has fewer
_IN_THOUSANDTHS = re.compile(r"[1-4]\d{3}")  # no reader measures an absorbance of 5
_BELOW_ONE = re.compile(r"-?0[.,]\d{3}")

type Layouts = dict[tuple[Page, str], dict[str, Well]]  # the wells of each page and plate


def assembled(name: str, file: File, blocks: Sequence[Block], unused: Iterable[str] = ()) -> Readings:
    """`name` is the format's. A layout describes the wells of its page and plate."""
    unused = [*unused, *(each for page in file.pages for each in _unused_of(page, blocks))]
    if len({block.plate for block in blocks if not block.is_layout}) == 1:
        blocks = [replace(block, plate="") for block in blocks]
    described = _described(blocks)
    blocks = _joined([block for block in blocks if not block.is_layout])
    if _has_series(blocks):
        # What was calculated from a series, such as a slope or a lag, is a result and no reading.
        results = [block.title for block in blocks if block.calculated and not block.axis]
        blocks = [block for block in blocks if block.axis or not block.calculated]
        if results:
            unused.append(f"the calculated {listed(dict.fromkeys(results), 4)}")
    notes = [note for block in blocks for note in _mend_thousands(block)]
    runs = [(block, run) for block in blocks for run in _runs(block, described)]
    reads = _reads([block for block, _ in runs])
    curves = [replace(curve, read=read) for read, (_, run) in zip(reads, runs, strict=True) for curve in run]
    technique = Technique.PLATE
    if curves and all(_is_a_melt(curve) for curve in curves if not curve.read.auxiliary):
        technique = Technique.MELT
        curves = [
            part for curve in curves for part in (ramps.divided(curve) if _is_a_melt(curve) else [curve])
        ]
    return Readings(
        format=name, technique=technique, curves=tuple(curves), notes=tuple(notes), unused=tuple(unused)
    )


def _has_series(blocks: Sequence[Block]) -> bool:
    return any(block.axis and not block.calculated for block in blocks)


def _unused_of(page: Page, blocks: Sequence[Block]) -> list[str]:
    """The page's numbers that are in no block, in words."""
    taken = {number for block in blocks if block.page is page for number in _lines_of(block)}
    spans: list[list[int]] = []
    for before, line in itertools.pairwise([Line(0, []), *page.lines]):
        if line.number in taken or is_guide(line.filled[0]):
            continue
        if sum(map(is_numeric, line.texts)) >= (_FEWEST_NUMBERS if taken else 1):
            if not spans or spans[-1][-1] != before.number:
                spans.append([])
            spans[-1].append(line.number)
    if not spans:
        return []
    if not taken:
        return [f"the sheet {page.name}"]
    where = f" of {page.name}" if page.name else ""
    return [f"the numbers on {listed(map(_span, spans), 4)}{where}"]


def _lines_of(block: Block) -> set[int]:
    """Those of its header, its readings and its times."""
    cells = [cell for entry in block.entries for cell in (entry.value, entry.x) if cell]
    return {block.first_line, block.first_line + 1, *(cell.line for cell in cells)}


def _span(lines: list[int]) -> str:
    return f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} to {lines[-1]}"


def _described(blocks: Sequence[Block]) -> Layouts:
    found: Layouts = {}
    for block in blocks:
        if not block.is_layout:
            continue
        own = found.setdefault((block.page, block.plate), {})
        heading = re.sub(r"^\d+\. ", "", block.title) or "layout"
        for entry in block.entries:
            if any(map(str.isalnum, entry.value.text)):
                own.setdefault(entry.well, Well()).describe(heading, entry.value.text)
    return found


def _joined(blocks: Sequence[Block]) -> list[Block]:
    """One read may fill several blocks: a grid for each cycle, or a table for each part of the plate."""
    found: list[Block] = []
    for block in blocks:
        earlier = [each for each in found if _continues(each, block, is_last=each is found[-1])]
        if earlier:
            earlier[-1].entries += block.entries
            earlier[-1].wells |= block.wells
        else:
            found.append(replace(block, entries=list(block.entries), wells=dict(block.wells)))
    return found


def _continues(earlier: Block, block: Block, *, is_last: bool) -> bool:
    is_alike = earlier.page is block.page and earlier.plate == block.plate and earlier.axis is block.axis
    is_titled_alike = block.title == earlier.title or (is_last and not block.title)
    if block.axis is None or not is_alike or not is_titled_alike:
        return False
    times = {entry.x for entry in block.entries}
    if len(times) == 1 and earlier.entries[-1].x not in times:
        return True
    return is_last and not {entry.well for entry in earlier.entries} & {entry.well for entry in block.entries}


def _mend_thousands(block: Block) -> list[str]:
    """A spreadsheet that expects decimal commas keeps 0.996 as text, and makes 1002 of 1.002."""
    texts = [entry.value.text for entry in block.entries if is_numeric(entry.value.text)]
    whole = [text for text in texts if _IN_THOUSANDTHS.fullmatch(text)]
    small = [text for text in texts if _BELOW_ONE.fullmatch(text) and not isinstance(text, Stored)]
    if not whole or len(whole) + len(small) < len(texts) or not (small or block.unit == "OD"):
        return []
    block.entries = [_mended(entry) for entry in block.entries]
    return [
        "A spreadsheet has taken the decimal mark out of the readings of 1 or more. It was put back, so "
        f"{whole[0]} was read as {int(whole[0]) / 1000:.3f}."
    ]


def _mended(entry: Entry) -> Entry:
    text = entry.value.text
    if not is_numeric(text):
        return entry
    number = int(text) / 1000 if text.isdecimal() else float(text.replace(",", "."))
    return entry._replace(value=entry.value._replace(text=Stored(number)))


def _runs(block: Block, layouts: Layouts) -> list[list[Curve]]:
    """The curves of each of its reads. Where the time starts again, another read begins."""
    places = list(dict.fromkeys(entry.x for entry in block.entries if entry.x))
    numbers = Numbers(block.page, [*(entry.value for entry in block.entries), *places])
    x = dict(zip(places, _axis(block, numbers, places), strict=True))
    noted = {text: recorded_celsius(text) for text in {entry.temperature for entry in block.entries}}
    by_well: dict[str, list[Entry]] = {}
    for entry in block.entries:
        by_well.setdefault(entry.well, []).append(entry)
    described = layouts.get((block.page, block.plate), {})
    found = []
    for well, entries in by_well.items():
        value, marks = numbers.readings([entry.value for entry in entries])
        temperature = np.array([noted[entry.temperature] for entry in entries])
        curve = Curve(
            read=Read(title=""),
            value=value,
            marks=marks,
            temperature=None if np.isnan(temperature).all() else temperature,
            wavelength=block.wavelength,
        )
        curve = _labelled(curve, well, block, block.wells.get(well) or described.get(well) or Well())
        found.append(_along(block.axis, curve, np.array([x[entry.x] for entry in entries if entry.x])))
    if len({len(each) for each in found}) > 1:
        raise InputError(
            f"Below line {block.first_line}, the readings start again for some wells and not for others. "
            "Export the plate again."
        )
    return [[curve for curves in run for curve in curves] for run in zip(*found, strict=True)]


def _axis(block: Block, numbers: Numbers, places: list[Cell]) -> Sequence[float]:
    if block.axis is Axis.TIME:
        return numbers.seconds(places, block.heading).tolist()
    if block.axis is Axis.TEMPERATURE:
        return numbers.celsius(places, block.heading).tolist()
    return numbers.exactly(places, "the wavelength").tolist()


def _labelled(curve: Curve, name: str, block: Block, well: Well) -> Curve:
    if not wells.named(name):
        return replace(curve, sample=name)
    labels = {"plate": block.plate} | well.labels if block.plate else well.labels
    return replace(curve, well=name, sample=well.sample, role=well.role, labels=labels)


def _along(axis: Axis | None, curve: Curve, x: np.ndarray) -> list[list[Curve]]:
    """A well's curves in each read. A spectrum has one for each wavelength."""
    every = np.arange(len(curve.value))
    if axis is None:
        return [[curve.taken(every[at : at + 1])] for at in every]
    if axis is Axis.WAVELENGTH:
        return [[replace(curve.taken(every[at : at + 1]), wavelength=float(x[at])) for at in every]]
    if axis is Axis.TEMPERATURE:
        return [[replace(curve, temperature=x)]]
    timed = replace(curve, time=x)
    runs = np.split(every, np.flatnonzero(np.diff(x) < 0) + 1)
    if len(runs) == 1 or min(map(len, runs)) < 2:  # one read, whose rows may be in any order
        return [[timed]]
    return [[timed.taken(run)] for run in runs]


def _is_a_melt(curve: Curve) -> bool:
    if curve.temperature is None or len(curve.value) < 2:
        return False
    return curve.time is None or bool(np.ptp(curve.temperature) > _MELTING_RANGE)


def _reads(blocks: Sequence[Block]) -> list[Read]:
    """A read for each, under a title that no other has."""
    has_series = _has_series(blocks)
    is_measured = not all(block.calculated for block in blocks)
    auxiliary = [(block.calculated and is_measured) or (has_series and not block.axis) for block in blocks]
    order = sorted(range(len(blocks)), key=lambda at: auxiliary[at])
    places = [str(order.index(at) + 1) for at in range(len(blocks))]
    plates = [block.plate or block.page.name for block in blocks]
    titles = [block.title or place for block, place in zip(blocks, places, strict=True)]
    if len(set(plates)) > 1:
        titles = [f"{plate}: {title}" for plate, title in zip(plates, titles, strict=True)]
    counts = Counter(titles)
    # A user who asks for read 2 means the one that is titled so, if the file numbers them.
    is_numbered = any(_NUMBERED.search(block.title) for block in blocks)
    found = []
    for at, block in enumerate(blocks):
        also = [titles[at], *_other_names(block), plates[at]]
        if not is_numbered or not block.title:
            also.append(places[at])
        title = titles[at] if counts[titles[at]] == 1 else f"{titles[at]} (#{places[at]})"
        names = tuple(dict.fromkeys(filter(None, also)))
        found.append(Read(title=title, unit=block.unit, also=names, auxiliary=auxiliary[at]))
    return found


def _other_names(block: Block) -> list[str]:
    names = [block.title]
    if block.calculated:
        return names
    names += [
        *map(str.strip, block.title.split(":")),
        *_WAVELENGTH.findall(block.title),
        *_NUMBERED.findall(block.title),
    ]
    if block.wavelength:
        names.append(f"{block.wavelength:g}")
    return names
