"""The reported numbers with their draws, in the units that the report shows."""

import functools
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from mechfit.reporting.canvas import shortened
from mechfit.reporting.rounding import Scale
from mechfit.reporting.text import ordered
from mechfit.results.fit import Summary
from mechfit.results.storage import elements


@dataclass(frozen=True)
class Quantity:
    name: str
    kind: str
    label: str
    scale: Scale
    draws: np.ndarray  # chain, draw
    prior: np.ndarray
    truth: float | None
    ess: float
    disowned: bool  # its median means nothing
    divided: bool  # among separate modes

    @property
    def axis(self) -> str:
        return self.scale.axis(shortened(self.label, 32))

    @property
    def logarithmic(self) -> bool:
        return spans_decades(self.draws) and (self.truth or 1) > 0

    def spread_out(self) -> "Quantity":
        if not self.logarithmic:
            return self
        return replace(
            self,
            label=f"log₁₀ {self.label}",
            draws=np.log10(self.draws),
            truth=self.truth and np.log10(self.truth),
        )

    @functools.cached_property
    def limits(self) -> tuple[float, float]:
        """Nearly all the draws, and the true value."""
        ends = [*np.quantile(self.draws, [0.002, 0.998]), *([] if self.truth is None else [self.truth])]
        margin = 0.05 * (np.ptp(ends) or np.ptp(self.draws))
        return float(np.min(ends) - margin), float(np.max(ends) + margin)


def spans_decades(draws: np.ndarray) -> bool:
    """Whether, on a linear axis, they would be one spike."""
    middle, highest = np.quantile(draws, [0.5, 0.998])
    return bool(draws.min() > 0 and middle < highest / 8)


def varying(summary: Summary, tree: xr.DataTree) -> list[Quantity]:
    posterior, prior = (
        {
            key: draws
            for each in tree.children[group].data_vars.values()
            for key, draws in elements(each).items()
        }
        for group in ("posterior", "prior")
    )
    found = []
    for name in ordered(summary.parameters):
        each = summary.parameters[name]
        if each.ess_bulk is not None and np.isfinite(posterior[name]).all() and np.ptp(posterior[name]) > 0:
            scale = Scale.of(each, summary.request.energy)
            truth = each.truth
            draws = scale.factor * posterior[name], scale.factor * prior[name].ravel()
            named = (name, each.kind, each.label)
            truth = truth and truth * scale.factor
            found.append(
                Quantity(*named, scale, *draws, truth, each.ess_bulk, each.disowned, bool(each.modes))
            )
    return found
