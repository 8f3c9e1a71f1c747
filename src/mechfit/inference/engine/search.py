"""Find a posterior's modes by multistart optimisation, until few starts would lead anywhere new."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mechfit.errors import InputError
from mechfit.inference import policy
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.curvature import expansion
from mechfit.inference.engine.mixture import Mixture
from mechfit.inference.engine.optimise import Climbs, climb
from mechfit.inference.engine.target import Points, Target, advance

_UNITS = "Check the units of the data, the priors' ranges and the noise level."


@dataclass(frozen=True)
class Modes:
    """The distinct ends of some climbs, highest first."""

    ends: Climbs
    hits: np.ndarray  # the starts that led to each
    probes: np.ndarray  # those of them by which the unseen share is judged
    trail: np.ndarray  # points that the climbs passed, which trace each ridge far out, as in Pathfinder
    switched: np.ndarray | None = None  # the coordinates of artefacts that may be present or absent

    @classmethod
    def of(cls, *parts: "Modes") -> "Modes":
        ends = _joined(parts)
        kept, labels = _distinct(ends)
        return cls(
            Climbs(*(each[kept] for each in ends)),
            np.bincount(labels, np.concatenate([part.hits for part in parts])),
            np.bincount(labels, np.concatenate([part.probes for part in parts])),
            np.vstack([part.trail for part in parts]),
            parts[0].switched,
        )

    @property
    def best(self) -> float:
        return float(self.ends.heights[0])

    @property
    def lowest(self) -> float:
        """The height below which a point is no part of the posterior, or of its outskirts."""
        return self.best - policy.OUTSKIRTS - self.ends.z.shape[1]

    @property
    def starts(self) -> int:
        return int(self.hits.sum())

    @property
    def log_masses(self) -> np.ndarray:
        """By Laplace's approximation, less a constant."""
        return self.ends.heights - np.linalg.slogdet(self.ends.curvatures)[1] / 2

    @property
    def masses(self) -> np.ndarray:
        return iw.normalised(self.log_masses)

    @property
    def mixture(self) -> Mixture:
        """That approximation at each mode that holds any mass, largest first."""
        masses = self.masses
        kept = np.argsort(-masses)[: min(np.sum(masses > np.exp(-policy.NEGLIGIBLE)), policy.MOST_MODES)]
        ends = self.ends
        return Mixture.from_curvatures(
            masses[kept], ends.z[kept], ends.curvatures[kept], self.switched
        ).merged()

    @property
    def important(self) -> int:
        return int(np.sum(self.masses > policy.IMPORTANT))

    @property
    def level(self) -> np.ndarray:
        """Which ends are about as high as the best."""
        return self.ends.heights > self.best - policy.SAME_HEIGHT

    @property
    def unseen(self) -> float:
        """Good and Turing's estimate of the share of starts that would lead to a mode not yet found.

        Ends that are level with the best do not count, for a ridge on which the data leave something free has
        endlessly many.
        """
        lone = self.ends.converged & (self.hits == 1) & ~self.level
        return float(self.probes[lone].sum() / self.probes.sum())


def _joined(parts: Sequence[Modes]) -> Climbs:
    return Climbs(*map(np.concatenate, zip(*(each.ends for each in parts), strict=True)))


def _distinct(ends: Climbs) -> tuple[list[int], np.ndarray]:
    """The distinct ends, and which each joins: the highest whose Laplace approximation holds it."""
    kept: list[int] = []
    labels = np.zeros(len(ends.z), int)
    waiting = np.argsort(-ends.heights)
    while len(waiting):
        highest = waiting[0]
        apart = ends.z[waiting] - ends.z[highest]
        elsewhere = np.sum(apart @ ends.curvatures[highest] * apart, axis=1) > policy.SAME_MODE
        labels[waiting[~elsewhere]] = len(kept)
        kept.append(highest)
        waiting = waiting[elsewhere]
    return kept, labels


