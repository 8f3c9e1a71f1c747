"""One column as numbers in the model's units."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mechfit.data import units
from mechfit.data.table import amounts, cells, headings, missing
from mechfit.data.table.cells import Kind
from mechfit.data.table.columns import HeadedColumn
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.remedies import Question, Remedy, Setting

_MOST_REMARKS = 3
_FAR_BELOW_ONE = -2  # no series steps from this logarithm to zero
_GREATEST_LOGARITHM = 12  # that of 1 M, in pM
_MOLAR_UP_TO = 1e-3  # a series without a unit that ends here would be all below 1 nM, were it in µM
_MOLAR_FROM = 1e-7  # one that starts below this would reach under 0.1 pM


@dataclass(frozen=True)
class Measure:
    """`count` and `sd` are those of the replicates behind each value, if it is a mean."""

    values: np.ndarray
    kinds: np.ndarray
    count: np.ndarray
    sd: np.ndarray
    unit: str  # of the values, or else the label that they came with
    how: str  # it was converted
    findings: list[Finding]
    faults: Mapping[int, InputError] = field(default_factory=dict)


@dataclass(frozen=True)
class Converter:
    settings: Mapping[str, str]
    mark: str  # of decimals
    need_units: bool
    unit: str = ""  # of a column that states none
    plain: Collection[str] = ()  # units that are no factor on a plain number
    spares: bool = False  # a cell that cannot be read is marked so, and the others are still read
    logarithms: Collection[str] = ()  # as in `Wanted`

    def parsed(self, column: cells.Column) -> cells.Parsed:
        return cells.parse(column, self.mark, thousands="decimal" in self.settings, spare=self.spares)

    def measures(self, name: str, columns: Sequence[HeadedColumn], choices: Sequence[str]) -> list[Measure]:
        """Of all the columns of one name, without their codes for a missing value."""
        parsed = [self.parsed(column) for column in columns]
        peers = np.concatenate([each.values for each in parsed])
        for each in parsed:
            codes = missing.are_codes(each.values, peers) & (each.kinds == Kind.NUMBER)
            each.values[codes] = np.nan
            each.kinds[codes] = Kind.CODE
        pairs = zip(columns, parsed, strict=True)
        return [self._measure(name, column, own, choices) for column, own in pairs]

    def measure(self, name: str, column: HeadedColumn, choices: Sequence[str]) -> Measure:
        return self._measure(name, column, self.parsed(column), choices)

    def _measure(
        self, name: str, column: HeadedColumn, parsed: cells.Parsed, choices: Sequence[str]
    ) -> Measure:
        title = column.written_title or column.title
        written = column.heading.unit
        is_logarithm = name in self.logarithms and headings.says_common_logarithm(title)
        if is_logarithm:
            written = headings.without_common_logarithm(written)
            parsed = replace(parsed, values=_from_logarithms(parsed.values, title))
        if not written and (unit := _unit_in(title, choices)) and (unit != "M" or is_logarithm):
            written = unit  # but a stray M may be a name
        if not written and not parsed.units and self.unit and any(choices):
            written = self.usual(title, parsed.values, choices, is_logarithm=is_logarithm)
        usual = next(iter(parsed.units.values()), written)
        own_units = _units_by_row(column, parsed, written, usual)
        to = next((each for each in choices if usual and headings.fits(usual, [each])), choices[0])
        found = _remarks(parsed)
        if to and not usual:
            found.append(self.without_a_unit(name, to))
        values = parsed.values.copy()
        count, sd = self._replicates(column, parsed.values)
        for unit in dict.fromkeys(own_units.tolist()):
            rows = own_units == unit
            if not to and amounts.is_concentration(f"1 {unit}") and units.convertible(unit, usual):
                values[rows] = units.convert(values[rows], unit, usual)
                continue
            if unit not in (written, "") and not units.meanings(unit, to):
                row = int(rows.argmax())
                raise InputError(
                    f"{column.place(row)} has {column.cells[row]!r} for {column.title}, which is not a "
                    f"number in {to or 'its unit'}. Correct it.",
                    *column.remedies(row),
                )
            above = self.converted(name, values[rows] + sd[rows], unit, to)
            values[rows] = self.converted(name, values[rows], unit, to)
            sd[rows] = above - values[rows]
        label, how = self.described(name, usual, to)
        if is_logarithm:
            how = f"converted from logarithms of {units.pretty(usual)}"
        return Measure(values, parsed.kinds, count, sd, to or label, how, found, parsed.faults)

    def usual(self, title: str, values: np.ndarray, choices: Sequence[str], *, is_logarithm: bool) -> str:
        """The unit of values that state none. The user is asked if they could well be in another."""
        if not headings.fits(self.unit, choices):
            return ""
        given = values[values > 0]
        if "unit" in self.settings or not amounts.units_in(self.unit) or not len(given):
            return self.unit
        is_molar = given.max() <= _MOLAR_UP_TO or given.min() < _MOLAR_FROM
        if is_molar and is_logarithm:
            return "M"
        if is_molar or is_logarithm:
            raise InputError(
                f"No unit is given for {title}, and values from {given.min():.3g} to {given.max():.3g} may "
                f"not be in {units.pretty(self.unit)}.",
                Remedy.of("To give it", Question("unit", "M" if is_molar else self.unit)),
            )
        return self.unit

    def without_a_unit(self, name: str, to: str) -> Finding:
        if self.need_units:
            raise InputError(f"The column {name} has no unit. Put it in the header, as in {name}_{to}.")
        return Finding("warn", "input", f"The column {name} states no unit and was read as {to}.")

    def described(self, name: str, written: str, to: str) -> tuple[str, str]:
        """The label of plain numbers, and how they were converted."""
        factor, rest = units.scaled(written)
        meant = self._meant(name, rest, to) if rest else to
        label = rest if meant is None else ""
        unchanged = not meant or meant == to or np.isclose(self.converted(name, np.ones(()), written, to), 1)
        if factor == 1 and unchanged:
            return label, "as it stands" if label else ""
        source = units.pretty(meant or label)
        if factor != 1:
            source = f"{factor:g} {source}".strip()
        return label, f"converted from {source} to {units.pretty(to or label) or 'plain numbers'}"

    def converted(self, name: str, values: np.ndarray, written: str, to: str) -> np.ndarray:
        factor, rest = units.scaled(written)
        scaled = values * factor
        meant = self._meant(name, rest, to) if rest else None
        if meant is None:
            return scaled
        if units.by_mass(meant, to):
            mass = self.settings.get("molar_mass")
            return units.convert_by_mass(f"The column {name}", scaled, meant, to, mass)
        return units.convert(scaled, meant, to)

    def _meant(self, name: str, written: str, to: str) -> str | None:
        """None for the label of plain numbers. What the user has typed in `columns` is taken at its word."""
        meanings = (to,) if written in self.plain and not to else units.meanings(written, to)
        if written in meanings and "columns" in self.settings:
            return written
        if len(meanings) > 1:
            raise InputError(
                f"The unit {written} of the column {name} could be {' or '.join(meanings)}. Write it with "
                "the right capitals.",
                Remedy.of(
                    "To name all the columns in their order", Question("columns", f"{name}_{meanings[0]}")
                ),
            )
        if not meanings and (to or not written[0].isalpha() or written.lower().startswith(("log", "ln"))):
            target = f"converted to {to}" if to else "used: the model expects plain numbers"
            raise InputError(f"The unit {written!r} of the column {name} cannot be {target}. Correct it.")
        return meanings[0] if meanings else None

    def _replicates(self, column: HeadedColumn, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their count and standard deviation, in the column's own unit. A plain value is a mean of one."""
        spread = spread_of(column)
        if not spread:
            return np.ones(len(means)), np.zeros(len(means))
        unit = column.statistics[spread].heading.unit
        if spread != "CV" and unit and unit != column.heading.unit:
            raise InputError(
                f"The {spread} of {column.title} is in {unit}. Give it in the same unit as the mean."
            )
        count = self.parsed(column.statistics["n"]).values
        size = np.where(count == 1, 0, self.parsed(column.statistics[spread]).values)
        bad = np.isfinite(means) & ~((count >= 1) & (count % 1 == 0) & (size >= 0))
        if bad.any():
            ignored = ",".join(filter(None, [self.settings.get("ignore"), column.statistics["n"].title]))
            raise InputError(
                f"{column.place(int(bad.argmax()))} needs a whole n and an {spread} of zero or more for its "
                "mean. Correct them.",
                Remedy.of("To fit the means alone", Setting("ignore", ignored)),
            )
        if spread == "SEM":
            return count, size * np.sqrt(np.abs(count))
        return count, size * np.abs(means) / 100 if spread == "CV" else size


