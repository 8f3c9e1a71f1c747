from typing import Annotated, Literal

import numpy as np

import mechfit as mf
from mechfit import Role
from mechfit.assays import ProbeTitration, affinity, cooperative
from mechfit.assays import depletion as unstated_probe

Depletion = Annotated[Literal["stated", "fitted"], "fitted finds the probe's concentration from the curve"]

BINDING = mf.Scheme("P + L = PL")
TRACE = 1e-12  # uM
PLATE = ProbeTitration(ligand=np.tile(np.geomspace(0.001, 20, 14), 2), anisotropy=np.zeros(28), probe=0.02)
TRUTH = {"dG": -9.3, "r_free": 0.05, "r_bound": 0.21, "noise": 0.003, "probe_fitted": 0.02}


@mf.model(example=mf.Example(PLATE, TRUTH))
def anisotropy(m: mf.Recorder, plate: ProbeTitration, *, depletion: Depletion = "stated") -> None:
    """Fluorescence anisotropy or polarization: a ligand binds a fluorescent probe, and slows its tumbling."""
    Kd = affinity(m, plate.temperature)
    if depletion == "fitted":
        usual = mf.LogNormal(plate.ligand.max() / 30, 2)
        about = "the probe's concentration"
        probe = m.nuisance("probe_fitted", usual, unit="uM", about=about, role=Role.CONCENTRATION, of="probe")
    elif plate.probe is None:
        probe = Kd * unstated_probe(m, "probe") + TRACE
    else:
        probe = plate.true(m, "probe") + TRACE
    bound = BINDING.solve({"P": probe, "L": plate.true(m, "ligand")}, [Kd])["PL"]
    plate.observe(m, cooperative(m, bound / probe))
