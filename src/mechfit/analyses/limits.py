"""Which quantities the data measure, which they only bound, and which they do not measure at all.

A side of a posterior is open if it is the prior that ends it. That is so if the data fit as well in that
tail as they do further in, or if a vague prior is filled to its end. Whatever runs off in step with an open
quantity is open too.
"""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.analyses import ends, information, policy
from mechfit.analyses.ends import Edge, End, Ordered, Tail
from mechfit.data.checks import Bound, Side
from mechfit.data.quantiles import of_sorted, quantiles
from mechfit.data.roles import OF_APPARATUS, Role
from mechfit.keys import Key
from mechfit.language.compiling import compiled_quickly
from mechfit.language.continuous import Normal
from mechfit.language.naming import columns
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program
from mechfit.language.trace import Variable
from mechfit.results.common import Identified

if TYPE_CHECKING:
    from mechfit.analyses.fit import Fit

# The priors of these say only that the size is unknown. Those of the other apparatus say what is usual.
_OF_UNKNOWN_SIZE = Role.BASELINE, Role.GAIN


class _OfArtefacts(NamedTuple):
    """At each draw, of those that the data leave open."""

    log_prior: np.ndarray | float
    if_present: np.ndarray | float  # the log-odds of those that are present, against their absence


class Limits:
    """The bounds of one fit's numbers. One that the data measure has none."""

    def __init__(self, fit: "Fit") -> None:
        self.fit = fit
        self.prior = fit.ordered_prior
        judged = fit.sampled.mixing if fit.sampled.sound else ()
        self.keys = [Key(key) for key in judged if np.isfinite(fit.sampled.scalars[key]).all()]
        self.stated = {key for key in self.keys if _is_stated(fit, key, self.prior[key])}
        sizes = {key: fit.sampled.scalars[key].ravel()[fit.judged] for key in self.keys}
        self.draws = {key: each for key, each in sizes.items() if each.max() > each.min()}
        self._ordered = {key: Ordered.of(each) for key, each in self.draws.items()}

    @functools.cached_property
    def bounds(self) -> dict[Key, Bound]:
        """Also of the nuisances whose priors stand for separate measurements."""
        draws = {key: self.draws[key] for key in self._ends}
        opened = {key: self._open_sides(key) for key in draws}
        variables = self.fit.problem.variables
        leaders = [
            key
            for key in draws
            if opened[key] and not (key in self.stated and is_apparatus(variables[key.name]))
        ]
        # The limit of a constant is surer than that of its logarithm, which then takes it over.
        leaders.sort(key=lambda key: not _spans_a_decade(self._ordered[key].values))
        found = {key: bound_of(draws[key], opened[key]) for key in draws if opened[key]}
        followed: set[Key] = set()
        for leader in leaders:
            if leader in followed:
                continue
            followed.add(leader)
            runs = set(self.fit.problem.structure.sharing(leader))
            for key in draws:
                if key in followed or runs.isdisjoint(self.fit.problem.structure.sharing(key)):
                    continue
                bound = following(draws[key], draws[leader], found[leader])
                if bound and len(bound.sides) >= len(opened[key]):
                    found[key] = bound._replace(follows=leader)
                    followed.add(key)
        return found

    @property
    def in_doubt(self) -> list[Key]:
        """Those with a side that other draws might well decide otherwise, or that follow such a one."""
        found = [key for key, own in self._ends.items() if any(end.is_in_doubt for end in own.values())]
        leaders = {key: each.follows or key for key, each in self.bounds.items()}
        return [key for key in self._ends if leaders.get(key, key) in found]

    def adopt(self, bounds: dict[Key, Bound]) -> None:
        """Those of another sample take the place of its own."""
        self.bounds = bounds
        vars(self).pop("reported", None)

    @functools.cached_property
    def reported(self) -> dict[Key, Bound]:
        """But for the nuisances that were measured separately, whose numbers stand."""
        variables = self.fit.problem.variables
        return {
            key: each
            for key, each in self.bounds.items()
            if key not in self.stated or not is_apparatus(variables[key.name])
        }

    def sides_of(self, values: np.ndarray) -> tuple[Side, ...]:
        """The open sides of any function of the unknowns, given at the judged draws."""
        if not self.fit.problem.has_likelihood:
            return ()
        found = ends.tails(Ordered.of(values), self._support, self._log_prior)
        return tuple(side for side, tail in found.items() if tail.margin > 0)

    def _exempt(self) -> set[Key]:
        """The ends of an angle are no ends, and an earlier fit has judged what it hands on."""
        earlier = self.fit.setup.earlier.stated if self.fit.setup.earlier else ()
        depends_on = self.fit.problem.structure.depends_on
        return {
            key
            for key in self.draws
            if key in self.fit.cut_angles
            or _is_held(self.prior[key])
            or (depends_on[key.name] or {key.name}) <= set(earlier)
        }

    @functools.cached_property
    def _of_populations(self) -> set[str]:
        """A population's mean and spread act through its members' priors, and not on the likelihood.

        A prior for the noise may be scaled by the prediction, which makes no population.
        """
        problem = self.fit.problem
        members = (
            name for name in problem.structure.parents if problem.variables[name].role not in OF_APPARATUS
        )
        found = {parent for name in members for parent in problem.structure.parents[name]}
        return {
            name for name, sources in problem.structure.depends_on.items() if (sources or {name}) <= found
        }

    @functools.cached_property
    def _ends(self) -> dict[Key, dict[Side, End]]:
        exempt = self._exempt()
        found = {}
        for key in self.draws:
            if key not in exempt:
                tails = self._tails(key)
                edges = _edges(self._ordered[key].values, self.prior[key], self.fit.sampled.ess)
                found[key] = {side: End(tails.get(side), edges.get(side)) for side in Side}
        return found

    def _tails(self, key: Key) -> dict[Side, Tail]:
        if not self.fit.problem.has_likelihood or key.name in self._of_populations:
            return {}
        support = self._support
        log_prior = self._log_prior
        if key in self.stated and is_apparatus(self.fit.problem.variables[key.name]):
            support = self.fit.log_terms[0]
            log_prior = log_prior + self._measured
        elif key in self.stated:  # what only its own prior fixes is not measured by these data
            own = self._as_measured(key)
            support = support - own
            log_prior = log_prior + own
        return ends.tails(self._ordered[key], self._without_the_others(key, support), log_prior)

    def _open_sides(self, key: Key) -> tuple[Side, ...]:
        sides = tuple(side for side, end in self._ends[key].items() if end.is_open)
        ordered = self._ordered[key].values
        if len(sides) == 2 and _share_of_prior(ordered, self.prior[key]) < policy.MOSTLY_RULED_OUT:
            return ()  # these are two sharp modes, one at each end, and are reported as such
        return sides

    def _as_measured(self, key: Key) -> np.ndarray:
        """The log-likelihood of the separate measurement that a stated prior stands for."""
        values, places = self._ordered[key]
        found = np.empty(len(values))
        found[places] = -(information.scores(values, self.prior[key]) ** 2) / 2
        return found

    @functools.cached_property
    def _measured(self) -> np.ndarray | float:
        return sum(map(self._as_measured, sorted(self.stated & self.draws.keys())))

    @functools.cached_property
    def _support(self) -> np.ndarray:
        """How well all that is known fits, at each draw."""
        return self.fit.log_terms[0] + self._measured + self._of_artefacts.if_present

    @functools.cached_property
    def _of_artefacts(self) -> _OfArtefacts:
        """Their prior is experience, and so ends a side as a measurement does.

        That is not so for one that the data show. Its size is then an unknown like any other.
        """
        problem = self.fit.problem
        if not problem.switched.any():
            return _OfArtefacts(0.0, 0.0)
        z = np.concatenate(self.fit.sampled.draws.z)[self.fit.judged]
        present = problem.present(z)
        is_open = present.mean(axis=0) < policy.NEARLY_CERTAIN
        found = problem.map(_log_priors_of_artefacts, np.vstack([np.zeros(problem.dim), z]))[:, is_open]
        if_absent = found[0]
        terms = found[1:]
        # The half is what a coordinate of usual size costs, whether or not its artefact is present.
        costs = np.where(present[:, is_open], terms - if_absent + 1 / 2, 0)
        return _OfArtefacts(terms.sum(axis=1), costs.sum(axis=1))

    @functools.cached_property
    def _log_prior(self) -> np.ndarray:
        """Of the free coordinates, without what counts as support."""
        return self.fit.log_terms[1] - self._measured - self._of_artefacts.log_prior

    def _without_the_others(self, key: Key, support: np.ndarray) -> np.ndarray:
        """Less what the unknowns of unrelated groups add to it, whose scatter would hide this one's shape."""
        experiments = self.fit.setup.experiments
        if len(experiments) == 1:
            return support
        groups = {experiments[run].group for run in self.fit.problem.structure.sharing(key)}
        if self.fit.problem.arrangement.shared or len(groups) > 1:
            return support
        (own,) = groups
        return support - sum(each for group, each in self._by_group.items() if group != own and own)

    @functools.cached_property
    def _by_group(self) -> dict[str, np.ndarray]:
        """Each group's part of the support, as far as a quadratic in its own unknowns gives it."""
        problem = self.fit.problem
        z = np.concatenate(self.fit.sampled.draws.z)[self.fit.judged]
        places: dict[str, list[int]] = {}
        for key, at in columns(problem).items():
            groups = {self.fit.setup.experiments[run].group for run in problem.structure.sharing(key)}
            if len(groups) == 1 and "" not in groups:
                places.setdefault(groups.pop(), []).append(at)
        found = {}
        for group, own in places.items():
            x = z[:, own] - z[:, own].mean(axis=0)
            distance = np.sum(x * np.linalg.lstsq(np.atleast_2d(np.cov(x.T)), x.T)[0].T, axis=1)
            terms = np.column_stack([x, distance - distance.mean()])
            found[group] = terms @ np.linalg.lstsq(terms, self._support - self._support.mean())[0]
        return found


