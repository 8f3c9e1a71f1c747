"""The default engine: the cheapest method that passes its checks, in independent runs.

docs/developers/engine.md describes the stages, and what each is needed for.
"""

import itertools
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from mechfit.findings import Finding
from mechfit.inference import policy
from mechfit.inference.backends import from_the_priors, walkers
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.backends.importance import while_promising
from mechfit.inference.backends.jumping import jumping_draws
from mechfit.inference.diagnose import SECOND_OPINION
from mechfit.inference.engine import chains, combinations, jumps, linear
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.adaptation import Adapted, Weighted, adapt, proposal
from mechfit.inference.engine.adaptive_transport import Adaptation, AdaptiveTransport
from mechfit.inference.engine.curvature import has_noise_model
from mechfit.inference.engine.evidence import Evidence
from mechfit.inference.engine.local_global import LocalGlobal
from mechfit.inference.engine.search import Modes, search
from mechfit.inference.engine.target import Target, advance
from mechfit.language.density import Density
from mechfit.language.problem import Problem
from mechfit.language.written import AsWritten
from mechfit.remedies import Argument, Remedy

_TRANSPORTED = "a mixture of transport maps that follow the model's predictions"
_SEARCH_ON = Remedy.of("To search for longer", Argument("budget")), SECOND_OPINION


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    # For many draws of one smooth mode, a search pays for itself with a better proposal.
    if problem.averages or problem.is_as_written or plan.ess <= policy.LEAST_ESS:
        yield from from_the_priors.sample(targets, plan)
    if not problem.is_as_written:
        yield from _after_a_search(targets, plan, plan.hints)
        return
    as_written = AsWritten(problem)
    for target in targets:
        target.density = as_written
    hints = None if plan.hints is None else plan.hints[..., ~problem.switched]
    for draws in _after_a_search(targets, plan, hints):
        yield replace(draws, z=as_written.completed(draws.z))


def _after_a_search(targets: list[Target], plan: Plan, hints: np.ndarray | None) -> Iterator[Draws]:
    if targets[0].density.averages:
        modes, as_written = combinations.searched(targets, hints)
        doubts = _lost(modes) or _doubts(as_written)
    else:
        modes = search(targets, hints)
        doubts = _lost(modes) or _doubts(modes)
    searched = (
        f"{len(modes)} independent runs searched for the best fits by the Levenberg-Marquardt method and "
        f"basin hopping, from {sum(each.starts for each in modes):,} starts in all."
    )
    stages = _stages(targets, modes, plan)
    if any(each.level == "fail" for each in doubts):
        for target in targets:
            target.budget = min(target.budget, target.evaluations + policy.TOKEN_SAMPLE)
        stages = itertools.islice(stages, 1)
    for draws in stages:
        citations = "marquardt", "hopping", *draws.citations
        yield replace(draws, method=f"{searched} {draws.method}", citations=citations, findings=doubts)


def _doubt(level: Literal["warn", "fail"], message: str) -> tuple[Finding, ...]:
    return (Finding(level, "search", f"{message} Narrower priors help.", remedies=_SEARCH_ON),)


def _lost(modes: list[Modes]) -> tuple[Finding, ...]:
    scores = np.array([(each.best, iw.log_sum(each.log_masses)) for each in modes])
    lost = np.all(scores < scores.max(axis=0) - policy.NEGLIGIBLE, axis=1).sum()
    if not lost:
        return ()
    return _doubt(
        "fail", f"{lost} of {len(modes)} runs never found the best fit, so all may have missed a better."
    )


def _doubts(modes: list[Modes]) -> tuple[Finding, ...]:
    pooled = Modes.of(*modes)
    smooth = pooled.hits[pooled.level].sum() >= policy.DOMINANT * pooled.starts
    if smooth:
        return ()
    if pooled.unseen > policy.UNSATURATED:
        message = (
            f"The search did not saturate. After {pooled.starts:,} starts, {pooled.unseen:.0%} of them "
            "still led to a new local best fit, so one that is better than the fit shown may remain."
        )
        return _doubt("warn", message)
    if np.sort(pooled.masses)[: -policy.MOST_MODES].sum() > policy.LEFT_OUT:
        message = (
            f"More than {policy.MOST_MODES} separate fits are about as good, and only so many are sampled."
        )
        return _doubt("warn", message)
    return ()


