"""Figures of how an answer moves with the priors, or with the method."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from mechfit.reporting.axes import DOTTED, Axes, Axis, box
from mechfit.reporting.canvas import Picture, picture, shortened
from mechfit.reporting.quantities import Quantity
from mechfit.reporting.rounding import Energy, Scale
from mechfit.reporting.shapes import BLUE, GREY, INK, ORANGE, RUNS
from mechfit.results.common import Interval
from mechfit.results.fit import Share, Summary
from mechfit.results.studies import Comparison

_ROWS = 7
_OF_ROWS = 4.6, 2.3  # inches
_VIEWS = "posterior", "profile likelihood", "bootstrap"


def sweep(swept: xr.Dataset, quantity: Quantity) -> Picture:
    """The variations that move this quantity most."""
    own = swept.sel(quantity=quantity.name)
    stated = own["stated"].values * quantity.scale.factor
    varied = own["varied"].values * quantity.scale.factor
    logarithmic = quantity.logarithmic and stated[2] > 30 * stated[0] and not np.any(varied <= 0)
    moves = np.abs(np.log(varied / stated) if logarithmic else varied - stated)
    moves = moves[:, :: 2 if quantity.divided else 1].max(axis=1)
    width = own["width"].values
    moves[(width > 0.5) & (width < 2) & (width != 1)] = np.nan  # such small steps are for the slider
    rows = np.argsort(-moves)[: min(_ROWS, np.isfinite(moves).sum())]
    labels = [f"{shortened(str(own['target'].values[at]), 16)} {own['change'].values[at]}" for at in rows]
    axes = _rows(["as stated", *labels], quantity.axis)
    intervals = np.array([stated, *varied[rows]])
    if logarithmic:
        axes.x.scale = "log10"
        intervals = np.log10(intervals)
    axes.spans(intervals[0, 0], intervals[0, 2], BLUE, alpha=0.1)
    for at, (lo, median, hi) in enumerate(intervals):
        axes.line([lo, hi], at, INK if at else BLUE)
        if not quantity.disowned:
            axes.dots(median, at, INK if at else BLUE, 5)
    return picture(_OF_ROWS, [axes], f"The interval of {quantity.label} under varied priors")


def alone(name: str, joint: Interval, shares: Mapping[str, Share], energy: Energy) -> Picture:
    scale = Scale.of(joint, energy)
    rows = {shortened(n, 24): each.alone for n, each in shares.items()}
    axes = _rows([*rows, "together"], scale.axis(name))
    intervals = scale.factor * np.array(
        [[each.low, each.median, each.high] for each in (*rows.values(), joint)]
    )
    if intervals.min() > 0 and intervals.max() > 8 * intervals.min():
        axes.x.scale = "log10"
        intervals = np.log10(intervals)
    axes.spans(intervals[-1, 0], intervals[-1, 2], BLUE, alpha=0.1)
    for at, (lo, median, hi) in enumerate(intervals):
        colour = INK if at < len(rows) else BLUE
        axes.line([lo, hi], at, colour)
        axes.dots(median, at, colour, 5)
    return picture(_OF_ROWS, [axes], f"{name} by each instrument alone")


def both_views(quantities: list[Quantity], summary: Summary, profiles: xr.Dataset) -> Picture:
    """A dotted line runs to the edge where a profile does not close."""
    assert summary.frequentist
    shown = [each for each in quantities if each.name in profiles["quantity"]]
    across = min(max(len(shown), 1), 2)
    grid = []
    for place, each in enumerate(shown):
        down, along = divmod(place, across)
        views = Axis(limits=(2.6, -0.6), names=_VIEWS, numbered=not along, line=False)
        axes = Axes(box(1.15 + 3.2 * along, 0.05 + 1.35 * down, 3, 0.85), Axis(each.axis, steps=4), views)
        grid.append(axes)
        own = summary.frequentist.parameters[each.name]
        stated = summary.parameters[each.name]
        reach = profiles["value"].sel(quantity=each.name).values[[0, -1]]
        rows: list[tuple[Sequence[float | None] | None, float]] = [
            ([stated.low, stated.high], stated.median),
            (own.profile, own.ml),
            (own.bootstrap, own.ml),
        ]
        for at, (ends, middle) in enumerate(rows):
            for end, far in zip(ends or (), reach, strict=False):
                line = each.scale.factor * np.array([middle, far if end is None else end])
                axes.line(line, at, INK if at else BLUE, dashes=DOTTED if end is None else ())
                if at or not each.disowned:
                    axes.dots(line[0], at, INK if at else BLUE, 5)
        axes.bars(each.scale.factor * own.map, -0.24, 0.24, ORANGE, 1)
    inches = 3.2 * across + 1.2, 1.35 * max(-(-len(shown) // across), 1)
    return picture(inches, grid, "Posterior, profile-likelihood and bootstrap intervals")


def bayes_factor(name: str, summary: Comparison) -> Picture:
    model = summary.models[name]
    best = summary.best
    decisive = summary.decisive
    moved = sorted(model.sensitivity, key=lambda each: -abs(each.log_bayes_factor - model.log_bayes_factor))[
        :_ROWS
    ]
    labels = [f"{shortened(each.target, 16)} {each.change}" for each in moved]
    axes = _rows(["as stated", *labels], "ln Bayes factor")
    axes.spans(-decisive, decisive, ORANGE, alpha=0.1)
    axes.vertical(model.log_bayes_factor, GREY, 0.6)
    for at, factor in enumerate([model.log_bayes_factor, *(each.log_bayes_factor for each in moved)]):
        axes.dots(factor, at, INK if at else BLUE, 5)
    return picture(
        _OF_ROWS, [axes], f"The Bayes factor of {name} under varied priors", f"{name} against {best}"
    )


def probabilities(summary: Comparison) -> Picture:
    models = [*summary.models.items()][:_ROWS]
    axes = _rows([shortened(name, 26) for name, _ in models], "probability (%)")
    axes.box = box(1.8, 0.05, 2.57, 0.3 * len(models))
    axes.x.limits = (0, 100)
    for at, (colour, (_, each)) in enumerate(zip((*RUNS, GREY), models, strict=False)):
        axes.band([0, 100 * each.probability], at - 0.3, at + 0.3, colour, 0.8)
    return picture((_OF_ROWS[0], 0.3 * len(models) + 0.5), [axes], "The probability of each model")


def _rows(names: list[str], label: str) -> Axes:
    rows = Axis(limits=(len(names) - 0.4, -0.6), names=names, line=False)
    return Axes(box(1.8, 0.05, 2.57, 1.8), Axis(label, steps=5), rows)
