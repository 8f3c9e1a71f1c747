"""Noise for readings from several runs, each of which departs from the mean curve in a few ways of its own.

Those departures are the random effects of a linear mixed model (Laird and Ware, 1982). A Kalman filter goes
through each run and integrates them out, and discounts wild readings as that of a dilution series does.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from mechfit.language.dilutions import Diluted, Forecasts
from mechfit.language.distribution import Number
from mechfit.language.tails import normal_cdf

EFFECTS = 4


class OfRuns(Diluted):
    """`order` lists the readings run by run, and `step` is above zero where a run begins.

    Each run has `EFFECTS` standard normal numbers, whose effects on each reading are the rows of `effects`.
    Its tubes share no errors, since its effects take those up.
    """

    effects: Number = None
    normals = 3 + EFFECTS

    def _forecasts(self, value: Array, *, linear: bool = False) -> Forecasts:
        misses = value - self.mean

        def read(state: tuple[Array, Array], reading: tuple[Array, ...]) -> tuple[tuple, tuple]:
            step, (miss, wild), given = reading
            variance, used = given[:-EFFECTS]
            effects = given[-EFFECTS:]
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
            return after, (shift, jnp.stack([jnp.sqrt(total), log_density, trust]))

        # A derivative by the values reaches whatever is stacked with them, so the rest is kept apart.
        of_values = jnp.stack([misses, self._if_wild(misses)], axis=1)
        given = jnp.stack(jnp.broadcast_arrays(self._variance, self._informs, *self.effects), axis=1)
        start = jnp.zeros(EFFECTS), jnp.eye(EFFECTS)
        _, (shifts, others) = lax.scan(read, start, (self.step, of_values[self.order], given[self.order]))
        return Forecasts(self.mean + shifts[self.places], *others[self.places].T)

    def of_normals(self, normals: Array) -> Array:
        own, wildness, far, *of_runs = normals
        run = jnp.cumsum(self.step > 0)[self.places] - 1
        noise = jnp.sqrt(self._variance) * own
        for effect, sizes in zip(self.effects, of_runs, strict=True):
            noise += effect * sizes[..., run]
        return self.mean + jnp.where(normal_cdf(wildness) < self._wild_share, self.reach * far / own, noise)
