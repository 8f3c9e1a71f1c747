"""Open a file as one or several sheets. Its kind is told by its content."""

import contextlib
import functools
import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path

import charset_normalizer
import numpy as np

from mechfit.data.table import prism, workbooks
from mechfit.data.table.sheets import LARGEST_FILE, Sheet, Stored, check_extent, check_size
from mechfit.errors import InputError, listed, unknown
from mechfit.remedies import Question, Remedy

_TERSE = 4  # times the usual limit is allowed where only some sheets are read, and by the faster library
_XLS = bytes.fromhex("d0cf11e0")
_opener = ContextVar[Callable[[Path, str | None], dict[str, Sheet]] | None]("opener", default=None)


@contextlib.contextmanager
def remembering() -> Iterator[None]:
    """Meanwhile a file is opened once, however many readers try it."""
    token = _opener.set(_opener.get() or functools.cache(_opened))
    try:
        yield
    finally:
        _opener.reset(token)


def open_sheets(path: Path, array: str | None = None) -> dict[str, Sheet]:
    """Those that hold anything, by name. A text file's one sheet has none."""
    return (_opener.get() or _opened)(path, array)


def _opened(path: Path, array: str | None) -> dict[str, Sheet]:
    try:
        check_size(path.stat().st_size)
        if zipfile.is_zipfile(path):
            return _filled(_archived(path, array))
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
        check_size(len(content))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"It cannot be unpacked ({error}). Copy the file again.") from None
    except OSError as error:
        raise InputError(f"Cannot open the file: {error.strerror}. Check the path.") from None
    if content.startswith(_XLS):
        return _filled(_sheets(workbooks.other(path)))
    found = charset_normalizer.from_bytes(content, threshold=1.0, cp_isolation=["utf_8", "utf_16", "cp1252"])
    # Left to itself, the library may prefer to read a short UTF-8 file's signs as accented letters.
    text = str(min(found, key=lambda each: "utf_8" not in each.could_be_from_charset, default="\0"))
    if "\0" in text:
        raise InputError("This is neither text nor a workbook. Save it as CSV (UTF-8) or as xlsx.")
    if not text.strip():
        raise InputError("The file is empty. Export the data again.")
    if text.lstrip().startswith("<") and "<GraphPadPrismFile" in text:
        return _filled(_sheets(prism.tables(text)))
    lines = text.splitlines()
    check_extent(len(lines))
    return {"": Sheet(lines)}


def worksheets(path: Path, names: str) -> dict[str, list[list[str]]]:
    """Those whose names match, if the file is an instrument's xlsx. Their formatting is not looked at."""
    try:
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                return {}
            check_size(sum(member.file_size for member in archive.infolist()) // _TERSE)
    except (OSError, zipfile.BadZipFile):
        return {}
    return workbooks.other(path, re.compile(names, re.IGNORECASE))


def chosen(sheets: Mapping[str, Sheet], name: str | None) -> str:
    if "" in sheets:
        return ""
    if name is None and len(sheets) > 1:
        raise InputError(f"It has the sheets {listed(sheets)}.", _one_of(sheets))
    if name is not None and name not in sheets:
        raise unknown("sheet", name, sheets)
    return name or next(iter(sheets))


def open_sheet(path: Path, settings: Mapping[str, str]) -> Sheet:
    sheets = open_sheets(path, settings.get("sheet"))
    return sheets[chosen(sheets, settings.get("sheet"))]


def _one_of(names: Iterable[str]) -> Remedy:
    return Remedy.of("To fit one", Question("sheet", choices=tuple(names)))


def _sheets(cells: Mapping[str, list[list[str]]]) -> dict[str, Sheet]:
    return {name: Sheet([], rows) for name, rows in cells.items()}


def _filled(sheets: Mapping[str, Sheet]) -> dict[str, Sheet]:
    filled = {name: sheet for name, sheet in sheets.items() if any(map(any, sheet.cells or []))}
    if not filled:
        raise InputError("It holds no table. Export the data again.")
    return filled


def _archived(path: Path, array: str | None) -> dict[str, Sheet]:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()))
            members = archive.namelist()
        if "document.json" in members:
            raise InputError("This is Prism's newer format. In Prism, save it as .pzfx.")
        if "content.xml" in members:
            return workbooks.ods(path)
        if "xl/workbook.bin" in members:
            return _sheets(workbooks.other(path))
        if not all(member.endswith(".npy") for member in members):
            return workbooks.xlsx(path)
        with np.load(path, allow_pickle=False) as arrays:
            return _sheets({"": _arrays(dict(arrays), array)})
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError, NotImplementedError) as error:
        raise InputError(
            f"This is not a readable workbook or .npz file ({error}). Save it again, or as CSV."
        ) from None


def _arrays(arrays: dict[str, np.ndarray], name: str | None) -> list[list[str]]:
    """Vectors of one length are named columns. Several tables go end to end, numbered in a first column."""

    def written(array: np.ndarray) -> list[list[str]]:
        kind = Stored if array.dtype.kind in "fiu" else str
        return [[*map(kind, row)] for row in (array if array.ndim > 1 else array[:, None]).tolist()]

    if name is not None and name not in arrays:
        raise unknown("array", name, arrays)
    taken = list(arrays.values()) if name is None else [arrays[name]]
    if len(taken) == 1 and taken[0].dtype.names:
        return _arrays({each: taken[0][each] for each in taken[0].dtype.names}, None)
    if len({each.shape[1:] for each in taken}) != 1 or taken[0].ndim not in (1, 2):
        raise InputError(f"The arrays {listed(arrays)} do not form one table.", _one_of(arrays))
    if len(taken) > 1 and len({each.shape for each in taken}) == 1 and taken[0].ndim == 1:
        check_extent(len(taken[0]))
        return [list(arrays), *([cell for (cell,) in row] for row in zip(*map(written, taken), strict=True))]
    check_extent(sum(map(len, taken)))
    if len(taken) == 1:
        return written(taken[0])
    return [[str(at), *row] for at, each in enumerate(taken, start=1) for row in written(each)]
