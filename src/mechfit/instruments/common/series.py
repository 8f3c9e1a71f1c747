"""The record of a series of dilutions, and what goes wrong in any such series, whatever is measured in it."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import Record, family_of, internal
from mechfit.language import rowwise
from mechfit.language.continuous import LogNormal, Normal
from mechfit.language.dilutions import Diluted
from mechfit.language.distribution import Distribution, Number
from mechfit.language.recorder import Recorder
from mechfit.language.runs import OfRuns

# A tube's error is largest where the curve is steep. Its other ingredients err too, so a plateau has this
# share of the largest.
_ON_A_PLATEAU = 0.4
_PASSED_ON = 0.6  # of the error of a tube that replicates share, to the dilutions that are made from it
_BIAS = 0.5  # of a pipette, which every step shares, over the random error of one step
# A failed well misses by about this share of the whole signal, and by at least so many times the noise.
_WILD_SHARE = 0.25
_WILD_NOISES = 6
_LEAST_CHANGE = 4  # times the noise; a signal that changes by less cannot make its noise change much


class _Layout(NamedTuple):
    order: Number  # of the readings, from the most concentrated
    places: Number  # of each reading in that order
    step: Number  # for each in that order, the twofold dilutions since the one before
    lower: Number  # each reading's neighbours on its own curve, or else the reading itself
    higher: Number
    per_log: Number  # one over their distance in the logarithm of the concentration, or zero
    has_tube: Number  # it is no blank


class DilutionSeries(Record):
    """A record with one reading in each row, at the concentration in the column that its family's `series`
    names. Readings at one concentration may come from one tube."""

    _layout: Number = internal("derived")
    _takes_padding = True

    def __post_init__(self) -> None:
        super().__post_init__()
        concentration = getattr(self, family_of(self).series)
        object.__setattr__(self, "_layout", np.array(_laid_out(concentration, self._curves()), float))

    def _curves(self) -> np.ndarray | None:
        """What tells apart the readings that differ in more than that concentration."""
        return None

    def _repeating_last_row(self, rows: int) -> Self:
        """The added rows come last in the order, so that no reading's forecast depends on them."""
        longer = super()._repeating_last_row(rows)
        layout = _Layout(*np.take(self._layout, np.arange(rows), axis=1, mode="clip"))
        added = np.arange(self._layout.shape[1], rows)
        layout.order[added] = added
        layout.places[added] = added
        layout.step[added] = 0
        object.__setattr__(longer, "_layout", np.array(layout))
        return longer

    @rowwise.vouched()
    def noise_about(
        self, m: Recorder, mean: Array, sd: Number, *, use: Number = None, grows: bool = True
    ) -> Distribution:
        """Normal noise, with the artefacts of pipetting and reading such a series.

        `use` is as for `m.observe`. Say `grows=False` if the noise cannot grow with the signal, or `sd` does.
        The checks get the greatest `change` of the mean from the first concentration, with its sign.
        """
        changes = mean - mean[jnp.argmin(getattr(self, family_of(self).series))]
        m.expose("change", changes[jnp.argmax(jnp.abs(changes))])
        if grows:
            sd = sd * _growth(m, mean, sd)
        allowed = [m.allows(name) for name in ("pipetting", "dilutions", "outliers")]
        if not any(allowed):
            return Normal(mean, sd)
        layout = _Layout(*self._layout)
        slope = (mean[layout.higher.astype(int)] - mean[layout.lower.astype(int)]) * layout.per_log
        steepest = jnp.sqrt(jnp.max(slope**2) + 1e-200)
        shape = jnp.sqrt((slope / steepest) ** 2 + _ON_A_PLATEAU**2) * layout.has_tube
        usual_sd = _mean_over_rows(m, sd)
        shared = _pipetting(m) * usual_sd / jnp.sqrt(_mean_over_rows(m, shape**2) + 1e-200)
        compounding = jnp.sqrt((_dilutions(m) * steepest) ** 2 + (_PASSED_ON * shared) ** 2 + 1e-200)
        return Diluted(
            mean,
            sd,
            layout.order.astype(int),
            layout.places.astype(int),
            layout.step,
            of_tube=shared * shape,
            of_step=compounding * slope / steepest,
            bias=_BIAS,
            wild=_outliers(m) if m.allows("outliers") else None,
            reach=jnp.hypot(_WILD_SHARE * jnp.ptp(mean), _WILD_NOISES * usual_sd),
            use=use,
        )

    def _read_by(self, run: np.ndarray) -> None:
        """Put the readings in the order that `_noise_of_runs` needs."""
        layout = _Layout(*self._layout)
        order = layout.order.astype(int)
        order = order[np.argsort(run[order], kind="stable")]
        step = np.diff(run[order], prepend=np.nan) != 0
        by_run = layout._replace(order=order, places=np.argsort(order), step=step)
        object.__setattr__(self, "_layout", np.array(by_run, float))

    @rowwise.vouched()
    def _noise_of_runs(self, m: Recorder, mean: Array, sd: Number, effects: Array) -> Distribution:
        """In place of `noise_about`, for runs that each have a series of their own, and these `effects`."""
        sd = sd * _growth(m, mean, sd)
        layout = _Layout(*self._layout)
        return OfRuns(
            mean,
            sd,
            layout.order.astype(int),
            layout.places.astype(int),
            layout.step,
            of_tube=0.0,
            of_step=0.0,
            bias=0.0,
            wild=_outliers(m) if m.allows("outliers") else None,
            reach=jnp.hypot(_WILD_SHARE * jnp.ptp(mean), _WILD_NOISES * _mean_over_rows(m, sd)),
            effects=effects,
        )


