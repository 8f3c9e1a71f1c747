"""What the model predicts for each measurement, at given parameters."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax, random

from mechfit.data.record import Record
from mechfit.errors import InputError
from mechfit.language.baselines import FreeBaseline
from mechfit.language.censored import Censored
from mechfit.language.compiling import compiled_quickly
from mechfit.language.dilutions import Diluted
from mechfit.language.distribution import Distribution
from mechfit.language.marginal import Marginal
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program
from mechfit.language.trace import Observable, Observation

type _Arrays = dict[str, np.ndarray]  # by the names of the fields of Predicted, or of what is exposed


@dataclass(frozen=True)
class Predicted:
    """One observable, with all experiments end to end. Draws are the first axis where there are two.

    A term is one independent measurement: usually one number, but a whole vector for a multinomial.
    """

    observable: Observable
    robust: bool
    use: np.ndarray
    log_likelihood: np.ndarray
    # The rest is missing for a custom likelihood.
    replica_log_likelihood: np.ndarray | None = None
    experiment: np.ndarray | None = None
    number: np.ndarray | None = None  # within its experiment, from 1
    used: np.ndarray | None = None
    value: np.ndarray | None = None
    x: np.ndarray | None = None
    centre: np.ndarray | None = None
    curve: np.ndarray | None = None  # the centre without the random walk, if the noise has one
    replica: np.ndarray | None = None
    below: np.ndarray | None = None  # the chance of a lower value; ties are split at random
    side: np.ndarray | None = None  # -1 or 1 where the value is only a limit, above or below the truth

    @property
    def fitted(self) -> np.ndarray | None:
        """What is drawn through the data."""
        return self.centre if self.curve is None else self.curve

    @property
    def measured(self) -> np.ndarray:
        """The numbers that were fitted, and are more than a limit."""
        return np.asarray(self.used) & (self.side == 0)


class Forecast(NamedTuple):
    observables: dict[str, Predicted]
    exposed: dict[int, dict[str, np.ndarray]]  # by the experiment's place in the fit


def predict(
    problem: Problem,
    z: np.ndarray,
    rng: np.random.Generator,
    *,
    brief: bool = False,
    prior: bool = False,
    paired: bool = False,
) -> Forecast:
    """If `brief`, only the log-likelihoods and the replicas need be computed.

    What the noise integrates out is drawn from its posterior, or else from its `prior`. If `paired`, every
    point has the same random numbers.
    """
    groups, shown = _mapped(problem, z, rng, brief=brief, prior=prior, paired=paired)
    exposed = {
        index: _without_padding(problem, stack, index, _of_member(problem, shown[stack], at))
        for stack, members in enumerate(problem.program.members)
        for at, index in enumerate(members)
    }
    observables: dict[str, Observable] = {}
    robust = set()
    for stated in problem.prototype.observations:
        observable = stated.observable
        if observables.setdefault(observable.name, observable).x_label != observable.x_label:
            observables[observable.name] = dataclasses.replace(observable, x_label="")
        if stated.noise and stated.noise.robust:
            robust.add(observable.name)
    found = {
        name: Predicted(observables[name], name in robust, **_end_to_end(parts))
        for name, parts in _by_experiment(problem, groups).items()
    }
    return Forecast(found, exposed)


def _mapped(
    problem: Problem,
    z: np.ndarray,
    rng: np.random.Generator,
    *,
    brief: bool = False,
    prior: bool = False,
    paired: bool = False,
) -> tuple:
    """JAX's random numbers would be most of the cost for short data, and cannot be unrolled."""
    count = 1 if paired else len(z)
    informed = np.full(len(z), not prior)
    if _takes_normals(problem):

        def normals(observation: Observation) -> np.ndarray:
            assert observation.noise is not None and observation.value is not None
            shape = observation.noise.normals, *observation.value.shape
            # Unrolled code reads each number's points from one row.
            drawn = np.moveaxis(rng.standard_normal((*shape, count)), -1, 0)
            return np.broadcast_to(drawn, (len(z), *shape))

        given = [[*map(normals, trace.observations)] for trace in problem.prototype.traces]
        return problem.map(_predict_from_normals, (z, given, informed))
    seeds = np.resize(rng.integers(2**63, size=count), len(z))
    return problem.map(_predict_briefly if brief else _predict, (z, seeds, informed))


def _takes_normals(problem: Problem) -> bool:
    """A table's limits and means change the noise, which the prototype does not show."""
    if not problem.is_short or problem.arrangement.qualifiers:
        return False
    return all(each.noise and each.noise.normals for each in problem.prototype.observations)


def _of_member(problem: Problem, arrays: _Arrays, at: int) -> _Arrays:
    """One experiment's part of the arrays of its stack. A lone experiment is not stacked."""
    if problem.program.experiments == 1:
        return dict(arrays)
    return {name: each[:, at] for name, each in arrays.items()}


