"""Each experiment of a fit: its data, its model, and the settings that reach it."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mechfit.data import units
from mechfit.data.part import Part
from mechfit.data.record import Record, family_of, fields_for
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.inputs import controls
from mechfit.inputs.grouping import Stated, divided, groups_of, pieced
from mechfit.inputs.joining import joined
from mechfit.inputs.settings import check_settings, reaching
from mechfit.inputs.sources import Opened, Source, opened, refuse_copies
from mechfit.keys import Key
from mechfit.language.model import Model
from mechfit.language.program import Applied

type Data = Source | Sequence[Source] | Mapping[str, Source] | None


@dataclass(frozen=True)
class Experiment:
    applied: Applied
    record: Record
    origins: dict[str, str]  # for each field: "file", "set", "given" or "default"
    files: tuple[str, ...] = ()
    sha256: str = ""
    findings: list[Finding] = field(default_factory=list)
    part: Part | None = None  # what it took from its file
    control: bool = False
    group: str = ""
    aliases: tuple[str, ...] = ()  # its group, and the file that it is a part of: settings may name those

    @property
    def file(self) -> str:
        return self.files[0] if self.files else ""


class RefusedWhenStacked(InputError):
    """Replicates that stand end to end may break a rule that each obeys, such as that times increase."""


@contextlib.contextmanager
def noting_stacked(stacked: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if stacked:
            raise RefusedWhenStacked(error.message, *error.remedies) from error
        raise


def named(data: Data) -> dict[str, Source]:
    if isinstance(data, Mapping):
        return {str(name): source for name, source in data.items()}
    if data is None:
        return {}
    sources = [data] if isinstance(data, str | Path) or not isinstance(data, Sequence) else list(data)
    names = [
        Path(s).stem if isinstance(s, str | Path) else f"run{at}" for at, s in enumerate(sources, start=1)
    ]
    repeats = Counter(names)
    found: dict[str, Source] = {}
    for at, (name, source) in enumerate(zip(names, sources, strict=True), start=1):
        if repeats[name] > 1:
            while name in repeats or name in found:  # another file may be called "run (2)"
                name = f"{name} ({at})"
        found[name] = source
    return found


def gather(
    models: Mapping[str, Model], sources: Mapping[str, Source], settings: Mapping[str, object], by: str = ""
) -> dict[str, Experiment]:
    """The experiments, followed by the controls that their settings name. A control is fitted once."""
    settings, groups = groups_of(models, settings, by)
    settings, control_names = controls.named(models, settings)
    check_names(models, settings)
    return built(divided(models, sources, settings, by, groups), settings, control_names)


def check_names(models: Mapping[str, Model], settings: Mapping[str, object]) -> None:
    """Refuse a setting that no model or control has, whatever experiment it is for."""
    of_controls = {link: control for model in models.values() for link, control in model.controls.items()}
    check_settings(of_controls | dict(models), {Key(key).name: value for key, value in settings.items()})


def built(
    stated: Mapping[str, Stated], settings: Mapping[str, object], control_names: Mapping[Path, str]
) -> dict[str, Experiment]:
    """As `gather`, from files that have been read."""
    linked = controls.linked(pieced(stated, settings), settings, control_names)
    by_any_name = {n: each.model for name, each in linked.stated.items() for n in (*each.aliases, name)}
    check_settings(by_any_name, settings)
    experiments = {
        name: dataclasses.replace(
            experiment(each.model, each.source, linked.settings[name], linked.links[name]),
            control=name in linked.controls,
            group=each.group,
            aliases=each.aliases,
        )
        for name, each in linked.stated.items()
    }
    refuse_copies((each, _columns(each.record)) for each in experiments.values())
    _refuse_mixed_units(experiments)
    return joined(_subtracted(experiments, linked.links))


def _columns(record: Record) -> list[np.ndarray]:
    return [values for name, values in record.numbers().items() if name in record.units("column")]


def _subtracted(
    experiments: dict[str, Experiment], links: Mapping[str, Mapping[str, int]]
) -> dict[str, Experiment]:
    """A control that is taken off its experiments' measurements is not fitted."""
    found = dict(experiments)
    for name, control in [(name, each) for name, each in experiments.items() if each.control]:
        users = [
            n for n, e in experiments.items() if not e.control and links[name].items() <= links[n].items()
        ]
        less = {user: family_of(control.record).less(found[user].record, control.record) for user in users}
        note = f"The control {control.file or name} was subtracted point by point, which adds its noise."
        for user, record in less.items():
            if record:
                said = [*found[user].findings, *control.findings, Finding("info", "input", note)]
                found[user] = dataclasses.replace(found[user], record=record, findings=said)
        if all(less.values()):
            del found[name]
    return found


