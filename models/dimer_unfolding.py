import jax
import jax.numpy as jnp
import numpy as np

import mechfit as mf
from mechfit.assays import Denaturation, R, model

SAMPLES = Denaturation(denaturant=np.linspace(0, 8, 49), signal=np.linspace(0, 1, 49), protein=20)
TRUTH = {"midpoint1": 2, "m1": 2, "dG2_unfolding": 16.5, "m2": 2, "noise": 0.005}


@model(example=mf.Example(SAMPLES, TRUTH))
def dimer_unfolding(m: mf.Recorder, samples: Denaturation) -> None:
    """A dimer that a denaturant first loosens and then parts into unfolded monomers: N2 = I2 = 2 U.

    The second step moves with the protein's concentration, so fit curves at several of them together.
    """
    m.require(
        samples.protein is not None, "Give the protein's concentration in monomers: --set protein=50uM."
    )
    RT, D = R * samples.temperature, samples.denaturant
    midpoint = m.param("midpoint1", mf.Uniform(0, 12), unit="M", about="of the first step")
    m1 = m.param("m1", mf.LogUniform(0.1, 50), unit="kcal/mol/M", about="its m-value")
    dG1 = m.derive("dG1_unfolding", m1 * midpoint, unit="kcal/mol", label="ΔG1", about="in water")
    dG2 = m.param("dG2_unfolding", mf.Uniform(0, 60), unit="kcal/mol", label="ΔG2", about="in water, at 1 M")
    m2 = m.param("m2", mf.LogUniform(0.1, 50), unit="kcal/mol/M", about="the second step's m-value")
    loosened = (m1 * D - dG1) / RT
    log_Kd = jnp.log(1e6) + (m2 * D - dG2) / RT + jax.nn.log_sigmoid(loosened)
    monomers = 1.0 if samples.protein is None else samples.protein
    unfolded = 2 / (1 + jnp.sqrt(1 + 8 * monomers * jnp.exp(-log_Kd.clip(-300))))
    samples.observe(m, (1 - unfolded) * jax.nn.sigmoid(loosened), unfolded)
