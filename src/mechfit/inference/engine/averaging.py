"""The proposal for a posterior that is an average over artefacts.

A component first draws which artefacts are present, then their sizes, and then the other unknowns. Artefacts
shift and stretch those by amounts that add up, and that are found by regression. One component so serves many
combinations, of which there are far too many to give each its own.

An absent artefact's coordinate has no effect, so it is left at zero and counted with its own known density.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mechfit.inference.engine import boxes, twisted
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.mixture import (
    Mixture,
    fitted_shares,
    maximised,
    ownership,
    principal,
    student_df,
    student_draws,
    student_terms,
)
from mechfit.inference.engine.switches import Switches
from mechfit.language.transforms import PRESENT, is_present

_OLD_SLOPES = 3.0  # points that the last fit's coefficients count as
_NO_STRETCH = 12.0  # points that stand for no stretch at all; a variance is far noisier than a mean
_MOST_STRETCH = 2.0  # in logarithms, so that no sum of extrapolations runs away


class _Points(NamedTuple):
    """By coordinate and point."""

    present: np.ndarray  # 1 or 0
    sizes: np.ndarray
    others: np.ndarray  # their positions, as in `boxes`

    def take(self, index: np.ndarray) -> "_Points":
        return _Points(*(each[:, index] for each in self))


class _Effects(NamedTuple):
    """What one component says of the artefacts. A standard size is counted from `origins`, in `units`."""

    origins: np.ndarray
    units: np.ndarray
    centres: np.ndarray  # of each standard size: a constant, and its slope along each earlier one
    widths: np.ndarray  # about those
    shifts: np.ndarray  # of each other unknown, for each of the `features`
    stretches: np.ndarray  # the logarithm of that of each principal axis, likewise

    def standard(self, points: _Points) -> np.ndarray:
        """The sizes, which are zero where absent, below a row of ones."""
        standard = np.ones((len(self.units) + 1, points.sizes.shape[1]))
        standard[1:] = points.present * (points.sizes - self.origins[:, None]) / self.units[:, None]
        return standard

    def log_stretches(self, features: np.ndarray) -> np.ndarray:
        return np.clip(self.stretches @ features, -_MOST_STRETCH, _MOST_STRETCH)


def _features(present: np.ndarray, standard: np.ndarray) -> np.ndarray:
    """A constant, and for each artefact its size, its presence, and a hinge that lets its effect bend."""
    return np.concatenate([standard, present, np.maximum(standard[1:], 0)])


@dataclass(frozen=True, eq=False)
class Averaging(Mixture):
    """Its means, roots and shears are those of the other unknowns alone, less what the artefacts do."""

    effects: tuple[_Effects, ...] = ()

    @classmethod
    def of(cls, mixture: Mixture) -> "Averaging":
        """From one that is twistable, and whose components are not yet twisted."""
        if isinstance(mixture, Averaging):
            return mixture
        assert mixture.switches is not None
        columns = mixture.switches.columns
        count = int(columns.sum())
        order = np.argsort(~columns, kind="stable")
        # With the sizes first, a triangular root gives each coordinate's regression on those before it.
        lower = np.linalg.qr(mixture.roots[:, order].mT, mode="r").mT
        effects = []
        for mean, root in zip(mixture.means, lower, strict=True):
            units = np.linalg.norm(root[:count], axis=1)
            inverse = np.linalg.inv(root[:count, :count] / units[:, None])
            widths = 1 / np.diag(inverse)
            centres = np.pad(np.tril(-widths[:, None] * inverse, -1), [(0, 0), (1, 0)])
            shifts = np.pad(root[count:, :count] @ inverse, [(0, 0), (1, 2 * count)])
            effects.append(_Effects(mean[columns], units, centres, np.abs(widths), shifts, 0 * shifts))
        means = mixture.means[:, ~columns]
        roots = lower[:, count:, count:]
        return cls(mixture.shares, means, roots, (), mixture.unbent, mixture.switches, tuple(effects))

    @property
    def _switches(self) -> Switches:
        assert self.switches is not None
        return self.switches

    @property
    def _boxed(self) -> np.ndarray:
        """Which of the other unknowns are."""
        assert self.unbent is not None
        return self.unbent[~self._switches.columns]

    def _points(self, z: np.ndarray) -> _Points:
        columns = self._switches.columns
        present = is_present(z[:, columns]).T * 1.0
        others = boxes.position(z[:, ~columns], self._boxed)
        return _Points(present, z[:, columns].T - PRESENT * present, np.ascontiguousarray(others.T))

    def _log_terms(self, points: _Points) -> np.ndarray:
        """The log-density with which each component draws each point, but for the absent sizes."""
        terms = self._switches.log_chances(points.present) + (np.log(self.shares) - self.log_volumes)[:, None]
        for k, effects in enumerate(self.effects):
            standard = effects.standard(points)
            apart = (standard[1:] - effects.centres @ standard) / effects.widths[:, None]
            # The sizes that are present are independent Student-t's, whose product needs only one logarithm.
            falls = np.prod(1 + (points.present * apart) ** 2 / student_df(1), axis=0)
            peaks = student_terms(np.zeros(1), 1) - np.log(effects.widths * effects.units)
            of_sizes = peaks @ points.present - (student_df(1) + 1) / 2 * np.log(falls)
            features = _features(points.present, standard)
            log_stretches = effects.log_stretches(features)
            along_axes = self._inverses[k] @ (
                points.others - self.means[k, :, None] - effects.shifts @ features
            )
            white = twisted.straightened(self.shears[k], along_axes * np.exp(-log_stretches))
            terms[k] += of_sizes - log_stretches.sum(axis=0)
            terms[k] += student_terms(np.einsum("dn,dn->n", white, white), self.dim)
        return terms

    def log_density(self, z: np.ndarray) -> np.ndarray:
        points = self._points(z)
        of_absent = -np.sum((1 - points.present) * (points.sizes**2 + np.log(2 * np.pi)), axis=0) / 2
        return (
            iw.log_sum(self._log_terms(points)) + of_absent + boxes.log_stretch(points.others.T, self._boxed)
        )

    def responsibilities(self, z: np.ndarray) -> np.ndarray:
        return iw.normalised(self._log_terms(self._points(z)))

    def curvatures_near(self, rng: np.random.Generator, z: np.ndarray) -> np.ndarray:
        return np.tile(np.eye(z.shape[1]), (len(z), 1, 1))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        counts = rng.multinomial(count, self.shares)
        drawn = (self._drawn(rng, k, own) for k, own in enumerate(counts))
        present, sizes, others = (np.hstack(each).T for each in zip(*drawn, strict=True))
        columns = self._switches.columns
        z = np.empty((count, len(columns)))
        # A size from a far tail would pass for an absent artefact.
        z[:, columns] = present * np.where(sizes > -PRESENT / 2, PRESENT + sizes, np.nan)
        z[:, ~columns] = boxes.free(others, self._boxed)
        return rng.permutation(z)

    def _drawn(self, rng: np.random.Generator, k: int, count: int) -> _Points:
        effects = self.effects[k]
        chances = self._switches.chances[k]
        present = (rng.random((len(chances), count)) < chances[:, None]) * 1.0
        noise = rng.standard_t(student_df(1), present.shape)
        standard = np.ones((len(chances) + 1, count))
        for at, (centre, width) in enumerate(zip(effects.centres, effects.widths, strict=True)):
            standard[at + 1] = present[at] * (centre[: at + 1] @ standard[: at + 1] + width * noise[at])
        features = _features(present, standard)
        along_axes = twisted.bent(self.shears[k], student_draws(rng, count, self.dim).T)
        others = self.roots[k] @ (along_axes * np.exp(effects.log_stretches(features)))
        others += self.means[k, :, None] + effects.shifts @ features
        return _Points(present, effects.origins[:, None] + effects.units[:, None] * standard[1:], others)

    def take(self, index: np.ndarray) -> "Averaging":
        return self._with(super().take(index), tuple(self.effects[k] for k in index))

    def joined(self, other: Mixture, share: float) -> "Averaging":
        other = Averaging.of(other)
        return self._with(super().joined(other, share), self.effects + other.effects)

    @classmethod
    def _with(cls, rest: Mixture, effects: tuple[_Effects, ...]) -> "Averaging":
        return cls(rest.shares, rest.means, rest.roots, rest.shears, rest.unbent, rest.switches, effects)

    def widened(self, factor: float) -> "Averaging":
        """It is also less sure which artefacts are present."""
        effects = tuple(each._replace(widths=factor**0.5 * each.widths) for each in self.effects)
        return self._with(replace(super().widened(factor), switches=self._switches.doubted()), effects)

    def grown(self, rng: np.random.Generator, seeds: np.ndarray) -> "Averaging":
        near = self.take(self.assign(rng, seeds))
        points = self._points(seeds)
        means = []
        effects = []
        for at, own in enumerate(near.effects):
            point = points.take(np.array([at]))
            standard = own.standard(point)
            means.append((point.others - own.shifts @ _features(point.present, standard))[:, 0])
            centres = own.centres.copy()
            centres[:, :1] += point.present * (standard[1:] - own.centres @ standard)
            effects.append(own._replace(centres=centres))
        added = replace(
            near,
            shares=np.full(len(seeds), 1 / len(seeds)),
            means=np.array(means),
            shears=(),
            switches=Switches.at(self._switches.columns, seeds),
            effects=tuple(effects),
        )
        return self.joined(added, len(seeds) / (len(self) + len(seeds)))

    def fitted(self, z: np.ndarray, weights: np.ndarray | float = 1.0, steps: int = 5) -> "Averaging":
        points = self._points(z)
        mixture = self
        for _ in range(steps):
            owned = iw.normalised(mixture._log_terms(points)) * weights
            components = [mixture._refitted(k, points, own) for k, own in enumerate(owned)]
            means, roots, shears, effects = zip(*components, strict=True)
            switches = mixture._switches.fitted(points.present, owned)
            mixture = Averaging(
                fitted_shares(owned), np.array(means), np.array(roots), shears, self.unbent, switches, effects
            )
        return mixture

    def _refitted(
        self, k: int, points: _Points, owned: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, _Effects]:
        """The M-step for one component: its mean, root, shear and effects."""
        effects = self.effects[k]
        own, weights, count = ownership(owned)
        if count < 2:
            return self.means[k], self.roots[k], self.shears[k], effects
        points = points.take(own)
        weights = count * weights
        standard = effects.standard(points)
        effects = _with_sizes_fitted(effects, points.present * weights, standard)

        features = _features(points.present, standard)
        weighted = features * weights
        gram = weighted @ features.T
        identity = np.eye(len(gram))
        misses = points.others - self.means[k, :, None] - effects.shifts @ features
        shifts = effects.shifts + np.linalg.solve(gram + _OLD_SLOPES * identity, weighted @ misses.T).T
        left = points.others - shifts @ features
        scale = self.roots[k] @ self.roots[k].T
        (moments,) = maximised(left.T, weights[None], self.means[k, None], scale[None], self.dim)
        root = principal(moments.scale)

        along_axes = np.linalg.solve(root, left - moments.mean[:, None])
        effects = effects._replace(shifts=shifts, stretches=np.zeros_like(shifts))
        for _ in range(2):  # steps of Fisher's scoring
            squares = (along_axes * np.exp(-effects.log_stretches(features))) ** 2
            surplus = (student_df(self.dim) + 1) * squares / (student_df(self.dim) + squares) - 1
            pull = weighted @ surplus.T - _NO_STRETCH * effects.stretches.T
            step = np.linalg.solve(gram + _NO_STRETCH * identity, pull).T
            effects = effects._replace(stretches=effects.stretches + step)
        unstretched = along_axes * np.exp(-effects.log_stretches(features))
        shear = twisted.fitted(unstretched[:, moments.own], moments.weights, moments.size)
        return moments.mean, root, shear, effects


def _with_sizes_fitted(effects: _Effects, weights: np.ndarray, standard: np.ndarray) -> _Effects:
    """Each size is regressed on those before it. `weights` are by artefact, and zero where it is absent."""
    usable = np.tri(*effects.centres.shape)
    grams = (weights[:, None] * standard) @ standard.T * usable[:, None] * usable[..., None]
    pulls = weights * (standard[1:] - effects.centres @ standard) @ standard.T * usable
    steps = np.linalg.solve(grams + _OLD_SLOPES * np.eye(len(standard)), pulls[..., None])[..., 0]
    centres = effects.centres + steps
    # A Student-t is wider than its scale.
    squares = np.sum(weights * (standard[1:] - centres @ standard) ** 2, axis=1) * (1 - 1.5 / student_df(1))
    variances = (squares + _OLD_SLOPES * effects.widths**2) / (weights.sum(axis=1) + _OLD_SLOPES)
    return effects._replace(centres=centres, widths=np.sqrt(variances))
