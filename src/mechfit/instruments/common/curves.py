"""Several curves in one experiment: telling them apart, averaging dense ones, and their noise."""

import copy
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import column, internal
from mechfit.data.roles import Role
from mechfit.data.sizes import size_for
from mechfit.errors import InputError
from mechfit.instruments.common.assay import FEWEST_POINTS, Assay, magnitude
from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Number
from mechfit.language.marginal import Marginal
from mechfit.language.recorder import Recorder

MOST_CURVES = 400
_MOST_PADDED = 128  # places; with more, sampling the added ones would cost as much as compiling does
_NEW_CURVE = 0.25  # of the range; a step back by more starts a curve, and a smaller one is jitter

Noise = Annotated[Literal["correlated", "independent"], "independent is least squares, and overconfident"]


def codes(*labels: Number) -> np.ndarray:
    """A number from zero for each combination, in the order in which they first appear."""
    places: dict[tuple, int] = {}
    given = [np.asarray(each).tolist() for each in labels if each is not None]
    return np.array([places.setdefault(key, len(places)) for key in zip(*given, strict=True)], int)


def curve_of_each_row(x: np.ndarray, *labels: Number) -> np.ndarray:
    """Each row's curve. Those with the same labels may stand end to end, or take turns."""
    groups = codes(np.zeros(len(x)), *labels)
    later = np.zeros(len(x), int)
    for rows in members(groups):
        rising = np.median(np.diff(x[rows], prepend=x[rows[0]])) >= 0
        steps = np.diff(x[rows]) if rising else -np.diff(x[rows])
        starts = np.append(False, steps < -_NEW_CURVE * np.ptp(x[rows]))
        counts = np.unique(x[rows], return_counts=True)[1]
        if starts.any() and 3 * (starts.sum() + 1) <= len(rows):
            later[rows] = np.cumsum(starts)
        elif not np.ptp(counts):
            later[rows[np.argsort(x[rows], kind="stable")]] = np.arange(len(rows)) % counts[0]
    return codes(groups, later)


def members(curve: np.ndarray) -> list[np.ndarray]:
    """The rows of each curve."""
    order = np.argsort(curve, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(curve[order])) + 1)


