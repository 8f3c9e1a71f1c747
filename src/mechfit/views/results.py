"""A result in the report's own words and figures, and the fit that gives it."""

import dataclasses
import shutil
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from mechfit.analyses import assembly
from mechfit.api import fitting
from mechfit.api.results import Comparison, Result, stored
from mechfit.findings import Finding
from mechfit.keys import Key
from mechfit.reporting import (
    artefacts,
    fit_page,
    folders,
    outputs,
    panel_figures,
    results_table,
    study_figures,
    text,
)
from mechfit.reporting.canvas import render
from mechfit.reporting.results_table import Column
from mechfit.reporting.wording import worded
from mechfit.results.fit import StoredFit, Summary
from mechfit.runtime import output
from mechfit.runtime.progress import Cancelled, Progress
from mechfit.views.records import HeadlineView, Image, Quoted, ResultView

_MOST_EXPERIMENTS_DRAWN = 24


def run(
    study: str | Path,
    out: str | Path,
    *,
    progress: Callable[[Progress], object],
    cancel: threading.Event,
    preview: Callable[[ResultView], object] | None = None,
) -> Result:
    """Fit a study file and save the result into the folder `out`, as the command `mechfit run` does.

    A folder in which a file of yours would be replaced is refused before the fit. `preview` is given the
    first numbers before the slower checks begin, so its verdict is not final.
    """
    folder = Path(out)
    folders.check(folder, output.OF_A_FIT)
    token = assembly.preview.set((lambda early: _preview(early, preview)) if preview else None)
    try:
        result = fitting.run(study, progress=progress, cancel=cancel, checkpoints=folder / output.CHECKPOINTS)
    finally:
        assembly.preview.reset(token)
    if cancel.is_set():
        raise Cancelled("The work was cancelled.")
    progress(Progress("Writing the report", 1))
    result.save(folder)
    shutil.rmtree(folder / output.CHECKPOINTS, ignore_errors=True)
    return result


def _preview(early: StoredFit, show: Callable[[ResultView], object]) -> None:
    show(_of_fit(early))


def of_result(result: Result | Comparison) -> ResultView:
    """A fit or a comparison as a page shows it."""
    if isinstance(result, Result):
        return _of_fit(stored(result))
    overview = text.overview(result._record)
    figures = [Image(each.source, each.alt) for each in outputs.pictures(result._record, result._tree)]
    return ResultView(result.verdict, overview.statement, result.findings, overview.tables, figures)


def _of_fit(fit: StoredFit) -> ResultView:
    summary = fit.summary
    labels = {Key(name).name: Key(each.label).name for name, each in summary.parameters.items()}
    findings = [
        Finding(each.level, each.check, each.message, remedies=each.remedies) for each in summary.findings
    ]
    paper = render(
        "sections/headline.html",
        s=summary,
        pictures={"study": []},
        table=results_table.columns(summary),
        table_caption=results_table.caption(summary),
        table_text="",
    )
    return ResultView(
        verdict=summary.verdict,
        statement=text.VERDICTS[summary.verdict],
        findings=[_with_labels(each, labels) for each in findings],
        tables=text.overview(summary).tables,
        figures=_figures(fit),
        headline=_headline(summary),
        paper=paper,
        artefacts=render("sections/artefacts.html", s=summary, artefacts=artefacts.rows(summary)),
    )


def _with_labels(finding: Finding, labels: Mapping[str, str]) -> Finding:
    """So that it speaks of ΔH, and not of dH."""
    return dataclasses.replace(finding, message=worded(finding.message, labels).striptags())


def _figures(fit: StoredFit) -> list[Image]:
    summary, tree = fit
    experiments = list(summary.experiments)[:_MOST_EXPERIMENTS_DRAWN]
    with np.errstate(all="ignore"):
        panels = panel_figures.stored(tree, only=experiments, energy=summary.request.energy)
        own = next(iter(panels.values()), []) or fit_page.data_pictures(summary, tree)[0]
        together = []
        if summary.verdict != "fail":
            together = [*study_figures.overlays(summary, tree), *study_figures.signature(summary)]
    return [
        *(Image(each.source, f"{each.alt} {each.note}".strip()) for each in together),
        *(Image(each.source, f"{each.alt} {each.note}".strip(), each.note or experiments[0]) for each in own),
    ]


def _headline(summary: Summary) -> list[HeadlineView]:
    def quoted(columns: list[Column], row: int) -> list[Quoted]:
        return [
            Quoted(each.label, each.scale.unit, *each.words(row)[:2]) for each in columns if each.cells[row]
        ]

    ours = results_table.columns(summary)
    written = results_table.as_written(summary)
    return [
        HeadlineView(row.title, quoted(ours, at), next(iter(quoted(written, at)), None))
        for at, row in enumerate(summary.headline)
    ]
