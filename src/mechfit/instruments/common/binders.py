"""The call that a sample gets in a screen for binding, whatever the instrument."""

from dataclasses import dataclass

import numpy as np

from mechfit.data.checks import ExperimentFit, Side
from mechfit.data.roles import Role
from mechfit.data.screening import Call, Outcome, Ranking, Tier
from mechfit.instruments.common.bounds import open_sides
from mechfit.instruments.common.findings import Test

BINDER = Outcome("binder", Tier.ESTIMATE)
TIGHT = Outcome("too tight", Tier.BOUND)
WEAK = Outcome("weak", Tier.BOUND)
UNDETERMINED = Outcome("undetermined", Tier.NONE)
NON_BINDER = Outcome("non-binder", Tier.NONE)

BY_AFFINITY = Ranking(Role.AFFINITY, "lowest", log=True)

NEVER_BENDS = "Its signal does not level off, so it binds weakly or only non-specifically."


@dataclass(frozen=True)
class BindingCall[R]:
    """Calls a sample a binder, weak, too tight or a non-binder, by what the fit says of its affinity.

    `is_straight` says where another check has found the signal to be in proportion to the concentration.
    """

    has_signal: Test[R]
    is_straight: Test[R] | None = None

    def __call__(self, fit: ExperimentFit[R]) -> Call | None:
        name = fit.roles.first(Role.AFFINITY)
        if not fit.sound or not np.ptp(fit.posterior[name]):
            return None
        if not self.has_signal(fit):
            return Call(NON_BINDER, None, "Its signal does not change by more than the noise.")
        sides = open_sides(fit, name)
        if len(sides) == 2:
            return Call(UNDETERMINED, None, "It gives a signal, but any affinity would fit that.")
        if sides == [Side.BELOW]:
            return Call(TIGHT, None, "It binds more tightly than this experiment can measure.")
        if sides or (self.is_straight and self.is_straight(fit)):
            return Call(WEAK, None, NEVER_BENDS)
        return Call(BINDER, None, "It binds, and the concentrations suit its affinity.")
