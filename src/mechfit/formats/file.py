"""A file as a format sees it: opened once, however many formats look at it."""

import functools
from collections.abc import Mapping
from pathlib import Path

from mechfit.data import table


class File:
    """Of the `settings`, only `decimal` and `sheet` concern a format."""

    def __init__(self, path: Path, settings: Mapping[str, str]) -> None:
        self.path = path
        self.settings = settings

    @functools.cached_property
    def sheets(self) -> dict[str, table.Sheet]:
        return table.open_sheets(self.path, self.settings.get("sheet"))
