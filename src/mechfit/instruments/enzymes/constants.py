"""The constants of a rate law, with their priors."""

from typing import Annotated, Literal

from jax import Array

from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder

Inhibition = Annotated[
    Literal["mixed", "competitive", "uncompetitive", "noncompetitive"], "the inhibitor's mode"
]
"""The type of a model's option `inhibition`."""

# In uM. Most Km lie between 10 uM and 1 mM, and the first prior has 95% between 10 nM and 1 M. Inhibitors are
# made to bind, so the second reaches down to 10 pM.
_NATURAL, _INHIBITOR = LogNormal(100, 4.6), LogNormal(3, 6.4)


def half_saturation(m: Recorder, name: str, about: str) -> Array:
    """A constant in uM of an enzyme with its own substrate or product, such as Km."""
    return m.param(name, _NATURAL, unit="uM", about=about)


def inhibition_constants(m: Recorder, mode: Inhibition, inhibitor: Number) -> tuple[Number, Number]:
    """The inhibitor's association constants in 1/uM, with the free enzyme and with the occupied one."""

    def association(name: str, about: str) -> Number:
        return 1 / m.param(name, _INHIBITOR, unit="uM", about=f"inhibition constant{about}")

    if inhibitor is None:
        m.require(mode == "mixed", "The mode of inhibition needs a column of the inhibitor's concentrations.")
        return 0.0, 0.0
    if mode == "mixed":
        return association("Kic", ", competitive"), association("Kiu", ", uncompetitive")
    both = association("Ki", "")
    return both * (mode != "uncompetitive"), both * (mode != "competitive")
