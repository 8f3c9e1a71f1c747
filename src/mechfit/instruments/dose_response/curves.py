"""The shapes of a dose-response curve, as the share of its whole effect that each dose has."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from mechfit.language.distribution import Number

_HALVINGS = 24  # of the range in which a dose is sought, which leaves a millionth of a decade
_BEYOND = 1e4  # that range reaches so far past both midpoints


class Sigmoid(NamedTuple):
    """Hill's curve or, with an `asymmetry`, Richards's. Half the effect is at the `midpoint` in both."""

    midpoint: Number
    hill: Number
    asymmetry: Number = None

    def share(self, log_dose: Number) -> Array:
        """At these natural logarithms of the dose."""
        log_odds = self.hill * (log_dose - jnp.log(self.midpoint))
        if self.asymmetry is None:
            return jax.nn.sigmoid(log_odds)
        return -jnp.expm1(-self.asymmetry * jax.nn.softplus(log_odds + self._offset))

    def log_dose(self, share: Number) -> Array:
        """The inverse of `share`."""
        if self.asymmetry is None:
            log_odds = jnp.log(share / (1 - share))
        else:
            exponent = -jnp.log1p(-share) / self.asymmetry
            log_odds = exponent + jnp.log(-jnp.expm1(-exponent)) - self._offset
        return jnp.log(self.midpoint) + log_odds / self.hill

    @property
    def _offset(self) -> Array:
        return jnp.log(jnp.expm1(jnp.log(2) / self.asymmetry))


class TwoPhases(NamedTuple):
    """Two sigmoids that run the same way, of which the `first` has the share `weight` of the effect."""

    first: Sigmoid
    second: Sigmoid
    weight: Number

    def share(self, log_dose: Number) -> Array:
        """At these natural logarithms of the dose."""
        return self.weight * self.first.share(log_dose) + (1 - self.weight) * self.second.share(log_dose)

    def log_dose(self, share: Number) -> Array:
        """The inverse of `share`, by bisection."""
        low = jnp.log(self.first.midpoint / _BEYOND)
        step = jnp.log(self.second.midpoint * _BEYOND) - low
        for _ in range(_HALVINGS):
            step /= 2
            low = jnp.where(self.share(low + step) < share, low + step, low)
        return low
