"""The check for a constant that the data only bound, or do not measure at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

import numpy as np

from mechfit.data.checks import ExperimentFit
from mechfit.data.roles import Meaning, Role
from mechfit.data.units import written
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import policy
from mechfit.instruments.common.findings import SIGNS_OF_WEAK_DATA
from mechfit.instruments.common.wording import with_names
from mechfit.remedies import Remedy

type Limits = dict[str, tuple[Literal["<", ">"], float]]

_NEAREST = 200  # draws at a limit, which show how far the entropy scatters there


class Side(StrEnum):
    """Of its limit, on which a quantity lies."""

    BELOW = "<"
    ABOVE = ">"

    @property
    def opposite(self) -> "Side":
        return Side.ABOVE if self is Side.BELOW else Side.BELOW

    @property
    def sign(self) -> Literal["<", ">"]:
        return "<" if self is Side.BELOW else ">"


def open_sides(fit: ExperimentFit[object], name: str) -> list[Side]:
    """The ends of its prior that a positive quantity's posterior runs on to."""
    draws = fit.posterior[name]
    if not _spans_a_decade(draws):
        return []
    # Most priors reach far beyond what any experiment can tell apart.
    least, most = np.quantile(fit.prior[name], [policy.AT_THE_EDGE, 1 - policy.AT_THE_EDGE])
    beyond = {Side.BELOW: draws < least, Side.ABOVE: draws > most}
    return [side for side, each in beyond.items() if each.mean() > policy.REACHES_THE_EDGE]


def _spans_a_decade(draws: np.ndarray) -> bool:
    low, high = np.quantile(draws, [0.025, 0.975])
    return bool(low > 0 and high >= 10 * low)


def limit_of(draws: np.ndarray, side: Side) -> float:
    """The prior's reach would set a plain quantile, so the limit comes from the last decade alone."""
    sign = 1 if side is Side.BELOW else -1
    logs = sign * np.log10(draws)
    limit = np.quantile(logs, 0.975)
    furthest = 1 + np.quantile(logs, 1 - policy.LAST_DECADE * np.mean(logs > limit - 1))
    for _ in range(5):
        limit = min(np.quantile(logs[logs > limit - 1], 0.975), furthest)
    return 10 ** (sign * limit)


@dataclass(frozen=True)
class OnlyBounded:
    """Each quantity of one role whose posterior runs on to an end of its prior gets a limit, or no number.

    `advice` is by the side on which the quantity lies. `followers` are the positive quantities that may run
    off along with it; a bare role stands for those that belong together with it.
    """

    role: Role
    advice: Mapping[Side, str]
    followers: Sequence[Role | Meaning] = ()
    remedies: Mapping[Side, Remedy] = field(default_factory=dict)
    explains: tuple[str, ...] = ("saturation", "combinations")

    def __call__(self, fit: ExperimentFit[object]) -> list[Finding]:
        found = [self.of(fit, name) for name in fit.roles.named(self.role)]
        return [each for each in found if each]

    def of(self, fit: ExperimentFit[object], name: str) -> Diagnosis | None:
        sides = open_sides(fit, name) if fit.sound else []
        if not sides:
            return None
        loose = [each for each in (name, *self._followers(fit, name)) if _spans_a_decade(fit.posterior[each])]
        explains = (*self.explains, *SIGNS_OF_WEAK_DATA)
        if len(sides) == 2:
            message = f"The data do not measure {name}: any value that the prior allows fits them."
            withheld = (*loose, *self._energies(fit, name, Role.FREE_ENERGY, Role.ENTROPY))
            return Diagnosis("warn", "bound", message, withheld=withheld, explains=explains)
        (side,) = sides
        limits = _limits(fit, name, side, loose)
        limit = limits[name][1]
        limits |= self._limits_of_energies(fit, name, side, limit)
        message = (
            f"The data only bound {name}: it is {side.name.lower()} {written(limit, fit.roles[name].unit)}. "
            f"Report the bound. {with_names(self.advice.get(side, ''), fit.roles, of=fit.roles[name].of)}"
        )
        remedies = (self.remedies[side],) if side in self.remedies else ()
        return Diagnosis(
            "warn", "bound", message.strip(), limits=limits, explains=explains, remedies=remedies
        )

    def _followers(self, fit: ExperimentFit[object], name: str) -> list[str]:
        found = []
        for each in self.followers:
            if isinstance(each, Meaning):
                found += fit.roles.named(each.role, of=each.of)
            else:
                found += fit.roles.beside(name, each)
        return found

    def _energies(self, fit: ExperimentFit[object], name: str, *roles: Role) -> list[str]:
        return fit.roles.beside(name, *roles) if self.role is Role.AFFINITY else []

    def _limits_of_energies(self, fit: ExperimentFit[object], name: str, side: Side, limit: float) -> Limits:
        """The free energy follows from the constant. The entropy also carries the enthalpy's error."""
        nearest = np.argsort(np.abs(np.log(fit.posterior[name] / limit)))[:_NEAREST]
        found: Limits = {}
        for each in self._energies(fit, name, Role.FREE_ENERGY):
            found[each] = side.sign, float(np.median(fit.posterior[each][nearest[:3]]))
        for each in self._energies(fit, name, Role.ENTROPY):
            share = 0.975 if side is Side.BELOW else 0.025
            found[each] = side.sign, float(np.quantile(fit.posterior[each][nearest], share))
        return found


def _limits(fit: ExperimentFit[object], name: str, side: Side, loose: Sequence[str]) -> Limits:
    """Of those loose quantities that rise or fall in step with `name`, which is one of them."""
    found: Limits = {}
    for each in loose:
        correlation = np.corrcoef(np.log(fit.posterior[name]), np.log(fit.posterior[each]))[0, 1]
        if abs(correlation) > policy.FOLLOWS:
            own_side = side if correlation > 0 else side.opposite
            found[each] = own_side.sign, limit_of(fit.posterior[each], own_side)
    return found
