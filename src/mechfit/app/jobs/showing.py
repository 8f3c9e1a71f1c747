"""A result as the page shows it, in the report's own words and figures."""

import numpy as np

import mechfit
from mechfit.app.answers import Said, Shown
from mechfit.reporting import fit_page, outputs, panel_figures, results_table, study_figures, text
from mechfit.reporting.canvas import render
from mechfit.results.fit import StoredFit

_MOST_EXPERIMENTS = 24


def fit(result: StoredFit) -> Shown:
    summary, tree = result
    columns, experiments = results_table.columns(summary), list(summary.experiments)[:_MOST_EXPERIMENTS]
    with np.errstate(all="ignore"):
        panels = panel_figures.stored(tree, only=experiments, energy=summary.request.energy)
        own = next(iter(panels.values()), []) or fit_page.data_pictures(summary, tree)[0]
        together = [*study_figures.overlays(summary, tree), *study_figures.signature(summary)]
    figures = [("", each) for each in together if summary.verdict != "fail"]
    figures += [(each.note or experiments[0], each) for each in own]
    numbers = [
        (row.title, [(c.label, c.scale.unit, *c.words(at)[:2]) for c in columns if c.cells[at]])
        for at, row in enumerate(summary.headline)
    ]
    table = {"table": columns, "table_caption": results_table.caption(summary), "table_text": ""}
    return Shown(
        summary.verdict,
        text.VERDICTS[summary.verdict],
        [Said(each.level, each.message) for each in summary.findings],
        text.overview(summary).tables,
        [(name, (each.source, f"{each.alt} {each.note}".strip())) for name, each in figures],
        numbers,
        render("sections/headline.html", s=summary, pictures={"study": []}, **table),
        {name.partition("[")[0]: each.label.partition("[")[0] for name, each in summary.parameters.items()},
        [f"{name}={value}" for each in summary.refits for name, value in each.settings.items()],
    )


def comparison(result: mechfit.Comparison) -> Shown:
    overview = text.overview(result._record)
    return Shown(
        result.verdict,
        overview.statement,
        [Said(each.level, each.message) for each in result.findings],
        overview.tables,
        [("", (each.source, each.alt)) for each in outputs.pictures(result._record, result._tree)],
    )
