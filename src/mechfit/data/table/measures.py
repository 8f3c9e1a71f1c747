"""One series as numbers in the model's units."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mechfit.data import units
from mechfit.data.table import cells, headings, missing
from mechfit.data.table.cells import Kind
from mechfit.data.table.series import Column, Series
from mechfit.errors import InputError
from mechfit.findings import Finding


@dataclass(frozen=True)
class Measure:
    """One column. `count` and `sd` are those of the replicates behind each value, if it is a mean."""

    values: np.ndarray
    kinds: np.ndarray
    count: np.ndarray
    sd: np.ndarray
    unit: str  # of the values, or else the label that they came with
    said: str  # how it was read
    findings: list[Finding]


@dataclass(frozen=True)
class Reader:
    settings: Mapping[str, str]
    mark: str  # of decimals
    need_units: bool
    unit: str = ""  # of a column that states none
    plain: Collection[str] = ()  # units that are no factor on a plain number

    def parsed(self, column: Column) -> cells.Parsed:
        return cells.parse(column, self.mark, thousands="decimal" in self.settings)

    def measures(self, name: str, columns: Sequence[Column], choices: Sequence[str]) -> list[Measure]:
        """Of all the columns of one name, without their codes for a missing value."""
        parsed = [self.parsed(column) for column in columns]
        peers = np.concatenate([each.values for each in parsed])
        for each in parsed:
            codes = missing.are_codes(each.values, peers) & (each.kinds == Kind.NUMBER)
            each.values[codes] = np.nan
            each.kinds[codes] = Kind.CODE
        pairs = zip(columns, parsed, strict=True)
        return [self._measure(name, column, own, choices) for column, own in pairs]

    def measure(self, name: str, column: Column, choices: Sequence[str]) -> Measure:
        return self._measure(name, column, self.parsed(column), choices)

    def _measure(self, name: str, column: Column, parsed: cells.Parsed, choices: Sequence[str]) -> Measure:
        written = column.heading.unit
        if (
            not written
            and not parsed.units
            and self.unit
            and any(choices)
            and headings.fits(self.unit, choices)
        ):
            written = self.unit
        found = [Finding("info", "input", each) for each in dict.fromkeys(parsed.remarks)]
        found[3:] = [Finding("info", "input", f"{len(found) - 3} more cells have such marks.")] * (
            len(found) > 3
        )
        own = np.full(len(parsed.values), written, object)
        own[list(parsed.units)] = list(parsed.units.values())
        own[~np.isfinite(parsed.values)] = usual = next(iter(parsed.units.values()), written)
        if not written and parsed.units and (bare := np.flatnonzero((own == "") & (parsed.values != 0))).size:
            raise InputError(
                f"Line {column.lines[bare[0]]} has no unit for {column.title}, where other lines have one. "
                "Put the unit in the header."
            )
        to = next((each for each in choices if usual and headings.fits(usual, [each])), choices[0])
        if to and not usual:
            if self.need_units:
                raise InputError(f"The column {name} has no unit. Put it in the header, as in {name}_{to}.")
            found.append(Finding("warn", "input", f"The column {name} states no unit and was read as {to}."))
        values, count, sd = parsed.values.copy(), *self._replicates(column, parsed.values)
        for unit in dict.fromkeys(own.tolist()):
            at = own == unit
            if unit != written and not units.meanings(unit, to or ""):
                line = column.lines[at.argmax()]
                raise InputError(
                    f"Line {line} has {column.cells[at.argmax()]!r} for {column.title}, which is not a "
                    f"number in {to or 'its unit'}. Correct it."
                )
            above = self.converted(name, values[at] + sd[at], unit, to)
            values[at] = self.converted(name, values[at], unit, to)
            sd[at] = above - values[at]
        factor, rest = units.scaled(usual)
        meant = self._meant(name, rest, to) if rest else to
        label = rest if meant is None else ""
        how = "as it stands" if label and factor == 1 else ""
        if factor != 1 or (meant and meant != to and not np.isclose(self.converted(name, 1.0, usual, to), 1)):
            taken = " ".join(filter(None, [f"{factor:g}" * (factor != 1), units.pretty(meant or label)]))
            how = f"converted from {taken} to {units.pretty(to or label) or 'plain numbers'}"
        return Measure(values, parsed.kinds, count, sd, to or label, how, found)

    def converted(self, name: str, values: Any, written: str, to: str) -> Any:
        factor, rest = units.scaled(written)
        scaled = values * factor
        if not rest or (meant := self._meant(name, rest, to)) is None:
            return scaled
        if units.by_mass(meant, to):
            return units.convert_by_mass(
                f"The column {name}", scaled, meant, to, self.settings.get("molar_mass")
            )
        return units.convert(scaled, meant, to)

    def _meant(self, name: str, written: str, to: str) -> str | None:
        """None for the label of plain numbers. What the user has typed in `columns` is taken at its word."""
        meanings = (to,) if written in self.plain and not to else units.meanings(written, to)
        if written in meanings and "columns" in self.settings:
            return written
        if len(meanings) > 1:
            raise InputError(
                f"The unit {written} of the column {name} could be {' or '.join(meanings)}. Write it with "
                f"the right capitals, in the header or in --set columns=, as in {name}_{meanings[0]}."
            )
        if not meanings and (to or not written[0].isalpha() or written.lower().startswith(("log", "ln"))):
            target = f"converted to {to}" if to else "used: the model expects plain numbers"
            raise InputError(f"The unit {written!r} of the column {name} cannot be {target}. Correct it.")
        return meanings[0] if meanings else None

    def _replicates(self, column: Column, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their count and standard deviation, in the column's own unit. A plain value is a mean of one."""
        if not (spread := spread_of(column)):
            return np.ones(len(means)), np.zeros(len(means))
        count, sd = (self.parsed(column.statistics[each]) for each in ("n", spread))
        unit, own = column.statistics[spread].heading.unit, column.heading.unit
        if spread != "CV" and unit and unit != own:
            raise InputError(
                f"The {spread} of {column.title} is in {unit}. Give it in the same unit as the mean."
            )
        n, size = count.values, np.where(count.values == 1, 0, sd.values)
        if (bad := np.isfinite(means) & ~((n >= 1) & (n % 1 == 0) & (size >= 0))).any():
            raise InputError(
                f"Line {column.lines[bad.argmax()]} needs a whole n and an {spread} of zero or more for its "
                "mean. Correct them, or fit the means alone with --set "
                f'"ignore={column.statistics["n"].title}".'
            )
        return n, size * {"SD": 1, "SEM": np.sqrt(np.abs(n)), "CV": np.abs(means) / 100}[spread]


