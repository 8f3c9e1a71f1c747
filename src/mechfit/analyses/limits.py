"""Which quantities the data measure, which they only bound, and which they do not measure at all.

A side of a posterior is open if it is the prior that ends it. That is so if the data fit as well in that
tail as they do further in, or if a vague prior is filled to its end. Whatever runs off in step with an open
quantity is open too.
"""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from mechfit.analyses import information, policy
from mechfit.data.checks import Bound, Side
from mechfit.data.quantiles import quantiles
from mechfit.data.roles import OF_APPARATUS, Role
from mechfit.keys import Key
from mechfit.language.continuous import Normal
from mechfit.language.naming import columns, scalars
from mechfit.language.problem import Problem
from mechfit.language.trace import Variable
from mechfit.results.common import Identified

if TYPE_CHECKING:
    from mechfit.analyses.fit import Fit

# The priors of these say only that the size is unknown. Those of the other apparatus say what is usual.
_OF_UNKNOWN_SIZE = Role.BASELINE, Role.GAIN


class Limits:
    """The bounds of one fit's numbers. One that the data measure has none."""

    def __init__(self, fit: "Fit") -> None:
        self.fit = fit
        self.prior = scalars(fit.problem, fit.prior)
        judged = fit.sampled.mixing if fit.sampled.sound else ()
        self.keys = [Key(key) for key in judged if np.isfinite(fit.sampled.scalars[key]).all()]
        self.stated = {key for key in self.keys if _is_stated(fit, key, self.prior[key])}
        sizes = {key: fit.sampled.scalars[key].ravel()[fit.judged] for key in self.keys}
        self.draws = {key: each for key, each in sizes.items() if np.ptp(each) > 0}

    @functools.cached_property
    def bounds(self) -> dict[Key, Bound]:
        """Also of the nuisances whose priors stand for separate measurements."""
        exempt = self._exempt()
        draws = {key: each for key, each in self.draws.items() if key not in exempt}
        opened = {key: self._open_sides(key) for key in draws}
        variables = self.fit.problem.variables
        leaders = [
            key
            for key in draws
            if opened[key] and not (key in self.stated and is_apparatus(variables[key.name]))
        ]
        # The limit of a constant is surer than that of its logarithm, which then takes it over.
        leaders.sort(key=lambda key: not spans_a_decade(draws[key]))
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
        return _flat_sides(values, self._support, self._log_prior) if self.fit.problem.has_likelihood else ()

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

    def _open_sides(self, key: Key) -> tuple[Side, ...]:
        draws = self.draws[key]
        sides = set(_filled_sides(draws, self.prior[key]))
        if self.fit.problem.has_likelihood and key.name not in self._of_populations:
            support = self._support
            if key in self.stated:  # what only its own prior fixes is not measured by these data
                is_alone = not is_apparatus(self.fit.problem.variables[key.name])
                support = support - self._as_measured(key) if is_alone else self.fit.log_terms[0]
            sides.update(_flat_sides(draws, self._without_the_others(key, support), self._log_prior))
        if len(sides) == 2 and _share_of_prior(draws, self.prior[key]) < policy.MOSTLY_RULED_OUT:
            return ()  # these are two sharp modes, one at each end, and are reported as such
        return tuple(side for side in Side if side in sides)

    def _as_measured(self, key: Key) -> np.ndarray:
        """The log-likelihood of the separate measurement that a stated prior stands for."""
        return -(information.scores(self.draws[key], self.prior[key]) ** 2) / 2

    @functools.cached_property
    def _support(self) -> np.ndarray:
        """How well all that is known fits, at each draw."""
        measured = sum(map(self._as_measured, sorted(self.stated & self.draws.keys())))
        return self.fit.log_terms[0] + measured + self._of_artefacts

    @functools.cached_property
    def _of_artefacts(self) -> np.ndarray:
        """Their log-prior at each draw. It is experience, and so ends a side as a measurement does.

        That is not so for one that the data show. Its size is then an unknown like any other.
        """
        problem = self.fit.problem
        z = np.concatenate(self.fit.sampled.draws.z)[self.fit.judged]
        present = problem.present(z)
        present &= present.mean(axis=0) < policy.NEARLY_CERTAIN
        found = np.zeros(len(z))
        has_any = present.any(axis=1)
        if has_any.any():
            without = z[has_any]
            without[:, problem.switched] = np.where(present[has_any], 0.0, without[:, problem.switched])
            found[has_any] = self.fit.log_terms[1][has_any] - problem.log_terms(without)[1]
        # The half is what a coordinate of usual size costs, whether or not its artefact is present.
        return found + present.sum(axis=1) / 2

    @functools.cached_property
    def _log_prior(self) -> np.ndarray:
        """Of the free coordinates, without what `_of_artefacts` counts."""
        return self.fit.log_terms[1] - self._of_artefacts

    def _without_the_others(self, key: Key, support: np.ndarray) -> np.ndarray:
        """Less what the unknowns of unrelated groups add to it, whose scatter would hide this one's shape."""
        experiments = self.fit.setup.experiments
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
    low, high = np.sort(np.abs(quantiles(prior, [0.025, 0.975])))
    is_narrow = np.all(np.sign(prior) == np.sign(prior[0])) and high < policy.STATED * low
    stated = problem.prototype.sites[key.name].prior
    is_range = stated is not None and stated.bounds() is not None
    return bool(is_narrow and (variable.kind == "nuisance" or not is_range))


