"""Take one experiment's rows from a long table, and account for what was taken and what was left."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mechfit.data.table.addresses import address
from mechfit.data.table.cells import Kind
from mechfit.data.table.long import Long
from mechfit.errors import InputError, listed
from mechfit.findings import Finding

_MOST_UNPLACED = 1 / 3  # more gaps than this in the first column look like values that were written once
_REASONS = {Kind.MISSING: "missing", Kind.MARKED: "marked", Kind.EXCLUDED: "marked as excluded"}


@dataclass(frozen=True)
class Account:
    rows: int  # that were taken, over all the replicates
    columns: dict[str, str] = field(default_factory=dict)  # for each of the record's, where it came from
    replicates: int = 1
    censored: int = 0
    left_out: dict[str, int] = field(default_factory=dict)  # rows, by the reason
    unused: list[str] = field(default_factory=list)  # columns, lines and sheets

    @classmethod
    def of_pieces(cls, pieces: Sequence["Account"]) -> "Account":
        left_out = sum((Counter(each.left_out) for each in pieces), Counter[str]())
        unused = list(dict.fromkeys(name for each in pieces for name in each.unused))
        return cls(
            sum(each.rows for each in pieces), pieces[0].columns, len(pieces), 0, dict(left_out), unused
        )


@dataclass(frozen=True)
class Qualifiers:
    """What a table says of one column's values beyond the numbers, row by row."""

    side: np.ndarray  # -1 where the truth lies below the value, 1 where it lies above, and otherwise 0
    count: np.ndarray  # of the replicates whose mean the value is
    sd: np.ndarray  # among them


@dataclass(frozen=True)
class Part:
    """One experiment's share of a file. `name` is empty if it has all of it."""

    columns: dict[str, np.ndarray]
    units: dict[str, str]
    qualifiers: dict[str, Qualifiers]
    lines: np.ndarray
    replicate: np.ndarray  # each row's, from zero
    account: Account
    findings: list[Finding]
    has_gaps: bool  # rows were taken out
    name: str = ""
    group: str = ""
    conditions: dict[str, float] = field(default_factory=dict)
    titles: Sequence[str] = ()  # for each row, the heading of its measurement, which is the last column
    sheets: Sequence[str] = ()  # each row's
    places: dict[str, np.ndarray] = field(
        default_factory=dict
    )  # the column of the sheet that gave each value
    delimiter: str = ""


def taken(long: Long, rows: np.ndarray, replicate: np.ndarray, unused: list[str], keep_gaps: bool) -> Part:
    measured = {name: long.measures_of(rows, name) for name in long.names}
    for name, own in measured.items():
        if len(labels := dict.fromkeys(each.unit or "no unit" for each in own)) > 1:
            raise InputError(f"The columns of {name} are in {listed(labels)}. Give them all in one unit.")
    found = [finding for own in measured.values() for each in own for finding in each.findings]
    reason = np.max([long.kinds[name][rows] for name in long.names], axis=0)
    _refuse_gaps(long, rows, reason)
    left_out = {
        why: np.sort(long.lines[rows[reason == kind]]) for kind, why in _REASONS.items() if kind in reason
    }
    for why, lines in left_out.items():
        count = "1 value is" if len(lines) == 1 else f"{len(lines):,} values are"
        message = (
            f"{count} {why} and left out, on line{'s' * (len(set(lines)) > 1)} {listed(np.unique(lines))}."
        )
        found.append(Finding("info", "missing", message))
    if Kind.CODE in reason:
        left_out["a code for a missing value"] = long.lines[rows[reason == Kind.CODE]]
        found.append(_codes(long, rows))
    idle = (title for title, each in long.others.items() if not each.used and each.written[rows].any())
    if unused := [f"the column {title.removeprefix('column ')}" for title in idle] + unused:
        found.append(Finding("info", "input", f"Not used: {listed(unused, 10)}."))
    titles = {
        name: dict.fromkeys(each.columns[name].title for each in long.series_of(rows)) for name in measured
    }
    kept = (reason < Kind.MISSING) | keep_gaps
    columns, qualifiers = {}, dict[str, Qualifiers]()
    for name in long.names:
        columns[name], beyond = _qualified(long, name, rows[kept], found)
        qualifiers |= {name: beyond} if beyond else {}
    account = Account(
        int(np.sum(reason < Kind.MISSING)),
        {
            name: ", ".join(filter(None, [listed(titles[name], 4), measured[name][0].said]))
            for name in measured
        },
        len(np.unique(replicate[kept])),
        sum(int(np.count_nonzero(each.side)) for each in qualifiers.values()),
        {why: len(lines) for why, lines in left_out.items()},
        unused,
    )
    in_units = {name: own[0].unit for name, own in measured.items()}
    headed = np.array([each.columns[long.names[-1]].title for each in long.series], object)
    lines, series = long.lines[rows[kept]], long.index[rows[kept]]
    return Part(
        columns,
        in_units,
        qualifiers,
        lines,
        replicate[kept],
        account,
        found,
        not kept.all(),
        titles=headed[series].tolist(),
        sheets=np.array([each.labels["sheet"] for each in long.series], object)[series].tolist(),
        places={n: np.array([each.columns[n].at for each in long.series])[series] for n in long.names},
    )


