"""Noise for the readings of a dilution series, whose errors are shared and of which a few may be wild.

A Kalman filter runs down the series. Its state is the error of the current tube, the error that has gathered
since the first, and the bias of every step. Each reading is normal about what those before it foretell, or
else wild. The state after it is the average over both cases (Peña and Guttman, 1989), so the likelihood is a
proper product of forecasts, and is exact where there are no wild readings or no shared errors.
"""

import dataclasses
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import log_ndtr

from mechfit.language.censored import log_density_of_spread
from mechfit.language.distribution import Distribution, Innovations, Number, Shape
from mechfit.language.tails import normal_cdf

_RAREST = 1e-60  # stands for no wild readings, in the branch that is not taken, whose gradient must be finite


class Forecasts(NamedTuple):
    """For each reading, given those before it."""

    centre: Array
    width: Array
    log_density: Array
    trust: Array  # the chance that it is not wild


class Diluted(Distribution):
    """Readings about `mean`, each with its own noise `sd` and with errors that it shares.

    `order` lists them from the first tube to the last. `step` is, for each in that order, the distance from
    the tube before, which is zero for a further reading of one tube. A tube has an error of its own, whose
    effect on a reading is `of_tube`. Each unit of distance adds a random error and a constant `bias`, in
    units whose effect on a reading is `of_step`. With the odds `wild` a reading has Cauchy's
    distribution with the scale `reach`.
    """

    mean: Number
    sd: Number
    order: Number
    places: Number  # of each reading in that order
    step: Number
    of_tube: Number
    of_step: Number
    bias: Number
    wild: Number = None
    reach: Number = 1.0
    use: Number = None
    side: Number = None  # these three are as for `censored.qualified`
    count: Number = None
    spread: Number = None
    sequential = True
    normals = 6

    @property
    def robust(self) -> bool:  # type: ignore[override]
        return self.wild is not None

    @property
    def _wild_share(self) -> Number:
        return 0.0 if self.wild is None else self.wild / (1 + self.wild)

    @property
    def shape(self) -> Shape:
        return jnp.shape(self.mean)

    def without(self, dropped: Array) -> "Diluted":
        """With these readings not fitted."""
        return dataclasses.replace(self, use=~dropped if self.use is None else self.use & ~dropped)

    @property
    def _variance(self) -> Array:
        return self.sd**2 / (1 if self.count is None else self.count)

    @property
    def _informs(self) -> Array:
        """Which readings say something of those after them."""
        used = jnp.ones(self.shape, bool) if self.use is None else self.use
        return used if self.side is None else used & (self.side == 0)

    def _if_wild(self, misses: Array) -> Array:
        """The joint density of each miss and of its being wild."""
        return jnp.maximum(self._wild_share, _RAREST) / np.pi * self.reach / (self.reach**2 + misses**2)

    def _weighed(self, miss: Array, variance: Array, if_wild: Array) -> tuple[Array, Array]:
        """The log-density of a miss, and the chance that it is not wild.

        That chance is found with no logarithm, for the next reading has to wait for it.
        """
        may_be_wild = self._wild_share > 0
        precision = 1 / variance
        peak = (1 - self._wild_share) / np.sqrt(2 * np.pi) * jnp.sqrt(variance) * precision
        exponent = -0.5 * precision * miss**2
        if_tame = peak * jnp.exp(exponent)
        log_density = jnp.log(jnp.where(may_be_wild, if_tame + if_wild, peak))
        trust = jnp.where(may_be_wild, if_tame / (if_tame + if_wild), 1.0)
        return log_density + jnp.where(may_be_wild, 0, exponent), trust

    def _forecasts(self, value: Array, *, linear: bool = False) -> Forecasts:
        """If `linear`, derivatives by the values leave the trust in each as it is."""
        misses = value - self.mean

        def read(state: tuple[Array, Array], reading: tuple[Array, ...]) -> tuple[tuple, Array]:
            """The state's parts are the tube's error t, the gathered error g and the bias b."""
            (t, g, b), (tt, tg, tb, gg, gb, bb) = state
            step, (variance, of_tube, of_step, used), (miss, wild) = reading
            is_same = step == 0
            t, tg, tb = (jnp.where(is_same, each, 0.0) for each in (t, tg, tb))
            tt = jnp.where(is_same, tt, 1.0)
            g = g + step * b
            gg = gg + step * (1 + 2 * gb + step * bb)
            gb = gb + step * bb

            with_t = of_tube * tt + of_step * tg
            with_g = of_tube * tg + of_step * gg
            with_b = of_tube * tb + of_step * gb
            total = variance + of_tube * with_t + of_step * with_g
            shift = of_tube * t + of_step * g
            precision = 1 / total
            pull = (miss - shift) * precision
            log_density, trust = self._weighed(miss - shift, total, wild)
            trust, surprise = lax.stop_gradient((trust, pull**2)) if linear else (trust, pull**2)

            moved = used * trust * pull
            learned = used * trust * (precision - (1 - trust) * surprise)
            means = t + moved * with_t, g + moved * with_g, b + moved * with_b
            covariances = (
                tt - learned * with_t * with_t,
                tg - learned * with_t * with_g,
                tb - learned * with_t * with_b,
                gg - learned * with_g * with_g,
                gb - learned * with_g * with_b,
                bb - learned * with_b * with_b,
            )
            after = jnp.stack(means), jnp.stack(covariances)
            return after, jnp.stack([shift, jnp.sqrt(total), log_density, trust])

        # XLA compiles each array that a loop carries by itself, so they are stacked. What depends on the
        # values stays apart, so that derivatives by those leave the rest alone.
        known = jnp.stack(
            jnp.broadcast_arrays(self._variance, self.of_tube, self.of_step, self._informs), axis=1
        )
        seen = jnp.stack([misses, self._if_wild(misses)], axis=1)
        start = jnp.zeros(3), jnp.array([1, 0, 0, 0, 0, self.bias**2])
        _, in_order = lax.scan(read, start, (self.step, known[self.order], seen[self.order]))
        found = Forecasts(*in_order[self.places].T)
        return found._replace(centre=self.mean + found.centre)

    def _log_density(self, value: Array) -> Array:
        found = self._forecasts(value)
        terms = found.log_density
        if self.count is not None:
            terms += log_density_of_spread(self.spread, self.sd, self.count)
        if self.side is None:
            return terms
        log_beyond = log_ndtr(self.side * (found.centre - value) / found.width)
        if_wild = jnp.maximum(self._wild_share, 1e-300) / 2
        log_beyond = jnp.logaddexp(jnp.log1p(-self._wild_share) + log_beyond, jnp.log(if_wild))
        return jnp.where(self.side == 0, terms, log_beyond)

    def log_density(self, value: Array) -> Array:
        return jnp.vectorize(self._log_density, signature="(n)->(n)")(value)

    def contains(self, value: Array) -> Array:
        return jnp.isfinite(value)

    def centre(self) -> Array:
        return self.mean

    def is_measured(self, value: Array) -> Number:
        return True if self.side is None else self.side == 0

    def cdf(self, value: Array) -> Array:
        """Were the reading not wild, so that a wild one stands out."""
        found = self._forecasts(value)
        below = normal_cdf((value - found.centre) / found.width)
        if self.side is None:
            return below
        return jnp.where(self.side < 0, below / 2, jnp.where(self.side > 0, (1 + below) / 2, below))

    def innovations(self, value: Array) -> Innovations:
        found = self._forecasts(value, linear=True)
        return Innovations(value - found.centre, jnp.log(found.width), found.trust)

    def of_normals(self, normals: Array) -> Array:
        own, tubes, steps, biases, wildness, far = normals
        added = jnp.sqrt(self.step) * steps + self.step * self.bias * biases[..., :1]
        gathered = jnp.cumsum(added, axis=-1)[..., self.places]
        tube = tubes[..., jnp.cumsum(self.step > 0)][..., self.places]
        noise = jnp.sqrt(self._variance) * own + self.of_tube * tube + self.of_step * gathered
        # The ratio of two normal numbers has Cauchy's distribution.
        return self.mean + jnp.where(normal_cdf(wildness) < self._wild_share, self.reach * far / own, noise)
