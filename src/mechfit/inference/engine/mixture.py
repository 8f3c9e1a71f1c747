"""A mixture of Student-t distributions: the approximation that is drawn from, and that steers Markov
moves."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import boxes, twisted
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.switches import Switches

_POINTS_IN_A_PASS = 4096  # keeps the work in the processor's cache


def student_df(dim: int) -> float:
    """Tails heavy enough to bound the weights, at a loss of efficiency that does not grow with `dim`."""
    return 4 + dim / 3


def student_draws(rng: np.random.Generator, count: int, dim: int) -> np.ndarray:
    df = student_df(dim)
    return rng.standard_normal((count, dim)) * np.sqrt(df / rng.chisquare(df, (count, 1)))


def student_terms(distances: np.ndarray, dim: int) -> np.ndarray:
    """The standard log-density at these squared distances."""
    df = student_df(dim)
    constant = math.lgamma((df + dim) / 2) - math.lgamma(df / 2) - dim / 2 * math.log(df * math.pi)
    return constant - (df + dim) / 2 * np.log(1 + distances / df)


class Moments(NamedTuple):
    """One component after the M-step."""

    mean: np.ndarray
    scale: np.ndarray
    own: np.ndarray  # the points that it owns any part of
    weights: np.ndarray  # of those
    size: float  # their effective number


def ownership(parts: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """From a component's part of each point: those that count, their weights, and their effective number."""
    own = np.flatnonzero(parts > policy.OWNED * parts.mean())
    weights = parts[own] / parts[own].sum()
    count = min(1 / np.sum(weights**2), policy.OVERSTATED * parts.sum()) if len(own) else 0.0
    return own, weights, count


def maximised(
    points: np.ndarray, owned: np.ndarray, means: np.ndarray, scales: np.ndarray, dim: int
) -> Iterator[Moments]:
    """The M-step of expectation-maximisation, given the weight that each component `owned` of each point.

    The weights sum to the points' effective number. The old shape counts as a few points, so a component that
    few points visit stays as it was. These are plain moments, because a Student-t's own fit would discount
    the very outliers that it must reach.
    """
    for parts, mean, scale in zip(owned, means, scales, strict=True):
        own, weights, count = ownership(parts)
        trust = count / (count + 2 + dim)
        centre = weights @ points[own]
        centred = points[own] - centre
        moved = centre - mean
        weights = weights * (1 - 1.5 / student_df(dim))  # a Student-t is wider than its scale
        spread = (centred.T * weights) @ centred + (1 - trust) * np.outer(moved, moved)
        yield Moments(mean + trust * moved, scale + trust * (spread - scale), own, weights, count)


