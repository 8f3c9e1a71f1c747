"""A table's replicates are fitted as one experiment. Check that the model allows it."""

import copy
from collections.abc import Mapping

import numpy as np

from mechfit.inputs.experiments import Experiment
from mechfit.language.arrangement import Arrangement
from mechfit.language.problem import Problem

_DRAWS = 64


def stacked(experiments: Mapping[str, Experiment]) -> bool:
    return any(each.part and each.part.replicate.any() for each in experiments.values())


def order_matters(problem: Problem) -> bool:
    """Whether shuffling the rows changes the likelihood, as it does where each row follows on the last."""
    rng = np.random.default_rng(0)
    records = {}
    for name, record in problem.experiments.items():
        order = rng.permutation(record.rows or 0)
        columns = record.numbers().keys() & record.units("column")
        records[name] = copy.copy(record)
        for column in columns:
            values = getattr(record, column)
            if np.shape(values)[:1] == order.shape:
                vars(records[name])[column] = values[order]
    plain = Arrangement(problem.arrangement.groups, problem.arrangement.shared)
    z = problem.as_written().draw_prior(rng, _DRAWS)
    a, b = (
        problem.changed(experiments=own, arrangement=plain).log_terms(z)[0]
        for own in (problem.experiments, records)
    )
    return not np.allclose(a, b, rtol=1e-7, atol=1e-7)
