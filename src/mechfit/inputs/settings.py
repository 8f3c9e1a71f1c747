"""Which of a fit's settings reach which of its experiments."""

from collections.abc import Mapping, Sequence

from mechfit.data.record import Record, family_of
from mechfit.errors import unknown
from mechfit.inputs.addresses import plain_names
from mechfit.keys import Key
from mechfit.language.model import Model


def check_settings(models: Mapping[str, Model], settings: Mapping[str, object]) -> None:
    for key in map(Key, settings):
        if key.label and key.label not in models:
            raise unknown("experiment", key.label, plain_names(models))
        reached = [models[key.label]] if key.label else models.values()
        known = dict.fromkeys(each for model in reached for each in known_settings(model))
        if key.name not in known:
            raise unknown("setting", key.name, known)


def known_settings(model: Model) -> list[str]:
    kind = model.record
    if kind is Record:
        return [*model.options, *model.controls]
    of_record = [*kind.units("condition"), *kind.options(), *family_of(kind).intake.settings]
    return [*model.options, *of_record, *model.controls]


def reaching(
    names: Sequence[str],
    model: Model,
    settings: Mapping[str, object],
    over: Mapping[str, object] | None = None,
) -> dict[str, object]:
    """A setting holds for every experiment whose model knows it, and `setting[name]` for those so named.

    Of an experiment's `names`, the last counts most.
    """
    given = {Key(key): value for key, value in settings.items()}
    found = {key.name: value for key, value in given.items() if not key.label} | dict(over or {})
    for name in names:
        found |= {key.name: value for key, value in given.items() if name and key.label == name}
    known = known_settings(model)
    return {name: value for name, value in found.items() if name in known}
