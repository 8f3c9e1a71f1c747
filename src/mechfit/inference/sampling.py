"""Run one back end until its draws are sound or its budget ends."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np

from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.inference import diagnose, factors, policy, strata
from mechfit.inference.backends import DEFAULT, find_backend
from mechfit.inference.backends.draws import Draws, Plan
from mechfit.inference.engine.evidence import Evidence, by_bridge
from mechfit.keys import Key
from mechfit.language import angles
from mechfit.language.identity import identity
from mechfit.language.naming import scalars
from mechfit.language.problem import Problem
from mechfit.remedies import DropArgument, Remedy, Setting
from mechfit.runtime.executor import Executor
from mechfit.runtime.parallel import in_threads, numerics
from mechfit.runtime.progress import announce


@dataclass(frozen=True)
class Sampled:
    backend: str
    plan: Plan
    draws: Draws
    values: dict[str, np.ndarray]  # by chain and draw
    scalars: dict[str, np.ndarray]  # the same, one entry for each number that is reported
    mixing: dict[str, diagnose.Mixing]  # for those that vary
    findings: list[Finding]
    centres: dict[str, np.ndarray]  # of the angles, whose values lie within half a turn of them
    failed: int = 0  # evaluations that gave NaN
    parts: "dict[str, Sampled]" = dataclasses.field(default_factory=dict)  # independent ones, by identity

    @property
    def sound(self) -> bool:
        return all(each.level != "fail" for each in self.findings)

    @property
    def ess(self) -> float:
        return min(each.ess for each in self.mixing.values())

    @property
    def evidence(self) -> Evidence | None:
        found = self.draws.evidence
        return found if self.sound and found and found.runs_agree and found.error < 0.5 else None


def sample(
    problem: Problem,
    backend: str,
    *,
    seed: tuple[int, ...],
    chains: int = 4,
    ess: int | None = None,
    budget: float | None = None,
    executor: Executor | None = None,
    beside: Sampled | None = None,
) -> Sampled:
    """Any independent part that the problem has in common with the sample `beside` is taken from that.

    A costly search starts from its draws, and so does that of the model as written.
    """
    backend = suited(problem, backend)
    engine, variant = find_backend(backend)
    executor = executor or Executor()
    wanted = seed, chains, ess or _usual_ess(problem, backend), budget or engine.budget, variant
    parts = factors.of(problem) if backend == DEFAULT else []
    if parts:
        return _by_parts(problem, parts, Plan(*wanted, executor), beside.parts if beside else {})
    if problem.averages and backend != DEFAULT:
        return _by_strata(problem, backend, Plan(*wanted, executor))
    is_near = problem.costly or problem.is_as_written
    hints = _hints(problem, beside, chains, seed) if beside and is_near else None
    started = None if hints is None else hints.tobytes()
    executor = executor.keyed(lambda: (identity(problem), backend, wanted, started))
    announce(f"Sampling with {backend}")
    task = functools.partial(_until_sound, problem, backend, Plan(*wanted, executor, hints))
    return executor.call(task, here=not engine.whole)


def _hints(problem: Problem, beside: Sampled, runs: int, seed: tuple[int, ...]) -> np.ndarray:
    """Each run gets draws of another of the earlier runs. An unknown that those lack comes from its prior."""
    rng = np.random.default_rng([*seed, 1])
    fresh = problem.draw_prior(rng, runs * policy.HINTS)
    values = problem.values(fresh)
    own = np.repeat(range(runs), policy.HINTS)
    places = rng.integers(beside.draws.z.shape[1], size=len(own))
    for name, draws in beside.values.items():
        if name in values and values[name].shape[1:] == draws.shape[2:]:
            values[name] = draws[own % len(draws), places]
    z = problem.free_coordinates(values)
    return np.where(np.isfinite(problem.log_density(z))[:, None], z, fresh).reshape(runs, policy.HINTS, -1)


def _by_parts(problem: Problem, parts: list[Problem], plan: Plan, known: dict[str, Sampled]) -> Sampled:
    """A difference between two parts is worth fewer draws than either, so each gets some more."""
    ess = int(policy.MARGIN * plan.ess)
    keys = [repr((identity(p), *p.experiments)) for p in parts]
    each: list[Sampled] = []
    for at, (key, part) in enumerate(zip(keys, parts, strict=True)):
        budget = (plan.budget - sum(own.draws.evaluations for own in each)) / min(len(parts) - at, 2)
        seed = (*plan.seed, at)
        tasks = plan.executor
        each.append(
            known.get(key)
            or sample(
                part, DEFAULT, seed=seed, chains=plan.chains, ess=ess, budget=max(budget, 1), executor=tasks
            )
        )
    with numerics():
        least = min(own.ess for own in each)
        rng = np.random.default_rng(plan.seed)
        draws = factors.joined(problem, parts, [own.draws for own in each], least, rng)
        whole = judged(problem, DEFAULT, dataclasses.replace(plan, executor=Executor()), draws)
    said = [
        dataclasses.replace(finding, message=f"{listed(part.experiments, 3)}: {finding.message}")
        for part, own in zip(parts, each, strict=True)
        for finding in own.findings
    ]
    if all(own.sound for own in each):
        said += whole.findings
    return dataclasses.replace(
        whole, findings=said, failed=sum(own.failed for own in each), parts=dict(zip(keys, each, strict=True))
    )


def _by_strata(problem: Problem, backend: str, plan: Plan) -> Sampled:
    tasks = plan.executor
    whole = sample(problem, DEFAULT, seed=(*plan.seed, 0), chains=plan.chains, ess=plan.ess, executor=tasks)
    present = strata.probable(problem, whole.draws)
    parts = [
        sample(
            problem.given(own),
            backend,
            seed=(*plan.seed, at),
            chains=plan.chains,
            ess=plan.ess if at == 1 else min(plan.ess, policy.LEAST_ESS),
            budget=plan.budget / len(present),
            executor=tasks,
        )
        for at, own in enumerate(present, start=1)
    ]
    with numerics():
        sizes = [max(each.ess, 1.0) for each in (*parts, whole)]
        draws = strata.joined(problem, whole.draws, present, [each.draws for each in parts], sizes)
        joined = judged(problem, backend, dataclasses.replace(plan, executor=Executor()), draws)
    # Of each kind of finding, the gravest is enough.
    said = sorted((f for each in (*parts, whole) for f in each.findings), key=lambda f: f.level == "fail")
    if all(each.sound for each in (*parts, whole)):
        said += joined.findings
    findings = list({each.check: each for each in said}.values())
    return dataclasses.replace(joined, findings=findings, failed=sum(each.failed for each in parts))


def is_slow_to_repeat(problem: Problem, sampled: Sampled) -> bool:
    """A check that fits such a problem again is content with a rough sample, from the fewest runs."""
    return problem.costly or sampled.draws.evaluations > policy.LABORIOUS


def _usual_ess(problem: Problem, backend: str) -> int:
    if problem.dim >= policy.MANY_UNKNOWNS or problem.costly or problem.averages:
        return policy.LEAST_ESS if problem.black_box else 3 * policy.LEAST_ESS // 2
    return find_backend(backend)[0].ess


def _until_sound(problem: Problem, backend: str, plan: Plan) -> Sampled:
    most = np.inf  # evaluations for settling a costly model's ends: as many again as its sound draws took
    with numerics():
        for draws in find_backend(backend)[0].sample(problem, plan):
            sampled = judged(problem, backend, plan, draws)
            announce(
                f"Sampling with {backend}",
                min(max(sampled.ess / plan.ess, draws.evaluations / plan.budget), 1),
            )
            # More draws do not cure divergences.
            curable = any(f.level == "fail" and f.check != "divergences" for f in sampled.findings)
            hopeless = any(f.check == "resolution" for f in sampled.findings)
            done = not curable and sampled.ess >= plan.ess
            if done and problem.costly:
                most = min(most, 2 * draws.evaluations)
            done = done and (draws.evaluations >= most or _settled(problem, sampled))
            if hopeless or done or draws.evaluations >= plan.budget:
                break
        failed = sum(target.failed for target in plan.made)
        sampled = dataclasses.replace(sampled, plan=dataclasses.replace(plan), failed=failed)
        bridged = sampled.sound and draws.evidence is None and problem.has_likelihood
        return _with_mass_error(problem, _with_bridge(problem, sampled) if bridged else sampled)


def _settled(problem: Problem, sampled: Sampled) -> bool:
    """By default importance sampling also waits for an interval's end that lies in a long, thin tail."""
    usual = sampled.backend == DEFAULT and sampled.plan.ess == _usual_ess(problem, DEFAULT)
    cheap = sampled.draws.weights_ess is not None and problem.dim < policy.MANY_UNKNOWNS
    cheap &= not problem.averages  # whose tails are long by design
    if not (usual and cheap) or sampled.ess >= policy.MOST_EXTRA_DRAWS * sampled.plan.ess:
        return True
    for key, mixed in sampled.mixing.items():
        if problem.variables[Key(key).name].kind != "param":
            continue
        level_error = (0.025 * 0.975 / mixed.ess_tail) ** 0.5
        levels = np.add.outer([0.025, 0.975], np.array([-1, 0, 1]) * level_error)
        below, ends, above = np.quantile(sampled.scalars[key], levels).T
        if np.max(above - below) / 2 > policy.END_ERROR * np.ptp(ends):
            return False
    return True


