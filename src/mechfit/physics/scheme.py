"""Reactions written as a chemist would, and their equilibrium."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from jax import Array

from mechfit.errors import InputError, listed
from mechfit.physics.equilibrium import complexes

_MOST_STEPS = 12
_MOST_COMPONENTS = 6
_LARGEST_COMPLEX = 12
BOTH_WAYS = re.compile(r"<=>|<->|⇌|⇄|↔|=")
_TERM = re.compile(r"([1-9]\d?)?\s*([A-Za-z]\w*)", re.ASCII)


class Scheme:
    """Steps that each form one species, such as `Scheme("P + L = PL; PL + L = PL2")`.

    `steps` names what each step forms, and `components` the species that no step forms. A step's constant is
    its dissociation constant, the product of its reactants' concentrations over that of what it forms.
    """

    def __init__(self, reactions: str) -> None:
        self._reactants: dict[str, Counter[str]] = {}
        for text in filter(None, map(str.strip, re.split(r"[;,\n]", reactions))):
            reactants, product = _reaction(text)
            if product in self._reactants:
                raise InputError(
                    f"{product} is formed by two steps. At equilibrium the other steps fix the second one's "
                    f"constant, so delete {text!r}."
                )
            self._reactants[product] = reactants
        self.steps = tuple(self._reactants)
        named = (name for reactants in self._reactants.values() for name in reactants)
        self.components = tuple(dict.fromkeys(name for name in named if name not in self.steps))
        if not 0 < len(self.steps) <= _MOST_STEPS or len(self.components) > _MOST_COMPONENTS:
            raise InputError(
                f"A scheme has 1 to {_MOST_STEPS} steps among at most {_MOST_COMPONENTS} components. Write "
                "one like 'P + L = PL; PL + L = PL2'."
            )
        self._history = {product: self._expanded(product, ()) for product in self.steps}

    def order(self, step: str) -> int:
        """How many molecules the step joins."""
        return self._reactants[step].total()

    def capacity(self, host: str, guest: str) -> float:
        """The most molecules of `guest` that any species holds for each of `host`."""
        return max((made[guest] / made[host] for made in self._history.values() if made[host]), default=0.0)

    def solve(self, totals: Mapping[str, Array], constants: Sequence[Array]) -> dict[str, Array]:
        """The concentration of each species that forms. A component missing from `totals` is absent."""
        stray = [name for name in totals if name not in self.components]
        if stray:
            raise InputError(f"The scheme's components are {listed(self.components)}, not {listed(stray)}.")
        by_step = self._by_step(constants)
        available = {*totals, *self.steps}
        formed = {species: made for species, made in self._history.items() if set(made) <= available}
        if not formed:
            return {}
        present = [name for name in self.components if any(made[name] for made in formed.values())]
        counts = np.array([[made[name] for name in present] for made in formed.values()])
        overall = [
            math.prod(by_step[step] ** count for step, count in made.items() if step in by_step)
            for made in formed.values()
        ]
        return dict(zip(formed, complexes(counts, [totals[name] for name in present], overall), strict=True))

    def total(self, species: Mapping[str, Array], changes: Sequence[Array]) -> Array | float:
        """The sum over `species` of concentration x the `changes`, such as ΔH, of the steps that made it."""
        by_step = self._by_step(changes)
        return sum(
            amount * sum(n * by_step[step] for step, n in self._history[name].items() if step in by_step)
            for name, amount in species.items()
        )

    def _by_step(self, values: Sequence[Array]) -> dict[str, Array]:
        if len(values) != len(self.steps):
            raise InputError(f"The scheme has {len(self.steps)} steps, not {len(values)}. Give one for each.")
        return dict(zip(self.steps, values, strict=True))

    def _expanded(self, name: str, within: tuple[str, ...]) -> Counter[str]:
        """The components in a species, and the steps that made it, each with its number."""
        if name in within:
            raise InputError(f"The scheme makes {name} from itself. Delete one step of that cycle.")
        made = Counter([name])
        for reactant, count in self._reactants.get(name, {}).items():
            made.update({part: count * n for part, n in self._expanded(reactant, (*within, name)).items()})
        if sum(made[component] for component in self.components) > _LARGEST_COMPLEX:
            raise InputError(
                f"{name} holds over {_LARGEST_COMPLEX} molecules, the limit. Simplify the scheme."
            )
        return made


def terms(side: str) -> Counter[str] | None:
    """The molecules on one side of a step, as in "A + 2 B", or None if it is not written so."""
    found = Counter[str]()
    if not side.strip():
        return found
    for text in side.split("+"):
        term = _TERM.fullmatch(text.strip())
        if term is None:
            return None
        count, name = term.groups()
        found[name] += int(count or 1)
    return found


def _reaction(text: str) -> tuple[Counter[str], str]:
    """The reactants and what they form, which may stand on either side."""
    sides = [terms(each) for each in BOTH_WAYS.split(text)]
    if len(sides) == 2 and sides[0] and sides[1]:
        for reactants, formed in [(sides[0], sides[1]), (sides[1], sides[0])]:
            if formed.total() == 1:
                return reactants, next(iter(formed))
    raise InputError(
        f"{text!r} is not a step that forms one species. Write steps like 'P + L = PL' or '2 P = P2', with "
        "semicolons between them."
    )
