"""Labels that give one of the record's conditions, such as the temperature or the receptor."""

import re
from dataclasses import dataclass, field

import numpy as np

from mechfit.arrangement import doses, pooling
from mechfit.arrangement.asked import Asked
from mechfit.arrangement.long import Label, Long, Standing, members
from mechfit.data import units
from mechfit.data.table import headings
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.remedies import Question, Remedy, Setting

_STEADY = 0.01  # a logged condition that varies by less than this share of itself is one value
# What a buffer is made of is no partner in the reaction.
_OF_A_BUFFER = re.compile(
    r"(?i)(?<![a-z])(buffer|salt|ionic|NaCl|KCl|(Mg|Ca|Zn|Mn)(Cl|SO)?|DTT|TCEP|BME|E[DG]TA|BSA|DMSO|tween|"
    r"glycerol|tris|hepes|mops|mes|phosphate|PBS|[AG][TD]P|NADP?H?)(?![a-z])"
)


@dataclass
class Conditions:
    values: dict[str, np.ndarray] = field(default_factory=dict)
    dividing: dict[str, np.ndarray] = field(default_factory=dict)  # the texts of those that divide the rows
    findings: list[Finding] = field(default_factory=list)


def taken(long: Long, group: np.ndarray, asked: Asked) -> Conditions:
    """`group` numbers each row's group."""
    found = Conditions()
    unnamed = []
    for label in long.labels:
        is_a_column_of_the_record = label.key in long.used and label.standing == Standing.REMARK
        if label.is_called(*asked.ignored) or is_a_column_of_the_record:
            continue
        heading = doses.as_a_condition(label.title, asked.wanted)
        is_a_name = not label.is_column and label.numbers is None
        if is_a_name or heading.statistic or heading.name in (*asked.settings, *found.values):
            continue
        if doses.says_only_its_name(heading) and doses.is_numeric(label):
            _take(long, label, heading, group, asked, found)
        elif label.key not in long.used and label.is_column:
            unnamed.append(label)
    for label in unnamed:
        found.findings += _may_be_a_partner(long, label, asked, found)
    return found


def _take(
    long: Long, label: Label, heading: headings.Heading, group: np.ndarray, asked: Asked, found: Conditions
) -> None:
    name = heading.name
    unit = asked.wanted.conditions[name]
    try:
        values = doses.numbers_of(long, label, name, heading, [unit], asked).numbers
        if label.numbers is not None and label.standing == Standing.REMARK:
            values = _logged(values)
        if np.isfinite(values).all() and _divides(long, label):
            found.dividing[name] = label.texts
        elif not all(np.ptp(values[rows]) <= _STEADY * np.abs(values[rows]).max() for rows in members(group)):
            raise InputError("It has gaps or changes from row to row, and the model takes one value.")
    except InputError as error:
        message = f"{_capitalised(label.spoken)} was not used as the {name}. {error.message}"
        remedy = Remedy.of("To state it", Question(name, f"1{unit}"))
        found.findings.append(Finding("warn", "input", message, remedies=(remedy,)))
        return
    long.used.add(label.key)
    found.values[name] = values
    if not label.is_called(name) and not label.title.lower().lstrip("[").startswith(name.lower()):
        found.findings.append(Finding("info", "input", f"The {name} was taken from {label.spoken}."))


def _logged(values: np.ndarray) -> np.ndarray:
    """An instrument need not log its temperature beside every reading."""
    known = np.isfinite(values)
    return np.where(known, values, np.median(values[known])) if known.any() else values


def _divides(long: Long, label: Label) -> bool:
    if label.standing == Standing.BESIDE:
        return pooling.divides(label, [each.numbers for each in long.columns.values()])
    is_stated = label.of_layout or doses.is_a_concentration(label.unit)
    return is_stated and len(set(label.texts)) > 1


def _may_be_a_partner(long: Long, label: Label, asked: Asked, found: Conditions) -> list[Finding]:
    """One concentration in every row, where the record has a condition that nothing gave, may be that."""
    wanted = asked.wanted
    lacking = [
        name
        for name, unit in wanted.conditions.items()
        if doses.is_a_concentration(unit) and name not in (*asked.settings, *found.values)
    ]
    texts = set(label.texts) - {""}
    unit = doses.unit_of(label, asked)
    if (
        not lacking
        or len(texts) != 1
        or not doses.is_a_concentration(unit)
        or _OF_A_BUFFER.search(label.title)
    ):
        return []
    (text,) = texts
    if not re.search("[1-9]", text) or not doses.is_numeric(label):
        return []
    number = text.replace(",", ".") if label.mark == "comma" else text
    value = number if units.unit_of(number) else f"{number}{unit}"
    remedies = [Remedy.of(f"If it is the {name}", Setting(name, value)) for name in lacking]
    remedies.append(Remedy.of("If it takes no part", asked.also_ignoring(label.title)))
    message = f"{_capitalised(label.spoken)} gives a concentration, which was not used."
    return [Finding("warn", "input", message, remedies=tuple(remedies))]


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
