"""Labels that are the record's columns: the doses of a layout, or the times of an instrument's curves."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mechfit.arrangement.asked import Asked
from mechfit.arrangement.layouts import Layout
from mechfit.arrangement.long import Label, Long, Origin, Values, codes, distinct
from mechfit.arrangement.roles import VEHICLE
from mechfit.data import units
from mechfit.data.table import cells, headings, measures, synonyms
from mechfit.data.table.cells import Kind
from mechfit.data.table.columns import HeadedColumn, are_numeric
from mechfit.data.table.headings import Heading, Units
from mechfit.data.table.series import refuse_transformed
from mechfit.data.wanted import Wanted
from mechfit.errors import InputError
from mechfit.remedies import Question, Remedy

_OF_ANYTHING = re.compile(r"(?i)\[?(dose|conc(entration)?\.?|amount|analyte)(?![a-z])")
_STILL_THAT = re.compile(r"(?i)|0|total|tot|final|fixed|initial")  # as in receptor total (nM)
_OTHER_WORDS = {
    "receptor": "protein|target|host",
    "protein": "receptor|target",
    "probe": "tracer",
    "enzyme": "E0?",
}


@dataclass
class _LabelColumn(HeadedColumn):
    """A label's distinct texts, each with the first place where it stands."""

    places: Sequence[str] = ()

    def place(self, row: int) -> str:
        return self.places[row]


def as_a_condition(title: str, wanted: Wanted) -> Heading:
    """With the name of the condition that it begins with, if any."""
    choices = {name: (unit,) for name, unit in wanted.conditions.items()}
    patterns = {name: each for name, each in _OTHER_WORDS.items() if name in choices}
    return _parsed(title, choices, patterns)


def says_only_its_name(heading: Heading) -> bool:
    return bool(heading.name and _STILL_THAT.fullmatch(heading.label) and not heading.statistic)


def _parsed(title: str, choices: Units, patterns: Mapping[str, str]) -> Heading:
    heading = headings.parse([title], choices)
    if heading.name:
        return heading
    for name, pattern in patterns.items():
        renamed = synonyms.renamed(units.plain(title), name, pattern) if name in choices else ""
        if renamed:
            return headings.parse([renamed], choices)
    return heading


def is_a_concentration(unit: str) -> bool:
    return bool(unit) and (units.convertible(unit, "uM") or units.by_mass(unit, "uM"))


def may_come_from_a_layout(layout: Layout, wanted: Wanted) -> list[str]:
    """The needed columns, but for the measurement, that a layout names or that are concentrations."""
    named = {_parsed(title, wanted.units, wanted.synonyms).name for title in layout.columns}
    needed = wanted.needed if wanted.either else wanted.needed[:-1]
    return [name for name in needed if name in named or is_a_concentration(wanted.units[name][0])]


def from_labels(long: Long, asked: Asked, labels: Sequence[Label]) -> None:
    """Make columns of those that have a wanted name, and then of any that only one lacking column suits."""
    wanted = asked.wanted
    choices = {name: own for name, own in wanted.units.items() if name != long.measured}
    taken: dict[str, Label] = {}
    left = []
    for label in labels:
        heading = _parsed(label.title, choices, wanted.synonyms)
        if label.is_called(*asked.ignored) or label.key in long.used or not is_numeric(label):
            continue
        if not says_only_its_name(heading) or heading.name in wanted.texts:
            left.append(label)
        elif heading.name not in taken:
            taken[heading.name] = label
            _take(long, label, heading, asked)
        elif label.of_layout:
            raise InputError(f"Two of the layout's columns give the {heading.name}. Keep one.")
        else:
            long.settle(label)
            long.note(f"The {heading.name} was taken from the layout, in place of the file's.")
    left = [each for each in left if not as_a_condition(each.title, wanted).name or each.numbers is not None]
    for label in left:
        name = _only_suitor(label, left, long, asked)
        if name:
            _take(long, label, headings.parse([label.title], choices, name), asked, name)
            long.note(f"The {name} was taken from {label.spoken}.")


def is_numeric(label: Label) -> bool:
    return label.numbers is not None or are_numeric(distinct(label.texts))


def unit_of(label: Label, asked: Asked) -> str:
    """Failing its heading's, that of its first cell, or the usual one for a heading such as dose."""
    if label.numbers is not None:
        return label.unit
    unit = headings.parse([f"x {label.title}"], {"x": ("uM",)}).unit
    in_cells = (units.unit_of(text) for text in distinct(label.texts))
    usual = asked.settings.get("unit", "uM") if _OF_ANYTHING.match(label.title) else ""
    return unit or next(filter(None, in_cells), usual)


def _suits(unit: str, choices: Sequence[str]) -> bool:
    return bool(unit) and any(choices) and headings.fits(unit, choices)


