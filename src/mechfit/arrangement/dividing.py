"""Divide labelled rows into experiments: by their groups, their conditions and perhaps their replicates."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace

import numpy as np

from mechfit.arrangement import accounting, blanks, conditions, pooling, roles
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.long import Label, Long, Standing, codes, distinct, filled, members
from mechfit.data import units
from mechfit.data.layout import items
from mechfit.data.part import Part
from mechfit.data.table.columns import folded
from mechfit.data.wanted import Blanks
from mechfit.errors import InputError, listed, unknown
from mechfit.findings import Finding
from mechfit.remedies import Argument, Drop, DropArgument, InBatch, Remedy

MOST_PARTS = 500
_NO_NAME = "(no name)"  # the sample of a batch that has the rows without a label


def parts(long: Long, asked: Asked) -> list[Part]:
    for name in asked.ignored:
        if not long.label(name) and name not in ("table", "column", "time"):
            raise _unknown("column to ignore", name, long, asked)
    long = only(long, asked)
    own = sample_rows(long, asked)
    group = _groups(long.take(own), asked)
    slips = _slips(Counter(group))
    if not asked.is_a_batch:
        long.findings += [finding for each in slips.values() for finding in each]
        return _divided(long, own, group, asked)
    # Each sample of a batch is arranged as if the file held only that, with its blanks and controls.
    others = np.delete(np.arange(len(long)), own)
    sample_texts = _sample_texts(long, own, asked)
    found = []
    for rows in members(codes(group)):
        name = group[rows[0]]
        alone = long.take(np.concatenate([own[rows], _companions(long, own[rows], others, sample_texts)]))
        alone.used = set(long.used)
        alone.findings = [*long.findings, *slips.get(name, ())]
        try:
            found += _divided(alone, np.arange(len(rows)), group[rows], asked)
        except InputError as error:
            asked.refuse(name, error)
    return found


def _divided(long: Long, own: np.ndarray, group: np.ndarray, asked: Asked) -> list[Part]:
    """The rows `own` are of samples, and each has its `group`."""
    samples = long.take(own)
    given = conditions.taken(samples, codes(group), asked)
    repeat = _replicates(long, asked)
    separate = asked.choice("replicates", "together", "separate") == "separate" or asked.wanted.consecutive
    keys = codes(group, *given.dividing.values(), repeat[own] if separate else np.zeros(len(own)))
    if keys.max() >= MOST_PARTS:
        raise InputError(
            f"It divides into over {MOST_PARTS} experiments, the limit. Fit some of it at a time.",
            *([] if asked.is_a_batch else [Remedy.of("To fit each sample alone", InBatch())]),
        )
    shared = [*long.findings, *given.findings, *_not_fitted(long, own, asked)]
    long = replace(long, repeat=repeat)
    others = np.delete(np.arange(len(long)), own)
    sample_texts = _sample_texts(long, own, asked) if len(others) else {}
    grouping = {key: samples.label(key) for key in asked.by}
    found = []
    for rows in members(keys):
        doubts = pooling.findings(samples.take(rows), asked)
        part = _part(long, own[rows], _companions(long, own[rows], others, sample_texts), asked)
        first = rows[0]
        apart = [
            f"{name} {texts[first]}" for name, texts in given.dividing.items() if texts[first] != group[first]
        ]
        said = {each.message: each for each in (*shared, *doubts, *part.findings)}
        part = replace(
            part,
            name=" ".join([group[first], *apart]).strip(),
            group=group[first],
            grouped_by={key: label.texts[first] for key, label in grouping.items() if label},
            conditions={name: float(np.median(values[rows])) for name, values in given.values.items()},
            findings=list(said.values()),
        )
        found.append(part)
    return _numbered_where_alike(found)


def _unknown(kind: str, name: str, long: Long, asked: Asked) -> InputError:
    """A name that is not in the file, with the remedy of leaving it out."""
    titles = distinct(each.title for each in long.labels)
    if name in asked.by:
        message = unknown(kind, name, [*titles, "file", "group"]).message
        rest = ",".join(each for each in asked.by if each != name)
        step = Argument("by", rest) if rest else DropArgument("by")
        return InputError(message, Remedy.of("To go on without it", step))
    rest = ",".join(each for each in asked.ignored if each != name)
    without = replace(asked.also_ignoring(""), value=rest) if rest else Drop("ignore")
    return InputError(unknown(kind, name, titles).message, Remedy.of("To go on without it", without))


def only(long: Long, asked: Asked) -> Long:
    """The samples, ramps or the like that the setting `only` names, with every blank and control."""
    given = asked.settings.get("only", "")
    if not given:
        return long
    # What tells samples apart is looked in first, so that a 2 is sample 2 rather than a dose.
    labels = sorted(long.labels, key=lambda each: each.standing.value)
    labels = [each for each in labels if each.unnamed is None or set(each.texts) != {"1"}]  # the only table
    is_one_name = any(given in each.texts for each in labels)
    chosen: dict[int, set[str]] = {}
    for name in [given] if is_one_name else items(given):
        matches = ([text for text in distinct(each.texts) if folded(text) == folded(name)] for each in labels)
        at, texts = next(((at, texts) for at, texts in enumerate(matches) if texts), (0, []))
        if not texts:
            named = [each for each in labels if each.standing != Standing.REMARK and len(set(each.texts)) > 1]
            choices = distinct(text for each in named for text in each.texts if text)
            step = pooling.one_of(choices) if choices else Drop("only")
            raise InputError(f"only={name} names nothing that the file has.", Remedy.of("", step))
        chosen.setdefault(at, set()).update(texts)
    kept = np.ones(len(long), bool)
    for at, names in chosen.items():
        label = labels[at]
        of_samples = set(label.texts[long.roles == ""])
        kept &= np.array([text in names or text not in of_samples for text in label.texts])
        left = [text for text in distinct(label.texts) if text in of_samples - names]
        if left:
            long.unused.append(f"the readings whose {label.title} is {listed(left, 4)}")
        if len(names) == 1:
            long.used.add(label.key)
    if not np.any(kept & (long.roles == "")):
        raise InputError(
            f"No reading is of {given} at once.", Remedy.of("To go on without that", Drop("only"))
        )
    return long.take(np.flatnonzero(kept))


def sample_rows(long: Long, asked: Asked) -> np.ndarray:
    """The rows that are of no blank or control."""
    own = np.flatnonzero(long.roles == "")
    if len(own):
        return own
    if asked.wanted.blanks == Blanks.KEPT:  # one sensor's file, which joins those of the others
        return np.arange(len(long))
    raise InputError(f"It holds no sample, but only the roles {listed(distinct(long.roles))}. Check those.")


def _not_fitted(long: Long, own: np.ndarray, asked: Asked) -> list[Finding]:
    if len(own) == len(long):
        return []
    kept = (roles.REFERENCE,) if asked.wanted.blanks == Blanks.KEPT else ()
    found = []
    for role in distinct(long.roles):
        rows = np.flatnonzero(long.roles == role)
        if any(long.wells[rows]):
            places = f"the wells {listed(distinct(long.wells[rows]), 6)}"
        else:
            places = f"{len(set(long.series[rows]))} of the curves"
        if long.whole and role in (roles.VEHICLE, roles.CONTROL):
            continue
        if role == roles.VEHICLE:
            found.append(f"Without a dose, and so fitted with every sample: {places}.")
        elif role not in ("", roles.BLANK, *kept):
            found.append(f"Not fitted, as their role is {role}: {places}.")
    return [Finding("info", "input", message) for message in found]


def _groups(samples: Long, asked: Asked) -> np.ndarray:
    columns = []
    for key in asked.by:
        label = samples.label(key)
        if label is None or (key == "sample" and label.unnamed is not None and label.unnamed.all()):
            raise _unknown("label to group by", key, samples, asked)
        blank = label.texts == ""
        if blank.any():
            message = f"{samples.place(blank.argmax())} has no {key}, so it is in no group. Fill it in."
            asked.refuse(_NO_NAME, InputError(message))
        samples.used.add(label.key)
        columns.append(label.texts)
    if not columns:
        return filled(len(samples), "")
    written = [" ".join(each) if all(each) else _NO_NAME for each in zip(*columns, strict=True)]
    names = {
        each: re.sub(r"[\s\x00-\x1f]+", " ", unicodedata.normalize("NFC", each)) for each in set(written)
    }
    return np.array([names[each] for each in written], object)


def _slips(sizes: Counter[str]) -> dict[str, list[Finding]]:
    """For each group that may only be another's name mistyped, and for that other."""
    usual = np.median(list(sizes.values()))
    firsts: dict[str, str] = {}
    found: dict[str, list[Finding]] = {}
    for name, size in sizes.items():
        first = firsts.setdefault(units.plain(name).casefold().replace(" ", "").rstrip("."), name)
        if first != name:
            message = f"{first} and {name} were taken as two groups. If they are one, spell them alike."
        elif size == 1 < usual:
            message = f"The group {name} has only one row. Check the spelling of its name."
        else:
            continue
        for each in dict.fromkeys([first, name]):
            found.setdefault(each, []).append(Finding("warn", "input", message))
    return found


