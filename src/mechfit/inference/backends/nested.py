"""BlackJAX's nested slice sampler. It starts from the prior, and uses none of our searches or proposals."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.ns import adaptive, nss
from blackjax.ns.base import StateWithLogLikelihood as Particles
from jax import Array, random
from scipy.special import logsumexp

from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.evidence import Evidence
from mechfit.inference.engine.target import Target, advance
from mechfit.language.compiling import Compiled, compiled
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program

_LIVE = 1024  # at first; a mode is lost if its basin is ever a far smaller share than one of them
_GROWTH = 3  # of the live points, if the draws are not yet good enough
_REPLACED = 512  # at most, in one call, which cannot be cancelled
_REPLACED_IF_COSTLY = 32
_SLICES = 3  # for each unknown; BlackJAX asks for two, to forget the point that was copied
_LEAST_SLICES = 5
_EXPANSIONS = 4  # of a slice; a batch waits for its slowest, and the first width is already the live points'
_LEFT = 1e-3  # of the evidence, that the live points could still add when a run stops
_MOST_TRIES = 2**18  # prior draws, among which the data must be possible at some


class _Run(NamedTuple):
    z: np.ndarray
    log_weights: np.ndarray
    evidence: tuple[float, float]  # its logarithm and the error of that
    finished: bool


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    """Runs are repeated with more live points, not merged: every small run tends to lose the same mode."""
    targets = plan.targets(problem)
    for stage in itertools.count():
        before = evaluations(targets)
        live = _LIVE * _GROWTH**stage
        runs = advance(functools.partial(_run, live=live), targets)
        finished = all(run.finished for run in runs)
        if stage and not finished:
            return
        effective_size = sum(iw.effective_size(run.log_weights) for run in runs)
        count = int(max(2 * min(effective_size, 2 * plan.ess) / len(runs), 100))
        chains = []
        for target, run in zip(targets, runs, strict=True):
            order = target.rng.permutation(len(run.z))  # or the draws would climb from first to last
            chains.append(run.z[order[iw.resample(target.rng, iw.normalised(run.log_weights[order]), count)]])
        yield Draws(
            np.array(chains),
            evaluations(targets),
            f"{len(runs)} independent runs of BlackJAX's nested slice sampler started from the prior, each "
            f"with {live:,} live points.",
            ("nested", "nested_slice", "blackjax"),
            weights_ess=effective_size,
            own_evidence=Evidence.of([run.evidence for run in runs], "nested sampling"),
            fault="" if finished else "the nested sampling did not reach the posterior",
        )
        if evaluations(targets) + _GROWTH * (evaluations(targets) - before) > plan.budget:
            return


def _run(target: Target, live: int) -> _Run:
    problem = target.density
    dead: list[Particles] = []
    particles, possible = _from_prior(target, live)
    replaced = min(live // 8, _REPLACED_IF_COSTLY if problem.costly else _REPLACED)
    so_far = -np.inf
    log_volume = 0.0
    while True:
        levels = np.sort(particles.loglikelihood)
        # On a plateau at the top there is nowhere higher to go.
        finished = levels[replaced - 1] == levels[-1] or levels[-1] + log_volume < so_far + np.log(_LEFT)
        if finished or target.spent:
            break
        given = jax.tree.map(lambda leaf: leaf[None], particles), target.rng.integers(2**63, size=1)
        particles, gone, calls = jax.tree.map(lambda leaf: leaf[0], problem.map(_step(replaced), given, 1))
        dead.append(gone)
        target.evaluations += int(calls)
        so_far = np.logaddexp(so_far, logsumexp(gone.loglikelihood) + log_volume - np.log(live))
        log_volume += np.log1p(-replaced / live)
    every = jax.tree.map(lambda *leaves: np.concatenate(leaves), *dead, particles)
    order = np.argsort(every.loglikelihood)
    log_weights, variance = _weights(every.loglikelihood[order], every.loglikelihood_birth)
    evidence = logsumexp(log_weights) + np.log(possible), np.sqrt(variance + (1 - possible) / live)
    return _Run(every.position[order], log_weights, evidence, bool(finished))


def _from_prior(target: Target, count: int) -> tuple[Particles, float]:
    """Draws at which the data are possible, and the share of the prior that has such."""
    found: list[tuple[np.ndarray, ...]] = []
    tries = 0
    while sum(len(each[0]) for each in found) < count and tries < max(_MOST_TRIES, count):
        more = max(count, tries)
        points = target.from_prior(more)
        kept = np.isfinite(points.log_likelihood + points.log_prior)
        found.append((points.z[kept], points.log_prior[kept], points.log_likelihood[kept]))
        tries += more
    z, log_prior, log_likelihood = map(np.concatenate, zip(*found, strict=True))
    if not len(z):
        raise target.density.impossible(points.z[:256])
    own = np.arange(count) % len(z)
    first: Any = z[own], log_prior[own], log_likelihood[own], np.full(count, -np.inf)
    return Particles(*first), len(z) / tries


def _weights(levels: np.ndarray, births: np.ndarray) -> tuple[np.ndarray, float]:
    """For rising log-likelihoods, the log-weights and the variance of the log-evidence (Skilling, 2006).

    The live points are counted from the levels at which they were born, which is also right on a plateau.
    """
    alive = np.maximum(np.searchsorted(np.sort(births), levels) - np.arange(len(levels)), 1)
    log_volumes = np.concatenate([[0], np.cumsum(np.log1p(-1 / alive[:-1]))])
    log_weights = levels + log_volumes - np.log(alive)
    # Each shrinkage is uncertain by 1 / alive, and moves volume between its level and those above.
    weights = iw.normalised(log_weights)
    return log_weights, float(np.sum(((1 - np.cumsum(weights) - weights * (alive - 1)) / alive) ** 2))


@functools.cache
def _step(replaced: int) -> Compiled:
    @compiled
    def step(program: Program, inputs: Inputs, given: tuple[Particles, Array]) -> tuple[Any, Any, Array]:
        def particle(z: Array, birth: Array) -> Particles:
            log_likelihood, log_prior = program.log_density(inputs, z)
            return Particles(z, log_prior, log_likelihood, birth)

        kernel = nss.build_kernel(
            particle,
            max(_SLICES * program.dim, _LEAST_SLICES),
            replaced,
            max_steps=_EXPANSIONS,
            proposal=_along_differences,
            inner_kernel_params=_live,
        )
        particles, seed = given
        state = adaptive.init(particles, lambda same: same, jnp.nan, _live)._replace(particles=particles)
        state, info = kernel(random.key(seed), state)
        moves = info.update_info
        return state.particles, info.particles, jnp.sum(2 + moves.num_expansions + moves.num_shrink)

    return step


def _live(key: Array, state: Any, *_: object) -> dict[str, Array]:
    return {"live": state.particles.position}


def _along_differences(particle: Callable[[Array, Array], Particles], level: Array, live: Array) -> Callable:
    """Slices along the difference of two live points or, half of the time, along one coordinate of it.

    BlackJAX's default follows their covariance, which suits neither of two modes, nor the funnel in which an
    unknown noise level narrows all else.
    """

    def line(key: Array, z: Array, _: object) -> Callable[[Array], tuple[Particles, Array]]:
        first, later, axis = random.randint(key, (3,), 0, jnp.array([len(live), len(live) - 1, 2 * len(z)]))
        difference = live[first] - live[(first + 1 + later) % len(live)]
        direction = jnp.where(axis < len(z), 2 * difference * (axis == jnp.arange(len(z))), difference)

        def at(distance: Array) -> tuple[Particles, Array]:
            found = particle(z + distance * direction, level)
            return found, found.loglikelihood > level

        return at

    return line
