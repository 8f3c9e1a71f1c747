"""Named columns of numbers from a text table or a workbook, as people really save them."""

import csv
import re
import zipfile
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np

from mechfit import units
from mechfit.errors import InputError, listed, unknown

LARGEST_FILE = 50_000_000  # bytes; for a workbook, unpacked
MOST_ROWS = 1_000_000
SETTINGS = {
    "columns": "the header, for a table that has none or has other names: heat_ucal,volume_uL",
    "decimal": "point or comma, where 1,234 could be read either way",
    "sheet": "the worksheet or the array, in a workbook or an .npz file that has several",
}

_DELIMITERS = ("\t", ";", ",", "|", " ")
_HEADER_WITHIN = 100  # rows
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")

type Row = tuple[int, list[str]]  # the line's number, and its cells


@dataclass(frozen=True)
class Sheet:
    """A file's lines of text, or a worksheet's cells."""

    lines: list[str]
    cells: list[list[str]] | None = None

    def rows(self, delimiter: str, most: int | None = None) -> list[Row]:
        """The rows that are not blank."""
        if self.cells is not None:
            numbered = list(enumerate(self.cells[:most], start=1))
        elif delimiter == " ":
            numbered = [(number, line.split()) for number, line in enumerate(self.lines[:most], start=1)]
        else:
            reader = csv.reader(self.lines[:most], delimiter=delimiter, skipinitialspace=True)
            try:
                numbered = [(reader.line_num, cells) for cells in reader]
            except csv.Error as error:
                raise InputError(f"Line {reader.line_num} is not part of a table ({error}).") from None
        rows = [(number, [units.plain(cell) for cell in cells]) for number, cells in numbered]
        return [(number, cells) for number, cells in rows if any(cells)]


@dataclass(frozen=True)
class Grid:
    """A table from its header down."""

    header: list[str]
    rows: list[Row]
    delimiter: str


