"""A batch's tables: which rows and columns each has, and in what order."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

from mechfit.data.screening import Tier
from mechfit.results.batch import Batch, Row
from mechfit.results.common import Interval
from mechfit.results.fit import Parameter


class Standing(enum.IntEnum):
    """A ranked table lists one after another, so that nothing else stands among the estimates."""

    ESTIMATE = 0
    BOUND = 1
    NO_NUMBER = 2
    CONTROL = 3
    NO_RESULT = 4


OF_A_CALL = {
    Tier.ESTIMATE: Standing.ESTIMATE,
    Tier.BOUND: Standing.BOUND,
    Tier.NONE: Standing.NO_NUMBER,
    Tier.CONTROL: Standing.CONTROL,
}


class Listing(NamedTuple):
    """One table. Without a `ranked` column its rows are in the order of their files."""

    title: str
    rows: dict[str, Row]
    columns: list[str]  # but for the nuisances
    ranked: str | None
    standings: dict[str, Standing]
    ranks: dict[str, int]  # of the estimates
    beyond: list[str]  # rows with only a bound, on the side on which the best estimates lie

    @property
    def thresholds(self) -> list[str]:
        return list(dict.fromkeys(title for row in self.rows.values() for title in row.answers))


def listings(batch: Batch) -> list[Listing]:
    """What was worked out from the fits comes before them, unless it has no ranks and they have."""
    tables: dict[str, dict[str, Row]] = {}
    for name, row in batch.rows.items():
        tables.setdefault(row.table, {})[name] = row
    fitted = tables.pop("", {})
    found = [_listing(batch, title, rows) for title, rows in tables.items()]
    found.append(_listing(batch, f"{kind(batch).capitalize()}s", fitted))
    return sorted(found, key=lambda each: each.ranked is None)


def kind(batch: Batch) -> str:
    """What is fitted alone."""
    if any(row.fit for row in batch.rows.values()):
        return "fit"
    return "sample" if batch.asked.by else "file"


def shown(row: Row, column: str) -> Parameter | None:
    return None if row.verdict == "fail" else row.parameters.get(column)


def columns(batch: Batch, rows: Sequence[Row]) -> list[str]:
    """The results of these rows. That which ranks them comes first, then comparisons, then the chief ones."""
    quantities = batch.overview.quantities
    present = {key: quantities[key] for row in rows for key in row.parameters}
    ranked = _ranked(batch, rows)
    results = [key for key, each in present.items() if key == ranked or each.is_chief or not each.is_nuisance]
    results = sorted(results or present, key=lambda key: not present[key].is_chief)
    leading = ranked or next((key for key in results if present[key].neutral is None), None)
    return sorted(results, key=lambda key: (key != leading, present[key].neutral is None))


def _ranked(batch: Batch, rows: Sequence[Row]) -> str | None:
    present = {key for row in rows for key in row.parameters}
    return next((key for key in batch.overview.ranking if key in present), None)


def standing_of(each: Interval | None) -> Standing:
    if each is None or each.withheld:
        return Standing.NO_NUMBER
    if each.limit:
        return Standing.BOUND
    return Standing.NO_NUMBER if each.disowned else Standing.ESTIMATE


def _standing(row: Row, ranked: str | None) -> Standing:
    if row.verdict in ("fail", "refused"):
        return Standing.NO_RESULT
    if row.is_reference:
        return Standing.CONTROL
    called = OF_A_CALL[row.call.tier] if row.call else Standing.ESTIMATE
    return max(called, standing_of(row.parameters.get(ranked))) if ranked else called


def _listing(batch: Batch, title: str, rows: dict[str, Row]) -> Listing:
    chief = columns(batch, list(rows.values()))
    ranked = _ranked(batch, list(rows.values()))
    standings = {name: _standing(row, ranked) for name, row in rows.items()}
    if ranked is None:
        return Listing(title, rows, chief, None, standings, {}, [])
    is_rising = batch.overview.ranking[ranked] == "lowest"
    best_side = "<" if is_rising else ">"

    def is_beyond(name: str) -> bool:
        limit = rows[name].parameters[ranked].limit if standings[name] == Standing.BOUND else None
        return limit is not None and limit.side == best_side

    def place(name: str) -> tuple[Standing, bool, float]:
        if standings[name] > Standing.BOUND:
            return standings[name], True, 0
        each = rows[name].parameters[ranked]
        value = each.limit.value if each.limit else each.median
        return standings[name], not is_beyond(name), value if is_rising else -value

    names = sorted(rows, key=place)
    ranks = {name: at for at, name in enumerate(names, start=1) if standings[name] == Standing.ESTIMATE}
    ordered = {name: rows[name] for name in names}
    return Listing(title, ordered, chief, ranked, standings, ranks, list(filter(is_beyond, names)))
