"""How probable each artefact is, and what allowing for it does to the answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mechfit.analyses import as_written, consequences, estimates, policy
from mechfit.analyses.consequences import Effect
from mechfit.analyses.fit import Fit, Section
from mechfit.data.roles import Role
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.keys import Key
from mechfit.language import artefacts as declared
from mechfit.language.trace import Variable
from mechfit.remedies import Remedy, Setting
from mechfit.results.common import Interval, moments, probability_in_words
from mechfit.results.fit import Artefact, Facts, Headline, Refit, Reported, Sentence, Shift

_CHECK = "artefact"


@dataclass(frozen=True, eq=False)
class _Weighed:
    """One artefact, in one group if the fit has several."""

    key: Key
    variable: Variable
    stated: declared.Artefact
    sizes: np.ndarray  # by chain and draw
    prior_probability: float
    experiments: tuple[str, ...]

    @property
    def present(self) -> np.ndarray:
        return self.sizes != 0


class _Written(NamedTuple):
    fit: Fit
    shown: Refit


class _Said(NamedTuple):
    finding: Finding
    group: str
    names: tuple[str, ...]  # of the artefacts


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    weighed = _weighed(fit)
    if not weighed:
        return Section()
    counts = Counter(Key.of(each.stated.name, each.key.label) for each in weighed)
    records = {}
    for each in weighed:
        short = Key.of(each.stated.name, each.key.label)
        records[str(short if counts[short] == 1 else each.key)] = _record(fit, each)
    if not (fit.sampled.sound and fit.problem.averages and _is_informative(fit, weighed)):
        return Section(facts=Facts(artefacts=records), methods=[_method(weighed)])

    written, (refit, groups) = as_written.of(fit, rng)
    earlier = fit.section("refits").facts.refits
    by_group: dict[str, list[_Weighed]] = {}
    for each in weighed:
        by_group.setdefault(each.key.label, []).append(each)
    return Section(
        findings=_merged(
            [said for own in by_group.values() for said in _findings(fit, _Written(written, refit), own)]
        ),
        facts=Facts(artefacts=records, refits=[*earlier, refit]),
        groups={f"refits/{len(earlier)}/{path}": group for path, group in groups.items()},
        methods=[_method(weighed)],
    )


def _weighed(fit: Fit) -> list[_Weighed]:
    problem = fit.problem
    found = []
    for name, sizes in fit.sampled.scalars.items():
        key = Key(name)
        variable = problem.variables[key.name]
        if variable.artefact is None:
            continue
        is_fixed = variable not in problem.program.artefacts
        before = float(sizes.any()) if is_fixed else variable.artefact.probability
        experiments = tuple(problem.structure.sharing(key))
        found.append(_Weighed(key, variable, variable.artefact, sizes, before, experiments))
    return found


def _is_evident(some: Sequence[_Weighed]) -> bool:
    """Whether it is nearly certain that one of them is present, and it is the data that make it so."""
    after = np.any([each.present for each in some], axis=0).mean()
    before = 1 - np.prod([1 - each.prior_probability for each in some])
    is_decisive = after * (1 - before) > np.exp(policy.DECISIVE) * before * (1 - after)
    return bool(after >= policy.NEARLY_CERTAIN and is_decisive)


def _are_enough(fit: Fit, draws: np.ndarray) -> bool:
    return bool(fit.sampled.sound and draws.mean() * fit.sampled.ess >= policy.FEWEST_FOR_AN_INTERVAL)


def _results(fit: Fit, some: Sequence[_Weighed]) -> list[Key]:
    """The measured numbers that these artefacts can reach, the chief one first."""
    experiments = {name for each in some for name in each.experiments}
    sharing = fit.problem.structure.sharing
    keys = [key for key in consequences.watched(fit) if not experiments.isdisjoint(sharing(key))]
    if fit.problem.structure.headline:
        return keys
    return sorted(keys, key=lambda key: fit.problem.variables[key.name].role is not Role.AFFINITY)


def _record(fit: Fit, each: _Weighed) -> Artefact:
    is_evident = fit.sampled.sound and _is_evident([each])
    size = None
    if _are_enough(fit, each.present):
        levels = moments(each.sizes[each.present], each.variable.unit)[:4]
        # A size is mostly relative to the chief constant, and runs off with it.
        size = Interval(*levels, withheld=not is_evident or bool(_left_open(fit, [each])))
    return Artefact(
        probability=each.present.mean(),
        prior_probability=each.prior_probability,
        evident=is_evident,
        name=each.stated.name,
        variable=str(each.key),
        label=each.variable.label,
        about=each.variable.about,
        control=each.stated.control,
        size_about=each.stated.size,
        size_unit=each.variable.unit,
        size_prior=estimates.priors_in_words(fit.problem, each.variable)[0],
        size=size,
        effect=_shift(fit, each),
    )


def _shift(fit: Fit, each: _Weighed) -> Shift | None:
    """Of the chief quantity, unless it is another that the artefact changes."""
    keys = _results(fit, [each]) if fit.sampled.sound else []
    if not keys:
        return None
    key = keys[0]
    if _are_enough(fit, each.present) and _are_enough(fit, ~each.present):
        effects = {key: _effect(fit, each, [key]) for key in keys}
        key = next((key for key, effect in effects.items() if effect and effect.matters), key)
    variable = fit.problem.variables[key.name]

    def given(chosen: np.ndarray) -> Interval | None:
        if not _are_enough(fit, chosen):
            return None
        return Interval(*moments(fit.sampled.scalars[key][chosen], variable.unit)[:4])

    return Shift(str(key), str(Key.of(variable.label, key.label)), given(each.present), given(~each.present))


def _effect(fit: Fit, each: _Weighed, keys: Sequence[Key]) -> Effect | None:
    """Of allowing for it, against ruling it out."""
    return consequences.of_allowing(fit, {key: fit.sampled.scalars[key][~each.present] for key in keys})


def _findings(fit: Fit, written: _Written, weighed: Sequence[_Weighed]) -> list[_Said]:
    if not _is_informative(fit, weighed):
        return []
    evident = [each for each in weighed if _is_evident([each])] or _rivals(weighed)
    unsaid = [each for each in evident if not fit.explained(each.stated.name).intersection(each.experiments)]
    found = []
    if len(unsaid) < len(evident):  # a model's own finding speaks for one, and so tells what has moved
        found += [(Finding("info", _CHECK, _cause(unsaid)), unsaid)] if unsaid else []
    elif evident:
        found.append((_of_evident(fit, written, evident), evident))
    for each in sorted(weighed, key=lambda each: -each.present.mean()):
        if each in evident or not _are_enough(fit, ~each.present):
            continue
        effect = _effect(fit, each, _results(fit, [each]))
        if effect and (effect.moved >= policy.MOVED or effect.widened >= policy.TOO_NARROW):
            found.append((_of_unsettled(fit, each, effect), [each]))
    group = weighed[0].key.label
    return [_Said(finding, group, tuple(each.stated.name for each in some)) for finding, some in found]


def _chief(rows: Sequence[Headline], some: Sequence[_Weighed]) -> list[Reported]:
    """The first cell of the paper's table, in each row that these artefacts can reach."""
    experiments = {name for each in some for name in each.experiments}
    return [
        each for row in rows if experiments & set(row.experiments) for each in [*row.quantities.values()][:1]
    ]


