"""A whole study before it is fitted: its unknowns, their priors, and the data that those foresee."""

import functools
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.analyses.estimates import priors_in_words
from mechfit.app.answers import Priors, Survey, Variable
from mechfit.data.units import pretty
from mechfit.inputs import study
from mechfit.inputs.setup import Setup, as_stated
from mechfit.language.predict import predict
from mechfit.reporting import prior_figures
from mechfit.reporting.text import prior as in_brief
from mechfit.runtime.parallel import numerics

_DRAWS, _SIMULATIONS, _MOST_EXPERIMENTS = 20_000, 64, 4


def set_up(content: dict[str, Any], folder: Path) -> Setup:
    stated = study.stated(content, folder)
    grouping = {name: stated[name] for name in ("pool", "by", "reference", "shared") if name in stated}
    return as_stated(
        stated["model"], stated["data"], settings=stated["settings"], priors=stated.get("priors"), **grouping
    )


@functools.lru_cache(1)
def _set_up(text: str, digest: str) -> Setup:
    return set_up(tomllib.loads(text), Path())


def survey(text: str, digest: str) -> Survey:
    setup = _set_up(text, digest)
    problem, experiments = setup.problem, setup.experiments
    variables = {
        name: Variable(
            each.label,
            each.kind == "param" and not (each.common or each.group),
            pretty(each.unit),
            each.about,
            " or ".join(dict.fromkeys(map(in_brief, said))),
        )
        for name, each in problem.variables.items()
        if any(said := priors_in_words(problem, each))
    }
    return Survey(
        variables,
        list(dict.fromkeys(each.group for each in experiments.values() if each.group)),
        {n: Path(each.file).as_posix() for name, each in experiments.items() for n in (*each.aliases, name)},
    )


def priors(text: str, digest: str) -> Priors:
    problem, rng = _set_up(text, digest).problem, np.random.default_rng(0)
    with numerics():
        values = problem.values(z := problem.draw_prior(rng, _DRAWS))
        foreseen = predict(problem, z[:_SIMULATIONS], rng, prior=True).observables
        shapes = {
            name: prior_figures.shape(first, each.label, each.unit)
            for name, each in problem.variables.items()
            if np.ptp(first := values[name].reshape(_DRAWS, -1)[:, 0]) > 0 and np.isfinite(first).all()
        }
        predictions = []
        for at, experiment in enumerate(list(problem.experiments)[:_MOST_EXPERIMENTS]):
            for each in foreseen.values():
                if each.replica is None or each.value is None or each.number is None:
                    continue
                if (own := np.asarray(each.used) & (each.experiment == at)).any():
                    x, known = each.number if each.x is None else each.x, each.observable
                    labels = known.x_label or known.point, known.name, known.unit, experiment
                    predictions.append(
                        prior_figures.simulations(x[own], each.value[own], each.replica[:, own], *labels)
                    )
    return Priors(
        {name: (each.source, each.alt) for name, each in shapes.items()},
        [(each.source, each.alt) for each in predictions],
    )
