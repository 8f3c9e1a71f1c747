import numpy as np

import mechfit as mf
from mechfit import Role
from mechfit.assays import (
    Inhibition,
    Rates,
    excess_substrate,
    half_saturation,
    inhibition_constants,
    limiting_rate,
)

BINDING = mf.Scheme("E + I = EI")
SUBSTRATE, INHIBITOR = np.meshgrid(np.geomspace(3, 400, 8), [0, 5, 15, 45])
PLATE = Rates(substrate=SUBSTRATE.ravel(), inhibitor=INHIBITOR.ravel(), rate=np.zeros(32))
CONSTANTS = {"Km": 30, "Vmax": 2, "Ki": 10, "Kic": 10, "Kiu": 40, "Ks": 300}


@mf.model(example=mf.Example(PLATE, CONSTANTS | {"noise": 0.01, "relative_noise": 0.03}))
def michaelis_menten(
    m: mf.Recorder, plate: Rates, *, inhibition: Inhibition = "mixed", substrate_inhibition: bool = False
) -> None:
    """An enzyme's initial rates, perhaps with an inhibitor. Vmax is in the rates' own unit."""
    Km = half_saturation(m, "Km", "Michaelis constant", role=Role.MICHAELIS_CONSTANT)
    enzyme = None if plate.enzyme is None else plate.true(m, "enzyme")
    Vmax = limiting_rate(m, plate, Km, enzyme, prior=mf.LogUniform(1e-15, 1e15), about="the limiting rate")
    S = plate.true(m, "substrate")

    # v = Vmax S / (Km (1 + I / Kic) + S (1 + I / Kiu) + S² / Ks)
    uninhibited = Km + S
    if substrate_inhibition:
        Ks = half_saturation(m, "Ks", "of a second substrate", role=Role.INHIBITION_CONSTANT, of="substrate")
        uninhibited += S**2 / Ks
    else:
        uninhibited += excess_substrate(m) * S**2 / S.max()
    rate = Vmax * S / uninhibited

    with_free, with_complex = inhibition_constants(m, inhibition, plate.inhibitor)
    if plate.inhibitor is not None:
        inhibitor = plate.true(m, "inhibitor")
        apparent_Ki = uninhibited / (Km * with_free + S * with_complex + 1e-30)
        if enzyme is None:
            rate /= 1 + inhibitor / apparent_Ki
        else:  # Morrison's equation, since the enzyme may use up the inhibitor
            rate *= 1 - BINDING.solve({"E": enzyme, "I": inhibitor}, [apparent_Ki])["EI"] / enzyme
    plate.observe(m, rate)
