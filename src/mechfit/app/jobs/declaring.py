"""What the models declare, as the page's forms need it, and their examples as files."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import mechfit
from mechfit.app.answers import Declared, Field
from mechfit.app.project import DATA
from mechfit.data.options import Option
from mechfit.data.record import Record
from mechfit.data.units import pretty
from mechfit.errors import InputError
from mechfit.inputs.catalogue import find_model
from mechfit.language.model import Model
from mechfit.reporting import tables, text
from mechfit.results.fit import Condition
from mechfit.runtime import output


def loaded(own: Sequence[str]) -> dict[str, tuple[str, Model]]:
    """By name, each with its reference. The user's own come first, and stand for any that are built in."""
    found = {}
    for reference in own:
        if (model := find_model(reference)).record is Record or not model.file:
            raise InputError(
                f"The app fits data files, and {reference} is no model file for those. Use mechfit fit."
            )
        found[model.name] = f"{model.file}:{model.name}", model
    usual = {name: (name, each) for name, each in mechfit.models().items() if each.record is not Record}
    return found | {name: each for name, each in usual.items() if name not in found}


def record_of(model: Model) -> str:
    return f"{model.record.__name__} {model.record.units()}"


def models(own: Sequence[str]) -> dict[str, Declared]:
    return {
        name: Declared(
            name,
            reference,
            " ".join(model.about.split()),
            record_of(model),
            [*model.controls],
            _fields(model),
            {name: _option(each) for name, each in model.options.items()},
            bool(model.example),
            reference != name,
        )
        for name, (reference, model) in loaded(own).items()
    }


def _fields(model: Model) -> dict[str, Field]:
    kind, found = model.record, {}
    for field in (each for each in dataclasses.fields(kind) if each.name in kind.units("condition")):
        unit, default = field.metadata["unit"], field.default
        known = np.isscalar(default) and text.condition(Condition(float(default), unit, ""))  # type: ignore[arg-type]
        found[field.name] = Field("condition", field.metadata["about"], pretty(unit), known or "")
    found |= {name: Field("file", each.about) for name, each in model.controls.items()}
    found |= {name: _option(each) for name, each in kind.options().items()}
    for name, about in kind.reader_settings.items():
        if not about.startswith("for a simulation"):
            found.setdefault(name, Field("file" if name in kind._files else "reading", about))
    return found


def _option(option: Option) -> Field:
    def written(value: object) -> str:
        return ("no", "yes")[value] if isinstance(value, bool) else "" if value == () else str(value)

    choices = [written(each) for each in option.kinds if isinstance(each, str | int | float)]
    free = any(not isinstance(each, str | int | float) and each is not bool for each in option.kinds)
    choices += ["no", "yes"] * (bool in option.kinds)
    return Field("option", option.about, "", written(option.default), choices, free)


def example(reference: str) -> tuple[str, dict[str, str]]:
    """The simulated table's path, and the conditions that it needs."""
    model = find_model(reference)
    record = mechfit.simulate(model)
    numbers, name, fields = record.numbers(), f"simulated {model.name}.csv", record.__dataclass_fields__
    if not Path(DATA, name).exists():
        output.write(Path(DATA), [name], {name: tables.of_columns(numbers, record.units("column")).encode()})
    return f"{DATA}/{name}", {
        key: f"{','.join(f'{each:.10g}' for each in numbers[key].ravel())} {unit}".strip()
        for key, unit in record.units("condition").items()
        if key in numbers and numbers[key].tolist() not in (fields[key].default, [])
    }
