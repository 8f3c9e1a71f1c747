"""What every calorimetry model shares, so that a model file holds only its chemistry."""

from mechfit.data.titration import Titration
from mechfit.itc.chemistry import Sites, site_count, step
from mechfit.itc.concentrations import solution, solutions
from mechfit.itc.declaring import example, model
from mechfit.itc.heats import titrate

__all__ = ["Sites", "Titration", "example", "model", "site_count", "solution", "solutions", "step", "titrate"]
