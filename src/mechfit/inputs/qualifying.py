"""Carry what a table says of its cells, such as <20, to the observations that are made of them.

A model may slice or transform a column before it observes it. So the column is nudged, and the model's
observations show where each cell went, and in which direction.
"""

import copy
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.inputs.experiments import Experiment
from mechfit.language.arrangement import Qualifiers
from mechfit.language.continuous import Normal
from mechfit.language.dilutions import Diluted
from mechfit.language.problem import Problem
from mechfit.language.trace import Observation

_NUDGE = 1e-7  # of a value's size


def qualified(problem: Problem, experiments: Mapping[str, Experiment]) -> Problem:
    found: dict[str, dict[str, Qualifiers]] = {}
    for column in dict.fromkeys(
        name for each in experiments.values() if each.part for name in each.part.qualifiers
    ):
        said = {
            n: e.part.qualifiers[column]
            for n, e in experiments.items()
            if e.part and column in e.part.qualifiers
        }
        limited = {name: each.side for name, each in said.items() if each.side.any()}
        for name, observed, moves in _moved(problem, column, limited):
            if observed is None or np.count_nonzero(moves) > np.count_nonzero(limited[name]):
                raise InputError(
                    f"{experiments[name].file}: Some values of {column} are only limits, such as <20. That "
                    "works for a column that the model gives to m.observe, point by point, and does not "
                    "predict from. Write NA in those cells, or give numbers."
                )
            found.setdefault(name, {})[observed.observable.name] = Qualifiers(np.sign(moves))
        means = {name: each for name, each in said.items() if np.any(each.count > 1)}
        for name, observed, moves in _moved(
            problem, column, {n: np.ones(len(m.sd)) for n, m in means.items()}
        ):
            if (
                observed
                and isinstance(observed.noise, Normal | Diluted)
                and moves.shape == means[name].sd.shape
            ):
                own = found.setdefault(name, {})
                key = observed.observable.name
                behind = {"count": means[name].count, "spread": np.abs(moves) * means[name].sd}
                own[key] = own.get(key, Qualifiers())._replace(**behind)
    if not found:
        return problem
    return problem.changed(arrangement=dataclasses.replace(problem.arrangement, qualifiers=found))


def findings(problem: Problem, name: str, experiment: Experiment) -> list[Finding]:
    """On the columns of means."""
    used = any(each.count is not None for each in problem.arrangement.qualifiers.get(name, {}).values())
    found = []
    for column, each in experiment.part.qualifiers.items() if experiment.part else ():
        if np.all(each.count == 1):
            continue
        if used:
            message = f"Each {column} is a mean. With its n and spread, it counts as its replicates would."
        else:
            message = (
                f"Each {column} is a mean, and was fitted as one value: its n and spread can only be used "
                "with Normal noise. Give the replicates themselves."
            )
        found.append(Finding("info" if used or not np.ptp(each.count) else "warn", "input", message))
    return found


def _moved(
    problem: Problem, column: str, directions: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, Observation | None, np.ndarray]]:
    """For each experiment, the observations whose values move as its column does, and how fast.

    None stands for a column that reaches no observation's values, or reaches a prediction too.
    """
    records = dict(problem.experiments)
    steps = {}
    for name, direction in directions.items():
        values = np.asarray(getattr(records[name], column, ()))
        if values.shape != direction.shape:  # the record's own reader has changed the rows
            yield name, None, direction
            continue
        steps[name] = _NUDGE * (np.abs(values[values != 0]).min() if values.any() else 1.0)
        records[name] = copy.copy(records[name])
        vars(records[name])[column] = values + steps[name] * direction
    nudged = problem.changed(experiments=records) if steps else problem
    observed = [each.observations(np.zeros((1, each.dim))) for each in (problem, nudged) if steps]
    for name, step in steps.items():
        pairs = list(zip(*(_own(problem, name, each) for each in observed), strict=True))
        moves = [
            (a, _without_padding(problem, name, b.value - a.value) / step)
            for a, b in pairs
            if a.value is not None and np.any(a.value != b.value)
        ]
        if not moves or any(
            not np.array_equal(_prediction(a), _prediction(b), equal_nan=True) for a, b in pairs
        ):
            yield name, None, directions[name]
        else:
            yield from ((name, *each) for each in moves)


def _place(problem: Problem, name: str) -> tuple[int, int]:
    """The experiment's stack, and its place in that."""
    index = list(problem.experiments).index(name)
    stacks = enumerate(problem.program.members)
    return next((stack, members.index(index)) for stack, members in stacks if index in members)


def _own(problem: Problem, name: str, observed: list[list[Observation]]) -> list[Any]:
    """One experiment's observations, of those of all at a single point."""
    stack, at = _place(problem, name)
    lone = problem.program.experiments == 1
    return jax.tree.map(lambda leaf: leaf[0] if lone else leaf[0, at], observed[stack])


def _without_padding(problem: Problem, name: str, values: np.ndarray) -> np.ndarray:
    stack, _ = _place(problem, name)
    has_rows = values.shape[:1] == (problem.padded_rows[stack],)
    return values[: problem.experiments[name].rows] if has_rows else values


def _prediction(observation: Observation) -> Any:
    return observation.log_likelihood if observation.noise is None else observation.noise.centre()
