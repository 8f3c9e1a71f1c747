"""Make one experiment of some labelled rows, and account for what was taken and what was left."""

from dataclasses import replace

import numpy as np

from mechfit.arrangement.asked import Asked
from mechfit.arrangement.long import Label, Long, Standing, Values, codes, distinct
from mechfit.data.part import Account, Part, Qualifiers
from mechfit.data.table.cells import Kind
from mechfit.data.wanted import Blanks
from mechfit.errors import InputError, listed
from mechfit.findings import Finding

_MOST_UNPLACED = 1 / 3  # more gaps than this in the first column look like values that were written once
_REASONS = {
    Kind.MISSING: "missing",
    Kind.EXCLUDED: "marked as excluded",
    Kind.CODE: "coded as missing",
    Kind.MARKED: "marked by the instrument",
}


def part(long: Long, asked: Asked) -> Part:
    wanted = asked.wanted
    columns = {name: long.columns[name] for name in wanted.columns if name in long.columns}
    for each in columns.values():
        for error in each.odd[each.kinds == Kind.UNREADABLE]:
            raise error
    if not wanted.limits or wanted.consecutive:
        columns = {name: _without_limits(name, each) for name, each in columns.items()}
    origins = {name: distinct(each.origins) for name, each in columns.items()}
    for name, own in origins.items():
        labels = distinct(each.unit or "no unit" for each in own)
        if len(labels) > 1:
            raise InputError(f"The columns of {name} are in {listed(labels)}. Give them all in one unit.")
    found = [finding for own in origins.values() for each in own for finding in each.findings]
    kinds = {name: each.kinds for name, each in columns.items()}
    for name in kinds.keys() & set(wanted.sparse) - {long.measured}:
        kinds[name] = np.where(kinds[name] == Kind.MISSING, Kind.NUMBER, kinds[name])
    reason = np.max(list(kinds.values()), axis=0)
    _refuse_gaps(long, {name: replace(each, kinds=kinds[name]) for name, each in columns.items()}, reason)
    found += [_left_out(long, columns, kind, reason == kind) for kind in _REASONS if kind in reason]
    idle = [each for each in long.unused_labels() if each.is_column and _is_written(each.written, each.texts)]
    idle = [each for each in idle if each.title not in long.names]
    labelling = [each for each in idle if _says_one_thing(each, asked)]
    if wanted.blanks == Blanks.FITTED:  # what is said of a well decides which others it is compared with
        labelling = [each for each in long.unused_labels() if _describes_a_well(each, asked)]
        idle = [each for each in idle if not _describes_a_well(each, asked)]
    is_plain = long.readings is None
    unused = [each.spoken for each in idle if is_plain or each.title not in columns] + long.unused
    if unused:
        found.append(Finding("info", "input", f"Not used: {listed(unused, 10)}."))
    vital = [each for name, each in kinds.items() if name != long.measured or name not in wanted.sparse]
    kept = np.flatnonzero((np.max(vital, axis=0, initial=Kind.NUMBER) < Kind.MISSING) | wanted.consecutive)
    taken = {name: each.take(kept) for name, each in columns.items()}
    numbers = {}
    qualifiers = {}
    for name, values in taken.items():
        numbers[name] = _with_limits(name, values, found)
        side = (values.kinds == Kind.ABOVE).astype(float) - (values.kinds == Kind.BELOW)
        if side.any() or np.any(values.count > 1):
            qualifiers[name] = Qualifiers(side, values.count, values.sd)
    replicate = codes(long.repeat.tolist())[kept]
    account = Account(
        rows=int(np.sum(reason < Kind.MISSING)),
        columns=long.name_titles
        | {
            name: ", ".join(filter(None, [listed(distinct(each.title for each in own), 4), own[0].how]))
            for name, own in origins.items()
        },
        replicates=1 if long.readings and long.along else len(np.unique(replicate)),
        censored=sum(int(np.count_nonzero(each.side)) for each in qualifiers.values()),
        left_out={why: int(np.sum(reason == kind)) for kind, why in _REASONS.items() if kind in reason},
        unused=unused,
    )
    return Part(
        columns=numbers,
        units={name: own[0].unit for name, own in origins.items()},
        names={name: each[kept].tolist() for name, each in long.names.items()},
        wells=long.wells[kept].tolist(),
        qualifiers=qualifiers,
        replicate=replicate,
        titles=[each.heading for each in taken[long.measured].origins],
        has_gaps=len(kept) < len(long),
        account=account,
        findings=[*found, *_order_of_curves(long.take(kept))],
        labels={each.title: each.texts[0] for each in labelling},
        whole=long.whole,
        rows=kept if long.places is None else long.places[kept],
        lines=long.lines[kept],
        cells={name: each.cells for name, each in taken.items() if each.cells},
        delimiter=long.delimiter,
        readings=long.readings,
        curves=[long.readings.curves[at] for at in distinct(long.series[kept])] if long.readings else (),
    )


