"""pocoMC: independent populations, preconditioned by a normalising flow."""

import functools
from collections.abc import Iterator

import numpy as np

from mechfit.backends.draws import Draws, Plan, evaluations
from mechfit.dsl.problem import Problem
from mechfit.engine import weights as iw
from mechfit.engine.evidence import Evidence
from mechfit.engine.mixture import Mixture
from mechfit.engine.search import search

_ACTIVE = 512


class _Reference:
    """What pocoMC anneals from. Annealing from the prior misses the change from noise to signal, so it is
    a widened copy of the modes, and pocoMC's likelihood is the posterior's ratio to it."""

    def __init__(self, modes: Mixture, rng: np.random.Generator) -> None:
        mixture = Mixture(modes.cautious().shares, modes.means, (1 + 3 / modes.dim**0.5) * modes.roots)
        self.dim, self.bounds = modes.dim, np.tile([-np.inf, np.inf], (modes.dim, 1))
        self.logpdf, self.rvs = mixture.log_density, functools.partial(mixture.draw, rng)


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    references = [
        _Reference(modes.mixture, t.rng.spawn(1)[0])
        for t, modes in zip(targets, search(targets), strict=True)
    ]
    size = int(3 * plan.ess / plan.chains)
    while True:
        before, seeds = evaluations(targets), [int(target.rng.integers(2**32)) for target in targets]
        allowed = [target.affordable(np.inf) for target in targets]
        populations = list(
            plan.executor.map(functools.partial(_population, problem, size), references, seeds, allowed)
        )
        chains, sizes = [], []
        for target, (z, log_weights, _, calls) in zip(targets, populations, strict=True):
            chains.append(z[iw.resample(target.rng, iw.normalised(log_weights), size)])
            sizes.append(iw.effective_size(log_weights))
            target.evaluations += calls
        yield Draws(
            np.array(chains),
            evaluations(targets),
            f"pocoMC annealed {len(targets)} populations from a widened copy of the modes.",
            weights_ess=sum(sizes),
            own_evidence=Evidence.of([(population[2], 0.0) for population in populations], "pocoMC"),
            fault="" if all(np.isfinite(each[2]) for each in populations) else "the annealing did not finish",
        )
        if evaluations(targets) + 2 * (evaluations(targets) - before) > plan.budget:
            return
        size *= 2


class _BudgetSpent(Exception):
    pass


def _population(
    problem: Problem, size: int, reference: _Reference, seed: int, allowed: int
) -> tuple[np.ndarray, np.ndarray, float, int]:
    import pocomc

    calls = 0

    def log_ratio(z: np.ndarray) -> np.ndarray:
        nonlocal calls
        if (calls := calls + len(z)) > allowed:
            raise _BudgetSpent
        return problem.log_density(z) - reference.logpdf(z)

    sampler = pocomc.Sampler(
        reference,
        log_ratio,
        vectorize=True,
        n_effective=2 * _ACTIVE,
        n_active=_ACTIVE,
        flow="nsf3",
        precondition=problem.dim > 1,  # its flows need two dimensions
        train_frequency=3,
        train_config={"epochs": 60, "learning_rate": 3e-3},
        resample="syst",
        random_state=seed,
    )
    try:
        sampler.run(n_total=size, n_evidence=0, progress=False)
    except _BudgetSpent:
        return reference.rvs(size), np.zeros(size), -np.inf, calls
    z, log_weights, _, _ = sampler.posterior(trim_importance_weights=False, return_logw=True)
    # pocoMC drops impossible starting points without counting them, which would overstate the evidence.
    possible = np.isfinite(problem.log_density(reference.rvs(8192))).mean()
    return z, log_weights, float(sampler.evidence()[0] + np.log(possible)), calls
