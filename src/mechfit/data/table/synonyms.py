"""Headings that a field uses for a wanted column, such as [Urea] for the denaturant."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mechfit.data.table import amounts, cells, headings
from mechfit.data.table.account import Account
from mechfit.data.table.blocks import HEADER_WITHIN
from mechfit.data.table.sheets import Row

_THEN_A_UNIT = r"(?=$| ?[(\[]|_| ?/)"


@dataclass
class Synonyms:
    """One counts only where no other heading of its row has the name itself, or is a synonym too."""

    patterns: Mapping[str, str]  # by the wanted name
    taken: dict[str, tuple[str, str]] = field(default_factory=dict)  # as it is read, and as it is written

    def __call__(self, rows: list[Row]) -> list[Row]:
        return [(line, self._header(own)) for line, own in rows[:HEADER_WITHIN]] + rows[HEADER_WITHIN:]

    def _header(self, row: list[str]) -> list[str]:
        numbers = {text for text in row if cells.is_number(text)}
        # A concentration may head a column, where any other number is a measurement.
        if numbers == {"0"} or not all(map(amounts.is_concentration, numbers - {"0"})):
            return row
        wanted = dict.fromkeys(self.patterns, ("",))
        for name, pattern in self.patterns.items():
            found = {
                text: name + text[match.end() :]
                for text in row
                if (match := re.match(rf"(?i)\[?(?:{pattern})\]?{_THEN_A_UNIT}", text))
            }
            if len(found) == 1 and not any(
                headings.named(text, wanted) == name for text in {*row} - {*found}
            ):
                self.taken[name] = next((new, old) for old, new in found.items())
                row = [found.get(text, text) for text in row]
        return row

    def as_written(self, account: Account) -> Account:
        """With the file's own headings."""
        own = {
            name: said.replace(*self.taken[name], 1)
            for name, said in account.columns.items()
            if name in self.taken
        }
        return replace(account, columns=account.columns | own)
