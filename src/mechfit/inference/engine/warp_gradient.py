"""The density of a warp's coordinates with its gradient, for a sampler that asks for one point at a time.

A call of XLA's costs far more than the arithmetic. Looped code takes a point's branches as its lanes.
"""

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.inference.engine.warp import Warp, branch
from mechfit.language import unrolled
from mechfit.language.density import Density
from mechfit.language.looped import Looped
from mechfit.language.program import Inputs, Program
from mechfit.language.unrolled.primitives import Unsupported
from mechfit.language.unrolled.traced import Traced
from mechfit.physics.ode.lanes import LANES

_lock = threading.Lock()  # independent runs all ask at once


def of(density: Density, warp: Warp) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """For one thread."""
    of_branches = _by_loops(density, warp) or _by_xla(density, warp)

    def with_gradient(y: np.ndarray) -> tuple[float, np.ndarray]:
        rows = of_branches(y)
        if not np.isfinite(rows).all():  # an impossible branch must spoil no other
            rows = np.nan_to_num(rows[np.isfinite(rows[:, 0])], posinf=0, neginf=0)
            if not len(rows):
                return -np.inf, np.zeros(len(y))
        total = np.logaddexp.reduce(rows[:, 0])
        return float(total), np.exp(rows[:, 0] - total) @ rows[:, 1:]

    return with_gradient


def _row(program: Program, data: tuple[Inputs, Warp], point: tuple[Array, Warp]) -> Array:
    """A branch's term, and then its gradient."""
    y, component = point
    term, gradient = jax.value_and_grad(functools.partial(branch, program, *data, component))(y)
    return jnp.append(term, gradient)


def _by_loops(density: Density, warp: Warp) -> Callable[[np.ndarray], np.ndarray] | None:
    if density.black_box or density.device != "cpu" or warp.branches > LANES:
        return None
    data = density.inputs, warp
    leaves, tree = jax.tree.flatten(data)
    with _lock:
        machine = _looped(
            density.program, tree, tuple(jax.ShapeDtypeStruct(x.shape, x.dtype) for x in leaves)
        )
    if machine is None:
        return None
    of_block = machine.for_one_block(unrolled.flattened(data))
    components = np.hstack([each.reshape(warp.branches, -1) for each in warp])
    points = np.hstack([np.zeros((LANES, density.dim)), np.resize(components, (LANES, components.shape[1]))])

    def of_branches(y: np.ndarray) -> np.ndarray:
        points[:, : len(y)] = y
        return of_block(points)[: warp.branches]

    return of_branches


@functools.lru_cache(4)
def _looped(program: Program, tree: Any, leaves: tuple) -> Looped | None:
    data = tree.unflatten(leaves)
    component = jax.tree.map(lambda each: jax.ShapeDtypeStruct(each.shape[1:], float), data[1])
    with contextlib.suppress(Unsupported):
        return Looped(Traced(functools.partial(_row, program), data, (component.means, component)))
    return None


def _by_xla(density: Density, warp: Warp) -> Callable[[np.ndarray], np.ndarray]:
    data = density.inputs, jax.device_put(warp)
    return lambda y: np.asarray(_rows(density.program, data, y))


@functools.partial(jax.jit, static_argnums=0)
def _rows(program: Program, data: tuple[Inputs, Warp], y: Array) -> Array:
    return jax.vmap(lambda component: _row(program, data, (y, component)))(data[1])
