"""What a fit allowed for, and the answer of the model as written, in the words that every face uses."""

from typing import NamedTuple

from mechfit.data.units import pretty
from mechfit.errors import listed
from mechfit.keys import Key
from mechfit.reporting.rounding import Scale, estimate, minus
from mechfit.results.common import Interval, probability_in_words
from mechfit.results.fit import Artefact, Summary

_MOST_LISTED = 24


class Case(NamedTuple):
    """A quantity with an artefact, or without it."""

    median: str
    interval: str


class Row(NamedTuple):
    of: Artefact
    group: str
    before: str
    after: str
    size: str
    quantity: str  # with its unit
    present: Case
    absent: Case

    @property
    def variable(self) -> str:
        return Key(self.of.variable).name

    @property
    def prior(self) -> str:
        return minus(f"{self.of.size_prior} {pretty(self.of.size_unit)}".strip())


def rows(summary: Summary) -> list[Row]:
    """Within each group, the most probable come first."""
    groups = list(dict.fromkeys(Key(key).label for key in summary.artefacts))
    found = [_row(summary, each, Key(key).label) for key, each in summary.artefacts.items()]
    return sorted(found, key=lambda row: (groups.index(row.group), -row.of.probability))


def _row(summary: Summary, each: Artefact, group: str) -> Row:
    chances = probability_in_words(each.prior_probability), probability_in_words(each.probability)
    energy = summary.request.energy
    size = ""
    if each.size and not each.size.withheld:
        size = "{} ({})".format(*estimate(each.size, energy))
        size = f"{size} {Scale.of(each.size, energy).unit}".strip()
    if each.effect is None:
        return Row(each, group, *chances, size, "", Case("", ""), Case("", ""))
    scale = Scale.of(summary.parameters[each.effect.quantity], energy)

    def case(given: Interval | None) -> Case:
        return Case(*estimate(given, energy, like=scale)) if given else Case("", "too improbable")

    quantity = scale.axis(Key(each.effect.label).name if group else each.effect.label)
    return Row(each, group, *chances, size, quantity, case(each.effect.present), case(each.effect.absent))


def in_a_line(summary: Summary) -> str:
    """Each by the name that rules it out. Where groups have their own, only the likely ones get a figure."""
    ranked = sorted(summary.artefacts.items(), key=lambda pair: -pair[1].probability)
    chances = {key: f"{key} {probability_in_words(each.probability)}" for key, each in ranked}
    if not any(Key(key).label for key in chances):
        return f"Artefacts allowed for, with their probabilities: {listed(chances.values(), _MOST_LISTED)}"
    names = dict.fromkeys(each.name for each in summary.artefacts.values())
    likely = listed((chances[key] for key, each in ranked if each.probability > 0.5), _MOST_LISTED)
    return f"Artefacts allowed for: {listed(names, _MOST_LISTED)}. More likely than not: {likely or 'none'}"


def sheet(summary: Summary) -> list[list[str]]:
    """For a spreadsheet, with its header."""

    def cell(case: Case) -> str:
        return f"{case.median} ({case.interval})" if case.median else ""

    header = ["artefact", "group", "prior probability", "probability", "quantity", "if present", "if absent"]
    body = [
        [row.of.label, row.group, row.before, row.after, row.quantity, cell(row.present), cell(row.absent)]
        for row in rows(summary)
    ]
    return [header, *body]
