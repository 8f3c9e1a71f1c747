"""What a user asks before an experiment: simulate it, check the method on it, and choose its protocol."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.api.results import Assessment, Result, stored
from mechfit.data.record import Record, family_of
from mechfit.errors import InputError, unknown, within
from mechfit.inputs import repeating
from mechfit.inputs.catalogue import find_model
from mechfit.inputs.setup import Priors, Settings, Setup, as_stated, with_simulated_data
from mechfit.inputs.sources import Source
from mechfit.language.artefacts import AS_WRITTEN
from mechfit.language.model import Model
from mechfit.language.problem import Problem
from mechfit.remedies import Argument, Remedy
from mechfit.runtime import executor
from mechfit.runtime.parallel import numerics
from mechfit.runtime.progress import Listener, announce, listening
from mechfit.studies import calibration
from mechfit.studies import design as designing

_MOST_PROTOCOLS = 200


def simulate(
    model: Model | str | Path,
    like: Source | None = None,
    *,
    truth: Mapping[str, Any] | None = None,
    settings: Settings = None,
    priors: Priors = None,
    seed: int = 0,
) -> Record:
    """One experiment, measured anew by the model, with the design of `like` or else of the model's example.

    `truth` gives unknowns their values. The others take the example's, or the middle of their priors.
    """
    within("seed", seed, 0, 2**63)
    setup = as_stated(model, like, settings=settings, priors=priors, planned=True)
    free = [variable.name for variable in setup.problem.program.free]
    stray = [name for name in truth or {} if name not in free]
    if stray:
        raise unknown("parameter", stray[0], free)
    (record,) = with_simulated_data(
        setup, truth or {}, np.random.default_rng([seed, 0])
    ).problem.experiments.values()
    return record


def calibrate(
    model: Model | str | Path,
    like: Source | None = None,
    *,
    settings: Settings = None,
    priors: Priors = None,
    simulated_by: Model | str | Path | None = None,
    simulations: int = 200,
    budget: float = 1.5e6,
    seed: int = 0,
    scheduler: str | None = None,
    checkpoints: str | Path | None = None,
    progress: bool | Listener = True,
    cancel: threading.Event | None = None,
) -> Assessment:
    """Fit many data sets that are simulated from the priors, and test that the intervals mean what they say.

    The design is that of `like` or of the example. `simulated_by` is another model to make the data, which
    shows what a wrong one does. Each fit gets `budget` evaluations.
    """
    within("seed", seed, 0, 2**63)
    within("simulations", simulations, 20, 100_000)
    within("budget", budget, 1, 10**12)
    fitted = _alone(as_stated(model, like, settings=settings, priors=priors, planned=True))
    (record,) = fitted.problem.experiments.values()
    truth = fitted
    if simulated_by:
        stated = AS_WRITTEN | dict(settings or {})
        truth = _alone(as_stated(simulated_by, record, settings=stated, priors=priors))
    with listening(progress, cancel), executor.opened(scheduler, checkpoints) as tasks:
        announce(f"Fitting {simulations} simulations")
        return Assessment(
            calibration.calibrate(
                truth.problem,
                fitted.problem,
                simulations=simulations,
                seed=seed,
                budget=budget,
                executor=tasks,
            )
        )


def design(
    model: Model | str | Path,
    protocols: Sequence[Mapping[str, object]] | Mapping[str, Mapping[str, object] | Source] = (),
    *,
    targets: str | Sequence[str] = (),
    like: Source | None = None,
    settings: Settings = None,
    priors: Priors = None,
    after: Result | str | Path | None = None,
    confirm: int = 3,
    simulations: int = 16,
    seed: int = 0,
    scheduler: str | None = None,
    checkpoints: str | Path | None = None,
    progress: bool | Listener = True,
    cancel: threading.Event | None = None,
) -> Assessment:
    """Rank `protocols` by the information that each is expected to give on `targets`, or on all parameters.

    A protocol is settings that change `like` or the model's example; in a dictionary by name, it may also be
    a record or a file. For a titration they may be left out, and the usual range is tried. What is known so
    far is `priors`, or the fit `after`, which also gives the instrument and its noise. The best `confirm`
    are each simulated and fitted `simulations` times.
    """
    within("confirm", confirm, 0, _MOST_PROTOCOLS)
    within("simulations", simulations, 4, 256)
    within("seed", seed, 0, 2**63)
    earlier = stored(after) if after else None
    model = find_model(model)
    settings = dict(settings or {})
    if earlier:
        like = repeating.record(earlier, model) if like is None else like
        settings = repeating.options(earlier, model) | settings

    def planned(source: Source | None, changes: Mapping[str, object]) -> Problem:
        setup = as_stated(
            model,
            source,
            settings=settings | dict(changes) | AS_WRITTEN,
            priors=priors,
            after=earlier,
            planned=True,
        )
        problem = _alone(setup).problem
        nuisances = [each for each in problem.program.free if each.kind == "nuisance"]
        names = [each.name for each in nuisances if each.role in family_of(model.record).repeated]
        return (
            problem.changed(priors=repeating.noise(earlier, names) | problem.priors) if earlier else problem
        )

    protocols = protocols or designing.proposed(planned(like, {}))
    named = (
        protocols
        if isinstance(protocols, Mapping)
        else {" ".join(f"{k}={v}" for k, v in p.items()): p for p in protocols}
    )
    within("the number of protocols", len(named), 1, _MOST_PROTOCOLS)
    problems = {
        name: planned(like, each) if isinstance(each, Mapping) else planned(each, {})
        for name, each in named.items()
    }
    first = next(iter(problems.values()))
    chosen = [targets] if isinstance(targets, str) else list(targets)
    chosen = chosen or [v.name for v in first.program.free if v.kind == "param" and not v.shape]
    if not chosen:
        raise InputError(
            "This model has no single parameter to aim at.",
            Remedy.of("For each quantity that matters", Argument("targets")),
        )
    with listening(progress, cancel), executor.opened(scheduler, checkpoints) as tasks, numerics():
        return Assessment(
            designing.design(
                problems,
                chosen,
                settings,
                confirm=confirm,
                simulations=simulations,
                seed=seed,
                executor=tasks,
            )
        )


def _alone(setup: Setup) -> Setup:
    if len(setup.experiments) > 1:
        raise InputError(
            "One experiment is simulated at a time, with no control. Give one, or none for the example."
        )
    return setup
