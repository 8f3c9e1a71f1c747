"""Each group's quantities against those of the reference group."""

import numpy as np

from mechfit.analyses import estimates
from mechfit.analyses.fit import Fit, Section
from mechfit.inference.diagnose import mixing
from mechfit.keys import keys
from mechfit.language import angles
from mechfit.language.continuous import Fixed
from mechfit.language.problem import Problem
from mechfit.results.common import Limit
from mechfit.results.fit import Contrast, Facts


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    problem = fit.problem
    sampled = fit.sampled
    reference = fit.setup.reference
    if not reference:
        return Section()
    found = {}
    remarks = fit.section("bounds").remarks
    limits = {key: each.limit for key, each in remarks.items()}
    circles = angles.circles(problem)
    for name, variable in problem.variables.items():
        axis = problem.structure.axis(name)
        if variable.artefact or axis is None or axis.kind != "group" or reference not in axis.labels:
            continue
        ratio = name not in circles and is_positive(problem, name, fit.prior[name], sampled.values[name])
        labels = dict(variable.dims).values()
        for group in (each for each in axis.labels if each != reference):
            named = (
                keys(text, [[own], *labels])
                for text, own in [(name, group), (name, reference), (variable.label, group)]
            )
            for key, against, label in zip(*named, strict=True):
                a = sampled.scalars[key]
                b = sampled.scalars[against]
                draws = a / b if ratio else a - b
                if name in circles:  # the shorter way round
                    half = np.max(circles[name][1] - circles[name][0]) / 2
                    draws = angles.turned(draws, angles.centre(draws.ravel(), -half, half), 2 * half)
                said = [remarks[each] for each in (key, against) if each in remarks]
                # Of two numbers that the data only bound, nothing can be said.
                if np.isfinite(draws).all() and np.ptp(draws) and len(said) < 2:
                    own = limits.get(key)
                    theirs = limits.get(against)
                    # Of a contrast that is only bounded, the chance is what holds even at the bound.
                    at_least = (own.value if own else a) > (theirs.value if theirs else b)
                    mixed = mixing({key: draws}, sampled.draws.weights_ess, sampled.draws.walkers)[key]
                    found[key] = Contrast(
                        *estimates.statistics(draws, "" if ratio else variable.unit, mixed),
                        label,
                        reference,
                        "ratio" if ratio else "difference",
                        np.mean(at_least if said else draws > ratio),
                        limit=_limit(a, b, own, theirs, ratio),
                        withheld=any(each.withheld for each in said),
                        modes=estimates.by_mode(draws, fit.modes),
                    )
    return Section(facts=Facts(contrasts=found))


def _limit(a: np.ndarray, b: np.ndarray, of_a: Limit | None, of_b: Limit | None, ratio: bool) -> Limit | None:
    """Where the data only bound one of the two, they only bound the contrast."""
    limit = of_a or of_b
    if not limit:
        return None
    above = (limit.side == ">") == (of_a is not None)
    own = of_a.value if of_a else np.quantile(a, 0.025 if above else 0.975)
    theirs = of_b.value if of_b else np.quantile(b, 0.975 if above else 0.025)
    return Limit(">" if above else "<", own / theirs if ratio else own - theirs)


def is_positive(problem: Problem, name: str, prior: np.ndarray, posterior: np.ndarray) -> bool:
    """By its nature: a normal prior far above zero does not make it so."""
    stated = problem.prototype.sites[name].prior
    if stated is None or stated.event_ndim or isinstance(stated, Fixed):
        return bool(not np.any(prior < 0) and np.all(posterior > 0))
    lowest = stated.ends()[0]
    return lowest is not None and bool(np.all(np.asarray(lowest) >= 0))
