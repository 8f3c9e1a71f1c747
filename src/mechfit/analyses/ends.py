"""What ends one side of a quantity's posterior: the data, or only a prior."""

import math
from typing import NamedTuple

import numpy as np

from mechfit.analyses import policy
from mechfit.data.checks import Side

_TINY = 1e-12


class Tail(NamedTuple):
    """A side's outermost draws against those further in, in nats and with the Monte Carlo errors."""

    misfit: float  # how much worse they fit
    error: float
    fall_of_prior: float
    error_of_fall: float

    @property
    def margin(self) -> float:
        """By how many errors it is mostly the prior that falls, or if negative is not.

        The prior must run out there. That spares a side which the data end abruptly, with no draws beyond to
        show the misfit.
        """
        error_of_fall = max(self.error_of_fall, _TINY)
        error = math.hypot(policy.OUTWEIGHS * self.error, error_of_fall)
        outweighs = (self.fall_of_prior - policy.OUTWEIGHS * self.misfit) / error
        runs_out = (self.fall_of_prior - policy.FALLING) / error_of_fall
        beyond_chance = outweighs + policy.OUTWEIGHS * policy.CLOSED / error - policy.BEYOND_CHANCE
        margins = outweighs, runs_out, beyond_chance
        return min(margins) if min(margins) > 0 else -math.hypot(*(min(each, 0) for each in margins))


class Edge(NamedTuple):
    """The posterior's share in the outermost part of a vague prior."""

    share: float
    draws: float  # the independent ones from which that is known

    @property
    def margin(self) -> float:
        """By how many errors the posterior reaches it."""
        return (self.share - policy.REACHES_THE_EDGE) / max(math.sqrt(self.share / self.draws), _TINY)


class End(NamedTuple):
    """Each is missing where its test does not apply."""

    tail: Tail | None
    edge: Edge | None

    @property
    def _margin(self) -> float:
        return max((each.margin for each in self if each is not None), default=-math.inf)

    @property
    def is_open(self) -> bool:
        return self._margin > 0

    @property
    def is_in_doubt(self) -> bool:
        """Whether other draws might well decide otherwise."""
        return -policy.MAY_BE_OPEN < self._margin < policy.MAY_BE_CLOSED


class Ordered(NamedTuple):
    """One quantity's draws from the least to the greatest, and the place that each had."""

    values: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, draws: np.ndarray) -> "Ordered":
        places = draws.argsort()
        return cls(draws[places], places)


def tails(draws: Ordered, support: np.ndarray, log_prior: np.ndarray) -> dict[Side, Tail]:
    """`support` says how well each draw fits. A side with too few distinct draws is left out."""
    last, start, end = (round(share * len(support)) for share in (policy.TAIL, *policy.SHOULDER))
    if last < policy.FEWEST_IN_A_TAIL:
        return {}
    # These are by side, and run inwards.
    values, places = (np.array([each[:end], each[: -end - 1 : -1]]) for each in draws)
    terms = np.array([support[places], log_prior[places]])
    counts = []
    means = []
    variances = []
    for part in (slice(last), slice(start, end)):
        own = terms[..., part]
        counts.append(1 + np.count_nonzero(np.diff(values[:, part]), axis=1))
        means.append(own.sum(axis=2) / own.shape[2])
        deviations = own - means[-1][..., None]
        variances.append(np.vecdot(deviations, deviations) / own.shape[2] / counts[-1])
    misfits, falls = (means[1] - means[0]).tolist()
    errors, errors_of_falls = np.sqrt(variances[0] + variances[1]).tolist()
    return {
        side: Tail(misfits[at], errors[at], falls[at], errors_of_falls[at])
        for at, side in enumerate([Side.BELOW, Side.ABOVE])
        if min(counts[0][at], counts[1][at]) >= policy.FEWEST_IN_A_TAIL
    }