def _replicates(long: Long, asked: Asked) -> np.ndarray:
    """Each row's, by the file's shape and by any column that numbers them."""
    counting = [each for each in long.unused_labels() if pooling.counts_replicates(each)]
    for label in counting:
        long.used.add(label.key)
        if len(set(label.texts)) > 1:
            message = f"The column {label.title} was taken to number replicates."
            remedy = Remedy.of("If they are different samples", asked.also_by(label.title))
            long.findings.append(Finding("info", "input", message, remedies=(remedy,)))
    return codes(long.repeat.tolist(), *(each.texts for each in counting))


def _sample_texts(long: Long, own: np.ndarray, asked: Asked) -> dict[object, set[str]]:
    """For each label that tells samples apart, what it says of them."""
    found: dict[object, set[str]] = {}
    for label in long.labels:
        if _tells_apart(label, asked):
            # A row that lacks its sample's name is refused, and must not claim the controls that have none.
            found[label.key] = set(label.texts[own]) - ({""} if label.is_called(*asked.by) else set())
    return found


def _tells_apart(label: Label, asked: Asked) -> bool:
    is_dividing = label.standing == Standing.NAMED or label.is_called(*asked.by)
    return is_dividing and not label.is_called(*asked.ignored)


def _companions(
    long: Long, rows: np.ndarray, others: np.ndarray, sample_texts: dict[object, set[str]]
) -> np.ndarray:
    """Those of the blanks and controls that bear no other sample's label."""
    for label in long.labels:
        if label.key in sample_texts and len(others):
            own = set(label.texts[rows])
            every = sample_texts[label.key]
            others = others[[text in own or text not in every for text in label.texts[others]]]
    return others


def _part(long: Long, rows: np.ndarray, companions: np.ndarray, asked: Asked) -> Part:
    if long.places is not None:
        fitted, _ = blanks.less_blanks(long.take(rows), long.take(rows[:0]), asked)
        return replace(accounting.part(fitted, asked), companions=long.places[companions])
    their_roles = long.roles[companions]
    fitted = long.take(np.concatenate([rows, companions[their_roles == roles.VEHICLE]]))
    fitted, said = blanks.less_blanks(fitted, long.take(companions[their_roles == roles.BLANK]), asked)
    part = accounting.part(fitted, asked)
    if long.readings:
        curves = long.readings.curves
        controls = [curves[at] for at in distinct(long.series[companions[their_roles != roles.VEHICLE]])]
        part = replace(part, controls=controls)
    return replace(part, findings=[*said, *part.findings])


def _numbered_where_alike(found: list[Part]) -> list[Part]:
    repeats = Counter(each.name for each in found)
    seen: Counter[str] = Counter()
    numbered = []
    for part in found:
        seen[part.name] += 1
        name = f"{part.name} {seen[part.name]}".strip() if repeats[part.name] > 1 else part.name
        numbered.append(replace(part, name=name))
    return numbered
