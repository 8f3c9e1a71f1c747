"""Simulation-based calibration: fit data that were simulated from the priors, and rank the truth among the
draws. If the model, its code and the sampler are right, every rank is equally likely (Talts et al., 2018)."""

import functools

import numpy as np
import xarray as xr
from scipy import stats

from mechfit.data.panels import Layer, Panel, Plot, Table
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.inference.sampling import sample
from mechfit.language.compiling import for_many_problems
from mechfit.language.identity import identity
from mechfit.language.naming import scalars
from mechfit.language.predict import simulate
from mechfit.language.problem import Problem
from mechfit.remedies import Argument, Remedy
from mechfit.results import storage
from mechfit.results.studies import Calibration, assessed
from mechfit.runtime.executor import Executor
from mechfit.runtime.progress import announce

LOG_LIKELIHOOD = "log-likelihood"
_LEVEL = 0.01
_RANKED_AMONG = 199
_ESS = 500  # a rank needs far fewer draws than an interval's end
_MOST_FAILED = 0.1
_MOST_DRAWN = 24


def calibrate(
    truth: Problem,
    fitted: Problem,
    *,
    simulations: int,
    seed: int,
    budget: float,
    executor: Executor,
) -> xr.DataTree:
    """Data come from `truth` and are fitted by `fitted`, which is normally the same problem."""
    unknowns = _ranked(fitted)
    if set(unknowns) - set(truth.variables):
        raise InputError(
            f"The simulating model lacks {listed(set(unknowns) - set(truth.variables))}. Name them alike."
        )
    simulate(truth, {}, np.random.default_rng(0))  # refuses a model that cannot be simulated
    truth.prior.refuse_if_from_measurements("a calibration")
    names = [
        *scalars(fitted, {name: np.asarray(fitted.prior.typical[name])[None] for name in unknowns}),
        LOG_LIKELIHOOD,
    ]
    executor = executor.keyed(lambda: (identity(truth), identity(fitted), seed, budget))
    rows = []
    for row in executor.map(
        functools.partial(_fit, truth, fitted, budget), [(seed, at) for at in range(simulations)]
    ):
        rows.append(row)
        announce(f"Fitting {simulations} simulations", len(rows) / simulations)
    ranks, true, medians, sound = map(np.array, zip(*rows, strict=True))
    ranked = ranks[np.isfinite(ranks).all(axis=1)]
    if len(ranked) < 10:
        raise InputError(
            "Almost no simulated data set could be fitted. Narrow the priors to plausible values."
        )
    chances = dict(zip(names, map(_uniform, ranked.T), strict=True))
    p_value = min(len(names) * min(chances.values()), 1.0)
    failed = int(np.sum(~sound))
    found = []
    if p_value < _LEVEL:
        wrong = [name for name, chance in chances.items() if len(names) * chance < _LEVEL]
        message = f"The ranks of {listed(wrong)} are not uniform (p = {p_value:.1g}), so "
        message += "the intervals cannot be trusted."
        found.append(Finding("fail", "ranks", f"{message} Check the likelihood against how the data arise."))
    if failed:
        message = (
            f"{failed} of the {simulations} fits failed their own checks within {budget:.0e} evaluations. "
            "Their ranks are included wherever they have any."
        )
        remedy = Remedy.of("To give each more", Argument("budget", f"{10 * budget:.0e}"))
        found.append(
            Finding(
                "warn" if failed > _MOST_FAILED * simulations else "info",
                "failed_fits",
                message,
                remedies=(remedy,),
            )
        )
    covered = {name: np.mean(np.abs(each - 0.5) < 0.475) for name, each in zip(names, ranked.T, strict=True)}
    table = (
        "Recovery of the truth",
        "How often the 95% interval held the true value, and the chance of ranks so uneven.",
    )
    data = xr.Dataset(
        {
            name: (("simulation", "quantity"), each)
            for name, each in [("rank", ranks), ("truth", true), ("median", medians)]
        }
        | {"sound": ("simulation", sound)},
        {"quantity": names},
    )
    outcome = "not uniform" if p_value < _LEVEL else "uniform"
    statement = f"Over {simulations} simulations the ranks are {outcome} (p = {p_value:.2g}, all together)."
    cells = [
        (name, Table(*table, {"covered": (100 * covered[name], "%"), "p": (chances[name], "")}))
        for name in names
    ]
    head = assessed(f"Calibration of {fitted.model.name}", statement, found, cells)
    panels = [
        (name, _panel(name, ranked[:, at], true[:, at], medians[:, at])) for at, name in enumerate(names)
    ]
    summary = Calibration(*head, p_value, int(simulations), failed, int(seed), covered)
    return storage.tree(summary, {"calibration": data}, panels[-_MOST_DRAWN:])


