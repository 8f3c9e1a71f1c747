"""The report of one fit."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from msgspec import structs

from mechfit.data.units import in_energy, pretty, readable
from mechfit.keys import Key, by_headline
from mechfit.reporting import (
    artefacts,
    calls,
    data_figures,
    draw_figures,
    methods,
    panel_figures,
    range_figures,
    repeating,
    results_table,
    slider,
    study_figures,
    tables,
    text,
    wording,
)
from mechfit.reporting.canvas import Picture, render
from mechfit.reporting.quantities import Quantity, varying
from mechfit.reporting.rounding import Scale, estimate, minus
from mechfit.reporting.shapes import RUNS
from mechfit.results import storage
from mechfit.results.common import Interval, as_json, decoded
from mechfit.results.fit import Alone, Parameter, Share, Summary

_MOST_PANELS = 12
_MOST_IN_A_CORNER = 8
_MOST_SWEPT = 4
_MOST_EXPERIMENTS = 24


class Row(NamedTuple):
    name: Key
    label: str
    of: Parameter
    unit: str
    cells: list[tuple[str, str]]  # the median and the interval, in the main fit and in each refit
    prior: str
    truth: str


class Drawn(NamedTuple):
    panels: dict[tuple[str, str], list[Picture]]
    pictures: dict[str, list[Picture]]
    slider: dict[str, Any] | None  # for the page's script
    unknowns: int
    in_corner: int
    headline: list[Quantity]
    variations: list[tuple[str, str, list[str]]]  # the change, how it was computed, and the intervals


def _drawn(summary: Summary, tree: xr.DataTree) -> Drawn:
    quantities = varying(summary, tree)
    unknowns = [each for each in quantities if each.kind != "derived"]
    spread = [each.spread_out() for each in unknowns[:_MOST_PANELS]]
    swept = tree["sweep"].to_dataset() if "sweep" in tree else None
    varied = [] if swept is None else swept["quantity"].values.tolist()
    measured = {
        each.name: each for each in quantities if each.name in varied and (each.divided or not each.disowned)
    }
    headline = [measured[name] for name in by_headline(measured, summary.chief)[:_MOST_SWEPT]]
    if swept is not None:  # which has them from fewer draws
        stated = [[each.low, each.median, each.high] for each in map(summary.parameters.__getitem__, varied)]
        swept["stated"] = swept["stated"].copy(data=stated)
    cornered = sorted(unknowns, key=lambda each: not each.divided)[:_MOST_IN_A_CORNER]
    with np.errstate(all="ignore"):
        fits, foreseen = data_pictures(summary, tree)
        energy = summary.request.energy
        shown = list(summary.experiments)[:_MOST_EXPERIMENTS]
        panels = panel_figures.stored(tree, only=shown, energy=energy)
        frames = None if swept is None else slider.frames(swept, headline)
        pictures = {
            "study": [*study_figures.overlays(summary, tree), *study_figures.signature(summary)]
            if summary.verdict != "fail"
            else [],
            "alone": [range_figures.alone(*each, energy) for each in _alone(summary)[:1]],
            "fit": fits,
            "prior_predictive": foreseen,
            "corner": [draw_figures.corner([each.spread_out() for each in cornered], storage.modes(tree))]
            if len(unknowns) > 1 or summary.modes
            else [],
            "learned": [draw_figures.prior_and_posterior(each) for each in unknowns[:_MOST_PANELS]],
            "frequentist": [range_figures.both_views(quantities, summary, tree["profiles"].to_dataset())]
            if "profiles" in tree
            else [],
            "runs": [draw_figures.runs(each) for each in spread],
            "pairs": draw_figures.runs_in_pairs(spread),
            "sweep": [range_figures.sweep(swept, each) for each in headline if swept is not None],
        }
    variations = [] if swept is None else _variations(swept, headline)
    return Drawn(
        panels, pictures, frames, len(unknowns), min(len(unknowns), _MOST_IN_A_CORNER), headline, variations
    )


def _alone(summary: Summary) -> list[tuple[str, Interval, dict[str, Share]]]:
    """Each quantity that instruments share: its label, the joint answer, and theirs."""
    section = summary.sections.get("alone")
    if not section or not section.data:
        return []
    joint = {Key(key).name: each for key, each in summary.parameters.items()} | summary.parameters
    return [
        (joint[name].label if name in summary.parameters else name, joint[name], shares)
        for name, shares in decoded(as_json(section.data), Alone).quantities.items()
    ]


def every_picture(summary: Summary, tree: xr.DataTree) -> list[Picture]:
    drawn = _drawn(summary, tree)
    return [each for group in (*drawn.panels.values(), *drawn.pictures.values()) for each in group]


def page(summary: Summary, tree: xr.DataTree) -> str:
    rows = _rows(summary)
    drawn = _drawn(summary, tree)
    shared, each_experiment = _arranged(summary, rows)
    energy = summary.request.energy
    return render(
        "fit.html",
        s=summary,
        energy=energy,
        rows=rows,
        artefacts=artefacts.rows(summary),
        shared=shared,
        each_experiment=each_experiment,
        **drawn._asdict(),
        table=results_table.columns(summary),
        table_caption=results_table.caption(summary),
        table_text=tables.as_csv(results_table.printed(summary), "\t"),
        alone=[
            (
                label,
                Scale.of(joint, energy).unit,
                "together, a compromise" if joint.conflict else "together",
                estimate(structs.replace(joint, conflict=None), energy),
                [
                    (source, *estimate(each.alone, energy, like=Scale.of(joint, energy)), each.weight)
                    for source, each in shares.items()
                ],
            )
            for label, joint, shares in _alone(summary)
        ],
        labels=wording.labels_of(summary.parameters),
        command=repeating.command(summary),
        links=_links(summary, drawn),
        most_modes=len(RUNS),
        mode_colours=RUNS,
        most_experiments=_MOST_EXPERIMENTS,
        methods=methods.written(summary),
        arguments=structs.asdict(summary.request),
        source=tree.attrs["model_source"],
        text=text,
        calls=calls,
    )


def _links(summary: Summary, drawn: Drawn) -> dict[str, str]:
    """By check, the anchor of its figure, if the page has that."""
    figures = {
        "fit": "fit",
        "priors": "sweep",
        "foreseen": "prior_predictive",
        "corner": "corner",
        "runs": "runs",
        "alone": "alone",
    }
    present = {place for place, name in figures.items() if drawn.pictures[name]}
    if drawn.panels:
        present.add("panels")
    if summary.artefacts:
        present.add("artefacts")
    sections = [summary.sections[name] for name in ("model_checks", "refits") if name in summary.sections]
    own = {check for section in sections for check in section.checks}
    places = {each.check: wording.place(each.check, each.check in own) for each in summary.findings}
    return {check: place for check, place in places.items() if place in present}


def _rows(summary: Summary) -> list[Row]:
    """A refit's numbers are shown in the main fit's unit."""
    everything = dict(summary.parameters)
    energy = summary.request.energy
    rows = []
    for refit in summary.refits:
        everything = refit.parameters | everything
    fits = [summary.parameters, *(refit.parameters for refit in summary.refits if refit.sound)]
    for name in text.ordered(summary.parameters | everything):
        each = everything[name]
        scale = Scale.of(each, energy)
        cells = [estimate(fit[name], energy, like=scale) if name in fit else ("", "") for fit in fits]
        prior = minus(text.prior(each.prior))
        prior += f" {pretty(each.unit)}" if "(" in prior and each.unit else ""
        truth = "" if each.truth is None else scale.number(each.truth)
        rows.append(Row(Key(name), each.label, each, scale.unit, cells, prior, truth))
    return rows


def _arranged(summary: Summary, rows: list[Row]) -> tuple[list[Row], dict[str, dict[str, Row]]]:
    """The main table's rows and, from three experiments on, a table of what each has for itself."""
    names = text.merged(summary)
    shared: dict[str, Row] = {}
    own: dict[str, dict[str, Row]] = {}
    for row in rows:
        stem = row.name.name
        experiment = row.name.label
        plain = row._replace(label=row.label.removesuffix(f"[{experiment}]"))
        apart = len(summary.experiments) > 2 and experiment in summary.experiments and row.cells[0][0]
        if names.get(row.name, row.name) != row.name:
            shared.setdefault(stem, plain)
        elif apart and (
            row.of.kind == "nuisance"
            or not summary.request.by
            or experiment != summary.experiments[experiment].group
        ):
            own.setdefault(stem, {})[experiment] = plain
        else:
            shared[row.name] = row
    return list(shared.values()), own


