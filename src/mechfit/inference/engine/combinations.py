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
    for done in range(policy.LAGGING * policy.MOST_ROUNDS_OF_SWITCHING):
        untried = [_untried(density, modes, own) for modes, own in zip(found, tried, strict=True)]
        best = max(each.best for each in found)
        is_routine = done < policy.MOST_ROUNDS_OF_SWITCHING
        # A run that another has beaten by far is told to go on, but not where.
        behind = policy.SAME_HEIGHT if is_routine else policy.NEGLIGIBLE / 2
        going = [
            at
            for at, (mass, _) in enumerate(untried)
            if (is_routine and mass > policy.WORTH_SWITCHING) or found[at].best < best - behind
        ]
        if not going or targets[0].spent:
            break
        starts = [_switched(targets[at], untried[at][1], twice=done > 1) for at in going]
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


def _switched(target: Target, parent: np.ndarray, *, twice: bool) -> np.ndarray:
    """Two starts for each artefact, which differ from the parent in that one.

    The second has its other unknowns drawn afresh, for an artefact may have wrecked the parent's fit, as a
    wild reading does. If `twice`, it differs in one more artefact, since one may fit only in another's place.
    """
    density = target.density
    columns = np.flatnonzero(density.switched)
    all_present = density.given(np.ones(len(columns), bool)).draw_prior(target.rng, 2 * len(columns))
    changed = np.repeat(np.eye(len(columns), dtype=bool), 2, axis=0)
    if twice:
        changed[1::2] |= target.rng.permutation(changed[1::2])
    starts = np.tile(parent, (len(changed), 1))
    starts[1::2] = np.where(density.switched, parent, all_present[1::2])
    opposite = np.where(density.present(parent), 0.0, all_present[:, columns])
    starts[:, columns] = np.where(changed, opposite, starts[:, columns])
    return starts
