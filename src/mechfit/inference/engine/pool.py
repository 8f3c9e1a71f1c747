"""The draws from which a run of population Monte Carlo learns.

Each is weighed against all the proposals so far (Cornuet et al., 2012). A heavy draw so becomes lighter when
a later proposal covers its place, and what was once seen is not forgotten.
"""

from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.components import Components, Terms


class _Round(NamedTuple):
    proposal: Terms
    draws: int

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Of all its draws together."""
        return self.proposal.log_density(points) + np.log(self.draws)


class Pool(NamedTuple):
    """Light draws play roulette, and one that survives counts for more."""

    points: np.ndarray
    heights: np.ndarray
    log_survivals: np.ndarray
    log_proposals: np.ndarray  # the density of all the rounds' draws
    rounds: tuple[_Round, ...]

    @classmethod
    def of(cls, points: np.ndarray, heights: np.ndarray, proposal: Components) -> "Pool":
        only = _Round(proposal.terms(), len(heights))
        return cls(points, heights, np.zeros(len(heights)), only.log_density(points), (only,))

    @property
    def draws(self) -> int:
        return sum(each.draws for each in self.rounds)

    @property
    def log_weights(self) -> np.ndarray:
        return self.heights - self.log_proposals - self.log_survivals

    @property
    def size(self) -> float:
        """The effective one, or less while a draw is so heavy that it may stand for an unexplored mode."""
        weights = iw.normalised(self.log_weights)
        return min(1 / (weights @ weights), policy.HEAVIEST / weights.max())

    def joined(self, new: "Pool") -> "Pool":
        """Rounds between the second and the last count as the second.

        That makes draws too heavy where the mixture has since found something, and never too light.
        """
        of_old = np.logaddexp(self.log_proposals, new._log_proposals_at(self.points))
        of_new = np.logaddexp(new.log_proposals, self._log_proposals_at(new.points))
        rounds = [*self.rounds, *new.rounds]
        while len(rounds) > policy.REMEMBERED_ROUNDS:
            rounds[1:3] = [_Round(rounds[1].proposal, rounds[1].draws + rounds[2].draws)]
        return Pool(
            np.concatenate([self.points, new.points], axis=1),
            np.concatenate([self.heights, new.heights]),
            np.concatenate([self.log_survivals, new.log_survivals]),
            np.concatenate([of_old, of_new]),
            tuple(rounds),
        )

    def _log_proposals_at(self, points: np.ndarray) -> np.ndarray:
        return np.logaddexp.reduce([each.log_density(points) for each in self.rounds])

    def _worth_fitting(self, size: float) -> float:
        """A posterior that has taken many draws is intricate, and its shape takes more points."""
        return max(policy.FITTED_POINTS * size, min(policy.FITTED_SHARE * self.draws, policy.MOST_FITTED))

    def thinned(self, rng: np.random.Generator, size: float) -> "Pool":
        kept, _, chances = self._roulette(rng, policy.REMEMBERED_POINTS * self._worth_fitting(size))
        return Pool(
            self.points[:, kept],
            self.heights[kept],
            self.log_survivals[kept] + np.log(chances),
            self.log_proposals[kept],
            self.rounds,
        )

    def elite(self, rng: np.random.Generator, size: float) -> tuple[np.ndarray, np.ndarray]:
        """Points to fit, with weights that sum to their effective number."""
        kept, weights, chances = self._roulette(rng, self._worth_fitting(size))
        weights /= chances
        return self.points[:, kept], weights * (weights.sum() / (weights @ weights))

    def _roulette(self, rng: np.random.Generator, count: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Up to about so many survivors, their weights for a tempered posterior, and the chances they had.

        No few weights may dominate. At first that leaves only the best of the draws, as in the cross-entropy
        method (Rubinstein, 1999).
        """
        log_weights = policy.POPULATION_POWER * self.heights - self.log_proposals - self.log_survivals
        elite = min(policy.ELITE, int(np.isfinite(log_weights).sum()))
        weights = np.exp(np.minimum(log_weights - np.partition(log_weights, -elite)[-elite], 0))
        chances = np.minimum(weights * max(count / weights.sum(), 1), 1)
        kept = np.flatnonzero(rng.random(len(chances)) < chances)
        return kept, weights[kept], chances[kept]
