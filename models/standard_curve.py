"""Standards of known concentration fix a curve, and a plate's other wells are read off it.

Each shape is scaled to run from 0 without analyte to 1 at the greatest standard. So the two signals that are
fitted are ones that were measured, even if the standards stop far short of the plateau.
"""

from collections.abc import Callable
from typing import Annotated, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

import mechfit as mf
from mechfit import Role
from mechfit.assays import Standards, asymmetry, curvature

Shape = Annotated[Literal["4pl", "5pl", "line"], "a logistic curve of four or five parameters, or a line"]

LEVELS = np.repeat(np.append(0, 1000 / 2.5 ** np.arange(7)), 2)
CURVE = {"zero": 0.08, "greatest": 2.6, "slope": 1.1, "saturation": 2, "exponent": 0.7}
EXAMPLE = mf.Example(
    Standards(concentration=jnp.array(LEVELS), signal=jnp.zeros(16)),
    CURVE | {"scatter": 0.05, "noise_floor": 0.1},
)


def line(m: mf.Recorder) -> Callable[[Array], Array]:
    """In proportion to the concentration, unless it bends."""
    bend = jnp.expm1(curvature(m))
    return lambda along: along * (1 + bend) / jnp.maximum(1 + bend * along, 1e-3)


def logistic(m: mf.Recorder, standards: Standards, *, is_symmetric: bool) -> Callable[[Array], Array]:
    """1 - (1 + x / g)^-g, where x = saturation (c / greatest standard)^slope. With g = 1 it is symmetric."""
    slope = m.nuisance("slope", mf.LogNormal(1, 0.35), about="Hill slope", role=Role.HILL_COEFFICIENT)
    about = "1 if the greatest standard is near the midpoint, and more if it lies beyond"
    saturation = m.nuisance("saturation", mf.LogNormal(2, 3), about=about)
    if is_symmetric:
        g = jnp.exp(asymmetry(m))
    else:
        g = m.nuisance("exponent", mf.LogNormal(1, 0.9), about="asymmetry; 1 is none")
    half_way = (g * jnp.expm1(np.log(2) / g) / saturation) ** (1 / slope)
    about = "concentration half way to the plateau"
    m.derive("midpoint", standards.highest * half_way, unit=standards.unit, about=about, role=Role.MIDPOINT)

    def filled(along: Array | float) -> Array:
        return -jnp.expm1(-g * jnp.log1p(saturation * (along + 1e-30) ** slope / g))

    return lambda along: filled(along) / filled(1.0)


@mf.model(example=EXAMPLE)
def standard_curve(m: mf.Recorder, standards: Standards, *, shape: Shape = "4pl") -> None:
    """Unknown concentrations from a plate's standards, as in an ELISA or a protein assay."""
    zero = standards.level(m, "zero", "signal without analyte")
    greatest = standards.level(m, "greatest", "signal of the greatest standard")
    rise = line(m) if shape == "line" else logistic(m, standards, is_symmetric=shape == "4pl")
    standards.observe(m, lambda c: zero + (greatest - zero) * rise(c / standards.highest))
