"""Headings that a field uses for a wanted column, such as [Urea] for the denaturant."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from mechfit.data.table import amounts, cells, headings
from mechfit.data.table.blocks import HEADER_WITHIN
from mechfit.data.table.columns import are_numeric
from mechfit.data.table.sheets import Row

_THEN_A_UNIT = r"(?=$| ?[(\[]|_(?!units?$)| ?/|,? (?-i:[pnuµμm]?M)$)"
_ROWS_JUDGED = 10
_VEHICLE = re.compile(r"(?i)DMSO|vehicle|untreated")


def renamed(text: str, name: str, pattern: str) -> str:
    """The heading with `name` in place of its synonym, or nothing if it does not begin with one."""
    match = re.match(rf"(?i)\[?(?:{pattern})\]?{_THEN_A_UNIT}", text)
    return name + text[match.end() :] if match else ""


def _may_be_a_header(row: list[str], *, is_first: bool) -> bool:
    """A concentration may head a column, and so may a sample's number among names. Others are measured."""
    numbers = [text for text in row if cells.is_number(text)]
    if is_first and 2 * len(numbers) < sum(map(bool, row)) - 1:
        return True
    return set(numbers) != {"0"} and all(map(amounts.is_concentration, set(numbers) - {"0"}))


def _without_names(
    row: list[str], below: Sequence[Row], name: str, matching: set[str]
) -> tuple[list[str], set[str]]:
    """Beside its concentration, a column such as Analyte says which that is, and so names the sample."""
    named = {text for text in row if headings.named(text, {name: ("uM",)})}
    if len(named | matching) < 2:
        return row, matching
    columns = {text: [own[at] for _, own in below if at < len(own)] for at, text in enumerate(row)}
    of_text = {text for text in named | matching if any(columns[text]) and not are_numeric(columns[text])}
    if of_text == named | matching:
        return row, matching
    title = "compound" if "sample" in map(str.lower, row) else "sample"
    return [title if text in of_text & named else text for text in row], matching - of_text


@dataclass
class Synonyms:
    """One counts only where no other heading of its row has the name itself, or is a synonym too."""

    patterns: Mapping[str, str]  # by the wanted name
    concentrations: Collection[
        str
    ] = ()  # the wanted names that are of such, and so never of a column of text
    taken: dict[str, tuple[str, str]] = field(default_factory=dict)  # as it is read, and as it is written

    def __call__(self, rows: list[Row]) -> list[Row]:
        if not self.patterns:
            return rows
        opening = [
            (
                line,
                self._header(own, rows[at + 1 :][:_ROWS_JUDGED])
                if _may_be_a_header(own, is_first=not at)
                else own,
            )
            for at, (line, own) in enumerate(rows[:HEADER_WITHIN])
        ]
        return self._with_vehicles_at_zero(opening + rows[HEADER_WITHIN:])

    def _with_vehicles_at_zero(self, rows: list[Row]) -> list[Row]:
        """Such a word among concentrations would otherwise make its row a second line of the header."""
        wanted = dict.fromkeys(self.concentrations, ("uM",))
        for at, title in enumerate(rows[0][1] if rows else ()):
            name = headings.named(title, wanted)
            if not name or headings.says_common_logarithm(self.as_written(name, title)):
                continue
            if are_numeric([own[at] for _, own in rows[1:][:_ROWS_JUDGED] if at < len(own)]):
                rows = [
                    (
                        line,
                        [*own[:at], "0", *own[at + 1 :]] if own[at:] and _VEHICLE.fullmatch(own[at]) else own,
                    )
                    for line, own in rows
                ]
        return rows

    def _header(self, row: list[str], below: Sequence[Row]) -> list[str]:
        wanted = dict.fromkeys(self.patterns, ("",))
        for name, pattern in self.patterns.items():
            matching = {text for text in row if renamed(text, name, pattern)}
            if name in self.concentrations:
                row, matching = _without_names(row, below, name, matching)
            if len(matching) > 1:  # a column of logarithms may stand beside the values themselves
                matching = set(itertools.filterfalse(headings.says_common_logarithm, matching)) or matching
            has_the_name = any(headings.named(text, wanted) == name for text in set(row) - matching)
            if len(matching) == 1 and not has_the_name:
                (old,) = matching
                new = renamed(old, name, pattern)
                self.taken[name] = new, old
                row = [new if text == old else text for text in row]
            elif not matching and not has_the_name:
                row = self._numbered(row, name, pattern)
        return row

    def _numbered(self, row: list[str], name: str, pattern: str) -> list[str]:
        """OD 1 and OD 2 are replicates of what OD stands for."""
        matches = {text: re.fullmatch(rf"(?i)((?:{pattern}))[ _#-]?(?P<number>\d)", text) for text in row}
        found = {text: match for text, match in matches.items() if match}
        stems = {match[1] for match in found.values()}
        numbers = [int(match["number"]) for match in found.values()]
        if len(found) < 2 or len(stems) > 1 or numbers != list(range(1, len(found) + 1)):
            return row
        self.taken[name] = name, stems.pop().strip()
        return [f"{name} {found[text]['number']}" if text in found else text for text in row]

    def as_written(self, name: str, title: str) -> str:
        """The file's own heading of a column that was read as `name`."""
        return title.replace(*self.taken[name], 1) if name in self.taken else title
