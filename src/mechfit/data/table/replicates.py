"""Among the columns of one name, tell replicates from samples, and both from their mean."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mechfit.data.table import headings
from mechfit.data.table.columns import HeadedColumn

_NUMBERED = re.compile(r"(.*[^\W\d_]{2}|.+(?=[ #.-]))[ #.-]*(\d{1,2})")
# After these a number names another thing, and no replicate.
_COUNTED = re.compile(
    r"(?i)(.* )?(sample|compound|cpd|clone|variant|construct|well|lane|peak|day|patient|ph|set|group)"
)
_ONE_OF_A_KIND = re.compile(r"(?i)wt|wild[ -]?type|control|ctrl")


def settled(columns: list[HeadedColumn], choices: Sequence[str], *, any_name: bool) -> list[HeadedColumn]:
    """Those that are to be fitted, with their labels and units settled. `choices` are the wanted units."""
    kept = _spanned(columns)
    _settle_units(kept, choices, any_name)
    _take_off_numbers(kept)
    kept = _without_means(kept)
    _keep_naming_numbers(kept)
    bare = [each for each in kept if not each.heading.label]
    return bare if bare and not any_name else kept


def _spanned(columns: list[HeadedColumn]) -> list[HeadedColumn]:
    """Those that have a name, each with the replicates that its name spans."""
    spans: list[list[HeadedColumn]] = []
    for column in columns:
        if not column.unnamed:
            spans.append([column])
        elif spans and column.resembles(spans[-1][0]):
            spans[-1].append(column)
    for span in spans:
        if len(span) > 2 and span[-1].averages(span[:-1]):
            span.pop()
    return [column for span in spans for column in span]


def _without_means(columns: list[HeadedColumn]) -> list[HeadedColumn]:
    """A mean beside the values that it was taken from would count them twice."""
    raw = [each.heading.label for each in columns if not each.heading.is_mean]

    def is_their_mean(heading: headings.Heading) -> bool:
        return heading.is_mean and (heading.label in raw or (len(raw) > 1 and not heading.label))

    return [each for each in columns if not is_their_mean(each.heading)]


def _settle_units(columns: list[HeadedColumn], choices: Sequence[str], any_name: bool) -> None:
    """Where any unit would do, one that sets a column apart is its name, as "mut" is beside "WT"."""
    written = {each.heading.unit for each in columns} - {""}
    apart = len(written) > 1
    label_or_unit = all(bool(each.heading.label) != bool(each.heading.unit) for each in columns)
    if any_name and not any(choices) and label_or_unit:
        apart |= len({bool(each.heading.unit) for each in columns}) > 1
    for column in columns:
        heading = column.heading
        named_otherwise = heading.label or heading.number is not None
        if not apart:
            column.heading = replace(heading, unit=next(iter(written), ""))
        elif not ((any(choices) or named_otherwise) and headings.fits(heading.unit, choices)):
            column.heading = replace(heading, unit="", label=f"{heading.label} {heading.unit}".strip())


def _take_off_numbers(columns: list[HeadedColumn]) -> None:
    """WT_1, WT_2, mutant_1 and mutant_2 are two samples. But mutant 1 and mutant 2 may be two mutants."""
    numbered: dict[str, list[tuple[HeadedColumn, int]]] = defaultdict(list)
    for column in columns:
        match = _NUMBERED.fullmatch(column.heading.label)
        if match and column.heading.number is None and not _COUNTED.fullmatch(match[1].strip()):
            numbered[match[1].strip(" #.-")].append((column, int(match[2])))
    counted = {
        stem: own
        for stem, own in numbered.items()
        if len(own) > 1 and sorted(number for _, number in own) == list(range(1, len(own) + 1))
    }
    for stem, own in counted.items():
        if len(counted) > 1 or _ONE_OF_A_KIND.fullmatch(stem):
            for column, number in own:
                column.heading = replace(column.heading, label=stem, number=number)


def _keep_naming_numbers(columns: list[HeadedColumn]) -> None:
    """Numbers that do not count the columns are wavelengths, concentrations or the like."""
    numbers = sorted({each.heading.number or 0 for each in columns} - {0})
    if len(columns) < 2 or not numbers or (numbers[0] <= 2 and numbers[-1] - numbers[0] < len(columns)):
        return
    for column in columns:
        heading = column.heading
        if heading.number is not None:
            column.heading = replace(heading, label=f"{heading.label} {heading.number}".strip())
