"""Simulated experiments with the faults that laboratories meet every day.

They are written from each field's practice, share no code with mechfit, and are not tuned to its answers.
"""

from . import (
    anisotropy,
    anisotropy_competition,
    binding_curve,
    chemical_unfolding,
    dose_plate,
    dose_response,
    host_guest,
    itc,
    melt_plate,
    michaelis_menten,
    nanodsf,
    progress_curve,
    sensorgram,
    standard_curve,
    thermal_shift,
    thermal_unfolding,
)
from .common import Family, Run

FAMILIES = {
    module.FAMILY.name: module.FAMILY
    for module in (
        binding_curve,
        anisotropy,
        anisotropy_competition,
        host_guest,
        michaelis_menten,
        progress_curve,
        thermal_unfolding,
        chemical_unfolding,
        sensorgram,
        itc,
        dose_response,
        thermal_shift,
        nanodsf,
    )
}

PLATES = {
    family.name: family
    for family in (dose_plate.FAMILY, melt_plate.FAMILY, standard_curve.ELISA, standard_curve.BRADFORD)
}

__all__ = ["FAMILIES", "PLATES", "Family", "Run"]
