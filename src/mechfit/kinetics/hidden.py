"""Hidden Markov models with normal noise about each state's level."""

import functools
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numba
import numpy as np
from jax import Array, lax, random

from mechfit.data.traces import Traces
from mechfit.physics.ode import linear
from mechfit.physics.outside import differenced, on_host

_STRAY = 1e-6  # the density of a frame that no state explains
_GRID = 512  # efficiencies from -0.5 to 1.5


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
        transition = linear.exponential(self._generator * traces.frame)
        given = traces.efficiency, traces.firsts, self.levels, self.widths, transition, self.populations
        forward = differenced(functools.partial(on_host, _forward, jnp.shape(traces.firsts)))
        return forward(*map(jnp.asarray, given))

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


def _forward(efficiency: np.ndarray, firsts: np.ndarray, *parameters: np.ndarray) -> np.ndarray:
    terms, each = np.empty(firsts.shape), _compiled()
    for at in np.ndindex(firsts.shape[:-1]):
        levels, widths, transition, first = (part[at] for part in parameters)
        # A tuple's length is part of its type, so the loops over states are unrolled.
        each(efficiency[at], firsts[at], tuple(levels), widths, transition, first, terms[at])
    return terms


@functools.cache
def _compiled() -> Any:
    return numba.njit(_each_trace, nogil=True, cache=True, error_model="numpy", fastmath={"contract"})


def _each_trace(
    efficiency: Any, firsts: Any, levels: Any, widths: Any, transition: Any, first: Any, terms: Any
) -> None:
    """Exponentials would be most of the work, so each is expanded about the nearest point of a grid."""
    count, steepness = len(levels), -0.5 / widths**2
    offsets = (np.arange(_GRID + 1) * 2 / _GRID - 0.5).reshape(-1, 1) - np.array(levels)
    table, joint = np.exp(steepness * offsets**2) / (widths * np.sqrt(2 * np.pi)), np.empty(count)
    for trace in range(len(firsts)):
        expected, total = first.copy(), 0.0
        for row in range(
            int(firsts[trace]), int(firsts[trace + 1]) if trace + 1 < len(firsts) else len(efficiency)
        ):
            at = min(max(int((efficiency[row] + 0.5) * (_GRID / 2) + 0.5), 0), _GRID)
            rest = efficiency[row] - (at * (2 / _GRID) - 0.5)
            for i in range(count):
                u = steepness[i] * rest * (2 * offsets[at, i] + rest)
                joint[i] = expected[i] * (table[at, i] * (1 + u + u * u / 2) + _STRAY)
            for j in range(count):
                chance = 0.0
                for i in range(count):
                    chance += joint[i] * transition[i, j]
                expected[j] = chance
            if row % 32 == 0:
                scale = expected.sum()
                total += np.log(scale)
                expected /= scale
        terms[trace] = total + np.log(expected.sum())
