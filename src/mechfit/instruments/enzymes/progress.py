"""The record of an enzyme's progress curves, and what besides turnover is in them."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data import units
from mechfit.data.record import column, condition, internal
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common import curves
from mechfit.instruments.common.chemistry import CONCENTRATIONS
from mechfit.instruments.common.policy import PIPETTING
from mechfit.instruments.enzymes import policy
from mechfit.instruments.enzymes import progress_artefacts as artefacts
from mechfit.instruments.enzymes.assay import EnzymeAssay
from mechfit.instruments.enzymes.family import ProgressFamily
from mechfit.instruments.enzymes.intake import rise
from mechfit.language.continuous import LogNormal, Normal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder

type Left = Callable[[Array, Array, Array, Array], Array]


class ProgressCurves(curves.Curves, EnzymeAssay, family=ProgressFamily()):
    """A signal against time, for each well of an enzyme assay."""

    time: Number = column("s")
    signal: Number = column()
    substrate: Number = column("uM")
    inhibitor: Number = column("uM", default=None)
    enzyme: Number = column("uM", default=None)
    gain: Number = condition(default=None, about="the signal for each µM, if there are no standards")
    bend: Number = condition(default=0, about="the share of that gain which is lost for each µM")
    since: Number = condition("s", default=None, about="the first time that is fitted")
    until: Number = condition("s", default=None, about="the last time that is fitted")
    follows: Annotated[Literal["product", "substrate"], "by default, product if the signal rises"] = "product"
    noise: curves.Noise = "correlated"
    rate_unit: str = internal("link", "uM/s")
    _gain_error: Number = internal("numbers")
    _sign: Number = internal("numbers")  # of the gain
    _unit: str = internal("link", "")
    _kinds: Number = internal("numbers")  # one well of each set of replicates, which share a course
    _kind: Number = internal("numbers")  # each well's place among those
    _averaged: bool = internal("link", False)  # whether any row is a mean of several readings
    _bend_is_known: bool = internal("link", False)

    _window: ClassVar = ("since", "until")

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.any(self.time < 0):
            raise InputError(
                "A time is below zero. Count from the start of the reaction, or from the first reading."
            )
        if not np.any(self.substrate * (1 if self.enzyme is None else self.enzyme)) or self.gain == 0:
            raise InputError("No well has both substrate and enzyme, or the gain is zero. Check them.")
        self._set(_bend_is_known=bool(self.bend))
        if self._count is not None:
            self._lay_out(self.signal, self._between(self.time, self.since, self.until))
            columns = self.time, self._spread, self.substrate, self.inhibitor, self.enzyme
            held = np.hstack([each[self._rows.astype(int)] for each in columns if each is not None])
            _, kinds, kind = np.unique(held, axis=0, return_index=True, return_inverse=True)
            self._set(_kinds=kinds * 1.0, _kind=kind * 1.0, _averaged=bool(np.any(self._spread)))

    @classmethod
    def build(cls, fields: Mapping[str, Any]) -> Self:
        if fields.get("_count") is not None:
            return super().build(fields)
        given = super().build(fields)
        columns = {
            name: getattr(given, name) for name in ("time", "signal", "substrate", "inhibitor", "enzyme")
        }
        curve = curves.curve_of_each_row(
            given.time, given.curve, given.substrate, given.inhibitor, given.enzyme
        )
        if len(given.time) < 2 * (curve.max() + 1):
            raise InputError(
                "A curve needs several times. The column substrate must give its amount at the start."
            )
        fewer = curve.max() >= policy.MANY_WELLS and np.bincount(curve).max() > policy.BINS
        count = policy.FEWEST_BINS if fewer else policy.BINS
        edges = np.linspace(given.time.min(), given.time.max(), count + 1)[1:-1]
        edges = np.sort([*edges, *(each for each in (given.since, given.until) if each is not None)])
        bins = np.zeros(len(curve), int)
        for rows in curves.members(curve):
            bins[rows] = curves.binned(given.time[rows], edges)
        sign = np.sign(rise(columns | {"curve": curve}) or 1) * (1 if given.follows == "product" else -1)
        return super().build({**fields, **curves.averaged(columns, curve, bins, "time"), "_sign": sign})

    def _gain(self, m: Recorder) -> Number:
        if self.gain is None:
            usual = LogNormal(3 * self._scale / jnp.max(self.substrate), 2)
            return self._sign * m.nuisance(
                "gain_fitted", usual, about="the signal for each µM", role=Role.GAIN
            )
        if self.concentration_errors == "none" or (self._unit and units.convertible(self._unit, "uM")):
            return self.gain
        error = jnp.hypot(self.concentration_error / 100, 0 if self._gain_error is None else self._gain_error)
        return self.gain * m.nuisance(
            "gain_factor",
            LogNormal(1, error),
            about="true over stated gain",
            group=CONCENTRATIONS,
            role=Role.CONCENTRATION,
            of="standards",
        )

    def substrate_inhibition(self, m: Recorder) -> Array:
        """Km over Ks, as an artefact. Only the rate law can apply it."""
        return artefacts.substrate_inhibition(m)

    def product_inhibition(self, m: Recorder) -> Array:
        """Km over Kp, as an artefact. Only the rate law can apply it."""
        return artefacts.product_inhibition(m)

    def _signals(self, m: Recorder, left: Left) -> tuple[Array, Callable[[float, float], Array]]:
        """Of the reaction alone, and how they change with a well's shares of substrate and of enzyme."""

        def of_kinds(values: Number) -> Array:
            return self.by_curve(values + 0 * self.time)[jnp.asarray(self._kinds, int)]

        inhibitor = of_kinds(0 if self.inhibitor is None else self.true(m, "inhibitor"))
        start = of_kinds(self.true(m, "substrate") + 1e-12)
        activity = of_kinds(1 if self.enzyme is None else self.enzyme / jnp.max(self.enzyme))
        # Where a row is a mean over some time, two points suffice for it (Gauss's rule).
        sides = jnp.array([-1, 1] if self._averaged else [0])[:, None, None]
        times = jnp.maximum(of_kinds(self.time) + sides * of_kinds(self._spread), 0)
        gain = self._gain(m)
        end = jnp.max(self.time)
        times += end * artefacts.dead_time(m)
        working = times - end * artefacts.time_lost_to_a_lag(m, times / end)
        # Half of the uncatalysed loss is taken before the enzyme acts, and half after (Strang's splitting).
        rate = artefacts.uncatalysed(m) * self._scale / (jnp.abs(gain) * start.max() * end)
        spared = jnp.exp(-rate * working / 2)  # a cold plate or a coupled assay delays this too
        kind = jnp.asarray(self._kind, int)

        def by_well(by_side: Array) -> Array:
            """The mean of one side or two, which is faster so than by a reduction."""
            return ((by_side[0] + by_side[-1]) / 2)[kind]

        def signal(of_substrate: Array, of_enzyme: Array) -> tuple[Array, Array]:
            """In wells that got these shares of what they should have. Also what the enzyme has converted."""
            given = start * of_substrate
            on_each_side = jax.vmap(left, (0, None, None, 0))
            after = on_each_side(given * spared, inhibitor, activity * of_enzyme, working)
            followed = after * spared if self.follows == "substrate" else given - after * spared
            return by_well(gain * followed * (1 - self.bend * followed)), by_well(given * spared - after)

        mean, slope, converted = jax.linearize(signal, 1.0, 1.0, has_aux=True)
        m.expose("activity", gain * jnp.sum(converted[:, -1] - converted[:, 0]))
        return mean, slope

    def observe(self, m: Recorder, left: Left) -> None:
        """Fit the signals. `left(substrate, inhibitor, activity, time)` is the substrate that remains, in uM.

        Its arguments have a row for each well, and an activity of 1 is that of the wells with most enzyme.
        Each element stands for itself: to allow for artefacts, the substrate may differ along a row.
        """
        self._state_conditions(m)
        mean, slope = self._signals(m, left)
        time = self.by_curve(self.time)
        along = time / jnp.max(time)
        response = artefacts.evaporation(m, along)
        mean *= response
        if not self._bend_is_known and m.allows("saturating_detector"):
            mean, flattening = artefacts.saturating_detector(m, mean)
            response *= flattening
        if self.follows == "substrate":  # whose first reading shows how much a well really got
            about = "the signal of an empty well"
            mean += m.nuisance("background", Normal(0, 3 * self._level), about=about, role=Role.BASELINE)
            about = "by how much the wells' backgrounds differ"
            basis = [self._size(m, "offsets", Role.VARIATION, 0.02, about)]
            usual = []
        else:
            basis = [3 * self._level]
            usual = [0.01]
        if len(time) > 1:
            about = "relative error in filling a well"
            error = m.nuisance("pipetting", LogNormal(PIPETTING, 0.7), about=about, role=Role.PIPETTING)
            basis.append(error * response * slope(1.0, 0.0))
            if self.noise == "correlated":  # least squares gives every well the same enzyme
                basis.append(error * response * slope(0.0, 1.0))
        wander = self._wander(m) ** 2 * self._steps(time) if self.noise == "correlated" else None
        shown = {"x": self.time, "x_label": "time (s)", "point": "reading"}
        drift = artefacts.background_rate(m) * self._scale * along if m.allows("background_rate") else None
        self._observe(m, "signal", mean, basis, wander=wander, common=drift, usual=usual, **shown)
