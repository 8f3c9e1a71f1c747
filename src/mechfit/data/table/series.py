"""Sort a table's columns into series, from left to right. A series has one column for each wanted name."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mechfit.data import units
from mechfit.data.table import blocks, cells, headings
from mechfit.data.table.addresses import letters
from mechfit.data.table.blocks import Block
from mechfit.data.table.headings import Heading, Wanted
from mechfit.data.table.sheets import trimmed
from mechfit.errors import InputError, listed

# Columns that have no name of their own count as replicates if they differ by less than _ALIKE of their sum
# and rise and fall together, or else by less than _SAME. A column of standard deviations differs by 0.8.
_ALIKE, _SAME = 0.45, 0.1
_ROUNDING = 0.1  # of the replicates' scatter. A column that is closer than this to their mean is that mean.
_SAMPLED = 2000  # cells that are looked at to judge a column
_TEMPERATURE = re.compile(r"(?i)temp(erature)?(?![a-z])|T ?[(\[]?°")  # which a plate reader logs beside wells
_REMARKS = re.compile(r"(?i)(note|comment|remark)s?")


class NotFound(InputError):
    """No table has the columns that are needed."""


@dataclass
class Column(cells.Column):
    heading: Heading
    at: int
    unnamed: bool = False  # its heading is that of the column to its left
    statistics: dict[str, "Column"] = field(default_factory=dict)

    @property
    def rough(self) -> np.ndarray:
        return blocks.rough(self.cells[:: -(-len(self.cells) // _SAMPLED)])

    @property
    def numeric(self) -> bool:
        filled = [each for each in self.cells[:_SAMPLED] if not cells.is_missing(each)]
        return 2 * sum(map(cells.is_number, filled)) >= len(filled) > 0

    def resembles(self, other: "Column") -> bool:
        a, b = (pair := np.array([self.rough, other.rough]))[:, np.isfinite(pair).all(axis=0)]
        apart = np.abs(a - b).sum() / (np.abs(a).sum() + np.abs(b).sum() + 1e-300)
        together = len(a) > 2 and np.ptp(a) * np.ptp(b) > 0 and np.corrcoef(a, b)[0, 1] > 0.5
        return bool(len(a) and apart < (_ALIKE if together else _SAME))

    def averages(self, others: Sequence["Column"]) -> bool:
        table = np.array([each.rough for each in (self, *others)])
        own, *rest = table[:, np.isfinite(table).all(axis=0)]
        scatter = np.std(rest, axis=0).sum()
        return bool(len(own) > 3 and np.abs(own - np.mean(rest, axis=0)).sum() < _ROUNDING * scatter)

    def is_called(self, *names: str) -> bool:
        """By its whole heading, or without its unit."""
        bare = re.sub(r" ?[(\[].*", "", self.title)
        known = (
            self.title,
            bare,
            self.heading.label,
            *[bare.rpartition("_")[0]] * units.exists(bare.rpartition("_")[2]),
        )
        return any(_folded(name) in map(_folded, known) for name in names)


def _folded(text: str) -> str:
    return units.plain(text).lower().replace("_", " ")


@dataclass(frozen=True)
class Series:
    columns: dict[str, Column]
    others: list[Column]  # those beside it that are not wanted
    labels: dict[str, str]  # its "table", "column" and "sheet"
    guessed: bool  # a heading says more than the wanted name, or something else
    table: tuple[int, int] = (0, 0)  # the line on which its table begins, and its place from the left


@dataclass(frozen=True)
class Request:
    wanted: Wanted
    needed: Sequence[str]
    stated: list[str] | None  # names in place of the header's
    ignored: Collection[str]
    any_name: bool  # the user has said how to take columns that are named after their samples

    @property
    def example(self) -> str:
        return ",".join(f"{name}_{self.wanted[name][0]}".removesuffix("_") for name in self.needed)

    def not_found(self, labels: Collection[str] = ()) -> NotFound:
        """`labels` are those of columns that may be named after their samples."""
        opening = "Give"
        if len(labels) > 1:
            opening = (
                f"If {listed(labels, 4)} are samples, add --by column. If they are replicates, add --set "
                "ignore=column. Otherwise give"
            )
        return NotFound(
            f"Found no table with the columns {listed(self.needed)}. {opening} it a header such as "
            f"{self.example}, or name all its columns in their order, as in --set columns={self.example}."
        )


def of_block(block: Block, delimiter: str, request: Request) -> list[Series]:
    columns = _take_units(_columns(block, request))
    for column in columns:
        if column.is_called(*request.ignored):
            column.heading = Heading(column.heading.text)
    _attach_statistics(columns, request.wanted)
    panels, found = _panels(columns, request.needed), list[Series]()
    for number, panel in enumerate(panels, start=1):
        own = _of_panel(panel, block, request, beside=len(panels) > 1)
        found += [replace(each, table=(block.rows[0][0], number)) for each in own]
    width = len(request.stated or []) or max(map(len, block.header))
    fitted = {each.at for own in found for each in own.columns.values()}
    for column in columns if delimiter and not request.stated else ():
        if column.at >= width and (delimiter == "," or column.at not in fitted):
            line, longer = next(row for row in block.rows if len(trimmed(row[1])) > width)
            raise InputError(
                f"Line {line} has {len(trimmed(longer))} cells under a header of {width}. Give every column "
                "a name. If commas mark both decimals and columns, save the table with decimal points or "
                "with semicolons."
            )
        spilt = _REMARKS.fullmatch(column.title) and "".join(column.cells).isdecimal()
        if delimiter == "," and spilt and not any("." in cell for _, cells in block.rows for cell in cells):
            raise InputError(
                f"The column {column.title} holds only digits, as it would if commas marked both decimals "
                "and columns. Save the table with decimal points or with semicolons, or rename that column."
            )
    return found


def _columns(block: Block, request: Request) -> list[Column]:
    """Those that hold anything, or have a wanted name. A name spans the blank cells to its right."""
    lines, rows = zip(*block.rows, strict=True)
    below = list(itertools.zip_longest(*rows, fillvalue=""))
    stacks = list(itertools.zip_longest(*block.header, fillvalue=""))
    present = {headings.named(text, request.wanted) for row in block.header for text in row}
    lacking = [] if request.stated else [name for name in request.needed if name not in present]
    assumed, found, left = next(iter(lacking), ""), list[Column](), list[str]()
    # Samples' measurements stand to the right of what they were measured at.
    start = block.anchors[0] if assumed == request.needed[-1] else 0
    for at, (stack, own) in enumerate(itertools.zip_longest(stacks, below, fillvalue=())):
        texts = ["" if headings.is_blank(text) else text for text in stack]
        blank = next((row for row, text in enumerate(texts) if text), len(block.header))
        column = Column(" ".join(filter(None, texts)), lines, own or [""] * len(lines), Heading(""), at)
        spanned = column.numeric or not any(own)
        left = [*left[:blank], *texts[blank:]] if spanned else texts
        column.heading, column.unnamed = headings.parse(left, request.wanted, assumed), not column.title
        if request.stated:
            _restate(column, request, len(below) > len(request.stated))
        elif assumed and at >= start and _may_be_a_sample(column):
            label = column.heading.label or (column.title if column.title.isdecimal() else "")
            column.heading = replace(
                column.heading, name=assumed * (not column.heading.statistic), label=label
            )
        column.title = column.title or f"column {letters(at)}"
        found += [column] * (any(own) or (bool(column.heading.name) and not column.unnamed))
    return found


def _may_be_a_sample(column: Column) -> bool:
    heading = column.heading
    return bool(heading.text and not heading.name and not _TEMPERATURE.match(column.title) and column.numeric)


def _take_units(columns: list[Column]) -> list[Column]:
    """A column named "unit" gives those of the cells to its left. Returns the other columns."""
    kept = columns[:1]
    for left, column in itertools.pairwise(columns):
        if not (left.heading.name and re.fullmatch(r"(?i)units?(\.\d+)?", column.title)):
            kept.append(column)
        elif len(written := set(column.cells) - {""}) == 1 and not left.heading.unit:
            left.heading = replace(left.heading, unit=units.plain(*written))
        elif {units.plain(each) for each in written} != {left.heading.unit}:
            left.cells = [
                f"{text} {unit}".strip() if re.search(r"\d$", text) else text
                for text, unit in zip(left.cells, column.cells, strict=True)
            ]
    return kept


def _restate(column: Column, request: Request, wider: bool) -> None:
    """In a table that is wider than the stated names, the last of them stands for all the rest."""
    assert request.stated is not None
    own, last = column.heading, len(request.stated) - 1
    stated = headings.parse([request.stated[min(column.at, last)]], request.wanted)
    unit = headings.parse([own.text], request.wanted, stated.name).unit or own.unit
    choices = request.wanted.get(stated.name, ("",))
    meant = [{each for to in choices for each in units.meanings(text, to)} for text in (unit, stated.unit)]
    other_unit = all(meant) and not any(_same_unit(a, b) for a, b in itertools.product(*meant))
    if (own.name and stated.name and own.name != stated.name and not own.label) or other_unit:
        raise InputError(
            f"--set columns= calls column {column.at + 1} {stated.text}, but the file's own header calls it "
            f"{own.text}. Correct the setting, or drop it."
        )
    if wider and column.at >= last:
        stated = replace(own, name=stated.name * column.numeric, unit=stated.unit or unit)
        column.heading, column.unnamed = stated, column.unnamed and column.at > last
    else:
        column.heading, column.unnamed, column.title = stated, False, stated.text or column.title


def _same_unit(a: str, b: str) -> bool:
    return units.convertible(a, b) and bool(np.isclose(units.convert(1.0, a, b), 1))


def _attach_statistics(columns: list[Column], wanted: Wanted) -> None:
    """A spread or a count belongs to the measurements on its left. One count may serve them all."""
    owners: list[Column] = []
    for column in columns:
        heading = column.heading
        if heading.name and not heading.statistic:
            owners.append(column)
        elif heading.statistic:
            column.heading = replace(heading, name="")
            alike = [each for each in owners if heading.name in ("", each.heading.name)]
            alike = [each for each in alike if each.heading.label == heading.label] or alike * (
                not heading.label
            )
            for owner in alike[-1:] * column.numeric:
                owner.statistics.setdefault(heading.statistic, column)
    counts = [each for each in columns if each.heading.statistic == "n" and each.numeric]
    for owner in owners if len(counts) == 1 else ():
        owner.statistics |= {"n": counts[0]} if owner.statistics else {}


def _panels(columns: list[Column], needed: Sequence[str]) -> list[list[Column]]:
    """Tables side by side. Each begins as the first does."""
    named = [at for at, each in enumerate(columns) if each.heading.name and not each.unnamed]
    names = [columns[at].heading.name for at in named]
    firsts = [
        at for at, name, before in zip(named, names, ["", *names], strict=False) if before != name == names[0]
    ]
    lead = [each.title for each in columns[: firsts[0]]] if firsts else []
    starts = [0] + [
        at
        - len(lead) * ([re.sub(r"\.\d+$", "", each.title) for each in columns[at - len(lead) : at]] == lead)
        for at in firsts[1:]
    ]
    panels = [columns[a:b] for a, b in itertools.pairwise([*starts, len(columns)])]
    whole = all({each.heading.name for each in panel} >= set(needed) for panel in panels)
    return panels if whole else [columns]


def _of_panel(panel: list[Column], block: Block, request: Request, beside: bool) -> list[Series]:
    named = {name: _alike([c for c in panel if c.heading.name == name], request) for name in request.wanted}
    named = {name: own for name, own in named.items() if own}
    for name in named.keys() - set(request.needed):
        doubtful = all(each.heading.is_doubtful for each in named[name]) and not request.any_name
        if doubtful or not any(any(each.cells) for each in named[name]):
            del named[name]
    if not named.keys() >= set(request.needed):
        raise request.not_found()
    for column in itertools.chain(*named.values()):
        if headings.named(column.heading.text, request.wanted):
            _refuse_transformed(column)
    count = max(map(len, named.values()))
    repeated = [name for name, own in named.items() if len(own) > 1]
    # Measurements stand to the right of what they were measured at, or come last in the record.
    measured = (
        not repeated
        or request.needed[-1] in repeated
        or all(
            own[0].at < named[repeated[0]][0].at
            for name, own in named.items()
            if name not in repeated and name in request.needed
        )
    )
    if not measured or any(len(named[name]) != count for name in repeated):
        name = min(repeated, key=lambda name: len(named[name]))
        raise InputError(
            f"The columns {listed(each.title for each in named[name])} could each be {name}. Name those that "
            f'are not, as in --set "ignore={named[name][-1].title}".'
        )
    taken = {each.at for own in named.values() for each in own}
    others, found = [each for each in panel if each.at not in taken and any(each.cells)], []
    for n in range(count):
        own = {name: each[n % len(each)] for name, each in named.items()}
        labels = dict.fromkeys(own[name].heading.label for name in repeated or own)
        if len(labels.keys() - {""}) > 1 and repeated:
            raise InputError(
                f"The columns {listed(own[name].title for name in repeated)} do not pair up. Put them in "
                "the same order."
            )
        last = max(each.at for each in own.values())
        over = next(filter(None, block.over[panel[0].at : last + 1][:: 1 if beside else -1]), "")
        titles = {
            "table": [block.title, over * beside],
            "column": [over * (count > 1 and not beside), *labels],
        }
        guessed = any(own[name].heading.is_doubtful for name in repeated or own)
        found.append(
            Series(own, others, {key: " ".join(filter(None, each)) for key, each in titles.items()}, guessed)
        )
    return found


def _refuse_transformed(column: Column) -> None:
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


def _without_means(columns: list[Column]) -> list[Column]:
    """A mean beside the values that it was taken from would count them twice."""
    raw = [each.heading.label for each in columns if not each.heading.is_mean]
    return [
        each
        for each in columns
        if not each.heading.is_mean
        or not (each.heading.label in raw or (len(raw) > 1 and not each.heading.label))
    ]


def _spanned(columns: list[Column]) -> list[Column]:
    """Those that have a name, each with the replicates that its name spans."""
    spans: list[list[Column]] = []
    for column in columns:
        if not column.unnamed:
            spans.append([column])
        elif spans and column.resembles(spans[-1][0]):
            spans[-1].append(column)
    return [each for own in spans for each in (own[:-1] if own[2:] and own[-1].averages(own[:-1]) else own)]


def _alike(columns: list[Column], request: Request) -> list[Column]:
    """Those of one name that are to be fitted, with their labels and units settled."""
    if not (kept := _without_means(_spanned(columns))):
        return []
    name, written = kept[0].heading.name, {each.heading.unit for each in kept} - {""}
    choices, numbers = request.wanted[name], sorted({each.heading.number or 0 for each in kept} - {0})
    # Numbers that do not count the columns are wavelengths, concentrations or the like.
    naming = len(kept) > 1 and numbers and (numbers[0] > 2 or numbers[-1] - numbers[0] >= len(kept))
    # Where any unit would do, one that sets a column apart is its name, as "mut" is beside "WT".
    apart = len(written) > 1
    if (
        request.any_name
        and not any(choices)
        and all(bool(c.heading.label) != bool(c.heading.unit) for c in kept)
    ):
        apart |= len({bool(each.heading.unit) for each in kept}) > 1
    for column in kept:
        heading = column.heading
        named_otherwise = heading.label or heading.number is not None
        if apart and not ((any(choices) or named_otherwise) and headings.fits(heading.unit, choices)):
            heading = replace(heading, unit="", label=f"{heading.label} {heading.unit}".strip())
        if naming and heading.number is not None:
            heading = replace(heading, label=f"{heading.label} {heading.number}".strip())
        column.heading = replace(heading, unit=heading.unit if apart else next(iter(written), ""))
    bare = [each for each in kept if not each.heading.label]
    return kept if request.any_name else bare or kept
