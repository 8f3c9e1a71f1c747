from typing import Annotated, Literal

import jax.numpy as jnp
import numpy as np

import mechfit as mf
from mechfit import Role
from mechfit.assays import Doses, Sigmoid, TwoPhases

Shape = Annotated[Literal["symmetric", "asymmetric", "biphasic"], "four parameters, five, or two phases"]
Plateaus = Annotated[
    Literal["free", "controls", "shared"], "controls ties them to 0 and 100%; shared is among groups"
]

EXAMPLE = mf.Example(
    Doses(dose=np.tile(30 / 3.0 ** np.arange(10), 2), response=np.full(20, 100.0), scale="percent"),
    {"IC50": 0.1, "hill": 1.2, "top": 100, "bottom": 5, "noise": 3}
    | {"asymmetry": 0.5, "separation": 60, "hill_second": 1.5, "first_share": 0.5},
)


@mf.model(example=EXAMPLE)
def dose_response(
    m: mf.Recorder, data: Doses, *, shape: Shape = "symmetric", plateaus: Plateaus = "free"
) -> None:
    """A response that falls or rises with the dose of a compound, from one plateau to another."""
    name = data.constant
    about = "dose that has half the compound's whole effect"
    if shape == "biphasic":
        about = "dose that has half the effect of the first phase"
    IC50 = m.param("IC50", data.midpoints(), unit="uM", label=name, about=about)
    m.derive("pIC50", 6 - jnp.log10(IC50), label=f"p{name}", about=f"negative logarithm of the molar {name}")
    hill = m.param("hill", data.slopes(), about="Hill coefficient")

    curve: Sigmoid | TwoPhases = Sigmoid(IC50, hill)
    if shape == "asymmetric":
        about = "below 1 the curve is slow to reach its full effect, and above 1 it is quick"
        asymmetry = m.param("asymmetry", mf.LogNormal(1, 0.8), about=about, role=Role.ASYMMETRY)
        curve = Sigmoid(IC50, hill, asymmetry)
    elif shape == "biphasic":
        # Two phases that are less than fivefold apart look like one.
        about = "the second phase's midpoint over the first's"
        separation = m.param("separation", mf.LogUniform(5, 1e5), about=about, role=Role.ASYMMETRY)
        second = m.derive(
            "IC50_second",
            IC50 * separation,
            unit="uM",
            label=f"second {name}",
            role=Role.MIDPOINT,
            of="second",
        )
        slope = m.param("hill_second", data.slopes(), role=Role.HILL_COEFFICIENT, of="second")
        weight = m.param("first_share", mf.Uniform(0.1, 0.9), about="of the whole effect", role=Role.SHARE)
        curve = TwoPhases(Sigmoid(IC50, hill), Sigmoid(second, slope), weight)

    top, bottom = data.plateaus(m, plateaus)
    data.observe(m, curve, top, bottom)
