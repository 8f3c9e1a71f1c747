"""What a user asks for: a fit, a study, a comparison, a simulation or a table of heats."""

import json
import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mechfit.backends import DEFAULT, find_backend
from mechfit.data import calorimeter
from mechfit.data.record import Record
from mechfit.data.titration import Titration
from mechfit.dsl.model import Model
from mechfit.errors import InputError, unknown
from mechfit.progress import bar
from mechfit.results import Comparison, Result, load
from mechfit.workflow import study, tree
from mechfit.workflow.analysis import Request, analyse
from mechfit.workflow.comparison import weigh
from mechfit.workflow.diagnose import LEAST_ESS
from mechfit.workflow.experiments import Data, Source
from mechfit.workflow.setup import Models, Priors, Settings, as_stated, prepare, with_simulated_data


def fit(
    model: Models,
    data: Data = None,
    *,
    settings: Settings = None,
    priors: Priors = None,
    pool: Sequence[str] = (),
    backend: str | Sequence[str] = DEFAULT,
    seed: int = 0,
    chains: int = 4,
    ess: int | None = None,
    budget: float | None = None,
    sweep: bool = True,
    energy: Literal["kcal", "kJ"] | None = None,
    progress: bool = True,
) -> Result:
    """Fit a model, and run every check on the fit.

    `model` is a model, a built-in's name or a file. `data` is a file or a record, or a list or dictionary of
    them for a global fit; without any, the model's example is simulated. `settings` gives conditions and
    options, as in `{"cell": "100 uM"}`, and `priors` replaces priors, as in `{"dH": "Uniform(-20, 0)"}`.

    In a global fit `model` may be a dictionary with the same keys as `data`, and each parameter named in
    `pool` may differ between experiments by an amount that is inferred. `energy` is the unit that is shown.

    The first `backend` gives the result, and any others are set against it. Each makes `chains` independent
    runs, until every quantity has the effective sample size `ess` or `budget` evaluations are spent.
    """
    backends = list(dict.fromkeys([backend] if isinstance(backend, str) else backend)) or [DEFAULT]
    for name in backends:
        find_backend(name)
    _within("seed", seed, 0, 2**63)
    _within("chains", chains, 4, 64)
    _within("ess", LEAST_ESS if ess is None else ess, LEAST_ESS, 1_000_000)
    if budget is not None and not 1 <= budget < math.inf:
        raise InputError(f"budget={budget} is not allowed. Give a number of evaluations, such as 1e8.")
    if energy not in (None, "kcal", "kJ"):
        raise unknown("unit of energy", str(energy), ("kcal", "kJ"))
    with bar(progress) as show:
        setup = prepare(model, data, settings=settings, priors=priors, pool=pool, seed=seed)
        request = Request(backends, seed, chains, ess, budget, sweep, energy)
        return Result(tree.build(analyse(setup, request, show)))


def run(path: str | Path, **options: Any) -> Result:
    """Fit a study file. `options` are those of `fit`, and replace or add to the file's."""
    stated = study.arguments(Path(path))
    merged = {key: stated.get(key, {}) | dict(options.get(key) or {}) for key in ("settings", "priors")}
    idata = fit(**stated | options | merged).idata
    summary = json.loads(idata.attrs["summary"])
    summary["request"]["study"] = str(path)
    idata.attrs["summary"] = json.dumps(summary)
    return Result(idata)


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
    _within("seed", seed, 0, 2**63)
    setup = as_stated(model, like, settings=settings, priors=priors)
    free = [variable.name for variable in setup.problem.program.free]
    if stray := [name for name in truth or {} if name not in free]:
        raise unknown("parameter", stray[0], free)
    (record,) = with_simulated_data(
        setup, truth or {}, np.random.default_rng([seed, 0])
    ).problem.experiments.values()
    return record


def heats(path: str | Path, *, settings: Settings = None) -> dict[str, np.ndarray]:
    """Each shot's `volume` in uL, `heat` in ucal and, where known, `heat_error`, from any ITC file.

    What a fit would report about the file is issued as warnings.
    """
    given = {name: str(value) for name, value in (settings or {}).items()}
    known = [*Titration.units("condition"), *Titration.reader_settings]
    if stray := [name for name in given if name not in known]:
        raise unknown("setting", stray[0], known)
    try:
        reading = calorimeter.read(Path(path), given)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    notes = [finding.message for finding in reading.findings]
    if dropped := reading.fields.get("leave_out"):
        notes.append(f"The file marks shots as left out: --set leave_out={','.join(map(str, dropped))}.")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return {name: reading.fields[name] for name in Titration.units("column") if name in reading.fields}


def compare(
    fits: Sequence[Result | str | Path] | Mapping[str, Result | str | Path],
    *,
    odds: Sequence[float] | None = None,
) -> Comparison:
    """Weigh fits of the same data: results, or the paths of stored ones. `odds` are their prior odds."""
    given = list(fits.values() if isinstance(fits, Mapping) else [fits] if isinstance(fits, str) else fits)
    odds = [1.0] * len(given) if odds is None else [float(each) for each in odds]
    if len(given) < 2:
        raise InputError("A comparison needs at least two fits. Give another.")
    if len(odds) != len(given) or not all(0 < each < math.inf for each in odds):
        raise InputError(f"The odds must be {len(given)} numbers above zero, one for each fit.")
    results = [each if isinstance(each, Result) else load(each) for each in given]
    names = (
        [str(name) for name in fits]
        if isinstance(fits, Mapping)
        else [r.summary["model"]["name"] for r in results]
    )
    repeats = Counter(names)
    for at, each in enumerate(given):
        if repeats[names[at]] > 1:
            names[at] += f" ({at + 1})" if isinstance(each, Result) else f" ({at + 1}: {each})"
    return Comparison(
        weigh({name: (r.summary, r.idata) for name, r in zip(names, results, strict=True)}, odds)
    )


def _within(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most or value % 1:
        raise InputError(f"{name}={value} is not allowed. Use a whole number from {least:,} to {most:,}.")
