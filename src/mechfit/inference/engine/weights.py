"""Importance weights, given as logarithms."""

import numpy as np

from mechfit.inference.statistics import pareto_smoothed

_VAST = np.finfo(float).max


def normalised(log_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to one along the first axis; equal, if all are zero."""
    top = np.max(log_weights, axis=0)
    weights = (
        np.exp(log_weights - top) if np.isfinite(top).all() else np.exp(np.nan_to_num(log_weights - top))
    )
    return weights / weights.sum(axis=0)


def log_sum(log_terms: np.ndarray) -> np.ndarray:
    """Along the first axis."""
    top = np.clip(np.max(log_terms, axis=0), -_VAST, _VAST)
    return top + np.log(np.sum(np.exp(log_terms - top), axis=0))


def log_mean(log_weights: np.ndarray) -> float:
    return float(log_sum(log_weights) - np.log(len(log_weights)))


def counted(log_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to their effective number."""
    weights = normalised(log_weights)
    return weights / np.sum(weights**2)


def clipped(log_weights: np.ndarray, count: int) -> np.ndarray:
    """With the `count` heaviest made equal. A few heavy draws show what is missing, and not its shape."""
    finite = np.sort(log_weights[np.isfinite(log_weights)])
    return np.minimum(log_weights, finite[-min(max(count, 1), len(finite))])


def effective_size(log_weights: np.ndarray) -> float:
    return float(1 / np.sum(normalised(log_weights) ** 2)) if np.isfinite(np.max(log_weights)) else 0.0


def tail_size(z: np.ndarray, log_weights: np.ndarray, edges: np.ndarray) -> float:
    """The effective size for the mass beyond `edges`, the 5% and 95% points, in the worst coordinate.

    Heavy weights gather in the tails, so this can be far below `effective_size`.
    """
    squares = normalised(log_weights) ** 2
    beyond = max(np.max(squares @ (z < edges[0])), np.max(squares @ (z > edges[1])))
    return float(0.05 * 0.95 / (0.9 * beyond + 0.05**2 * squares.sum()))


def resample(rng: np.random.Generator, weights: np.ndarray, count: int) -> np.ndarray:
    """Systematic resampling. Copies stay next to each other, so an autocorrelation counts them as one."""
    edges = np.cumsum(weights)
    return np.searchsorted(edges / edges[-1], (rng.random() + np.arange(count)) / count)


def picked(rng: np.random.Generator, chances: np.ndarray) -> np.ndarray:
    """For each column, a row drawn by its chance."""
    return np.sum(np.cumsum(chances, axis=0)[:-1] < rng.random(chances.shape[1]), axis=0)


def smoothed(log_weights: np.ndarray) -> np.ndarray:
    """With the heaviest replaced by what their Pareto tail leads one to expect (Vehtari et al., 2024)."""
    result = log_weights.copy()
    finite = np.isfinite(log_weights)
    found, shape = _with_pareto_tail(log_weights[finite])
    if 0 < shape < np.inf:
        result[finite] = found
    return result


def pareto_k(log_weights: np.ndarray) -> float:
    """How heavy the weights' tail is. Above 0.7, an average over them cannot be trusted."""
    return _with_pareto_tail(log_weights[np.isfinite(log_weights)])[1]


def _with_pareto_tail(finite: np.ndarray) -> tuple[np.ndarray, float]:
    if len(finite) < 25:
        return finite, np.inf
    if np.count_nonzero(finite > finite.max() - 0.05) >= int(3 * len(finite) ** 0.5):
        return finite, 0.0  # nearly equal weights have no tail to fit
    return pareto_smoothed(finite)