def changed(experiments: Mapping[str, Experiment], settings: Mapping[str, object]) -> dict[str, Experiment]:
    """The same data under other conditions or options."""
    check_settings(
        {n: e.applied.model for name, e in experiments.items() for n in (*e.aliases, name)}, settings
    )
    found = {}
    for name, each in experiments.items():
        model = each.applied.model
        own = reaching((*each.aliases, name), model, settings)
        again = experiment(model, each.record, dict(each.applied.options) | own)
        found[name] = dataclasses.replace(each, applied=again.applied, record=again.record)
    return found


def redesigned(model: Model, source: Source, settings: Mapping[str, object]) -> Record:
    """The design of an experiment that is yet to be simulated."""
    family = family_of(model.record)
    reading = {name: value for name, value in settings.items() if name not in family.design_settings}
    record = source if isinstance(source, Record) else experiment(model, source, reading).record
    return family_of(record).designed(record, settings)


def experiment(
    model: Model,
    source: Source | Opened,
    settings: Mapping[str, object],
    links: Mapping[str, int] | None = None,
) -> Experiment:
    kind = model.record
    given = model.record.parse(settings)
    options = {
        name: option.parse(settings[name]) for name, option in model.options.items() if name in settings
    }
    applied = Applied.of(model, options)
    overriding = given | dict(links or {})
    origins = {each.name: "default" for each in dataclasses.fields(kind)}
    if isinstance(source, str | Path):
        source, *others = opened(model, source, settings)
        if others:
            raise InputError(
                f"{source.files[0]} holds {len(others) + 1} experiments, where one is needed. Split it."
            )
    if not isinstance(source, Opened):
        fields = fields_for(kind, source) if isinstance(source, Record) else None
        if fields is None:
            raise InputError(
                f"The data must be a file's path or a {kind.__name__}, not a {type(source).__name__}."
            )
        defaults = {each.name: each.default for each in dataclasses.fields(kind)}
        stated = (name for name, value in fields.items() if value is not defaults[name])
        origins |= dict.fromkeys(stated, "given") | dict.fromkeys(given, "set")
        return Experiment(applied, kind.build(fields | overriding), origins)
    reading = source.reading
    try:
        with noting_stacked(bool(reading.part and reading.part.replicate.any())):
            record = kind.build(reading.fields | overriding)
    except InputError as error:
        place = ", ".join(filter(None, [source.files[0], source.label]))
        raise type(error)(f"{place}: {error.message}", *error.remedies) from None
    origins |= dict.fromkeys(reading.fields, "file") | dict.fromkeys(given, "set")
    return Experiment(applied, record, origins, source.files, source.sha256, reading.findings, reading.part)


def _refuse_mixed_units(experiments: Mapping[str, Experiment]) -> None:
    """Plain numbers are taken as they stand, so one file's volts would meet another's millivolts."""
    seen: dict[tuple[Model, str], tuple[str, str]] = {}
    for each in experiments.values():
        plain = [name for name, unit in each.record.units("column").items() if not unit]
        written = each.part.units if each.part else {}
        for name in (name for name in plain if name in written):
            unit = written[name]
            file, first = seen.setdefault((each.applied.model, name), (each.file, unit))
            if first and unit and units.convertible(unit, first) and units.convert(1.0, unit, first) != 1:
                raise InputError(
                    f"{name} is in {first} in {file}, and in {unit} in {each.file}. The model takes it as "
                    "plain numbers, so give both in one unit."
                )
