"""Which of a fit's settings reach which of its experiments."""

from collections.abc import Mapping, Sequence

from mechfit.data.record import Record, family_of
from mechfit.errors import unknown
from mechfit.inputs.addresses import plain_names
from mechfit.language.model import Model
from mechfit.language.particular import split_key


def check_settings(models: Mapping[str, Model], settings: Mapping[str, object]) -> None:
    for key in settings:
        name, target = split_key(key)
        if target is not None and target not in models:
            raise unknown("experiment", target, plain_names(models))
        reached = models.values() if target is None else [models[target]]
        if name not in (known := dict.fromkeys(each for model in reached for each in known_settings(model))):
            raise unknown("setting", name, known)


def known_settings(model: Model) -> list[str]:
    kind = model.record
    of_record = (
        []
        if kind is Record
        else [*kind.units("condition"), *kind.options(), *family_of(kind).intake.settings]
    )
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
    parts = [(*split_key(key), value) for key, value in settings.items()]
    general = {setting: value for setting, target, value in parts if target is None}
    particular = {setting: value for name in names for setting, target, value in parts if target == name}
    return {
        n: value
        for n, value in (general | dict(over or {}) | particular).items()
        if n in known_settings(model)
    }
