"""Turn what a user typed into a problem, keeping note of where each input came from."""

import dataclasses
import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.data.record import Record
from mechfit.dsl.distribution import Distribution
from mechfit.dsl.model import Model
from mechfit.dsl.problem import Problem
from mechfit.dsl.spec import parse_prior
from mechfit.errors import InputError, unknown
from mechfit.workflow.catalogue import find_model
from mechfit.workflow.predict import simulate

type Source = str | Path | Record
type Data = Source | Sequence[Source] | Mapping[str, Source] | None
type Settings = Mapping[str, object] | None
type Priors = Mapping[str, str | Distribution] | None


@dataclass(frozen=True)
class Experiment:
    record: Record
    origins: dict[str, str]  # for each field: "file", "set", "given" or "default"
    file: str = ""
    sha256: str = ""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Setup:
    problem: Problem
    experiments: dict[str, Experiment]
    settings: dict[str, object]
    truth: dict[str, np.ndarray]  # known only for simulated data
    simulated: bool = False


def density(
    model: Model | str | Path, data: Data = None, *, settings: Settings = None, priors: Priors = None
) -> Problem:
    """The model's compiled density, to hand to a sampler of your own. Arguments are as for `fit`."""
    return prepare(model, data, settings=settings, priors=priors).problem


def prepare(
    model: Model | str | Path, data: Data, *, settings: Settings, priors: Priors, seed: int = 0
) -> Setup:
    model = find_model(model)
    settings = dict(settings or {})
    replaced = {name: parse_prior(p) if isinstance(p, str) else p for name, p in (priors or {}).items()}
    sources = _named(data)
    if model.record is Record and sources:
        raise InputError(f"The model {model.name} takes no data. Leave the data out.")
    simulate = not sources and model.record is not Record
    if simulate and model.example is None:
        raise InputError(f"The model {model.name} has no example to simulate. Give it a data file.")
    sources = sources or {"simulated": model.example.experiment if model.example else Record()}
    own = _settings_by_experiment(model, settings, list(sources))
    experiments = {name: _experiment(model.record, source, own[name]) for name, source in sources.items()}
    _refuse_copies(experiments)
    options = {
        name: option.parse(settings[name]) for name, option in model.options.items() if name in settings
    }
    problem = Problem(
        model, {name: e.record for name, e in experiments.items()}, options=options, priors=replaced
    )
    setup = Setup(problem, experiments, settings, {})
    return _with_simulated_data(setup, seed) if simulate else setup


def with_settings(setup: Setup, changes: Mapping[str, object]) -> Setup:
    """The same data and priors under other conditions or options."""
    model = setup.problem.model
    own = _settings_by_experiment(model, changes, list(setup.experiments))
    records = {
        name: _experiment(model.record, e.record, own[name]).record for name, e in setup.experiments.items()
    }
    options = {name: option.parse(changes[name]) for name, option in model.options.items() if name in changes}
    problem = Problem(model, records, options=setup.problem.options | options, priors=setup.problem.priors)
    return dataclasses.replace(setup, problem=problem, settings=setup.settings | dict(changes))


def _named(data: Data) -> dict[str, Source]:
    if isinstance(data, Mapping):
        return {str(name): source for name, source in data.items()}
    sources: list[Any] = [] if data is None else list(data) if isinstance(data, list | tuple) else [data]
    names = [
        Path(s).stem if isinstance(s, str | Path) else f"run{at}" for at, s in enumerate(sources, start=1)
    ]
    repeats = Counter(names)
    numbered = [f"{name} ({at})" if repeats[name] > 1 else name for at, name in enumerate(names, start=1)]
    return dict(zip(numbered, sources, strict=True))


def _settings_by_experiment(
    model: Model, settings: Mapping[str, object], names: list[str]
) -> dict[str, dict]:
    """A setting holds for every experiment, unless it is written `name[experiment]`."""
    record = model.record
    of_record = (
        [] if record is Record else [*record.units("condition"), *record.options(), *record.reader_settings]
    )
    own: dict[str, dict] = {name: {} for name in names}
    for key in sorted(settings, key=lambda key: "[" in key):
        match = re.fullmatch(r"(\w+)\[(.*)\]", key)
        name, targets = (match[1], [match[2]]) if match else (key, names)
        if key in model.options:
            continue
        if name not in of_record:
            raise unknown("setting", key, [*model.options, *of_record])
        for target in targets:
            if target not in own:
                raise unknown("experiment", target, names)
            own[target][name] = settings[key]
    return own


def _experiment(kind: type[Record], source: Source, settings: Mapping[str, Any]) -> Experiment:
    given = kind.parse(settings)
    origins = {each.name: "default" for each in dataclasses.fields(kind)}
    if not isinstance(source, str | Path):
        # By its fields, not its class: two models may each declare the same record.
        if not isinstance(source, Record) or source.units() != kind.units():
            raise InputError(
                f"The data must be a file's path or a {kind.__name__}, not a {type(source).__name__}."
            )
        origins = dict.fromkeys(origins, "given") | dict.fromkeys(given, "set")
        return Experiment(kind.build(vars(source) | given), origins)
    try:
        reading = kind.read(
            Path(source), {k: str(v) for k, v in settings.items() if k in kind.reader_settings}
        )
        record = kind.build(reading.fields | given)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    origins |= dict.fromkeys(reading.fields, "file") | dict.fromkeys(given, "set")
    return Experiment(
        record, origins, str(source), hashlib.sha256(Path(source).read_bytes()).hexdigest(), reading.notes
    )


def _refuse_copies(experiments: Mapping[str, Experiment]) -> None:
    seen: dict[str, str] = {}
    for name, experiment in experiments.items():
        if experiment.sha256 and seen.setdefault(experiment.sha256, name) != name:
            raise InputError(
                f"{experiments[seen[experiment.sha256]].file} and {experiment.file} hold the same data, "
                "which would be counted twice. Give each experiment once."
            )


def _with_simulated_data(setup: Setup, seed: int) -> Setup:
    problem, ((name, experiment),) = setup.problem, setup.experiments.items()
    assert problem.model.example is not None
    stated = {
        key: getattr(experiment.record, key) for key, origin in experiment.origins.items() if origin == "set"
    }
    record, truth = simulate(
        problem, {**problem.model.example.truth, **stated}, np.random.default_rng([seed, 0])
    )
    problem = Problem(problem.model, {name: record}, options=problem.options, priors=problem.priors)
    return Setup(problem, {name: dataclasses.replace(experiment, record=record)}, setup.settings, truth, True)
