"""Statistics of draws and of their weights, as ArviZ computes them, but without its slow import."""

import numpy as np
from scipy import fft

_LEAST_DRAWS = 4  # in a chain, for its halves to have a variance
_LEAST_TAIL = 5  # draws, to fit a Pareto distribution to


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]]).astype(float)


def split_r_hat(draws: np.ndarray) -> float:
    """Of draws by chain (Vehtari et al., 2021)."""
    if draws.shape[1] < _LEAST_DRAWS:
        return np.nan
    halves = _halves(draws)
    between = halves.mean(axis=1).var(ddof=1)
    within = halves.var(axis=1, ddof=1).mean()
    return float(np.sqrt(between / within + 1 - 1 / halves.shape[1]))


def ess(draws: np.ndarray) -> float:
    """For the mean of draws by chain, by Geyer's initial monotone sequence (Vehtari et al., 2021)."""
    if draws.shape[1] < _LEAST_DRAWS or np.isnan(draws).any():
        return np.nan
    halves = _halves(draws)
    if np.ptp(halves) < np.finfo(float).resolution:
        return halves.size
    length = halves.shape[1]
    means = halves.mean(axis=1, keepdims=True)
    padded = fft.next_fast_len(2 * length, real=True)
    spectra = fft.rfft(halves - means, padded)
    covariance = fft.irfft(np.mean(spectra.real**2 + spectra.imag**2, axis=0), padded)[:length] / length
    within = covariance[0] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[0] + means.var(ddof=1))
    correlation[0] = 1
    pairs = correlation[: 2 * max((length - 1) // 2, 1)].reshape(-1, 2).sum(axis=1)
    end = np.argmax(np.append(pairs[:-1] <= 0, True))
    last = correlation[2 * end] if pairs[end] >= 0 else max(correlation[2 * end], 0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + last
    return float(halves.size / max(time, 1 / np.log10(halves.size)))


def tail_ess(draws: np.ndarray, levels: tuple[float, ...]) -> float:
    """The least for the quantiles at these levels."""
    return np.nan if np.isnan(draws).any() else min(ess(draws <= edge) for edge in np.quantile(draws, levels))


def pareto_smoothed(log_weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Normalised log-weights whose heaviest are replaced by their fitted tail's quantiles, and its Pareto k.

    This is PSIS (Vehtari et al., 2024). Where the tail is too short or is tied, k is infinite or NaN.
    """
    smoothed = log_weights - log_weights.max()
    count = len(log_weights)
    size = int(min(3 * count**0.5, count / 5))
    heaviest = np.argsort(smoothed)[-size - 1 :]
    weights = np.exp(smoothed[heaviest])
    shape = np.inf
    if size >= _LEAST_TAIL and smoothed[heaviest[1]] < 0:
        shape, scale = _generalised_pareto(weights[1:] - weights[0])
    if np.isfinite(shape):
        quantiles = scale * np.expm1(-shape * np.log1p(-np.arange(0.5, size) / size)) / shape
        smoothed[heaviest[1:]] = np.minimum(np.log(weights[0] + quantiles), 0)
    top = smoothed.max()
    return smoothed - top - np.log(np.exp(smoothed - top).sum()), float(shape)


def _generalised_pareto(excess: np.ndarray) -> tuple[float, float]:
    """The shape and the scale of sorted values (Zhang and Stephens, 2009), with PSIS's weak prior."""
    count = len(excess)
    quartile = excess[int(len(excess) / 4 - 0.5)]
    if quartile <= excess[0]:
        return np.nan, np.nan
    points = 30 + int(count**0.5)
    rates = 1 / excess[-1] + (1 - np.sqrt(points / np.arange(0.5, points))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile = count * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(profile - profile.max()))
    shape = np.log1p(-rate * excess).mean()
    return np.nan_to_num((count * shape + 10 * 0.5) / (count + 10), nan=np.inf), -shape / rate