def _without_padding(problem: Problem, stack: int, index: int, arrays: _Arrays) -> _Arrays:
    """Of those arrays of one experiment that have an entry for each point and row."""
    padded = problem.padded_rows[stack]
    rows = list(problem.experiments.values())[index].rows
    return {name: each[:, :rows] if each.shape[1:2] == (padded,) else each for name, each in arrays.items()}


def _by_experiment(problem: Problem, groups: list[list[_Arrays]]) -> dict[str, dict[int, _Arrays]]:
    """For each observable, what was drawn and what was stated, by the experiment's place in the fit."""
    parts: dict[str, dict[int, _Arrays]] = {}
    for stack, members in enumerate(problem.program.members):
        for stated, drawn in zip(problem.prototype.traces[stack].observations, groups[stack], strict=True):
            given = {"use": stated.use, "value": stated.value, "x": stated.x}
            fixed = {name: np.asarray(each)[None] for name, each in given.items() if each is not None}
            for at, index in enumerate(members):
                own = _without_padding(problem, stack, index, _of_member(problem, drawn | fixed, at))
                parts.setdefault(stated.observable.name, {})[index] = _flat(own, index)
    return parts


def _end_to_end(parts: dict[int, _Arrays]) -> _Arrays:
    """Those arrays that all the experiments have."""
    ordered = [parts[index] for index in sorted(parts)]
    names = [name for name in ordered[0] if all(name in each for each in ordered)]
    return {name: np.concatenate([each[name] for each in ordered], axis=-1) for name in names}


def replicas(problem: Problem, z: np.ndarray, rng: np.random.Generator) -> list[list[np.ndarray]]:
    """Data simulated at each point, arranged as the problem's traces and their observations are."""
    groups, _ = _mapped(problem, z, rng, prior=True)
    return [[each["replica"] for each in group] for group in groups]


def _flat(arrays: _Arrays, index: int) -> _Arrays:
    if "value" in arrays:
        use = arrays["use"]
        value = arrays["value"]
        arrays["used"] = np.broadcast_to(use.reshape(use.shape + (1,) * (value.ndim - use.ndim)), value.shape)
    flat = {}
    for name, each in arrays.items():
        flat[name] = (
            each.reshape(-1) if name in ("use", "used", "value", "x") else each.reshape(len(each), -1)
        )
    if "value" in flat:
        flat |= {
            "side": flat["side"][0] if "side" in flat else np.zeros(len(flat["value"])),
            "experiment": np.full(len(flat["value"]), index),
            "number": np.arange(len(flat["value"])) + 1,
        }
    return flat


@compiled_quickly
def _predict(program: Program, inputs: Inputs, point: tuple[Array, ...]) -> tuple:
    return _predictions(program, inputs, point)


@compiled_quickly
def _predict_briefly(program: Program, inputs: Inputs, point: tuple[Array, ...]) -> tuple:
    def brief(found: dict[str, Array]) -> dict[str, Array]:
        return {name: each for name, each in found.items() if name in ("log_likelihood", "replica")}

    groups, _ = _predictions(program, inputs, point)
    return [[brief(each) for each in group] for group in groups], [{} for _ in groups]


@compiled_quickly
def _predict_from_normals(program: Program, inputs: Inputs, point: tuple[Array, Any, Array]) -> tuple:
    z, normals, informed = point

    def replicated(observation: Observation, normals: Array) -> dict[str, Array]:
        found = {}
        if isinstance(observation.noise, FreeBaseline):
            left, found["curve"] = observation.noise.completed(observation.value, normals, informed)
            observation = _with_noise(observation, left)
            normals = normals[-left.normals :]
        assert observation.noise is not None
        return found | _with_replica(observation, observation.noise.of_normals(normals))

    traces = program.traces(inputs, "free", z)
    of_stack = replicated if program.experiments == 1 else jax.vmap(replicated, in_axes=(0, 1))
    groups = [[*map(of_stack, each.observations, own)] for each, own in zip(traces, normals, strict=True)]
    return groups, [trace.exposed for trace in traces]


def _predictions(program: Program, inputs: Inputs, point: tuple[Array, ...]) -> tuple:
    """For each stack of experiments: what is drawn for each observation, and what the model exposes."""
    z, seed, informed = point
    traces = program.traces(inputs, "free", z)
    replicated = functools.partial(_replicated, informed=informed)
    groups = []
    for trace in traces:
        group = []
        for observation in trace.observations:
            if program.experiments == 1:
                group.append(replicated(observation, seed))
            else:
                group.append(jax.vmap(replicated)(observation, seed + np.arange(len(observation.use))))
            seed += program.experiments
        groups.append(group)
    return groups, [trace.exposed for trace in traces]


