"""The modes in which an inhibitor can act."""

from typing import Annotated, Literal

from mechfit.language.continuous import LogUniform
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder

Inhibition = Annotated[
    Literal["mixed", "competitive", "uncompetitive", "noncompetitive"], "the inhibitor's mode"
]
"""The type of a model's option `inhibition`."""


def inhibition_constants(m: Recorder, mode: Inhibition, inhibitor: Number) -> tuple[Number, Number]:
    """The inhibitor's association constants in 1/uM, with the free enzyme and with the occupied one."""

    def association(name: str, about: str) -> Number:
        return 1 / m.param(name, LogUniform(1e-7, 1e8), unit="uM", about=f"inhibition constant{about}")

    if inhibitor is None:
        m.require(mode == "mixed", "The mode of inhibition needs a column of the inhibitor's concentrations.")
        return 0.0, 0.0
    if mode == "mixed":
        return association("Kic", ", competitive"), association("Kiu", ", uncompetitive")
    both = association("Ki", "")
    return both * (mode != "uncompetitive"), both * (mode != "competitive")
