"""Noise about curves whose linear coefficients, such as baselines, are integrated out exactly.

Each curve has its own coefficients, and may also wander as a random walk. A Kalman filter turns that noise
into independent noise, and ridge regression then takes out what the coefficients can explain.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random

from mechfit.language.continuous import Normal
from mechfit.language.distribution import Distribution, Number, Shape

_JITTER = 1e-14  # keeps a Gram matrix positive definite in spite of rounding


class _Solved(NamedTuple):
    residuals: Array  # by place and curve, standardised
    log_widths: Array  # of their innovations
    coefficients: Array  # the best, by curve
    common: Array  # the best of that which the curves share, or zero
    log_narrowing: Array  # of each coefficient's prior, with the common one last


def _eliminated(gram: Array, at: Array) -> tuple[Array, Array]:
    """One step of Gauss-Jordan elimination, and its pivot. For so few it is faster than a library's call."""
    row = lax.dynamic_slice_in_dim(gram, at, 1, axis=1)
    column = lax.dynamic_slice_in_dim(gram, at, 1, axis=2)
    pivot = lax.dynamic_slice_in_dim(row, at, 1, axis=2)
    row /= pivot
    is_own = jnp.arange(gram.shape[1])[:, None] == at
    return jnp.where(is_own, row, gram - column * row), pivot[:, 0, 0]


