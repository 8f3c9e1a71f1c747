"""A model: a plain function with its record type, options, checks and example."""

import functools
import inspect
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_type_hints, overload

from mechfit.data.options import Option
from mechfit.data.panels import ExperimentFit, Panel, Table
from mechfit.data.record import Record
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.language.recorder import Recorder
from mechfit.runtime import snapshot
from mechfit.runtime.authorship import explained

type Check = Callable[[ExperimentFit], Finding | list[Finding] | None]
type Drawing = Callable[[ExperimentFit], Panel | Table | list[Panel] | None]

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
    checks: Sequence[Check]
    panels: Sequence[Drawing]
    controls: Mapping[str, "Model"]  # by the setting that names a control's data, the model that fits it
    file: Path | None = None  # where it was loaded from, if by name or path
    source: str = ""
    stamp: str = ""  # set once the code is a copy that nothing can change: which copy, or SEALED
    installed: bool = False  # another package's instrument offers it by its name
    headline: tuple[str, ...] = ()  # how the names of the quantities begin that a paper gives, in its order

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

    def __call__(self, m: Recorder, experiment: Record, **options: object) -> None:
        """Run the function, turning whatever it raises into a message that points at the line."""
        try:
            self.function(m, *([] if self.record is Record else [experiment]), **options)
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
    *, example: Example | None = ..., checks: Sequence[Check] = ..., panels: Sequence[Drawing] = ...
) -> Callable[[Callable], Model]: ...
def model(
    function: Callable[..., None] | None = None,
    /,
    *,
    example: Example | None = None,
    checks: Sequence[Check] = (),
    panels: Sequence[Drawing] = (),
) -> Any:
    """Make a model of `function(m, experiment: SomeRecord, *, option=default, ...)`.

    After a fit, each of `checks` and `panels` is called with each experiment's ExperimentFit. A check may
    return a Finding or a list of them, and a panel a Panel or a Table for the report.
    """
    if function is None:
        return lambda function: _declare(function, example, checks, panels)
    return _declare(function, example, checks, panels)


def _declare(
    function: Callable[..., None], example: Example | None, checks: Sequence[Check], panels: Sequence[Drawing]
) -> Model:
    if not callable(function) or not isinstance(example, Example | None):
        raise InputError("Write @mechfit.model, or @mechfit.model(example=mechfit.Example(record, truth)).")
    if callable(checks) or callable(panels):
        raise InputError("checks= and panels= each take a list of functions, as in checks=[my_check].")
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
    try:
        source = inspect.getsource(function)
    except OSError:  # typed at a prompt
        source = ""
    return Model(function, record, options, example, tuple(checks), tuple(panels), {}, source=source)