def open_sheet(path: Path, settings: Mapping[str, str]) -> Sheet:
    try:
        check_size(path.stat().st_size)
        if zipfile.is_zipfile(path):
            return Sheet([], _archived(path, settings.get("sheet")))
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot open the file: {error.strerror}. Check the path.") from None
    text = charset_normalizer.from_bytes(
        content, threshold=1.0, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if text is None or "\0" in str(text):
        raise InputError("This is neither text nor an xlsx workbook. Save it as CSV (UTF-8) or as xlsx.")
    if not str(text).strip():
        raise InputError("The file is empty. Export the data again.")
    lines = str(text).splitlines()
    _check_rows(len(lines))
    return Sheet(lines)


def find_grid(sheet: Sheet, names: Collection[str], settings: Mapping[str, str]) -> Grid | None:
    """The table whose header has all of `names`. The header also reveals the delimiter."""
    stated = [units.plain(name) for name in settings["columns"].split(",")] if "columns" in settings else None
    for delimiter in _DELIMITERS:
        rows = sheet.rows(delimiter, _HEADER_WITHIN)
        for at, (_, cells) in enumerate(rows):
            if stated and len(_trimmed(cells)) == len(stated) and any(_is_number(cell) for cell in cells):
                return Grid(stated, sheet.rows(delimiter)[at:], delimiter)
            # A header that is one cell here may be several at a mark that the data have too.
            marks = {"\t", ";", *(rows[-1][1][0] if len(cells) == 1 else "")} & set(_DELIMITERS) - {delimiter}
            whole = not any(mark in cell for cell in cells for mark in marks)
            places = [_places(cells, name) for name in names]
            if not stated and whole and all(places) and len({place[0] for place in places}) == len(names):
                return Grid(cells, sheet.rows(delimiter)[at + 1 :], delimiter)
    return None


def read_columns(
    sheet: Sheet,
    wanted: Mapping[str, str | tuple[str, ...]],
    settings: Mapping[str, str],
    *,
    optional: Collection[str] = (),
    need_units: bool = False,
) -> tuple[dict[str, np.ndarray], dict[str, str], list[str]]:
    """The `wanted` columns, each in its unit or in the one of several that fits; those units; and a note on
    each column whose unit had to be assumed."""
    choices = {name: (unit,) if isinstance(unit, str) else unit for name, unit in wanted.items()}
    needed = [name for name in wanted if name not in optional]
    grid = find_grid(sheet, needed, settings)
    example = ",".join(f"{name}_{choices[name][0]}".removesuffix("_") for name in needed)
    if grid is None or not all(_places(grid.header, name) for name in needed):
        raise InputError(
            f"Found no table with the columns {listed(needed)}. Give it a header such as {example}, or name "
            f"all its columns in their order, as in --set columns={example}."
        )
    places = {name: place(grid.header, name) for name in wanted if _places(grid.header, name)}
    written = {name: _unit_in(grid.header[at], name) or "" for name, at in places.items()}
    rows = [row for row in grid.rows if row[1] != grid.header and not row[1][0].startswith("# ")]
    if rows and not any(written.values()) and not any(re.search(r"\d", cell) for cell in rows[0][1]):
        below = rows.pop(0)[1] + [""] * len(grid.header)  # a row of units under the names
        written = {name: below[at].strip("()[]") for name, at in places.items()}
    found = numbers(Grid(grid.header, rows, grid.delimiter), places, settings)
    notes, chosen = [], {}
    for name in places:
        fitting = (unit for unit in choices[name] if units.header_unit(written[name], unit))
        unit = chosen[name] = next(fitting, choices[name][0])
        if unit and not written[name] and need_units:
            raise InputError(f"The column {name} has no unit. Put it in the header, as in {example}.")
        if unit and not written[name]:
            notes.append(f"The column {name} states no unit and was read as {unit}.")
        elif (meant := units.header_unit(written[name], unit)) is not None:
            found[name] = units.convert(found[name], meant, unit)
        else:
            target = f"converted to {unit}" if unit else "used: the model expects plain numbers"
            raise InputError(
                f"The unit {written[name]!r} of the column {name} cannot be {target}. Correct it."
            )
    return found, chosen, notes


def place(header: list[str], name: str) -> int:
    places = _places(header, name)
    if len(places) > 1:
        raise InputError(f"The columns {listed(header[at] for at in places)} could each be {name}. Keep one.")
    return places[0]


def numbers(grid: Grid, places: Mapping[str, int], settings: Mapping[str, str]) -> dict[str, np.ndarray]:
    """The columns at `places`, with every cell a number."""
    if not grid.rows:
        raise InputError("The table has a header but no data. Export the data again.")
    for line, cells in grid.rows:
        if len(_trimmed(cells)) > len(grid.header):
            raise InputError(
                f"Line {line} has {len(_trimmed(cells))} cells under a header of {len(grid.header)}. If "
                "commas mark both decimals and columns, save the table with decimal points or with "
                "semicolons."
            )
        if any(_SUMMARY.fullmatch(cell) for cell in cells):
            raise InputError(f"Line {line} is a total or an average, not a measurement. Delete that line.")
    texts = {
        name: [(line, cells[at] if at < len(cells) else "") for line, cells in grid.rows]
        for name, at in places.items()
    }
    comma = _decimal_comma([cell for column in texts.values() for cell in column], settings)
    return {
        name: np.array([_number(name, line, text, comma) for line, text in texts[name]]) for name in texts
    }


def _decimal_comma(cells: list[tuple[int, str]], settings: Mapping[str, str]) -> bool:
    if "decimal" in settings:
        if settings["decimal"] not in ("point", "comma"):
            raise unknown("decimal mark", settings["decimal"], ("point", "comma"))
        return settings["decimal"] == "comma"
    commas = [(line, text) for line, text in cells if "," in text and _is_number(text)]
    if commas and all(_THOUSANDS.fullmatch(text) for _, text in commas):
        line, text = commas[0]
        raise InputError(
            f"On line {line}, the comma in {text} could mark decimals or thousands. Save the numbers "
            "without thousands separators, or add --set decimal=comma."
        )
    return bool(commas)


def _number(name: str, line: int, text: str, decimal_comma: bool) -> float:
    written = text.translate(str.maketrans(",.", ".,")) if decimal_comma else text
    if _NUMBER.fullmatch(written) and np.isfinite(value := float(written)):
        return value
    if not text:
        raise InputError(f"Line {line} has no value for {name}. Fill it in or delete the line.")
    mark = " Use one decimal mark throughout, and no thousands separators." if _is_number(text) else ""
    raise InputError(f"Line {line} has {text[:40]!r} for {name}, which is not a number. Correct it.{mark}")


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.replace(",", ".")))


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _unit_in(cell: str, name: str) -> str | None:
    """What follows `name` in a header such as heat_ucal, Heat (ucal) or heat / ucal."""
    stem = re.escape(name).replace("_", "[ _]")
    match = re.fullmatch(rf"(?:# ?)?{stem}(?:[ _]*[(\[](.*)[)\]]|(?: in |[ _/]+)(.+))?", cell, re.IGNORECASE)
    return re.sub("(?i)[ _]per[ _]", "/", match[1] or match[2] or "").strip() if match else None