def spread_of(column: Column) -> str:
    """The statistic that, with a count, makes this a column of means."""
    return next((each for each in ("SD", "SEM", "CV") if {each, "n"} <= column.statistics.keys()), "")


def statistics(series: Sequence[Series]) -> list[Column]:
    """The columns that qualify a mean."""
    means = [(own, spread_of(own)) for each in series for own in each.columns.values()]
    return [own.statistics[kind] for own, spread in means if spread for kind in ("n", spread)]


def numbered(column: Column) -> Measure | None:
    """For a column of names, such as mol1 and mol2: each row's name as its place among them."""
    if all(each.replace(".", "", 1).isdecimal() for each in column.cells):
        return None
    names, places = filled_down(column.cells), dict[str, int]()
    values = np.array([places.setdefault(each, len(places) + 1) if each else np.nan for each in names])
    kinds = np.where(np.isnan(values), Kind.MISSING, Kind.NUMBER)
    return Measure(values, kinds, np.ones(len(values)), np.zeros(len(values)), "", "numbered in order", [])


def filled_down(texts: Sequence[str]) -> list[str]:
    """A label that is written once holds for the rows below it, as a merged cell does."""
    labels = list(texts)
    if labels[0] and not any(a == b != "" for a, b in itertools.pairwise(labels)):
        for at in range(1, len(labels)):
            labels[at] = labels[at] or labels[at - 1]
    return labels
