"""An average over artefacts, for a back end that can sample only one combination of them at a time.

The default engine says which combinations are probable. The back end samples each of those, and its evidence
for each sets that one's share. The many small ones are left to the default engine.
"""

from collections.abc import Sequence

import numpy as np

from mechfit.inference import policy
from mechfit.inference.backends.draws import Draws
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.evidence import Evidence
from mechfit.language.problem import Problem


def probable(problem: Problem, draws: Draws) -> np.ndarray:
    """By combination and artefact, which are present. The most probable is first."""
    present, counts = np.unique(problem.present(np.concatenate(draws.z)), axis=0, return_counts=True)
    order = np.argsort(-counts)[: policy.MOST_STRATA]
    enough = counts[order] >= min(policy.LEAST_STRATUM * counts.sum(), counts.max())
    return present[order[enough]]


def joined(
    problem: Problem, whole: Draws, present: np.ndarray, parts: Sequence[Draws], sizes: Sequence[float]
) -> Draws:
    """`whole` are the default engine's draws. `sizes` are the parts' effective ones, and then its own."""
    labels = np.all(problem.present(whole.z)[..., None, :] == present, axis=-1)  # chain, draw, combination
    is_left = ~labels.any(axis=-1)
    found = np.append(labels.mean(axis=(0, 1)), is_left.mean())
    evidence, shares = _weighed(problem, whole, present, parts, found)
    worths = np.array([*sizes[:-1], sizes[-1] * found[-1]])
    size = np.min(worths[shares > 0] / shares[shares > 0])
    length = int(max(2 * size / len(whole.z), 100))

    def chain(run: int) -> np.ndarray:
        """Each part's draws stay in their order, and are spread over the whole length."""
        left = whole.z[run, is_left[run]] if is_left[run].any() else whole.z[is_left]
        places = []
        points = []
        for z, share in zip([*(each.z[run] for each in parts), left], shares, strict=True):
            count = round(share * length)
            places.append((np.arange(count) + 0.5) / max(count, 1))
            points.append(z[(places[-1] * len(z)).astype(int)])
        return np.resize(np.concatenate(points)[np.argsort(np.concatenate(places))], (length, problem.dim))

    method = f"{parts[0].method} That was done for the most probable combination of artefacts"
    if len(parts) > 1:
        method += f" and for the next {len(parts) - 1}, and their evidences set their shares"
    method += f". The others, which hold {shares[-1]:.0%} of the posterior, were left to importance sampling."
    return Draws(
        np.array([chain(run) for run in range(len(whole.z))]),
        whole.evaluations + sum(each.evaluations for each in parts),
        method,
        tuple(dict.fromkeys(key for each in (*parts, whole) for key in each.citations)),
        weights_ess=float(size),
        evidence=evidence,
        approximate=any(each.approximate for each in parts),
    )


def _weighed(
    problem: Problem, whole: Draws, present: np.ndarray, parts: Sequence[Draws], found: np.ndarray
) -> tuple[Evidence | None, np.ndarray]:
    """The evidence, and the shares of the parts and the rest. Without evidences they stay as `found`."""
    known = [each.evidence for each in (*parts, whole) if each.evidence]
    if len(known) <= len(parts):
        return None, found
    chances = np.array(problem.chances)
    log_factors = np.append(np.log(np.where(present, chances, 1 - chances)).sum(axis=1), np.log(found[-1]))
    log_masses = log_factors + [each.value for each in known]
    shares = iw.normalised(log_masses)
    runs = iw.log_sum(log_factors[:, None] + [each.runs for each in known])
    errors = shares * [each.error for each in known]
    of_counting = np.sqrt(found[-1] * (1 - found[-1]) / (whole.weights_ess or policy.LEAST_ESS))
    evidence = Evidence(
        float(iw.log_sum(log_masses)),
        float(np.linalg.norm([*errors, of_counting])),
        known[0].method,
        tuple(runs.tolist()),
        all(each.runs_agree for each in known),
        known[0].citations,
    )
    return evidence, shares
