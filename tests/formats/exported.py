"""Write small exports from known numbers, and look at what is read from them."""

import numpy as np
import openpyxl

from mechfit import formats

TIMES = (0, 60, 120)
WELLS = ("B2", "B3", "C2", "C3")


def reading(well, time=0, read=0):
    """No two are alike, so a reading that lands in the wrong place shows."""
    return round(ord(well[0]) - 64 + int(well[1:]) / 100 + time / 100_000 + 50 * read, 5)


def text(path, rows, delimiter=",", encoding="utf-8"):
    path.write_text("\n".join(delimiter.join(map(str, row)) for row in rows) + "\n", encoding)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name.replace("_", " "))
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    book.save(path)
    return path


def grid(value, corner="", after=()):
    """The rows A to C and the columns 1 to 3, of which only WELLS were read."""
    rows = [
        [row, *(value(f"{row}{n}") if f"{row}{n}" in WELLS else "" for n in (1, 2, 3)), *after]
        for row in "ABC"
    ]
    return [[corner, 1, 2, 3], *rows]


def read(path, **settings):
    return formats.read(path, settings)


def titles(readings):
    return [each.title for each in readings.reads]


def assert_plate(readings, times=TIMES, read=0):
    """It has one read, with each of WELLS at those times or, if there are none, once."""
    assert sorted(curve.well for curve in readings.curves) == list(WELLS)
    for curve in readings.curves:
        assert (curve.time is None) if times is None else (curve.time.tolist() == list(times))
        np.testing.assert_allclose(curve.value, [reading(curve.well, time, read) for time in times or [0]])
