"""What a file holds, which models suit it, and what must still be asked before it can be fitted."""

import contextlib
import enum
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mechfit import formats
from mechfit.arrangement import Unnamed
from mechfit.data import table, units
from mechfit.data.layout import items
from mechfit.data.record import declared, family_of
from mechfit.data.wanted import Wanted
from mechfit.errors import InputError, listed
from mechfit.formats import Readings
from mechfit.inputs import catalogue
from mechfit.inputs.experiments import experiment
from mechfit.inputs.settings import reaching
from mechfit.inputs.sources import Opened, opened
from mechfit.language.model import Model
from mechfit.runtime.shell import by_number

_NO_COLUMNS = "No model found the columns that it needs. Choose a model to see which those are."


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """What `inspect` found.

    `format` names the file's kind. `reads`, `samples` and `wells` list what an instrument's file holds, and
    `columns` gives the heading that each of the likeliest model's columns would come from.

    `models` are those that suit it, the likeliest first. `likeliest` are those that tie for the best match,
    and `model` is the first of them, if they all take the same data. Otherwise `refusal` says why there is
    none.

    `questions` has an error for each suited model that cannot be fitted yet. Its `message` says what is
    open, and its `remedies` give the settings that answer it.

    `members` are the things in a folder that is not one experiment.
    """

    path: Path
    format: str = ""
    reads: list[str] = field(default_factory=list)
    samples: list[str] = field(default_factory=list)
    wells: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    likeliest: list[str] = field(default_factory=list)
    model: str = ""
    refusal: InputError | None = None
    questions: dict[str, InputError] = field(default_factory=dict)
    members: list[Path] = field(default_factory=list)


class _Match(enum.IntEnum):
    """From the best to the worst."""

    READ = enum.auto()
    ASKS = enum.auto()
    BY_A_GUESS = enum.auto()
    OBJECTS = enum.auto()
    NOT_ITS_KIND = enum.auto()


@dataclass(frozen=True)
class _Trial:
    match: _Match
    error: InputError | None = None
    columns: dict[str, str] = field(default_factory=dict)
    doubts: int = 0  # such as columns that are not used
    is_for_others: bool = False  # its model is for a plate of wells and this is none, or the reverse

    @property
    def rank(self) -> tuple[int, int, int, bool]:
        named = sum(name.lower() in source.lower() for name, source in self.columns.items())
        return self.match, self.doubts, -named, self.is_for_others


def inspect(
    path: str | Path,
    *,
    models: Mapping[str, Model | str | Path] | Sequence[str] | None = None,
    settings: Mapping[str, object] | None = None,
    by: str = "",
) -> Inspection:
    """What a file or folder holds, which models suit it, and what must still be asked. Nothing is fitted.

    `models` are those to try, by default all that are built in or installed. Give the answers so far as
    `settings` and `by`. A file that cannot be read raises no error, and has a `refusal`.
    """
    path = Path(path)
    if models is None:
        known = catalogue.models()
    else:
        named = models if isinstance(models, Mapping) else {name: name for name in models}
        known = {name: catalogue.find_model(each) for name, each in named.items()}
    known = {name: each for name, each in known.items() if declared(each.record).columns}
    is_one_file = not path.is_dir() or any(
        path.suffix.lower() in family_of(each.record).intake.folders for each in known.values()
    )
    members = [] if is_one_file else sorted(path.iterdir(), key=lambda each: by_number(each.name))
    if any(each.is_dir() for each in members):
        return Inspection(path=path, members=members)
    with table.remembering():
        found = _inspected(path, known, settings or {}, by)
    return found if is_one_file or found.models else Inspection(path=path, members=members)


def _inspected(
    path: Path, models: Mapping[str, Model], settings: Mapping[str, object], by: str
) -> Inspection:
    readings = None
    with contextlib.suppress(InputError):  # each model that tries it will say the same
        readings = formats.read(path, {name: str(value) for name, value in settings.items()})
    kinds = {name: _kind(model) for name, model in models.items()}
    firsts = {kinds[name]: models[name] for name in reversed(kinds)}
    by_kind = {kind: _tried(model, path, settings, by, readings) for kind, model in firsts.items()}
    found = _holding(path, readings)
    is_a_plate = len(found.wells) > 1
    for kind, model in firsts.items():
        is_for_plates = family_of(model.record).against_controls is not None
        by_kind[kind] = replace(by_kind[kind], is_for_others=is_for_plates != is_a_plate)
    trials = {name: by_kind[kind] for name, kind in kinds.items()}
    best = min((each.rank for each in trials.values()), default=(_Match.NOT_ITS_KIND, 0, 0, False))
    if best[0] >= _Match.OBJECTS:
        return replace(found, refusal=_telling(list(by_kind.values())))
    suited = sorted((name for name in trials if trials[name].match == best[0]), key=lambda n: trials[n].rank)
    likeliest = [name for name in suited if trials[name].rank == best]
    one_of_each = {kinds[name]: name for name in reversed(likeliest)}
    errors = {name: trials[name].error for name in suited}
    found = replace(
        found,
        format=found.format or ("table" if trials[suited[0]].columns or best[0] != _Match.READ else ""),
        columns=trials[suited[0]].columns,
        models=suited,
        likeliest=likeliest,
        questions={name: error for name, error in errors.items() if error},
    )
    if len(one_of_each) == 1:
        return replace(found, model=likeliest[0])
    examples = listed(sorted(one_of_each.values())).replace(" and ", " or ")
    doubt = f"Its headings do not say what was measured. Choose its model, such as {examples}."
    return replace(found, refusal=InputError(doubt))


