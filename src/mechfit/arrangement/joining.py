"""Give each reading what the layout says of its well."""

import re
from dataclasses import replace

import numpy as np

from mechfit.arrangement import layouts, plates, roles
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.layouts import Layout
from mechfit.arrangement.long import Label, Long, Standing, codes, distinct
from mechfit.data.table import cells
from mechfit.data.table.columns import are_numeric
from mechfit.data.table.series import REMARKS
from mechfit.errors import InputError, listed
from mechfit.formats import wells
from mechfit.remedies import Drop, Remedy

SAMPLE = re.compile(
    r"(?i)(sample|compound|analyte|variant|construct|mutant|strain|protein|ligand|drug|treatment|antibody)"
    r"s?([ _](name|id))?"
)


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
    if absent:
        raise InputError(
            f"The layout names {listed(absent)}, which the plate has no readings for. Correct it."
        )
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
    names = [texts for title, texts in layout.columns.items() if SAMPLE.fullmatch(title)]
    stated = layout.columns.get(layouts.ROLE, [""] * len(layout.wells))
    if "role" in asked.ignored:
        return [""] * len(stated)
    found = []
    for at, text in enumerate(stated):
        amounts = [texts[at] for texts in numeric]
        role = roles.named(text) or ""
        if not text:
            role = next(filter(None, (_by_its_name(texts[at], amounts) for texts in names)), "")
        found.append(role)
    fitted = asked.wanted.role
    if fitted in found:
        return ["" if role == fitted else role or "sample" for role in found]
    return found


def _role_names(layout: Layout) -> list[str]:
    """Each well's role or else its sample, as written, which tells one kind of control from another."""
    columns = [texts for title, texts in layout.columns.items() if SAMPLE.fullmatch(title)]
    stated = layout.columns.get(layouts.ROLE, [""] * len(layout.wells))
    found = []
    for role, *names in zip(stated, *columns, strict=True):
        telling = [name for name in names if roles.named(name)]
        is_vague = role.lower() in ("", roles.CONTROL)
        found.append(next(iter(telling or filter(None, names)), role) if is_vague else role)
    return found


def _by_its_name(name: str, amounts: list[str]) -> str:
    """A sample that is called control or buffer is still a sample, if it is given its concentrations."""
    role = roles.named(name) or ""
    lacks_an_amount = any(map(cells.is_missing, amounts))
    has_a_zero = any(re.fullmatch(r"0([.,]0*)?( ?\D+)?", text) for text in amounts)
    if role == roles.VEHICLE:
        return role if lacks_an_amount or has_a_zero else ""
    is_plain = name.lower() in (roles.BLANK, roles.STANDARD, roles.EMPTY)
    return role if is_plain or lacks_an_amount else ""
