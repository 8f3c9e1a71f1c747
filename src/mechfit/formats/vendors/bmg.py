"""The exports of BMG Labtech's MARS and SMART Control, and the readers' own ASCII files."""

import re

from mechfit.formats import plates
from mechfit.formats.file import File
from mechfit.formats.plates import grids
from mechfit.formats.readings import Readings

_MEASURED = re.compile(r"(?i)(\d+\. *)?raw data|chromatic|$")
# A list to which the user has added such a column says all that a plain table does, and is read as one.
_ADDED = re.compile(r"(?i)conc|ligand|competitor|dose|substrate")
_UNITS = {"Absorbance": "OD", "Fluorescence": "RFU", "Luminescence": "RLU"}


def read(file: File) -> Readings | None:
    has_its_header = file.opens_with(".*Test ?name:") and file.opens_with(
        r".*(Test (ID|run no\.)|ID1|No\. of Cycles):"
    )
    if not (has_its_header or file.opens_with(r"Well\b.*Content.*Raw Data")):
        return None
    unit = next((unit for mode, unit in _UNITS.items() if file.opens_with(f"(Configuration: *)?{mode}")), "")
    shapes = (*plates.USUAL_SHAPES, grids.bare)
    blocks = [block for page in file.pages for block in plates.blocks_of(page, shapes)]
    if any(_ADDED.match(block.title) for block in blocks):
        return None
    for block in blocks:
        block.calculated = not _MEASURED.match(block.title)
        block.unit = "" if block.calculated else unit
    return plates.assembled("BMG Labtech", file, blocks)
