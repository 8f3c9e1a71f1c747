"""Coordinates in which amplitudes, baselines and the noise level are always nearly standard normal.

Given the other unknowns, those that enter the predictions linearly have the posterior of a regression, and
the noise level has that of its residuals. Each is here counted from that regression's answer, in units of its
standard error, as in variable projection (Golub and Pereyra, 1973). That integrates them out in all but name:
the funnels and ridges that they make are gone, and any draw of the others fits as well as it can.

It is only a change of coordinates, with its Jacobian. A poor regression costs time, and changes no answer.
"""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.inference import policy
from mechfit.inference.engine import regression
from mechfit.language.compiling import Compiled, compiled, compiled_quickly
from mechfit.language.density import Density
from mechfit.language.program import Inputs, Program

_PROBES = 40  # points from the priors, at which the model is examined
_BENT_PROBES = 8  # of those, for second differences
_STEP = 0.25  # of a difference; any step gives the slope of a straight line, and a long one keeps its digits
_EXACT = 1e-4  # a second difference over the first, or a noise level's effect less its own change
_NEAR = 0.03  # about how far apart the first draws of all the runs lie, in three dimensions
_ROUGH = 0.5  # the difference between such neighbours' predictions, over that between unrelated points'
_BY_CHANCE = 0.15  # of the probes differ so much even in a smooth model, where those lie on one plateau
_SLIGHT = 0.2  # of the largest slope; a prior with less effect is narrow, as that of a stock's error is
_LOGIT = 1.6, 0.07  # with these, a * x + b * x**3 is nearly the logit of the normal distribution function


