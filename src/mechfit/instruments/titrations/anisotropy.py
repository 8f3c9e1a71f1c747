"""Records of a fluorescent probe's anisotropy, as it binds or is displaced."""

from typing import TYPE_CHECKING, Annotated, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import BindingRecord, column, condition, family_of, internal
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common import assay
from mechfit.instruments.common.series import DilutionSeries
from mechfit.instruments.titrations import artefacts, polarisation, policy
from mechfit.instruments.titrations.family import DisplacementFamily, ProbeFamily
from mechfit.language.continuous import LogNormal, Normal
from mechfit.language.distribution import Distribution, Number
from mechfit.language.recorder import Recorder
from mechfit.remedies import Remedy, Setting


class Polarised(DilutionSeries, assay.Stocked):
    if TYPE_CHECKING:
        probe: Number = None

    anisotropy: Number = column()
    intensity: Number = column(default=None)
    temperature: Number = condition("K", default=298.15)
    G: Number = condition(default=1, about="the instrument's factor on the perpendicular intensity")
    G_applied: Annotated[Literal["unknown", "yes", "no"], "whether a column of P or r has had G"] = "unknown"
    brightness: Number = condition(default=None, about="of the bound probe over the free, if it is known")
    intensity_below: Number = condition("uM", default=None, about="the titrant up to which it is fitted")
    intensities: Annotated[Literal["fitted", "ignored"], "fitted, they measure the brightness"] = "fitted"
    _scale: Number = internal("numbers")  # the intensity's magnitude

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.abs(self.anisotropy).max() > policy.MOST_ANISOTROPY:
            raise InputError("An anisotropy cannot exceed 1. Check the column, or divide it by 1,000.")
        series = family_of(self).series
        if not np.ptp(getattr(self, series)):
            raise InputError(f"The {series} has one concentration only, and a titration needs several.")
        if self.G <= 0 or (self.brightness is not None and self.brightness <= 0):
            raise InputError("G and brightness must be above zero.")
        if self.intensity is not None and self._scale is None:
            self._set(_scale=assay.magnitude(np.abs(self.intensity).max()))

    def observe(self, m: Recorder, bound: Array) -> None:
        """Fit the anisotropy and any intensity, given the share of the probe that is bound.

        The anisotropy is the mean over the free probe, the bound probe and the titrant, each by its light.
        """
        m.require(
            self.G_applied != "unknown" or self.G == 1,
            "G is not 1, but the data are no raw intensities, and most readers apply G themselves.",
            Remedy.of("If yours did", Setting("G_applied", "yes")),
            Remedy.of("If it took G as 1", Setting("G_applied", "no")),
        )
        series = family_of(self).series
        titrant = getattr(self, series)
        along = titrant / jnp.max(titrant)
        with_intensity = self.intensity is not None and self.intensities == "fitted"
        brightness = 1.0 if self.brightness is None else self.brightness
        if self.brightness is None and not with_intensity:
            brightness = jnp.exp(artefacts.brightness(m))
        glow: Number = 0.0  # the titrant's own light, in units of the free probe's
        if with_intensity:
            if self.brightness is None:
                about = "brightness of the bound probe over the free"
                brightness = m.nuisance("Q", LogNormal(1, 0.7), about=about, role=Role.BRIGHTNESS)
            about = "that of the free probe"
            free = m.nuisance("intensity_free", LogNormal(self._scale, 1.5), about=about, role=Role.GAIN)
            about = "light from the most titrant, over that"
            glow = m.nuisance("glow", Normal(0, 0.3), about=about, role=Role.BASELINE)
            glow *= along
            usual = LogNormal(0.02 * self._scale, 2)
            intensity_noise = m.nuisance("intensity_noise", usual, about="in each well", role=Role.NOISE)

        def anisotropy_of(name: str, usual: float, what: str) -> Array:
            return m.nuisance(name, Normal(usual, 0.2), about=f"anisotropy of {what}", role=Role.BASELINE)

        r_free = anisotropy_of("r_free", 0.1, "the free probe")
        r_bound = anisotropy_of("r_bound", 0.2, "the bound probe")
        light = 1 - bound + brightness * bound
        r = ((1 - bound) * r_free + brightness * bound * r_bound) / light
        m.expose("filled", bound.max())
        m.expose("displaced", 1 - bound.min() / bound.max())
        r += self._of_the_titrant(m, r - r_free, along)
        if with_intensity:
            emitted = jnp.maximum(glow, 0)  # a titrant that only absorbs dims both polarisations alike
            r_glow = anisotropy_of("r_glow", 0.2, "the titrant's own light")
            r = (light * r + emitted * r_glow) / (light + emitted)
        light += glow
        if self.G_applied == "no":
            r, light = polarisation.uncorrected(r, light, self.G)

        def observe(name: str, noise: Distribution, use: Number = True) -> None:
            x = jnp.log10(titrant.clip(jnp.max(titrant) * 1e-6))
            x_label = f"log10 of {series} (µM)"
            m.observe(name, noise, getattr(self, name), use=use, point="well", x=x, x_label=x_label)

        if with_intensity:
            use = True if self.intensity_below is None else titrant < self.intensity_below
            observe("intensity", Normal(free * light, intensity_noise), use)
        noise = m.nuisance("noise", LogNormal(0.003, 1.5), about="noise in each anisotropy", role=Role.NOISE)
        observe("anisotropy", self.noise_about(m, r, noise, grows=False))

    def _of_the_titrant(self, m: Recorder, rise: Array, along: Array) -> Array:
        """What it does to the anisotropy beside binding, given the `rise` that binding gives."""
        raise NotImplementedError


class ProbeTitration(Polarised, BindingRecord, family=ProbeFamily()):
    """A fluorescent probe with more and more of its ligand."""

    ligand: Number = column("uM")
    probe: Number = condition("uM", default=None, about="its concentration, if it is more than a trace")

    def _of_the_titrant(self, m: Recorder, rise: Array, along: Array) -> Array:
        lost = rise - rise / (1 + artefacts.hook(m) * along)
        return artefacts.nonspecific(m) * rise[jnp.argmax(along)] * along - lost


class Displacement(Polarised, family=DisplacementFamily()):
    """A probe and its receptor, with more and more of a competitor."""

    competitor: Number = column("uM")
    receptor: Number = condition("uM", about="its total concentration")
    probe: Number = condition("uM", about="its total concentration")
    probe_Kd: Number = condition("uM", default=None, about="unless a direct titration is fitted too")
    probe_Kd_error: Number = condition("%", default=15, about="its standard error")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(
            each is None or each > 0
            for each in (self.receptor, self.probe, self.probe_Kd, self.probe_Kd_error)
        ):
            raise InputError("receptor, probe, probe_Kd and its error must be above zero.")

    def true(self, m: Recorder, name: str) -> Number:
        """The concentration `name` as it really is. That of the competitor is what has dissolved."""
        added = super().true(m, name)
        return artefacts.dissolved(m, added) if name == "competitor" else added

    def _of_the_titrant(self, m: Recorder, rise: Array, along: Array) -> Array:
        return artefacts.interference(m) * rise[jnp.argmin(along)] * along
