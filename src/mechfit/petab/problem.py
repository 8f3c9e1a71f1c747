"""A PEtab problem as a model that carries its own measurements."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import defusedxml.ElementTree
import jax.numpy as jnp
import numpy as np
import pandas as pd
import petab.v1 as petab
import sympy

from mechfit.data.table import check_size
from mechfit.dsl import model as language
from mechfit.dsl.continuous import Fixed, LogNormal, LogUniform, Normal, TruncatedNormal, Uniform
from mechfit.dsl.recorder import Recorder
from mechfit.errors import InputError, listed
from mechfit.petab import sbml
from mechfit.physics.ode import solving
from mechfit.physics.ode.formula import Equations, evaluate, symbol

_FOREVER = 1e7  # in the model's unit of time; a state that still changes then has no steady state
_BASES = {"log": 1.0, "log10": math.log(10)}

type Row = dict[str, Any]


def read(path: Path) -> language.Model:
    try:
        problem = _Problem(_opened(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    def function(m: Recorder) -> None:
        """A PEtab problem."""
        problem.declare(m)

    function.__name__ = path.stem
    return dataclasses.replace(language.model(function), file=path.resolve(), source=problem.source)


def _opened(path: Path) -> Any:
    try:
        check_size(path.stat().st_size)
        stated = petab.load_yaml(path)
        if (
            not str(stated["format_version"]).startswith("1")
            or len(stated["problems"]) != 1
            or stated.get("extensions")
        ):
            raise InputError(
                "Only PEtab version 1 is supported, with one problem and no extensions. Convert it."
            )
        for kind, names in [
            ("parameter", np.ravel(stated["parameter_file"])),
            *stated["problems"][0].items(),
        ]:
            for file in (path.parent / name for name in names):
                check_size(file.stat().st_size)  # an address is no file, so nothing is ever downloaded
                if kind == "sbml_files":
                    defusedxml.ElementTree.parse(file)
        problem = petab.Problem.from_yaml(path)
        petab.check_parameter_df(
            problem.parameter_df,
            problem.model,
            problem.observable_df,
            problem.measurement_df,
            problem.condition_df,
        )
        petab.check_observable_df(problem.observable_df)
        petab.check_measurement_df(problem.measurement_df, problem.observable_df)
        petab.check_condition_df(problem.condition_df, problem.model, problem.observable_df)
        petab.assert_measurement_conditions_present_in_condition_table(
            problem.measurement_df, problem.condition_df
        )
    except InputError:
        raise
    except Exception as error:  # YAML, pandas, XML and petab each have errors of their own
        cause = " ".join(str(error).split())[:300].removesuffix(".")
        raise InputError(f"This is not a valid PEtab problem ({cause}). Check it with petablint.") from None
    measured = np.asarray(problem.measurement_df["measurement"], float)
    if not len(measured) or not np.isfinite(measured).all():
        raise InputError("The table of measurements is empty, or has one that is infinite. Correct it.")
    return problem


def _rows(table: Any) -> list[Row]:
    """Without their empty cells."""
    rows = table.reset_index().to_dict("records")
    return [{name: cell for name, cell in row.items() if not (pd.isna(cell) or cell == "")} for row in rows]


class _Problem:
    def __init__(self, problem: Any) -> None:
        self.source = problem.model.to_sbml_str()
        self.system = sbml.system(problem.sbml_document)
        states = tuple(self.system.slopes)
        self.equations = Equations(states, tuple(self.system.slopes.values()), states)
        self.parameters, self.measurements = _rows(problem.parameter_df), _rows(problem.measurement_df)
        self.observables = {row["observableId"]: row for row in _rows(problem.observable_df)}
        self.conditions = {
            row["conditionId"]: {
                symbol(name): sbml.formula(cell)
                for name, cell in row.items()
                if name not in ("conditionId", "conditionName")
            }
            for row in _rows(problem.condition_df)
        }
        for row in self.observables.values():
            if row.get("noiseDistribution", "normal") != "normal":
                raise InputError(
                    f"{row['observableId']} has {row['noiseDistribution']} noise, which mechfit does not "
                    "support. Use normal."
                )
            definitions = self.system.rules | {
                symbol(row["observableId"]): sbml.formula(row["observableFormula"])
            }
            row["formulas"] = [
                sbml.expanded(sbml.formula(row[key]), definitions)
                for key in ("observableFormula", "noiseFormula")
            ]

    def declare(self, m: Recorder) -> None:
        values = {row["parameterId"]: _parameter(m, row) for row in self.parameters}
        experiments: dict[tuple, list[Row]] = {}
        for row in self.measurements:
            experiments.setdefault(
                (row.get("preequilibrationConditionId"), row["simulationConditionId"]), []
            ).append(row)
        parts: dict[str, list[tuple]] = {}
        for (before, condition), rows in experiments.items():
            time = np.minimum([row["time"] for row in rows], _FOREVER)
            known = self._initial(condition, values)
            if before:
                rest = self._course(m, self._initial(before, values), np.array([_FOREVER]))
                known |= {
                    name: each[0]
                    for name, each in rest.items()
                    if symbol(name) not in self.conditions[condition]
                }
            course = self._course(m, known, time) | {"time": time}
            for name in dict.fromkeys(row["observableId"] for row in rows):
                at = np.flatnonzero([row["observableId"] == name for row in rows])
                own = (
                    known
                    | {key: each[at] for key, each in course.items()}
                    | _placeholders([rows[i] for i in at], values)
                )
                found = (
                    evaluate(each, own, jnp) + jnp.zeros(len(at))
                    for each in self.observables[name]["formulas"]
                )
                parts.setdefault(name, []).append(
                    (*found, time[at], np.array([rows[i]["measurement"] for i in at], float))
                )
        for name, each in parts.items():
            centre, sd, time, measured = map(jnp.concatenate, zip(*each, strict=True))
            base = _BASES.get(self.observables[name].get("observableTransformation", "lin"))
            m.observe(
                name,
                LogNormal(centre, base * sd) if base else Normal(centre, sd),
                measured,
                x=time,
                x_label="time",
            )

    def _initial(self, condition: str, values: dict[str, Any]) -> dict[str, Any]:
        """Every symbol's value at the start of a condition."""
        stated = {
            name: each for name, each in self.system.initial.items() if name.name not in values
        } | self.conditions[condition]
        formulas = {
            name.name: sbml.expanded(each, stated)
            for name, each in stated.items()
            if name not in self.system.rules
        }
        if unset := [
            name
            for name, each in formulas.items()
            if each.has(sympy.nan) and symbol(name) in self.system.slopes
        ]:
            raise InputError(f"{listed(unset)} has no initial value. Give it one.")
        return values | {name: evaluate(each, values, jnp) for name, each in formulas.items()}

    def _course(self, m: Recorder, known: dict[str, Any], time: np.ndarray) -> dict[str, Any]:
        if not (names := [state.name for state in self.equations.states]):
            return {}
        end = max(time.max(), 1e-9)
        found = solving.solve(
            self.equations,
            [known[name] for name in names],
            known,
            end,
            np.append(time, [end / 2, end]),
            m.tolerance(1e-8),
        )
        steady = jnp.allclose(found[-2], found[-1], rtol=1e-4, atol=1e-9 * jnp.abs(found).max())
        return dict(zip(names, jnp.where(steady | (end < _FOREVER), found[:-2], jnp.nan).T, strict=True))


