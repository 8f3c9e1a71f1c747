"""Judge a set of draws: R-hat, effective sizes, walkers, divergences, weights, and whether the runs agree."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from mechfit.data.quantiles import of_sorted
from mechfit.errors import listed
from mechfit.findings import Finding
from mechfit.inference import policy, statistics
from mechfit.inference.backends.draws import Draws
from mechfit.remedies import Argument, Remedy
from mechfit.runtime.parallel import in_threads

_TAILS = (0.05, 0.95)
_NUMBERS_AT_ONCE = 40_000  # more would not stay in the processor's cache

# For any finding that doubts a search.
SECOND_OPINION = Remedy.of("For a second opinion that rests on no search", Argument("backend", "auto,nested"))


@dataclass(frozen=True)
class Mixing:
    r_hat: float
    ess_bulk: float
    ess_tail: float
    path: float = np.inf  # the independent draws that one walker's path is worth, if a run has many walkers

    @property
    def ess(self) -> float:
        return min(self.ess_bulk, self.ess_tail)


def mixing(
    scalars: Mapping[str, np.ndarray], weights_ess: float | None, walkers: int = 1
) -> dict[str, Mixing]:
    """For each quantity, given by chain and draw. Weighted draws are worth no more than their weights."""
    if not scalars:
        return {}
    every = list(scalars.values())
    step = max(_NUMBERS_AT_ONCE // every[0].size, 1)

    def of_some(start: int) -> list[Mixing]:
        return _mixing(np.array(every[start : start + step], float), weights_ess or np.inf, walkers)

    parts = in_threads(of_some, range(0, len(every), step))
    return dict(zip(scalars, itertools.chain(*parts), strict=True))


def _mixing(draws: np.ndarray, most: float, walkers: int) -> list[Mixing]:
    """Of draws by quantity, chain and draw. They are worth at `most` so many independent ones."""
    rows = draws.reshape(len(draws), -1)
    order = rows.argsort()
    order += rows.shape[1] * np.arange(len(rows))[:, None]
    ordered = rows.take(order)
    low, median, high = of_sorted(ordered.T, (_TAILS[0], 0.5, _TAILS[1]))[..., None]
    ranked = _normal_scores(ordered, order).reshape(draws.shape)
    distances = np.abs(ordered - median)
    nearest = distances.argsort()
    nearest += rows.shape[1] * np.arange(len(rows))[:, None]
    folded = _normal_scores(distances.take(nearest), order.take(nearest)).reshape(draws.shape)
    tails = np.array([rows <= low, rows <= high]).reshape(2, *draws.shape)

    r_hats = np.fmax(_r_hat(ranked, walkers), _r_hat(folded, walkers))
    sizes = np.nan_to_num([statistics.ess(ranked), statistics.ess(tails).min(axis=0)])
    paths = np.full(len(draws), np.inf)
    if walkers > 1:
        count = draws.shape[1] * walkers
        bulk = _path_worth(ranked, count)
        ends = _path_worth(tails, count).min(axis=0)
        paths = np.min([bulk, _path_worth(folded, count), ends], axis=0)
        # An autocorrelation misses a faint, long memory, which the walkers' means show. Those are the
        # noisier measure, so they get the benefit of one standard error.
        sizes = np.minimum(sizes, count * np.array([bulk, ends]) * (1 + (2 / count) ** 0.5))
    has_moved = (np.ptp(draws, axis=2).min(axis=1) > 0) & np.isfinite(r_hats)
    found = np.column_stack([r_hats, *np.minimum(sizes, most), paths]).tolist()
    return [
        Mixing(*own) if moved else Mixing(np.inf, 0.0, 0.0)
        for own, moved in zip(found, has_moved, strict=True)
    ]


def _r_hat(draws: np.ndarray, walkers: int) -> np.ndarray:
    """Split R-hat, or for many walkers nested R-hat, whose superchains are each run's early and late half."""
    if walkers == 1:
        return statistics.split_r_hat(draws)
    paths = draws.reshape(*draws.shape[:2], walkers, -1)
    half = paths.shape[3] // 2
    halves = np.concatenate([paths[..., :half], paths[..., -half:]], axis=1)
    between_walkers = halves.mean(axis=3).var(axis=2, ddof=1).mean(axis=1)
    along_paths = halves.var(axis=3, ddof=min(half - 1, 1)).mean(axis=(1, 2))
    return np.sqrt(1 + halves.mean(axis=(2, 3)).var(axis=1, ddof=1) / (between_walkers + along_paths))


def _path_worth(draws: np.ndarray, count: int) -> np.ndarray:
    """The variance of a draw over that of a walker's mean, which is one for walkers that stand still.

    R-hat cannot see this: runs that draw their starts from one distribution agree from the outset.
    """
    between = draws.reshape(*draws.shape[:-2], count, -1).mean(axis=-1).var(axis=-1, ddof=1)
    return np.where(between > 0, draws.var(axis=(-2, -1)) / between, np.inf)


def _frozen(draws: Draws) -> float:
    """The share of the walkers that never moved."""
    paths = draws.z.reshape(len(draws.z) * draws.walkers, -1, draws.z.shape[2])
    return float(np.all(paths == paths[:, :1], axis=(1, 2)).mean())