class Projection(NamedTuple):
    """Its numbers are those of coordinates."""

    linear: tuple[int, ...]  # in whose values the predictions are jointly linear; those with bounds come last
    noise: int | None  # to whose value all the noise is proportional
    others: tuple[int, ...]  # but for the artefacts'
    boxed: tuple[int, ...]  # those of the others that lie between two bounds
    wide: int  # how many of the others have priors so wide that the predictions move far

    @property
    def projected(self) -> tuple[int, ...]:
        return self.linear if self.noise is None else (*self.linear, self.noise)

    def unfolded(self, density: Density, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The free coordinates of some points, and the logarithm of the map's Jacobian determinant.

        In the other coordinates a flat prior is nearly standard normal. A point beyond a bound gives NaN.
        """
        return density.map(_unfolding(self), points)


@np.errstate(all="ignore")
def of(density: Density) -> Projection | None:
    """None unless it leaves so few unknowns, and so smooth a model, that draws from the priors cover them.

    The model is examined as it is written. Artefacts may bend what is straight there.
    """
    rng = np.random.default_rng(0)
    unknowns = np.flatnonzero(~density.switched)
    start = rng.normal(0, 1.5, (_PROBES, density.dim)).clip(-3, 3) * ~density.switched
    # Uneven, so that no two unknowns' bends cancel.
    steps = _STEP * rng.uniform(0.5, 1, start.shape) * np.eye(density.dim)[unknowns, None]
    before = _Probed.at(density, start)
    after = _Probed.at(density, start + steps)
    slopes = np.linalg.norm(after.centres - before.centres, axis=(1, 2))
    is_scalar = np.isin(unknowns, list(regression.scalars(density.program)))

    is_straight = _is_straight(density, start[:_BENT_PROBES], steps[:, :_BENT_PROBES], unknowns)
    linear: list[int] = []
    for at in np.flatnonzero(is_scalar).tolist():
        if is_straight[at, [*linear, at]].all() and len(linear) < policy.MOST_LINEAR:
            linear.append(at)
    growth = np.log(after.values[range(len(unknowns)), :, unknowns] / before.values[:, unknowns].T)
    is_scale = np.abs(after.log_widths - before.log_widths - growth[..., None]).max(axis=(1, 2)) < _EXACT
    noise = np.flatnonzero(is_scale & is_scalar & (slopes == 0))[:1].tolist()

    left = np.setdiff1d(range(len(unknowns)), linear + noise)
    if not 0 < len(left) <= policy.MOST_UNPROJECTED or not linear + noise:
        return None
    others = unknowns[left]
    if not _is_smooth(density, rng, start, before, others):
        return None
    return Projection(
        tuple(sorted(unknowns[linear].tolist(), key=density.boxed.__getitem__)),
        int(unknowns[noise[0]]) if noise else None,
        tuple(others.tolist()),
        tuple(others[density.boxed[others]].tolist()),
        int(np.sum(slopes[left] > _SLIGHT * slopes[left].max())),
    )


class _Probed(NamedTuple):
    """The last axis runs over measurements, and for the values over coordinates."""

    centres: np.ndarray
    log_widths: np.ndarray
    values: np.ndarray  # of the unknowns that are one number

    @classmethod
    def at(cls, density: Density, z: np.ndarray) -> "_Probed":
        found = density.map(_probed, z.reshape(-1, density.dim))
        return cls(*(np.where(np.isfinite(each), each, 0).reshape(*z.shape[:-1], -1) for each in found))


@compiled_quickly
def _probed(program: Program, inputs: Inputs, z: Array) -> tuple[Array, Array, Array]:
    (trace,) = program.traces(inputs, "free", z)
    centres = regression.centres(trace)
    log_widths = []
    for each, centre in zip(trace.observations, centres, strict=True):
        assert each.noise is not None
        log_widths.append(each.noise.innovations(centre).log_widths.ravel())
    sites = program.sites([trace])
    names = regression.scalars(program)
    values = [sites[names[at]].value if at in names else z[at] for at in range(len(z))]
    return jnp.concatenate(list(map(jnp.ravel, centres))), jnp.concatenate(log_widths), jnp.stack(values)


def _is_straight(density: Density, start: np.ndarray, steps: np.ndarray, unknowns: np.ndarray) -> np.ndarray:
    """For each pair of unknowns, whether a step in one leaves the slope along the other's value as it is."""
    origins = np.concatenate([start[None], start + steps])
    found = _Probed.at(density, origins + np.concatenate([0 * steps[:1], steps])[:, None])
    runs = (found.values[1:] - found.values[:1])[range(len(unknowns)), ..., unknowns]
    rises = found.centres[1:] - found.centres[:1]
    # Each is scaled to the first step, so that a vast slope does not hide a bend elsewhere.
    rises = rises * (runs[:, :1] / runs)[..., None]
    bends = np.linalg.norm(rises[:, 1:] - rises[:, :1], axis=-1)
    sizes = np.linalg.norm(rises[:, :1], axis=-1)
    rounding = 1e-9 * np.linalg.norm(found.centres[0, 0], axis=-1)
    straight = np.all(bends <= _EXACT * sizes + rounding, axis=-1) & np.any(sizes > rounding, axis=-1)
    return straight & straight.T


def _is_smooth(
    density: Density, rng: np.random.Generator, start: np.ndarray, before: _Probed, others: np.ndarray
) -> bool:
    """Whether predictions differ little between neighbouring draws from the priors. Ripples do not."""
    moving = np.isin(range(density.dim), others)
    near = start + _NEAR * moving * rng.choice([-1, 1], start.shape)
    far = np.where(moving, np.roll(start, 1, axis=0), start)
    to_near, to_far = np.linalg.norm(
        _Probed.at(density, np.array([near, far])).centres - before.centres, axis=-1
    )
    return bool(np.mean(to_near > _ROUGH * to_far) < _BY_CHANCE)


@functools.cache
def _unfolding(projection: Projection) -> Compiled:
    def unfolded(program: Program, inputs: Inputs, point: Array) -> tuple[Array, Array]:
        places = np.arange(len(point))
        z = jnp.where(np.isin(places, projection.boxed), point * (_LOGIT[0] + _LOGIT[1] * point**2), point)
        z = jnp.where(np.isin(places, projection.projected), 0, z)
        stretch = sum(jnp.log(_LOGIT[0] + 3 * _LOGIT[1] * point[at] ** 2) for at in projection.boxed)
        model = regression.Model(program, inputs, z, projection.linear, projection.noise)
        z, log_jacobian = model.completed([point[at] for at in projection.projected])
        return z, log_jacobian + stretch

    return compiled(unfolded)
