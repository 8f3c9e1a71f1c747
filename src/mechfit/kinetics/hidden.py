"""Hidden Markov models with normal noise about each state's level."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random

from mechfit.data.traces import Traces
from mechfit.physics.ode import linear

_STRAY = 1e-6  # the density of a frame that no state explains; it also keeps a block's product from underflow


def walk(key: Array, transition: Array, first: Array, restarts: Any) -> Array:
    """A Markov chain's states, drawn afresh from `first` at the start and wherever `restarts` is true."""
    below = jnp.cumsum(jnp.vstack([transition, first]), axis=1)[:, :-1]

    def step(state: Array, given: tuple[Array, Array]) -> tuple[Array, Array]:
        return (jnp.sum(below[jnp.where(given[1], -1, state)] < given[0]),) * 2

    return lax.scan(step, jnp.array(-1), (random.uniform(key, jnp.shape(restarts)), jnp.asarray(restarts)))[1]


@dataclass(frozen=True)
class Hidden:
    """`rates[i, j]` leads from state i to state j, in 1/s, with a zero diagonal. Traces start steady."""

    levels: Any
    widths: Any
    rates: Any

    @property
    def populations(self) -> Array:
        return linear.steady(self._generator.T)

    @property
    def _generator(self) -> Array:
        return self.rates - jnp.diag(jnp.sum(self.rates, axis=1))

    def log_likelihood(self, traces: Traces) -> Array:
        """One term for each trace, by the forward algorithm."""
        rows, firsts = jnp.asarray(traces.lanes, dtype=int), jnp.asarray(traces.firsts, dtype=int)
        transition, first, count = (
            linear.exponential(self._generator * traces.frame),
            self.populations,
            len(self.levels),
        )
        heights, steepness = 1 / (self.widths * np.sqrt(2 * np.pi)), -0.5 / self.widths**2

        def frame(expected: Array, given: tuple[Array, Array]) -> tuple[Array, None]:
            density = (
                heights[:, None] * jnp.exp(steepness[:, None] * (given[0] - self.levels[:, None]) ** 2)
                + _STRAY
            )
            joint = lax.optimization_barrier(expected * jnp.where(given[1], density, 1))
            return sum(
                (transition[i, :, None] * joint[i] for i in range(1, count)),
                transition[0, :, None] * joint[0],
            ), None

        def block(expected: Array, given: tuple[Array, Array, Array]) -> tuple[Array, Array]:
            expected = lax.scan(frame, jnp.where(given[2], first[:, None], expected), given[:2])[0]
            return expected / (total := expected.sum(axis=0)), jnp.log(total)

        owners = jnp.searchsorted(firsts, rows[:, 0], side="right") - 1
        given = jnp.asarray(traces.efficiency)[rows], rows >= 0, firsts[owners] == rows[:, 0]
        terms = lax.scan(block, jnp.tile(first[:, None], rows.shape[2]), given)[1]
        return jnp.zeros(len(firsts)).at[owners].add(terms)

    def simulate(self, key: Array, traces: Traces) -> Array:
        path, noise = random.split(key)
        states = walk(
            path,
            linear.exponential(self._generator * traces.frame),
            self.populations,
            jnp.diff(traces.trace, prepend=jnp.nan) != 0,
        )
        return self.levels[states] + self.widths[states] * random.normal(noise, states.shape)

    def decode(self, traces: Traces) -> np.ndarray:
        """The likeliest state in each row, counted from 0, by Viterbi's algorithm."""
        transition, first = (
            np.log(np.maximum(each, 1e-300))
            for each in (linear.exponential(self._generator * traces.frame), self.populations)
        )
        scores = (traces.efficiency[:, None] - self.levels) / self.widths
        densities = np.log(np.exp(-(scores**2) / 2) / (self.widths * np.sqrt(2 * np.pi)) + _STRAY)
        best, came_from = np.zeros(len(first)), np.empty(densities.shape, int)
        for row, restarts in enumerate(np.diff(traces.trace, prepend=np.nan) != 0):
            ways = best[:, None] + (first if restarts else transition)
            came_from[row], best = ways.argmax(axis=0), ways.max(axis=0) + densities[row]
        path = np.full(len(densities), best.argmax())
        for row in range(len(path) - 1, 0, -1):
            path[row - 1] = came_from[row, path[row]]
        return path
