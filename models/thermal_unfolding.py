from typing import Annotated, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import mechfit as mf
from mechfit.assays import Melts, R, affinity, model

Binding = Annotated[
    Literal["at_Tm", "extrapolated"], "extrapolated shares dG and dH at 25 °C with calorimetry"
]

ROOM, BINDING = 298.15, mf.Scheme("P + L = PL")
MELT = Melts(temperature=np.linspace(293, 363, 57), signal=np.linspace(-20, -5, 57))
TRUTH = {"Tm": 328, "dH_unfolding": 80, "dCp_unfolding": 1.4, "noise": 0.1, "wander": 0.1, "curvature": 0.5}


@model(example=mf.Example(MELT, TRUTH))
def thermal_unfolding(m: mf.Recorder, melts: Melts, *, binding: Binding = "at_Tm") -> None:
    """A protein that heat unfolds in one reversible step, perhaps with a denaturant or a ligand."""
    Tm = m.param("Tm", mf.Uniform(250, 420), unit="K", about="midpoint, with no denaturant or ligand")
    m.derive("Tm_celsius", Tm - 273.15, unit="degC", label="Tm")
    dH = m.param(
        "dH_unfolding",
        mf.LogUniform(10, 1000),
        unit="kcal/mol",
        label="ΔH unfolding",
        about="of unfolding, at Tm",
    )
    # One melt seldom shows the heat capacity. A larger one would have the protein unfold by cold at 25 °C.
    declare = m.nuisance if melts.denaturant is None else m.param
    dCp = declare(
        "dCp_unfolding", mf.Uniform(0, dH / jnp.maximum(Tm - 300, 10)), unit="kcal/mol/K", label="ΔCp"
    )

    def stability(T: Array | float) -> Array:
        return dH * (1 - T / Tm) + dCp * (T - Tm - T * jnp.log(T / Tm))

    lost = jnp.zeros(())
    if melts.denaturant is not None:
        slope = m.param("m_value", mf.LogNormal(2, 1), unit="kcal/mol/M", label="m")
        m.derive(
            "dG_unfolding_25C", stability(ROOM), unit="kcal/mol", label="ΔG at 25 °C", about="of unfolding"
        )
        lost = slope * melts.by_curve(melts.denaturant)
    if melts.ligand is None:
        melts.observe(m, lambda T: jax.nn.sigmoid((lost - stability(T)) / (R * T)))
        return
    if binding == "extrapolated":
        reference, Kd = jnp.asarray(ROOM), affinity(m, ROOM)
        heat = m.param("dH", mf.Uniform(-100, 100), unit="kcal/mol", label="ΔH", about="enthalpy of binding")
    else:
        reference, Kd = Tm, m.param("Kd_at_Tm", mf.LogUniform(1e-9, 1e7), unit="uM", label="Kd at Tm")
        heat = m.nuisance("binding_enthalpy", mf.Normal(-10, 10), unit="kcal/mol", about="at Tm")
    ligand, protein = (
        melts.by_curve(melts.true(m, "ligand")),
        jnp.asarray(1e-12 if melts.protein is None else melts.protein),
    )

    def unfolded(T: Array) -> Array:
        """Only the folded protein binds."""
        exponent = ((lost - stability(T)) / (R * T)).clip(max=100)
        apparent = Kd * jnp.exp(heat / R * (1 / T - 1 / reference)) * (1 + jnp.exp(exponent))
        return jax.nn.sigmoid(exponent) * (
            1 - BINDING.solve({"P": protein, "L": ligand}, [apparent])["PL"] / protein
        )

    melts.observe(m, unfolded)
