"""Vary the priors and see what moves: by reweighting where that is sound, and by fitting again where not."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import jax
import numpy as np
from scipy.special import ndtr, ndtri

from mechfit.analyses.reweighting import Estimate, Source
from mechfit.errors import InputError
from mechfit.inference.policy import LEAST_ESS, ROUGH_ESS
from mechfit.inference.sampling import Sampled, is_slow_to_repeat
from mechfit.language.continuous import (
    Cauchy,
    Fixed,
    Laplace,
    LogNormal,
    LogUniform,
    Normal,
    StudentT,
    TruncatedNormal,
    Uniform,
)
from mechfit.language.distribution import Distribution
from mechfit.language.naming import scalars
from mechfit.language.problem import Problem
from mechfit.results.fit import EVERY_PRIOR
from mechfit.runtime.progress import announce

_CHANGES = {  # a width and a shift
    "widened": (2.0, 0.0),
    "narrowed": (0.5, 0.0),
    "shifted down": (1.0, -1.0),
    "shifted up": (1.0, 1.0),
    "widened a little": (2**0.5, 0.0),
    "narrowed a little": (0.5**0.5, 0.0),
}
_MOST_REFITS = 8
_SPARE_WORK = 3e8  # evaluations x measurements, for refits on which no finding depends
_LARGE_WORK = 1e8  # a costly fit that took more, some ten seconds, is repeated only where a finding needs it
_MOST_WORK = 1e9  # a fit that took more is not repeated unasked: that would be many minutes each time
_MOST_QUANTITIES = 60
_RULED_OUT = "rules out the fit"
_CRAMPED = "not run: the constraints leave too little of it"

type Refit = Callable[[Problem, int], Sampled]  # a problem, and the ESS wanted
type Grid = Mapping[str, Sequence[Distribution]]  # the user's own priors to try, for each parameter


@dataclass(frozen=True)
class Outcome:
    target: str  # a variable, a group, or all priors
    change: str
    how: str  # reweighted, refitted, or why there are no numbers
    estimate: Estimate | None
    bounded: bool = False
    judged: bool = False  # whether a finding depends on it
    width: float = np.nan  # with `shift`, its place on the report's slider
    shift: float = np.nan


@dataclass(frozen=True)
class Sweep:
    quantities: list[str]
    stated: Estimate
    outcomes: list[Outcome]


class _Sweeper:
    def __init__(self, problem: Problem, sampled: Sampled, refit: Refit) -> None:
        order = sorted(problem.variables.values(), key=lambda variable: variable.kind == "nuisance")
        named = scalars(problem, {variable.name: sampled.values[variable.name] for variable in order})
        self.quantities = [name for name in named if name in sampled.mixing][:_MOST_QUANTITIES]
        self.problem = problem
        self.refit = refit
        self.stated = Source(problem, sampled, self.quantities)
        self.affordable = not problem.costly or sampled.draws.evaluations * problem.size < _MOST_WORK
        is_costly = problem.costly and sampled.draws.evaluations * problem.cost > _LARGE_WORK
        self.large = not self.affordable or is_costly or problem.averages
        self.is_rough = self.large and is_slow_to_repeat(problem, sampled)
        if self.large:
            self.stated.trust_margins()
        self.sources = [self.stated]
        self.work: list[float] = []

    def under(self, varied: Problem, *, needed: bool) -> tuple[str, Estimate | None]:
        if varied.cramped:
            return _CRAMPED, None
        for source in self.sources if _reachable(self.problem, varied) else []:
            log_weights, covered = source.log_weights(varied)
            if source is self.stated and np.isfinite(log_weights).mean() < 0.1:
                return _RULED_OUT, None
            if covered and source.sound(log_weights) and not (needed and source.widens(log_weights)):
                return "reweighted", source.estimate(log_weights)
        return self.refitted(lambda: varied, needed=needed)

    def refitted(
        self, make: Callable[[], Problem], *, needed: bool, ess: int = LEAST_ESS
    ) -> tuple[str, Estimate | None]:
        if not needed and (self.large or len(self.work) >= _MOST_REFITS or sum(self.work) > _SPARE_WORK):
            return "not run: needs another refit", None
        try:
            varied = make()
        except InputError:
            return _CRAMPED, None
        again = self.refit(varied, ROUGH_ESS if self.is_rough else ess)
        self.work.append(again.draws.evaluations * varied.cost)
        if not again.sound:
            return "the refit did not converge", None
        source = Source(varied, again, self.quantities)
        if varied.program == self.problem.program and varied.priors == self.problem.priors:
            self.sources.append(source)
        return "refitted", source.estimate()

    def all_widened(self, varied: Problem) -> tuple[str, Estimate | None]:
        """A refit here can be reweighted to most other variations, so it gets more draws."""
        if varied.cramped:
            return _CRAMPED, None
        log_weights, covered = self.stated.log_weights(varied)
        if covered and self.stated.sound(log_weights) and not self.stated.widens(log_weights):
            return "reweighted", self.stated.estimate(log_weights)
        found = self.refitted(
            lambda: varied, needed=not self.large, ess=LEAST_ESS if varied.dim > 20 else 6000
        )
        if found[1]:
            self.stated.learn_from(self.sources[-1])
        return found


def sweep(problem: Problem, sampled: Sampled, refit: Refit, grid: Grid) -> Sweep:
    sweeper = _Sweeper(problem, sampled, refit)
    outcomes = []
    variations = list(_variations(problem))
    stated = sweeper.stated
    grouped = {variable.name for variable in problem.program.free if variable.group}
    for at, (target, names, change) in enumerate(variations):
        announce("Varying the priors", at / len(variations))
        # Only widening is judged. Narrowing or shifting a prior asserts something new, and may move anything.
        judged = (
            change == "widened" and target != EVERY_PRIOR and (target not in grouped or len(grouped) == 1)
        )
        varied = problem.varied(dict.fromkeys(names, _CHANGES[change]))
        needed = judged and sweeper.affordable and len(sweeper.work) < _MOST_REFITS
        found = sweeper.under(varied, needed=needed) if at else sweeper.all_widened(varied)
        bounded = any(name in stated.bounds for name in names)
        outcomes.append(Outcome(target, change, *found, bounded, judged, *_CHANGES[change]))

    def replaced(name: str, prior: Distribution) -> Callable[[], Problem]:
        return lambda: problem.changed(priors=problem.priors | {name: prior})

    for name, change, prior, log_weights in _other_families(problem, stated.values):
        if stated.sound(log_weights):
            found = "reweighted", stated.estimate(log_weights)
            if problem.program.constraints:  # the weights do not know what share of this prior they leave
                found = "reweighted", stated.estimate(log_weights)._replace(log_evidence=np.nan)
        elif any(np.ptp(leaf) for leaf in jax.tree.leaves(prior)):
            found = "not run: differs between experiments", None
        else:
            found = sweeper.refitted(replaced(name, jax.tree.map(np.min, prior)), needed=False)
        outcomes.append(Outcome(name, change, *found))
    for name, priors in grid.items():
        for prior in priors:
            announce(f"Trying {name} = {prior}", 0.5)
            varied = replaced(name, prior)()
            how, estimate = sweeper.under(varied, needed=True)
            if how == _RULED_OUT:
                how, estimate = sweeper.refitted(replaced(name, prior), needed=True)
            outcomes.append(Outcome(name, f"as {prior}", how, estimate))
    return Sweep(sweeper.quantities, stated.estimate(), outcomes)


def _reachable(stated: Problem, other: Problem) -> bool:
    """Whether weights can lead to the other's priors: they neither move a fixed value nor pass an end."""
    for name, prior in other.priors.items():
        if prior is stated.priors.get(name):
            continue
        before = stated.prototype.sites[name].prior
        if isinstance(prior, Fixed) or isinstance(before, Fixed):
            return False
        if before and not before.event_ndim and not prior.event_ndim and before.bounds() is None:
            for sign, old, new in zip((1, -1), before.ends(), prior.ends(), strict=True):
                if old is not None and (new is None or np.any(sign * new < sign * old)):
                    return False
    return other.program.free == stated.program.free


