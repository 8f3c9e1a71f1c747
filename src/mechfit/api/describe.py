"""A model's entry in `mechfit models`."""

import textwrap

from mechfit.analyses.estimates import priors_in_words
from mechfit.data.layout import columns
from mechfit.data.record import Record, family_of, text_columns
from mechfit.inputs.setup import as_stated
from mechfit.language.model import Model


def describe(model: Model) -> str:
    record = model.record
    sections = {}
    if model.example or record is Record:
        problem = as_stated(model, None, settings=None, priors=None).problem
        title = "Parameters" + (
            " (a prior that depends on the conditions is shown for the example)"
            if record.units("condition")
            else ""
        )
        sections[title] = [
            [v.name, v.unit, priors_in_words(problem, v)[0] or "derived", v.about]
            for v in problem.variables.values()
            if not v.artefact
        ]
        sections["Artefacts (each with its probability, and the prior of its size if it is present)"] = [
            [
                v.artefact.name,
                f"{v.artefact.probability:.0%}",
                priors_in_words(problem, v)[0],
                v.about or v.label,
            ]
            for v in problem.variables.values()
            if v.artefact
        ]
    sections["Columns"] = [
        [name, "text" if name in text_columns(record) else unit]
        for name, unit in record.units("column").items()
    ]
    settings = [[name, unit, *record.described(name)] for name, unit in record.units("condition").items()]
    for name, option in (record.options() | dict(model.options)).items():
        default = "none" if option.default in ((), "") else option.default
        settings.append([name, option.accepts, f"default {default}", option.about])
    settings += [
        [name, "", "", about]
        for name, about in family_of(record).intake.settings.items()
        if record is not Record
    ]
    settings += [[name, "a file", "optional", control.about] for name, control in model.controls.items()]
    sections["Settings"] = settings
    parts = [
        model.about,
        *(f"{title}\n{textwrap.indent(columns(rows), '  ')}" for title, rows in sections.items() if rows),
    ]
    return model.name + "\n" + textwrap.indent("\n".join(filter(None, parts)), "  ")
