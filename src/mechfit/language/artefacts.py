"""Effects that may or may not be there: their spike-and-slab prior, and the setting that rules them out."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array, random

from mechfit.data.allowed import Allowed as Allowed
from mechfit.data.options import Option
from mechfit.language import transforms
from mechfit.language.distribution import Distribution, Number, Shape
from mechfit.language.transforms import Transform

SETTING = Option(
    "artefacts", "all", (str,), "those to allow for: all, none, a list of names, or -name to rule one out"
)
AS_WRITTEN = {SETTING.name: "none"}


class Artefact(NamedTuple):
    """What a model says of one, beside the label and the words that any variable has."""

    name: str  # by which a user allows it or rules it out
    probability: float  # that it is present, before the data are seen
    size: str  # what its number is
    control: str  # the experiment that would settle it


class Possible(Distribution):
    """Zero, or else with this `probability` a value from `size` (Mitchell and Beauchamp, 1988).

    At zero its density is that value's probability.
    """

    size: Distribution
    probability: Number

    @property
    def shape(self) -> Shape:
        return ()

    def _some_size(self, value: Array) -> Array:
        """`size` may be undefined at zero, and its NaN would reach the gradient."""
        return jnp.where(value == 0, self.size.transform()(jnp.zeros(())), value)

    def log_density(self, value: Array) -> Array:
        if_present = jnp.log(self.probability) + self.size.log_density(self._some_size(value))
        return jnp.where(value == 0, jnp.log1p(-self.probability), if_present)

    def contains(self, value: Array) -> Array:
        return self.size.contains(self._some_size(value))

    def draw(self, key: Array, shape: Shape) -> Array:
        present = random.bernoulli(random.fold_in(key, 1), self.probability, shape)
        return jnp.where(present, self.size.draw(key, shape), 0.0)

    def transform(self) -> Transform:
        return transforms.switched(self.size.transform())

    def varied(self, width: Number, shift: Number) -> Self:
        return type(self)(self.size.varied(width, shift), self.probability)

    def held(self, present: Number) -> Self:
        """Taken as present for 1 and as absent for 0. NaN leaves it open."""
        return type(self)(self.size, jnp.where(jnp.isnan(present), self.probability, present))

    def fault(self) -> str | None:
        return self.size.fault()

    def __repr__(self) -> str:
        return repr(self.size)