def _variations(problem: Problem) -> Iterator[tuple[str, list[str], str]]:
    """The first widens every prior."""
    unknowns = [variable for variable in problem.program.free if not variable.artefact]
    groups = {EVERY_PRIOR: [variable.name for variable in unknowns]}
    for variable in unknowns:
        if variable.group:
            groups.setdefault(variable.group, []).append(variable.name)
    for change, (_, shift) in _CHANGES.items():
        if not shift:
            yield from ((group, names, change) for group, names in groups.items() if len(names) > 1)
        yield from ((variable.name, [variable.name], change) for variable in unknowns)


def _normal(x: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd * (2 * np.pi) ** 0.5)


def _other_families(
    problem: Problem, values: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, str, Distribution, np.ndarray]]:
    """Other priors within the same support, each with the log-weights that lead to it.

    The densities are written out here, because JAX would compile each one.
    """
    for name, x in values.items():
        variable = problem.variables[name]
        prior = problem.prototype.sites[name].prior
        if problem.structure.parents[name]:
            continue
        if problem.program.experiments > 1:
            if variable.shape:
                continue
            prior = prior if problem.structure.axis(name) else jax.tree.map(lambda leaf: leaf[0], prior)
        others: list[tuple[str, Distribution, np.ndarray]] = []
        match prior:
            case Uniform(lo, hi):
                middle = (lo + hi) / 2
                sd = (hi - lo) / 4
                bell = _normal(x, middle, sd) + np.log((hi - lo) / (ndtr(2) - ndtr(-2)))
                others.append(("made bell-shaped", TruncatedNormal(middle, sd, lo, hi), bell))
                if np.min(lo) > 0:
                    others.append(
                        ("on a log scale", LogUniform(lo, hi), -np.log(x * np.log(hi / lo) / (hi - lo)))
                    )
            case LogUniform(lo, hi):
                others.append(("on a linear scale", Uniform(lo, hi), np.log(x * np.log(hi / lo) / (hi - lo))))
            case Normal(mean, sd):
                heavy = np.log(6 * 3**0.5 / np.pi / sd / (3 + ((x - mean) / sd) ** 2) ** 2) - _normal(
                    x, mean, sd
                )
                others.append(("made heavy-tailed", StudentT(3, mean, sd), heavy))
            case Laplace(median, scale):
                far = np.abs(x - median) / scale
                if isinstance(prior, Cauchy):
                    quartile = 1.0
                    own = -np.log(np.pi * scale * (1 + far**2))
                else:
                    quartile = np.log(2)
                    own = -far - np.log(2 * scale)
                sd = scale * quartile / ndtri(0.75)  # with the same quartiles
                light = _normal(x, median, sd) - own
                others.append(("made light-tailed", Normal(median, sd), light))
            case LogNormal(median, sd):
                lo = median * np.exp(-2 * sd)
                hi = median * np.exp(2 * sd)
                flat = -np.log(4 * sd) - _normal(np.log(x), np.log(median), sd)
                flat = np.where((lo <= x) & (x <= hi), flat, -np.inf)
                others.append(("made flat", LogUniform(lo, hi), flat))
        for change, other, terms in others:
            log_weights = terms.reshape(len(x), -1).sum(axis=1)
            if np.isfinite(log_weights).mean() > 0.1:
                yield name, change, other, log_weights
