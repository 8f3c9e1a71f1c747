"""What a user asks of a fitted batch: comparisons with a reference, and the chance of beating a threshold."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs

from mechfit.analyses import calls
from mechfit.data import units
from mechfit.data.layout import items
from mechfit.data.screening import Amount, Tier
from mechfit.data.table.columns import folded
from mechfit.errors import InputError, listed, unknown
from mechfit.reporting import batch_order
from mechfit.results.batch import Answer, Batch, Draws, Quantity, Questions, Row
from mechfit.results.fit import Sentence
from mechfit.studies import batch_contrasts

SURE = 0.95  # the probability from which a threshold is answered with yes or no
_THRESHOLD = re.compile(r"\s*([^<>=]*[^<>=\s])\s*([<>])=?\s*(-?\.?\d[^<>]*?)\s*")


class Threshold(NamedTuple):
    name: str
    side: Literal["<", ">"]
    value: str

    @classmethod
    def of(cls, text: str) -> "Threshold":
        match = _THRESHOLD.fullmatch(text.replace("−", "-"))
        if not match:
            raise InputError(
                f'The threshold {text!r} must be a quantity, < or >, and a value, such as "IC50<1uM". In a '
                "terminal it needs its quotes."
            )
        return cls(match[1], "<" if match[2] == "<" else ">", match[3])

    def value_for(self, quantity: Quantity) -> float:
        """In the quantity's unit."""
        text = re.sub(r"^([-+.\deE]+) */", r"\1 1/", self.value)  # as in 0.01/s
        unit = quantity.unit
        is_a_shift = quantity.neutral == 0 and unit in ("K", "degC")
        if is_a_shift or unit.startswith("%"):  # no other unit could be meant, and 2 K are 2 °C
            text = re.sub(r" *(K|°C|degC)$" if is_a_shift else " *%$", "", text)
            unit = ""
        try:
            return units.quantity(self.name, text, unit)
        except InputError:
            wanted = f"a number with a unit such as {quantity.unit}" if quantity.unit else "a plain number"
            raise InputError(f"A threshold of {self.name} must be {wanted}, and not {self.value}.") from None


def stated(
    reference: str | None, targets: str | Sequence[str] | None, thresholds: str | Sequence[str] | None
) -> Questions:
    """What can be refused before any fit is refused here."""
    found = Questions(reference or "", _several(targets), _several(thresholds))
    for each in found.thresholds:
        Threshold.of(each)
    if found.targets and not found.reference:
        raise InputError("A target is what is compared with the reference. Name the reference too.")
    return found