def _codes(long: Long, rows: np.ndarray) -> Finding:
    named = []
    for name in long.names:
        texts = long.cells(name)
        for row in rows[long.kinds[name][rows] == Kind.CODE]:
            column = long.series[long.index[row]].columns[name]
            named.append(f"{texts[row]} in {address('', column.at, long.lines[row])}")
    message = (
        "Left out as a code for a missing value, since it stands far from the other readings: "
        f"{listed(dict.fromkeys(named))}."
    )
    return Finding("info", "missing", message)


def _refuse_gaps(long: Long, rows: np.ndarray, reason: np.ndarray) -> None:
    if np.all(reason >= Kind.MISSING):
        raise InputError(
            f"No row from line {long.lines[rows[0]]} on has a number for each of {listed(long.names)}. "
            "Check the file."
        )
    first, leftmost = long.names[0], min(long.series[0].columns.items(), key=lambda item: item[1].at)[0]
    gaps = long.kinds[first][rows] == Kind.MISSING
    if first == leftmost != long.names[-1] and gaps.mean() > _MOST_UNPLACED:
        raise InputError(
            f"{gaps.sum()} rows have no {first}, the first on line {long.lines[rows[gaps.argmax()]]}. If it "
            "is that of the row above, fill it in; if not, delete those rows."
        )


def _qualified(
    long: Long, name: str, rows: np.ndarray, found: list[Finding]
) -> tuple[np.ndarray, Qualifiers | None]:
    """A limit that a cell does not state is the most extreme value that was measured."""
    kinds, count = long.kinds[name][rows], long.count[name][rows]
    values = np.where(kinds < Kind.MISSING, long.values[name][rows], np.nan)
    measured = long.values[name][long.kinds[name] == Kind.NUMBER]
    for kind, end, word in [(Kind.BELOW, np.min, "below"), (Kind.ABOVE, np.max, "above")]:
        if not (at := kinds == kind).any():
            continue
        if not len(measured):
            raise InputError(f"Every {name} is beyond a limit, so there is nothing to fit. Check the file.")
        message = (
            f"In {at.sum():,} of the rows, {name} is known only to lie {word} a limit, and is fitted as "
            "censored."
        )
        if (unstated := at & np.isnan(values)).any():
            values[unstated] = end(measured)
            message += (
                f" Where no limit is stated, the most extreme measurement stands for it: {end(measured):g}."
            )
        found.append(Finding("info", "censored", message))
    side = (kinds == Kind.ABOVE) * 1.0 - (kinds == Kind.BELOW)
    return values, Qualifiers(side, count, long.sd[name][rows]) if side.any() or np.any(count > 1) else None
