"""Sort a table's columns into series, from left to right. A series has one column for each wanted name."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mechfit.data import units
from mechfit.data.table import amounts, headings, replicates
from mechfit.data.table.addresses import letters
from mechfit.data.table.blocks import Block
from mechfit.data.table.columns import HeadedColumn
from mechfit.data.table.headings import Heading, Units
from mechfit.data.table.sheets import trimmed
from mechfit.errors import InputError, listed
from mechfit.remedies import Drop, Question, Remedy, Setting

REMARKS = re.compile(r"(?i)(note|comment|remark)s?")
UNITS = re.compile(r"(?i)([a-z]+\.?[ _]?)?units?(\.\d+)?")
FLAGS = re.compile(r"(?i)((exclude|include)d?|outlier|omit|use|valid|flag)\??")
_TEMPERATURE = re.compile(r"(?i)temp(erature)?(?![a-z])|T ?[(\[]?°")  # which a plate reader logs beside wells
_BLANK = re.compile(r"(?i)(?<![a-z])((buffer )?blanks?|background|bkg|bg|no[ -]enzyme|buffer only)(?![a-z])")
CORRECTED = re.compile(
    r"(?i)(?<![a-z])(corr(ected)?|subtracted|blanked|net|minus|less)(?![a-z])|\w ?- ?(b|no)"
)


class NotFound(InputError):
    """No table has the columns that are needed."""


@dataclass(frozen=True)
class Series:
    columns: dict[str, HeadedColumn]
    others: list[HeadedColumn]  # those beside it that are not wanted
    blanks: list[HeadedColumn]
    labels: dict[str, str]  # its "table", "column" and "sheet"
    guessed: bool  # a heading says more than the wanted name, or something else
    table: tuple[int, int] = (0, 0)  # the line on which its table begins, and its place from the left
    called: list[str] = field(default_factory=list)  # further names for its label "column"


@dataclass(frozen=True, kw_only=True)
class Request:
    wanted: Units
    needed: Sequence[str]
    conditions: Collection[str]
    stated: list[str] | None  # names in place of the header's
    ignored: Sequence[str]
    any_name: bool  # columns that are named after their samples are taken too
    strict: bool  # every needed name must be in the header
    finds_blanks: bool
    names: Mapping[str, str] = field(default_factory=dict)  # as in `Wanted`
    of_a_batch: bool = False  # so the table may be a screen's
    logarithms: Collection[str] = ()  # as in `Wanted`
    has_a_usual_unit: bool = False  # so its doses may be bare numbers

    @property
    def example(self) -> str:
        return ",".join(f"{name}_{self.wanted[name][0]}".removesuffix("_") for name in self.needed)

    def not_found(self) -> NotFound:
        if self.stated:
            return NotFound(
                f"The setting columns names {len(self.stated)} columns, and no table has that many with "
                f"numbers for the {listed(self.needed)}.",
                Remedy.of(
                    "To name all the table's columns in their order", Question("columns", self.example)
                ),
            )
        return NotFound(
            f"Found no table with the columns {listed(self.needed)}. Give it a header such as "
            f"{self.example}.",
            Remedy.of("To name all its columns in their order", Question("columns", self.example)),
        )


def of_block(block: Block, delimiter: str, request: Request) -> list[Series]:
    columns = _take_units(_columns(block, request), request.wanted)
    for column in columns:
        if column.is_called(*request.ignored):
            column.heading = Heading(column.heading.text)
    _attach_statistics(columns)
    panels = _panels(columns, request.needed)
    found = []
    for number, panel in enumerate(panels, start=1):
        own = _of_panel(panel, block, request, beside=len(panels) > 1)
        found += [replace(each, table=(block.rows[0][0], number)) for each in own]
    if delimiter and not request.stated:
        fitted = {each.at for own in found for each in own.columns.values()}
        _refuse_spilt_cells(columns, fitted, block, delimiter)
    return found


def _refuse_spilt_cells(columns: list[HeadedColumn], fitted: set[int], block: Block, delimiter: str) -> None:
    width = max(map(len, block.header))
    for column in columns:
        if column.at >= width and (delimiter == "," or column.at not in fitted):
            line, longer = next(row for row in block.rows if len(trimmed(row[1])) > width)
            raise InputError(
                f"Line {line} has {len(trimmed(longer))} cells under a header of {width}. Give every column "
                "a name. If commas mark both decimals and columns, save the table with decimal points or "
                "with semicolons."
            )
        spilt = REMARKS.fullmatch(column.title) and "".join(column.cells).isdecimal()
        if delimiter == "," and spilt and not any("." in cell for _, cells in block.rows for cell in cells):
            raise InputError(
                f"The column {column.title} holds only digits, as it would if commas marked both decimals "
                "and columns. Save the table with decimal points or with semicolons, or rename that column."
            )


def _columns(block: Block, request: Request) -> list[HeadedColumn]:
    """Those that hold anything, or have a wanted name. A name spans the blank cells to its right."""
    lines, rows = zip(*block.rows, strict=True)
    below = list(itertools.zip_longest(*rows, fillvalue=""))
    stacks = list(itertools.zip_longest(*block.header, fillvalue=""))
    present = {headings.named(text, request.wanted) for row in block.header for text in row}
    lacking = [] if request.stated else [name for name in request.needed if name not in present]
    assumed = lacking[0] if lacking else ""
    # Samples' measurements stand to the right of what they were measured at.
    start = block.anchors[0] if assumed == request.needed[-1] else 0
    found = []
    inherited: list[str] = []
    for at, (stack, own) in enumerate(itertools.zip_longest(stacks, below, fillvalue=())):
        texts = ["" if headings.is_blank(text) else text for text in stack]
        first_filled = next((row for row, text in enumerate(texts) if text), len(block.header))
        column = HeadedColumn(" ".join(filter(None, texts)), lines, own or [""] * len(lines), Heading(""), at)
        is_spanned = column.numeric or not any(own)
        inherited = [*inherited[:first_filled], *texts[first_filled:]] if is_spanned else texts
        column.heading = headings.parse(inherited, request.wanted, assumed)
        column.unnamed = not column.title
        if request.stated:
            _restate(column, request, wider=len(below) > len(request.stated))
        elif assumed and at >= start and _may_be_a_sample(column, request):
            label = column.heading.label or (column.title if column.title.isdecimal() else "")
            name = "" if column.heading.statistic else assumed
            column.heading = replace(column.heading, name=name, label=label)
        column.title = column.title or f"column {letters(at)}"
        if any(own) or (column.heading.name and not column.unnamed):
            found.append(column)
    if assumed:
        _restore_names([each for each in found if each.at >= start and each.numeric], assumed)
    return found


def _restore_names(columns: list[HeadedColumn], measured: str) -> None:
    """SEM_1 is a sample's name if there is no sample 1, and the other samples have no such column."""
    samples = [each.heading.label for each in columns if each.heading.name == measured]
    statistics = [each for each in columns if each.heading.statistic]
    if 2 * len(statistics) > len(samples):
        return
    for column in statistics:
        heading = column.heading
        if (heading.label or heading.number is not None) and heading.label not in samples:
            label = " ".join(heading.text.replace("_", " ").split())
            column.heading = Heading(heading.text, measured, heading.unit, label)


