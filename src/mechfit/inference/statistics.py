"""Statistics of draws and of their weights, as ArviZ computes them, but without its slow import."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

_LEAST_DRAWS = 4  # in a chain, for its halves to have a variance
_FEW_LAGS = 32  # within which most draws forget each other; so many are found fastest one by one
_LEAST_TAIL = 5  # draws, to fit a Pareto distribution to


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[-1] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=-2, dtype=float)


def split_r_hat(draws: np.ndarray) -> np.ndarray:
    """Of draws by chain, along any leading axes (Vehtari et al., 2021)."""
    if draws.shape[-1] < _LEAST_DRAWS:
        return np.full(draws.shape[:-2], np.nan)
    halves = _halves(draws)
    length = halves.shape[-1]
    means = halves.mean(axis=-1)
    halves -= means[..., None]
    within = np.vecdot(halves, halves).mean(axis=-1) / (length - 1)
    return np.sqrt(means.var(axis=-1, ddof=1) / within + 1 - 1 / length)


def ess(draws: np.ndarray) -> np.ndarray:
    """For the mean of draws by chain, along any leading axes (Vehtari et al., 2021)."""
    if draws.shape[-1] < _LEAST_DRAWS:
        return np.full(draws.shape[:-2], np.nan)
    halves = _halves(draws.reshape(-1, *draws.shape[-2:]))
    means = halves.mean(axis=2)
    halves -= means[..., None]
    between = means.var(axis=1, ddof=1)
    with np.errstate(invalid="ignore"):
        times, has_ended = _correlation_times(halves, between, _FEW_LAGS)
        if not has_ended.all():
            rest = ~has_ended
            times[rest], _ = _correlation_times(halves[rest], between[rest], halves.shape[2])
    count = halves[0].size
    is_constant = (between == 0) & np.isnan(times)
    sizes = np.where(is_constant, count, count / np.maximum(times, 1 / np.log10(count)))
    return sizes.reshape(draws.shape[:-2])


def _correlation_times(deviations: np.ndarray, between: np.ndarray, lags: int) -> tuple[np.ndarray, ...]:
    """By Geyer's initial monotone sequence, with whether that ends within so many lags.

    The deviations from each chain's mean are by quantity, chain and draw. Those means vary by `between`.
    """
    length = deviations.shape[2]
    lags = min(lags, length)
    covariance = _lagged_products(deviations, lags) / length
    variance = covariance[:, :1]
    correlation = 1 - (variance * length / (length - 1) - covariance) / (variance + between[:, None])
    correlation[:, 0] = 1
    pairs = correlation[:, : 2 * max((lags - 1) // 2, 1)].reshape(len(correlation), -1, 2).sum(axis=2)
    is_end = ~(pairs > 0)
    has_ended = is_end.any(axis=1)
    is_end[:, -1] = True
    end = is_end.argmax(axis=1)
    rows = np.arange(len(end))
    last = correlation[rows, 2 * end]
    last = np.where(pairs[rows, end] >= 0, last, np.maximum(last, 0))
    is_before = np.arange(pairs.shape[1]) < end[:, None]
    times = 2 * np.sum(np.minimum.accumulate(pairs, axis=1), axis=1, where=is_before) - 1 + last
    return np.where(np.isnan(pairs[:, 0]), np.nan, times), has_ended


def _lagged_products(deviations: np.ndarray, lags: int) -> np.ndarray:
    """Their sums at each lag, averaged over the chains."""
    length = deviations.shape[2]
    if lags <= _FEW_LAGS:
        padded = np.concatenate([deviations, np.zeros((*deviations.shape[:2], lags - 1))], axis=2)
        return np.vecdot(sliding_window_view(padded, length, axis=2), deviations[:, :, None]).mean(axis=1)
    size = fft.next_fast_len(length + lags, real=True)
    spectra = fft.rfft(deviations, size)
    return fft.irfft(np.mean(spectra.real**2 + spectra.imag**2, axis=1), size)[:, :lags]


def pareto_smoothed(log_weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Normalised log-weights whose heaviest are replaced by their fitted tail's quantiles, and its Pareto k.

    This is PSIS (Vehtari et al., 2024). Where the tail is too short or is tied, k is infinite or NaN.
    """
    smoothed = log_weights - log_weights.max()
    count = len(log_weights)
    size = int(min(3 * count**0.5, count / 5))
    heaviest = np.argpartition(smoothed, -size - 1)[-size - 1 :]
    heaviest = heaviest[np.argsort(smoothed[heaviest])]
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
    weights = np.exp(profile - profile.max())
    rate = rates @ weights / weights.sum()
    shape = np.log1p(-rate * excess).mean()
    return np.nan_to_num((count * shape + 10 * 0.5) / (count + 10), nan=np.inf), -shape / rate
