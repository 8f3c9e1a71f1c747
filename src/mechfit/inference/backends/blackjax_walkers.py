"""Walkers moved by a BlackJAX kernel, along axes that are learned between stages."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.base import SamplingAlgorithm
from jax import Array, random

from mechfit.inference import policy
from mechfit.inference.backends import walkers
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine.mixture import Mixture
from mechfit.inference.engine.search import Modes, overdispersed, search
from mechfit.inference.engine.target import Target
from mechfit.language.compiling import Compiled, compiled
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program
from mechfit.runtime.parallel import in_threads

# From a log-density and a step size to a BlackJAX algorithm.
type Kernel = Callable[[Callable[[Array], Array], Array], SamplingAlgorithm]


class _Run:
    def __init__(self, target: Target, modes: Modes, count: int) -> None:
        self.target = target
        self.z = overdispersed(target, modes, count)
        self.root = modes.mixture.roots[0]
        self.scale = 2.0 / target.dim**0.5

    def walk(self, kernel: Kernel, rows: int, thin: int) -> np.ndarray:
        """One row a call, so that it can be cancelled."""
        count = len(self.z)
        u = np.zeros_like(self.z)
        kept = []
        shared = [np.repeat([each], count, axis=0) for each in (self.root, self.scale, thin)]
        seeds = self.target.rng.integers(2**63, size=count)
        for row in range(rows):
            walker = self.z, u, seeds, np.full(count, row), *shared
            u, *found = self.target.density.map(_row(kernel), walker, count)
            kept.append(found)
        path, accepted = (np.stack(each, axis=1) for each in zip(*kept, strict=True))
        self.z = path[:, -1]
        self.root = Mixture.around(np.concatenate(path)).roots[0]
        if accepted.mean() < 0.9:  # a slice is always accepted, and has no scale to tune
            self.scale *= np.clip((accepted.mean() / policy.METROPOLIS_ACCEPTANCE) ** 0.7, 0.2, 1.5)
        return np.swapaxes(path, 0, 1)


def walk(
    problem: Problem, plan: Plan, kernel: Kernel, cost: int, method: str, citation: str
) -> Iterator[Draws]:
    """`cost` is the evaluations in one step of one walker."""
    targets = plan.targets(problem)
    count = walkers.walkers(plan)
    runs = [_Run(target, modes, count) for target, modes in zip(targets, search(targets), strict=True)]
    for stage, (rows, thin) in enumerate(walkers.stages(targets, cost * count)):
        paths = in_threads(functools.partial(_Run.walk, kernel=kernel, rows=rows, thin=thin), runs)
        for target in targets:
            target.evaluations += cost * count * rows * thin
        fault = "the warm-up did not finish" if stage == 0 else ""
        z = walkers.end_to_end(paths)
        cited = (citation, "blackjax")
        yield Draws(z, evaluations(targets), method, cited, fault=fault, walkers=count)


@functools.cache
def _row(kernel: Kernel) -> Compiled:
    @compiled
    def row(program: Program, inputs: Inputs, walker: tuple[Array, ...]) -> tuple[Array, Array, Array]:
        start, u, seed, number, root, scale, thin = walker
        key = random.fold_in(random.key(seed), number)
        algorithm = kernel(lambda u: sum(program.log_density(inputs, start + root @ u), jnp.zeros(())), scale)

        def step(at: Array, carried: tuple[Any, Array]) -> tuple[Any, Array]:
            state, info = algorithm.step(random.fold_in(key, at), carried[0])
            return state, carried[1] + jnp.mean(info.is_accepted) / thin

        state, accepted = jax.lax.fori_loop(0, thin, step, (algorithm.init(u), jnp.zeros(())))
        return state.position, start + root @ state.position, accepted

    return row
