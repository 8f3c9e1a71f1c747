"""Ever longer walks of the chains that jump among combinations of artefacts."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from mechfit.inference import policy
from mechfit.inference.backends import walkers
from mechfit.inference.backends.draws import Draws, evaluations
from mechfit.inference.engine import jumps
from mechfit.inference.engine.target import Target, advance

type Walk = Callable[..., tuple[jumps.Jumpers, np.ndarray]]  # like `jumps.walk`


def jumping_draws(
    targets: list[Target],
    runs: list[jumps.Jumpers],
    walk: Walk,
    most_rows: int,
) -> Iterator[Draws]:
    method = (
        "Each then ran Markov chains that alternate draws from a mixture of Student-t distributions with "
        "steps of differential evolution."
    )
    count = len(runs[0].z)
    cost = count * (policy.JUMPS + 2 * policy.STEPS_AFTER_JUMPS)
    for rows, thin in walkers.stages(targets, cost, first=2, rows=most_rows):
        walked = advance(partial(walk, rows=rows, thin=thin), targets, runs)
        runs = [run for run, _ in walked]
        z = walkers.end_to_end([path for _, path in walked])
        cited = "adaptive", "differential_evolution"
        yield Draws(z, evaluations(targets), method, cited, walkers=count)
