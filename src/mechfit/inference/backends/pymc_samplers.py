"""The No-U-Turn samplers that PyMC offers: nutpie's, NumPyro's and its own."""

import contextlib
import functools
import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from jax import Array

from mechfit.inference import policy
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine import warp_gradient
from mechfit.inference.engine.search import search
from mechfit.inference.engine.target import Target, advance
from mechfit.inference.engine.warp import Mapped, Warp, mapped
from mechfit.language.problem import Problem
from mechfit.runtime.progress import check_cancelled

if TYPE_CHECKING:
    import pymc as pm

_PATIENCE = 0.2  # seconds between checks for cancellation
_METHODS = {
    "nutpie": "The No-U-Turn sampler of PyMC's library nutpie ran",
    "numpyro": "NumPyro's No-U-Turn sampler ran on a PyMC model",
    "nuts": "PyMC's own No-U-Turn sampler ran on a PyMC model",
}
_LEAST_DRAWS = 10  # for a warm-up or a segment, however little of the budget is left


class _Settings(NamedTuple):
    variant: str
    warm_up: int
    draws: int
    acceptance: float


class _Segment(NamedTuple):
    y: np.ndarray
    diverging: np.ndarray
    gradients: float  # for each draw

    @classmethod
    def of(cls, trace: Any) -> "_Segment":
        statistics = trace["sample_stats"]
        y = trace["posterior"]["y"].values[0]
        return cls(y, statistics["diverging"].values[0], float(statistics["n_steps"].mean()))


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    maps = advance(mapped, targets, search(targets))
    for acceptance in policy.NUTS_ACCEPTANCES:
        may_restart = acceptance < policy.NUTS_ACCEPTANCES[-1]
        for draws in _chains(problem, targets, maps, plan, acceptance):
            assert draws.diverging is not None
            affordable = draws.evaluations < plan.budget / 4
            if may_restart and affordable and draws.diverging.mean() > policy.TOO_DIVERGENT:
                break
            yield draws
        else:
            return


def _chains(
    problem: Problem, targets: list[Target], maps: list[Mapped], plan: Plan, acceptance: float
) -> Iterator[Draws]:
    """These libraries cannot resume a chain, so each segment warms up again from where the last one ended."""
    warps = [each.warp for each in maps]
    starts = [each.starts[0] for each in maps]
    costs = [policy.COST_OF_A_GRADIENT * warp.branches for warp in warps]  # of a gradient, in evaluations
    cost = 4.0 * max(costs)  # of a draw, which is a guess until there are some
    length = 2.5 * plan.ess / plan.chains
    z: list[list[np.ndarray]] = []  # by segment and chain
    diverging: list[list[np.ndarray]] = []
    is_nutpie = plan.variant == "nutpie"
    segment = _by_nutpie if is_nutpie else _by_pymc
    method = f"{_METHODS[plan.variant]} in Warp-U coordinates."
    citations = ("pymc", "nuts", "numpyro", "warp") if plan.variant == "numpyro" else ("pymc", "nuts", "warp")
    while True:
        affordable = min(target.affordable(np.inf) for target in targets) / cost
        warm_up = int(np.clip(affordable / 2, _LEAST_DRAWS, policy.NUTS_WARM_UP))
        warmed_up = warm_up == policy.NUTS_WARM_UP
        if z and not warmed_up:
            return
        draws = max(_LEAST_DRAWS, int(min(length, affordable - warm_up)))
        task = functools.partial(segment, problem, _Settings(plan.variant, warm_up, draws, acceptance))
        seeds = [int(target.rng.integers(2**31)) for target in targets]
        segments = list(plan.executor.map(task, warps, starts, seeds, threads=is_nutpie))
        spent = [each.gradients * own for each, own in zip(segments, costs, strict=True)]
        for target, own in zip(targets, spent, strict=True):
            target.evaluations += int(own * (warm_up + draws))
        z.append(list(map(Warp.free, warps, targets, [each.y for each in segments])))
        diverging.append([each.diverging for each in segments])
        yield Draws(
            np.concatenate(z, axis=1),
            evaluations(targets),
            method,
            citations,
            np.concatenate(diverging, axis=1),
            fault="" if warmed_up else "the warm-up did not finish",
        )
        starts = [each.y[-1] for each in segments]
        cost = max(spent)
        length *= 1.5


def _model(problem: Problem, warp: Warp, start: np.ndarray) -> "pm.Model":
    """The warp is given as data, so that every run can use the same compiled code."""
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    @pytensor.wrap_jax
    def log_density(y: Array, *parts: np.ndarray) -> Array:
        return Warp(*parts).traced_log_density(problem.program, problem.inputs, y)

    with pm.Model() as model:
        parts = [pt.specify_shape(pm.Data(name, part), part.shape) for name, part in warp._asdict().items()]
        y = pm.Flat("y", shape=problem.dim, initval=start)
        pm.Potential("posterior", log_density(y, *parts))
    return model


def _by_nutpie(problem: Problem, settings: _Settings, warp: Warp, start: np.ndarray, seed: int) -> _Segment:
    """It is handed the density itself. Through a PyMC model, each gradient takes ten times as long."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    with_gradient = np.errstate(all="ignore")(warp_gradient.of(problem, warp))
    model = from_pyfunc(
        problem.dim,
        make_logp_fn=lambda: with_gradient,
        make_expand_fn=lambda *_: lambda y: {"y": y.copy()},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(problem.dim,)],
        expanded_names=["y"],
        make_initial_point_fn=lambda _: start.copy(),
    )
    running = nutpie.sample(
        model,
        tune=settings.warm_up,
        draws=settings.draws,
        chains=1,
        cores=1,
        seed=seed,
        target_accept=settings.acceptance,
        progress_bar=False,
        blocking=False,
    )
    try:
        while True:
            check_cancelled()
            with contextlib.suppress(TimeoutError):
                return _Segment.of(running.wait(timeout=_PATIENCE))
    except BaseException:
        with contextlib.suppress(Exception):  # it may have stopped by itself
            running.cancel()
        raise


def _by_pymc(problem: Problem, settings: _Settings, warp: Warp, start: np.ndarray, seed: int) -> _Segment:
    import pymc as pm

    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    if settings.variant == "numpyro":
        from pymc.sampling.jax import sample_numpyro_nuts

        run = functools.partial(sample_numpyro_nuts, jitter=False)
    else:
        run = functools.partial(pm.sample, nuts_sampler="pymc", init="adapt_diag", cores=1, backend="jax")
    trace = run(
        model=_model(problem, warp, start),
        tune=settings.warm_up,
        draws=settings.draws,
        chains=1,
        random_seed=seed,
        target_accept=settings.acceptance,
        progressbar=False,
        compute_convergence_checks=False,
    )
    return _Segment.of(trace)