@compiled_quickly
def _log_priors_of_artefacts(program: Program, inputs: Inputs, z: Array) -> Array:
    """For each of their coordinates."""
    sites = program.sites(program.traces(inputs, "free", z))
    return jnp.concatenate([jnp.ravel(jnp.asarray(sites[each.name].log_free)) for each in program.artefacts])


def is_a_result(problem: Problem, key: Key) -> bool:
    """Whether it is a parameter that the fit is for, or is worked out from any."""
    sources = [problem.variables[name] for name in (key.name, *problem.structure.depends_on[key.name])]
    return any(each.kind == "param" and not (each.artefact or is_apparatus(each)) for each in sources)


def is_apparatus(variable: Variable) -> bool:
    """Whether it is a nuisance, or a stock's concentration that several experiments share."""
    return variable.kind == "nuisance" or bool(variable.common and variable.group)


def _is_stated(fit: "Fit", key: Key, prior: np.ndarray) -> bool:
    """Whether an unknown's prior is knowledge, as a stock's error is, and not a range that is merely wide."""
    problem = fit.problem
    variable = problem.variables[key.name]
    if variable.kind == "derived":
        return False
    if variable.group or (fit.setup.earlier and key.name in fit.setup.earlier.stated):
        return True
    if variable.role in OF_APPARATUS and variable.role not in _OF_UNKNOWN_SIZE:
        return True
    if _is_random_effect(problem, variable):
        return True
    if len(prior) == 0:
        return False
    low, high = sorted(np.abs(of_sorted(prior, [0.025, 0.975])))
    is_narrow = np.sign(prior[0]) == np.sign(prior[-1]) and high < policy.STATED * low
    stated = problem.prototype.sites[key.name].prior
    is_range = stated is not None and stated.bounds() is not None
    return bool(is_narrow and (variable.kind == "nuisance" or not is_range))


