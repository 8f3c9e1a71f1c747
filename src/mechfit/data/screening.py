"""What a family says of its samples in a screen: their calls, their order, their wells and their controls."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal, NamedTuple

import numpy as np

from mechfit.data.panels import Plot
from mechfit.data.roles import Meaning, Role
from mechfit.findings import Finding


class Label(NamedTuple):
    """Something that a file or its layout says of each reading, such as its compound or its well."""

    title: str
    texts: tuple[str, ...]  # the different things that it says of the samples' readings
    divides: bool  # a fit that pooled them would be refused, or warned of it


class Tier(StrEnum):
    """A ranked table lists one tier after another: `ESTIMATE`, `BOUND`, `NONE` and `CONTROL`."""

    ESTIMATE = auto()
    BOUND = auto()
    NONE = auto()  # there is nothing to rank, as for an inactive compound
    CONTROL = auto()  # its numbers stand, but it does not compete with the samples


class Outcome(NamedTuple):
    """One of the things that a sample can be called, such as "inactive"."""

    name: str
    tier: Tier


@dataclass(frozen=True)
class Call:
    """What a check may return to say what kind of sample this is. `reason` is a sentence.

    The `probability` is that of the outcome, or None if it follows from a rule. `limits`, `withheld` and
    `explains` are those of a `Diagnosis`. A call never changes the verdict. It may name quantities that are
    `measured` although the general test finds a side open, as a midpoint between two tested doses is.
    """

    outcome: Outcome
    probability: float | None
    reason: str
    limits: Mapping[str, tuple[Literal["<", ">"], float]] = field(default_factory=dict, kw_only=True)
    withheld: Sequence[str] = field(default=(), kw_only=True)
    explains: Sequence[str] = field(default=(), kw_only=True)
    measured: Sequence[str] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Amount:
    """Draws of one quantity. They are not shown if it has a `limit` or is `withheld`."""

    draws: np.ndarray
    unit: str = ""
    role: Role | None = field(default=None, kw_only=True)
    of: str = field(default="", kw_only=True)  # the step or site, as its model declares it
    limit: tuple[Literal["<", ">"], float] | None = field(default=None, kw_only=True)
    withheld: bool = field(default=False, kw_only=True)

    @property
    def is_measured(self) -> bool:
        return not (self.limit or self.withheld)


@dataclass(frozen=True)
class Specimen:
    """What a check may return for each of many things that one fit measures, such as an ELISA's unknowns.

    It gets a row of its own, and a verdict from its own `findings` and those of the fit. `points` are the x
    and y of its readings, with x itself and not its logarithm. A batch marks them on the fit's curve, unless
    the specimen has a `plot` of its own.
    """

    name: str
    amounts: Mapping[str, Amount]
    call: Call | None = field(default=None, kw_only=True)
    findings: Sequence[Finding] = field(default=(), kw_only=True)
    wells: Sequence[str] = field(default=(), kw_only=True)
    points: Sequence[tuple[float, float]] = field(default=(), kw_only=True)
    plot: Plot | None = field(default=None, kw_only=True)


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """One sample of a batch after its fit. Its `amounts` are by column, and a fit that failed has none."""

    name: str
    plate: str  # the first that it is on, or else its file
    wells: Sequence[str]  # on that plate
    labels: Mapping[str, str]
    is_reference: bool
    verdict: Literal["pass", "warn", "fail", "refused"]
    outcome: Outcome | None
    amounts: Mapping[str, Amount]


class Ranking(NamedTuple):
    """The role by which samples are put in order, and whether its axis is logarithmic."""

    role: Role | Meaning
    first: Literal["lowest", "highest"]
    log: bool = False


class AgainstControls(NamedTuple):
    """How each sample is set against the control samples of its plate, as in "ΔTm".

    By default it is set against their mean, and the interval allows for their scatter. `compare` is for a
    family that knows better. It is given the sample, the other controls and random numbers.
    """

    role: Role | Meaning
    name: str
    kind: Literal["difference", "ratio"] = "difference"
    compare: Callable[[Fitted, Sequence[Fitted], np.random.Generator], Amount | None] | None = None


class Well(NamedTuple):
    """`role` is empty for a sample's well. `value` is the one number that a heat map shows of its signal."""

    value: float
    role: str = ""
    note: str = ""  # such as its dose, or why it was left out


@dataclass(frozen=True, eq=False, kw_only=True)
class Plate:
    """One plate, with every well that was read, by names such as A1. The only plate of a file needs no name.

    `signal` says what the wells' values are, and `figures` are measures of its quality, such as Z′.
    """

    wells: Mapping[str, Well]
    name: str = ""
    signal: str = "signal"
    figures: Mapping[str, float] = field(default_factory=dict)
    findings: Sequence[Finding] = ()


class Place(NamedTuple):
    """The wells of one plate from which an experiment was read."""

    plate: Plate
    wells: Sequence[str]