def search(targets: Sequence[Target], hints: np.ndarray | None = None) -> list[Modes]:
    """One search for each run. A run may be told that there is more to find, but never where.

    `hints` are each run's first starts, if a like problem has been solved.
    """
    density = targets[0].density
    first = policy.FIRST_STARTS if hints is None else policy.HINTS
    count = _batch_size(targets[0], first)
    given = [possible_draws(target, count).z for target in targets] if hints is None else hints
    starts = [np.resize(each, (count, density.dim)) for each in given]
    found = [Modes.of(each) for each in climbed(targets, starts, [-np.inf] * len(targets), count)]
    refuse_if_hopeless(targets[0], max(each.best for each in found))
    least_hops = 0
    if hints is None and not density.costly:
        least_hops = min(policy.HOPS_FOR_AN_UNKNOWN * density.plain_dim, policy.MOST_FIRST_HOPS)
    while True:
        going = _unfinished(targets, found, first)
        if not going:
            return found
        more = _batch_size(targets[0], max(found[going[0]].starts, least_hops))
        probes = more * 3 // 4 if Modes.of(*found).unseen > policy.UNSEEN else 0
        starts = [
            np.vstack(
                [_screened(targets[at], found[at], probes), _hops(targets[at], found[at], more - probes)]
            )
            for at in going
        ]
        ends = climbed([targets[at] for at in going], starts, [found[at].best for at in going], probes)
        for at, new in zip(going, ends, strict=True):
            earlier = found[at]
            if probes:  # the unseen share is judged by the newest probes alone
                earlier = replace(earlier, probes=np.zeros_like(earlier.probes))
            found[at] = Modes.of(earlier, new)


def _unfinished(targets: Sequence[Target], found: list[Modes], first: int) -> list[int]:
    """The runs that should search on. All do until they have made more than the `first` starts."""
    density = targets[0].density
    budget = targets[0].budget
    overhead = policy.COST_OF_AN_UNKNOWN * min(density.dim, 6)
    if density.black_box:
        overhead = policy.COST_OF_A_SOLVE
    usual = policy.SEARCH_WORK / max(density.cost, density.dim**2, overhead)
    pooled = Modes.of(*found)
    important = np.flatnonzero(pooled.masses > policy.IMPORTANT)
    _, labels = _distinct(_joined(found))
    reached_by_run = np.split(labels, np.cumsum([len(each.hits) for each in found[:-1]], dtype=int))

    def share(modes: Modes, reached: np.ndarray) -> float:
        """Of the usual allowance."""
        lags = modes.best < pooled.best - policy.SAME_HEIGHT
        if lags or pooled.unseen > policy.UNSEEN or modes.starts <= first:
            return max(policy.LAGGING if lags else 1, budget / policy.USUAL_BUDGET)
        lacks_a_mode = modes.starts < policy.MOST_STARTS_ON_A_RIDGE and not np.isin(important, reached).all()
        return policy.RIDGE_SHARE if lacks_a_mode else policy.ROUTINE_SHARE

    due = [min(usual * each, budget / 4) for each in map(share, found, reached_by_run)]
    return [at for at, target in enumerate(targets) if target.evaluations < due[at]]


def _hops(target: Target, modes: Modes, count: int) -> np.ndarray:
    """Basin hopping (Wales and Doye, 1997): high ends, with some coordinates drawn afresh from the prior.

    A false mode often has part of the model right and the rest switched off, and this switches it on again.
    """
    rng = target.rng
    fresh = target.density.draw_prior(target.rng, count)
    parents = modes.ends.z[np.minimum(rng.geometric(policy.HOPS_FROM_THE_BEST, count), len(modes.hits)) - 1]
    redrawn = rng.permuted(np.arange(target.dim) <= target.dim * rng.random((count, 1)) ** 1.5, axis=1)
    return np.where(redrawn, fresh, parents)


def _screened(target: Target, modes: Modes, count: int) -> np.ndarray:
    """The best of many points that take each coordinate from near some end. They find modes among ripples."""
    rng = target.rng
    z = modes.ends.z
    tried = rng.permuted(z[rng.integers(len(z), size=policy.SCREENED * count)], axis=0)
    tried += policy.JITTER * z.std(axis=0) * rng.standard_normal(tried.shape)
    return tried[np.argsort(-target.log_density(tried))[:count]] if count else tried


