"""Noise about a curve that stands on a baseline of unknown shape, which is integrated out.

The baseline's level and slope both walk at random, which makes it a smoothing spline (Wahba, 1978). The
readings scatter about it by themselves, and also by ripples that neighbours share. A Kalman filter runs along
the curve with those three as its state, so the cost grows only with the number of readings.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random

from mechfit.language.continuous import Normal
from mechfit.language.distribution import Distribution, Innovations, Number, Shape
from mechfit.language.tails import normal_cdf


class FreeBaseline(Distribution):
    """Readings at the rising positions `x`, about `mean` plus the baseline.

    On the way to each reading, the baseline's level changes with the variance `steps`, and its slope with the
    variance `turns`. The first of each is so the prior of where it starts. Each reading has its own noise
    `sd`. The ripples have the size `ripple`, and their correlation falls to 1/e over the distance `memory`.
    """

    mean: Number
    x: Number
    steps: Number
    turns: Number
    sd: Number
    ripple: Number
    memory: Number
    sequential = True
    normals = 5  # four make a draw, and the last is left for the noise about a `completed` curve

    @property
    def shape(self) -> Shape:
        return jnp.shape(self.x)

    @property
    def _gaps(self) -> Array:
        return jnp.diff(self.x, prepend=self.x[:1])

    @property
    def _remembered(self) -> Array:
        """The correlation of each ripple with the one before."""
        return jnp.exp(-self._gaps / self.memory) * (np.arange(len(self.x)) > 0)

    def _forecasts(self, misses: Array) -> tuple[Array, Array]:
        """Of each miss of the mean, from those before it: its error, and the variance of that."""

        def read(state: tuple[Array, Array], reading: tuple[Array, Array]) -> tuple[tuple, tuple]:
            """The state's parts are the level b, the slope s and the ripple r."""
            (b, s, r), (bb, bs, br, ss, sr, rr) = state
            miss, (gap, step, turn, variance, kept) = reading
            b = b + gap * s
            r = kept * r
            bb = bb + gap * (2 * bs + gap * (ss + turn / 4)) + step  # the turn is made half way
            bs = bs + gap * (ss + turn / 2)
            br = kept * (br + gap * sr)
            ss = ss + turn
            sr = kept * sr
            rr = kept**2 * rr + (1 - kept**2) * self.ripple**2

            with_b = bb + br
            with_s = bs + sr
            with_r = br + rr
            total = with_b + with_r + variance
            precision = 1 / total
            gain_b = with_b * precision
            gain_s = with_s * precision
            gain_r = with_r * precision
            error = miss - b - r
            means = b + gain_b * error, s + gain_s * error, r + gain_r * error
            covariances = (
                bb - gain_b * with_b,
                bs - gain_b * with_s,
                br - gain_b * with_r,
                ss - gain_s * with_s,
                sr - gain_s * with_r,
                rr - gain_r * with_r,
            )
            return (jnp.stack(means), jnp.stack(covariances)), (error, total)

        # What is stacked with the misses would be differentiated along with them.
        given = jnp.broadcast_arrays(self._gaps, self.steps, self.turns, self.sd**2, self._remembered)
        return lax.scan(read, (jnp.zeros(3), jnp.zeros(6)), (misses, jnp.stack(given, axis=1)))[1]

    def _log_density(self, value: Array) -> Array:
        errors, variances = self._forecasts(value - self.mean)
        return -(errors**2 / variances + jnp.log(variances) + np.log(2 * np.pi)) / 2

    def log_density(self, value: Array) -> Array:
        return jnp.vectorize(self._log_density, signature="(n)->(n)")(value)

    def contains(self, value: Array) -> Array:
        return jnp.isfinite(value)

    def centre(self) -> Array:
        return self.mean

    def cdf(self, value: Array) -> Array:
        errors, variances = self._forecasts(value - self.mean)
        return normal_cdf(errors / jnp.sqrt(variances))

    def innovations(self, value: Array) -> Innovations:
        errors, variances = self._forecasts(value - self.mean)
        return Innovations(errors, jnp.log(variances) / 2, jnp.ones(self.shape))

    @property
    def _ripples(self) -> Array:
        """The matrix that makes them of standard normal numbers, if their size is one."""
        behind = jnp.abs(self.x[:, None] - self.x)
        return jnp.tril(jnp.exp(-behind / self.memory)) * jnp.sqrt(1 - self._remembered**2)

    def _parts(self, normals: Array, typical: Number = False) -> tuple[Array, Array, Array]:
        """A draw of the curve on its baseline, of the ripples and of the independent noise."""
        is_drawn = ~jnp.asarray(typical) | (np.arange(len(self.x)) > 0)
        steps = is_drawn * jnp.sqrt(self.steps) * normals[0]
        turns = is_drawn * jnp.sqrt(self.turns) * normals[1]
        slopes = jnp.cumsum(turns, axis=-1) - turns / 2
        baseline = jnp.cumsum(steps + self._gaps * slopes, axis=-1)
        return self.mean + baseline, self.ripple * normals[2] @ self._ripples.T, self.sd * normals[3]

    def of_normals(self, normals: Array, typical: Number = False) -> Array:
        curve, ripples, noise = self._parts(normals, typical)
        return curve + ripples + noise

    def draw(self, key: Array, shape: Shape, typical: Number = False) -> Array:
        """In a `typical` experiment the baseline starts level, and at zero."""
        return self.of_normals(random.normal(key, (self.normals, *shape)), typical)

    def completed(self, value: Number, normals: Array, informed: Number) -> tuple[Normal, Array]:
        """The noise that is left once the baseline and the ripples are drawn, and the curve without ripples.

        If `informed` they come from their posterior, by Matheron's rule, and otherwise from their prior.
        """

        def misfit(misses: Array) -> Array:
            errors, variances = self._forecasts(misses)
            return jnp.sum(errors**2 / variances) / 2

        curve, ripples, noise = self._parts(normals)
        misses = informed * (value - curve - ripples - noise)
        pulls = jax.grad(misfit)(misses)
        rippled = self.ripple**2 * (self._ripples @ self._ripples.T) @ pulls
        curve += misses - self.sd**2 * pulls - rippled
        return Normal(curve + ripples + rippled, self.sd), curve
