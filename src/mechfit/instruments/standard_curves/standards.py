"""The record of a plate's standards, and how they are read."""

from collections.abc import Callable, Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import column, condition, internal
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common.series import DilutionSeries
from mechfit.instruments.standard_curves import artefacts, policy
from mechfit.instruments.standard_curves.family import StandardCurves
from mechfit.instruments.standard_curves.wells import Sample
from mechfit.language import rowwise
from mechfit.language.continuous import LogNormal, LogUniform, Normal
from mechfit.language.dilutions import Diluted
from mechfit.language.distribution import Distribution, Number
from mechfit.language.recorder import Recorder

_STEP = 1e-3  # of the concentration's logarithm, over which the curve's slope is taken
_BIAS = 0.7  # of a pipette, which every step of the series shares, over the random error of one step
_WATCHED = {"low": 0.1, "middle": 0.5, "high": 0.9}  # of the way along the standards, in logarithms

type Curve = Callable[[Array], Array]


class Standards(DilutionSeries, family=StandardCurves()):
    """A plate's standards. Its other wells are not fitted, but are read off the curve afterwards."""

    concentration: Array = column()
    signal: Array = column()
    scale: Number = condition(default=None, about="the size of the signal, if not the nearest power of ten")
    _unit: str = internal("link", "")
    _signal_unit: str = internal("link", "")
    _samples: Sequence[Sample] = internal("attachment", ())

    def __post_init__(self) -> None:
        """Only the signal's order of magnitude reaches the priors, as its unit would."""
        if self.scale is None:
            size = np.abs(np.asarray(self.signal, float)).max(initial=0)
            object.__setattr__(self, "scale", 10 ** np.round(np.log10(size)) if size else 1.0)
        super().__post_init__()
        if self.concentration.min() < 0 or not self.concentration.max() > 0:
            raise InputError("The standards need concentrations above zero, and none may be below it.")

    @property
    def unit(self) -> str:
        """Of the concentrations, as the file has it."""
        return self._unit

    @property
    def lowest(self) -> Array:
        """The least concentration above zero."""
        return jnp.min(jnp.where(self.concentration > 0, self.concentration, jnp.inf))

    @property
    def highest(self) -> Array:
        return jnp.max(self.concentration)

    def level(self, m: Recorder, name: str, about: str) -> Array:
        """Declare a signal of which nothing is known but its order of magnitude."""
        prior = Normal(0, 5 * self.scale)
        return m.nuisance(name, prior, unit=self._signal_unit, about=about, role=Role.BASELINE)

    def observe(self, m: Recorder, curve: Curve) -> None:
        """`curve` gives the signal at any concentrations. It must only rise, or only fall."""
        zero = curve(jnp.zeros(()))
        hook = artefacts.hook(m)

        def seen(concentration: Array) -> Array:
            return zero + (curve(concentration) - zero) / (1 + hook * (concentration / self.highest) ** 2)

        for name, along in _WATCHED.items():
            level = seen(self.lowest * (self.highest / self.lowest) ** along)
            about = f"the curve {along:.0%} of the way along the standards"
            m.derive(
                f"signal_{name}", level, unit=self._signal_unit, about=about, role=Role.AMPLITUDE, of=name
            )
        mean = seen(self.concentration)
        slope = (seen(self.concentration * np.exp(_STEP)) - mean) / _STEP
        sd = self._noise(m, mean)
        pipetting = artefacts.pipetting(m)
        noise = self._about(m, mean, sd(mean), slope, pipetting)
        x = jnp.log10(jnp.maximum(self.concentration, self.lowest / policy.BEYOND))
        label = "log10 of the concentration"
        m.observe("signal", noise, self.signal, x=x, x_label=label, unit=self._signal_unit, point="standard")

        span = self.highest / self.lowest * policy.BEYOND**2
        grid = self.lowest / policy.BEYOND * span ** np.linspace(0, 1, policy.GRID)
        m.expose("grid", grid)
        m.expose("curve", seen(grid))
        m.expose("noise", sd(seen(grid)))
        m.expose("pipetting", pipetting)
        m.expose("allowed", [m.allows(name) for name in artefacts.OF_SAMPLES])

    def _noise(self, m: Recorder, mean: Array) -> Curve:
        """The reader's own noise is all that is left at the least signal. The rest grows with the signal."""
        prior = LogUniform(1e-5 * self.scale, 10 * self.scale)
        about = "noise at the greatest signal"
        scatter = m.nuisance("scatter", prior, unit=self._signal_unit, about=about, role=Role.NOISE)
        about = "share of the signal's range over which the noise nearly doubles"
        floor = m.nuisance("noise_floor", LogNormal(0.2, 2), about=about, role=Role.VARIATION)

        def sd(signal: Array) -> Array:
            height = jnp.maximum(signal - mean.min(), 0) / (jnp.ptp(mean) + 1e-300)
            return scatter * jnp.sqrt((floor**2 + floor * height + height**2) / (floor**2 + floor + 1))

        return sd

    @rowwise.vouched()
    def _about(self, m: Recorder, mean: Array, sd: Array, slope: Array, pipetting: Array) -> Distribution:
        """`slope` is by the logarithm of the concentration."""
        allowed = [m.allows(name) for name in ("pipetting", "dilutions", "outliers", "blank")]
        if not any(allowed):
            return Normal(mean, sd)
        order, places, step = self._layout[:3]
        return Diluted(
            mean,
            sd,
            order.astype(int),
            places.astype(int),
            step,
            of_tube=jnp.where(self.concentration > 0, pipetting * slope, artefacts.blank(m) * sd),
            of_step=artefacts.dilutions(m) * slope,
            bias=_BIAS,
            wild=artefacts.outliers(m) if m.allows("outliers") else None,
            reach=jnp.hypot(policy.WILD_SHARE * (mean - mean.min()), policy.WILD_NOISES * sd),
        )
