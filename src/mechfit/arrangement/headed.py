"""Tables whose columns of measurements are headed with concentrations, such as 5 µM."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mechfit.arrangement import doses
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.long import Long, Origin, Standing, Values, codes, distinct
from mechfit.arrangement.roles import VEHICLE
from mechfit.data import units
from mechfit.data.intake import refuse_idle
from mechfit.data.table import amounts, headings
from mechfit.data.table.amounts import Amount
from mechfit.data.table.search import Found
from mechfit.errors import listed
from mechfit.formats import wells
from mechfit.remedies import Remedy


def are_doses(found: Found, asked: Asked) -> bool:
    return bool(_amounts(found, asked))


def take_doses(long: Long, found: Found, asked: Asked) -> None:
    """Add the column that the headings give, if they give one."""
    stated = _amounts(found, asked)
    samples = _samples(stated, asked)
    absent = _absent(found, asked)
    each_is_a_group = "column" in asked.by and not samples and not set(absent) & set(asked.wanted.needed)
    if not stated or (each_is_a_group and "headings" not in asked.settings):
        refuse_idle(asked.settings, ["headings"], "is for columns that are headed like 5 uM")
        return
    titles = list(stated)
    named = [name for name in absent if any(name in title.lower() for title in titles)]
    if "headings" not in asked.settings and (len(named) == 1 or (asked.wanted.wide and len(absent) == 1)):
        name = (named or absent)[0]
    else:
        as_samples = [] if samples else [Remedy.of("If they are different samples", asked.also_by("column"))]
        others = [] if set(absent) & set(asked.wanted.needed) else as_samples
        name = doses.substance(f"Its columns are headed {listed(titles, 4)}.", absent, asked, *others)
    unit = asked.wanted.units[name][0]
    levels = {title: each.converted(unit, asked.settings) for title, each in stated.items()}
    own = [_heading(found, at, asked) for at in range(len(found.series))]
    numbers = np.array([levels[title] for title in own], float)[long.series]
    long.columns[name] = Values.of(numbers, np.zeros(len(long), np.int8), Origin("the headings", unit))
    long.note(f"The headings {listed(titles, 4)} were read as the {name}.")
    label = next(each for each in long.labels if each.title == "column" and not each.is_column)
    if not samples:
        long.settle(label)
        return
    texts = np.array([samples[title] for title in own], object)[long.series]
    of_samples = replace(label, texts=texts, unnamed=None, standing=Standing.NAMED)
    long.labels = [of_samples if each is label else each for each in long.labels]
    long.roles[(texts == "") & (numbers == 0)] = VEHICLE


def by_curve(long: Long, found: Found, asked: Asked) -> Long:
    """A screen's readings with their doses, line by line. Lines of one name are replicates."""
    name = asked.wanted.needed[0]
    unit = asked.wanted.units[name][0]
    titles = [_heading(found, at, asked) for at in range(len(found.series))]
    stated = [amounts.stated(title) or Amount(0.0, "", "") for title in titles]
    settings = dict(asked.settings)
    if not any(each.unit for each in stated):
        numbers = np.array([each.value for each in stated])
        settings["unit"] = asked.converter(".").usual("its headings", numbers, [unit], is_logarithm=False)
        long.note(f"The headings state no unit, and were read as {units.pretty(settings['unit'])}.")
    levels = np.array([each.converted(unit, settings) for each in stated], float)
    kinds = np.zeros(len(long), np.int8)
    long.columns[name] = Values.of(levels[long.series], kinds, Origin("the headings", unit))
    long.labels = [each for each in long.labels if each.standing == Standing.BESIDE or each.title == "sheet"]
    sheets = codes(each.labels["sheet"] for each in found.series)[long.series]
    long.repeat = codes(sheets.tolist(), long.lines.tolist())
    return long.take(np.argsort(long.repeat, kind="stable"))


def _absent(found: Found, asked: Asked) -> list[str]:
    return [name for name in asked.wanted.headed if name not in (*found.series[0].columns, *asked.settings)]


def _heading(found: Found, at: int, asked: Asked) -> str:
    return found.series[at].columns[asked.wanted.needed[-1]].heading.text


def _amounts(found: Found, asked: Asked) -> dict[str, Amount]:
    """By the heading. Empty unless there are several, and each states one."""
    if not _absent(found, asked):
        return {}
    stated = {}
    for title in distinct(_heading(found, at, asked) for at in range(len(found.series))):
        amount = amounts.stated(_without_replicate(title))
        if amount is None:
            return {}
        if amount.value and not amount.unit and (amount.rest or "unit" not in asked.settings):
            return {}
        stated[title] = amount
    return stated if len({each.value for each in stated.values()}) > 1 else {}


def _without_replicate(title: str) -> str:
    return re.sub(rf"(?i)[ _](?:(?:{headings.REPLICATE}) ?#?|#)\d{{1,2}}$|(?<=M)[ _.]\d{{1,2}}$", "", title)


def _samples(stated: Mapping[str, Amount], asked: Asked) -> dict[str, str]:
    """The sample that each heading names, as in WT 5 µM. Empty unless they name several."""
    words = "|".join(map(re.escape, asked.wanted.columns))
    names = {}
    for title, amount in stated.items():
        rest = re.sub(rf"(?i)\b({words}|well|cycle \d+)\b", "", amount.rest).strip()
        names[title] = "" if wells.named(rest) else " ".join(rest.split())
    levels = defaultdict(set)
    for title, name in names.items():
        if name:
            levels[name].add((stated[title].value, stated[title].unit))
    # Columns may also be named one by one, as in "tube 3, 5 µM". Then no name or level comes twice.
    has_series = sum(len(each) > 1 for each in levels.values()) > 1
    shares_levels = sum(map(len, levels.values())) > len(set().union(*levels.values()))
    return names if has_series or shares_levels else {}