def averaged(columns: Mapping[str, Number], curve: np.ndarray, bins: np.ndarray, x: str) -> dict[str, Number]:
    """The mean of each column in each bin of each curve, with the bin's count and its spread along `x`."""
    keys, place, count = np.unique(curve * (bins.max() + 1) + bins, return_inverse=True, return_counts=True)
    means = {n: np.bincount(place, each) / count for n, each in columns.items() if each is not None}
    for name in (name for name in means if all(not np.ptp(columns[name][own]) for own in members(curve))):
        means[name][place] = columns[name]  # a label, which must not gain a rounding error
    spread = np.sqrt(np.bincount(place, (columns[x] - means[x][place]) ** 2) / count)
    return means | {"curve": keys // (bins.max() + 1) + 1, "_count": count, "_spread": spread}


def binned(x: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each point's bin. If there are no more points than bins, each has its own."""
    return np.argsort(np.argsort(x, kind="stable")) if len(x) <= len(edges) + 1 else np.searchsorted(edges, x)


class Curves(Assay):
    """Its rows are in order within each curve. A subclass's `build` averages them once, and sets `_count`."""

    curve: Number = column(default=None)
    leave_out: Annotated[tuple[int, ...], "curves not fitted, counted from 1"] = ()
    _count: Number = internal("numbers")  # of the readings in each row
    _spread: Number = internal("numbers")  # their standard deviation along x
    _scale: Number = internal("numbers")  # the magnitude of the signal's range
    _level: Number = internal("numbers")  # that of the signal itself
    _rows: Number = internal("numbers")  # by curve and place
    _kept: Number = internal("numbers")  # likewise: whether a place holds a row of a curve that is fitted
    _places: Number = internal("numbers")
    _raw: object = internal("attachment")  # for figures

    _window: ClassVar[tuple[str, ...]] = ()  # the conditions that choose which readings are fitted
    _takes_padding = True

    def _lay_out(self, signal: Number, within: Number = True, by: Number = None) -> None:
        """A row of the layout has coefficients of its own. Only readings `within` are fitted."""
        curve = self.curve
        count = int(curve.max())
        if count > MOST_CURVES:
            raise InputError(f"It has {count:,} curves, and the limit is {MOST_CURVES}. Give fewer at once.")
        if not all(1 <= each <= count for each in self.leave_out):
            raise InputError(f"leave_out must name curves from 1 to {count}.")
        groups = members(curve if by is None else by)
        kept = ~np.isin(curve, self.leave_out) & within
        if kept.sum() < FEWEST_POINTS:
            raise InputError("Too few points are left to fit. Widen the window, or leave out fewer curves.")
        longest = max(map(len, groups))
        rows = np.array([np.pad(each, (0, longest - len(each)), "edge") for each in groups])
        filled = np.arange(longest) < np.array([[len(each)] for each in groups])
        places = np.flatnonzero(filled)[np.argsort(rows[filled])]
        self._set(_rows=rows * 1.0, _kept=(filled & kept[rows]) * 1.0, _places=places * 1.0)
        if self._scale is None:
            span = max(np.ptp(signal[each]) for each in members(curve))
            self._set(_scale=magnitude(span), _level=magnitude(np.abs(signal).max()))

    def padded(self) -> Self:
        """The layout has the window, so fits of other windows need no compilation of their own."""
        plain = copy.copy(self)
        plain._set(**dict.fromkeys(self._window), leave_out=())
        return plain

    def _lengthened(self, longest: int) -> Self:
        """Every curve gets as many places, and the table a row for each place."""
        count, width = self._rows.shape
        padded_width = self._padded_width(longest)
        longer = self._repeating_last_row(count * padded_width)
        more = [(0, 0), (0, padded_width - width)]
        curve, place = np.divmod(self._places, width)
        by_row = {"_places": curve * padded_width + place, "_count": self._count, "_spread": self._spread}
        for name, values in by_row.items():
            if values is not None:
                longer._set(**{name: np.pad(values, (0, count * padded_width - len(values)), "edge")})
        longer._set(_rows=np.pad(self._rows, more, "edge"), _kept=np.pad(self._kept, more))
        return longer

    def _padded_width(self, longest: int) -> int:
        count, width = self._rows.shape
        padded = size_for(width, longest // count)
        return padded if count * padded <= _MOST_PADDED else width

    def _between(self, x: Number, since: Number, until: Number) -> Number:
        return (x >= (-np.inf if since is None else since)) & (x <= (np.inf if until is None else until))

    def by_curve(self, values: Number) -> Number:
        """A column, with a row for each curve. Whatever is no column stays as it is."""
        return jnp.asarray(values)[jnp.asarray(self._rows, int)] if np.ndim(values) else values

    def _by_row(self, values: Number) -> Array:
        return jnp.broadcast_to(values, jnp.shape(self._rows)).ravel()[jnp.asarray(self._places, int)]

    @property
    def used(self) -> np.ndarray:
        """Which rows are fitted, for the checks and figures."""
        return np.ravel(self._kept)[np.asarray(self._places, int)] > 0

    def height(self, signal: np.ndarray) -> float:
        """The largest range of any curve, where it is fitted."""
        used = self.used
        own = (rows[used[rows]] for rows in members(self.curve))
        return max(float(np.ptp(signal[rows])) for rows in own if len(rows))

    def _size(
        self, m: Recorder, name: str, role: Role, typical: Number, about: str, doubt: float = 2.0
    ) -> Array:
        """A nuisance in the signal's unit, which is usually about that share of its range."""
        return m.nuisance(name, LogNormal(typical * self._scale, doubt), about=about, role=role)

    def _wander(self, m: Recorder) -> Array:
        """Neighbouring points understate a smooth drift, so this prior leans against a very small value."""
        about = "how far each curve strays at random over its length"
        return self._size(m, "wander", Role.WANDER, 0.008, about, 1.1)

    def _steps(self, x: Array) -> Array:
        """Each step's share of the variance of a random walk along `x`."""
        return jnp.abs(jnp.diff(x, prepend=x[:, :1])) / jnp.ptp(x, axis=1).max()

    def _observe(
        self,
        m: Recorder,
        name: str,
        mean: Number,
        basis: Sequence[Number],
        *,
        sd: Number = None,
        wander: Number = None,
        common: Number = None,
        usual: Sequence[float] = (),
        **shown: Any,
    ) -> None:
        """Each of `basis` is a shape that every curve has, times its prior standard deviation.

        In a simulation the first few have their `usual` coefficients, in units of that.
        """
        if sd is None:
            of_one_reading = self._size(m, "noise", Role.NOISE, 0.01, "noise in one reading")
            sd = of_one_reading / jnp.sqrt(self.by_curve(self._count))
        rows = jnp.asarray(self._rows, int)
        use = jnp.asarray(self._kept) > 0
        shapes = jnp.stack([jnp.broadcast_to(each, rows.shape) for each in basis])
        places = jnp.asarray(self._places, int)
        noise = Marginal(
            mean, shapes, sd, rows, use, places, wander, common, jnp.array(usual) if usual else None
        )
        m.observe(name, noise, getattr(self, name), use=self._by_row(use), **shown)
