"""What ends one side of a quantity's posterior: the data, or only a prior."""

import math
from typing import NamedTuple

import numpy as np

from mechfit.analyses import policy
from mechfit.data.checks import Side


class Tail(NamedTuple):
    """A side's outermost draws against those further in, in nats and with the Monte Carlo errors."""

    misfit: float  # how much worse they fit
    error: float
    fall_of_prior: float
    error_of_fall: float

    def is_flat(self, leeway: float = 0) -> bool:
        """Whether it is mostly the prior that falls. `leeway` gives that answer so many errors' grace.

        The prior must run out there. That spares a side which the data end abruptly, with no draws beyond to
        show the misfit.
        """
        lead_of_prior = self.fall_of_prior - self.misfit
        by_chance = policy.BEYOND_CHANCE * math.hypot(self.error, self.error_of_fall) - policy.CLOSED
        misfit = self.misfit - leeway * self.error
        fall = self.fall_of_prior + leeway * self.error_of_fall
        return lead_of_prior > by_chance and fall > max(policy.OUTWEIGHS * misfit, policy.FALLING)


class Edge(NamedTuple):
    """The posterior's share in the outermost part of a vague prior."""

    share: float
    draws: float  # the independent ones from which that is known

    def is_filled(self, leeway: float = 0) -> bool:
        error = math.sqrt(policy.REACHES_THE_EDGE / self.draws)
        return self.share > 0 and self.share + leeway * error > policy.REACHES_THE_EDGE


class End(NamedTuple):
    """Each is missing where its test does not apply."""

    tail: Tail | None
    edge: Edge | None

    def is_open(self, leeway: float = 0) -> bool:
        is_flat = self.tail is not None and self.tail.is_flat(leeway)
        return is_flat or (self.edge is not None and self.edge.is_filled(leeway))

    @property
    def is_in_doubt(self) -> bool:
        """Whether other draws might well decide otherwise."""
        return self.is_open(policy.MAY_BE_OPEN) and not self.is_open(-policy.MAY_BE_CLOSED)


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
