"""Figures of the draws: the corner plot, prior against posterior, and the independent runs."""

import itertools
from collections.abc import Sequence

import contourpy
import numpy as np
from scipy.ndimage import gaussian_filter

from mechfit.reporting.axes import DOTTED, Axes, Axis, box
from mechfit.reporting.canvas import SMALL, Picture, picture, small
from mechfit.reporting.quantities import Quantity, spans_decades
from mechfit.reporting.shapes import BLUE, GREY, ORANGE, RUNS

_CORNER_DRAWS = 3000
_LEAST_DOTS = 100
_PAIR_BINS = 90


def corner(quantities: Sequence[Quantity], modes: np.ndarray) -> Picture:
    """`modes` gives each draw's. Those beyond the colours are grey, and have no number."""
    parts = [(modes == at, RUNS[at] if at < len(RUNS) else GREY) for at in range(modes.max() + 1)]
    count = len(quantities)
    step = -(-quantities[0].draws.size // _CORNER_DRAWS)
    side = max(4.0, 1.25 * count + 1)
    pitch = (side - 0.8) / (count - 0.1)
    grid = []
    for (column, across), (row, up) in itertools.combinations_with_replacement(enumerate(quantities), 2):
        x = Axis(across.axis, steps=4, slanted=True, room=30) if row == count - 1 else Axis(steps=0)
        y = Axis(up.axis, steps=4, room=30) if column == 0 < row else Axis(steps=0, line=column < row)
        x.crowded = y.crowded = True
        x.limits = across.limits
        y.limits = up.limits if column < row else (0, 1.05)
        axes = Axes(box(0.75 + column * pitch, 0.05 + row * pitch, 0.9 * pitch, 0.9 * pitch), x, y)
        grid.append(axes)
        for at, (own, colour) in enumerate(parts):
            # A small mode gets more of its draws, and a narrow one a mark, or neither would show.
            stride = max(1, min(step, own.sum() // _LEAST_DOTS))
            xs = across.draws[own]
            ys = up.draws[own]
            if column < row:
                axes.dots(xs[::stride], ys[::stride], colour, 1.7, alpha=0.12)
            else:
                _hill(axes, xs, across.limits, colour, 0.45, outline=0.8 * (len(parts) > 1))
            if len(parts) > 1 and at < len(RUNS):
                middle = float(np.median(xs)), float(np.median(ys)) if column < row else 0.9
                axes.dots(*middle, colour, 3.5 * (column < row))
                axes.note(*middle, str(at + 1))
        if across.truth is not None:
            axes.vertical(across.truth, ORANGE)
        if up.truth is not None and column < row:
            axes.horizontal(up.truth, ORANGE)
    return picture((side, side), grid, "Corner plot of the posterior draws")


def prior_and_posterior(quantity: Quantity) -> Picture:
    axes = small(quantity.axis)
    prior = quantity.prior[np.isfinite(quantity.prior)]
    draws = quantity.draws.ravel()
    truth = quantity.truth
    logarithmic = spans_decades(prior) and min(draws.min(), truth or 1) > 0
    if logarithmic:
        prior = np.log10(prior)
        draws = np.log10(draws)
        truth = truth and np.log10(truth)
        axes.x.scale = "log10"
    ends = np.concatenate([np.quantile(each, [0.002, 0.998]) for each in (prior, draws)])
    limits = ends.min() - 0.03 * np.ptp(ends), ends.max() + 0.03 * np.ptp(ends)
    _hill(axes, prior, limits, GREY, 0.35)
    own = np.quantile(draws, [0.001, 0.999])
    _hill(axes, draws, (own[0], own[1] + 1e-9 * np.ptp(ends)), BLUE, 0.7, outline=0.8)
    if truth is not None:
        axes.vertical(truth, ORANGE, dashes=DOTTED)
    axes.x.limits = limits
    axes.y.limits = (0, 1.05)
    share = np.ptp(np.quantile(draws, [0.025, 0.975])) / max(
        np.ptp(np.quantile(prior, [0.025, 0.975])), 1e-300
    )
    note = f"{float(f'{100 * share:.2g}'):g}% of the prior's width"
    if logarithmic:
        note += ", on a log scale"
    return picture(SMALL, [axes], f"Prior and posterior of {quantity.label}", note)


def runs(quantity: Quantity) -> Picture:
    axes = small(quantity.axis)
    for colour, chain in zip(itertools.cycle(RUNS), quantity.draws):
        axes.line(*_density(chain, quantity.limits, to_peak=False), colour, 1)
    axes.x.limits = quantity.limits
    axes.y.limits = (0, axes.limits("y")[1])
    return picture(SMALL, [axes], f"The posterior of {quantity.label} from each independent run")


def runs_in_pairs(quantities: Sequence[Quantity]) -> list[Picture]:
    """For the most strongly correlated pairs."""
    if len(quantities) < 2:
        return []
    strength = np.abs(np.corrcoef([each.draws.ravel() for each in quantities]))
    pairs = sorted(itertools.combinations(range(len(quantities)), 2), key=lambda pair: -strength[pair])
    return [_pair(quantities[first], quantities[second]) for first, second in pairs[:3]]


def _pair(across: Quantity, up: Quantity) -> Picture:
    limits = across.limits, up.limits
    axes = Axes(box(0.71, 0.08, 2.27, 2.16), Axis(across.axis, limits[0], 4), Axis(up.axis, limits[1], 4))
    middles = [lo + (hi - lo) * (np.arange(_PAIR_BINS) + 0.5) / _PAIR_BINS for lo, hi in limits]
    smoothing = 2 * np.clip(6000 * len(up.draws) / max(min(across.ess, up.ess), 1), 1, 9) ** 0.5
    for colour, x, y in zip(itertools.cycle(RUNS), across.draws, up.draws):
        counts = gaussian_filter(np.histogram2d(x, y, _PAIR_BINS, limits)[0], smoothing, mode="constant")
        heights = np.sort(counts.ravel())
        levels = np.unique(
            heights[np.searchsorted(np.cumsum(heights), np.array([0.05, 0.5]) * heights.sum() * 0.999)]
        )
        contours = contourpy.contour_generator(middles[0], middles[1], counts.T, line_type="Separate")
        for line in (np.asarray(line) for level in levels[levels > 0] for line in contours.lines(level)):
            axes.line(line[:, 0], line[:, 1], colour, 0.8)
    return picture((3.1, 2.7), [axes], f"{up.label} against {across.label} from each independent run")


def _hill(
    axes: Axes, draws: np.ndarray, limits: tuple[float, float], colour: str, alpha: float, outline: float = 0
) -> None:
    x, heights = _density(draws, limits)
    axes.band(x, 0, heights, colour, outline, alpha=alpha)


def _density(
    draws: np.ndarray, limits: tuple[float, float], *, to_peak: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """A smoothed histogram that ends where the draws end, so a bound stays a cliff."""
    lo = max(limits[0], draws.min())
    hi = min(limits[1], draws.max())
    counts, edges = np.histogram(draws, 160, (lo, hi) if lo < hi else limits)
    width = 0.7 * np.ptp(np.quantile(draws, [0.25, 0.75])) * draws.size**-0.2 / (edges[1] - edges[0])
    heights = gaussian_filter(counts / (edges[1] - edges[0]), float(np.clip(width, 0.7, 6)))
    return (edges[1:] + edges[:-1]) / 2, heights / (heights.max() or 1 if to_peak else 1)
