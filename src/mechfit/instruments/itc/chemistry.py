"""A binding step under one run's conditions, and the number of sites."""

import math
from typing import Annotated, Literal, NamedTuple

from jax import Array

from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common.chemistry import SAME_TEMPERATURE, derived_constant, heat_capacity
from mechfit.instruments.itc.titration import Titration
from mechfit.language.continuous import LogUniform, Normal, StudentT
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.physics.binding import at_temperature
from mechfit.remedies import Remedy, Setting

Sites = Annotated[float | Literal["free"], "binding sites on each macromolecule, or free to fit that number"]
"""The type of a model's option `sites`, which is a number or "free"."""
ENTHALPY = StudentT(3, 0, 10)
"""The prior of an enthalpy of binding, in kcal/mol.

Most complexes lie within 20 of zero, and the tails reach the 100 of a nucleic-acid duplex. A flat prior would
put most of its weight on absurd values, with which very weak binding can mimic almost any curve.
"""
_ROOM_TEMPERATURE = 298.15
_AS_A_SERIES = Remedy.of("For a series", Setting("heat_capacity", "free"))


class BindingStep(NamedTuple):
    """The dissociation constant in uM, and the enthalpy that the calorimeter sees."""

    Kd: Array
    dH: Array


def step(
    m: Recorder, run: Titration, dG: Array, dH: Array, *, suffix: str = "", order: int = 2
) -> BindingStep:
    """Report Kd and -TdS for a step that joins `order` molecules. Their names end in `suffix`.

    In a temperature series `dG` and `dH` are those at the reference temperature, and in a buffer series they
    leave out the buffer's part.
    """
    of = suffix.removeprefix("_")
    m.assign(dG, Role.FREE_ENERGY, of=of)
    m.assign(dH, Role.ENTHALPY, of=of)

    def energy(name: str, value: Array, label: str, about: str, role: Role) -> Array:
        return m.derive(name, value, unit="kcal/mol", label=label, about=about, role=role, of=of)

    if run.heat_capacity == "free":
        reference: Number = (
            _ROOM_TEMPERATURE if run.reference_temperature is None else run.reference_temperature
        )
        dG, dH = at_temperature(dG, dH, heat_capacity(m, suffix=suffix), reference, run.temperature)
        energy(f"dG{suffix}_at_T", dG, f"ΔG{suffix} at T", "at the run's temperature", Role.FREE_ENERGY)
        energy(f"dH{suffix}_at_T", dH, f"ΔH{suffix} at T", "at the run's temperature", Role.ENTHALPY)
    else:
        reference = run.temperature
        m.require(
            run.reference_temperature is None,
            "reference_temperature is for a series of temperatures.",
            _AS_A_SERIES,
        )
    advice = "Fit each separately, or as a series with one reference_temperature."
    m.same(
        "temperature", reference, unit="K", within=SAME_TEMPERATURE, remedy=advice, remedies=[_AS_A_SERIES]
    )
    Kd = derived_constant(m, f"Kd{suffix}", dG, run.temperature, order=order, of=of)
    energy(f"minus_TdS{suffix}", dG - dH, f"−TΔS{suffix}", "entropic part of ΔG", Role.ENTROPY)
    m.same(
        "having an ionization enthalpy", run.ionization is not None, remedy="Give it for all, or for none."
    )
    if run.ionization is not None:
        protons = m.param(f"protons{suffix}", Normal(0, 2), about="taken from the buffer on binding", of=of)
        dH = dH + protons * run.ionization
        energy(f"dH{suffix}_observed", dH, f"ΔH{suffix} observed", "with the buffer's part", Role.ENTHALPY)
    return BindingStep(Kd, dH)


def site_count(m: Recorder, sites: Sites, *, suffix: str = "") -> Number:
    """The stated number, or a parameter if it is "free"."""
    if sites == "free":
        about = "binding sites on each macromolecule"
        of = suffix.removeprefix("_")
        return m.param(f"sites{suffix}", LogUniform(0.05, 20), about=about, role=Role.SITES, of=of)
    if not 0 < sites < math.inf:
        raise InputError(f"sites{suffix}={sites} must be a number above zero, or free.")
    return sites
