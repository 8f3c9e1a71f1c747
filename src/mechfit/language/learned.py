"""An earlier fit's posterior as a prior: a normal mixture in free coordinates, taken one unknown at a
time."""

from collections.abc import Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpyro.distributions as nd
from jax import Array
from numpyro.distributions.transforms import ComposeTransform

from mechfit.language import transforms
from mechfit.language.distribution import Distribution, Number
from mechfit.language.transforms import Transform


class Learned(Distribution):
    """The mixture's last coordinate, given those `before` it. Each is that of its `stated` prior."""

    stated: Distribution
    before: Any  # a {name: stated prior} for each earlier coordinate, in order
    log_shares: Number  # component
    means: Number  # component, coordinate
    whitening: Number  # component, coordinate, coordinate: the inverse of a Cholesky factor

    def __post_init__(self) -> None:
        """`before` is not an array."""

    @property
    def family(self) -> str:
        return "The earlier fit's posterior"

    @property
    def circular(self) -> bool:  # type: ignore[override]
        return self.stated.circular

    def __repr__(self) -> str:
        return self.family

    def fault(self) -> None:
        return None

    def given(self, values: Mapping[str, Array]) -> Self:
        if not self.before:
            return self
        z = jnp.stack(
            [prior.transform().inv(values[name]) for each in self.before for name, prior in each.items()]
        )
        white = jnp.einsum("kij,kj->ki", self.whitening[:, :, :-1], z - self.means[:, :-1])
        log_densities = jnp.log(jnp.diagonal(self.whitening, axis1=1, axis2=2)) - white**2 / 2
        sharpness = self.whitening[:, -1:, -1:]
        means = self.means[:, -1:] - white[:, -1:] / sharpness[:, 0]
        return type(self)(
            self.stated,
            (),
            jax.nn.log_softmax(self.log_shares + log_densities[:, :-1].sum(axis=1)),
            means,
            sharpness,
        )

    def _parts(self) -> tuple[Array, Array]:
        return self.means[..., 0], 1 / self.whitening[..., 0, 0]

    def numpyro(self) -> nd.Distribution:
        mixture = nd.MixtureSameFamily(nd.Categorical(logits=self.log_shares), nd.Normal(*self._parts()))
        return nd.TransformedDistribution(mixture, self.stated.transform())

    def contains(self, value: Array) -> Array:
        return self.stated.contains(value)

    def ends(self) -> tuple[Number, Number]:
        return self.stated.ends()

    def transform(self) -> Transform:
        means, sds = self._parts()
        shares = jnp.exp(self.log_shares)
        middle = shares @ means
        spread = jnp.sqrt(shares @ (sds**2 + (means - middle) ** 2))
        return ComposeTransform([transforms.anywhere(middle, spread), self.stated.transform()])
