"""Find the series that a record wants, in all the sheets of a file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mechfit.data import units
from mechfit.data.layout import items
from mechfit.data.table import across, addresses, amounts, blocks, cells, files, headings, screens, series
from mechfit.data.table.series import NotFound, Request, Series
from mechfit.data.table.sheets import Sheet
from mechfit.data.table.synonyms import Synonyms
from mechfit.data.wanted import Blanks, Wanted
from mechfit.errors import InputError, listed, unknown
from mechfit.remedies import Argument, Drop, Question, Remedy, Setting


@dataclass(frozen=True)
class Found:
    series: list[Series]
    request: Request
    delimiter: str  # empty for a workbook
    unused: list[str]  # the lines and sheets that gave no series
    is_a_screen: bool = False  # each series is one dose, and each line one curve

    @property
    def is_guessed(self) -> bool:
        """No heading is simply the measurement's name."""
        return all(each.guessed for each in self.series) and not self.request.stated


@dataclass
class _OnSheet:
    series: list[Series]
    delimiter: str
    text: list[int]  # the lines that are neither a header, a title nor data
    unused: list[str] = field(default_factory=list)
    is_a_screen: bool = False


def find(
    path: Path,
    wanted: Wanted,
    settings: Mapping[str, str],
    by: Sequence[str],
    *,
    any_name: bool,
    strict: bool,
    of_a_batch: bool = False,
) -> Found:
    """Columns that are named after samples count if `any_name`. If `strict`, every name must be there."""
    stated = [units.plain(each) for each in settings["columns"].split(",")] if "columns" in settings else None
    request = Request(
        wanted=wanted.units,
        needed=wanted.needed,
        stated=stated,
        ignored=items(settings.get("ignore", "")),
        any_name=any_name,
        strict=strict,
        finds_blanks=wanted.blanks not in (Blanks.KEPT, Blanks.FITTED),
        conditions=wanted.conditions,
        names=wanted.names,
        of_a_batch=of_a_batch,
        logarithms=wanted.logarithms,
        has_a_usual_unit=bool(wanted.usual_unit or (of_a_batch and settings.get("unit"))),
    )
    _check_stated(request)
    synonyms = Synonyms(
        {} if stated else wanted.synonyms,
        [name for name, own in wanted.units.items() if amounts.units_in(own[0])],
    )
    sheets = files.open_sheets(path, settings.get("sheet"))
    every = "sheet" in by
    names = list(sheets) if every or "sheet" not in settings else [files.chosen(sheets, settings["sheet"])]
    found, failures = _on_sheets({name: sheets[name] for name in names}, request, synonyms, settings)
    if len(found) + len(failures) > 1 and not every:
        choices = tuple(name for name in names if name in found or name in failures)
        raise InputError(
            f"It has the sheets {listed(choices)}.",
            Remedy.of("To fit one", Question("sheet", choices=choices)),
            Remedy.of("To fit each as a group", Argument("by", ",".join([*by, "sheet"]))),
        )
    if failures or not found:
        raise next(iter(failures.values()), request.not_found())
    every_series = [
        replace(each, labels=each.labels | {"sheet": name})
        for name, own in found.items()
        for each in own.series
    ]
    for each in every_series:
        for name, column in each.columns.items():
            column.written_title = synonyms.as_written(name, column.title)
            column.sheet = each.labels["sheet"] if len(found) > 1 else ""
            column.excluded = items(settings.get("exclude", ""))
    _exclude(every_series, items(settings.get("exclude", "")))
    unused = [f"the sheet {name}" for name in sheets if name not in found]
    for name, own in found.items():
        text = [f"the text on {blocks.lines_in_words(own.text)}"] if own.text else []
        unused += [f"{each} of {name}" if every else each for each in (*text, *own.unused)]
    first = next(iter(found.values()))
    return Found(every_series, request, first.delimiter, unused, first.is_a_screen)


def _check_stated(request: Request) -> None:
    if request.stated is None:
        return
    named = {headings.named(each, request.wanted) for each in request.stated}
    lacking = [name for name in request.needed if name not in named]
    if lacking:
        raise NotFound(
            f"The setting columns does not name the {listed(lacking)}, which this model needs.",
            Remedy.of("To name all the table's columns in their order", Question("columns", request.example)),
        )