def data_pictures(summary: Summary, tree: xr.DataTree) -> tuple[list[Picture], list[Picture]]:
    def curve(path: str, index: int) -> xr.Dataset:
        whole = tree[path].to_dataset()
        own = whole.isel(point=whole["experiment"].values == index)
        factor, unit = in_energy(own.attrs["unit"], summary.request.energy)
        scale, unit = readable(factor * np.abs(own["value"].values).max(initial=0), unit)
        factor *= scale
        measured = {
            n: factor * own[n] for n in ("value", "fit", "predictive", "prior_predictive") if n in own
        }
        return own.assign(measured).assign_attrs(unit=unit)

    fits = []
    foreseen = []
    several = len(summary.experiments) > 1
    for index, experiment in enumerate(list(summary.experiments)[:_MOST_EXPERIMENTS]):
        for name in tree["fitted"].children if "fitted" in tree else ():
            own = curve(f"fitted/{name}", index)
            if not own["used"].any():
                continue
            refits = {
                refit.title: curve(f"refits/{at}/fitted/{name}", index)
                for at, refit in enumerate(summary.refits)
                if refit.sound and f"/refits/{at}/fitted/{name}" in tree.groups
            }
            fits.append(data_figures.fit(own, name, experiment * several, refits))
            foreseen.append(data_figures.prior_predictive(own, name, experiment * several))
    return fits, foreseen


def _variations(swept: xr.Dataset, headline: list[Quantity]) -> list[tuple[str, str, list[str]]]:
    varied = swept["varied"].sel(quantity=[each.name for each in headline]).values
    words = (swept[name].values for name in ("target", "change", "how"))
    return [
        (
            f"{target} {change}",
            how,
            [
                each.scale.interval(q[0], q[2]) if np.isfinite(q[0]) else ""
                for each, q in zip(headline, row, strict=True)
            ],
        )
        for target, change, how, row in zip(*words, varied, strict=True)
    ]
