"""A density as one independent run sees it: with its own random numbers and its own budget."""

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.language.density import Density
from mechfit.runtime.executor import Executor

_STEP = 3e-9  # of a difference
_BLACK_BOX_STEP = 3e-7  # a solver's result has fewer good digits


class Points(NamedTuple):
    z: np.ndarray
    log_likelihood: np.ndarray
    log_prior: np.ndarray

    def log_density(self, power: float | np.ndarray = 1.0) -> np.ndarray:
        """With the likelihood raised to `power`. An impossible point stays so at power zero."""
        possible = np.isfinite(self.log_likelihood)
        return np.where(
            possible, self.log_prior + power * np.where(possible, self.log_likelihood, 0), -np.inf
        )

    def take(self, index: np.ndarray | slice) -> "Points":
        return Points(*(field[index] for field in self))

    def updated(self, accepted: np.ndarray, new: "Points") -> "Points":
        return Points(*(np.where(accepted, b.T, a.T).T for a, b in zip(self, new, strict=True)))


class Usage(NamedTuple):
    """All that working with a Target changes."""

    rng: np.random.Generator
    evaluations: int
    failed: int


class Target:
    def __init__(
        self,
        density: Density,
        rng: np.random.Generator,
        budget: float = np.inf,
        executor: Executor | None = None,
    ) -> None:
        self.density = density
        self.rng = rng
        self.budget = budget
        self.executor = executor or Executor()
        self.evaluations = 0
        self.failed = 0

    @property
    def dim(self) -> int:
        return self.density.dim

    @property
    def learning(self) -> policy.Learning:
        return policy.AVERAGING if self.density.averages else policy.PLAIN

    @property
    def spent(self) -> bool:
        return self.evaluations >= self.budget

    @property
    def differentiates(self) -> bool:
        """Whether gradients come from JAX, and not from differences."""
        return self.density.plain_dim > policy.MOST_DIFFERENCES and not self.density.finite_differences

    def affordable(self, count: float, least: int = 64) -> int:
        return int(max(least, min(count, self.budget - self.evaluations)))

    def at(self, z: np.ndarray) -> Points:
        terms, failed = self.density.counted_terms(z)
        self.evaluations = self.evaluations + len(z)
        self.failed = self.failed + failed
        return Points(z, *terms)

    def log_density(self, z: np.ndarray) -> np.ndarray:
        return self.at(z).log_density()

    def from_prior(self, count: int) -> Points:
        return self.at(self.density.draw_prior(self.rng, count))

    def gradient(self, z: np.ndarray, power: float = 1.0) -> np.ndarray:
        """Zero where it is not finite, which leaves the search and the moves valid."""
        if self.differentiates:
            self.evaluations += policy.COST_OF_A_GRADIENT * len(z)
            gradient = self.density.gradient(z, power)
        else:
            step = _BLACK_BOX_STEP if self.density.black_box else _STEP
            nearby = z[:, None] + step * np.eye(self.dim + 1, self.dim, -1)
            values = self.at(nearby.reshape(-1, self.dim)).log_density(power).reshape(len(z), -1)
            gradient = (values[:, 1:] - values[:, :1]) / step
        return np.where(np.abs(gradient) < 1e100, gradient, 0.0)


def advance[T](step: Callable[..., T], targets: Sequence[Target], *arguments: Iterable[object]) -> list[T]:
    """`step(target, *arguments)` for each run, as a task. It must leave its arguments as they are."""
    task = functools.partial(_advanced, step)
    results = []
    outcomes = targets[0].executor.map(task, targets, *arguments, threads=True)
    for target, (result, usage) in zip(targets, outcomes, strict=True):
        target.rng, target.evaluations, target.failed = usage
        results.append(result)
    return results


def _advanced[T](step: Callable[..., T], given: Target, *arguments: object) -> tuple[T, Usage]:
    target = copy.copy(given)
    target.rng = copy.deepcopy(given.rng)
    return step(target, *arguments), Usage(target.rng, target.evaluations, target.failed)
