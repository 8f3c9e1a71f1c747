"""Rank protocols by the information that they are expected to give on chosen quantities.

All are screened with a linearised model at many draws of the prior. That is cheap and does not saturate, but
it flatters a protocol whose posterior is far from normal, so the best are confirmed by simulating and
fitting.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array, lax, random
from msgspec import structs
from scipy.special import ndtri

from mechfit.analyses import information
from mechfit.analyses.reweighting import LEVELS
from mechfit.data.family import Bench
from mechfit.data.panels import Layer, Panel, Plot, Table
from mechfit.data.record import family_of
from mechfit.data.units import pretty
from mechfit.errors import InputError, listed, unknown
from mechfit.findings import Finding
from mechfit.inference.sampling import sample
from mechfit.keys import Key
from mechfit.language.compiling import compiled
from mechfit.language.continuous import Normal
from mechfit.language.identity import identity
from mechfit.language.marginal import Marginal
from mechfit.language.naming import scalars
from mechfit.language.predict import simulate
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program
from mechfit.language.series import Autocorrelated
from mechfit.language.trace import Observation
from mechfit.remedies import Argument, Remedy
from mechfit.results import storage
from mechfit.results.studies import Design, Gain, Protocol, assessed
from mechfit.runtime.executor import Executor
from mechfit.runtime.progress import announce, listening

_PRIOR_DRAWS = 16384
_SCREENED = 256
_SCORES = 64
_BUDGET = 3e6
_STEP = 1e-5
_SPANS = "K", "degC", "M"  # a temperature or a midpoint is known to so many of these, and not to a factor
_AS_GOOD = 1.1  # times as wide as the best protocol's intervals, which is not worth more material


class _Candidate:
    """Every candidate uses the same random numbers, so their differences are sharper than their values."""

    def __init__(self, problem: Problem, targets: Sequence[str], seed: int) -> None:
        noises = [each.noise for each in problem.prototype.observations]
        if not problem.has_likelihood or any(isinstance(each, Autocorrelated | None) for each in noises):
            raise InputError(
                "A design needs a noise model with independent points, and this model has none. Simulate and "
                "fit instead."
            )
        problem.prior.refuse_if_from_measurements("a design")
        self.problem = problem
        self.targets = targets
        self.seed = seed
        self.z = problem.draw_prior(np.random.default_rng(seed), _PRIOR_DRAWS)
        self.prior = scalars(problem, problem.values(self.z))
        stray = [name for name in targets if name not in self.prior or not np.ptp(self.prior[name])]
        if stray:
            raise unknown("target", stray[0], [name for name, each in self.prior.items() if np.ptp(each)])
        self.covariance = np.atleast_2d(np.cov(self.scores(self.z).T))
        if np.linalg.eigvalsh(self.covariance)[0] < 1e-4:
            raise InputError(f"One of {listed(targets)} follows from the others. Leave it out.")
        chief = [name for name in problem.structure.leading[:3] if np.ptp(self.prior.get(name, 0))]
        self.shown = {  # as a factor, or not
            name: self.prior[name].min() > 0 and problem.variables[Key(name).name].unit not in _SPANS
            for name in (*chief, *targets)
        }

    def identity(self) -> tuple:
        return identity(self.problem), self.targets, self.seed

    def scores(self, z: np.ndarray) -> np.ndarray:
        values = scalars(self.problem, self.problem.values(z))
        return np.column_stack([information.scores(values[name], self.prior[name]) for name in self.targets])

    def levels(self, z: np.ndarray) -> np.ndarray:
        """The quantities whose intervals are foretold, as logarithms if they are positive."""
        values = scalars(self.problem, self.problem.values(z))
        return np.column_stack([np.log(values[n]) if log else values[n] for n, log in self.shown.items()])

    def screened(self) -> tuple[np.ndarray, np.ndarray]:
        """Were the posterior normal: the fall in entropy at each of some draws, and the intervals' widths."""
        z = self.z[:_SCREENED]
        dim = self.problem.dim
        fisher = np.nan_to_num(self.problem.map(_fisher, (z, np.arange(len(z))), 16), posinf=0, neginf=0)
        root = np.linalg.cholesky(np.atleast_2d(np.cov(self.z.T)))
        # By eigenvalues, because where a model is steep the posterior's precision is singular to rounding.
        gains, axes = np.linalg.eigh(root.T @ fisher @ root)

        def covariances(of: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
            nearby = of((z[:, None] + _STEP * np.eye(dim + 1, dim, -1)).reshape(-1, dim))
            nearby = nearby.reshape(len(z), dim + 1, -1)
            slopes = axes.mT @ root.T @ (nearby[:, 1:] - nearby[:, :1]) / _STEP
            return slopes.mT @ slopes, slopes.mT @ (slopes / (1 + np.maximum(gains, 0))[..., None])

        before, after = (np.linalg.slogdet(each)[1] for each in covariances(self.scores))
        variances = np.einsum("kii->ki", covariances(self.levels)[1])
        return np.nan_to_num((before - after) / 2, posinf=0), 2 * ndtri(LEVELS[-1]) * np.sqrt(variances)

    def confirmed(self, at: int) -> list[float]:
        """After one simulated experiment: the fall in entropy, whether its fit was sound, and the widths."""
        truth = {name: each[0] for name, each in self.problem.values(self.z[at : at + 1]).items()}
        record, _ = simulate(self.problem, truth, np.random.default_rng((self.seed, at)))
        problem = self.problem.changed(experiments=dict.fromkeys(self.problem.experiments, record))
        sampled = sample(problem, "auto", seed=(self.seed, at), chains=2, ess=1000, budget=_BUDGET)
        z = np.concatenate(sampled.draws.z)
        fall = _entropy(self.scores(self.z)) - _entropy(self.scores(z))
        return [fall, sampled.sound, *np.ptp(np.quantile(self.levels(z), LEVELS, axis=0), axis=0)]

    def expected(self, widths: np.ndarray) -> dict[str, tuple[float, str]]:
        """How far a typical 95% interval reaches on each side."""
        found: dict[str, tuple[float, str]] = {}
        for (name, log), half in zip(self.shown.items(), np.nanmedian(widths, axis=0) / 2, strict=True):
            variable = self.problem.variables[Key(name).name]
            label = Key.of(variable.label, Key(name).label)
            found |= {f"{label} ×/÷": (np.exp(half), "")} if log else {f"{label} ±": (half, variable.unit)}
        return found


def proposed(problem: Problem) -> list[dict[str, str]]:
    """The protocols that the experiment's instrument suggests, for what is known."""
    ((name, record),) = problem.experiments.items()
    prior = scalars(problem, problem.values(problem.draw_prior(np.random.default_rng(0), _PRIOR_DRAWS)))
    found = family_of(record).protocols(record, prior, problem.structure.roles(name))
    if not found:
        raise InputError(
            "This model suggests no protocols of its own.",
            Remedy.of("For each that you would choose between", Argument("protocols")),
        )
    return found


def _entropy(scores: np.ndarray) -> float:
    """The marginals' own, less what their correlations share."""
    shared = np.linalg.slogdet(np.atleast_2d(np.corrcoef(scores.T)))[1] / 2
    return float(sum(map(information.entropy, scores.T)) + shared)


def design(
    problems: Mapping[str, Problem],
    targets: Sequence[str],
    settings: Mapping[str, object],
    *,
    confirm: int,
    simulations: int,
    seed: int,
    executor: Executor,
) -> xr.DataTree:
    candidates = {}
    screened = {}
    widths = {}
    benches = {}
    for at, (name, problem) in enumerate(problems.items()):
        announce("Screening the protocols", at / len(problems))
        record, _ = simulate(problem, {}, np.random.default_rng(0))  # which refuses some models
        candidates[name] = _Candidate(problem, targets, seed)
        screened[name], widths[name] = candidates[name].screened()
        bench = family_of(record).bench(record, settings)
        if bench:
            benches[name] = bench
    ranking = sorted(screened, key=lambda name: -screened[name].mean())
    gains = dict(screened)
    failed = 0
    typical = {name: np.nanmedian(widths[name], axis=0) for name in ranking}
    best = ranking[:confirm]
    cheapest = _cheapest(ranking[0], typical, benches)
    if best and cheapest not in best:
        best.append(cheapest)
    for place, name in enumerate(best):
        announce("Simulating and fitting the best", place / len(best))
        tasks = executor.keyed(candidates[name].identity)
        with listening(False):
            outcomes = np.array([*tasks.map(candidates[name].confirmed, range(simulations), threads=True)])
        # The screen at the same draws shows how lucky these few were, which takes most of the noise out.
        gains[name] = outcomes[:, 0] - screened[name][:simulations] + screened[name].mean()
        luck = np.nan_to_num(widths[name][:simulations] / typical[name], nan=1).clip(1e-9)
        failed = failed + int(np.sum(outcomes[:, 1] == 0))
        widths[name] = outcomes[:, 2:] / np.median(luck, axis=0)
    best.sort(key=lambda name: -gains[name].mean())
    ranking = list(dict.fromkeys([*best, *ranking]))
    protocols = {name: Protocol(_mean(screened[name]), None) for name in ranking}
    for name in best:
        protocols[name].confirmed = _mean(gains[name], protocols[name].screened.error)
    expected = {name: candidates[name].expected(widths[name]) for name in ranking}
    rows = _rows(protocols, benches, expected)
    data = xr.Dataset(
        {"screened": (("protocol", "draw"), [screened[name] for name in ranking])}, {"protocol": ranking}
    )
    if best:
        data["confirmed"] = ("best", "simulation"), [gains[name] for name in ranking[: len(best)]]
    title = f"Which experiment says most about {listed(targets)}?"
    found = _findings(ranking, gains, screened, best, failed)
    statement = [f"The most informative of these protocols is {ranking[0]}."]
    chosen = _cheapest(ranking[0], typical, benches)
    if chosen != ranking[0]:
        statement.append(
            f"Number {ranking.index(chosen) + 1} gives nearly the same intervals with less material."
        )
    statement += [benches[chosen].words] if chosen in benches else []
    reaches = (
        f"{label} {size:.{2 + (not unit)}g} {pretty(unit)}".strip()
        for label, (size, unit) in expected[chosen].items()
    )
    statement.append(f"With what is known already, expect 95% intervals of {listed(reaches)}.")
    head = assessed(title, " ".join(statement), found, rows)
    summary = Design(*head, ranking[0], list(targets), protocols, failed, int(seed))
    return storage.tree(summary, {"design": data}, [("", _panel(list(protocols.values())))])


def _cheapest(best: str, widths: Mapping[str, np.ndarray], benches: Mapping[str, Bench]) -> str:
    """Among those whose intervals are nearly as narrow. Information that shows in none is not paid for."""
    near = [
        name
        for name in (best, *widths)
        if name in benches and np.all(widths[name] <= _AS_GOOD * widths[best])
    ]
    return min(near, key=lambda name: benches[name].cost, default=best)


def _rows(
    protocols: Mapping[str, Protocol], benches: Mapping[str, Bench], expected: Mapping[str, dict]
) -> list[tuple[str, Table]]:
    ranked = (
        "The protocols, best first",
        "One nat narrows an interval 2.7-fold. Each ± is one standard error.",
    )
    practical = "At the bench", "What each takes, and how far a typical 95% interval will reach on each side."
    rows = []
    for place, (name, methods) in enumerate(protocols.items(), start=1):
        cells: dict[str, tuple[float, str]] = {}
        for method, gain in structs.asdict(methods).items():
            if gain:
                cells |= {method: (gain.value, "nats"), f"± ({method})": (gain.error, "nats")}
        rows.append((f"{place}. {name}", Table(*ranked, cells)))
        rows.append(
            (str(place), Table(*practical, (benches[name].row if name in benches else {}) | expected[name]))
        )
    return rows


def _mean(values: np.ndarray, further: float = 0.0) -> Gain:
    return Gain(values.mean(), np.hypot(values.std(ddof=1) / len(values) ** 0.5, further))


def _findings(
    ranking: list[str],
    gains: Mapping[str, np.ndarray],
    screened: Mapping[str, np.ndarray],
    best: list[str],
    failed: int,
) -> list[Finding]:
    found = []
    first = ranking[0]
    leads = {
        name: _mean(gains[first] - gains[name] if name in best else screened[first] - screened[name])
        for name in ranking[1:]
    }
    ties = [name for name, lead in leads.items() if name in (best or ranking) and lead.value < 2 * lead.error]
    if ties:
        found.append(
            Finding("info", "undecided", f"Within the errors, {listed(ties)} may be as good as {first}.")
        )
    rivals = [name for name in ranking[len(best) :] if best and screened[name].mean() > gains[first].mean()]
    if rivals:
        message = f"The screen was too hopeful for the best, so {listed(rivals)} may do as well."
        remedy = Remedy.of("To simulate and fit them too", Argument("confirm", str(len(best) + len(rivals))))
        found.append(Finding("warn", "unconfirmed", message, remedies=(remedy,)))
    if not best:
        remedy = Remedy.of("To confirm it", Argument("confirm", "3"))
        found.append(
            Finding("warn", "unconfirmed", "This is the linearised screen alone.", remedies=(remedy,))
        )
    if failed:
        found.append(
            Finding("info", "failed_fits", f"{failed} of the fits failed their own checks, and are included.")
        )
    return found


def _panel(protocols: list[Protocol]) -> Panel:
    layers = []
    for method, nudge in [("screened", -0.08), ("confirmed", 0.08)]:
        gains = {place: getattr(each, method) for place, each in enumerate(protocols, start=1)}
        rows = [(place + nudge, gain.value, gain.error) for place, gain in gains.items() if gain]
        x, y, error = np.reshape(rows, (-1, 3)).T
        layers.append(
            Layer(
                "points", x, y, lo=y - error, hi=y + error, label=method, tone="faint" if nudge < 0 else "fit"
            )
        )
    plot = Plot(layers, x_label="place in the table", y_label="expected information", y_unit="nats")
    return Panel("Expected information", "Higher is better. The bars are one standard error.", [plot])


@compiled
def _fisher(program: Program, inputs: Inputs, point: tuple[Array, Array]) -> Array:
    """The sum over the measurements of each one's squared score, averaged over simulated values."""
    z = point[0]
    key = random.key(point[1])

    def observations(z: Array) -> list[Observation]:
        return program.traces(inputs, "free", z)[0].observations

    simulated = [_scored(each, random.fold_in(key, at)) for at, each in enumerate(observations(z))]

    def terms(z: Array) -> Array:
        return jnp.concatenate([own(each) for own, each in zip(simulated, observations(z), strict=True)])

    scores = jax.jacfwd(terms)(z)
    return scores.T @ scores


def _scored(truth: Any, key: Array) -> Callable[[Any], Array]:
    """Simulates an observation, and gives the terms whose squared slopes add up to its information."""
    if type(truth.noise) is Normal:  # whose information is known, so that no simulation need add its noise

        def exact(each: Any) -> Array:
            misses, log_widths, _ = each.noise.innovations(truth.value)
            return jnp.where(each.use, _of_normal_noise(misses, log_widths), 0).ravel()

        return exact
    if not isinstance(truth.noise, Marginal):
        values = truth.noise.draw(key, (_SCORES, *truth.value.shape))
        return lambda each: jnp.where(each.use, each.noise.log_density(values), 0).ravel() / _SCORES**0.5
    values = truth.noise.draw(key, truth.value.shape, typical=True)
    return lambda each: _of_normal_noise(*each.noise.innovations_by_place(values)).ravel()


def _of_normal_noise(misses: Array, log_widths: Array) -> Array:
    """The terms for the information in its means, and in its widths."""
    return jnp.stack([misses * jnp.exp(-lax.stop_gradient(log_widths)), 2**0.5 * log_widths])
