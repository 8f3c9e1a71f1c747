"""Concentrations and quantities as they are written in a sentence."""

from mechfit.data import units
from mechfit.data.roles import Role, Roles


def molar(micromolar: float, digits: int = 2) -> str:
    return units.written(micromolar, "uM", digits)


def with_names(template: str, roles: Roles, *, of: str | None = None, **others: str) -> str:
    """A role in braces, such as {off_rate}, becomes the model's own name for it, or else plain words."""
    names = {}
    for role in Role:
        declared = roles.named(role, of=of) or roles.named(role)
        names[role.value] = declared[0] if declared else f"the {role.replace('_', ' ')}"
    return template.format(**names, **others)
