"""The unknowns that different instruments have in common, so that one study can share them."""

from jax import Array

from mechfit.language.continuous import Uniform
from mechfit.language.distribution import Distribution, Number
from mechfit.language.recorder import Recorder
from mechfit.physics.binding import dissociation_constant

CONCENTRATIONS = "concentrations"  # the group of their priors


def affinity(
    m: Recorder,
    temperature: Number,
    *,
    suffix: str = "",
    name: str = "",
    order: int = 2,
    prior: Distribution | None = None,
) -> Array:
    """A dissociation constant in uM, from the parameter dG, which the calorimetry models share.

    Both names end in `suffix`, unless the constant has a `name` of its own. The step joins `order` molecules.
    """
    m.same(
        "temperature",
        temperature,
        unit="K",
        within=0.5,
        remedy="If they were alike, say so with --set temperature.",
    )
    label, about = f"ΔG{suffix.replace('_', ' ')}", "free energy of binding"
    dG = m.param(f"dG{suffix}", prior or Uniform(-20, 0), unit="kcal/mol", label=label, about=about)
    unit = {1: "", 2: "uM"}.get(order, f"uM^{order - 1}")
    Kd = dissociation_constant(dG, temperature, order)
    return m.derive(name or f"Kd{suffix}", Kd, unit=unit, about="dissociation constant")


def stock_factor(m: Recorder, stock: str, prior: Distribution) -> Array:
    """For a solution that several experiments were made from."""
    about = "true over stated concentration"
    return m.param(f"stock_{stock}", prior, about=about, group=CONCENTRATIONS, shared=True)
