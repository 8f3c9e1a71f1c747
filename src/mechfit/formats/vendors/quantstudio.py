"""Melt curves from the qPCR instruments of Applied Biosystems: QuantStudio, ViiA and StepOne."""

from collections.abc import Sequence

from mechfit.errors import InputError
from mechfit.formats import plates, wells
from mechfit.formats.file import File, Line
from mechfit.formats.plates import Axis, Block, lists
from mechfit.formats.readings import Readings


def read(file: File) -> Readings | None:
    has_its_header = file.opens_with(
        r"[*#]? ?(Block Type|Instrument Type)\b.*(Block|well|QuantStudio|ViiA|StepOne)"
    )
    if not (has_its_header or file.opens_with(r"Well\W+Well Position\W+Reading.*Temperature")):
        return None
    found = [block for page in file.pages for block in lists.down(page, page.lines)]
    melts = [block for block in found if block.axis is Axis.TEMPERATURE and "Fluorescence" in block.title]
    if not melts:
        raise InputError("It holds no melt curves. Export the raw data of the melt curves.")
    samples = {well: name for page in file.pages for well, name in _samples(page.lines).items()}
    for block in melts:
        block.unit = "RFU"
        _name_samples(block, samples)
    slopes = [block for block in found if block.title.startswith("Derivative")]
    return plates.assembled("QuantStudio", file, melts, ["the derivatives"] if slopes else [])


def _samples(lines: Sequence[Line]) -> dict[str, str]:
    """From the table of the setup or of the results, if the export has one."""
    found = {}
    well = name = None
    for line in lines:
        if "Well Position" in line.texts:
            well = line.texts.index("Well Position")
            name = line.texts.index("Sample Name") if "Sample Name" in line.texts else None
        elif well is not None and name is not None and line.text(name):
            found[wells.named(line.text(well))] = line.text(name)
    return found


def _name_samples(block: Block, samples: dict[str, str]) -> None:
    for well, name in samples.items():
        block.describe(well, "sample", name)