def _is_held(prior: np.ndarray) -> bool:
    """A value that is fixed in one experiment, and fitted in others, has a prior of next to no width."""
    return len(prior) > 0 and bool(prior[-1] - prior[0] <= 1e-7 * max(abs(prior[0]), 1e-6))


def _is_random_effect(problem: Problem, variable: Variable) -> bool:
    """Many unknowns under one normal prior, or one that is given in units of its own spread."""
    prior = problem.prototype.sites[variable.name].prior
    if not isinstance(prior, Normal) or problem.structure.parents[variable.name]:
        return False
    is_standard = not variable.unit and np.all(prior.mean == 0) and np.all(prior.sd == 1)
    return bool(variable.shape or (is_standard and variable.kind == "nuisance"))


def _edges(ordered: np.ndarray, prior: np.ndarray, ess: float) -> dict[Side, Edge]:
    """Those of a vague prior, which a positive quantity's posterior may run on to."""
    if not len(prior) or not _spans_a_decade(ordered):
        return {}
    least, most = of_sorted(prior, [policy.AT_THE_EDGE, 1 - policy.AT_THE_EDGE])
    if most < policy.VAGUE * least:
        return {}
    below = int(ordered.searchsorted(least)) / len(ordered)
    above = 1 - int(ordered.searchsorted(most, "right")) / len(ordered)
    return {Side.BELOW: Edge(below, ess), Side.ABOVE: Edge(above, ess)}


