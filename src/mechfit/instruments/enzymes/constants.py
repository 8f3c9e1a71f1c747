"""The constants of a rate law, with their priors."""

from typing import Annotated, Literal

import jax.numpy as jnp
from jax import Array

from mechfit.data.roles import Role
from mechfit.instruments.enzymes.assay import EnzymeAssay
from mechfit.language.continuous import LogNormal, LogUniform
from mechfit.language.distribution import Distribution, Number
from mechfit.language.recorder import Recorder
from mechfit.remedies import Drop, Remedy

Inhibition = Annotated[
    Literal["mixed", "competitive", "uncompetitive", "noncompetitive"], "the inhibitor's mode"
]
"""The type of a model's option `inhibition`."""

# What an inhibition constant is `of`, if it is an added inhibitor's and not the substrate's or the product's.
ANY_MODE = "inhibitor"
COMPETITIVE = "competitive"
UNCOMPETITIVE = "uncompetitive"

_NATURAL = LogNormal(100, 4.6)  # uM. Most Km lie between 10 uM and 1 mM; this has 95% between 10 nM and 1 M.
_INHIBITOR = LogNormal(3, 6.4)  # uM. Inhibitors are made to bind, so this reaches down to 10 pM.
_TURNOVER = LogUniform(1e-9, 1e9)  # 1/s, from once in thirty years to beyond catalase
_IN_ANY_UNIT = LogUniform(1e-15, 1e15)


def half_saturation(m: Recorder, name: str, about: str, *, role: Role | None = None, of: str = "") -> Array:
    """A constant in uM of an enzyme with its own substrate or product, such as Km."""
    return m.param(name, _NATURAL, unit="uM", about=about, role=role, of=of)


def limiting_rate(
    m: Recorder, plate: EnzymeAssay, Km: Array, enzyme: Number, *, prior: Distribution, about: str
) -> Array:
    """Vmax in the rates' unit, with the most of the `enzyme`, which is its true concentration or None.

    It reports kcat and kcat/Km where the unit allows. Runs that differ in their enzyme share kcat, not Vmax.
    """
    unit = plate.rate_unit
    to_micromolar = plate.in_micromolar_per_second()
    if not plate.amounts_differ:
        Vmax = m.param("Vmax", prior, unit=unit, about=about, role=Role.LIMITING_RATE)
        if enzyme is None or to_micromolar is None:
            return Vmax
        kcat = to_micromolar * Vmax / jnp.max(enzyme)
        m.derive("kcat", kcat, unit="1/s", about="turnover number", role=Role.TURNOVER)
    elif to_micromolar is None:
        per_enzyme = m.param(
            "Vmax_per_enzyme",
            _IN_ANY_UNIT,
            unit=f"{unit or 1}/uM",
            about="the limiting rate for each µM of enzyme",
            role=Role.TURNOVER,
        )
        return m.derive("Vmax", per_enzyme * jnp.max(enzyme), unit=unit, about=about, role=Role.LIMITING_RATE)
    else:
        kcat = m.param("kcat", _TURNOVER, unit="1/s", about="turnover number", role=Role.TURNOVER)
        Vmax = kcat * jnp.max(enzyme) / to_micromolar
        m.derive("Vmax", Vmax, unit=unit, about=about, role=Role.LIMITING_RATE)
    m.derive("specificity", 1e6 * kcat / Km, unit="1/M/s", label="kcat/Km", role=Role.SPECIFICITY)
    return Vmax


def inhibition_constants(m: Recorder, mode: Inhibition, inhibitor: Number) -> tuple[Number, Number]:
    """The inhibitor's association constants in 1/uM, with the free enzyme and with the occupied one."""

    def association(name: str, about: str, of: str) -> Number:
        return 1 / m.param(name, _INHIBITOR, unit="uM", about=about, role=Role.INHIBITION_CONSTANT, of=of)

    if inhibitor is None:
        m.require(
            mode == "mixed",
            "The mode of inhibition needs a column of the inhibitor's concentrations.",
            Remedy.of("If there is no inhibitor", Drop("inhibition")),
        )
        return 0.0, 0.0
    m.same("the mode of inhibition", mode)
    if mode == "mixed":
        with_free = association("Kic", "inhibition constant, competitive", COMPETITIVE)
        with_complex = association("Kiu", "inhibition constant, uncompetitive", UNCOMPETITIVE)
        return with_free, with_complex
    constant = association("Ki", "inhibition constant", ANY_MODE)
    if mode == "competitive":
        return constant, 0.0
    if mode == "uncompetitive":
        return 0.0, constant
    return constant, constant
