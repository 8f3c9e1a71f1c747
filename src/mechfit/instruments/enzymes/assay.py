"""What the records of rates and of progress curves share: the conditions for which the constants hold."""

from typing import TYPE_CHECKING

import jax.numpy as jnp
import numpy as np

from mechfit.data import units
from mechfit.data.record import condition, internal
from mechfit.data.roles import Role
from mechfit.instruments.common.assay import Stocked
from mechfit.instruments.common.chemistry import IF_ALIKE
from mechfit.instruments.enzymes import policy
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder
from mechfit.remedies import Question, Remedy


class EnzymeAssay(Stocked):
    """An enzyme with its substrate. Each subclass says whether `enzyme` is a column or a condition."""

    if TYPE_CHECKING:
        substrate: Number
        inhibitor: Number = None
        enzyme: Number = None

    temperature: Number = condition(
        "K", default=None, about="if given, the experiments of a fit must agree in it"
    )
    rate_unit: str = internal("link", "")
    amounts_differ: bool = internal("link", False)  # the runs of this fit have different amounts of enzyme

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inhibitor is not None and not np.any(self.inhibitor):
            self._set(inhibitor=None)

    def in_micromolar_per_second(self) -> float | None:
        """One unit of the rate, if that is a concentration over a time."""
        meant = units.meanings(self.rate_unit, "uM/s") if self.rate_unit else ()
        if len(meant) != 1 or not units.convertible(meant[0], "uM/s"):
            return None
        return units.convert(1.0, meant[0], "uM/s")

    def _state_conditions(self, m: Recorder) -> None:
        """A limiting rate that the runs share holds for one amount of enzyme only."""
        if self.temperature is not None:
            m.same(
                "temperature", self.temperature, unit="K", within=policy.SAME_TEMPERATURE, remedies=[IF_ALIKE]
            )
        if not m.has(Role.LIMITING_RATE, shared=True):
            return
        m.same(
            "the enzyme's concentration",
            "unknown" if self.enzyme is None else "stated",
            remedy="The limiting rate depends on it.",
            remedies=[Remedy.of("To state it for every run", Question("enzyme", "10nM"))],
        )
        if self.enzyme is not None:
            advice = "Fit them together, with a model that shares kcat and not Vmax."
            m.same("enzyme", jnp.max(self.enzyme), unit="uM", within=policy.SAME_ENZYME, remedy=advice)
