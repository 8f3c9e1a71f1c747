"""Importance sampling, with one proposal for each run."""

from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import Weighted, weighted_draws
from mechfit.inference.engine.adaptive_transport import Adaptation, AdaptiveTransport
from mechfit.inference.engine.evidence import Evidence, by_importance
from mechfit.inference.engine.linear import Regressed
from mechfit.inference.engine.mixture import Mixture
from mechfit.inference.engine.population import Proposal
from mechfit.inference.engine.target import Target, advance
from mechfit.runtime.parallel import in_threads

type Source = Mixture | Proposal | Regressed | Adaptation


class Round(NamedTuple):
    draws: Draws
    weighted: list[Weighted]  # all that each run has drawn so far
    proposals: Sequence[Source]  # as they now are; transport maps remember their draws


def importance_draws(
    targets: list[Target],
    proposals: Sequence[Source],
    plan: Plan,
    efficiency: float,
    method: str,
    citations: tuple[str, ...],
) -> Iterator[Round]:
    """Ever larger samples. `efficiency` is a guess, by which the first is sized."""
    samples = [Weighted.impossible(0, target.dim) for target in targets]
    wanted = policy.MARGIN * plan.ess
    more = 1.7 * wanted / max(efficiency, 0.1) / len(targets)
    # A population's draws take less time than sending or storing them would.
    for_each_run = in_threads if isinstance(proposals[0], Proposal) else advance
    while True:
        drawn = for_each_run(_drawn, targets, proposals, [target.affordable(more) for target in targets])
        samples = [Weighted.joined([old, new]) for old, (new, _) in zip(samples, drawn, strict=True)]
        proposals = [proposal for _, proposal in drawn]
        raw = [each.log_weights for each in samples]
        # Beside a transport map's fold the weights have a heavy tail that holds almost no mass, and so they
        # have in a rare combination of artefacts.
        is_ragged = isinstance(proposals[0], Adaptation) or targets[0].density.averages
        used = [iw.smoothed(each) for each in raw] if is_ragged else raw
        pooled = _pooled(used)
        z = np.concatenate([each.z[:, ~targets[0].density.switched] for each in samples])
        size = _least_size(targets[0].rng, z, pooled)
        least = min(2 * iw.effective_size(pooled), policy.LEAST_DRAWS)
        count = int(max(max(2 * min(size, 1.5 * wanted), least) / len(targets), 100))
        chains = [
            sample.z[iw.resample(target.rng, iw.normalised(log_weights), count)]
            for target, sample, log_weights in zip(targets, samples, used, strict=True)
        ]
        draws = Draws(
            np.nan_to_num(np.array(chains)),
            evaluations(targets),
            method,
            citations,
            weights_ess=size,
            pareto_k=iw.pareto_k(_pooled(raw)),
            evidence=Evidence.of([by_importance(each) for each in raw], "importance sampling"),
        )
        yield Round(draws, samples, proposals)
        if size > policy.ENOUGH * plan.ess:  # and yet more is asked for
            wanted = max(wanted, 1.5 * size)
        more = len(samples[0].z) * float(np.clip(1.15 * wanted / size - 1, 0.3, 2))


def while_promising(
    targets: list[Target],
    sources: Sequence[Source],
    plan: Plan,
    efficiency: float,
    method: str,
    cited: tuple[str, ...],
) -> Generator[Draws, None, Round]:
    """The draws that are worth judging. It returns the last round, once that shows the proposals wanting."""
    spent_on_learning = evaluations(targets)
    limits = targets[0].learning
    for latest in importance_draws(targets, sources, plan, efficiency, method, cited):
        draws = latest.draws
        assert draws.weights_ess is not None and draws.pareto_k is not None and draws.evidence is not None
        drawn = sum(len(each.z) for each in latest.weighted)
        efficient = draws.weights_ess > limits.least_efficiency * drawn
        # Learning more would cost about as much again as all the learning so far.
        spent_on_drawing = draws.evaluations - spent_on_learning
        cheaper = spent_on_drawing * policy.MARGIN * plan.ess < draws.weights_ess * spent_on_learning
        light_tailed = draws.pareto_k < limits.most_pareto_k
        sound = (efficient or cheaper) and light_tailed and draws.evidence.runs_agree
        if isinstance(sources[0], Proposal):  # which learns on from these very draws, and so more cheaply
            lacking = drawn * (policy.ENOUGH * plan.ess / draws.weights_ess - 1)
            sound &= lacking < policy.RELEARNING * spent_on_learning
        enough = draws.weights_ess >= policy.ENOUGH * plan.ess
        if (sound and enough) or all(target.spent for target in targets):
            yield draws
        if not sound or draws.weights_ess > 2 * policy.MOST_EXTRA_DRAWS * plan.ess:
            return latest
    raise AssertionError("Importance sampling goes on for as long as it is asked to.")


def _pooled(log_weights: list[np.ndarray]) -> np.ndarray:
    """Of all the runs, each of which counts alike."""
    return np.log(np.concatenate([iw.normalised(each) for each in log_weights]))


def _least_size(rng: np.random.Generator, z: np.ndarray, log_weights: np.ndarray) -> float:
    """The effective size in the bulk or in the worst tail."""
    edges = np.sort(z[iw.resample(rng, iw.normalised(log_weights), 2000)], axis=0)[[100, -101]]
    return max(min(iw.effective_size(log_weights), iw.tail_size(z, log_weights, edges)), 1.0)


def _drawn(target: Target, proposal: Source, count: int) -> tuple[Weighted, Source]:
    if isinstance(proposal, Mixture):
        return weighted_draws(target, proposal, count), proposal
    if isinstance(proposal, Proposal):
        return proposal.weighted(target, count)
    if isinstance(proposal, Regressed):
        return proposal.weighted(target, count), proposal
    sampler = AdaptiveTransport(target, proposal)
    return sampler.weighted(count), sampler.adaptation
