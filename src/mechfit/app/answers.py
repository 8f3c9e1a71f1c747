"""The plain records that the workers return."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

type Figure = tuple[str, str]  # its address, which holds its data, and its words


class Field(NamedTuple):
    """One setting, as a form shows it."""

    kind: Literal["condition", "option", "reading", "file"]
    about: str
    unit: str = ""
    default: str = ""
    choices: Sequence[str] = ()
    free: bool = True  # other values than the choices can be typed


class Declared(NamedTuple):
    """What a model says of itself."""

    name: str
    reference: str  # by which a study file finds it
    about: str
    record: str  # equal for models that take the same data
    controls: Sequence[str]  # the settings whose file is an experiment too, as a blank is
    fields: Mapping[str, Field]  # of each run
    options: Mapping[str, Field]
    has_example: bool
    own: bool  # it was named on the command line


class Said(NamedTuple):
    level: str
    message: str


class Recognised(NamedTuple):
    path: str
    models: Sequence[str]  # that suit it, the likeliest first
    model: str  # if one can be chosen without asking
    refusal: str = ""


class Chart(NamedTuple):
    title: str
    hint: str
    json: str  # for plots.js


class Cell(NamedTuple):
    text: str
    address: str = ""  # if it is a measurement, which can be left out
    used: bool = False


class Grid(NamedTuple):
    """The top left corner of a sheet."""

    letters: Sequence[str]
    rows: Sequence[tuple[int, Sequence[Cell]]]
    whole: bool


class Read(NamedTuple):
    """What one file gave, with the run's settings."""

    error: str = ""
    question: tuple[str, Sequence[str]] | None = None  # a setting that would decide, and its choices
    notes: Sequence[Said] = ()
    conditions: Mapping[str, tuple[str, str]] = {}  # each in words, and where it came from
    charts: Sequence[Chart] = ()
    grid: Grid | None = None
    parts: int = 1


class Variable(NamedTuple):
    label: str
    chief: bool  # a parameter that groups may share, or replicates vary in
    unit: str
    about: str
    prior: str


class Survey(NamedTuple):
    """A whole study, as it would be fitted."""

    variables: Mapping[str, Variable]
    groups: Sequence[str]
    files: Mapping[str, str]  # for each name that a setting may have in brackets, a file that it belongs to


class Priors(NamedTuple):
    shapes: Mapping[str, Figure]
    predictions: Sequence[Figure]


class Shown(NamedTuple):
    """A fit or a comparison, whole or so far."""

    verdict: str
    statement: str
    findings: Sequence[Said]
    tables: Sequence[Sequence[Sequence[str]]]  # each begins with its header
    figures: Sequence[tuple[str, Figure]] = ()  # each with its experiment's name, or none
    # For each row of the paper's table, its title and each quantity's label, unit, median and interval.
    numbers: Sequence[tuple[str, Sequence[tuple[str, str, str, str]]]] = ()
    paper: str = ""  # the paper's table, as the report has it
    labels: Mapping[str, str] = {}
    tried: Sequence[str] = ()  # the settings of second fits, as NAME=VALUE
