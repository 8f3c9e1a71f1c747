"""Laplace's approximation at each mode, corrected and judged by importance weights."""

import dataclasses
from collections.abc import Iterator

from mechfit.inference.backends.draws import Draws, Plan
from mechfit.inference.backends.importance import importance_draws
from mechfit.inference.engine.search import search
from mechfit.language.problem import Problem


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    method = (
        "Laplace's approximation at each mode, given Student-t tails and corrected by importance weights."
    )
    proposals = [modes.mixture for modes in search(targets)]
    for latest in importance_draws(targets, proposals, plan, 0.5, method, ("laplace",)):
        yield dataclasses.replace(latest.draws, approximate=True)