def _ranked(problem: Problem) -> list[str]:
    """An artefact's size is mostly zero, and so has no rank."""
    return [each.name for each in problem.program.free if not each.artefact]


@for_many_problems()
def _fit(truth: Problem, fitted: Problem, budget: float, seed: tuple[int, int]) -> tuple:
    """For one simulation the ranks as shares, the true values, the medians, and whether the fit was sound."""

    def numbers(values: dict[str, np.ndarray], log_likelihood: np.ndarray) -> np.ndarray:
        return np.array(
            [*scalars(fitted, {name: values[name] for name in _ranked(fitted)}).values(), log_likelihood]
        )

    rng = np.random.default_rng(seed)
    values = truth.values(truth.draw_prior(rng, 1))
    true = numbers(values, np.full(1, np.nan))[:, 0]
    try:
        record, _ = simulate(truth, {name: each[0] for name, each in values.items()}, rng, typical=False)
        problem = fitted.changed(experiments=dict.fromkeys(fitted.experiments, record))
        sampled = sample(problem, "auto", seed=(*seed, 1), chains=2, ess=_ESS, budget=budget)
    except InputError:
        return np.nan * true, true, np.nan * true, False
    z = rng.permutation(np.concatenate(sampled.draws.z))[:_RANKED_AMONG]
    draws = numbers(problem.values(z), problem.log_terms(z)[0])
    true[-1] = problem.log_terms(problem.free_coordinates(values))[0][0]
    below, ties = (np.sum(compare(draws, true[:, None]), axis=1) for compare in (np.less, np.equal))
    return (
        (below + rng.random(len(true)) * (ties + 1)) / (len(z) + 1),
        true,
        np.median(draws, axis=1),
        sampled.sound,
    )


def _uniform(ranks: np.ndarray) -> float:
    """Neyman's smooth test, which sees bias, wrong width, skew and tails."""
    terms = np.polynomial.legendre.legvander(2 * ranks - 1, 4)[:, 1:] * np.sqrt(2 * np.arange(1, 5) + 1)
    return float(stats.chi2.sf(len(ranks) * np.sum(terms.mean(axis=0) ** 2), 4))


def _panel(name: str, ranks: np.ndarray, true: np.ndarray, medians: np.ndarray) -> Panel:
    bins = int(np.clip(len(ranks) // 20, 4, 20))
    counts, edges = np.histogram(ranks, bins, (0, 1))
    lo, hi = stats.binom.interval(1 - _LEVEL / bins, len(ranks), 1 / bins)
    band = Layer("band", [0, 1], lo=[lo, lo], hi=[hi, hi], tone="faint")
    plots = [
        Plot(
            [band, Layer("line", np.repeat(edges, 2)[1:-1], np.repeat(counts, 2), tone="fit")],
            x_label="rank of the truth",
            y_label="simulations",
        )
    ]
    if name != LOG_LIKELIHOOD:
        ends = [np.nanmin(true), np.nanmax(true)]
        plots.append(
            Plot(
                [Layer("line", ends, ends, tone="fit"), Layer("points", true, medians)],
                x_label="true value",
                y_label="median",
            )
        )
    caption = (
        "Above, the ranks should stay in the grey band: a slope means bias, a valley means intervals that "
        "are too narrow, and a hill too wide. Below, points leave the line where the data cannot measure "
        "the true value."
    )
    return Panel("Ranks and recovery", caption, plots)
