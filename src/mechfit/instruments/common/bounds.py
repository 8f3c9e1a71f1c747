"""What a family says of a constant that the data only bound, or do not measure at all."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from mechfit.data.checks import ExperimentFit, Side
from mechfit.data.roles import Role
from mechfit.data.units import written
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common.findings import SIGNS_OF_WEAK_DATA
from mechfit.instruments.common.wording import with_names
from mechfit.remedies import Remedy

type Limits = dict[str, tuple[Literal["<", ">"], float]]


def open_sides(fit: ExperimentFit[object], name: str) -> list[Side]:
    """The sides on which the data set a quantity no limit."""
    return list(fit.bounds[name].sides) if name in fit.bounds else []


@dataclass(frozen=True)
class OnlyBounded:
    """The finding for each quantity of one role that is not measured. `advice` is by the open side."""

    role: Role
    advice: Mapping[Side, str]
    remedies: Mapping[Side, Remedy] = field(default_factory=dict)
    explains: tuple[str, ...] = ("saturation", "combinations")

    def __call__(self, fit: ExperimentFit[object]) -> list[Finding]:
        found = [self.of(fit, name) for name in fit.roles.named(self.role)]
        return [each for each in found if each]

    def of(self, fit: ExperimentFit[object], name: str) -> Diagnosis | None:
        if name not in fit.bounds:
            return None
        bound = fit.bounds[name]
        explains = (*self.explains, *SIGNS_OF_WEAK_DATA)
        if bound.limit is None:
            message = f"The data do not measure {name}: any value that the prior allows fits them."
            return Diagnosis("warn", "bound", message, withheld=(name,), explains=explains)
        (side,) = bound.sides
        limit = written(bound.limit, fit.roles[name].unit)
        message = (
            f"The data only bound {name}: it is {side.name.lower()} {limit}. "
            f"Report the bound. {with_names(self.advice.get(side, ''), fit.roles, of=fit.roles[name].of)}"
        )
        remedies = (self.remedies[side],) if side in self.remedies else ()
        limits: Limits = {name: (side.sign, bound.limit)}
        return Diagnosis(
            "warn", "bound", message.strip(), limits=limits, explains=explains, remedies=remedies
        )
