import numpy as np

import mechfit as mf
from mechfit.assays import Inhibition, Rates, half_saturation, inhibition_constants, model

BINDING = mf.Scheme("E + I = EI")
SUBSTRATE, INHIBITOR = np.meshgrid(np.geomspace(3, 400, 8), [0, 5, 15, 45])
PLATE = Rates(substrate=SUBSTRATE.ravel(), inhibitor=INHIBITOR.ravel(), rate=np.zeros(32))
TRUTH = {
    "Km": 30,
    "Vmax": 2,
    "Ki": 10,
    "Kic": 10,
    "Kiu": 40,
    "Ks": 300,
    "noise": 0.01,
    "relative_noise": 0.03,
}


@model(example=mf.Example(PLATE, TRUTH))
def michaelis_menten(
    m: mf.Recorder, plate: Rates, *, inhibition: Inhibition = "mixed", substrate_inhibition: bool = False
) -> None:
    """An enzyme's initial rates, perhaps with an inhibitor. Vmax is in the rates' own unit."""
    Km = half_saturation(m, "Km", "Michaelis constant")
    Vmax = m.param("Vmax", mf.LogUniform(1e-15, 1e15), unit=plate.rate_unit, about="the limiting rate")
    S = plate.true(m, "substrate")
    bound = S * (1 + S / half_saturation(m, "Ks", "of a second substrate")) if substrate_inhibition else S
    enzyme = None if plate.enzyme is None else plate.true(m, "enzyme")
    if enzyme is not None and (factor := plate.in_micromolar_per_second()):
        kcat = m.derive("kcat", factor * Vmax / enzyme, unit="1/s", about="turnover number")
        m.derive("specificity", 1e6 * kcat / Km, unit="1/M/s", label="kcat/Km")
    with_free, with_complex = inhibition_constants(m, inhibition, plate.inhibitor)
    rate = Vmax * S / (Km + bound)
    if plate.inhibitor is not None:
        inhibitor, apparent = (
            plate.true(m, "inhibitor"),
            (Km + bound) / (Km * with_free + S * with_complex + 1e-30),
        )
        if enzyme is None:
            rate /= 1 + inhibitor / apparent
        else:  # Morrison's equation
            rate *= 1 - BINDING.solve({"E": enzyme, "I": inhibitor}, [apparent])["EI"] / enzyme
    plate.observe(m, rate)
