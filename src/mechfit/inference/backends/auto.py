"""The default engine: the cheapest method that passes its checks, in independent runs.

docs/developers/engine.md describes the stages, and what each is needed for.
"""

import itertools
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mechfit.findings import Finding
from mechfit.inference import policy
from mechfit.inference.backends import walkers
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.backends.importance import Source, importance_draws
from mechfit.inference.diagnose import SECOND_OPINION
from mechfit.inference.engine import chains
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import Adapted, Weighted, adapt, proposal
from mechfit.inference.engine.adaptive_transport import Adaptation, AdaptiveTransport
from mechfit.inference.engine.curvature import has_noise_model
from mechfit.inference.engine.evidence import Evidence
from mechfit.inference.engine.local_global import LocalGlobal
from mechfit.inference.engine.search import Modes, search
from mechfit.inference.engine.target import Target, advance
from mechfit.language.problem import Problem

_TRANSPORTED = "a mixture of transport maps that follow the model's predictions"
_SEARCH_ON = f"Narrow the priors, or give a larger --budget. {SECOND_OPINION}"


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    modes = search(targets, plan.hints)
    pooled, doubts = Modes.of(*modes), _doubts(modes)
    found = "one mode that matters" if pooled.important == 1 else f"{pooled.important} modes that matter"
    searched = (
        f"{len(modes)} independent runs searched by the Levenberg-Marquardt method and basin hopping, from "
        f"{pooled.starts:,} starts in all, and found {found}."
    )
    if doomed := any(each.level == "fail" for each in doubts):
        for target in targets:
            target.budget = min(target.budget, target.evaluations + policy.TOKEN_SAMPLE)
    for draws in itertools.islice(_stages(targets, modes, plan), 1 if doomed else None):
        citations = "marquardt", "hopping", *draws.citations
        yield replace(draws, method=f"{searched} {draws.method}", citations=citations, findings=doubts)


def _doubts(modes: list[Modes]) -> tuple[Finding, ...]:
    pooled = Modes.of(*modes)
    scores = np.array([(each.best, iw.log_sum(each.log_masses)) for each in modes])
    if lost := np.all(scores < scores.max(axis=0) - policy.NEGLIGIBLE, axis=1).sum():
        message = f"{lost} of {len(modes)} runs never found the best fit, so all may have missed a better."
        return (Finding("fail", "search", f"{message} {_SEARCH_ON}"),)
    smooth = pooled.hits[pooled.level].sum() >= policy.DOMINANT * pooled.starts
    if pooled.unseen > policy.UNSATURATED and not smooth:
        message = (
            f"The search did not saturate. After {pooled.starts:,} starts, {pooled.unseen:.0%} of them "
            "still led to a new local best fit, so one that is better than the fit shown may remain."
        )
    elif np.sort(pooled.masses)[: -policy.MOST_MODES].sum() > policy.LEFT_OUT and not smooth:
        message = (
            f"More than {policy.MOST_MODES} separate fits are about as good, and only so many are sampled."
        )
    else:
        return ()
    return (Finding("warn", "search", f"{message} {_SEARCH_ON}"),)


def _stages(targets: list[Target], modes: list[Modes], plan: Plan) -> Iterator[Draws]:
    """Each yields only draws that are worth judging, and ends when its weights show it to be wanting."""
    density = targets[0].density
    # With gradients, chains in many dimensions cost less than learning the maps does.
    mappable = density.dim <= policy.MOST_UNKNOWNS_FOR_MAPS or density.finite_differences
    mappable &= has_noise_model(density) and density.measurements <= policy.MOST_MEASUREMENTS_FOR_MAPS
    if density.dim <= policy.MOST_UNKNOWNS_FOR_A_MIXTURE:
        least = policy.PROMISING if mappable else policy.LEAST_EFFICIENCY
        seen = yield from _by_mixture(targets, advance(Adapted.first, targets, modes), plan, least)
        if mappable:
            maps = yield from _by_transport(targets, advance(Adaptation.first, targets, modes, seen), plan)
            if all(each.pool for each in maps):
                yield from _by_local_global(targets, maps)
    yield from _by_chains(targets, modes, plan)


def _by_mixture(
    targets: list[Target], runs: list[Adapted], plan: Plan, least: float
) -> Generator[Draws, None, list[Weighted]]:
    # For few draws that are dear, a poor proposal costs less than learning a good one.
    effort = min(plan.ess / policy.LEAST_ESS, 1) if targets[0].density.expensive else 1
    for _ in range(policy.ATTEMPTS):
        runs = advance(partial(adapt, effort=effort), targets, runs)
        seen = [each.seen for each in runs if each.seen]
        efficiency = float(np.median([each.efficiency for each in seen]))
        if efficiency < effort * least and not targets[0].spent:
            break
        size = max(len(each.mixture) for each in runs)
        kind = (
            f"a mixture of up to {size} Student-t distributions" if size > 1 else "a Student-t distribution"
        )
        proposals = [proposal(each.mixture) for each in runs]
        cited = "adaptive", "twisted", *["incremental"] * (size > 1)
        seen, _ = yield from _by_importance(targets, proposals, plan, efficiency, kind, cited)
        runs = [replace(run, seen=each) for run, each in zip(runs, seen, strict=True)]
    return seen


