"""One experiment as it was read. Unlike a record, it needs no JAX."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from mechfit.data.part import Part
from mechfit.data.screening import Place
from mechfit.findings import Finding


@dataclass
class Reading:
    """What a file gave: field values in the record's units, and anything that the user should know."""

    fields: dict[str, Any]
    findings: list[Finding] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # those read, if not just the one named
    part: Part | None = None  # what the fields came from, unless the file is of a family's own format
    name: str = ""  # of this run, in a project
    piece: bool = False  # it forms one experiment with the like readings of other files
    places: list[Place] = field(default_factory=list)  # experiments of one plate share one `Plate`
    labels: dict[str, str] = field(default_factory=dict)  # for a batch's table, beside those that name it
    is_reference: bool = False  # it is one of the controls against which a batch sets its plate's samples

    @classmethod
    def of(cls, part: Part) -> Self:
        return cls(part.columns | part.names | part.conditions, list(part.findings), part=part)