def _places(header: list[str], name: str) -> list[int]:
    """The columns that could be `name`. One like heat_error counts only if there is no better."""
    suffixes = {at: unit for at, cell in enumerate(header) if (unit := _unit_in(cell, name)) is not None}
    if len(suffixes) < 2:
        return list(suffixes)
    likely = [at for at, unit in suffixes.items() if not unit or units.exists(unit)]
    return likely or list(suffixes)


def _archived(path: Path, name: str | None) -> list[list[str]]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()))
            if not all(member.endswith(".npy") for member in archive.namelist()):
                return _worksheet(path, name)
        with np.load(path, allow_pickle=False) as arrays:
            return _arrays(dict(arrays), name)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise InputError(
            f"This is not a readable workbook or .npz file ({error}). Save it again, or as CSV."
        ) from None


def _arrays(arrays: dict[str, np.ndarray], name: str | None) -> list[list[str]]:
    """Vectors of one length are named columns. Several tables go end to end, numbered in a first column."""
    if name is not None and name not in arrays:
        raise unknown("array", name, arrays)
    chosen = list(arrays.values()) if name is None else [arrays[name]]
    header = []
    if len(chosen) > 1 and len({each.shape for each in chosen}) == 1 and chosen[0].ndim == 1:
        header, chosen = [list(arrays)], [np.column_stack(chosen)]
    if len({each.shape[1:] for each in chosen}) != 1 or chosen[0].ndim not in (1, 2):
        raise InputError(
            f"The arrays {listed(arrays)} do not form one table. Choose one with --set sheet=NAME."
        )
    _check_rows(sum(map(len, chosen)))
    return header + [
        [str(at)] * (len(chosen) > 1) + [str(cell) for cell in row]
        for at, each in enumerate(chosen, start=1)
        for row in each.reshape(len(each), -1).tolist()
    ]


def _worksheet(path: Path, name: str | None) -> list[list[str]]:
    import openpyxl

    try:
        with path.open("rb") as stream:
            sheets = {}
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # the stored size is often wrong
                rows = []
                for row in sheet.iter_rows(values_only=True):
                    rows.append(["" if cell is None else str(cell) for cell in row])
                    _check_rows(len(rows))
                if any(any(row) for row in rows):
                    sheets[sheet.title] = rows
    except InputError:
        raise
    except Exception as error:  # zip, XML and openpyxl each have errors of their own
        raise InputError(
            f"This is not a readable xlsx workbook ({error}). Save it again, or as CSV."
        ) from None
    if not sheets:
        raise InputError("The workbook is empty. Export the data again.")
    if name is None and len(sheets) > 1:
        raise InputError(f"The workbook has the sheets {listed(sheets)}. Choose one with --set sheet=NAME.")
    if name is not None and name not in sheets:
        raise unknown("sheet", name, sheets)
    return sheets[name or next(iter(sheets))]


def check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(
            f"It holds over {LARGEST_FILE // 10**6} MB, the limit. Keep only the data to be fitted."
        )


def _check_rows(count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(f"It has over {MOST_ROWS:,} rows, the limit. Keep only the data to be fitted.")
