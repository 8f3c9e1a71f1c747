"""The export of PerkinElmer's EnVision, as grids."""

import itertools
import re

from mechfit.formats import plates
from mechfit.formats.file import File, Line
from mechfit.formats.plates import Block, grids
from mechfit.formats.readings import Readings


def read(file: File) -> Readings | None:
    if not file.opens_with(r"Plate\W+Repeat\W+Barcode|Results for .*channel \d"):
        return None
    blocks = []
    for page in file.pages:
        facts = [
            line for header, line in itertools.pairwise(page.lines) if header.texts[:2] == ["Plate", "Repeat"]
        ]
        own = plates.blocks_of(page, (grids.lettered, grids.bare))
        for block in own:
            block.calculated = block.title.startswith("Calculated results")
            block.title = re.sub(r"^(Results for|Calculated results:) *", "", block.title)
            block.plate = _plate_of(block, facts, own[0])
        blocks += own
    return plates.assembled("EnVision", file, blocks)


def _plate_of(block: Block, facts: list[Line], first: Block) -> str:
    """A plate's facts stand before each of its grids, or else after each."""
    if len({line.text(0) for line in facts}) < 2:
        return ""
    if facts[0].number > first.first_line:
        own = next((line for line in facts if line.number > block.last_line), facts[-1])
    else:
        own = next((line for line in reversed(facts) if line.number < block.first_line), facts[0])
    return f"Plate {own.text(0)}"
