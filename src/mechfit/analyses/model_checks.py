"""Run each model's own checks and panels on its experiments."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mechfit.analyses import calls, residuals
from mechfit.analyses.fit import Fit, Section
from mechfit.data import close_calls
from mechfit.data.checks import Bound, ExperimentFit
from mechfit.data.panels import Panel, Table
from mechfit.data.record import family_of
from mechfit.data.roles import MissingRole
from mechfit.data.screening import Call, Specimen
from mechfit.errors import listed
from mechfit.findings import Diagnosis, Finding
from mechfit.keys import Key
from mechfit.language.problem import Problem
from mechfit.results.common import Limit, Remarks
from mechfit.results.fit import Facts, Sentence
from mechfit.runtime.authorship import explained

_MOST_ALIKE = 2


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    problem = fit.problem
    sampled = fit.sampled
    prior = fit.prior
    forecast = fit.forecast
    posterior = {name: np.concatenate(draws) for name, draws in sampled.values.items()}
    outliers = {
        name: residuals.outliers(each) | fit.set_aside(name)
        for name, each in forecast.observables.items()
        if each.used is not None
    }
    raised: list[tuple[str, Finding]] = []
    called: dict[str, Call] = {}
    measured: list[tuple[str, Specimen]] = []
    drawn = []
    thumbnails = []
    is_close = False
    for index, (name, (model, options)) in enumerate(problem.models.items()):
        points = {key: np.asarray(forecast.observables[key].experiment) == index for key in outliers}
        centres = {key: forecast.observables[key].fitted for key, own in points.items() if own.any()}
        share = ExperimentFit(
            experiment=problem.experiments[name],
            options=dict(options),
            sound=sampled.sound,
            posterior=_share(problem, posterior, name),
            prior=_share(problem, prior, name),
            predicted={key: centre[:, points[key]] for key, centre in centres.items() if centre is not None},
            exposed=forecast.exposed[index],
            roles=problem.structure.roles(name),
            bounds=_bounds(fit, name),
            artefacts=_artefacts(problem, posterior, name),
            outliers={key: outliers[key][points[key]] & sampled.sound for key in centres},
        )
        with close_calls.noting() as noted:
            returned = [each for check in model.checks for each in _called(check, share)]
        is_close |= noted.any
        for said in returned:
            if isinstance(said, Specimen):
                measured.append((name, said))
            elif not isinstance(said, Call):
                raised.append((name, _keyed(problem, name, said)))
            elif sampled.sound:
                called[name] = said  # a model's own check comes after its family's
        if index == 0:
            thumbnails = _called(family_of(share.experiment).thumbnail, share)
        if not fit.brief:
            drawn += [(name, each) for panel in model.panels for each in _called(panel, share)]
    raised = [(name, _weighed(problem, each, raised)) for name, each in raised]
    causes = [(name, each) for name, each in raised if isinstance(each, Diagnosis) and not each.refit]
    explained = [(check, name) for name, each in causes for check in each.explains]
    explained += [(check, name) for name, call in called.items() for check in call.explains]
    kinds: dict[tuple, list[tuple[str, Finding]]] = {}
    for name, each in raised:
        if (each.check, name) not in explained:
            bounded = (Key(key).name for key in each.limits)
            kinds.setdefault((each.level, each.check, *bounded, *each.refit.items()), []).append((name, each))
    findings = [merged for each in kinds.values() for merged in _merged(problem, each)]
    trials = [each for each in findings if isinstance(each, Diagnosis) and each.refit]
    remarks = {key: Remarks(withheld=True) for _, each in causes for key in each.withheld}
    remarks |= {key: Remarks(limit=Limit(*limit)) for each in findings for key, limit in each.limits.items()}
    remarks |= calls.remarks(problem, called)
    specimens = calls.named(measured)
    described = (text for each in problem.experiments.values() for text in family_of(each).methods)
    return Section(
        facts=Facts(
            calls={name: calls.stored(each) for name, each in called.items()},
            specimens={name: calls.stored_specimen(each) for name, each in specimens.items()},
        ),
        specimens=specimens,
        thumbnail=next(iter(thumbnails), None),
        findings=[each for each in findings if each not in trials],
        methods=[Sentence(text) for text in dict.fromkeys(described)],
        trials=trials,
        is_close=is_close,
        explained=explained,
        remarks=remarks,
        panels=[(name, each) for name, each in drawn if isinstance(each, Panel)],
        tables=[(name, each) for name, each in drawn if isinstance(each, Table)],
    )


def _bounds(fit: Fit, experiment: str) -> dict[str, Bound]:
    structure = fit.problem.structure
    keys = {name: structure.key(name, experiment) for name in structure.roles(experiment)}
    return {name: fit.limits.reported[key] for name, key in keys.items() if key in fit.limits.reported}


def _keyed(problem: Problem, experiment: str, finding: Finding) -> Finding:
    """With its quantities named as they are in the whole fit."""

    def key(name: str) -> str:
        return problem.structure.key(name, experiment)

    finding = replace(finding, limits={key(name): limit for name, limit in finding.limits.items()})
    if not isinstance(finding, Diagnosis):
        return finding
    scalar = (name for name in finding.withheld if not problem.variables[name].shape)
    return replace(finding, withheld=tuple(map(key, scalar)), experiments=(experiment,))


def _weighed(problem: Problem, finding: Finding, raised: list[tuple[str, Finding]]) -> Finding:
    """What one experiment cannot measure, another that shares it may."""
    if not isinstance(finding, Diagnosis) or finding.refit:
        return finding
    alike = {name for name, each in raised if each.check == finding.check}
    if all(alike.issuperset(problem.structure.sharing(key)) for key in finding.withheld):
        return replace(finding, message=f"{finding.message} {finding.advice}".strip(), advice="")
    return Finding("info", finding.check, f"{finding.message} The result rests on the other experiments.")


def _own(problem: Problem, values: Mapping[str, np.ndarray], experiment: str) -> dict[str, np.ndarray]:
    found = {}
    for name, draws in values.items():
        axis = problem.structure.axis(name)
        if experiment in problem.structure.owners(name):
            found[name] = draws[:, axis.rows[experiment]] if axis else draws
    return found


def _share(problem: Problem, values: Mapping[str, np.ndarray], experiment: str) -> dict[str, np.ndarray]:
    own = _own(problem, values, experiment)
    return {name: draws for name, draws in own.items() if not problem.variables[name].artefact}


def _artefacts(problem: Problem, values: Mapping[str, np.ndarray], experiment: str) -> dict[str, np.ndarray]:
    """The model as written is judged as it is when the user allows for none."""
    if problem.is_as_written:
        return {}
    found = {}
    for name, draws in _own(problem, values, experiment).items():
        artefact = problem.variables[name].artefact
        if artefact:
            found[artefact.name] = draws
    return found


def _called(function: Callable[[ExperimentFit], Any], fit: ExperimentFit) -> list[Any]:
    try:
        result = function(fit)
    except MissingRole:
        return []
    except Exception as error:
        name = getattr(function, "__name__", type(function).__name__)
        raise explained(error, f"The model's check or panel {name}") from error
    return [] if result is None else list(result) if isinstance(result, list | tuple) else [result]


def _strength(named: tuple[str, tuple[str, float]]) -> float:
    """Of several limits on one quantity, the weakest is reported."""
    side, value = named[1]
    return value if side == ">" else -value


def _merged(problem: Problem, found: list[tuple[str, Finding]]) -> list[Finding]:
    """Findings of one kind. What several experiments have in common is said once."""
    by_message: dict[str, list[str]] = {}
    for name, finding in found:
        by_message.setdefault(finding.message, []).append(name)
    name, first = found[0]
    limits = sorted((pair for _, each in found for pair in each.limits.items()), key=_strength, reverse=True)
    first = replace(first, limits=dict(limits))
    alike = [
        other for other, applied in problem.models.items() if applied.model is problem.models[name].model
    ]
    messages = [
        message
        if names == alike and (len(names) > 1 or len(problem.models) == 1 or first.level == "info")
        else f"{listed(problem.arrangement.briefly(names), 6)}: {message}"
        for message, names in by_message.items()
    ]
    if isinstance(first, Diagnosis):
        first = replace(first, experiments=tuple(name for name, _ in found))
    if len(messages) > (1 if first.refit else _MOST_ALIKE):
        others = [other for names in list(by_message.values())[1:] for other in names]
        others = problem.arrangement.briefly(others)
        messages = [f"{messages[0]} The same goes for {listed(others, 12)}, with other figures."]
    return [replace(first, message=message) for message in messages]