def _kind(model: Model) -> tuple[object, ...]:
    """By its fields, not its class: two models may each declare the same record."""
    return model.record.__name__, *model.record.units().items()


def _holding(path: Path, readings: Readings | None) -> Inspection:
    if readings is None:
        return Inspection(path=path)
    return Inspection(
        path=path,
        format=readings.format,
        reads=[each.title for each in readings.reads],
        samples=list(dict.fromkeys(each.sample for each in readings.curves if each.sample)),
        wells=list(dict.fromkeys(each.well for each in readings.curves if each.well)),
    )


def _telling(trials: Sequence[_Trial]) -> InputError:
    """The reader that knows the format has something of its own to say."""
    errors = [each.error for each in trials if each.error and each.match == _Match.OBJECTS]
    counts = Counter(each.message for each in errors)
    return min(errors, key=lambda each: counts[each.message], default=InputError(_NO_COLUMNS))


def _tried(
    model: Model, path: Path, settings: Mapping[str, object], by: str, readings: Readings | None
) -> _Trial:
    wanted = family_of(model.record).intake.wanted(declared(model.record))
    if readings is not None and _has_curves(readings) != _takes_curves(wanted):
        return _Trial(_Match.NOT_ITS_KIND)
    own = reaching([], model, settings)
    try:
        parts = opened(model, path, own, items(by))
    except InputError as error:
        trial = _refused(error)
        is_a_table = False
    else:
        trial = _read(model, parts, own)
        is_a_table = not (parts[0].reading.part and parts[0].reading.part.readings)
    if readings is not None and is_a_table and trial.error:  # it has found only the file's notes
        return replace(trial, match=_Match.BY_A_GUESS)
    if readings is None or is_a_table or trial.match > _Match.BY_A_GUESS:
        return trial
    # An instrument's file suits the models that are made for its kind, whatever they have still to ask.
    if readings.technique in (wanted.techniques or ()):
        return replace(trial, match=_Match.ASKS, doubts=0)
    return replace(trial, match=_Match.BY_A_GUESS, doubts=int(trial.error is not None))


def _has_curves(readings: Readings) -> bool:
    along = (each for each in readings.curves if each.time is not None or each.temperature is not None)
    return any(len(each.value) > 1 for each in along)


def _takes_curves(wanted: Wanted) -> bool:
    needed = [wanted.units[name][0] for name in wanted.needed]
    return any(units.convertible(unit, "s") or units.convertible(unit, "K") for unit in needed)


def _refused(error: InputError) -> _Trial:
    """Without the file's name, which the error was given on its way out."""
    cause = error.__cause__ if isinstance(error.__cause__, InputError) else error
    if isinstance(cause, Unnamed):
        return _Trial(_Match.BY_A_GUESS, cause)
    if isinstance(cause, table.NotFound):
        return _Trial(_Match.NOT_ITS_KIND, cause)
    return _Trial(_Match.ASKS if cause.remedies else _Match.OBJECTS, cause)


def _suits_named_rows(wanted: Wanted, columns: Mapping[str, str]) -> bool:
    """Many tables have a column of names, so the series that runs beside it must be headed as it is here."""
    series = next(name for name in wanted.columns if name not in wanted.names)
    return not wanted.names.keys().isdisjoint(columns) and series in columns.get(series, "").lower()


def _read(model: Model, parts: Sequence[Opened], settings: Mapping[str, object]) -> _Trial:
    """It can be read, but its record may still lack a condition."""
    part = parts[0].reading.part
    trial = _Trial(_Match.READ)
    if part:
        trial = replace(trial, columns=part.account.columns, doubts=len(part.account.unused))
        wanted = family_of(model.record).intake.wanted(declared(model.record))
        if wanted.names and not _suits_named_rows(wanted, part.account.columns):
            trial = replace(trial, match=_Match.BY_A_GUESS)
    try:
        for each in parts:
            experiment(model, each, settings)
    except InputError as error:
        return replace(trial, error=error)
    return trial