def _says_one_thing(label: Label, asked: Asked) -> bool:
    is_heeded = label.standing != Standing.REMARK and not label.is_called(*asked.ignored)
    return is_heeded and len(set(label.texts)) == 1


def _describes_a_well(label: Label, asked: Asked) -> bool:
    """As a column does, or the name that an instrument's file gives its sample."""
    return (label.is_column or label.title == "sample") and _says_one_thing(label, asked)


def _is_written(written: np.ndarray | None, texts: np.ndarray) -> bool:
    return any(texts) if written is None else bool(written.any())


def _without_limits(name: str, values: Values) -> Values:
    """For a model that cannot use a limit, a mark such as OVRFLW costs that reading."""
    limited = np.isin(values.kinds, (Kind.BELOW, Kind.ABOVE))
    if np.any(limited & ~np.isnan(values.numbers)):
        raise InputError(
            f"This model cannot use a {name} that is only known to be beyond a limit. Write NA there."
        )
    return replace(values, kinds=np.where(limited, Kind.MARKED, values.kinds))


def _left_out(long: Long, columns: dict[str, Values], kind: Kind, rows: np.ndarray) -> Finding:
    cells = listed(distinct(text for each in columns.values() for text in each.odd[each.kinds == kind]))
    if kind == Kind.CODE:
        message = (
            f"Left out as a code for a missing value, since it stands far from the other readings: {cells}."
        )
    elif kind == Kind.MARKED:
        message = f"Left out, since a mark stands in place of the number: {cells}."
    else:
        count = "1 value is" if rows.sum() == 1 else f"{rows.sum():,} values are"
        message = f"{count} {_REASONS[kind]} and left out{_where(long, rows)}."
    return Finding("info", "missing", message)


def _where(long: Long, rows: np.ndarray) -> str:
    if long.readings is None:
        places = np.unique(long.lines[rows]).tolist()
        word = "in column" if long.runs_across else "on line"
    else:
        places = list(filter(None, distinct(long.wells[rows])))
        word = "in the well"
    return f", {word}{'s' if len(places) > 1 else ''} {listed(places)}" if places else ""


def _refuse_gaps(long: Long, columns: dict[str, Values], reason: np.ndarray) -> None:
    if np.all(reason >= Kind.MISSING):
        raise InputError(
            f"{long.place(0)} and the rest of its sample have no row with a number for each of "
            f"{listed(columns)}. Check the file."
        )
    places = {name: each.cells for name, each in columns.items() if each.cells}
    if len(places) < 2:
        return
    first = next(iter(places))
    leftmost = min(places, key=lambda name: (places[name].columns[0], places[name].lines[0]))
    gaps = columns[first].kinds == Kind.MISSING
    if first == leftmost and gaps.mean() > _MOST_UNPLACED:
        raise InputError(
            f"{gaps.sum()} rows have no {first}. {long.place(int(gaps.argmax()))} is the first. If it is "
            "that of the row above, fill it in; if not, delete those rows."
        )


def _with_limits(name: str, values: Values, found: list[Finding]) -> np.ndarray:
    """A limit that a cell does not state is the most extreme value that was measured."""
    numbers = np.where(values.kinds < Kind.MISSING, values.numbers, np.nan)
    measured = values.numbers[values.kinds == Kind.NUMBER]
    for kind, end, word in [(Kind.BELOW, np.min, "below"), (Kind.ABOVE, np.max, "above")]:
        limited = values.kinds == kind
        if not limited.any():
            continue
        message = (
            f"In {limited.sum():,} of the rows, {name} is known only to lie {word} a limit, and is fitted as "
            "censored."
        )
        unstated = limited & np.isnan(numbers)
        if unstated.any() and not len(measured):
            raise InputError(f"Every {name} is beyond a limit, so there is nothing to fit. Check the file.")
        if unstated.any():
            numbers[unstated] = end(measured)
            message += (
                f" Where no limit is stated, the most extreme measurement stands for it: {end(measured):g}."
            )
        found.append(Finding("info", "censored", message))
    return numbers


def _order_of_curves(long: Long) -> list[Finding]:
    """So that the user can tell which is which in the report, and leave one out."""
    if long.readings is None or not long.along:
        return []
    curves = [long.readings.curves[at] for at in distinct(long.series)]
    places = distinct(each.well or each.position for each in curves)
    reads = distinct(each.read.title for each in curves)
    if len(places) * len(reads) < 2 or not all(places):
        return []
    order = f"at {' and then at '.join(reads)}" if 1 < len(reads) < 4 else "in order"
    named = f"the wells {listed(places, 12)}" if curves[0].well else listed(places, 12)
    return [Finding("info", "input", f"The curves are those of {named}, {order}.")]