def _with_mass_error(problem: Problem, sampled: Sampled) -> Sampled:
    """A constrained prior is normalised by counting, and the evidence shares that count's error."""
    found = sampled.draws.evidence
    if found is None or not problem.log_mass_error:
        return sampled
    found = dataclasses.replace(found, error=float(np.hypot(found.error, problem.log_mass_error)))
    return dataclasses.replace(sampled, draws=dataclasses.replace(sampled.draws, evidence=found))


def suited(problem: Problem, backend: str) -> str:
    """The back end that is meant, which for a model without a likelihood is by default ABC."""
    if problem.averages and not problem.has_likelihood:
        raise InputError(
            "Artefacts are weighed by their evidence, and a model that has only a simulator gives none.",
            Remedy.of("To fit it as it is written", Setting("artefacts", "none")),
        )
    if backend == DEFAULT and not problem.has_likelihood:
        return "abc"
    if find_backend(backend)[0].simulates == problem.has_likelihood:
        has = (
            "has a likelihood, which gives a better answer"
            if problem.has_likelihood
            else "has only a simulator"
        )
        raise InputError(
            f"{backend} cannot be used, because this model {has}.",
            Remedy.of("To use the default back end", DropArgument("backend")),
        )
    return backend


def judged(problem: Problem, backend: str, plan: Plan, draws: Draws) -> Sampled:
    stated = problem.values(np.concatenate(draws.z))
    centres = angles.centres(problem, stated)
    values = _by_chain(angles.around(problem, stated, centres), draws)
    reported = scalars(problem, values)
    unknowns = [variable.name for variable in problem.program.free if not variable.artefact]
    free = scalars(problem, {name: values[name] for name in unknowns})
    # An artefact's size may be zero in every draw. What it does shows in the other quantities.
    plain = {name: each for name, each in reported.items() if not problem.variables[Key(name).name].artefact}
    # A fixed quantity, or one that varies only by rounding, has nothing to converge.
    varying = {
        name: each
        for name, each in plain.items()
        if name in free or (np.isfinite(each).all() and np.ptp(each) > 1e-12 * np.abs(each).max())
    }
    mixed = diagnose.mixing(varying, draws.weights_ess, draws.walkers)
    is_default = backend == suited(problem, DEFAULT)
    findings = diagnose.unresolved(draws, free) or diagnose.findings(
        draws, mixed, min(plan.ess, policy.LEAST_ESS), default=None if is_default else DEFAULT
    )
    return Sampled(backend, plan, draws, values, reported, mixed, findings, centres)


