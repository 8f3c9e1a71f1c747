"""The log-evidence, from each independent run and from all of them together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mechfit.inference import policy
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import weighed
from mechfit.inference.engine.mixture import Mixture, fit_mixture, supported
from mechfit.inference.engine.target import Target

type Estimate = tuple[float, float]  # a log-evidence and its standard error

_BLOCKS = 16


@dataclass(frozen=True)
class Evidence:
    value: float
    error: float
    method: str
    runs: tuple[float, ...]
    runs_agree: bool
    citations: tuple[str, ...] = ()

    @classmethod
    def of(cls, estimates: Sequence[Estimate], method: str, *citations: str) -> "Evidence":
        """The error is the larger of what the runs claim and what their scatter shows."""
        values, errors = np.array(estimates).T
        claimed = np.sqrt(np.mean(errors**2))
        error = max(claimed, np.std(values, ddof=1)) / len(values) ** 0.5
        agree = bool(np.ptp(values) <= max(policy.EVIDENCE_ERRORS * claimed, policy.SAME_EVIDENCE))
        return cls(iw.log_mean(values), float(error), method, tuple(map(float, values)), agree, citations)


def by_importance(log_weights: np.ndarray) -> Estimate:
    size = max(iw.effective_size(log_weights), 1e-3)
    return iw.log_mean(log_weights), float(np.sqrt(max(1 / size - 1 / len(log_weights), 0)))


def by_bridge(target: Target, z: np.ndarray) -> Estimate:
    """Meng and Wong's optimal bridge between one run's draws, in order, and a proposal.

    The proposal is fitted to each half and bridged to the other: using the same draws biases it.
    """
    first, second = np.array_split(z, 2)
    values, errors = np.transpose([_bridged(target, first, second), _bridged(target, second, first)])
    return float(values.mean()), float(np.hypot(*errors) / 2)


def _proposal(target: Target, z: np.ndarray) -> Mixture:
    """Among many unknowns most correlations may be chance, which shows in draws that are held out."""
    some = target.rng.permutation(z)[:8000]
    components = min(16, supported(len(some) / 4, target.dim))
    if components == 1 and len(z) > 8:
        fitted, held_out = np.array_split(z, [3 * len(z) // 4])

        def score(shrinkage: float) -> float:
            return Mixture.around(fitted, shrinkage).log_density(held_out).sum()

        shrinkage = max((0, 0.1, 0.3, 0.6, 0.9), key=score)
        if shrinkage:
            return Mixture.around(z, shrinkage)
    return fit_mixture(target.rng, some, components).twistable(target.density.boxed).fitted(some, steps=3)


def _bridged(target: Target, training: np.ndarray, z: np.ndarray) -> Estimate:
    from scipy import optimize  # which most fits never need, and is slow to import

    proposal = _proposal(target, training)
    proposed = proposal.draw(target.rng, 4 * len(z))
    at_draws, at_proposed = (weighed(target, proposal, each).log_weights for each in (z, proposed))

    def terms(log_evidence: float) -> tuple[np.ndarray, np.ndarray]:
        offset = log_evidence + np.log(len(proposed) / len(z))
        return special.expit(offset - at_draws), special.expit(at_proposed - offset)

    def imbalance(log_evidence: float) -> float:
        from_draws, from_proposed = terms(log_evidence)
        return float(from_draws.sum() - from_proposed.sum())

    finite = np.concatenate([each[np.isfinite(each)] for each in (at_draws, at_proposed)])
    if not np.isfinite(at_proposed).any() or not np.isfinite(at_draws).any():
        return 0.0, np.inf
    value = optimize.brentq(imbalance, finite.min() - 50, finite.max() + 50, maxiter=2000)
    from_draws, from_proposed = (each / (each.mean() + 1e-300) for each in terms(value))
    # Means of long blocks allow for the draws' autocorrelation.
    blocks = [block.mean() for block in np.array_split(from_draws, min(_BLOCKS, len(z)))]
    variance = np.var(blocks, ddof=1) / len(blocks) + np.var(from_proposed) / len(proposed)
    return float(value), float(np.sqrt(variance))
