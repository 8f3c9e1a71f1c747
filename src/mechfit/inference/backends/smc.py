"""Sequential Monte Carlo: populations annealed from the prior, with a choice of inner move."""

import functools
from collections.abc import Iterator

import numpy as np

from mechfit.inference.backends.annealing import anneal
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine.evidence import Evidence
from mechfit.inference.engine.search import possible_draws, refuse_if_hopeless
from mechfit.inference.engine.target import Target, advance
from mechfit.language.problem import Problem


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    pilot = Target(problem, np.random.default_rng(plan.seed), plan.budget)
    refuse_if_hopeless(pilot, possible_draws(pilot, 64).log_density().max())
    targets = plan.targets(problem)
    count = targets[0].affordable(max(2 * plan.ess / plan.chains, 20 * problem.dim))
    repeats = (4 if plan.variant == "hmc" else 30) + problem.dim
    while True:
        before = evaluations(targets)
        annealing = functools.partial(anneal, count=count, move=plan.variant, repeats=repeats, keep=0.7)
        populations = advance(annealing, targets)
        finished = all(population.power == 1 for population in populations)
        yield Draws(
            np.array([np.resize(each.points.z, (count, problem.dim)) for each in populations]),
            evaluations(targets),
            f"{len(targets)} populations of {count:,} were annealed from the prior by sequential Monte Carlo "
            f"in about {populations[0].stages} stages, with {plan.variant} moves.",
            ("smc", "hmc") if plan.variant == "hmc" else ("smc",),
            # One population cannot know its error; their scatter is the only measure.
            own_evidence=Evidence.of([(each.log_evidence, 0.0) for each in populations], "annealing"),
            fault="" if finished else "the annealing did not reach the posterior",
        )
        if evaluations(targets) + 3 * (evaluations(targets) - before) > plan.budget:
            return
        count = int(1.5 * count)
        repeats = 2 * repeats
