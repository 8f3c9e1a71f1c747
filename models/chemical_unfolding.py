import jax
import numpy as np

import mechfit as mf
from mechfit import Role
from mechfit.assays import Denaturation, R

SAMPLES = Denaturation(denaturant=np.linspace(0, 8, 33), signal=np.linspace(0, 1, 33))


@mf.model(example=mf.Example(SAMPLES, {"midpoint": 3.9, "m_value": 1.5, "noise": 0.01}))
def chemical_unfolding(m: mf.Recorder, samples: Denaturation) -> None:
    """A protein that unfolds in one reversible step in urea or guanidinium, by linear extrapolation."""
    about = "the denaturant that unfolds half"
    midpoint = m.param("midpoint", mf.Uniform(0, 12), unit="M", about=about, role=Role.MIDPOINT)
    about = "ΔG lost for each M"
    slope = m.param(
        "m_value", mf.LogNormal(2, 1), unit="kcal/mol/M", label="m", about=about, role=Role.M_VALUE
    )
    about = "of unfolding, in water"
    dG = m.derive(
        "dG_unfolding", slope * midpoint, unit="kcal/mol", label="ΔG", about=about, role=Role.STABILITY
    )
    D = samples.true_denaturant(m)
    samples.observe(m, jax.nn.sigmoid((slope * D - dG) / (R * samples.temperature)))
