"""Parallel tempering, with swaps in alternating pairs and a ladder that evens out their rejections."""

from collections.abc import Iterator

import numpy as np

from mechfit.inference import policy
from mechfit.inference.backends import walkers
from mechfit.inference.backends.draws import Draws, Plan, evaluations
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.evidence import Evidence
from mechfit.inference.engine.mixture import Mixture
from mechfit.inference.engine.search import Modes, overdispersed, search
from mechfit.inference.engine.target import Target
from mechfit.language.problem import Problem
from mechfit.runtime.parallel import in_threads

_RUNGS = 16
_TUNING_STEPS = 32


class _Ladder:
    """Rung 0 is the prior and the last is the posterior. Points are stored rung by rung."""

    def __init__(self, target: Target, modes: Modes, count: int) -> None:
        self.target = target
        self.count = count
        self.powers = np.concatenate([[0], np.geomspace(1e-6, 1, _RUNGS - 1)])
        self.points = target.at(overdispersed(target, modes, _RUNGS * count))
        self.roots = np.repeat(modes.mixture.roots[:1], _RUNGS, axis=0)
        self.scales = np.full(_RUNGS, 2.0 / target.dim**0.5)
        self.log_possible = float(np.log(np.isfinite(target.from_prior(4096).log_density()).mean() + 1e-300))
        self.log_evidence = 0.0

    def sweep(self, rows: int, thin: int) -> np.ndarray:
        """The posterior's path. The ladder is tuned before it and after, never during."""
        for step in range(_TUNING_STEPS):
            self.scales *= np.exp(2 * (self._move() - policy.METROPOLIS_ACCEPTANCE))
            self._swap(step)
        kept = []
        rejected = np.zeros(_RUNGS - 1)
        for step in range(rows * thin):
            self._move()
            rejected += self._swap(step)
            if step % thin == 0:
                kept.append(self.points)
        z = np.array([points.z for points in kept]).reshape(rows, _RUNGS, self.count, -1)
        log_likelihood = np.array([points.log_likelihood for points in kept]).reshape(z.shape[:3])
        self.log_evidence = self.log_possible + self._stepping_stones(log_likelihood)
        self.roots = np.array([Mixture.around(np.concatenate(z[:, rung])).roots[0] for rung in range(_RUNGS)])
        self._respace(rejected)
        return z[:, -1]

    def _stepping_stones(self, log_likelihood: np.ndarray) -> float:
        rises = np.diff(self.powers)
        return sum(iw.log_mean(rise * log_likelihood[:, rung].ravel()) for rung, rise in enumerate(rises))

    def _respace(self, rejected: np.ndarray) -> None:
        """Move the rungs so that each pair would reject as many swaps."""
        barrier = np.concatenate([[0], np.cumsum(rejected + 0.01 * rejected.mean() + 1e-9)])
        logs = np.log([self.powers[1] / 100, *self.powers[1:]])
        self.powers[1:] = np.exp(np.interp(np.linspace(0, barrier[-1], _RUNGS)[1:], barrier, logs))

    def _move(self) -> np.ndarray:
        rng = self.target.rng
        shape = (_RUNGS, self.count)
        lengths = self.scales[:, None] * np.exp(rng.uniform(-1.5, 1, shape))
        steps = lengths[..., None] * rng.standard_normal((*shape, self.target.dim)) @ self.roots.mT
        new = self.target.at(self.points.z + np.concatenate(steps))
        power = np.repeat(self.powers, self.count)
        accepted = -rng.exponential(size=len(power)) < new.log_density(power) - self.points.log_density(power)
        self.points = self.points.updated(accepted, new)
        return accepted.reshape(shape).mean(axis=1)

    def _swap(self, step: int) -> np.ndarray:
        """Returns each pair's chance of rejection."""
        rises = np.diff(self.points.log_likelihood.reshape(_RUNGS, -1), axis=0)
        chance = np.exp(np.minimum(-np.diff(self.powers)[:, None] * rises, 0))
        in_turn = np.arange(_RUNGS - 1)[:, None] % 2 == step % 2
        swapped = in_turn & (self.target.rng.random(chance.shape) < chance)
        lower = np.flatnonzero(swapped)
        order = np.arange(_RUNGS * self.count)
        order[lower] = lower + self.count
        order[lower + self.count] = lower
        self.points = self.points.take(order)
        return 1 - chance.mean(axis=1)


def sample(problem: Problem, plan: Plan) -> Iterator[Draws]:
    targets = plan.targets(problem)
    count = walkers.walkers(plan)
    ladders = [_Ladder(target, modes, count) for target, modes in zip(targets, search(targets), strict=True)]
    for at, (rows, thin) in enumerate(walkers.stages(targets, _RUNGS * count)):
        paths = in_threads(_Ladder.sweep, ladders, [rows] * len(ladders), [thin] * len(ladders))
        yield Draws(
            walkers.end_to_end(paths),
            evaluations(targets),
            f"Parallel tempering on {_RUNGS} temperatures from the prior to the posterior, with random-walk "
            "moves.",
            ("tempering",),
            own_evidence=Evidence.of([(ladder.log_evidence, 0.0) for ladder in ladders], "stepping stones"),
            fault="" if at > 1 else "the ladder of temperatures was not yet tuned",
            walkers=count,
        )
