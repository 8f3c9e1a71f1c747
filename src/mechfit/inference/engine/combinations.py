"""Find the combinations of artefacts that matter, each with its best fit.

The search starts from the model as written. It then switches one artefact at a time, in whichever combination
holds much of the mass, as in Occam's window (Madigan and Raftery, 1994).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine.optimise import Climbs
from mechfit.inference.engine.search import Modes, climbed, search
from mechfit.inference.engine.target import Target
from mechfit.language.density import Density
from mechfit.language.written import AsWritten


def searched(targets: Sequence[Target], hints: np.ndarray | None) -> tuple[list[Modes], list[Modes]]:
    """For each run, the modes with any artefacts and those of the model as written."""
    density = targets[0].density
    as_written = AsWritten(density)
    plain = [Target(as_written, each.rng, each.budget, each.executor) for each in targets]
    first = search(plain, None if hints is None else hints[..., ~density.switched])
    for target, own in zip(targets, plain, strict=True):
        target.rng = own.rng
        target.evaluations += own.evaluations
        target.failed += own.failed

    found = [_among_combinations(targets[0], as_written, each) for each in first]
    tried: list[set[bytes]] = [set() for _ in targets]
    for _ in range(policy.MOST_ROUNDS_OF_SWITCHING):
        untried = [_untried(density, modes, own) for modes, own in zip(found, tried, strict=True)]
        best = max(each.best for each in found)
        going = [
            at
            for at, (mass, _) in enumerate(untried)
            if mass > policy.WORTH_SWITCHING or found[at].best < best - policy.SAME_HEIGHT
        ]
        if not going or targets[0].spent:
            break
        starts = [_switched(targets[at], untried[at][1]) for at in going]
        ends = climbed([targets[at] for at in going], starts, [found[at].best for at in going], 0)
        for at, new in zip(going, ends, strict=True):
            tried[at].add(density.present(untried[at][1]).tobytes())
            found[at] = Modes.of(found[at], new)
    return found, first


def _among_combinations(target: Target, as_written: AsWritten, modes: Modes) -> Modes:
    switched = target.density.switched
    z = as_written.completed(modes.ends.z)
    curvatures = np.tile(np.eye(target.dim), (len(z), 1, 1))
    curvatures[:, *np.ix_(~switched, ~switched)] = modes.ends.curvatures
    ends = Climbs(z, target.log_density(z), curvatures, modes.ends.converged)
    return replace(modes, ends=ends, trail=as_written.completed(modes.trail), switched=switched)


def _untried(density: Density, modes: Modes, tried: set[bytes]) -> tuple[float, np.ndarray]:
    """The largest mode whose combination has not been started from, and its mass. Else the best again."""
    for at in np.argsort(-modes.masses):
        if density.present(modes.ends.z[at]).tobytes() not in tried:
            return float(modes.masses[at]), modes.ends.z[at]
    return 0.0, modes.ends.z[0]


def _switched(target: Target, parent: np.ndarray) -> np.ndarray:
    """Starts that each differ from the parent in one artefact. Half have its other unknowns."""
    density = target.density
    present = density.present(parent)
    columns = np.flatnonzero(density.switched)
    all_present = density.given(np.ones(len(columns), bool)).draw_prior(target.rng, 2 * len(columns))
    starts = np.tile(parent, (2 * len(columns), 1))
    # An artefact may have wrecked the parent's fit, as a wild reading does.
    starts[1::2, ~density.switched] = all_present[1::2, ~density.switched]
    rows = np.arange(len(starts))
    own = np.repeat(columns, 2)
    starts[rows, own] = np.where(np.repeat(present, 2), 0.0, all_present[rows, own])
    return starts
