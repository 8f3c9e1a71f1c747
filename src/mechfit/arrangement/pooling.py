"""Rows are never pooled in silence. Tell what marks another sample from what merely remarks on a row."""

import re
from collections.abc import Sequence

import numpy as np

from mechfit.arrangement.asked import Asked
from mechfit.arrangement.long import Label, Long, Standing, codes, distinct
from mechfit.data.table import blocks, headings
from mechfit.data.table.series import FLAGS
from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.remedies import InBatch, Question, Remedy

_LEAST_ROWS = 3  # of a sample that is marked by a number, which could otherwise be a reading that repeats
_MOST_CHOICES = 12  # that a message lists
_MOSTLY = 2 / 3
_REPLICATE = rf"(?i)(?:(?:technical|biological)[ _])?(?:{headings.REPLICATE})(?:[ _]?(?:no\.?|number|id|#))?"


def is_replicate(text: str) -> bool:
    """Such as Replicate 2."""
    return bool(re.fullmatch(rf"{_REPLICATE}[ _#.-]*\d+", text))


def counts_replicates(label: Label) -> bool:
    if not label.is_column or not re.fullmatch(_REPLICATE, label.title):
        return False
    return all(is_replicate(each) or re.fullmatch(r"[Rr]?\d+|[A-Za-z]?", each) for each in set(label.texts))


def divides(label: Label, fitted: Sequence[np.ndarray]) -> bool:
    """Whether a column beside the measurements sorts the rows into samples."""
    group = codes(label.texts)
    names = distinct(label.texts)
    sizes = np.bincount(group)
    if np.sum(sizes > 1) < max(2, len(names) / 2) or np.mean(label.texts == "") > _MOSTLY:
        return False
    if any(codes(x).max() == codes(x, group).max() == group.max() for x in fitted):
        return False  # a fitted column says the same
    if (label.written is None or label.written.all()) and np.isnan(blocks.rough(names)).any():
        return True
    if np.median(sizes) < _LEAST_ROWS:
        return False
    # Whatever their labels are, samples are measured at the same places or one after the other.
    for x in fitted:
        value = codes(x)
        groups_at = np.bincount(value[np.unique(codes(x, group), return_index=True)[1]])
        if np.mean(groups_at[value] > _MOSTLY * len(names)) > 0.5:
            return True
    first, second = (fitted[0][group == each] for each in (0, 1))
    in_turn = np.count_nonzero(np.diff(group)) == len(names) - 1
    return bool(in_turn and max(first.min(), second.min()) < min(first.max(), second.max()))


def findings(part: Long, asked: Asked) -> list[Finding]:
    """For these rows as one sample. What the file itself names apart is refused."""
    labels = [each for each in part.unused_labels() if not each.is_called(*asked.ignored)]
    for label in labels:
        if label.standing == Standing.NAMED and len(_names(label)) > 1:
            raise _pooled(label, asked)
    fitted = [each.numbers for each in part.columns.values()]
    warnings = [_beside(each, fitted, asked) for each in labels if each.standing == Standing.BESIDE]
    found = [each for each in warnings if each]
    for label in labels:
        untitled = set(label.texts[label.unnamed]) if label.unnamed is not None else set()
        if label.title == "table" and len(untitled) > 1 and not found:
            message = f"It has {len(untitled)} tables without titles, which were all fitted as one sample."
            found.append(Finding("warn", "input", message, remedies=_apart_or_together(label, asked)))
    return found


def _names(label: Label) -> list[str]:
    texts = label.texts if label.unnamed is None else np.where(label.unnamed, "", label.texts)
    are_titles = label.unnamed is not None
    return distinct("" if are_titles and is_replicate(text) else text for text in distinct(texts))


def _pooled(label: Label, asked: Asked) -> InputError:
    names = _names(label)
    shown = listed(each or "one without a name" for each in names)
    choose = Remedy.of("To fit only one", one_of(names))
    if label.of_layout:
        message = f"The layout's column {label.title} divides the wells into {shown}."
    elif label.title in ("well", "position"):
        places = f"the wells {shown}" if label.title == "well" else shown
        message = f"It has {places}, and does not say which of them hold the same sample."
    else:
        message = f"It has the {label.title.removesuffix('s')}s {shown}."
    apart, together = _apart_or_together(label, asked)
    if label.title == "ramp":  # which no sample shares unless it refolds at once
        return InputError(f"{message} They are different curves, and are not averaged.", choose, apart)
    if label.title == "well":
        return InputError(
            message, Remedy.of("To say what each holds", Question("layout", "FILE")), apart, together
        )
    return InputError(message, *_in_a_batch(label, asked), apart, together, choose)


def _in_a_batch(label: Label, asked: Asked) -> list[Remedy]:
    """For so many samples that one fit of them all is seldom what is wanted."""
    if asked.is_a_batch or len(set(label.texts)) <= _MOST_CHOICES:
        return []
    step = InBatch(asked.also_by(label.title).value)
    return [Remedy.of("To fit each alone, into one table", step)]


def one_of(names: Sequence[str]) -> Question:
    """For the setting `only`."""
    choices = tuple(filter(None, names))
    return (
        Question("only", choices=choices) if len(choices) <= _MOST_CHOICES else Question("only", choices[0])
    )


def _apart_or_together(label: Label, asked: Asked) -> tuple[Remedy, Remedy]:
    return (
        Remedy.of("To give each its own parameters", asked.also_by(label.title)),
        Remedy.of("If they are replicates", asked.also_ignoring(label.title)),
    )


def _beside(label: Label, fitted: Sequence[np.ndarray], asked: Asked) -> Finding | None:
    column = f"The column {label.title.removeprefix('column ')}"
    ignoring = asked.also_ignoring(label.title)
    count = len(set(label.texts))
    if FLAGS.fullmatch(label.title) and count > 1:
        message = (
            f"{column} seems to mark rows to leave out, but all were fitted. Delete those rows, or put a "
            "star after their values."
        )
        return Finding("warn", "input", message, remedies=(Remedy.of("To fit them all", ignoring),))
    if label.like and count > 2:
        message = (
            f"{column} looks like more of {label.like}, and was not fitted. If it is a replicate, name it "
            f"{label.like} too."
        )
        return Finding("warn", "input", message, remedies=(Remedy.of("If it is not", ignoring),))
    if count < 2 or not divides(label, fitted):
        return None
    names = listed((each or "blank" for each in distinct(label.texts)), 5)
    message = f"{column} divides the rows into {names}, which were all fitted as one sample."
    remedies = (*_in_a_batch(label, asked), *_apart_or_together(label, asked))
    return Finding("warn", "input", message, remedies=remedies)
