"""One table or grid of a plate, while its numbers are still text."""

import enum
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from mechfit.formats.file import Cell, Line, Page
from mechfit.formats.readings import Purpose

# Gen5 writes T° and then the read's title, and any encoding may have spoilt that sign.
TEMPERATURE = re.compile(r"(?i)temp(erature?)?(?![a-z])|T ?[^\w\s:]|T[^\x00-\x7f]{1,3}( |$)|T$")
COUNTER = re.compile(r"(?i)(cycle|zyklus|reading|kinetic read|index|no\.|#)( ?(nr|no|number))?\.?$")

_TIME = re.compile(
    r"(?i)((avg\.?|average|elapsed|measurement|meas\.|kinetic|read)[ _]?)?(time|zeit)(?![a-z]|:)"
)
_TIME_SYMBOL = re.compile(r"t ?[(\[_/] ?(s|sec|min|h)\b")
_WAVELENGTH = re.compile(r"(?i)wavel(\.|ength)")
_ROLES = {
    Purpose.BLANK: "blank|blk",
    Purpose.STANDARD: "standard|std",
    Purpose.CONTROL: "((positive|negative) )?control|ctrl|ctl|pos|neg",
    Purpose.SAMPLE: "sample|spl|unknown|un",
}


class Axis(enum.Enum):
    """What changes from one reading of a well to the next."""

    TIME = enum.auto()
    TEMPERATURE = enum.auto()
    WAVELENGTH = enum.auto()

    @classmethod
    def headed(cls, heading: str) -> "Axis | None":
        if _TIME.match(heading) or _TIME_SYMBOL.match(heading):
            return cls.TIME
        if TEMPERATURE.match(heading):
            return cls.TEMPERATURE
        if _WAVELENGTH.match(heading):
            return cls.WAVELENGTH
        return None


def is_guide(heading: str) -> bool:
    """It heads times, temperatures, wavelengths or a count of the cycles, and no readings."""
    return Axis.headed(heading) is not None or bool(COUNTER.match(heading))


class Entry(NamedTuple):
    """A reading."""

    well: str  # or the heading of a column that stands among wells
    value: Cell
    x: Cell | None = None  # its place on the block's axis
    temperature: str = ""


@dataclass
class Well:
    """What the file says is in it."""

    sample: str = ""
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def role(self) -> Purpose | None:
        """From the names that vendors' software gives, such as BLK, STD3 and Negative control N."""
        for role, names in _ROLES.items():
            if re.fullmatch(rf"(?i)({names})s? ?[A-Z]?\d*(:\d+)?", self.sample):
                return role
        return None

    def describe(self, heading: str, text: str) -> None:
        if re.fullmatch(r"(?i)content|sample( name| id)?|well id|layout|name", heading) and self.sample in (
            "",
            text,
        ):
            self.sample = text
        else:
            self.labels[heading] = text


@dataclass
class Block:
    page: Page
    entries: list[Entry]
    first_line: int  # of its header
    last_line: int
    title: str = ""
    axis: Axis | None = None  # None for an end point
    heading: str = ""  # of the axis, with its unit
    wells: dict[str, Well] = field(default_factory=dict)
    above: list[Line] = field(default_factory=list)  # the text between it and the block before it

    # A format sets these from what its vendor writes.
    plate: str = ""
    unit: str = ""
    wavelength: float | None = None
    calculated: bool = False  # by the vendor's software, from other reads
    is_layout: bool = False  # it describes the wells, and measures nothing

    def describe(self, well: str, heading: str, text: str) -> None:
        if text:
            self.wells.setdefault(well, Well()).describe(heading, text)
