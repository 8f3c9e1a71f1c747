"""A whole study before it is fitted: its experiments, its unknowns, and the data that the priors foresee."""

import threading
import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.analyses import compiling
from mechfit.analyses.estimates import priors_in_words
from mechfit.data.units import pretty
from mechfit.inputs import study
from mechfit.inputs.addresses import Address
from mechfit.inputs.experiments import Experiment
from mechfit.inputs.setup import Setup, as_stated
from mechfit.keys import Key
from mechfit.language.artefacts import SETTING
from mechfit.language.predict import predict
from mechfit.language.problem import Problem
from mechfit.reporting import prior_figures
from mechfit.reporting.text import prior as in_brief
from mechfit.runtime.jax_setup import caching
from mechfit.runtime.parallel import numerics
from mechfit.runtime.progress import listening
from mechfit.views.records import ArtefactView, ExperimentView, Image, Origin, StudyView, UnknownView

_DRAWS = 20_000
_SIMULATIONS = 64
_MOST_EXPERIMENTS_DRAWN = 4


def of_study(text: str, folder: str | Path = ".", *, pictures: bool = False) -> StudyView:
    """What a study file with this `text` would fit, if it lay in `folder`. `pictures` draws the priors."""
    stated = study.stated(tomllib.loads(text), Path(folder))
    setup = _set_up(stated, stated["settings"])
    others = {key: value for key, value in stated["settings"].items() if Key(key).name != SETTING.name}
    # A model says nothing of an artefact that is ruled out, so it is asked again with all of them allowed.
    with_all = setup if others == stated["settings"] else _set_up(stated, others)
    shapes, predictions = _pictures(setup.problem) if pictures else ({}, [])
    unknowns = _unknowns(setup.problem, shapes)
    return StudyView(_experiments(setup.experiments), unknowns, predictions, _artefacts(with_all.problem))


def compile_study(text: str, folder: str | Path = ".", *, cancel: threading.Event | None = None) -> None:
    """Compile what the fit of such a study will need, so that it starts at once when it is asked for."""
    with listening(False, cancel):
        stated = study.stated(tomllib.loads(text), Path(folder))
        compiling.before_a_fit(_set_up(stated, stated["settings"]).problem)


def _set_up(stated: Mapping[str, Any], settings: Mapping[str, object]) -> Setup:
    grouping = {name: stated[name] for name in ("pool", "by", "reference", "shared") if name in stated}
    return as_stated(
        stated["model"], stated["data"], settings=settings, priors=stated.get("priors"), **grouping
    )


def _artefacts(problem: Problem) -> dict[str, list[ArtefactView]]:
    found: dict[str, dict[str, ArtefactView]] = {}
    for name, variable in problem.variables.items():
        stated = variable.artefact
        if stated is None:
            continue
        view = ArtefactView(stated.name, variable.label, variable.about, stated.control, stated.probability)
        for owner in problem.structure.owners(name):
            found.setdefault(problem.models[owner].model.name, {})[stated.name] = view
    return {model: list(own.values()) for model, own in found.items()}


def _experiments(experiments: Mapping[str, Experiment]) -> dict[str, ExperimentView]:
    # For each experiment and each of its files, the most particular of its addresses, which comes last.
    parts = {
        name: {alias.source: alias.part for alias in each.aliases if isinstance(alias, Address)}
        for name, each in experiments.items()
    }
    counts = Counter(table for own in parts.values() for table in own)
    return {
        name: ExperimentView(
            [Origin(table, part if counts[table] > 1 else "") for table, part in parts[name].items()],
            each.group,
        )
        for name, each in experiments.items()
    }


def _unknowns(problem: Problem, shapes: Mapping[str, Image]) -> dict[str, UnknownView]:
    found = {}
    for name, variable in problem.variables.items():
        priors = priors_in_words(problem, variable)
        if any(priors) and not variable.artefact:
            found[name] = UnknownView(
                label=variable.label,
                unit=pretty(variable.unit),
                about=variable.about,
                prior=" or ".join(dict.fromkeys(map(in_brief, priors))),
                is_parameter=variable.kind == "param" and not variable.common and not variable.group,
                shape=shapes.get(name),
            )
    return found


def _pictures(problem: Problem) -> tuple[dict[str, Image], list[Image]]:
    rng = np.random.default_rng(0)
    with caching(), numerics():
        draws = problem.draw_prior(rng, _DRAWS)
        return _shapes(problem, draws), _predictions(problem, draws[:_SIMULATIONS], rng)


def _shapes(problem: Problem, draws: np.ndarray) -> dict[str, Image]:
    values = problem.values(draws)
    shapes = {}
    for name, variable in problem.variables.items():
        first = values[name].reshape(len(draws), -1)[:, 0]
        if not variable.artefact and np.ptp(first) > 0 and np.isfinite(first).all():
            figure = prior_figures.shape(first, variable.label, variable.unit)
            shapes[name] = Image(figure.source, figure.alt)
    return shapes


def _predictions(problem: Problem, draws: np.ndarray, rng: np.random.Generator) -> list[Image]:
    foreseen = predict(problem, draws, rng, prior=True).observables
    images = []
    for index, experiment in enumerate(list(problem.experiments)[:_MOST_EXPERIMENTS_DRAWN]):
        for each in foreseen.values():
            if each.replica is None or each.value is None or each.number is None:
                continue
            own = np.asarray(each.used) & (each.experiment == index)
            if not own.any():
                continue
            x = each.number if each.x is None else each.x
            observable = each.observable
            figure = prior_figures.simulations(
                x[own],
                each.value[own],
                each.replica[:, own],
                observable.x_label or observable.point,
                observable.name,
                observable.unit,
                experiment,
            )
            images.append(Image(figure.source, figure.alt, experiment))
    return images