def _mean_over_rows(m: Recorder, values: Number) -> Array:
    """Without any padding."""
    return jnp.mean(values, where=m._is_real if jnp.ndim(values) else None)


def stock_error(m: Recorder) -> Array:
    """The artefact of a stock that is not as stated. Its size is the logarithm of true over stated."""
    # A careful weighing errs by too little to matter, and a hasty one by 5 to 10%. No curve can show it.
    return m.artefact(
        "stock",
        Normal(0, 0.07),
        probability=0.15,
        label="An error in the stock",
        about="every concentration is off by the same factor",
        size="logarithm of the true over the stated concentration",
        control="Measure the stock's concentration by a second method.",
    )


def _pipetting(m: Recorder) -> Array:
    # Pipetting a few microlitres errs by 2 to 10%, which is often more than the reader's own noise.
    return m.artefact(
        "pipetting",
        LogNormal(1.8, 0.7),
        probability=0.15,
        label="Errors that replicates share",
        about="the readings at one concentration come from one tube, and share its error",
        size="a tube's error over the noise of one reading",
        control="Make each replicate from a dilution series of its own.",
    )


def _dilutions(m: Recorder) -> Array:
    # Poor mixing, or liquid on the outside of a tip, costs a few per cent at each transfer.
    return m.artefact(
        "dilutions",
        LogNormal(0.03, 0.6),
        probability=0.09,
        label="Errors that compound",
        about="each dilution passes its error on to all that are made from it",
        size="relative error of one twofold dilution",
        control="Make every concentration from the stock, or dilute a dye in the same way and read it.",
    )


def _outliers(m: Recorder) -> Array:
    # A bubble or a missed addition spoils a well or two in one plate of several.
    return m.artefact(
        "outliers",
        LogNormal(0.06, 0.6),
        probability=0.15,
        label="Failed readings",
        about="a few readings are simply wrong, as with a bubble or a missed addition",
        size="odds that a reading fails",
        control="Repeat the readings that lie far from the curve.",
    )


def _growth(m: Recorder, mean: Array, sd: Number) -> Number:
    """Each reading's noise, over that half way up the curve."""
    if not m.allows("growing_noise"):
        return 1.0
    # Lamps err in proportion to the signal, and pipettes to its change, so one end of a curve is often a few
    # times noisier than the other. That is more often the end with the larger signal.
    growth = m.artefact(
        "growing_noise",
        Normal(0.5, 1.4),
        probability=0.2,
        label="Noise that changes with the signal",
        about="one end of the curve is noisier than the other",
        size="logarithm of the largest signal's noise over that of the least",
        control="Read several replicates at both ends of the curve.",
    )
    sizes = jnp.abs(mean)
    reach = jnp.maximum(jnp.ptp(sizes), _LEAST_CHANGE * _mean_over_rows(m, sd))
    return jnp.exp(growth / reach * (sizes - (sizes.min() + sizes.max()) / 2))


def _laid_out(concentration: np.ndarray, curves: np.ndarray | None) -> _Layout:
    has_tube = concentration > 0
    # A blank is put one twofold dilution below the rest.
    least = concentration[has_tube].min() if has_tube.any() else 1.0
    logs = np.log(np.maximum(concentration, least / 2))
    order = np.argsort(-logs, kind="stable")
    step = -np.diff(logs[order], prepend=logs[order[:1]]) / np.log(2)
    lower = np.arange(len(logs))
    higher = np.arange(len(logs))
    curves = np.zeros(len(logs)) if curves is None else curves
    for curve in np.unique(curves):
        rows = np.flatnonzero(has_tube & (curves == curve))
        levels, firsts, level = np.unique(logs[rows], return_index=True, return_inverse=True)
        lower[rows] = rows[firsts[np.maximum(level - 1, 0)]]
        higher[rows] = rows[firsts[np.minimum(level + 1, len(levels) - 1)]]
    apart = logs[higher] - logs[lower]
    return _Layout(
        order, np.argsort(order), step, lower, higher, 1 / np.where(apart > 0, apart, np.inf), has_tube
    )
