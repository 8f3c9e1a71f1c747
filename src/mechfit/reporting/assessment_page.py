"""The report of a calibration, a design or a combination."""

from typing import Any

import xarray as xr

from mechfit.reporting import panel_figures
from mechfit.reporting.canvas import Picture, render, styled
from mechfit.reporting.rounding import rounded


def panels(summary: dict[str, Any], tree: xr.DataTree) -> dict[tuple[str, str], list[Picture]]:
    with styled():
        return panel_figures.stored(tree, width=3.4 if summary["kind"] == "calibration" else 5.6)


def page(summary: dict[str, Any], tree: xr.DataTree) -> str:
    return render("assessment.html", s=summary, panels=panels(summary, tree), rounded=rounded)
