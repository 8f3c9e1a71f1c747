"""Settle whether the chief quantity gets a value, a bound or no number, where that hangs on the draws.

A further sample decides, which is as large as the test can use. Its random numbers and its size are always
the same, so that the same data get the same answer in a batch and alone, and with any seed.
"""

import dataclasses
import zlib

from msgspec import structs

from mechfit.analyses import limits
from mechfit.analyses.fit import Fit
from mechfit.inference.backends import DEFAULT
from mechfit.inference.policy import LEAST_ESS
from mechfit.inference.sampling import aligned, sample
from mechfit.language.compiling import for_many_problems
from mechfit.runtime.progress import announce, listening

_SEED = 0, zlib.crc32(b"referee")
_RUNS = 2
_BUDGET = 3e5  # evaluations; a few times the usual need


def consult(fit: Fit) -> None:
    """The fit adopts the referee's decisions, if it needs them."""
    if not _is_needed(fit):
        return
    announce("Settling which quantities are only bounded", 0.5)
    # With the code that a batch uses, for another last digit would soon lead to other draws.
    with listening(False), for_many_problems():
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
        request = structs.replace(fit.request, seed=_SEED[0], rough=False)
        fit.adopt(
            dataclasses.replace(fit, request=request, sampled=aligned(fit.problem, sampled, fit.sampled))
        )


def _is_needed(fit: Fit) -> bool:
    """Only short data are cheap enough. To settle every result would double the cost of a screen."""
    problem = fit.problem
    if not (fit.checkable and problem.is_short):
        return False
    if fit.sampled.backend != DEFAULT or fit.sampled.plan.ess > 2 * LEAST_ESS:
        return False  # the user has asked for another opinion, or for a surer one
    chief = problem.structure.headline[:1]
    doubtful = [
        key
        for key in fit.limits.in_doubt
        if (key.name in chief if chief else limits.is_a_result(problem, key))
    ]
    checked = fit.section("model_checks")
    withheld = {key for key, each in checked.remarks.items() if each.withheld}
    return checked.is_close or not withheld.issuperset(doubtful)
