import numpy as np

import mechfit as mf
from mechfit import Role
from mechfit.assays import Displacement, affinity

BINDING = mf.Scheme("R + P = RP; R + C = RC")
PLATE = Displacement(
    competitor=np.tile(np.append(0, np.geomspace(0.01, 200, 13)), 2),
    anisotropy=np.zeros(28),
    receptor=0.3,
    probe=0.02,
    probe_Kd=0.15,
)
TRUTH = {"dG_competitor": -8.5, "Kd_probe": 0.15, "r_free": 0.05, "r_bound": 0.21, "noise": 0.003}


@mf.model(example=mf.Example(PLATE, TRUTH))
def anisotropy_competition(m: mf.Recorder, plate: Displacement) -> None:
    """Fluorescence anisotropy: a competitor displaces a probe from its receptor, which gives Ki.

    Give the probe's constant as probe_Kd, or fit its own titration with `anisotropy` in the same study. Any
    other experiment there says with `reaction` whether it measures the probe or the competitor.
    """
    Ki = affinity(m, plate.temperature, suffix="_competitor", name="Ki")
    if plate.probe_Kd is None:
        Kd = affinity(m, plate.temperature)
    else:
        Kd = m.param(
            "Kd_probe",
            mf.LogNormal(plate.probe_Kd, plate.probe_Kd_error / 100),
            unit="uM",
            about="the probe's constant",
            group="probe",
            shared=True,
            role=Role.AFFINITY,
            of="probe",
        )
    receptor = plate.true(m, "receptor")
    probe = plate.probe
    totals = {"R": receptor, "P": probe, "C": plate.true(m, "competitor") + 1e-12}
    # With half the probe displaced, its own equilibrium gives the free receptor, and that gives the rest.
    half = BINDING.solve({"R": receptor, "P": probe}, [Kd, Ki])["RP"] / 2
    free = Kd * half / (probe - half)
    IC50 = (receptor - half - free) * (1 + Ki / free)
    m.derive("IC50", IC50, unit="uM", about="displaces half the probe", role=Role.MIDPOINT, of="competitor")
    plate.observe(m, BINDING.solve(totals, [Kd, Ki])["RP"] / probe)
