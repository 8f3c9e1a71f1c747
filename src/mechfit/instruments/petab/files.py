"""A PEtab problem's files, read and checked by the format's own library."""

from pathlib import Path
from typing import Any

import defusedxml.ElementTree
import numpy as np
import pandas as pd
import petab.v1 as petab

from mechfit.data.table import check_size
from mechfit.errors import InputError
from mechfit.physics.ode import solving

type Row = dict[str, Any]

_LONGEST_CAUSE = 300  # characters of another library's message


def opened(path: Path) -> tuple[petab.Problem, str]:
    """The problem, and the text of all its files."""
    try:
        files = _checked_files(path)
        problem = petab.Problem.from_yaml(path)
        _check_tables(problem)
    except InputError:
        raise
    except Exception as error:  # YAML, pandas, XML and petab each have errors of their own
        cause = " ".join(str(error).split())[:_LONGEST_CAUSE].removesuffix(".")
        raise InputError(f"This is not a valid PEtab problem ({cause}). Check it with petablint.") from None
    table = problem.measurement_df
    if table.empty or not np.isfinite(np.asarray(table["measurement"], float)).all():
        raise InputError("The table of measurements is empty, or has one that is infinite. Correct it.")
    if not (np.asarray(table["time"], float) >= 0).all():
        raise InputError("A measurement has no time, or one before 0. Correct it.")
    return problem, "\n".join(f"# {file.name}\n{file.read_text('utf-8', 'replace')}" for file in files)


def _checked_files(path: Path) -> list[Path]:
    """The YAML file and those that it names. Any that is beyond a limit is refused before it is parsed."""
    check_size(path.stat().st_size)
    stated = petab.load_yaml(path)
    is_version_1 = str(stated["format_version"]).startswith("1")
    if not is_version_1 or len(stated["problems"]) != 1 or stated.get("extensions"):
        raise InputError("Only PEtab version 1 is supported, with one problem and no extensions. Convert it.")
    files = [path]
    by_kind = [("parameter", np.ravel(stated["parameter_file"])), *stated["problems"][0].items()]
    for kind, names in by_kind:
        for name in names:
            file = path.parent / name
            check_size(file.stat().st_size)  # an address is no file, so nothing is ever downloaded
            files.append(file)
            if kind == "sbml_files":
                species = defusedxml.ElementTree.parse(file).iterfind(".//{*}listOfSpecies/{*}species")
                solving.check_size(len(list(species)))
    return files


def _check_tables(problem: petab.Problem) -> None:
    observables = problem.observable_df
    conditions = problem.condition_df
    table = problem.measurement_df
    petab.check_measurement_df(table)
    # The other checks go slowly row by row, and the least measurement of each kind speaks for the rest.
    kinds = table.sort_values("measurement").drop_duplicates(table.columns.drop(["time", "measurement"]))
    petab.check_parameter_df(problem.parameter_df, problem.model, observables, kinds, conditions)
    petab.check_observable_df(observables)
    petab.check_measurement_df(kinds, observables)
    petab.check_condition_df(conditions, problem.model, observables)
    petab.assert_measurement_conditions_present_in_condition_table(kinds, conditions)


def rows_of(table: pd.DataFrame) -> list[Row]:
    """Without their empty cells."""
    rows = table.reset_index().to_dict("records")
    return [{name: cell for name, cell in row.items() if not (pd.isna(cell) or cell == "")} for row in rows]
