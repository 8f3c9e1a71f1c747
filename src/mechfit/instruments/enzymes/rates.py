"""The record of an enzyme's initial rates."""

from typing import Annotated, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import column, condition
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common.series import DilutionSeries
from mechfit.instruments.enzymes import rate_artefacts
from mechfit.instruments.enzymes.assay import EnzymeAssay
from mechfit.instruments.enzymes.family import RatesFamily
from mechfit.language.continuous import LogNormal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder


class Rates(DilutionSeries, EnzymeAssay, family=RatesFamily()):
    """Initial rates at several concentrations of the substrate, and perhaps of an inhibitor."""

    substrate: Number = column("uM")
    inhibitor: Number = column("uM", default=None)
    rate: Number = column()
    enzyme: Number = condition("uM", default=None, about="gives kcat, and allows for a tight inhibitor")
    noise: Annotated[Literal["growing", "constant"], "growing has a part in proportion to the rate"] = (
        "growing"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not np.ptp(self.substrate):
            raise InputError("The substrate has one concentration only, and Km needs several.")
        if self.enzyme is not None and self.enzyme <= 0:
            raise InputError("enzyme must be above zero. Correct it, or leave it out.")

    def _curves(self) -> np.ndarray | None:
        return self.inhibitor

    def observe(self, m: Recorder, rate: Array) -> None:
        """Fit the rates. Their noise is reckoned from the fastest, so that any unit will do."""
        self._state_conditions(m)
        fastest = jnp.max(rate)
        m.expose("activity", fastest)
        rate *= rate_artefacts.ageing(m, self.substrate)
        along = self.substrate / jnp.max(self.substrate)
        rate += fastest * (rate_artefacts.background(m) + rate_artefacts.uncatalysed(m) * along)
        usual = LogNormal(0.01 * fastest, 1.5)
        sd = m.nuisance("noise", usual, unit=self.rate_unit, about="noise in each rate", role=Role.NOISE)
        if self.noise == "growing":
            share = m.nuisance(
                "relative_noise", LogNormal(0.02, 1.2), about="as a share of it", role=Role.NOISE
            )
            sd = jnp.hypot(sd, share * rate)
        # A zero typed in for no substrate is no measurement, and would shrink the noise to nothing.
        measured = (self.substrate > 0) | (self.rate != 0)
        m.observe(
            "rate",
            self.noise_about(m, rate, sd, use=measured, grows=False),
            self.rate,
            use=measured,
            x=self.substrate,
            x_label="substrate (µM)",
            unit=self.rate_unit,
        )
