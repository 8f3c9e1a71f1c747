from collections.abc import Callable
from typing import Annotated, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import mechfit as mf
from mechfit import Role
from mechfit.assays import Melts, R, affinity, at_temperature, heat_capacity

Binding = Annotated[
    Literal["at_Tm", "extrapolated"], "extrapolated shares dG, dH and dCp at 25 °C with calorimetry"
]

ROOM = 298.15
BINDING = mf.Scheme("P + L = PL")
MELT = Melts(temperature=np.linspace(293, 363, 57), signal=np.linspace(-20, -5, 57))
TRUTH = {"Tm": 328, "dH_unfolding": 80, "dCp_unfolding": 1.4, "noise": 0.1, "wander": 0.1, "curvature": 0.5}


def gibbs_helmholtz(Tm: Array, dH: Array | float, dCp: Array | float, T: Array | float) -> Array:
    """The free energy of unfolding at T."""
    return dH * (1 - T / Tm) + dCp * (T - Tm - T * jnp.log(T / Tm))


def unfolding_heat_capacity(m: mf.Recorder, melts: Melts, Tm: Array, dH: Array) -> Array:
    """Any with which cold does not unfold the protein at 25 °C, or within 10 K of a Tm that is so low."""

    def largest(cold: Array) -> Array:
        return gibbs_helmholtz(Tm, dH, 0, cold) / -gibbs_helmholtz(Tm, 0, 1, cold)

    name = "dCp_unfolding"
    role = Role.UNFOLDING_HEAT_CAPACITY
    cold = jnp.minimum(ROOM, Tm - 10)
    if melts.denaturant is not None:
        return m.param(name, mf.Uniform(0, largest(cold)), unit="kcal/mol/K", label="ΔCp", role=role)
    # Melts alone seldom show it, nor which of the two baselines is the folded one. So that their transition
    # cannot pass for refolding from the cold, a Tm beyond their end must leave them folded at their start.
    beyond = jnp.clip((Tm - melts.temperature.max()) / 10 + 1, 0, 1)
    cold += beyond * jnp.minimum(melts.temperature.min() - 10 - cold, 0)
    prior = mf.Truncated(mf.Uniform(0, largest(cold)), hi=largest(cold))  # so that no sweep widens it
    return m.nuisance(name, prior, unit="kcal/mol/K", label="ΔCp", role=role)


def ligand_constant(m: mf.Recorder, Tm: Array, binding: Binding) -> Callable[[Array], Array]:
    """The ligand's Kd as a function of the temperature."""
    if binding == "extrapolated":
        dG = R * ROOM * jnp.log(1e-6 * affinity(m, ROOM))
        about = "enthalpy of binding"
        usual = mf.StudentT(3, 0, 10)  # as in the calorimetry models, with which a study may share it
        dH = m.param("dH", usual, unit="kcal/mol", label="ΔH", about=about, role=Role.ENTHALPY)
        dCp = heat_capacity(m)
        return lambda T: mf.dissociation_constant(at_temperature(dG, dH, dCp, jnp.asarray(ROOM), T)[0], T)
    # The transitions lie within some degrees of Tm, over which the enthalpy hardly changes.
    Kd = m.param("Kd_at_Tm", mf.LogUniform(1e-9, 1e7), unit="uM", label="Kd at Tm", role=Role.AFFINITY)
    dH = m.nuisance(
        "binding_enthalpy", mf.Normal(-10, 10), unit="kcal/mol", about="at Tm", role=Role.ENTHALPY
    )
    return lambda T: Kd * jnp.exp(dH / R * (1 / T - 1 / Tm))


@mf.model(example=mf.Example(MELT, TRUTH))
def thermal_unfolding(m: mf.Recorder, melts: Melts, *, binding: Binding = "at_Tm") -> None:
    """A protein that heat unfolds in one reversible step, perhaps with a denaturant or a ligand."""
    about = "midpoint, with no denaturant or ligand"
    Tm = m.param("Tm", mf.Uniform(250, 420), unit="K", about=about, role=Role.MIDPOINT)
    m.derive("Tm_celsius", Tm - 273.15, unit="degC", label="Tm", role=Role.MIDPOINT)
    dH = m.param(
        "dH_unfolding",
        mf.LogUniform(10, 1000),
        unit="kcal/mol",
        label="ΔH unfolding",
        about="of unfolding, at Tm",
        role=Role.UNFOLDING_ENTHALPY,
    )
    dCp = unfolding_heat_capacity(m, melts, Tm, dH)
    lost_to_denaturant = jnp.zeros(())
    if melts.denaturant is not None:
        slope = m.param("m_value", mf.LogNormal(2, 1), unit="kcal/mol/M", label="m", role=Role.M_VALUE)
        m.derive(
            "dG_unfolding_25C",
            gibbs_helmholtz(Tm, dH, dCp, ROOM),
            unit="kcal/mol",
            label="ΔG at 25 °C",
            about="of unfolding",
            role=Role.STABILITY,
        )
        lost_to_denaturant = slope * melts.by_curve(melts.denaturant)

    def log_unfolded_over_folded(T: Array) -> Array:
        return (lost_to_denaturant - gibbs_helmholtz(Tm, dH, dCp, T)) / (R * T)

    if melts.ligand is None:
        melts.observe(m, lambda T: jax.nn.sigmoid(log_unfolded_over_folded(T)))
        return

    Kd = ligand_constant(m, Tm, binding)
    ligand = melts.by_curve(melts.true(m, "ligand"))
    protein = jnp.asarray(1e-12 if melts.protein is None else melts.protein)

    def unfolded(T: Array) -> Array:
        """Only the folded protein binds."""
        log_K = log_unfolded_over_folded(T).clip(max=100)
        apparent_Kd = Kd(T) * (1 + jnp.exp(log_K))
        bound = BINDING.solve({"P": protein, "L": ligand}, [apparent_Kd])["PL"] / protein
        return jax.nn.sigmoid(log_K) * (1 - bound)

    melts.observe(m, unfolded)
