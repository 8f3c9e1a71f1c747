"""Markov chains with jumps between modes, for posteriors that no proposal covers."""

from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine.kernels import Kernels, Tuning, autocorrelation
from mechfit.inference.engine.mixture import Mixture, supported
from mechfit.inference.engine.search import overdispersed
from mechfit.inference.engine.target import Points, Target


class Chains(NamedTuple):
    points: Points
    tuning: Tuning
    modes: Mixture  # each one's own shape, which later fits would forget once the walkers have left it


class Walk(NamedTuple):
    chains: Chains  # as they stand at the end
    path: np.ndarray  # row, walker, dim
    diverged: np.ndarray  # row, walker


def warm_up(target: Target, modes: Mixture, count: int) -> Chains:
    """Let walkers spread out from the modes while a mixture follows them.

    Small modes get many walkers, and nothing is resampled, so a mode that is underrated is mapped too.
    """
    modes = modes.evened()
    points = target.at(overdispersed(target, modes, count))
    points = points.take(np.resize(np.flatnonzero(np.isfinite(points.log_density())), count))
    kernels = Kernels(target, Tuning.first(modes))
    visited: list[np.ndarray] = []
    while len(visited) < policy.WARM_UP_STEPS and not target.spent:
        for _ in range(policy.STEPS_BETWEEN_FITS):
            points = kernels.metropolis(kernels.local(points))
            visited.append(points.z)
        kernels.mixture = _refitted(target, kernels.mixture, visited[len(visited) // 2 :])
    return Chains(points, kernels.tuning, kernels.mixture.evened())


def walk(target: Target, chains: Chains, rows: int, thin: int, jumping: bool) -> Walk:
    """One stage. The kernels are tuned before it and after, never during.

    If `jumping`, several modes matter, and it is the jumps that hold the walkers back.
    """
    kernels = Kernels(target, chains.tuning)
    if jumping:
        kernels.mixture = kernels.mixture.joined(chains.modes, 0.5)
    points = chains.points
    path = []
    diverged = []
    for step in range(-policy.TUNING_STEPS, rows * thin):
        kernels.adapting = step < 0
        points = kernels.local(points)
        for _ in range(kernels.effort if jumping else 1):
            points = kernels.independent(points)
            if len(kernels.mixture) > 1:
                points = kernels.jump(points)
        for _ in range(target.density.switched.sum() if target.density.averages else 0):
            points = kernels.switch(points)
        if step >= 0 and step % thin == 0:
            path.append(points.z)
            diverged.append(kernels.diverged)
    tuning = kernels.tuning._replace(mixture=_refitted(target, chains.tuning.mixture, path).defensive())
    if autocorrelation(target.density.unswitched(np.array(path))) > policy.SLUGGISH and not jumping:
        tuning = tuning._replace(lengthened=min(2 * tuning.lengthened, policy.MOST_LENGTHENED))
    return Walk(Chains(points, tuning, chains.modes), np.array(path), np.array(diverged))


def _refitted(target: Target, mixture: Mixture, visited: list[np.ndarray]) -> Mixture:
    """To where the walkers have been, with up to twice the components if the points can determine them."""
    z = target.rng.permutation(np.concatenate(visited))[: policy.FITTED_FOR_AN_UNKNOWN * max(target.dim, 10)]
    most = min(policy.STEERING_COMPONENTS, supported(policy.WORTH_OF_A_STEP * len(z), target.dim))
    added = min(most - len(mixture), len(mixture))
    if added > 0:
        mixture = mixture.grown(target.rng, z[:added])
    return mixture.fitted(z, steps=3)