def _stages(targets: list[Target], modes: list[Modes], plan: Plan) -> Iterator[Draws]:
    """Each yields only draws that are worth judging, and ends when its weights show it to be wanting."""
    density = targets[0].density
    if density.dim <= policy.MOST_UNKNOWNS_FOR_A_MIXTURE:
        learned = yield from _by_mixture(targets, modes, plan)
        if density.averages and not targets[0].spent:
            jumpers = advance(jumps.warm_up, targets, [each.mixture for each in learned])
            if min(each.acceptance for each in jumpers) >= policy.LEAST_JUMPING:
                for draws in jumping_draws(targets, jumpers, jumps.walk, policy.JUMPING_ROWS):
                    yield replace(draws, citations=("twisted", *draws.citations))
                return
        if _suits_maps(density):
            seen = [each.seen for each in learned if each.seen]
            maps = yield from _by_transport(targets, advance(Adaptation.first, targets, modes, seen), plan)
            if all(each.pool for each in maps):
                yield from _by_local_global(targets, maps)
    yield from _by_chains(targets, modes, plan)


def _suits_maps(density: Density) -> bool:
    """With gradients, chains in many dimensions cost less than learning the maps does."""
    affordable = density.dim <= policy.MOST_UNKNOWNS_FOR_MAPS or density.finite_differences
    fits_in_memory = density.measurements <= policy.MOST_MEASUREMENTS_FOR_MAPS
    return affordable and fits_in_memory and has_noise_model(density) and not density.averages


def _efficiency(runs: Sequence[Adapted]) -> float:
    return float(np.median([each.seen.efficiency for each in runs if each.seen]))


def _by_mixture(
    targets: list[Target], modes: list[Modes], plan: Plan
) -> Generator[Draws, None, list[Adapted]]:
    """Returns each run's mixture, with its latest draws."""
    density = targets[0].density
    learning = targets[0].learning
    # For few draws that are dear, a poor proposal costs less than learning a good one.
    effort = min(plan.ess / policy.LEAST_ESS, 1) if density.costly else 1
    least = effort * (policy.PROMISING if _suits_maps(density) else learning.least_efficiency)
    may_regress = density.plain_dim <= policy.MOST_UNKNOWNS_FOR_REGRESSION and has_noise_model(density)
    may_regress &= not density.costly
    runs = advance(Adapted.first, targets, modes)
    for attempt in range(learning.attempts):
        runs = advance(partial(adapt, effort=effort), targets, runs)
        seen = [each.seen for each in runs if each.seen]
        efficiency = _efficiency(runs)
        size = max(len(each.mixture) for each in runs)
        failing = attempt > 0 or efficiency < max(least, effort * policy.LEAST_EFFICIENCY)
        is_intricate = size > policy.FEW_COMPONENTS and not density.averages
        if may_regress and (failing or is_intricate) and not targets[0].spent:
            splits = [each for each in advance(linear.Split.of, targets, modes) if each]
            if len(splits) == len(targets) and (failing or _is_funnel(targets, splits, seen)):
                may_regress = False
                yield from _by_regression(targets, modes, runs, splits, plan)
        if efficiency < least and not targets[0].spent:
            break
        kind = "a Student-t distribution"
        cited: tuple[str, ...] = ("adaptive", "twisted")
        if size > 1:
            kind = f"a mixture of up to {size} Student-t distributions"
            cited += ("incremental",)
        proposals = [proposal(each.mixture) for each in runs]
        seen = (yield from while_promising(targets, proposals, plan, efficiency, _from(kind), cited)).weighted
        runs = [replace(run, seen=each) for run, each in zip(runs, seen, strict=True)]
    return runs


def _is_funnel(targets: list[Target], splits: list[linear.Split], seen: list[Weighted]) -> bool:
    factors = list(map(linear.Split.narrowing, splits, targets, seen))
    return bool(np.median(factors) > policy.FUNNEL)


def _by_regression(
    targets: list[Target], modes: list[Modes], mixtures: list[Adapted], splits: list[linear.Split], plan: Plan
) -> Iterator[Draws]:
    """It ends before it draws, unless it is more efficient than the plain mixtures."""
    runs = advance(linear.Regressed.first, targets, modes, mixtures, splits)
    kind = (
        "a mixture of Student-t distributions, and drew the parameters that enter the model linearly from "
        "their regression on the data, given the others"
    )
    cited = "adaptive", "twisted", "incremental"
    for _ in range(policy.ATTEMPTS):
        runs = advance(linear.learned, targets, runs)
        efficiency = _efficiency([each.adapted for each in runs])
        if efficiency < max(policy.PROMISING, _efficiency(mixtures)) or targets[0].spent:
            return
        yield from while_promising(targets, runs, plan, efficiency, _from(kind), cited)


