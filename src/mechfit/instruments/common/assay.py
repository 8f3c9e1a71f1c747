"""The record that the assays build on: what its numbers may be, and what its concentrations are worth."""

from typing import Annotated, Literal

import numpy as np

from mechfit.data.record import Buffered, condition, family_of
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common import policy
from mechfit.instruments.common.chemistry import CONCENTRATIONS, stock_factor
from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.remedies import Drop, Remedy, Setting

FEWEST_POINTS = 4


class Assay(Buffered):
    def __post_init__(self) -> None:
        super().__post_init__()
        columns = {name: own for name, own in self.numbers().items() if name in self.units("column")}
        if len({each.shape for each in columns.values()}) > 1 or any(c.ndim != 1 for c in columns.values()):
            raise InputError(f"{', '.join(columns)} must each have one value for every measurement.")
        if (self.rows or 0) < FEWEST_POINTS:
            raise InputError(f"It has {self.rows} measurements, and a fit needs at least {FEWEST_POINTS}.")
        for name, value in self.numbers().items():
            unit = self.units()[name]
            if unit in ("uM", "M") and np.any(value < 0):
                raise InputError(f"{name} is {value.min():g} {unit}, and cannot be below zero. Correct it.")
            if unit == "K" and not np.all((value > 240) & (value < 430)):
                raise InputError(
                    f"The {name} is {value.flat[np.argmax(np.abs(value - 335))]:g} K, at which no solution "
                    "is liquid. If it is in °C, write degC in the header or after the number.",
                    Remedy.of("For a column whose header has no unit", Setting("unit", "degC")),
                )

    def _set(self, **fields: object) -> None:
        vars(self).update(fields)


class Stocked(Assay):
    concentration_error: Number = condition(
        "%", default=policy.CONCENTRATION_ERROR, about="standard error of each stated concentration"
    )
    concentration_errors: Annotated[Literal["stated", "none"], "none takes them as exact"] = "stated"
    stock: Annotated[str, "a name; experiments that give the same one share their titrant's error"] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.concentration_error <= 0:
            exact = Setting("concentration_errors", "none"), Drop("concentration_error")
            raise InputError(
                "concentration_error must be above zero.", Remedy.of("To take them as exact", *exact)
            )

    def true(self, m: Recorder, name: str) -> Number:
        """The concentration `name` as it really is, with the error of its stock."""
        stated = getattr(self, name)
        prior = LogNormal(1.0, self.concentration_error / 100)
        if self.concentration_errors == "none":
            return stated
        if self.stock and name == family_of(self).series:
            return stated * stock_factor(m, self.stock, prior)
        return stated * m.nuisance(
            f"{name}_factor",
            prior,
            about=f"true over stated concentration of the {name}",
            group=CONCENTRATIONS,
            role=Role.CONCENTRATION,
            of=f"{name} stock",
        )


def magnitude(size: Number) -> np.ndarray:
    """The nearest power of two. Only that reaches the priors, as a signal's unit would."""
    return 2 ** np.round(np.log2(np.where(size > 0, size, 1.0)))
