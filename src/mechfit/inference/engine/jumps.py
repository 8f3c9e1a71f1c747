"""Markov chains for an average over artefacts whose mixture covers the bulk, but not the tails.

A walker takes fresh draws from the mixture by Metropolis's rule. Where the mixture seldom draws, it would
wait for long, so it also switches artefacts and takes local steps. Those are differences between points that
were visited in the warm-up, with the same artefacts present (ter Braak and Vrugt, 2008).
"""

from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import Drawable, proposal, weighted_draws
from mechfit.inference.engine.mixture import Mixture
from mechfit.inference.engine.target import Target
from mechfit.language.transforms import PRESENT, is_present


class Jumpers(NamedTuple):
    z: np.ndarray
    log_density: np.ndarray
    fresh: Drawable
    visited: np.ndarray  # in the order of their `_combinations`
    acceptance: float = 0.0  # of the last sweep's fresh draws


def count_for(ess: float) -> int:
    """The walkers of a run that is to give so many effective draws."""
    return int(np.clip(ess / policy.LEAST_PATH, policy.FEWEST_JUMPERS, policy.JUMPERS))


def warm_up(target: Target, mixture: Mixture) -> Jumpers:
    """A smaller mixture is fitted to the walkers, which unlike weighted draws remember the tails."""
    drawn = weighted_draws(target, proposal(mixture), policy.JUMPS * policy.WARMING_JUMPERS)
    possible = np.argsort(-drawn.log_weights)[: np.isfinite(drawn.log_weights).sum()]
    best = np.resize(possible, policy.WARMING_JUMPERS)
    fitted = mixture.take(np.argsort(-mixture.shares)[: policy.JUMPING_COMPONENTS]).evened()
    jumpers = Jumpers(
        drawn.z[best], drawn.log_density[best], proposal(fitted), _sorted(target, drawn.z[best])
    )
    places = []
    for _ in range(policy.WARMING_FITS):
        jumpers, _ = _sweeps(target, jumpers, rows=policy.SWEEPS_BETWEEN_FITS, thin=1)
        places.append(jumpers.z)
        visited = _sorted(target, np.concatenate(places[len(places) // 3 :]))
        fitted = fitted.fitted(visited, policy.WORTH_OF_A_STEP, steps=2)
        jumpers = jumpers._replace(fresh=proposal(fitted), visited=visited)
    kept = target.rng.permutation(len(best))[: policy.JUMPERS]
    return jumpers._replace(z=jumpers.z[kept], log_density=jumpers.log_density[kept])


def started(target: Target, fresh: Drawable, count: int) -> Jumpers:
    """So many walkers from resampled draws, where those are nearly the posterior's already."""
    drawn = weighted_draws(target, fresh, policy.JUMPS * policy.WARMING_JUMPERS)
    chosen = iw.resample(target.rng, iw.normalised(iw.smoothed(drawn.log_weights)), policy.WARMING_JUMPERS)
    kept = target.rng.choice(chosen, count, replace=False)
    jumpers = Jumpers(drawn.z[kept], drawn.log_density[kept], fresh, _sorted(target, drawn.z[chosen]))
    return _sweeps(target, jumpers, rows=policy.SWEEPS_BETWEEN_FITS, thin=1)[0]


def walk(target: Target, jumpers: Jumpers, rows: int, thin: int) -> tuple[Jumpers, np.ndarray]:
    """The walkers afterwards, and their path by row and walker."""
    jumpers, path = _sweeps(target, jumpers, rows, thin)
    is_idle = target.density.switched & (path == 0)
    return jumpers, np.where(is_idle, target.rng.standard_normal(path.shape), path)


def _sweeps(target: Target, jumpers: Jumpers, rows: int, thin: int) -> tuple[Jumpers, np.ndarray]:
    """An absent artefact's coordinate stays at zero, where the mixture leaves it."""
    path = []
    for sweep in range(rows * thin):
        jumpers = _jumped(target, jumpers)
        for _ in range(policy.STEPS_AFTER_JUMPS):
            jumpers = _switched(target, _stepped(target, jumpers))
        if sweep % thin == 0:
            path.append(jumpers.z)
    return jumpers, np.array(path)


def _jumped(target: Target, jumpers: Jumpers) -> Jumpers:
    fresh = jumpers.fresh
    count = len(jumpers.z)
    drawn = weighted_draws(target, fresh, policy.JUMPS * count)
    log_weights = jumpers.log_density - fresh.log_density(jumpers.z)
    acceptance = 0.0
    for offered in np.arange(len(drawn.z)).reshape(-1, count):
        accepted = _accepted(target, drawn.log_weights[offered] - log_weights)
        log_weights = np.where(accepted, drawn.log_weights[offered], log_weights)
        jumpers = _moved(jumpers, accepted, drawn.z[offered], drawn.log_density[offered])
        acceptance += accepted.mean() / policy.JUMPS
    return jumpers._replace(acceptance=acceptance)


def _stepped(target: Target, jumpers: Jumpers) -> Jumpers:
    """A walker whose combination was never visited borrows the steps of the next one."""
    rng = target.rng
    known = _combinations(target, jumpers.visited)
    own = _combinations(target, jumpers.z)
    lent = known[np.minimum(np.searchsorted(known, own), len(known) - 1)]
    first, second = rng.integers(
        np.searchsorted(known, lent), np.searchsorted(known, lent, "right"), size=(2, len(own))
    )
    lengths = rng.uniform(0, policy.LONGEST_DIFFERENCE, (len(own), 1))
    steps = lengths * (jumpers.visited[first] - jumpers.visited[second])
    z = jumpers.z + np.where(target.density.switched & (jumpers.z == 0), 0, steps)
    log_density = target.log_density(z)
    stays = _combinations(target, z) == own
    return _moved(jumpers, stays & _accepted(target, log_density - jumpers.log_density), z, log_density)


def _switched(target: Target, jumpers: Jumpers) -> Jumpers:
    """One artefact is switched off, or on with a standard normal size."""
    z = jumpers.z.copy()
    own = np.arange(len(z)), target.rng.choice(np.flatnonzero(target.density.switched), len(z))
    was_present = is_present(z[own])
    size = np.where(was_present, z[own] - PRESENT, target.rng.standard_normal(len(z)))
    z[own] = np.where(was_present, 0, PRESENT + size)
    log_density = target.log_density(z)
    log_odds = log_density - jumpers.log_density + np.where(was_present, -1, 1) * size**2 / 2
    return _moved(jumpers, _accepted(target, log_odds), z, log_density)


def _combinations(target: Target, z: np.ndarray) -> np.ndarray:
    """A number for each point, which says which artefacts are present."""
    present = target.density.present(z)
    return present @ 2.0 ** np.arange(present.shape[1])


def _sorted(target: Target, z: np.ndarray) -> np.ndarray:
    return z[np.argsort(_combinations(target, z))]


def _accepted(target: Target, log_odds: np.ndarray) -> np.ndarray:
    return -target.rng.exponential(size=len(log_odds)) < log_odds


def _moved(jumpers: Jumpers, accepted: np.ndarray, z: np.ndarray, log_density: np.ndarray) -> Jumpers:
    return jumpers._replace(
        z=np.where(accepted[:, None], z, jumpers.z),
        log_density=np.where(accepted, log_density, jumpers.log_density),
    )