def _on_sheets(
    sheets: Mapping[str, Sheet], request: Request, synonyms: Synonyms, settings: Mapping[str, str]
) -> tuple[dict[str, _OnSheet], dict[str, InputError]]:
    """The sheets that have such a table, and those that have one which cannot be read."""
    found = {}
    failures = {}
    for name, sheet in sheets.items():
        try:
            own = _with_or_without_hidden(replace(sheet, renamed=synonyms), request, settings.get("hidden"))
        except NotFound:
            continue
        except InputError as error:
            failures[name] = error
        else:
            found[name] = own
    return found, failures


def _with_or_without_hidden(sheet: Sheet, request: Request, choice: str | None) -> _OnSheet:
    """People hide what they have rejected, but also what merely takes up room. So they are asked."""
    if choice not in (None, "skip", "fit"):
        raise unknown("choice for hidden", str(choice), ("skip", "fit"))
    if choice == "fit" or not (sheet.hidden_lines or sheet.hidden_columns):
        return _on_sheet(sheet, request)
    hidden = _hidden_in_words(sheet)
    if choice == "skip":
        found = _on_sheet(sheet.visible(), request)
        found.unused.append(f"the hidden {hidden}")
        return found
    remedies = (
        Remedy.of("To fit only what is shown", Setting("hidden", "skip")),
        Remedy.of("To fit them too", Setting("hidden", "fit")),
    )
    found = _on_sheet(sheet, request)
    for each in found.series:
        for column in each.columns.values():
            places = (column.cell(row) for row, text in enumerate(column.cells) if text)
            if any(at in sheet.hidden_columns or line in sheet.hidden_lines for at, line in places):
                raise InputError(f"It has measurements in the hidden {hidden}.", *remedies)
    return found


def _hidden_in_words(sheet: Sheet) -> str:
    words = []
    if sheet.hidden_lines:
        words.append(blocks.lines_in_words(sorted(sheet.hidden_lines)))
    if sheet.hidden_columns:
        names = [addresses.letters(at) for at in sorted(sheet.hidden_columns)]
        words.append(f"{'columns' if len(names) > 1 else 'column'} {listed(names, 6)}")
    return " and ".join(words)


def _on_sheet(sheet: Sheet, request: Request) -> _OnSheet:
    screen = screens.found(sheet, request)
    if screen:
        return _OnSheet(screen.series, screen.delimiter, screen.text, is_a_screen=True)
    try:
        return _downward(sheet, request)
    except InputError:
        turned = None if request.stated else across.turned(sheet, request)
        if turned is None:
            raise
    try:
        found = _downward(turned.sheet, request, turned.delimiter)
    except NotFound:
        raise
    except InputError as error:
        raise error.within("It runs across, so its columns are counted as lines") from None
    for each in found.series:
        each.called.extend(turned.called)
        for column in (*each.columns.values(), *each.others, *each.blanks):
            column.runs_across = True
    return _OnSheet(found.series, turned.delimiter, turned.text)


def _downward(sheet: Sheet, request: Request, delimiter: str = "") -> _OnSheet:
    contents = blocks.find(sheet, request.wanted, request.needed, request.stated, strict=request.strict)
    if contents is None:
        raise request.not_found()
    found = [
        each for block in contents.blocks for each in series.of_block(block, contents.delimiter, request)
    ]
    titles = " ".join(label for each in found for label in each.labels.values()) if len(found) > 1 else ""
    text = [line for line, own in contents.text if any(cell.strip("# :") not in titles for cell in own)]
    return _OnSheet(found, contents.delimiter or delimiter, sorted(text))


def _exclude(found: Sequence[Series], named: Sequence[str]) -> None:
    """Mark those cells as if the file had struck them through."""
    sheets = list(dict.fromkeys(each.labels["sheet"] for each in found))
    for text in named:
        sheet, _, cell = text.rpartition("!")
        if not sheet and len(sheets) > 1:
            raise InputError(f"exclude={text} could be on any sheet. Write it like {sheets[0]}!{text}.")
        place = addresses.located(re.sub(r"\$", "", cell))
        columns = [c for each in found if sheet in ("", each.labels["sheet"]) for c in each.columns.values()]
        rows = [(column, column.row_of(*place)) for column in columns] if place else []
        struck = [(column, row) for column, row in rows if row is not None]
        if not struck:
            others = ",".join(each for each in named if each != text)
            raise InputError(
                f"exclude={text} names no cell that is fitted. Write its column and line, as in B7.",
                Remedy.of("To go on without it", Setting("exclude", others) if others else Drop("exclude")),
            )
        for column, row in struck:
            column.cells = [*column.cells[:row], cells.STRUCK, *column.cells[row + 1 :]]
