"""Musketeer's table: the signals, the volume of each stock so far, and the stocks, side by side."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mechfit.data import table, units
from mechfit.errors import InputError

_VOLUME = re.compile(r"(?i)stock \d+ volume(?: \((.*)\))?")
_STOCK = re.compile(r"(?i)\[?(host|guest)\]? \((.*)\)")


def read(path: Path, settings: Mapping[str, str]) -> tuple[dict[str, Any], list[str]] | None:
    """The columns and the signals' names, or None if it is another kind of table."""
    sheets = {} if table.PART in settings else table.open_sheets(path)
    if len(sheets) != 1 or not (grid := table.find_grid(next(iter(sheets.values())), ["Addition title"])):
        return None
    volumes = {text: at for at, text in enumerate(grid.header) if _VOLUME.fullmatch(text)}
    if not volumes or len({_VOLUME.fullmatch(text)[1] for text in volumes}) > 1:  # type: ignore[index]
        raise InputError("It needs a column such as Stock 1 volume (uL) for each stock, all in one unit.")
    signals = {text: at for at, text in enumerate(grid.header[: min(volumes.values())]) if at and text}
    if len(signals) < sum(map(bool, grid.header[1 : min(volumes.values())])):
        raise InputError("Two signals have the same heading. Give each its own.")
    found = table.numbers(grid, signals | volumes, settings)
    added = np.array([found[text] for text in volumes])
    if np.any(np.diff(added) < 0) or np.any(added < 0) or not added.sum(axis=0).all():
        raise InputError("The volumes must be the totals so far, which never fall. Correct them.")
    columns = {}
    for line, cells in grid.rows:
        for at, match in ((at, match) for at, text in enumerate(cells) if (match := _STOCK.fullmatch(text))):
            own = table.Grid(grid.header, [(line, cells)], grid.delimiter)
            stocks = table.numbers(own, {f"stock {n + 1}": at + 1 + n for n in range(len(volumes))}, settings)
            factor = units.quantity(match[1], f"1 {match[2]}", "uM")
            columns[match[1].lower()] = (
                factor * np.concatenate([*stocks.values()]) @ added / added.sum(axis=0)
            )
    if len(columns) < 2:
        raise InputError(
            "It needs the rows [Host] (mM) and [Guest] (mM), with a concentration for each stock."
        )
    return {name: np.tile(each, len(signals)) for name, each in columns.items()} | {
        "curve": np.repeat(np.arange(len(signals)) + 1, len(grid.rows)),
        "signal": np.concatenate([[], *(found[text] for text in signals)]),
    }, list(signals)
