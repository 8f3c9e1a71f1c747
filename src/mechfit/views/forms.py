"""What the models declare, as a form needs it, and their examples as tables."""

import dataclasses
import inspect
from collections.abc import Sequence

from mechfit.api.planning import simulate
from mechfit.data.options import Option, typed
from mechfit.data.record import Record, as_tabulated, family_of
from mechfit.data.units import pretty
from mechfit.errors import InputError
from mechfit.inputs import catalogue
from mechfit.language.model import Model
from mechfit.reporting import tables, text
from mechfit.results.fit import Condition
from mechfit.views.records import FormField, ModelForm


def of_models(files: Sequence[str] = ()) -> dict[str, ModelForm]:
    """The form of each model that fits data, by name. Those in your own `files` come first."""
    forms = {}
    for file in files:
        model = catalogue.find_model(file)
        if model.record is Record or not model.file:
            raise InputError(f"{file} is not a model file that fits data files. Use mechfit fit.")
        forms[model.name] = _form(model, str(model.file))
    for name, model in catalogue.models().items():
        if name not in forms and model.record is not Record:
            forms[name] = _form(model, "")._replace(name=name, reference=name)
    return forms


def _form(model: Model, file: str) -> ModelForm:
    fields = _fields(model)
    return ModelForm(
        name=model.name,
        reference=f"{file}:{model.name}",
        file=file,
        about=" ".join(model.about.split()),
        record=f"{model.record.__name__} {model.record.units()}",
        fields=fields,
        options={name: _option(each) for name, each in model.options.items()},
        controls={link: _shared_with_control(link, fields) for link in model.controls},
        has_example=model.example is not None,
    )


def _shared_with_control(link: str, fields: dict[str, FormField]) -> list[str]:
    """The conditions, the molar mass that they may need, and the options that concern the control."""
    return [
        name
        for name, field in fields.items()
        if field.kind == "condition" or name == "molar_mass" or name.startswith(f"{link}_")
    ]


def _fields(model: Model) -> dict[str, FormField]:
    kind = model.record
    conditions = kind.units("condition")
    declared = {each.name: each for each in dataclasses.fields(kind) if each.name in conditions}
    # An instrument's own conditions come before those that it inherits.
    names = [name for cls in kind.__mro__ for name in inspect.get_annotations(cls) if name in declared]
    fields = {name: _condition(declared[name]) for name in names}
    for name, control in model.controls.items():
        fields[name] = FormField("file", control.about)
    for name, option in kind.options().items():
        fields[name] = _option(option)
    family = family_of(kind)
    for name, about in family.intake.settings.items():
        if name in family.intake.files:
            fields.setdefault(name, FormField("file", about))
        elif name in family.design_settings:
            fields.setdefault(name, FormField("design", about))
        else:
            fields.setdefault(name, FormField("reading", about))
    return fields


def _condition(field: dataclasses.Field) -> FormField:
    unit = field.metadata["unit"]
    default = ""
    if isinstance(field.default, int | float):
        default = text.condition(Condition(float(field.default), unit, ""))
    return FormField("condition", field.metadata["about"], pretty(unit), default)


def _option(option: Option) -> FormField:
    choices = []
    free = False
    for kind in option.kinds:
        if kind is bool:
            choices += ["no", "yes"]
        elif isinstance(kind, str | int | float):
            choices.append(typed(kind))
        else:
            free = True
    default = "" if option.default == () else typed(option.default)
    return FormField("option", option.about, "", default, choices, free)


def example(model: str) -> tuple[str, dict[str, str]]:
    """A model's simulated example, as the text of a CSV file and the settings that go with it."""
    record = simulate(model)
    numbers = record.numbers()
    defaults = {each.name: each.default for each in dataclasses.fields(record)}
    settings = {}
    for name, unit in record.units("condition").items():
        if name in numbers and numbers[name].tolist() not in (defaults[name], []):
            values = ",".join(f"{each:.10g}" for each in numbers[name].ravel())
            settings[name] = f"{values} {unit}".strip()
    return tables.of_columns(as_tabulated(record), record.units("column")), settings
