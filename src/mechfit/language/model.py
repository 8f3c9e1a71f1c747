"""A model: a plain function with its record type, options, checks and example."""

import functools
import inspect
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_type_hints, overload

from mechfit.data.checks import Check, PanelMaker
from mechfit.data.options import Option
from mechfit.data.record import BindingRecord, Buffered, Record, family_of
from mechfit.errors import InputError
from mechfit.language import artefacts
from mechfit.language.recorder import Recorder
from mechfit.runtime import snapshot
from mechfit.runtime.authorship import explained

SAME_PH = 0.1  # a meter is no better, and a constant that takes up one proton moves by a quarter
SEALED = "sealed"  # a built-in or PEtab model, which depends on nothing but its source


@dataclass(frozen=True, eq=False)
class Example:
    """An experiment to simulate: its measured columns are replaced by draws at the `truth`.

    If the truth depends on the model's options, give a function that takes the dictionary of them.
    """

    experiment: Record
    truth: Mapping[str, Any] | Callable[[Mapping[str, Any]], Mapping[str, Any]]

    def __post_init__(self) -> None:
        if not isinstance(self.experiment, Record) or not (
            isinstance(self.truth, Mapping) or callable(self.truth)
        ):
            raise InputError(
                "An Example takes a record and the true values, as in "
                'Example(Trace(time=[0, 1], signal=[0, 0]), {"rate": 0.2}).'
            )


@dataclass(frozen=True, eq=False)
class Model:
    function: Callable[..., None]
    record: type[Record]
    options: Mapping[str, Option]
    example: Example | None
    checks: Sequence[Check[Any]]
    panels: Sequence[PanelMaker[Any]]
    controls: Mapping[str, "Model"]  # by the setting that names a control's data, the model that fits it
    file: Path | None = None  # where it was loaded from, if by name or path
    source: str = ""
    stamp: str = ""  # set once the code is a copy that nothing can change: which copy, or SEALED
    installed: bool = False  # another package's instrument offers it by its name
    reactions: Mapping[str, str] = field(default_factory=dict)  # as for a Family

    def __eq__(self, other: object) -> bool:
        """The same code, for which the same compilations serve."""
        return isinstance(other, Model) and (self.function, self.record) == (other.function, other.record)

    def __hash__(self) -> int:
        return hash((self.function, self.record))

    def __reduce__(self) -> tuple:
        """A worker keeps one copy of code that cannot change, and so finds what it has compiled for it."""
        parts = {each.name: getattr(self, each.name) for each in fields(self)}
        if not self.stamp:
            return object.__new__, (Model,), parts
        del parts["function"], parts["record"]
        code: tuple = self.function, self.record, self.stamp
        return _received, (_sent(code),), parts

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def about(self) -> str:
        return inspect.getdoc(self.function) or ""

    def _plainly_named_reaction(self, experiment: Record) -> str:
        """The one whose quantities' names have no ending, as dG has none. Empty if it could be any."""
        family = family_of(self.record)
        own = next((name for name, ending in self.reactions.items() if not ending), "")
        if not isinstance(experiment, BindingRecord):
            return own
        if experiment.ending() or family.usual_reaction or not family.measures_binding(experiment):
            return ""
        return experiment.reaction or own or "unnamed"

    def __call__(self, m: Recorder, experiment: Record, **options: object) -> None:
        """Run the function, turning whatever it raises into a message that points at the line."""
        if artefacts.SETTING.name in options:  # a model that another one calls follows that one's setting
            m._allowed = artefacts.Allowed.of(str(options.pop(artefacts.SETTING.name)))
            m._model = self.name
        m._usual_names = family_of(self.record).usual_names
        if isinstance(experiment, BindingRecord):
            m._ending = experiment.ending()
        reaction = self._plainly_named_reaction(experiment)
        if reaction:
            m.same("the reaction", reaction, remedy="Name each experiment's with the setting reaction.")
        if isinstance(experiment, Buffered) and experiment.pH is not None:
            m.same("pH", experiment.pH, within=SAME_PH)
        data = [] if self.record is Record else [experiment]
        try:
            self.function(m, *data, **options)
        except Exception as error:
            raise explained(error, "The model") from error


