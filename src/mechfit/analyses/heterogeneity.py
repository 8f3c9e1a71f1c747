"""Do the experiments that share a parameter agree on it, as closely as their errors say?

The model is linearised at its best draw. A score test then asks whether each experiment wants its own value,
and DerSimonian and Laird's (1986) estimate of their spread says how much wider the interval should be.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from mechfit.analyses import alone, consequences, policy
from mechfit.analyses.fit import Fit, Section
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.keys import Key
from mechfit.language.naming import columns, scalars
from mechfit.language.predict import predict
from mechfit.remedies import Argument, Remedy

_MOST_ENTRIES = 2e7  # of the Jacobian
_STEP = 1e-2  # of a posterior standard deviation


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    watched = consequences.watched(fit, fit.explained("heterogeneity"))
    found = discordant(fit, watched, rng)
    apart = fit.section("alone")
    # Fits of each instrument alone judge better, but do not look among one instrument's experiments.
    within = [{*names} for names in alone.sources(fit).values()]
    return Section(
        findings=[
            each for names, each in found.items() if not apart.data or any({*names} <= own for own in within)
        ]
    )


def discordant(fit: Fit, watched: list[Key], rng: np.random.Generator) -> dict[tuple[str, ...], Finding]:
    """By the experiments that share a parameter."""
    problem = fit.problem
    places = columns(fit.problem)
    observed = fit.forecast.observables.values() if fit.checkable else ()
    known = observed and all(
        each.centre is not None and len(each.use) == len(each.measured) for each in observed
    )
    if not known or len(problem.experiments) < 2 or problem.dim * problem.measurements > _MOST_ENTRIES:
        return {}
    sharing = {key: problem.structure.sharing(key) for key in watched if key in places}
    shared = {key: runs for key, runs in sharing.items() if len(runs) > 1}
    if not shared:
        return {}
    z = np.concatenate(fit.sampled.draws.z[:, fit.kept])
    best = z[np.argmax(problem.log_density(z))]
    slopes, misses, runs = _linearised(fit, best, _STEP * problem.unswitched(z).std(axis=0), rng)
    # The priors are further measurements, so that each run's concentrations take up what they may.
    prior = problem.unswitched(fit.prior_z)
    root = np.diag(1 / prior.std(axis=0))
    free = np.linalg.qr(np.vstack([slopes, root]))[0]
    misses = np.concatenate([misses, root @ (prior.mean(axis=0) - problem.unswitched(best))])
    worst: dict[tuple[str, ...], tuple[float, Finding]] = {}
    for key, names in shared.items():
        at = places[key]
        members = [list(problem.experiments).index(name) for name in names]
        apart = np.pad(slopes[:, [at]] * np.equal.outer(runs, members), [(0, problem.dim), (0, 0)])
        own = apart @ (np.eye(len(names)) - 1 / len(names))
        own -= free @ (free.T @ own)
        steps = np.linalg.lstsq(own, misses, rcond=1e-6)[0]
        Q = np.sum((own @ steps) ** 2)
        freedom = len(names) - 1
        if chdtrc(freedom, Q) * len(shared) < policy.DISCORDANT and worst.get(tuple(names), (0,))[0] < Q:
            widened = np.sqrt(1 + (Q - freedom) / np.sum(own**2) / len(names) / z[:, at].var())
            alone = scalars(problem, problem.values(best + np.outer(steps, np.arange(len(best)) == at)))[key]
            worst[tuple(names)] = Q, _finding(fit, key, dict(zip(names, alone, strict=True)), widened)
    return {names: finding for names, (_, finding) in worst.items()}


def _linearised(fit: Fit, z: np.ndarray, steps: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The standardised Jacobian and residuals, and each row's experiment."""
    near = predict(fit.problem, np.vstack([z, z + np.diag(steps)]), rng, paired=True).observables
    parts = []
    for name, each in fit.forecast.observables.items():
        centres = np.asarray(near[name].centre)
        scale = consequences.noise_scale(each)
        misses = (each.value - centres[0]) / scale
        weights = np.sqrt(5 / (4 + misses**2)) if each.robust else np.ones(len(misses))
        slopes = (centres[1:] - centres[0]).T / steps * (weights / scale)[:, None]
        parts.append((slopes, misses * weights, each.experiment))
    return (np.nan_to_num(np.concatenate(each)) for each in zip(*parts, strict=True))


def _finding(fit: Fit, key: Key, alone: dict[str, float], widened: float) -> Finding:
    effect = consequences.of_widening(fit, {key: widened})
    assert effect
    lowest = min(alone, key=alone.__getitem__)
    highest = max(alone, key=alone.__getitem__)
    span = effect.written(effect.factor * alone[lowest], effect.factor * alone[highest])
    which = f" ({lowest} and {highest})" if len(alone) > 2 else ""
    cause = (
        f"{listed(alone, 4)} scatter more than their intervals allow: by themselves they would put "
        f"{effect.label} at about {span}{which}."
    )
    remedy = Remedy.of("To do that", Argument("pool", key.name))
    return consequences.judged("heterogeneity", cause, effect, "Allowing for that", remedies=(remedy,))
