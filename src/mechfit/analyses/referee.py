"""Settle whether a result is a value or a bound, where a fit's own draws leave that to chance.

A further sample decides, which is as large as the test can use. Its random numbers and its size are always
the same, so that the same data get the same answer in a batch and alone, and with any seed.
"""

import dataclasses
import zlib

from mechfit.analyses import bounds, limits
from mechfit.analyses.fit import Fit
from mechfit.inference.backends import DEFAULT
from mechfit.inference.policy import LEAST_ESS
from mechfit.inference.sampling import aligned, sample
from mechfit.runtime.progress import announce, listening

_SEED = 0, zlib.crc32(b"referee")
_RUNS = 2
_BUDGET = 5e5  # evaluations; some ten times the usual need


def consult(fit: Fit) -> None:
    """The fit adopts the referee's bounds, if it needs them."""
    if not _is_needed(fit):
        return
    announce("Settling which quantities are only bounded", 0.5)
    with listening(False):
        sampled = sample(
            fit.problem,
            DEFAULT,
            seed=_SEED,
            chains=_RUNS,
            ess=LEAST_ESS,
            budget=_BUDGET,
            executor=fit.executor,
        )
    if sampled.sound:
        other = dataclasses.replace(fit, sampled=aligned(fit.problem, sampled, fit.sampled))
        fit.adopt(other.limits.bounds)


def _is_needed(fit: Fit) -> bool:
    """Only short data are cheap enough. A result does not count if it is withheld, or has no signal."""
    if not (fit.checkable and fit.problem.is_short):
        return False
    if fit.sampled.backend != DEFAULT or fit.sampled.plan.ess > 2 * LEAST_ESS:
        return False  # the user has asked for another opinion, or for a surer one
    said = fit.section("model_checks").remarks
    results = (key for key in fit.limits.in_doubt if limits.is_a_result(fit.problem, key))
    numbered = (key for key in results if not (key in said and said[key].withheld))
    return not all(bounds.is_without_signal(fit, key) for key in numbered)
