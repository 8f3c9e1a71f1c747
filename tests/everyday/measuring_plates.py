"""Fit the simulated plates as a user would, and count how often a row of their table can be trusted."""

import csv
import dataclasses
import math
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import mechfit as mf

from . import PLATES, dose_plate, names, plain_fits
from .measuring import CLEAN, NO_SIGNAL, Answer, Share
from .plain_fits import PlainFit


@dataclass(frozen=True)
class Row:
    """One sample: what it is, what mechfit's table says of it, and what least squares does."""

    name: str
    nature: str
    truth: float | None
    verdict: str
    answer: Answer
    call: str = ""
    findings: str = ""
    plain: PlainFit | None = None

    @classmethod
    def restored(cls, row):
        plain = row["plain"] and PlainFit(**row["plain"])
        return cls(**row | {"answer": Answer(**row["answer"]), "plain": plain})

    @property
    def missed(self):
        return self.truth is not None and not self.answer.holds(self.truth)

    def as_plain(self):
        """The row that least squares would give, which has no warnings."""
        return Row(self.name, self.nature, self.truth, "pass", Answer(self.plain.low, self.plain.high))

    def __str__(self):
        truth = "none" if self.truth is None else f"{self.truth:.4g}"
        said = ", ".join(word for word in (self.verdict, self.call, str(self.answer)) if word)
        return f"{self.name} ({self.nature}, truth {truth}): {said}"


@dataclass
class Outcome:
    model: str
    kind: str
    seed: int
    rows: list
    seconds: float = 0.0  # by the clock, since a batch has processes of its own

    @classmethod
    def restored(cls, stored):
        return cls(**stored | {"rows": [Row.restored(row) for row in stored["rows"]]})

    def stored(self):
        return dataclasses.asdict(self)

    def __str__(self):
        """A line for the plate, and one for each sample that it gets wrong."""
        verdicts = tally(row.verdict for row in self.rows)
        wrong = [row for row in self.rows if row.missed or (row.truth is None and row.answer.ends == 2)]
        heading = f"{self.kind} {self.seed}: {verdicts} | {self.seconds:.1f} s"
        return "\n".join([heading, *(f"    WRONG {row}" for row in wrong)])


def write(plate, folder):
    """Write a plate's files. Returns the file of readings, and the settings that name any layout."""
    if plate.layout is None:
        settings = {}
    else:
        layout = Path(folder, "layout.csv")
        layout.write_text(plate.layout, encoding="utf-8")
        settings = {"layout": str(layout)}
    readings = Path(folder, "plate.txt" if "\t" in plate.table else "plate.csv")
    readings.write_text(plate.table, encoding="utf-8")
    return readings, settings


def measure(model, kind, seed, *, sweep=False, settings=None):
    """Simulate one plate and fit it. `settings` are added to the plate's own."""
    family = PLATES[model]
    batch = family.batch
    plate = family.simulate(kind, seed)
    with tempfile.TemporaryDirectory() as folder:
        readings, layout = write(plate, folder)
        settings = batch.settings | layout | (settings or {})
        out = Path(folder, "out")
        start = time.perf_counter()
        mf.batch(batch.model, readings, out, by=batch.by, settings=settings, thorough=sweep, progress=False)
        seconds = time.perf_counter() - start
        with (out / "table.csv").open(encoding="utf-8-sig", newline="") as file:
            table = {line[batch.column]: line for line in csv.DictReader(file)}
    plain = plain_fits.fit_plate(plate) if family is dose_plate.FAMILY else {}
    rows = []
    for name, sample in plate.samples.items():
        line = table[batch.row.format(sample=name)]
        answer = answer_in(line, batch.quantity)
        call = line.get(names.CALL, "")
        rows.append(
            Row(
                name,
                sample.nature,
                sample.truth,
                line["verdict"],
                answer,
                call,
                line["findings"],
                plain.get(name),
            )
        )
    return Outcome(model, kind, seed, rows, seconds)


def answer_in(line, quantity):
    """From a line of table.csv, whose headings may end in a unit."""
    if line["verdict"] in ("fail", "refused"):
        return Answer()
    cells = {heading.partition(" (")[0]: cell for heading, cell in line.items()}
    return Answer(float(cells[f"{quantity} low"] or "-inf"), float(cells[f"{quantity} high"] or "inf"))


def tally(words):
    return ", ".join(f"{count} {word}" for word, count in sorted(Counter(words).items()))


