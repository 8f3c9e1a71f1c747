"""What a user asks for measured data: a fit, a study, a table of heats, or fits compared or combined."""

import dataclasses
import json
import math
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from mechfit.analyses import assembly
from mechfit.api.results import Assessment, Comparison, Result, stored
from mechfit.errors import InputError, unknown, within
from mechfit.inference.backends import DEFAULT, find_backend
from mechfit.inference.policy import LEAST_ESS
from mechfit.inputs import study
from mechfit.inputs.experiments import Data
from mechfit.inputs.setup import Models, Priors, Settings, prepare
from mechfit.keys import Key
from mechfit.language.distribution import Distribution
from mechfit.language.spec import parse_prior
from mechfit.results.common import as_json
from mechfit.results.fit import Request, StoredFit, Summary
from mechfit.runtime import executor
from mechfit.runtime.progress import Listener, announce, listening
from mechfit.studies import combining
from mechfit.studies.comparison import weigh


def fit(
    model: Models,
    data: Data = None,
    *,
    settings: Settings = None,
    priors: Priors = None,
    pool: Sequence[str] = (),
    by: str | None = None,
    reference: str | None = None,
    shared: Sequence[str] = (),
    after: Result | str | Path | None = None,
    backend: str | Sequence[str] = DEFAULT,
    seed: int = 0,
    chains: int = 4,
    ess: int | None = None,
    budget: float | None = None,
    sweep: bool | Mapping[str, Sequence[str | Distribution]] = True,
    frequentist: bool = False,
    energy: Literal["kcal", "kJ"] | None = None,
    device: Literal["cpu", "gpu"] = "cpu",
    scheduler: str | None = None,
    checkpoints: str | Path | None = None,
    progress: bool | Listener = True,
    cancel: threading.Event | None = None,
) -> Result:
    """Fit a model, and run every check on the fit.

    `model` is a model, a built-in's name or a file. `data` is a file or a record, or a list or dictionary of
    them for a global fit; without any, the model's example is simulated. `settings` gives conditions and
    options, as in `{"cell": "100 uM"}`, and `priors` replaces priors, as in `{"dH": "Uniform(-20, 0)"}`.
    A key such as `"offset[run2]"` holds for one experiment or one group.

    In a global fit `model` may be a dictionary with the same keys as `data`, and each parameter named in
    `pool` may differ between experiments by an amount that is inferred. `energy` is the unit that is shown.

    `by` gives each group of the data its own parameters, but for those that are `shared`, and sets them
    against the group `reference`. It is a column's name, or "file", or "group" for the setting of that name.

    `after` is an earlier fit, whose posterior becomes the prior of the parameters that both share. `sweep`
    may list further priors to try, as in `{"dH": ["Normal(-10, 1)"]}`. `frequentist` adds the maximum
    likelihood, profile likelihoods and a bootstrap.

    The first `backend` gives the result, and any others are set against it. Each makes `chains` independent
    runs, until every quantity has the effective sample size `ess` or `budget` evaluations are spent.

    `scheduler` is a Dask cluster's address. Finished work is kept in the folder `checkpoints`, so that the
    same call carries on after a stop.

    `progress` may be a function, which is given each `Progress` in place of the terminal. Setting the event
    `cancel` from another thread stops the work within seconds, and `Cancelled` is raised.
    """
    backends = list(dict.fromkeys([backend] if isinstance(backend, str) else backend)) or [DEFAULT]
    for name in backends:
        find_backend(name)
    within("seed", seed, 0, 2**63)
    within("chains", chains, 4, 64)
    within("ess", LEAST_ESS if ess is None else ess, LEAST_ESS, 1_000_000)
    if budget is not None and not 1 <= budget < math.inf:
        raise InputError(f"budget={budget} is not allowed. Give a number of evaluations, such as 1e8.")
    if energy not in (None, "kcal", "kJ"):
        raise unknown("unit of energy", str(energy), ("kcal", "kJ"))
    grid = {
        name: [
            parse_prior(p) if isinstance(p, str) else p
            for p in ([tried] if isinstance(tried, str) else tried)
        ]
        for name, tried in (sweep.items() if isinstance(sweep, Mapping) else ())
    }
    within("the number of priors to try", sum(map(len, grid.values())), 0, 64)
    place = None if after is None else "" if isinstance(after, Result) else str(after)
    request = Request(
        backends,
        int(seed),
        int(chains),
        ess and int(ess),
        budget,
        sweep is not False,
        energy,
        bool(frequentist),
    )
    request.grid = {name: [*map(repr, tried)] for name, tried in grid.items()}
    request.after = place
    with listening(progress, cancel), executor.opened(scheduler, checkpoints) as tasks:
        announce("Reading the model and the data")
        earlier = stored(after) if after else None
        grouping = {"pool": pool, "by": by, "reference": reference, "shared": shared}
        setup = prepare(model, data, settings=settings, priors=priors, after=earlier, seed=seed, **grouping)
        for name, prior in ((name, each) for name, tried in grid.items() for each in tried):
            if Key(name).label:
                raise InputError(
                    f"The sweep tries a prior on all experiments at once. Drop the brackets in {name}."
                )
            setup.problem.changed(
                priors=setup.problem.priors | {name: prior}
            )  # refused now, not after the fit
        setup = dataclasses.replace(setup, problem=setup.problem.on(device), tried=grid)
        return Result(assembly.fitted(setup, request, tasks))


def run(path: str | Path, **options: Any) -> Result:
    """Fit a study file. `options` are those of `fit`, and replace or add to the file's."""
    stated = study.arguments(Path(path))
    merged = {key: stated.get(key, {}) | dict(options.get(key) or {}) for key in ("settings", "priors")}
    summary, idata = stored(fit(**stated | options | merged))
    summary.request.study = str(path)
    idata.attrs["summary"] = as_json(summary)
    return Result(idata)


type Fits = Sequence[Result | str | Path] | Mapping[str, Result | str | Path]


def compare(fits: Fits, *, odds: Sequence[float] | None = None) -> Comparison:
    """Weigh fits of the same data: results, or the paths of stored ones. `odds` are their prior odds."""
    named = _named(fits, lambda summary: summary.model.name)
    odds = [1.0] * len(named) if odds is None else [float(each) for each in odds]
    if len(odds) != len(named) or not all(0 < each < math.inf for each in odds):
        raise InputError(f"The odds must be {len(named)} numbers above zero, one for each fit.")
    return Comparison(json.loads(as_json(weigh(named, odds))))


def combine(fits: Fits) -> Assessment:
    """Join fits of different data, which share parameters and their priors, without fitting again."""
    return Assessment(combining.combine(_named(fits, lambda summary: next(iter(summary.experiments)))))


def _named(fits: Fits, name_of: Callable[[Summary], str]) -> dict[str, StoredFit]:
    given = list(fits.values() if isinstance(fits, Mapping) else [fits] if isinstance(fits, str) else fits)
    if len(given) < 2:
        raise InputError("This needs at least two fits. Give another.")
    opened = [stored(each) for each in given]
    names = [str(name) for name in fits] if isinstance(fits, Mapping) else [name_of(s) for s, _ in opened]
    repeats = Counter(names)
    for at, each in enumerate(given):
        if repeats[names[at]] > 1:
            names[at] += f" ({at + 1})" if isinstance(each, Result) else f" ({at + 1}: {each})"
    return dict(zip(names, opened, strict=True))
