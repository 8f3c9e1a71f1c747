"""What every calorimetry model shares, so that a model file holds only its chemistry."""

from mechfit.instruments.itc.chemistry import ENTHALPY, Sites, site_count, step
from mechfit.instruments.itc.concentrations import solution, solutions
from mechfit.instruments.itc.declaring import example, model
from mechfit.instruments.itc.heats import titrate
from mechfit.instruments.itc.titration import Titration

__all__ = [
    "ENTHALPY",
    "Sites",
    "Titration",
    "example",
    "model",
    "site_count",
    "solution",
    "solutions",
    "step",
    "titrate",
]
