"""A batch in words: for the terminal, the head of its page, and a paper's methods."""

from collections import Counter
from collections.abc import Sequence

from mechfit.data import layout
from mechfit.errors import listed
from mechfit.remedies import Wording, in_words, spelled_out
from mechfit.reporting import batch_order, text
from mechfit.reporting.batch_order import Listing, Standing
from mechfit.reporting.canvas import shortened
from mechfit.reporting.methods import cited
from mechfit.reporting.rounding import Scale, estimate, minus
from mechfit.results.batch import Batch, Plate, Row
from mechfit.results.fit import Energy, Parameter, Sentence

CAPTION = (
    "Each quantity has its posterior median, and the low and high ends of its 95% interval. A bound has only "
    "its one end, and what the data do not measure is left empty."
)
_ALL_LISTED = 24  # a table of no more rows is printed whole
_BEST_LISTED = 10
_MOST_FAULTS = 12
_MOST_PLATES = 8
_MOST_COLUMNS = 2
_LONGEST_NAME = 36


def statement(batch: Batch) -> str:
    """Of the fits, and first of any specimens that they measured."""
    specimens = [row.verdict for row in batch.rows.values() if row.fit]
    fitted = _of_verdicts(
        [row.verdict for row in batch.rows.values() if not row.table], batch_order.kind(batch)
    )
    return f"{_of_verdicts(specimens, 'specimen')} {fitted}" if specimens else fitted


def _of_verdicts(verdicts: Sequence[str], kind: str) -> str:
    counts = Counter(verdicts)
    said = {"pass": "passed", "warn": "had warnings", "fail": "failed", "refused": "could not be fitted"}
    outcomes = listed(f"{counts[verdict]:,} {how}" for verdict, how in said.items() if counts[verdict])
    return f"Of {len(verdicts):,} {kind}{'' if len(verdicts) == 1 else 's'}, {outcomes}."


def outcomes(listing: Listing) -> Counter[tuple[str, Standing]]:
    """How many rows have each call, in the order of the calls' tiers."""
    calls = [row.call for row in listing.rows.values() if row.call]
    named = [(each.outcome, batch_order.OF_A_CALL[each.tier]) for each in calls]
    return Counter(sorted(named, key=lambda each: each[1]))


def remarks(batch: Batch, listing: Listing) -> list[str]:
    """What the top of a ranked table does not show."""
    found = []
    is_alone = len(listing.rows) == len(batch.rows)
    counts = outcomes(listing)
    if counts:
        said = listed((f"{name} ({count:,})" for (name, _), count in counts.items()), len(counts))
        found.append(f"Calls: {said}." if is_alone else f"Calls of the {listing.title.lower()}: {said}.")
    if any(row.against for row in listing.rows.values()):
        found.append(f"The comparisons are against {batch.asked.questions.reference}.")
    if listing.ranked and listing.beyond:
        label = batch.overview.quantities[listing.ranked].label
        end = "an upper" if batch.overview.ranking[listing.ranked] == "lowest" else "a lower"
        names = listed(map(shortened, listing.beyond), 5)
        found.append(
            f"There is only {end} bound of {label} for {names}, which may belong among the top ranks."
        )
    return found


def wells(row: Row, *, with_plates: bool) -> str:
    return "; ".join(
        f"{plate}: {' '.join(own)}" if with_plates else " ".join(own) for plate, own in row.wells.items()
    )


def contents(batch: Batch, row: Row) -> str:
    """What a row's labels add to its name, which may be only that of a well."""
    if row.fit:
        return ""
    naming = {"file", *layout.items(batch.asked.by)}
    return ", ".join(
        _labelled(title, text) for title, text in row.labels.items() if text and title not in naming
    )


def _labelled(title: str, text: str) -> str:
    """A number needs its heading, which has its unit."""
    return f"{title} {text}" if text[0].isdigit() else text


def figures(plate: Plate) -> str:
    return ", ".join(f"{name} {minus(_figure(value))}" for name, value in plate.figures.items())


def _figure(value: float) -> str:
    """Z′ is usually given to two decimals. A percentage needs fewer."""
    if abs(value) < 1:
        return f"{value:.2f}"
    return f"{value:.1f}" if abs(value) < 10 else f"{value:.0f}"


