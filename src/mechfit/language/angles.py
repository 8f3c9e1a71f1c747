"""Unknowns that lie on a circle. Their draws are given within the one turn that is centred on them, so that
an ordinary median and interval are the circular ones."""

from collections.abc import Mapping

import numpy as np
from jax import Array

from mechfit.language.compiling import compiled
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program, log_likelihood

type Values = Mapping[str, np.ndarray]


def circles(problem: Problem) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The ends of each circular prior, shaped to broadcast with the variable's value."""
    priors = {
        variable.name: problem.prototype.sites[variable.name].prior for variable in problem.program.free
    }
    return {
        name: ends(problem, name)
        for name, prior in priors.items()
        if prior and prior.circular and not problem.structure.parents[name]
    }


def ends(problem: Problem, name: str) -> tuple[np.ndarray, np.ndarray]:
    prior = problem.prototype.sites[name].prior
    axes = len(problem.variables[name].shape)
    assert prior is not None

    def shaped(end: np.ndarray) -> np.ndarray:
        if problem.program.experiments == 1:
            return end
        rows = end.reshape(len(end), *[1] * (axes + 1 - end.ndim), *end.shape[1:])
        return rows if problem.structure.axis(name) else rows[0]

    lo, hi = map(np.asarray, prior.ends())
    return shaped(lo), shaped(hi)


def centre(draws: np.ndarray, lo: np.ndarray, hi: np.ndarray) -> np.ndarray:
    """The point from which the draws' arcs have the least mean square: their Fréchet mean.

    Unlike the direction of the mean vector, it leaves two opposite modes whole.
    """
    period = hi - lo
    count = len(draws)
    # The circle is cut before each draw in turn, and the draws below the cut go once round.
    x = np.sort((draws - lo) % period / period, axis=0)
    moved = np.arange(count).reshape(-1, *[1] * (x.ndim - 1))
    means = (x.sum(axis=0) + moved) / count
    squares = (np.sum(x**2, axis=0) + 2 * (np.cumsum(x, axis=0) - x) + moved) / count
    best = np.argmin(squares - means**2, axis=0)
    return lo + period * (np.take_along_axis(means, best[None], axis=0)[0] % 1)


def turned(draws: np.ndarray, middle: np.ndarray | float, period: np.ndarray | float) -> np.ndarray:
    """Within half a period of `middle`."""
    return draws - period * np.round((draws - middle) / period)


def centres(problem: Problem, values: Values) -> dict[str, np.ndarray]:
    return {name: centre(values[name], *each) for name, each in circles(problem).items()}


def around(problem: Problem, values: Values, middles: Values) -> dict[str, np.ndarray]:
    """A batch of values with the angles turned towards `middles`, and with what is derived from them."""
    changed = {
        name: turned(values[name], middles[name], hi - lo)
        for name, (lo, hi) in circles(problem).items()
        if name in middles
    }
    return evaluated(problem, {**values, **changed})[0] if changed else dict(values)


def evaluated(problem: Problem, values: Values) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Every variable and the log-likelihood, at values of the unknowns that may lie beyond their priors."""
    unknowns = {variable.name: values[variable.name] for variable in problem.program.free}
    found, terms = problem.map(_at, unknowns)
    return {name: problem.structure.reported(name, found[name]) for name in problem.variables}, terms


@compiled
def _at(program: Program, inputs: Inputs, values: dict[str, Array]) -> tuple[dict[str, Array], Array]:
    program.confirm(inputs)
    traces = program.traces(inputs, "values", values)
    return {name: site.value for name, site in program.sites(traces).items()}, log_likelihood(traces)
