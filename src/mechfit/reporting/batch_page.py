"""The page of many separate fits, and the other files that are made from a stored batch."""

import functools
import math
from typing import Literal

from markupsafe import Markup
from msgspec import Struct

from mechfit.data import units
from mechfit.data.roles import Role
from mechfit.formats import wells
from mechfit.remedies import Remedy, spelled_out
from mechfit.reporting import batch_order, batch_tables, batch_text, calls, text
from mechfit.reporting.batch_order import Listing, Standing
from mechfit.reporting.canvas import render
from mechfit.reporting.rounding import Scale, estimate
from mechfit.reporting.wording import labelled
from mechfit.results.batch import Answer, Batch, Curve, First, Layer, Plate, Row
from mechfit.results.common import Note, as_json

FILES = "index.html", "table.csv", "table.xlsx"
_MOST_COLUMNS = 12
_WITHOUT_A_SCRIPT = 100  # rows, for a preview that runs none
_MOST_PLATE_FINDINGS = 6  # at the head of the page; each plate has its own below it

# What the page's script is given. It draws only the rows that are in view.


class Cell(Struct):
    standing: Standing
    group: Standing  # of its row, when this column sorts the table
    number: str
    unit: str  # of the two texts
    interval: str
    factor: float  # from the column's unit to that
    side: Literal["", "<", ">"]
    value: float | None  # the median or the bound, in the column's unit
    low: float | None
    high: float | None


class Column(Struct):
    label: str
    unit: str
    is_scale: bool
    neutral: float | None


class Entry(Struct, omit_defaults=True):
    name: str
    verdict: str
    standing: Standing
    cells: list[Cell | None]
    rank: int | None = None
    contents: str = ""
    call: str = ""
    chance: str = ""  # of the call
    reason: int | None = None  # as with every number that stands for a text, its place in `texts`
    findings: list[tuple[str, int]] = []
    evident: list[str] = []
    as_written: list[str] = []
    answers: list[Answer | None] = []
    against: str = ""
    labels: dict[str, str] = {}
    wells: dict[str, list[str]] = {}
    curve: Curve | None = None
    fit: str = ""
    marks: list[Layer] = []
    folder: str = ""


class Rates(Struct):
    """The columns of the on-off map, and the factors that bring them to 1/M/s and 1/s."""

    on: int
    off: int
    on_factor: float
    off_factor: float


class Table(Struct):
    title: str
    columns: list[Column]
    first: First | None  # if the first column ranks the rows
    thresholds: list[str]
    outcomes: list[tuple[str, Standing]]
    rates: Rates | None
    rows: list[Entry]


class Grid(Struct):
    name: str
    signal: str
    figures: str
    findings: list[tuple[str, int]]
    wells: list[tuple[str, int, int, float, str, str]]  # name, row, column, value, role and note


class Data(Struct):
    tables: list[Table]
    plates: list[Grid]
    texts: list[str]


def files(batch: Batch) -> dict[str, bytes]:
    listings = batch_order.listings(batch)
    contents = (
        _page(batch, listings).encode(),
        batch_tables.as_csv(batch, listings).encode("utf-8-sig"),
        batch_tables.as_workbook(batch, listings),
    )
    return dict(zip(FILES, contents, strict=True))


def _page(batch: Batch, listings: list[Listing]) -> str:
    writer = _Writer(batch)
    tables = [writer.table(each) for each in listings]
    grids = [writer.grid(name, each) for name, each in batch.overview.plates.items()]
    data = as_json(Data(tables, grids, list(writer.texts)))
    doubts = batch.overview.findings + [
        Note(finding.level, finding.check, f"{name}: {finding.message}", finding.remedies)
        for name, plate in batch.overview.plates.items()
        for finding in plate.findings
        if finding.level != "info"
    ]
    is_clean = all(row.verdict == "pass" for row in batch.rows.values()) and not doubts
    return render(
        "batch.html",
        s={"verdict": "pass" if is_clean else "warn", "findings": doubts[:_MOST_PLATE_FINDINGS]},
        asked=batch.asked,
        about=batch.overview.about,
        kind=batch_order.kind(batch),
        statement=batch_text.statement(batch),
        remarks=[line for each in listings for line in batch_text.remarks(batch, each)],
        first=tables[0],
        most=_WITHOUT_A_SCRIPT,
        methods=batch_text.methods(batch),
        priors=_priors(batch),
        has_artefacts=any(row.artefacts for row in batch.rows.values()),
        data=Markup(data.replace("<", "\\u003c")),  # so that no name can end the element that holds it
    )


def _priors(batch: Batch) -> dict[str, str]:
    found: dict[str, set[str]] = {}
    for row in batch.rows.values():
        for key, each in row.parameters.items():
            if each.prior:
                found.setdefault(key, set()).add(each.prior)
    quantities = batch.overview.quantities
    return {
        _with_unit(quantities[key].label, quantities[key].unit): text.prior(min(priors))
        + (", for example. It differs between samples." if len(priors) > 1 else "")
        for key, priors in found.items()
    }


