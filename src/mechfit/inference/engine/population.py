"""Population Monte Carlo (Cappé et al., 2008), from the priors to the posterior, with no search.

It works in the coordinates of a `Projection`, which leave so few unknowns that draws from the priors cover
them. While it learns, each draw is weighed against all the proposals so far (Cornuet et al., 2012), so none
is wasted and nothing that was once seen is forgotten. Those weights are a little biased, because the
proposals were fitted to the very same draws. The draws that are kept are therefore fresh ones.
"""

from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import jumps
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import Weighted
from mechfit.inference.engine.components import Components, Points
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
    dim: int
    artefacts: np.ndarray  # the coordinates of those that may be present
    chances: np.ndarray  # theirs, before the data are seen

    @classmethod
    def of(cls, density: Density, projection: Projection) -> "Space":
        chances = np.where(np.isnan(density.held), density.chances, _SURE * density.held)
        return cls(
            projection, density.dim, np.flatnonzero(density.switched)[chances > 0], chances[chances > 0]
        )

    @property
    def prior(self) -> Components:
        """It is a little wider than the priors are."""
        return Components.standard(self.chances, len(self.projection.others)).doubted()

    @property
    def log_ruled_out(self) -> float:
        """What the density counts for the artefacts that are ruled out, each at a standard normal's zero."""
        count = self.dim - len(self.artefacts) - len(self.projection.others) - len(self.projection.projected)
        return -count / 2 * np.log(2 * np.pi)

    def drawn(self, rng: np.random.Generator, mixture: Components, count: int) -> tuple[Points, np.ndarray]:
        """The same draws as the mixture has them, and as rows of coordinates."""
        points, projected = mixture.draw(rng, count, len(self.projection.projected))
        columns = np.zeros((self.dim, count))
        columns[self.artefacts] = points.sizes + PRESENT * points.present
        columns[list(self.projection.others)] = points.others
        columns[list(self.projection.projected)] = projected
        return points, columns.T

    def points(self, rows: np.ndarray) -> Points:
        others, projected = (
            rows.T[list(each)] for each in (self.projection.others, self.projection.projected)
        )
        present = is_present(rows.T[self.artefacts])
        sizes = present * (rows.T[self.artefacts] - PRESENT)
        return Points.of(np.vstack([np.ones(len(rows)), present, sizes, others]), projected, len(present))


class Proposal(NamedTuple):
    """What a run has learned. It draws a projection's coordinates."""

    space: Space
    mixture: Components

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.space.drawn(rng, self.mixture, count)[1][rng.permutation(count)]

    def log_density(self, z: np.ndarray) -> np.ndarray:
        return self.mixture.log_density(self.space.points(z)) + self.space.log_ruled_out

    def weighted(self, target: Target, count: int) -> Weighted:
        """In free coordinates."""
        drawn = self.draw(target.rng, count)
        z, log_density, heights = Projected(target, self.space.projection).unfolded(drawn)
        return Weighted(z, heights - self.log_density(drawn), log_density)


class _Seen(NamedTuple):
    """All the draws from which a run learns."""

    points: Points
    heights: np.ndarray
    proposals: Components  # whose shares are their numbers of draws
    log_proposals: np.ndarray

    @classmethod
    def drawn(cls, target: Target, space: Space, proposal: Components, count: int) -> "_Seen":
        points, rows = space.drawn(target.rng, proposal, count)
        counted = Components.joined([proposal], [count])
        return cls(
            points,
            Projected(target, space.projection).log_density(rows),
            counted,
            counted.log_density(points),
        )

    def joined(self, new: "_Seen") -> "_Seen":
        of_old = np.logaddexp(self.log_proposals, new.proposals.log_density(self.points))
        of_new = np.logaddexp(new.log_proposals, self.proposals.log_density(new.points))
        return _Seen(
            self.points.joined(new.points),
            np.append(self.heights, new.heights),
            Components.joined([self.proposals, new.proposals], [len(self.heights), len(new.heights)]),
            np.append(of_old, of_new),
        )

    @property
    def log_weights(self) -> np.ndarray:
        return self.heights - self.log_proposals


