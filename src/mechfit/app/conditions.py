"""Which fields the Data page has for a file, and what each shows.

Where a file holds several experiments, a field for them all shows only what they all have in common.
"""

from collections.abc import Mapping
from typing import NamedTuple

from mechfit.app.plan import Entry, Role
from mechfit.remedies import Question
from mechfit.views import FileView, FormField, ModelForm


class Input(NamedTuple):
    name: str
    field: FormField
    typed: str  # by the user, here
    present: str  # the value in words, unless it is the default
    source: str  # of that value, in words
    is_wanted: bool = False  # the file cannot be fitted without it


class Row(NamedTuple):
    label: str
    inputs: list[Input]


class Conditions(NamedTuple):
    stated: dict[str, str]  # what the file says of all its experiments, and no setting overrules
    rows: list[Row]  # one for each experiment, if it has several
    main: list[Input]
    options: list[Input]
    reading: list[Input]


def of(entry: Entry, form: ModelForm, view: FileView | None) -> Conditions:
    view = view or FileView()
    fields = {
        name: field
        for name, field in form.fields.items()
        if field.kind != "file" or entry.role is Role.EXPERIMENT
    }
    steps = [step for remedy in view.error.remedies for step in remedy.steps] if view.error else []
    wanted = {step.name for step in steps if isinstance(step, Question)}
    found = Conditions({}, _rows(entry, fields, view), [], [], [])
    for name, field in fields.items():
        values = [part.values.get(name) for part in view.parts]
        if len(set(values)) > 1 or any(name in own for own in entry.parts.values()):
            continue  # it is in the rows
        value = values[0] if values else None
        from_file = bool(value and value.from_file)
        if value and from_file:
            found.stated[name] = value.words
        present = value.words if value else entry.inherited.get(name, "")
        source = _source(entry, name, from_file)
        shown = Input(name, field, entry.settings.get(name, ""), present, source, name in wanted)
        if field.kind in ("condition", "file") or shown.is_wanted:
            found.main.append(shown)
        elif field.kind == "option":
            found.options.append(shown)
        elif field.kind == "reading" or shown.typed:
            found.reading.append(shown)
    return found


def _source(entry: Entry, name: str, from_file: bool) -> str:
    if name in entry.settings:
        return "set by you"
    if name in entry.inherited:
        return f"as in {entry.follows}"
    return "from the file" if from_file else ""


def _rows(entry: Entry, fields: Mapping[str, FormField], view: FileView) -> list[Row]:
    """With a column for each condition that any experiment has, and each option in which they differ."""
    parts = [part for part in view.parts if part.label]
    if not parts or entry.role is not Role.EXPERIMENT:
        return []
    names = []
    for name, field in fields.items():
        values = {part.values.get(name) for part in parts}
        is_given = field.kind == "condition" and values != {None}
        if is_given or len(values) > 1 or any(name in own for own in entry.parts.values()):
            names.append(name)
    rows = []
    for part in parts:
        own = entry.parts.get(part.label, {})
        inputs = []
        for name in names:
            value = part.values.get(name)
            inputs.append(Input(name, fields[name], own.get(name, ""), value.words if value else "", ""))
        rows.append(Row(part.label, inputs))
    return rows if names else []
