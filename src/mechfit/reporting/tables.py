"""Results as CSV, and as workbooks."""

import csv
import datetime
import io
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mechfit.data.units import in_energy
from mechfit.results.common import Interval, Part

if TYPE_CHECKING:
    import xarray as xr

    from mechfit.results.fit import Summary

_WIDEST = 60  # characters, of a workbook's column
_LONGEST_TITLE = 31  # of a sheet, which is Excel's limit


def as_csv(rows: Iterable[Sequence[Any]], delimiter: str = ",") -> str:
    """Text that a spreadsheet would take for a formula is marked as text."""

    def cell(value: Any) -> str:
        if isinstance(value, str):
            return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
        return f"{value:.10g}" if value is not None and math.isfinite(value) else ""

    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(
        [cell(value) for value in row] for row in rows
    )
    return text.getvalue()


def workbook(sheets: Mapping[str, list[list[Any]]], sortable: Collection[str] = ()) -> bytes:
    """Each sheet begins with its headings. Text stays text, whatever it begins with."""
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime.datetime(1980, 1, 1)})  # so that one fit gives one file
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(re.sub(r"[][:*?/\\']", " ", name)[:_LONGEST_TITLE])
            sheet.set_row(0, None, bold)
            margin = 2
            if name in sortable:
                sheet.freeze_panes(1, 1)
                sheet.autofilter(0, 0, len(rows) - 1, len(rows[0]) - 1)
                margin = 4  # for the filter's button
            for at, heading in enumerate(rows[0]):
                texts = (row[at] for row in rows if len(row) > 1 and isinstance(row[at], str))
                sheet.set_column(at, at, margin + min(max(8, len(heading), *map(len, texts)), _WIDEST))
            for down, row in enumerate(rows):
                for across, value in enumerate(row):
                    if isinstance(value, str) and value:
                        sheet.write_string(down, across, value)
                    elif value not in (None, "") and math.isfinite(value):
                        sheet.write_number(down, across, value)
    return file.getvalue()


def headings(name: str, unit: str) -> list[str]:
    return [f"{name}{end} ({unit})".removesuffix(" ()") for end in ("", " low", " high")]


def numbers(each: Interval | Part | None, factor: float) -> list[float | None]:
    """The median and the interval's ends. A bound has only its one end, and what is disowned has none."""
    if isinstance(each, Interval) and each.limit:
        bound = factor * each.limit.value
        return [None, bound, None] if each.limit.side == ">" else [None, None, bound]
    if each is None or (isinstance(each, Interval) and each.disowned):
        return [None] * 3
    return [factor * each.median, factor * each.low, factor * each.high]


def for_excel(table: str) -> bytes:
    """Excel takes a file for UTF-8 only if it begins with a mark, which plain ASCII is better without."""
    return table.encode("ascii" if table.isascii() else "utf-8-sig")


def of_columns(columns: Mapping[str, Any], units: Mapping[str, str], energy: str | None = None) -> str:
    """A table that `fit` reads."""
    scales = {name: in_energy(unit, energy) for name, unit in units.items() if columns.get(name) is not None}
    header = [f"{name}_{unit}".removesuffix("_") for name, (_, unit) in scales.items()]
    values = (
        np.ravel(columns[name]) * factor if unit else np.ravel(columns[name])
        for name, (factor, unit) in scales.items()
    )
    return as_csv([header, *zip(*values, strict=True)])


def of_curves(summary: "Summary", tree: "xr.DataTree") -> str:
    """Each measurement, with the fitted curve's median and 95% interval there."""
    header = "experiment,observable,unit,number,x,measured,fit,fit_low,fit_high,fitted,outlier,censored"
    rows: list[Sequence[Any]] = [header.split(",")]
    names = list(summary.experiments)
    for name in tree["fitted"].children:
        curve = tree[f"fitted/{name}"].to_dataset()
        factor, unit = in_energy(curve.attrs["unit"], summary.request.energy)
        lo, middle, hi = factor * curve["fit" if "fit" in curve else "predictive"].values
        x = curve["x" if "x" in curve else "number"].values
        measured = factor * curve["value"].values
        flags = (curve[flag].values.astype(int) for flag in ("used", "outlier"))
        side = curve.get("censored", 0 * curve["number"]).values
        columns = curve["number"].values, x, measured, middle, lo, hi, *flags, side
        numbers = zip(*(each.tolist() for each in columns), strict=True)
        rows += [
            [names[at], name, unit, *row] for at, row in zip(curve["experiment"].values, numbers, strict=True)
        ]
    return as_csv(rows)