def _placeholders(rows: list[Row], values: dict[str, Any]) -> dict[str, Any]:
    found = {}
    for kind in ("observable", "noise"):
        lists = [petab.split_parameter_replacement_list(row.get(f"{kind}Parameters")) for row in rows]
        for n, cells in enumerate(zip(*lists, strict=True), start=1):
            found[f"{kind}Parameter{n}_{rows[0]['observableId']}"] = jnp.array(
                [values.get(cell, cell) for cell in cells], float
            )
    return found


def _parameter(m: Recorder, row: Row) -> Any:
    """Without an objective prior it is flat on its own scale. Every prior is cut at the bounds."""
    name, base = row["parameterId"], _BASES.get(row["parameterScale"])
    if not int(row["estimate"]):
        return m.param(name, Fixed(float(row["nominalValue"])))
    kind = row.get("objectivePriorType", "parameterScaleUniform")
    lo, hi = row["lowerBound"], row["upperBound"]
    if kind.lower().endswith("laplace"):
        raise InputError(
            f"{name} has a {kind} prior, which mechfit does not support. Use a normal or a uniform one."
        )
    base = base if kind.startswith("parameterScale") else 1.0 if kind == "logNormal" else None
    given = [
        float(each) * (base or 1)
        for each in petab.split_parameter_replacement_list(row.get("objectivePriorParameters"))
    ]
    if kind.lower().endswith("uniform"):
        a, b = (np.exp(given) if base else given) if given else (lo, hi)
        return m.param(name, (LogUniform if base else Uniform)(max(a, lo), min(b, hi)), group="parameters")
    if not base:
        return m.param(name, TruncatedNormal(given[0], given[1], lo, hi), group="parameters")
    prior = TruncatedNormal(given[0], given[1], math.log(lo) if lo > 0 else None, math.log(hi))
    return m.derive(name, jnp.exp(m.param(f"log_{name}", prior, group="parameters")))
