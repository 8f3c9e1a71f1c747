"""Solve equations through a protocol, as a function that JAX can map and differentiate."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from sympy import Expr

from mechfit.errors import InputError
from mechfit.physics.ode import linear
from mechfit.physics.ode.formula import Equations, evaluate
from mechfit.physics.outside import differenced, on_host

MOST_STATES = 1000
_MOST_EXACT = 4  # states; the cost grows as their cube, and with seven it is over ten times that of steps


def check_size(species: int) -> None:
    if species > MOST_STATES:
        raise InputError(f"There are {species} species, and the limit is {MOST_STATES}. Simplify the scheme.")


def solve(
    equations: Equations, start: list[Any], constants: Mapping[str, Any], ends: Any, time: Any, tolerance: Any
) -> Array:
    """The readings by (time, reading). A constant is one number, or one for each stage."""
    check_size(len(equations.states))
    ends = jnp.atleast_1d(jnp.asarray(ends, dtype=float))
    time = jnp.asarray(time, dtype=float)
    values = [jnp.asarray(constants[name], dtype=float) for name in equations.constants]
    for name, value in zip(equations.constants, values, strict=True):
        if value.shape not in ((), ends.shape):
            raise InputError(
                f"{name} has shape {value.shape}. Give one number, or one for each of the {len(ends)} stages."
            )
    start = [jnp.asarray(each, dtype=float) for each in start]
    if len(start) <= _MOST_EXACT and equations.linear and not equations.settles:
        return _exactly(equations, start, values, ends, time)
    _stepper(equations)  # now, since it could not refuse from within compiled code
    stepped = differenced(functools.partial(_stepped, equations))
    found = stepped(start, values, ends, time, jnp.asarray(tolerance, dtype=float))
    return found + jnp.where(time < 0, jnp.nan, 0)[:, None]


def _stepper(equations: Equations) -> Callable[..., np.ndarray]:
    try:
        from mechfit.physics.ode import machine, stiff

        machine.built(equations)
    except (ImportError, OSError, RuntimeError) as error:
        raise InputError(
            f"The solver for this model's equations cannot be compiled on this computer ({error}). If "
            "security settings forbid programs to make machine code, ask for Python to be exempted. "
            "Otherwise run `pip install --force-reinstall llvmlite numba`, or solve the equations with "
            "SciPy inside mechfit.from_numpy."
        ) from error
    return functools.partial(stiff.solve, equations)


def _stepped(
    equations: Equations, start: list[Array], values: list[Array], ends: Array, time: Array, tolerance: Array
) -> Array:
    constants = jnp.array([jnp.broadcast_to(each, ends.shape) for each in values]).reshape(-1, len(ends)).T
    shape = len(time), len(equations.read)
    return on_host(_stepper(equations), shape, jnp.array(start), constants, ends, time, tolerance)


def coefficients(
    equations: Equations, formulas: Sequence[Expr], values: Mapping[str, Any], shape: tuple[int, ...]
) -> list[list[Array]]:
    """For each linear formula, what multiplies each state, and last what is added."""
    nothing = dict.fromkeys(equations.states, 0)
    rows = [[*(each.diff(state) for state in equations.states), each.subs(nothing)] for each in formulas]
    return [[jnp.broadcast_to(evaluate(entry, values, jnp), shape) for entry in row] for row in rows]


def _exactly(
    equations: Equations, start: list[Array], values: list[Array], ends: Array, time: Array
) -> Array:
    """What is added to each slope is carried by one more state, which stays at one."""
    named = dict(zip(equations.constants, values, strict=True))

    def by_stage(formulas: Sequence[Expr]) -> Array:
        return jnp.moveaxis(jnp.array(coefficients(equations, formulas, named, ends.shape)), -1, 0)

    slopes = by_stage(equations.slopes)
    read = by_stage(equations.read)
    matrices = jnp.pad(slopes, ((0, 0), (0, 1), (0, 0)))
    y, stage = linear.in_stages(matrices, jnp.array([*start, 1.0]), ends, time)
    return jnp.sum(read[stage] * y[:, None], axis=-1)
