"""The few features of the predicted data that the measurements pin down, and their jacobians."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import boxes
from mechfit.inference.engine.curvature import predictions, readings
from mechfit.inference.engine.optimise import climb
from mechfit.inference.engine.target import Target

_STEP = 1e-6
_EDGE = 2 - 1e-5


class Linearised(NamedTuple):
    """`x` is a point's position, as in `boxes`."""

    x: np.ndarray
    features: np.ndarray  # in standard deviations of the noise
    jacobians: np.ndarray  # point, feature, dim

    @classmethod
    def joined(cls, parts: Sequence["Linearised"]) -> "Linearised":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, index: np.ndarray | slice) -> "Linearised":
        return Linearised(*(each[index] for each in self))


class Projection(NamedTuple):
    """From a prediction to its features."""

    origin: np.ndarray
    basis: np.ndarray


class Features:
    def __init__(self, target: Target, projection: Projection) -> None:
        self.target = target
        self.boxed = target.density.boxed
        self.projection = projection

    @classmethod
    def about(cls, target: Target, z: np.ndarray) -> "Features":
        """The directions in which the prediction changes most about the points `z`, best first."""
        origin = predictions(target, z[:1])[0]
        weights = readings(target, z[:1]).weights[0]
        whole = cls(target, Projection(origin, np.empty(0)))
        x = whole.position(z[:32])
        jacobians = weights * (whole._nearby(x) - whole._predicted(x)[:, None]) / _STEP
        stacked = np.nan_to_num(np.concatenate(jacobians)).T / len(x) ** 0.5
        directions, sizes, _ = np.linalg.svd(stacked, full_matrices=False)
        measured = int(np.clip(np.sum(sizes > 1), 1, target.dim))
        return cls(target, Projection(origin, weights[:, None] * directions[:, :measured]))

    def position(self, z: np.ndarray) -> np.ndarray:
        return self.inside(boxes.position(z, self.boxed))

    def inside(self, x: np.ndarray) -> np.ndarray:
        return np.where(self.boxed, np.clip(x, -_EDGE, _EDGE), x)

    def on_a_bound(self, x: np.ndarray) -> np.ndarray:
        return np.any(self.boxed & (np.abs(x) >= _EDGE), axis=1)

    def free(self, x: np.ndarray) -> np.ndarray:
        return boxes.free(x, self.boxed)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """The posterior's log-density of positions."""
        if not len(x):
            return np.empty(0)
        return self.target.log_density(self.free(x)) - boxes.log_stretch(x, self.boxed)

    def at(self, x: np.ndarray) -> np.ndarray:
        return self._predicted(x) @ self.projection.basis

    def linearised(self, x: np.ndarray, features: np.ndarray) -> Linearised:
        parts = [self._nearby(x[at : at + 512]) @ self.projection.basis for at in range(0, len(x) or 1, 512)]
        return Linearised(x, features, (np.concatenate(parts) - features[:, None]).mT / _STEP)

    def projected(self, x: np.ndarray) -> Linearised:
        """Those of these points that can be brought to predict what the best point does."""

        def height(z: np.ndarray, _: np.ndarray) -> np.ndarray:
            squares = np.sum(self.at(self.position(z)) ** 2, axis=1)
            return np.nan_to_num(-squares / 2, nan=-np.inf, neginf=-np.inf)

        def expansion(z: np.ndarray, *_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            points = self._linearised_at(z)
            slopes = np.nan_to_num(points.jacobians) * np.where(self.boxed, 1 - points.x**2 / 4, 1)[:, None]
            gradients = -np.einsum("nfd,nf->nd", slopes, points.features)
            return gradients, slopes.mT @ slopes + np.eye(self.target.dim) / policy.SEED_WIDTH**2

        near = (4 + self.projection.basis.shape[1]) / 2
        ends = climb(height, expansion, self.free(x), near / 4, np.zeros(1))
        return self._linearised_at(ends.z[ends.heights > -near])

    def _linearised_at(self, z: np.ndarray) -> Linearised:
        x = self.position(z)
        return self.linearised(x, self.at(x))

    def _predicted(self, x: np.ndarray) -> np.ndarray:
        if not len(x):
            return np.empty((0, len(self.projection.origin)))
        return predictions(self.target, self.free(x)) - self.projection.origin

    def _nearby(self, x: np.ndarray) -> np.ndarray:
        nearby = x[:, None] + _STEP * np.eye(x.shape[1])
        return self._predicted(nearby.reshape(-1, x.shape[1])).reshape(*x.shape, len(self.projection.origin))
