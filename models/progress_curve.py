"""The substrate S of a well that starts with S0 and the inhibitor I is used up at the rate

    dS/dt = -V(t) S / (Km (1 + I / Kic + P / Kp) + S (1 + I / Kiu)),

where P = S0 - S is the product, and the enzyme loses its activity as V(t) = Vmax exp(-decay t).

The denominator is A + B S / S0, with A and B as below. Separating the variables gives the integrated
Michaelis-Menten equation,

    A ln(S0 / S) + B (1 - S / S0) = Vmax (1 - exp(-decay t)) / decay.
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
TRUTH = {"Km": 30, "Vmax": 0.15, "Kp": 60, "decay": 2e-4, "noise": 0.002, "wander": 0.002}


@mf.model(example=mf.Example(PLATE, TRUTH))
def progress_curve(
    m: mf.Recorder,
    plate: ProgressCurves,
    *,
    inhibition: Inhibition = "mixed",
    product_inhibition: Annotated[bool, "the product competes with the substrate"] = False,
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
    over_Kp: Array | float = 0.0
    if product_inhibition:
        over_Kp = 1 / half_saturation(m, "Kp", "of the product", role=Role.INHIBITION_CONSTANT, of="product")

    def substrate_left(S0: Array, inhibitor: Array, activity: Array, t: Array) -> Array:
        A = Km * (1 + inhibitor * over_Kic + S0 * over_Kp)
        B = S0 * (1 + inhibitor * over_Kiu - Km * over_Kp)
        right_side = activity * Vmax * -jnp.expm1(-decay * t) / decay
        return S0 * jnp.exp(-saturable_decay(A, B, right_side))  # which solves it for ln(S0 / S)

    plate.observe(m, substrate_left)
