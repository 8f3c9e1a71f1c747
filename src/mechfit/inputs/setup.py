"""Turn what a user typed into a problem, keeping note of where each input came from."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.data.record import Record
from mechfit.errors import InputError, listed, unknown
from mechfit.findings import Finding
from mechfit.inputs import addresses, experiments, qualifying, replicates, updating
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.experiments import Data, Experiment
from mechfit.inputs.sources import Source
from mechfit.keys import Key
from mechfit.language import artefacts
from mechfit.language.arrangement import Arrangement, PointNumbers
from mechfit.language.distribution import Distribution
from mechfit.language.model import Model
from mechfit.language.predict import simulate
from mechfit.language.problem import Problem
from mechfit.language.spec import parse_prior
from mechfit.remedies import Argument, DropArgument, Remedy
from mechfit.results.fit import StoredFit
from mechfit.runtime.authorship import blamed
from mechfit.runtime.jax_setup import caching

type Models = Model | str | Path | Mapping[str, Model | str | Path]
type Settings = Mapping[str, object] | None
type Priors = Mapping[str, str | Distribution] | None


@dataclass(frozen=True)
class Setup:
    problem: Problem
    experiments: dict[str, Experiment]
    settings: dict[str, object]
    truth: dict[str, np.ndarray] = field(default_factory=dict)  # known only for simulated data
    simulated: bool = False
    earlier: updating.Smoothed | None = None  # the posterior that serves as the prior
    tried: Mapping[str, Sequence[Distribution]] = field(default_factory=dict)  # further priors, for the sweep
    by: str = ""
    reference: str = ""  # the group that the others are set against
    files: tuple[str, ...] = ()  # the data, if they were given as a list of files
    set_aside: PointNumbers = field(default_factory=dict)  # as gross errors

    def target(self, experiment: str) -> str:
        """The name by which a setting reaches this experiment, and no group or file that is called alike."""
        others = {
            alias for name, each in self.experiments.items() if name != experiment for alias in each.aliases
        }
        own = [experiment, *self.experiments[experiment].aliases]
        return next((name for name in own if name not in others), experiment)

    def over(self, others: dict[str, Experiment], **changes: Any) -> "Setup":
        stated = self.problem.priors, self.problem.program.pooled, self.problem.arrangement.shared
        problem = problem_of(others, *stated).without(self.set_aside).on(self.problem.device)
        return dataclasses.replace(self, problem=problem, experiments=others, **changes)


def density(
    model: Models,
    data: Data = None,
    *,
    settings: Settings = None,
    priors: Priors = None,
    pool: Sequence[str] = (),
    by: str | None = None,
    shared: Sequence[str] = (),
) -> Problem:
    """The model's compiled density, to hand to a sampler of your own. Arguments are as for `fit`.

    It is that of the model as written, unless the setting `artefacts` asks for any.
    """
    settings = artefacts.AS_WRITTEN | dict(settings or {})
    return prepare(model, data, settings=settings, priors=priors, pool=pool, by=by, shared=shared).problem


def prepare(model: Models, data: Data, *, seed: int = 0, **stated: Any) -> Setup:
    """Without data, the model's example is simulated."""
    setup = as_stated(model, data, **stated)
    return with_simulated_data(setup, {}, np.random.default_rng([seed, 0])) if setup.simulated else setup


@caching()
def as_stated(
    model: Models,
    data: Data,
    *,
    settings: Settings,
    priors: Priors,
    pool: Sequence[str] = (),
    by: str | None = None,
    reference: str | None = None,
    shared: Sequence[str] = (),
    after: StoredFit | None = None,
    planned: bool = False,
) -> Setup:
    """If `planned`, the data only give the design of an experiment that is yet to be done.

    Such an experiment has no artefacts, unless the settings ask for any.
    """
    sources = experiments.named(data)
    settings = (artefacts.AS_WRITTEN if planned else {}) | dict(settings or {})
    simulated = False
    if isinstance(model, Mapping):
        models = {str(name): find_model(each) for name, each in model.items()}
        if not sources or set(models) != set(sources):
            raise InputError(
                f"Give a model for each experiment, by its name: {listed(sources) or 'there are none'}."
            )
    else:
        one = find_model(model)
        if one.record is Record and sources:
            raise InputError(f"The model {one.name} takes no data. Leave the data out.")
        simulated = not sources and one.record is not Record
        if simulated and one.example is None:
            raise InputError(f"The model {one.name} has no example to simulate. Give it a data file.")
        sources = sources or {"simulated": one.example.experiment if one.example else Record()}
        models = dict.fromkeys(sources, one)
    replaced = parsed(priors)
    if simulated or planned:
        sources = {
            name: experiments.redesigned(models[name], each, settings) for name, each in sources.items()
        }
    found = gathered(models, sources, settings, by or "")
    groups = list(dict.fromkeys(each.group for each in found.values() if each.group))
    if not by and (shared or reference is not None):
        idle = [DropArgument("shared")] if shared else []
        idle += [] if reference is None else [DropArgument("reference")]
        raise InputError(
            "A reference and shared parameters are for groups, and these data are not divided into any.",
            Remedy.of("To say what tells the groups apart", Argument("by")),
            Remedy.of("To fit them as one sample", *idle),
        )
    if by and len(groups) < 2:
        raise InputError(
            f"Grouping by {by} gives only {listed(groups) or 'one group'}. Give more data.",
            Remedy.of("To fit it as it is", DropArgument("by")),
        )
    if reference is not None and str(reference) not in groups:
        raise unknown("group", str(reference), groups)
    files = () if simulated or isinstance(data, Mapping) else tuple(sources.values())
    setup = Setup(
        problem_of(found, replaced, _each(pool), _each(shared)),
        found,
        addresses.shortened(settings, {name: (*each.aliases, name) for name, each in found.items()}),
        simulated=simulated,
        by=by or "",
        reference=next(iter(groups), "") if reference is None else str(reference),
        files=tuple(map(str, files)) if all(isinstance(each, str | Path) for each in files) else (),
    )
    _refuse_unknown_artefacts(setup.problem)
    if after is None:
        return setup
    earlier = updating.carried(after, setup.problem, setup.experiments, [Key(key).name for key in replaced])
    return dataclasses.replace(
        setup, problem=setup.problem.changed(priors=setup.problem.priors | earlier.priors()), earlier=earlier
    )