def in_a_cell(each: Parameter | None, energy: Energy) -> str:
    if each is None:
        return ""
    median, interval = estimate(each, energy)
    if each.withheld or each.modes or each.conflict:
        return median
    number = f"{median} {Scale.of(each, energy).unit}".strip()
    return number if each.limit or each.low == each.high else f"{number} ({interval})"


def plain(batch: Batch, wording: Wording = in_words) -> str:
    """Of many samples, only the best are listed, and those that gave no numbers."""
    listings = batch_order.listings(batch)
    measuring = {row.fit for row in batch.rows.values()}  # such a fit is only a means to its specimens
    shown = [each for each in listings if measuring.isdisjoint(each.rows)]
    lost = [(name, row) for name, row in batch.rows.items() if row.verdict in ("fail", "refused")]
    faults = [
        f"{row.verdict}: {name}: {spelled_out(finding.message, finding.remedies, wording)}"
        for name, row in lost
        for finding in row.findings[:1]
        if not (row.fit and batch.rows[row.fit].verdict == "fail")
    ]
    if len(faults) > _MOST_FAULTS:
        faults[_MOST_FAULTS:] = [f"and {len(faults) - _MOST_FAULTS:,} more, which the table lists"]
    parts = [
        *(_table(batch, each) for each in shown),
        text.wrapped(_of_plates(batch, wording)),
        text.wrapped([f"{each.level}: {each.text}" for each in batch.overview.findings] + faults),
        text.wrapped([statement(batch), *(line for each in listings for line in remarks(batch, each))]),
    ]
    return "\n\n".join(filter(None, parts))


def _table(batch: Batch, listing: Listing) -> str:
    names = list(listing.rows)
    if len(names) > _ALL_LISTED:
        names = names[:_BEST_LISTED]
    keys = listing.columns[:_MOST_COLUMNS]
    thresholds = listing.thresholds[:_MOST_COLUMNS]
    has_calls = any(row.call for row in listing.rows.values())
    labels = [batch.overview.quantities[key].label for key in keys]
    lines = [["", listing.title, "verdict", "call" if has_calls else "", *labels, *thresholds]]
    for name in names:
        row = listing.rows[name]
        call = row.call.outcome if row.call else ""
        lines.append(
            [
                str(listing.ranks.get(name, "")),
                shortened(f"{name} {contents(batch, row)}".strip(), _LONGEST_NAME),
                row.verdict,
                "control" if listing.standings[name] == Standing.CONTROL else call,
                *(in_a_cell(batch_order.shown(row, key), batch.asked.energy) for key in keys),
                *(row.answers[each].answer if each in row.answers else "" for each in thresholds),
            ]
        )
    left = len(listing.rows) - len(names)
    return layout.columns(lines) + (f"\nand {left:,} more" if left else "")


def _of_plates(batch: Batch, wording: Wording) -> list[str]:
    """Of many plates, only those with a warning."""
    plates = batch.overview.plates
    lines = []
    for name, plate in plates.items():
        said = [spelled_out(f.message, f.remedies, wording) for f in plate.findings if f.level != "info"]
        if said or (plate.figures and len(plates) <= _MOST_PLATES):
            quality = f"{figures(plate)}. " if plate.figures else ""
            lines.append(f"{name}: {quality}{' '.join(said)}".strip())
    if len(lines) > _MOST_PLATES:
        lines[_MOST_PLATES:] = [f"and {len(lines) - _MOST_PLATES:,} more plates with warnings"]
    return lines


def methods(batch: Batch) -> tuple[str, list[str]]:
    asked = batch.asked
    rows = [row for row in batch.rows.values() if not row.table and row.verdict != "refused"]
    options = [f"{name}={value}" for name, value in asked.options.items()]
    options += [f"{name} ~ {prior}" for name, prior in asked.priors.items()]
    stated = f" (with {listed(options, 8)})" if options else ""
    subject = f"each of {len(rows):,} data sets separately" if len(rows) > 1 else "the data"
    sentences = [
        Sentence(
            f"The model {asked.model}{stated} was fitted to {subject} by Bayesian inference with mechfit "
            f"{asked.version}"
        ),
        *batch.overview.methods,
        Sentence("Estimates are posterior medians with 95% equal-tailed credible intervals"),
        Sentence("A quantity whose range is ended by a prior is given only as a bound, or not at all"),
    ]
    return cited(sentences)
