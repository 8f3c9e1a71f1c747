"""What a plate's layout says of each well, as it travels from the intake to the comparisons."""

import re
from collections.abc import Mapping, Sequence

from mechfit.arrangement.joining import SAMPLE
from mechfit.data.screening import Fitted

LIGAND = "ligand (µM)"
PROTEIN = "protein (µM)"
ROLE = "role"

PLACE = re.compile(r"(?i)wells?([ _](id|position|name))?|position|capillary|column")
ORIGIN = re.compile(r"(?i)file|plate|sheet|table|ramp|rep(licate|eat)?|run")


def contents(well: Fitted) -> dict[str, str]:
    """What it holds, but for the ligand's concentration."""
    return {
        title: text
        for title, text in well.labels.items()
        if text and title != LIGAND and not (PLACE.fullmatch(title) or ORIGIN.fullmatch(title))
    }


def telling_apart(wells: Sequence[Fitted]) -> set[str]:
    """The titles that name a sample, or in which these wells differ. An instrument may add others."""
    titles = {title for each in wells for title in each.labels}
    varied = {title for title in titles if len({each.labels.get(title) for each in wells}) > 1}
    return varied | set(filter(SAMPLE.fullmatch, titles))


def concentration(well: Fitted, title: str) -> float:
    """In µM, and zero if none is stated."""
    return float(well.labels.get(title) or 0)


def name(held: Mapping[str, str]) -> str:
    """For wells with these contents. A number says nothing without its heading."""
    named = {title: text for title, text in held.items() if title not in (ROLE, PROTEIN)}
    words = [f"{title} {text}" if re.fullmatch(r"[-\d.,]+", text) else text for title, text in named.items()]
    return " ".join(words) or held.get(ROLE, "")
