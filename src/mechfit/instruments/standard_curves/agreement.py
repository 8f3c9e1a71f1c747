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


def weights(logs: np.ndarray) -> np.ndarray:
    precisions = 1 / (logs.var(axis=1) + 1e-12)
    return precisions / precisions.sum()


def combined(logs: np.ndarray, apart: float, rng: np.random.Generator) -> np.ndarray:
    """Their weighted mean or, as far as they are likely to be apart, any one of them."""
    if len(logs) == 1:
        return logs[0]
    count = logs.shape[1]
    mean = weights(logs) @ logs
    any_one = logs[rng.integers(len(logs), size=count), np.arange(count)]
    return np.where(rng.permutation(count) < apart * count, any_one, mean)


class Test(NamedTuple):
    """What ought to be zero: a control's logarithm less its known one, or the difference of two dilutions."""

    logs: np.ndarray
    leverage: float  # its change for each relative change of the signals
    is_a_control: bool


class Recovery(NamedTuple):
    """Draws of the relative errors with which any sample reads. At each draw one of the two is zero."""

    of_concentration: np.ndarray
    of_signal: np.ndarray

    def sd(self, leverage: float) -> np.ndarray:
        return self.of_concentration + self.of_signal * abs(leverage)


def recovery(tests: Sequence[Test], count: int, rng: np.random.Generator) -> Recovery:
    """Only sizes are learned, for either the samples or the standards may be the ones that are off."""
    faults = [(size, 0.0, chance) for size, chance in policy.RECOVERY_ERRORS]
    faults += [(0.0, size, chance) for size, chance in policy.DRIFTS]
    faults.append((0.0, 0.0, 1 - sum(chance for *_, chance in faults)))
    errors, drifts, chances, shares = np.transpose([(*each, s) for each in faults for s in policy.SHARED])
    log_posterior = np.log(chances)
    if tests:
        logs, leverages, are_controls = map(np.array, zip(*tests, strict=True))
        effects = np.outer(errors, are_controls) + np.outer(drifts, leverages)
        patterns = shares[:, None, None] + (1 - shares[:, None, None]) * np.eye(len(tests))
        covariances = _covariance(logs) + effects[:, :, None] * patterns * effects[:, None, :]
        misses = logs.mean(axis=1)
        accounts = [_log_normal(misses, covariances)]
        for wrong in np.eye(len(tests))[are_controls]:
            wider = covariances + np.diag(wrong) * policy.WRONG_BY**2
            accounts.append(np.log(policy.WRONG_CONTROL) + _log_normal(misses, wider))
        log_posterior = log_posterior + logsumexp(accounts, axis=0)
    drawn = _drawn(log_posterior, count, rng)
    return Recovery(errors[drawn], drifts[drawn])
