"""For a record that deals with its own controls: which rows those are, and the file as a whole."""

from collections import Counter

import numpy as np

from mechfit.arrangement import joining, layouts, pooling, roles
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.long import Label, Long, Standing, codes, distinct, filled, members
from mechfit.data.part import Whole
from mechfit.data.table.cells import Kind
from mechfit.formats import wells

_FEWEST_IN_A_SERIES = 3  # doses; a control that has so many is a reference compound, and has a curve
_MAY_HAVE_A_CURVE = roles.CONTROL, roles.REFERENCE, roles.STANDARD


def find(long: Long, asked: Asked) -> None:
    """A table may name its controls as a layout does. What is given a series of doses is never one."""
    if long.role_names is None:
        long.role_names = long.roles.copy()
    if not any(long.wells):
        _take_wells(long, asked)
    if layouts.ROLE not in asked.ignored:
        for label in long.unused_labels():
            _take_roles(long, label, asked)
    has_a_curve = np.zeros(len(long), bool)
    for rows in _by_name(long):
        if long.roles[rows[0]] in _MAY_HAVE_A_CURVE and _doses(long, rows, asked) >= _FEWEST_IN_A_SERIES:
            long.roles[rows] = ""
            has_a_curve[rows] = True
    if has_a_curve.any():
        _keep_apart(long, has_a_curve)


def _keep_apart(long: Long, has_a_curve: np.ndarray) -> None:
    """A reference that has no name of its own goes by its role, or it would be pooled with a sample."""
    assert long.role_names is not None
    own = long.roles == ""
    stated = next((each for each in long.labels if each.title == layouts.ROLE and not each.is_column), None)
    texts = np.where(has_a_curve, long.role_names, stated.texts if stated else "sample")
    names = [np.zeros(own.sum()), *(each.texts[own] for each in long.labels if _names_samples(each))]
    if codes(*names, texts[own]).max() > codes(*names).max():
        label = Label(title=layouts.ROLE, texts=np.where(own, texts, ""), standing=Standing.NAMED)
        long.labels = [label, *(each for each in long.labels if each.title.lower() != layouts.ROLE)]
        long.used.discard(label.key)


def _take_wells(long: Long, asked: Asked) -> None:
    """In a table with a row for each well, those say where a reading lies, and tell no samples apart."""
    columns = [each for each in long.unused_labels() if each.is_column]
    places = layouts.naming([each.title for each in columns])
    naming = [columns[at] for at in places]
    if not naming or asked.mentions(*(each.title for each in naming)):
        return
    written = map("".join, zip(*(each.texts for each in naming), strict=True))
    names = np.array([wells.named(text) for text in written], object)
    others = [each.texts for at, each in enumerate(columns) if at not in places]
    reading = codes(names, *others, *long.names.values())
    doses = np.nan_to_num(long.columns[asked.wanted.needed[0]].numbers)
    if all(names) and codes(reading, doses).max() == reading.max():  # or a well names a whole series
        long.wells = names
        for label in naming:
            long.settle(label)


def _take_roles(long: Long, label: Label, asked: Asked) -> None:
    gives_roles = label.is_column and layouts.MAY_BE_ROLES.fullmatch(label.title)
    if label.is_called(*asked.ignored) or not (gives_roles or _names_samples(label)):
        return
    texts = label.texts
    if gives_roles and label.written is not None:  # a gap is a sample, and no merged cell
        texts = np.where(label.written, texts, "")
    assert long.role_names is not None
    named = {text: roles.named_in_a_screen(text) for text in distinct(texts)}
    for text, role in named.items():
        if not role:
            continue
        rows = np.flatnonzero((texts == text) & (long.roles == ""))
        if len(rows) and (gives_roles or _doses(long, rows, asked) <= 1):
            long.roles[rows] = role
            long.role_names[rows] = text
    if gives_roles and None not in named.values():
        long.settle(label)


def _names_samples(label: Label) -> bool:
    return label.standing != Standing.REMARK and joining.may_name_samples(label.title)


def _by_name(long: Long) -> list[np.ndarray]:
    names = [each.texts for each in long.labels if _names_samples(each)]
    rows = np.flatnonzero(long.roles != "")
    assert long.role_names is not None
    numbered = codes(long.role_names[rows], *(each[rows] for each in names))
    return [rows[each] for each in members(numbered) if len(each)]


def _doses(long: Long, rows: np.ndarray, asked: Asked) -> int:
    """How many different ones above zero these rows have."""
    doses = long.columns[asked.wanted.needed[0]].numbers[rows]
    return len(np.unique(doses[doses > 0]))


def as_samples(long: Long) -> None:
    """For a record that fits every well alone. The label well, or else column, then tells them apart."""
    named = joining.name_wells(long)
    if named:
        well = Label(title="well", texts=long.wells, standing=Standing.NAMED, also=named.also | {"column"})
        long.labels = [well if each is named else each for each in long.labels]
        long.used -= {named.key, well.key}
    elif long.readings is None:
        _name_columns(long)
    if long.role_names is None:
        long.role_names = long.roles.copy()
    keep_whole(long)
    long.roles = filled(len(long), "")


def _name_columns(long: Long) -> None:
    """Each by itself. Those that have one heading are replicates of the sample of that name."""
    headings = next(each for each in long.labels if each.title == "column")
    places = list(zip(headings.texts, long.series.tolist(), strict=True))
    counts = Counter(text for text, _ in distinct(places))
    if counts.total() == 1:
        return
    seen: Counter[str] = Counter()
    names = {}
    for text, series in distinct(places):
        seen[text] += 1
        names[text, series] = f"{text} {seen[text]}" if counts[text] > 1 else text
    columns = Label(
        title="column", texts=np.array([names[each] for each in places], object), standing=Standing.NAMED
    )
    long.labels = [columns if each is headings else each for each in long.labels]
    is_spoken_for = headings.key in long.used or (headings.unnamed is not None and headings.unnamed.any())
    if not is_spoken_for and not long.label("sample"):
        long.labels.append(Label(title="sample", texts=headings.texts, standing=Standing.NAMED))
    long.used.discard(columns.key)


def keep_whole(long: Long) -> None:
    """So that every part gets all the readings, and knows its own places among them."""
    assert long.role_names is not None
    columns = {
        name: np.where(each.kinds == Kind.NUMBER, each.numbers, np.nan) for name, each in long.columns.items()
    }
    columns[long.measured] -= np.nan_to_num(long.blank)
    labels = long.unused_labels()
    counting = [each.texts for each in labels if pooling.counts_replicates(each)]
    telling = [each.texts for each in labels if _tells_samples_apart(each, list(columns.values()))]
    long.places = np.arange(len(long))
    long.whole = Whole(
        columns=columns,
        names=dict(long.names),
        wells=long.wells,
        roles=long.roles,
        role_names=long.role_names,
        samples=codes(np.zeros(len(long)), *telling),
        replicates=codes(long.repeat.tolist(), *counting),
        curves=long.readings.curves if long.readings else (),
    )


def _tells_samples_apart(label: Label, fitted: list[np.ndarray]) -> bool:
    if label.standing == Standing.REMARK or pooling.counts_replicates(label):
        return False
    return label.standing == Standing.NAMED or pooling.divides(label, fitted)