def _with_unit(label: str, unit: str) -> str:
    return f"{label} ({units.pretty(unit)})" if unit else label


class _Writer:
    """Many samples have the same findings, so each text is sent once."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.energy = batch.asked.energy
        self.texts: dict[str, int] = {}
        self.labels = {key: each.label for key, each in batch.overview.quantities.items()}
        self.text = functools.cache(self._text)

    def _text(self, message: str, remedies: tuple[Remedy, ...] = ()) -> int:
        words = spelled_out(labelled(message, self.labels), remedies)
        return self.texts.setdefault(words, len(self.texts))

    def findings(self, notes: list[Note]) -> list[tuple[str, int]]:
        return [(each.level, self.text(each.message, each.remedies)) for each in notes]

    def grid(self, name: str, plate: Plate) -> Grid:
        places = {well: wells.place(well) for well in plate.wells}
        drawn = [
            (well, *place, plate.wells[well].value, plate.wells[well].role, plate.wells[well].note)
            for well, place in places.items()
            if place
        ]
        return Grid(name, plate.signal, batch_text.figures(plate), self.findings(plate.findings), drawn)

    def table(self, listing: Listing) -> Table:
        keys = listing.columns[:_MOST_COLUMNS]
        columns = []
        factors = {}
        for key in keys:
            each = self.batch.overview.quantities[key]
            factors[key], unit = units.in_energy(each.unit, self.energy)
            columns.append(Column(each.label, units.pretty(unit), each.is_scale, each.neutral))
        thresholds = listing.thresholds
        return Table(
            listing.title,
            columns,
            self.batch.overview.ranking[listing.ranked] if listing.ranked else None,
            thresholds,
            list(batch_text.outcomes(listing)),
            self._rates(keys),
            [self._entry(listing, name, factors, thresholds) for name in listing.rows],
        )

    def _rates(self, keys: list[str]) -> Rates | None:
        quantities = [self.batch.overview.quantities[key] for key in keys]
        found = []
        for role, unit in [(Role.ON_RATE, "1/M/s"), (Role.OFF_RATE, "1/s")]:
            for at, each in enumerate(quantities):
                if each.role == role and units.convertible(each.unit, unit):
                    found.append((at, float(units.convert(1.0, each.unit, unit))))
                    break
        if len(found) < 2:
            return None
        (on, on_factor), (off, off_factor) = found
        return Rates(on, off, on_factor, off_factor)

    def _entry(self, listing: Listing, name: str, factors: dict[str, float], thresholds: list[str]) -> Entry:
        row = listing.rows[name]
        cells = [self._cell(row, listing.standings[name], key, factor) for key, factor in factors.items()]
        entry = Entry(
            name,
            row.verdict,
            listing.standings[name],
            cells,
            listing.ranks.get(name),
            contents=batch_text.contents(self.batch, row),
            findings=self.findings(row.findings),
            answers=[row.answers.get(title) for title in thresholds],
            against=row.against,
            labels=row.labels if len(row.labels) > 1 else {},
            wells=row.wells,
            curve=row.curve,
            fit=row.fit,
            marks=row.marks,
            folder=row.folder,
        )
        if row.call:
            entry.call = row.call.outcome
            entry.chance = calls.chance(row.call)
            entry.reason = self.text(row.call.reason)
        if row.verdict != "fail":
            entry.evident = [each.label for each in row.artefacts.values() if each.evident]
        if row.as_written and row.verdict != "fail":
            entry.as_written = [batch_text.in_a_cell(row.as_written.get(key), self.energy) for key in factors]
        return entry

    def _cell(self, row: Row, of_row: Standing, key: str, factor: float) -> Cell | None:
        each = batch_order.shown(row, key)
        if each is None:
            return None
        own = batch_order.standing_of(each)
        group = max(own, of_row)
        is_compared = self.batch.overview.quantities[key].neutral is not None
        if is_compared and own == Standing.BOUND and of_row == Standing.NO_NUMBER:
            group = own  # a compound that has lost its activity has the greatest shift of all
        scale = Scale.of(each, self.energy)
        number, interval = estimate(each, self.energy, scale)
        cell = Cell(own, group, number, scale.unit, interval, scale.factor / factor, "", None, None, None)
        if own == Standing.ESTIMATE:
            cell.value, cell.low, cell.high = (_short(factor * x) for x in (each.median, each.low, each.high))
            cell.interval = interval if each.low < each.high else ""
        elif own == Standing.BOUND and each.limit:
            cell.side = each.limit.side
            cell.value = _short(factor * each.limit.value)
            cell.interval = ""
        else:
            cell.unit = ""
            cell.interval = "" if each.withheld else f"{interval} {scale.unit}".strip()  # its separate modes
        return cell


def _short(value: float) -> float | None:
    return float(f"{value:.6g}") if math.isfinite(value) else None
