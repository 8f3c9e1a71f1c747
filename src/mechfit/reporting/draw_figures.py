"""Figures of the draws: the corner plot, prior against posterior, and the independent runs."""

import itertools
from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from mechfit.reporting.canvas import BLUE, GREY, ORANGE, RUNS, Picture, picture, small
from mechfit.reporting.quantities import Quantity, spans_decades

_CORNER_DRAWS = 3000


def corner(quantities: Sequence[Quantity]) -> Picture:
    import arviz_base
    import arviz_plots
    import matplotlib.pyplot as plt

    # ArviZ sees neutral names: a user's may hold anything.
    count, step = len(quantities), -(-quantities[0].draws.size // _CORNER_DRAWS)
    draws = {f"q{at}": (("chain", "draw"), each.draws[:, ::step]) for at, each in enumerate(quantities)}
    side = max(4.0, 1.25 * count + 1)
    with arviz_base.rc_context({"plot.max_subplots": count**2}):
        matrix = arviz_plots.plot_pair(
            xr.DataTree.from_dict({"posterior": xr.Dataset(draws)}),
            backend="matplotlib",
            marginal=False,
            visuals={
                "scatter": {"color": BLUE, "alpha": 0.12, "size": 3, "width": 0},
                "label": False,
                "remove_axis": False,
            },
            figure_kwargs={"figsize": (side, side), "layout": "none", "sharex": False, "sharey": False},
        )
    figure, grid = matrix.viz["figure"].item(), matrix.viz["plot"].values.reshape(count, count)
    for (row, up), (column, across) in itertools.product(enumerate(quantities), repeat=2):
        axes = grid[row, column]
        if column > row:
            axes.remove()
            continue
        if row == column:
            axes.fill_between(*_density(across.draws, across.limits), color=BLUE, alpha=0.45, linewidth=0)
            axes.spines["left"].set_visible(False)
        axes.set(xlim=across.limits, ylim=up.limits if column < row else (0, 1.05))
        if across.truth is not None:
            axes.axvline(across.truth, color=ORANGE, linewidth=0.8)
        if up.truth is not None and column < row:
            axes.axhline(up.truth, color=ORANGE, linewidth=0.8)
        for axis, shown, each in [
            (axes.xaxis, row == count - 1, across),
            (axes.yaxis, column == 0 < row, up),
        ]:
            axis.set_major_locator(ticker.MaxNLocator(3) if shown else ticker.NullLocator())
            axis.set_label_text(each.axis if shown else "")
    for axes in grid[-1]:
        axes.tick_params(axis="x", rotation=45)
    figure.subplots_adjust(left=0.75 / side, bottom=0.75 / side, right=0.98, top=0.99, wspace=0.1, hspace=0.1)
    figure.align_ylabels()
    drawn = picture(figure, "Corner plot of the posterior draws", dpi=170)
    plt.close(figure)
    return drawn


def prior_and_posterior(quantity: Quantity) -> Picture:
    figure, axes = small()
    prior, draws, truth = quantity.prior[np.isfinite(quantity.prior)], quantity.draws.ravel(), quantity.truth
    if logarithmic := spans_decades(prior) and min(draws.min(), truth or 1) > 0:
        prior, draws, truth = np.log10(prior), np.log10(draws), truth and np.log10(truth)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(4, integer=True))
        axes.xaxis.set_major_formatter(lambda power, _: f"{10.0**power:.3g}")
    ends = np.concatenate([np.quantile(each, [0.002, 0.998]) for each in (prior, draws)])
    limits = ends.min() - 0.03 * np.ptp(ends), ends.max() + 0.03 * np.ptp(ends)
    axes.fill_between(*_density(prior, limits), color=GREY, alpha=0.35, linewidth=0)
    own = np.quantile(draws, [0.001, 0.999])
    axes.fill_between(
        *_density(draws, (own[0], own[1] + 1e-9 * np.ptp(ends))), color=BLUE, alpha=0.7, linewidth=0.8
    )
    if truth is not None:
        axes.axvline(truth, color=ORANGE, linewidth=0.8, linestyle=":")
    axes.set(xlim=limits, ylim=(0, 1.05), xlabel=quantity.axis)
    share = np.ptp(np.quantile(draws, [0.025, 0.975])) / max(
        np.ptp(np.quantile(prior, [0.025, 0.975])), 1e-300
    )
    note = f"{float(f'{100 * share:.2g}'):g}% of the prior's width" + ", on a log scale" * bool(logarithmic)
    return picture(figure, f"Prior and posterior of {quantity.label}", note)


def runs(quantity: Quantity) -> Picture:
    figure, axes = small()
    limits = quantity.limits
    for colour, chain in zip(itertools.cycle(RUNS), quantity.draws):
        axes.plot(*_density(chain, limits, to_peak=False), color=colour, linewidth=1)
    axes.set(xlim=limits, xlabel=quantity.axis)
    axes.set_ylim(bottom=0)
    return picture(figure, f"The posterior of {quantity.label} from each independent run")


def runs_in_pairs(quantities: Sequence[Quantity]) -> list[Picture]:
    """For the most strongly correlated pairs."""
    if len(quantities) < 2:
        return []
    strength = np.abs(np.corrcoef([each.draws.ravel() for each in quantities]))
    pairs = sorted(itertools.combinations(range(len(quantities)), 2), key=lambda pair: -strength[pair])
    return [_pair(quantities[first], quantities[second]) for first, second in pairs[:3]]


def _pair(across: Quantity, up: Quantity) -> Picture:
    figure = Figure(figsize=(3.1, 2.7))
    axes = figure.add_axes((0.23, 0.17, 0.73, 0.8), xlabel=across.axis, ylabel=up.axis)
    limits = across.limits, up.limits
    smoothing = 2 * np.clip(6000 * len(up.draws) / max(min(across.ess, up.ess), 1), 1, 9) ** 0.5
    for colour, x, y in zip(itertools.cycle(RUNS), across.draws, up.draws):
        counts = gaussian_filter(np.histogram2d(x, y, 90, limits)[0], smoothing, mode="constant")
        heights = np.sort(counts.ravel())
        levels = np.unique(
            heights[np.searchsorted(np.cumsum(heights), np.array([0.05, 0.5]) * heights.sum() * 0.999)]
        )
        if levels[-1] > 0:
            axes.contour(
                counts.T, levels, extent=np.ravel(limits), origin="lower", colors=colour, linewidths=0.8
            )
    axes.locator_params(nbins=4)
    return picture(figure, f"{up.label} against {across.label} from each independent run")


def _density(
    draws: np.ndarray, limits: tuple[float, float], *, to_peak: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """A smoothed histogram that ends where the draws end, so a bound stays a cliff."""
    lo, hi = max(limits[0], draws.min()), min(limits[1], draws.max())
    counts, edges = np.histogram(draws, 160, (lo, hi) if lo < hi else limits)
    width = 0.7 * np.ptp(np.quantile(draws, [0.25, 0.75])) * draws.size**-0.2 / (edges[1] - edges[0])
    heights = gaussian_filter(counts / (edges[1] - edges[0]), float(np.clip(width, 0.7, 6)))
    return (edges[1:] + edges[:-1]) / 2, heights / (heights.max() or 1 if to_peak else 1)
