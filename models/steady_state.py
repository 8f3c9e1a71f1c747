"""The response of a biosensor at equilibrium is Rmax C / (C + Kd), where C is the analyte's concentration.

The analyte keeps flowing, so the surface cannot use it up. That is what sets this apart from binding_curve.
"""

import jax.numpy as jnp

import mechfit as mf
from mechfit.assays import SteadyState, affinity, cooperative, nonspecific, stock_error

SERIES = SteadyState(
    analyte=jnp.append(jnp.zeros(2), 50 / 2 ** jnp.arange(10.0)), response=jnp.full(12, 40.0)
)


@mf.model(example=mf.Example(SERIES, {"dG": -7.4, "offset": 0.2, "height": 40, "scatter": 0.4}))
def steady_state(m: mf.Recorder, series: SteadyState) -> None:
    """Surface plasmon resonance or bio-layer interferometry at equilibrium, as in a screen of fragments."""
    Kd = affinity(m, series.temperature)
    analyte = series.analyte * jnp.exp(stock_error(m))
    filled = cooperative(m, analyte / (analyte + Kd))
    series.observe(m, filled, nonspecific(m) * analyte / jnp.max(analyte))
