import numpy as np
from jax import Array

import mechfit as mf


class Occupancy(mf.Record):
    """Free concentrations of the ligands A and B, and the share of the protein that carries both."""

    a: Array = mf.column("uM")
    b: Array = mf.column("uM")
    both: Array = mf.column()


A, B = np.meshgrid(np.geomspace(0.3, 300, 6), np.geomspace(0.3, 300, 6))
GRID = Occupancy.build({"a": A.ravel(), "b": B.ravel(), "both": np.zeros(A.size)})


@mf.model(example=mf.Example(GRID, truth={"K_first": 20, "K_second": 5, "sigma": 0.02}))
def binding_order_ba(m: mf.Recorder, run: Occupancy) -> None:
    """A protein binds ligand B, and only then ligand A."""
    K_first = m.param("K_first", mf.LogUniform(0.01, 1e4), unit="uM", about="dissociation constant of B")
    K_second = m.param("K_second", mf.LogUniform(0.01, 1e4), unit="uM", about="that of A, once B is bound")
    sigma = m.nuisance("sigma", mf.LogUniform(0.001, 1), label="σ", about="noise in each share")
    singly = run.b / K_first
    doubly = singly * run.a / K_second
    m.observe("both", mf.Normal(doubly / (1 + singly + doubly), sigma), run.both)