def _is_held(prior: np.ndarray) -> bool:
    """A value that is fixed in one experiment, and fitted in others, has a prior of next to no width."""
    return bool(np.ptp(prior) <= 1e-7 * max(abs(prior[0]), 1e-6))


def _is_random_effect(problem: Problem, variable: Variable) -> bool:
    """Many unknowns under one normal prior, or one that is given in units of its own spread."""
    prior = problem.prototype.sites[variable.name].prior
    if not isinstance(prior, Normal) or problem.structure.parents[variable.name]:
        return False
    is_standard = not variable.unit and np.all(prior.mean == 0) and np.all(prior.sd == 1)
    return bool(variable.shape or (is_standard and variable.kind == "nuisance"))


def _flat_sides(draws: np.ndarray, support: np.ndarray, log_prior: np.ndarray) -> tuple[Side, ...]:
    """The sides whose outermost draws fit no worse than those further in, and where the prior runs out.

    The second condition spares a side that the data end abruptly, with no draws beyond to show the misfit.
    """
    order = np.argsort(draws)
    tail, start, end = (round(share * len(order)) for share in (policy.TAIL, *policy.SHOULDER))
    found = []
    for side, inwards in [(Side.BELOW, order), (Side.ABOVE, order[::-1])]:
        outer = inwards[:tail]
        inner = inwards[start:end]
        counts = [len(np.unique(draws[each])) for each in (outer, inner)]
        if min(counts) < policy.FEWEST_IN_A_TAIL:
            continue
        error = np.sqrt(support[outer].var() / counts[0] + support[inner].var() / counts[1])
        misfit = support[inner].mean() - support[outer].mean()
        fall_of_prior = log_prior[inner].mean() - log_prior[outer].mean()
        is_flat = misfit - 2 * error < policy.FLAT and misfit + 2 * error < policy.FALLING
        if is_flat and fall_of_prior > policy.FALLING:
            found.append(side)
    return tuple(found)


def _filled_sides(draws: np.ndarray, prior: np.ndarray) -> list[Side]:
    """The ends of a vague prior that a positive quantity's posterior runs on to."""
    prior = prior[np.isfinite(prior)]
    if not spans_a_decade(draws) or not len(prior):
        return []
    least, most = quantiles(prior, [policy.AT_THE_EDGE, 1 - policy.AT_THE_EDGE])
    if most < policy.VAGUE * least:
        return []
    beyond = {Side.BELOW: draws < least, Side.ABOVE: draws > most}
    return [side for side, each in beyond.items() if each.mean() > policy.REACHES_THE_EDGE]


def _share_of_prior(draws: np.ndarray, prior: np.ndarray) -> float:
    """The share of a prior's twentieths that hold more than a stray part of the posterior."""
    edges = quantiles(prior[~np.isnan(prior)], np.arange(1, 20) / 20)
    held = np.bincount(np.searchsorted(edges, draws), minlength=20) / len(draws)
    return float(np.mean(held > policy.REACHES_THE_EDGE))


def spans_a_decade(draws: np.ndarray) -> bool:
    low, high = quantiles(draws, [0.025, 0.975])
    return bool(draws.min() > 0 and high >= 10 * low)


def bound_of(draws: np.ndarray, sides: tuple[Side, ...]) -> Bound:
    if len(sides) == 2:
        return Bound(sides)
    if draws.min() > 0:
        return Bound(sides, limit_of(draws, sides[0]))
    return Bound(sides, float(quantiles(draws, 0.975 if sides[0] is Side.BELOW else 0.025)))


def limit_of(draws: np.ndarray, side: Side) -> float:
    """The prior's reach would set a plain quantile, so the limit comes from the last decade alone."""
    sign = 1 if side is Side.BELOW else -1
    logs = sign * np.log10(draws)
    limit = quantiles(logs, 0.975)
    furthest = 1 + quantiles(logs, 1 - policy.LAST_DECADE * np.mean(logs > limit - 1))
    for _ in range(5):
        limit = min(quantiles(logs[logs > limit - 1], 0.975), furthest)
    return float(10 ** (sign * limit))


def _is_monotonic(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(np.all(steps >= 0) or np.all(steps <= 0))


def following(draws: np.ndarray, leader: np.ndarray, bound: Bound) -> Bound | None:
    """The bound that a quantity takes from an open one, if it rises or falls in step with that."""
    scale = np.log if leader.min() > 0 else np.asarray
    led = scale(leader)
    correlation = np.corrcoef(np.log(draws) if draws.min() > 0 else draws, led)[0, 1]
    if not abs(correlation) > policy.FOLLOWS:
        return None
    if bound.limit is None:
        return Bound(bound.sides)
    side = bound.sides[0] if correlation > 0 else bound.sides[0].opposite
    is_function = abs(correlation) > policy.IN_STEP or _is_monotonic(draws[np.argsort(led)])
    if spans_a_decade(draws) and not is_function:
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
