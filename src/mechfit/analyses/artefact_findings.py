"""The artefacts that the data show, and those that they leave open at a cost, as findings."""

from collections.abc import Sequence
from typing import NamedTuple

from mechfit.analyses import consequences, policy, weighing
from mechfit.analyses.consequences import Effect
from mechfit.analyses.fit import Fit
from mechfit.analyses.weighing import Weighed
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.language import artefacts as declared
from mechfit.remedies import Remedy, Setting
from mechfit.results.common import probability_in_words
from mechfit.results.fit import Refit

_CHECK = "artefact"


class Written(NamedTuple):
    """The fit of the model as written, and what is reported of it."""

    fit: Fit
    shown: Refit


class _Said(NamedTuple):
    finding: Finding
    group: str
    names: tuple[str, ...]  # of the artefacts


def of(fit: Fit, written: Written | None, weighed: Sequence[Weighed]) -> list[Finding]:
    """`written` is needed only if any are evident."""
    return _merged([said for own in _by_group(weighed) for said in _findings(fit, written, own)])


def are_any_evident(weighed: Sequence[Weighed]) -> bool:
    return any(map(_evident, _by_group(weighed)))


def _by_group(weighed: Sequence[Weighed]) -> list[list[Weighed]]:
    by_group: dict[str, list[Weighed]] = {}
    for each in weighed:
        by_group.setdefault(each.key.label, []).append(each)
    return list(by_group.values())


def _evident(weighed: Sequence[Weighed]) -> list[Weighed]:
    return [each for each in weighed if weighing.is_evident([each])] or _rivals(weighed)


def _findings(fit: Fit, written: Written | None, weighed: Sequence[Weighed]) -> list[_Said]:
    if not weighing.is_informative(fit, weighed):
        return []
    evident = _evident(weighed)
    unsaid = [each for each in evident if not fit.explained(each.stated.name).intersection(each.experiments)]
    found = []
    if len(unsaid) < len(evident):  # a model's own finding speaks for one, and so tells what has moved
        found += [(Finding("info", _CHECK, _cause(unsaid)), unsaid)] if unsaid else []
    elif evident:
        assert written is not None
        found.append((_of_evident(fit, written, evident), evident))
    for each in sorted(weighed, key=lambda each: -each.probability):
        if each in evident or not weighing.are_enough(fit, ~each.present):
            continue
        effect = weighing.effect(fit, each, weighing.results(fit, [each]))
        if effect and (effect.moved >= policy.MOVED or effect.widened >= policy.TOO_NARROW):
            found.append((_of_unsettled(fit, each, effect), [each]))
    group = weighed[0].key.label
    return [_Said(finding, group, tuple(each.stated.name for each in some)) for finding, some in found]


def _rivals(weighed: Sequence[Weighed]) -> list[Weighed]:
    """The fewest of which one must be present, where the data cannot say which."""
    favoured = [each for each in weighed if each.probability > each.prior_probability]
    favoured.sort(key=lambda each: -each.probability)
    return next(
        (favoured[:count] for count in range(2, len(favoured) + 1) if weighing.is_evident(favoured[:count])),
        [],
    )


def _described(each: Weighed) -> str:
    chance = f"{each.variable.label} (probability {probability_in_words(each.probability)})"
    return f"{chance}: {each.variable.about}." if each.variable.about else f"{chance}."


def _cause(evident: Sequence[Weighed]) -> str:
    if not weighing.is_evident(evident[:1]):
        opening = "The data show one of these artefacts, but not which. The result allows for each."
    elif len(evident) == 1:
        opening = "The data show an artefact, which the result allows for."
    else:
        opening = "The data show artefacts, which the result allows for."
    return " ".join([opening, *map(_described, evident)])


def _of_evident(fit: Fit, written: Written, evident: Sequence[Weighed]) -> Finding:
    has_moved, outcome = _against_as_written(fit, written, evident)
    message = f"{_cause(evident)} {outcome}".strip()
    if not has_moved:
        return Finding("info", _CHECK, message)
    controls = dict.fromkeys(each.stated.control for each in evident if each.stated.control)
    message = " ".join([message, "Another cause of the same shape would look alike.", *controls])
    remedies = tuple(_ruling_out(fit, each, "If a control rules out {}") for each in evident)
    return Finding("warn", _CHECK, message, remedies=remedies)


def _against_as_written(fit: Fit, written: Written, evident: Sequence[Weighed]) -> tuple[bool, str]:
    """Whether a result has moved, and what to say. An interval that only had to be widened is now right."""
    if not written.shown.sound:
        return True, "The fit of the model as written did not converge."
    lost = _now_bounded(fit, written.shown, evident)
    if lost:
        return True, f"The model as written gives a value for {lost[0]}, which is now only bounded."
    keys = weighing.results(fit, evident)
    comparable = [key for key in keys if not written.shown.parameters[key].disowned]
    effect = consequences.of_allowing(fit, {key: written.fit.sampled.scalars[key] for key in comparable})
    if effect and effect.matters:
        return effect.moved >= policy.MOVED, f"Against the model as written, this {effect.words}."
    if comparable != keys:
        label = next(written.shown.parameters[key].label for key in keys if key not in comparable)
        return True, f"The model as written gives no single value for {label}."
    if effect and not weighing.left_open(fit, evident):
        return False, "The model as written gives much the same answer."
    return False, ""


def _now_bounded(fit: Fit, written: Refit, evident: Sequence[Weighed]) -> list[str]:
    """The labels of the quantities in the paper's table that are a value as written, and now a bound."""
    experiments = {name for each in evident for name in each.experiments}
    before = {row.title: row.quantities for row in written.headline}
    found = []
    for row in fit.section("headline").facts.headline:
        if experiments.isdisjoint(row.experiments) or row.title not in before:
            continue
        for name, each in row.quantities.items():
            if each.limit and not before[row.title][name].disowned:
                found.append(each.label)
    return found


def _of_unsettled(fit: Fit, each: Weighed, effect: Effect) -> Finding:
    if each.probability > max(2 * each.prior_probability, 0.5):
        opening = "The data favour an artefact, but do not prove it."
    else:
        opening = "The data neither show nor rule out an artefact."
    message = f"{opening} {_described(each)} Allowing for it {effect.words}. {each.stated.control}"
    return Finding(
        "info", _CHECK, message.strip(), remedies=(_ruling_out(fit, each, "If you can rule out {}"),)
    )


def _ruling_out(fit: Fit, each: Weighed, purpose: str) -> Remedy:
    """The setting keeps whatever else the user has allowed or ruled out."""
    allowed = fit.setup.experiments[each.experiments[0]].applied.artefacts
    setting = Setting(declared.SETTING.name, str(allowed.without(each.stated.name)), each.key.label)
    return Remedy.of(purpose.format(each.in_a_sentence), setting)


def _merged(said: Sequence[_Said]) -> list[Finding]:
    """What several groups have in common is said once."""
    alike: dict[tuple, list[_Said]] = {}
    for each in said:
        alike.setdefault((each.finding.level, each.names, len(each.finding.remedies)), []).append(each)
    found = []
    for first, *others in alike.values():
        message = f"{first.group}: {first.finding.message}" if first.group else first.finding.message
        if others:
            message += (
                f" The same goes for {listed((each.group for each in others), 12)}, with other figures."
            )
        found.append(Finding(first.finding.level, _CHECK, message, remedies=first.finding.remedies))
    return found
