"""Markov chains in a projection's coordinates, for a posterior in which the population's mixture has holes.

Many rare combinations of artefacts each need a place of their own, and no mixture learns them all. A walker
jumps to independent draws from the mixture (Tierney, 1994), and between jumps it takes a local step, which
carries it into the holes and out again.
"""

from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.inference.engine import weights as iw
from mechfit.inference.engine.components import Points
from mechfit.inference.engine.population import Proposal
from mechfit.inference.engine.target import Target

_SIZES = 1.3  # the spread of the size with which an artefact is switched on; its prior's is about one
_SHORTEST = 0.2  # of a local step, over the scale of the component that shapes it
_KEPT = 0.8  # the correlation of the projected unknowns before and after a step


class _Walkers(NamedTuple):
    """The last axis of each runs over walkers."""

    rows: np.ndarray  # as in `Points`
    projected: np.ndarray
    z: np.ndarray
    heights: np.ndarray
    log_weights: np.ndarray  # as draws from the mixture

    @classmethod
    def at(cls, target: Target, proposal: Proposal, points: Points, projected: np.ndarray) -> "_Walkers":
        found = proposal.space.evaluated(target, points, projected)
        log_weights = found.heights - proposal.mixture.log_density(points)
        return cls(points.rows, projected, found.z.T, found.heights, log_weights)

    @classmethod
    def drawn(cls, target: Target, proposal: Proposal, count: int) -> "_Walkers":
        drawn = cls.at(target, proposal, *proposal.space.drawn(target.rng, proposal.mixture, count))
        return drawn.take(target.rng.permutation(count))

    def take(self, index: np.ndarray) -> "_Walkers":
        return _Walkers(*(each[..., index] for each in self))

    def moved(self, rng: np.random.Generator, new: "_Walkers", log_ratios: np.ndarray) -> "_Walkers":
        accepted = -rng.standard_exponential(len(log_ratios)) < log_ratios
        return _Walkers(*(np.where(accepted, b, a) for a, b in zip(self, new, strict=True)))


class Chains(NamedTuple):
    proposal: Proposal
    walkers: _Walkers
    offered: np.ndarray  # the log-weights of all the jumps that were tried, which give the evidence

    @classmethod
    def started(cls, target: Target, proposal: Proposal) -> "Chains":
        """From resampled draws, and so nearly in equilibrium."""
        drawn = _Walkers.drawn(target, proposal, policy.CANDIDATES * policy.POPULATION_WALKERS)
        chosen = iw.resample(
            target.rng, iw.normalised(iw.smoothed(drawn.log_weights)), policy.POPULATION_WALKERS
        )
        return walked(target, cls(proposal, drawn.take(chosen), drawn.log_weights), policy.FIRST_ROWS // 2)[0]


def walked(target: Target, chains: Chains, rows: int) -> tuple[Chains, np.ndarray]:
    """Also returns their path, by row and walker."""
    proposal, walkers, offered = chains
    count = len(walkers.heights)
    path = []
    for _ in range(rows):
        candidates = _Walkers.drawn(target, proposal, policy.JUMPS_IN_A_ROW * count)
        offered = np.append(offered, candidates.log_weights)
        for own in np.arange(len(candidates.heights)).reshape(-1, count):
            walkers = walkers.moved(
                target.rng, candidates.take(own), candidates.log_weights[own] - walkers.log_weights
            )
            walkers = _stepped(target, proposal, walkers)
        path.append(walkers.z.T)
    return Chains(proposal, walkers, offered), np.array(path)


def _stepped(target: Target, proposal: Proposal, walkers: _Walkers) -> _Walkers:
    """Half the walkers switch an artefact or draw its size afresh, and the rest move the other unknowns.

    All take a Crank-Nicolson step in the projected ones (Cotter et al., 2013).
    """
    rng = target.rng
    mixture = proposal.mixture
    count = len(walkers.heights)
    artefacts = mixture.chances.shape[1]
    projected = _KEPT * walkers.projected + np.sqrt(1 - _KEPT**2) * rng.standard_normal(
        walkers.projected.shape
    )
    log_ratios = np.sum(projected**2 - walkers.projected**2, axis=0) / 2
    points = Points.of(walkers.rows.copy(), projected, artefacts)

    switching = np.flatnonzero(rng.random(count) < 0.5) if artefacts else np.empty(0, int)
    own = rng.integers(max(artefacts, 1), size=len(switching)), switching
    present = rng.random(len(switching)) < 0.5
    sizes = present * _SIZES * rng.standard_normal(len(switching))
    log_ratios[switching] += _log_size(points.present[own], points.sizes[own]) - _log_size(present, sizes)
    points.present[own] = present
    points.sizes[own] = sizes

    roots = mixture.roots[rng.choice(len(mixture.shares), count, p=mixture.shares)]
    steps = np.einsum("nij,nj->in", roots, rng.standard_normal(roots.shape[:2])) * _SHORTEST ** rng.random(
        count
    )
    steps[:, switching] = 0
    points.others[:] += steps
    new = _Walkers.at(target, proposal, Points.of(points.rows, projected, artefacts), projected)
    return walkers.moved(rng, new, log_ratios + new.heights - walkers.heights)


def _log_size(present: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """With which it is proposed. An absent one counts as a standard normal's zero, as in the density."""
    return present * (-((sizes / _SIZES) ** 2) / 2 - np.log(_SIZES))
