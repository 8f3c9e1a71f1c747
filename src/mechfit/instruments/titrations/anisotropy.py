"""Records of a fluorescent probe's anisotropy, as it binds or is displaced."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.reading import Reading
from mechfit.data.record import column, condition, internal
from mechfit.errors import InputError
from mechfit.findings import Finding
from mechfit.instruments.common import assay
from mechfit.instruments.titrations import figures, findings, policy
from mechfit.language.continuous import LogNormal, Normal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder

_MEASURED = "parallel", "perpendicular", "intensity", "polarization", "anisotropy"
_SYNONYMS = {
    "parallel": r".*\b(parallel|para?|I ?vv)\b\)?",
    "perpendicular": r".*\b(perpendicular|perp|I ?vh)\b\)?",
    "intensity": "total( fluorescence)?",
    "polarization": "polarisation|m?P|FP",
    "anisotropy": "r|FA|mA",
}


class _Polarised(assay.Stocked):
    anisotropy: Number = column()
    intensity: Number = column(default=None)
    temperature: Number = condition("K", default=298.15)
    G: Number = condition(default=1, about="the instrument's factor on the perpendicular intensity")
    brightness: Number = condition(default=None, about="of the bound probe over the free, if it is known")
    intensity_below: Number = condition("uM", default=None, about="the titrant up to which it is fitted")
    intensities: Annotated[Literal["fitted", "ignored"], "fitted, they measure the brightness"] = "fitted"
    _scale: Number = internal("numbers")  # the intensity's magnitude

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.abs(self.anisotropy).max() > policy.MOST_ANISOTROPY:
            raise InputError("An anisotropy cannot exceed 1. Check the column, or divide it by 1,000.")
        if not np.ptp(getattr(self, self._series)):
            raise InputError(f"The {self._series} has one concentration only, and a titration needs several.")
        if self.G <= 0 or (self.brightness is not None and self.brightness <= 0):
            raise InputError("G and brightness must be above zero.")
        if self.intensity is not None and self._scale is None:
            self._set(_scale=assay.magnitude(np.abs(self.intensity).max()))

    @classmethod
    def read(cls, path: Path, settings: Mapping[str, str]) -> Reading:
        wanted = {cls._series: "uM"} | dict.fromkeys(_MEASURED, "")
        reading = Reading.of(cls._table(path, settings, wanted, optional=_MEASURED))
        given = {name: reading.fields.pop(name) for name in _MEASURED if name in reading.fields}
        G, derived = cls.parse(settings).get("G", reading.fields.get("G", 1.0)), dict[str, Any]()
        if {"parallel", "perpendicular"} <= given.keys():
            along, across = given["parallel"], G * given["perpendicular"]
            if np.any(along + 2 * across <= 0):
                raise InputError(
                    "A well's total intensity is zero or less. Write NA there, or check the blank."
                )
            derived = {"anisotropy": (along - across) / (along + 2 * across), "intensity": along + 2 * across}
            said = f"The anisotropy was worked out from the two intensities, with G={G:g}."
        if name := next((each for each in ("anisotropy", "polarization") if each in given), ""):
            thousandths = np.abs(given[name]).max() > policy.MOST_ANISOTROPY
            own = given[name] / (1000 if thousandths else 1)
            derived["anisotropy"] = own if name == "anisotropy" else 2 * own / (3 - own)
            said = f"The {name} was read as thousandths. " * bool(thousandths)
            said += "Polarization does not average over species, so anisotropy was worked out from it." * (
                name != "anisotropy"
            )
        if "anisotropy" not in derived:
            raise InputError(
                f"It needs a column of anisotropy or polarization, or two called parallel and perpendicular. "
                f"To name them, add --set columns={cls._series}_uM,anisotropy."
            )
        reading.fields |= {name: given[name] for name in given.keys() & {"intensity"}} | derived
        reading.findings += [Finding("info", "input", said.strip())] * bool(said)
        return reading

    def observe(self, m: Recorder, bound: Array) -> None:
        """Fit the anisotropy and any intensity, given the share of the probe that is bound."""
        titrant = getattr(self, self._series)
        shown: dict[str, Any] = {
            "x": jnp.log10(titrant.clip(jnp.max(titrant) * 1e-6)),
            "x_label": f"log10 of {self._series} (µM)",
        }
        Q: Any = 1.0 if self.brightness is None else self.brightness
        if self.intensity is not None and self.intensities == "fitted":
            if self.brightness is None:
                Q = m.nuisance("Q", LogNormal(1, 0.7), about="brightness of the bound probe over the free")
            free = m.nuisance("intensity_free", LogNormal(self._scale, 1.5), about="that of the free probe")
            glow = m.nuisance("glow", Normal(0, 0.3), about="light from the most titrant, over that")
            noise = m.nuisance("intensity_noise", LogNormal(0.02 * self._scale, 2), about="in each well")
            light = free * (1 + (Q - 1) * bound + glow * titrant / jnp.max(titrant))
            use = True if self.intensity_below is None else titrant < self.intensity_below
            m.observe("intensity", Normal(light, noise), self.intensity, use=use, point="well", **shown)
        r_free = m.nuisance("r_free", Normal(0.1, 0.2), about="anisotropy of the free probe")
        r_bound = m.nuisance("r_bound", Normal(0.2, 0.2), about="anisotropy of the bound probe")
        r = r_free + (r_bound - r_free) * Q * bound / (1 + (Q - 1) * bound)
        m.expose("filled", bound.max())
        m.expose("displaced", 1 - bound.min() / bound.max())
        m.expose("change", r[jnp.argmax(titrant)] - r[jnp.argmin(titrant)])
        noise = m.nuisance("noise", LogNormal(0.003, 1.5), about="noise in each anisotropy")
        m.observe("anisotropy", Normal(r, noise), self.anisotropy, point="well", **shown)


class ProbeTitration(_Polarised):
    """A fluorescent probe with more and more of its ligand."""

    ligand: Number = column("uM")
    probe: Number = condition("uM", default=None, about="its concentration, if it is more than a trace")

    _series: ClassVar = "ligand"
    _synonyms: ClassVar = _SYNONYMS | {"ligand": r"conc(entration)?\.?|protein|receptor|titrant"}
    _family: ClassVar = assay.Family(findings.OF_A_PROBE, [figures.anisotropy], ("Kd", "dG"))

    def _consumed(self) -> float:
        return 0.0 if self.probe is None else float(self.probe)


class Displacement(_Polarised):
    """A probe and its receptor, with more and more of a competitor."""

    competitor: Number = column("uM")
    receptor: Number = condition("uM", about="its total concentration")
    probe: Number = condition("uM", about="its total concentration")
    probe_Kd: Number = condition("uM", default=None, about="unless a direct titration is fitted too")
    probe_Kd_error: Number = condition("%", default=15, about="its standard error")

    _series: ClassVar = "competitor"
    _half: ClassVar = "IC50"
    _synonyms: ClassVar = _SYNONYMS | {"competitor": r"conc(entration)?\.?|inhibitor|compound|titrant|ligand"}
    _family: ClassVar = assay.Family(findings.OF_A_DISPLACEMENT, [figures.anisotropy], ("Ki", "IC50", "Kd"))

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(
            each is None or each > 0
            for each in (self.receptor, self.probe, self.probe_Kd, self.probe_Kd_error)
        ):
            raise InputError("receptor, probe, probe_Kd and its error must be above zero.")