def _may_be_a_sample(column: HeadedColumn, request: Request) -> bool:
    if any(re.fullmatch(f"(?i){name}|{others}", column.title) for name, others in request.names.items()):
        return False
    heading = column.heading
    return bool(heading.text and not heading.name and not _TEMPERATURE.match(column.title) and column.numeric)


def _take_units(columns: list[HeadedColumn], wanted: Units) -> list[HeadedColumn]:
    """A column named "unit" gives those of the cells to its left. Returns the other columns."""
    kept = columns[:1]
    for neighbour, column in itertools.pairwise(columns):
        left = _given_units_by(column, neighbour, columns, wanted)
        if left is None:
            kept.append(column)
            continue
        written = set(column.cells) - {""}
        if len(written) == 1 and not left.heading.unit:
            left.heading = replace(left.heading, unit=units.plain(*written))
        elif {units.plain(each) for each in written} != {left.heading.unit}:
            left.cells = [
                f"{text} {unit}".strip() if re.search(r"\d$", text) else text
                for text, unit in zip(left.cells, column.cells, strict=True)
            ]
    return kept


def _given_units_by(
    column: HeadedColumn, left: HeadedColumn, columns: Sequence[HeadedColumn], wanted: Units
) -> HeadedColumn | None:
    """Units of concentration are those of the only such column, wherever that stands."""
    if not UNITS.fullmatch(column.title) or column.numeric:
        return None
    doses = [
        each
        for each in columns
        if each.numeric and any(map(amounts.units_in, wanted.get(each.heading.name, ())))
    ]
    are_of_doses = any(map(amounts.units_in, set(column.cells)))
    if are_of_doses and len(doses) == 1 and not doses[0].heading.unit:
        return doses[0]
    return left if left.heading.name else None


