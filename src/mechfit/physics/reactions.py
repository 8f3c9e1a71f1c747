"""Reactions written as a chemist would, and their course in time."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
import sympy
from jax import Array

from mechfit.errors import InputError, listed, unknown
from mechfit.physics.ode import formula, linear, solving
from mechfit.physics.ode.formula import Equations, symbol
from mechfit.physics.scheme import BOTH_WAYS, terms

_ONE_WAY = re.compile(r"(?<!<)(?:->|=>|→)")


class Reactions:
    """Steps such as `Reactions("E + S = ES; ES -> E + P; P -> : Vmax * P / (Km + P)")`.

    Step n follows mass action with the constants `k{n}f` and, if it is reversible, `k{n}r`, unless its net
    rate follows a colon. `same` pairs species that are one substance in two places, for `balanced`.
    """

    def __init__(self, steps: str, *, same: Sequence[tuple[str, str]] = ()) -> None:
        self._changes: list[Counter[str]] = []
        self._fluxes: dict[str, sympy.Expr] = {}
        self._reversible: list[int] = []
        for n, text in enumerate(filter(str.strip, re.split(r"[;\n]", steps)), start=1):
            reaction, has_law, law = text.partition(":")
            left, right, reversible = _sides(reaction)
            if has_law:
                flux = formula.parse(law)
            elif reversible:
                flux = _mass_action(f"k{n}f", left) - _mass_action(f"k{n}r", right)
                self._reversible.append(n)
            else:
                flux = _mass_action(f"k{n}f", left)
            self._fluxes[f"flux{n}"] = flux
            self._changes.append(Counter({name: right[name] - left[name] for name in left | right}))
        self.species = tuple(dict.fromkeys(name for change in self._changes for name in change))
        if not self.species:
            raise InputError("There are no steps. Write them like 'A + B = C; C -> D'.")
        if "time" in self.species:
            raise InputError("A species cannot be called time, which rate laws read as the time. Rename it.")
        self._check_species(name for pair in same for name in pair)
        self._same = dict(same)

    def solve(
        self,
        constants: Mapping[str, Any],
        *,
        start: Mapping[str, Any],
        time: Any,
        read: Sequence[str],
        ends: Any = None,
        tolerance: Any = 1e-6,
    ) -> dict[str, Array]:
        """Each species, or net rate `flux{n}`, in `read`, at each `time` from 0.

        A species in `constants` is held at that concentration; the others begin at `start`, or at zero. A
        protocol's stages finish at the times `ends`, and any constant may have a value for each stage.
        """
        equations = self._equations(constants, read)
        stray = [name for name in start if symbol(name) not in equations.states]
        if stray:
            raise unknown("species that changes", stray[0], map(str, equations.states))
        ends = jnp.max(jnp.asarray(time)) + 1e-300 if ends is None else ends
        first = [start.get(state.name, 0.0) for state in equations.states]
        readings = solving.solve(equations, first, constants, ends, time, tolerance)
        return dict(zip(read, readings.T, strict=True))

    def follow(self, constants: Mapping[str, Any], intervals: Any) -> dict[str, Array]:
        """Each state's share at the start of each interval, when the constants have a value for each.

        This is for one molecule that moves among states, from the first interval's steady state.
        """
        equations = self._equations(constants, ())
        if not equations.linear or sympy.expand(sum(equations.slopes)) != 0:
            raise InputError("follow needs steps that turn one state into another. Hold any other species.")
        rows = solving.coefficients(equations, equations.slopes, constants, jnp.shape(intervals))
        shares = linear.sample_by_sample([row[:-1] for row in rows], jnp.asarray(intervals))
        return dict(zip(map(str, equations.states), shares, strict=True))

    def balanced(self, constants: Mapping[str, Any]) -> dict[str, Any]:
        """`constants`, and those that detailed balance gives: leave one out for each cycle."""
        steps = self._reversible
        cycles = self._cycles()
        names = [f"k{n}{way}" for way in "fr" for n in steps]
        # Around each cycle, the product of the constants to these powers is one.
        powers = np.hstack([cycles, -cycles]).reshape(len(cycles), len(names))
        missing = np.array([name not in constants for name in names], bool)
        is_determined = missing.sum() == len(cycles)
        if is_determined and len(cycles):
            is_determined = np.linalg.matrix_rank(powers[:, missing]) == len(cycles)
        if not is_determined:
            raise InputError(
                f"The reversible steps form {len(cycles)} cycles, and "
                f"{listed(np.array(names)[missing]) or 'no constant'} is left out. Leave out one constant of "
                "each cycle."
            )
        given = [jnp.log(constants[name]) for name in np.array(names)[~missing]]
        rows = -np.linalg.solve(powers[:, missing], powers[:, ~missing])
        found = [
            jnp.exp(sum(power * each for power, each in zip(row, given, strict=True) if power))
            for row in rows
        ]
        return dict(constants) | dict(zip(np.array(names)[missing].tolist(), found, strict=True))

    def _cycles(self) -> np.ndarray:
        """By cycle and reversible step, how often the step is taken forward. A cycle changes no substance."""
        changes = []
        for name in self.species:
            if name in self._same:
                continue
            places = [name, *(other for other, first in self._same.items() if first == name)]
            changes += [sum(self._changes[n - 1][each] for each in places) for n in self._reversible]
        substances = len([name for name in self.species if name not in self._same])
        matrix = sympy.Matrix(substances, len(self._reversible), changes)
        return np.array([list(cycle) for cycle in matrix.nullspace()], float)

    def _check_species(self, names: Iterable[str]) -> None:
        stray = [name for name in names if name not in self.species]
        if stray:
            raise unknown("species", stray[0], self.species)

    def _equations(self, constants: Mapping[str, Any], read: Sequence[str]) -> Equations:
        free = tuple(name for name in self.species if name not in constants)
        stray = [name for name in read if name not in (*free, *self._fluxes)]
        if stray:
            raise unknown("reading", stray[0], (*free, *self._fluxes))
        equations = _equations(self, free, tuple(read))
        lacking = [name for name in equations.constants if name not in constants]
        if lacking:
            raise InputError(f"The reactions need {listed(lacking)}. Give each among the constants.")
        stray = [name for name in constants if name not in (*equations.constants, *self.species)]
        if stray:
            raise unknown("constant", stray[0], equations.constants)
        return equations


@functools.cache
def _equations(reactions: Reactions, free: tuple[str, ...], read: tuple[str, ...]) -> Equations:
    steps = list(zip(reactions._changes, reactions._fluxes.values(), strict=True))
    slopes = tuple(sum(change[name] * flux for change, flux in steps) for name in free)
    return Equations(
        tuple(map(symbol, free)), slopes, tuple(reactions._fluxes.get(name, symbol(name)) for name in read)
    )


def _mass_action(constant: str, reactants: Counter[str]) -> sympy.Expr:
    return symbol(constant) * sympy.prod(symbol(name) ** count for name, count in reactants.items())


def _sides(text: str) -> tuple[Counter[str], Counter[str], bool]:
    """What a step uses, what it makes, and whether it is reversible."""
    reversible = not _ONE_WAY.search(text)
    arrow = BOTH_WAYS if reversible else _ONE_WAY
    match [terms(side) for side in arrow.split(text)]:
        case [Counter() as left, Counter() as right] if left or right:
            return left, right, reversible
    raise InputError(f"{text.strip()!r} is not a step. Write it like 'A + 2 B = C', 'C -> D' or 'D ->'.")
