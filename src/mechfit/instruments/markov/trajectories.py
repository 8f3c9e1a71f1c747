"""Trajectories over numbered states, reduced to counts of transitions."""

import functools
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from scipy.cluster import hierarchy, vq
from scipy.sparse.csgraph import connected_components

from mechfit.data import table
from mechfit.data.family import Family
from mechfit.data.intake import Intake
from mechfit.data.record import Record, column, internal
from mechfit.data.wanted import Wanted
from mechfit.errors import InputError, listed, within

_MOST_GIVEN = 2000  # states
_MOST_FITTED = 24
_LAGS = [2**n for n in range(12)]  # frames
_FEWEST_STEPS = 10  # in the longest trajectory, at any lag that is tried
_FEWEST_STEPS_IN_A_TIMESCALE = 8  # for a lag to resolve it
_LEAST_ERROR = 0.02  # of a timescale, as a share
_GREATEST_ERROR = 0.1
_POINTS_CLUSTERED = 1000  # among which each state has its share of the frames
_RARE = 20  # counted steps; with fewer, chance alone makes a state look slow


class _FramesIntake(Intake):
    settings = table.SETTINGS
    files = ()
    piece = "trajectory"

    def wanted(self, declared: Wanted) -> Wanted:
        return replace(declared, texts=[self.piece], techniques=(), consecutive=True)


class _Simulations(Family["Trajectories"]):
    intake = _FramesIntake()


class Trajectories(Record, family=_Simulations()):
    """A table has each frame's `state`, and perhaps the `trajectory` that it belongs to."""

    state: Any = column()
    trajectory: Any = column(default=None)
    lag: Annotated[int | Literal["auto"], "frames in one step of the model"] = "auto"
    states: Annotated[int, "if there are more, those that mix fastest are lumped"] = 8
    counts: Any = internal("numbers")
    frames: Any = internal("link")  # the lag that is used
    lumps: Any = internal("link")  # the given states in each fitted one
    pairs: Any = internal("link")  # each fitted state with itself, and those that exchange
    implied: Any = internal("attachment")  # by lag, the slowest timescale with and without lumping

    def __post_init__(self) -> None:
        super().__post_init__()
        names, given = np.unique(self.state, return_inverse=True)
        if np.any(names % 1) or not 2 <= len(names) <= _MOST_GIVEN:
            raise InputError(
                f"The states must be 2 to {_MOST_GIVEN:,} different whole numbers. Cluster the coordinates "
                "first."
            )
        names = names.astype(int)
        within("states", self.states, 2, _MOST_FITTED)
        starts = [] if self.trajectory is None else (np.flatnonzero(np.diff(self.trajectory)) + 1).tolist()
        pieces = np.split(given, starts)
        longest = max(map(len, pieces))
        within("lag", 1 if self.lag == "auto" else self.lag, 1, longest - 1)
        lags = [lag for lag in _LAGS if lag == 1 or _FEWEST_STEPS * lag < longest]
        lumped = functools.cache(functools.partial(_lumped, pieces, most=self.states))
        implied = [
            [lag, _slowest(pieces, lag), _slowest([lumped(lag)[each] for each in pieces], lag)]
            for lag in lags
        ]
        frames = _settled(np.array(implied), len(given)) if self.lag == "auto" else self.lag
        lump = lumped(frames)
        # Overlapping windows would count each transition many times over.
        counts = _counted([lump[each[::frames]] for each in pieces], 1)
        lumps = tuple(tuple(names[lump == at].tolist()) for at in range(len(counts)))
        parts, part = connected_components(counts, directed=False)
        if parts > 1 or len(lumps) < 2:
            raise InputError(
                f"At a lag of {frames}, no step joins the states {listed(names[part[lump] == part[-1]])} to "
                "any other, so their share is unknown. Fit them separately, or set a shorter lag."
            )
        is_paired = np.triu(counts + counts.T + np.eye(len(counts)))
        pairs = tuple(map(tuple, np.argwhere(is_paired).tolist()))
        vars(self).update(counts=counts, frames=frames, lumps=lumps, pairs=pairs, implied=np.array(implied))


def _counted(pieces: list[np.ndarray], lag: int) -> np.ndarray:
    size = max(each.max() for each in pieces) + 1
    pairs = np.concatenate([each[:-lag] * size + each[lag:] for each in pieces])
    return np.bincount(pairs, minlength=size**2).reshape(size, size).astype(float)


def _modes(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and right eigenvectors of the symmetrised counts, slowest first, without the constant."""
    both = counts + counts.T + 1e-9
    root = np.sqrt(both.sum(axis=1))
    values, vectors = np.linalg.eigh(both / np.outer(root, root))
    return values[-2::-1], (vectors / root[:, None])[:, -2::-1]


def _timescales(eigenvalues: np.ndarray) -> np.ndarray:
    return -1 / np.log(np.clip(eigenvalues, 1e-9, 1 - 1e-12))


def _slowest(pieces: list[np.ndarray], lag: int) -> float:
    return lag * _timescales(_modes(_counted(pieces, lag))[0]).max(initial=0)


def _lumped(pieces: list[np.ndarray], lag: int, most: int) -> np.ndarray:
    """Ward's clustering of the frames by the slow modes, each weighted by its timescale."""
    lump = _without_rare(pieces, lag, most)
    if lump.max() >= most:
        counts = _counted([lump[each] for each in pieces], lag)
        values, vectors = (each[..., :most] for each in _modes(counts))
        places = vectors * np.sqrt(_timescales(values))
        repeats = np.ceil(_POINTS_CLUSTERED * counts.sum(axis=1) / counts.sum()).astype(int)
        copies = np.repeat(places, repeats, axis=0)
        cluster = hierarchy.fcluster(hierarchy.ward(copies), most, "maxclust")
        centres = np.array([copies[cluster == each].mean(axis=0) for each in np.unique(cluster)])
        lump = vq.vq(places, centres)[0][lump]
    return _in_order(lump)


def _without_rare(pieces: list[np.ndarray], lag: int, most: int) -> np.ndarray:
    """A rare state joins the one that it exchanges with most. Of a few, only one that is never counted."""
    steps = _counted(pieces, 1)
    exchanges = steps + steps.T
    lump = np.arange(len(exchanges))
    visits = np.bincount(np.concatenate([each[::lag] for each in pieces]), minlength=len(lump)).astype(float)
    for left in range(len(lump), 1, -1):
        rare = visits.argmin()
        if visits[rare] >= (_RARE if left > most else 1):
            break
        np.fill_diagonal(exchanges, 0)
        if exchanges[rare].any():
            host = exchanges[rare].argmax()
            lump[lump == rare] = host
            for each in (visits, exchanges, exchanges.T):
                each[host] += each[rare]
                each[rare] = 0
        visits[rare] = np.inf
    return _in_order(lump)


def _in_order(lump: np.ndarray) -> np.ndarray:
    """Numbered from zero, by each one's first state."""
    _, firsts, own = np.unique(lump, return_index=True, return_inverse=True)
    return np.unique(firsts[own], return_inverse=True)[1]


def _settled(implied: np.ndarray, frames: int) -> int:
    """The shortest lag whose timescale is within its error of the next two, or the last that resolves it."""
    lags, _, times = implied.T
    errors = np.clip(np.sqrt(2 * times / frames), _LEAST_ERROR, _GREATEST_ERROR)
    for at, lag in enumerate(lags):
        has_settled = times[at : at + 3].max() < (1 + errors[at]) * times[at]
        if has_settled or _FEWEST_STEPS_IN_A_TIMESCALE * lag > times[at]:
            break
    return int(lag)