class Marginal(Distribution):
    """The measurements are `mean`, plus each of `basis` times a standard normal coefficient, plus noise.

    The arguments have a row for each curve. `rows` says which measurement stands in each place, and `use`
    whether it is fitted. `wander` is the variance of the walk's step up to each place, or None. `common` is
    one more shape, whose coefficient all the curves share. `usual` are the first few coefficients in a
    `typical` experiment, for shapes whose priors are far wider than any one experiment.
    """

    mean: Number
    basis: Number
    sd: Number
    rows: Number
    use: Number
    places: Number  # for each measurement, where it stands in the flattened arguments
    wander: Number = None
    common: Number = None
    usual: Number = None
    sequential = True

    @property
    def shape(self) -> Shape:
        return jnp.shape(self.places)

    def without(self, dropped: Array) -> "Marginal":
        """With these measurements not fitted."""
        return dataclasses.replace(self, use=self.use & ~jnp.asarray(dropped)[self.rows])

    def _flat(self, by_curve: Number) -> Array:
        return jnp.broadcast_to(by_curve, self.rows.shape).ravel()[self.places]

    def _whitened(self, columns: Array) -> tuple[Array, Array]:
        """`columns` are by place, curve and column. Also returns the log of each innovation's width."""
        variance = jnp.broadcast_to(self.sd**2, self.rows.shape).T
        use = self.use.T

        def step(state: tuple[Array, Array], point: tuple[Array, ...]) -> tuple[tuple[Array, Array], tuple]:
            """Of the Kalman filter, whose state is the walk's level and the variance of that."""
            level, level_variance = state
            value, noise_variance, step_variance, used = point
            forecast_variance = level_variance + step_variance
            total = forecast_variance + noise_variance
            gain = used * forecast_variance / total
            return (level + gain[:, None] * (value - level), (1 - gain) * forecast_variance), (level, total)

        if self.wander is not None:
            start = jnp.zeros(columns.shape[1:])
            wander = jnp.broadcast_to(self.wander, self.rows.shape).T
            _, (levels, variance) = lax.scan(step, (start, start[:, 0]), (columns, variance, wander, use))
            columns -= levels
        return columns * (use * lax.rsqrt(variance))[..., None], use * jnp.log(variance) / 2

    def _columns(self, misses: Array) -> tuple[Array, Array]:
        """The shapes and then the misses, whitened."""
        common = [] if self.common is None else [self.common]
        shapes = [self.basis, *(each[None] for each in (*common, misses))]
        columns = jnp.concatenate([jnp.broadcast_to(each, (len(each), *self.rows.shape)) for each in shapes])
        return self._whitened(columns.T)

    def _solved(self, misses: Array) -> _Solved:
        count = len(self.basis)
        white, log_widths = self._columns(misses)
        # Without the barrier XLA makes a transposed copy for each of the two products below.
        white = lax.optimization_barrier(white.swapaxes(0, 1))
        gram = jnp.einsum("cni,cnj->cij", white, white)[:, :count]
        gram += np.eye(count, white.shape[2]) * (1 + _JITTER * gram)
        gram, pivots = lax.scan(_eliminated, gram, jnp.arange(count))
        coefficients = jnp.moveaxis(gram[..., count:], -1, 0)
        # Sums of squares come from the residuals themselves, which keeps their digits.
        left = [
            jnp.einsum("cni,ci->nc", white, unit - jnp.pad(each, [(0, 0), (0, len(coefficients))]))
            for unit, each in zip(np.eye(white.shape[2])[count:], coefficients, strict=True)
        ]
        narrowing = jnp.log(pivots.T).ravel() / 2
        if self.common is None:
            return _Solved(left[0], log_widths, coefficients[0], jnp.zeros(()), jnp.append(narrowing, 0))
        precision = 1 + jnp.sum(left[0] ** 2) + jnp.sum(coefficients[0] ** 2)
        common = (jnp.sum(left[0] * left[1]) + jnp.sum(coefficients[0] * coefficients[1])) / precision
        residuals = left[1] - common * left[0]
        best = coefficients[1] - common * coefficients[0]
        return _Solved(residuals, log_widths, best, common, jnp.append(narrowing, jnp.log(precision) / 2))

    def _terms(self, value: Array, *, profiled: bool) -> Array:
        """The points are not independent, so the first that is fitted carries the whole sum."""
        found = self._solved(value[self.rows] - self.mean)
        squares = jnp.sum(found.residuals**2) + jnp.sum(found.coefficients**2) + found.common**2
        total = -(squares + jnp.sum(self.use) * np.log(2 * np.pi)) / 2 - found.log_widths.sum()
        if not profiled:
            total -= found.log_narrowing.sum()
        return jnp.where(jnp.arange(len(value)) == jnp.argmax(self._flat(self.use)), total, 0.0)

    def log_density(self, value: Array) -> Array:
        return jnp.vectorize(lambda one: self._terms(one, profiled=False), signature="(n)->(n)")(value)

    def log_maximum(self, value: Array) -> Array:
        return self._terms(value, profiled=True)

    def contains(self, value: Array) -> Array:
        return jnp.isfinite(value)

    def centre(self) -> Array:
        return self._flat(self.mean)

    def innovations_by_place(self, value: Array) -> tuple[Array, Array]:
        """Each point's miss of what those before it foretell, and the logarithm of that forecast's width.

        Their slopes give Fisher's information. The coefficients are updated by Gentleman's (1973) rotations.
        """
        white, log_widths = self._columns(value[self.rows] - self.mean)
        count = len(self.basis)

        def rotated(state: list[tuple[Array, Array]], row: Array) -> tuple[list, tuple[Array, Array]]:
            weight = jnp.ones(row.shape[1])
            after = []
            for known, slopes in state:
                first = row[0]
                row = row[1:] - row[0] * slopes
                total = known + weight * first**2
                after.append((total, slopes + weight * first / total * row))
                weight *= known / total
            return after, (row, weight)

        ones = jnp.ones(white.shape[1])
        start = [(ones, jnp.zeros((white.shape[2] - at - 1, len(ones)))) for at in range(count)]
        left, weights = lax.scan(rotated, start, white.swapaxes(1, 2))[1]
        misses = left[:, -1]
        if self.common is None:
            return (misses * jnp.exp(log_widths)).ravel(), (log_widths - jnp.log(weights) / 2).ravel()
        shape = left[:, 0].ravel()
        misses = misses.ravel()
        weights = weights.ravel()
        known, pull = (jnp.cumsum(jnp.append(0, weights * shape * each))[:-1] for each in (shape, misses))
        misses = misses - shape * pull / (1 + known)
        variances = 1 / weights + shape**2 / (1 + known)
        return misses * jnp.exp(log_widths.ravel()), log_widths.ravel() + jnp.log(variances) / 2

    def _shapes(self, coefficients: Array, common: Array) -> Array:
        own = jnp.sum(coefficients.T[..., None] * self.basis, axis=0)
        return own if self.common is None else own + common * self.common

    def _parts(self, key: Array, typical: Number = False) -> tuple[Array, Array, Array]:
        """A draw of the curves, of their walks and of the independent noise."""
        count, width = self.rows.shape
        # Each use of a key is slow to compile. Without the barrier, so would be each use of these numbers.
        normals = lax.optimization_barrier(random.normal(key, (count, 2 * width + 1 + len(self.basis))))
        of_walk, of_noise, common, coefficients = jnp.split(normals, [width, 2 * width, 2 * width + 1], 1)
        if self.usual is not None:
            first = coefficients[:, : len(self.usual)]
            coefficients = coefficients.at[:, : len(self.usual)].set(jnp.where(typical, self.usual, first))
        steps = 0.0 if self.wander is None else jnp.sqrt(self.wander)
        return (
            self.mean + self._shapes(coefficients, common[0, 0]),
            jnp.cumsum(steps * of_walk, axis=-1),
            self.sd * of_noise,
        )

    def draw(self, key: Array, shape: Shape, typical: Number = False) -> Array:
        keys = random.split(key, int(np.prod(shape[:-1])))
        return jax.vmap(lambda each: self._flat(sum(self._parts(each, typical))))(keys).reshape(shape)

    def completed(self, value: Array, key: Array, informed: Number) -> tuple[Normal, Array]:
        """The noise that is left once the coefficients and the walk are drawn, and the curve less the walk.

        If `informed` they come from their posterior, by Matheron's rule, and otherwise from their prior.
        """
        curve, walk, noise = self._parts(key)
        misses = informed * (value[self.rows] - curve - walk - noise)
        found = self._solved(misses)
        curve += self._shapes(found.coefficients, found.common)
        if self.wander is not None:
            # The transpose of the whitening takes the residuals to each point's pull on the walk.
            _, transposed = jax.vjp(lambda each: self._whitened(each.T[..., None])[0][..., 0], misses)
            (pulls,) = transposed(found.residuals)
            walk += jnp.cumsum(self.wander * lax.cumsum(pulls, axis=1, reverse=True), axis=-1)
        return Normal(self._flat(curve + walk), self._flat(self.sd)), self._flat(curve)
