"""The index and the table of many separate fits."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from mechfit.data.units import in_energy
from mechfit.errors import listed
from mechfit.keys import Key, by_headline
from mechfit.reporting import data_figures, text
from mechfit.reporting.canvas import Picture, render
from mechfit.reporting.tables import as_csv, headings, numbers
from mechfit.reporting.wording import labels_of
from mechfit.results.common import Note
from mechfit.results.fit import Artefact, Energy, Parameter, Summary

_MOST_COLUMNS = 6
_MOST_MODES = 4


@dataclass
class Row:
    verdict: str  # also "refused"
    findings: list[Note]
    parameters: dict[str, Parameter] = field(default_factory=dict)
    picture: Picture | None = None
    file: str = ""
    folder: str = ""
    artefacts: dict[str, Artefact] = field(default_factory=dict)
    as_written: dict[str, Parameter] = field(default_factory=dict)


type Rows = Mapping[str, Row]


def row(summary: Summary, tree: xr.DataTree) -> Row:
    """A control's quantities are left out, and the experiment's own lose its name."""
    name = next(iter(summary.experiments))
    controls = [other for other, each in summary.experiments.items() if each.control]
    is_alone = len(controls) == len(summary.experiments) - 1
    keys = {}
    for key in map(Key, by_headline(text.ordered(summary.parameters), summary.chief)):
        if key.label not in controls:
            keys[key.name if is_alone and key.label == name else str(key)] = key
    parameters = {column: summary.parameters[key] for column, key in keys.items()}
    found = Row(summary.verdict, summary.findings, parameters, artefacts=summary.artefacts)
    if summary.as_written:
        found.as_written = {column: summary.as_written.parameters[key] for column, key in keys.items()}
    for curve in tree["fitted"].children.values() if "fitted" in tree else ():
        own = np.asarray(curve["experiment"]) == 0
        if own.any() and not found.picture:
            found.picture = data_figures.thumbnail(curve.to_dataset().isel(point=own), name)
    return found


def page(model: str, rows: Rows, thorough: bool, energy: Energy) -> str:
    counts = Counter(each.verdict for each in rows.values())
    columns = {
        name: name if Key(name).label else Key(each.label).name
        for row in rows.values()
        for name, each in row.parameters.items()
        if each.kind != "nuisance"
    }
    said = [
        ("pass", "passed"),
        ("warn", "had warnings"),
        ("fail", "failed"),
        ("refused", "could not be read"),
    ]
    return render(
        "batch.html",
        s={"verdict": "pass" if set(counts) == {"pass"} else "warn", "findings": []},
        model=model,
        statement=f"Of {len(rows)} files, {listed(f'{counts[k]} {how}' for k, how in said if counts[k])}.",
        rows=rows,
        columns=list(columns.items())[:_MOST_COLUMNS],
        labels=labels_of({name: each for row in rows.values() for name, each in row.parameters.items()}),
        thorough=thorough,
        energy=energy,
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
