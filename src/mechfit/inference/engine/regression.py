"""The regression of the data on a model's linear unknowns, at one point of the others, for JAX to trace.

It is generalised least squares under the model's own noise, reweighted twice. That noise may depend on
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

_REWEIGHTINGS = 2  # one to discount wild readings, and one to settle the noise without them
_STEP = 0.25  # in a free coordinate, for the slopes
_LOG_OF_A_NORMAL = -0.635  # the mean logarithm of a standard normal number's size
_LOGISTIC = 1.7  # times a standard normal number has nearly the standard logistic distribution
_ENDLESS = 1e100  # stands for a limit that a prior lacks
_MARGIN = 0.1  # standard errors, by which an answer is kept from its limits
_FLAT = 0.25  # the precision that stands for a flat prior, over that of a normal one with its variance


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


class _Limits(NamedTuple):
    """Those that a prior sets to a position."""

    lo: Number
    hi: Number


class _Equations(NamedTuple):
    """The normal equations, for noise of the level `noise`. The priors are centred on zero."""

    gram: list[list[Array]]  # the lower triangle
    pull: list[Array]
    of_priors: list[Number]  # their precisions
    noise: Array
    freedom: Array  # of the residuals

    def _factored(self, noise: Array) -> tuple[list[list[Array]], list[Array]]:
        """Cholesky's method is written out, which for so few unknowns is faster than a library's call."""
        weight = (self.noise / noise) ** 2
        lower: list[list[Array]] = []
        pulls: list[Array] = []
        for gram, pull, of_prior in zip(self.gram, self.pull, self.of_priors, strict=True):
            row: list[Array] = []
            for above, entry in zip(lower, gram, strict=False):
                row.append((weight * entry - _dot(row, above)) / above[-1])
            # No pivot is less than its prior's part.
            pivot = jnp.sqrt(of_prior + jnp.maximum(weight * gram[-1] - _dot(row, row), 0))
            pulls.append((weight * pull - _dot(row, pulls)) / pivot)
            lower.append([*row, pivot])
        return lower, pulls

    def solved(
        self, noise: Array, limits: Sequence[_Limits | None], standard: Sequence[Array] | None = None
    ) -> tuple[list[Array], Array]:
        """The positions so many standard errors from the answer, and the logarithm of the map's Jacobian.

        The last is placed first, and each other given those after it. Without `standard`, it is the answer.
        """
        lower, pulls = self._factored(noise)
        positions: list[Array] = []
        log_jacobian = jnp.zeros(())
        for at in reversed(range(len(lower))):
            error = 1 / lower[at][at]
            answer = error * (pulls[at] - _dot([row[at] for row in lower[at + 1 :]], positions))
            own = limits[at]
            if standard is None:
                margin = _MARGIN * error
                position = answer if own is None else jnp.clip(answer, own.lo + margin, own.hi - margin)
            elif own is None:
                position = answer + error * standard[at]
            else:
                inside, log_slope = _truncated(standard[at], *((end - answer) / error for end in own))
                position = answer + error * inside
                log_jacobian += log_slope
            log_jacobian += jnp.log(error)
            positions.insert(0, position)
        return positions, log_jacobian


def _truncated(x: Array, lo: Array, hi: Array) -> tuple[Array, Array]:
    """The point between the limits whose quantile there is that of `x`, and the logarithm of its slope.

    The distribution is the logistic that is nearest to the standard normal, whose quantiles cost far less.
    """
    x, lo, hi = (_LOGISTIC * each for each in (x, lo, hi))
    below_lo, below_hi, above_lo, above_hi = map(jax.nn.log_sigmoid, (lo, hi, -lo, -hi))
    below = jnp.logaddexp(below_lo, below_hi + x)
    above = jnp.logaddexp(above_lo, above_hi + x)
    log_mass = below_hi + above_lo + jnp.log(-jnp.expm1(lo - hi))
    return (below - above) / _LOGISTIC, x + log_mass - below - above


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


class _Fit(NamedTuple):
    """As far as the reweighting has got."""

    positions: list[Array]
    noise: Array
    equations: _Equations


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
        self.limits = list(map(_limits, self.priors, self.middles, self.widths))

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
            run = sum(self._positions(trace), jnp.zeros(()))  # there may be no linear unknown
            return [
                (new - old) * (1 / run) for new, old in zip(centres(trace), centres(self.origin), strict=True)
            ]

        return jax.vmap(rises)(jnp.asarray(_STEP * np.eye(len(self.z))[list(self.linear)]))

    def _regressed(self, noise: Array, trace: Trace, slopes: list[Array], *, is_first: bool) -> _Fit:
        """With the weights that the noise has in this trace, in which its level is `noise`."""
        parts = map(_Whitened.of, trace.observations, slopes)
        found = _Whitened(*(jnp.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))
        trust = found.used * (1.0 if is_first else found.trust)
        shapes = list(found.slopes)
        values = found.misses + _dot([] if is_first else self._positions(trace), shapes)
        trusted = shapes if is_first else [trust * shape for shape in shapes]
        equations = _Equations(
            [[jnp.sum(shape * other) for other in shapes[: at + 1]] for at, shape in enumerate(trusted)],
            [jnp.sum(shape * values) for shape in trusted],
            [_precision(self._site(trace, at), is_first=is_first) for at in self.linear],
            noise,
            jnp.maximum(jnp.sum(trust) - len(shapes), 1),
        )
        positions, _ = equations.solved(noise, self.limits)
        if self.noise is None:
            return _Fit(positions, noise, equations)
        squares = (values - _dot(positions, shapes)) ** 2
        if is_first:  # their geometric mean, which wild readings do not inflate, so that those then stand out
            logs = jnp.sum(jnp.where(found.used, jnp.log(squares + 1e-300), 0)) / jnp.sum(found.used) / 2
            return _Fit(positions, noise * jnp.exp(logs - _LOG_OF_A_NORMAL), equations)
        return _Fit(positions, noise * jnp.sqrt(jnp.sum(trust * squares) / equations.freedom), equations)

    def _level(self, trace: Trace) -> Array:
        return jnp.ones(()) if self.noise is None else self._site(trace, self.noise).value

    def completed(self, standard: Sequence[Array]) -> tuple[Array, Array]:
        """The free coordinates at so many standard errors from the regression, with the noise level's last.

        Also returns the logarithm of the Jacobian determinant.
        """
        slopes = self._slopes()
        fit = self._regressed(self._level(self.origin), self.origin, slopes, is_first=True)
        for _ in range(_REWEIGHTINGS):
            trace = self._traced(_within(self._placed(fit.positions, fit.noise)[0]))
            fit = self._regressed(self._level(trace), trace, slopes, is_first=False)
        noise = fit.noise
        log_jacobian = jnp.zeros(())
        if self.noise is not None:
            error = (2 * fit.equations.freedom) ** -0.5
            noise *= jnp.exp(error * standard[-1])
            log_jacobian = jnp.log(error * noise)
        positions, log_volume = fit.equations.solved(noise, self.limits, standard)
        z, log_placing = self._placed(positions, noise)
        return z, log_jacobian + log_volume + log_placing


def _precision(site: Site, *, is_first: bool) -> Number:
    """Of a position's prior. One with long tails gives way to the data, as robust noise does to a curve."""
    assert site.prior is not None
    if site.prior.bounds() is not None:
        return _FLAT
    if not site.prior.robust:
        return 1.0
    return _FLAT if is_first else site.prior.innovations(site.value).trust


def _limits(prior: Distribution, middle: Array, width: Array) -> _Limits | None:
    lo, hi = prior.ends()
    if lo is None and hi is None:
        return None
    return _Limits(
        -_ENDLESS if lo is None else (lo - middle) / width, _ENDLESS if hi is None else (hi - middle) / width
    )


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
