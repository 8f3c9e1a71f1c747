"""The frequentist view of a fit: the best points, profile likelihoods and a parametric bootstrap.

A nuisance that the data do not identify would make every interval infinite. It counts here as measured
separately, with its prior's middle and spread: that term is added to the likelihood, and is redrawn in the
bootstrap.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array

from mechfit.analyses import second_fits
from mechfit.analyses.fit import Fit, Section
from mechfit.analyses.identifiability import columns
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.inference.engine.optimise import climb, definite
from mechfit.inputs.setup import with_settings
from mechfit.keys import Key
from mechfit.language import angles
from mechfit.language.artefacts import AS_WRITTEN
from mechfit.language.compiling import Compiled, compiled
from mechfit.language.naming import scalars
from mechfit.language.predict import replicas
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program
from mechfit.language.trace import Observation
from mechfit.remedies import Argument, Remedy
from mechfit.results.fit import Facts, Frequentist, Optimised, Optimum, Request
from mechfit.runtime.progress import announce

MOST_UNKNOWNS = 60
_STARTS = 64
_REPLICAS = 400
_MOST_PROFILED = 8
_WITHIN = 1e-9  # of the maximum, before a last Newton step
_REACH = np.array([0.4, 0.8, 1.2, 1.6, 2, 2.5, 3.2, 4.5, 7, 12])  # posterior standard deviations
_END = 1.96
_HIGHER_PEAK = 2.0  # nats; what two standard deviations cost, and far more than an optimiser leaves


class _Task(NamedTuple):
    """The first axis of each runs over separate optimisations."""

    z: Any
    data: Any
    centre: Any  # of the separate measurements
    precision: Any
    prior_power: Any


def refuse(problem: Problem, request: Request) -> None:
    if not request.frequentist:
        return
    if not problem.has_likelihood:
        raise InputError("The frequentist view needs a likelihood, and this model has none. Leave it out.")
    if problem.program.constraints:
        raise InputError(
            "The frequentist view cannot follow m.require on unknowns. Leave it out, or build the "
            "constraint into the priors with Truncated or Ordered."
        )
    if problem.plain_dim > MOST_UNKNOWNS:
        raise InputError(
            f"The frequentist view takes up to {MOST_UNKNOWNS} unknowns, not {problem.plain_dim}. "
            "Leave it out."
        )


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    if not fit.request.frequentist:
        return Section()
    announce("Optimising")
    if fit.problem.averages:  # a best fit has no use for an average, so this view is of the model as written
        fit = second_fits.of(fit, with_settings(fit.setup, AS_WRITTEN), rng)
    problem = fit.problem
    sampled = fit.sampled
    prior_z = fit.prior_z
    drawn = np.concatenate(sampled.draws.z)
    place = columns(problem)
    loose = [
        name
        for name, each in fit.section("identifiability").remarks.items()
        if name in place
        and problem.variables[Key(name).name].kind == "nuisance"
        and each.identified != "identified"
    ]
    precision = np.isin(range(problem.dim), [place[name] for name in loose]) / prior_z.var(axis=0)
    observed = [[each.value for each in trace.observations] for trace in problem.prototype.traces]

    def task(z: np.ndarray, prior_power: float = 0.0) -> _Task:
        one = _Task(0.0, observed, prior_z.mean(axis=0), precision * (1 - prior_power), prior_power)
        return jax.tree.map(lambda leaf: np.repeat(np.asarray(leaf)[None], len(z), axis=0), one)._replace(z=z)

    def named(z: np.ndarray) -> dict[str, np.ndarray]:
        return scalars(problem, angles.around(problem, problem.values(z), sampled.centres))

    some = rng.permutation(drawn)[:4096]
    best_sampled = some[np.argsort(-problem.log_terms(some)[0])[:16]]
    starts = np.concatenate([prior_z[:_STARTS], best_sampled])
    tops = {}
    optima = {}
    for kind, power in [("likelihood", 0.0), ("posterior", 1.0)]:
        ends, maxima = _maximised(problem, task(starts, power))
        tops[kind] = ends[np.argmax(maxima)], maxima.max()
        sampled_top = problem.map(_height, task(best_sampled, power), 64).max()
        reached = int(np.sum(maxima[:_STARTS] > maxima.max() - 0.01))
        optima[kind] = Optimum(maxima.max(), sampled_top, _STARTS, reached, maxima[_STARTS:].max())
    top, maximum = tops["likelihood"]
    at_tops = named(np.array([z for z, _ in tops.values()]))
    found = {name: Optimised(*at_tops[name]) for name in sampled.mixing}
    shared = [name for name in place if problem.variables[Key(name).name].kind == "param"]
    covariance = np.atleast_2d(np.cov(drawn.T))
    offsets = np.concatenate([-_REACH[::-1], [0], _REACH])
    profiles = {}
    for name in (shared or list(place))[:_MOST_PROFILED]:
        at = place[name]
        along = top + offsets[:, None] * covariance[at] / covariance[at, at] ** 0.5
        ends, maxima = _maximised(problem, task(along), held=at)
        profiles[name] = np.array([named(ends)[name], maximum - maxima])
        found[name].profile = _interval(*profiles[name])
    if all(each is not None for trace in observed for each in trace):
        again = task(np.tile(top, (_REPLICAS, 1)))
        centres = top + prior_z.std(axis=0) * rng.standard_normal(again.z.shape)
        ends = _maximised(problem, again._replace(data=replicas(problem, again.z, rng), centre=centres))[0]
        for name, values in named(ends).items():
            if name in found:
                found[name].bootstrap = np.nanquantile(values, [0.025, 0.975]).tolist()
    view = Frequentist(loose, optima["likelihood"], optima["posterior"], found)
    curves = {
        part: (("quantity", "step"), [each[at] for each in profiles.values()])
        for at, part in enumerate(["value", "fall"])
    }
    stored = {"profiles": xr.Dataset(curves, {"quantity": list(profiles)})} if profiles else {}
    return Section(findings=_findings(view, sampled.sound), facts=Facts(frequentist=view), groups=stored)


def _findings(view: Frequentist, sound: bool) -> list[Finding]:
    notes = []
    lead = view.posterior.maximum - view.posterior.from_the_draws
    if sound and lead > _HIGHER_PEAK:
        message = (
            f"An optimiser found a point {lead:.1f} higher in log-posterior than the peak that was sampled. "
            "It may be a narrow spike of no weight, or a mode that was missed."
        )
        remedy = Remedy.of("To search with more runs", Argument("chains", "16"))
        notes.append(Finding("warn", "optimum", message, remedies=(remedy,)))
    if not view.likelihood.starts_that_reached_it:
        message = f"None of {_STARTS} random starts climbed to the likelihood that the sampler led to."
        notes.append(Finding("info", "optimum", message))
    endless = [name for name, each in view.parameters.items() if None in (each.profile or ())]
    if endless:
        message = (
            f"The profile likelihood of {listed(endless)} does not close. Do not rely on the bootstrap there."
        )
        notes.append(Finding("info", "profile", message))
    return notes


def _interval(values: np.ndarray, fall: np.ndarray) -> list[float | None]:
    """An end is None where the likelihood never falls far enough."""
    ends: list[float | None] = []
    middle = len(values) // 2
    for side in (slice(middle, None, -1), slice(middle, None)):
        # The outermost crossing, in case the profile rises again.
        depth = np.minimum.accumulate(np.sqrt(2 * np.clip(fall[side], 0, 1e6))[::-1])[::-1]
        ends.append(float(np.interp(_END, depth, values[side])) if depth[-1] > _END else None)
    return ends


def _maximised(problem: Problem, task: _Task, held: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """With exact derivatives, on a batch. The coordinate `held` does not move."""
    moving = np.arange(problem.dim) != held

    def at(function: Compiled, z: np.ndarray, rows: np.ndarray) -> Any:
        return problem.map(function, jax.tree.map(lambda leaf: leaf[rows], task)._replace(z=z), 64)

    def expansion(z: np.ndarray, rows: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = at(_derivatives, z, rows)
        return gradient * moving, definite(np.diag(~moving) - hessian * np.outer(moving, moving))

    return climb(functools.partial(at, _height), expansion, task.z, _WITHIN)[:2]


@compiled
def _height(program: Program, inputs: Inputs, task: _Task) -> Array:
    value = _objective(program, inputs, task, task.z)
    return jnp.where(jnp.isfinite(value), value, -jnp.inf)


@compiled
def _derivatives(program: Program, inputs: Inputs, task: _Task) -> tuple[Array, Array]:
    slope = jax.grad(functools.partial(_objective, program, inputs, task))
    hessian, gradient = jax.jacfwd(lambda z: (slope(z),) * 2, has_aux=True)(task.z)
    finite = jnp.isfinite(gradient.sum() + hessian.sum())
    return jnp.where(finite, gradient, 0), jnp.where(finite, hessian, 0)


def _objective(program: Program, inputs: Inputs, task: _Task, z: Array) -> Array:
    def terms(observation: Observation, value: Array | None) -> Array:
        if observation.noise is None or value is None:
            return observation.log_likelihood
        noise = observation.noise
        return jnp.where(
            observation.use, jnp.where(noise.contains(value), noise.log_maximum(value), -jnp.inf), 0
        )

    traces = program.traces(inputs, "free", z)
    each = jax.vmap(terms) if program.experiments > 1 else terms
    pairs = (
        pair for t, d in zip(traces, task.data, strict=True) for pair in zip(t.observations, d, strict=True)
    )
    prior = sum(jnp.sum(site.log_prior) for site in program.sites(traces).values())
    measured = -jnp.sum(task.precision * (z - task.centre) ** 2) / 2
    return sum(jnp.sum(each(*pair)) for pair in pairs) + task.prior_power * prior + measured
