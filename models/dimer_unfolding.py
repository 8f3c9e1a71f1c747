import jax
import jax.numpy as jnp
import numpy as np

import mechfit as mf
from mechfit.assays import Denaturation, R, model

SAMPLES = Denaturation(denaturant=np.linspace(0, 8, 49), signal=np.linspace(0, 1, 49), protein=20)
TRUTH = {"dG_unfolding": 20.5, "m_value": 4, "midpoint1": 2, "first_share": 0.5, "noise": 0.005}


@model(example=mf.Example(SAMPLES, TRUTH))
def dimer_unfolding(m: mf.Recorder, samples: Denaturation) -> None:
    """A dimer that a denaturant first loosens and then parts into unfolded monomers: N2 = I2 = 2 U.

    The second step moves with the protein's concentration, so fit curves at several of them together.
    """
    m.require(
        samples.protein is not None, "Give the protein's concentration in monomers: --set protein=50uM."
    )
    RT, D = R * samples.temperature, samples.denaturant
    # The whole is measured even where the intermediate hardly forms, so the steps are given as its parts.
    dG = m.param("dG_unfolding", mf.LogNormal(18, 0.5), unit="kcal/mol", label="ΔG", about="in water, at 1 M")
    slope = m.param("m_value", mf.LogNormal(3, 1), unit="kcal/mol/M", label="m", about="of both steps")
    midpoint = m.param("midpoint1", mf.Uniform(0, 12), unit="M", about="of the first step")
    share = m.param("first_share", mf.Uniform(0, 1), about="the first step's part of m")
    m1 = m.derive("m1", share * slope, unit="kcal/mol/M", about="the first step's m-value")
    m2 = m.derive("m2", slope - m1, unit="kcal/mol/M", about="the second step's")
    dG1 = m.derive("dG1_unfolding", m1 * midpoint, unit="kcal/mol", label="ΔG1", about="in water")
    dG2 = m.derive("dG2_unfolding", dG - dG1, unit="kcal/mol", label="ΔG2", about="in water, at 1 M")
    loosened = (m1 * D - dG1) / RT
    log_Kd = jnp.log(1e6) + (m2 * D - dG2) / RT + jax.nn.log_sigmoid(loosened)
    monomers = 1.0 if samples.protein is None else samples.protein
    unfolded = 2 / (1 + jnp.sqrt(1 + 8 * monomers * jnp.exp(-log_Kd.clip(-300))))
    samples.observe(m, (1 - unfolded) * jax.nn.sigmoid(loosened), unfolded)
