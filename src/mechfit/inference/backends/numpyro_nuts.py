"""NumPyro's No-U-Turn sampler."""

import functools
from collections.abc import Callable, Iterator

import jax
import numpy as np
from jax import Array, random
from numpyro.infer.hmc import HMCState, hmc
from numpyro.infer.util import ParamInfo

from mechfit.inference import policy
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine.search import search
from mechfit.inference.engine.target import Target, advance
from mechfit.inference.engine.warp import Mapped, Warp, mapped
from mechfit.language.problem import Problem
from mechfit.language.program import Inputs, Program
from mechfit.runtime.parallel import in_threads
from mechfit.runtime.progress import check_cancelled

_STEP = 1e-5  # of a difference, where the posterior's width is about one
_SEGMENT = 100  # draws in one compiled call


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    maps = advance(mapped, targets, search(targets))
    for acceptance in policy.NUTS_ACCEPTANCES:
        may_restart = acceptance < policy.NUTS_ACCEPTANCES[-1]
        for draws in _chains(problem, targets, maps, plan, acceptance):
            assert draws.diverging is not None
            if may_restart and draws.diverging.mean() > policy.TOO_DIVERGENT and not targets[0].spent:
                break
            yield draws


class _Sampler:
    """NumPyro's kernel, compiled for any warp and any data of one shape."""

    def __init__(self, program: Program, acceptance: float) -> None:
        def potential(warp: Warp, inputs: Inputs) -> Callable[[Array], Array]:
            return lambda y: -warp.traced_log_density(program, inputs, y)

        start, step = hmc(potential_fn_gen=potential, algo="NUTS")

        def started(key: Array, first: ParamInfo, *arguments: object) -> HMCState:
            return start(
                first, policy.NUTS_WARM_UP, target_accept_prob=acceptance, model_args=arguments, rng_key=key
            )

        def segment(state: HMCState, *arguments: object) -> tuple[HMCState, tuple[Array, Array, Array]]:
            def one(state: HMCState, _: None) -> tuple[HMCState, tuple[Array, Array, Array]]:
                state = step(state, arguments)
                return state, (state.z, state.diverging, state.num_steps)

            return jax.lax.scan(one, state, length=_SEGMENT)

        self.started = jax.jit(started)
        self.segment = jax.jit(segment)


class _Chain:
    def __init__(self, sampler: _Sampler, target: Target, coordinates: Mapped) -> None:
        self.sampler = sampler
        self.target = target
        self.warp = coordinates.warp
        self.z: list[np.ndarray] = []  # by segment
        self.diverging: list[np.ndarray] = []
        key = random.key(target.rng.integers(2**63))
        self.state = sampler.started(key, self._at(coordinates.starts[0]), self.warp, target.density.inputs)

    def _at(self, y: np.ndarray) -> ParamInfo:
        """For the warm-up's first step differences will do, and they spare compiling the gradient twice."""
        nearby = y + _STEP * np.eye(len(y) + 1, len(y), -1)
        energies = -self.warp.log_density(self.target.density, nearby)
        gradient = np.nan_to_num((energies[1:] - energies[0]) / _STEP, posinf=0, neginf=0)
        return ParamInfo(y, energies[0], gradient)

    def extend(self, length: float) -> None:
        while _SEGMENT * len(self.z) < length and not (self.target.spent and self.z):
            check_cancelled()
            self.state, drawn = self.sampler.segment(self.state, self.warp, self.target.density.inputs)
            y, diverging, steps = jax.device_get(drawn)
            self.target.evaluations += policy.COST_OF_A_GRADIENT * self.warp.branches * int(steps.sum())
            self.z.append(self.warp.free(self.target, y))
            self.diverging.append(diverging)


def _chains(
    problem: Problem, targets: list[Target], maps: list[Mapped], plan: Plan, acceptance: float
) -> Iterator[Draws]:
    sampler = _Sampler(problem.program, acceptance)
    chains = [_Chain(sampler, target, each) for target, each in zip(targets, maps, strict=True)]
    method = (
        f"NumPyro's No-U-Turn sampler ran on Warp-U coordinates, after {policy.NUTS_WARM_UP} draws of "
        f"warm-up at a target acceptance of {acceptance}."
    )
    wanted = 1.2 * plan.ess / plan.chains
    while True:
        in_threads(functools.partial(_Chain.extend, length=policy.NUTS_WARM_UP + wanted), chains)
        shortest = min(len(chain.z) for chain in chains)
        kept = slice(min(policy.NUTS_WARM_UP // _SEGMENT, shortest - 1), shortest)
        yield Draws(
            np.array([np.concatenate(chain.z[kept]) for chain in chains]),
            evaluations(targets),
            method,
            ("numpyro", "nuts", "warp"),
            np.array([np.concatenate(chain.diverging[kept]) for chain in chains]),
            fault="" if shortest * _SEGMENT > policy.NUTS_WARM_UP else "the warm-up did not finish",
        )
        wanted *= 1.5
