"""How unknowns are tied to each other, and the combinations of them that the data fix."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from mechfit.data.quantiles import quantiles
from mechfit.results.fit import Pair

_BINS = 12
_SIMPLE = np.array([1 / 3, 1 / 2, 2 / 3, 1, 1.5, 2, 3])
_WELL_DETERMINED = 0.35  # a combination's spread, over what it would be if its parts were independent
_MOST_COMBINATIONS = 5


@dataclass(frozen=True)
class Combination:
    """`weight * first + second` or, if `logarithmic`, `first ** weight * second`."""

    first: str
    second: str
    weight: float
    logarithmic: bool
    narrowing: float

    @property
    def name(self) -> str:
        size = f"{abs(self.weight):.2g}"
        if self.logarithmic:
            power = self.first if size == "1" else f"{self.first}^{size}"
            return f"{power} × {self.second}" if self.weight > 0 else f"{self.second} / {power}"
        term = self.first if size == "1" else f"{size} {self.first}"
        return f"{term} + {self.second}" if self.weight > 0 else f"{self.second} − {term}"

    def of(self, draws: Mapping[str, np.ndarray]) -> np.ndarray:
        a = draws[self.first]
        b = draws[self.second]
        return np.sign(a) * np.abs(a) ** self.weight * b if self.logarithmic else self.weight * a + b


class _Moments(NamedTuple):
    """Of several unknowns."""

    names: list[str]
    least: np.ndarray
    most: np.ndarray
    covariance: np.ndarray
    log_covariance: np.ndarray  # of the logarithms of their sizes


def pairs(draws: Mapping[str, np.ndarray]) -> list[Pair]:
    """Each pair's correlation, and the correlation of a normal pair with the same mutual information."""
    bins = {name: _binned(each, _BINS) for name, each in draws.items()}
    found = []
    for a, b in itertools.combinations(draws, 2):
        joint = np.bincount(bins[a] * _BINS + bins[b], minlength=_BINS**2).reshape(_BINS, _BINS)
        shares = joint / joint.sum()
        shared = entr(shares.sum(0)).sum() + entr(shares.sum(1)).sum() - entr(shares).sum()
        shared -= (_BINS - 1) ** 2 / joint.sum()  # what chance gives, for draws worth half their number
        linear = float(np.corrcoef(draws[a], draws[b])[0, 1])
        any_kind = max(abs(linear), float(np.sqrt(-np.expm1(-2 * max(shared, 0)))))
        found.append(Pair(a, b, linear, any_kind))
    return sorted(found, key=lambda each: -each.dependence)


def narrowing(target: np.ndarray, known: np.ndarray) -> float:
    """The share of `target`'s standard deviation that would go if `known` were measured exactly."""
    bins = _binned(known, _BINS)
    counts = np.maximum(np.bincount(bins), 1)
    x = known - (np.bincount(bins, known) / counts)[bins]
    y = target - (np.bincount(bins, target) / counts)[bins]
    spreads = np.bincount(bins, x * x)
    slopes = np.bincount(bins, x * y) / np.where(spreads > 0, spreads, np.inf)  # of a line within each bin
    return float(1 - np.sqrt(np.mean((y - slopes[bins] * x) ** 2)) / target.std())


def combinations(draws: Mapping[str, np.ndarray], units: Mapping[str, str]) -> list[Combination]:
    """The tightest, leaving out any that follow from those before it."""
    if len(draws) < 2:
        return []
    table = np.array(list(draws.values()))
    logs = np.log(np.where(table == 0, 1.0, np.abs(table)))
    moments = _Moments(list(draws), table.min(axis=1), table.max(axis=1), np.cov(table), np.cov(logs))
    candidates = [
        _tightest(moments, i, j, units[a] == units[b])
        for (i, a), (j, b) in itertools.combinations(enumerate(draws), 2)
    ]
    tied = {name: {name} for name in draws}
    found = []
    for each in sorted(
        filter(None, candidates),
        key=lambda each: each.narrowing * (1 if units[each.first] == units[each.second] else 3),
    ):
        if each.narrowing < _WELL_DETERMINED and each.second not in tied[each.first]:
            joined = tied[each.first] | tied[each.second]
            tied |= dict.fromkeys(joined, joined)
            found.append(each)
    return found[:_MOST_COMBINATIONS]


def _tightest(moments: _Moments, i: int, j: int, alike: bool) -> Combination | None:
    """A product or a ratio where neither changes sign, and a sum or a difference where they share a unit."""
    names, least, most, *_ = moments
    options = []
    positive = min(least[i], least[j]) > 0
    signed = least[i] * most[i] > 0 and least[j] * most[j] > 0
    scales = []
    if positive or (signed and not alike):
        scales.append(True)
    if alike:
        scales.append(False)
    for logarithmic in scales:
        covariance = moments.log_covariance if logarithmic else moments.covariance
        ratio = np.sqrt(covariance[j, j] / covariance[i, i])
        # With weights more unequal than these, a combination would mean nothing to anyone.
        if covariance[i, j] == 0 or not 0.2 < ratio < 5:
            continue
        exact = -np.sign(covariance[i, j]) * ratio
        simple = np.sign(exact) * _SIMPLE[np.argmin(np.abs(np.log(_SIMPLE / ratio)))]
        for weight, handicap in [(simple, 1.0), (float(f"{exact:.2g}"), 1.5)]:
            if_independent = weight**2 * covariance[i, i] + covariance[j, j]
            share = np.sqrt(max(1 + 2 * weight * covariance[i, j] / if_independent, 0))
            # Over a narrow range a ratio and a difference are alike, and a ratio means more.
            cost = share * handicap * (1 if logarithmic else 1.5)
            options.append((cost, Combination(names[i], names[j], weight, logarithmic, share)))
    return min(options, key=lambda each: each[0])[1] if options else None


def _binned(draws: np.ndarray, count: int) -> np.ndarray:
    return np.searchsorted(quantiles(draws, np.arange(1, count) / count), draws)
