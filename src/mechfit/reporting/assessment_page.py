"""The report of a calibration, a design or a combination."""

from typing import Any

import xarray as xr

from mechfit.reporting import panel_figures
from mechfit.reporting.canvas import render, styled
from mechfit.reporting.rounding import rounded


def page(summary: dict[str, Any], tree: xr.DataTree) -> str:
    with styled():
        panels = panel_figures.stored(tree, width=3.4 if summary["kind"] == "calibration" else 5.6)
    return render("assessment.html", s=summary, panels=panels, rounded=rounded)
