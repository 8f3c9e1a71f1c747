"""What a plate's samples show of their own errors: by their dilutions, and by the controls among them.

Every argument called `logs` has a row for each estimate of a concentration's logarithm, and a column for each
draw of the curve. The rows are weighed as jointly normal.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from mechfit.instruments.standard_curves import policy, tubes


def _log_normal(misses: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """For each of a stack of covariance matrices."""
    pulls = np.linalg.solve(covariances, misses[:, None])[..., 0]
    return -(np.linalg.slogdet(2 * np.pi * covariances)[1] + pulls @ misses) / 2


def _covariance(logs: np.ndarray) -> np.ndarray:
    return np.atleast_2d(np.cov(logs)) + 1e-12 * np.eye(len(logs))


def _drawn(log_weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return tubes.picked(np.repeat(log_weights[:, None], count, axis=1), rng)


class Dilutions(NamedTuple):
    sd: np.ndarray  # draws of the relative error with which the plate's samples were diluted
    apart: list[float]  # for each sample, the probability that more than that sets its dilutions apart


def dilutions(
    samples: Sequence[np.ndarray], count: int, rng: np.random.Generator, *, may_err: bool
) -> Dilutions:
    """Each sample has the `logs` of its dilutions, which ought to be alike."""
    errors, chances = np.transpose(policy.DILUTION_ERRORS if may_err else [(0.0, 1.0)])
    gaps, gap_chances = np.transpose(policy.NONPARALLEL)
    variances = errors[:, None] ** 2 + gaps**2
    joint = np.zeros((len(samples), *variances.shape)) + np.log(gap_chances)
    for at, logs in enumerate(samples):
        if len(logs) > 1:
            steps = np.diff(np.eye(len(logs)), axis=0)
            covariances = _covariance(steps @ logs) + variances[..., None, None] * (steps @ steps.T)
            joint[at] += _log_normal(steps @ logs.mean(axis=1), covariances)
    log_posterior = np.log(chances) + logsumexp(joint, axis=2).sum(axis=0)
    apart = 1 - softmax(joint, axis=2)[..., 0] @ softmax(log_posterior)
    return Dilutions(errors[_drawn(log_posterior, count, rng)], apart.tolist())


def combined(logs: np.ndarray, apart: float, rng: np.random.Generator) -> np.ndarray:
    """Their weighted mean or, as far as they are likely to be apart, any one of them."""
    if len(logs) == 1:
        return logs[0]
    count = logs.shape[1]
    mean = np.average(logs, axis=0, weights=1 / (logs.var(axis=1) + 1e-12))
    any_one = logs[rng.integers(len(logs), size=count), np.arange(count)]
    return np.where(rng.permutation(count) < apart * count, any_one, mean)


def recovery_errors(logs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws of the relative error with which any sample reads, given the controls' `logs` less their own.

    Only its size is learned, since either the controls or the standards may be the ones that are off.
    """
    count = logs.shape[1]
    cases = [(size, shared, chance) for size, chance in policy.RECOVERY_ERRORS for shared in policy.SHARED]
    sizes, shares, chances = np.transpose(cases)
    log_posterior = np.log(chances)
    if len(logs):
        misses = logs.mean(axis=1)
        patterns = shares[:, None, None] + (1 - shares[:, None, None]) * np.eye(len(logs))
        covariances = _covariance(logs) + sizes[:, None, None] ** 2 * patterns
        accounts = [_log_normal(misses, covariances)]
        for wrong in np.eye(len(logs)):
            wider = covariances + np.diag(wrong) * policy.WRONG_BY**2
            accounts.append(np.log(policy.WRONG_CONTROL) + _log_normal(misses, wider))
        log_posterior = log_posterior + logsumexp(accounts, axis=0)
    return sizes[_drawn(log_posterior, count, rng)]
