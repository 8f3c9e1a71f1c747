"""What a user asks for: a fit, or a comparison."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from mechfit.backends import DEFAULT, find_backend
from mechfit.dsl.model import Model
from mechfit.errors import InputError
from mechfit.progress import bar
from mechfit.results import Comparison, Result, load
from mechfit.workflow import tree
from mechfit.workflow.analysis import Request, analyse
from mechfit.workflow.comparison import weigh
from mechfit.workflow.diagnose import LEAST_ESS
from mechfit.workflow.setup import Data, Priors, Settings, prepare


def fit(
    model: Model | str | Path,
    data: Data = None,
    *,
    settings: Settings = None,
    priors: Priors = None,
    backend: str | Sequence[str] = DEFAULT,
    seed: int = 0,
    chains: int = 4,
    ess: int | None = None,
    budget: float | None = None,
    sweep: bool = True,
    progress: bool = True,
) -> Result:
    """Fit a model, and run every check on the fit.

    `model` is a model, a built-in's name or a file. `data` is a file or a record, or a list or dictionary of
    them for a global fit; without any, the model's example is simulated. `settings` gives conditions and
    options, as in `{"cell": "100 uM"}`, and `priors` replaces priors, as in `{"dH": "Uniform(-20, 0)"}`.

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
    with bar(progress) as show:
        setup = prepare(model, data, settings=settings, priors=priors, seed=seed)
        return Result(tree.build(analyse(setup, Request(backends, seed, chains, ess, budget, sweep), show)))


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
