"""Hidden Markov models with normal noise about each state's level."""

import functools
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random

from mechfit.instruments.fret import forward
from mechfit.instruments.fret.traces import Traces
from mechfit.physics.ode import linear
from mechfit.physics.outside import on_host


def walk(key: Array, transition: Array, first: Array, restarts: Any) -> Array:
    """A Markov chain's states, drawn afresh from `first` at the start and wherever `restarts` is true."""
    # The last row is for a fresh start.
    below = jnp.cumsum(jnp.vstack([transition, first]), axis=1)[:, :-1]

    def step(state: Array, given: tuple[Array, Array]) -> tuple[Array, Array]:
        uniform, is_restart = given
        following = jnp.sum(below[jnp.where(is_restart, -1, state)] < uniform)
        return following, following

    uniforms = random.uniform(key, jnp.shape(restarts))
    _, states = lax.scan(step, jnp.array(-1), (uniforms, jnp.asarray(restarts)))
    return states


def _forward(count: int, efficiency: Array, firsts: Array, numbers: Array, *, slopes: bool) -> Array:
    function = functools.partial(forward.log_likelihoods, count, slopes)
    shape = (len(firsts), 1 + len(numbers) if slopes else 1)
    return on_host(function, shape, efficiency, firsts, numbers, repeat=False)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _terms(count: int, efficiency: Array, firsts: Array, numbers: Array) -> Array:
    return _forward(count, efficiency, firsts, numbers, slopes=False)[:, 0]


@_terms.defjvp
def _with_slopes(count: int, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    found = _forward(count, *lax.stop_gradient(primals), slopes=True)
    return found[:, 0], found[:, 1:] @ tangents[2]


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

    def _transition(self, traces: Traces) -> Array:
        """The chances of each move from one frame to the next."""
        return linear.exponential(self._generator * traces.frame)

    def log_likelihood(self, traces: Traces) -> Array:
        """One term for each trace, by the forward algorithm."""
        chances = jnp.vstack([self._transition(traces), self.populations])
        numbers = jnp.concatenate([self.levels, -0.5 / self.widths**2, chances.ravel()])
        return _terms(len(self.levels), jnp.asarray(traces.efficiency), jnp.asarray(traces.firsts), numbers)

    def simulate(self, key: Array, traces: Traces) -> Array:
        path, noise = random.split(key)
        states = walk(
            path,
            self._transition(traces),
            self.populations,
            jnp.diff(traces.trace, prepend=jnp.nan) != 0,
        )
        return self.levels[states] + self.widths[states] * random.normal(noise, states.shape)

    def decode(self, traces: Traces) -> np.ndarray:
        """The likeliest state in each row, counted from 0, by Viterbi's algorithm."""
        transition, first = (
            np.log(np.maximum(each, 1e-300)) for each in (self._transition(traces), self.populations)
        )
        scores = (traces.efficiency[:, None] - self.levels) / self.widths
        densities = np.log(np.exp(-(scores**2) / 2) / (self.widths * np.sqrt(2 * np.pi)) + forward.STRAY)
        best = np.zeros(len(first))
        came_from = np.empty(densities.shape, int)
        for row, restarts in enumerate(np.diff(traces.trace, prepend=np.nan) != 0):
            ways = best[:, None] + (first if restarts else transition)
            came_from[row] = ways.argmax(axis=0)
            best = ways.max(axis=0) + densities[row]
        path = np.full(len(densities), best.argmax())
        for row in range(len(path) - 1, 0, -1):
            path[row - 1] = came_from[row, path[row]]
        return path
