"""Adaptive importance sampling (Cappé et al., 2008): fit a mixture to its own weighted draws.

As in incremental mixture importance sampling (Raftery and Bao, 2010), new components go to heavy draws. Each
takes its first shape from the curvature there, so it fits a funnel or a ridge at once.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.averaging import Averaging
from mechfit.inference.engine.curvature import expansion
from mechfit.inference.engine.mixture import Mixture
from mechfit.inference.engine.search import Modes
from mechfit.inference.engine.target import Target


class Weighted(NamedTuple):
    z: np.ndarray
    log_weights: np.ndarray
    log_density: np.ndarray

    @classmethod
    def impossible(cls, count: int, dim: int) -> "Weighted":
        """Draws of no weight, to be filled in."""
        return cls(np.zeros((count, dim)), np.full(count, -np.inf), np.full(count, -np.inf))

    @classmethod
    def joined(cls, parts: Sequence["Weighted"]) -> "Weighted":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def efficiency(self) -> float:
        """The effective size of the weights, as a share of their number."""
        return iw.effective_size(self.log_weights) / len(self.z)


class Drawable(Protocol):
    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray: ...

    def log_density(self, z: np.ndarray) -> np.ndarray: ...


def weighed(target: Target, mixture: Drawable, z: np.ndarray) -> Weighted:
    log_weights = np.full(len(z), -np.inf)
    log_density = np.full(len(z), -np.inf)
    inside = np.isfinite(z).all(axis=1)
    if inside.any():
        log_density[inside] = target.log_density(z[inside])
        log_weights[inside] = log_density[inside] - mixture.log_density(z[inside])
    return Weighted(z, np.where(np.isfinite(log_weights), log_weights, -np.inf), log_density)


def weighted_draws(target: Target, mixture: Drawable, count: int) -> Weighted:
    return weighed(target, mixture, mixture.draw(target.rng, count))


@dataclass(frozen=True)
class Adapted:
    mixture: Mixture
    modes: Mixture  # those that matter
    spots: Mixture  # one component at each of some points on the search's trail
    heights: np.ndarray  # the log-density at those
    seen: Weighted | None = None  # the mixture's latest draws

    @classmethod
    def first(cls, target: Target, modes: Modes) -> "Adapted":
        z = np.vstack([modes.ends.z[:1], target.rng.permutation(modes.trail)[: policy.TRAIL]])
        heights = target.log_density(z)
        high = np.flatnonzero(heights >= modes.lowest)[: policy.SPOTS]
        laplace = modes.mixture
        spots = _shaped(target, laplace, z[high])
        important = laplace.take(
            np.flatnonzero(laplace.shares >= min(policy.IMPORTANT, laplace.shares.max()))
        )
        return cls(laplace.twistable(target.density.boxed), important, spots, heights[high])

    def uncovered(self, mixture: Mixture, log_evidence: float) -> np.ndarray:
        """The log of the mass about each spot, if it matters and the mixture seldom draws there."""
        log_densities = self.heights - log_evidence
        log_masses = log_densities + self.spots.log_volumes + self.spots.dim / 2 * np.log(2 * np.pi)
        least = policy.IMPORTANT if mixture.switches else policy.WORTH_COVERING
        seldom = log_densities - proposal(mixture).log_density(self.spots.peaks) > np.log(policy.SELDOM)
        return np.where(seldom & (log_masses > np.log(least)), log_masses, -np.inf)


def proposal(mixture: Mixture) -> Mixture:
    """With wider copies of the main components, which probe the surroundings (Hesterberg, 1995)."""
    if mixture.switches:
        main = mixture.take(np.argsort(-mixture.shares)[: 1 + len(mixture) // 2])
        probes = main.evened().widened(policy.PROBING_WITH_ARTEFACTS)
        return mixture.defensive().joined(probes, policy.PROBES_WITH_ARTEFACTS)
    main = mixture.take(np.argsort(-mixture.shares)[: 1 + len(mixture) // 4])
    return mixture.defensive().joined(main.widened(1 + policy.PROBING / main.dim**0.5), policy.PROBES)


def adapt(target: Target, adapted: Adapted, effort: float = 1.0, *, shaped: bool = True) -> Adapted:
    """Draws that were `seen` before have shown the mixture to be wanting, so it then learns for longer.

    It is content with `effort` times the usual efficiency. Unless they are `shaped`, new components take no
    curvature from the density.
    """
    mixture = Averaging.of(adapted.mixture) if adapted.mixture.switches else adapted.mixture
    drawn = adapted.seen
    again = adapted.seen is not None
    count = policy.ROUND * max(4, target.dim // 2, len(mixture) // 4)
    # A component's cost, and the draws that determine it, grow with the unknowns.
    unknowns = target.dim - int(target.density.switched.sum()) // 2  # an artefact is mostly absent
    most = len(mixture) + int(policy.MOST_NEW_COMPONENTS * min(1, policy.FEW_UNKNOWNS / target.dim) ** 3)
    rounds = target.learning.rounds
    if target.density.averages:
        most = len(mixture) + policy.NEW_WITH_ARTEFACTS
    good = effort * _good_efficiency(target, again=again)
    efficiency = 0.0
    pool: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=3)  # the last rounds' points and weights
    for done in range(rounds):
        if done > 0 or drawn is None:
            more = 2 if done > 2 and len(mixture) > 1 else 1
            drawn = weighted_draws(target, proposal(mixture), target.affordable(more * count))
        if drawn.efficiency == 0 or target.spent:
            break
        log_weights = _for_every_mode(adapted.modes, drawn.z, with_outskirts(drawn))
        pool.append(thinned(target, drawn.z, log_weights, policy.FITTED_FOR_AN_UNKNOWN * unknowns))
        z, weights = map(np.concatenate, zip(*pool, strict=True))
        few = len(mixture) < policy.FEW_COMPONENTS and not mixture.switches
        mixture = mixture.fitted(z, weights, steps=2 if few else 1)

        uncovered = adapted.uncovered(mixture, iw.log_mean(drawn.log_weights))
        before = efficiency
        efficiency = iw.effective_size(log_weights) / len(drawn.z)
        full = len(mixture) >= most
        finished = done > 0 and efficiency >= good and (full or not np.isfinite(uncovered).any())
        stalled = (
            full and few and done > 2 and policy.LEAST_EFFICIENCY < efficiency < policy.PROGRESS * before
        )
        hopeless = 2 * done >= rounds and iw.effective_size(iw.clipped(log_weights, 3)) < policy.TOO_FEW
        if finished or stalled or hopeless:
            break

        only_fitting = (done == 0 and not again) or done >= rounds - 2
        if full or only_fitting:
            continue
        mixture = _with(mixture, adapted.spots.take(_likely(target, uncovered)))
        if efficiency < good and (done > 1 or again):
            heavy = drawn.z[_likely(target, policy.HEAVINESS * log_weights)]
            if shaped and done % 2:  # curvature suits a funnel, and a neighbour's broad shape suits a shell
                mixture = _with(mixture, _shaped(target, mixture, heavy))
            else:
                mixture = mixture.grown(target.rng, heavy)
    return replace(adapted, mixture=mixture, seen=drawn)


def _good_efficiency(target: Target, *, again: bool) -> float:
    share = target.learning.content
    if again:
        return share * policy.GOOD_AGAIN
    return policy.GOOD_IF_COSTLY if target.density.costly else share * policy.GOOD


def _likely(target: Target, log_weights: np.ndarray) -> np.ndarray:
    """A few places, drawn by their weights without replacement."""
    order = np.argsort(-log_weights - target.rng.gumbel(size=len(log_weights)))[: policy.NEW_COMPONENTS]
    return order[np.isfinite(log_weights[order])]


def _shaped(target: Target, near: Mixture, seeds: np.ndarray) -> Mixture:
    """A component at each seed, with the curvature that is there."""
    curvatures = expansion(target, seeds, near.curvatures_near(target.rng, seeds))[1]
    curvatures += np.diag(~target.density.switched / policy.SEED_WIDTH**2)
    switched = near.switches.columns if near.switches else None
    return Mixture.from_curvatures(np.ones(len(seeds)), seeds, curvatures, switched)


def _with(mixture: Mixture, added: Mixture) -> Mixture:
    assert mixture.unbent is not None
    return mixture.joined(added.within(mixture.unbent), len(added) / (len(added) + 2 * len(mixture)))


def with_outskirts(drawn: Weighted) -> np.ndarray:
    """Log-weights for the posterior blended with a tempered copy of itself.

    A thin tail or plateau with 1% of the mass is too rarely drawn to be learned, and would be silently left
    out. In the tempered copy it is prominent.
    """
    power = 1 / (1 + policy.TEMPERING / drawn.z.shape[1] ** 0.5)
    flat = np.where(
        np.isfinite(drawn.log_weights), drawn.log_weights + (power - 1) * drawn.log_density, -np.inf
    )
    return np.log(
        (1 - policy.TEMPERED) * iw.normalised(drawn.log_weights) + policy.TEMPERED * iw.normalised(flat)
    )


def _for_every_mode(modes: Mixture, z: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    """Each mode keeps part of Laplace's share. Early weights are so uneven that they could lose it for
    good."""
    if len(modes) == 1:
        return log_weights
    labels = modes.responsibilities(np.nan_to_num(z)).argmax(axis=0)
    weights = np.exp(log_weights)
    found = np.bincount(labels, weights, len(modes)) + 1e-300
    return log_weights + np.log(np.maximum(policy.KEPT_OF_A_MODE * modes.shares / found, 1))[labels]


def thinned(
    target: Target, z: np.ndarray, log_weights: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` of the draws, with weights that sum to their effective size. No few may dominate.

    They are thinned by the root of their weight, so a small mode keeps enough points to show its shape.
    """
    if not len(z):
        return z, log_weights
    clipped = iw.clipped(log_weights, 3 + target.dim // 2)
    chance = np.minimum(most * iw.normalised(clipped / 2), 1)
    kept = np.flatnonzero(target.rng.random(len(z)) < chance)
    return z[kept], iw.counted(clipped[kept] - np.log(chance[kept]))
