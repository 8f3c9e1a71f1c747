"""Positions between a prior's bounds: the logit that frees a parameter also bends any ridge through it.

Points are rows. Each coordinate that is `boxed` runs from -2 to 2, and the others stay as they are.
"""

import numpy as np

BOUNDS = np.array([-2.0, 2.0])


def position(z: np.ndarray, boxed: np.ndarray) -> np.ndarray:
    x = z.copy(order="K")
    x[:, boxed] = 2 * np.tanh(z[:, boxed] / 2)
    return x


def free(x: np.ndarray, boxed: np.ndarray) -> np.ndarray:
    """NaN beyond the bounds."""
    z = x.copy(order="K")
    z[:, boxed] = 2 * np.arctanh(x[:, boxed] / 2)
    return z


def log_stretch(x: np.ndarray, boxed: np.ndarray) -> np.ndarray:
    """Added to a log-density of positions, it gives that of free coordinates."""
    return np.log1p(-(x[:, boxed] ** 2) / 4).sum(axis=1)