def _refuse_unknown_artefacts(problem: Problem) -> None:
    offered = dict.fromkeys(name.lower() for trace in problem.prototype.traces for name in trace.offered)
    for applied in problem.models.values():
        for name in sorted(applied.artefacts.named - offered.keys()):
            raise unknown("artefact", name, [*offered, "all", "none"])


def gathered(
    models: Mapping[str, Model],
    sources: Mapping[str, Source],
    settings: dict[str, object],
    by: str = "",
) -> dict[str, Experiment]:
    return as_the_model_allows(lambda more: experiments.gather(models, sources, settings | more, by))


def takes_rows_in_turn(found: Mapping[str, Experiment]) -> bool:
    return replicates.order_matters(problem_of(found, {}, ()))


def as_the_model_allows(
    gather: Callable[[dict[str, str]], dict[str, Experiment]],
    is_in_turn: Callable[[Mapping[str, Experiment]], bool] = takes_rows_in_turn,
) -> dict[str, Experiment]:
    """A table's replicates are one experiment, unless the model takes its rows in turn.

    `gather` gives the experiments under some further settings.
    """
    gather = blamed("The model's record")(gather)
    try:
        found = gather({})
        stacked = replicates.stacked(found)
        if not stacked and not any(each.part and each.part.has_gaps for each in found.values()):
            return found
        with experiments.noting_stacked(stacked):
            in_turn = is_in_turn(found)
    except experiments.RefusedWhenStacked:
        stacked = in_turn = True
    if not in_turn:
        return found
    message = (
        "The model takes its rows in turn, so where one was left out it joins the neighbours. That is "
        "right only if the model uses each row's own time. If not, fill the gaps in."
    )
    return {
        name: dataclasses.replace(each, findings=[*each.findings, Finding("warn", "missing", message)])
        if each.part and each.part.has_gaps
        else each
        for name, each in (gather({"replicates": "separate"}) if stacked else found).items()
    }


def _each(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names))


def parsed(priors: Priors) -> dict[str, Distribution]:
    return {name: parse_prior(p) if isinstance(p, str) else p for name, p in (priors or {}).items()}


def with_settings(setup: Setup, changes: Mapping[str, object]) -> Setup:
    """The same data and priors under other conditions or options."""
    return setup.over(
        experiments.changed(setup.experiments, changes), settings=setup.settings | dict(changes)
    )


@caching()
def with_simulated_data(setup: Setup, truth: Mapping[str, Any], rng: np.random.Generator) -> Setup:
    """An unknown that `truth` lacks has its stated value if it is a condition, or else the example's."""
    if len(setup.experiments) > 1:
        raise InputError("One experiment is simulated at a time, with no control. Give data files.")
    ((name, experiment),) = setup.experiments.items()
    example = setup.problem.model.example
    numbers = experiment.record.numbers()
    stated = {key: numbers[key] for key in experiment.record.units("condition") if key in numbers}
    usual = example.truth if example else {}
    with blamed("The model's example"):
        usual = usual(dict(experiment.applied.options)) if callable(usual) else usual
    if setup.simulated:  # an example may be simulated away from its own stated conditions
        stated = {key: v for key, v in stated.items() if experiment.origins[key] == "set" or key not in usual}
    record, found = simulate(setup.problem, {**usual, **stated, **truth}, rng)
    return setup.over({name: dataclasses.replace(experiment, record=record)}, truth=found, simulated=True)


def problem_of(
    each: Mapping[str, Experiment],
    priors: Mapping[str, Distribution],
    pool: Sequence[str],
    shared: Sequence[str] = (),
) -> Problem:
    arrangement = Arrangement({name: own.group for name, own in each.items() if own.group}, tuple(shared))
    models = {n: e.applied for n, e in each.items()}
    records = {n: e.record for n, e in each.items()}
    problem = Problem(models, records, by_experiment(priors, each), pool, arrangement=arrangement)
    return qualifying.qualified(problem, each)


def by_experiment(
    priors: Mapping[str, Distribution], each: Mapping[str, Experiment]
) -> dict[str, Distribution]:
    """A prior for a group or a file is one for each of its experiments. An experiment's own counts most."""
    names = {name: (*own.aliases, name) for name, own in each.items()}
    known = dict.fromkeys(n for own in names.values() for n in own)
    found: dict[str, Distribution] = {}
    for key in sorted(map(Key, priors), key=lambda key: key.label in each):
        if not key.label:
            found[str(key)] = priors[key]
        elif key.label not in known:
            doubt = unknown("experiment", key.label, known)
            raise InputError(f"{key} is no prior for one experiment. {doubt.message}")
        reached = [name for name, own in names.items() if key.label and key.label in own]
        found |= {str(Key.of(key.name, name)): priors[key] for name in reached}
    return found
