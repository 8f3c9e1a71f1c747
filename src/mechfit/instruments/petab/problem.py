"""A PEtab problem as a model that carries its own measurements. All its conditions are solved together."""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import petab.v1 as petab
from jax import Array
from sympy import Expr

from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.instruments.petab import distributions, files, maths, sbml
from mechfit.instruments.petab.files import Row, rows_of
from mechfit.language import model as language
from mechfit.language.recorder import Recorder
from mechfit.physics.ode import solving
from mechfit.physics.ode.formula import Equations, evaluate, symbol

_TOLERANCE = 1e-8
# PEtab's name for a value that each measurement gives, such as noiseParameter2_signal.
_PLACEHOLDER = re.compile(r"(?P<column>observableParameter|noiseParameter)(?P<number>\d+)_(?P<observable>.*)")


def read(path: Path) -> language.Model:
    try:
        tables, source = files.opened(path)
        problem = _Problem(tables)
        unbounded = [
            row["parameterId"] for row in problem.parameters if distributions.stated(row).lacked_a_bound
        ]
    except InputError as error:
        raise error.within(path) from None

    def function(m: Recorder) -> None:
        """A PEtab problem."""
        problem.declare(m)

    def bounds(_: object) -> Finding | None:
        message = (
            f"A flat prior needs finite bounds, which the table lacks for {listed(unbounded)}. Far ones were "
            "supplied, so the evidence is arbitrary. State bounds or a prior before comparing models."
        )
        return Finding("info", "infinite_bounds", message) if unbounded else None

    function.__name__ = path.stem
    return dataclasses.replace(language.model(checks=[bounds])(function), file=path.resolve(), source=source)


class _Lazy(dict[str, Any]):
    """Works out each value when it is first asked for."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find
        self._sought: set[str] = set()

    def __missing__(self, name: str) -> Any:
        if name in self._sought:
            raise InputError(f"{name} is defined by itself. Correct the model.")
        self._sought.add(name)
        return self.setdefault(name, self._find(name))


class _Simulation(NamedTuple):
    """A condition, after the pre-equilibration that it may have."""

    before: str | None
    condition: str


class _Problem:
    def __init__(self, problem: petab.Problem) -> None:
        self.system = sbml.system(problem.sbml_document)
        self.parameters = rows_of(problem.parameter_df)
        self.conditions = {row["conditionId"]: _settings(row) for row in rows_of(problem.condition_df)}
        self.observables = {row["observableId"]: row for row in rows_of(problem.observable_df)}
        by_simulation: dict[_Simulation, list[Row]] = {}
        for row in rows_of(problem.measurement_df):
            key = _Simulation(row.get("preequilibrationConditionId"), row["simulationConditionId"])
            by_simulation.setdefault(key, []).append(row)
        self.simulations = list(by_simulation)
        self.times, self.measured = _placed(list(by_simulation.values()))
        self._refuse_clashes(problem)
        self.formulas = self._formulas()
        self.equations = self._equations()

    def _refuse_clashes(self, problem: petab.Problem) -> None:
        ruled = {str(each) for each in self.system.rules.keys() - self.system.kept.values()}
        set_twice = sorted(ruled.intersection(problem.condition_df.columns))
        if set_twice:
            raise InputError(f"A condition sets {listed(set_twice)}, and so does a rule. Set it in only one.")
        taken = [name for name in self.observables if problem.model.has_entity_with_id(name)]
        if taken:
            raise InputError(f"The model and the observables both use the name {listed(taken)}. Rename one.")

    def _formulas(self) -> dict[str, list[Expr]]:
        """For each observable that is measured, its value and the scale of its noise."""
        definitions = self.system.rules | {
            symbol(name): maths.from_table(row["observableFormula"]) for name, row in self.observables.items()
        }
        formulas = {}
        for name in self.measured:
            noise = maths.from_table(self.observables[name]["noiseFormula"])
            formulas[name] = [maths.expanded(each, definitions) for each in (symbol(name), noise)]
        return formulas

    def _equations(self) -> Equations:
        system = self.system
        used = {name for pair in self.formulas.values() for each in pair for name in each.free_symbols}
        pre_equilibrates = any(each.before is not None for each in self.simulations)
        return Equations(
            states=tuple(system.slopes),
            slopes=tuple(system.slopes.values()),
            read=tuple(state for state in system.slopes if pre_equilibrates or state in used),
            events=system.events,
            settles=pre_equilibrates or bool(np.isinf(self.times).any()),
        )

    def declare(self, m: Recorder) -> None:
        values = {row["parameterId"]: distributions.parameter(m, row) for row in self.parameters}
        known = self._starts(m, values)
        course = _courses(m, self.equations, known, self.times)

        def at_rows(rows: list[Row], name: str) -> Any:
            simulation, point = np.transpose([row["place"] for row in rows])
            if name == "time":
                return self.times[simulation, point]
            if name in course:
                return course[name][simulation, point]
            placeholder = _PLACEHOLDER.fullmatch(name)
            if placeholder and placeholder["observable"] == rows[0]["observableId"]:
                column = f"{placeholder['column']}s"
                return _chosen([_split(row[column])[int(placeholder["number"]) - 1] for row in rows], values)
            return known[name][simulation] if jnp.ndim(known[name]) else known[name]

        for name, rows in self.measured.items():
            own = _Lazy(functools.partial(at_rows, rows))
            centre, scale = (evaluate(each, own, jnp) + jnp.zeros(len(rows)) for each in self.formulas[name])
            steady = np.isinf(own["time"])
            m.observe(
                name,
                distributions.noise(self.observables[name], centre, scale),
                np.array([row["measurement"] for row in rows], float),
                x=np.where(steady, 2 * own["time"][~steady].max(initial=0.5), own["time"]),
                x_label="time (the steady state is drawn last)" if steady.any() else "time",
            )

    def _starts(self, m: Recorder, values: dict[str, Any]) -> _Lazy:
        """Each symbol's value at the start of each simulation."""
        fresh = self._initial([each.condition for each in self.simulations], values)
        firsts = list(dict.fromkeys(each.before for each in self.simulations if each.before is not None))
        if not firsts:
            return fresh
        earlier = self._initial(firsts, values)
        at_rest = _courses(m, self.equations, earlier, np.full((len(firsts), 1), np.inf))
        which = np.array(
            [0 if each.before is None else firsts.index(each.before) for each in self.simulations]
        )

        def value(name: str) -> Any:
            reset_by = self.system.kept.get(symbol(name))
            keeps = [
                each.before is not None and str(reset_by) not in self.conditions[each.condition]
                for each in self.simulations
            ]
            if reset_by is None or not any(keeps):
                return fresh[name]
            settled = at_rest[name][:, 0] if name in at_rest else earlier[name] + jnp.zeros(len(firsts))
            kept = settled[which]
            return kept if all(keeps) else jnp.where(np.array(keeps), kept, fresh[name])

        return _Lazy(value)

    def _initial(self, conditions: Sequence[str], values: dict[str, Any]) -> _Lazy:
        """A value is one number, or one for each condition."""

        def value(name: str) -> Any:
            default = self.system.initial.get(symbol(name))
            if name in values:
                return values[name]
            cells = [self.conditions[each].get(name, default) for each in conditions]
            if None in cells:
                raise InputError(f"{name} has no initial value. Give it one.")
            return _chosen(cells, known)

        known = _Lazy(value)
        return known


