"""The compiled density that samplers see, evaluated in batches."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from mechfit.data.record import Record
from mechfit.errors import InputError, listed
from mechfit.language import free, padding, soundness, unrolled
from mechfit.language.compiling import Compiled, Signature, compiled, compiled_quickly
from mechfit.language.dilutions import Diluted
from mechfit.language.marginal import Marginal
from mechfit.language.program import Inputs, Program
from mechfit.language.trace import Observation
from mechfit.language.tracing import Prototype
from mechfit.language.transforms import is_present, unswitched
from mechfit.physics import outside
from mechfit.runtime.progress import check_cancelled

# Every call is cut into batches of one size, so each function is compiled once.
BATCH = 512
_GRADIENT_BATCH = 64
_SMALL_BATCH = 32
_NUMBERS_IN_A_BATCH = 2_000_000
_FEW_ROWS = 100  # with more, loops are about as fast as unrolled code, and compile sooner
_MANY_ROWS = 1000
_MARGINAL_COST = 20  # of a point whose noise integrates coefficients out, over that of a plain one
# Constrained priors are drawn by rejection, so below this share every draw costs thousands.
_LEAST_MASS = 1e-3
_MASS_HITS = 40_000  # the logarithm of that share is then good to 0.005
_MASS_TRIES = 2**21  # and to 0.02 at worst
_MASS_BATCH = 8192

type Bounds = dict[str, tuple[np.ndarray, np.ndarray] | None]


class Density:
    """Batched methods take and return NumPy arrays whose first axis runs over points.

    `z` is a point in free coordinates: unbounded, and of order one under the prior.
    """

    def __init__(
        self,
        program: Program,
        inputs: Inputs,
        prototype: Prototype,
        experiments: Mapping[str, Record],
        device: str,
    ) -> None:
        self.program = program
        self.prototype = prototype
        self.experiments = dict(experiments)
        self.dim = program.dim
        self.device = device
        self.black_box = prototype.black_box
        self.finite_differences = prototype.finite_differences
        self._bind(inputs)
        self.padded_rows = padding.lengths(program, inputs)  # for each stack
        self.measurements = padding.measurements(inputs, prototype.traces)
        # A likelihood of the model's own may hide many rows in one term.
        self.size = max(self.measurements, sum(each.rows or 0 for each in experiments.values()), 1)
        self.large = self.size > _MANY_ROWS
        marginal = any(isinstance(each.noise, Marginal) for each in prototype.observations)
        self.is_short = self.size <= _FEW_ROWS and not marginal and not self.black_box and device == "cpu"
        self.cost = self.size * (_MARGINAL_COST if marginal else 1)  # of an evaluation, in plain measurements
        # Evaluations then take most of a fit's time, and whatever can spare some does so.
        self.costly = self.black_box or self.cost > _MANY_ROWS * (1 if marginal else len(experiments))
        # That noise transposes several numbers for each point, which is twice as fast within the cache.
        self._largest_batch = 2 * _SMALL_BATCH if marginal else max(1, _NUMBERS_IN_A_BATCH // self.size)
        if any(isinstance(each.noise, Diluted) for each in prototype.observations):
            # Its points cost more than a call does, so the padding of a search's few points would tell.
            self._largest_batch = min(self._largest_batch, 4 * _SMALL_BATCH)
        self.log_mass_error = 0.0

    def _bind(self, inputs: Inputs) -> None:
        self.inputs = jax.device_put(inputs, jax.devices(self.device)[0])
        self._signature = Signature(self.program, self.inputs)
        self._leaves = jax.tree.leaves(self.inputs)
        vars(self).pop("_numbers", None)
        # For each artefact's coordinate, 1 or 0 if it is taken as present or as absent, and otherwise NaN.
        self.held = self._held(np.asarray(inputs.presence))
        self.averages = bool(np.isnan(self.held).any())  # over any artefact

    @property
    def has_likelihood(self) -> bool:
        return all(trace.observations or not trace.simulations for trace in self.prototype.traces)

    @property
    def has_solver(self) -> bool:
        return any(trace.tolerances for trace in self.prototype.traces)

    @functools.cached_property
    def _numbers(self) -> np.ndarray:
        return unrolled.flattened(self._leaves)

    def map(self, function: Compiled, points: Any, batch: int = BATCH) -> Any:
        """Apply a `compiled` function to any number of points."""
        on_cpu = self.device == "cpu"
        machine = on_cpu and function.by_our_own(self._signature, points, is_short=self.is_short)
        if machine:
            check_cancelled()
            return machine(self._numbers, points)
        leaves, tree = jax.tree.flatten(points)
        count = len(leaves[0])
        batch = min(batch, self._largest_batch)
        # Here a call costs little beside its points, and padding costs as they do.
        if self.black_box or self.large:
            batch = min(batch, _SMALL_BATCH * (4 if self.black_box and count >= 100 else 1))
        padded = [np.concatenate([x, np.repeat(x[:1], -count % batch, axis=0)]) for x in leaves]
        parts = []
        for start in range(0, count, batch):
            check_cancelled()
            part = jax.tree.unflatten(tree, [x[start : start + batch] for x in padded])
            parts.append(function.by_xla(self._signature, self._leaves, part))
        outside.raise_faults()
        return jax.tree.map(lambda *leaves: np.concatenate(leaves)[:count], *parts)

    def log_terms(self, z: np.ndarray, *, batch: int = BATCH) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood and the log-prior of `z`, Jacobian included, with every constant."""
        return self.counted_terms(z, batch)[0]

    def counted_terms(self, z: np.ndarray, batch: int = BATCH) -> tuple[tuple[np.ndarray, np.ndarray], int]:
        """Also how many likelihoods were NaN, as that of a failed solve is."""
        raw = self.map(_log_terms, z, batch)
        terms = np.where(np.isfinite(raw), raw, -np.inf)
        return (terms[:, 0], terms[:, 1]), int(np.isnan(raw[:, 0]).sum())

    def log_density(self, z: np.ndarray, *, batch: int = BATCH) -> np.ndarray:
        """The sum of `log_terms`: the log-posterior of `z`, less the log-evidence."""
        return np.add(*self.log_terms(z, batch=batch))

    def gradient(self, z: np.ndarray, power: float | np.ndarray = 1.0) -> np.ndarray:
        """The gradient of `log_density`, with the likelihood raised to `power`."""
        try:
            return self.map(_gradient, (z, np.full(len(z), power, dtype=float)), _GRADIENT_BATCH)
        except (ValueError, NotImplementedError) as error:
            raise InputError(
                f"JAX cannot differentiate the model {self.program.models[0].model.name}: "
                f"{str(error).splitlines()[0]} Use jax.lax.scan or a fixed number of steps for any loop."
            ) from error

    def draw_prior(self, rng: np.random.Generator, count: int) -> np.ndarray:
        if not self.program.constraints:
            return self.map(_draw_prior, self._uniforms(rng, count))
        self._refuse_if_cramped()
        tries = min(int(1.2 * count * np.exp(-self.inputs.log_mass)) + 8, _MASS_BATCH)
        found: list[np.ndarray] = []
        while sum(map(len, found)) < count:
            tried = self._uniforms(rng, tries)
            found.append(tried[self.map(_allowed, tried, _MASS_BATCH if tries > BATCH else BATCH)])
        return self.map(_draw_prior, np.concatenate(found)[:count])

    def _uniforms(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.random((count, self.program.dim, free.UNIFORMS))

    def free_coordinates(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.at_values(values)[0]

    def at_values(self, values: Mapping[str, np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray], Bounds]:
        """At given values: `z`, each unknown's log-prior without a Jacobian, and each prior's bounds."""
        return self.map(_at_values, {variable.name: values[variable.name] for variable in self.program.free})

    @functools.cached_property
    def boxed(self) -> np.ndarray:
        """Which free coordinates are the logit of a position between two bounds."""
        priors = {variable: self.prototype.sites[variable.name].prior for variable in self.program.free}
        flags = [
            prior is not None and not prior.event_ndim and prior.bounds() is not None
            for prior in priors.values()
        ]
        return self._by_coordinate(flags)

    def _by_coordinate(self, by_unknown: Sequence[bool]) -> np.ndarray:
        sizes = [math.prod(self.program.free_shape(variable)) for variable in self.program.free]
        return np.repeat(by_unknown, sizes)

    @functools.cached_property
    def switched(self) -> np.ndarray:
        """Which free coordinates are artefacts'."""
        return self._by_coordinate([bool(variable.artefact) for variable in self.program.free])

    @property
    def plain_dim(self) -> int:
        """The number of the others."""
        return self.dim - int(self.switched.sum())

    def _held(self, presence: np.ndarray) -> np.ndarray:
        program = self.program
        found: list[float] = []
        for variable in program.artefacts:
            firsts = np.unique(program.rows(variable) or [0], return_index=True)[1]
            experiments = np.take(program.owners[variable.name], firsts)
            found.extend(presence[program.variables.index(variable), experiments])
        return np.array(found)

    @property
    def chances(self) -> list[float]:
        """For each artefact's coordinate, the prior probability that its artefact is present."""
        program = self.program
        return [
            variable.artefact.probability
            for variable in program.free
            if variable.artefact
            for _ in range(math.prod(program.repeats(variable)))
        ]

    @property
    def is_as_written(self) -> bool:
        """Whether it has artefacts, and all of them are taken as absent."""
        return bool(len(self.held)) and not self.held.any()

    def present(self, z: np.ndarray) -> np.ndarray:
        """For points along any leading axes, whether each artefact is present."""
        return is_present(z[..., self.switched])

    def unswitched(self, z: np.ndarray) -> np.ndarray:
        """With each artefact's coordinate of order one, whether or not it is present."""
        return unswitched(z, self.switched)

    def given(self, present: np.ndarray) -> Self:
        """This density with each artefact taken as present or as absent, which needs no compilation."""
        if not self.program.artefacts:
            return self
        table = np.full(np.shape(self.inputs.presence), np.nan)
        start = 0
        for variable in self.program.artefacts:
            rows = np.array(self.program.rows(variable) or [0])
            at = self.program.variables.index(variable)
            table[at] = present[start]
            table[at, list(self.program.owners[variable.name])] = present[start + rows]
            start += rows.max() + 1
        return self.rebound(presence=table)

    def as_written(self) -> Self:
        """With every artefact absent."""
        return self.given(np.zeros(self.switched.sum(), bool))

    def observations(self, z: np.ndarray) -> list[list[Observation]]:
        """For each stack of experiments."""
        return self.map(_observations, z)

    def impossible(self, z: np.ndarray) -> InputError:
        """The error for data whose likelihood is zero or undefined at all of `z`."""
        return soundness.impossible(list(self.experiments), self.program.members, self.observations(z))

    def varied(self, variation: Mapping[str, tuple[float, float]]) -> Self:
        """This density with the named priors given a (width, shift)."""
        table = np.array([variation.get(v.name, (1.0, 0.0)) for v in self.program.variables], dtype=float)
        changed = self.rebound(variation=table)
        if self.program.constraints:
            changed._normalise()
        return changed

    def rebound(self, **inputs: ArrayLike) -> Self:
        """This density with other inputs, which needs no compilation."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self))
        vars(changed).pop("rough", None)
        changed._bind(self.inputs._replace(**inputs))
        return changed

    @functools.cached_property
    def rough(self) -> Self:
        """With any solver loosened, for work on which only efficiency depends."""
        return self.rebound(tightening=np.float64(30))

    def _normalise(self) -> None:
        """Count the share of the priors that the constraints leave. Every variation has the same draws."""
        rng = np.random.default_rng(0)
        hits = 0
        tries = 0
        effort = 0.1 if self.black_box else 1
        while hits < effort * _MASS_HITS and tries < effort * _MASS_TRIES:
            hits += self.map(_allowed, self._uniforms(rng, _MASS_BATCH), _MASS_BATCH).sum()
            tries += _MASS_BATCH
        self.log_mass_error = float(np.sqrt(1 / max(hits, 0.5) - 1 / tries))
        self._bind(self.inputs._replace(log_mass=np.log(max(hits, 0.5) / tries)))

    @property
    def cramped(self) -> bool:
        """Whether the constraints leave too little of the priors to draw from."""
        return bool(self.inputs.log_mass < np.log(_LEAST_MASS))

    def _refuse_if_cramped(self) -> None:
        if self.cramped:
            messages = dict.fromkeys(repr(message) for _, message in self.program.constraints)
            raise InputError(
                f"Fewer than 1 in {1 / _LEAST_MASS:,.0f} draws from the priors meet m.require("
                f"{listed(messages)}). If that is as you meant, build it into the priors: narrow them, use "
                "Truncated or Ordered, or fit a difference and derive the rest. An equality is never met."
            )


@compiled
def _log_terms(program: Program, inputs: Inputs, z: Array) -> Array:
    return jnp.stack(program.log_terms(inputs, z))


@compiled
def _gradient(program: Program, inputs: Inputs, point: tuple[Array, Array]) -> Array:
    def tempered(z: Array) -> Array:
        log_likelihood, log_prior = program.log_density(inputs, z)
        return point[1] * log_likelihood + log_prior

    return jax.grad(tempered)(point[0])


@compiled_quickly
def _draw_prior(program: Program, inputs: Inputs, uniforms: Array) -> Array:
    return program.join(program.sites(program.traces(inputs, "prior", uniforms)))


@compiled
def _allowed(program: Program, inputs: Inputs, uniforms: Array) -> Array:
    return program.allows(program.traces(inputs, "prior", uniforms))


@compiled_quickly
def _at_values(program: Program, inputs: Inputs, values: dict[str, Array]) -> tuple[Array, dict, dict]:
    program.confirm(inputs)
    traces = program.traces(inputs, "values", values)
    sites = program.sites(traces)
    unknowns = {variable.name: sites[variable.name] for variable in program.free}
    bounds = {name: site.prior and site.prior.bounds() for name, site in unknowns.items()}
    log_priors = {name: site.log_prior for name, site in unknowns.items()}
    if program.constraints:  # they belong to no one unknown, so each takes an equal part
        part = program.log_constraint(inputs, traces) / len(unknowns)
        log_priors = {name: each + part / jnp.size(each) for name, each in log_priors.items()}
    return program.join(sites), log_priors, bounds


@compiled
def _observations(program: Program, inputs: Inputs, z: Array) -> list[list[Observation]]:
    return [trace.observations for trace in program.traces(inputs, "free", z)]
