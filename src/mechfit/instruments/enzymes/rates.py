"""The record of an enzyme's initial rates."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data import units
from mechfit.data.reading import Reading
from mechfit.data.record import column, condition, internal
from mechfit.errors import InputError
from mechfit.instruments.common import assay
from mechfit.instruments.enzymes import figures, findings
from mechfit.language.continuous import LogNormal, Normal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder

SYNONYMS = {"substrate": r"S0?|conc(entration)?\.?", "inhibitor": "I|inh"}
HEADLINE = "Km", "Vmax", "kcat", "Ki", "Ks", "Kp"


class Rates(assay.Stocked):
    """Initial rates at several concentrations of the substrate, and perhaps of an inhibitor."""

    substrate: Number = column("uM")
    inhibitor: Number = column("uM", default=None)
    rate: Number = column()
    enzyme: Number = condition("uM", default=None, about="gives kcat, and allows for a tight inhibitor")
    noise: Annotated[Literal["growing", "constant"], "growing has a part in proportion to the rate"] = (
        "growing"
    )
    rate_unit: str = internal("link", "")

    reader_settings: ClassVar = assay.HEADED
    _headed: ClassVar = ("inhibitor",)
    _series: ClassVar = "substrate"
    _half: ClassVar = "Km"
    _synonyms: ClassVar = SYNONYMS | {"rate": "v[0oi]?|(initial )?velocity|activity"}
    _family: ClassVar = assay.Family(findings.OF_RATES, [figures.rates], HEADLINE)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not np.ptp(self.substrate):
            raise InputError("The substrate has one concentration only, and Km needs several.")
        if self.enzyme is not None and self.enzyme <= 0:
            raise InputError("enzyme must be above zero. Correct it, or leave it out.")
        if self.inhibitor is not None and not np.any(self.inhibitor):
            self._set(inhibitor=None)

    @classmethod
    def read(cls, path: Path, settings: Mapping[str, str]) -> Reading:
        part = cls._table(path, settings, cls.units("column"), optional=["inhibitor"])
        if np.median(part.columns["rate"]) < 0 and np.mean(part.columns["rate"] < 0) > 0.75:
            raise InputError(
                "The rates are negative. If they are slopes of a falling signal, change their sign."
            )
        reading = Reading.of(part)
        reading.fields["rate_unit"] = part.units["rate"]
        return reading

    def _remedy(self, check: str, observable: str, points: Sequence[int]) -> dict[str, str]:
        return {"noise": "growing"} if check == "growing_noise" and self.noise == "constant" else {}

    def in_micromolar_per_second(self) -> float | None:
        """One unit of the rate, if that is a concentration over a time."""
        meant = units.meanings(self.rate_unit, "uM/s") if self.rate_unit else ()
        return (
            units.convert(1.0, meant[0], "uM/s")
            if len(meant) == 1 and units.convertible(meant[0], "uM/s")
            else None
        )

    def observe(self, m: Recorder, rate: Array) -> None:
        """Fit the rates. Their noise is reckoned from the fastest, so that any unit will do."""
        m.expose("fastest", top := jnp.max(rate))
        sd = m.nuisance("noise", LogNormal(0.01 * top, 1.5), unit=self.rate_unit, about="noise in each rate")
        if self.noise == "growing":
            sd = jnp.hypot(
                sd, rate * m.nuisance("relative_noise", LogNormal(0.02, 1.2), about="as a share of it")
            )
        # A zero that was typed in for no substrate is no measurement, and would shrink the noise to nothing.
        shown: dict[str, Any] = {"x": self.substrate, "x_label": "substrate (µM)", "unit": self.rate_unit}
        m.observe("rate", Normal(rate, sd), self.rate, use=self.substrate > 0, **shown)
