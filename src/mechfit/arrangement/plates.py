"""A layout that describes several plates, in a column called plate: which of them some readings are of."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mechfit.arrangement.layouts import Layout
from mechfit.data.table.columns import folded
from mechfit.errors import InputError, listed


def matched(layout: Layout, wells: Sequence[str], names: Sequence[str] | None) -> tuple[Layout, list[str]]:
    """The layout of only the plates that were read, and each reading's well as that layout calls it.

    Readings that have no `names` of plates go by that of their file.
    """
    if not layout.plates:
        return layout, list(wells)
    names = [layout.file] * len(wells) if names is None else names
    known = list(dict.fromkeys(layout.plates))
    called = {name: _plate_called(name, known) for name in dict.fromkeys(names)}
    kept = [at for at, plate in enumerate(layout.plates) if plate in called.values()]
    own = replace(
        layout,
        wells=[f"{layout.wells[at]} of {layout.plates[at]}" for at in kept],
        plates=[],
        columns={title: [texts[at] for at in kept] for title, texts in layout.columns.items()},
    )
    return own, [f"{well} of {called[name]}" for well, name in zip(wells, names, strict=True)]


def _plate_called(name: str, known: Sequence[str]) -> str:
    """A name may also end in the plate's, as screen_2 does in 2."""
    same = [each for each in known if folded(each) == folded(name)]
    ending = [
        each
        for each in known
        if re.search(rf"(?i)(^|[ _-]|plate)0*{re.escape(each.removesuffix('.0'))}$", name)
    ]
    if len(same or ending) != 1:
        raise InputError(
            f"The layout describes the plates {listed(known, 6)}, and {name or 'a plate without a name'} is "
            "not clearly one of them. Give each plate, or its file, the name that the layout has."
        )
    return (same or ending)[0]