@dataclass(frozen=True, eq=False)
class Mixture:
    """With `unbent`, its components are twisted as it is fitted, and those coordinates are positions as in
    `boxes`. A draw beyond the bounds is then NaN. `switches` say which artefacts are present.
    """

    shares: np.ndarray  # component
    means: np.ndarray  # component, dim
    roots: np.ndarray  # component, dim, dim: each times its transpose is a scale matrix
    shears: tuple[np.ndarray | None, ...] = ()
    unbent: np.ndarray | None = None
    switches: Switches | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "shears", self.shears or (None,) * len(self))

    @classmethod
    def around(cls, z: np.ndarray, shrinkage: float = 0.0) -> "Mixture":
        """One component with the points' mean and covariance, shrunk to its diagonal if they are few."""
        covariance = np.atleast_2d(np.cov(z.T))
        shrinkage = min(1.0, shrinkage + (z.shape[1] / len(z)) ** 2 + 1e-10)
        covariance = (1 - shrinkage) * covariance + np.diag(shrinkage * np.diag(covariance) + 1e-60)
        return cls(np.ones(1), z.mean(axis=0)[None], np.linalg.cholesky(covariance)[None])

    @classmethod
    def from_curvatures(
        cls, shares: np.ndarray, z: np.ndarray, curvatures: np.ndarray, switched: np.ndarray | None = None
    ) -> "Mixture":
        """`switched` says which coordinates are those of artefacts that may be present or absent."""
        roots = np.linalg.inv(np.linalg.cholesky(curvatures)).mT
        if switched is None:
            return cls(shares / shares.sum(), z, roots)
        switches = Switches.at(switched, z)
        return cls(shares / shares.sum(), switches.sizes(z), roots, switches=switches)

    def merged(self) -> "Mixture":
        """A component that a larger one covers, but for its artefacts' presence, is joined to that."""
        if self.switches is None:
            return self
        hosts: list[int] = []
        labels = np.zeros(len(self), int)
        for k in np.argsort(-self.shares):
            divergences = [self._divergence(k, host) for host in hosts]
            if min(divergences, default=np.inf) > policy.COVERED and len(hosts) < policy.MOST_COMBINATIONS:
                hosts.append(k)
            labels[k] = len(hosts) - 1 if hosts[-1] == k else np.argmin(divergences)
        owned = np.equal.outer(range(len(hosts)), labels) * self.shares
        shares = owned.sum(axis=1)
        chances = owned @ self.switches.chances / shares[:, None]
        return replace(
            self.take(np.array(hosts)), shares=shares, switches=self.switches._replace(chances=chances)
        )

    def _divergence(self, k: int, other: int) -> float:
        """Kullback and Leibler's, were the two components normal."""
        spread = self._inverses[other] @ self.roots[k]
        apart = self._inverses[other] @ (self.means[k] - self.means[other])
        widening = self.log_volumes[other] - self.log_volumes[k]
        return float((np.sum(spread**2) + apart @ apart - self.dim) / 2 + widening)

    def twistable(self, boxed: np.ndarray) -> "Mixture":
        """The logit that frees a parameter bends any ridge through it, and so is undone where there is
        one."""
        inflation = np.sum(self.roots**2, axis=2) * np.sum(self._inverses**2, axis=1)
        return self.within(boxed & (self.shares @ np.log(inflation) > np.log(policy.RIDGE_INFLATION)))

    def within(self, unbent: np.ndarray) -> "Mixture":
        slopes = np.where(unbent, np.cosh(self.means / 2) ** -2, 1)
        means = boxes.position(self.means, unbent)
        return Mixture(self.shares, means, slopes[..., None] * self.roots, (), unbent, self.switches)

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def dim(self) -> int:
        return self.means.shape[1]

    @functools.cached_property
    def _inverses(self) -> np.ndarray:
        return np.linalg.inv(self.roots)

    @functools.cached_property
    def log_volumes(self) -> np.ndarray:
        return np.linalg.slogdet(self.roots)[1] - [*map(twisted.log_stretch, self.shears)]

    def _position(self, z: np.ndarray) -> np.ndarray:
        z = self.switches.sizes(z) if self.switches else z
        return z if self.unbent is None else boxes.position(z, self.unbent)

    def switched_on(self, rng: np.random.Generator, components: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Points that lie as the means do, with artefacts present by the chances of these components."""
        return self.switches.drawn(rng, components, z) if self.switches else z

    @property
    def peaks(self) -> np.ndarray:
        """The means of an untwisted mixture, each with the artefacts that are likely there."""
        return self.switches.likeliest(self.means) if self.switches else self.means

    def standard(self, k: int, x: np.ndarray) -> np.ndarray:
        """Points, as columns, in the coordinates in which component `k` is a standard Student-t."""
        return twisted.straightened(self.shears[k], self._inverses[k] @ (x - self.means[k, :, None]))

    def placed(self, k: int, white: np.ndarray) -> np.ndarray:
        """The inverse of `standard`."""
        return self.means[k, :, None] + self.roots[k] @ twisted.bent(self.shears[k], white)

    def _terms(self, x: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The log-density with which each component draws each point `z`, whose position is `x`."""
        distances = np.empty((len(self), len(x)))
        for at in range(0, len(x), _POINTS_IN_A_PASS):
            columns = np.ascontiguousarray(x[at : at + _POINTS_IN_A_PASS].T)
            for k, row in enumerate(distances[:, at : at + _POINTS_IN_A_PASS]):
                white = self.standard(k, columns)
                np.einsum("dn,dn->n", white, white, out=row)
        terms = student_terms(distances, self.dim) + (np.log(self.shares) - self.log_volumes)[:, None]
        return terms + self.switches.log_chances(self.switches.present(z)) if self.switches else terms

    def log_density(self, z: np.ndarray) -> np.ndarray:
        x = self._position(z)
        log_stretch = 0 if self.unbent is None else boxes.log_stretch(x, self.unbent)
        return iw.log_sum(self._terms(x, z)) + log_stretch

    def responsibilities(self, z: np.ndarray) -> np.ndarray:
        """The chance that each component drew each point."""
        return iw.normalised(self._terms(self._position(z), z))

    def assign(self, rng: np.random.Generator, z: np.ndarray) -> np.ndarray:
        """For each point, a component drawn by its responsibility."""
        return iw.picked(rng, self.responsibilities(z)) if len(self) > 1 else np.zeros(len(z), int)

    def curvatures_near(self, rng: np.random.Generator, z: np.ndarray) -> np.ndarray:
        """A guess for each point, by which differences get their lengths."""
        nearest = self._inverses[self.assign(rng, z)]
        return nearest.mT @ nearest

    def stretch(self, components: np.ndarray, vectors: np.ndarray, *, transposed: bool = False) -> np.ndarray:
        """Each vector multiplied by its own component's root."""
        return _multiplied(self.roots.mT if transposed else self.roots, components, vectors)

    def whiten(self, components: np.ndarray, z: np.ndarray) -> np.ndarray:
        return _multiplied(self._inverses, components, self._position(z) - self.means[components])

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        counts = rng.multinomial(count, self.shares)
        columns = [self.placed(k, student_draws(rng, own, self.dim).T) for k, own in enumerate(counts)]
        x = self.switched_on(rng, np.repeat(range(len(self)), counts), np.hstack(columns).T)
        x = rng.permutation(x)
        return x if self.unbent is None else boxes.free(x, self.unbent)

    def take(self, index: np.ndarray) -> "Mixture":
        shares = self.shares[index]
        shears = tuple(self.shears[k] for k in index)
        switches = self.switches.take(index) if self.switches else None
        return Mixture(
            shares / shares.sum(), self.means[index], self.roots[index], shears, self.unbent, switches
        )

    def marginal(self, kept: np.ndarray) -> "Mixture":
        """For the coordinates that are `kept`. The components must not be twisted."""
        assert self.unbent is None
        roots = np.linalg.qr(self.roots[:, kept].mT, mode="r").mT
        switches = self.switches._replace(columns=self.switches.columns[kept]) if self.switches else None
        return Mixture(self.shares, self.means[:, kept], roots, switches=switches)

    def joined(self, other: "Mixture", share: float) -> "Mixture":
        """With `share` of the mass given to `other`."""
        shares = np.concatenate([(1 - share) * self.shares, share * other.shares])
        means = np.concatenate([self.means, other.means])
        roots = np.concatenate([self.roots, other.roots])
        switches = self.switches.joined(other.switches) if self.switches and other.switches else None
        return Mixture(shares, means, roots, self.shears + other.shears, self.unbent, switches)

    def grown(self, rng: np.random.Generator, seeds: np.ndarray) -> "Mixture":
        """With a component added at each seed, shaped like the one nearest to it."""
        added = Mixture(
            np.full(len(seeds), 1 / len(seeds)),
            self._position(seeds),
            self.roots[self.assign(rng, seeds)],
            switches=Switches.at(self.switches.columns, seeds) if self.switches else None,
        )
        return self.joined(added, len(seeds) / (len(self) + len(seeds)))

    def fitted(
        self, z: np.ndarray, weights: np.ndarray | float = policy.WORTH_OF_A_STEP, steps: int = 5
    ) -> "Mixture":
        """After some steps of expectation-maximisation. The weights sum to the points' effective number."""
        x = self._position(z)
        mixture = self
        for _ in range(steps):
            owned = iw.normalised(mixture._terms(x, z)) * weights
            scales = mixture.roots @ mixture.roots.mT
            means = mixture.means.copy()
            roots = mixture.roots.copy()
            shears = list(mixture.shears)
            for k, moments in enumerate(maximised(x, owned, mixture.means, scales, self.dim)):
                if moments.size < 2:
                    continue
                means[k] = moments.mean
                roots[k] = principal(moments.scale)
                if self.unbent is not None:
                    along_axes = np.linalg.inv(roots[k]) @ (x[moments.own] - moments.mean).T
                    shears[k] = twisted.fitted(along_axes, moments.weights, moments.size)
            switches = mixture.switches and mixture.switches.fitted(mixture.switches.present(z), owned)
            mixture = Mixture(fitted_shares(owned), means, roots, tuple(shears), self.unbent, switches)
        return mixture

    def defensive(self) -> "Mixture":
        """Small components are tried more often than they deserve, in case they are underrated."""
        return replace(
            self, shares=(1 - policy.LEVELLED) * self.shares + policy.LEVELLED * self.evened().shares
        )

    def evened(self) -> "Mixture":
        return replace(self, shares=iw.normalised(policy.EVENING * np.log(self.shares)))

    def widened(self, factor: float) -> "Mixture":
        """A twisted component is widened in its straight coordinates, and so keeps to its ridge."""
        stretches = np.array([factor if shear is None else 1 for shear in self.shears])
        shears = tuple(None if shear is None else shear / factor for shear in self.shears)
        return replace(self, roots=self.roots * stretches[:, None, None], shears=shears)


def fitted_shares(owned: np.ndarray) -> np.ndarray:
    return iw.normalised(np.log(owned.sum(axis=1) + policy.LEAST_SHARE * owned.sum()))


def principal(scale: np.ndarray) -> np.ndarray:
    """The root whose columns are the principal axes, widest first. By way of Cholesky's, none loses its
    digits."""
    lower = np.linalg.cholesky(scale + 1e-13 * np.diag(np.diag(scale)))
    return lower @ np.linalg.eigh(lower.T @ lower)[1][:, ::-1]


def fit_mixture(rng: np.random.Generator, z: np.ndarray, components: int) -> Mixture:
    """A mixture of at most `components` for equally weighted points, doubled as the fit goes on."""
    components = min(components, supported(*z.shape))
    mixture = Mixture.around(z).fitted(z, 1.0, steps=1)
    while len(mixture) < components:
        more = min(len(mixture), components - len(mixture))
        mixture = mixture.grown(rng, z[rng.choice(len(z), more, replace=False)]).fitted(z, 1.0)
    return mixture


def supported(points: float, dim: int) -> int:
    """How many components this many independent points can determine: two for each number in one."""
    return max(1, int(points / (20 + dim * (dim + 3))))


def _multiplied(matrices: np.ndarray, components: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    product = np.empty_like(vectors)
    for k, matrix in enumerate(matrices):
        own = np.flatnonzero(components == k)
        product[own] = vectors[own] @ matrix.T
    return product
