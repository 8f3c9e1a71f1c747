import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import mechfit as mf
from mechfit import Role
from mechfit.assays import R, Transition, WellMelt

ICE = 273.15
QUENCHING = 12.0  # K, over which dye on aggregates or on exposed patches usually fades to 1/e

RAMP = np.arange(25, 95.1, 0.5)
DYE = 2000 + 8000 / (1 + np.exp((55 - RAMP) / 1.8)) + np.random.default_rng(0).normal(0, 20, len(RAMP))
TRUTH = {"Tm": 55, "dH_unfolding": 120, "height": 8000, "high_start": 1000, "bend": 10, "ripple": 10}


def two_states(
    m: mf.Recorder, well: WellMelt, found: Transition, displacement: Array, number: str = ""
) -> tuple[Array, Array, Array]:
    """One transition's Tm, its height, and the share of it that has taken place at each temperature."""
    of = f"transition {number}" if number else ""
    window = mf.Uniform(found.since, found.until)
    Tm = m.param(f"Tm{number}", window, unit="degC", about="midpoint", role=Role.MIDPOINT, of=of)
    # Domains unfold with 40 to 350 kcal/mol. If that is irreversible, this only says how steep it is.
    dH = m.nuisance(
        f"dH{number}_unfolding",
        mf.LogNormal(120, 0.55),
        unit="kcal/mol",
        about="apparent, from the steepness",
        role=Role.UNFOLDING_ENTHALPY,
        of=of,
    )
    about = "change in the signal, at the midpoint"
    height = m.nuisance(f"height{number}", mf.Normal(0, well.span), about=about, role=Role.AMPLITUDE, of=of)
    middle = Tm + ICE - found.lead(R * (Tm + ICE) ** 2 / dH, displacement)
    return Tm, height, jax.nn.sigmoid(dH / R * (1 / middle - 1 / (well.temperature + ICE)))


@mf.model(example=mf.Example(WellMelt(temperature=RAMP, signal=DYE), TRUTH))
def thermal_shift(m: mf.Recorder, well: WellMelt) -> None:
    """One well of a thermal shift assay, by a dye or by nanoDSF, with one or two transitions."""
    about = "of the signal's midpoint from Tm, in units of its doubt"
    displacement = m.nuisance(
        "displacement", mf.Normal(0, 1), about=about, role=Role.VARIATION, of="midpoint"
    )
    first, *others = well.found
    if not others:
        _, height, unfolded = two_states(m, well, first, displacement)
        steepest = first.steepest
        change = height * unfolded
        shares = [unfolded]
    else:
        (second,) = others
        Tm1, height1, unfolded1 = two_states(m, well, first, displacement, "1")
        Tm2, height2, unfolded2 = two_states(m, well, second, displacement, "2")
        is_first = jnp.abs(first.height) >= jnp.abs(second.height)
        about = "midpoint of the transition with the larger peak in the derivative"
        m.derive("Tm", jnp.where(is_first, Tm1, Tm2), unit="degC", about=about, role=Role.MIDPOINT)
        steepest = jnp.where(is_first, first.steepest, second.steepest)
        change = height1 * unfolded1 + height2 * unfolded2
        shares = [unfolded1, unfolded2]
    m.derive(
        "Tm_derivative",
        steepest,
        unit="degC",
        label="Tm by derivative",
        about="where the smoothed readings are steepest",
        role=Role.MIDPOINT,
        of="derivative",
    )

    if well.has_dye:
        about = "signal of the first reading that dies away before the transition"
        high_start = m.nuisance("high_start", mf.Normal(0, well.span), about=about, role=Role.BASELINE)
        change += high_start * jnp.expm1((well.temperature[0] - well.temperature) / QUENCHING)
    well.observe(m, change, shares)
