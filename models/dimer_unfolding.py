from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import mechfit as mf
from mechfit import Role
from mechfit.assays import Denaturation, R

SAMPLES = Denaturation(denaturant=np.linspace(0, 8, 49), signal=np.linspace(0, 1, 49), protein=20)
TRUTH = {"dG_unfolding": 20.5, "m_value": 4, "midpoint1": 2, "first_share": 0.5, "noise": 0.005}
FIRST = "first step"
SECOND = "second step"


@mf.model(example=mf.Example(SAMPLES, TRUTH))
def dimer_unfolding(m: mf.Recorder, samples: Denaturation) -> None:
    """A dimer that a denaturant first loosens and then parts into unfolded monomers: N2 = I2 = 2 U.

    The second step moves with the protein's concentration, so fit curves at several of them together.
    """
    m.require(
        samples.protein is not None,
        "This model needs the protein's concentration, counted in monomers.",
        mf.Remedy.of("", mf.Question("protein", "50uM")),
    )
    # The whole is measured even where the intermediate hardly forms, so the steps are given as its parts.
    about = "in water, at 1 M"
    dG = m.param(
        "dG_unfolding", mf.LogNormal(18, 0.5), unit="kcal/mol", label="ΔG", about=about, role=Role.STABILITY
    )
    about = "of both steps"
    slope = m.param(
        "m_value", mf.LogNormal(3, 1), unit="kcal/mol/M", label="m", about=about, role=Role.M_VALUE
    )
    about = "of the first step"
    midpoint = m.param("midpoint1", mf.Uniform(0, 12), unit="M", about=about, role=Role.MIDPOINT, of=FIRST)
    about = "the first step's part of m"
    share = m.param("first_share", mf.Uniform(0, 1), about=about, role=Role.SHARE, of=FIRST)

    m_value = partial(m.derive, unit="kcal/mol/M", role=Role.M_VALUE)
    stability = partial(m.derive, unit="kcal/mol", role=Role.STABILITY)
    m1 = m_value("m1", share * slope, about="the first step's m-value", of=FIRST)
    m2 = m_value("m2", slope - m1, about="the second step's", of=SECOND)
    dG1 = stability("dG1_unfolding", m1 * midpoint, label="ΔG1", about="in water", of=FIRST)
    dG2 = stability("dG2_unfolding", dG - dG1, label="ΔG2", about="in water, at 1 M", of=SECOND)

    RT = R * samples.temperature
    D = samples.true_denaturant(m)
    log_K1 = (m1 * D - dG1) / RT
    log_Kd = jnp.log(1e6) + (m2 * D - dG2) / RT + jax.nn.log_sigmoid(log_K1)  # of both dimers together
    monomers = 1.0 if samples.protein is None else samples.protein
    unfolded = 2 / (1 + jnp.sqrt(1 + 8 * monomers * jnp.exp(-log_Kd.clip(-300))))
    samples.observe(m, (1 - unfolded) * jax.nn.sigmoid(log_K1), unfolded)
