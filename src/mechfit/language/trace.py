"""The trace that one run of a model leaves: its sites, observations and conditions."""

from dataclasses import dataclass, field
from typing import Literal

import jax
from jax import Array

from mechfit.data.roles import Role
from mechfit.language.artefacts import Artefact
from mechfit.language.distribution import Distribution, Number, Shape
from mechfit.remedies import Remedy


@dataclass(frozen=True)
class Variable:
    """A parameter, a nuisance or a derived quantity, as one experiment declares it."""

    name: str
    kind: Literal["param", "nuisance", "derived"]
    shape: Shape
    dims: tuple[tuple[str, tuple[str | int, ...]], ...]
    unit: str
    label: str
    about: str
    group: str = ""
    free_shape: Shape | None = None  # None where nothing is sampled: fixed or derived
    common: bool = False  # to all the groups of a fit
    role: Role | None = None
    of: str = ""  # the step, site or solution; quantities that are of the same one belong together
    artefact: Artefact | None = None  # if it is the size of an effect that may be absent


@dataclass(frozen=True)
class Observable:
    name: str
    unit: str
    x_label: str
    point: str  # what one measurement is called


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Site:
    variable: Variable = field(metadata={"static": True})
    value: Array
    prior: Distribution | None = None
    log_prior: Number = 0.0
    log_free: Number = 0.0  # the prior's density of `z`
    z: Array | None = None


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Observation:
    """`use` and `log_likelihood` have one entry for each independent measurement."""

    observable: Observable = field(metadata={"static": True})
    use: Array
    log_likelihood: Number
    noise: Distribution | None = None
    value: Array | None = None
    x: Array | None = None


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Agreement:
    name: str = field(metadata={"static": True})
    unit: str = field(metadata={"static": True})
    within: float = field(metadata={"static": True})
    advice: str = field(metadata={"static": True})
    remedies: tuple[Remedy, ...] = field(metadata={"static": True})
    text: str = field(metadata={"static": True})  # if the condition is no number
    value: Array


@jax.tree_util.register_dataclass
@dataclass
class Trace:
    sites: list[Site] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    conditions: list[Agreement] = field(default_factory=list)
    requirements: dict[str, Array] = field(default_factory=dict)  # by the message for one that is not met
    exposed: dict[str, Array] = field(default_factory=dict)
    tolerances: list[Array] = field(default_factory=list)
    simulations: dict[str, tuple[Array, Array]] = field(default_factory=dict)  # simulated, and measured
    # The names of the artefacts that the model knows, whether or not they are allowed for.
    offered: tuple[str, ...] = field(default=(), metadata={"static": True})
    # By message, for those requirements that have any.
    remedies: tuple[tuple[str, tuple[Remedy, ...]], ...] = field(default=(), metadata={"static": True})
