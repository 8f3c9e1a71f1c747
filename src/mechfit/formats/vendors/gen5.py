"""The exports of Gen5, from BioTek and Agilent readers, as text or as a workbook."""

import re

from mechfit.formats import plates
from mechfit.formats.file import File, Line
from mechfit.formats.plates import Block
from mechfit.formats.readings import Readings

# A read is titled by its wavelengths or filters, after its step's name if it has one: Read 2:450,490.
_MEASURED = re.compile(
    r"(?i)(?!blank|corrected)(?:[^\[\]:]*:)?"
    r"(?:(?P<absorbance>\d{3})|(?P<fluorescence>\d{3}(?:/\d+)?,\d{3}(?:/\d+)?)|(?P<light>lum|\d{3}/\d+)|alpha"
    r"|(?:e[mx] )?spectrum)(?: ?\[(?:\d+|test|ref|parallel|perpendicular)\])?"
)
_OF_TEMPERATURES = re.compile(r"T[^\x00-\x7f]{1,3} (.+)")
_UNITS = {"absorbance": "OD", "fluorescence": "RFU", "light": "RLU"}
_LAYOUT = ("Well ID", "Name", "Conc/Dil")


def read(file: File) -> Readings | None:
    is_whole = file.opens_with("Software Version") and file.opens_with(
        "Procedure Details|Reader Type|Plate Number"
    )
    if not (is_whole or file.opens_with(r"Time\W+T\S{1,3} .*\bA\d|[A-P]\W.*\bWell ID\W*$")):
        return None
    blocks = []
    for page in file.pages:
        own = plates.blocks_of(page)
        numbered = [line for line in page.lines if line.texts[0] == "Plate Number"]
        for block in own:
            block.plate = _plate_of(block, numbered)
            _classify(block)
        blocks += own
    return plates.assembled("Gen5", file, blocks)


def _plate_of(block: Block, numbered: list[Line]) -> str:
    """Its name, if the page has several."""
    above = [line for line in numbered if line.number < block.first_line]
    return above[-1].filled[-1] if above and len(numbered) > 1 else ""


def _classify(block: Block) -> None:
    if block.axis and not block.title:  # its temperatures are headed T° and then the title
        header = next(line for line in block.page.lines if line.number == block.first_line)
        block.title = next((match[1] for match in map(_OF_TEMPERATURES.fullmatch, header.texts) if match), "")
    if block.heading == "Time":
        block.heading = "Time (mm:ss)"  # it leaves out the hours of a fast read
    measured = _MEASURED.fullmatch(block.title)
    block.is_layout = block.is_layout or block.title in _LAYOUT
    block.calculated = bool(block.title) and not measured
    if measured and measured.lastgroup:
        block.unit = _UNITS[measured.lastgroup]
    if measured and measured["absorbance"]:
        block.wavelength = float(measured["absorbance"])
