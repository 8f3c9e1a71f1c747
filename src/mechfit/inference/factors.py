"""Experiments that share no unknown have independent posteriors, which are sampled one by one and joined.

The cost of a sampler grows much faster than the number of unknowns, and one hard part would slow them all.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from mechfit.inference import policy
from mechfit.inference.backends.draws import Draws
from mechfit.inference.engine.evidence import Evidence
from mechfit.language.arrangement import Arrangement
from mechfit.language.particular import split_key
from mechfit.language.problem import Problem


def of(problem: Problem) -> list[Problem]:
    """None if the problem is of one piece, or too small to be worth the compilations."""
    program = problem.program
    names = list(problem.experiments)
    small = problem.dim < policy.FEW_UNKNOWNS and not problem.averages
    if small or not program.grouped or program.pooled or program.constraints:
        return []
    linked = np.zeros((len(names), len(names)), bool)
    for variable in program.free:
        owners = program.owners[variable.name]
        rows = np.array(program.rows(variable) or 0)
        linked[np.ix_(owners, owners)] |= np.equal.outer(rows, rows)
    count, labels = connected_components(linked)
    parts = ([name for name, own in zip(names, labels, strict=True) if own == at] for at in range(count))
    return [_part(problem, each) for each in parts] if count > 1 else []


def _part(whole: Problem, names: Sequence[str]) -> Problem:
    def has(variable: str) -> bool:
        return not set(whole.structure.owners(variable)).isdisjoint(names)

    stated = whole.arrangement
    groups = {name: stated.groups[name] for name in names if name in stated.groups}
    part = whole.changed(
        models={name: whole.models[name] for name in names},
        experiments={name: whole.experiments[name] for name in names},
        priors={
            k: p
            for k, p in whole.priors.items()
            if has(split_key(k)[0]) and split_key(k)[1] in (None, *names)
        },
        arrangement=Arrangement(
            groups if len(set(groups.values())) > 1 else {},
            [*filter(has, stated.shared)],
            {name: each for name, each in stated.qualifiers.items() if name in names},
            stated.set_aside,
        ),
    )
    variation = dict(zip(whole.variables, np.asarray(whole.inputs.variation), strict=True))
    part = part.varied(variation).rebound(tightening=whole.inputs.tightening)
    return part if whole.averages else part.as_written()


def joined(
    whole: Problem, parts: Sequence[Problem], draws: Sequence[Draws], ess: float, rng: np.random.Generator
) -> Draws:
    """A shorter part's draws are repeated in place, where an autocorrelation counts them rightly."""
    chains = min(len(each.z) for each in draws)
    regrouped = [_as_runs(each.z, chains) for each in draws]
    lengths = [z.shape[1] for z in regrouped]
    length = min(max(lengths), 3 * min(lengths))
    # What no part samples is fixed there, and in the whole has a coordinate that only its prior knows.
    values = whole.values(whole.draw_prior(rng, chains * length))
    for part, z in zip(parts, regrouped, strict=True):
        own = part.values(np.concatenate(z[:, np.arange(length) * z.shape[1] // length]))
        for name in (variable.name for variable in part.program.free):
            for owner in part.structure.owners(name):
                values[name][_row(whole, name, owner)] = own[name][_row(part, name, owner)]
    hardest = max(draws, key=lambda each: each.evaluations)
    return Draws(
        whole.free_coordinates(values).reshape(chains, length, -1),
        sum(each.evaluations for each in draws),
        f"The experiments form {len(parts)} sets that share no unknown, and each was sampled by itself. For "
        f"the hardest, {hardest.method}",
        tuple(dict.fromkeys(key for each in draws for key in each.citations)),
        weights_ess=ess,
        pareto_k=max((each.pareto_k for each in draws if each.pareto_k is not None), default=None),
        evidence=_product([each.evidence for each in draws]),
    )


def _as_runs(z: np.ndarray, count: int) -> np.ndarray:
    """A second fit may make fewer runs than the parts that it takes over have. Theirs are put end to end."""
    return z[: len(z) // count * count].reshape(count, -1, z.shape[-1])


def _row(problem: Problem, name: str, owner: str) -> tuple:
    axis = problem.structure.axis(name)
    return (slice(None), axis.rows[owner]) if axis else (slice(None),)


def _product(evidences: Sequence[Evidence | None]) -> Evidence | None:
    known = [each for each in evidences if each]
    if len(known) < len(evidences):
        return None
    runs = min(len(each.runs) for each in known)
    return Evidence(
        sum(each.value for each in known),
        float(np.linalg.norm([each.error for each in known])),
        " and ".join(dict.fromkeys(each.method for each in known)),
        tuple(np.sum([each.runs[:runs] for each in known], axis=0).tolist()),
        all(each.runs_agree for each in known),
        tuple(dict.fromkeys(key for each in known for key in each.citations)),
    )