def _restate(column: HeadedColumn, request: Request, *, wider: bool) -> None:
    """In a table that is wider than the stated names, the last of them stands for all the rest."""
    assert request.stated is not None
    own = column.heading
    last = len(request.stated) - 1
    place = min(column.at, last)
    stated = headings.parse([request.stated[place]], request.wanted)
    unit = headings.parse([own.text], request.wanted, stated.name).unit or own.unit
    choices = request.wanted.get(stated.name, ("",))
    conflict = (
        f"The setting columns calls column {column.at + 1} {stated.text}, but the file's own header calls "
        f"it {own.text}."
    )
    if own.name and stated.name and own.name != stated.name and not own.label:
        raise InputError(conflict, Remedy.of("To go by the header", Drop("columns")))
    if _are_other_units(unit, stated.unit, choices):
        corrected = [*request.stated[:place], f"{stated.name}_{unit}", *request.stated[place + 1 :]]
        raise InputError(conflict, Remedy.of("To take its unit", Setting("columns", ",".join(corrected))))
    if wider and column.at >= last:
        name = stated.name if column.numeric else ""
        column.heading = replace(own, name=name, unit=stated.unit or unit)
        column.unnamed = column.unnamed and column.at > last
    else:
        keeps_its_unit = not stated.unit and (not any(choices) or headings.fits(unit, choices))
        column.heading = replace(stated, unit=unit) if keeps_its_unit and stated.name else stated
        column.unnamed = False
        column.title = stated.text or column.title


def _are_other_units(first: str, second: str, choices: Sequence[str]) -> bool:
    meant = [{each for to in choices for each in units.meanings(text, to)} for text in (first, second)]
    return all(meant) and not any(_same_unit(a, b) for a, b in itertools.product(*meant))


def _same_unit(a: str, b: str) -> bool:
    return units.convertible(a, b) and bool(np.isclose(units.convert(1.0, a, b), 1))


def _attach_statistics(columns: list[HeadedColumn]) -> None:
    """A spread or a count belongs to the measurements on its left. One count may serve them all."""
    owners: list[HeadedColumn] = []
    for column in columns:
        heading = column.heading
        if heading.name and not heading.statistic:
            owners.append(column)
        elif heading.statistic:
            column.heading = replace(heading, name="")
            named_alike = [each for each in owners if heading.name in ("", each.heading.name)]
            alike = [each for each in named_alike if each.heading.label == heading.label]
            if not alike and not heading.label:
                alike = named_alike
            if alike and column.numeric:
                alike[-1].statistics.setdefault(heading.statistic, column)
    counts = [each for each in columns if each.heading.statistic == "n" and each.numeric]
    if len(counts) == 1:
        for owner in owners:
            if owner.statistics:
                owner.statistics["n"] = counts[0]


def _panels(columns: list[HeadedColumn], needed: Sequence[str]) -> list[list[HeadedColumn]]:
    """Tables side by side. Each begins as the first does."""
    named = [at for at, each in enumerate(columns) if each.heading.name and not each.unnamed]
    names = [columns[at].heading.name for at in named]
    firsts = [
        at for at, name, before in zip(named, names, ["", *names], strict=False) if before != name == names[0]
    ]
    lead = [each.title for each in columns[: firsts[0]]] if firsts else []
    starts = [0]
    for at in firsts[1:]:
        before = [re.sub(r"\.\d+$", "", each.title) for each in columns[at - len(lead) : at]]
        starts.append(at - len(lead) if before == lead else at)
    panels = [columns[a:b] for a, b in itertools.pairwise([*starts, len(columns)])]
    whole = all({each.heading.name for each in panel} >= set(needed) for panel in panels)
    return panels if whole else [columns]


