"""A density as it was written, without the coordinates of its artefacts, which would only cost time."""

from typing import Any

import numpy as np

from mechfit.language.compiling import Compiled
from mechfit.language.density import BATCH, Density


class AsWritten(Density):
    """It runs the code that was compiled for the `whole` density."""

    def __init__(self, whole: Density) -> None:
        self.whole = whole.as_written()
        self._kept = ~whole.switched
        self.switched = whole.switched[self._kept]
        self.boxed = whole.boxed[self._kept]
        self.dim = whole.plain_dim

    def __getattr__(self, name: str) -> Any:
        return getattr(self.whole, name)

    def __reduce__(self) -> tuple:
        return AsWritten, (self.whole,)

    def completed(self, z: np.ndarray) -> np.ndarray:
        """Points along any leading axes, as those of the whole density."""
        whole = np.zeros((*z.shape[:-1], self.whole.dim))
        whole[..., self._kept] = z
        return whole

    def map(self, function: Compiled, points: Any, batch: int = BATCH) -> Any:
        """Only for a function of `z` alone."""
        return self.whole.map(function, self.completed(points), batch)

    def counted_terms(self, z: np.ndarray, batch: int = BATCH) -> tuple[tuple[np.ndarray, np.ndarray], int]:
        (likelihood, prior), failed = super().counted_terms(z, batch)
        # The whole density counts each absent artefact's coordinate, at the top of a standard normal.
        return (likelihood, prior + (self.whole.dim - self.dim) / 2 * np.log(2 * np.pi)), failed

    def gradient(self, z: np.ndarray, power: float | np.ndarray = 1.0) -> np.ndarray:
        return self.whole.gradient(self.completed(z), power)[:, self._kept]

    def draw_prior(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.whole.draw_prior(rng, count)[:, self._kept]

    @property
    def rough(self) -> "AsWritten":
        return AsWritten(self.whole.rough)
