"""Adaptive importance sampling with a mixture of transport maps, which begins at a search's optima."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import boxes
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import Weighted, thinned
from mechfit.inference.engine.features import Features, Linearised, Projection
from mechfit.inference.engine.mixture import student_draws
from mechfit.inference.engine.search import Modes
from mechfit.inference.engine.target import Target
from mechfit.inference.engine.transport import TransportMixture

_PASS = 8192  # draws


class Drawn(NamedTuple):
    """Those of some attempts that exist and have any weight. `at` is their place among the attempts."""

    at: np.ndarray
    components: np.ndarray
    points: Linearised
    log_densities: np.ndarray
    terms: np.ndarray
    log_weights: np.ndarray


def propose(
    features: Features, mixture: TransportMixture, count: int, survival: Callable[[np.ndarray], np.ndarray]
) -> Drawn:
    """Jacobians are costly, so draws first play roulette, with a `survival` by their rough weight."""
    rng = features.target.rng
    components = rng.choice(len(mixture), count, p=mixture.shares)
    x, s = mixture.solve(features, components, student_draws(rng, count, mixture.dim))
    found = np.flatnonzero(np.isfinite(s[:, 0]))
    log_densities = features.log_density(x[found])
    rough_terms = mixture.rough_terms(x[found], s[found])
    rough = log_densities - iw.log_sum(rough_terms)
    chance = survival(np.where(np.isfinite(rough), rough, -np.inf)) if len(found) else rough
    kept = rng.random(len(found)) < chance

    at = found[kept]
    log_densities = log_densities[kept]
    points = features.linearised(x[at], s[at])
    terms = mixture.log_terms(rough_terms[:, kept], points.jacobians)
    log_weights = log_densities - iw.log_sum(terms) - np.log(chance[kept])
    # Beyond a fold, a draw's own component gives it no density.
    own = np.isfinite(terms[components[at], np.arange(len(at))] + log_weights)
    return Drawn(
        at[own], components[at[own]], points.take(own), log_densities[own], terms[:, own], log_weights[own]
    )


class Adaptation(NamedTuple):
    """What a run has learned so far."""

    projection: Projection
    mixture: TransportMixture
    anchors: Linearised  # points on the manifold, where new components may go
    pool: tuple[tuple[Linearised, np.ndarray], ...] = ()  # the latest rounds' draws, and their log-weights

    @classmethod
    def first(cls, target: Target, modes: Modes, seen: Weighted) -> "Adaptation":
        """From the search's highest ends, and from what a plain mixture has `seen` of the manifold."""
        high = seen.log_density > modes.lowest
        z, weights = thinned(target, seen.z[high], seen.log_weights[high], 4 * policy.FITTED_FOR_AN_UNKNOWN)
        tops = modes.ends.z[modes.ends.heights > modes.lowest]
        features = Features.about(target, np.concatenate([tops, z]))
        x = features.position(np.concatenate([tops, z]))
        known = features.linearised(x, features.at(x))
        anchors = _explored(features, known.take(slice(len(tops))), x, redrawn=1.0)
        if weights.sum() < policy.TOO_FEW * target.dim:
            seeds = anchors.take(_apart(anchors.x, target.dim))
            return cls(features.projection, TransportMixture.around(seeds, policy.MAP_WIDTH), anchors)
        drawn = known.take(slice(len(tops), None))
        seeds = drawn.take(iw.resample(target.rng, weights**0.5, target.dim**2 // 2 + 1))
        mixture = TransportMixture.around(seeds, policy.MAP_WIDTH).fitted(drawn, weights, steps=4)
        return cls(features.projection, mixture, anchors, ((drawn, np.log(weights)),))

    def proposal(self, *, learning: bool) -> TransportMixture:
        """The mixture to draw from: wider, with its small components tried more often than they deserve."""
        evening = 0.5 if learning else 0.7
        widening = 1.15 if learning else 1.05
        shares = iw.normalised(np.log(self.mixture.shares) * evening)
        return dataclasses.replace(self.mixture, shares=shares, scales=widening**2 * self.mixture.scales)

    def pooled(self) -> tuple[Linearised, np.ndarray]:
        points, log_weights = zip(*self.pool, strict=True)
        return Linearised.joined(points), np.concatenate(log_weights)


class AdaptiveTransport:
    """Carries an Adaptation on, by learning from its own weighted draws."""

    def __init__(self, target: Target, adaptation: Adaptation) -> None:
        self.target = target
        self.features = Features(target, adaptation.projection)
        self.mixture = adaptation.mixture
        self.anchors = adaptation.anchors
        self.pool = adaptation.pool

    @property
    def adaptation(self) -> Adaptation:
        return Adaptation(self.features.projection, self.mixture, self.anchors, self.pool)

    def learn(self, rounds: int, good: float) -> float:
        """Returns the efficiency that the last rounds had. It stops early if that is `good`."""
        efficiencies = [0.0]
        for at in range(1, rounds + 1):
            count = self.target.affordable(32 * self.target.dim**2, 512)
            drawn = self._weighted(count, learning=True, exact=False)
            efficiencies.append(iw.effective_size(drawn.log_weights) / count)
            if self.target.spent or not self.pool:
                break
            if at % 6 == 0 and at < rounds - 4:
                self.anchors = _explored(self.features, self.anchors, self.pool[-1][0].x, 0.3)
            self._refit(grow=at < rounds - 1)
            if min(efficiencies[-3:]) > good:
                break
        return float(np.median(efficiencies[-3:]))

    def weighted(self, count: int) -> Weighted:
        passes = np.array_split(range(count), math.ceil(count / _PASS))
        return Weighted.joined([self._weighted(len(each), learning=False, exact=True) for each in passes])

    def patch(self, rounds: int) -> None:
        """Find holes by exact weights, and put small components there."""
        for _ in range(rounds):
            self._weighted(self.target.affordable(_PASS, 512), learning=True, exact=True)
            self._patch()

    def _weighted(self, count: int, *, learning: bool, exact: bool) -> Weighted:
        def survival(rough: np.ndarray) -> np.ndarray:
            flat = _flattened(rough)
            return np.clip(flat / flat.mean(), 0.2 if exact else 0.05, 1)

        mixture = self.adaptation.proposal(learning=learning)
        drawn = propose(self.features, mixture, count, survival)
        found = Weighted.impossible(count, mixture.dim)
        if not len(drawn.at):
            return found
        points = drawn.points
        log_weights = drawn.log_weights
        if exact:
            log_weights += np.log(mixture.shortfall(self.features, points, drawn.terms, drawn.components))
        found.z[drawn.at] = self.features.free(points.x)
        found.log_weights[drawn.at] = log_weights
        found.log_density[drawn.at] = drawn.log_densities + boxes.log_stretch(points.x, self.features.boxed)
        self.pool = (*self.pool[1 - policy.REMEMBERED :], (points, log_weights))
        return found

    def _refit(self, *, grow: bool) -> None:
        points, _ = self.adaptation.pooled()
        weights = np.concatenate([_flattened(log_weights) for _, log_weights in self.pool])
        mixture = self._largest(self.target.dim**2 // 2)
        self._fit(self._grown(mixture) if grow else mixture, points, weights)

    def _grown(self, mixture: TransportMixture) -> TransportMixture:
        """New components go to the heaviest draws, and to anchors that no component covers."""
        count = self.target.dim // 4 + 1
        coverage = iw.log_sum(mixture.rough_terms(self.anchors.x, self.anchors.features))
        coverage += TransportMixture.around(self.anchors, policy.MAP_WIDTH).log_volumes
        uncovered = np.flatnonzero(coverage < -9 - mixture.dim)[::-1]
        if len(uncovered):
            uncovered = uncovered[_apart(self.anchors.x[uncovered], count)]
        newest, log_weights = self.pool[-1]
        heaviest = newest.take(np.argsort(-log_weights)[: (count + 1) // 2])
        seeds = Linearised.joined([heaviest, self.anchors.take(uncovered)])
        # An anchor is used once, but for the first, which is the best fit.
        unused = np.setdiff1d(range(len(coverage)), uncovered)
        self.anchors = self.anchors.take(np.union1d(0, unused).astype(int))
        share = 0.3 * len(seeds.x) / (len(seeds.x) + len(mixture))
        return mixture.joined(TransportMixture.around(seeds, policy.MAP_WIDTH), share)

    def _patch(self) -> None:
        """Heavy draws now count for more than their weight, because it is they that make the error."""
        points, log_weights = self.adaptation.pooled()
        stressed = 1.2 * log_weights
        ceiling = np.sort(stressed)[-1 - int(len(stressed) ** 0.5) // 2]
        weights = iw.normalised(np.minimum(stressed, ceiling))
        spread = np.sqrt(weights @ (points.x - weights @ points.x) ** 2)
        newest, heaviness = self.pool[-1]
        heaviest = newest.take(np.argsort(-heaviness)[: self.target.dim // 3 + 1])
        patches = TransportMixture.around(heaviest, np.minimum(policy.PATCH_WIDTH, 1.1 * spread + 1e-6))
        # Light points are thinned, and those that stay weigh more.
        chance = np.minimum(5000 * weights, 1)
        kept = self.target.rng.random(len(chance)) < chance
        weights = weights[kept] / chance[kept]
        mixture = self._largest(self.target.dim**2 * 3 // 4).joined(patches, 0.03)
        self._fit(mixture, points.take(kept), weights / np.sum(weights**2))

    def _largest(self, count: int) -> TransportMixture:
        order = np.argsort(-self.mixture.shares)[: max(count, 1)]
        return self.mixture.take(order[self.mixture.shares[order] > 2e-5])

    def _fit(self, mixture: TransportMixture, points: Linearised, weights: np.ndarray) -> None:
        fitted = mixture.fitted(points, weights, steps=2)
        # A new component has no draws yet, so its share only fades.
        self.mixture = dataclasses.replace(fitted, shares=0.6 * fitted.shares + 0.4 * mixture.shares)


def _explored(features: Features, anchors: Linearised, known: np.ndarray, redrawn: float) -> Linearised:
    """With more anchors: known points with a share of their coordinates redrawn, projected back onto the
    manifold. Optima all lie on its highest parts, and these do not."""
    rng = features.target.rng
    count = 2 * features.target.dim**2
    fresh = features.position(features.target.density.draw_prior(rng, count))
    x = rng.choice(known, count)
    # The level of the noise does not move the prediction.
    moves = np.nanmax(np.abs(anchors.jacobians), axis=(0, 1), initial=0) > 0
    arrived = features.projected(np.where(moves & (rng.random(x.shape) < redrawn), fresh, x))
    found = Linearised.joined([anchors, arrived])
    return found.take(np.isfinite(found.jacobians).all(axis=(1, 2)))


def _flattened(log_weights: np.ndarray) -> np.ndarray:
    return iw.counted(iw.clipped(policy.FLATTENING * log_weights, int(len(log_weights) ** 0.5)))


def _apart(x: np.ndarray, count: int) -> np.ndarray:
    """The first point, and then each time the one furthest from those chosen."""
    chosen = [0]
    nearest = np.linalg.norm(x - x[0], axis=1)
    while len(chosen) < count and nearest.max() > 0.1:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, np.linalg.norm(x - x[chosen[-1]], axis=1))
    return np.array(chosen)
