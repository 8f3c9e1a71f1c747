"""Markov moves for a batch of points, each shaped by the component of a mixture that it lies in.

A point first draws a component by its responsibility, and the move then keeps the joint distribution of
point and component. So every mode, and every stretch of a curved ridge, gets steps of its own shape.
"""

from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine.mixture import Mixture
from mechfit.inference.engine.target import Points, Target
from mechfit.language.transforms import PRESENT, is_present


def autocorrelation(z: np.ndarray) -> float:
    """The correlation of neighbouring draws, given by (row, walker, dim), in the worst coordinate."""
    centred = z - z.mean(axis=(0, 1))
    return float(np.max(np.sum(centred[1:] * centred[:-1], axis=(0, 1)) / np.sum(centred**2, axis=(0, 1))))


class Tuning(NamedTuple):
    mixture: Mixture
    scale: float  # of a Metropolis step
    step_size: float  # of a leapfrog step
    lengthened: int = 1  # times the first trajectories

    @classmethod
    def first(cls, mixture: Mixture) -> "Tuning":
        return cls(mixture, 2.0 / mixture.dim**0.5, 0.7 / mixture.dim**0.25)


class Kernels:
    """The moves for one target. While `adapting` they change their tuning, and are not exact."""

    def __init__(self, target: Target, tuning: Tuning) -> None:
        self.target = target
        self.rng = target.rng
        self.mixture, self.scale, self.step_size, self.lengthened = tuning
        self.power: float | np.ndarray = 1.0
        self.adapting = True
        self.diverged = np.zeros(0, bool)

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.mixture, self.scale, self.step_size, self.lengthened)

    @property
    def effort(self) -> int:
        """The steps in one local move."""
        if self.target.density.finite_differences:
            return policy.METROPOLIS_STEPS
        return int(np.ceil(self.lengthened * min(policy.TRAJECTORY / self.step_size, policy.LEAPFROGS)))

    def local(self, points: Points) -> Points:
        """Where a gradient costs an evaluation for each unknown, small steps are no slower than it."""
        if not self.target.density.finite_differences:
            return self.hmc(points)
        self.diverged = np.zeros(len(points.z), bool)
        for _ in range(self.effort):
            points = self.metropolis(points)
        return points

    def metropolis(self, points: Points) -> Points:
        components = self.mixture.assign(self.rng, points.z)
        steps = self.scale * self._jitter(points) * self.rng.standard_normal(points.z.shape)
        new = self.target.at(points.z + self.mixture.stretch(components, steps))
        accepted = self._accept(self._gain(points, new) + self._belonging(components, points, new))
        if self.adapting:
            self.scale *= np.exp(accepted.mean() - policy.METROPOLIS_ACCEPTANCE)
        return points.updated(accepted, new)

    def hmc(self, points: Points) -> Points:
        assert isinstance(self.power, float)
        components = self.mixture.assign(self.rng, points.z)
        step_size = self.step_size * self._jitter(points)
        steps = int(np.ceil(self.effort * self.rng.uniform(0.5, 1.5)))
        z = points.z
        first = self.rng.standard_normal(points.z.shape)
        momentum = first.copy()
        for at in range(steps + 1):
            force = self.mixture.stretch(components, self.target.gradient(z, self.power), transposed=True)
            momentum += step_size * force / (2 if at in (0, steps) else 1)
            if at < steps:
                z = z + self.mixture.stretch(components, step_size * momentum)
        new = self.target.at(z)
        error = self._gain(points, new) + np.sum(first**2 - momentum**2, axis=1) / 2
        # Long steps are meant to fail at times; it is a short one that diverges which shows a funnel.
        self.diverged = (
            np.isfinite(error) & (error < -policy.DIVERGENT) & (step_size[:, 0] < self.step_size / 2)
        )
        chance = np.mean(np.exp(np.minimum(np.nan_to_num(error, nan=-np.inf), 0)))
        if self.adapting:
            self.step_size *= np.exp(chance - policy.HMC_ACCEPTANCE)
        self.step_size = float(np.clip(self.step_size, 1e-4, 1.5))
        return points.updated(self._accept(error + self._belonging(components, points, new)), new)

    def independent(self, points: Points) -> Points:
        """Propose a fresh draw from the mixture."""
        return self._by_weight(points, self.mixture.draw(self.rng, len(points.z)))

    def jump(self, points: Points) -> Points:
        """Propose the same place in another component, which works in any number of dimensions."""
        white = self.mixture.whiten(self.mixture.assign(self.rng, points.z), points.z)
        others = self.rng.choice(len(self.mixture), len(white), p=self.mixture.shares)
        z = self.mixture.means[others] + self.mixture.stretch(others, white)
        return self._by_weight(points, self.mixture.switched_on(self.rng, others, z))

    def switch(self, points: Points) -> Points:
        """Propose the same place with one artefact switched on or off."""
        z = points.z.copy()
        own = np.arange(len(z)), self.rng.choice(np.flatnonzero(self.target.density.switched), len(z))
        z[own] += np.where(is_present(z[own]), -PRESENT, PRESENT)
        new = self.target.at(z)
        return points.updated(self._accept(self._gain(points, new)), new)

    def _by_weight(self, points: Points, z: np.ndarray) -> Points:
        new = self.target.at(z)
        odds = self._gain(points, new) + self.mixture.log_density(points.z) - self.mixture.log_density(z)
        return points.updated(self._accept(odds), new)

    def _jitter(self, points: Points) -> np.ndarray:
        """Mostly near one, and now and then far smaller, to get into narrow places."""
        return 1.3 * self.rng.random((len(points.z), 1)) ** 0.5

    def _gain(self, points: Points, new: Points) -> np.ndarray:
        return new.log_density(self.power) - points.log_density(self.power)

    def _belonging(self, components: np.ndarray, points: Points, new: Points) -> np.ndarray | float:
        if len(self.mixture) == 1:
            return 0.0
        own = components, np.arange(len(components))
        return np.log(
            self.mixture.responsibilities(new.z)[own] / self.mixture.responsibilities(points.z)[own]
        )

    def _accept(self, log_odds: np.ndarray) -> np.ndarray:
        return -self.rng.exponential(size=len(log_odds)) < log_odds
