"""Tables as people keep them. docs/reference/files.md describes what is understood.

A file becomes sheets, a sheet blocks, a block series, and the series are divided into parts. Every cell that
holds something is fitted, used as a label or a condition, or named as unused.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.data import units
from mechfit.data.layout import items
from mechfit.data.table import addresses, blocks, cells, files, headings, measures, series
from mechfit.data.table.account import Part
from mechfit.data.table.files import chosen, open_sheet, open_sheets, remembering, worksheets
from mechfit.data.table.grid import Grid, find_grid, numbers, place
from mechfit.data.table.long import Long
from mechfit.data.table.parts import Rules, divide
from mechfit.data.table.series import NotFound
from mechfit.data.table.sheets import Row, Sheet, check_size
from mechfit.data.table.synonyms import Synonyms
from mechfit.errors import Ambiguous, InputError, listed, unknown

__all__ = [
    "Divided",
    "Grid",
    "NotFound",
    "Part",
    "Row",
    "Sheet",
    "check_size",
    "chosen",
    "find_grid",
    "numbers",
    "open_sheet",
    "open_sheets",
    "place",
    "remembering",
    "worksheets",
]

SETTINGS = {
    "columns": "the header, for a table that has none or has other names: time_s,signal_mV",
    "decimal": "point or comma, where 1,234 could be read either way",
    "sheet": "the worksheet, Prism table or array, in a file that has several",
    "ignore": "columns that are neither measurements nor samples; or table or column, to pool those",
    "exclude": "cells that are left out, named as in a spreadsheet: B7,C12",
    "replicates": "together (the default) or separate, which gives each its own nuisances",
    "molar_mass": "turns a mass concentration into a molar one: 50kDa",
}
# These reach `read` among the settings, and so pass through a record's own reader. No user can give them.
BY, PART = "(by)", "(part)"


class Divided(InputError):
    """The file holds several experiments. To get one, read it again with that part as the setting PART."""

    def __init__(self, parts: list[Part]) -> None:
        super().__init__(
            f"It holds the experiments {listed(each.name for each in parts)}. Give one at a time."
        )
        self.parts = parts


def read(
    path: Path,
    wanted: Mapping[str, str | tuple[str, ...]],
    settings: Mapping[str, Any],
    *,
    optional: Collection[str] = (),
    conditions: Mapping[str, str] | None = None,
    names: Collection[str] = (),
    need_units: bool = False,
    consecutive: bool = False,
    synonyms: Mapping[str, str] | None = None,
    unit: str = "",
    plain: Collection[str] = (),
) -> Part:
    """The `wanted` columns, each in its unit or in the one of several that fits.

    A column may give one of the `conditions`, and those in `names` may hold text, which is numbered. Where
    rows are `consecutive`, each replicate is an experiment and a gap stays in its place, as NaN.

    `synonyms` are patterns for other headings of a column, and `unit` is that of any column that it suits and
    that states none. Plain numbers in one of the units `plain` are taken as they stand.
    """
    if PART in settings:
        return settings[PART]
    by, ignored = (items(settings.get(key, "")) for key in (BY, "ignore"))
    if (replicates := settings.get("replicates", "together")) not in ("together", "separate"):
        raise unknown("choice for replicates", replicates, ("together", "separate"))
    choices = {name: (unit,) if isinstance(unit, str) else unit for name, unit in wanted.items()}
    stated = [units.plain(each) for each in settings["columns"].split(",")] if "columns" in settings else None
    needed = [name for name in wanted if name not in optional]
    request = series.Request(choices, needed, stated, ignored, any_name="column" in (*by, *ignored))
    sheets, renamed = files.open_sheets(path, settings.get("sheet")), Synonyms(synonyms or {})
    if synonyms and not stated:
        sheets = {name: replace(each, renamed=renamed) for name, each in sheets.items()}
    found, delimiter, unused = _series(sheets, request, settings.get("sheet"), every="sheet" in by)
    known = [column for each in found for column in (*each.others, *each.columns.values())]
    for name in ignored:
        if name not in ("table", "column") and not any(column.is_called(name) for column in known):
            raise unknown("column to ignore", name, [*(each.title for each in known), "table", "column"])
    addresses.exclude(found, items(settings.get("exclude", "")))
    fitted = [own for each in found for name, own in each.columns.items() if name not in names]
    fitted += measures.statistics(found)
    reader = measures.Reader(
        settings, cells.decimal_mark(fitted, delimiter, settings), need_units, unit, plain
    )
    measured: list[dict[str, measures.Measure]] = [{} for _ in found]
    for name in wanted:
        columns = {at: each.columns[name] for at, each in enumerate(found) if name in each.columns}
        if name in names:
            own = [measures.numbered(c) or reader.measure(name, c, choices[name]) for c in columns.values()]
        else:
            own = reader.measures(name, list(columns.values()), choices[name]) if columns else []
        for at, measure in zip(columns, own, strict=True):
            measured[at][name] = measure
    _refuse_copies(found, measured)
    _refuse_two_masses(found[0], choices, conditions or {}, settings)
    rules = Rules(conditions or {}, by, ignored, consecutive or replicates == "separate", consecutive)
    parts = divide(Long(found, measured, ignored), reader, rules, unused)
    parts = [replace(each, account=renamed.as_written(each.account), delimiter=delimiter) for each in parts]
    if consecutive and (
        limited := [name for part in parts for name, own in part.qualifiers.items() if own.side.any()]
    ):
        raise InputError(
            f"This model cannot use a {limited[0]} that is only known to be beyond a limit. Write NA there."
        )
    if len(parts) > 1 or parts[0].group:
        raise Divided(parts)
    return parts[0]


def refuse_gaps(part: Part, names: Collection[str]) -> None:
    for name in names:
        if name in part.columns and (gaps := np.isnan(part.columns[name])).any():
            raise InputError(
                f"Line {part.lines[gaps.argmax()]} has no value for {name}, and this model needs every row "
                "in turn. Fill it in."
            )


def _series(
    sheets: Mapping[str, Sheet], request: series.Request, name: str | None, *, every: bool
) -> tuple[list[series.Series], str, list[str]]:
    """Also the delimiter, and the lines and sheets that are not used."""
    found, delimiter = list[series.Series](), ""
    layouts = {
        each: layout
        for each in (sheets if name is None or every else [files.chosen(sheets, name)])
        if (layout := blocks.find(sheets[each], request.wanted, request.needed, request.stated))
    }
    if len(layouts) > 1 and not every:
        raise Ambiguous(
            f"It has the sheets {listed(layouts)}. Choose one with --set sheet=NAME, or fit each as a group "
            "with --by sheet.",
            "sheet",
            layouts,
        )
    unused = [f"the sheet {each}" for each in sheets if each not in layouts]
    for each, layout in layouts.items():
        own = [one for block in layout.blocks for one in series.of_block(block, layout.delimiter, request)]
        found += [replace(one, labels=one.labels | {"sheet": each}) for one in own]
        titles = " ".join(label for one in own for label in one.labels.values()) * (len(own) > 1)
        if lines := [
            line for line, text in layout.text if any(cell.strip("# :") not in titles for cell in text)
        ]:
            unused.append(
                f"the text on line{'s' * (len(lines) > 1)} {listed(sorted(lines), 6)}{f' of {each}' * every}"
            )
        delimiter = layout.delimiter
    if not found or (
        request.stated
        and not {headings.named(each, request.wanted) for each in request.stated} >= set(request.needed)
    ):
        raise request.not_found()
    if all(each.guessed for each in found) and not request.any_name:
        raise request.not_found(dict.fromkeys(each.labels["column"] for each in found))
    return found, delimiter, unused


def _refuse_copies(found: list[series.Series], measured: list[dict[str, measures.Measure]]) -> None:
    seen: dict[bytes, series.Series] = {}
    for each, own in zip(found, measured, strict=True):
        key = b"".join(np.float32(column.values).tobytes() for column in own.values())
        if (first := seen.setdefault(key, each)) is not each and all(
            len(set(column.values[:9])) > 3 for column in own.values()
        ):
            a, b = (list(one.columns.values())[-1] for one in (first, each))
            raise InputError(
                f"{a.title} from line {a.lines[0]} and {b.title} from line {b.lines[0]} hold the same data, "
                "which would be counted twice. Delete one."
            )


def _refuse_two_masses(
    first: series.Series, wanted: headings.Wanted, conditions: Mapping[str, str], settings: Mapping[str, Any]
) -> None:
    written = {name: (each.heading.unit, wanted[name][0]) for name, each in first.columns.items()}
    for each in first.others:
        heading = headings.parse([each.title], {name: (unit,) for name, unit in conditions.items()})
        written |= {heading.name: (heading.unit, conditions[heading.name])} if heading.name else {}
    written |= {
        name: (units.unit_of(settings[name]), unit) for name, unit in conditions.items() if name in settings
    }
    units.refuse_two_masses(written)