def _by_transport(
    targets: list[Target], runs: Sequence[Adaptation], plan: Plan
) -> Generator[Draws, None, Sequence[Adaptation]]:
    for _ in range(1 if targets[0].density.black_box else policy.ATTEMPTS):
        runs, efficiencies = zip(*advance(_learned, targets, runs), strict=True)
        efficiency, cited = float(np.median(efficiencies)), ("adaptive", "transport", "pareto")
        if efficiency >= policy.PROMISING or targets[0].spent:
            _, runs = yield from _by_importance(targets, runs, plan, efficiency, _TRANSPORTED, cited)
    return runs


def _learned(target: Target, adaptation: Adaptation) -> tuple[Adaptation, float]:
    sampler = AdaptiveTransport(target, adaptation)
    efficiency = sampler.learn(
        target.dim**2 // 6 + 6, policy.COVERING_MAPS if target.density.black_box else policy.GOOD_MAPS
    )
    return sampler.adaptation, efficiency


def _by_importance(
    targets: list[Target],
    sources: Sequence[Source],
    plan: Plan,
    efficiency: float,
    kind: str,
    cited: tuple[str, ...],
) -> Generator[Draws, None, tuple[list[Weighted], list[Adaptation]]]:
    """Returns the draws, and any maps as they now are, once the weights show that these are not enough."""
    method = f"Each then ran adaptive importance sampling from {kind}."
    before = evaluations(targets)
    for draws, seen, latest in importance_draws(targets, sources, plan, efficiency, method, cited):
        assert draws.weights_ess is not None and draws.pareto_k is not None and draws.evidence is not None
        efficient = draws.weights_ess > policy.LEAST_EFFICIENCY * sum(len(each.z) for each in seen)
        # Learning more would cost about as much again as all the learning so far.
        cheaper = (draws.evaluations - before) * policy.MARGIN * plan.ess < draws.weights_ess * before
        sound = (efficient or cheaper) and draws.pareto_k < policy.PROMISING_PARETO_K
        sound &= draws.evidence.runs_agree
        if all(t.spent for t in targets) or (sound and draws.weights_ess >= policy.ENOUGH * plan.ess):
            yield draws
        if not sound or draws.weights_ess > 2 * policy.MOST_EXTRA_DRAWS * plan.ess:
            return seen, [each for each in latest if isinstance(each, Adaptation)]
    raise AssertionError


def _by_local_global(targets: list[Target], maps: Sequence[Adaptation]) -> Iterator[Draws]:
    runs, paths = advance(_warmed_up, targets, maps), list[Sequence[np.ndarray]]()
    method = (
        "Each then ran Markov chains that alternate local Metropolis steps with iterated sampling importance "
        f"resampling from {_TRANSPORTED}."
    )
    for steps in itertools.chain([policy.FIRST_PATH], itertools.count(8, 2)):
        walk = partial(_walked, steps=2 if targets[0].spent else steps)
        runs, path = zip(*advance(walk, targets, runs), strict=True)
        paths.append(path)
        z = walkers.end_to_end(list(np.concatenate(paths, axis=1)))
        evidence = Evidence.of([each.evidence() for each in runs], "importance sampling")
        cited = "transport", "local_global"
        yield Draws(z, evaluations(targets), method, cited, evidence=evidence, walkers=policy.WALKERS)


def _warmed_up(target: Target, adaptation: Adaptation) -> LocalGlobal:
    sampler = AdaptiveTransport(target, adaptation)
    sampler.patch(rounds=3)
    steps = 1 if target.spent else policy.ADAPTING_STEPS
    return LocalGlobal(target, sampler.adaptation).walk(target, steps, adapting=True)[0]


def _walked(target: Target, run: LocalGlobal, steps: int) -> tuple[LocalGlobal, np.ndarray]:
    return run.walk(target, steps, adapting=False)


def _by_chains(targets: list[Target], modes: list[Modes], plan: Plan) -> Iterator[Draws]:
    no_gradient, jumping = targets[0].density.finite_differences, any(each.important > 1 for each in modes)
    kind, key = ("Metropolis", "metropolis") if no_gradient else ("Hamiltonian Monte Carlo", "hmc")
    method = f"Each then ran {kind} chains with jumps between modes."
    # Some walkers stay in a small mode for long, and more walkers make up for that sooner than more steps.
    count = max(walkers.walkers(plan), 2 * policy.WALKERS if jumping else policy.WALKERS // 2)
    runs: Sequence[chains.Chains] = advance(
        partial(chains.warm_up, count=count), targets, [m.mixture for m in modes]
    )
    most_rows = int(np.clip(6 * plan.ess / plan.chains / count, 48, 128))
    for rows, thin in walkers.stages(targets, cost=50 * count, rows=most_rows):
        walked = advance(partial(chains.walk, rows=rows, thin=thin, jumping=jumping), targets, runs)
        runs, paths, diverged = zip(*walked, strict=True)
        z, diverging = walkers.end_to_end(list(paths)), walkers.end_to_end(list(diverged))
        yield Draws(z, evaluations(targets), method, (key,), diverging, walkers=count)