def _settings(condition: Row) -> dict[str, Expr]:
    labels = "conditionId", "conditionName"
    return {name: maths.from_table(cell) for name, cell in condition.items() if name not in labels}


def _placed(simulations: list[list[Row]]) -> tuple[np.ndarray, dict[str, list[Row]]]:
    """The times by (simulation, point), and each observable's rows with their `place` among those."""
    times = [np.unique([float(row["time"]) for row in rows]) for rows in simulations]
    longest = max(map(len, times))
    measured: dict[str, list[Row]] = {}
    for n, rows in enumerate(simulations):
        for row in rows:
            place = n, np.searchsorted(times[n], float(row["time"]))
            measured.setdefault(row["observableId"], []).append(row | {"place": place})
    return np.array([np.pad(each, (0, longest - len(each)), "edge") for each in times]), measured


@functools.lru_cache(4096)
def _split(cell: str | float) -> list[Expr]:
    return [maths.from_table(each) for each in petab.split_parameter_replacement_list(cell)]


def _chosen(cells: list[Expr], values: Mapping[str, Any]) -> Any:
    """The value of each cell, or one value if they are all alike. Each formula is traced once."""
    distinct = {each: at for at, each in enumerate(dict.fromkeys(cells))}
    if len(distinct) == 1:
        return evaluate(cells[0], values, jnp)
    which = np.array([distinct[each] for each in cells])
    found = jnp.asarray(np.array([float(each) if each.is_Number else 0.0 for each in distinct])[which])
    for formula, at in distinct.items():
        if not formula.is_Number:
            found = jnp.where(which == at, evaluate(formula, values, jnp), found)
    return found


def _courses(m: Recorder, equations: Equations, known: _Lazy, times: np.ndarray) -> dict[str, Array]:
    """Each state that is read, by (condition, time)."""
    if not equations.read:
        return {}
    start = [known[each.name] for each in equations.states]
    constants = {name: known[name] for name in equations.constants}
    ends = np.where(np.isinf(times), 0, times).max(axis=1, initial=1e-9)
    solve = functools.partial(solving.solve, equations, tolerance=m.tolerance(_TOLERANCE))
    axes = jax.tree.map(lambda each: 0 if jnp.ndim(each) else None, (start, constants))
    found = jax.vmap(solve, (*axes, 0, 0))(start, constants, ends, times)
    return {each.name: found[..., at] for at, each in enumerate(equations.read)}
