"""Importance sampling for a model whose predictions are linear in some unknowns, such as amplitudes.

In data without a signal, an amplitude is pinned near zero wherever its curve has a shape, and is free
wherever that is flat. No mixture covers so sharp a funnel. But given the other unknowns, the linear ones have
the nearly normal posterior of a regression. So the mixture is only of the others, and each of its draws is
completed from that regression.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from mechfit.inference.engine import boxes
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import Adapted, Weighted, adapt, proposal
from mechfit.inference.engine.curvature import readings
from mechfit.inference.engine.optimise import solved
from mechfit.inference.engine.search import Modes
from mechfit.inference.engine.target import Target

_STEP = 0.25  # in a position; any step gives the slope of a straight line, and a long one keeps its digits
_STRAIGHT = 1e-4  # a second difference over the first
_PROBES = 8  # points at which that is tested
_EXAMINED = 1024  # draws, for the depth of a funnel
_FREEDOM = 4  # of the Student-t from which a linear unknown is drawn
_WIDENED = 1.05  # its scale, over the regression's standard error
_NUDGE = 1e-3  # standard errors, for the gradient
_NUMBERS_IN_A_PASS = 100_000  # keeps the work in the processor's cache


class _Regressions(NamedTuple):
    """For each point, the linear unknowns' nearly normal posterior, in positions as in `boxes`."""

    means: np.ndarray
    roots: np.ndarray  # upper triangular; each one's transpose times itself is a precision matrix
    boxed: np.ndarray

    def at(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions at these quantiles, and their log-density.

        Each unknown is a Student-t given those after it, cut off at the bounds of its prior.
        """
        x = self.means.copy()
        log_density = np.zeros(len(x))
        for at in reversed(range(x.shape[1])):
            diagonal = self.roots[:, at, at]
            centre = self.means[:, at] - np.sum(self.roots[:, at] * (x - self.means), axis=1) / diagonal
            # Counted away from the centre's side of the box, so that a far tail keeps its digits.
            scale = np.copysign(_WIDENED / diagonal, centre)
            below = 0.0
            above = 1.0
            if self.boxed[at]:
                below, above = special.stdtr(_FREEDOM, np.sort((boxes.BOUNDS[:, None] - centre) / scale, 0))
            t = special.stdtrit(_FREEDOM, below + levels[:, at] * (above - below))
            x[:, at] = centre + scale * t
            log_density -= (_FREEDOM + 1) / 2 * np.log1p(t**2 / _FREEDOM)
            log_density -= np.log(np.abs(scale) * (above - below) * _FREEDOM**0.5)
            log_density -= special.betaln(0.5, _FREEDOM / 2)
        return x, log_density


@dataclass(frozen=True)
class Split:
    """The unknowns in which the predictions are jointly linear, and the others."""

    linear: np.ndarray  # any that have bounds come last, and so are drawn first
    others: np.ndarray
    best: np.ndarray  # the predictions of the best fit

    @classmethod
    def of(cls, target: Target, modes: Modes) -> "Split | None":
        """None unless there are unknowns of both kinds."""
        boxed = target.density.boxed
        # Artefacts may bend what is straight as written, but the regression need only be near.
        as_written = target.density.unswitched(np.resize(modes.ends.z, (_PROBES, target.dim)))
        points = boxes.position(as_written, boxed)
        # Uneven, so that no two unknowns' bends cancel, and away from the nearer bound.
        steps = _STEP * np.random.default_rng(0).uniform(0.5, 1, points.shape) * np.where(points > 0, -1, 1)

        def is_straight(along: list[int]) -> bool:
            step = steps * np.isin(range(target.dim), along)
            start, middle, end = (
                readings(target, boxes.free(points + times * step, boxed)).centres for times in range(3)
            )
            bend = np.linalg.norm(np.nan_to_num(end - 2 * middle + start))
            return bool(bend < _STRAIGHT * np.linalg.norm(np.nan_to_num(end - start)))

        linear: list[int] = []
        for unknown in np.flatnonzero(~target.density.switched).tolist():
            if is_straight([unknown]) and is_straight([*linear, unknown]):
                linear.append(unknown)
        if not 0 < len(linear) < target.density.plain_dim:
            return None
        linear.sort(key=lambda unknown: bool(boxed[unknown]))
        best = readings(target, modes.ends.z[:1]).centres[0]
        return cls(np.array(linear), np.setdiff1d(range(target.dim), linear), best)

    def narrowing(self, target: Target, seen: Weighted) -> float:
        """The greatest factor by which a linear unknown's standard error varies over the posterior."""
        some = np.flatnonzero(np.isfinite(seen.log_weights))[:_EXAMINED]
        if not len(some):
            return np.inf
        roots = self._regressed(target, seen.z[some][:, self.others]).roots
        precisions = np.abs(np.einsum("nii->ni", roots))
        weights = iw.normalised(seen.log_weights[some])
        low, high = np.quantile(precisions, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf")
        return float(np.max(high / low))

    def completed(self, target: Target, others: np.ndarray) -> Weighted:
        """With the linear unknowns drawn. Each weight is an unbiased estimate of the others' density."""
        size = max(256, _NUMBERS_IN_A_PASS // target.density.measurements)
        parts = [self._completed(target, others[at : at + size]) for at in range(0, len(others), size)]
        return Weighted.joined(parts)

    def _completed(self, target: Target, others: np.ndarray) -> Weighted:
        regressions = self._corrected(target, others, self._regressed(target, others))
        x, log_proposal = regressions.at(target.rng.random(regressions.means.shape))
        z = self._joined(target, others, x)
        log_density = target.log_density(z)
        log_weights = log_density - boxes.log_stretch(x, regressions.boxed) - log_proposal
        return Weighted(z, np.where(np.isfinite(log_weights), log_weights, -np.inf), log_density)

    def _joined(self, target: Target, others: np.ndarray, x: np.ndarray) -> np.ndarray:
        z = np.empty((len(others), target.dim))
        z[:, self.others] = others
        z[:, self.linear] = boxes.free(x, target.density.boxed[self.linear])
        return z

    def _regressed(self, target: Target, others: np.ndarray) -> _Regressions:
        """Weighted least squares on the best fit's predictions, which unlike the data have no outliers."""
        count = len(self.linear)
        boxed = target.density.boxed[self.linear]
        corners = _STEP * np.eye(count + 1, count, -1)
        origin, *stepped = (readings(target, self._joined(target, others, each[None])) for each in corners)
        weights = np.sqrt(2 * np.pi) * np.exp(-origin.log_widths)
        columns = [(each.centres - origin.centres) / _STEP for each in stepped]
        rows = weights[..., None] * np.stack([*columns, self.best - origin.centres], axis=-1)
        # The prior is one more row for each unknown. One between bounds only has to be wider than they are.
        prior = np.eye(count, count + 1) * np.where(boxed, 0.3, 1)[:, None]
        rows = np.concatenate([np.nan_to_num(rows, posinf=0, neginf=0), np.tile(prior, (len(rows), 1, 1))], 1)
        triangle = np.linalg.qr(rows, mode="r")[:, :count]
        roots = triangle[..., :count]
        return _Regressions(solved(roots, triangle[..., count]), roots, boxed)

    def _corrected(self, target: Target, others: np.ndarray, first: _Regressions) -> _Regressions:
        """After one step of Fisher's scoring, which takes in the data, the kind of noise and the priors."""

        def height(x: np.ndarray) -> np.ndarray:
            return target.log_density(self._joined(target, others, x)) - boxes.log_stretch(x, first.boxed)

        start, _ = first.at(np.full(first.means.shape, 0.5))
        level = height(start)
        axes = [solved(first.roots, np.tile(each, (len(start), 1))) for each in np.eye(len(self.linear))]
        step = sum(axis * ((height(start + _NUDGE * axis) - level) / _NUDGE)[:, None] for axis in axes)
        return first._replace(means=np.where(np.isfinite(step), start + step, first.means))


class _Marginal(Target):
    """The posterior of the other unknowns alone."""

    def __init__(self, whole: Target, split: Split) -> None:
        super().__init__(whole.density, whole.rng, whole.budget)
        self.whole = whole
        self.split = split

    @property
    def dim(self) -> int:
        return len(self.split.others)

    def log_density(self, z: np.ndarray) -> np.ndarray:
        found = self.split.completed(self.whole, z).log_weights
        self.evaluations = self.whole.evaluations
        return found


@dataclass(frozen=True)
class Regressed:
    """What a run has learned: a mixture for the other unknowns."""

    split: Split
    adapted: Adapted

    @classmethod
    def first(cls, target: Target, modes: Modes, whole: Adapted, split: Split) -> "Regressed":
        """From a mixture for all the unknowns, with its modes and its spots on the search's trail."""
        others = split.others
        spots = whole.spots.marginal(others)
        mixture = modes.mixture.marginal(others).within(target.density.boxed[others])
        heights = split.completed(target, spots.peaks).log_weights
        return cls(split, Adapted(mixture, whole.modes.marginal(others), spots, heights))

    def weighted(self, target: Target, count: int) -> Weighted:
        mixture = proposal(self.adapted.mixture)
        others = mixture.draw(target.rng, count)
        inside = np.isfinite(others).all(axis=1)
        found = Weighted.impossible(count, target.dim)
        if inside.any():
            z, log_weights, log_density = self.split.completed(target, others[inside])
            found.z[inside] = z
            found.log_weights[inside] = log_weights - mixture.log_density(others[inside])
            found.log_density[inside] = log_density
        return found


def learned(target: Target, run: Regressed) -> Regressed:
    return replace(run, adapted=adapt(_Marginal(target, run.split), run.adapted, shaped=False))
