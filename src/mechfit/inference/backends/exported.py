"""A problem's priors and observations, cut into the pieces that other libraries build models from."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, random
from jax.typing import ArrayLike

from mechfit.language import transforms
from mechfit.language.distribution import Distribution
from mechfit.language.problem import Problem
from mechfit.language.trace import Observation, Variable


@dataclass(frozen=True)
class Prior:
    """One unknown's prior over its whole value, which for a nuisance spans all the experiments."""

    distribution: Distribution
    variable: Variable
    repeats: tuple[int, ...]

    @classmethod
    def of(cls, problem: Problem, variable: Variable, parents: Mapping[str, ArrayLike]) -> "Prior":
        repeats = problem.program.repeats(variable)
        if problem.structure.parents[variable.name]:
            return cls(problem.prior.at(parents)[variable.name], variable, repeats)
        return cls(problem.prior.at_typical[variable.name], variable, repeats)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.repeats + self.variable.shape

    @property
    def free_shape(self) -> tuple[int, ...]:
        return self.repeats + (self.variable.free_shape or ())

    def _each[T](self, function: Callable[[Distribution, Array], T], x: Array) -> T:
        return (jax.vmap(function) if self.repeats else function)(self.distribution, x)

    def log_density(self, value: Array) -> Array:
        return jnp.sum(self._each(lambda d, x: jnp.where(d.contains(x), d.log_density(x), -jnp.inf), value))

    def constrain(self, z: Array) -> tuple[Array, Array]:
        value, log_jacobian = self._each(lambda d, z: transforms.constrain(d.transform(), z), z)
        return value, jnp.sum(log_jacobian)

    def free(self, value: Array) -> Array:
        return self._each(lambda d, x: d.transform().inv(x), value)

    def draw(self, key: Array) -> Array:
        keys = random.split(key, self.repeats) if self.repeats else key
        return self._each(lambda d, key: d.draw(key, self.variable.shape), keys)


def observations(problem: Problem, values: Mapping[str, ArrayLike]) -> dict[str, Observation]:
    """The fitted measurements, each as one flat list. Experiments of different shapes get a list each."""
    flat = {}
    traces = problem.prior.traces_at(values)
    for group, (trace, prototype) in enumerate(zip(traces, problem.prototype.traces, strict=True), start=1):
        for each, stated in zip(trace.observations, prototype.observations, strict=True):
            used = np.flatnonzero(stated.use)
            each = (jax.vmap(_broadcast) if problem.program.experiments > 1 else _broadcast)(each)
            name = each.observable.name + (f"_{group}" if len(traces) > 1 else "")
            flat[name] = jax.tree.map(functools.partial(_picked, used, np.ndim(stated.use)), each)
            if stated.value is not None:
                flat[name] = replace(flat[name], value=_picked(used, np.ndim(stated.use), stated.value))
    return flat


def log_constraint(problem: Problem, values: Mapping[str, ArrayLike]) -> Array:
    return problem.program.log_constraint(problem.inputs, problem.prior.traces_at(values))


def _picked(used: np.ndarray, axes: int, leaf: Any) -> Any:
    return leaf.reshape(-1, *leaf.shape[axes:])[used]


def _broadcast(observation: Observation) -> Observation:
    """With a noise model whose arguments have one entry for each measurement, or with none."""
    noise = observation.noise
    if (
        noise is None
        or noise.sequential
        or any(isinstance(argument, Distribution) for argument in noise.arguments.values())
    ):
        return replace(observation, noise=None, value=None, x=None)

    def spread(name: str, argument: ArrayLike) -> Array:
        own = jnp.shape(argument)[jnp.ndim(argument) - noise.argument_ndim.get(name, 0) :]
        return jnp.broadcast_to(argument, observation.use.shape + own)

    arguments = {name: spread(name, each) for name, each in noise.arguments.items() if each is not None}
    return replace(observation, noise=type(noise)(**arguments), x=None)
