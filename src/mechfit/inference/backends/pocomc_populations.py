"""pocoMC: independent populations, preconditioned by a normalising flow."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.evidence import Evidence
from mechfit.inference.engine.mixture import Mixture
from mechfit.inference.engine.search import search
from mechfit.inference.engine.target import advance
from mechfit.inference.engine.warp import Mapped, mapped
from mechfit.language.problem import Problem

_ACTIVE = 512  # particles that move at once


class _Reference:
    """What pocoMC anneals from, with the attributes that it asks of a prior.

    Annealing from the prior misses the change from noise to signal. So this is a wide Student-t in the warp's
    coordinates, and pocoMC's likelihood is the posterior's ratio to it.
    """

    def __init__(self, dim: int, rng: np.random.Generator) -> None:
        width = 1 + 1.5 / dim**0.5
        student = Mixture(np.ones(1), np.zeros((1, dim)), width * np.eye(dim)[None])
        self.dim = dim
        self.bounds = np.tile([-np.inf, np.inf], (dim, 1))
        self.logpdf = student.log_density
        self.rvs = functools.partial(student.draw, rng)


class _Population(NamedTuple):
    y: np.ndarray
    log_weights: np.ndarray
    log_evidence: float  # minus infinity if the budget ended first
    evaluations: int


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    """Each run anneals one population after another, and keeps them all."""
    targets = plan.targets(problem)
    maps = advance(mapped, targets, search(targets))
    size = int(3 * plan.ess / plan.chains)
    z = np.empty((len(targets), 0, problem.dim))
    effective_size = 0.0
    evidences = []
    while True:
        before = evaluations(targets)
        seeds = [int(target.rng.integers(2**32)) for target in targets]
        allowed = [target.affordable(np.inf) for target in targets]
        populations = plan.executor.map(functools.partial(_population, problem, size), maps, seeds, allowed)
        chains = []
        for target, coordinates, population in zip(targets, maps, populations, strict=True):
            # The early, wide generations hold the tails, which in their own order would look like a drift.
            order = target.rng.permutation(len(population.y))
            chosen = order[iw.resample(target.rng, iw.normalised(population.log_weights[order]), size)]
            chains.append(coordinates.warp.free(target, population.y[chosen]))
            evidences.append((population.log_evidence, 0.0))
            effective_size += iw.effective_size(population.log_weights)
            target.evaluations += population.evaluations
        z = np.concatenate([z, chains], axis=1)
        yield Draws(
            z,
            evaluations(targets),
            f"pocoMC annealed {len(evidences)} populations from a wide Student-t on Warp-U coordinates.",
            ("pocomc", "warp"),
            weights_ess=effective_size,
            own_evidence=Evidence.of(evidences, "pocoMC"),
            fault="" if np.isfinite(evidences).all() else "the annealing did not finish",
        )
        if evaluations(targets) + 1.2 * (evaluations(targets) - before) > plan.budget:
            return


class _BudgetSpent(Exception):
    pass


def _population(problem: Problem, size: int, coordinates: Mapped, seed: int, allowed: int) -> _Population:
    import pocomc

    warp = coordinates.warp
    reference = _Reference(problem.dim, np.random.default_rng(seed))
    spent = 0

    def log_ratio(y: np.ndarray) -> np.ndarray:
        nonlocal spent
        spent += len(y) * warp.branches
        if spent > allowed:
            raise _BudgetSpent
        return warp.log_density(problem, y) - reference.logpdf(y)

    sampler = pocomc.Sampler(
        reference,
        log_ratio,
        vectorize=True,
        n_effective=2 * _ACTIVE,
        n_active=_ACTIVE,
        flow="maf3",
        precondition=problem.dim > 1,  # its flows need two dimensions
        train_frequency=3,
        train_config={"epochs": 20, "learning_rate": 3e-3},  # the coordinates leave little to learn
        n_steps=problem.dim + 2,
        n_max_steps=4 * problem.dim + 8,
        resample="syst",
        random_state=seed,
    )
    try:
        sampler.run(n_total=size, n_evidence=0, progress=False)
    except _BudgetSpent:
        return _Population(coordinates.starts, np.zeros(len(coordinates.starts)), -np.inf, spent)
    y, log_weights, _, _ = sampler.posterior(trim_importance_weights=False, return_logw=True)
    # pocoMC drops impossible starting points without counting them, which would overstate the evidence.
    possible = np.isfinite(warp.log_density(problem, reference.rvs(8192))).mean()
    return _Population(y, log_weights, float(sampler.evidence()[0] + np.log(possible)), spent)
