"""The part of a mixture that says which artefacts are present. Each component has its own chance for each."""

from typing import NamedTuple

import numpy as np

from mechfit.inference import policy
from mechfit.language.transforms import PRESENT, is_present, unswitched


class Switches(NamedTuple):
    columns: np.ndarray  # which coordinates are artefacts'
    chances: np.ndarray  # component, artefact

    @classmethod
    def at(cls, columns: np.ndarray, z: np.ndarray) -> "Switches":
        """For a component at each of these points."""
        return cls(columns, _hedged(is_present(z[:, columns]), policy.FIRST_DOUBT))

    def present(self, z: np.ndarray) -> np.ndarray:
        """By artefact and point."""
        return is_present(z[:, self.columns]).T

    def sizes(self, z: np.ndarray) -> np.ndarray:
        """The points as they are if every artefact is moved to where it would be absent."""
        return unswitched(z, self.columns)

    def drawn(self, rng: np.random.Generator, components: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The inverse of `sizes`, with each artefact present by its chance in the point's component."""
        z = sizes.copy()
        z[:, self.columns] += PRESENT * (
            rng.random(self.chances[components].shape) < self.chances[components]
        )
        # A size from a far tail would pass for the other state.
        z[np.any(np.abs(sizes[:, self.columns]) >= PRESENT / 2, axis=1)] = np.nan
        return z

    def likeliest(self, sizes: np.ndarray) -> np.ndarray:
        """For one point of each component."""
        z = sizes.copy()
        z[:, self.columns] += PRESENT * (self.chances > 0.5)
        return z

    def log_chances(self, present: np.ndarray) -> np.ndarray:
        """By component and point, given which are `present` by artefact and point."""
        if_absent = np.log1p(-self.chances)
        log_odds = np.log(self.chances) - if_absent
        return if_absent.sum(axis=1, keepdims=True) + log_odds @ present

    def fitted(self, present: np.ndarray, owned: np.ndarray) -> "Switches":
        """The M-step, given each component's weight of each point. The old chances count as a few points."""
        seen = owned @ present.T + policy.WORTH_OF_A_CHANCE * self.chances
        chances = seen / (owned.sum(axis=1, keepdims=True) + policy.WORTH_OF_A_CHANCE)
        return Switches(self.columns, _hedged(chances, policy.LEAST_DOUBT))

    def doubted(self) -> "Switches":
        return Switches(self.columns, _hedged(self.chances, policy.PROBING_DOUBT))

    def take(self, components: np.ndarray) -> "Switches":
        return Switches(self.columns, self.chances[components])

    def joined(self, other: "Switches") -> "Switches":
        return Switches(self.columns, np.concatenate([self.chances, other.chances]))


def _hedged(chances: np.ndarray, doubt: float) -> np.ndarray:
    """So that every combination is tried now and then."""
    least = min(doubt / chances.shape[1], policy.MOST_DOUBT)
    return np.clip(chances.astype(float), least, 1 - least)