def _is_informative(fit: Fit, some: Sequence[_Weighed]) -> bool:
    """Whether the data measure anything, or at least bound the chief quantity."""
    chief = _chief(fit.section("headline").facts.headline, some)
    return bool(_results(fit, some)) or any(each.limit for each in chief)


def _left_open(fit: Fit, some: Sequence[_Weighed]) -> list[Reported]:
    """The chief quantity, where the data do not measure it."""
    chief = _chief(fit.section("headline").facts.headline, some)
    return [each for each in chief if each.limit or each.withheld]


def _rivals(weighed: Sequence[_Weighed]) -> list[_Weighed]:
    """The fewest of which one must be present, where the data cannot say which."""
    favoured = [each for each in weighed if each.present.mean() > each.prior_probability]
    favoured.sort(key=lambda each: -each.present.mean())
    return next(
        (favoured[:count] for count in range(2, len(favoured) + 1) if _is_evident(favoured[:count])), []
    )


def _described(each: _Weighed) -> str:
    chance = f"{each.variable.label} (probability {probability_in_words(each.present.mean())})"
    return f"{chance}: {each.variable.about}." if each.variable.about else f"{chance}."


def _cause(evident: Sequence[_Weighed]) -> str:
    if not _is_evident(evident[:1]):
        opening = "The data show one of these artefacts, but not which. The result allows for each."
    elif len(evident) == 1:
        opening = "The data show an artefact, which the result allows for."
    else:
        opening = "The data show artefacts, which the result allows for."
    return " ".join([opening, *map(_described, evident)])