def aligned(problem: Problem, sampled: Sampled, like: Sampled) -> Sampled:
    """With its angles on the turn that the other's are on, so that the two can be compared."""
    if not sampled.centres.keys() & like.centres.keys():
        return sampled
    flat = {name: np.concatenate(each) for name, each in sampled.values.items()}
    values = _by_chain(angles.around(problem, flat, like.centres), sampled.draws)
    centres = sampled.centres | like.centres
    return dataclasses.replace(sampled, values=values, scalars=scalars(problem, values), centres=centres)


def _by_chain(values: dict[str, np.ndarray], draws: Draws) -> dict[str, np.ndarray]:
    return {name: each.reshape(draws.z.shape[:2] + each.shape[1:]) for name, each in values.items()}


def _with_bridge(problem: Problem, sampled: Sampled) -> Sampled:
    targets = dataclasses.replace(sampled.plan, seed=(*sampled.plan.seed, 1)).targets(problem)
    z = sampled.draws.z
    step = max(int(z[..., 0].size / (policy.BRIDGED * sampled.ess)), 1)
    evidence = Evidence.of(in_threads(by_bridge, targets, z[:, ::step]), "bridge sampling", "bridge")
    return dataclasses.replace(sampled, draws=dataclasses.replace(sampled.draws, evidence=evidence))
