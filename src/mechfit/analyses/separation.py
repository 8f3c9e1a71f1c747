"""Divide draws into separate modes: groups between which lies a nearly empty valley.

The valleys are sought along straight lines: the coordinates, the principal axes, and the invariant
coordinates of Tyler et al. (2009), which point from one cluster to another. A curved ridge can also leave a
valley along a line. But then draws lead across it, and the posterior is as high there as on either side.
"""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from mechfit.data.quantiles import quantiles

# A valley's density over that of the densest half of the draws on its thinner side. With the allowance for
# chance, two normal peaks are separate from about five standard deviations apart. A thin ring gives 0.37.
_SHALLOWEST = 0.2
_SURPRISE = 6.0  # nats; a count of draws is taken at the highest rate under which it is no more surprising
_LEAST_DIP = 1.0  # nats of log-density; between peaks that are five standard deviations apart it is two
_VALLEYS = (1, 8, 64, 256)  # draws that a valley may hold
_LEAST = 16  # distinct draws in a mode
_DRAWS = 8000  # that are looked at, which shows a mode with 0.3% of the mass
_MOST_MODES = 64


def labels(z: np.ndarray, ess: float, log_density: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """For draws by chain, draw and coordinate, the mode of each. The largest is mode 0.

    `log_density` gives that of the draws at some places among all, and is called only if there is a valley.
    """
    points = np.concatenate(z)
    chains = np.arange(len(z)).repeat(z.shape[1])
    # Copies and close relatives would pass for a peak.
    seen = np.zeros(len(points), bool)
    thinned = np.arange(0, len(points), max(1, round(len(points) / min(_DRAWS, 1.5 * ess))))
    seen[thinned[np.any(np.diff(points[thinned], axis=0, prepend=np.nan) != 0, axis=1)]] = True

    @functools.cache
    def heights() -> np.ndarray:
        found = np.zeros(len(points))
        found[seen] = log_density(np.flatnonzero(seen))
        return found

    def cut(own: np.ndarray) -> np.ndarray | None:
        """Each draw's side of the deepest valley, if there is one."""
        used = seen[own]
        runs = chains[own]
        for distance in _crossings(points[own], used):
            is_below = distance < 0
            # One run's excursion into a tail is no mode.
            repeated = all(np.count_nonzero(np.bincount(runs, side)) > 1 for side in (is_below, ~is_below))
            if repeated and not _bridged(distance[used], lambda: heights()[own[used]]):
                return is_below
        return None

    waiting = [np.arange(len(points))]
    groups: list[np.ndarray] = []
    while waiting:
        own = waiting.pop(0)
        side = cut(own) if len(groups) + len(waiting) + 1 < _MOST_MODES else None
        if side is not None:
            waiting += [own[side], own[~side]]
        else:
            groups.append(own)
    # A cut between two modes may have gone through a third.
    for first, second in itertools.combinations(range(len(groups)), 2) if len(groups) > 2 else ():
        both = np.concatenate([groups[first], groups[second]])
        if (
            len(groups[first])
            and not _far(points[groups[first]], points[groups[second]])
            and cut(both) is None
        ):
            groups[first] = both[:0]
            groups[second] = both
    found = np.zeros(len(points), int)
    for at, own in enumerate(sorted(groups, key=len, reverse=True)):
        found[own] = at
    return found.reshape(z.shape[:2])


def _far(first: np.ndarray, second: np.ndarray) -> bool:
    gaps = np.maximum(first.min(axis=0) - second.max(axis=0), second.min(axis=0) - first.max(axis=0))
    return bool(np.any(gaps > np.maximum(first.std(axis=0), second.std(axis=0))))


def _bridged(distance: np.ndarray, heights: Callable[[], np.ndarray]) -> bool:
    """Whether draws lie all the way across a valley, at no lower a density than on its lower side."""
    order = np.argsort(distance)
    below = int(np.sum(distance < 0))
    far_left, left, right, far_right = distance[order[[below - _LEAST, below - 1, below, below + _LEAST - 1]]]
    if right - left > max(left - far_left, far_right - right):
        return False  # which evenly strewn draws do once in 30,000 times
    across = heights()[order]
    side = min(across[:below], across[below:], key=_median)
    slope = min(_median(across[start : start + _LEAST]) for start in (below - _LEAST, below))
    # Among many unknowns the log-density scatters by several nats.
    return bool(slope > _median(side) - max(_LEAST_DIP, 2.5 * side.std() / _LEAST**0.5))


def _median(values: np.ndarray) -> float:
    return quantiles(values, 0.5)


def _crossings(points: np.ndarray, seen: np.ndarray) -> Iterator[np.ndarray]:
    """For each valley, the deepest first, how far each point lies beyond it."""
    if seen.sum() <= 2 * _LEAST:
        return
    # With a row for each coordinate, sums over the draws are several times as fast.
    every = points.T.copy()
    some = every.compress(seen, axis=1)
    every -= some.mean(axis=1, keepdims=True)
    every /= np.maximum(some.std(axis=1, keepdims=True), 1e-300)
    standard = every.compress(seen, axis=1)
    lines, whitening = _lines(standard)

    def radius(at: np.ndarray) -> np.ndarray:
        """The distance from the middle, which parts a shell from what it encloses."""
        return np.sqrt(np.sum((whitening @ at) ** 2, axis=0))

    along = np.vstack([lines @ standard, radius(standard)])
    along.sort(axis=1)
    for _, row, where in sorted(_valleys(along)):
        yield (lines[row] @ every if row < len(lines) else radius(every)) - where


def _lines(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Directions as rows, and the matrix that whitens the points, which are given as columns."""
    dim, count = standard.shape
    if dim == 1 or count < 10 * dim:
        return np.eye(dim), np.eye(dim)
    variances, principal = np.linalg.eigh(standard @ standard.T / count)
    whitening = (principal / np.sqrt(np.maximum(variances, 1e-14))).T
    white = whitening @ standard
    weighted = white * np.sum(white**2, axis=0)
    # A mode with a fifth of the mass leaves the kurtosis as a normal's, but then it shows as a skew.
    invariant = np.vstack([np.linalg.eigh(weighted @ white.T)[1].T, weighted.mean(axis=1)])
    return np.vstack([np.eye(dim), principal.T, invariant @ whitening]), whitening


def _valleys(along: np.ndarray) -> list[tuple[float, int, float]]:
    """The depth, the row and the place of each, in rows of sorted numbers."""

    @functools.cache
    def shortest(step: int, beside: int) -> tuple[np.ndarray, np.ndarray]:
        """Of the stretches that hold so many draws, the shortest up to each place, and from it onwards."""
        some = along[:, ::step]
        widths = some[:, beside:] - some[:, :-beside]
        # fmin is quicker than minimum, which looks out for NaN.
        return np.fmin.accumulate(widths, axis=1), np.fmin.accumulate(widths[:, ::-1], axis=1)[:, ::-1]

    found = []
    for held in _VALLEYS:
        step = max(1, held // 8)  # a wide valley need not be placed to the draw
        some = along[:, ::step]
        within = held // step
        beside = max(held, _LEAST - 1) // step
        if some.shape[1] <= within + 2 * beside:
            break
        # The stretch that holds so many draws, against the shortest stretches to its left and right.
        up_to, onwards = shortest(step, beside)
        left = up_to[:, : -within - beside]
        right = onwards[:, within + beside :]
        stretches = (some[:, within:] - some[:, :-within])[:, beside:-beside]
        ratios = np.maximum(left, right) / np.maximum(stretches, 1e-300)
        places = ratios.argmin(axis=1)
        least = ratios[np.arange(len(ratios)), places]
        most = held + (2 * held * _SURPRISE) ** 0.5 + _SURPRISE
        for row in np.flatnonzero(least * within / beside < _SHALLOWEST).tolist():
            x = along[row]
            at = step * (int(places[row]) + beside)
            spacing = max(_half_spacing(x[: at + 1]), _half_spacing(x[at + held :]))
            depth = most * spacing / max(x[at + held] - x[at], 1e-300)
            if 0 < depth < _SHALLOWEST:
                widest = at + int(np.diff(x[at : at + held + 1]).argmax())
                found.append((depth, row, (x[widest] + x[widest + 1]) / 2))
    return found


def _half_spacing(x: np.ndarray) -> float:
    """The mean distance between neighbours in the densest half of sorted numbers."""
    half = len(x) // 2
    return float((x[half:] - x[:-half]).min()) / half
