"""Population Monte Carlo (Cappé et al., 2008), from the priors to the posterior, with no search.

It works in the coordinates of a `Projection`, which leave so few unknowns that draws from the priors cover
them. While it learns, each draw is weighed against all the proposals so far (Cornuet et al., 2012), so none
is wasted and nothing that was once seen is forgotten. Those weights are a little biased, because the
proposals were fitted to the very same draws. The draws that are kept are therefore fresh ones.
"""

from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import Weighted
from mechfit.inference.engine.components import Components, Points
from mechfit.inference.engine.projection import Projection
from mechfit.inference.engine.target import Target
from mechfit.language.density import Density
from mechfit.language.transforms import PRESENT

_SURE = 1 - 1e-9  # the chance of an artefact that is taken as present; at one its odds would be infinite


class Evaluated(NamedTuple):
    z: np.ndarray
    log_density: np.ndarray  # of those
    heights: np.ndarray  # the same in the projection's coordinates


class Space(NamedTuple):
    """How a mixture's points become a density's."""

    projection: Projection
    artefacts: np.ndarray  # the coordinates of those that may be present
    chances: np.ndarray  # theirs, before the data are seen

    @classmethod
    def of(cls, density: Density, projection: Projection) -> "Space":
        chances = np.where(np.isnan(density.held), density.chances, _SURE * density.held)
        return cls(projection, np.flatnonzero(density.switched)[chances > 0], chances[chances > 0])

    @property
    def prior(self) -> Components:
        """It is a little wider than the priors are."""
        return Components.standard(self.chances, len(self.projection.others)).doubted()

    def drawn(self, rng: np.random.Generator, proposal: Components, count: int) -> tuple[Points, np.ndarray]:
        return proposal.draw(rng, count, len(self.projection.projected))

    def evaluated(self, target: Target, points: Points, projected: np.ndarray) -> Evaluated:
        whole = np.zeros((target.dim, projected.shape[1]))
        whole[self.artefacts] = points.sizes + PRESENT * points.present
        whole[list(self.projection.others)] = points.others
        whole[list(self.projection.projected)] = projected
        z, log_jacobian = self.projection.unfolded(target.density, whole.T)
        outside = ~np.isfinite(z.sum(axis=1) + log_jacobian)
        z[outside] = 0
        log_density = target.log_density(z)
        log_density[outside] = log_jacobian[outside] = -np.inf
        # The density counts a standard normal's zero for each artefact that is ruled out.
        ruled_out = (len(target.density.held) - len(self.artefacts)) / 2 * np.log(2 * np.pi)
        return Evaluated(z, log_density, log_density + log_jacobian + ruled_out)


class Proposal(NamedTuple):
    """What a run has learned, for the draws that are kept."""

    space: Space
    mixture: Components

    def weighted(self, target: Target, count: int) -> Weighted:
        points, projected = self.space.drawn(target.rng, self.mixture, count)
        found = self.space.evaluated(target, points, projected)
        log_weights = found.heights - self.mixture.log_density(points)
        order = target.rng.permutation(count)
        return Weighted(found.z[order], log_weights[order], found.log_density[order])


class _Seen(NamedTuple):
    """All the draws from which a run learns."""

    points: Points
    heights: np.ndarray
    proposals: Components  # whose shares are their numbers of draws
    log_proposals: np.ndarray

    @classmethod
    def drawn(cls, target: Target, space: Space, proposal: Components, count: int) -> "_Seen":
        points, projected = space.drawn(target.rng, proposal, count)
        counted = Components.joined([proposal], [count])
        return cls(
            points, space.evaluated(target, points, projected).heights, counted, counted.log_density(points)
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
    if np.isfinite(seen.heights).sum() < policy.ELITE:
        return None
    fits: list[Components] = []
    while True:
        points, weights = _elite(rng, seen)
        fitted = _patched(rng, fits[-1], seen) if fits else _scattered(rng, space.prior, points, weights)
        for _ in range(policy.POPULATION_STEPS):
            fitted = fitted.fitted(points, weights, space.chances)
        fits.append(fitted)
        reached = iw.effective_size(seen.log_weights)
        if reached >= size:
            return Proposal(space, _defended(fits[-policy.FITS_IN_A_PROPOSAL :], space.prior))
        count = len(seen.heights)
        if target.spent or count > policy.PATIENT_POPULATION + reached / policy.LEAST_WITH_ARTEFACTS:
            return None
        more = max(int(policy.GROWTH * count), policy.ROUND)
        seen = seen.joined(_Seen.drawn(target, space, fitted, more))


def _elite(rng: np.random.Generator, seen: _Seen) -> tuple[Points, np.ndarray]:
    """The points to fit, with weights that sum to their effective number. No few of them may dominate.

    At first that leaves only the best of the draws, as in the cross-entropy method (Rubinstein, 1999).
    """
    log_weights = seen.log_weights
    weights = np.exp(np.minimum(log_weights - np.partition(log_weights, -policy.ELITE)[-policy.ELITE], 0))
    chances = np.minimum(weights * max(policy.FITTED_POPULATION / weights.sum(), 1), 1)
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
