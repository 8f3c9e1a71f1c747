"""A quadratic shear that follows a curved ridge, as in Haario's banana-shaped Gaussian (1999).

Points are columns here, in units of a component's principal axes, widest first. Each coordinate's centre is a
quadratic in those before it, so the density stays exact, and fitting it is one weighted regression.
"""

import functools

import numpy as np

_BENDING_AXES = 7  # the widest axes, on which the others' centres may depend
REACH = 4.0  # standard deviations; further out the bend is continued flat


def bending_axes(dim: int) -> int:
    return min(dim - 1, _BENDING_AXES)


@functools.cache
def _layout(dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the axes, and of their products. A constant is first, and products follow their last
    axis."""
    products = np.where(np.arange(dim) < bending_axes(dim), np.arange(dim) + 1, 0)
    axes = 1 + np.arange(dim) + np.cumsum(products) - products
    return axes, np.setdiff1d(np.arange(1, axes[-1]), axes)


def _design(u: np.ndarray) -> np.ndarray:
    axes = _layout(len(u))[0]
    design = np.empty((axes[-1] + 1, u.shape[1]))
    design[0] = 1
    design[axes] = u
    near = np.clip(u[:_BENDING_AXES], -REACH, REACH)
    for axis in range(bending_axes(len(u))):
        np.multiply(near[axis], near[: axis + 1], out=design[axes[axis] + 1 : axes[axis + 1]])
    return design


def fitted(u: np.ndarray, weights: np.ndarray, count: float) -> np.ndarray | None:
    """The shear for points that are worth `count` independent ones, or None if they are too few."""
    axes, products = _layout(len(u))
    if count < 2 * axes[-1]:
        return None
    design = _design(u)
    gram = (design * weights) @ design.T + 1e-9 * np.eye(len(design))
    gram[products, products] += 3 / count  # a ridge penalty, so that chance bends nothing
    # Row i of the inverse Cholesky factor is the residual of row i on all before it, standardised.
    return np.linalg.inv(np.linalg.cholesky(gram))[axes] * np.sqrt(1 - axes / count)[:, None]


def parts(shear: np.ndarray | None, dim: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A shear's constants, its slopes along the axes, and its coefficients of their products."""
    axes, products = _layout(dim)
    if shear is None:
        return np.zeros(dim), np.eye(dim), np.zeros((dim, len(products)))
    return shear[:, 0], shear[:, axes], shear[:, products]


def log_stretch(shear: np.ndarray | None) -> float:
    return 0.0 if shear is None else float(np.log(np.diag(shear[:, _layout(len(shear))[0]])).sum())


def straightened(shear: np.ndarray | None, u: np.ndarray) -> np.ndarray:
    return u if shear is None else shear @ _design(u)


def bent(shear: np.ndarray | None, white: np.ndarray) -> np.ndarray:
    """The inverse of `straightened`."""
    if shear is None:
        return white
    axes, _ = _layout(len(white))
    bending = bending_axes(len(white))
    design = np.ones((axes[bending], white.shape[1]))
    near = np.empty((bending, white.shape[1]))
    for axis, row in enumerate(axes[:bending]):
        design[row] = (white[axis] - shear[axis, :row] @ design[:row]) / shear[axis, row]
        near[axis] = np.clip(design[row], -REACH, REACH)
        design[row + 1 : axes[axis + 1]] = near[axis] * near[: axis + 1]
    rest = np.linalg.inv(shear[bending:, len(design) :]) @ (
        white[bending:] - shear[bending:, : len(design)] @ design
    )
    return np.concatenate([design[axes[:bending]], rest])
