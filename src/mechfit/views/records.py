"""The plain records that the views return. They can be sent between processes, and need no JAX."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from mechfit.data.allowed import Allowed as Allowed
from mechfit.data.panels import Plot
from mechfit.data.sketch import Edge, Pick
from mechfit.errors import InputError
from mechfit.findings import Finding, Verdict


class FormField(NamedTuple):
    """One setting, as a form shows it. If it is `free`, other values than its `choices` can be typed."""

    kind: Literal["condition", "option", "reading", "design", "file"]  # "design" is mostly for a simulation
    about: str
    unit: str = ""
    default: str = ""
    choices: Sequence[str] = ()
    free: bool = True


class ModelForm(NamedTuple):
    """What can be set for a model: the `fields` of each experiment, and the model's own `options`."""

    name: str
    reference: str  # by which a study file finds it
    file: str  # if it is the user's own
    about: str
    record: str  # equal for models that take the same data
    fields: Mapping[str, FormField]
    options: Mapping[str, FormField]
    # For each field whose file is fitted too, as a blank is: the settings that it shares with its experiment.
    controls: Mapping[str, Sequence[str]]
    has_example: bool


class Value(NamedTuple):
    """A condition or an option as it will be fitted."""

    words: str
    from_file: bool


class PartView(NamedTuple):
    """One of a file's experiments."""

    label: str
    values: Mapping[str, Value]  # of those that are not at their default


class Chart(NamedTuple):
    """A plot of the data, with the settings that a click on a point or the drag of an edge would change."""

    title: str
    hint: str
    plot: Plot
    y_label: str  # with its unit
    colours: Sequence[str]  # of each layer
    picks: Sequence[Pick]
    edges: Sequence[Edge]
    part: str  # the label of the experiment that those settings are for, unless they are for the whole file
    is_piece: bool  # it joins other files in one experiment, and must keep the same edges as they do


class CellView(NamedTuple):
    text: str
    address: str  # if it is a measurement, which can be left out
    used: bool
    excluded: bool


class SheetView(NamedTuple):
    """The top left corner of a sheet."""

    letters: Sequence[str]
    rows: Mapping[int, Sequence[CellView]]  # by line
    is_whole: bool
    has_used_cells: bool


class FileView(NamedTuple):
    """What one file gives: its experiments (`parts`), their `charts`, its cells, and any `error`."""

    error: InputError | None = None
    findings: Sequence[Finding] = ()
    parts: Sequence[PartView] = ()
    charts: Sequence[Chart] = ()
    sheet: SheetView | None = None


class Image(NamedTuple):
    source: str  # an address that holds its data
    words: str
    experiment: str = ""


class Origin(NamedTuple):
    table: str  # the name of a study's experiment or control
    part: str  # if that has several


class ExperimentView(NamedTuple):
    origins: Sequence[Origin]  # several if it was joined from several files
    group: str


class UnknownView(NamedTuple):
    label: str
    unit: str
    about: str
    prior: str
    is_parameter: bool  # which groups may share, or replicates vary in
    shape: Image | None  # of its prior


class ArtefactView(NamedTuple):
    name: str
    label: str
    about: str
    control: str
    probability: float  # before the data are seen


class StudyView(NamedTuple):
    """A study as it would be fitted: its `experiments`, its `unknowns`, and data that the priors foresee.

    `artefacts` gives those that each model knows, whether or not they are allowed for.
    """

    experiments: Mapping[str, ExperimentView]
    unknowns: Mapping[str, UnknownView]
    predictions: Sequence[Image]
    artefacts: Mapping[str, Sequence[ArtefactView]]


class Quoted(NamedTuple):
    label: str
    unit: str
    median: str
    interval: str


class HeadlineView(NamedTuple):
    """One row of the paper's table."""

    title: str
    numbers: Sequence[Quoted]
    as_written: Quoted | None = None  # its first number, by the model with no artefact


class ResultView(NamedTuple):
    """A fit or a comparison in the report's words and figures.

    `paper` is the paper's table, and `artefacts` the report's section on those. Both are HTML.
    """

    verdict: Verdict
    statement: str
    findings: Sequence[Finding]
    tables: Sequence[Sequence[Sequence[str]]]  # each begins with its header
    figures: Sequence[Image]
    headline: Sequence[HeadlineView] = ()
    paper: str = ""
    artefacts: str = ""
