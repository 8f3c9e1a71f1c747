"""Fits that would take many minutes to little purpose. They are refused unless a budget is stated."""

import math

from mechfit.errors import InputError
from mechfit.language.dilutions import Diluted
from mechfit.language.problem import Problem
from mechfit.remedies import Argument, Remedy

MOST_POINTS = 200_000  # a fit evaluates each some 60,000 times, which at this many takes minutes


def check(problem: Problem) -> None:
    # The frames of a hidden Markov model cannot be averaged, and a model's own likelihood hides its points.
    with_noise = [(each.noise, each.use) for each in problem.prototype.observations if each.noise is not None]
    points = sum(
        int(use.sum()) for noise, use in with_noise if isinstance(noise, Diluted) or not noise.sequential
    )
    if points > MOST_POINTS:
        raise InputError(
            f"There are {points:,} points to fit, and the limit is {MOST_POINTS:,}. Average each "
            f"{math.ceil(10 * points / MOST_POINTS)} neighbouring rows, which loses next to nothing on a "
            "smooth curve.",
            Remedy.of("To fit them as they are, which takes many minutes", Argument("budget", "1e8")),
        )
