"""The exports of Tecan's i-control and SparkControl, in English or German."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from mechfit.formats import plates, wells
from mechfit.formats.file import File, Line, Page
from mechfit.formats.plates import Axis, Block, Entry
from mechfit.formats.readings import Readings

_WAVELENGTH = re.compile(r"(?i)(measurement |emission |emissions|mess)?(wavelength|wellenlänge)")
_UNITS = {"abs": "OD", "flu": "RFU", "lum": "RLU"}
_SPOTS = re.compile(r"(Cycles|Zyklen) / Well")


@dataclass
class _Label:
    """A read, as the settings above the data describe it."""

    line: int
    name: str = ""
    unit: str = ""
    wavelength: float | None = None


def read(file: File) -> Readings | None:
    if not file.opens_with(r"(Application|Programm):.*(i-control|SparkControl)"):
        return None
    blocks = []
    for page in file.pages:
        own = plates.blocks_of(page, (_averaged_spots, *plates.USUAL_SHAPES))
        labels = _labels(page.lines)
        for block in own:
            if not block.is_layout:
                _name(block, labels)
        blocks += own
    return plates.assembled("Tecan", file, blocks)


def _labels(lines: Sequence[Line]) -> list[_Label]:
    """i-control gives each its name and then its mode. SparkControl gives the mode first."""
    found: list[_Label] = []
    for line in lines:
        key, *values = line.filled
        if key.startswith("Label:"):
            found.append(_Label(line.number, key.removeprefix("Label:").strip()))
        elif key in ("Mode", "Modus") and values and values[0][:3].lower() in _UNITS:
            if not found or found[-1].unit:
                found.append(_Label(line.number))
            found[-1].unit = _UNITS[values[0][:3].lower()]
        elif found and values and key == "Name":
            found[-1].name = found[-1].name or values[0]
        elif found and values and _WAVELENGTH.fullmatch(key) and values[0].isdecimal():
            found[-1].wavelength = float(values[0])
    return found


def _name(block: Block, labels: list[_Label]) -> None:
    """By its title if that is a label's, and else by the one label whose settings stand just above it."""
    titled = [
        label for label in labels if label.name and label.name in (block.title, block.title.split(":")[0])
    ]
    above = [label for label in labels if any(line.number == label.line for line in block.above)]
    if titled:
        label = titled[0]
    elif len(above) == 1:
        label = above[0]
        block.title = label.name or block.title
    else:
        return
    block.unit = label.unit
    block.wavelength = label.wavelength


def _averaged_spots(page: Page, lines: Sequence[Line]) -> list[Block]:
    """Where several spots were read in each well, each well has a table, and its mean is the reading."""
    starts = [at for at, line in enumerate(lines) if _SPOTS.fullmatch(line.texts[0])]
    found: list[Block] = []
    for start, end in itertools.pairwise([*starts, len(lines)]):
        own = list(itertools.takewhile(lambda line: len(line.filled) > 1, lines[start + 1 : end]))
        means = next((line for line in own if line.texts[0] in ("Mean", "Mittelwert")), None)
        times = next((line for line in own if Axis.headed(line.texts[0]) is Axis.TIME), None)
        noted = next((line for line in own if Axis.headed(line.texts[0]) is Axis.TEMPERATURE), Line(0, []))
        if not means or not times or not wells.named(own[0].texts[0]):
            continue
        well = wells.named(own[0].texts[0])
        if not found or any(entry.well == well for entry in found[-1].entries):
            found.append(Block(page, [], lines[start].number, 0, axis=Axis.TIME, heading=times.texts[0]))
        table = [line for at, line in enumerate(own) if line.number == own[0].number + at]
        found[-1].last_line = table[-1].number
        found[-1].entries += [
            Entry(well, means.cell(at), times.cell(at), noted.text(at))
            for at in range(1, len(means.texts))
            if means.texts[at]
        ]
    return found
