"""Trajectories over numbered states, reduced to counts of transitions."""

from typing import Annotated, Any, Literal

import numpy as np
from scipy.cluster import hierarchy

from mechfit.data.record import Record, column, internal
from mechfit.errors import InputError, within

_MOST_GIVEN, _MOST_FITTED = 2000, 24


class Trajectories(Record):
    state: Any = column()
    trajectory: Any = column(default=None)
    lag: Annotated[int | Literal["auto"], "frames in one step of the model"] = "auto"
    states: Annotated[int, "if there are more, those that mix fastest are lumped"] = 8
    counts: Any = internal("numbers")
    frames: Any = internal("link")  # the lag that is used
    lumps: Any = internal("link")  # the given states in each fitted one
    implied: Any = internal("attachment")  # by lag, the slowest timescale with and without lumping

    def __post_init__(self) -> None:
        super().__post_init__()
        names, given = np.unique(self.state, return_inverse=True)
        if np.any(names % 1) or not 2 <= len(names) <= _MOST_GIVEN:
            raise InputError(
                f"The states must be 2 to {_MOST_GIVEN:,} different whole numbers. Cluster the coordinates "
                "first."
            )
        within("states", self.states, 2, _MOST_FITTED)
        pieces = np.split(
            given, [] if self.trajectory is None else np.flatnonzero(np.diff(self.trajectory)) + 1
        )
        longest = max(map(len, pieces))
        within("lag", 1 if self.lag == "auto" else self.lag, 1, longest - 1)
        lags = [lag for lag in (2**n for n in range(12)) if lag == 1 or 10 * lag < longest]
        lump = _lumped(_counted(pieces, 1 if self.lag == "auto" else self.lag, len(names)), self.states)
        lumped, count = [lump[each] for each in pieces], lump.max() + 1
        implied = np.array(
            [[lag, _slowest(pieces, lag, len(names)), _slowest(lumped, lag, count)] for lag in lags]
        )
        frames = _settled(implied) if self.lag == "auto" else self.lag
        # Overlapping windows would count each transition many times over.
        counts = _counted([each[::frames] for each in lumped], 1, count)
        lumps = tuple(tuple(int(name) for name in names[lump == at]) for at in range(count))
        vars(self).update(counts=counts, frames=frames, lumps=lumps, implied=implied)


def _counted(pieces: list[np.ndarray], lag: int, size: int) -> np.ndarray:
    pairs = np.concatenate([each[:-lag] * size + each[lag:] for each in pieces])
    return np.bincount(pairs, minlength=size**2).reshape(size, size).astype(float)


def _modes(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and right eigenvectors of the symmetrised counts, slowest first, without the constant."""
    both = counts + counts.T + 1e-9
    root = np.sqrt(both.sum(axis=1))
    values, vectors = np.linalg.eigh(both / np.outer(root, root))
    return values[-2::-1], (vectors / root[:, None])[:, -2::-1]


def _slowest(pieces: list[np.ndarray], lag: int, size: int) -> float:
    return -lag / np.log(np.clip(_modes(_counted(pieces, lag, size))[0][0], 1e-9, 1 - 1e-12))


def _lumped(counts: np.ndarray, most: int) -> np.ndarray:
    """Ward's clustering, with each mode weighted by its timescale. Lumps go by their first state."""
    if len(counts) <= most:
        return np.arange(len(counts))
    values, vectors = (each[..., :most] for each in _modes(counts))
    places = vectors * np.sqrt(-1 / np.log(np.clip(values, 1e-9, 1 - 1e-12)))
    return hierarchy.cut_tree(hierarchy.ward(places), most)[:, 0]


def _settled(implied: np.ndarray) -> int:
    """The shortest lag whose timescale is within 3% of the next two's, or the longest that resolves it."""
    lags, times = implied[:, 0], implied[:, 2]
    for at, lag in enumerate(lags):
        if times[at : at + 3].max() < 1.03 * times[at] or 8 * lag > times[at]:
            break
    return int(lag)
