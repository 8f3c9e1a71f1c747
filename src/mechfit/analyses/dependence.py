"""How unknowns are tied to each other, and the combinations of them that the data fix."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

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
    left = sum(
        np.sum((target[own] - np.polynomial.Polynomial.fit(known[own], target[own], 1)(known[own])) ** 2)
        for own in (bins == each for each in np.unique(bins))
    )
    return float(1 - np.sqrt(left / len(target)) / target.std())


def combinations(draws: Mapping[str, np.ndarray], units: Mapping[str, str]) -> list[Combination]:
    """The tightest, leaving out any that follow from those before it."""
    candidates = [_tightest(draws, a, b, units[a] == units[b]) for a, b in itertools.combinations(draws, 2)]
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


def _tightest(draws: Mapping[str, np.ndarray], a: str, b: str, alike: bool) -> Combination | None:
    """A product or a ratio where neither changes sign, and a sum or a difference where they share a unit."""
    x = draws[a]
    y = draws[b]
    options = []
    positive = min(x.min(), y.min()) > 0
    signed = x.min() * x.max() > 0 and y.min() * y.max() > 0
    scales = []
    if positive or (signed and not alike):
        scales.append(True)
    if alike:
        scales.append(False)
    for logarithmic in scales:
        u, v = (np.log(np.abs(each)) if logarithmic else each for each in (x, y))
        # With weights more unequal than these, a combination would mean nothing to anyone.
        covariance = np.cov(u, v)
        if covariance[0, 1] == 0 or not 0.2 < v.std() / u.std() < 5:
            continue
        exact = -np.sign(covariance[0, 1]) * v.std() / u.std()
        simple = np.sign(exact) * _SIMPLE[np.argmin(np.abs(np.log(_SIMPLE / abs(exact))))]
        for weight, handicap in [(simple, 1.0), (float(f"{exact:.2g}"), 1.5)]:
            share = np.std(weight * u + v) / np.hypot(weight * u.std(), v.std())
            # Over a narrow range a ratio and a difference are alike, and a ratio means more.
            options.append(
                (
                    share * handicap * (1 if logarithmic else 1.5),
                    Combination(a, b, weight, logarithmic, share),
                )
            )
    return min(options, key=lambda each: each[0])[1] if options else None


def _binned(draws: np.ndarray, count: int) -> np.ndarray:
    return np.searchsorted(np.quantile(draws, np.arange(1, count) / count), draws)
