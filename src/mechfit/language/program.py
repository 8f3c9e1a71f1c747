"""Run the model functions over all the experiments of a fit, as a pure function that JAX can compile.

Everything numerical is in `Inputs` and everything structural in `Program`, so new data of the same shape,
or a wider prior, need no new compilation.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import Record
from mechfit.errors import InputError
from mechfit.language import free, jaxprs, particular
from mechfit.language.artefacts import SETTING, Allowed, Possible
from mechfit.language.distribution import Distribution, Number
from mechfit.language.model import Model
from mechfit.language.recorder import Recorder
from mechfit.language.trace import Site, Trace, Variable
from mechfit.remedies import Prior, Remedy
from mechfit.runtime.progress import check_cancelled

type Source = Literal["centre", "free", "values", "prior"]
CENTRE = np.float64(0)  # an argument, so that a trace shows what the unknowns reach


class Applied(NamedTuple):
    """A model with its options chosen."""

    model: Model
    options: tuple[tuple[str, object], ...]

    @classmethod
    def of(cls, model: Model, options: Mapping[str, object]) -> "Applied":
        return cls(model, tuple((n, options.get(n, each.default)) for n, each in model.options.items()))

    @property
    def artefacts(self) -> Allowed:
        return Allowed.of(str(dict(self.options)[SETTING.name]))


class Inputs(NamedTuple):
    """Experiments of one model and shape are stacked and mapped together. A lone one is not stacked."""

    groups: tuple[Record, ...]
    priors: Mapping[str, Distribution | particular.Particular]  # replacements for the model's own
    variation: Number | None  # a (width, shift) for each variable; see Distribution.varied
    tightening: Number = np.float64(1)  # of solvers' tolerances
    log_mass: Number = np.float64(0)  # of the priors, within the constraints
    qualifiers: tuple[dict, ...] = ()  # for each stack, what its tables say of the observed values
    presence: Number | None = None  # by variable and experiment, for artefacts; see Possible.held
    is_real: tuple[Number | None, ...] = ()  # for each stack that is padded, which of its rows were measured

    @property
    def bare(self) -> "Inputs":
        """Without what is added once the program has been traced."""
        return self._replace(variation=None, qualifiers=(), presence=None)


@dataclass(frozen=True)
class Program:
    models: tuple[Applied, ...]  # for each group
    members: tuple[tuple[int, ...], ...]  # each group's experiments, by their place in the fit
    pooled: tuple[str, ...] = ()
    residuals: tuple[str, ...] = ()  # observations that are no measurements, and count only by their density
    variables: tuple[Variable, ...] = ()
    declared: tuple[tuple[int, ...], ...] = ()  # for each variable, the experiments that have it
    constraints: tuple[tuple[int, str], ...] = ()  # the requirements on unknowns, by group and message
    computes: str = ""  # a digest of the models' trace, if that could change
    grouped: tuple[tuple[str, tuple[int, ...]], ...] = ()  # parameters that differ by group: see `rows`

    @property
    def bare(self) -> "Program":
        """As it was before it was traced."""
        return Program(self.models, self.members, self.pooled, self.residuals)

    def with_variables(self, traces: list[Trace]) -> "Program":
        """With the variables that these traces declare."""
        found = _by_name(traces)
        return dataclasses.replace(
            self,
            variables=tuple(next(iter(parts.values())).variable for parts in found.values()),
            declared=tuple(tuple(sorted(self._members_of(parts))) for parts in found.values()),
        )

    def _members_of(self, groups: Iterable[int]) -> list[int]:
        return [index for group in groups for index in self.members[group]]

    @property
    def experiments(self) -> int:
        return sum(map(len, self.members))

    @functools.cached_property
    def owners(self) -> dict[str, tuple[int, ...]]:
        return {variable.name: own for variable, own in zip(self.variables, self.declared, strict=True)}

    @property
    def free(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.free_shape is not None)

    @property
    def artefacts(self) -> tuple[Variable, ...]:
        """Those that may be present or absent."""
        return tuple(variable for variable in self.free if variable.artefact)

    def rows(self, variable: Variable) -> tuple[int, ...]:
        """For each experiment that has this unknown, which of its values it takes. Empty if it has one."""
        if variable.kind == "nuisance" and self.experiments > 1:
            return tuple(range(len(self.owners[variable.name])))
        return dict(self.grouped).get(variable.name, ())

    def repeats(self, variable: Variable) -> tuple[int, ...]:
        """The axis over experiments or groups that an unknown has, if any."""
        rows = self.rows(variable)
        return (max(rows) + 1,) if rows else ()

    def firsts(self, name: str, site: Site) -> Site:
        """From a site with an entry for each experiment, that of each group's first."""
        firsts = np.unique(dict(self.grouped)[name], return_index=True)[1]
        return jax.tree.map(lambda leaf: leaf[firsts], site)

    def free_shape(self, variable: Variable) -> tuple[int, ...]:
        return self.repeats(variable) + (variable.free_shape or ())

    @property
    def dim(self) -> int:
        return sum(math.prod(self.free_shape(variable)) for variable in self.free)

    def split(self, z: Array) -> dict[str, Array]:
        parts = {}
        start = 0
        for variable in self.free:
            shape = self.free_shape(variable)
            parts[variable.name] = z[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        return parts

    def traces(self, inputs: Inputs, source: Source, given: Any = None, seed: Number = 0) -> list[Trace]:
        """One trace for each group, with the unknowns taken from `given`.

        That is the free coordinates for "free", zero for "centre", a value by name for "values", and for
        "prior" a row of `free.UNIFORMS` uniform numbers for each coordinate. `seed` is for simulators.
        """
        check_cancelled()  # some libraries run a model many times before they compile it
        if source in ("free", "prior") and isinstance(given, jax.core.Tracer):
            return _traced_once(self, inputs, source, given, seed)
        return self._traces(inputs, source, given, seed)

    def _traces(self, inputs: Inputs, source: Source, given: Any, seed: Number) -> list[Trace]:
        if source == "free":
            given = self.split(given)
        if source == "prior":
            given = jax.vmap(self.split, in_axes=-1, out_axes=-1)(given)
        positions = {variable.name: at for at, variable in enumerate(self.variables)}

        def one(
            applied: Applied,
            experiment: Record,
            own: Mapping[str, Number],
            index: Number,
            said: dict,
            is_real: Number | None,
        ) -> Trace:
            def choose(variable: Variable, prior: Distribution) -> Site:
                if source == "centre":
                    return _at_free(variable, prior, jnp.zeros(variable.free_shape) + given)
                name = variable.name
                if inputs.variation is not None:
                    prior = prior.varied(*inputs.variation[positions[name]])
                if isinstance(prior, Possible) and inputs.presence is not None:
                    prior = prior.held(jnp.asarray(inputs.presence)[positions[name], index])
                chosen = own[name] if name in own else given[name]
                if source == "prior":
                    return _at_free(variable, prior, free.draw(prior, variable.shape, chosen))
                if source == "free":
                    return _at_free(variable, prior, chosen)
                return _at_value(variable, prior, chosen)

            recorder = Recorder(
                choose,
                particular.within(inputs.priors, index),
                self.pooled,
                inputs.tightening,
                seed + index,
                said | dict.fromkeys(self.residuals),
                is_real,
            )
            applied.model(recorder, experiment, **dict(applied.options))
            return recorder._trace

        traces = []
        qualifiers = inputs.qualifiers or ({},) * len(self.models)
        for applied, members, group, said, is_real in zip(
            self.models, self.members, inputs.groups, qualifiers, inputs.is_real, strict=True
        ):
            slots = {
                v.name: np.take(self.rows(v), np.searchsorted(self.owners[v.name], members))
                for v in self.free
                if self.repeats(v) and members[0] in self.owners[v.name]
            }
            own = {name: _rows(given[name], at) for name, at in slots.items()}
            if self.experiments == 1:
                traces.append(one(applied, group, own, np.squeeze(members), said, is_real))
            else:
                stacked = jax.vmap(functools.partial(one, applied), axis_size=len(members))
                traces.append(stacked(group, own, np.array(members), said, is_real))
        return traces

    def at_centre(self, inputs: Inputs, centre: Number) -> tuple[list[Trace], dict[str, Site]]:
        traces = self.traces(inputs, "centre", centre)
        return traces, self.sites(traces, every_experiment=True)

    def digest(self, inputs: Inputs) -> str:
        """Of what the models compute now. A new function has no trace in JAX's cache."""
        return jaxprs.digest(jax.jit(functools.partial(Program.at_centre, self)).trace(inputs, CENTRE))

    def confirm(self, inputs: Inputs) -> None:
        """Before the models are run for another compilation: do they still compute what they did?"""
        if self.computes and self.bare.digest(inputs.bare) != self.computes:
            raise InputError(
                f"The model {self.models[0].model.name} no longer computes what it did when it was set up. "
                "Either a file that it reads has changed, or it draws random numbers or keeps a count. Do "
                "such things once, outside the model's function, and start again."
            )

    def sites(self, traces: list[Trace], *, every_experiment: bool = False) -> dict[str, Site]:
        """Each variable's site. With several experiments, all but a param's gain an axis over its owners."""
        if self.experiments == 1:
            return {site.variable.name: site for site in traces[0].sites}
        sites = {}
        for name, by_group in _by_name(traces).items():
            first, *others = by_group.values()
            for other in others:
                _refuse_unlike(first, other)
            parts = [dataclasses.replace(part, variable=first.variable) for part in by_group.values()]
            if first.variable.kind == "param" and not every_experiment and name not in dict(self.grouped):
                sites[name] = jax.tree.map(lambda leaf: leaf[0], first)
            else:
                order = np.argsort(self._members_of(by_group))
                sites[name] = jax.tree.map(lambda *x, at=order: _rows(jnp.concatenate(x), at), *parts)
                if name in dict(self.grouped):
                    sites[name] = self.firsts(name, sites[name])
        return sites

    def join(self, sites: Mapping[str, Site]) -> Array:
        return jnp.concatenate([jnp.ravel(jnp.asarray(sites[variable.name].z)) for variable in self.free])

    def log_terms(self, inputs: Inputs, z: Array) -> tuple[Array, Array]:
        """The log-likelihood, and the log-prior of the free coordinates."""
        return self.log_terms_of(inputs, self.traces(inputs, "free", z))

    def log_terms_of(self, inputs: Inputs, traces: list[Trace]) -> tuple[Array, Array]:
        sites = self.sites(traces).values()
        log_prior = sum((jnp.sum(site.log_free) for site in sites), jnp.zeros(()))
        if not self.constraints:
            return log_likelihood(traces), log_prior
        return (
            jnp.where(self.allows(traces), log_likelihood(traces), -jnp.inf),
            log_prior + self.log_constraint(inputs, traces),
        )

    def allows(self, traces: list[Trace]) -> Array:
        return jnp.all(jnp.array([jnp.all(traces[at].requirements[key]) for at, key in self.constraints]))

    def log_constraint(self, inputs: Inputs, traces: list[Trace]) -> Array:
        """What the constraints add to the log-prior, which stays normalised."""
        return jnp.where(self.allows(traces), -inputs.log_mass, -jnp.inf)

    def log_density(self, inputs: Inputs, z: Array) -> tuple[Array, Array]:
        """As `log_terms`, with NaN counted as impossible."""
        likelihood, prior = self.log_terms(inputs, z)
        return _or_impossible(likelihood), _or_impossible(prior)


@functools.partial(jax.jit, static_argnums=(0, 2), inline=True)
def _traced_once(program: Program, inputs: Inputs, source: Source, given: Array, seed: Number) -> list[Trace]:
    """One run of the models serves all the functions that a fit compiles."""
    program.confirm(inputs)
    return program._traces(inputs, source, given, seed)


def log_likelihood(traces: list[Trace]) -> Array:
    terms = (jnp.sum(each.log_likelihood) for trace in traces for each in trace.observations)
    return sum(terms, jnp.zeros(()))


def _rows(array: Array, at: np.ndarray) -> Array:
    """A slice where that will do: XLA fuses it, and its gradient, far better than a gather."""
    return array[at[0] : at[-1] + 1] if np.all(np.diff(at) == 1) else jnp.asarray(array)[at]


def _by_name(traces: list[Trace]) -> dict[str, dict[int, Site]]:
    """Each variable's site in each group that has it. A variable comes before those that may depend on it."""
    names: list[str] = []
    found: dict[str, dict[int, Site]] = {}
    for group, trace in enumerate(traces):
        following = len(names)
        for site in reversed(trace.sites):
            if site.variable.name not in found:
                names.insert(following, site.variable.name)
            following = min(following, names.index(site.variable.name))
            found.setdefault(site.variable.name, {})[group] = site
    return {name: found[name] for name in names}


def _refuse_unlike(first: Site, other: Site) -> None:
    for aspect in ("kind", "unit", "dims"):
        ours = getattr(first.variable, aspect)
        theirs = getattr(other.variable, aspect)
        if ours != theirs:
            raise InputError(
                f"The experiments declare {first.variable.name!r} with different {aspect.rstrip('s')}s: "
                f"{ours or 'none'} and {theirs or 'none'}. If it is one quantity, declare it alike in every "
                "model; if not, rename one."
            )
    if len({jax.tree.structure(first.prior), jax.tree.structure(other.prior)}) > 1:
        raise InputError(
            f"The experiments give {first.variable.name!r} priors of different families. If it is not "
            "one quantity, rename it in one of the models.",
            Remedy.of("If it is one quantity", Prior(first.variable.name)),
        )


def _or_impossible(log_density: Array) -> Array:
    return jnp.where(jnp.isfinite(log_density), log_density, -jnp.inf)


def _at_free(variable: Variable, prior: Distribution, z: Array) -> Site:
    value = prior.transform()(z)
    return Site(variable, value, prior, jnp.sum(prior.log_density(value)), free.log_density(prior, z), z)


def _at_value(variable: Variable, prior: Distribution, value: Array) -> Site:
    log_prior = jnp.sum(jnp.where(prior.contains(value), prior.log_density(value), -jnp.inf))
    return Site(variable, value, prior, log_prior, z=free.coordinates(prior, value))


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
