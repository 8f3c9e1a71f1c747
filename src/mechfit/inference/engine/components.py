"""The mixture that population Monte Carlo draws from, with all its components handled at once.

A component draws which artefacts are present, and then everything else from one Student-t: their sizes, the
projected unknowns, and the others. The artefacts shift the others' centre by amounts that add up, so one
component serves many combinations of them.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import weights as iw

_NUMBERS_IN_A_PASS = 30_000  # keeps the work in the processor's cache


class Layout:
    """Of an array with a column for each point, whose rows are all that a component's density depends on.

    They are the other unknowns, a one, each artefact's presence, the independent coordinates, and the squares
    of those. The independent ones are the artefacts' sizes (zero where absent), and the projected unknowns.
    """

    def __init__(self, others: int, artefacts: int, projected: int) -> None:
        self.n_others = others
        self.n_artefacts = artefacts
        self.n_projected = projected
        lengths = others, 1, artefacts, artefacts, projected, artefacts + projected
        ends = itertools.pairwise(itertools.accumulate(lengths, initial=0))
        self.others, one, self.present, self.sizes, self.projected, self.squares = (slice(*e) for e in ends)
        self.flags = slice(one.start, self.present.stop)
        self.independent = slice(self.sizes.start, self.projected.stop)
        self.shifting = slice(one.start, self.sizes.stop)  # the rows on which the others' centre depends

    def empty(self, count: int) -> np.ndarray:
        points = np.empty((self.squares.stop, count))
        points[self.flags.start] = 1
        return points

    def with_squares(self, points: np.ndarray) -> np.ndarray:
        np.square(points[self.independent], out=points[self.squares])
        return points

    def dimensions(self, points: np.ndarray) -> np.ndarray:
        """Of the Student-t that draws each."""
        return points[self.present].sum(axis=0) + (self.n_others + self.n_projected)

    def log_constants(self, dimensions: np.ndarray) -> np.ndarray:
        return _log_constants(self.n_others + self.n_artefacts + self.n_projected)[dimensions.astype(int)]


_layout = functools.cache(Layout)


@functools.cache
def _log_constants(most: int) -> np.ndarray:
    """By dimension. An absent artefact's size counts as a standard normal's zero, as in the density."""
    half = policy.POPULATION_FREEDOM / 2
    return np.array(
        [
            math.lgamma(half + dim / 2)
            - math.lgamma(half)
            + half * math.log(2 * half)
            - dim / 2 * math.log(math.pi)
            - (most - dim) / 2 * math.log(2 * math.pi)
            for dim in range(most + 1)
        ]
    )


class Terms(NamedTuple):
    """A mixture's density, as the matrices that act on some points. Each has a row for each component."""

    layout: Layout
    whitening: np.ndarray  # of the others, one such matrix for each
    of_spread: np.ndarray  # the independent coordinates' part in the Student-t's denominator
    of_flags: np.ndarray  # the logarithm of the share, the combination's chance and the inverse volume

    def at(self, points: np.ndarray, dimensions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By component and point, the log-density but for its constant, and the Student-t's denominator."""
        layout = self.layout
        spreads = self.of_spread @ points[layout.flags.start :]
        for whitening in self.whitening:
            white = whitening @ points[: layout.shifting.stop]
            white *= white
            spreads += white
        terms = np.log(spreads)
        terms *= (policy.POPULATION_FREEDOM + dimensions) / -2
        terms += self.of_flags @ points[layout.flags]
        return terms, spreads

    def log_density(self, points: np.ndarray) -> np.ndarray:
        dimensions = self.layout.dimensions(points)
        found = self.layout.log_constants(dimensions)
        size = _NUMBERS_IN_A_PASS // len(self.of_flags) + 1
        for start in range(0, len(found), size):
            some = slice(start, start + size)
            # A Student-t's tails are too heavy for all of these to underflow.
            terms, _ = self.at(points[:, some], dimensions[some])
            found[some] += np.log(np.exp(terms, out=terms).sum(axis=0))
        return found


class Components(NamedTuple):
    """The first axis of each runs over components."""

    shares: np.ndarray
    chances: np.ndarray  # that each artefact is present
    centres: np.ndarray  # of the independent coordinates
    widths: np.ndarray
    slopes: np.ndarray  # of the others' centre, along the rows that shift it
    roots: np.ndarray  # of the others' scale matrix, lower triangular

    @classmethod
    def standard(cls, layout: Layout, chances: np.ndarray) -> "Components":
        """One component, in which everything is of order one."""
        zeros = np.zeros((1, layout.n_artefacts + layout.n_projected))
        slopes = np.zeros((1, layout.n_others, 1 + 2 * layout.n_artefacts))
        return cls(np.ones(1), chances[None], zeros, zeros + 1, slopes, np.eye(layout.n_others)[None])

    @classmethod
    def joined(cls, parts: Sequence["Components"], shares: Sequence[float]) -> "Components":
        scaled = [each.shares * share / each.shares.sum() for each, share in zip(parts, shares, strict=True)]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))._replace(shares=np.concatenate(scaled))

    @property
    def layout(self) -> Layout:
        artefacts = self.chances.shape[1]
        return _layout(self.roots.shape[1], artefacts, self.centres.shape[1] - artefacts)

    def take(self, index: np.ndarray) -> "Components":
        return Components(*(each[index] for each in self))

    def terms(self) -> Terms:
        artefacts = self.chances.shape[1]
        inverses = np.linalg.inv(self.roots)
        whitening = np.concatenate([inverses, -inverses @ self.slopes], axis=2)
        precisions = self.widths**-2
        pulls = self.centres * precisions
        at_zero = self.centres * pulls
        always = policy.POPULATION_FREEDOM + at_zero[:, artefacts:].sum(axis=1, keepdims=True)
        of_spread = np.concatenate([always, at_zero[:, :artefacts], -2 * pulls, precisions], axis=1)
        absent = 1 - self.chances
        volumes = self.roots.diagonal(axis1=1, axis2=2).prod(axis=1) * self.widths[:, artefacts:].prod(axis=1)
        if_none = self.shares / self.shares.sum() * absent.prod(axis=1) / volumes
        factors = np.concatenate(
            [if_none[:, None], self.chances / absent / self.widths[:, :artefacts]], axis=1
        )
        return Terms(self.layout, whitening.swapaxes(0, 1).copy(), of_spread, np.log(factors))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Points in the order of their components."""
        layout = self.layout
        counts = rng.multinomial(count, self.shares / self.shares.sum())
        freedom = policy.POPULATION_FREEDOM
        stretch = np.sqrt(freedom / rng.chisquare(freedom, count))
        points = layout.empty(count)
        present = rng.random((layout.n_artefacts, count), np.float32) < self.chances.T.repeat(counts, axis=1)
        points[layout.present] = present
        independent = points[layout.independent]
        points[layout.sizes] = 0
        points[layout.sizes][present] = rng.standard_normal(np.count_nonzero(present))
        rng.standard_normal(out=points[layout.projected])
        independent *= stretch
        independent *= self.widths.T.repeat(counts, axis=1)
        independent += self.centres.T.repeat(counts, axis=1)
        points[layout.sizes] *= points[layout.present]
        rng.standard_normal(out=points[layout.others])
        points[layout.others] *= stretch
        ends = counts.cumsum().tolist()
        matrices = np.concatenate([self.roots, self.slopes], axis=2)
        for matrix, start, end in zip(matrices, [0, *ends], ends, strict=False):
            points[layout.others, start:end] = matrix @ points[: layout.shifting.stop, start:end]
        return layout.with_squares(points)

    def around(self, seeds: np.ndarray, narrowing: np.ndarray) -> "Components":
        """For each of these points a narrower copy of the nearest component, which is centred there."""
        layout = self.layout
        found = self.take(self.terms().at(seeds, layout.dimensions(seeds))[0].argmax(axis=0))
        centres = np.einsum("kdf,fk->kd", found.slopes, seeds[layout.shifting])
        found.slopes[..., 0] += seeds[layout.others].T - centres
        return found._replace(
            shares=np.ones(len(centres)),
            chances=np.where(seeds[layout.present].T, 1 - policy.LEAST_CHANCE, policy.LEAST_CHANCE),
            centres=seeds[layout.independent].T,
            roots=found.roots * narrowing[:, None, None],
        )

    def largest(self, count: int) -> "Components":
        return self.take(np.argsort(-self.shares)[:count])

    def fitted(self, points: np.ndarray, weights: np.ndarray, usual: np.ndarray) -> "Components":
        """After some steps of expectation-maximisation, with weights that sum to their effective number.

        What few points determine is shrunk: a component's chances and independent coordinates towards those
        of all the points, those towards the `usual` chances and standard ones, and the shifts towards none.
        """
        layout = self.layout
        artefacts = layout.n_artefacts
        dim = layout.n_others
        dimensions = layout.dimensions(points)
        # Counting the others from their mean keeps the digits of a narrow posterior.
        origin = points[layout.others] @ weights / weights.sum()
        rows = points[: layout.shifting.stop].copy()
        rows[:dim] -= origin[:, None]
        first, second, places = _pairs(len(rows))
        moments = points[layout.independent.start :].T
        products = rows.take(first, axis=0)
        products *= rows.take(second, axis=0)
        ridge = np.diag([1e-9, *[policy.WORTH_OF_NO_SHIFT] * (2 * artefacts)])
        least = np.minimum(usual, policy.LEAST_CHANCE)
        most = np.maximum(usual, 1 - policy.LEAST_CHANCE)
        flags = points[layout.flags].T
        # For each independent coordinate and its square: the row that says when it counts, and its mean.
        flagged = dim + np.tile([*range(1, 1 + artefacts), *[0] * layout.n_projected], 2)
        standard = np.repeat([0.0, 1.0], artefacts + layout.n_projected)
        found = self
        for _ in range(policy.POPULATION_STEPS):
            terms, spreads = found.terms().at(points, dimensions)
            owned = iw.normalised(terms)
            owned *= weights
            counted = owned @ flags
            counts = counted[:, :1]
            chances = _shrunk(counted[:, 1:], counts, usual).clip(least, most)

            # A Student-t's own fit discounts far points. They would blunt a component on a thin ridge.
            owned *= policy.POPULATION_FREEDOM + dimensions
            owned /= spreads
            grams = (owned @ products.T).take(places, axis=1)
            trusted = grams[:, dim].take(flagged, axis=1)
            centres, variances = _shrunk(owned @ moments, trusted, standard).T.reshape(2, -1, len(owned)).mT
            variances -= centres**2
            variances[:, artefacts:] = variances[:, artefacts:].clip(policy.LEAST_PROJECTED)

            slopes = np.linalg.solve(grams[:, dim:, dim:] + ridge, grams[:, dim:, :dim]).mT
            left = grams[:, :dim, :dim] - slopes @ grams[:, dim:, :dim]
            slopes[..., 0] += origin
            narrowed = policy.NARROWED * (found.roots**2).sum(axis=2)[..., None] * np.eye(dim)
            worth = policy.WORTH_OF_A_SHAPE
            roots = np.linalg.cholesky((left + worth * narrowed) / (counts[..., None] + worth))
            found = Components(counts[:, 0] + 0.5, chances, centres, np.sqrt(variances), slopes, roots)
        return found

    def doubted(self) -> "Components":
        """Less sure of the artefacts, and with its small components tried more often."""
        return self._replace(
            shares=np.sqrt(self.shares),
            chances=self.chances + policy.PROBING_CHANCE * (1 - 2 * self.chances),
            widths=policy.PROBING_WITH_ARTEFACTS**0.5 * self.widths,
        )

    def wider(self) -> "Components":
        return self.doubted()._replace(roots=self.roots * policy.WIDER)


@functools.cache
def _pairs(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two members of each pair of so many things, and a symmetric matrix of the pairs' places."""
    first, second = np.triu_indices(count)
    places = np.empty((count, count), int)
    places[first, second] = places[second, first] = range(len(first))
    return first, second, places


def _shrunk(sums: np.ndarray, counts: np.ndarray, usual: np.ndarray | float) -> np.ndarray:
    """Each component's mean, drawn towards that of all of them, and that towards the `usual` one."""
    worth = policy.WORTH_OF_THE_WHOLE
    overall = (sums.sum(axis=0) + worth * usual) / (counts.sum(axis=0) + worth)
    return (sums + worth * overall) / (counts + worth)