def _normal_scores(ordered: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Of rows of sorted numbers, put back into their `places` among all. Ties share their mean rank."""
    count = ordered.shape[1]
    is_first = np.ones(ordered.size + 1, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_first[:-1].reshape(ordered.shape)[:, 1:])
    edges = np.flatnonzero(is_first)
    sums = edges[:-1] + edges[1:] - 1  # of the first and the last place of each value
    scores = np.tile(_scores_of_half_ranks(count), len(ordered))
    found = np.empty(ordered.size)
    found[places.ravel()] = scores.take(sums).repeat(edges[1:] - edges[:-1])
    return found


@functools.lru_cache(4)
def _scores_of_half_ranks(count: int) -> np.ndarray:
    return ndtri((np.arange(2, 2 * count + 2) / 2 - 3 / 8) / (count + 1 / 4))


def unresolved(draws: Draws, unknowns: Mapping[str, np.ndarray]) -> list[Finding]:
    """Draws that take few values because floats are too coarse there, and not because the sampler stuck."""
    if draws.weights_ess is not None and draws.weights_ess < policy.LEAST_VALUES:
        return []  # a few weights have taken the whole sample
    counts = {name: _distinct(each.ravel()[:: 1 + each.size // 4000]) for name, each in unknowns.items()}
    names = [name for name, count in counts.items() if count < policy.LEAST_VALUES]
    if not names:
        return []
    z = np.concatenate(draws.z)[:: 1 + draws.z[..., 0].size // 4000]
    coarse = np.ptp(z, axis=0) < 10 * policy.LEAST_VALUES * np.spacing(np.abs(z).max(axis=0))
    if not coarse.any():  # but the coordinates may be rounded together on their way to the values
        least = min(map(_distinct, z.T))
        names = [name for name in names if 2 * counts[name] < least]
    if not names:
        return []
    message = (
        f"The posterior of {listed(names, 5)} is too narrow for the 16 digits of the arithmetic, so that the "
        "draws take only a few distinct values. Give it a far narrower prior around the answer, or fit its "
        "difference from a round value."
    )
    return [Finding("fail", "resolution", message)]


def _distinct(draws: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(draws))))


def findings(
    draws: Draws, mixed: Mapping[str, Mixing], least_ess: int, default: str | None = None
) -> list[Finding]:
    """`default` names the default back end, unless it is the one that made these draws."""
    remedies = [Remedy.of("To let it run for longer", Argument("budget"))]
    if default:
        remedies.append(Remedy.of("To use the default back end", Argument("backend", default)))
    found = [*draws.findings]
    for check, message in _failures(draws, mixed, least_ess):
        found.append(Finding("fail", check, message, remedies=tuple(remedies)))
    if draws.evidence is not None and not draws.evidence.runs_agree:
        message = (
            f"The runs' log-evidences differ by {np.ptp(draws.evidence.runs):.2f}, far more than their "
            "errors, so some missed part of the posterior."
        )
        found.append(Finding("fail", "runs", message, remedies=(*remedies, SECOND_OPINION)))
    if draws.diverging is not None and draws.diverging.any():
        message = (
            f"{draws.diverging.sum()} of {draws.diverging.size:,} trajectories diverged: somewhere the "
            "posterior narrows too sharply for the sampler, and that part may be under-counted. Tighter "
            "priors often help."
        )
        many = draws.diverging.mean() > policy.MOST_DIVERGENT
        found.append(Finding("fail" if many else "warn", "divergences", message))
    return found


def _failures(draws: Draws, mixed: Mapping[str, Mixing], least_ess: int) -> Iterator[tuple[str, str]]:
    """The name and the message of each check that more or better sampling would satisfy."""
    if draws.fault:
        yield "budget", f"The budget ended and {draws.fault}."
    apart = [name for name, each in mixed.items() if not each.r_hat < policy.MOST_R_HAT]
    if apart:
        worst = max(mixed[name].r_hat for name in apart)
        message = (
            f"The independent runs disagree on {listed(apart, 5)} (R-hat {worst:.3f}; it must be below "
            f"{policy.MOST_R_HAT})."
        )
        yield "r_hat", message
    few = [name for name, each in mixed.items() if each.ess < least_ess]
    if few:
        worst = min(mixed[name].ess for name in few)
        message = (
            f"The draws of {listed(few, 5)} are worth as few as {worst:,.0f} independent ones; {least_ess:,} "
            "are needed."
        )
        yield "ess", message
    frozen = _frozen(draws) if draws.walkers > 1 else 0.0
    slow = [name for name, each in mixed.items() if each.path < policy.LEAST_PATH]
    if frozen > policy.MOST_FROZEN:
        message = f"{frozen:.0%} of the walkers never moved, so their draws only repeat where they started."
        yield "walkers", message
    elif slow:
        worst = min(mixed[name].path for name in slow)
        message = (
            f"The walkers have not forgotten where they started in {listed(slow, 5)}: a whole path is worth "
            f"{worst:.1f} independent draws, and must be worth {policy.LEAST_PATH:.0f}."
        )
        yield "walkers", message
    if draws.pareto_k is not None and not draws.pareto_k < policy.MOST_PARETO_K:
        message = (
            f"A few draws carry too much weight (Pareto k {draws.pareto_k:.2f}), so part of the posterior "
            "was missed."
        )
        yield "weights", message
