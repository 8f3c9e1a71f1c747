"""The shapes in which plates are exported, which the vendors' formats share.

A plate comes as grids, as a table of wells against time, or as a list. Each shape gives `Block`s, a format
adds what its vendor's text says of them, and `assembled` turns them into readings.
"""

from mechfit.formats.plates.blocks import Axis, Block, Entry, Well
from mechfit.formats.plates.finding import USUAL_SHAPES, blocks_of, by_shape
from mechfit.formats.plates.reads import assembled

__all__ = ["USUAL_SHAPES", "Axis", "Block", "Entry", "Well", "assembled", "blocks_of", "by_shape"]