def _by_transport(
    targets: list[Target], runs: list[Adaptation], plan: Plan
) -> Generator[Draws, None, list[Adaptation]]:
    cited = "adaptive", "transport", "pareto"
    for _ in range(1 if targets[0].density.black_box else policy.ATTEMPTS):
        learned = advance(_learned, targets, runs)
        runs = [run for run, _ in learned]
        efficiency = float(np.median([own for _, own in learned]))
        if efficiency >= policy.PROMISING or targets[0].spent:
            last = yield from while_promising(targets, runs, plan, efficiency, _from(_TRANSPORTED), cited)
            runs = [each for each in last.proposals if isinstance(each, Adaptation)]
    return runs


def _learned(target: Target, adaptation: Adaptation) -> tuple[Adaptation, float]:
    sampler = AdaptiveTransport(target, adaptation)
    good = policy.COVERING_MAPS if target.density.black_box else policy.GOOD_MAPS
    efficiency = sampler.learn(rounds=target.dim**2 // 6 + 6, good=good)
    return sampler.adaptation, efficiency


def _from(proposal: str) -> str:
    return f"Each then ran adaptive importance sampling from {proposal}."


def _by_local_global(targets: list[Target], maps: Sequence[Adaptation]) -> Iterator[Draws]:
    method = (
        "Each then ran Markov chains that alternate local Metropolis steps with iterated sampling importance "
        f"resampling from {_TRANSPORTED}."
    )
    cited = "transport", "local_global"
    runs = advance(_warmed_up, targets, maps)
    paths: list[list[np.ndarray]] = []  # by stage and run
    for steps in itertools.chain([policy.FIRST_PATH], itertools.count(8, 2)):
        walked = advance(partial(_walked, steps=2 if targets[0].spent else steps), targets, runs)
        runs = [run for run, _ in walked]
        paths.append([path for _, path in walked])
        z = walkers.end_to_end(list(np.concatenate(paths, axis=1)))
        evidence = Evidence.of([each.evidence() for each in runs], "importance sampling")
        yield Draws(z, evaluations(targets), method, cited, evidence=evidence, walkers=policy.WALKERS)


def _warmed_up(target: Target, adaptation: Adaptation) -> LocalGlobal:
    sampler = AdaptiveTransport(target, adaptation)
    sampler.patch(rounds=3)
    steps = 1 if target.spent else policy.ADAPTING_STEPS
    run, _ = LocalGlobal(target, sampler.adaptation).walk(target, steps, adapting=True)
    return run


def _walked(target: Target, run: LocalGlobal, steps: int) -> tuple[LocalGlobal, np.ndarray]:
    return run.walk(target, steps, adapting=False)


def _by_chains(targets: list[Target], modes: list[Modes], plan: Plan) -> Iterator[Draws]:
    no_gradient = targets[0].density.finite_differences
    kind, citation = ("Metropolis", "metropolis") if no_gradient else ("Hamiltonian Monte Carlo", "hmc")
    method = f"Each then ran {kind} chains with jumps between modes."
    jumping = any(each.important > 1 for each in modes)
    # Some walkers stay in a small mode for long, and more walkers make up for that sooner than more steps.
    count = max(walkers.walkers(plan), 2 * policy.WALKERS if jumping else policy.WALKERS // 2)
    runs = advance(partial(chains.warm_up, count=count), targets, [each.mixture for each in modes])
    most_rows = int(np.clip(6 * plan.ess / plan.chains / count, 48, 128))
    for rows, thin in walkers.stages(targets, cost=50 * count, rows=most_rows):
        walks = advance(partial(chains.walk, rows=rows, thin=thin, jumping=jumping), targets, runs)
        runs = [each.chains for each in walks]
        z = walkers.end_to_end([each.path for each in walks])
        diverging = walkers.end_to_end([each.diverged for each in walks])
        yield Draws(z, evaluations(targets), method, (citation,), diverging, walkers=count)
