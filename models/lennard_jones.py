import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import constants, special

import mechfit as mf

# The integral of exp(-u / kT) - 1 over all separations, as a series in the fourth root of epsilon / kT.
J = np.arange(60)
SERIES = -(2 ** (J + 0.5)) * special.gamma((2 * J - 1) / 4) / (4 * special.factorial(J))


class Virial(mf.Record):
    temperature: Array = mf.column("K")
    virial: Array = mf.column("cm^3/mol")


EXAMPLE = mf.Example(
    Virial.build({"temperature": np.geomspace(100, 900, 18), "virial": np.zeros(18)}),
    {"epsilon": 120, "sigma": 3.4, "scatter": 0.8},
)


@mf.model(example=EXAMPLE)
def lennard_jones(m: mf.Recorder, gas: Virial) -> None:
    """A Lennard-Jones force field from second virial coefficients, for classical, spherical molecules."""
    m.require(gas.temperature > 0, "A temperature is not above absolute zero. Correct it, or its unit.")
    epsilon = m.param("epsilon", mf.LogUniform(5, 1000), unit="K", label="ε/k", about="depth of the well")
    sigma = m.param("sigma", mf.Uniform(2, 8), unit="angstrom", label="σ", about="where the energy is zero")
    scatter = m.nuisance(
        "scatter", mf.LogUniform(0.01, 100), unit="cm^3/mol", about="noise, and the model's own error"
    )
    m.derive(
        "boyle",
        3.417928 * epsilon,
        unit="K",
        label="Boyle temperature",
        about="where the coefficient is zero",
    )
    hard_spheres = 2 / 3 * np.pi * constants.Avogadro * (1e-8 * sigma) ** 3
    root = (epsilon / gas.temperature) ** 0.25
    virial = hard_spheres * root * jnp.polyval(SERIES[::-1], root**2)
    m.observe(
        "virial",
        mf.Normal(virial, scatter),
        gas.virial,
        x=gas.temperature,
        x_label="temperature (K)",
        unit="cm^3/mol",
    )