def learned(target: Target, space: Space, size: float) -> Proposal | None:
    """From draws with this effective size, or None if the posterior is too thin to get there."""
    rng = target.rng
    seen = _Seen.drawn(target, space, space.prior, policy.FIRST_POPULATION)
    best = np.sort(seen.log_weights)[::-1]
    is_thin = best[policy.ELITE // 20] - best[policy.ELITE] > policy.THIN
    if not np.isfinite(best[policy.ELITE]) or (is_thin and space.projection.wide == policy.MOST_WIDE_PRIORS):
        return None
    fits: list[Components] = []
    while True:
        points, weights = _elite(rng, seen, size)
        fitted = _patched(rng, fits[-1], seen) if fits else _scattered(rng, space.prior, points, weights)
        for _ in range(policy.POPULATION_STEPS):
            fitted = fitted.fitted(points, weights, space.chances)
        fits.append(fitted)
        reached = iw.effective_size(seen.log_weights)
        if reached >= size:
            return Proposal(space, _defended(fits[-policy.FITS_IN_A_PROPOSAL :], space.prior))
        count = len(seen.heights)
        if target.spent or count > policy.PATIENT_POPULATION + reached / policy.AVERAGING.least_efficiency:
            return None
        more = max(int(policy.GROWTH * count), policy.ROUND)
        seen = seen.joined(_Seen.drawn(target, space, fitted, more))


def _elite(rng: np.random.Generator, seen: _Seen, count: float) -> tuple[Points, np.ndarray]:
    """About so many points to fit, with weights that sum to their effective number. No few may dominate.

    At first that leaves only the best of the draws, as in the cross-entropy method (Rubinstein, 1999).
    """
    log_weights = seen.log_weights
    weights = np.exp(np.minimum(log_weights - np.partition(log_weights, -policy.ELITE)[-policy.ELITE], 0))
    chances = np.minimum(weights * max(count / weights.sum(), 1), 1)
    kept = np.flatnonzero(rng.random(len(weights)) < chances)
    return seen.points.take(kept), iw.counted(np.log(weights[kept] / chances[kept]))


def _scattered(
    rng: np.random.Generator, prior: Components, points: Points, weights: np.ndarray
) -> Components:
    """The first components, each at one of these points."""
    seeds = rng.choice(len(weights), policy.POPULATION_COMPONENTS, replace=False, p=weights / weights.sum())
    found = prior.take(np.zeros_like(seeds))
    found.slopes[..., 0] = points.others[:, seeds].T
    return found._replace(roots=found.roots * points.others.std(axis=1) / 2)


def _patched(rng: np.random.Generator, mixture: Components, seen: _Seen) -> Components:
    """With its weakest components moved to heavy draws."""
    weakest = np.argsort(mixture.shares)[: policy.NEW_COMPONENTS]
    heaviness = policy.HEAVINESS * seen.log_weights + rng.gumbel(size=len(seen.heights))
    return mixture.moved(weakest, seen.points.take(np.argpartition(-heaviness, len(weakest))[: len(weakest)]))


def _defended(fits: list[Components], prior: Components) -> Components:
    """Later fits count for more. Wider copies and the priors probe the surroundings (Hesterberg, 1995)."""
    fitted = Components.joined(fits, [2**at for at in range(len(fits))])
    shares = [policy.POPULATION_PROBES, policy.FROM_THE_PRIORS]
    return Components.joined([fitted, fits[-1].doubted().widened(), prior], [1 - sum(shares), *shares])


def started(target: Target, proposal: Proposal, count: int) -> jumps.Jumpers:
    """Walkers in the projection's coordinates, for a posterior in which the proposal has holes."""
    return jumps.started(Projected(target, proposal.space.projection), proposal, count)


def walked(
    target: Target, jumpers: jumps.Jumpers, rows: int, thin: int, *, projection: Projection
) -> tuple[jumps.Jumpers, np.ndarray]:
    """As `jumps.walk`, with the path in free coordinates."""
    jumpers, path = jumps.walk(Projected(target, projection), jumpers, rows, thin)
    return jumpers, projection.unfolded(target.density, np.concatenate(path))[0].reshape(path.shape)
