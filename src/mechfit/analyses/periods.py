"""Whether a model repeats itself over the range of an unknown, as it does for an angle."""

import numpy as np

from mechfit.inference.sampling import Sampled
from mechfit.keys import keys
from mechfit.language import angles
from mechfit.language.naming import axes
from mechfit.language.problem import Problem

DRAWS = 256  # at which the likelihood is evaluated
ALIKE = 0.5  # nats of log-likelihood, which is what one standard deviation costs
_ROUNDED = 0.02  # of a fall in log-likelihood: a phase that is bounded by 3.14 must still count as periodic
_FELT = 2.0  # nats; what a random turn must cost, which is two standard deviations


def cut_angles(problem: Problem, sampled: Sampled, labels: np.ndarray) -> dict[str, tuple[float, float]]:
    """The unknowns of which one mode leaves at one end of a prior's range and comes back at the other.

    That is so if the draws reach both ends, and the likelihood repeats itself with the range as its period.
    A likelihood that does not depend on the unknown at all repeats itself too, and makes it no angle.
    """
    if not (labels.any() and problem.has_likelihood):
        return {}
    found: dict[str, tuple[float, float]] = {}
    values = {v.name: np.concatenate(sampled.values[v.name]) for v in problem.program.free}
    for name, draws in values.items():
        prior = problem.prototype.sites[name].prior
        if not prior or prior.event_ndim or not prior.bounds() or problem.structure.parents[name]:
            continue
        los, his = (np.broadcast_to(each, draws.shape[1:]) for each in angles.ends(problem, name))
        own = keys(name, axes(problem, problem.variables[name]).values())
        for key, at in zip(own, np.ndindex(draws.shape[1:]), strict=True):
            x = draws[:, *at]
            lo = float(los[at])
            hi = float(his[at])
            first = labels == labels[x.argmin()]
            last = labels == labels[x.argmax()]
            if np.any(first & last) or x.min() - lo + hi - x.max() > max(x[first].std(), x[last].std()):
                continue
            some = {other: each[:DRAWS].copy() for other, each in values.items()}
            before = angles.evaluated(problem, some)[1]
            some[name][:, *at] = np.linspace(lo, hi, len(some[name]))
            moved = some[name].copy()
            moved[:, *at] += hi - lo
            is_felt = np.median(before - angles.evaluated(problem, some)[1]) > _FELT
            if is_felt and fits_alike(problem, some, some | {name: moved}):
                found[key] = lo, hi
    return found


def fits_alike(problem: Problem, first: angles.Values, second: angles.Values) -> bool:
    before, after = (angles.evaluated(problem, each)[1] for each in (first, second))
    return bool(np.mean(np.abs(after - before) < ALIKE + _ROUNDED * (before.max() - before)) > 0.9)
