"""The reports of a comparison, a calibration, a design and a combination."""

import xarray as xr

from mechfit.errors import listed
from mechfit.reporting import data_figures, panel_figures, range_figures, text
from mechfit.reporting.canvas import Picture, render
from mechfit.results.studies import Assessment, Calibration, Comparison, Weighed


def of_comparison(summary: Comparison) -> dict[str, list[Picture]]:
    varied = (name for name, each in summary.models.items() if each.sensitivity)
    return {
        "probabilities": [range_figures.probabilities(summary)],
        "fits": [data_figures.compared(each, [*summary.models]) for each in summary.curves],
        "factors": [range_figures.bayes_factor(name, summary) for name in varied],
    }


def comparison(summary: Comparison) -> str:
    def moved(model: Weighed, changes: list[str]) -> str:
        return text.span([each.log_bayes_factor for each in model.sensitivity if each.change in changes])

    data = listed(summary.data, 4) or "the same data"
    shown = {
        "statement": text.conclusion(summary),
        "tied": text.tied(summary),
        "pictures": of_comparison(summary),
    }
    return render("comparison.html", s=summary, data=data, moved=moved, **shown)


def panels(summary: Assessment, tree: xr.DataTree) -> dict[tuple[str, str], list[Picture]]:
    return panel_figures.stored(tree, width=3.4 if isinstance(summary, Calibration) else 5.6)


def assessment(summary: Assessment, tree: xr.DataTree) -> str:
    size = "medium" if isinstance(summary, Calibration) else "large"
    return render("assessment.html", s=summary, panels=panels(summary, tree), size=size)
