"""The melt curves of Bio-Rad's CFX software: a column of temperatures in °C, and one for each well."""

from mechfit.formats import plates
from mechfit.formats.file import File
from mechfit.formats.plates import series
from mechfit.formats.readings import Readings


def read(file: File) -> Readings | None:
    """The file does not name its vendor. A user who gives its unit treats it as a table of their own."""
    if "unit" in file.settings or not file.opens_with(r"Temperature(\W+[A-P]\d\d?){6}"):
        return None
    blocks = [block for page in file.pages for block in plates.blocks_of(page, (series.down,))]
    if not all(series.well_in(entry.well) for block in blocks for entry in block.entries):
        return None
    for block in blocks:
        block.title = block.title or "Fluorescence"
        block.unit = "RFU"
    return plates.assembled("CFX", file, blocks)
