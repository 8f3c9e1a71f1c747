"""How each quantity responds when the prior, or the likelihood, is raised to a power near one.

This is the measure of Kallioinen et al. (2024). It cannot see a flat prior's bounds.
"""

from collections.abc import Mapping

import numpy as np

from mechfit.analyses.fit import Fit, Section
from mechfit.inference.engine import weights as iw
from mechfit.keys import Key
from mechfit.results.common import Remarks
from mechfit.results.fit import Sentence

_POWER = 1.01
_DRAWS = 4000
_MOST_SCALED = 24


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    if not fit.checkable:
        return Section()
    problem = fit.problem
    sampled = fit.sampled
    step = -(-sampled.draws.z[..., 0].size // _DRAWS)
    values: Mapping[str, np.ndarray] = {
        v.name: np.concatenate(sampled.values[v.name])[::step] for v in problem.program.free
    }
    parts = {
        "prior": sum(
            each.reshape(len(each), -1).sum(axis=1) for each in problem.at_values(values)[1].values()
        ),
        "likelihood": problem.log_terms(np.concatenate(sampled.draws.z)[::step])[0],
    }
    weights = {
        part: np.array([iw.normalised((power - 1) * np.asarray(log)) for power in (1 / _POWER, _POWER)])
        for part, log in parts.items()
    }
    names = sorted(sampled.mixing, key=lambda name: problem.variables[Key(name).name].kind == "nuisance")

    def responses(draws: np.ndarray) -> dict[str, float]:
        order = np.argsort(draws)
        gaps = np.diff(draws[order])
        return {
            part: float(
                np.maximum(_distance(gaps, own[:, order]), _distance(gaps[::-1], own[:, order[::-1]])).mean()
                / np.log2(_POWER)
            )
            for part, own in weights.items()
        }

    return Section(
        remarks={
            n: Remarks(power_scaling=responses(sampled.scalars[n].ravel()[::step]))
            for n in names[:_MOST_SCALED]
        },
        methods=[
            Sentence("Sensitivity to the priors and to the data was measured by power-scaling", ["power"])
        ],
    )


def _distance(gaps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The cumulative Jensen-Shannon distance from equal weights, for sorted draws with these gaps."""
    p = np.arange(1, len(gaps) + 1) / (len(gaps) + 1)
    q = np.cumsum(weights, axis=-1)[..., :-1]
    middle = (p + q) / 2
    divergence = (p * np.log2(p / middle) + q * np.log2(np.maximum(q, 1e-300) / middle)) @ gaps
    return np.sqrt(np.maximum(divergence, 0) / (2 * middle @ gaps))
