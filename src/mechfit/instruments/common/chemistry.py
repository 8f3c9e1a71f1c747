"""The unknowns that different instruments have in common, so that one study can share them."""

from jax import Array

from mechfit.data.roles import Role
from mechfit.language.continuous import Normal, Uniform
from mechfit.language.distribution import Distribution, Number
from mechfit.language.recorder import Recorder
from mechfit.physics.binding import dissociation_constant
from mechfit.remedies import Question, Remedy

CONCENTRATIONS = "concentrations"  # the group of their priors
SAME_TEMPERATURE = 0.5  # K; a thermostat is no better, and a usual Kd moves by 3% over it
IF_ALIKE = Remedy.of("If they were at one temperature", Question("temperature", "25degC"))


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

    Both names end in `suffix`, unless the constant has a `name` of its own, and both are `of` that suffix
    without its underscore. The step joins `order` molecules.
    """
    m.same("temperature", temperature, unit="K", within=SAME_TEMPERATURE, remedies=[IF_ALIKE])
    of = suffix.removeprefix("_")
    dG = m.param(
        f"dG{suffix}",
        prior or Uniform(-20, 0),
        unit="kcal/mol",
        label=f"ΔG{suffix.replace('_', ' ')}",
        about="free energy of binding",
        role=Role.FREE_ENERGY,
        of=of,
    )
    return derived_constant(m, name or f"Kd{suffix}", dG, temperature, order=order, of=of)


def derived_constant(m: Recorder, name: str, dG: Array, temperature: Number, *, order: int, of: str) -> Array:
    """Report the dissociation constant of a step that joins `order` molecules."""
    unit = {1: "", 2: "uM"}.get(order, f"uM^{order - 1}")
    Kd = dissociation_constant(dG, temperature, order)
    return m.derive(name, Kd, unit=unit, about="dissociation constant", role=Role.AFFINITY, of=of)


def heat_capacity(m: Recorder, *, suffix: str = "") -> Array:
    """The change in heat capacity on binding, `dCp` in kcal/mol/K, which a series of titrations measures."""
    return m.param(
        f"dCp{suffix}",
        Normal(0, 2),
        unit="kcal/mol/K",
        label=f"ΔCp{suffix}",
        about="change in heat capacity",
        role=Role.HEAT_CAPACITY,
        of=suffix.removeprefix("_"),
    )


def stock_factor(m: Recorder, stock: str, prior: Distribution) -> Array:
    """For a solution that several experiments were made from."""
    return m.param(
        f"stock_{stock}",
        prior,
        about="true over stated concentration",
        group=CONCENTRATIONS,
        shared=True,
        role=Role.CONCENTRATION,
        of=f"stock {stock}",
    )