def _share_of_prior(ordered: np.ndarray, prior: np.ndarray) -> float:
    """The share of a prior's twentieths that hold more than a stray part of the posterior."""
    edges = prior[np.arange(1, 20) * len(prior) // 20]
    held = np.diff([0, *ordered.searchsorted(edges, "right"), len(ordered)]) / len(ordered)
    return float(np.mean(held > policy.REACHES_THE_EDGE))


def _spans_a_decade(ordered: np.ndarray) -> bool:
    return bool(ordered[0] > 0 and of_sorted(ordered, 0.975) >= 10 * of_sorted(ordered, 0.025))


def bound_of(draws: np.ndarray, sides: tuple[Side, ...]) -> Bound:
    if len(sides) == 2:
        return Bound(sides)
    if draws.min() > 0:
        return Bound(sides, limit_of(draws, sides[0]))
    return Bound(sides, float(quantiles(draws, 0.975 if sides[0] is Side.BELOW else 0.025)))


def limit_of(draws: np.ndarray, side: Side) -> float:
    """The prior's reach would set a plain quantile, so the limit comes from the last decade alone."""
    sign = 1 if side is Side.BELOW else -1
    logs = np.sort(sign * np.log10(draws))

    def last_decade(limit: float) -> np.ndarray:
        return logs[logs.searchsorted(limit - 1, "right") :]

    limit = of_sorted(logs, 0.975)
    furthest = 1 + of_sorted(logs, 1 - policy.LAST_DECADE * len(last_decade(limit)) / len(logs))
    for _ in range(5):
        limit = min(of_sorted(last_decade(limit), 0.975), furthest)
    return float(10 ** (sign * limit))


def _is_monotonic(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(np.all(steps >= 0) or np.all(steps <= 0))


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    x = x - x.sum() / len(x)
    y = y - y.sum() / len(y)
    return float(x @ y / np.sqrt(x @ x) / np.sqrt(y @ y))


def following(draws: np.ndarray, leader: np.ndarray, bound: Bound) -> Bound | None:
    """The bound that a quantity takes from an open one, if it rises or falls in step with that."""
    scale = np.log if leader.min() > 0 else np.asarray
    led = scale(leader)
    own = np.log(draws) if draws.min() > 0 else draws
    correlation = _correlation(own, led)
    if not abs(correlation) > policy.FOLLOWS:
        return None
    if bound.limit is None:
        return Bound(bound.sides)
    # Draws far out on the leader's closed side can give that correlation by themselves.
    middle = quantiles(led, 0.5)
    on_open_side = led <= middle if bound.sides[0] is Side.BELOW else led >= middle
    if not np.sign(correlation) * _correlation(own[on_open_side], led[on_open_side]) > policy.GOES_ALONG:
        return None
    side = bound.sides[0] if correlation > 0 else bound.sides[0].opposite
    is_function = abs(correlation) > policy.IN_STEP or _is_monotonic(draws[np.argsort(led)])
    if not is_function and _spans_a_decade(np.sort(draws)):
        return bound_of(draws, (side,))
    nearest = draws[np.argsort(np.abs(led - scale(bound.limit)))]
    if is_function:
        return Bound((side,), float(np.median(nearest[:3])))
    return Bound(
        (side,), float(quantiles(nearest[: policy.NEAR_A_LIMIT], 0.975 if side is Side.BELOW else 0.025))
    )


def inherited(draws: np.ndarray, leaders: Iterable[tuple[np.ndarray, Bound]]) -> Bound | None:
    """For a quantity that is worked out after the fit, from the draws and the bounds that the fit has."""
    found = (following(draws, *each) for each in leaders)
    return next((each for each in found if each), None)


def identified(sides: tuple[Side, ...]) -> Identified:
    """The summary's word for a quantity with these open sides."""
    if len(sides) == 1:
        return "bounded above" if sides == (Side.BELOW,) else "bounded below"
    return "not identified" if sides else "identified"
