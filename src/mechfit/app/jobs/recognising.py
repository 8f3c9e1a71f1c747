"""Which models suit a file. Each kind of record is asked to read it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from mechfit.app.answers import Recognised
from mechfit.data import table
from mechfit.data.reading import Several
from mechfit.data.record import Record
from mechfit.errors import InputError
from mechfit.inputs import registry
from mechfit.inputs.catalogue import find_model
from mechfit.language.model import Model
from mechfit.runtime.shell import by_number

type Rank = tuple[int, ...]  # the lower, the better the match

_NO_COLUMNS = "No model found the columns that it needs. Choose a model to see which those are."
_ASKS, _MAY_BE_SAMPLES, _OBJECTS, _NOT_ITS_KIND = (1,), (2,), (3,), (4,)


def files(path: str, references: Mapping[str, str], preferred: Sequence[str]) -> list[Recognised]:
    """A folder is one run if an instrument writes it so, and otherwise each thing in it is one."""
    return _within(Path(path), {name: find_model(each) for name, each in references.items()}, preferred)


def record_of(model: Model) -> str:
    return f"{model.record.__name__} {model.record.units()}"


def _within(path: Path, models: dict[str, Model], preferred: Sequence[str]) -> list[Recognised]:
    if not path.is_dir() or any(path.suffix.lower() in each.record._folders for each in models.values()):
        return [_recognised(path, models, preferred)]
    inside = sorted(path.iterdir(), key=lambda each: by_number(each.name))
    if not any(map(Path.is_dir, inside)) and (whole := _recognised(path, models, preferred)).models:
        return [whole]
    return [found for each in inside for found in _within(each, models, preferred)]


def _recognised(path: Path, models: dict[str, Model], preferred: Sequence[str]) -> Recognised:
    kinds = {record_of(each): each.record for each in reversed(models.values())}
    with table.remembering():
        tried = {name: _tried(kind, path) for name, kind in kinds.items()}
    best = min(rank for rank, _ in tried.values())
    if best < _OBJECTS:
        ranks = {name: tried[record_of(each)][0] for name, each in models.items()}
        suited = sorted((name for name in ranks if ranks[name][0] == best[0]), key=ranks.__getitem__)
        likeliest = {record_of(models[name]): name for name in reversed(suited) if ranks[name] == best}
        chosen = [name for name in preferred if ranks.get(name) == best] or [*likeliest.values()] * (
            len(likeliest) == 1
        )
        if not chosen:
            either = " or ".join(likeliest.values())
            question = f"Its headings do not say what was measured. Choose its model, such as {either}."
            return Recognised(path.as_posix(), suited, "", question)
        return Recognised(path.as_posix(), suited, chosen[0])
    # The reader that knows the format has something of its own to say.
    said = Counter(message for rank, message in tried.values() if rank == _OBJECTS)
    return Recognised(path.as_posix(), (), "", min(said, key=said.__getitem__, default=_NO_COLUMNS))


def _tried(kind: type[Record], path: Path) -> tuple[Rank, str]:
    try:
        part = registry.read(kind, path, {}).part
    except Several:
        part = None
    except table.Divided as divided:
        part = divided.parts[0]
    except InputError as error:
        message = str(error)
        if isinstance(error, table.NotFound):
            return _MAY_BE_SAMPLES if "--by" in message else _NOT_ITS_KIND, message
        return _ASKS if re.search("--(set|by) ", message) else _OBJECTS, message
    if part is None:  # an instrument's own format
        return (0,), ""
    named = sum(name.lower() in source.lower() for name, source in part.account.columns.items())
    return (0, len(part.account.unused), -named), ""
