"""Simulated experiments with the faults that laboratories meet every day.

They are written from each field's practice, share no code with mechfit, and are not tuned to its answers.
"""

from . import anisotropy, binding_curve, michaelis_menten
from .common import Family, Run

FAMILIES = {module.FAMILY.model: module.FAMILY for module in (binding_curve, anisotropy, michaelis_menten)}

__all__ = ["FAMILIES", "Family", "Run"]
