"""Local-global Markov chains (Samsonov et al., 2022), for a mixture of transport maps that has holes.

Importance sampling gives a draw in a hole an enormous weight. Here walkers jump by iterated sampling
importance resampling (i-SIR), and between jumps local steps take them into the holes and out again.
"""

import copy

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptive_transport import Adaptation, propose
from mechfit.inference.engine.evidence import Estimate, by_importance
from mechfit.inference.engine.features import Features, Linearised
from mechfit.inference.engine.target import Target
from mechfit.inference.engine.transport import TransportMixture

_WALKERS = policy.WALKERS
_CANDIDATES = policy.CANDIDATES
_SCALE = 0.5  # of a local step, in its component's standard deviations


class LocalGlobal:
    """One run's walkers."""

    def __init__(self, target: Target, adaptation: Adaptation) -> None:
        self.projection = adaptation.projection
        self.mixture = adaptation.proposal(learning=True)
        points, log_weights = adaptation.pooled()
        weights = iw.normalised(np.minimum(log_weights, np.quantile(log_weights, 0.997)))
        self.points = points.take(iw.resample(target.rng, weights, _WALKERS))
        self.log_densities = Features(target, self.projection).log_density(self.points.x)
        self.typical = np.median(log_weights[iw.resample(target.rng, weights, 1000)])  # a log-weight
        self.width = policy.PATCH_WIDTH  # of a local step
        self.widest = 1.5 * self.points.x.std(axis=0) + 1e-6
        self.waited = np.zeros(_WALKERS)  # steps since each walker last jumped
        self.offered: list[np.ndarray] = []  # the log-weights of all that the mixture drew
        self.reached: list[np.ndarray] = []  # whether it could have drawn each walker

    def walk(self, target: Target, steps: int, *, adapting: bool) -> tuple["LocalGlobal", np.ndarray]:
        """The walkers afterwards, and their free coordinates by (step, walker, dim).

        While `adapting`, the mixture and the local steps change, so the path is only a warm-up.
        """
        own = copy.deepcopy(self)
        features = Features(target, self.projection)
        path = []
        for step in range(1, steps + 1):
            own._global_step(features)
            for _ in range(policy.LOCAL_STEPS):
                accepted = own._local_step(features)
                if adapting:
                    own.width = min(own.width * np.exp((accepted - policy.METROPOLIS_ACCEPTANCE) / 2), 1)
            if adapting and step % policy.STRANDED_AFTER == 0:
                own._adapt()
            path.append(features.free(own.points.x))
        if adapting:
            own.offered.clear()
            own.reached.clear()
        return own, np.array(path)

    def evidence(self) -> Estimate:
        """The mixture's weights measure the part that it reaches, and the walkers that part's share."""
        value, error = by_importance(np.concatenate(self.offered))
        shares = np.mean(self.reached, axis=0) + 1e-9
        return value - np.log(shares.mean()), np.hypot(error, shares.std() / shares.mean() / _WALKERS**0.5)

    def _adapt(self) -> None:
        """A walker that cannot jump has found a part that the mixture lacks, and gets a component there."""
        count = min(10, int(np.sum(self.waited >= policy.STRANDED_AFTER)))
        if count:
            stranded = self.points.take(np.argsort(-self.waited, kind="stable")[:count])
            added = TransportMixture.around(stranded, np.minimum(policy.PATCH_WIDTH, self.widest))
            self.mixture = self.mixture.joined(added, count / _WALKERS / 2)

    def _survival(self, rough: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(policy.FLATTENING * (rough - self.typical + 1), -3, 0))

    def _global_step(self, features: Features) -> None:
        """i-SIR: each walker chooses by weight between its place and some fresh draws."""
        fresh = propose(features, self.mixture, _WALKERS * _CANDIDATES, self._survival)
        offers = np.full(_WALKERS * _CANDIDATES, -np.inf)
        offers[fresh.at] = fresh.log_weights
        own, reached = self._own_weights(features)
        # Row 0 is the walker's own place, and each later row is one candidate for every walker.
        choice = iw.picked(
            features.target.rng, iw.normalised(np.vstack([own, offers.reshape(_CANDIDATES, -1)]))
        )
        moving = np.flatnonzero(reached & (choice > 0))
        attempts = (choice[moving] - 1) * _WALKERS + moving
        chosen = np.searchsorted(fresh.at, attempts)
        self._move(moving, fresh.points.take(chosen), fresh.log_densities[chosen])
        self.waited += 1
        self.waited[moving] = 0
        self.offered.append(offers)
        self.reached.append(reached)

    def _own_weights(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """The log-weight that each walker would have as a fresh draw, and whether it could have been one."""
        rough_terms = self.mixture.rough_terms(self.points.x, self.points.features)
        terms = self.mixture.log_terms(rough_terms, self.points.jacobians)
        rough = self.log_densities - iw.log_sum(rough_terms)
        log_weights = self.log_densities - iw.log_sum(terms) - np.log(self._survival(rough))
        # A jump must be reversible, so a component that is picked by its term has to find the walker.
        claimed = np.flatnonzero(np.isfinite(log_weights))
        components = iw.picked(features.target.rng, iw.normalised(terms[:, claimed]))
        reached = np.zeros(_WALKERS, bool)
        reached[claimed] = self.mixture.finds(features, components, self.points.take(claimed))
        return log_weights, reached

    def _local_step(self, features: Features) -> float:
        """A Metropolis step in a component made at the walker's own place. Returns the share accepted."""
        rng = features.target.rng
        widths = np.minimum(self.width * rng.uniform(0.3, 1.7, (_WALKERS, 1, 1)), self.widest)
        here = TransportMixture.around(self.points, widths)
        x, s = here.solve(features, np.arange(_WALKERS), _SCALE * rng.standard_normal(self.points.x.shape))
        at = np.flatnonzero(np.isfinite(s[:, 0]))
        new = features.linearised(x[at], s[at])
        usable = np.isfinite(new.jacobians).all(axis=(1, 2))
        if not usable.any():
            return 0.0
        at = at[usable]
        new = new.take(usable)
        old = self.points.take(at)
        there = TransportMixture.around(new, widths[at])
        log_densities = features.log_density(new.x)
        gain = log_densities - self.log_densities[at]
        odds = gain + _log_step(there, np.arange(len(at)), old) - _log_step(here, at, new)
        good = np.flatnonzero(np.isfinite(odds) & (odds > -rng.exponential(size=len(at))))
        good = good[there.finds(features, good, old.take(good))]
        self._move(at[good], new.take(good), log_densities[good])
        return len(good) / _WALKERS

    def _move(self, walkers: np.ndarray, points: Linearised, log_densities: np.ndarray) -> None:
        self.points.x[walkers] = points.x
        self.points.features[walkers] = points.features
        self.points.jacobians[walkers] = points.jacobians
        self.log_densities[walkers] = log_densities


def _log_step(mixture: TransportMixture, components: np.ndarray, points: Linearised) -> np.ndarray:
    steps = mixture.white(components, points.x, points.features) / _SCALE
    return mixture.log_determinants(components, points.jacobians) - np.sum(steps**2, axis=1) / 2
