"""Give each reading what the layout says of its well."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from mechfit.arrangement import layouts, plates, roles
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.layouts import Layout
from mechfit.arrangement.long import Label, Long, Standing, codes, distinct
from mechfit.data.table import cells
from mechfit.data.table.columns import are_numeric
from mechfit.data.table.series import REMARKS
from mechfit.data.wanted import Blanks
from mechfit.errors import InputError, listed
from mechfit.formats import wells
from mechfit.remedies import Drop, Remedy

SAMPLE = re.compile(
    r"(?i)(sample|compound|analyte|variant|construct|mutant|strain|protein|ligand|drug|treatment|antibody)"
    r"s?([ _](name|id))?"
)
_NAME = re.compile(r"(?i)name|id|label|(cpd|inhibitor)([ _](name|id))?")
_MOST_DELETED = 0.25  # of a layout's wells; if more have no reading, it is another plate's


def may_name_samples(title: str) -> bool:
    return bool(SAMPLE.fullmatch(title) or _NAME.fullmatch(title))


def with_layout(long: Long, layout: Layout, asked: Asked) -> Long:
    """The readings of the layout's wells, in its order."""
    _find_wells(long)
    of_plates = next(
        (each.texts.tolist() for each in long.labels if layouts.PLATE.fullmatch(each.title)), None
    )
    layout, keys = plates.matched(layout, long.wells.tolist(), of_plates)
    own_roles = _roles(layout, asked)
    places = {well: at for at, well in enumerate(layout.wells)}
    read = dict.fromkeys(keys)
    absent = [well for well in layout.wells if well not in read and own_roles[places[well]] != roles.EMPTY]
    if absent and not _were_deleted(absent, read, len(places)):
        raise InputError(
            f"The layout names {listed(absent)}, which the plate has no readings for. Correct it."
        )
    if absent:
        long.note(f"The wells {listed(absent, 12)} have no reading, and were left out.")
    idle = [well for well in read if well not in places]
    if idle:
        long.note(f"The wells {listed(idle, 12)} are not in the layout, and were not used.")
    place = np.array([places.get(well, -1) for well in keys])
    order = np.argsort(place, kind="stable")
    order = order[place[order] >= 0]
    long = long.take(order)
    place = place[order]
    long.roles = np.array(own_roles, object)[place]
    long.role_names = np.array(_role_names(layout), object)[place]
    long.unused += layout.unused
    labels = [
        _label(title, np.array(texts, object)[place], layout) for title, texts in layout.columns.items()
    ]
    long.labels = [*labels, *long.labels]
    for label in labels:
        if label.title == layouts.ROLE:
            long.labels[0:0] = [_unknown_roles(label)]
            long.labels = [each for each in long.labels if each is not label]
    return long


def _were_deleted(absent: Sequence[str], read: Iterable[str], count: int) -> bool:
    """Whether they are a few gaps in rows and columns that were read."""
    gaps, others = ([wells.place(each.partition(" ")[0]) for each in own] for own in (absent, read))
    rows = {each[0] for each in others if each}
    columns = {each[1] for each in others if each}
    are_among_them = all(each and each[0] in rows and each[1] in columns for each in gaps)
    return are_among_them and len(absent) <= _MOST_DELETED * count


def _label(title: str, texts: np.ndarray, layout: Layout) -> Label:
    standing = Standing.REMARK if REMARKS.fullmatch(title) else Standing.NAMED
    names_samples = SAMPLE.fullmatch(title) and sum(map(bool, map(SAMPLE.fullmatch, layout.columns))) == 1
    also = frozenset(["sample"] if names_samples else [])
    return Label(
        title=title,
        texts=texts,
        standing=standing,
        also=also,
        is_column=True,
        of_layout=True,
        mark=layout.mark,
    )


def _unknown_roles(label: Label) -> Label:
    """A role of the user's own tells wells apart, as a sample's name does."""
    own = {text: text if roles.named(text) is None else "sample" for text in distinct(label.texts)}
    texts = np.array([own[text] for text in label.texts], object)
    return replace(label, texts=texts, is_column=False, of_layout=False, also=frozenset(["type"]))


def name_wells(long: Long) -> Label | None:
    """A plain table has them in a column, or as its headings. Returns that label."""
    for label in long.labels if long.readings is None else ():
        if layouts.WELLS.fullmatch(label.title) or label.title == "column":
            names = {text: wells.named(text) for text in distinct(label.texts)}
            if any(names.values()):
                long.wells = np.array([names[text] or text for text in label.texts], object)
                long.settle(label)
                long.repeat = codes(long.repeat, long.wells) if len(names) < len(long) else long.repeat
                return label
    return None


def _find_wells(long: Long) -> None:
    name_wells(long)
    if long.readings and not any(long.wells):  # a capillary goes by its number
        numbers = [each.position.rpartition(" ")[2] for each in long.readings.curves]
        long.wells = np.array(numbers, object)[long.series]
    if not any(long.wells):
        raise InputError(
            "The setting layout is for a plate, and this file names no wells. Give it a column called well, "
            "or headings such as A1.",
            Remedy.of("If it is no plate", Drop("layout")),
        )


def _roles(layout: Layout, asked: Asked) -> list[str]:
    """From their column or, failing that, from a sample that is called blank, vehicle or the like."""
    numeric = [texts for texts in layout.columns.values() if are_numeric(texts)]
    names = _names(layout)
    named = roles.named_in_a_screen if asked.wanted.blanks == Blanks.CONTROLS else roles.named
    stated = layout.columns.get(layouts.ROLE, [""] * len(layout.wells))
    if "role" in asked.ignored:
        return [""] * len(stated)
    found = []
    for at, text in enumerate(stated):
        amounts = [texts[at] for texts in numeric]
        role = named(text) or ""
        if not text:
            role = next(filter(None, (_by_its_name(texts[at], amounts, named) for texts in names)), "")
        found.append(role)
    fitted = asked.wanted.role
    if fitted in found:
        return ["" if role == fitted else role or "sample" for role in found]
    return found


def _names(layout: Layout) -> list[list[str]]:
    """The columns that name its samples."""
    found = [texts for title, texts in layout.columns.items() if SAMPLE.fullmatch(title)]
    return found or [texts for title, texts in layout.columns.items() if _NAME.fullmatch(title)]


def _role_names(layout: Layout) -> list[str]:
    """Each well's role or else its sample, as written, which tells one kind of control from another."""
    stated = layout.columns.get(layouts.ROLE, [""] * len(layout.wells))
    found = []
    for role, *names in zip(stated, *_names(layout), strict=True):
        telling = [name for name in names if roles.named(name)]
        is_vague = role.lower() in ("", roles.CONTROL)
        found.append(next(iter(telling or filter(None, names)), role) if is_vague else role)
    return found


def _by_its_name(name: str, amounts: list[str], named: Callable[[str], str | None]) -> str:
    """A sample that is called control or buffer is still a sample, if it is given its concentrations."""
    role = named(name) or ""
    lacks_an_amount = any(map(cells.is_missing, amounts))
    has_a_zero = any(re.fullmatch(r"0([.,]0*)?( ?\D+)?", text) for text in amounts)
    if role == roles.VEHICLE:
        return role if lacks_an_amount or has_a_zero else ""
    is_plain = name.lower() in (roles.BLANK, roles.STANDARD, roles.EMPTY)
    return role if is_plain or lacks_an_amount else ""
