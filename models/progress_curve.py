from typing import Annotated

import jax.numpy as jnp
import numpy as np
from jax import Array

import mechfit as mf
from mechfit.assays import (
    Inhibition,
    ProgressCurves,
    half_saturation,
    inhibition_constants,
    model,
    saturable_decay,
)

TIME, SUBSTRATE = (each.ravel() for each in np.meshgrid(np.linspace(0, 900, 16), np.geomspace(5, 320, 7)))
PLATE = ProgressCurves(time=TIME, substrate=SUBSTRATE, signal=TIME / 1000, gain=0.01)
TRUTH = {"Km": 30, "Vmax": 0.15, "Kp": 60, "decay": 2e-4, "noise": 0.002, "wander": 0.002}


@model(example=mf.Example(PLATE, TRUTH))
def progress_curve(
    m: mf.Recorder,
    plate: ProgressCurves,
    *,
    inhibition: Inhibition = "mixed",
    product_inhibition: Annotated[bool, "the product competes with the substrate"] = False,
) -> None:
    """Whole progress curves, by the integrated Michaelis-Menten equation, of an enzyme that may decay."""
    Km = half_saturation(m, "Km", "Michaelis constant")
    Vmax = m.param("Vmax", mf.LogNormal(0.1, 7), unit="uM/s", about="the limiting rate at time zero")
    if plate.enzyme is not None:
        kcat = m.derive("kcat", Vmax / plate.true(m, "enzyme").max(), unit="1/s", about="turnover number")
        m.derive("specificity", 1e6 * kcat / Km, unit="1/M/s", label="kcat/Km")
    decay = m.nuisance("decay", mf.LogNormal(0.1 / plate.time.max(), 1.5), unit="1/s", about="of the enzyme")
    with_free, with_complex = inhibition_constants(m, inhibition, plate.inhibitor)
    with_product = 1 / half_saturation(m, "Kp", "of the product") if product_inhibition else 0

    def left(start: Array, inhibitor: Array, activity: Array, time: Array) -> Array:
        turnover = -Vmax * activity * jnp.expm1(-decay * time) / decay
        free = Km * (1 + inhibitor * with_free + start * with_product)
        return start * jnp.exp(
            -saturable_decay(free, start * (1 + inhibitor * with_complex - Km * with_product), turnover)
        )

    plate.observe(m, left)
