"""What a reader returns. Unlike a record, it needs no JAX."""

import dataclasses
from pathlib import Path
from typing import Any, Self

from mechfit.data import table
from mechfit.errors import InputError, listed
from mechfit.findings import Finding


@dataclasses.dataclass
class Reading:
    """What a file gave: field values in the record's units, and anything that the user should know."""

    fields: dict[str, Any]
    findings: list[Finding] = dataclasses.field(default_factory=list)
    files: list[Path] = dataclasses.field(default_factory=list)  # those read, if not just the one named
    part: table.Part | None = None  # the table that the fields came from
    name: str = ""  # of this run, in a project
    group: str = ""  # if --by has divided an instrument's file
    piece: bool = False  # it forms one experiment with the like readings of other files

    @classmethod
    def of(cls, part: table.Part) -> Self:
        return cls(part.columns | part.conditions, list(part.findings), part=part)


class Several(InputError):
    """A project whose runs are to be fitted together. Whoever can take only one passes this on."""

    def __init__(self, readings: list[Reading], remedy: str) -> None:
        super().__init__(f"It holds the runs {listed((each.name for each in readings), 12)}. {remedy}")
        self.readings = readings
