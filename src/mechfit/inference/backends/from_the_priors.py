"""The default engine's first stage, for a small model that draws from its priors can cover."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mechfit.inference import policy
from mechfit.inference.backends.draws import Draws, Plan
from mechfit.inference.backends.importance import while_promising
from mechfit.inference.backends.jumping import jumping_draws
from mechfit.inference.engine import jumps, population, projection
from mechfit.inference.engine.curvature import has_noise_model
from mechfit.inference.engine.population import Space
from mechfit.inference.engine.target import Target, advance
from mechfit.language.density import Density
from mechfit.language.marginal import Marginal
from mechfit.runtime.parallel import in_threads

_POPULATION = (
    "Each independent run learned a mixture of Student-t distributions by population Monte Carlo, "
    "starting from the priors, and drew the noise level and any linear parameters from their regression on "
    "the data."
)


def sample(targets: list[Target], plan: Plan) -> Iterator[Draws]:
    """It ends at once unless the model suits it, and otherwise when its draws show it to be wanting."""
    density = targets[0].density
    projected = projection.of(density) if _suits_a_projection(density) else None
    if projected is None:
        return
    space = Space.of(density, projected)
    method = f"{_POPULATION} It then did importance sampling from that mixture."
    cited = "adaptive", "recycling", "incremental", "pareto"
    size = policy.LEARNED * min(plan.ess, policy.LEAST_ESS)
    runs = in_threads(partial(population.learned, space=space, size=size), targets)
    proposals: list[population.Proposal] = []
    for attempt in range(policy.POPULATION_ATTEMPTS):
        if attempt:
            runs = in_threads(population.relearned, targets, proposals)
        if not all(runs):
            break
        last = yield from while_promising(
            targets, [each for each in runs if each], plan, policy.POPULATION_EFFICIENCY, method, cited
        )
        proposals = [each for each in last.proposals if isinstance(each, population.Proposal)]
    # Without artefacts, the holes are those of a curved ridge, which the later stages follow better.
    if not proposals or not density.averages:
        return
    # Uneven weights spoil the tails long before they spoil the evidence.
    evidence = last.draws.evidence if last.draws.evidence and last.draws.evidence.runs_agree else None
    count = jumps.count_for(plan.ess / plan.chains)
    jumpers = advance(partial(population.started, count=count), targets, proposals)
    walks = jumping_draws(
        targets, jumpers, partial(population.walked, projection=projected), policy.POPULATION_ROWS
    )
    for draws in itertools.islice(walks, policy.POPULATION_STAGES):
        yield replace(draws, method=f"{_POPULATION} {draws.method}", evidence=evidence)


def _suits_a_projection(density: Density) -> bool:
    if density.costly or density.program.experiments > 1 or not has_noise_model(density):
        return False
    noises = [each.noise for each in density.prototype.observations if each.noise]
    has_regression = not any(each.discrete or isinstance(each, Marginal) for each in noises)
    return has_regression and density.plain_dim <= policy.MOST_UNPROJECTED + policy.MOST_LINEAR + 1