def _unit_in(title: str, choices: Sequence[str]) -> str:
    """That of a concentration, wherever it stands in the heading."""
    named = [each for each in amounts.units_in(title) if any(choices) and headings.fits(each, choices)]
    return named[0] if len(named) == 1 else ""


def _from_logarithms(values: np.ndarray, title: str) -> np.ndarray:
    """Beside logarithms of molar, a zero is no dose of 1 M, but what people type for the vehicle."""
    others = values[np.isfinite(values) & (values != 0)]
    if np.any(others > _GREATEST_LOGARITHM):
        raise InputError(f"The column {title} has {others.max():g}, which is no logarithm. Correct it.")
    is_vehicle = (values == 0) & (len(others) > 0 and others.max() <= _FAR_BELOW_ONE)
    return np.where(is_vehicle, 0, 10**values)


def _units_by_row(column: HeadedColumn, parsed: cells.Parsed, written: str, usual: str) -> np.ndarray:
    own = np.full(len(parsed.values), written, object)
    own[list(parsed.units)] = list(parsed.units.values())
    own[~np.isfinite(parsed.values)] = usual
    bare = np.flatnonzero((own == "") & (parsed.values != 0))
    if not written and parsed.units and len(bare):
        raise InputError(
            f"{column.place(bare[0])} has no unit for {column.title}, where other lines have one. Put the "
            "unit in the header."
        )
    return own


def _remarks(parsed: cells.Parsed) -> list[Finding]:
    remarks = list(dict.fromkeys(parsed.remarks))
    if len(remarks) > _MOST_REMARKS:
        remarks[_MOST_REMARKS:] = [f"{len(remarks) - _MOST_REMARKS} more cells have such marks."]
    return [Finding("info", "input", each) for each in remarks]


def spread_of(column: HeadedColumn) -> str:
    """The statistic that, with a count, makes this a column of means."""
    return next((each for each in ("SD", "SEM", "CV") if {each, "n"} <= column.statistics.keys()), "")


def statistics(column: HeadedColumn) -> list[HeadedColumn]:
    """The columns that qualify it as one of means."""
    spread = spread_of(column)
    return [column.statistics["n"], column.statistics[spread]] if spread else []


def numbered(column: cells.Column) -> Measure | None:
    """For a column of names, such as mol1 and mol2: each row's name as its place among them."""
    if all(each.replace(".", "", 1).isdecimal() for each in column.cells):
        return None
    places: dict[str, int] = {}
    names = filled_down(column.cells)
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
