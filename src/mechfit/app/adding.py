"""Give a study the files that have come into its project."""

import copy
import itertools
import statistics
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from mechfit import InputError
from mechfit.app.answers import Recognised
from mechfit.app.plan import Models, work_out
from mechfit.app.study import Run, Study

_MOST_RUNS = 500


def with_files(study: Study, new: Sequence[Recognised], models: Models) -> Study:
    if len(study.runs) + len(new) > _MOST_RUNS:
        raise InputError(f"A project holds up to {_MOST_RUNS} files. For more, use mechfit batch.")
    study = copy.deepcopy(study)
    readable = [each.model for each in new if each.model]
    for run in study.runs:
        if run.simulated and readable:
            run.ticked = False
    # Instruments are joined only on request: a stray table must not slip into a fit.
    fitted = [each.model for each in work_out(study, models).experiments]
    usual = statistics.mode(fitted or readable or [""])
    for each in new:
        ticked = bool(each.model) and each.model == usual
        name = _free_name(study, each.path)
        study.runs.append(Run(name, each.path, each.model, list(each.models), each.refusal, ticked))
    return study


def with_example(study: Study, path: str, model: str, settings: Mapping[str, str], models: Models) -> Study:
    """Made-up data are never fitted together with measured ones."""
    study = copy.deepcopy(study)
    for run in study.runs:
        run.ticked = run.path == path
    if not any(run.ticked for run in study.runs):
        suits = [name for name, each in models.items() if each.record == models[model].record]
        name = _free_name(study, path)
        study.runs.append(Run(name, path, model, suits, settings=dict(settings), simulated=True))
    return study


def _free_name(study: Study, path: str) -> str:
    """Brackets would be taken for part of a setting's name."""
    stem = " ".join(PurePosixPath(path).stem.translate(str.maketrans("[]", "()")).split()) or "file"
    taken = {run.name for run in study.runs}
    names = itertools.chain([stem], (f"{stem} ({number})" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)
