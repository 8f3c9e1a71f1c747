"""Shape a mixture to a posterior, starting from its modes."""

import numpy as np

from mechfit.engine import weights as iw
from mechfit.engine.mixture import Mixture, supported
from mechfit.engine.moves import Mover
from mechfit.engine.proposal import Proposal
from mechfit.engine.target import Points, Target

_GOOD = 0.45  # an efficiency that is not worth improving


def log_weights_of(target: Target, proposal: Proposal, z: np.ndarray) -> np.ndarray:
    log_weights = np.full(len(z), -np.inf)
    inside = np.isfinite(z).all(axis=1)
    if inside.any():
        log_weights[inside] = target.log_density(z[inside]) - proposal.log_density(z[inside])
    return np.where(np.isfinite(log_weights), log_weights, -np.inf)


def weighted_draws(target: Target, proposal: Proposal, count: int) -> tuple[np.ndarray, np.ndarray]:
    z = proposal.draw(target.rng, count)
    return z, log_weights_of(target, proposal, z)


def adapt(target: Target, proposal: Proposal, *, rounds: int, count: int, most: int) -> tuple[Proposal, float]:
    """Refit the proposal to its own weighted draws, adding components (up to `most`) where it is too thin.

    Also returns its efficiency: the effective size of its weights, as a share of their number.
    """
    pool: list[tuple[np.ndarray, np.ndarray]] = []
    for at in range(rounds):
        z, log_weights = weighted_draws(target, proposal.cautious(), target.affordable(count))
        efficiency = iw.effective_size(log_weights) / len(z)
        if efficiency == 0 or target.spent:
            break
        pool = [*pool[-2:], _for_fitting(target, z, log_weights)]
        z, weights = (np.concatenate(each) for each in zip(*pool, strict=True))
        room = min(most, supported(weights.sum() / 2, target.dim)) - len(proposal)
        if efficiency < _GOOD and 2 <= at < rounds - 1 and room > 0:
            candidates, heaviness = pool[-1][0], iw.normalised(2 * np.log(pool[-1][1]))
            more = min(room, 1 + len(proposal) // 3, len(candidates))
            seeds = candidates[target.rng.choice(len(candidates), more, replace=False, p=heaviness)]
            proposal = proposal.grown(seeds).fitted(z, weights, steps=3)
        proposal = proposal.fitted(z, weights, steps=2)
        if efficiency >= _GOOD and at:
            break
    return proposal, efficiency


def _for_fitting(target: Target, z: np.ndarray, log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The draws that matter, with weights that sum to their effective size. No few may dominate."""
    finite = np.sort(log_weights[np.isfinite(log_weights)])
    clipped = np.minimum(log_weights, finite[-min(5 + target.dim, len(finite))])
    size = iw.effective_size(clipped)
    kept, copies = np.unique(iw.resample(target.rng, iw.normalised(clipped), int(4 * size)), return_counts=True)
    return z[kept], copies * size / copies.sum()


def spread(target: Target, mixture: Mixture, z: np.ndarray, *, rounds: int, most: int) -> tuple[Mover, Points]:
    """Let points wander from `z` while the mixture follows them.

    Nothing is resampled, so a mode that the mixture underrates keeps its points until it is mapped.
    """
    points, mover = target.at(z), Mover(target, mixture)
    points = points.take(np.isfinite(points.log_density()))
    visited: list[np.ndarray] = []
    for at in range(rounds):
        for _ in range(5):
            points = mover.metropolis(mover.hmc(points))
            visited.append(points.z)
        recent = np.concatenate(visited[len(visited) // 2 :])
        room = min(most, supported(len(recent) / 3, target.dim)) - len(mover.mixture)
        if at % 2 and room > 0:
            more = min(room, len(mover.mixture), len(points.z))
            mover.mixture = mover.mixture.grown(target.rng, target.rng.permutation(points.z)[:more])
        mover.mixture = mover.mixture.fitted(target.rng.permutation(recent)[: 4000 + 40 * target.dim])
        if target.spent:
            break
    return mover, points
