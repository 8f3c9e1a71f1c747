"""The regression of the data on a model's linear unknowns, at one point of the others, for JAX to trace.

It is generalised least squares under the model's own noise, reweighted a few times. That noise may depend on
the predictions, and may discount wild readings.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.language import transforms
from mechfit.language.distribution import Distribution, Number
from mechfit.language.program import Inputs, Program
from mechfit.language.trace import Observation, Site, Trace

_STEP = 0.25  # in a free coordinate, for the slopes
_LOG_OF_A_NORMAL = -0.635  # the mean logarithm of a standard normal number's size


def scalars(program: Program) -> dict[int, str]:
    """By coordinate, the unknowns that are one number."""
    starts = itertools.accumulate((math.prod(program.free_shape(each)) for each in program.free), initial=0)
    return {at: each.name for at, each in zip(starts, program.free, strict=False) if not each.shape}


def centres(trace: Trace) -> list[Array]:
    found = []
    for each in trace.observations:
        assert each.noise is not None and each.value is not None
        found.append(jnp.broadcast_to(each.noise.centre(), each.value.shape))
    return found


class _Equations(NamedTuple):
    """The normal equations, for noise of the level `noise`. The priors are not in them."""

    gram: list[list[Array]]  # the lower triangle
    pull: list[Array]
    noise: Array
    freedom: Array  # of the residuals

    def solved(self, noise: Array, standard: Sequence[Number]) -> tuple[list[Array], Array]:
        """The positions so many standard errors from the answer, and the logarithm of those errors' volume.

        Cholesky's method is written out, which for so few unknowns is faster than a library's call.
        """
        weight = (self.noise / noise) ** 2
        lower: list[list[Array]] = []
        pulls: list[Array] = []
        for gram, pull in zip(self.gram, self.pull, strict=True):
            row: list[Array] = []
            for above, entry in zip(lower, gram, strict=False):
                row.append((weight * entry - _dot(row, above)) / above[-1])
            # The prior of a position is about standard normal, and no pivot is less than its part.
            pivot = jnp.sqrt(1 + jnp.maximum(weight * gram[-1] - _dot(row, row), 0))
            pulls.append((weight * pull - _dot(row, pulls)) / pivot)
            lower.append([*row, pivot])
        positions: list[Array] = []
        for at in reversed(range(len(lower))):
            known = _dot([row[at] for row in lower[at + 1 :]], positions)
            positions.insert(0, (pulls[at] + standard[at] - known) / lower[at][at])
        return positions, -sum((jnp.log(row[-1]) for row in lower), jnp.zeros(()))


def _dot(first: Sequence[Array], second: Sequence[Array]) -> Number:
    """As far as the shorter goes."""
    return sum(a * b for a, b in zip(first, second, strict=False))


class _Whitened(NamedTuple):
    """By measurement, in units in which the noise is independent and standard."""

    misses: Array
    slopes: Array  # along each linear unknown's position, on a first axis
    trust: Array
    used: Array

    @classmethod
    def of(cls, observation: Observation, slopes: Array) -> "_Whitened":
        noise = observation.noise
        value = observation.value
        assert noise is not None and value is not None
        found, along = jax.linearize(noise.innovations, value)
        used = jnp.broadcast_to(observation.use & noise.is_measured(value), value.shape)
        scales = jnp.exp(-found.log_widths)
        white = jax.vmap(lambda slope: jnp.where(used, along(slope).misses * scales, 0).ravel())(slopes)
        return cls(
            jnp.where(used, found.misses * scales, 0).ravel(), white, found.trust.ravel(), used.ravel()
        )


class Fit(NamedTuple):
    """Of the linear unknowns and the noise level, as far as the reweighting has got."""

    positions: Number
    noise: Number  # zero at first


class Model:
    """At the free coordinates `z`, in which those that are `linear` and that of the `noise` level are zero.

    A linear unknown's position is its value less that at zero, over about the width of its prior.
    """

    def __init__(
        self, program: Program, inputs: Inputs, z: Array, linear: Sequence[int], noise: int | None
    ) -> None:
        self.program = program
        self.inputs = inputs
        self.z = z
        self.linear = linear
        self.noise = noise
        self.origin = self._traced(z)
        self.priors = [self._prior(self.origin, at) for at in linear]
        self.middles = [self._site(self.origin, at).value for at in linear]
        self.widths = list(map(_width, self.priors, self.middles))

    def _traced(self, z: Array) -> Trace:
        return self.program.traces(self.inputs, "free", z)[0]

    def _site(self, trace: Trace, at: int) -> Site:
        return self.program.sites([trace])[scalars(self.program)[at]]

    def _prior(self, trace: Trace, at: int) -> Distribution:
        prior = self._site(trace, at).prior
        assert prior is not None
        return prior

    def _positions(self, trace: Trace) -> list[Array]:
        values = (self._site(trace, at).value for at in self.linear)
        return [
            (v - middle) / width for v, middle, width in zip(values, self.middles, self.widths, strict=True)
        ]

    def _placed(self, positions: Sequence[Array], noise: Array) -> tuple[Array, Array]:
        """The free coordinates, and the logarithm of their Jacobian determinant by the arguments."""
        z = self.z
        log_jacobian = jnp.zeros(())
        for at, prior, middle, width, position in zip(
            self.linear, self.priors, self.middles, self.widths, positions, strict=True
        ):
            z, log_slope = _with(z, at, prior, middle + width * position)
            log_jacobian += log_slope + jnp.log(width)
        if self.noise is None:
            return z, log_jacobian
        # The noise's prior may be scaled by an amplitude.
        z, log_slope = _with(z, self.noise, self._prior(self._traced(_within(z)), self.noise), noise)
        return z, log_jacobian + log_slope

    def _slopes(self) -> list[Array]:
        """For each observation, of its centres along each position."""

        def rises(step: Array) -> list[Array]:
            trace = self._traced(self.z + step)
            run = sum(self._positions(trace))
            return [(new - old) / run for new, old in zip(centres(trace), centres(self.origin), strict=True)]

        return jax.vmap(rises)(jnp.asarray(_STEP * np.eye(len(self.z))[list(self.linear)]))

    def reweighted(self, last: Fit) -> tuple[Fit, _Equations]:
        is_first = last.noise == 0
        usual = jnp.ones(()) if self.noise is None else self._site(self.origin, self.noise).value
        noise = jnp.where(is_first, usual, last.noise)
        trace = self._traced(_within(self._placed(list(last.positions), noise)[0]))
        parts = map(_Whitened.of, trace.observations, self._slopes())
        found = _Whitened(*(jnp.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))
        if self.noise is not None:
            noise = self._site(trace, self.noise).value
        trust = found.used * jnp.where(is_first, 1, found.trust)
        shapes = list(found.slopes)
        values = found.misses + _dot(self._positions(trace), shapes)
        equations = _Equations(
            [
                [jnp.sum(trust * shape * other) for other in shapes[: at + 1]]
                for at, shape in enumerate(shapes)
            ],
            [jnp.sum(trust * shape * values) for shape in shapes],
            noise,
            jnp.maximum(jnp.sum(trust) - len(shapes), 1),
        )
        positions, _ = equations.solved(noise, [0.0] * len(shapes))
        if self.noise is None:
            return Fit(jnp.array(positions), noise), equations
        squares = trust * (values - _dot(positions, shapes)) ** 2
        # At first their geometric mean, which wild readings do not inflate, so that those then stand out.
        logs = jnp.sum(jnp.where(found.used, jnp.log(squares + 1e-300), 0)) / jnp.sum(found.used) / 2
        ratio = jnp.where(
            is_first, jnp.exp(logs - _LOG_OF_A_NORMAL), jnp.sqrt(squares.sum() / equations.freedom)
        )
        return Fit(jnp.array(positions), noise * ratio), equations

    def completed(
        self, noise: Array, equations: _Equations, standard: Sequence[Array]
    ) -> tuple[Array, Array]:
        """The free coordinates at so many standard errors from the regression, with the noise level's last.

        Also returns the logarithm of the Jacobian determinant.
        """
        log_jacobian = jnp.zeros(())
        if self.noise is not None:
            error = (2 * equations.freedom) ** -0.5
            noise *= jnp.exp(error * standard[-1])
            log_jacobian = jnp.log(error * noise)
        positions, log_volume = equations.solved(noise, standard)
        z, log_placing = self._placed(positions, noise)
        return z, log_jacobian + log_volume + log_placing


def _width(prior: Distribution, middle: Array) -> Array:
    """A normal prior's standard deviation, or a flat one's. One that spans decades reaches to its top."""
    bounds = prior.bounds()
    if bounds is None:
        return (prior.transform()(jnp.array(3.0)) - middle) / 3
    return jnp.maximum(bounds[1] - middle, middle - bounds[0]) / 3**0.5


def _with(z: Array, at: int, prior: Distribution, value: Array) -> tuple[Array, Array]:
    """With one unknown given a value, and the logarithm of its coordinate's slope by that value."""
    free = prior.transform().inv(value)
    return jnp.where(np.arange(len(z)) == at, free, z), -transforms.constrain(prior.transform(), free)[1]


def _within(z: Array) -> Array:
    """A value that lies beyond its prior's bounds goes back to the middle."""
    return jnp.where(jnp.isfinite(z), z, 0)
