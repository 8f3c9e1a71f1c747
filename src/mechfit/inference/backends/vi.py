"""BlackJAX's full-rank variational inference, corrected and judged by importance weights."""

import dataclasses
from collections.abc import Iterator

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, random

from mechfit.inference import policy
from mechfit.inference.backends.draws import Draws, Plan
from mechfit.inference.backends.importance import importance_draws
from mechfit.inference.engine.mixture import Mixture
from mechfit.inference.engine.search import Modes, search
from mechfit.inference.engine.target import Target
from mechfit.language.compiling import compiled
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program
from mechfit.runtime.parallel import in_threads

_STEPS = 1000
_DRAWS_IN_A_STEP = 8


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    method = (
        "A full-rank variational fit at the largest mode, given Student-t tails and corrected by importance "
        "weights."
    )
    proposals = in_threads(_fitted, targets, search(targets))
    for latest in importance_draws(targets, proposals, plan, 0.5, method, ("vi", "blackjax")):
        yield dataclasses.replace(latest.draws, approximate=True)


def _fitted(target: Target, modes: Modes) -> Mixture:
    start = modes.mixture.take(np.array([0]))
    target.evaluations += policy.COST_OF_A_GRADIENT * _STEPS * _DRAWS_IN_A_STEP
    draws = target.density.map(
        _variational_draws, (start.means, start.roots, target.rng.integers(2**63, size=1)), 1
    )[0]
    return Mixture.around(draws) if np.isfinite(draws).all() else start


@compiled
def _variational_draws(program: Program, inputs: Inputs, point: tuple[Array, Array, Array]) -> Array:
    """The fit is made in units of the Laplace approximation, so one learning rate serves every problem."""
    mode, root, seed = point
    optimiser = optax.chain(
        optax.zero_nans(), optax.clip(10.0), optax.adam(optax.cosine_decay_schedule(0.03, _STEPS))
    )
    fit = blackjax.fullrank_vi(
        lambda u: sum(program.log_density(inputs, mode + root @ u)), optimiser, _DRAWS_IN_A_STEP
    )
    keys = random.split(random.key(seed), _STEPS + 1)
    state, _ = jax.lax.scan(lambda state, key: fit.step(key, state), fit.init(jnp.zeros_like(mode)), keys[1:])
    return mode + fit.sample(keys[0], state, 4000 + 100 * len(mode)) @ root.T
