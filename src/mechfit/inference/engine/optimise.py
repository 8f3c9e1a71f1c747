"""The one optimiser: Levenberg and Marquardt's damped Newton steps, on a batch of starts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mechfit.inference import policy

_TRIES = np.array([0, *policy.DAMPINGS])  # times the last damping; the first gives the full Newton step


class Climbs(NamedTuple):
    z: np.ndarray
    heights: np.ndarray
    curvatures: np.ndarray  # positive definite, and taken at the last step's start
    converged: np.ndarray


# Each is given points, and which of the starts they belong to.
type Height = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Also given the last curvatures, for the length of differences. It returns gradients and new curvatures.
type Expansion = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def climb(
    height: Height,
    expansion: Expansion,
    starts: np.ndarray,
    within: float,
    rivals: np.ndarray | None = None,
    most_steps: int = policy.MOST_STEPS,
) -> Climbs:
    """Maximise until a full Newton step promises less than `within`.

    The damping is in proportion to the gradient, and several are tried at once. The starts fall into equal
    groups, one for each height in `rivals`. A climb is given up if it crawls far below that, or below the
    best of its group.
    """
    count, dim = starts.shape
    z = starts.copy()
    heights = height(z, np.arange(count))
    curvatures = np.tile(np.eye(dim), (count, 1, 1))
    converged = np.zeros(count, bool)
    damping = np.ones(count)
    reviewed = heights.copy()  # the heights at the last review
    active = np.flatnonzero(np.isfinite(heights))
    for done in range(1, most_steps):
        if not len(active):
            break
        gradient, curvatures[active] = expansion(z[active], active, curvatures[active])
        steps = _damped_steps(gradient, curvatures[active], damping[active])
        converged[active] = np.abs(np.sum(steps[:, 0] * gradient, axis=1)) < 2 * within
        trials = _shortened(z[active], steps)
        found = height(np.concatenate(trials), np.repeat(active, len(_TRIES))).reshape(len(active), -1)
        # At the very top the height is lost in rounding, while the gradient still points the way.
        last = converged[active] & (found[:, 0] > heights[active] - within)
        best = np.where(last, 0, found.argmax(axis=1))
        moves = last | (found.max(axis=1) > heights[active])
        z[active[moves]] = trials[moves, best[moves]]
        heights[active[moves]] = found[moves, best[moves]]
        damping[active] *= np.where(moves, np.maximum(_TRIES[best], _TRIES[1]), _TRIES[-1] ** 2)
        going = ~converged & (damping < policy.MOST_DAMPING)
        if done % policy.REVIEWED_AFTER == 0:
            gains = heights - reviewed
            reviewed = heights.copy()
            converged[active] |= gains[active] < within
            if rivals is not None:
                going &= _may_catch_up(heights, gains, rivals)
        active = active[going[active] & ~converged[active]]
    return Climbs(z, heights, curvatures, converged)


def _damped_steps(gradient: np.ndarray, curvatures: np.ndarray, damping: np.ndarray) -> np.ndarray:
    """By point and try."""
    added = np.outer(damping * np.abs(gradient).max(axis=1), _TRIES)
    return solved(curvatures[:, None] + added[..., None, None] * np.eye(gradient.shape[1]), gradient[:, None])


def _shortened(z: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Where the steps lead, once they are cut to the longest that is allowed."""
    reach = np.maximum(policy.LONGEST_STEP, np.abs(z[:, None]) / 4)
    return z[:, None] + steps / np.maximum(np.abs(steps / reach).max(axis=2, keepdims=True), 1)


def _may_catch_up(heights: np.ndarray, gains: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    leaders = np.maximum(rivals, heights.reshape(len(rivals), -1).max(axis=1))
    behind = np.repeat(leaders, len(heights) // len(rivals)) - heights - policy.NEGLIGIBLE
    return policy.PATIENCE * gains > behind


def solved(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Zero for a singular matrix. NumPy would refuse the whole batch for it."""
    try:
        return np.linalg.solve(matrices, vectors[..., None])[..., 0]
    except np.linalg.LinAlgError:
        singular = (np.linalg.slogdet(matrices)[0] == 0)[..., None]
        regular = np.where(singular[..., None], np.eye(matrices.shape[-1]), matrices)
        return np.where(singular, 0, np.linalg.solve(regular, vectors[..., None])[..., 0])


def definite(matrices: np.ndarray) -> np.ndarray:
    """With the signs of negative curvatures turned, so that a Newton step leaves a saddle."""
    scales = np.sqrt(np.abs(np.einsum("nii->ni", matrices)) + 1e-12)[..., None]
    sizes, axes = np.linalg.eigh((matrices + matrices.mT) / 2 / scales / scales.mT)
    return (scales * axes * (np.abs(sizes[:, None]) + 1e-14)) @ (scales * axes).mT
