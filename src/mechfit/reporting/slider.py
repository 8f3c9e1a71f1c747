"""The curves that the report's slider steps through."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

from mechfit.reporting.quantities import Quantity
from mechfit.results.fit import EVERY_PRIOR

_POINTS = 60


def frames(swept: xr.Dataset, quantities: list[Quantity]) -> dict[str, Any]:
    """For each prior and way of moving it, the stops in order, with each quantity's curve and interval."""
    shown = [each for each in quantities if each.name in swept["shaped"]]
    known = swept.isel(variation=np.isfinite(swept["varied"].values).all(axis=(1, 2)))
    width, shift, targets = (known[name].values for name in ("width", "shift", "target"))
    ranges = []
    columns = []
    for each in shown:
        fine = np.vstack([known[name].sel(shaped=each.name) for name in ("stated_shape", "varied_shape")])
        levels = np.vstack([known[name].sel(quantity=each.name) for name in ("stated", "varied")])
        logarithmic = each.logarithmic and fine.min() > 0
        fine = np.log10(fine) if logarithmic else fine
        lo = fine[:, 1].min()
        hi = fine[:, -2].max()
        edges = np.linspace(lo - 0.08 * (hi - lo), hi + 0.08 * (hi - lo), _POINTS + 1)
        curves = np.array([_curve(row, swept["level"].values, edges) for row in fine])
        curves = np.round(100 * curves / curves.max()).astype(int)
        ends = 10 ** edges[[0, -1]] if logarithmic else edges[[0, -1]]
        label = f"{each.axis}, on a log scale" if logarithmic else each.axis
        ranges.append({"label": label, "ends": [each.scale.number(end) for end in ends]})
        columns.append(
            [
                [curve.tolist(), each.scale.interval(q[0], q[2])]
                for curve, q in zip(curves, levels, strict=True)
            ]
        )
    stated, *varied = [[column[at] for column in columns] for at in range(len(targets) + 1)]
    sliders = {}
    for target in dict.fromkeys(targets):
        own = np.flatnonzero(targets == target)
        kinds = {
            "width": (
                1.0,
                [(width[at], f"{width[at]:.2g} times as wide", at) for at in own if shift[at] == 0],
            ),
            "position": (
                0.0,
                [(shift[at], known["change"].values[at], at) for at in own if abs(shift[at]) > 0],
            ),
            "other priors": (
                -1.0,
                [(at, known["change"].values[at], at) for at in own if np.isnan(shift[at])],
            ),
        }
        for kind, (origin, stops) in kinds.items():
            listed = [(place, f"{text} ({known['how'].values[at]})", varied[at]) for place, text, at in stops]
            if listed:
                listed = sorted([(origin, "as stated", stated), *listed], key=lambda stop: stop[0])
                sliders[target, kind] = [stop[1:] for stop in listed]

    def movement(name: tuple[str, str]) -> float:
        pairs = (pair for _, stop in sliders[name] for pair in zip(stop, stated, strict=True))
        return max(np.abs(np.subtract(moved[0], still[0])).sum() for moved, still in pairs)

    def rank(name: tuple[str, str]) -> tuple[bool, bool, float]:
        target, kind = name
        return kind != "width", target == EVERY_PRIOR, -movement(name)

    order = sorted(sliders, key=rank) if shown else []
    named = [[f"{target}: {kind}", sliders[target, kind]] for target, kind in order]
    return {"quantities": ranges, "stated": stated, "sliders": named}


def _curve(quantiles: np.ndarray, levels: np.ndarray, edges: np.ndarray) -> np.ndarray:
    smoothing = 0.12 * np.ptp(np.interp([0.25, 0.75], levels, quantiles)) / (edges[1] - edges[0])
    return gaussian_filter(np.diff(np.interp(edges, quantiles, levels, left=0, right=1)), max(smoothing, 0.3))
