"""Give no estimate of what the data do not measure, and say so where the model's own checks have not."""

from collections.abc import Mapping

import numpy as np

from mechfit.analyses import limits
from mechfit.analyses.fit import Fit, Section
from mechfit.data import units
from mechfit.data.checks import Bound
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.keys import Key, by_headline
from mechfit.results.common import Limit, Remarks
from mechfit.results.fit import Sentence

_MOST_NAMED = 6


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    said = fit.section("model_checks").remarks
    bounds = {key: each for key, each in fit.limits.reported.items() if key not in said}
    remarks = {str(key): remark(each) for key, each in bounds.items()}
    remarks |= {str(key): Remarks(withheld=True) for key in bounds if _is_idle(fit, key)}
    remarks |= {key: each for key, each in said.items() if each.withheld or each.limit}
    unsaid = {
        key: each for key, each in bounds.items() if each.follows not in said and _is_a_result(fit, key)
    }
    if not unsaid:
        return Section(remarks=remarks)
    method = "A quantity whose range is ended by a prior is given only as a bound, or not at all"
    return Section(findings=[_finding(fit, unsaid)], remarks=remarks, methods=[Sentence(method)])


def remark(bound: Bound) -> Remarks:
    if bound.limit is None:
        return Remarks(withheld=True)
    return Remarks(limit=Limit(bound.sides[0].sign, bound.limit))


def _is_without_signal(fit: Fit, key: Key) -> bool:
    """Whether the model's checks withhold the chief quantity in all its experiments, and say why."""
    structure = fit.problem.structure
    runs = structure.sharing(key)
    if not fit.explained_by_the_model("bound").issuperset(runs):
        return False
    said = fit.section("model_checks").remarks
    withheld = {Key(each) for each, remarks in said.items() if remarks.withheld}
    chief = [each for each in withheld if not structure.headline or each.name == structure.headline[0]]
    return {run for each in chief for run in structure.sharing(each)}.issuperset(runs)


def _is_idle(fit: Fit, key: Key) -> bool:
    """Whether a bound on it would say nothing, as one on a flat curve's plateau does."""
    is_sought = limits.is_a_result(fit.problem, key) and key not in fit.limits.stated
    return not is_sought and _is_without_signal(fit, key)


def _is_a_result(fit: Fit, key: Key) -> bool:
    """Not a nuisance or a control's, and not in an experiment whose lack of a signal has been named."""
    problem = fit.problem
    runs = problem.structure.sharing(key)
    if all(fit.setup.experiments[run].control or run in fit.explained_by_the_model("bound") for run in runs):
        return False
    return limits.is_a_result(problem, key)


def _finding(fit: Fit, bounds: Mapping[Key, Bound]) -> Finding:
    problem = fit.problem
    keys = sorted(bounds, key=lambda key: bounds[key].follows is not None)
    keys = by_headline(keys, problem.structure.headline)
    bounded = [_stated(fit, key, bounds[key]) for key in keys if bounds[key].limit is not None]
    unmeasured = [key for key in keys if bounds[key].limit is None]
    sentences = []
    if bounded:
        sentences.append(f"The data give only a bound: {listed(bounded, _MOST_NAMED)}. Report that.")
    if unmeasured:
        sentences.append(f"The data do not measure {listed(unmeasured, _MOST_NAMED)}.")
    measured = _measured_together(fit, bounds)
    if measured:
        sentences.append(f"They do measure {listed(measured, _MOST_NAMED)}.")
    # Whoever states a value does not expect these data to measure it.
    is_expected = all((bounds[key].follows or key) in fit.limits.stated for key in keys)
    return Finding("info" if is_expected else "warn", "bound", " ".join(sentences))


def _stated(fit: Fit, key: Key, bound: Bound) -> str:
    assert bound.limit is not None
    factor, unit = units.in_energy(fit.problem.variables[key.name].unit, fit.request.energy)
    limit = units.written(factor * bound.limit, unit, 3).replace("-", "−")
    return f"{key} is {bound.sides[0].name.lower()} {limit}"


def _measured_together(fit: Fit, bounds: Mapping[Key, Bound]) -> list[Key]:
    """The model's own quantities that are made of several open ones, and are not open themselves."""
    problem = fit.problem
    opened = {key.name for key in bounds}
    return [
        key
        for key in map(Key, fit.sampled.mixing)
        if key not in fit.limits.reported and len(problem.structure.depends_on[key.name] & opened) > 1
    ]