def coverage(rows):
    """Among the samples that have a truth, and get an interval or a bound."""
    return Share.of(not row.missed for row in rows if row.truth is not None and row.answer.ends > 0)


def misleading(rows):
    return Share.of(row.verdict == "pass" and row.missed for row in rows if row.truth is not None)


def numbers_from_nothing(rows):
    return Share.of(row.answer.ends == 2 for row in rows if row.truth is None)


def width(rows):
    """The median width of the intervals: as a ratio of their ends if every truth is positive."""
    answers = [row.answer for row in rows if row.answer.ends == 2]
    if not answers:
        return "none"
    if all(row.truth > 0 for row in rows):
        return f"x{median(each.high / each.low if each.low > 0 else math.inf for each in answers):.3g}"
    return f"{median(each.high - each.low for each in answers):.3g}"


def by_nature(rows):
    natures = sorted({row.nature for row in rows})
    return {nature: [row for row in rows if row.nature == nature] for nature in natures}


class Figures:
    """The figures by which plates are judged. Samples of one plate share its faults, so use many plates."""

    def __init__(self, outcomes):
        self.by_kind = {}
        for outcome in outcomes:
            self.by_kind.setdefault(outcome.kind, []).extend(outcome.rows)
        self.seconds = sum(outcome.seconds for outcome in outcomes)

    def __str__(self):
        lines = ["mechfit", *self.intervals(self.by_kind)]
        rows = [row for each in self.by_kind.values() for row in each]
        passes = (
            f"{kind} {Share.of(row.verdict == 'pass' for row in each)}" for kind, each in self.by_kind.items()
        )
        lines.append(f"  Samples that pass: {'; '.join(passes)}")
        if any(row.call for row in rows):
            lines += self.calls(rows)
        if any(row.plain for row in rows):
            plain = {kind: [row.as_plain() for row in each] for kind, each in self.by_kind.items()}
            lines += ["Least squares", *self.intervals(plain), *self.plain_hits(rows)]
        return "\n".join([*lines, f"Time of the batches, by the clock: {self.seconds:.0f} s"])

    @staticmethod
    def intervals(by_kind):
        clean = by_kind.get(CLEAN, [])
        faulty = [row for kind, rows in by_kind.items() if kind not in (CLEAN, NO_SIGNAL) for row in rows]
        yield f"  Clean plates' intervals and bounds that cover the truth: {coverage(clean)}"
        for nature, rows in by_nature([row for row in clean if row.truth is not None]).items():
            shown = tally(("withheld", "bounded", "measured")[row.answer.ends] for row in rows)
            yield f"    {nature}: {coverage(rows)}; {shown}; median width {width(rows)}"
        yield f"  Faulty plates' intervals and bounds that cover the truth: {coverage(faulty)}"
        yield f"  Faulty plates' samples that pass with the truth outside the interval: {misleading(faulty)}"
        for kind, rows in by_kind.items():
            yield f"    {kind}: {misleading(rows)} pass and miss; {coverage(rows)} cover"
        everything = [row for rows in by_kind.values() for row in rows]
        yield f"  Samples with nothing to measure that get a number: {numbers_from_nothing(everything)}"

    def false_hits(self, is_hit):
        shares = {
            kind: Share.of(is_hit(row) for row in rows if row.truth is None)
            for kind, rows in self.by_kind.items()
        }
        total = Share(
            sum(each.count for each in shares.values()), sum(each.total for each in shares.values())
        )
        return "; ".join([str(total), *(f"{kind} {share}" for kind, share in shares.items() if share.count)])

    def calls(self, rows):
        yield f"  False hits, called active: {self.false_hits(lambda row: row.call == names.ACTIVE)}"
        lost = Share.of(row.call == names.INACTIVE for row in rows if row.truth is not None)
        yield f"  Samples with an effect that are called inactive: {lost}"
        for nature, each in by_nature(rows).items():
            yield f"    {nature}: {tally(row.call or 'not called' for row in each)}"

    def plain_hits(self, rows):
        yield f"  False hits, with an IC50 among the doses: {self.false_hits(lambda row: row.plain.in_range)}"
        effect = f"{plain_fits.LEAST_EFFECT:.0%}"
        yield f"  False hits, with an effect of {effect} too: {self.false_hits(lambda row: row.plain.hit)}"
        for nature, each in by_nature(rows).items():
            yield f"    {nature}: {Share.of(row.plain.hit for row in each)} are such hits"
