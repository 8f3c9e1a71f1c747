"""Fits that would take many minutes to little purpose. They are refused unless a budget is stated."""

import math

from mechfit.errors import InputError
from mechfit.language.problem import Problem
from mechfit.remedies import Argument, Remedy

MOST_POINTS = 200_000  # a fit evaluates each some 60,000 times, which at this many takes minutes


def check(problem: Problem) -> None:
    observations = problem.prototype.observations
    # The frames of a hidden Markov model cannot be averaged, and a model's own likelihood hides its points.
    points = sum(int(o.use.sum()) for o in observations if o.noise is not None and not o.noise.sequential)
    if points > MOST_POINTS:
        raise InputError(
            f"There are {points:,} points to fit, and the limit is {MOST_POINTS:,}. Average each "
            f"{math.ceil(10 * points / MOST_POINTS)} neighbouring rows, which loses next to nothing on a "
            "smooth curve.",
            Remedy.of("To fit them as they are, which takes many minutes", Argument("budget", "1e8")),
        )
