"""A proposal for a posterior that is close to a curved manifold, as it is when the data fix a few
combinations of many unknowns. No polynomial follows the manifold closely enough, but the model itself does.

Each component is a transport map, w = x + G' s(x), where s is the features and G their mean Jacobian there.
Across the manifold w follows the features, and along it the position, so in w the posterior is thick and
nearly straight. A draw is a Student-t in w, turned into x by Broyden's method. Its density needs no search:
it is the Student-t's times the determinant of dw/dx, for each component that reaches the point.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.features import Features, Linearised
from mechfit.inference.engine.mixture import fitted_shares, maximised, student_terms
from mechfit.inference.engine.optimise import solved

_CLOSE = 0.04  # in the component's standard deviations
_CLOSE_ENOUGH = 0.15  # for searches that a solver's own noise holds up
_ROUNDS = 28


def _bases(matrices: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span each matrix's. QR keeps small rows' digits only if they come last."""
    order = np.argsort(-np.abs(matrices).max(axis=2, keepdims=True), axis=1)
    bases = np.linalg.qr(np.take_along_axis(matrices, order, axis=1)).Q
    return np.take_along_axis(bases, np.argsort(order, axis=1), axis=1)


def _broyden(jacobians: np.ndarray, steps: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """The least change to the jacobians by which they would have foretold these changes."""
    surprise = changes - np.einsum("nij,nj->ni", jacobians, steps)
    direction = steps / (np.sum(steps**2, axis=1, keepdims=True) + 1e-300)
    return jacobians + surprise[:, :, None] * direction[:, None]


class _Frames(NamedTuple):
    whiten: np.ndarray  # from the position and features, less their means, to standard coordinates
    guess: np.ndarray  # from those back to the position, less its mean
    reach: np.ndarray  # how far from the guess the component looks for a point
    log_volume: np.ndarray


@dataclass(frozen=True, eq=False)
class TransportMixture:
    """Each array's first axis runs over components. Moments are of the position and features together."""

    shares: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    jacobians: np.ndarray

    @classmethod
    def around(cls, points: Linearised, width: float | np.ndarray) -> "TransportMixture":
        count, dim = points.x.shape
        identity = np.broadcast_to(np.eye(dim), (count, dim, dim))
        # Squared jacobians would swamp the width where a model is steep, so the root comes from QR.
        root = _bases(np.concatenate([identity / width, points.jacobians], axis=1))
        root[:, :dim] = (identity * width) @ root[:, :dim]
        means = np.hstack([points.x, points.features])
        return cls(np.full(count, 1 / count), means, root @ root.mT, points.jacobians)

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def dim(self) -> int:
        return self.jacobians.shape[2]

    @property
    def log_volumes(self) -> np.ndarray:
        return self._frames.log_volume

    def joined(self, other: "TransportMixture", share: float) -> "TransportMixture":
        return TransportMixture(
            np.concatenate([(1 - share) * self.shares, share * other.shares]),
            np.concatenate([self.means, other.means]),
            np.concatenate([self.scales, other.scales]),
            np.concatenate([self.jacobians, other.jacobians]),
        )

    def take(self, index: np.ndarray) -> "TransportMixture":
        return TransportMixture(
            self.shares[index] / self.shares[index].sum(),
            self.means[index],
            self.scales[index],
            self.jacobians[index],
        )

    @functools.cached_property
    def _frames(self) -> _Frames:
        dim = self.dim
        identity = np.broadcast_to(np.eye(dim), (len(self), dim, dim))
        tangents = np.concatenate([identity, self.jacobians], axis=1)
        across = _bases(tangents).mT
        roots = np.linalg.cholesky(across @ self.scales @ across.mT + 1e-14 * np.eye(dim))
        whiten = np.linalg.solve(roots, across)
        guess = self.scales[:, :dim] @ whiten.mT
        # Each map keeps its orientation, so that a negative determinant shows a fold.
        sign = np.sign(np.linalg.det(whiten @ tangents))[:, None]
        whiten[:, 0] *= sign
        guess[:, :, 0] *= sign
        unexplained = np.einsum("kii->k", self.scales[:, :dim, :dim]) - np.sum(guess**2, axis=(1, 2))
        reach = 0.25 + 3 * np.sqrt(np.maximum(unexplained, 0))
        return _Frames(whiten, guess, reach, -np.linalg.slogdet(whiten @ tangents).logabsdet)

    def _standard(self, x: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By component and point: the squared distance, and that from the guess as a share of the reach."""
        both = np.hstack([x, features])
        frames = self._frames
        distances = np.empty((len(self), len(x)))
        strays = np.empty((len(self), len(x)))
        for k, mean in enumerate(self.means):
            centred = both - mean
            white = centred @ frames.whiten[k].T
            off = centred[:, : self.dim] - white @ frames.guess[k].T
            distances[k] = np.einsum("ni,ni->n", white, white)
            strays[k] = np.einsum("ni,ni->n", off, off) / frames.reach[k] ** 2
        return distances, strays

    def rough_terms(self, x: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The log-density with which each component would draw each position, were the jacobians its own."""
        distances, off = self._standard(x, features)
        terms = student_terms(distances, self.dim)
        return np.where(off < 1, terms + (np.log(self.shares) - self._frames.log_volume)[:, None], -np.inf)

    def log_terms(self, rough: np.ndarray, jacobians: np.ndarray) -> np.ndarray:
        """Those terms corrected by the true jacobians. Components that add almost nothing are left out."""
        terms = rough.copy()
        matters = terms > terms.max(axis=0) - 9
        for k, log_volume in enumerate(self._frames.log_volume):
            terms[k, matters[k]] += self.log_determinants(k, jacobians[matters[k]]) + log_volume
        return np.where(matters, terms, -np.inf)

    def white(self, components: np.ndarray, x: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Each point's standard coordinates in its component."""
        centred = np.hstack([x, features]) - self.means[components]
        return np.einsum("nij,nj->ni", self._frames.whiten[components], centred)

    def log_determinants(self, components: np.ndarray | int, jacobians: np.ndarray) -> np.ndarray:
        """Of those, by position. Beyond a fold a component draws nothing."""
        whiten = self._frames.whiten[components]
        sign, size = np.linalg.slogdet(whiten[..., : self.dim] + whiten[..., self.dim :] @ jacobians)
        return np.where(sign > 0, size, -np.inf)

    def finds(self, features: Features, components: np.ndarray, points: Linearised) -> np.ndarray:
        """Whether each component's search arrives at its point, and so could have drawn it."""
        x, s = self.solve(features, components, self.white(components, points.x, points.features))
        return np.isfinite(s[:, 0]) & (np.linalg.norm(x - points.x, axis=1) < 0.2)

    def solve(
        self, features: Features, components: np.ndarray, white: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions with these standard coordinates, by Broyden's method, and their features or NaN."""
        frames = self._frames
        dim = self.dim
        guess = self.means[components, :dim] + np.einsum("nij,nj->ni", frames.guess[components], white)
        x = features.inside(guess)
        found = np.full((len(components), self.jacobians.shape[1]), np.nan)
        # These four are of the searches that are still going.
        at = np.flatnonzero(np.sum((x - guess) ** 2, axis=1) < frames.reach[components] ** 2)
        s = features.at(x[at])
        jacobians = self.jacobians[components[at]]
        setbacks = np.zeros(len(at))
        for done in range(_ROUNDS):
            miss = white[at] - self.white(components[at], x[at], s)
            size = np.linalg.norm(miss, axis=1)
            # A solution just beyond a bound is none, or all such draws would pile up on the bound.
            close = (size < (_CLOSE if done < 10 else _CLOSE_ENOUGH)) & ~features.on_a_bound(x[at])
            found[at[close]] = s[close]
            going = ~close & (setbacks < 4) & np.isfinite(size + jacobians.sum(axis=(1, 2)))
            if not going.any():
                break
            at, s, jacobians, setbacks, miss = (each[going] for each in (at, s, jacobians, setbacks, miss))

            whiten = frames.whiten[components[at]]
            reach = frames.reach[components[at]]
            step = solved(whiten[:, :, :dim] + whiten[:, :, dim:] @ jacobians, miss)
            step *= np.minimum(1, 0.5 * reach / np.linalg.norm(step, axis=1))[:, None]
            wanted = x[at] + step
            new = features.inside(wanted)
            setbacks += np.any(new != wanted, axis=1) | (
                np.linalg.norm(new - guess[at], axis=1) > 1.3 * reach
            )

            after = features.at(new)
            jacobians = _broyden(jacobians, new - x[at], after - s)
            x[at] = new
            s = after
        return x, found

    def shortfall(
        self, features: Features, points: Linearised, terms: np.ndarray, own: np.ndarray
    ) -> np.ndarray:
        """A factor for each weight, as the density counts components whose search misses the point.

        One component is picked by its term and tried. Only if it fails are all tried, which gives the share P
        that succeed; a factor of 1 + 1/P there is 1/P on average. `own` are those that drew the points.
        """

        def found(components: np.ndarray, at: np.ndarray) -> np.ndarray:
            result = components == own[at]
            others = np.flatnonzero(components != own[at])
            result[others] = self.finds(features, components[others], points.take(at[others]))
            return result

        shares = iw.normalised(terms)
        every = np.arange(len(own))
        failed = ~found(iw.picked(features.target.rng, shares), every)
        components, at = np.nonzero(failed & (shares >= np.minimum(shares[own, every], 0.003)) & (shares > 0))
        succeeding = np.bincount(at, shares[components, at] * found(components, at), len(own))
        return np.where(failed, 1 + 1 / succeeding, 1)

    def fitted(self, points: Linearised, weights: np.ndarray, steps: int) -> "TransportMixture":
        """After some steps of expectation-maximisation. The weights sum to the points' effective number."""
        both = np.hstack([points.x, points.features])
        mixture = self
        for _ in range(steps):
            distances, strays = mixture._standard(points.x, points.features)
            frames = mixture._frames
            log_scales = np.log(mixture.shares) - frames.log_volume - 2 * np.log(frames.reach)
            owned = (
                iw.normalised(log_scales[:, None] + student_terms(distances + 12 * strays, self.dim))
                * weights
            )
            means = mixture.means.copy()
            scales = mixture.scales.copy()
            jacobians = mixture.jacobians.copy()
            for k, moments in enumerate(maximised(both, owned, self.means, self.scales, self.dim)):
                if moments.size >= 2:
                    means[k] = moments.mean
                    scales[k] = moments.scale
                    fresh = np.average(points.jacobians[moments.own], 0, moments.weights)
                    jacobians[k] += (fresh - jacobians[k]) * moments.size / (moments.size + 2 + self.dim)
            mixture = TransportMixture(fitted_shares(owned), means, scales, jacobians)
        return mixture
