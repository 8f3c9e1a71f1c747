"""The substrate S of a well that starts with S0 and the inhibitor I is used up at the rate

    dS/dt = -V(t) S / (Km (1 + I / Kic + P / Kp) + S (1 + I / Kiu) + S² / Ks),

where P = S0 - S is the product, and the enzyme loses its activity as V(t) = Vmax exp(-decay t).

The denominator is A + B x + C x², with x = S / S0 and the rest as below. Separating the variables gives the
integrated Michaelis-Menten equation,

    -A ln(x) + B (1 - x) + C (1 - x²) / 2 = Vmax (1 - exp(-decay t)) / decay.
"""

from typing import Annotated

import jax.numpy as jnp
import numpy as np
from jax import Array

import mechfit as mf
from mechfit import Role
from mechfit.assays import (
    Inhibition,
    ProgressCurves,
    half_saturation,
    inhibition_constants,
    limiting_rate,
    saturable_decay,
)

TIME, SUBSTRATE = (each.ravel() for each in np.meshgrid(np.linspace(0, 900, 16), np.geomspace(5, 320, 7)))
PLATE = ProgressCurves(time=TIME, substrate=SUBSTRATE, signal=TIME / 1000, gain=0.01)
TRUTH = {"Km": 30, "Vmax": 0.15, "Kp": 60, "Ks": 600, "decay": 2e-4, "noise": 0.002, "wander": 0.002}


@mf.model(example=mf.Example(PLATE, TRUTH))
def progress_curve(
    m: mf.Recorder,
    plate: ProgressCurves,
    *,
    inhibition: Inhibition = "mixed",
    product_inhibition: Annotated[bool, "the product competes with the substrate"] = False,
    substrate_inhibition: Annotated[bool, "a second molecule of substrate slows the enzyme"] = False,
) -> None:
    """Whole progress curves, by the integrated Michaelis-Menten equation, of an enzyme that may decay."""
    Km = half_saturation(m, "Km", "Michaelis constant", role=Role.MICHAELIS_CONSTANT)
    enzyme = None if plate.enzyme is None else plate.true(m, "enzyme")
    usual_rate = mf.LogNormal(0.1, 7)
    Vmax = limiting_rate(m, plate, Km, enzyme, prior=usual_rate, about="the limiting rate at time zero")
    usual_decay = mf.LogNormal(0.1 / plate.time.max(), 1.5)
    decay = m.nuisance("decay", usual_decay, unit="1/s", about="of the enzyme", role=Role.DECAY)

    # A term that the model lacks has the reciprocal constant zero.
    over_Kic, over_Kiu = inhibition_constants(m, inhibition, plate.inhibitor)
    if product_inhibition:
        over_Kp = 1 / half_saturation(m, "Kp", "of the product", role=Role.INHIBITION_CONSTANT, of="product")
    else:
        over_Kp = plate.product_inhibition(m) / Km
    if substrate_inhibition:
        about = "of a second substrate"
        over_Ks = 1 / half_saturation(m, "Ks", about, role=Role.INHIBITION_CONSTANT, of="substrate")
    else:
        over_Ks = plate.substrate_inhibition(m) / Km

    def substrate_left(S0: Array, inhibitor: Array, activity: Array, t: Array) -> Array:
        A = Km * (1 + inhibitor * over_Kic + S0 * over_Kp)
        B = S0 * (1 + inhibitor * over_Kiu - Km * over_Kp)
        C = S0**2 * over_Ks
        right_side = activity * Vmax * -jnp.expm1(-decay * t) / decay
        return S0 * jnp.exp(-saturable_decay(A, B, right_side, C=C))  # which solves it for ln(S0 / S)

    plate.observe(m, substrate_left)
