"""A batch's numbers, for a spreadsheet."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from mechfit.data.units import in_energy
from mechfit.reporting import batch_text, tables
from mechfit.reporting.batch_order import Listing, shown
from mechfit.results.batch import Batch, Row
from mechfit.results.common import Part

_MOST_MODES = 4
_DIGITS = 5  # in a workbook, which shows them all


class Columns(NamedTuple):
    headings: list[str]
    cells: Callable[[Row], Sequence[Any]]


def as_csv(batch: Batch, listings: Sequence[Listing]) -> str:
    """Every number. A failed fit has none here, and a bound has only its one end."""
    rows = [row for each in listings for row in each.rows.values()]
    keys = [key for each in listings for key in each.columns]
    keys += [key for row in rows for key in row.parameters]
    parts = [
        *_of_origin(rows),
        *_of_numbers(batch, list(dict.fromkeys(keys))),
        *_of_answers(rows),
        *_of_modes(batch, rows),
        *_of_artefacts(rows),
        *_of_reasons(rows),
    ]
    places = ["table"] if len(listings) > 1 else []
    places += ["rank"] if any(each.ranked for each in listings) else []
    called = _of_calls(rows)
    lines = [_distinct(["name", "file", "verdict", *called.headings, *places, *_headings(parts)])]
    for listing in listings:
        for name, row in listing.rows.items():
            place = {"table": listing.title, "rank": listing.ranks.get(name)}
            first = [name, row.file, row.verdict, *called.cells(row), *(place[each] for each in places)]
            lines.append([*first, *_cells(parts, row)])
    return tables.as_csv(lines)


def as_workbook(batch: Batch, listings: Sequence[Listing]) -> bytes:
    """The results without the nuisances, with a sheet for each table."""
    sheets = {each.title: _sheet(batch, each) for each in listings}
    if batch.overview.plates:
        sheets["Plates"] = _plates(batch)
    paragraph, references = batch_text.methods(batch)
    numbered = (f"[{at}] {each}" for at, each in enumerate(references, start=1))
    sheets["Methods"] = [[each] for each in ("Methods", batch_text.CAPTION, paragraph, *numbered)]
    return tables.workbook(sheets, sortable=[each.title for each in listings])


def _sheet(batch: Batch, listing: Listing) -> list[list[Any]]:
    rows = list(listing.rows.values())
    parts = [
        _of_calls(rows),
        *_of_numbers(batch, listing.columns),
        *_of_answers(rows),
        *_of_reasons(rows),
        *_of_origin(rows),
    ]
    lines = [_distinct(["name", "rank", "verdict", *_headings(parts), "file"])]
    for name, row in listing.rows.items():
        cells = [float(f"{c:.{_DIGITS}g}") if isinstance(c, float) else c for c in _cells(parts, row)]
        lines.append([name, listing.ranks.get(name), row.verdict, *cells, row.file])
    return lines if listing.ranked else [[name, *rest] for name, _, *rest in lines]


def _plates(batch: Batch) -> list[list[Any]]:
    plates = batch.overview.plates
    figures = list(dict.fromkeys(name for each in plates.values() for name in each.figures))
    lines = (
        [name, *map(each.figures.get, figures), " ".join(finding.text for finding in each.findings)]
        for name, each in plates.items()
    )
    return [["plate", *figures, "findings"], *lines]


def _headings(parts: Sequence[Columns]) -> list[str]:
    return [heading for each in parts for heading in each.headings]


def _cells(parts: Sequence[Columns], row: Row) -> list[Any]:
    return [cell for each in parts for cell in each.cells(row)]


def _distinct(headings: Sequence[str]) -> list[Any]:
    """A user's label or quantity may be called "name" or "rank"."""
    found: dict[str, None] = {}
    for heading in headings:
        while heading in found:
            heading += "'"
        found[heading] = None
    return list(found)


def _of_calls(rows: Sequence[Row]) -> Columns:
    if not any(row.call for row in rows):
        return Columns([], lambda row: [])
    return Columns(
        ["call", "probability of the call"],
        lambda row: [row.call.outcome, row.call.probability] if row.call else ["", None],
    )


def _of_origin(rows: Sequence[Row]) -> Iterator[Columns]:
    """A single label would only repeat the name."""
    titles = list(dict.fromkeys(title for row in rows for title in row.labels))
    if len(titles) > 1:
        titles = [each for each in titles if each != "file"]
        yield Columns(titles, lambda row: [row.labels.get(each, "") for each in titles])
    if any(row.wells for row in rows):
        several = len({plate for row in rows for plate in row.wells}) > 1
        yield Columns(["wells"], lambda row: [batch_text.wells(row, with_plates=several)])


def _of_numbers(batch: Batch, keys: Sequence[str]) -> Iterator[Columns]:
    def of(key: str) -> Columns:
        factor, unit = in_energy(batch.overview.quantities[key].unit, batch.asked.energy)
        return Columns(tables.headings(key, unit), lambda row: tables.numbers(shown(row, key), factor))

    return map(of, keys)


def _of_answers(rows: Sequence[Row]) -> Iterator[Columns]:
    def of(title: str) -> Columns:
        def cells(row: Row) -> list[Any]:
            found = row.answers.get(title)
            return [found.answer, found.probability] if found else ["", None]

        return Columns([title, f"probability of {title}"], cells)

    if any(row.against for row in rows):
        yield Columns(["against"], lambda row: [row.against])
    yield from map(of, dict.fromkeys(title for row in rows for title in row.answers))


def _of_modes(batch: Batch, rows: Sequence[Row]) -> Iterator[Columns]:
    """A quantity that separate modes divide has its numbers here, for each of the largest."""
    divided = [(key, len(each.modes)) for row in rows for key, each in row.parameters.items() if each.modes]
    places = range(min(max((count for _, count in divided), default=0), _MOST_MODES))

    def part(row: Row, key: str, at: int) -> Part | None:
        each = shown(row, key)
        return each.modes[at] if each and each.modes and not each.withheld and at < len(each.modes) else None

    def of(key: str, at: int) -> Columns:
        factor, unit = in_energy(batch.overview.quantities[key].unit, batch.asked.energy)
        headings = tables.headings(f"{key} in mode {at + 1}", unit)
        return Columns(headings, lambda row: tables.numbers(part(row, key, at), factor))

    def shares(row: Row) -> list[float | None]:
        parts = next((each.modes for each in row.parameters.values() if each.modes), [])
        return [parts[at].share if at < len(parts) and row.verdict != "fail" else None for at in places]

    if divided:
        yield from (of(key, at) for at in places for key in dict(divided))
        yield Columns([f"share of mode {at + 1}" for at in places], shares)


def _of_artefacts(rows: Sequence[Row]) -> Iterator[Columns]:
    allowed = dict.fromkeys(name for row in rows for name in row.artefacts)

    def probabilities(row: Row) -> list[float | None]:
        known = {} if row.verdict == "fail" else row.artefacts
        return [known[name].probability if name in known else None for name in allowed]

    yield Columns([f"probability of {name}" for name in allowed], probabilities)


def _of_reasons(rows: Sequence[Row]) -> Iterator[Columns]:
    if any(row.call for row in rows):
        yield Columns(["reason"], lambda row: [row.call.reason if row.call else ""])
    yield Columns(["findings"], lambda row: [" ".join(f.text for f in row.findings if f.level != "info")])
