"""Noise models for measurements that are not plain values: limits, and means of replicates."""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import gammaln

from mechfit.errors import InputError
from mechfit.language import tails
from mechfit.language.continuous import Normal
from mechfit.language.distribution import Distribution, Innovations, Number, Shape


class Censored(Distribution):
    """`noise`, seen by an instrument that reports `lo` for anything below it and `hi` for anything above.

    A value at or beyond a limit counts by the chance of lying beyond it (Tobin, 1958).
    """

    noise: Distribution
    lo: Number = None
    hi: Number = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.noise, Distribution) or self.noise.event_ndim or self.noise.sequential:
            raise InputError(
                "Only noise that is independent from point to point can be censored, as in "
                "Censored(Normal(predicted, sigma), lo=20)."
            )

    @property
    def robust(self) -> bool:  # type: ignore[override]
        return self.noise.robust

    @property
    def shape(self) -> Shape:
        return jnp.broadcast_shapes(self.noise.shape, *map(jnp.shape, self._limits))

    @property
    def _limits(self) -> tuple[Number, Number]:
        return -jnp.inf if self.lo is None else self.lo, jnp.inf if self.hi is None else self.hi

    def side(self, value: Array) -> Array:
        """-1 at or below the lower limit, 1 at or above the upper one, and otherwise 0."""
        lo, hi = self._limits
        return jnp.where(value <= lo, -1.0, jnp.where(value >= hi, 1.0, 0.0))

    def innovations(self, value: Array) -> Innovations:
        return self.noise.innovations(value)

    def is_measured(self, value: Array) -> Number:
        return self.side(value) == 0

    def _log_beyond(self, value: Array) -> Array:
        limit = jnp.clip(value, *self._limits)
        if self.noise.discrete:  # the upper tail leaves out the limit itself, which must count
            limit = limit - (self.side(value) > 0)
        below, above = self.noise.log_tails(limit)
        return jnp.where(self.side(value) < 0, below, above)

    def log_density(self, value: Array) -> Array:
        # A limit may lie where the density is undefined, whose gradient would spoil the other branch's.
        inside = self.side(value) == 0
        stand_in = 1.0 if self.noise.discrete else self.noise.centre()
        density = self.noise.log_density(jnp.where(inside, value, stand_in))
        return jnp.where(inside, density, self._log_beyond(value))

    def contains(self, value: Array) -> Array:
        return self.noise.contains(value) | (self.side(value) != 0)

    def draw(self, key: Array, shape: Shape) -> Array:
        return jnp.clip(self.noise.draw(key, shape), *self._limits)

    def centre(self) -> Array:
        return self.noise.centre()

    def cdf(self, value: Array) -> Array:
        """At a limit, the middle of the chances that it stands for."""
        half = jnp.exp(self._log_beyond(value)) / 2
        side = self.side(value)
        return jnp.where(side < 0, half, jnp.where(side > 0, 1 - half, self.noise.cdf(value)))


class Averaged(Distribution):
    """The mean of `count` normal values, whose standard deviation was seen to be `spread`.

    The two are independent, and together give the likelihood that the values themselves would.
    """

    mean: Number
    sd: Number
    count: Number
    spread: Number

    def numpyro(self) -> Any:
        return Normal(self.mean, self.sd / jnp.sqrt(self.count)).numpyro()

    def _tails(self, value: Array) -> tails.Tails:
        return tails.normal((value - self.mean) * jnp.sqrt(self.count) / self.sd)

    def log_density(self, value: Array) -> Array:
        return super().log_density(value) + log_density_of_spread(self.spread, self.sd, self.count)


def log_density_of_spread(spread: Number, sd: Number, count: Number) -> Array:
    """That of the standard deviation of `count` normal values."""
    # A spread that was rounded to zero says too little to be used.
    known = (count > 1) & (spread > 0)
    half = jnp.where(known, count - 1, 1) / 2
    spread = jnp.where(known, spread, 1)
    scaled = half * (spread / sd) ** 2
    return jnp.where(known, jnp.log(2 / spread) + half * jnp.log(scaled) - scaled - gammaln(half), 0)


def qualified(
    noise: Distribution, value: Array, side: Number | None, count: Number | None, spread: Number | None
) -> Distribution:
    """`noise` for values of which a table says more. What it does not say is None."""
    if count is not None and isinstance(noise, Normal):
        noise = Averaged(noise.mean, noise.sd, count, spread)
    if side is None:
        return noise
    return Censored(noise, jnp.where(side < 0, value, -jnp.inf), jnp.where(side > 0, value, jnp.inf))
