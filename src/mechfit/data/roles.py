"""What a model's quantities mean, so that nothing has to be guessed from their names."""

from collections.abc import Iterator, Mapping
from enum import StrEnum, auto
from typing import Literal, NamedTuple


class Role(StrEnum):
    """What a quantity means to the checks, the planning and the paper's table, whatever it is called.

    The manual's page on the model language lists the roles.
    """

    # Of a binding reaction
    AFFINITY = auto()  # a dissociation constant
    FREE_ENERGY = auto()
    ENTHALPY = auto()
    ENTROPY = auto()  # as an energy, -T dS
    HEAT_CAPACITY = auto()
    ON_RATE = auto()
    OFF_RATE = auto()
    SITES = auto()  # on each macromolecule

    # Of an enzyme
    MICHAELIS_CONSTANT = auto()
    LIMITING_RATE = auto()
    TURNOVER = auto()  # the limiting rate for each amount of enzyme
    SPECIFICITY = auto()
    INHIBITION_CONSTANT = auto()

    # Of a protein's unfolding
    STABILITY = auto()  # its free energy
    UNFOLDING_ENTHALPY = auto()
    UNFOLDING_HEAT_CAPACITY = auto()
    M_VALUE = auto()

    # Of any curve
    MIDPOINT = auto()  # where the signal has gone half way, such as Tm or IC50
    POTENCY = auto()  # the negative logarithm of a molar midpoint, such as pIC50
    AMPLITUDE = auto()
    PLATEAU = auto()  # a level that is a result, and no mere baseline
    AREA = auto()
    ASYMMETRY = auto()
    HILL_COEFFICIENT = auto()
    STOICHIOMETRY = auto()  # as it appears, at the stated concentrations
    SHARE = auto()  # of a whole, that falls to one step or one kind of site
    AMOUNT = auto()  # of an analyte, as an assay measures it
    TRANSPORT = auto()  # how far the supply of a reactant limits the rate

    # Of the apparatus and the sample's preparation
    NOISE = auto()
    WANDER = auto()  # the size of a random walk along a curve
    DRIFT = auto()  # the size of a steady one
    VARIATION = auto()  # how far the curves differ in their baselines, steps or heights
    PIPETTING = auto()
    BASELINE = auto()  # a background, or the signal of one pure state
    DILUTION = auto()  # the signal of adding titrant to buffer, whose usual size is known
    MISMATCH = auto()  # between an experiment and its blank
    GAIN = auto()  # the signal for each amount
    BRIGHTNESS = auto()  # of a bound probe, over that of the free one
    CONCENTRATION = auto()  # a true one, its ratio to the stated one, or the error of that
    DECAY = auto()  # of the sample during the run


OF_BINDING = frozenset(
    {
        Role.AFFINITY,
        Role.FREE_ENERGY,
        Role.ENTHALPY,
        Role.ENTROPY,
        Role.HEAT_CAPACITY,
        Role.ON_RATE,
        Role.OFF_RATE,
        Role.SITES,
        Role.HILL_COEFFICIENT,
        Role.SHARE,
        Role.TRANSPORT,
    }
)
OF_APPARATUS = frozenset(
    {
        Role.NOISE,
        Role.WANDER,
        Role.DRIFT,
        Role.VARIATION,
        Role.PIPETTING,
        Role.BASELINE,
        Role.DILUTION,
        Role.MISMATCH,
        Role.GAIN,
        Role.BRIGHTNESS,
        Role.CONCENTRATION,
        Role.DECAY,
    }
)


class Meaning(NamedTuple):
    """A role, and the step, site or solution that it is `of`."""

    role: Role
    of: str


class Declared(NamedTuple):
    """What a model says of one quantity. Those that are `of` the same thing belong together."""

    role: Role | None
    of: str
    unit: str
    label: str
    kind: Literal["param", "nuisance", "derived"]


class MissingRole(LookupError):
    """The model lacks something that a check or a panel asks for. That one is then skipped."""


class Roles(Mapping[str, Declared]):
    """One experiment's single numbers by their names, in the order in which its model declares them."""

    def __init__(self, declared: Mapping[str, Declared] | None = None) -> None:
        self._declared = dict(declared or {})

    def __getitem__(self, name: str) -> Declared:
        return self._declared[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._declared)

    def __len__(self) -> int:
        return len(self._declared)

    def named(self, *roles: Role, of: str | None = None) -> list[str]:
        """The quantities that have any of these roles, and are `of` that step if one is given."""
        return [name for name, each in self.items() if each.role in roles and of in (None, each.of)]

    def first(self, role: Role, *, of: str | None = None) -> str:
        """The first such quantity. If there is none, the check or panel that asks is skipped."""
        names = self.named(role, of=of)
        if not names:
            raise MissingRole(role)
        return names[0]

    def beside(self, name: str, *roles: Role) -> list[str]:
        """The quantities of these roles that belong together with `name`, as a Kd's free energy does."""
        return self.named(*roles, of=self[name].of)
