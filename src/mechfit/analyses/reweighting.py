"""One fit's draws, reweighted to other priors."""

from typing import NamedTuple

import numpy as np

from mechfit.analyses.policy import MOST_PARETO_K, TOO_NARROW
from mechfit.inference.engine import weights as iw
from mechfit.inference.policy import ROUGH_ESS
from mechfit.inference.sampling import Sampled
from mechfit.language.problem import Problem

LEVELS = (0.025, 0.5, 0.975)
FINE_LEVELS = (np.arange(200) + 0.5) / 200
FINELY_KEPT = 6  # the first few quantities, whose whole shape the report's slider draws
_DRAWS = 8000


class Estimate(NamedTuple):
    quantiles: np.ndarray  # quantity, level
    fine: np.ndarray
    log_evidence: float


class Source:
    def __init__(self, problem: Problem, sampled: Sampled, quantities: list[str]) -> None:
        step = -(-sampled.draws.z[..., 0].size // _DRAWS)
        self.values = {v.name: np.concatenate(sampled.values[v.name])[::step] for v in problem.program.free}
        self.log_prior, self.bounds = self._under(problem)
        self.open: set[str] = set()  # variables whose bounds are known to cut nothing off
        draws = np.array([sampled.scalars[name].ravel()[::step] for name in quantities])
        self.order = np.argsort(draws, axis=1)
        self.sorted = np.take_along_axis(draws, self.order, axis=1)
        self.worth = min(1.0, sampled.ess / draws.shape[1])
        self.log_evidence = sampled.evidence.value if sampled.evidence else np.nan

    def _under(self, problem: Problem) -> tuple[np.ndarray, dict[str, tuple[np.ndarray, np.ndarray]]]:
        _, log_priors, bounds = problem.at_values(self.values)
        total = sum(each.reshape(len(each), -1).sum(axis=1) for each in log_priors.values())
        return np.asarray(total), {name: each for name, each in bounds.items() if each is not None}

    def log_weights(self, problem: Problem) -> tuple[np.ndarray, bool]:
        """Also whether these draws cover the new prior. No weight can put a draw where there is none."""
        log_prior, bounds = self._under(problem)
        covered = all(
            name in bounds and np.all(bounds[name][0] >= lo) and np.all(bounds[name][1] <= hi)
            for name, (lo, hi) in self.bounds.items()
            if name not in self.open
        )
        return np.where(np.isfinite(self.log_prior), log_prior - self.log_prior, -np.inf), covered

    def learn_from(self, wider: "Source") -> None:
        """`wider` was drawn with every prior widened."""
        for name, (lo, hi) in self.bounds.items():
            fixed = not np.ptp(lo, axis=0).any() and not np.ptp(hi, axis=0).any()
            if fixed and np.all((lo[0] <= wider.values[name]) & (wider.values[name] <= hi[0])):
                self.open.add(name)

    def trust_margins(self) -> None:
        """Bounds are taken to cut nothing off if the draws stay as far from them as they are spread."""
        for name, (lo, hi) in self.bounds.items():
            scale = np.log if np.min(lo) > 0 else np.asarray
            lo = scale(lo)
            x = scale(self.values[name])
            hi = scale(hi)
            margins = np.minimum(x.T - lo.T, hi.T - x.T).T
            if np.all(margins.min(axis=0) > np.ptp(x, axis=0)):
                self.open.add(name)

    def sound(self, log_weights: np.ndarray) -> bool:
        size = self.worth * iw.effective_size(log_weights)
        return size >= ROUGH_ESS and iw.pareto_k(log_weights) < MOST_PARETO_K

    def widens(self, log_weights: np.ndarray) -> bool:
        """Whether they make any interval markedly wider, which needs draws from beyond these draws' tails.

        For a normal posterior that is so where Pareto k is at its limit. It shows more surely than k does.
        """
        before, after = (np.ptp(self.estimate(each).quantiles, axis=1) for each in (None, log_weights))
        return bool(np.any(after > TOO_NARROW * before))

    def estimate(self, log_weights: np.ndarray | None = None) -> Estimate:
        log_weights = np.zeros(len(self.log_prior)) if log_weights is None else log_weights
        rows = list(zip(self.sorted, np.cumsum(iw.normalised(log_weights)[self.order], axis=1), strict=True))
        return Estimate(
            np.array([row[np.searchsorted(below, LEVELS)] for row, below in rows]),
            np.array([row[np.searchsorted(below, FINE_LEVELS)] for row, below in rows[:FINELY_KEPT]]),
            self.log_evidence + iw.log_mean(log_weights),
        )
