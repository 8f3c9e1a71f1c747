"""The reports of Thermo's SkanIt, from Varioskan and Multiskan readers."""

import re

from mechfit.formats import plates
from mechfit.formats.file import File
from mechfit.formats.plates import Block
from mechfit.formats.readings import Readings

_MEASURED = re.compile(r"(?i)raw data|absorbance|fluorescence|luminescence|photometric|fluorometric|sheet|$")
_ABOUT_THE_RUN = re.compile(r"(?i).* (information|parameters|log)|layout definitions")
_WAVELENGTH = re.compile(r"(?i)(?:wavelength|em(?:ission)?)[^:,]*: *(\d{3}) ?nm")
_PLATE = re.compile(r"Plate \d+")


def read(file: File) -> Readings | None:
    if not file.opens_with(r".*(\.skax\b|SkanIt)|Reading\W+avg\. time|Well\W.*Wavelength\(s\) \[nm\]"):
        return None
    blocks = []
    for page in file.pages:
        if _ABOUT_THE_RUN.fullmatch(page.name):
            continue
        wavelength = plate = ""
        for block in plates.blocks_of(page):
            for text in (text for line in block.above for text in line.filled):
                wavelength = next(iter(_WAVELENGTH.findall(text)), wavelength)
                plate = text if _PLATE.fullmatch(text) else plate
            _name(block, wavelength, plate)
            blocks.append(block)
    return plates.assembled("SkanIt", file, blocks)


def _name(block: Block, wavelength: str, plate: str) -> None:
    """Each step of the session has a sheet. Those after the measurements are calculations."""
    block.plate = plate
    block.calculated = not _MEASURED.match(block.page.name)
    if wavelength and not block.is_layout:
        block.wavelength = float(wavelength)
        block.title = wavelength
