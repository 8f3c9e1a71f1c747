"""What a case is, and when a run of it is right."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from cases import worst_miss

LEVELS = {"q2.5": 0.025, "q50": 0.5, "q97.5": 0.975}
EVIDENCE_WITHIN = 0.1
SHARE_WITHIN = 0.03
RIGHT = "right"
FAILED = "failed"
WRONG = "WRONG"


@dataclass(frozen=True)
class Answer:
    quantiles: dict = field(default_factory=dict)
    log_evidence: float | None = None
    # Between modes a quantile means nothing. For a quantity: a value in the gap, and the mass below it.
    below: dict = field(default_factory=dict)
    error: float = 0  # that the known log-evidence may have itself

    def miss(self, draws):
        """The largest error as a share of its tolerance."""
        found = {name: summarised(draws[name]) for name in self.quantiles}
        misses = [
            abs(np.mean(draws[name] < cut) - share) / min(SHARE_WITHIN, 0.3 * share)
            for name, (cut, share) in self.below.items()
        ]
        return float(np.max([*misses, worst_miss(found, self.quantiles) if found else 0]))

    def off(self, log_evidence):
        return np.nan if None in (log_evidence, self.log_evidence) else log_evidence - self.log_evidence


@dataclass(frozen=True)
class Case:
    problem: Callable
    answer: Callable
    seconds: float = 120  # of processor time, after which a run counts as failed


def summarised(draws, weights=None):
    ends = np.quantile(np.ravel(draws), list(LEVELS.values()), weights=weights, method="inverted_cdf")
    return dict(zip(LEVELS, ends, strict=True))


def trusted(sampled):
    """Whether the verdict would stand by these draws."""
    return sampled.sound and all(finding.check != "search" for finding in sampled.findings)


def outcome(is_trusted, miss, off, within=EVIDENCE_WITHIN):
    if not is_trusted:
        return FAILED
    return RIGHT if miss <= 1 and not abs(off) > within else WRONG
