"""Functions that JAX cannot see into."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_derivatives import SymbolicZero
from jax.experimental.buffer_callback import buffer_callback
from jax.flatten_util import ravel_pytree

from mechfit.errors import InputError
from mechfit.runtime.authorship import explained

DIFFERENCED = "differenced"  # the name under which such a function is traced
_STEP = 1e-5  # relative, for a central difference
_SIZE_OF_ZERO = 1e-3  # which gives an argument that is zero its step
_FAULTS: list[InputError] = []


def differenced(function: Callable[..., Array]) -> Callable[..., Array]:
    """With derivatives by central differences. They count as constant, so a curvature is Gauss-Newton's."""
    wrapped = jax.custom_jvp(lambda arguments: function(*arguments))

    def derivative(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
        leaves, tree = jax.tree.flatten(jax.lax.stop_gradient(primals[0]))
        moving = {
            at: each
            for at, each in enumerate(jax.tree.leaves(tangents[0]))
            if not isinstance(each, SymbolicZero)
        }
        x, unravel = ravel_pytree({at: leaves[at] for at in moving})

        def value_at(point: Array) -> Array:
            moved = unravel(point)
            return wrapped(jax.tree.unflatten(tree, [moved.get(at, each) for at, each in enumerate(leaves)]))

        steps = _STEP * jnp.where(x == 0, _SIZE_OF_ZERO, jnp.abs(x))
        points = x + jnp.concatenate([jnp.diag(steps), -jnp.diag(steps)])
        up, down = jnp.split(jax.vmap(value_at)(points), 2)
        return wrapped(primals[0]), jnp.tensordot(ravel_pytree(moving)[0] / (2 * steps), up - down, axes=1)

    wrapped.defjvp(derivative, symbolic_zeros=True)
    # Without the copies, a NumPy array that jax.vmap maps over would reach the rule as it is, and be refused.
    return jax.named_call(lambda *arguments: wrapped(jax.tree.map(jnp.copy, arguments)), name=DIFFERENCED)


def on_host(
    function: Callable[..., np.ndarray], shape: tuple[int, ...], *arguments: Array, repeat: bool = True
) -> Array:
    """`function` gets NumPy arrays, which all have the same further axes first when this is mapped. Without
    `repeat`, such an axis has length one in an argument that does not vary along it.

    jax.pure_callback would copy them into JAX again, which is slow and can deadlock.
    """
    call = HostCall(function, repeat)
    method = "broadcast_all" if repeat else "expand_dims"
    return buffer_callback(call, jax.ShapeDtypeStruct(shape, float), vmap_method=method)(*arguments)


@dataclass(frozen=True, eq=False, repr=False)
class HostCall:
    """What `on_host` has compiled code call."""

    function: Callable[..., np.ndarray]
    repeat: bool

    @np.errstate(all="ignore")  # this may run on a thread of XLA's, which has none of the caller's settings
    def __call__(self, _: Any, result: Any, *buffers: Any) -> None:
        np.asarray(result)[...] = self.function(*(np.asarray(each) for each in buffers))


def from_numpy(function: Callable[..., Any], *arguments: Any, like: Any) -> Array:
    """`function(*arguments)` for one written in plain NumPy or SciPy, whose result has the shape of `like`.

    Where it raises an arithmetic or a numerical library's error, the result is NaN and the point is rejected.
    """
    shape = jnp.shape(like)
    arguments = tuple(jnp.asarray(each, dtype=float) for each in arguments)
    looped = functools.partial(_looped, function, shape, [each.ndim for each in arguments])
    return differenced(functools.partial(on_host, looped, shape))(*arguments)


def raise_faults() -> None:
    """An exception cannot pass through compiled code, so it waits for whoever called that."""
    faults = _FAULTS[:]
    if faults:
        _FAULTS.clear()
        raise faults[0]


def _looped(
    function: Callable[..., Any], shape: tuple[int, ...], ndims: list[int], *arguments: Any
) -> np.ndarray:
    batch = arguments[0].shape[: arguments[0].ndim - ndims[0]]
    name = getattr(function, "__name__", "given to from_numpy")
    results = np.full(batch + shape, np.nan)
    for at in np.ndindex(batch):
        try:
            found = function(*(each[at].copy() for each in arguments))
        except (ArithmeticError, ValueError, RuntimeError):
            continue
        except Exception as error:
            _FAULTS.append(explained(error, f"The function {name}"))
            break
        if np.shape(found) != shape:
            message = f"{name} gave shape {np.shape(found)}, and like= has {shape}."
            _FAULTS.append(InputError(f"{message} Make them equal."))
            break
        results[at] = found
    return results
