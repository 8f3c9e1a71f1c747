"""Noise that remembers the point before."""

from typing import Any

import jax.numpy as jnp
from jax import Array, random

from mechfit.language.continuous import Normal
from mechfit.language.distribution import Distribution, Number, Shape
from mechfit.physics.ode.linear import recurrence


class Autocorrelated(Distribution):
    """Normal noise in a series, each point's correlated with the one before. A zero starts it afresh."""

    mean: Number
    sd: Number
    correlation: Number
    sequential = True

    def numpyro(self) -> Any:
        """One point's distribution, if the others are unknown."""
        return Normal(self.mean, self.sd).numpyro()

    def _carried(self, shape: Shape) -> Array:
        return jnp.broadcast_to(self.correlation, shape).at[0].set(0)

    def _given_the_last(self, value: Array) -> Normal:
        carried = self._carried(value.shape)
        last = jnp.roll((value - self.mean) / self.sd, 1)
        return Normal(self.mean + carried * self.sd * last, self.sd * jnp.sqrt(1 - carried**2))

    def log_density(self, value: Array) -> Array:
        return self._given_the_last(value).log_density(value)

    def cdf(self, value: Array) -> Array:
        return self._given_the_last(value).cdf(value)

    def draw(self, key: Array, shape: Shape) -> Array:
        carried = self._carried(shape)
        fresh = jnp.sqrt(1 - carried**2) * random.normal(key, shape)
        return self.mean + self.sd * (carried * recurrence(carried, fresh, 0.0) + fresh)
