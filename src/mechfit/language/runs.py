"""Noise for readings from several runs, each of which departs from the mean curve in a few ways of its own.

Those departures are the random effects of a linear mixed model (Laird and Ware, 1982). A Kalman filter goes
through each run and integrates them out, and discounts wild readings as that of a dilution series does.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from mechfit.language.dilutions import Diluted, Forecasts
from mechfit.language.distribution import Innovations, Number
from mechfit.language.tails import normal_cdf

EFFECTS = 4


class OfRuns(Diluted):
    """`order` lists the readings run by run, and `step` is above zero where a run begins.

    Each run has `EFFECTS` standard normal numbers, whose effects on each reading are the rows of `effects`.
    Its tubes share no errors, since its own departures take those up.
    """

    effects: Number = None
    normals = 3 + EFFECTS

    def _forecasts(self, value: Array, *, linear: bool = False) -> Forecasts:
        misses = value - self.mean

        def read(state: tuple[Array, Array], reading: tuple[Array, Array]) -> tuple[tuple, Array]:
            step, numbers = reading
            miss, variance, wild, used = numbers[:-EFFECTS]
            effects = numbers[-EFFECTS:]
            means = jnp.where(step == 0, state[0], 0.0)
            covariance = jnp.where(step == 0, state[1], np.eye(EFFECTS))

            shared = jnp.sum(covariance * effects, axis=1)
            total = variance + jnp.sum(shared * effects)
            shift = jnp.sum(means * effects)
            pull = (miss - shift) / total
            log_density, trust = self._weighed(miss - shift, total, wild)
            trust, surprise = lax.stop_gradient((trust, pull**2)) if linear else (trust, pull**2)

            learned = used * trust * (1 / total - (1 - trust) * surprise)
            after = means + used * trust * pull * shared, covariance - learned * (shared[:, None] * shared)
            return after, jnp.stack([shift, jnp.sqrt(total), log_density, trust])

        readings = jnp.broadcast_arrays(
            misses, self._variance, self._if_wild(misses), self._informs, *self.effects
        )
        start = jnp.zeros(EFFECTS), jnp.eye(EFFECTS)
        _, in_order = lax.scan(read, start, (self.step, jnp.stack(readings, axis=1)[self.order]))
        found = Forecasts(*in_order[self.places].T)
        return found._replace(centre=self.mean + found.centre)

    def rough_innovations(self, value: Array) -> Innovations:
        """A run's plateaus move all its readings together, which no shortcut allows for."""
        return self.innovations(value)

    def of_normals(self, normals: Array) -> Array:
        own, wildness, far, *of_runs = normals
        run = jnp.cumsum(self.step > 0)[self.places] - 1
        noise = jnp.sqrt(self._variance) * own
        for effect, sizes in zip(self.effects, of_runs, strict=True):
            noise += effect * sizes[..., run]
        return self.mean + jnp.where(normal_cdf(wildness) < self._wild_share, self.reach * far / own, noise)
