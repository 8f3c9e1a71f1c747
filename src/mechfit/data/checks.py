"""What a model's checks and panels are given, and what they may return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from mechfit.data import units
from mechfit.data.panels import Panel, Table
from mechfit.data.roles import MissingRole, Role, Roles
from mechfit.data.screening import Call, Specimen
from mechfit.findings import Finding

# Stated, since it is not inferred for a dataclass: a check of a record also serves that record's subclasses.
R_co = TypeVar("R_co", covariant=True)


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


class Bound(NamedTuple):
    """Of a quantity that the data leave open on one side, or on both. It then has no `limit`."""

    sides: tuple[Side, ...]
    limit: float | None = None
    follows: str | None = None  # the quantity with which it runs off


@dataclass(frozen=True, kw_only=True)
class ExperimentFit(Generic[R_co]):  # noqa: UP046
    """One experiment's share of a fit. The first axis of every array runs over draws.

    `experiment` is its record, and `roles` finds its quantities by what they mean. `predicted` and `exposed`
    are at the same few of the posterior's draws.
    """

    experiment: R_co
    options: Mapping[str, Any]
    sound: bool  # if not, the posterior's draws mean nothing, and only the data can be judged
    posterior: Mapping[str, np.ndarray]
    prior: Mapping[str, np.ndarray]
    predicted: Mapping[str, np.ndarray]  # the middle of each observation's noise model
    exposed: Mapping[str, np.ndarray]
    outliers: Mapping[str, np.ndarray]  # for each observation, one flag for each point
    roles: Roles = field(default_factory=Roles)
    bounds: Mapping[str, Bound] = field(default_factory=dict)  # of the single numbers that are not measured
    artefacts: Mapping[str, np.ndarray] = field(default_factory=dict)  # their sizes, which are zero if absent

    def draws(self, role: Role, *, of: str | None = None, unit: str | None = None) -> np.ndarray:
        """The posterior of the first quantity that has this role, in `unit` if one is given.

        If the model has no such quantity, the check or panel that asks is skipped for this experiment.
        """
        name = self.roles.first(role, of=of)
        declared = self.roles[name].unit
        if unit is None:
            return self.posterior[name]
        if not units.convertible(declared, unit):
            raise MissingRole(role)
        return units.convert(self.posterior[name], declared, unit)

    def exposure(self, name: str) -> np.ndarray:
        """What the model gave to `m.expose`. If it gave nothing so named, whatever asks is skipped."""
        if name not in self.exposed:
            raise MissingRole(name)
        return self.exposed[name]

    def prediction(self, name: str) -> np.ndarray:
        """The fitted values of an observation. If the model has none so named, whatever asks is skipped."""
        if name not in self.predicted:
            raise MissingRole(name)
        return self.predicted[name]


type Said = Finding | Call | Specimen
type Check[R] = Callable[[ExperimentFit[R]], Said | Sequence[Said] | None]
type PanelMaker[R] = Callable[[ExperimentFit[R]], Panel | Table | list[Panel] | None]