def _several(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def answered(batch: Batch, draws: Draws) -> Batch:
    """A copy of the batch with its questions' columns. If nothing was fitted, the rows say why."""
    questions = batch.asked.questions
    if not (questions.reference or questions.thresholds) or not batch.overview.quantities:
        return batch
    overview = structs.replace(
        batch.overview, quantities=dict(batch.overview.quantities), methods=list(batch.overview.methods)
    )
    rows = {
        name: structs.replace(row, parameters=dict(row.parameters), answers={})
        for name, row in batch.rows.items()
    }
    answers = _Answers(Batch(batch.asked, rows, overview), draws)
    if questions.reference:
        answers.compare(questions.reference, questions.targets)
    for each in questions.thresholds:
        answers.judge(Threshold.of(each))
    if questions.thresholds:
        text = f"A threshold was answered with yes or no where that had a probability of {SURE:.0%} or more"
        overview.methods.append(Sentence(f"{text}, or followed from a bound"))
    return answers.batch


def references(rows: dict[str, Row], reference: str, by: str) -> dict[str, list[str]]:
    """For each row that is compared, the rows that it is set against.

    The reference is a row's name, or else what one label says of some rows, such as a cell line.
    """
    named = [name for name in rows if folded(name) == folded(reference)]
    if named:
        chosen = reference if reference in rows else named[0]
        table = rows[chosen].table
        return {name: [chosen] for name, row in rows.items() if name != chosen and row.table == table}
    titles = (title for row in rows.values() for title, text in row.labels.items() if _same(text, reference))
    title = next(titles, None)
    if title is None:
        texts = [text for row in rows.values() for text in row.labels.values()]
        raise unknown("sample or label", reference, list(dict.fromkeys([*texts, *rows])))

    def family(row: Row) -> object:
        """What a row has in common with its references: its other labels, or at least its plate."""
        if row.fit or title in items(by):
            dividing = row.labels if row.fit else items(by)
            return row.table, *(row.labels.get(each) for each in dividing if each != title)
        return row.table, next(iter(row.wells), row.file)

    chosen_rows: dict[object, list[str]] = {}
    others = []
    for name, row in rows.items():
        if _same(row.labels.get(title, ""), reference):
            chosen_rows.setdefault(family(row), []).append(name)
        else:
            others.append(name)
    return {name: chosen_rows[family(rows[name])] for name in others if family(rows[name]) in chosen_rows}


def _same(text: str, reference: str) -> bool:
    return text.casefold() == reference.strip().casefold()


class _Answers:
    def __init__(self, batch: Batch, draws: Draws) -> None:
        self.batch = batch
        self.draws = draws
        self.quantities = batch.overview.quantities
        self.compared: dict[str, dict[str, Amount]] = {}  # by column and row
        self.kinds: dict[str, str] = {}  # the first column of ratios, and of differences

    def compare(self, reference: str, targets: Sequence[str]) -> None:
        rows = self.batch.rows
        pairs = references(rows, reference, self.batch.asked.by)
        if not pairs:
            raise InputError(f"No sample has {reference} to be compared with. Name another reference.")
        if all(rows[each].verdict in ("fail", "refused") for others in pairs.values() for each in others):
            raise InputError(f"The reference {reference} has no result. Name another reference.")
        for name, others in pairs.items():
            doubtful = any(rows[each].verdict == "warn" for each in others)
            rows[name].against = listed(others, 3) + (" (with a warning)" if doubtful else "")
        columns = [self._column(each) for each in targets] or self._usual_target(list(pairs))
        for column in columns:
            self._compare(column, pairs)
        text = f"Samples were compared with {reference} by pairing their posterior draws"
        self.batch.overview.methods.append(Sentence(f"{text}, and a bound on either gave only a bound"))

    def _usual_target(self, names: Sequence[str]) -> list[str]:
        columns = batch_order.columns(self.batch, [self.batch.rows[name] for name in names])
        return [each for each in columns if self.quantities[each].neutral is None][:1]

    def _compare(self, column: str, pairs: dict[str, list[str]]) -> None:
        rows = self.batch.rows
        of = self.quantities[column]
        kind: batch_contrasts.Kind = "ratio" if of.is_scale else "difference"
        key = f"{column} {kind}"
        label = f"{of.label} {kind}"
        self.kinds.setdefault(kind, key)
        self.quantities[key] = Quantity(
            label,
            "" if of.is_scale else of.unit,
            is_chief=True,
            is_scale=of.is_scale,
            neutral=float(of.is_scale),
        )
        self.compared[key] = {}
        for name, others in pairs.items():
            own = self._amount(name, column)
            if own is None:
                continue
            theirs = list(filter(None, (self._amount(each, column) for each in others)))
            rng = batch_contrasts.random_numbers(self.batch.asked.seed, name)
            joint = bool(rows[name].fit) and rows[name].fit == rows[others[0]].fit
            found = batch_contrasts.against(own, theirs, kind, rng, joint=joint)
            rows[name].parameters[key] = calls.parameter(label, found)
            self.compared[key][name] = found

    def judge(self, threshold: Threshold) -> None:
        column = self._column(threshold.name)
        quantity = self.quantities[column]
        value = threshold.value_for(quantity)
        title = f"{quantity.label} {threshold.side} {value:g} {units.pretty(quantity.unit)}".strip()
        for name, row in self.batch.rows.items():
            own = self._amount(name, column)
            is_called_off = row.call is not None and row.call.tier == Tier.NONE  # its call is its answer
            if own is not None and not (own.withheld and is_called_off):
                row.answers[title] = _answer(own, threshold.side, value)

    def _amount(self, name: str, column: str) -> Amount | None:
        row = self.batch.rows[name]
        if column in self.compared:
            found = self.compared[column].get(name)
            if found and found.is_measured and row.parameters[column].withheld:
                return Amount(found.draws, withheld=True)
            return found
        own = batch_contrasts.amount(name, row, column, self.draws, self.quantities[column])
        if row.call and column in self.batch.overview.ranking:
            return batch_contrasts.as_called(own, row.call.tier)
        return own

    def _column(self, name: str) -> str:
        """By its own name or its label. "ratio" will do for a comparison, and d for Δ."""
        names = {each.label: key for key, each in self.quantities.items()}
        names |= {key: key for key in self.quantities}
        aliases = self.kinds | {text.replace("Δ", "d"): key for text, key in names.items()} | names
        if name not in aliases:
            raise unknown(
                "quantity", name, [key for key, each in self.quantities.items() if not each.is_nuisance]
            )
        return aliases[name]


def _answer(own: Amount, side: Literal["<", ">"], value: float) -> Answer:
    if own.limit:
        own_side, end = own.limit
        is_settled = end >= value if own_side == ">" else end <= value
        if is_settled:
            return Answer("yes" if own_side == side else "no")
    if not own.is_measured:
        return Answer("undecided")
    probability = float(np.mean(own.draws > value if side == ">" else own.draws < value))
    if probability >= SURE:
        return Answer("yes", probability)
    return Answer("no" if probability <= 1 - SURE else "undecided", probability)
