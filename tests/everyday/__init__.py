"""Simulated experiments with the faults that laboratories meet every day.

They are written from each field's practice, share no code with mechfit, and are not tuned to its answers.
"""

from . import (
    anisotropy,
    anisotropy_competition,
    binding_curve,
    chemical_unfolding,
    host_guest,
    itc,
    michaelis_menten,
    progress_curve,
    sensorgram,
    thermal_unfolding,
)
from .common import Family, Run

FAMILIES = {
    module.FAMILY.model: module.FAMILY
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
    )
}

__all__ = ["FAMILIES", "Family", "Run"]
