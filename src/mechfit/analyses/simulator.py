"""Can a model that has no likelihood make these data at all?"""

import numpy as np

from mechfit.analyses.fit import Fit, Section
from mechfit.findings import Finding
from mechfit.inference.backends import simulations
from mechfit.results.fit import Facts

_DRAWS = 2048
_MOST_BEYOND = 0.01  # of the measurements; chance puts a tenth as many beyond so many simulations


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    """Its methods return the nearest simulations, however far away they are."""
    if fit.problem.has_likelihood:
        return Section()
    lacking = {"The evidence, the sweep and the checks of prediction": "the model has no likelihood"}
    z = rng.permutation(np.concatenate(fit.sampled.draws.z))[:_DRAWS]
    data = simulations.measured(fit.problem)
    again = simulations.simulated(fit.problem, z, rng)
    beyond = np.sum(np.all(~(again <= data), axis=0) | np.all(~(again >= data), axis=0))
    message = (
        f"{beyond} of the {len(data)} measurements lie beyond all simulations from the fit. The model cannot "
        "make these data."
    )
    failed = fit.sampled.sound and beyond > _MOST_BEYOND * len(data)
    findings = [Finding("fail", "simulations", message)] if failed else []
    return Section(findings=findings, facts=Facts(unavailable=lacking))