def _only_suitor(label: Label, among: Sequence[Label], long: Long, asked: Asked) -> str:
    """The lacking column that this label must be, to judge by its unit."""
    wanted = asked.wanted
    unit = unit_of(label, asked)
    varying = [each for each in among if len(set(each.texts) - {""}) > 1]
    rivals = [each for each in varying if each is not label and _suits(unit_of(each, asked), [unit])]
    is_of_anything = bool(_OF_ANYTHING.match(label.title))
    if not any(each is label for each in varying) or (rivals and not is_of_anything):
        return ""

    def suited(names: Collection[str]) -> list[str]:
        lacking = (name for name in names if name not in long.columns and name != long.measured)
        return [name for name in lacking if _suits(unit, wanted.units[name])]

    needed = suited(wanted.needed)
    if len(needed) == 1:
        return needed[0]
    choices = needed or suited(wanted.headed)
    if not choices or not is_of_anything or asked.mentions(label.title):
        return ""
    return substance(f"It does not say of what {label.spoken} is.", choices, asked)


def substance(doubt: str, choices: Sequence[str], asked: Asked, *otherwise: Remedy) -> str:
    """What some concentrations are of, which only the user can say."""
    name = asked.choice("headings", *choices)
    if not name:
        question = Question("headings", choices=tuple(choices))
        raise InputError(doubt, Remedy.of("To say what these are concentrations of", question), *otherwise)
    return name


def what_was_measured(asked: Asked, written_units: Collection[str]) -> str:
    """For readings that no heading names, where the record can take several kinds."""
    wanted = asked.wanted
    choices = [names[0] for names in wanted.either if len(names) == 1]
    told = {wanted.telling_units.get(unit, "") for unit in written_units}
    name = asked.choice("measured", *choices) or (told.pop() if len(told) == 1 else "")
    if name or len(choices) == 1:
        return name or choices[0]
    raise InputError(
        f"Neither a heading nor a unit says whether it holds the {' or the '.join(choices)}.",
        Remedy.of("To say which", Question("measured", choices=tuple(choices))),
    )


def _take(long: Long, label: Label, heading: Heading, asked: Asked, name: str = "") -> None:
    name = name or heading.name
    if name in long.columns:
        long.note(f"The {name} was taken from the layout, in place of the file's.")
    if not heading.unit and label.numbers is None:
        heading = replace(
            heading, unit=headings.parse([f"x {label.title}"], {"x": asked.wanted.units[name]}).unit
        )
    values = numbers_of(long, label, name, heading, asked.wanted.units[name], asked)
    lacking = values.kinds >= Kind.MISSING
    if is_a_concentration(asked.wanted.units[name][0]):
        values.numbers[lacking & (long.roles == VEHICLE)] = 0
        values.kinds[lacking & (long.roles == VEHICLE)] = Kind.NUMBER
    unfilled = np.flatnonzero(lacking & (long.roles == ""))
    if label.of_layout and len(unfilled) and name not in asked.wanted.sparse:
        raise InputError(
            f"{long.place(unfilled[0])} has no {name} in the layout. Fill it in, with 0 for none. If that "
            "well holds no sample, give it the role vehicle, positive control, blank or empty."
        )
    long.columns[name] = values
    long.settle(label)
    if label.numbers is not None and not is_a_concentration(label.unit):
        long.along = long.along or name


def numbers_of(
    long: Long, label: Label, name: str, heading: Heading, choices: Sequence[str], asked: Asked
) -> Values:
    """A label as the quantity `name`, in one of the units `choices`."""
    if label.problem:
        raise label.problem
    converter = asked.converter(label.mark, need_units=True)
    source = label.spoken if label.of_layout else label.title
    if label.numbers is not None:
        to = next((each for each in choices if _suits(label.unit, [each])), choices[0])
        numbers = converter.converted(name, label.numbers, label.unit, to)
        kinds = np.where(np.isnan(numbers), Kind.MISSING, Kind.NUMBER)
        return Values.of(numbers, kinds, Origin(source, to or label.unit))
    index = codes(label.texts)
    firsts = np.unique(index, return_index=True)[1]
    texts = label.texts[firsts].tolist()
    places = [long.place(row) for row in firsts]
    column = _LabelColumn(label.title, firsts.tolist(), texts, heading, 0, places=places)
    if name not in converter.logarithms or not headings.says_common_logarithm(label.title):
        refuse_transformed(replace(column, heading=replace(heading, text=label.title, name=name)))
    _demand_a_unit(column, name, choices, converter)
    measure = converter.measure(name, column, choices)
    origin = Origin(source, measure.unit, measure.how, measure.findings)
    return Values.of(measure.values[index], measure.kinds[index], origin)


def _demand_a_unit(
    column: HeadedColumn, name: str, choices: Sequence[str], converter: measures.Converter
) -> None:
    has_one = column.heading.unit or _suits(converter.unit, choices) or converter.parsed(column).units
    if any(choices) and not has_one and any(map(cells.is_number, column.cells)):
        raise InputError(
            f"The column {column.title} has no unit. Write it like {name} ({choices[0]}).",
            Remedy.of("To give the unit", Question("unit", choices[0])),
        )