@compiled_quickly
def _simulations(program: Program, inputs: Inputs, point: tuple[Array, ...]) -> dict[str, Array | None]:
    z, seed, typical = point
    trace = program.traces(inputs, "free", z, seed)[0]
    key = random.key(seed + 1)
    simulated: dict[str, Array | None] = {name: each[0] for name, each in trace.simulations.items()}
    for at, each in enumerate(trace.observations):
        if each.noise is None or each.value is None:
            continue
        own = random.fold_in(key, at)
        if isinstance(each.noise, Marginal | FreeBaseline):
            simulated[each.observable.name] = each.noise.draw(own, each.value.shape, typical)
        else:
            simulated[each.observable.name] = each.noise.draw(own, each.value.shape)
    return simulated or {each.observable.name: None for each in trace.observations}


def _replicated(observation: Observation, seed: Array, informed: Array) -> dict[str, Array]:
    # Splitting a key is slow to compile. Seeds are drawn from so many that their neighbours are unused.
    key = random.key(seed)
    other_key = random.key(~seed)
    noise = observation.noise
    value = observation.value
    if noise is None or value is None:
        return {"log_likelihood": observation.log_likelihood}
    found = {}
    if isinstance(noise, Marginal | FreeBaseline):
        chance = random.normal(other_key, (noise.normals, *value.shape)) if noise.normals else other_key
        noise, found["curve"] = noise.completed(value, chance, informed)
        observation = _with_noise(observation, noise)
    found |= _with_replica(observation, lax.optimization_barrier(noise.draw(key, value.shape)))
    if isinstance(noise, Censored):  # a density cannot be set against the chance of lying beyond a limit
        found["side"] = noise.side(value)
        found["replica_log_likelihood"] = noise.noise.log_density(noise.noise.draw(key, value.shape))
    if noise.discrete and "below" in found:
        share = random.uniform(other_key, value.shape)
        found["below"] += share * (noise.cdf(value - 1) - found["below"])
    return found


def _with_noise(observation: Observation, left: Distribution) -> Observation:
    """With the noise that is `left` once what it integrates out has been drawn."""
    assert observation.value is not None
    terms = jnp.where(observation.use, left.log_density(observation.value), 0)
    return dataclasses.replace(observation, noise=left, log_likelihood=terms)


def _with_replica(observation: Observation, replica: Array) -> dict[str, Array]:
    """All that needs no further random numbers."""
    noise = observation.noise
    value = observation.value
    assert noise is not None and value is not None
    found = {"log_likelihood": observation.log_likelihood, "replica": replica}
    if isinstance(noise, Diluted) and noise.side is not None:
        found["side"] = noise.side
        found["replica_log_likelihood"] = dataclasses.replace(noise, side=None).log_density(replica)
    else:
        found["replica_log_likelihood"] = noise.log_density(replica)
    with contextlib.suppress(NotImplementedError):
        found["centre"] = jnp.broadcast_to(noise.centre(), value.shape)
        found["below"] = noise.cdf(value)
    return found


def simulate(
    problem: Problem, truth: Mapping[str, Any], rng: np.random.Generator, *, typical: bool = True
) -> tuple[Record, dict[str, np.ndarray]]:
    """The problem's one experiment with its measured columns redrawn, and every variable's true value.

    Baselines and amplitudes that the noise integrates out are of a `typical` size, or else from their priors.
    """
    (record,) = problem.experiments.values()
    given = {}
    for variable in problem.program.free:
        value = truth.get(variable.name, problem.prior.typical[variable.name])
        if np.shape(value) not in ((), variable.shape):
            raise InputError(
                f"The true {variable.name} has shape {np.shape(value)}, and the model's has "
                f"{variable.shape}. "
                "Give one number, or one for each element."
            )
        given[variable.name] = np.broadcast_to(value, variable.shape)
    z, log_priors, _ = problem.at_values(
        {name: np.asarray(value, float)[None] for name, value in given.items()}
    )
    outside = [name for name, log_prior in log_priors.items() if not np.isfinite(log_prior).all()]
    if outside:
        raise InputError(
            f"The data would be simulated at {outside[0]} = {given[outside[0]]}, which its prior rules out. "
            "Widen the prior, or give a data file or another true value."
        )
    made = problem.map(_simulations, (z, rng.integers(2**62, size=1), np.array([typical])), 1)
    columns = {}
    for name, replica in made.items():
        if replica is None or name not in record.units("column"):
            raise InputError(
                f"Cannot simulate {name!r}: that needs a noise model or a simulator, and a column of the "
                "same name. Give a data file."
            )
        shape = np.shape(getattr(record, name))
        columns[name] = replica[0].ravel()[: math.prod(shape)].reshape(shape)  # without any padding
    true_values = {name: value[0] for name, value in problem.values(z).items()}
    return dataclasses.replace(record, **columns), true_values
