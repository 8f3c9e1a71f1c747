"""Tables as people keep them. docs/reference/files.md describes what is understood.

A file becomes sheets, a sheet blocks, and a block series. The arrangement makes experiments of those.
"""

from mechfit.data.table.files import chosen, open_sheet, open_sheets, remembering, worksheets
from mechfit.data.table.grid import Grid, find_grid, numbers, place
from mechfit.data.table.series import NotFound
from mechfit.data.table.sheets import Row, Sheet, check_size

__all__ = [
    "SETTINGS",
    "Grid",
    "NotFound",
    "Row",
    "Sheet",
    "check_size",
    "chosen",
    "find_grid",
    "numbers",
    "open_sheet",
    "open_sheets",
    "place",
    "remembering",
    "worksheets",
]

SETTINGS = {
    "columns": "the header, for a table that has none or has other names: time_s,signal_mV",
    "decimal": "point or comma, where 1,234 could be read either way",
    "sheet": "the worksheet, Prism table or array, in a file that has several",
    "hidden": "skip or fit, for the rows and columns that are hidden in a workbook",
    "ignore": "columns that are neither measurements nor samples; or table or column, to pool those",
    "only": "the samples, ramps or the like that are fitted, in a file that has several: WT",
    "exclude": "cells that are left out, named as in a spreadsheet, or a plate's wells: B7,C12",
    "blanks": "subtract or ignore, for a column of blanks or a plate's blank wells",
    "replicates": "together (the default) or separate, which gives each its own nuisances",
    "molar_mass": "turns a mass concentration into a molar one: 50kDa",
}
