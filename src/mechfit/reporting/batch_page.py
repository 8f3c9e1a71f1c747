"""The index and the table of many separate fits."""

from collections import Counter
from collections.abc import Mapping, Sequence

from mechfit.data.units import in_energy
from mechfit.errors import listed
from mechfit.keys import Key
from mechfit.reporting import thumbnails
from mechfit.reporting.canvas import render
from mechfit.reporting.tables import as_csv, headings, numbers
from mechfit.reporting.wording import labels_of
from mechfit.results.batch import Batch, Row
from mechfit.results.fit import Energy

FILES = "index.html", "table.csv"
_MOST_COLUMNS = 6
_MOST_MODES = 4
_SHOWN = 100  # rows at first; a browser takes seconds to lay out thousands

type Rows = Mapping[str, Row]


def files(batch: Batch) -> dict[str, bytes]:
    texts = page(batch).encode(), table(batch.rows, batch.asked.energy).encode("utf-8-sig")
    return dict(zip(FILES, texts, strict=True))


def statement(verdicts: Sequence[str], kind: str) -> str:
    """`kind` is what each verdict is on."""
    counts = Counter(verdicts)
    said = {"pass": "passed", "warn": "had warnings", "fail": "failed", "refused": "could not be fitted"}
    outcomes = listed(f"{counts[verdict]:,} {how}" for verdict, how in said.items() if counts[verdict])
    return f"Of {len(verdicts):,} {kind}{'' if len(verdicts) == 1 else 's'}, {outcomes}."


def page(batch: Batch) -> str:
    rows = batch.rows
    kind = "sample" if batch.asked.by else "file"
    parameters = {name: each for row in rows.values() for name, each in row.parameters.items()}
    columns = {
        name: name if Key(name).label else Key(each.label).name
        for name, each in parameters.items()
        if each.kind != "nuisance"
    }
    return render(
        "batch.html",
        s={
            "verdict": "pass" if all(row.verdict == "pass" for row in rows.values()) else "warn",
            "findings": [],
        },
        asked=batch.asked,
        kind=kind,
        statement=statement([row.verdict for row in rows.values()], kind),
        rows=rows,
        shown=_SHOWN,
        columns=list(columns.items())[:_MOST_COLUMNS],
        labels=labels_of(parameters),
        thumbnail=thumbnails.of,
    )


def table(rows: Rows, energy: Energy) -> str:
    """A failed fit has no numbers here, and a bound has only its one end.

    A quantity that separate modes divide has its numbers in further columns, for each of the largest.
    """
    every = [(name, each) for row in rows.values() for name, each in row.parameters.items()]
    scales = {name: in_energy(each.unit, energy) for name, each in every}
    divided = dict.fromkeys(name for name, each in every if each.modes)
    modes = range(min(max((len(each.modes or ()) for _, each in every), default=0), _MOST_MODES))
    columns = [*((name, None) for name in scales), *((name, at) for at in modes for name in divided)]
    header = [
        heading
        for name, at in columns
        for heading in headings(name + ("" if at is None else f" in mode {at + 1}"), scales[name][1])
    ]

    def cells(row: Row, name: str, mode: int | None) -> list[float | None]:
        each = None if row.verdict == "fail" else row.parameters.get(name)
        parts = [] if each is None or each.withheld else each.modes or []
        return numbers(each if mode is None else parts[mode] if mode < len(parts) else None, scales[name][0])

    def shares(row: Row) -> list[float | None]:
        parts = next((each.modes for each in row.parameters.values() if each.modes), [])
        return [parts[at].share if at < len(parts) and row.verdict != "fail" else None for at in modes]

    allowed = dict.fromkeys(name for row in rows.values() for name in row.artefacts)

    def probabilities(row: Row) -> list[float | None]:
        known = {} if row.verdict == "fail" else row.artefacts
        return [known[name].probability if name in known else None for name in allowed]

    lines = (
        [
            name,
            row.file,
            row.verdict,
            *(cell for column in columns for cell in cells(row, *column)),
            *shares(row),
            *probabilities(row),
            " ".join(f.text for f in row.findings if f.level != "info"),
        ]
        for name, row in rows.items()
    )
    header += [f"share of mode {at + 1}" for at in modes]
    header += [f"probability of {name}" for name in allowed]
    return as_csv([["name", "file", "verdict", *header, "findings"], *lines])