def _batch_size(target: Target, wanted: int) -> int:
    """The climbs in one run's batch, which are fewer where each needs much memory or time."""
    most = 5e4 / target.dim / (target.dim + target.density.size / 10)
    return int(max(4, min(wanted, most, 64 if target.density.black_box else 256)))


def climbed(
    targets: Sequence[Target], starts: list[np.ndarray], bests: list[float], probes: int
) -> list[Modes]:
    """Each run's climbs, of which the first are its probes. Cheap ones share a batch, which is faster."""
    if targets[0].density.costly:
        each_alone = advance(partial(_climb, probes=probes), targets, starts, np.transpose([bests]))
        return [own for (own,) in each_alone]
    batch = Target(targets[0].density, targets[0].rng)
    found = _climb(batch, np.concatenate(starts), np.array(bests), probes)
    for target in targets:
        target.evaluations += batch.evaluations // len(targets)
    targets[0].failed += batch.failed
    return found


def _climb(target: Target, starts: np.ndarray, bests: np.ndarray, probes: int = 0) -> list[Modes]:
    """For each of equal groups of starts, whose earlier best heights are given."""
    count = len(starts) // len(bests)
    passed = [starts[:0]]
    groups = [np.empty(0, int)]  # to which each point that was passed belongs

    def expanded(z: np.ndarray, at: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        passed.append(z)
        groups.append(at // count)
        return expansion(target, z, last)

    steps = target.learning.steps
    climbs = climb(lambda z, _: target.log_density(z), expanded, starts, policy.CONVERGED, bests, steps)
    trail = np.concatenate(passed)
    owners = np.concatenate(groups)
    thinning = max(1, math.ceil(len(trail) / (policy.TRAIL * len(bests))))
    found = []
    for group in range(len(bests)):
        ends = Climbs(*(each[group * count : (group + 1) * count] for each in climbs))
        found.append(
            Modes(ends, np.ones(count), np.arange(count) < probes, trail[owners == group][::thinning])
        )
    return found


def refuse_if_hopeless(target: Target, best: float) -> None:
    """`best` is the highest log-density yet. Precise data put false modes as low, so the search goes on."""
    if best < policy.HOPELESS:
        starts = possible_draws(target, _batch_size(target, 256)).z
        best = _climb(target, starts, np.array([best]))[0].ends.heights.max()
    if best < policy.HOPELESS and not target.spent:
        raise InputError(
            "The data lie many orders of magnitude further from the model than its noise allows: the best "
            f"fit found has a log-density of {best:.1e}. {_UNITS}"
        )


def possible_draws(target: Target, count: int) -> Points:
    """Prior draws at which the data are possible, of which there may be fewer than `count`."""
    for size in (2 * count, 20_000, 200_000):
        points = target.from_prior(size)
        possible = np.flatnonzero(np.isfinite(points.log_density()))
        if len(possible) >= min(count, 32):
            break
    if len(possible) == 0:
        error = target.density.impossible(points.z[:256])
        # Without a NaN, it may be that the square of a miss overflowed.
        raise error if target.failed else InputError(f"{error} {_UNITS}")
    return points.take(possible[:count])


def overdispersed(target: Target, modes: Modes | Mixture, count: int) -> np.ndarray:
    """Starts for chains: twice as spread as the modes, but drawn back from any cliff or plateau."""
    mixture = modes.mixture if isinstance(modes, Modes) else modes
    rng = target.rng
    components = rng.choice(len(mixture), count, p=mixture.shares)
    tops = mixture.peaks[components]
    steps = 2 * mixture.stretch(components, rng.standard_normal(tops.shape))
    lowest = target.log_density(tops) - 8 - 3 * target.dim
    for _ in range(40):
        fallen = ~(target.log_density(tops + steps) > lowest)
        if not fallen.any():
            break
        steps[fallen] *= 0.7
    return tops + steps