@functools.lru_cache(32)
def _sent(code: tuple) -> bytes:
    return snapshot.dumps(code)


_unpickled = functools.lru_cache(32)(pickle.loads)


def _received(code: bytes) -> Model:
    made = object.__new__(Model)
    vars(made).update(zip(("function", "record", "stamp"), _unpickled(code), strict=True))
    return made


@overload
def model(function: Callable[..., None], /) -> Model: ...
@overload
def model(
    *,
    example: Example | None = ...,
    checks: Sequence[Check[Any]] = ...,
    panels: Sequence[PanelMaker[Any]] = ...,
    controls: Mapping[str, Model] | None = ...,
    reactions: Mapping[str, str] | None = ...,
) -> Callable[[Callable[..., None]], Model]: ...
def model(
    function: Callable[..., None] | None = None,
    /,
    *,
    example: Example | None = None,
    checks: Sequence[Check[Any]] = (),
    panels: Sequence[PanelMaker[Any]] = (),
    controls: Mapping[str, Model] | None = None,
    reactions: Mapping[str, str] | None = None,
) -> Model | Callable[[Callable[..., None]], Model]:
    """Make a model of `function(m, experiment: SomeRecord, *, option=default, ...)`.

    After a fit, each of `checks` and `panels` is called with each experiment's ExperimentFit, after those of
    the record's Family. A check may return a Finding or a list of them, and a panel a Panel or a Table for
    the report. `controls` holds, for a setting that names a control's data, the model that fits those.
    `reactions` takes the place of the Family's.
    """

    def declare(function: Callable[..., None]) -> Model:
        if not callable(function) or not isinstance(example, Example | None):
            raise InputError(
                "Write @mechfit.model, or @mechfit.model(example=mechfit.Example(record, truth))."
            )
        if callable(checks) or callable(panels):
            raise InputError("checks= and panels= each take a list of functions, as in checks=[my_check].")
        record, options = _signature(function)
        family = family_of(record)
        return Model(
            function,
            record,
            options,
            example,
            checks=(*family.checks, *checks),
            panels=(*family.panels, *panels),
            controls=dict(controls or {}),
            source=_source(function),
            reactions=dict(reactions or family.reactions),
        )

    return declare if function is None else declare(function)


def _signature(function: Callable[..., None]) -> tuple[type[Record], dict[str, Option]]:
    """The record that the function takes, and its options."""
    hints = get_type_hints(function, include_extras=True)
    arguments = list(inspect.signature(function).parameters.values())
    positional = [argument.name for argument in arguments if argument.kind != argument.KEYWORD_ONLY]
    keywords = [argument for argument in arguments if argument.kind == argument.KEYWORD_ONLY]
    record = hints.get(positional[1]) if len(positional) == 2 else Record
    if (
        len(positional) not in (1, 2)
        or not (isinstance(record, type) and issubclass(record, Record))
        or any(keyword.default is keyword.empty for keyword in keywords)
    ):
        raise InputError(
            f"The model {function.__name__} has the wrong signature. Write "
            f"`def {function.__name__}(m, data: MyData, *, option=default)`, where MyData is a "
            "subclass of mechfit.Record that lists the table's columns."
        )
    options = {k.name: Option.declared(k.name, hints.get(k.name), k.default) for k in keywords}
    if artefacts.SETTING.name in options:
        raise InputError(f"Every model has the setting artefacts. Rename that option of {function.__name__}.")
    return record, options | {artefacts.SETTING.name: artefacts.SETTING}


def _source(function: Callable[..., None]) -> str:
    try:
        return inspect.getsource(function)
    except OSError:  # typed at a prompt
        return ""
