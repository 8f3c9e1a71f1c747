"""How probable each artefact is, and what allowing for it does to the answer."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mechfit.analyses import artefact_findings, as_written, estimates, weighing
from mechfit.analyses.fit import Fit, Section
from mechfit.analyses.weighing import Weighed
from mechfit.errors import listed
from mechfit.keys import Key
from mechfit.results.common import Interval, moments
from mechfit.results.fit import Artefact, Facts, Sentence, Shift


def analyse(fit: Fit, rng: np.random.Generator) -> Section:
    weighed = weighing.of(fit)
    if not weighed:
        return Section()
    counts = Counter(Key.of(each.stated.name, each.key.label) for each in weighed)
    records = {}
    for each in weighed:
        short = Key.of(each.stated.name, each.key.label)
        records[str(short if counts[short] == 1 else each.key)] = _record(fit, each)
    if not (fit.sampled.sound and fit.problem.averages and weighing.is_informative(fit, weighed)):
        return Section(facts=Facts(artefacts=records), methods=[_method(weighed)])

    if fit.brief and not artefact_findings.are_any_evident(weighed):
        # Nothing is then said of the model as written, which may cost a second fit.
        return Section(findings=artefact_findings.of(fit, None, weighed), facts=Facts(artefacts=records))
    written, (refit, groups) = as_written.of(fit, rng)
    earlier = fit.section("refits").facts.refits
    return Section(
        findings=artefact_findings.of(fit, artefact_findings.Written(written, refit), weighed),
        facts=Facts(artefacts=records, refits=[*earlier, refit]),
        groups={f"refits/{len(earlier)}/{path}": group for path, group in groups.items()},
        methods=[_method(weighed)],
    )


def _record(fit: Fit, each: Weighed) -> Artefact:
    is_evident = fit.sampled.sound and weighing.is_evident([each])
    size = None
    if not fit.brief and weighing.are_enough(fit, each.present):
        levels = moments(each.sizes[each.present], each.variable.unit)[:4]
        # A size is mostly relative to the chief constant, and runs off with it.
        size = Interval(*levels, withheld=not is_evident or bool(weighing.left_open(fit, [each])))
    return Artefact(
        probability=each.probability,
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
        effect=None if fit.brief else _shift(fit, each),
    )


def _shift(fit: Fit, each: Weighed) -> Shift | None:
    """Of the chief quantity, unless it is another that the artefact changes."""
    keys = weighing.results(fit, [each]) if fit.sampled.sound else []
    if not keys:
        return None
    key = keys[0]
    if weighing.are_enough(fit, each.present) and weighing.are_enough(fit, ~each.present):
        effects = {key: weighing.effect(fit, each, [key]) for key in keys}
        key = next((key for key, effect in effects.items() if effect and effect.matters), key)
    variable = fit.problem.variables[key.name]

    def given(chosen: np.ndarray) -> Interval | None:
        if not weighing.are_enough(fit, chosen):
            return None
        return Interval(*moments(fit.sampled.scalars[key][chosen], variable.unit)[:4])

    return Shift(str(key), str(Key.of(variable.label, key.label)), given(each.present), given(~each.present))


def _method(weighed: Sequence[Weighed]) -> Sentence:
    named = dict.fromkeys(f"{each.in_a_sentence} ({each.prior_probability:.0%})" for each in weighed)
    return Sentence(
        "The posterior is a Bayesian model average over the presence and absence of these artefacts, each "
        f"with the prior probability given: {listed(named, len(named))}",
        ["averaging"],
    )