def _of_evident(fit: Fit, written: _Written, evident: Sequence[_Weighed]) -> Finding:
    has_moved, outcome = _against_as_written(fit, written, evident)
    message = f"{_cause(evident)} {outcome}".strip()
    if not has_moved:
        return Finding("info", _CHECK, message)
    controls = dict.fromkeys(each.stated.control for each in evident if each.stated.control)
    message = " ".join([message, "Another cause of the same shape would look alike.", *controls])
    remedies = tuple(_ruling_out(fit, each, "If a control rules out {}") for each in evident)
    return Finding("warn", _CHECK, message, remedies=remedies)


def _against_as_written(fit: Fit, written: _Written, evident: Sequence[_Weighed]) -> tuple[bool, str]:
    """Whether a result has moved, and what to say. An interval that only had to be widened is now right."""
    if not written.shown.sound:
        return True, "The fit of the model as written did not converge."
    left_open = _left_open(fit, evident)
    if left_open and not any(each.disowned for each in _chief(written.shown.headline, evident)):
        return (
            True,
            f"The model as written gives a value for {left_open[0].label}, which is now only bounded.",
        )
    keys = _results(fit, evident)
    comparable = [key for key in keys if not written.shown.parameters[key].disowned]
    effect = consequences.of_allowing(fit, {key: written.fit.sampled.scalars[key] for key in comparable})
    if effect and effect.matters:
        return effect.moved >= policy.MOVED, f"Against the model as written, this {effect.words}."
    if comparable != keys:
        label = next(written.shown.parameters[key].label for key in keys if key not in comparable)
        return True, f"The model as written gives no single value for {label}."
    return False, "The model as written gives much the same answer." if effect and not left_open else ""


def _of_unsettled(fit: Fit, each: _Weighed, effect: Effect) -> Finding:
    if each.present.mean() > max(2 * each.prior_probability, 0.5):
        opening = "The data favour an artefact, but do not prove it."
    else:
        opening = "The data neither show nor rule out an artefact."
    message = f"{opening} {_described(each)} Allowing for it {effect.words}. {each.stated.control}"
    return Finding(
        "info", _CHECK, message.strip(), remedies=(_ruling_out(fit, each, "If you can rule out {}"),)
    )


def _ruling_out(fit: Fit, each: _Weighed, purpose: str) -> Remedy:
    """The setting keeps whatever else the user has allowed or ruled out."""
    allowed = fit.setup.experiments[each.experiments[0]].applied.artefacts
    setting = Setting(declared.SETTING.name, str(allowed.without(each.stated.name)), each.key.label)
    return Remedy.of(purpose.format(_in_a_sentence(each.variable.label)), setting)


def _in_a_sentence(label: str) -> str:
    """Its first letter is lowered, unless it opens a symbol such as DMSO or Kd."""
    first = label.split()[0]
    is_word = first == "A" or (first[1:].islower() and (len(first) > 2 or first == "An"))
    return label[0].lower() + label[1:] if is_word else label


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


def _method(weighed: Sequence[_Weighed]) -> Sentence:
    named = dict.fromkeys(
        f"{_in_a_sentence(each.variable.label)} ({each.prior_probability:.0%})" for each in weighed
    )
    return Sentence(
        "The posterior is a Bayesian model average over the presence and absence of these artefacts, each "
        f"with the prior probability given: {listed(named, len(named))}",
        ["averaging"],
    )
