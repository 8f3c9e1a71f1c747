"""Population Monte Carlo (Cappé et al., 2008), from the priors to the posterior, with no search.

It works in the coordinates of a `Projection`, which leave so few unknowns that draws from the priors cover
them. It learns from a `Pool` of all its draws so far, whose weights are a little biased, because the
proposals were fitted to those very draws. The draws that are kept are therefore fresh ones.
"""

import functools
from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import jumps
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import Weighted
from mechfit.inference.engine.components import Components, Layout
from mechfit.inference.engine.pool import Pool
from mechfit.inference.engine.projection import Projection
from mechfit.inference.engine.target import Target
from mechfit.language.density import Density
from mechfit.language.transforms import PRESENT, is_present

_SURE = 1 - 1e-9  # the chance of an artefact that is taken as present; at one its odds would be infinite


class Projected(Target):
    """A run's density in a projection's coordinates. Its evaluations count as the `whole` run's."""

    def __init__(self, whole: Target, projection: Projection) -> None:
        super().__init__(whole.density, whole.rng, whole.budget)
        self.whole = whole
        self.projection = projection

    def unfolded(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their free coordinates, the log-density of those, and that of the points."""
        z, log_jacobian = self.projection.unfolded(self.density, points)
        outside = ~np.isfinite(z.sum(axis=1) + log_jacobian)
        z[outside] = 0
        log_density = self.whole.log_density(z)
        log_density[outside] = log_jacobian[outside] = -np.inf
        return z, log_density, log_density + log_jacobian

    def log_density(self, z: np.ndarray) -> np.ndarray:
        return self.unfolded(z)[2]


class Space(NamedTuple):
    """How a mixture's points lie in a projection's coordinates."""

    projection: Projection
    layout: Layout
    dim: int
    artefacts: np.ndarray  # the coordinates of those that may be present
    chances: np.ndarray  # theirs, before the data are seen

    @classmethod
    def of(cls, density: Density, projection: Projection) -> "Space":
        chances = np.where(np.isnan(density.held), density.chances, _SURE * density.held)
        artefacts = np.flatnonzero(density.switched)[chances > 0]
        layout = Layout(len(projection.others), len(artefacts), len(projection.projected))
        return cls(projection, layout, density.dim, artefacts, chances[chances > 0])

    @property
    def prior(self) -> Components:
        """It is a little wider than the priors are."""
        return Components.standard(self.layout, self.chances).doubted()

    @property
    def log_ruled_out(self) -> float:
        """What the density counts for the artefacts that are ruled out, each at a standard normal's zero."""
        count = self.dim - len(self.artefacts) - len(self.projection.others) - len(self.projection.projected)
        return -count / 2 * np.log(2 * np.pi)

    def coordinates(self, points: np.ndarray) -> np.ndarray:
        """A row for each point."""
        layout = self.layout
        columns = np.zeros((self.dim, points.shape[1]))
        # A size from a far tail would pass for an absence.
        sizes = np.where(points[layout.sizes] > -PRESENT / 2, points[layout.sizes], np.nan)
        columns[self.artefacts] = sizes + PRESENT * points[layout.present]
        columns[list(self.projection.others)] = points[layout.others]
        columns[list(self.projection.projected)] = points[layout.projected]
        return columns.T

    def points(self, coordinates: np.ndarray) -> np.ndarray:
        layout = self.layout
        columns = coordinates.T
        points = layout.empty(len(coordinates))
        points[layout.others] = columns[list(self.projection.others)]
        points[layout.present] = is_present(columns[self.artefacts])
        points[layout.sizes] = points[layout.present] * (columns[self.artefacts] - PRESENT)
        points[layout.projected] = columns[list(self.projection.projected)]
        return layout.with_squares(points)


class Proposal(NamedTuple):
    """What a run has learned. It draws a projection's coordinates."""

    space: Space
    mixture: Components
    fits: tuple[Components, ...]  # of which that is made
    pools: tuple[Pool, ...]  # what it has learned from, and each sample since
    size: float  # of the first of those, in effective draws

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.space.coordinates(self.mixture.draw(rng, count))[rng.permutation(count)]

    def log_density(self, z: np.ndarray) -> np.ndarray:
        return self.mixture.terms().log_density(self.space.points(z)) + self.space.log_ruled_out

    def weighted(self, target: Target, count: int) -> tuple[Weighted, "Proposal"]:
        """Draws in free coordinates, and this with a memory of them."""
        pool, drawn = _drawn(target, self.space, self.mixture, count)
        order = target.rng.permutation(count)
        return Weighted(*(each[order] for each in drawn)), self._replace(pools=(*self.pools, pool))


def _drawn(target: Target, space: Space, mixture: Components, count: int) -> tuple[Pool, Weighted]:
    """The same draws as the mixture has them, and in free coordinates."""
    points = mixture.draw(target.rng, count)
    z, log_density, heights = Projected(target, space.projection).unfolded(space.coordinates(points))
    pool = Pool.of(points, heights, mixture)
    return pool, Weighted(z, pool.log_weights + (np.log(count) - space.log_ruled_out), log_density)


def learned(target: Target, space: Space, size: float) -> Proposal | None:
    """From draws with this effective size, or None if the posterior is too thin to get there."""
    pool, _ = _drawn(target, space, space.prior, policy.FIRST_POPULATION)
    best = np.sort(pool.log_weights)[::-1]
    is_thin = best[policy.ELITE // 10] - best[policy.ELITE] > policy.THIN
    if not np.isfinite(best[policy.ELITE]) or (is_thin and space.projection.wide > 1):
        return None
    return _learned(target, space, pool.thinned(target.rng, size), (), size)


def relearned(target: Target, proposal: Proposal) -> Proposal | None:
    """From its own samples too, whose heavy draws show what it lacks."""
    size = policy.RELEARNED * proposal.size
    pool = functools.reduce(Pool.joined, (each.thinned(target.rng, size) for each in proposal.pools))
    return _learned(target, proposal.space, pool, proposal.fits, size)


def _learned(
    target: Target, space: Space, pool: Pool, fits: tuple[Components, ...], size: float
) -> Proposal | None:
    rng = target.rng
    mixture = _patched(rng, fits[-1], pool) if fits else None
    best = size if fits else 0.0
    while True:
        points, weights = pool.elite(rng, size)
        mixture = mixture or _scattered(rng, space.prior, points, weights)
        most = policy.POPULATION_COMPONENTS + pool.draws // policy.DRAWS_FOR_A_COMPONENT
        fitted = mixture.fitted(points, weights, space.chances).largest(min(most, policy.MOST_COMPONENTS))
        fits = (*fits, fitted)[-policy.FITS_IN_A_PROPOSAL :]
        reached = pool.size
        if reached >= size:
            return Proposal(space, _defended(fits, space.prior), fits, (pool,), size)
        best = max(best, reached)
        if target.spent or pool.draws > policy.PATIENT_POPULATION + best / policy.LEAST_POPULATION_EFFICIENCY:
            return None
        mixture = _patched(rng, fitted, pool)
        exploring = Components.joined([mixture, fitted.wider()], [1 - policy.EXPLORING, policy.EXPLORING])
        count = np.clip(policy.GROWTH * (pool.draws - policy.FIRST_POPULATION), *policy.POPULATION_ROUND)
        new, _ = _drawn(target, space, exploring, int(count))
        pool = pool.joined(new.thinned(rng, size)).thinned(rng, size)


def _scattered(
    rng: np.random.Generator, prior: Components, points: np.ndarray, weights: np.ndarray
) -> Components:
    """The first components, each at one of these points."""
    seeds = rng.choice(len(weights), policy.POPULATION_COMPONENTS, replace=False, p=weights / weights.sum())
    others = points[prior.layout.others]
    found = prior.take(np.zeros_like(seeds))
    found.slopes[..., 0] = others[:, seeds].T
    return found._replace(roots=found.roots * others.std(axis=1) / 2)


def _patched(rng: np.random.Generator, mixture: Components, pool: Pool) -> Components:
    """With narrow components at heavy draws, whose share is their part in the weights' variance."""
    log_parts = policy.HEAVINESS * pool.log_weights
    heavy = np.argpartition(-log_parts - rng.gumbel(size=len(log_parts)), policy.PATCHES)[: policy.PATCHES]
    patches = mixture.around(pool.points[:, heavy], policy.NARROWEST_PATCH ** rng.random(len(heavy)))
    share = np.clip(iw.normalised(log_parts)[heavy].sum(), *policy.PATCHED)
    return Components.joined([mixture, patches], [1 - share, share])


def _defended(fits: tuple[Components, ...], prior: Components) -> Components:
    """Later fits count for more. Wider copies and the priors probe the surroundings (Hesterberg, 1995)."""
    fitted = Components.joined(fits, [2**at for at in range(len(fits))])
    shares = [policy.POPULATION_PROBES, policy.FROM_THE_PRIORS]
    return Components.joined([fitted, fits[-1].wider(), prior], [1 - sum(shares), *shares])


def started(target: Target, proposal: Proposal, count: int) -> jumps.Jumpers:
    """Walkers in the projection's coordinates, for a posterior in which the proposal has holes."""
    return jumps.started(Projected(target, proposal.space.projection), proposal, count)


def walked(
    target: Target, jumpers: jumps.Jumpers, rows: int, thin: int, *, projection: Projection
) -> tuple[jumps.Jumpers, np.ndarray]:
    """As `jumps.walk`, with the path in free coordinates."""
    jumpers, path = jumps.walk(Projected(target, projection), jumpers, rows, thin)
    return jumpers, projection.unfolded(target.density, np.concatenate(path))[0].reshape(path.shape)
