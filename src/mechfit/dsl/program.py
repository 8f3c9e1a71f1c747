"""Run a model function over all the experiments of a fit, as a pure function that JAX can compile.

Everything numerical is in `Inputs` and everything structural in `Program`, so new data of the same shape,
or a wider prior, need no new compilation.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, random

from mechfit.data.record import Record
from mechfit.dsl import transforms
from mechfit.dsl.distribution import Distribution
from mechfit.dsl.model import Model
from mechfit.dsl.recorder import Recorder, Site, Trace, Variable
from mechfit.errors import InputError

type Source = Literal["centre", "free", "values", "prior"]


class Inputs(NamedTuple):
    """Experiments of one shape are stacked into a group and mapped together. A lone one is not stacked."""

    groups: tuple[Record, ...]
    members: tuple[Any, ...]  # each group's experiments, by their place in the fit
    priors: Mapping[str, Distribution]  # replacements for the model's own
    variation: Any  # a (width, shift) for each site; see Distribution.varied


@dataclass(frozen=True)
class Program:
    model: Model
    options: tuple[tuple[str, Any], ...]
    experiments: int
    variables: tuple[Variable, ...] = ()

    @property
    def free(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.free_shape is not None)

    def repeated(self, variable: Variable) -> bool:
        return variable.kind == "nuisance" and self.experiments > 1

    def free_shape(self, variable: Variable) -> tuple[int, ...]:
        return (self.experiments,) * self.repeated(variable) + (variable.free_shape or ())

    @property
    def dim(self) -> int:
        return sum(math.prod(self.free_shape(variable)) for variable in self.free)

    def split(self, z: Array) -> dict[str, Array]:
        parts, start = {}, 0
        for variable in self.free:
            shape = self.free_shape(variable)
            parts[variable.name] = z[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        return parts

    def traces(self, inputs: Inputs, source: Source, given: Any = None) -> list[Trace]:
        """One trace for each group, with the unknowns taken from `given`.

        That is the free coordinates for "free", a value by name for "values" and a key for "prior".
        """
        given = self.split(given) if source == "free" else given

        def one(experiment: Record, index: Array) -> Trace:
            def choose(variable: Variable, prior: Distribution, position: int) -> Site:
                if inputs.variation is not None:
                    prior = prior.varied(inputs.variation[position, 0], inputs.variation[position, 1])
                own = self.repeated(variable)
                if source == "centre":
                    return _at_free(variable, prior, jnp.zeros(variable.free_shape))
                if source == "prior":
                    key = random.fold_in(given, position)
                    value = prior.draw(random.fold_in(key, index) if own else key, variable.shape)
                    return _at_value(variable, prior, value)
                mine = jnp.asarray(given[variable.name])[index] if own else given[variable.name]
                return (_at_free if source == "free" else _at_value)(variable, prior, mine)

            recorder = Recorder(choose, inputs.priors)
            self.model(recorder, experiment, **dict(self.options))
            return recorder._trace

        mapped: Callable[..., Trace] = jax.vmap(one) if self.experiments > 1 else one
        return [mapped(group, members) for group, members in zip(inputs.groups, inputs.members, strict=True)]

    def sites(
        self, inputs: Inputs, traces: list[Trace], *, every_experiment: bool = False
    ) -> dict[str, Site]:
        """Each variable's site. With several experiments, all but a param's gain a leading axis."""
        if self.experiments == 1:
            return {site.variable.name: site for site in traces[0].sites}
        if len({jax.tree.structure(trace.sites) for trace in traces}) > 1:
            raise InputError(
                "The experiments give the model different parameters, shapes or families of prior. "
                "Use the same settings for all of them, or fit them separately."
            )
        order = jnp.argsort(jnp.concatenate(inputs.members))
        sites = {}
        for parts in zip(*(trace.sites for trace in traces), strict=True):
            variable = parts[0].variable
            if variable.kind == "param" and not every_experiment:
                sites[variable.name] = jax.tree.map(lambda leaf: leaf[0], parts[0])
            else:
                sites[variable.name] = jax.tree.map(lambda *leaves: jnp.concatenate(leaves)[order], *parts)
        return sites

    def join(self, sites: Mapping[str, Site]) -> Array:
        return jnp.concatenate([jnp.ravel(jnp.asarray(sites[variable.name].z)) for variable in self.free])

    def log_density(self, inputs: Inputs, z: Array) -> tuple[Array, Array]:
        """The log-likelihood, and the log-prior of the free coordinates. NaN counts as impossible."""
        traces = self.traces(inputs, "free", z)
        sites = self.sites(inputs, traces).values()
        prior = sum((jnp.sum(site.log_prior + site.log_jacobian) for site in sites), jnp.zeros(()))
        return _or_impossible(log_likelihood(traces)), _or_impossible(prior)


def log_likelihood(traces: list[Trace]) -> Array:
    terms = (jnp.sum(each.log_likelihood) for trace in traces for each in trace.observations)
    return sum(terms, jnp.zeros(()))


def _or_impossible(log_density: Array) -> Array:
    return jnp.where(jnp.isfinite(log_density), log_density, -jnp.inf)


def _at_free(variable: Variable, prior: Distribution, z: Array) -> Site:
    value, log_jacobian = transforms.constrain(prior.transform(), z)
    return Site(variable, value, prior, jnp.sum(prior.log_density(value)), log_jacobian, z)


def _at_value(variable: Variable, prior: Distribution, value: Array) -> Site:
    # A value can round onto its bound, whose free coordinate is infinite.
    z = jnp.nan_to_num(prior.transform().inv(value), nan=jnp.nan, posinf=36.0, neginf=-36.0)
    log_prior = jnp.sum(jnp.where(prior.contains(value), prior.log_density(value), -jnp.inf))
    return dataclasses.replace(_at_free(variable, prior, z), value=value, log_prior=log_prior)


def sources(
    function: Callable[[dict[str, Any]], dict[str, Any]], named: dict[str, Any]
) -> dict[str, set[str]]:
    """Which entries of `named` can reach each entry of the function's result."""
    closed, result = jax.make_jaxpr(function, return_shape=True)(named)

    def owners(tree: dict[str, Any]) -> list[str]:
        return [name for name in sorted(tree) for _ in jax.tree.leaves(tree[name])]

    reach = {id(var): {name} for var, name in zip(closed.jaxpr.invars, owners(named), strict=True)}
    for equation in closed.jaxpr.eqns:
        reaching = set().union(*(reach.get(id(var), ()) for var in equation.invars))
        reach.update((id(var), reaching) for var in equation.outvars)
    found: dict[str, set[str]] = {name: set() for name in result}
    for var, name in zip(closed.jaxpr.outvars, owners(result), strict=True):
        found[name] |= reach.get(id(var), set())
    return found
