"""Sequential approximate Bayesian computation, as iterated importance sampling (Prangle, 2017).

Each generation draws from a mixture fitted to the last, rescales the distance to its own simulations, and
keeps the nearest. Generations double in size, so the tolerance shrinks until the budget ends.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mechfit.inference.backends import simulations
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.mixture import Mixture, fit_mixture
from mechfit.inference.engine.target import Target, advance
from mechfit.language.problem import Problem

_MOST_NARROWING = 0.2  # beyond it, the tolerance and not the data sets the width of an interval


class _Population(NamedTuple):
    z: np.ndarray  # in order of distance from the data
    log_weights: np.ndarray


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    kept = int(3 * plan.ess / plan.chains)
    populations = advance(functools.partial(_population, kept=kept), targets)
    chains = []
    for target, (z, log_weights) in zip(targets, populations, strict=True):
        order = target.rng.permutation(len(z))
        chains.append(z[order[iw.resample(target.rng, iw.normalised(log_weights[order]), kept)]])
    narrowing = _narrowing(populations)
    method = (
        f"{len(targets)} independent runs of sequential ABC each kept up to "
        f"{max(len(each.z) for each in populations):,} simulations nearest to the data. Keeping a quarter of "
        f"those would narrow the posterior by up to {max(narrowing, 0):.0%}."
    )
    yield Draws(
        np.array(chains),
        evaluations(targets),
        method,
        ("abc",),
        weights_ess=sum(iw.effective_size(each.log_weights) for each in populations),
        approximate=True,
        fault="the answer still depends on the tolerance" if narrowing > _MOST_NARROWING else "",
    )


def _narrowing(populations: list[_Population]) -> float:
    """By what share a tolerance that kept a quarter of the draws would narrow the posterior, at most."""

    def covariance(part: int) -> np.ndarray:
        z = np.concatenate([each.z[: len(each.z) // part] for each in populations])
        weights = [iw.normalised(each.log_weights[: len(each.z) // part]) for each in populations]
        return np.atleast_2d(np.cov(z.T, aweights=np.concatenate(weights)))

    ratios = np.linalg.eigvals(np.linalg.solve(covariance(1), covariance(4))).real
    return float(1 - np.sqrt(ratios.min()))


def _population(target: Target, kept: int) -> _Population:
    problem = target.density
    rng = target.rng
    count = 8 * kept
    from_prior = functools.partial(problem.draw_prior, rng)
    z, _ = simulations.nearest(target, from_prior, target.affordable(count, kept), kept)
    log_weights = np.zeros(len(z))
    while target.budget - target.evaluations > kept:
        equal = z[iw.resample(rng, iw.normalised(log_weights[:kept]), kept)]
        # Wide, because what is kept is narrower than the proposal, and its tails would get heavy weights.
        fitted = fit_mixture(rng, equal, 8).defensive().joined(Mixture.around(equal), 0.4)
        proposal = Mixture(fitted.shares, fitted.means, 2 * fitted.roots)
        left = target.budget - target.evaluations
        count = int(left if left < 6 * count else 2 * count)
        z, _ = simulations.nearest(target, functools.partial(proposal.draw, rng), count, 4 * kept)
        _, log_prior = problem.log_terms(z)
        log_weights = log_prior - proposal.log_density(z)
    # The tolerance is the tightest at which uneven weights leave enough effective draws.
    edges = np.quantile(z[iw.resample(rng, iw.normalised(log_weights[:kept]), kept)], [0.05, 0.95], axis=0)
    for size in range(kept, 4 * kept + 1, kept // 2):
        if iw.tail_size(z[:size], log_weights[:size], edges) > 0.3 * kept:
            break
    return _Population(z[:size], log_weights[:size])