def _of_panel(panel: list[HeadedColumn], block: Block, request: Request, beside: bool) -> list[Series]:
    blanks = _blanks(panel, request)
    rest = [each for each in panel if not any(each is blank for blank in blanks)]
    named = _named(rest, request)
    repeated = [name for name, own in named.items() if len(own) > 1]
    count = max(map(len, named.values()))
    _refuse_doubtful_repeats(named, repeated, request)
    taken = {each.at for own in named.values() for each in own}
    others = [each for each in rest if each.at not in taken and any(each.cells)]
    found = []
    for n in range(count):
        own = {name: each[n % len(each)] for name, each in named.items()}
        labels = dict.fromkeys(own[name].heading.label for name in repeated or own)
        if len(labels.keys() - {""}) > 1 and repeated:
            raise InputError(
                f"The columns {listed(own[name].title for name in repeated)} do not pair up. Put them in "
                "the same order."
            )
        above = list(filter(None, block.over[panel[0].at : max(each.at for each in own.values()) + 1]))
        table = [block.title, *above[:1]] if beside else [block.title]
        column = [*above[-1:], *labels] if count > 1 and not beside else list(labels)
        titles = {"table": " ".join(filter(None, table)), "column": " ".join(filter(None, column))}
        guessed = any(own[name].heading.is_doubtful for name in repeated or own)
        found.append(Series(own, others, blanks, titles, guessed))
    return found


def _blanks(panel: list[HeadedColumn], request: Request) -> list[HeadedColumn]:
    def is_one(column: HeadedColumn) -> bool:
        heading = column.heading
        if heading.statistic or column.is_called(*request.ignored, *request.conditions):
            return False
        # A wanted name may itself be such a word, or be that of a concentration, as in "no enzyme".
        if heading.name and (_BLANK.search(heading.name) or heading.name not in request.needed):
            return False
        return bool(_BLANK.search(heading.text)) and not CORRECTED.search(heading.text) and column.numeric

    return [column for column in panel if request.finds_blanks and is_one(column)]


def without_blank(text: str) -> str:
    return " ".join(_BLANK.sub("", text).split())


def _named(panel: list[HeadedColumn], request: Request) -> dict[str, list[HeadedColumn]]:
    """The columns that are to be fitted, under each wanted name that has any."""
    named = {}
    for name, choices in request.wanted.items():
        candidates = [each for each in panel if each.heading.name == name]
        own = replicates.settled(candidates, choices, any_name=request.any_name)
        doubtful = all(each.heading.is_doubtful for each in own) and not request.any_name
        empty = not any(any(each.cells) for each in own)
        if own and (name in request.needed or not (doubtful or empty)):
            named[name] = own
    if not named.keys() >= set(request.needed):
        raise request.not_found()
    for column in itertools.chain(*named.values()):
        name, text = column.heading.name, column.heading.text
        if name in request.logarithms and headings.says_common_logarithm(text):
            continue
        if headings.named(text, request.wanted) or name != request.needed[-1]:
            refuse_transformed(column)
    return named


def _refuse_doubtful_repeats(
    named: dict[str, list[HeadedColumn]], repeated: list[str], request: Request
) -> None:
    """Only measurements repeat. They stand to the right of what they were measured at, or come last."""
    if not repeated:
        return
    start = named[repeated[0]][0].at
    singles = [own[0] for name, own in named.items() if name not in repeated and name in request.needed]
    are_measured = request.needed[-1] in repeated or all(each.at < start for each in singles)
    if are_measured and len({len(named[name]) for name in repeated}) == 1:
        return
    name = min(repeated, key=lambda name: len(named[name]))
    titles = [each.title for each in named[name]]
    message = f"The columns {listed(titles)} could each be {name}."
    if len(set(titles)) < len(titles):
        raise InputError(f"{message} Give those that are not another heading.")
    ignored = ",".join([*request.ignored, *titles[1:]])
    raise InputError(message, Remedy.of(f"If it is {titles[0]}", Setting("ignore", ignored)))


def refuse_transformed(column: HeadedColumn) -> None:
    heading = column.heading
    if heading.is_logarithm:
        raise InputError(
            f"The column {heading.text} seems to hold logarithms, and the model takes the {heading.name} "
            "itself. Convert the values, or correct the header."
        )
    if heading.is_multiplied:
        raise InputError(
            f"In {heading.text}, the values could have been multiplied by the power of ten, or be in units "
            "of it. Move it into the unit's brackets: under (10^-3 M), a 2 means 0.002 M."
        )
