"""What the likelihood-free back ends share: simulations, and their distance from the measurements."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.errors import InputError
from mechfit.inference.engine.target import Target
from mechfit.language.compiling import compiled
from mechfit.language.density import Density
from mechfit.language.program import Inputs, Program


def measured(density: Density) -> np.ndarray:
    pairs = (
        trace.simulations[name] for trace in density.prototype.traces for name in sorted(trace.simulations)
    )
    return np.concatenate([np.ravel(value) for _, value in pairs])


def simulated(density: Density, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return density.map(_simulated, (z, rng.integers(2**62, size=len(z))), 4096 if not density.costly else 512)


def spread(data: np.ndarray) -> np.ndarray:
    """Of each number over the simulations. A count that is nearly always zero has no quartiles to go by."""
    data = data[np.isfinite(data).all(axis=1)]
    if not len(data):
        return np.ones(data.shape[1])
    robust = np.ptp(np.quantile(data, [0.25, 0.75], axis=0), axis=0) / 1.35
    plain = data.std(axis=0)
    return np.where(robust > 0, robust, np.where(plain > 0, np.maximum(plain, np.ptp(data, axis=0) / 4), 1))


def nearest(
    target: Target, draw: Callable[[int], np.ndarray], count: int, kept: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of `count` draws, the `kept` whose simulations are nearest, in order, and how those miss."""
    data = measured(target.density)
    scale = None
    z = np.empty((0, target.dim))
    misses = np.empty((0, len(data)))
    most = int(np.clip(4e6 / len(data), 512, 65536))  # simulations at once
    for done in range(0, count, most):
        new = draw(min(most, count - done))
        found = simulated(target.density, new, target.rng) - data
        if scale is None:
            scale = spread(found[:4096])
        z = np.concatenate([z, new])
        misses = np.concatenate([misses, found / scale])
        distances = np.sum(misses**2, axis=1)
        order = np.argsort(distances, kind="stable")[: min(kept, np.isfinite(distances).sum())]
        z = z[order]
        misses = misses[order]
    target.evaluations += count
    if len(z) < 20:
        raise InputError(
            "Almost every simulation is NaN or infinite. Check the simulator and the priors' ranges."
        )
    return z, misses


@compiled
def _simulated(program: Program, inputs: Inputs, point: tuple[Array, Array]) -> Array:
    traces = program.traces(inputs, "free", *point)
    return jnp.concatenate(
        [trace.simulations[name][0].ravel() for trace in traces for name in sorted(trace.simulations)]
    )
