"""The replicate wells of one sample at one dilution, and the concentration that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtri

from mechfit.instruments.standard_curves import policy
from mechfit.instruments.standard_curves.inversion import Inverse
from mechfit.instruments.standard_curves.wells import Sample, Well

_FACTORS = np.exp(np.linspace(-1, 1.6, 14))  # on the standards' noise
_SIZES = 100  # that stand for all the draws of an error's size
_MOST_SUSPECTS = 3  # in one tube; only those furthest from its median can be the failed well


class _Case(NamedTuple):
    """One account of a tube's wells: that all are sound, or that one has failed."""

    failed: Well | None
    mean: float
    kept: int
    squares: float
    noise: np.ndarray  # at each draw of the curve
    log_weight: np.ndarray

    def log_likelihood(self, factor: np.ndarray) -> np.ndarray:
        """Of the wells' differences, whatever their concentration."""
        sd = self.noise * factor
        scatter = (self.kept - 1) * np.log(np.sqrt(2 * np.pi) * sd) + self.squares / (2 * sd**2)
        return self.log_weight - scatter - np.log(self.kept) / 2


@dataclass(frozen=True)
class Tube:
    wells: Sequence[Well]
    cases: Sequence[_Case]

    @property
    def dilution(self) -> float:
        return self.wells[0].dilution

    @property
    def side(self) -> int:
        """1 if half of its signals are only known to lie above a limit, and -1 if below."""
        share = np.mean([each.side for each in self.wells])
        return int(np.sign(share)) if abs(share) >= 0.5 else 0


class Estimate(NamedTuple):
    tube: Tube
    logs: np.ndarray  # of the concentration in its wells
    failure: float  # the probability that one of them has failed
    suspect: Well | None


def of(sample: Sample, curve: Inverse, *, may_fail: bool) -> list[Tube]:
    """From the least diluted."""
    read = [each for each in sample.wells if np.isfinite(each.signal)]
    found = []
    for dilution in sorted({each.dilution for each in read}):
        wells = [each for each in read if each.dilution == dilution]
        middle = np.median([each.signal for each in wells])
        furthest = np.argsort([-abs(each.signal - middle) for each in wells])[:_MOST_SUSPECTS]
        suspects = furthest.tolist() if may_fail and len(wells) > 1 else []
        found.append(Tube(wells, [_case(wells, at, curve) for at in (None, *suspects)]))
    return found


def _case(wells: Sequence[Well], failed: int | None, curve: Inverse) -> _Case:
    signals = np.array([each.signal for at, each in enumerate(wells) if at != failed])
    mean = float(signals.mean())
    noise = curve.noise_at(mean)
    log_weight = np.zeros(len(curve))
    if failed is not None:
        reach = np.hypot(policy.WILD_SHARE * curve.height(mean), policy.WILD_NOISES * noise)
        cauchy = reach / np.pi / (reach**2 + (wells[failed].signal - mean) ** 2)
        log_weight = np.log(policy.FAILED_WELL * cauchy)
    squares = float(np.sum((signals - mean) ** 2))
    return _Case(None if failed is None else wells[failed], mean, len(signals), squares, noise, log_weight)


def noise_factors(tubes: Sequence[Tube], draws: int, rng: np.random.Generator) -> np.ndarray:
    """For each draw of the curve, a factor on its noise that suits the scatter of the samples' replicates."""
    factors = _FACTORS[:, None]
    # Student's t with four degrees of freedom, so that the replicates can overrule the standards.
    log_posterior = -2.5 * np.log1p((np.log(factors) / policy.NOISE_FACTOR) ** 2 / 4) + np.zeros(draws)
    for tube in tubes:
        if len(tube.wells) > 1 and not any(each.side for each in tube.wells):
            log_posterior += np.logaddexp.reduce([each.log_likelihood(factors) for each in tube.cases])
    return _FACTORS[picked(log_posterior, rng)]


def estimate(tube: Tube, curve: Inverse, factor: np.ndarray, rng: np.random.Generator) -> Estimate:
    log_weights = np.array([each.log_likelihood(factor) for each in tube.cases])
    chances = np.exp(log_weights - logsumexp(log_weights, axis=0)).mean(axis=1)
    case = picked(log_weights, rng)
    means = np.array([each.mean for each in tube.cases])[case]
    sd = np.choose(case, [each.noise / np.sqrt(each.kept) for each in tube.cases])
    logs = curve.log_concentration(means + factor * sd * rng.permutation(_normals(len(curve))))
    suspect = tube.cases[1 + int(np.argmax(chances[1:]))].failed if len(chances) > 1 else None
    return Estimate(tube, logs, float(1 - chances[0]), suspect)


def picked(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each column, one row at random by its weight."""
    totals = np.cumsum(np.exp(log_weights - log_weights.max(axis=0)), axis=0)
    chances = (rng.permutation(totals.shape[1]) + 0.5) / totals.shape[1]
    return np.count_nonzero(totals < chances * totals[-1], axis=0)


def _normals(count: int) -> np.ndarray:
    """Evenly spread, which steadies the ends of an interval."""
    return ndtri((np.arange(count) + 0.5) / count)


def errors(sd: np.ndarray) -> np.ndarray:
    """As many normal errors as there are draws of their size, evenly spread and in order."""
    sizes = np.quantile(sd, (np.arange(_SIZES) + 0.5) / _SIZES)
    return np.sort(np.outer(sizes, _normals(len(sd))), axis=None)[_SIZES // 2 :: _SIZES]
