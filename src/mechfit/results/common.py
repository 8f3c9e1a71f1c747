"""What every kind of result has, and the way between a record and its JSON."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, Self

import msgspec
import numpy as np
from msgspec import Struct, field

from mechfit.data import panels
from mechfit.data.quantiles import quantiles
from mechfit.findings import Finding, Verdict, verdict
from mechfit.remedies import Remedy, spelled_out

FORMAT = 1  # of all that is stored
type Identified = Literal["identified", "bounded above", "bounded below", "not identified"]

if TYPE_CHECKING:
    Real = float
else:

    class Real(float):
        """A number that may be infinite or undefined. JSON has null for those, which is read as NaN."""


class Limit(Struct):
    side: Literal["<", ">"]
    value: Real


class Measure(Struct):
    quantity: str  # that would be worth measuring exactly
    narrowing: Real


class Part(Struct):
    """One number within one of the posterior's separate modes."""

    share: Real
    low: Real = field(name="q2.5")
    median: Real = field(name="q50")
    high: Real = field(name="q97.5")


def percent(share: float) -> str:
    """To about the Monte Carlo error of a mode's share."""
    return f"{share:.0%}" if 0.1 <= share <= 0.9 else f"{share:.1%}"


def probability_in_words(probability: float) -> str:
    """Of an artefact. Its priors are too rough for any finer figure."""
    if probability > 0.99:
        return "over 99%"
    if probability < 0.01:
        return "under 1%"
    return f"{probability:.0%}"


class Remarks(Struct, kw_only=True, omit_defaults=True):
    """What the analyses have to say of one number."""

    limit: Limit | None = None  # where the data only bound it
    withheld: bool = False  # the data do not measure it, so its statistics are not shown
    modes: list[Part] | None = None  # where separate modes leave its own median and interval without meaning
    conflict: dict[str, Real] | None = None  # each instrument's median, where the joint one is a compromise
    information_gain: Real | None = None
    identified: Identified | None = None
    measure: Measure | None = None
    power_scaling: dict[str, Real] | None = None
    sensitivity: str | None = None


class Interval(Remarks):
    unit: str
    low: Real = field(name="q2.5")
    median: Real = field(name="q50")
    high: Real = field(name="q97.5")

    @property
    def disowned(self) -> bool:
        """Whether its median and interval must not be shown."""
        return bool(self.withheld or self.limit or self.modes or self.conflict)


class Moments(Interval):
    mean: Real
    sd: Real


def moments(draws: np.ndarray, unit: str) -> tuple[str, float, float, float, float, float]:
    """The fields of `Moments`, with which its subclasses begin."""
    low, median, high = quantiles(draws, [0.025, 0.5, 0.975])
    return unit, low, median, high, draws.mean(), draws.std()


class Evidence(Struct):
    value: Real
    error: Real
    method: str
    runs: list[Real]
    citations: list[str] = []


class Loo(Struct):
    elpd: Real
    error: Real
    effective_parameters: Real
    points: int
    unreliable_points: int


class Cell(Struct):
    value: Real
    unit: str


class Table(Struct):
    title: str
    caption: str
    rows: dict[str, dict[str, Cell]]

    @classmethod
    def gathered(cls, rows: Iterable[tuple[str, panels.Table]]) -> list[Self]:
        found: dict[str, Self] = {}
        for name, each in rows:
            table = found.setdefault(each.title, cls(each.title, each.caption, {}))
            table.rows[name] = {column: Cell(*cell) for column, cell in each.row.items()}
        return list(found.values())

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))


class Note(Struct):
    """A finding as it is stored."""

    level: Literal["info", "warn", "fail"]
    check: str
    message: str
    remedies: tuple[Remedy, ...] = ()

    @property
    def text(self) -> str:
        """The message, and the remedies in plain words."""
        return spelled_out(self.message, self.remedies)


def judged(findings: Iterable[Finding | Note]) -> tuple[int, Verdict, list[Note]]:
    """The fields with which every summary begins. The gravest findings come first."""
    ordered = sorted(findings, key=lambda each: ("fail", "warn", "info").index(each.level))
    return (
        FORMAT,
        verdict(each.level for each in ordered),
        [Note(f.level, f.check, f.message, f.remedies) for f in ordered],
    )


class Judged(Struct):
    format: int
    verdict: Verdict
    findings: list[Note]


def overlaid[T: Struct](record: T, part: Struct) -> T:
    """With the fields that are set in `part`. Where both have a dictionary, they are joined."""
    blank = type(part)()
    changes = {}
    for name, value in msgspec.structs.asdict(part).items():
        if value != getattr(blank, name):
            changes[name] = (getattr(record, name) or {}) | value if isinstance(value, dict) else value
    return msgspec.structs.replace(record, **changes)


def as_json(record: object) -> str:
    return msgspec.json.encode(record, enc_hook=_builtin).decode()


def decoded(text: str | bytes, kind: Any) -> Any:
    return msgspec.json.decode(
        text, type=kind, strict=False, dec_hook=lambda _, value: Real(math.nan if value is None else value)
    )


def _builtin(value: Any) -> Any:
    return float(value) if isinstance(value, float) else np.asarray(value).tolist()
