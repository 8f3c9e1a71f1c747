"""The mixture that population Monte Carlo draws from, with all its components handled at once.

A component draws which artefacts are present, then their sizes, and then the other unknowns from a Student-t,
whose centre the artefacts shift by amounts that add up. It so serves many combinations of artefacts. The
projected unknowns are normal about zero, and a component widens them where their regression is poor.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import weights as iw

_NUMBERS_IN_A_PASS = 30_000  # keeps the work in the processor's cache


class Points(NamedTuple):
    """Each has a column for each point."""

    rows: np.ndarray  # a one, each artefact's presence, their sizes (zero where absent), and the others
    squares: np.ndarray  # of each size, and then of the length of the projected unknowns
    projected: int  # the number of those

    @classmethod
    def of(cls, rows: np.ndarray, projected: np.ndarray, artefacts: int) -> "Points":
        sizes = rows[1 + artefacts : 1 + 2 * artefacts]
        return cls(rows, np.vstack([sizes**2, np.sum(projected**2, axis=0)]), len(projected))

    @property
    def present(self) -> np.ndarray:
        return self.rows[1 : len(self.squares)]

    @property
    def sizes(self) -> np.ndarray:
        return self.rows[len(self.squares) : 2 * len(self.squares) - 1]

    @property
    def others(self) -> np.ndarray:
        return self.rows[2 * len(self.squares) - 1 :]

    def take(self, index: np.ndarray | slice) -> "Points":
        return Points(self.rows[:, index], self.squares[:, index], self.projected)

    def joined(self, new: "Points") -> "Points":
        return Points(
            np.hstack([self.rows, new.rows]), np.hstack([self.squares, new.squares]), self.projected
        )


class _Terms(NamedTuple):
    """A mixture's density, as the matrices that act on some points."""

    whitening: np.ndarray  # by component and other unknown, end to end
    of_rows: np.ndarray
    of_squares: np.ndarray

    def at(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """The log-density with which each component draws each point, and the Student-t's denominator."""
        white = (self.whitening @ points.rows).reshape(len(self.of_rows), len(points.others), -1)
        spreads = np.einsum("kdn,kdn->kn", white, white)
        spreads += policy.POPULATION_FREEDOM
        terms = np.log(spreads)
        terms *= -(policy.POPULATION_FREEDOM + len(points.others)) / 2
        terms += self.of_rows @ points.rows[: self.of_rows.shape[1]]
        terms += self.of_squares @ points.squares
        return terms, spreads


class Components(NamedTuple):
    """The first axis of each runs over components."""

    shares: np.ndarray
    chances: np.ndarray  # that each artefact is present
    centres: np.ndarray  # of its size, which is normal
    widths: np.ndarray
    slopes: np.ndarray  # of the others' centre, along the rows that come before them
    roots: np.ndarray  # of the others' scale matrix, lower triangular
    scales: np.ndarray  # of the projected unknowns

    @classmethod
    def standard(cls, chances: np.ndarray, others: int) -> "Components":
        """One component, in which everything is of order one."""
        sizes = np.zeros((1, len(chances)))
        slopes = np.zeros((1, others, 1 + 2 * len(chances)))
        return cls(np.ones(1), chances[None], sizes, sizes + 1, slopes, np.eye(others)[None], np.ones(1))

    @classmethod
    def joined(cls, parts: Sequence["Components"], shares: Sequence[float]) -> "Components":
        scaled = [each.shares * share / each.shares.sum() for each, share in zip(parts, shares, strict=True)]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))._replace(shares=np.concatenate(scaled))

    def take(self, index: np.ndarray) -> "Components":
        return Components(*(each[index] for each in self))

    def _terms(self, projected: int) -> _Terms:
        """An absent artefact's size counts as a standard normal's zero, as it does in the density."""
        freedom = policy.POPULATION_FREEDOM
        dim = self.roots.shape[1]
        inverses = np.linalg.inv(self.roots)
        whitening = np.concatenate([-inverses @ self.slopes, inverses], axis=2)
        constant = (
            math.lgamma((freedom + dim) / 2) - math.lgamma(freedom / 2) + freedom / 2 * math.log(freedom)
        )
        constant -= dim / 2 * math.log(math.pi) + (self.chances.shape[1] + projected) / 2 * math.log(
            2 * math.pi
        )
        volumes = np.einsum("kii->ki", self.roots).prod(axis=1) * self.scales**projected
        constants = constant + np.log(self.shares * (1 - self.chances).prod(axis=1) / volumes)
        precisions = self.widths**-2
        if_present = (
            np.log(self.chances / (1 - self.chances) / self.widths) - self.centres**2 * precisions / 2
        )
        return _Terms(
            whitening.reshape(-1, whitening.shape[2]),
            np.column_stack([constants, if_present, self.centres * precisions]),
            np.column_stack([precisions, self.scales**-2]) / -2,
        )

    def log_density(self, points: Points) -> np.ndarray:
        terms = self._terms(points.projected)
        size = _NUMBERS_IN_A_PASS // len(self.shares) + 1
        starts = range(0, points.rows.shape[1], size)
        return np.concatenate([iw.log_sum(terms.at(points.take(slice(at, at + size)))[0]) for at in starts])

    def draw(self, rng: np.random.Generator, count: int, projected: int) -> tuple[Points, np.ndarray]:
        """Points in the order of their components, and their projected unknowns."""
        counts = rng.multinomial(count, self.shares / self.shares.sum())
        owners = np.repeat(np.arange(len(counts)), counts)
        present = rng.random((self.chances.shape[1], count)) < np.repeat(self.chances.T, counts, axis=1)
        which, at = np.nonzero(present)
        sizes = np.zeros(present.shape)
        sizes[which, at] = self.centres[owners[at], which] + self.widths[
            owners[at], which
        ] * rng.standard_normal(len(at))
        dim = self.roots.shape[1]
        freedom = policy.POPULATION_FREEDOM
        white = rng.standard_normal((dim, count)) * np.sqrt(freedom / rng.chisquare(freedom, count))
        rows = np.vstack([np.ones(count), present, sizes, white])
        ends = np.cumsum(counts)
        for matrix, start, end in zip(np.dstack([self.slopes, self.roots]), ends - counts, ends, strict=True):
            rows[-dim:, start:end] = matrix @ rows[:, start:end]
        standard = self.scales[owners] * rng.standard_normal((projected, count))
        return Points.of(rows, standard, len(present)), standard

    def moved(self, which: np.ndarray, seeds: Points) -> "Components":
        """With these components replaced by copies of those nearest to the seeds, and centred there."""
        index = np.arange(len(self.shares))
        index[which] = self._terms(seeds.projected).at(seeds)[0].argmax(axis=0)
        found = self.take(index)
        centres = np.einsum("kdf,fk->kd", found.slopes[which], seeds.rows[: self.slopes.shape[2]])
        found.slopes[which, :, 0] += seeds.others.T - centres
        found.chances[which] = (found.chances[which] + seeds.present.T) / 2
        found.shares[which] = self.shares.mean()
        return found

    def fitted(self, points: Points, weights: np.ndarray, usual: np.ndarray) -> "Components":
        """After a step of expectation-maximisation, with weights that sum to their effective number.

        What few points determine is shrunk: a component's artefacts towards those of all the points, those
        towards the `usual` chances and standard sizes, and the artefacts' shifts towards none.
        """
        terms, spreads = self._terms(points.projected).at(points)
        owned = iw.normalised(terms) * weights
        counts = owned.sum(axis=1)
        present, sums, squares = (owned @ each.T for each in (points.present, points.sizes, points.squares))
        chances = _shrunk(present, counts[:, None], usual)
        chances = chances.clip(
            np.minimum(usual, policy.LEAST_CHANCE), np.maximum(usual, 1 - policy.LEAST_CHANCE)
        )
        centres = _shrunk(sums, present, 0.0)
        widths = np.sqrt(_shrunk(squares[:, :-1], present, 1.0) - centres**2)
        scales = np.sqrt(
            _shrunk(squares[:, -1] / max(points.projected, 1), counts, 1.0).clip(policy.LEAST_PROJECTED)
        )

        # A Student-t's own fit discounts far points. They would blunt a component on a thin ridge.
        dim = self.roots.shape[1]
        owned *= (policy.POPULATION_FREEDOM + dim) / spreads
        known = self.slopes.shape[2]
        rows = np.repeat(points.rows[None], len(counts), axis=0)
        rows[:, known:] -= self.slopes[..., :1]  # which keeps the digits of a narrow component
        rows *= np.sqrt(owned)[:, None]
        grams = rows @ rows.mT
        ridge = np.diag([1e-9, *[policy.WORTH_OF_NO_SHIFT] * (known - 1)])
        slopes = np.linalg.solve(grams[:, :known, :known] + ridge, grams[:, :known, known:]).mT
        left = grams[:, known:, known:] - slopes @ grams[:, :known, known:]
        slopes[..., 0] += self.slopes[..., 0]
        narrowed = policy.NARROWED * np.sum(self.roots**2, axis=2)[..., None] * np.eye(dim)
        matrices = (left + policy.WORTH_OF_A_SHAPE * narrowed) / (counts + policy.WORTH_OF_A_SHAPE)[
            :, None, None
        ]
        return Components(
            counts + 0.5, chances, centres, widths, slopes, np.linalg.cholesky(matrices), scales
        )

    def doubted(self) -> "Components":
        """Less sure of the artefacts, and with its small components tried more often."""
        chances = self.chances + policy.PROBING_CHANCE * (1 - 2 * self.chances)
        wider = policy.PROBING_WITH_ARTEFACTS**0.5
        return self._replace(
            shares=np.sqrt(self.shares),
            chances=chances,
            widths=wider * self.widths,
            scales=wider * self.scales,
        )

    def widened(self) -> "Components":
        return self._replace(roots=self.roots * policy.PROBING_WITH_ARTEFACTS)


def _shrunk(sums: np.ndarray, counts: np.ndarray, usual: np.ndarray | float) -> np.ndarray:
    """Each component's mean, drawn towards that of all of them, and that towards the `usual` one."""
    worth = policy.WORTH_OF_THE_WHOLE
    overall = (sums.sum(axis=0) + worth * usual) / (counts.sum(axis=0) + worth)
    return (sums + worth * overall) / (counts + worth)
