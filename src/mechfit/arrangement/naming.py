"""Labels that are the record's columns of text, such as the names of the samples on one plate."""

import re
import unicodedata
from dataclasses import replace

import numpy as np

from mechfit.arrangement import layouts, roles
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.long import Label, Long, Standing, distinct, filled
from mechfit.data.table.series import FLAGS, NotFound
from mechfit.errors import InputError, listed


def take(long: Long, asked: Asked) -> None:
    """Such a label tells no experiments apart, for the record deals with it."""
    wanted = asked.wanted
    taken: dict[str, Label] = {}
    for name in wanted.names:
        label = _called(name, long, asked)
        if label:
            taken[name] = label
            long.settle(label)
        elif name not in wanted.optional:
            raise NotFound(f"It has no column called {name}, which this model needs. Add one, of names.")
    is_new = np.any([_written(each) for each in taken.values()], axis=0)
    for name, label in taken.items():
        texts = label.texts
        if name in wanted.sparse:  # so a gap beside a new name is no merged cell
            texts = np.where(_written(label) | ~is_new, texts, "")
        elif not all(texts):
            raise InputError(f"{long.place(int(np.argmax(texts == '')))} has no {name}. Fill it in.")
        long.names[name] = _tidied(texts)
        long.name_titles[name] = label.spoken if label.of_layout else label.title
    if layouts.ROLE in wanted.names:
        _take_roles(long)
    if wanted.every_label:
        _take_the_rest(long, asked)


def _called(name: str, long: Long, asked: Asked) -> Label | None:
    """A layout's comes first, and then one that has the name itself."""
    usable = [each for each in long.unused_labels() if not each.is_called(*asked.ignored)]
    usable = [each for each in usable if each.unnamed is None or not each.unnamed.all()]
    if (
        long.readings is None and name in asked.wanted.optional
    ):  # so headings are no names, unless they must be
        usable = [each for each in usable if each.is_column or each.title == name]
    written = [each for each in usable if each.is_column]
    for among in [each for each in written if each.of_layout], written, usable:
        named = [each for each in among if each.is_called(name)]
        alike = [each for each in among if re.fullmatch(f"(?i){asked.wanted.names[name]}", each.title)]
        if len(alike) > 1 and not named:
            raise InputError(
                f"The columns {listed(each.title for each in alike)} could each be the {name}. Call one of "
                f"them {name}."
            )
        if named or alike:
            return (named or alike)[0]
    return None


def _written(label: Label) -> np.ndarray:
    return label.texts != "" if label.written is None else label.written


def _tidied(texts: np.ndarray) -> np.ndarray:
    tidy = {each: " ".join(unicodedata.normalize("NFC", each).split()) for each in distinct(texts)}
    return np.array([tidy[each] for each in texts], object)


def _take_roles(long: Long) -> None:
    """A record that asks for the roles gets every well but the empty ones."""
    stated = long.names.get(layouts.ROLE, filled(len(long), ""))
    long.names[layouts.ROLE] = np.where(long.roles == "", stated, long.roles)
    long.roles = np.where(long.roles == roles.EMPTY, long.roles, "")


def _take_the_rest(long: Long, asked: Asked) -> None:
    """But for those that are to be warned of, as a column of flags or of further measurements is."""
    for label in long.unused_labels():
        is_suspect = label.like or FLAGS.fullmatch(label.title)
        if label.is_column and not is_suspect and not label.is_called(*asked.ignored, *asked.by):
            long.names.setdefault(label.title, _tidied(label.texts))
            remark = replace(label, standing=Standing.REMARK)
            long.labels = [remark if each is label else each for each in long.labels]
